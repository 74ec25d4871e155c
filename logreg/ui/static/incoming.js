// The browser's side of a link's fragment, which no request carries: see incoming.py.

import { act, hub, repaint } from "./hub.js";

const TEMPLATE = `<p class="lr-text lr-banner" role="status"></p><button type="button" class="lr-fetch"></button>`;
const PATIENCE_MS = 30000; // for the host's next bytes
const MOST_LETTERS = 200000; // more than fragment.py takes

class Refusal extends Error {}

addEventListener("hashchange", repaint);

// Browsers do not tell a page why a request failed. One whose answer it may not read tells more.
async function causeOfFailure(url, options) {
  if (options.signal.aborted) return `${url.host} stopped answering.`;
  const isAnswered = await fetch(url, { ...options, mode: "no-cors", method: "HEAD" }).then(() => true, () => false);
  if (isAnswered) return `${url.host} answered, but does not let other sites read that address (CORS). The file may be missing or private. If you can download it yourself, go on without this link and upload it.`;
  if (location.protocol === "https:" && url.protocol === "http:") return "A secure page may not fetch from an http:// address. Ask the link's sender for one with https://.";
  return `${url.host} could not be reached, or this browser blocked the request.`;
}

async function fetchFile(url, most) {
  const control = new AbortController();
  const options = { credentials: "omit", referrerPolicy: "no-referrer", cache: "no-cache", signal: control.signal };
  const tooLarge = new Refusal(`The file at ${url.host} is over this server's limit of ${most / 1e6} MB.`);
  let timer = setTimeout(() => control.abort(), PATIENCE_MS);
  try {
    const response = await fetch(url, options), parts = [];
    if (!response.ok) throw new Refusal(`${url.host} refused with status ${response.status}: ${[404, 410].includes(response.status) ? "there is no such file" : response.status < 500 ? "the file may be private" : "it has a fault of its own"}.`);
    if (response.headers.get("Content-Type")?.startsWith("text/html")) throw new Refusal(`${url.host} sent a web page. The link must name the file itself, often called “raw”.`);
    if (response.headers.get("Content-Length") > most) throw tooLarge;
    for (let reader = response.body?.getReader(), part, size = 0; (part = (await reader?.read())?.value); parts.push(part)) {
      if ((size += part.length) > most) throw tooLarge;
      clearTimeout(timer);
      timer = setTimeout(() => control.abort(), PATIENCE_MS);
    }
    return new Blob(parts);
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(await causeOfFailure(url, options));
  } finally {
    clearTimeout(timer);
    control.abort();
  }
}

async function handOver(body, { inbox, visit }) {
  const reply = await fetch(inbox, { method: "POST", body, headers: { "X-Visit": visit } }).catch(() => null);
  if (!reply?.ok) throw new Refusal("The file was fetched, but did not reach logreg's server. Try again, in its own tab if this is a frame.");
  act({ kind: "fetched" });
}

export function incoming(element, data) {
  if (!element.firstChild) element.innerHTML = TEMPLATE;
  const [note, button] = element.children;
  const url = data.address && URL.canParse(data.address) ? new URL(data.address) : null;
  const say = (text, isError = false) => {
    Object.assign(note, { textContent: text, role: isError ? "alert" : "status" });
    note.classList.toggle("lr-error", isError);
  };

  // What the fetch has said stands until the server has something new to say.
  const state = JSON.stringify([data.visit, data.address, data.error]);
  if (state !== element.state) {
    element.state = state;
    Object.assign(button, { hidden: !url, disabled: false, textContent: `Fetch from ${url?.host}` });
    if (data.error) say(data.error, true);
    else if (url) say(`This link's data is at ${url.href}\nIf you agree, your browser fetches it and hands it to this server.`);
    else say(data.address ? "The address in this link is not a valid one." : "Opening the link…", Boolean(data.address));
  }

  button.onclick = async () => {
    button.disabled = true;
    say(`Fetching from ${url.host}…`);
    try {
      await handOver(await fetchFile(url, data.most_bytes), data);
      element.state = null;
    } catch (error) {
      say(error.message, true);
      button.disabled = false;
    }
  };

  return () => {
    const asked = `${data.visit}${location.hash}`; // a new server has to be told again
    if (hub.visit !== data.visit || element.asked === asked) return;
    element.asked = asked;
    act({ kind: "link", fragment: location.hash.slice(1, MOST_LETTERS) });
  };
}

// A link out of a frame. Another site's frame gets no cookie, and an upload is refused without it.
export function outside(element, { name, step }) {
  const isForUploads = Boolean(name);
  const isNeeded = window !== top && !(isForUploads && document.cookie.includes("_streamlit_xsrf="));
  if (isForUploads) document.body.classList.toggle("lr-no-uploads", isNeeded);
  if (isNeeded && !element.firstChild) {
    const why = isForUploads ? "This server takes no uploads from inside another site's page. " : "";
    element.innerHTML = `${why}<a target="_blank" rel="noopener">Open in its own tab</a>`;
    if (isForUploads) element.classList.add("lr-banner");
  }
  return () => {
    const url = new URL(location);
    for (const each of ["frame", "embed"]) url.searchParams.delete(each);
    if (step && url.hash) url.searchParams.set("step", step);
    element.querySelector("a")?.setAttribute("href", url);
  };
}
