/**
 * @file This link opens the app in its own tab. It appears only when the app is in an iframe.
 *
 * Beside an uploader it appears only if uploads would fail: an iframe on another site gets no
 * cookie, and Streamlit refuses an upload without it.
 */

import { hasXsrfCookie } from "./streamlit.js";

const LINK = '<a target="_blank" rel="noopener">Open in its own tab</a>';
const NO_UPLOADS = "This server takes no uploads from inside another site's page.";
const IFRAME_PARAMETERS = ["frame", "embed"];

export class NewTabLink {
  constructor(element) {
    this.element = element;
  }

  /** Add the link if it is needed. `data.name` names the uploader that it stands beside, if any. */
  update(data) {
    this.data = data;
    const isBesideUploader = Boolean(data.name);
    const isNeeded = window !== top && !(isBesideUploader && hasXsrfCookie());
    if (isBesideUploader) document.body.classList.toggle("lr-no-uploads", isNeeded);
    if (!isNeeded || this.element.firstChild) return;
    this.element.innerHTML = isBesideUploader ? `${NO_UPLOADS} ${LINK}` : LINK;
    if (isBesideUploader) this.element.classList.add("lr-banner");
  }

  /** Point the link at the current URL, without the parameters that are for an iframe. */
  paint() {
    const url = new URL(location.href);
    for (const name of IFRAME_PARAMETERS) url.searchParams.delete(name);
    if (this.data.lesson_step && url.hash) url.searchParams.set("step", this.data.lesson_step);
    this.element.querySelector("a")?.setAttribute("href", url);
  }
}
