/**
 * @file These gestures add, move and erase the points of a scatter.
 *
 * A row is identified by its line number in the file, which each trace holds in `customdata`.
 * Added rows get negative line numbers. chart-input.js defines `Scatter` and `Gesture`.
 */

import { clamp, distance, distanceToSegment, findNearest, toArray } from "./geometry.js";
import { state } from "./state.js";

// These distances are in pixels. A pointer that has moved less than a minimum has only clicked.
const BRUSH_SPACING = 15;
const MIN_MOVE_DISTANCE = 2;
const MIN_ERASE_DISTANCE = 3;
const PREVIEW_MARKER_SIZE = 9;
// A pixel is about a thousandth of an axis, so it tells this many digits of the span apart.
const PIXEL_DIGITS = 3;
// This is the most that Number.toFixed accepts.
const MAX_DECIMALS = 100;
/** An edit with no column and no text erases its row. */
const ERASED_CELL = ["", ""];

/** The line number of the row that was added last, which the server may not know of yet. */
let minLineNumber = 0;

/** Start a gesture that adds a training row of one class at the press, and more along a stroke. */
export function startAddGesture(scatter, { classIndex }) {
  const changes = new Map();
  const label = scatter.handles.classes[classIndex]?.label;
  let lastAdded = null;
  return createPointGesture(scatter, changes, (position) => {
    if (lastAdded && distance(lastAdded, position) < BRUSH_SPACING) return;
    lastAdded = position;
    minLineNumber = Math.min(minLineNumber, state.scene.min_line_number) - 1;
    changes.set(minLineNumber, { position, uid: `train${classIndex}`, label });
  });
}

/** Start a gesture that drags the nearest row. With only one feature, it moves only sideways. */
export function startMoveGesture(scatter, { position: start, radius }) {
  const changes = new Map();
  const row = findNearest(editableRows(scatter), start, radius);
  const hasYFeature = scatter.handles.axes.length > 1;
  return createPointGesture(scatter, changes, (position) => {
    if (!row) return;
    if (changes.size === 0 && distance(start, position) < MIN_MOVE_DISTANCE) return;
    const y = hasYFeature ? position[1] : row.position[1];
    changes.set(row.lineNumber, { position: [position[0], y] });
  });
}

/** Start a gesture that erases the nearest row, and then all that a stroke passes at any speed. */
export function startEraseGesture(scatter, { position: start, radius }) {
  const changes = new Map();
  const rows = editableRows(scatter);
  let previous = null;
  return createPointGesture(scatter, changes, (position) => {
    if (!previous) {
      const row = findNearest(rows, position, radius);
      if (row) changes.set(row.lineNumber, {});
    } else if (distance(start, position) > MIN_ERASE_DISTANCE) {
      for (const row of rows) {
        const isPassed = distanceToSegment(row.position, previous, position) <= radius / 2;
        if (isPassed) changes.set(row.lineNumber, {});
      }
    }
    previous = position;
  });
}

/** Return the `position` and `lineNumber` of each row that is in view and can be edited. */
export function editableRows(scatter) {
  const { area } = scatter;
  return scatter.traces
    .filter((trace) => isEditable(scatter, trace))
    .flatMap((trace) => {
      const lineNumbers = toArray(trace.customdata);
      const positions = area.positionsOf(trace);
      return positions.map((position, index) => ({ position, lineNumber: lineNumbers[index] }));
    })
    .filter((row) => area.contains(row.position));
}

/**
 * Return `[column, text]` for each feature of a row at `position`. A category gets its nearest
 * level, and a number gets no more digits than a pixel can tell apart. A rate becomes a count, by
 * the exposure of the row with this `lineNumber` or else by that of a new row.
 */
export function cellsAt({ area, handles }, position, lineNumber) {
  const scales = [area.xScale, area.yScale];
  return handles.axes.map((axis, axisIndex) => {
    const { name, levels, whole: isInteger } = axis;
    const exposure = axis.exposures?.[lineNumber] ?? axis.added_exposure ?? 1;
    const scale = scales[axisIndex];
    const value = scale.toValue(position[axisIndex]) * exposure;
    if (levels.length > 0) return [name, levels[clamp(Math.round(value), 0, levels.length - 1)]];
    const visibleDecimals = PIXEL_DIGITS - Math.floor(Math.log10(scale.span));
    const decimals = isInteger ? 0 : clamp(visibleDecimals, 0, MAX_DECIMALS);
    return [name, String(Number(value.toFixed(decimals)))];
  });
}

/** Return whether a trace shows rows that the user may edit, and is not hidden. */
function isEditable({ handles, hiddenUids }, { uid }) {
  const editableUid = handles.fixed ? /^train\d/ : /^(train|test)\d/;
  return editableUid.test(uid) && !hiddenUids.includes(uid);
}

/**
 * Return a Gesture whose event and preview show `changes`, which `moveTo` fills in.
 *
 * `changes` maps a line number to the row's new `position`, or to an empty object if the row is
 * erased. An added row also has the `uid` of its trace and, if there are classes, its `label`.
 */
function createPointGesture(scatter, changes, moveTo) {
  return {
    moveTo,
    toEvent: () => (changes.size ? { kind: "points", edits: toEdits(scatter, changes) } : null),
    preview: (traces) =>
      traces.map((trace) =>
        isEditable(scatter, trace) ? applyChanges(trace, changes, scatter.area) : trace,
      ),
  };
}

/** Return `changes` in the form of the `edits` setting: a list of `[line, column, text]`. */
function toEdits(scatter, changes) {
  return [...changes].flatMap(([lineNumber, { position, label }]) => {
    const cells = position ? cellsAt(scatter, position, lineNumber) : [ERASED_CELL];
    if (label !== undefined) cells.push([scatter.handles.target, label]);
    return cells.map(([column, text]) => [String(lineNumber), column, text]);
  });
}

/** Return a copy of `trace` without its erased rows, and with its moved and added rows last. */
function applyChanges(trace, changes, area) {
  const lineNumbers = toArray(trace.customdata);
  const unchanged = (values) => values.filter((_, index) => !changes.has(lineNumbers[index]));
  const placedRows = [];
  for (const [lineNumber, { position, uid }] of changes) {
    if (position && (uid === trace.uid || lineNumbers.includes(lineNumber))) {
      placedRows.push({ lineNumber, point: area.toPoint(position) });
    }
  }

  let { marker } = trace;
  if (Array.isArray(marker.size)) {
    const size = [...unchanged(marker.size), ...placedRows.map(() => PREVIEW_MARKER_SIZE)];
    marker = { ...marker, size };
  }
  return {
    ...trace,
    x: [...unchanged(toArray(trace.x)), ...placedRows.map((row) => row.point[0])],
    y: [...unchanged(toArray(trace.y)), ...placedRows.map((row) => row.point[1])],
    customdata: [...unchanged(lineNumbers), ...placedRows.map((row) => row.lineNumber)],
    marker,
  };
}
