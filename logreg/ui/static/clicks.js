// Buttons that act on what the page shows.

import { act, app, hub, isBehind, linked, request } from "./hub.js";

const PATIENT = '[class*="st-key-download-"], [class*="st-key-act-"]';
const POLL_MS = 25;
const awaited = new Set();

// Until then nothing would hold a click back, so style.css lets none through.
linked.then(() => document.body.classList.add("lr-ready"));

// A value that was just typed is sent as its box loses the focus, so until the server has laid
// the button out again, it stands for the results before. Its click waits for that.
function clickOnceCurrent(name) {
  if (awaited.has(name)) return;
  awaited.add(name);
  request({}, { now: true });
  const timer = setInterval(() => {
    const holder = document.querySelector(`.${name}`), button = holder?.querySelector("button");
    button?.setAttribute("aria-busy", true);
    if (isBehind(hub.link.heard)) return;
    const isCurrent = button && holder.dataset.stale === "false";
    if (!isCurrent && app().dataset.testScriptState !== "notRunning") return;
    clearInterval(timer);
    awaited.delete(name);
    button?.removeAttribute("aria-busy");
    button?.click();
  }, POLL_MS);
}

addEventListener("click", (event) => {
  const button = event.target.closest?.("button"), holder = button?.closest(PATIENT);
  if (holder && event.isTrusted) {
    event.stopPropagation();
    clickOnceCurrent([...holder.classList].find((name) => name.startsWith("st-key-")));
  } else if (button?.matches(".lr-readout [data-act]")) {
    act(JSON.parse(button.dataset.act));
  }
}, true);

// The clipboard's newer interface is denied to pages that are not served over HTTPS.
function copy(button, { html, text }) {
  function fill(event) {
    event.clipboardData.setData("text/html", html);
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", fill);
  button.textContent = document.execCommand("copy") ? "Copied" : "Click again";
  document.removeEventListener("copy", fill);
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// It copies at once, as browsers may insist, and again if the table then turns out to be old.
export function copier(element, data) {
  if (!element.firstChild) element.innerHTML = '<button type="button">Copy</button>';
  const button = element.firstChild;
  button.onclick = () => {
    copy(button, data);
    element.copied = data.text;
    request({}, { now: true });
  };
  return () => {
    if (element.copied === undefined || isBehind(data.heard)) return;
    if (element.copied !== data.text) copy(button, data);
    element.copied = undefined;
  };
}
