/** @file These controls play, pause, step and scrub through the frames of a finished run. */

import { sendRequest } from "./connection.js";
import { scheduleRepaint } from "./paint.js";
import { framesFor, state } from "./state.js";

const TEMPLATE = `
  <button type="button" class="lr-play"></button>
  <button type="button" class="lr-back" aria-label="Step back" title="Step back"></button>
  <button type="button" class="lr-next" aria-label="Step forward" title="Step forward"></button>
  <input type="range" min="0" step="1" aria-label="Timeline">`;
const MIN_FRAME_MS = 1000 / 40;
// A replay lasts at least this long, so that Newton's few iterations can be followed.
const MIN_REPLAY_MS = 2500;
// Autoplay shows the first iteration, where most happens, for this long, and the nth for 1/n of it.
const AUTOPLAY_FIRST_FRAME_MS = 500;
const HAS_PLAYED_STORAGE_KEY = "logreg played";

let mayAutoplay = true;

export class ReplayControls {
  constructor(element) {
    this.element = element;
    this.isPlaying = false;
    this.isAutoplay = false;
    this.frameShownAt = 0;
    /** The key of the frames that the server has been asked for, or null. */
    this.requestedKey = null;

    element.innerHTML = TEMPLATE;
    const [playButton, backButton, nextButton, timeline] = element.children;
    this.playButton = playButton;
    this.timeline = timeline;
    playButton.onclick = () => this.togglePlaying();
    backButton.onclick = () => this.seek(currentPosition() - 1);
    nextButton.onclick = () => this.seek(isAtEnd() ? 0 : currentPosition() + 1);
    timeline.oninput = () => this.seek(timeline.valueAsNumber);
    for (const type of ["pointerdown", "keydown"]) {
      addEventListener(type, (event) => this.stopAutoplay(event), { capture: true, once: true });
    }
  }

  /** Do nothing, as all that these controls show comes from the scene. */
  update() {}

  /** Bring the controls up to date and, while playing, move on to the next frame when it is due. */
  paint(frame) {
    if (claimAutoplay()) {
      this.isAutoplay = true;
      this.seek(0, { play: true });
    }
    if (state.replayPosition === null || state.isDragging) this.isPlaying = false;
    this.requestMissingFrames();
    this.paintControls(frame);
    if (this.isPlaying && frame) this.advanceWhenDue();
  }

  /** Show the frame at `position`, and either play on from there or pause. */
  seek(position, { play = false } = {}) {
    state.replayPosition = Math.max(0, Math.min(position, lastPosition()));
    this.isPlaying = play && state.replayPosition < lastPosition();
    this.frameShownAt = performance.now();
    scheduleRepaint();
  }

  /** Pause, or play. At the end of the run, playing starts again from the beginning. */
  togglePlaying() {
    if (this.isPlaying) this.seek(currentPosition());
    else this.seek(isAtEnd() ? 0 : currentPosition(), { play: true });
  }

  /** Rule autoplay out once the user acts. If it is playing, jump to the end of the run. */
  stopAutoplay(event) {
    if (this.isAutoplay && this.isPlaying && !this.element.contains(event.target)) {
      state.replayPosition = null;
      scheduleRepaint();
    }
    mayAutoplay = false;
    this.isAutoplay = false;
  }

  /** Ask the server, once, for the frames of a replay that has begun without them. */
  requestMissingFrames() {
    const lacksFrames = state.replayPosition !== null && !framesFor("replay");
    const key = lacksFrames ? state.scene.frame_keys.replay : null;
    if (key && key !== this.requestedKey) sendRequest({ replay: true });
    this.requestedKey = key;
  }

  /** Set the play button's label and icon, and the timeline's position. */
  paintControls(frame) {
    const { playButton, timeline } = this;
    playButton.title = this.isPlaying ? "Pause" : "Play";
    playButton.setAttribute("aria-label", playButton.title);
    playButton.classList.toggle("lr-playing", this.isPlaying);
    for (const control of this.element.children) control.disabled = lastPosition() < 1;
    timeline.max = Math.max(lastPosition(), 1);
    timeline.value = currentPosition();
    const isReplaying = state.replayPosition !== null && frame;
    timeline.setAttribute("aria-valuetext", isReplaying ? `Step ${frame.value}` : "The end");
    timeline.style.setProperty("--filled", `${(100 * currentPosition()) / timeline.max}%`);
  }

  /** Show the next frame if this one has been shown for long enough, or else check again soon. */
  advanceWhenDue() {
    let durationMs = Math.max(MIN_FRAME_MS, MIN_REPLAY_MS / lastPosition());
    if (this.isAutoplay) {
      durationMs = Math.max(durationMs, AUTOPLAY_FIRST_FRAME_MS / (state.replayPosition + 1));
    }
    const overdueMs = performance.now() - this.frameShownAt - durationMs;
    if (overdueMs < 0) {
      scheduleRepaint();
      return;
    }
    this.seek(state.replayPosition + 1, { play: true });
    // The screen does not refresh exactly when a frame is due, so the next one makes up the delay.
    this.frameShownAt -= Math.min(overdueMs, durationMs);
  }
}

/** Return the index of the replay's last frame. */
function lastPosition() {
  return (state.scene?.replay_length ?? 1) - 1;
}

/** Return the index of the frame that is shown. Outside a replay, that is the last one. */
function currentPosition() {
  return state.replayPosition ?? lastPosition();
}

function isAtEnd() {
  return currentPosition() === lastPosition();
}

/**
 * Return whether the run should start playing by itself now, and record that it has.
 * It does so once, on a user's first visit, unless they have already begun to do something.
 */
function claimAutoplay() {
  if (!mayAutoplay || !framesFor("replay") || !window.Plotly) return false;
  mayAutoplay = false;
  try {
    const isFirstVisit = !localStorage.getItem(HAS_PLAYED_STORAGE_KEY);
    localStorage.setItem(HAS_PLAYED_STORAGE_KEY, "1");
    return isFirstVisit && !matchMedia("(prefers-reduced-motion: reduce)").matches;
  } catch {
    return false; // With no storage to record it in, the run would play on every visit.
  }
}
