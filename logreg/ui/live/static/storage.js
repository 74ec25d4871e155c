/**
 * @file This module stores the user's work in the browser, and restores it to a server without it.
 *
 * It uses session storage, which belongs to one tab and survives a reload. One item holds the work
 * as JSON, and each uploaded file is another item, named by its digest. session/persistence.py
 * packs and unpacks both. Open tabs hold items in this format, so their names must not change.
 */

import { hasNewerRequestThan, syncWithServer } from "./connection.js";
import { scheduleRepaint } from "./paint.js";
import { state } from "./state.js";
import { isConnected } from "./streamlit.js";

const KEY_PREFIX = storageKeyPrefix();
const WORK_ITEM = "work";
const FIRST_RETRY_MS = 3000;
const MAX_RETRY_MS = 30000;

/** The digests of the files that the storage has no room for. */
const rejectedDigests = new Set();
/** The names of the files that are not stored, for the warning. */
let unstoredFileNames = [];
/**
 * Whether the user came back to this work, by a reload or through the history. Otherwise they
 * typed or clicked the URL, and the URL decides what is shown.
 */
let isReturnVisit = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
let restoreTimer = null;

/** This widget warns the user about files that the browser has no room to store. */
export class StorageWarning {
  constructor(element) {
    this.element = element;
    element.classList.add("lr-text", "lr-banner", "lr-warning");
  }

  /** Do nothing, as the server does not know which files are stored. */
  update() {}

  paint() {
    let text = "";
    if (unstoredFileNames.length > 0) {
      const names = unstoredFileNames.map((name) => `“${name}”`).join(" or ");
      text =
        `This browser has no room to keep ${names}. ` +
        "After a reload, upload it or open its link again, and your work on it comes back.";
    }
    if (this.element.textContent !== text) this.element.textContent = text;
  }
}

/**
 * Store the work that the server has sent. If the storage holds the work of another session that
 * the server has not restored yet, send that to the server instead.
 *
 * @param {object} message
 * @param {object} message.work The open projects (`shelf`), and the index of the current (`open`).
 * @param {object} message.files The packed text of each new file, by digest. Null if too large.
 * @param {string} message.resumed The id of the earlier session that the server has restored.
 */
export function saveWork({ work, files, resumed }) {
  const storedWork = withStorage(() => JSON.parse(readItem(WORK_ITEM)), null);
  if (storedWork?.visit && storedWork.visit !== work.visit && storedWork.visit !== resumed) {
    if (!restoreTimer) requestRestore(storedWork, FIRST_RETRY_MS);
    return;
  }
  clearTimeout(restoreTimer);
  restoreTimer = null;
  document.body.classList.remove("lr-restoring");
  switchToVisit(work.visit);

  const currentDigests = Object.keys(work.shelf[work.open].names);
  const namesByDigest = new Map(work.shelf.flatMap((project) => Object.entries(project.names)));
  for (const digest of storedDigests()) {
    if (!namesByDigest.has(digest)) removeItem(digest);
  }
  writeWorkAndFiles(work, files, currentDigests);
  reportMissingFiles(namesByDigest, currentDigests);
  scheduleRepaint();
}

/**
 * Send stored work to the server, and repeat that with exponential backoff until it is restored.
 * Repeats are needed because a newer request or a dropped connection can lose the message. They are
 * spaced out because the message can be several megabytes long.
 */
function requestRestore(work, retryMs) {
  const files = Object.fromEntries(storedDigests().map((digest) => [digest, readItem(digest)]));
  document.body.classList.add("lr-restoring");
  if (isConnected()) {
    state.channel.setTriggerValue("stored_work", { work, files, is_return: isReturnVisit });
  }
  const nextRetryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
  restoreTimer = setTimeout(() => requestRestore(work, nextRetryMs), retryMs);
}

/** Address future requests to this session. If it is a new one, repeat the requests it missed. */
function switchToVisit(visitId) {
  const isNewVisit = visitId !== state.visitId;
  state.visitId = visitId;
  isReturnVisit = true;
  if (isNewVisit && hasNewerRequestThan(state.channel.received_request)) syncWithServer();
}

/** Write the work and the current project's new files. Other files are evicted to make room. */
function writeWorkAndFiles(work, files, currentDigests) {
  const otherDigests = () => storedDigests().filter((digest) => !currentDigests.includes(digest));
  const workText = JSON.stringify(work);
  if (!writeEvicting(WORK_ITEM, workText, otherDigests)) {
    writeEvicting(WORK_ITEM, workText, storedDigests);
  }
  const newDigests = currentDigests.filter(
    (digest) => digest in files && readItem(digest) === null,
  );
  for (const digest of newDigests) {
    const isStored = files[digest] && writeEvicting(digest, files[digest], otherDigests);
    if (!isStored) rejectedDigests.add(digest);
  }
}

/** Ask the server for the current project's files that are not stored, and warn of the others. */
function reportMissingFiles(namesByDigest, currentDigests) {
  const stored = storedDigests();
  const missing = [...namesByDigest.keys()].filter((digest) => !stored.includes(digest));
  const canBeResent = (digest) => currentDigests.includes(digest) && !rejectedDigests.has(digest);
  const unstored = missing.filter((digest) => !canBeResent(digest));
  unstoredFileNames = [...new Set(unstored.map((digest) => namesByDigest.get(digest)))];
  if (missing.some(canBeResent)) state.channel.setTriggerValue("files_missing", true);
}

/**
 * Write an item, and return whether it fitted. If there is no room, remove the files that
 * `listEvictable()` names, try again, and put back as many of them as fit, the smallest first.
 */
function writeEvicting(name, text, listEvictable) {
  if (writeItem(name, text)) return true;
  const evicted = listEvictable()
    .map((digest) => ({ digest, content: readItem(digest) }))
    .sort((first, second) => first.content.length - second.content.length);
  for (const { digest } of evicted) removeItem(digest);
  const isWritten = writeItem(name, text);
  for (const { digest, content } of evicted) writeItem(digest, content);
  return isWritten;
}

/** Return the digests of the files that are stored. */
function storedDigests() {
  return withStorage(Object.keys, [])
    .filter((key) => key.startsWith(KEY_PREFIX))
    .map((key) => key.slice(KEY_PREFIX.length))
    .filter((name) => name !== WORK_ITEM);
}

/** Return an item's text, or null if there is no such item. */
function readItem(name) {
  return withStorage((storage) => storage.getItem(KEY_PREFIX + name), null);
}

/** Write an item, and return whether the browser accepted it. */
function writeItem(name, text) {
  return withStorage((storage) => {
    storage.setItem(KEY_PREFIX + name, text);
    return true;
  }, false);
}

function removeItem(name) {
  withStorage((storage) => storage.removeItem(KEY_PREFIX + name), undefined);
}

/** Return `operation(sessionStorage)`, or `fallback` if the storage is denied or full. */
function withStorage(operation, fallback) {
  try {
    return operation(sessionStorage);
  } catch {
    return fallback;
  }
}

/**
 * Return the prefix of our storage keys. It holds the app's base path. The iframes of one page
 * share their storage, so in an iframe it also holds a hash of the URL.
 */
function storageKeyPrefix() {
  const isInIframe = new URLSearchParams(location.search).has("frame");
  const urlHash = isInIframe ? hashText(location.href) : 0;
  const [basePath] = new URL(".", import.meta.url).pathname.split("/scripts/");
  return `logreg${urlHash || ""} ${basePath} `;
}

/** Return a 32-bit polynomial hash of `text`, as Java's String.hashCode does. */
function hashText(text) {
  return [...text].reduce((hash, character) => (31 * hash + character.charCodeAt(0)) | 0, 0);
}
