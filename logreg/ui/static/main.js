// The one entry point of the component that live.py mounts, for each kind of part.

import { chart } from "./chart.js";
import { hub, receive, repaint } from "./hub.js";
import { player } from "./player.js";
import { slider } from "./slider.js";

// The HTML comes from views/markup.py, which escapes all text.
function readout(element, data) {
  element.style.minHeight = `${data.height}px`;
  let shown;
  return (frame) => {
    const live = hub.scene?.subject === data.subject ? hub.scene : null;
    const html = live ? (frame?.readouts[data.name] ?? live.readouts[data.name] ?? "") : "";
    if (html !== shown) element.innerHTML = shown = html;
  };
}

// Streamlit makes every change of a setting an entry in the history. Back should leave the page.
const push = history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const isSamePage = new URL(url, location).pathname === location.pathname;
  return isSamePage ? history.replaceState(state, title, url) : push(state, title, url);
};

const PARTS = { chart, slider, player, readout };

export async function render({ data, parentElement, setStateValue }) {
  if (data.kind === "message") return receive(JSON.parse(data.json));
  if (data.kind === "link") {
    hub.transmit = (value) => setStateValue("request", value);
    return;
  }
  let element = parentElement.querySelector(".lr-part");
  if (!element) element = parentElement.appendChild(document.createElement("div"));
  element.classList.add("lr-part", `lr-${data.kind}`);
  element.dataset.name = data.name;
  hub.painters.set(element, await PARTS[data.kind](element, data));
  repaint();
  return () => {
    hub.painters.delete(element);
    element.release?.();
  };
}
