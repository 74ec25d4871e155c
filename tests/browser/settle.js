/**
 * @file The tests add this script to every page. It tells them when the page has settled: the
 * server has answered all that was sent, and the answer has been drawn.
 *
 * It watches Streamlit's WebSocket. Streamlit does not say which request a rerun answers, so this
 * script sends "pings": requests for zero upload URLs, which cause no rerun and which the server
 * answers in order with everything else. A ping goes just before each request for a rerun, so a
 * rerun that starts before that ping's reply answers an older request.
 */
(() => {
  // These are field numbers in Streamlit's BackMsg.proto and ForwardMsg.proto.
  const RERUN_SCRIPT = 11;
  const NEW_SESSION = 4;
  const DELTA = 5;
  const SCRIPT_FINISHED = 6;
  const FILE_URLS_RESPONSE = 19;
  const FILE_URLS_REQUEST_TAG = [0x82, 0x01];
  const REQUEST_ID_TAG = 0x0a;
  const FINISHED_EARLY_FOR_RERUN = 2;
  // React needs a frame or two to turn a click into a request, or a message into elements.
  const QUIET_FRAMES = 3;

  const decode = (bytes) => new TextDecoder().decode(bytes);
  const nativeSend = WebSocket.prototype.send;
  let socket = null;
  /** The state of the rerun that answers the latest request: "requested", "running" or "done". */
  let rerun = "requested";
  /** The name of a file that was chosen in an uploader, until a request has carried it. */
  let pendingUpload = null;
  /** The serial of the latest scene and the names of the frames that have come over the socket. */
  let received = { serial: 0, frameNames: [] };
  /** The ping that confirms that nothing more is on its way. */
  let finalPing = null;
  let pingCount = 0;
  let quietFrames = 0;
  /** Our own modules, once they have loaded. */
  let app = null;

  /** Return the top-level fields of a protobuf message: a number or bytes for each field number. */
  function readFields(bytes) {
    let offset = 0;
    function readVarint() {
      let value = 0;
      for (let shift = 0; ; shift += 7) {
        const byte = bytes[offset++];
        value += (byte & 0x7f) * 2 ** shift;
        if (!(byte & 0x80)) return value;
      }
    }
    const fields = new Map();
    while (offset < bytes.length) {
      const tag = readVarint();
      const value = readVarint();
      const hasBytes = (tag & 7) === 2;
      fields.set(tag >> 3, hasBytes ? bytes.subarray(offset, offset + value) : value);
      if (hasBytes) offset += value;
    }
    return fields;
  }

  function ping(id) {
    const request = [REQUEST_ID_TAG, id.length, ...new TextEncoder().encode(id)];
    nativeSend.call(socket, new Uint8Array([...FILE_URLS_REQUEST_TAG, request.length, ...request]));
  }

  function restartWaiting() {
    finalPing = null;
    quietFrames = 0;
  }

  function handleSend(bytes) {
    if (!readFields(bytes).has(RERUN_SCRIPT)) return;
    ping("ping-before-rerun");
    rerun = "requested";
    restartWaiting();
    const text = decode(bytes);
    if (text.includes("/upload_file/") && text.includes(pendingUpload)) pendingUpload = null;
  }

  function handleMessage(event) {
    const fields = readFields(new Uint8Array(event.data));
    if (fields.has(NEW_SESSION)) {
      rerun = "running";
      received = { serial: 0, frameNames: [] };
      restartWaiting();
    } else if (fields.has(SCRIPT_FINISHED)) {
      const isComplete = fields.get(SCRIPT_FINISHED) !== FINISHED_EARLY_FOR_RERUN;
      if (rerun === "running" && isComplete) rerun = "done";
    } else if (fields.has(DELTA)) {
      noteSceneOrFrames(decode(fields.get(DELTA)));
    } else if (fields.has(FILE_URLS_RESPONSE)) {
      const id = decode(readFields(fields.get(FILE_URLS_RESPONSE)).get(1));
      if (id.startsWith("ping-")) event.stopImmediatePropagation();
      if (id === "ping-before-rerun") rerun = "requested";
      if (id === finalPing?.id) finalPing.isAnswered = true;
    }
  }

  /** Note a message of ui/live/channel.py, which is JSON inside a JSON string. */
  function noteSceneOrFrames(text) {
    const scene = text.match(/\{\\"serial\\": (\d+)/);
    const frames = text.match(/\{\\"name\\": \\"(\w+)\\", \\"frames/);
    if (scene) received.serial = Number(scene[1]);
    if (frames) received.frameNames.push(frames[1]);
  }

  /** Return whether an animation is running and will end, unlike a spinner or a scroll effect. */
  function isAboutToEnd({ playState, timeline, effect }) {
    const isTimed = timeline === document.timeline;
    return playState === "running" && isTimed && effect.getTiming().iterations < Infinity;
  }

  /** Return whether Streamlit has drawn the last rerun, and has finished loading and animating. */
  function isStreamlitIdle() {
    return (
      document.querySelector('[data-test-script-state="notRunning"]') &&
      !document.querySelector('[data-testid*="Skeleton"]') &&
      !document.getAnimations().some(isAboutToEnd)
    );
  }

  /** Return whether our own scripts have taken in and drawn all that has come over the socket. */
  function areWidgetsIdle() {
    if (!app) {
      const folder = Object.keys(window).find((name) => name.startsWith("scripts/"));
      const load = (file) => import(new URL(`${folder}/${file}`, document.baseURI));
      if (folder)
        Promise.all([load("main.js"), load("state.js")]).then(
          ([main, { state }]) => (app = { main, state }),
        );
      return false;
    }
    const { scene, frames } = app.state;
    const hasScene = (scene?.serial ?? 0) >= received.serial;
    return hasScene && received.frameNames.every((name) => name in frames) && app.main.isIdle();
  }

  window.WebSocket = class extends WebSocket {
    constructor(...parameters) {
      super(...parameters);
      socket = this;
      this.addEventListener("message", handleMessage);
      this.addEventListener("open", restartWaiting);
    }

    send(bytes) {
      handleSend(bytes);
      super.send(bytes);
    }
  };

  addEventListener(
    "change",
    ({ target }) => {
      if (target.files?.length) pendingUpload = target.files[0].name;
    },
    { capture: true },
  );

  /** Return whether the page has settled. Call it on every animation frame until it is true. */
  window.hasSettled = ({ drawn }) => {
    const isAnswered = socket?.readyState === WebSocket.OPEN && rerun === "done" && !pendingUpload;
    if (!isAnswered || !isStreamlitIdle() || (drawn && !areWidgetsIdle())) {
      restartWaiting();
      return false;
    }
    if (++quietFrames < QUIET_FRAMES) return false;
    if (!finalPing) {
      finalPing = { id: `ping-${++pingCount}`, isAnswered: false };
      ping(finalPing.id);
    }
    if (!finalPing.isAnswered) return false;
    restartWaiting();
    return true;
  };

  /** Describe what the page is waiting for, for the message of a timeout. */
  window.describeSettling = () => ({
    rerun,
    pendingUpload,
    isStreamlitIdle: Boolean(isStreamlitIdle()),
    areWidgetsIdle: areWidgetsIdle(),
  });
})();
