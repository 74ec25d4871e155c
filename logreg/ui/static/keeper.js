// Keeps the visitor's work for as long as this tab lives, and hands it to a server that lacks it.
// Session storage belongs to one tab, and ends with it. keeping.py packs and unpacks what is in it.

import { hub, repaint } from "./hub.js";

const PREFIX = `logreg ${new URL(".", import.meta.url).pathname.split("/component/")[0]} `;
const WORK = "work";
const refused = new Set(); // the digests of files that there is no room for
let offeredTo = null, unkept = [];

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

function offer(work) {
  const files = Object.fromEntries(storedFiles().map((digest) => [digest, read(digest)]));
  document.body.classList.add("lr-resuming");
  offeredTo = hub.link;
  hub.link.setTriggerValue("kept", { work, files });
}

export function keep({ work, files, resumed }) {
  const earlier = attempt(() => JSON.parse(read(WORK)), null);
  if (earlier?.visit && earlier.visit !== work.visit && earlier.visit !== resumed) {
    if (offeredTo !== hub.link) offer(earlier);
    return;
  }
  document.body.classList.remove("lr-resuming");

  // The oldest project's files give way first, and the open one's only to the settings.
  const open = work.shelf[work.open], own = Object.values(open.digests);
  const wanted = work.shelf.flatMap((entry) => Object.values(entry.digests));
  const stored = storedFiles();
  stored.filter((digest) => !wanted.includes(digest)).forEach(remove);
  const spare = wanted.filter((digest) => !own.includes(digest));
  function store(name, text, evictable) {
    while (!write(name, text)) {
      if (!evictable.length) return false;
      remove(evictable.shift());
    }
    return true;
  }
  store(WORK, JSON.stringify(work), [...spare, ...own.toReversed()]);
  for (const digest of own.filter((each) => each in files && !stored.includes(each))) {
    if (files[digest] && store(digest, files[digest], spare)) refused.delete(digest);
    else refused.add(digest);
  }

  const absent = own.filter((digest) => !storedFiles().includes(digest));
  const roles = Object.keys(open.digests).filter((role) => refused.has(open.digests[role]));
  unkept = roles.map((role) => `“${open.project.files[role]}”`);
  if (absent.some((digest) => !refused.has(digest))) hub.link.setTriggerValue("lacking", true);
  repaint();
}

export function unkeptNotice(element) {
  return () => {
    const text = `This browser has no room to keep ${unkept.join(" and ")}, so a reload needs the upload again. Save the project to keep it all.`;
    element.className = `lr-part lr-unkept ${unkept.length ? "lr-text lr-banner lr-warning" : ""}`;
    if (element.textContent !== (unkept.length ? text : "")) element.textContent = unkept.length ? text : "";
  };
}
