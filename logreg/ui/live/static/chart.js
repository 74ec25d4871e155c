/**
 * @file This widget is a Plotly chart that is updated in place, so it never blinks or loses a zoom.
 *
 * Quick changes are drawn on the overlay (overlay.js). Plotly draws once the chart stands still.
 */

import { ChartInput } from "./chart-input.js";
import { Coverage, Overlay } from "./overlay.js";
import { scheduleRepaint } from "./paint.js";
import { currentScene, state } from "./state.js";

// Python's figures use this colour for text and for the model's line. The theme's replaces it.
const PLACEHOLDER_TEXT_COLOR = "#1d2330";
const MODE_BAR_COLOR = "#8a909c";
const IS_TOUCH_SCREEN = matchMedia("(pointer: coarse)").matches;
// Plotly takes over from the overlay when nothing has changed for this long.
const STILL_AFTER_MS = 200;
const MIN_TITLE_FONT_SIZE = 10;
const MAX_TITLE_FONT_SIZE = 13;
const CHARACTER_WIDTH_EMS = 0.5;
// These distances are in pixels. An axis title leaves its margin free.
const X_TITLE_MARGIN = 60;
const Y_TITLE_MARGIN = 30;
const LEGEND_INDENT = 8;
const PLOTLY_CONFIG = {
  displaylogo: false,
  showTips: false,
  showSendToCloud: false,
  // prettier-ignore
  modeBarButtonsToRemove: [
    "select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d", "resetScale2d",
  ],
};

/**
 * What a chart shows: a figure with a frame's patch applied.
 *
 * @typedef {object} Content
 * @property {object} [figure] The figure as the server sent it.
 * @property {object} [patch] The frame's changes to the layout, and to each trace by its uid.
 * @property {object} [layout] The patched layout.
 * @property {object[]} [traces] The patched traces, in the theme's colour.
 * @property {string} [theta] The weights of the model that is shown, separated by commas.
 * @property {string} [textColor]
 * @property {number} [inputVersion] The `version` of the ChartInput when this was drawn.
 */

export class Chart {
  constructor(element) {
    this.element = element;
    this.overlay = new Overlay(element);
    this.input = new ChartInput(element, () => this.content);
    /** @type {Content} What the user sees, whether Plotly or the overlay has drawn it. */
    this.content = {};
    /** @type {?Content} What Plotly has drawn last. */
    this.plottedContent = null;
    this.size = { width: 0, height: 0 };
    this.isZoomed = false;
    this.zoomResetCount = 0;
    /** The layout that Plotly had when the user zoomed in. */
    this.unzoomedLayout = null;
    this.resizeObserver = null;
    this.plotlyConfig = null;
    this.plotlyTimer = null;
  }

  async update(data) {
    const { element } = this;
    element.style.height = typeof data.height === "number" ? `${data.height}px` : data.height;
    element.role ??= "figure";
    element.setAttribute("aria-label", data.label);
    await window.plotlyLoaded; // ui/hosting/assets.py starts the download.
    this.data = data;
    this.resizeObserver ??= this.observeSize();
    const style = getComputedStyle(element);
    this.textColor = style.color;
    this.fontFamily = style.fontFamily;
  }

  /** Draw the widget's own figure, or else the scene's with `frame` applied, if it has changed. */
  paint(frame) {
    const { data, element, input, textColor } = this;
    const scene = currentScene(data);
    const figure = data.figure ?? scene?.figures[data.name];
    const patch = data.figure ? undefined : frame?.patches[data.name];
    element.style.visibility = figure ? "" : "hidden";
    element.classList.toggle("lr-stale", state.isStale && !data.figure && !state.isDragging);
    if (!figure) return;

    const layout = { ...figure.layout, ...patch?.layout };
    input.update(layout.meta);
    const hasChanged = figure !== this.content.figure || patch !== this.content.patch;
    if (!hasChanged && input.version === this.content.inputVersion) return;

    const patchTrace = (trace) => themedCopy({ ...trace, ...patch?.[trace.uid] }, textColor);
    const traces = hasChanged ? figure.data.map(patchTrace) : this.content.traces;
    const theta = frame?.readouts.theta ?? scene?.readouts.theta;
    this.content = { figure, patch, layout, traces, theta, textColor, inputVersion: input.version };
    this.draw(hasChanged);
  }

  dispose() {
    this.resizeObserver?.disconnect();
    this.resizeObserver = null;
    this.cancelPlotlyTimer();
    this.input.finishGesture();
    this.content = {};
    this.plottedContent = null;
    window.Plotly.purge(this.element);
  }

  /** Return whether the chart has yet to be measured, or Plotly has yet to take over. */
  hasPendingDraw() {
    const isUnmeasured = !this.size.width && this.element.clientWidth > 0;
    return isUnmeasured || this.plotlyTimer !== null;
  }

  /**
   * Draw the content on the overlay if possible, and otherwise with Plotly.
   * `hasChanged` is false if only the preview of a gesture is new.
   */
  draw(hasChanged) {
    const { input, overlay } = this;
    const { traces, layout } = this.content;
    const hasPreview = input.hasPreview();
    let coverage = null;
    if (hasChanged) coverage = chooseCoverage(this.content, this.plottedContent, this.isZoomed);
    else if (hasPreview) coverage = Coverage.TRACES;

    this.cancelPlotlyTimer();
    const isOnOverlay = coverage && overlay.draw(input.withPreview(traces), coverage, layout);
    if (!isOnOverlay) {
      this.drawWithPlotly();
      if (hasPreview) overlay.draw(input.withPreview(traces), Coverage.TRACES);
    } else if (!hasPreview) {
      this.plotlyTimer = setTimeout(() => this.drawWithPlotly(), STILL_AFTER_MS);
    }
  }

  cancelPlotlyTimer() {
    clearTimeout(this.plotlyTimer);
    this.plotlyTimer = null;
  }

  /** Have Plotly draw the content, and hide the overlay. */
  drawWithPlotly() {
    const { content, element } = this;
    this.cancelPlotlyTimer();
    if (!content.figure || !this.size.width) return;
    const layout = this.buildPlotlyLayout();
    this.preserveZoom(layout);
    this.plotlyConfig ??= {
      ...PLOTLY_CONFIG,
      modeBarButtonsToAdd: [
        { name: "Zoom out", icon: window.Plotly.Icons.home, click: () => this.zoomOut() },
      ],
    };
    const isFirstPlot = !element.data;
    const traces = themedCopy(content.traces, this.textColor);
    window.Plotly.react(element, traces, layout, this.plotlyConfig);
    this.plottedContent = content;
    this.overlay.hide();
    if (isFirstPlot) this.listenForZoom();
  }

  /** Return a copy of the content's layout that suits the theme, the size and the device. */
  buildPlotlyLayout() {
    const { width, height } = this.size;
    const layout = { ...themedCopy(this.content.layout, this.textColor), width, height };
    layout.font.family = this.fontFamily;
    fitTitle(layout.xaxis.title, width - X_TITLE_MARGIN);
    fitTitle(layout.yaxis.title, height - Y_TITLE_MARGIN);
    // The legend starts above the y axis's labels, so that it takes fewer lines.
    layout.legend.x = -(layout.margin.l - LEGEND_INDENT) / width;
    // A swipe then scrolls the page, until the user picks a tool from Plotly's mode bar.
    if (IS_TOUCH_SCREEN) layout.dragmode = false;
    // Plotly drops the user's zoom whenever this value changes.
    layout.uirevision = [
      this.data.zoom_key,
      this.zoomResetCount,
      layout.uirevision,
      layout.xaxis.type,
      layout.yaxis.type,
    ].join(" ");
    layout.modebar = {
      bgcolor: "rgba(0,0,0,0)",
      color: MODE_BAR_COLOR,
      activecolor: this.textColor,
      orientation: "v",
    };
    return layout;
  }

  /**
   * Change `layout` so that Plotly keeps the user's zoom. It does so only while the ranges that it
   * is given stay the same. Our ticks do not suit a zoomed range, so Plotly then chooses its own.
   */
  preserveZoom(layout) {
    if (layout.uirevision !== this.element.layout?.uirevision) this.isZoomed = false;
    if (!this.isZoomed) {
      this.unzoomedLayout = themedCopy(this.content.layout, this.textColor);
      return;
    }
    if (!hasExplicitTicks(layout)) return;
    for (const name of ["xaxis", "yaxis"]) {
      const axis = layout[name];
      axis.range = [...this.unzoomedLayout[name].range];
      const keepsTicks = name === "xaxis" && axis.type === "log";
      if (!keepsTicks) {
        axis.tickvals = undefined;
        axis.ticktext = undefined;
      }
    }
  }

  /** Keep track of the user's zooming in and out. */
  listenForZoom() {
    this.element.on("plotly_doubleclick", () => this.zoomOut());
    this.element.on("plotly_relayout", (changes) => {
      if (!Object.keys(changes).some((name) => name.includes("axis.range"))) return;
      this.isZoomed = true;
      this.invalidate();
    });
  }

  /** Go back to the axes of the current figure. Plotly's own reset goes to those of the first. */
  zoomOut() {
    this.zoomResetCount++;
    this.invalidate();
  }

  /** Redraw whenever the element's size changes. Return the observer that does so. */
  observeSize() {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      this.size = { width: Math.round(contentRect.width), height: Math.round(contentRect.height) };
      this.invalidate();
    });
    observer.observe(this.element);
    return observer;
  }

  /** Make the next repaint draw the whole chart with Plotly. */
  invalidate() {
    this.content = { ...this.content, figure: null };
    this.plottedContent = null;
    scheduleRepaint();
  }
}

/**
 * Return how much the overlay must draw to show `content` while Plotly still shows
 * `plottedContent`. Return null if only Plotly can draw the change.
 */
function chooseCoverage({ figure, patch, layout }, plottedContent, isZoomed) {
  if (!plottedContent || layout.uirevision !== plottedContent.layout.uirevision) return null;
  const isSameFigure = figure === plottedContent.figure;
  if (
    isSameFigure &&
    patch &&
    changesOnlyMarker(patch) &&
    changesOnlyMarker(plottedContent.patch)
  ) {
    return Coverage.MARKER;
  }
  if (hasExplicitTicks(layout)) return isZoomed ? null : Coverage.AXES;

  const isEditableScatter = layout.meta?.handles;
  const isCostContours = layout.meta?.places;
  const keepsAxes = isEditableScatter
    ? state.isDragging || haveSameRanges(layout, plottedContent.layout)
    : isCostContours && isSameFigure;
  return keepsAxes ? Coverage.TRACES : null;
}

/** Return whether a patch, which may be absent, changes nothing but the marker trace. */
function changesOnlyMarker(patch) {
  return Object.keys(patch ?? {}).every((uid) => uid === "marker");
}

/** Return whether a chart takes no input and lists its ticks, so the overlay can draw its axes. */
function hasExplicitTicks({ xaxis, yaxis, meta }) {
  return Boolean(!meta && xaxis.range && xaxis.ticktext && yaxis.ticktext);
}

/** Return whether the axes of two layouts have the same ranges. */
function haveSameRanges(first, second) {
  return ["xaxis", "yaxis"].every((name) => `${first[name].range}` === `${second[name].range}`);
}

/**
 * Return a deep copy of part of a figure, with the placeholder colour replaced by `textColor`.
 * Plotly writes into what it is given, so it needs a copy anyway. `key` is the name of `value`.
 */
function themedCopy(value, textColor, key = "") {
  if (value === PLACEHOLDER_TEXT_COLOR && key.endsWith("color")) return textColor;
  if (Array.isArray(value)) return value.map((item) => themedCopy(item, textColor));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [name, themedCopy(item, textColor, name)]),
  );
}

/** Make an axis title fit in `pixels`: first shrink its font, and then cut out its middle. */
function fitTitle(title, pixels) {
  // The text is escaped HTML, so an entity such as &amp; counts as one character.
  const characters = title.text.match(/&#?\w+;|./gsu) ?? [];
  const idealSize = pixels / (CHARACTER_WIDTH_EMS * characters.length);
  const size = Math.max(Math.min(idealSize, MAX_TITLE_FONT_SIZE), MIN_TITLE_FONT_SIZE);
  const roundingTolerance = 1e-6;
  const maxLength = Math.floor(pixels / (CHARACTER_WIDTH_EMS * size) + roundingTolerance);
  if (characters.length > maxLength) {
    characters.splice(Math.floor(maxLength / 2), characters.length - maxLength + 1, "…");
  }
  title.text = characters.join("");
  title.font = { size };
}
