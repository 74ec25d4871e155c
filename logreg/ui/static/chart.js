// A Plotly chart that is updated in place, so that it never blinks and keeps its zoom.

import { hub } from "./hub.js";
import { erase, sketch } from "./sketch.js";

const INK = "#1d2330"; // as in charts/figure.py
const IS_TOUCH = matchMedia("(pointer: coarse)").matches;
const STILL_MS = 200;
const CONFIG = {
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
};

let loading = null;

function loadPlotly(url) {
  loading ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: url, onload, onerror }));
  });
  return loading;
}

// A copy in the theme's ink. Plotly writes into what it is given, so it needs a copy anyway.
function inked(value, ink, key = "") {
  if (value === INK && key.endsWith("color")) return ink;
  if (Array.isArray(value)) return value.map((item) => inked(item, ink));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, inked(v, ink, k)]));
}

export async function chart(element, data) {
  element.style.height = `${data.height}px`;
  element.setAttribute("role", "figure");
  element.setAttribute("aria-label", data.label);
  await loadPlotly(data.plotly);
  if (!element.release) {
    const observer = new ResizeObserver(() => {
      if (element.data && element.offsetWidth) window.Plotly.Plots.resize(element);
    });
    observer.observe(element);
    element.release = () => {
      observer.disconnect();
      clearTimeout(element.timer);
      window.Plotly.purge(element);
    };
  }

  const { color: ink, fontFamily: family } = getComputedStyle(element);
  let drawn = [];

  function draw() {
    const [figure, patch] = drawn;
    const traces = figure.data.map((trace) => inked({ ...trace, ...patch?.[trace.uid] }, ink));
    const layout = inked({ ...figure.layout, ...patch?.layout }, ink);
    layout.font.family = family;
    layout.height = data.height;
    if (IS_TOUCH) layout.dragmode = false; // a swipe scrolls the page, until a tool is chosen
    layout.uirevision = `${data.zoom} ${layout.uirevision} ${layout.yaxis.type}`;
    layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a909c", activecolor: ink, orientation: "v" };
    erase(element);
    window.Plotly.react(element, traces, layout, CONFIG);
  }

  return (frame) => {
    const live = hub.scene?.subject === data.subject ? hub.scene : null;
    const figure = data.figure ?? live?.figures[data.name];
    const patch = data.figure ? undefined : frame?.patches[data.name];
    element.style.visibility = figure ? "" : "hidden";
    element.classList.toggle("lr-old", hub.isOld && !data.figure);
    if (!figure || (figure === drawn[0] && patch === drawn[1])) return;
    const isSketched = patch && figure === drawn[0] && sketch(element, figure, patch);
    drawn = [figure, patch];
    clearTimeout(element.timer);
    if (isSketched) element.timer = setTimeout(draw, STILL_MS);
    else draw();
  };
}
