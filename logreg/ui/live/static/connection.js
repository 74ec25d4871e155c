/**
 * @file This module sends requests to the server, and receives its scenes and frames.
 *
 * A request carries changed settings and events. Sending every value of a slider would overload
 * the server, so one request is in flight at a time. When its scene arrives, the latest value is
 * sent and those in between are skipped. A request can be lost, so each one repeats all changes
 * and events that the server is not known to have received. ui/live/channel.py is the other end.
 */

import { markFresh, scheduleRepaint } from "./paint.js";
import { state } from "./state.js";
import { isConnected, onConnectionChange } from "./streamlit.js";

// A request that is still unanswered after this long is replaced by a newer one.
const RESEND_AFTER_MS = 1200;
const NOT_SENT_YET = Infinity;

let lastSent = { number: 0, time: 0, page: null };
/** The options of the request that waits to be sent, or null if none waits. */
let queuedRequest = null;
let sendTimer = null;
let unconfirmedChanges = {};
/** Maps an event's id to the event. */
let unconfirmedEvents = new Map();
let lastEventId = 0;
/** The number of the first request that carried the latest event. */
let lastEventRequest = 0;
/** The key of the run that the replay position belongs to. */
let runKey = null;

let resolveChannelReady;
/** Resolves once the channel is mounted, after which requests can be sent. */
export const channelReady = new Promise((resolve) => {
  resolveChannelReady = resolve;
});

/** Return whether a request later than `requestNumber` has been sent, or waits to be sent. */
export function hasNewerRequestThan(requestNumber) {
  return queuedRequest !== null || requestNumber < lastSent.number;
}

/** Return whether there is an event whose effect the scene does not show yet. */
export function hasUnansweredEvent() {
  return lastEventRequest === NOT_SENT_YET || state.scene?.answered_request < lastEventRequest;
}

/**
 * Ask the server to change some settings. The request waits for the one in flight to be answered.
 *
 * @param {object} changes The new value of each setting, by name.
 * @param {object} [options]
 * @param {boolean} [options.dragging] Tells the server that more values are about to follow.
 * @param {boolean} [options.immediately] Sends the request even if another is in flight.
 */
export function sendRequest(changes, { dragging = false, immediately = false } = {}) {
  Object.assign(unconfirmedChanges, changes);
  queuedRequest = { dragging };
  clearTimeout(sendTimer);
  const isNoneInFlight = (state.scene?.answered_request ?? 0) >= lastSent.number;
  if (immediately || isNoneInFlight) {
    sendQueuedRequest();
  } else {
    sendTimer = setTimeout(sendQueuedRequest, lastSent.time + RESEND_AFTER_MS - performance.now());
  }
}

/** Send a request at once that changes nothing new, and so repeats whatever is unconfirmed. */
export function syncWithServer() {
  sendRequest({}, { immediately: true });
}

/**
 * Send one of the events that session/events.py handles, and return its id.
 *
 * @param {object} event The event's `kind` and its details.
 * @param {object} [options]
 * @param {?number} [options.id] The id of an earlier event of this gesture, which is replaced.
 * @param {boolean} [options.dragging] Says that the gesture has not ended yet.
 */
export function sendEvent(event, { id = null, dragging = false } = {}) {
  if (id === null) {
    lastEventId = nextNumber(lastEventId);
    id = lastEventId;
  }
  unconfirmedEvents.set(id, { ...event, id });
  state.replayPosition = null;
  lastEventRequest = NOT_SENT_YET;
  sendRequest({}, { dragging, immediately: !dragging });
  return id;
}

/** Return a number above `previous`. The clock keeps the numbers rising across page reloads. */
function nextNumber(previous) {
  return Math.max(previous + 1, Date.now());
}

/** Send the request that waits, if there is one and the server is connected. */
function sendQueuedRequest() {
  clearTimeout(sendTimer);
  if (!queuedRequest || !isConnected()) return;
  const number = nextNumber(lastSent.number);
  lastSent = { number, time: performance.now(), page: state.channel.page };
  state.channel.setStateValue("request", {
    ...queuedRequest,
    changes: { ...unconfirmedChanges },
    events: [...unconfirmedEvents.values()],
    number,
    visit: state.visitId,
  });
  lastEventRequest = Math.min(lastEventRequest, number);
  queuedRequest = null;
}

/**
 * Repeat a request that was on its way when the user went to another page, and so was lost.
 * This waits for the new page's channel, because a request on the old one would be lost again.
 */
function resendAfterPageChange() {
  const hasPageChanged = lastSent.page !== state.channel.page;
  if (hasPageChanged && hasNewerRequestThan(state.channel.received_request)) syncWithServer();
}

setInterval(resendAfterPageChange, RESEND_AFTER_MS / 2);

/** Take the channel of the server's latest rerun, and forget what that rerun confirms. */
export function connect(channel) {
  const isFirst = !state.channel.settings_key;
  state.channel = channel;
  resolveChannelReady();
  if (isFirst) onConnectionChange(handleConnectionChange);
  if (!hasNewerRequestThan(channel.received_request)) {
    unconfirmedChanges = {};
    unconfirmedEvents = new Map();
  }
  scheduleRepaint();
}

/** Sync on reconnection. Streamlit does not ask again by itself, and the server may be new. */
function handleConnectionChange() {
  if (isConnected()) syncWithServer();
  scheduleRepaint();
}

/** Store a scene or a list of frames from the server, and repaint. Older scenes are ignored. */
export function receiveMessage(message) {
  if (message.frames) state.frames[message.name] = message.frames;
  else if (message.serial > (state.scene?.serial ?? 0)) receiveScene(message);
  scheduleRepaint();
}

/** Make `scene` the current one. If it answers the request in flight, send the one that waits. */
function receiveScene(scene) {
  const newRunKey = scene.frame_keys.run ?? runKey;
  if (newRunKey !== runKey) {
    runKey = newRunKey;
    state.replayPosition = null;
  }
  state.scene = scene;
  markFresh();
  if (scene.answered_request < lastSent.number) return;
  if (queuedRequest) sendQueuedRequest();
  else if (!state.isDragging) state.pendingValues = {};
}
