// The one entry point of the component that live.py mounts, for each kind of part.

import { chart } from "./chart.js";
import { copier } from "./clicks.js";
import { connect, currentScene, hub, isConnected, linked, receive, repaint } from "./hub.js";
import { incoming, outside } from "./incoming.js";
import { keep, unkeptNotice } from "./keeper.js";
import { player } from "./player.js";
import { slider } from "./slider.js";
import { tools, weights } from "./tools.js";

const WORKING = "Working on the new settings…";
const OFFLINE = "Waiting for the server. Your change is applied when it is back.";

// The HTML comes from views/markup.py, which escapes all text.
function readout(element, data) {
  element.style.minHeight = `${data.height}px`;
  let shown;
  return (frame) => {
    const live = currentScene(data);
    let html = live ? (frame?.readouts[data.name] ?? live.readouts[data.name] ?? "") : "";
    const isStatus = data.name === "status";
    if (isStatus && (hub.isOld || (hub.scene && !live))) {
      html = `<p class="lr-text lr-banner" role="status">${isConnected() ? WORKING : OFFLINE}</p>`;
    }
    element.classList.toggle("lr-old", hub.isOld && !isStatus);
    if (html !== shown) element.innerHTML = shown = html;
  };
}

// Streamlit makes every change of a setting an entry in the history. Back should leave the page.
const push = history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const isSamePage = new URL(url, location).pathname === location.pathname;
  return isSamePage ? history.replaceState(state, title, url) : push(state, title, url);
};

const PARTS = { chart, slider, player, readout, tools, weights, copier, incoming, outside, unkept: unkeptNotice };

export async function render({ data, parentElement, setStateValue, setTriggerValue }) {
  if (data.kind === "link") return connect({ ...data, setStateValue, setTriggerValue });
  if (data.kind === "message") {
    const message = JSON.parse(data.json);
    await linked; // parts are mounted in no fixed order
    return message.work ? keep(message) : receive(message);
  }
  let element = parentElement.querySelector(".lr-part");
  if (!element) element = parentElement.appendChild(document.createElement("div"));
  element.classList.add("lr-part", `lr-${data.kind}`);
  element.classList.toggle("lr-live", !data.figure && data.kind !== "copier");
  element.dataset.name = data.name;
  // A later render may begin while this one waits for Plotly, and is then the one that counts.
  const own = (element.render = {}), paint = await PARTS[data.kind](element, data);
  if (element.render === own) hub.painters.set(element, paint);
  repaint();
  return () => {
    if (element.render !== own) return;
    hub.painters.delete(element);
    element.release?.();
    element.release = null;
  };
}
