// Moves traces by rewriting their SVG in place. Plotly would work the whole chart out again, which
// takes several frames of the screen; it gets the same data as soon as things stand still.

const TYPES = { f4: Float32Array, f8: Float64Array };

function pixels({ dtype, bdata }, axis) {
  const bytes = Uint8Array.from(atob(bdata), (letter) => letter.charCodeAt(0));
  return Array.from(new TYPES[dtype](bytes.buffer), (value) => axis.c2p(value));
}

function outline(x, y) {
  const isPoint = (at) => Number.isFinite(x[at] + y[at]);
  return x.map((_, at) => (isPoint(at) ? `${isPoint(at - 1) ? "L" : "M"}${x[at]},${y[at]}` : "")).join("");
}

function place(points, x, y) {
  while (points.length < x.length) {
    const copy = points[0].cloneNode();
    copy.classList.add("lr-sketched");
    points.push(points[0].parentNode.appendChild(copy));
  }
  points.forEach((point, at) => {
    const isShown = Number.isFinite(x[at] + y[at]);
    point.setAttribute("transform", isShown ? `translate(${x[at]},${y[at]})` : "scale(0)");
  });
}

// Returns false if Plotly has to draw this: when axes or sizes may change, or a trace has no SVG yet.
export function sketch(element, figure, patch) {
  const keepsAxes = figure.layout.xaxis.range || Object.keys(patch).join() === "marker";
  if (patch.layout || !keepsAxes || Object.values(patch).some((change) => change.marker)) return false;
  const { xaxis, yaxis } = element._fullLayout;
  for (const base of figure.data.filter((trace) => trace.uid in patch)) {
    const trace = { ...base, ...patch[base.uid] };
    const x = pixels(trace.x, xaxis), y = pixels(trace.y, yaxis);
    const find = (selector) => [...element.querySelectorAll(`.scatterlayer .trace${trace.uid} ${selector}`)];
    const paths = find(trace.fill ? ".js-fill" : ".js-line"), points = find(".point");
    if (x.length && (trace.mode.includes("markers") ? !points.length : !paths.length)) return false;
    if (trace.mode === "lines+markers" && x.length > 1 && !paths.length) return false;
    paths.forEach((path, at) => path.setAttribute("d", at ? "" : outline(x, y)));
    if (points.length) place(points, x, y);
  }
  return true;
}

export function erase(element) {
  for (const copy of element.querySelectorAll(".lr-sketched")) copy.remove();
}
