/**
 * @file This module turns mouse, touch and keyboard input on a chart into gestures and clicks.
 *
 * The figure's `layout.meta` says which input a chart takes:
 * - `handles`: it is a scatter whose points and model can be edited (see `Scatter` below).
 * - `places`: it shows the cost's contours, and a click chooses the weights to start from.
 * - `picks`: a click applies the settings that are listed for that position on the x axis.
 */

import { hasNewerRequestThan, sendEvent } from "./connection.js";
import { PlotArea, distance } from "./geometry.js";
import { sampleModelLines, startLineGesture } from "./model-gestures.js";
import { hiddenTraceUids } from "./overlay.js";
import { scheduleRepaint } from "./paint.js";
import {
  cellsAt,
  editableRows,
  startAddGesture,
  startEraseGesture,
  startMoveGesture,
} from "./point-gestures.js";
import { selectedTool, state } from "./state.js";

/**
 * A snapshot of an editable scatter, from which a gesture starts.
 *
 * @typedef {object} Scatter
 * @property {PlotArea} area
 * @property {object[]} traces The traces, with the previews of unanswered gestures applied.
 * @property {string[]} hiddenUids The traces that are hidden through the legend.
 * @property {string} theta The weights of the model that is shown.
 * @property {string} textColor
 * @property {object} handles What the server says about editing this scatter.
 * @property {object[]} handles.axes Each feature's `name`, its `levels`, and whether it is `whole`.
 *   A numeric target's axis comes last. If it shows rates, it has the rows' `exposures` by line
 *   number, and the `added_exposure` of a new row.
 * @property {object[]} handles.classes Each class's `label`. It is empty for a numeric target.
 * @property {string} handles.target The name of the target column.
 * @property {string} handles.link The name of the function from a curve's height to its score.
 * @property {boolean} [handles.fixed] Whether the test rows cannot be edited.
 * @property {boolean} [handles.turns] Whether the boundary is straight, and so can be rotated.
 * @property {number[]} [handles.origin] The point that a model with no intercept passes through.
 */

/**
 * A gesture is what a tool does between a press and its release.
 *
 * @typedef {object} Gesture
 * @property {(position: number[]) => void} moveTo Follows the pointer.
 * @property {() => ?object} toEvent Returns the event for the server, or null if nothing changed.
 * @property {(traces: object[]) => object[]} preview Returns the traces with the change applied.
 */

/** Each of these takes a Scatter and `{position, radius, classIndex}`. It may return null. */
const GESTURE_STARTERS = {
  line: startLineGesture,
  move: startMoveGesture,
  add: startAddGesture,
  erase: startEraseGesture,
};
// A press hits what is within this many pixels.
const HIT_RADIUS = { mouse: 11, touch: 22 };
// A second press within this time is a double click, which zooms out and must not count as a click.
const DOUBLE_CLICK_MS = 300;
const MAX_CLICK_MS = 1000;
const MAX_CLICK_PIXELS = 4;
// prettier-ignore
const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1],
};
const ARROW_PIXELS = 10;
const SHIFT_ARROW_PIXELS = 2;
// The N key visits these fractions of the line's length: its middle, and then near each end.
const LINE_STOPS = [0.5, 0.9, 0.1];
const KEYBOARD_HELP = "Arrows move, N finds the next, Enter presses or lets go, Esc cancels.";

export class ChartInput {
  /**
   * @param {HTMLElement} element The element that Plotly draws the chart in.
   * @param {() => object} getContent Returns what the chart shows (`Content` in chart.js).
   */
  constructor(element, getContent) {
    this.element = element;
    this.getContent = getContent;
    /** This number rises whenever the preview changes, which tells the chart to draw again. */
    this.version = 0;
    /** @type {?Gesture} The gesture in progress. */
    this.gesture = null;
    /** The id and the JSON of the event that the gesture in progress has sent last. */
    this.sentEvent = { id: null, json: null };
    /** @type {Gesture[]} The gestures that are previewed until the server's scene shows them. */
    this.unansweredGestures = [];
    /** The position of the keyboard's cursor, or null while the keyboard is not in use. */
    this.cursor = null;
    this.cursorStopIndex = -1;
    this.clickTimer = null;
    /** Screen readers read out whatever is written in this element. */
    this.announcer = document.createElement("span");
    this.announcer.className = "lr-screen-reader-only";
    this.announcer.ariaLive = "polite";
    this.cancelOnEscape = (event) => {
      if (event.key === "Escape") this.cancelGesture();
    };

    const listen = (type, handler) =>
      element.addEventListener(type, handler.bind(this), { capture: true, passive: false });
    listen("pointerdown", this.handlePointerDown);
    listen("pointermove", this.handlePointerMove);
    listen("lostpointercapture", this.handleLostPointer);
    listen("touchstart", this.handleTouchStart);
    listen("keydown", this.handleKeyDown);
    listen("blur", this.handleBlur);
  }

  // What the chart calls

  /** Drop the previews that the scene now shows, and let the keyboard reach an editable chart. */
  update(meta) {
    const inProgress = this.gesture ? [this.gesture] : [];
    const hasFinishedGestures = this.unansweredGestures.length > inProgress.length;
    if (hasFinishedGestures && !hasNewerRequestThan(state.scene.answered_request)) {
      this.unansweredGestures = inProgress;
      this.version++;
    }
    this.setFocusable(Boolean(meta?.handles));
  }

  /** Return whether there is a gesture or a keyboard cursor to draw. */
  hasPreview() {
    return this.unansweredGestures.length > 0 || this.cursor !== null;
  }

  /** Return `traces` with the unanswered gestures applied, and with the keyboard's cursor added. */
  withPreview(traces) {
    let previewed = traces;
    for (const gesture of this.unansweredGestures) previewed = gesture.preview(previewed);
    const area = this.cursor && PlotArea.of(this.element);
    if (!area) return previewed;
    const [x, y] = area.toPoint(this.cursor);
    const color = this.getContent().textColor;
    const marker = { color, size: 18, symbol: "circle-open", line: { width: 2 } };
    return [...previewed, { uid: "cursor", mode: "markers", marker, x: [x], y: [y] }];
  }

  /** Set the attributes through which the keyboard and screen readers reach an editable chart. */
  setFocusable(isEditable) {
    const { element } = this;
    if (isEditable && !this.announcer.isConnected) element.append(this.announcer);
    if (isEditable === (element.tabIndex === 0)) return;
    element.setAttribute("role", isEditable ? "application" : "figure");
    element.setAttribute("aria-description", isEditable ? KEYBOARD_HELP : "");
    if (isEditable) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  }

  // Gestures

  /** Return the figure's `layout.meta`, or an empty object if it has none. */
  get meta() {
    return this.getContent().layout?.meta ?? {};
  }

  /** Return a snapshot of the chart as a Scatter, or null if the chart cannot be edited. */
  snapshotScatter() {
    const { handles } = this.meta;
    const area = handles && PlotArea.of(this.element);
    if (!area) return null;
    const { traces, theta, textColor } = this.getContent();
    const hiddenUids = hiddenTraceUids(this.element);
    return { area, handles, hiddenUids, textColor, theta, traces: this.withPreview(traces) };
  }

  /** Return the gesture that a press at `position` would start with the selected tool, or null. */
  gestureAt(position, radius) {
    const scatter = this.snapshotScatter();
    if (!scatter?.area.contains(position)) return null;
    const { name, classIndex } = selectedTool();
    return GESTURE_STARTERS[name](scatter, { position, radius, classIndex });
  }

  /** Start a gesture at `position`, and return whether there was one to start. */
  startGesture(position, radius) {
    this.gesture = this.gestureAt(position, radius);
    if (!this.gesture) return false;
    this.sentEvent = { id: null, json: null };
    this.unansweredGestures.push(this.gesture);
    state.isDragging = true;
    addEventListener("keydown", this.cancelOnEscape);
    this.moveGesture(position);
    return true;
  }

  /** Move the gesture to `position`, and tell the server if that has changed anything. */
  moveGesture(position) {
    this.gesture.moveTo(PlotArea.of(this.element).clampInside(position));
    const event = this.gesture.toEvent();
    const json = JSON.stringify(event);
    // A fit that is too slow to follow the pointer waits until the gesture is finished.
    if (event && json !== this.sentEvent.json && state.scene.is_quick) {
      this.sentEvent = { id: sendEvent(event, { id: this.sentEvent.id, dragging: true }), json };
    }
    this.redrawPreview();
  }

  /** End the gesture in progress, if there is one, and send its final event. */
  finishGesture() {
    if (!this.gesture) return;
    const event = this.gesture.toEvent();
    if (event) sendEvent(event, { id: this.sentEvent.id });
    this.clearGesture();
  }

  /** End the gesture in progress, and have the server undo whatever it has done. */
  cancelGesture() {
    if (this.sentEvent.id) sendEvent({ kind: "undo", of: this.sentEvent.id });
    this.unansweredGestures.pop();
    this.clearGesture();
  }

  /** Go back to having no gesture in progress. */
  clearGesture() {
    removeEventListener("keydown", this.cancelOnEscape);
    this.gesture = null;
    state.isDragging = false;
    this.redrawPreview();
  }

  redrawPreview() {
    this.version++;
    scheduleRepaint();
  }

  // The mouse and touch

  /** Return the position of a pointer event within the chart. */
  positionOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** Return whether a click on this chart chooses something. */
  isClickable() {
    return Boolean(this.meta.picks || this.meta.places);
  }

  /** Start a gesture or a click. Any other press is left to Plotly, which zooms. */
  handlePointerDown(event) {
    const isMainButton = event.button === 0 && event.isPrimary;
    if (!isMainButton || event.target.closest(".modebar, .legend")) return;
    this.finishGesture();
    this.cursor = null;
    if (this.isClickable()) {
      this.watchForClick(event);
      return;
    }
    const radius = HIT_RADIUS[event.pointerType] ?? HIT_RADIUS.mouse;
    if (!this.startGesture(this.positionOf(event), radius)) return;
    event.preventDefault(); // Plotly then gets no mouse event, and starts no zoom.
    this.element.focus({ preventScroll: true, focusVisible: false });
    this.element.setPointerCapture(event.pointerId);
  }

  /** Move the gesture in progress, or else show the mouse cursor for what a press would do. */
  handlePointerMove(event) {
    if (this.gesture && !this.cursor && event.isPrimary) {
      this.moveGesture(this.positionOf(event));
      return;
    }
    const canStartGesture =
      !event.buttons &&
      this.meta.handles &&
      this.gestureAt(this.positionOf(event), HIT_RADIUS.mouse);
    if (canStartGesture) this.element.dataset.cursor = selectedTool().name;
    else this.element.dataset.cursor = this.isClickable() ? "pick" : "";
  }

  /** Finish the gesture when the button is released or the finger is lifted. */
  handleLostPointer(event) {
    if (event.target === this.element) this.finishGesture();
  }

  /** Stop a touch that has started a gesture from scrolling the page or reaching Plotly. */
  handleTouchStart(event) {
    if (!this.gesture) return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** Send a click if this press turns out to be one, and not a drag or part of a double click. */
  watchForClick(press) {
    const position = this.positionOf(press);
    const isSecondPress = this.clickTimer !== null;
    clearTimeout(this.clickTimer);
    this.clickTimer = null;
    if (isSecondPress || !PlotArea.of(this.element)?.contains(position)) return;

    const handleRelease = (release) => {
      const heldMs = release.timeStamp - press.timeStamp;
      const moved = distance([press.clientX, press.clientY], [release.clientX, release.clientY]);
      if (heldMs > MAX_CLICK_MS || moved > MAX_CLICK_PIXELS) return;
      this.clickTimer = setTimeout(() => this.sendClick(position), DOUBLE_CLICK_MS);
    };
    // Plotly covers the page while the button is down, so the release does not reach our element.
    addEventListener("pointerup", handleRelease, { once: true });
  }

  /** Send the event that a click at `position` stands for. */
  sendClick(position) {
    this.clickTimer = null;
    const [x, y] = PlotArea.of(this.element).toPoint(position);
    const changes = this.meta.picks?.[Math.round(x)];
    if (this.meta.places) sendEvent({ kind: "pick_start", x, y });
    else if (changes) sendEvent({ kind: "set", changes });
  }

  // The keyboard

  /** Handle Ctrl+Z and the keys in KEYBOARD_HELP, and announce where the cursor then is. */
  handleKeyDown(event) {
    const scatter = this.snapshotScatter();
    if (!scatter || event.target !== this.element || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (event.key !== "z" || this.gesture) return;
      event.preventDefault();
      sendEvent({ kind: "undo" });
      return;
    }

    const isArrow = event.key in ARROW_DIRECTIONS;
    const isNext = event.key === "n" || event.key === "N";
    const isPress = event.key === "Enter" || event.key === " ";
    // Any other key, such as Shift in the middle of a drag, must leave the chart to the mouse.
    if (!isArrow && !isNext && !isPress) return;
    const { area } = scatter;
    this.cursor ??= [area.left + area.width / 2, area.top + area.height / 2];
    if (isNext && this.gesture) return;

    if (isArrow) this.moveCursor(area, event);
    else if (isNext) this.jumpToNextStop(scatter, event.shiftKey);
    else this.pressOrReleaseAtCursor();
    event.preventDefault();
    this.announceCursor(scatter);
    this.redrawPreview();
  }

  /** Move the cursor, and any gesture with it, in the direction of an arrow key. */
  moveCursor(area, event) {
    const [dx, dy] = ARROW_DIRECTIONS[event.key];
    const pixels = event.shiftKey ? SHIFT_ARROW_PIXELS : ARROW_PIXELS;
    const [x, y] = this.cursor;
    this.cursor = area.clampInside([x + dx * pixels, y + dy * pixels]);
    if (this.gesture) this.moveGesture(this.cursor);
  }

  /** Move the cursor to the next thing that the tool can act on: a spot on the line, or a row. */
  jumpToNextStop(scatter, isBackwards) {
    let stops;
    if (state.tool === "line") {
      const samples = sampleModelLines(scatter);
      stops = LINE_STOPS.map((fraction) => samples[Math.floor(fraction * samples.length)]);
    } else {
      stops = editableRows(scatter).sort((first, second) => first.position[0] - second.position[0]);
    }
    const offset = isBackwards ? stops.length - 1 : 1;
    this.cursorStopIndex = (this.cursorStopIndex + offset) % (stops.length || 1);
    this.cursor = stops[this.cursorStopIndex]?.position ?? this.cursor;
  }

  /** Press at the cursor, or release. The tools that drag hold on until the next key press. */
  pressOrReleaseAtCursor() {
    const hasStarted = !this.gesture && this.startGesture(this.cursor, HIT_RADIUS.mouse);
    const isDraggingTool = state.tool === "line" || state.tool === "move";
    if (!(hasStarted && isDraggingTool)) this.finishGesture();
  }

  /** Tell a screen reader the values of the features at the cursor. */
  announceCursor(scatter) {
    const cells = cellsAt(scatter, this.cursor).map(([column, text]) => `${column} ${text}`);
    const values = cells.join(", ");
    this.announcer.textContent = this.gesture ? `Holding at ${values}` : `At ${values}`;
  }

  /** Finish any keyboard gesture, and remove the cursor, when the chart loses the focus. */
  handleBlur() {
    if (!this.cursor) return;
    this.finishGesture();
    this.cursor = null;
    this.redrawPreview();
  }
}
