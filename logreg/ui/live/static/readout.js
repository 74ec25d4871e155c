/** @file A readout shows one named piece of HTML from the scene, such as the status line. */

import { currentScene, state } from "./state.js";
import { isConnected } from "./streamlit.js";

const WORKING = "Working on the new settings…";
const OFFLINE = "Waiting for the server. Your change is applied when it is back.";

export class Readout {
  constructor(element) {
    this.element = element;
  }

  update(data) {
    this.data = data;
    this.shownHtml = null;
    this.element.style.minHeight = `${data.min_height}px`;
  }

  /** Show the HTML. While it is stale, the status line says so and other readouts are faded. */
  paint(frame) {
    const { name } = this.data;
    const scene = currentScene(this.data);
    const isStatusLine = name === "status";
    const isForAnotherProject = state.scene && !scene;

    let html = "";
    if (isStatusLine && (state.isStale || isForAnotherProject)) {
      html = `<p class="lr-text lr-banner" role="status">${isConnected() ? WORKING : OFFLINE}</p>`;
    } else if (scene) {
      // This HTML comes from the views' markup module, which escapes all text.
      html = frame?.readouts[name] ?? scene.readouts[name] ?? "";
    }

    this.element.classList.toggle("lr-stale", state.isStale && !isStatusLine);
    if (html === this.shownHtml) return;
    this.element.innerHTML = html;
    this.shownHtml = html;
  }
}
