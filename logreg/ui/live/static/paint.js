/** @file This module repaints the widgets, and marks the scene as stale when it is out of date. */

import { hasNewerRequestThan, hasUnansweredEvent } from "./connection.js";
import { currentFrame, state } from "./state.js";

// Fading a scene that is replaced sooner than this would only make it flicker.
const STALE_AFTER_MS = 250;

let isScheduled = false;
let staleTimer = null;

/** Repaint every widget on the next animation frame. Many calls before then cause one repaint. */
export function scheduleRepaint() {
  if (isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(paintWidgets);
}

export function isRepaintScheduled() {
  return isScheduled;
}

/** Mark the scene as up to date, and stop the timer that would mark it as stale. */
export function markFresh() {
  clearTimeout(staleTimer);
  staleTimer = null;
  state.isStale = false;
}

function markStale() {
  state.isStale = true;
  scheduleRepaint();
}

/** Paint every widget with the current frame, and keep `state.isStale` up to date. */
function paintWidgets() {
  isScheduled = false;
  const frame = currentFrame();
  if (isSceneOutOfDate(frame)) staleTimer ??= setTimeout(markStale, STALE_AFTER_MS);
  else markFresh();
  for (const widget of state.widgets) widget.paint(frame);
}

/** Return whether the scene, with `frame` applied, differs from what the user has asked to see. */
function isSceneOutOfDate(frame) {
  const { scene } = state;
  if (!scene) return false;
  if (scene.settings_key !== state.channel.settings_key) return true;
  if (frame) return false;
  if (Object.keys(state.pendingValues).length > 0 || hasUnansweredEvent()) {
    return hasNewerRequestThan(scene.answered_request);
  }
  const isWaitingForReplayFrames = state.replayPosition !== null && scene.frame_keys.replay;
  return Boolean(isWaitingForReplayFrames);
}
