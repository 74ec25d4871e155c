// A Plotly chart that is updated in place, so that it never blinks and keeps its zoom.

import { attachHands } from "./hands.js";
import { currentScene, hub, repaint } from "./hub.js";
import { sketch, stopSketching } from "./layer.js";

const INK = "#1d2330"; // as in charts/figure.py
const IS_TOUCH = matchMedia("(pointer: coarse)").matches;
const STILL_MS = 200;
const LETTER_EMS = 0.5;
const CONFIG = {
  displaylogo: false,
  showTips: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d", "resetScale2d"],
};

// A copy in the theme's ink. Plotly writes into what it is given, so it needs a copy anyway.
function inked(value, ink, key = "") {
  if (value === INK && key.endsWith("color")) return ink;
  if (Array.isArray(value)) return value.map((item) => inked(item, ink));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, inked(v, ink, k)]));
}

// A long title gets smaller, and then loses its middle. The text is escaped: &amp; is one letter.
function fit(title, pixels) {
  const letters = title.text.match(/&#?\w+;|./gsu) ?? [];
  const size = Math.max(Math.min(pixels / (LETTER_EMS * letters.length), 13), 10);
  const room = Math.floor(pixels / (LETTER_EMS * size) + 1e-6);
  if (letters.length > room) letters.splice(room >> 1, letters.length - room + 1, "…");
  Object.assign(title, { text: letters.join(""), font: { size } });
}

const listsTicks = ({ xaxis, yaxis, meta }) => !meta && xaxis.range && xaxis.ticktext && yaxis.ticktext;
const ranges = ({ xaxis, yaxis }) => `${xaxis.range} ${yaxis.range}`;
const isMarker = (patch) => Object.keys(patch ?? {}).every((uid) => uid === "marker");

// What our layer can draw of a change, while Plotly shows `plotted`: a marker, all traces, or those
// and their axes. Nothing, if Plotly must.
function reachOf({ figure, patch, layout }, plotted, isZoomed) {
  if (layout.uirevision !== plotted?.layout.uirevision) return null;
  if (figure === plotted.figure && patch && isMarker(patch) && isMarker(plotted.patch)) return "marker";
  if (listsTicks(layout)) return isZoomed ? null : "axes";
  const keepsAxes = layout.meta?.handles ? hub.dragging || ranges(layout) === ranges(plotted.layout) : layout.meta?.places && figure === plotted.figure;
  return keepsAxes ? "traces" : null;
}

function redraw(element) {
  [element.drawn, element.plotted] = [{ ...element.drawn, figure: null }, null];
  repaint();
}

// To the axes of the figure as it is now. Plotly would go back to those of the first.
function zoomOut(element) {
  element.resets = (element.resets ?? 0) + 1;
  redraw(element);
}

export async function chart(element, data) {
  element.style.height = typeof data.height === "number" ? `${data.height}px` : data.height;
  element.role ??= "figure";
  element.setAttribute("aria-label", data.label);
  await window.plotlyLoaded; // see assets.py
  if (!element.hands) {
    element.drawn = {};
    element.hands = attachHands(element, () => element.drawn);
  }
  if (!element.release) {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      element.size = { width: Math.round(contentRect.width), height: Math.round(contentRect.height) };
      redraw(element);
    });
    observer.observe(element);
    element.release = () => {
      observer.disconnect();
      clearTimeout(element.timer);
      element.hands.release();
      [element.drawn, element.plotted] = [{}, null];
      window.Plotly.purge(element);
    };
  }

  const { color: ink, fontFamily: family } = getComputedStyle(element), hands = element.hands;

  function draw() {
    const { figure, traces } = element.drawn, { width, height } = element.size ?? {};
    if (!figure || !width) return;
    const layout = { ...inked(element.drawn.layout, ink), width, height };
    layout.font.family = family;
    fit(layout.xaxis.title, width - 60);
    fit(layout.yaxis.title, height - 30);
    layout.legend.x = -(layout.margin.l - 8) / width; // over the axis too, so that it takes fewer lines
    if (IS_TOUCH) layout.dragmode = false; // a swipe scrolls the page, until a tool is chosen
    layout.uirevision = `${data.zoom} ${element.resets} ${layout.uirevision} ${layout.xaxis.type} ${layout.yaxis.type}`;
    layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#8a909c", activecolor: ink, orientation: "v" };
    element.isZoomed &&= layout.uirevision === element.layout?.uirevision;
    if (!element.isZoomed) element.given = inked(element.drawn.layout, ink);
    // Plotly keeps a zoom only while the range that it is given stays the same. Ticks are then its own.
    for (const name of element.isZoomed && listsTicks(layout) ? ["xaxis", "yaxis"] : []) {
      layout[name].range = [...element.given[name].range];
      if (layout[name].type !== "log" || name === "yaxis") layout[name].tickvals = layout[name].ticktext = undefined;
    }
    const isFirst = !element.data, home = { name: "Zoom out", icon: window.Plotly.Icons.home, click: zoomOut };
    window.Plotly.react(element, inked(traces, ink), layout, (element.config ??= { ...CONFIG, modeBarButtonsToAdd: [home] }));
    element.plotted = element.drawn;
    stopSketching(element);
    if (!isFirst) return;
    element.on("plotly_doubleclick", () => zoomOut(element));
    element.on("plotly_relayout", (change) => {
      if (!Object.keys(change).some((name) => name.includes("axis.range"))) return;
      element.isZoomed = true;
      redraw(element);
    });
  }

  return (frame) => {
    const scene = currentScene(data), figure = data.figure ?? scene?.figures[data.name];
    const patch = data.figure ? undefined : frame?.patches[data.name];
    element.style.visibility = figure ? "" : "hidden";
    element.classList.toggle("lr-old", hub.isOld && !data.figure && !hub.dragging);
    if (!figure) return;
    const before = element.drawn, layout = { ...figure.layout, ...patch?.layout }, isHeld = hands.isBusy(layout.meta);
    const isNew = figure !== before.figure || patch !== before.patch;
    if (!isNew && hands.version === before.version) return;
    const traces = isNew ? figure.data.map((trace) => inked({ ...trace, ...patch?.[trace.uid] }, ink)) : before.traces;
    const theta = frame?.readouts.theta ?? scene?.readouts.theta;
    element.drawn = { figure, patch, layout, traces, meta: layout.meta, theta, ink, version: hands.version };
    clearTimeout(element.timer);
    const reach = isNew ? reachOf(element.drawn, element.plotted, element.isZoomed) : isHeld && "traces";
    const isSketched = reach && sketch(element, hands.dressed(traces), reach, layout);
    if (!isSketched) draw();
    if (!isSketched && isHeld) sketch(element, hands.dressed(traces), "traces");
    if (isSketched && !isHeld) element.timer = setTimeout(draw, STILL_MS);
  };
}
