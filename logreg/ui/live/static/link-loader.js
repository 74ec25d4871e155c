/**
 * @file This widget opens a shared link.
 *
 * The link's content is in the URL's fragment, which browsers never send to a server, so the widget
 * sends it as an event. If the link names the address of its data, the widget asks the user, then
 * downloads that file and posts it to our server.
 */

import { sendEvent } from "./connection.js";
import { scheduleRepaint } from "./paint.js";
import { state } from "./state.js";

const TEMPLATE =
  '<p class="lr-text lr-banner" role="status"></p><button type="button" class="lr-fetch"></button>';
// A download is given up if the host sends nothing for this long.
const IDLE_TIMEOUT_MS = 30000;
// This is more than the server accepts, so the server still reports a fragment that is too long.
const MAX_FRAGMENT_LENGTH = 200000;
const BYTES_PER_MB = 1e6;

/** An error whose message is written for the user. */
class UserError extends Error {}

addEventListener("hashchange", scheduleRepaint);

export class LinkLoader {
  constructor(element) {
    element.innerHTML = TEMPLATE;
    this.message = element.querySelector("p");
    this.fetchButton = element.querySelector("button");
    this.fetchButton.onclick = () => this.fetchData();
    this.shownKey = null;
    this.sentKey = null;
  }

  /** Show what the server says of the link. A download's message stays until that changes. */
  update(data) {
    this.data = data;
    const url = data.address && URL.canParse(data.address) ? new URL(data.address) : null;
    this.url = url;

    const key = JSON.stringify([data.visit, data.address, data.error]);
    if (key === this.shownKey) return;
    this.shownKey = key;
    this.fetchButton.hidden = !url;
    this.fetchButton.disabled = false;
    this.fetchButton.textContent = `Fetch from ${url?.host}`;
    if (data.error) {
      this.showMessage(data.error, { isError: true });
    } else if (url) {
      this.showMessage(
        `This link's data is at ${url.href}\n` +
          "If you agree, your browser fetches it and hands it to this server.",
      );
    } else if (data.address) {
      this.showMessage("The address in this link is not a valid one.", { isError: true });
    } else {
      this.showMessage("Opening the link…");
    }
  }

  /** Send the fragment to the server, and again if the fragment or the server's session changes. */
  paint() {
    const key = `${this.data.visit}${location.hash}`;
    if (state.visitId !== this.data.visit || key === this.sentKey) return;
    this.sentKey = key;
    sendEvent({ kind: "link", fragment: location.hash.slice(1, MAX_FRAGMENT_LENGTH) });
  }

  /** Download the file that the link names and post it to our server, or show why that failed. */
  async fetchData() {
    const { data, url } = this;
    this.fetchButton.disabled = true;
    this.showMessage(`Fetching from ${url.host}…`);
    try {
      await postToServer(await download(url, data.max_bytes), data);
      this.shownKey = null;
    } catch (error) {
      this.showMessage(error.message, { isError: true });
      this.fetchButton.disabled = false;
    }
  }

  showMessage(text, { isError = false } = {}) {
    this.message.textContent = text;
    this.message.role = isError ? "alert" : "status";
    this.message.classList.toggle("lr-error", isError);
  }
}

/** Download a file of at most `maxBytes` and return it as a Blob, or throw a UserError. */
async function download(url, maxBytes) {
  const controller = new AbortController();
  const options = {
    credentials: "omit",
    referrerPolicy: "no-referrer",
    cache: "no-cache",
    signal: controller.signal,
  };
  let timer = null;
  function restartTimeout() {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), IDLE_TIMEOUT_MS);
  }

  restartTimeout();
  try {
    const response = await fetch(url, options);
    checkResponse(response, url);
    return await readBody(response, url, maxBytes, restartTimeout);
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(await explainFailure(url, options));
  } finally {
    clearTimeout(timer);
    controller.abort();
  }
}

/** Throw a UserError if the response is an HTTP error, or is a web page and not a file. */
function checkResponse(response, url) {
  const { status } = response;
  if (status === 404 || status === 410) {
    throw new UserError(`${url.host} refused with status ${status}: there is no such file.`);
  }
  if (status >= 500) {
    throw new UserError(`${url.host} refused with status ${status}: it has a fault of its own.`);
  }
  if (!response.ok) {
    throw new UserError(`${url.host} refused with status ${status}: the file may be private.`);
  }
  if (response.headers.get("Content-Type")?.startsWith("text/html")) {
    throw new UserError(
      `${url.host} sent a web page. The link must name the file itself, often called “raw”.`,
    );
  }
}

/** Read the body into a Blob, calling `onChunk` as parts arrive. Throw if it passes `maxBytes`. */
async function readBody(response, url, maxBytes, onChunk) {
  const tooLarge = new UserError(
    `The file at ${url.host} is over this server's limit of ${maxBytes / BYTES_PER_MB} MB.`,
  );
  if (response.headers.get("Content-Length") > maxBytes) throw tooLarge;
  const reader = response.body?.getReader();
  const chunks = [];
  let size = 0;
  while (reader) {
    const { value: chunk, done } = await reader.read();
    if (done) break;
    size += chunk.length;
    if (size > maxBytes) throw tooLarge;
    chunks.push(chunk);
    onChunk();
  }
  return new Blob(chunks);
}

/**
 * Return a message that says why a download failed. Browsers do not tell a page the reason, so
 * this tries a "no-cors" request, which succeeds whenever the host answers at all.
 */
async function explainFailure(url, options) {
  if (options.signal.aborted) return `${url.host} stopped answering.`;
  const isReachable = await fetch(url, { ...options, mode: "no-cors", method: "HEAD" }).then(
    () => true,
    () => false,
  );
  if (isReachable) {
    return (
      `${url.host} answered, but does not let other sites read that address (CORS). ` +
      "The file may be missing or private. " +
      "If you can download it yourself, go on without this link and upload it."
    );
  }
  if (location.protocol === "https:" && url.protocol === "http:") {
    return (
      "A secure page may not fetch from an http:// address. " +
      "Ask the link's sender for one with https://."
    );
  }
  return `${url.host} could not be reached, or this browser blocked the request.`;
}

/** Post a downloaded file to our server, and send the event that makes the session open it. */
async function postToServer(file, { upload_url: uploadUrl, visit }) {
  const options = { method: "POST", body: file, headers: { "X-Visit": visit } };
  const response = await fetch(uploadUrl, options).catch(() => null);
  if (!response?.ok) {
    throw new UserError(
      "The file was fetched, but did not reach logreg's server. " +
        "Try again, in its own tab if this is a frame.",
    );
  }
  sendEvent({ kind: "fetched" });
}
