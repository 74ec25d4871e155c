// What the page's live parts share. Python sends a scene (figures and readouts) and, when it has
// time, frames: patches to that scene for other slider values or for earlier steps of the run.

const RESEND_AFTER_MS = 1200; // a value that is still unanswered then is replaced by a newer one
const OLD_AFTER_MS = 250; // a scene that is replaced sooner would only flicker

export const hub = {
  link: { heard: 0 }, // from the start of the server's latest run: see Channel in live.py
  visit: null, // whose work this tab shows, and its requests are for: see keeper.js
  scene: null,
  frames: {}, // a slider's name, or "replay" -> {key, list}
  held: {}, // slider values that no scene has answered yet
  step: null, // the position in the replay, or null for the end of the run
  isOld: false, // whether the scene is of other settings than those on the screen
  tool: "line", // what a press on the scatter does: see tools.js
  painters: new Map(), // element -> function that brings it up to date
};

let sent = 0, sentAt = 0, unheard = {}, waiting = null, timer = null;
let acts = new Map(), lastAct = 0, actSent = 0;
let painting = false, ageing = null, run = null, sentFrom = null, onLink;

export const linked = new Promise((resolve) => (onLink = resolve));
export const app = () => document.querySelector('[data-testid="stApp"]');
export const isConnected = () => app().dataset.testConnectionState === "CONNECTED";
// Whether something that knew of requests up to this number has missed any.
export const isBehind = (number) => Boolean(waiting) || number < sent;

// Null while another file's scene is still at hand.
export const currentScene = ({ subject }) => (hub.scene?.subject === subject ? hub.scene : null);
export const isActing = () => actSent === Infinity || hub.scene?.answers < actSent;

export function framesFor(name) {
  const frames = hub.frames[name];
  return frames && frames.key === hub.scene?.keys[name] ? frames.list : null;
}

function currentFrame() {
  for (const [name, value] of Object.entries(hub.held)) {
    const frame = framesFor(name)?.find((each) => each.value === value);
    if (frame) return frame;
  }
  return hub.step === null ? null : framesFor("replay")?.[hub.step];
}

function checkAge(frame) {
  const isAwaited = Object.keys(hub.held).length || isActing() ? isBehind(hub.scene?.answers) : hub.step !== null && hub.scene?.keys.replay;
  if (hub.scene && (hub.scene.view !== hub.link.view || (isAwaited && !frame))) {
    ageing ??= setTimeout(() => repaint((hub.isOld = true)), OLD_AFTER_MS);
  } else {
    renew();
  }
}

function renew() {
  clearTimeout(ageing);
  [ageing, hub.isOld] = [null, false];
}

// However many events arrive, there is one paint for each frame of the screen.
export function repaint() {
  if (painting) return;
  painting = true;
  requestAnimationFrame(() => {
    painting = false;
    const frame = currentFrame();
    checkAge(frame);
    for (const paint of hub.painters.values()) paint(frame);
  });
}

// Sending every value would starve the server, so one is in flight and only the newest waits.
// Each request repeats the changes that the server is not known to have heard.
export function request(changes, { dragging = false, now = false } = {}) {
  Object.assign(unheard, changes);
  waiting = { dragging };
  clearTimeout(timer);
  if (now || (hub.scene?.answers ?? 0) >= sent) flush();
  else timer = setTimeout(flush, sentAt + RESEND_AFTER_MS - performance.now());
}

// One of acts.py. A gesture that goes on gives the `id` that it got, and replaces what it said.
export function act(details, { id = null, dragging = false } = {}) {
  id ??= lastAct = Math.max(lastAct + 1, Date.now());
  acts.set(id, { ...details, id });
  [hub.step, actSent] = [null, Infinity];
  request({}, { dragging, now: !dragging });
  return id;
}

function flush() {
  clearTimeout(timer);
  if (!waiting || !isConnected()) return;
  sent = Math.max(sent + 1, Date.now());
  [sentAt, sentFrom] = [performance.now(), location.pathname];
  hub.link.setStateValue("request", { ...waiting, changes: { ...unheard }, acts: [...acts.values()], number: sent, visit: hub.visit });
  actSent = Math.min(actSent, sent);
  waiting = null;
}

// A request that was on its way as the page turned is lost.
setInterval(() => {
  if (sentFrom !== location.pathname && isBehind(hub.link.heard)) request({}, { now: true });
}, RESEND_AFTER_MS / 2);

export function connect(link) {
  const isFirst = !hub.link.view;
  hub.link = link;
  onLink();
  if (isFirst) {
    // Streamlit does not ask again when it has been cut off, and the server may be a new one.
    const observer = new MutationObserver(() => repaint(isConnected() && request({}, { now: true })));
    observer.observe(app(), { attributeFilter: ["data-test-connection-state"] });
  }
  if (!isBehind(link.heard)) [unheard, acts] = [{}, new Map()];
  repaint();
}

export function receive(message) {
  if (message.frames) {
    hub.frames[message.name] = message.frames;
  } else if (message.serial > (hub.scene?.serial ?? 0)) {
    if ((message.keys.run ?? run) !== run) [hub.step, run] = [null, message.keys.run];
    hub.scene = message;
    renew();
    if (message.answers >= sent) {
      if (waiting) flush();
      else if (!hub.dragging) hub.held = {};
    }
  }
  repaint();
}
