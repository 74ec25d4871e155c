/**
 * @file This gesture drags the model on a scatter: its decision boundary, or its fitted curve.
 *
 * The browser only moves the drawn line. The server works out the weights that match, in
 * session/events.py. chart-input.js defines `Scatter` and `Gesture`.
 */

import { clamp, distance, findNearest, interpolate } from "./geometry.js";

/** This trace is the decision boundary or, for a numeric target, the fitted line. */
export const MODEL_UID = "ours";
// A line that is grabbed within this central fraction of its length shifts. Further out, it turns.
const CENTRAL_FRACTION = 0.3;
// A line must be hit more exactly than a point.
const HIT_RADIUS_FACTOR = 0.7;
const MAX_SAMPLES_PER_SEGMENT = 2000;
// The pointer's probability is kept in this range, so that its log-odds are finite.
const MIN_PROBABILITY = 0.001;
const MAX_PROBABILITY = 0.999;
// A rate is kept above this fraction of its axis, so that its logarithm is finite.
const MIN_RATE_FRACTION = 0.001;
// The remaining constants are in pixels.
const SAMPLE_SPACING = 3;
const MIN_DRAG_DISTANCE = 3;
const MIN_LEVER_LENGTH = 5; // Closer to the pivot, a tilt would be too steep.
const OUT_OF_VIEW_DISTANCE = 3000;
const REFERENCE_TRIANGLE_SIDE = 100;
const PIVOT_MARKER_SIZE = 8;

/**
 * For each link function, `toScore` takes a height on an axis of this `span` to a finite score, and
 * `raise` returns the height whose score is greater by `gain`.
 */
const LINKS = {
  identity: { toScore: (y) => y, raise: (y, gain) => y + gain },
  log: {
    toScore: (y, span) => Math.log(Math.max(y, MIN_RATE_FRACTION * span)),
    raise: (y, gain) => Math.max(y, 0) * Math.exp(gain),
  },
  logit: {
    toScore: (y) => logit(clamp(y, MIN_PROBABILITY, MAX_PROBABILITY)),
    raise: (y, gain) => sigmoid(logit(clamp(y, 0, 1)) + gain),
  },
};

/**
 * A drag says how a line follows the pointer.
 *
 * @typedef {object} Drag
 * @property {?number[]} pivot The position that the line turns around, or null if it shifts.
 * @property {(pointer: number[]) => Motion} motionTo Returns the motion for a pointer's position.
 *
 * @typedef {object} Motion
 * @property {(position: number[]) => number[]} apply Returns the point that a position moves to.
 * @property {object} event Describes the motion to the server.
 */

/** Start a gesture that drags the model's line, or return null if the press does not hit it. */
export function startLineGesture(scatter, { position: start, radius }) {
  const { area, handles, theta } = scatter;
  const samples = sampleModelLines(scatter);
  const grabbed = theta && findNearest(samples, start, radius * HIT_RADIUS_FACTOR);
  if (!grabbed) return null;

  const positionsAlong = (uid) =>
    samples.filter((sample) => sample.uid === uid).map((sample) => sample.position);
  const classCount = handles.classes.length;
  const boundaries = classCount > 0 ? splitIntoLines(samples, MODEL_UID) : [];
  const line = positionsAlong(grabbed.uid);
  // Ordered classes have several straight boundaries, which turn around the one that is grabbed.
  const grabbedBoundary = boundaries.find((boundary) => boundary.includes(grabbed.position));
  const isCurve = classCount === 0 || (classCount === 2 && grabbed.uid !== MODEL_UID);
  const drag = isCurve
    ? dragCurve(scatter, line, boundaries[0]?.[0] ?? middleOf(line), start)
    : dragBoundary(scatter, grabbedBoundary ?? line, grabbed.position, start);

  const isMoving = (trace) => (isCurve ? trace.uid === grabbed.uid : isModelTrace(trace));
  const startPositions = new Map(
    scatter.traces.filter(isMoving).map((trace) => [trace.uid, area.positionsOf(trace)]),
  );
  if (handles.turns && !isCurve) {
    const extended = boundaries.flatMap((boundary) => [...extendOutOfView(boundary), [NaN, NaN]]);
    startPositions.set(MODEL_UID, extended);
  }
  const pivotTrace = {
    uid: "pivot",
    mode: "markers",
    marker: { color: scatter.textColor, size: PIVOT_MARKER_SIZE },
    ...toCoordinates(drag.pivot ? [area.toPoint(drag.pivot)] : []),
  };

  let motion = null;
  function moveTrace(trace) {
    if (!motion || !startPositions.has(trace.uid)) return trace;
    return { ...trace, ...toCoordinates(startPositions.get(trace.uid).map(motion.apply)) };
  }
  return {
    moveTo(pointer) {
      if (motion || distance(start, pointer) >= MIN_DRAG_DISTANCE) motion = drag.motionTo(pointer);
    },
    toEvent: () => motion && { ...motion.event, theta },
    preview: (traces) => [...traces.map(moveTrace), pivotTrace],
  };
}

/**
 * Return `{uid, lineIndex, position}` every few pixels along the model's lines that are in view.
 * A trace may hold several lines with gaps between them, which `lineIndex` tells apart.
 */
export function sampleModelLines({ area, traces }) {
  const samples = [];
  for (const trace of traces.filter(isModelTrace)) {
    const vertices = area.positionsOf(trace);
    let lineIndex = 0;
    for (let index = 1; index < vertices.length; index++) {
      const from = vertices[index - 1];
      const to = vertices[index];
      if (Number.isNaN(to[0])) lineIndex++;
      const length = distance(from, to) || 0; // It is NaN at a gap in the line.
      const count = Math.min(Math.ceil(length / SAMPLE_SPACING), MAX_SAMPLES_PER_SEGMENT);
      for (let sample = 0; sample < count; sample++) {
        const position = interpolate(from, to, sample / count);
        if (area.contains(position)) samples.push({ uid: trace.uid, lineIndex, position });
      }
    }
  }
  return samples;
}

/** Return the positions of one trace's samples, in a list for each of its lines that is in view. */
function splitIntoLines(samples, uid) {
  const lines = [];
  for (const sample of samples) {
    if (sample.uid === uid) (lines[sample.lineIndex] ??= []).push(sample.position);
  }
  return lines.filter(Boolean);
}

/**
 * Return the Drag of a decision boundary. It shifts, unless it is straight and is grabbed near an
 * end: then it rotates around its middle. With no intercept, it rotates around the origin.
 *
 * @param {object} scatter
 * @param {number[][]} boundary Positions along the boundary.
 * @param {number[]} grabbed The position on the boundary that is nearest to the press.
 * @param {number[]} start The position of the press.
 */
function dragBoundary({ area, handles }, boundary, grabbed, start) {
  const pivot = handles.origin ? area.toPosition(handles.origin) : middleOf(boundary);
  const hasOneFeature = handles.axes.length === 1;
  const length = distance(boundary[0], boundary.at(-1));
  const isNearEnd = distance(start, pivot) > (CENTRAL_FRACTION / 2) * length;
  const rotates = handles.turns && !hasOneFeature && (handles.origin || isNearEnd);
  const angleOf = ([x, y]) => Math.atan2(y - pivot[1], x - pivot[0]);
  // The server is told where three corners go, which is enough to fix an affine map.
  const triangle = [
    [area.left, area.top],
    [area.left + REFERENCE_TRIANGLE_SIDE, area.top],
    [area.left, area.top + REFERENCE_TRIANGLE_SIDE],
  ];

  function motionTo(pointer) {
    const transform = rotates
      ? rigidTransform(pivot, pivot, angleOf(pointer) - angleOf(grabbed))
      : rigidTransform(start, [pointer[0], hasOneFeature ? start[1] : pointer[1]], 0);
    const apply = (position) => area.toPoint(transform(position));
    const from = triangle.map((corner) => area.toPoint(corner));
    return { apply, event: { kind: "move_boundary", from, to: triangle.map(apply) } };
  }
  return { motionTo, pivot: rotates ? pivot : null };
}

/**
 * Return the Drag of a fitted curve. It rises, unless it is grabbed away from its middle: then it
 * tilts. Both change the score linearly. The score is the log-odds of a probability, the logarithm
 * of a rate, or else the height itself. With a categorical feature, only the grabbed level rises.
 *
 * @param {object} scatter
 * @param {number[][]} curve Positions along the curve.
 * @param {number[]} middle The position that the curve tilts around, if it has an intercept.
 * @param {number[]} start The position of the press.
 */
function dragCurve({ area, handles }, curve, middle, start) {
  const link = LINKS[handles.link];
  const isCategorical = handles.axes[0].levels.length > 0;
  const pivotX = handles.origin?.[0] ?? area.xScale.toValue(isCategorical ? start[0] : middle[0]);
  const pivotPixel = area.xScale.toPixel(pivotX);
  const side = Math.sign(start[0] - pivotPixel) || 1;
  const width = curve.at(-1)[0] - curve[0][0];
  const tilts = handles.origin || Math.abs(start[0] - pivotPixel) > (CENTRAL_FRACTION / 2) * width;

  /** Return the score at a height that is given in pixels. */
  function scoreAt(yPixel) {
    return link.toScore(area.yScale.toValue(yPixel), area.yScale.span);
  }

  /** Return the x, in pixels, at which the curve must pass through the pointer's height. */
  function handlePixel(pointer) {
    if (!tilts) return isCategorical ? pivotPixel : pointer[0];
    return pivotPixel + side * Math.max(side * (pointer[0] - pivotPixel), MIN_LEVER_LENGTH);
  }

  function motionTo(pointer) {
    const xPixel = handlePixel(pointer);
    const gain = scoreAt(pointer[1]) - scoreAt(nearestByX(curve, xPixel)[1]);
    const rise = tilts ? 0 : gain;
    const slope = tilts ? gain / (area.xScale.toValue(xPixel) - pivotX) : 0;

    function gainAt(x) {
      if (isCategorical) return Math.round(x) === Math.round(pivotX) ? rise : 0;
      return rise + slope * (x - pivotX);
    }
    function apply(position) {
      const [x, y] = area.toPoint(position);
      return [x, link.raise(y, gainAt(x))];
    }
    return { apply, event: { kind: "move_curve", pivot: pivotX, rise, slope } };
  }
  return { motionTo, pivot: tilts ? nearestByX(curve, pivotPixel) : null };
}

/** Return whether a trace is the model's boundary or one of its curves. */
function isModelTrace(trace) {
  return trace.uid === MODEL_UID || trace.uid.startsWith("curve");
}

/** Return a function that rotates a position by `angle` around `from`, and moves `from` to `to`. */
function rigidTransform(from, to, angle) {
  const cos = Math.cos(angle);
  const sin = Math.sin(angle);
  return ([x, y]) => {
    const dx = x - from[0];
    const dy = y - from[1];
    return [to[0] + cos * dx - sin * dy, to[1] + sin * dx + cos * dy];
  };
}

/** Return two ends for a straight line, so far out that they stay out of view as it moves. */
function extendOutOfView(line) {
  const first = line[0];
  const last = line.at(-1);
  const fraction = OUT_OF_VIEW_DISTANCE / (distance(first, last) || 1);
  return [interpolate(first, last, -fraction), interpolate(first, last, fraction)];
}

/** Return the middle item of a list of positions. */
function middleOf(positions) {
  return positions[Math.floor(positions.length / 2)];
}

/** Return the position whose x is nearest to `x`. */
function nearestByX(positions, x) {
  return positions.reduce((nearest, position) =>
    Math.abs(nearest[0] - x) <= Math.abs(position[0] - x) ? nearest : position,
  );
}

/** Return a list of points as the `x` and `y` arrays of a Plotly trace. */
function toCoordinates(points) {
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}

function logit(probability) {
  return Math.log(probability / (1 - probability));
}

function sigmoid(score) {
  return 1 / (1 + Math.exp(-score));
}
