// What each tool does between a press and its release. A gesture has `to(place)`, the `act` that it
// asks of the server (see acts.py), and `shown(traces)`, which draws it until the server answers.

import { hub } from "./hub.js";
import { numbers } from "./layer.js";

const BRUSH_PIXELS = 15; // between the points of a stroke
const MIDDLE = 0.3; // of a line's length: grabbed there it shifts, and further out it turns
const isEditable = ({ handles, hidden }, { uid }) => (handles.fixed ? /^train\d/ : /^(train|test)\d/).test(uid) && !hidden.includes(uid);
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const between = (a, b, share) => [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];
let lowestLine = 0;

export function rowsOf(chart) {
  const { area, traces } = chart;
  return traces.filter((trace) => isEditable(chart, trace)).flatMap((trace) => {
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
    shown: (traces) => traces.map((trace) => (isEditable(chart, trace) ? withChanges(trace) : trace)),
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
  return pointGesture(chart, changed, (place) => {
    if (!row || (!changed.size && distance(start, place) < 2)) return;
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

// A boundary shifts, or if it is straight and is grabbed near an end, it turns about its middle.
function carrying({ area, handles }, boundary, grabbed, start) {
  const origin = handles.origin && [area.x.pixel(handles.origin[0]), area.y.pixel(handles.origin[1])];
  const pivot = origin ?? boundary[boundary.length >> 1], isFlat = handles.axes.length === 1;
  const turns = handles.turns && !isFlat && (origin || distance(start, pivot) > (MIDDLE / 2) * distance(boundary[0], boundary.at(-1)));
  const angle = ([x, y]) => Math.atan2(y - pivot[1], x - pivot[0]);
  const corners = [[area.left, area.top], [area.left + 100, area.top], [area.left, area.top + 100]];
  function motion(to) {
    const by = turns && angle(to) - angle(grabbed), cos = Math.cos(by), sin = Math.sin(by);
    const [around, onto] = turns ? [pivot, pivot] : [start, [to[0], isFlat ? start[1] : to[1]]];
    const carry = ([x, y], dx = x - around[0], dy = y - around[1]) => [onto[0] + cos * dx - sin * dy, onto[1] + sin * dx + cos * dy];
    const moved = (place) => area.values(carry(place));
    return { moved, act: { kind: "carry", from: corners.map(area.values), to: corners.map(moved) } };
  }
  return { motion, pivot: turns && pivot };
}

// A curve rises, or if it is grabbed away from its middle, it tilts: an S-curve in its log-odds.
function lifting({ area, handles }, curve, middle, start) {
  const isS = handles.classes.length > 0;
  const score = (y) => (isS ? Math.log(y / (1 - y)) : y), height = (z) => (isS ? 1 / (1 + Math.exp(-z)) : z);
  const scoreAt = (down) => score(isS ? Math.min(Math.max(area.y.value(down), 0.001), 0.999) : area.y.value(down));
  const under = (across) => curve.reduce((a, b) => (Math.abs(a[0] - across) <= Math.abs(b[0] - across) ? a : b));
  const hasLevels = handles.axes[0].levels.length > 0; // then only the one that is held rises
  const x = handles.origin?.[0] ?? area.x.value((hasLevels ? start : middle)[0]), hinge = area.x.pixel(x);
  const side = Math.sign(start[0] - hinge) || 1;
  const tilts = handles.origin || Math.abs(start[0] - hinge) > (MIDDLE / 2) * (curve.at(-1)[0] - curve[0][0]);
  function motion(to) {
    const across = tilts ? hinge + side * Math.max(side * (to[0] - hinge), 5) : hasLevels ? hinge : to[0];
    const gain = scoreAt(to[1]) - scoreAt(under(across)[1]);
    const [rise, slope] = tilts ? [0, gain / (area.x.value(across) - x)] : [gain, 0];
    const gainAt = (own) => (hasLevels ? rise * (Math.round(own) === Math.round(x)) : rise + slope * (own - x));
    const moved = (place, [own, y] = area.values(place)) => [own, height(score(isS ? Math.min(Math.max(y, 0), 1) : y) + gainAt(own))];
    return { moved, act: { kind: "lift", by: [x, rise, slope] } };
  }
  return { motion, pivot: tilts && under(hinge) };
}

function line(chart, start, reach) {
  const { area, handles, theta } = chart, places = lineOf(chart);
  const grabbed = theta && nearest(places, start, reach * 0.7);
  if (!grabbed) return null;
  const along = (uid) => places.filter((each) => each.uid === uid).map(({ place }) => place);
  const boundary = handles.classes.length ? along("ours") : [], own = along(grabbed.uid);
  const isCurve = !handles.classes.length || (handles.classes.length === 2 && grabbed.uid !== "ours");
  const { motion, pivot } = isCurve ? lifting(chart, own, boundary[0] ?? own[own.length >> 1], start) : carrying(chart, own, grabbed.place, start);
  const moving = chart.traces.filter((trace) => (isCurve ? trace.uid === grabbed.uid : isModel(trace)));
  const held = new Map(moving.map((trace) => [trace.uid, area.pixels(trace)]));
  if (handles.turns && !isCurve) { // so that its ends stay out of view
    const far = 3000 / (distance(boundary[0], boundary.at(-1)) || 1);
    held.set("ours", [-far, far].map((share) => between(boundary[0], boundary.at(-1), share)));
  }
  const asTrace = (spots) => ({ x: spots.map(([x]) => x), y: spots.map(([, y]) => y) });
  const dot = { uid: "pivot", mode: "markers", marker: { color: chart.ink, size: 8 }, ...asTrace(pivot ? [area.values(pivot)] : []) };
  let now = null;
  return {
    to(place) {
      if (now || distance(start, place) >= 3) now = motion(place);
    },
    act: () => now && { ...now.act, theta },
    shown: (traces) => [
      ...traces.map((trace) => (now && held.has(trace.uid) ? { ...trace, ...asTrace(held.get(trace.uid).map((place) => now.moved(place))) } : trace)),
      dot,
    ],
  };
}

// Each takes the chart, the place that is pressed, how far a press reaches, and a class to add.
export const GESTURES = { line, move, add, erase };
