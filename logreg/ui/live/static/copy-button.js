/**
 * @file This button copies a table or a link to the clipboard.
 *
 * It copies at once, because browsers may allow that only just after a click. If a value typed
 * before the click then changes the content, it copies again.
 */

import { hasNewerRequestThan, syncWithServer } from "./connection.js";

// In a dialog, this is how long new content counts as the answer to what was typed before a click.
const DIALOG_ANSWER_MS = 4000;
const SHOW_COPIED_MS = 2000;

export class CopyButton {
  constructor(element) {
    element.innerHTML = '<button type="button">Copy</button>';
    this.button = element.firstChild;
    this.button.onclick = () => this.handleClick();
    /** The text that was copied, until it is known to be up to date. Otherwise null. */
    this.copiedText = null;
    this.labelTimer = null;
  }

  update(data) {
    this.data = data;
  }

  /** Copy again if the server's answer to a click has other content than was copied. */
  paint() {
    if (this.copiedText === null) return;
    const hasChanged = this.copiedText !== this.data.text;
    const isAnswered = this.data.in_dialog
      ? hasChanged
      : !hasNewerRequestThan(this.data.received_request);
    if (!isAnswered) return;
    if (hasChanged) this.copy();
    this.copiedText = null;
  }

  /** Copy the content, and start to wait for a newer version of it. */
  handleClick() {
    this.copy();
    this.copiedText = this.data.text;
    if (this.data.in_dialog) {
      // A request would make Streamlit lay the dialog out afresh, so this only waits.
      setTimeout(() => (this.copiedText = null), DIALOG_ANSWER_MS);
    } else {
      syncWithServer();
    }
  }

  /** Copy the content, and say on the button whether the browser allowed it. */
  copy() {
    const isCopied = writeToClipboard(this.data);
    this.button.textContent = isCopied ? "Copied" : "Click again";
    clearTimeout(this.labelTimer);
    if (isCopied) {
      this.labelTimer = setTimeout(() => (this.button.textContent = "Copy"), SHOW_COPIED_MS);
    }
  }
}

/**
 * Put plain text, and any HTML, on the clipboard. Return whether the browser allowed it.
 * This uses execCommand, because navigator.clipboard is denied to pages not served over HTTPS.
 */
function writeToClipboard({ html, text }) {
  function fillClipboard(event) {
    if (html) event.clipboardData.setData("text/html", html);
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", fillClipboard);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fillClipboard);
  return isCopied;
}
