// What each tool does between a press and its release. A gesture has `to(place)`, the `act` that it
// asks of the server (see acts.py), and `shown(traces)`, which draws it until the server answers.

import { hub } from "./hub.js";
import { numbers } from "./layer.js";

const BRUSH_PIXELS = 15; // between the points of a stroke
const MIDDLE = 0.3; // of a line's length: grabbed there it shifts, and further out it turns
const isRows = (trace) => /^(train|test)\d/.test(trace.uid);
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const between = (a, b, share) => [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];
let lowestLine = 0;

export function rowsOf({ area, traces, handles }) {
  const own = traces.filter((trace) => isRows(trace) && !(handles.fixed && trace.uid.startsWith("test")));
  return own.flatMap((trace) => {
    const lines = numbers(trace.customdata);
    return area.pixels(trace).map((place, at) => ({ place, line: lines[at], uid: trace.uid }));
  }).filter(({ place }) => area.holds(place));
}

function nearest(things, place, reach) {
  const best = things.reduce((a, b) => (a && distance(a.place, place) <= distance(b.place, place) ? a : b), null);
  return best && distance(best.place, place) <= reach ? best : null;
}

// A place as the cells of a row, with no more digits than a pixel tells apart.
export function cellsAt({ area, handles }, place) {
  return handles.axes.map(({ name, levels, whole }, at) => {
    const axis = at ? area.y : area.x, value = axis.value(place[at]);
    if (levels.length) return [name, levels[Math.min(Math.max(Math.round(value), 0), levels.length - 1)]];
    const digits = whole ? 0 : Math.min(Math.max(3 - Math.floor(Math.log10(axis.span)), 0), 100);
    return [name, String(Number(value.toFixed(digits)))];
  });
}

// `changed` holds rows by their line: each with its new place and trace, or with none if erased.
function pointGesture(chart, changed, to) {
  const { area, handles } = chart;
  const cellsOf = ([line, { place, label }]) =>
    (place ? [...cellsAt(chart, place), ...(label === undefined ? [] : [[handles.target, label]])] : [["", ""]])
      .map((cell) => [String(line), ...cell]);

  function withChanges(trace) {
    const lines = numbers(trace.customdata), sizes = trace.marker.size;
    const kept = (values) => values.filter((_, at) => !changed.has(lines[at]));
    const placed = [...changed].filter(([line, { place, uid }]) => place && (uid === trace.uid || lines.includes(line)));
    const more = (at, axis) => placed.map(([, { place }]) => axis.value(place[at]));
    return {
      ...trace,
      x: [...kept(numbers(trace.x)), ...more(0, area.x)],
      y: [...kept(numbers(trace.y)), ...more(1, area.y)],
      customdata: [...kept(lines), ...placed.map(([line]) => line)],
      marker: Array.isArray(sizes) ? { ...trace.marker, size: [...kept(sizes), ...placed.map(() => 9)] } : trace.marker,
    };
  }

  return {
    to,
    act: () => changed.size && { kind: "points", edits: [...changed].flatMap(cellsOf) },
    shown: (traces) => traces.map((trace) => (isRows(trace) ? withChanges(trace) : trace)),
  };
}

function add(chart, _, __, label) {
  const changed = new Map();
  let last = null;
  return pointGesture(chart, changed, (place) => {
    if (last && distance(last, place) < BRUSH_PIXELS) return;
    lowestLine = Math.min(lowestLine, hub.scene.lowest_line) - 1;
    changed.set(lowestLine, { place: (last = place), uid: `train${label}`, label: chart.handles.classes[label]?.label });
  });
}

function move(chart, start, reach) {
  const row = nearest(rowsOf(chart), start, reach), changed = new Map();
  return row && pointGesture(chart, changed, (place) => {
    if (!changed.size && distance(start, place) < 2) return;
    changed.set(row.line, { place: [place[0], chart.handles.axes[1] ? place[1] : row.place[1]] });
  });
}

function erase(chart, start, reach) {
  const rows = rowsOf(chart), changed = new Map();
  let last = null;
  return pointGesture(chart, changed, (place) => {
    // A click takes one point. A stroke takes all that it passes, however fast it goes.
    const passed = (row) => distance(closestOn(last, place, row.place), row.place) <= reach / 2;
    const taken = !last ? [nearest(rows, place, reach)] : distance(start, place) > 3 ? rows.filter(passed) : [];
    for (const row of taken.filter(Boolean)) changed.set(row.line, {});
    last = place;
  });
}

function closestOn(a, b, place) {
  const along = ((place[0] - a[0]) * (b[0] - a[0]) + (place[1] - a[1]) * (b[1] - a[1])) / distance(a, b) ** 2;
  return between(a, b, Math.min(Math.max(along || 0, 0), 1));
}

const isModel = (trace) => trace.uid === "ours" || trace.uid.startsWith("curve");

// Places along our boundary and curves that are in view, a few pixels apart.
export function lineOf({ area, traces }) {
  return traces.filter(isModel).flatMap(({ uid, ...trace }) => {
    const corners = area.pixels(trace);
    return corners.slice(1).flatMap((end, at) => {
      const parts = Math.min(Math.ceil(distance(corners[at], end) / 3), 2000) || 0;
      return Array.from({ length: parts }, (_, part) => ({ uid, place: between(corners[at], end, part / parts) }));
    });
  }).filter(({ place }) => area.holds(place));
}

// How a drag from `start` carries every place along, in pixels, and any pivot that stays.
function motionOf({ handles }, line, grabbed, start) {
  const own = line.filter(({ uid }) => uid === "ours").map(({ place }) => place);
  const ends = [own[0], own.at(-1)], isFlat = handles.axes.length === 1;
  const isLevel = !handles.classes.length; // a fitted line moves only up and down
  const shift = (to) => ([x, y]) => [x + !isLevel * (to[0] - start[0]), y + !isFlat * (to[1] - start[1])];
  if (!own.length || !(handles.turns || isLevel)) return { carry: shift };
  const pivot = own[own.length >> 1], lever = start[0] - pivot[0];
  const sameSide = (to) => Math.sign(lever) * Math.max(Math.sign(lever) * (to[0] - pivot[0]), 5);
  if (isFlat) {
    if (grabbed.uid === "ours" || Math.abs(lever) < 5) return { carry: shift };
    return { carry: (to) => ([x, y]) => [pivot[0] + ((x - pivot[0]) * sameSide(to)) / lever, y] };
  }
  if (distance(start, pivot) < (MIDDLE / 2) * distance(...ends)) return { carry: shift };
  if (isLevel) {
    const heightAt = (x) => own.reduce((a, b) => (Math.abs(a[0] - x) <= Math.abs(b[0] - x) ? a : b))[1];
    const tilt = (to) => (to[1] - heightAt(pivot[0] + sameSide(to))) / sameSide(to);
    return { pivot, carry: (to, slope = tilt(to)) => ([x, y]) => [x, y + slope * (x - pivot[0])] };
  }
  const angle = ([x, y]) => Math.atan2(y - pivot[1], x - pivot[0]);
  const turned = (by) => ([x, y]) => {
    const dx = x - pivot[0], dy = y - pivot[1], cos = Math.cos(by), sin = Math.sin(by);
    return [pivot[0] + cos * dx - sin * dy, pivot[1] + sin * dx + cos * dy];
  };
  return { pivot, carry: (to) => turned(angle(to) - angle(grabbed.place)) };
}

function line(chart, start, reach) {
  const { area, handles, theta } = chart, places = lineOf(chart);
  const grabbed = theta && nearest(places, start, reach * 0.7);
  if (!grabbed) return null;
  const { carry, pivot } = motionOf(chart, places, grabbed, start);
  const held = new Map(chart.traces.filter(isModel).map((trace) => [trace.uid, area.pixels(trace)]));
  if (handles.turns && handles.classes.length && held.get("ours").length) { // so that its ends stay out of view
    const ends = [held.get("ours")[0], held.get("ours").at(-1)], far = 3000 / distance(...ends);
    held.set("ours", [between(...ends, -far), between(...ends, far)]);
  }
  const values = ([x, y]) => [area.x.value(x), area.y.value(y)];
  const asTrace = (spots) => ({ x: spots.map((spot) => values(spot)[0]), y: spots.map((spot) => values(spot)[1]) });
  const dot = { uid: "pivot", mode: "markers", marker: { color: chart.ink, size: 8 }, ...asTrace(pivot ? [pivot] : []) };
  let carried = null;
  return {
    to(place) {
      if (carried || distance(start, place) >= 3) carried = carry(place);
    },
    act() {
      const corners = [[area.left, area.top], [area.left + 100, area.top], [area.left, area.top + 100]];
      return carried && { kind: "line", theta, from: corners.map(values), to: corners.map(carried).map(values) };
    },
    shown: (traces) => [
      ...traces.map((trace) => (carried && held.has(trace.uid) ? { ...trace, ...asTrace(held.get(trace.uid).map(carried)) } : trace)),
      dot,
    ],
  };
}

// Each takes the chart, the place that is pressed, how far a press reaches, and a class to add.
export const GESTURES = { line, move, add, erase };
