/**
 * @file This module listens on the whole page for clicks and keys that need special handling.
 *
 * A text box sends its value only as it loses the focus. So if the user types a value and then
 * clicks a button at once, the button still stands for the results from before. A "synced" button
 * avoids this: its click is held back until the server has drawn the button again.
 */

import { channelReady, hasNewerRequestThan, sendEvent, syncWithServer } from "./connection.js";
import { state } from "./state.js";
import { findButton, isScriptRunning, widgetKeyOf } from "./streamlit.js";

/** A Streamlit button is synced if its key starts with one of these. */
const SYNCED_KEY_PREFIXES = ["download-", "synced-"];
const POLL_MS = 25;

/** The keys of the buttons whose clicks are being held back. */
const pendingKeys = new Set();

// Until the channel is ready no click can be held back, so the CSS disables the synced buttons.
channelReady.then(() => document.body.classList.add("lr-ready"));
addEventListener("click", handleClick, { capture: true });
addEventListener("keydown", blurTextBoxOnEscape, { capture: true });

/** Return whether any click is being held back. */
export function hasPendingClicks() {
  return pendingKeys.size > 0;
}

/** Handle a click on a synced button, on a button inside a readout, or on the QR code. */
function handleClick(event) {
  const button = event.target.closest?.("button");
  if (!button) return;
  const syncedKey = widgetKeyOf(button, SYNCED_KEY_PREFIXES);
  // The click that clickWhenSynced makes is not "trusted", so it passes through to Streamlit.
  if (syncedKey && event.isTrusted) {
    event.stopPropagation();
    clickWhenSynced(syncedKey);
  } else if (button.matches(".lr-readout [data-event]")) {
    sendEvent(JSON.parse(button.dataset.event));
  } else if (button.matches(".lr-qr")) {
    toggleFullscreen(button);
  }
}

/** Click the button with this key once the server has received all changes and redrawn it. */
function clickWhenSynced(key) {
  if (pendingKeys.has(key)) return;
  pendingKeys.add(key);
  syncWithServer();
  const timer = setInterval(() => {
    const { button, isUpToDate } = findButton(key);
    button?.setAttribute("aria-busy", "true");
    if (hasNewerRequestThan(state.channel.received_request)) return;
    if (!isUpToDate && isScriptRunning()) return;
    clearInterval(timer);
    pendingKeys.delete(key);
    button?.removeAttribute("aria-busy");
    button?.click();
  }, POLL_MS);
}

function toggleFullscreen(element) {
  if (document.fullscreenElement) document.exitFullscreen();
  else element.requestFullscreen?.();
}

/**
 * Make Escape in a dialog's text box leave the box, which sends its text, and not close the dialog.
 * Closing the dialog at once would lose that text.
 */
function blurTextBoxOnEscape(event) {
  if (event.key !== "Escape" || !event.target.matches?.("textarea, [type=text]")) return;
  const dialog = event.target.closest("[role=dialog]");
  if (!dialog) return;
  event.stopPropagation();
  dialog.focus();
}
