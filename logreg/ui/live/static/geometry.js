/**
 * @file This module converts between data values and pixels, and does simple plane geometry.
 *
 * A position is `[x, y]` in pixels from the top left corner of a chart. A point is `[x, y]` in the
 * units of the data.
 */

const TYPED_ARRAYS = { f4: Float32Array, f8: Float64Array };
const decodedArrays = new WeakMap();

/** Return a trace's numbers as an array. Plotly's JSON may hold them as base64 (`bdata`). */
export function toArray(numbers) {
  if (Array.isArray(numbers)) return numbers;
  if (!decodedArrays.has(numbers)) {
    const bytes = Uint8Array.from(atob(numbers.bdata), (character) => character.charCodeAt(0));
    decodedArrays.set(numbers, Array.from(new TYPED_ARRAYS[numbers.dtype](bytes.buffer)));
  }
  return decodedArrays.get(numbers);
}

export function clamp(value, min, max) {
  return Math.min(Math.max(value, min), max);
}

/** Return the Euclidean distance between two positions. */
export function distance(from, to) {
  return Math.hypot(from[0] - to[0], from[1] - to[1]);
}

/** Return the position that lies `fraction` of the way from `from` to `to`. */
export function interpolate(from, to, fraction) {
  return [from[0] + fraction * (to[0] - from[0]), from[1] + fraction * (to[1] - from[1])];
}

/** Return the distance from `position` to the line segment between `start` and `end`. */
export function distanceToSegment(position, start, end) {
  const dotProduct =
    (position[0] - start[0]) * (end[0] - start[0]) + (position[1] - start[1]) * (end[1] - start[1]);
  const fraction = dotProduct / distance(start, end) ** 2 || 0; // NaN if the segment is a point.
  return distance(interpolate(start, end, clamp(fraction, 0, 1)), position);
}

/** Return the item whose `position` is nearest to `position`, or null if none is in `radius`. */
export function findNearest(items, position, radius) {
  let nearest = null;
  for (const item of items) {
    if (!nearest || distance(item.position, position) < distance(nearest.position, position)) {
      nearest = item;
    }
  }
  return nearest && distance(nearest.position, position) <= radius ? nearest : null;
}

/** The rectangle of a chart in which the data is drawn, with a scale for each axis. */
export class PlotArea {
  /**
   * Return the plot area of a Plotly chart, or null if it shows no two-dimensional plot.
   * `layout` gives the axes, which are by default those that Plotly has drawn.
   */
  static of(element, layout = element.layout) {
    const rectangle = element.querySelector(".nsewdrag");
    return rectangle && layout?.xaxis?.range ? new PlotArea(rectangle, layout) : null;
  }

  constructor(rectangle, { xaxis, yaxis }) {
    this.left = Number(rectangle.getAttribute("x"));
    this.top = Number(rectangle.getAttribute("y"));
    this.width = Number(rectangle.getAttribute("width"));
    this.height = Number(rectangle.getAttribute("height"));
    this.right = this.left + this.width;
    this.bottom = this.top + this.height;
    this.xScale = createScale(xaxis, this.left, this.width);
    this.yScale = createScale(yaxis, this.bottom, -this.height);
  }

  /** Return the point in the data that is drawn at a position. */
  toPoint([x, y]) {
    return [this.xScale.toValue(x), this.yScale.toValue(y)];
  }

  /** Return the position at which a point in the data is drawn. */
  toPosition([x, y]) {
    return [this.xScale.toPixel(x), this.yScale.toPixel(y)];
  }

  /** Return the position of each point of a trace. */
  positionsOf(trace) {
    const { xScale, yScale } = this;
    const yValues = toArray(trace.y);
    return toArray(trace.x).map((x, index) => [xScale.toPixel(x), yScale.toPixel(yValues[index])]);
  }

  contains([x, y]) {
    return x >= this.left && x <= this.right && y >= this.top && y <= this.bottom;
  }

  /** Return the nearest position that is at least one pixel inside the area. */
  clampInside([x, y]) {
    return [clamp(x, this.left + 1, this.right - 1), clamp(y, this.top + 1, this.bottom - 1)];
  }
}

/**
 * Return the conversions between values and pixels for one Plotly axis, and the `span` of its
 * range. The axis begins at `startPixel`. Plotly gives a log axis's range in powers of ten.
 */
function createScale({ range: [low, high], type }, startPixel, lengthPixels) {
  const toLinear = type === "log" ? Math.log10 : Number;
  const fromLinear = type === "log" ? (power) => 10 ** power : Number;
  return {
    span: Math.abs(high - low),
    toPixel: (value) => startPixel + (lengthPixels * (toLinear(value) - low)) / (high - low),
    toValue: (pixel) => fromLinear(low + ((high - low) * (pixel - startPixel)) / lengthPixels),
  };
}
