/**
 * @file The overlay is a canvas on top of a chart, on which we draw whatever is moving.
 *
 * Plotly would work out the whole chart again for each frame, which is too slow for an animation.
 * While the overlay is shown, train.css hides the parts of Plotly's chart that it replaces.
 */

import { PlotArea } from "./geometry.js";

/** How much of a chart the overlay draws in Plotly's place. train.css uses these values too. */
export const Coverage = Object.freeze({
  MARKER: "marker", // Only the trace with this uid, which marks the current iteration or threshold.
  TRACES: "traces", // All traces.
  AXES: "axes", // All traces, and the axes.
});

/** The corners of each marker symbol, for a radius of 1. Any other symbol is drawn as a circle. */
// prettier-ignore
const SYMBOL_CORNERS = {
  diamond: [[1.3, 0], [0, 1.3], [-1.3, 0], [0, -1.3]],
  square: [[1, 1], [-1, 1], [-1, -1], [1, -1]],
  "triangle-up": [[-1.15, 0.5], [1.15, 0.5], [0, -1]],
  "triangle-down": [[-1.15, -0.5], [1.15, -0.5], [0, 1]],
  "x-thin": [[1, 1], [-1, -1], [0, 0], [-1, 1], [1, -1], [0, 0]],
};
const DOT_PATTERN = [3, 3];
const DASH_PATTERN = [6, 6];
// These distances from the plot area, in pixels, match where Plotly puts its text.
const X_TICK_OFFSET = 3;
const X_TITLE_OFFSET = 23;
const Y_TICK_OFFSET = 1;

/** Return the uids of the traces that the user has hidden with a click on the legend. */
export function hiddenTraceUids(element) {
  const traces = element.data ?? [];
  return traces.filter((trace) => trace.visible === "legendonly").map((trace) => trace.uid);
}

export class Overlay {
  /** @param {HTMLElement} element The element that Plotly draws the chart in. */
  constructor(element) {
    this.element = element;
    this.canvas = document.createElement("canvas");
  }

  /**
   * Draw `traces` and show the overlay. Return false if the chart has no plot area to draw on yet.
   *
   * @param {object[]} traces
   * @param {string} coverage One of `Coverage`.
   * @param {object} [layout] For `Coverage.AXES`, the layout with the axes, which list their ticks.
   */
  draw(traces, coverage, layout) {
    const { element } = this;
    const drawsAxes = coverage === Coverage.AXES;
    const area = PlotArea.of(element, drawsAxes ? layout : element.layout);
    if (!area) return false;

    const context = this.clearCanvas();
    context.save();
    context.scale(devicePixelRatio, devicePixelRatio);
    if (drawsAxes) drawAxes(context, area, layout, element.layout.font);
    context.beginPath();
    context.rect(area.left, area.top, area.width, area.height);
    context.clip();
    const hiddenUids = hiddenTraceUids(element);
    for (const trace of traces) {
      const isCovered =
        coverage === Coverage.MARKER ? trace.uid === "marker" : !hiddenUids.includes(trace.uid);
      if (isCovered) drawTrace(context, area, trace);
    }
    context.restore();
    element.dataset.overlay = coverage;
    return true;
  }

  hide() {
    delete this.element.dataset.overlay;
  }

  /** Attach the canvas, give it the chart's size and clear it. Return its drawing context. */
  clearCanvas() {
    const { canvas, element } = this;
    if (canvas.parentNode !== element) element.append(canvas);
    const width = Math.round(element.layout.width * devicePixelRatio);
    const height = Math.round(element.layout.height * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) {
      canvas.width = width;
      canvas.height = height;
    }
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, width, height);
    return context;
  }
}

/** Draw a Plotly trace: its line or filled shape, its markers, or both. */
function drawTrace(context, area, trace) {
  const positions = area.positionsOf(trace);
  if (trace.mode !== "markers") drawPath(context, positions, trace);
  if (trace.mode.includes("markers")) drawMarkers(context, positions, trace.marker);
}

/** Draw a marker at each position, in the style of a Plotly trace's `marker`. */
function drawMarkers(context, positions, { color, size, symbol = "", line, opacity = 1 }) {
  const corners = SYMBOL_CORNERS[symbol.replace("-open", "")];
  const isOpen = symbol.endsWith("-open");
  context.fillStyle = color;
  context.strokeStyle = color;
  context.lineWidth = line?.width || 1;
  context.globalAlpha = opacity;
  positions.forEach(([x, y], index) => {
    const radius = (size[index] ?? size) / 2; // `size` is one number, or one for each marker.
    context.beginPath(); // One long path would take far longer to fill than many short ones.
    if (corners) corners.forEach(([dx, dy]) => context.lineTo(x + radius * dx, y + radius * dy));
    else context.arc(x, y, radius, 0, 2 * Math.PI);
    context.closePath();
    if (isOpen) context.stroke();
    else context.fill();
  });
  context.globalAlpha = 1;
}

/** Draw a line through the positions, or fill it if there is a `fillcolor`. NaN makes a gap. */
function drawPath(context, positions, { fillcolor, line }) {
  context.beginPath();
  positions.forEach(([x, y], index) => {
    const continuesLine = index > 0 && Number.isFinite(positions[index - 1][0]);
    if (continuesLine) context.lineTo(x, y);
    else context.moveTo(x, y);
  });
  if (fillcolor) {
    context.fillStyle = fillcolor;
    context.fill("evenodd");
    return;
  }
  if (line.dash) context.setLineDash(line.dash === "dot" ? DOT_PATTERN : DASH_PATTERN);
  context.strokeStyle = line.color;
  context.lineWidth = line.width;
  context.stroke();
  context.setLineDash([]);
}

/** Draw the grid lines, the tick labels and the title of the x axis. */
function drawAxes(context, area, { xaxis, yaxis }, font) {
  const gridStyle = { line: { color: xaxis.gridcolor, width: 1 } };
  const drawGridLine = (from, to) => drawPath(context, [from, to], gridStyle);
  context.font = `${font.size}px ${font.family}`;
  context.fillStyle = font.color;

  context.textAlign = "center";
  context.textBaseline = "top";
  xaxis.tickvals.map(area.xScale.toPixel).forEach((x, index) => {
    drawGridLine([x, area.top], [x, area.bottom]);
    context.fillText(xaxis.ticktext[index], x, area.bottom + X_TICK_OFFSET);
  });
  context.fillText(xaxis.title.text, area.left + area.width / 2, area.bottom + X_TITLE_OFFSET);

  context.textAlign = "right";
  context.textBaseline = "middle";
  yaxis.tickvals.map(area.yScale.toPixel).forEach((y, index) => {
    drawGridLine([area.left, y], [area.right, y]);
    context.fillText(yaxis.ticktext[index], area.left - Y_TICK_OFFSET, y);
  });
}
