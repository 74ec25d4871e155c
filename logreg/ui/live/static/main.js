/**
 * @file This is the entry point of the Streamlit component that ui/live/component.py mounts.
 *
 * Python mounts the component many times on a page, and `data.kind` says what each mount is: the
 * channel that carries requests to the server, a message from the server, or a visible widget.
 */

import { hasPendingClicks } from "./buttons.js";
import { Chart } from "./chart.js";
import { channelReady, connect, hasNewerRequestThan, receiveMessage } from "./connection.js";
import { CopyButton } from "./copy-button.js";
import { LinkLoader } from "./link-loader.js";
import { NewTabLink } from "./new-tab-link.js";
import { isRepaintScheduled, scheduleRepaint } from "./paint.js";
import { Readout } from "./readout.js";
import { ReplayControls } from "./replay-controls.js";
import { Slider } from "./slider.js";
import { state } from "./state.js";
import { StorageWarning, saveWork } from "./storage.js";
import { keepSettingsOutOfHistory } from "./streamlit.js";
import { ThetaInput } from "./theta-input.js";
import { Toolbar } from "./toolbar.js";

/**
 * A widget is constructed once for its element, and lives through Streamlit's reruns.
 *
 * @typedef {object} Widget
 * @property {(data: object) => void | Promise<void>} update Takes the data of the latest rerun.
 * @property {(frame: ?object) => void} paint Shows the current scene, with `frame` applied to it.
 * @property {() => void} [dispose] Frees what the widget holds when it leaves the page.
 * @property {() => boolean} [hasPendingDraw] Says whether the widget will still draw by itself.
 */

const WIDGET_CLASSES = {
  chart: Chart,
  "copy-button": CopyButton,
  "link-loader": LinkLoader,
  "new-tab-link": NewTabLink,
  readout: Readout,
  "replay-controls": ReplayControls,
  slider: Slider,
  "storage-warning": StorageWarning,
  "theta-input": ThetaInput,
  toolbar: Toolbar,
};

/** Maps an element to its widget, and to the number of times that it has been rendered. */
const mounts = new WeakMap();
let unfinishedUpdates = 0;

keepSettingsOutOfHistory();

/**
 * Handle one mount of the component. Streamlit calls this again whenever the mount's data changes.
 * For a widget, return the function that Streamlit calls when the widget leaves the page.
 */
export async function render({ data, parentElement, setStateValue, setTriggerValue }) {
  if (data.kind === "channel") return connect({ ...data, setStateValue, setTriggerValue });
  if (data.kind === "message") return handleMessage(JSON.parse(data.json));
  return renderWidget(parentElement, data);
}

/**
 * Return whether the server has received every request, and everything received has been drawn.
 * The browser tests wait for this.
 */
export function isIdle() {
  return (
    !hasNewerRequestThan(state.channel.received_request) &&
    !hasPendingClicks() &&
    unfinishedUpdates === 0 &&
    !isRepaintScheduled() &&
    ![...state.widgets].some((widget) => widget.hasPendingDraw?.())
  );
}

/** Handle a message from the server: work to store in the browser, a scene, or frames. */
async function handleMessage(message) {
  await channelReady; // Streamlit mounts components in no fixed order.
  if (message.work) saveWork(message);
  else receiveMessage(message);
}

/** Create or update the widget inside `parentElement`, and return its clean-up function. */
async function renderWidget(parentElement, data) {
  const element = prepareElement(parentElement, data);
  if (!mounts.has(element)) {
    mounts.set(element, { widget: new WIDGET_CLASSES[data.kind](element), renderCount: 0 });
  }
  const mount = mounts.get(element);

  // A later render may begin while this one waits for Plotly. Only the latest one counts.
  const renderNumber = ++mount.renderCount;
  const isLatestRender = () => mount.renderCount === renderNumber;
  unfinishedUpdates++;
  try {
    await mount.widget.update(data);
  } finally {
    unfinishedUpdates--;
  }
  if (isLatestRender()) state.widgets.add(mount.widget);
  scheduleRepaint();

  return () => {
    if (!isLatestRender()) return;
    state.widgets.delete(mount.widget);
    mount.widget.dispose?.();
  };
}

/** Find or create a widget's element, and give it the classes and the name that the CSS uses. */
function prepareElement(parentElement, data) {
  const element =
    parentElement.querySelector(".lr-widget") ??
    parentElement.appendChild(document.createElement("div"));
  const isLive = !data.figure && data.kind !== "copy-button";
  element.classList.add("lr-widget", `lr-${data.kind}`);
  element.classList.toggle("lr-live", isLive);
  element.dataset.name = data.name;
  return element;
}
