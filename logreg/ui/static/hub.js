// What the page's live parts share. Python sends a scene (figures and readouts) and, when it has
// time, frames: patches to that scene for other slider values or for earlier steps of the run.

const RESEND_AFTER_MS = 1200; // a value that is still unanswered then is replaced by a newer one

export const hub = {
  scene: null,
  frames: {}, // a slider's name, or "replay" -> {key, list}
  held: {}, // slider values that the server has not answered yet
  step: null, // the position in the replay, or null for the end of the run
  painters: new Map(), // element -> function that brings it up to date
  transmit: null,
};

let sent = 0, sentAt = 0, waiting = null, timer = null, painting = false;

export function framesFor(name) {
  const frames = hub.frames[name];
  return frames && frames.key === hub.scene?.keys[name] ? frames.list : null;
}

export function currentFrame() {
  for (const [name, value] of Object.entries(hub.held)) {
    const frame = framesFor(name)?.find((each) => each.value === value);
    if (frame) return frame;
  }
  return hub.step === null ? null : framesFor("replay")?.[hub.step];
}

// However many events arrive, there is one paint for each frame of the screen.
export function repaint() {
  if (painting) return;
  painting = true;
  requestAnimationFrame(() => {
    painting = false;
    const frame = currentFrame();
    for (const paint of hub.painters.values()) paint(frame);
  });
}

// Sending every value would starve the server, so one is in flight and only the newest waits.
export function request(changes, { dragging = false, now = false } = {}) {
  waiting = { changes: { ...hub.held, ...changes }, dragging };
  const answered = (hub.scene?.answers ?? 0) >= sent;
  clearTimeout(timer);
  if (now || answered) flush();
  else timer = setTimeout(flush, sentAt + RESEND_AFTER_MS - performance.now());
}

function flush() {
  clearTimeout(timer);
  if (!waiting) return;
  sent = Math.max(sent + 1, Date.now());
  sentAt = performance.now();
  hub.transmit({ ...waiting, number: sent });
  waiting = null;
}

export function receive(message) {
  if (message.frames) {
    hub.frames[message.name] = message.frames;
  } else if (message.serial > (hub.scene?.serial ?? 0)) {
    if (message.keys.replay !== hub.scene?.keys.replay) hub.step = null;
    hub.scene = message;
    if (message.answers >= sent) {
      if (waiting) flush();
      else if (!hub.dragging) hub.held = {};
    }
  }
  repaint();
}
