// Play, pause, step and scrub through the frames of a finished run.

import { framesFor, hub, repaint, request } from "./hub.js";

const TEMPLATE = `
  <button type="button" class="lr-play"></button>
  <button type="button" class="lr-back" aria-label="Step back" title="Step back"></button>
  <button type="button" class="lr-next" aria-label="Step forward" title="Step forward"></button>
  <input type="range" min="0" step="1" aria-label="Timeline">`;
const FRAME_MS = 1000 / 40;
const SHORTEST_REPLAY_MS = 2500; // so that Newton's few steps can be followed

const WELCOME_MS = 500; // for the first step of the opening replay, where most happens; then less
let isUntouched = true;

// The run plays once by itself for a newcomer, unless they have begun to do something.
function isWelcomeDue() {
  if (!isUntouched || !framesFor("replay") || !window.Plotly) return false;
  isUntouched = false;
  try {
    const isNew = !localStorage.getItem("logreg played");
    localStorage.setItem("logreg played", "1");
    return isNew && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  } catch {
    return false; // with nowhere to note it, it would play on every visit
  }
}

export function player(element) {
  if (element.paint) return element.paint;
  element.innerHTML = TEMPLATE;
  const [play, back, next, timeline] = element.children;
  const last = () => (hub.scene?.replay_length ?? 1) - 1;
  let playing = false, shownAt = 0, asked = null, isWelcome = false;

  function show(step, keepPlaying = false) {
    hub.step = Math.max(0, Math.min(step, last()));
    playing = keepPlaying && hub.step < last();
    shownAt = performance.now();
    repaint();
  }

  const position = () => hub.step ?? last();
  const rewound = () => (position() === last() ? -1 : position());
  play.onclick = () => (playing ? show(position()) : show(Math.max(rewound(), 0), true));
  back.onclick = () => show(position() - 1);
  next.onclick = () => show(rewound() + 1);
  timeline.oninput = () => show(timeline.valueAsNumber);

  function interrupt(event) {
    if (isWelcome && playing && !element.contains(event.target)) repaint((hub.step = null));
    isUntouched = isWelcome = false;
  }
  for (const name of ["pointerdown", "keydown"]) addEventListener(name, interrupt, { capture: true, once: true });

  element.paint = (frame) => {
    if (isWelcomeDue()) show(0, (isWelcome = true));
    playing &&= hub.step !== null && !hub.dragging;
    const key = hub.step === null || framesFor("replay") ? null : hub.scene.keys.replay;
    if (key && key !== asked) request({ replay: true });
    asked = key;
    play.setAttribute("aria-label", (play.title = playing ? "Pause" : "Play"));
    for (const control of element.children) control.disabled = last() < 1;
    timeline.max = Math.max(last(), 1);
    timeline.value = position();
    timeline.setAttribute("aria-valuetext", hub.step !== null && frame ? `Step ${frame.value}` : "The end");
    timeline.style.setProperty("--filled", `${(100 * position()) / timeline.max}%`);
    if (!playing || !frame) return;
    const wait = Math.max(FRAME_MS, SHORTEST_REPLAY_MS / last(), (isWelcome * WELCOME_MS) / (hub.step + 1));
    const late = performance.now() - shownAt - wait;
    if (late < 0) return repaint();
    show(hub.step + 1, true);
    shownAt -= Math.min(late, wait); // the screen's frames do not fall on ours
  };
  return element.paint;
}
