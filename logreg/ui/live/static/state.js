/**
 * @file This module holds the state that all widgets on the page share.
 *
 * A scene is what the server wants the page to show: figures and readouts (HTML), each by name.
 * A frame is a precomputed patch to that scene, for another value of a slider or for an earlier
 * iteration of the run. With frames, the browser can animate without asking the server.
 * ui/live/channel.py builds both kinds of message.
 */

export const state = {
  /** What the server's latest rerun said as it began, and Streamlit's functions to reply to it. */
  channel: { received_request: 0 },
  /** The id of the server session that has this tab's work. See storage.js. */
  visitId: null,
  /** The latest scene. */
  scene: null,
  /** Maps a slider's name, or "replay", to `{key, list}`: its frames and the settings they fit. */
  frames: {},
  /** Maps a slider's name to a value that no scene has answered yet. */
  pendingValues: {},
  /** The index of the replay frame that is shown, or null to show the end of the run. */
  replayPosition: null,
  /** Whether a slider, a point or a line is being dragged. */
  isDragging: false,
  /** Whether the scene is for other settings than those on the screen. */
  isStale: false,
  /** What a press on the scatter does: "line", "move", "erase", or "add" and a class's index. */
  tool: "line",
  /** The widgets that are on the page. */
  widgets: new Set(),
};

/** Return the scene for a widget, or null while the latest scene is still another project's. */
export function currentScene(widgetData) {
  return state.scene?.project_key === widgetData.project_key ? state.scene : null;
}

/** Return the frames of a slider, or of "replay", or null if none fit the current scene. */
export function framesFor(name) {
  const frames = state.frames[name];
  return frames && frames.key === state.scene?.frame_keys[name] ? frames.list : null;
}

/** Return the frame for a slider's pending value, or else for the replay position, if any. */
export function currentFrame() {
  for (const [name, value] of Object.entries(state.pendingValues)) {
    const frame = framesFor(name)?.find((candidate) => candidate.value === value);
    if (frame) return frame;
  }
  return state.replayPosition === null ? null : framesFor("replay")?.[state.replayPosition];
}

/** Return the selected tool's name and, for the "add" tool, the index of the class that it adds. */
export function selectedTool() {
  const [name, classIndex] = state.tool.split(" ");
  return { name, classIndex: Number(classIndex) };
}
