// Keeps the visitor's work for as long as this tab lives, and hands it to a server that lacks it.
// Session storage belongs to one tab. keeping.py packs and unpacks what is in it.

import { hub, isBehind, isConnected, repaint, request } from "./hub.js";

// The frames of one page share its storage, so each goes by its address too.
const FRAME = new URLSearchParams(location.search).has("frame") && [...location.href].reduce((sum, letter) => (31 * sum + letter.charCodeAt(0)) | 0, 0);
const PREFIX = `logreg${FRAME || ""} ${new URL(".", import.meta.url).pathname.split("/scripts/")[0]} `;
const WORK = "work";
const ADVICE = "After a reload, upload it or open its link again, and your work on it comes back.";
const OFFER_AGAIN_MS = 3000, MOST_OFFER_AGAIN_MS = 30000;
const refused = new Set(); // the digests of files that there is no room for
// Otherwise the address was typed or clicked, and has a say in the view.
let isReturn = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
let offering = null, unkept = [];

// A browser may deny its storage to a page, or have no more room in it.
function attempt(use, otherwise) {
  try {
    return use(sessionStorage);
  } catch {
    return otherwise;
  }
}

const read = (name) => attempt((storage) => storage.getItem(PREFIX + name), null);
const write = (name, text) => attempt((storage) => !storage.setItem(PREFIX + name, text), false);
const remove = (name) => attempt((storage) => storage.removeItem(PREFIX + name));

function storedFiles() {
  const keys = attempt(Object.keys, []).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length)).filter((name) => name !== WORK);
}

// Other files give way, and come back as far as they still fit, the smallest first.
function store(name, text, spare) {
  if (write(name, text)) return true;
  const moved = spare().map((digest) => [digest, read(digest)]).sort((a, b) => a[1].length - b[1].length);
  moved.forEach(([digest]) => remove(digest));
  const fits = write(name, text);
  moved.forEach((file) => write(...file));
  return fits;
}

// An offer is lost if the next request stops its run, or the line drops. It can be megabytes long.
function offer(work, wait = OFFER_AGAIN_MS) {
  const files = Object.fromEntries(storedFiles().map((digest) => [digest, read(digest)]));
  document.body.classList.add("lr-resuming");
  if (isConnected()) hub.link.setTriggerValue("kept", { work, files, is_return: isReturn });
  offering = setTimeout(offer, wait, work, Math.min(2 * wait, MOST_OFFER_AGAIN_MS));
}

export function keep({ work, files, resumed }) {
  const earlier = attempt(() => JSON.parse(read(WORK)), null);
  if (earlier?.visit && earlier.visit !== work.visit && earlier.visit !== resumed) {
    if (!offering) offer(earlier);
    return;
  }
  clearTimeout(offering);
  offering = null;
  document.body.classList.remove("lr-resuming");
  // A new server has missed what was asked of the old one, and can hear it now that it has the work.
  const isNew = work.visit !== hub.visit;
  [hub.visit, isReturn] = [work.visit, true];
  if (isNew && isBehind(hub.link.heard)) request({}, { now: true });

  const own = Object.keys(work.shelf[work.open].names);
  const names = new Map(work.shelf.flatMap((entry) => Object.entries(entry.names)));
  storedFiles().filter((digest) => !names.has(digest)).forEach(remove);
  const others = () => storedFiles().filter((digest) => !own.includes(digest));
  store(WORK, JSON.stringify(work), others) || store(WORK, JSON.stringify(work), storedFiles);
  for (const digest of own.filter((each) => each in files && read(each) === null)) {
    if (!files[digest] || !store(digest, files[digest], others)) refused.add(digest);
  }

  const stored = storedFiles(), absent = [...names.keys()].filter((digest) => !stored.includes(digest));
  const onTheWay = absent.filter((digest) => own.includes(digest) && !refused.has(digest));
  unkept = [...new Set(absent.filter((each) => !onTheWay.includes(each)).map((each) => `“${names.get(each)}”`))];
  if (onTheWay.length) hub.link.setTriggerValue("lacking", true);
  repaint();
}

export function unkeptNotice(element) {
  return () => {
    const text = unkept.length ? `This browser has no room to keep ${unkept.join(" or ")}. ${ADVICE}` : "";
    element.classList.add("lr-text", "lr-banner", "lr-warning");
    if (element.textContent !== text) element.textContent = text;
  };
}
