// Our own canvas over a chart, for as long as things move: Plotly would work the whole chart out
// again for each frame. It takes over when things stand still.

const TYPES = { f4: Float32Array, f8: Float64Array };
const decoded = new WeakMap();

export function numbers(packed) {
  if (Array.isArray(packed)) return packed;
  if (!decoded.has(packed)) {
    const bytes = Uint8Array.from(atob(packed.bdata), (letter) => letter.charCodeAt(0));
    decoded.set(packed, Array.from(new TYPES[packed.dtype](bytes.buffer)));
  }
  return decoded.get(packed);
}

function scale({ range: [low, high], type }, start, length) {
  const [to, from] = type === "log" ? [Math.log10, (power) => 10 ** power] : [Number, Number];
  return {
    span: Math.abs(high - low),
    pixel: (value) => start + (length * (to(value) - low)) / (high - low),
    value: (pixel) => from(low + ((high - low) * (pixel - start)) / length),
  };
}

// Where the data is drawn, in pixels from the chart's corner. Null if nothing flat is drawn.
export function plotArea(element, { xaxis, yaxis } = element.layout ?? {}) {
  const box = element.querySelector(".nsewdrag");
  if (!box || !xaxis?.range) return null;
  const [left, top, width, height] = ["x", "y", "width", "height"].map((name) => +box.getAttribute(name));
  const x = scale(xaxis, left, width), y = scale(yaxis, top + height, -height);
  const clamp = (value, low, length) => Math.min(Math.max(value, low), low + length);
  return {
    left, top, width, height, x, y,
    values: ([across, down]) => [x.value(across), y.value(down)],
    within: ([across, down]) => [clamp(across, left + 1, width - 2), clamp(down, top + 1, height - 2)],
    holds: ([across, down]) => across === clamp(across, left, width) && down === clamp(down, top, height),
    pixels(trace) {
      const ups = numbers(trace.y);
      return numbers(trace.x).map((across, at) => [x.pixel(across), y.pixel(ups[at])]);
    },
  };
}

// By a click on the legend.
export const hiddenIn = (element) => (element.data ?? []).filter((trace) => trace.visible === "legendonly").map((trace) => trace.uid);

// Each as its corners, for a marker of radius 1. Any other is drawn as a circle.
const CORNERS = {
  diamond: [[1.3, 0], [0, 1.3], [-1.3, 0], [0, -1.3]],
  square: [[1, 1], [-1, 1], [-1, -1], [1, -1]],
  "triangle-up": [[-1.15, 0.5], [1.15, 0.5], [0, -1]],
  "triangle-down": [[-1.15, -0.5], [1.15, -0.5], [0, 1]],
  "x-thin": [[1, 1], [-1, -1], [0, 0], [-1, 1], [1, -1], [0, 0]],
};

function drawMarkers(pen, places, { color, size, symbol = "", line, opacity = 1 }) {
  const corners = CORNERS[symbol.replace("-open", "")];
  Object.assign(pen, { fillStyle: color, strokeStyle: color, lineWidth: line?.width || 1, globalAlpha: opacity });
  places.forEach(([x, y], at) => {
    const radius = (size[at] ?? size) / 2;
    pen.beginPath(); // one long path would take far longer to fill than many short ones
    if (corners) corners.forEach(([dx, dy]) => pen.lineTo(x + radius * dx, y + radius * dy));
    else pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.closePath();
    pen[symbol.endsWith("-open") ? "stroke" : "fill"]();
  });
  pen.globalAlpha = 1;
}

function drawOutline(pen, places, { fillcolor, line }) {
  pen.beginPath();
  places.forEach(([x, y], at) => pen[at && Number.isFinite(places[at - 1][0]) ? "lineTo" : "moveTo"](x, y));
  if (fillcolor) return Object.assign(pen, { fillStyle: fillcolor }).fill("evenodd");
  pen.setLineDash(!line.dash ? [] : line.dash === "dot" ? [3, 3] : [6, 6]);
  Object.assign(pen, { strokeStyle: line.color, lineWidth: line.width }).stroke();
  pen.setLineDash([]);
}

function drawAxes(pen, { x, y, left, top, width, height }, { xaxis, yaxis }, { font }) {
  Object.assign(pen, { font: `${font.size}px ${font.family}`, fillStyle: font.color });
  const grid = { line: { color: xaxis.gridcolor, width: 1 } }, bottom = top + height;
  Object.assign(pen, { textAlign: "center", textBaseline: "top" });
  xaxis.tickvals.map(x.pixel).forEach((across, at) => {
    drawOutline(pen, [[across, top], [across, bottom]], grid);
    pen.fillText(xaxis.ticktext[at], across, bottom + 3);
  });
  pen.fillText(xaxis.title.text, left + width / 2, bottom + 23);
  Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
  yaxis.tickvals.map(y.pixel).forEach((down, at) => {
    drawOutline(pen, [[left, down], [left + width, down]], grid);
    pen.fillText(yaxis.ticktext[at], left - 1, down);
  });
}

// `reach` is what is drawn in Plotly's place: the "marker", all "traces", or those and the "axes" of
// `layout`, which must list their ticks. False if nothing flat is drawn yet.
export function sketch(element, traces, reach, layout) {
  const axes = reach === "axes" ? layout : undefined;
  const area = plotArea(element, axes), ratio = devicePixelRatio;
  if (!area) return false;
  const canvas = (element.canvas ??= document.createElement("canvas"));
  if (canvas.parentNode !== element) element.append(canvas);
  const [width, height] = [element.layout.width, element.layout.height].map((side) => Math.round(side * ratio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, width, height);
  pen.save();
  pen.scale(ratio, ratio);
  if (axes) drawAxes(pen, area, axes, element.layout);
  pen.beginPath();
  pen.rect(area.left, area.top, area.width, area.height);
  pen.clip();
  const hidden = hiddenIn(element);
  for (const trace of traces.filter(({ uid }) => (reach === "marker" ? uid === reach : !hidden.includes(uid)))) {
    const places = area.pixels(trace);
    if (trace.mode !== "markers") drawOutline(pen, places, trace);
    if (trace.mode.includes("markers")) drawMarkers(pen, places, trace.marker);
  }
  pen.restore();
  element.dataset.sketch = reach;
  return true;
}

export const stopSketching = (element) => delete element.dataset.sketch;
