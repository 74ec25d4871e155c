"""The channel carries requests from the browser, and scenes, frames and saved work to it.

A request holds changed settings and events, and has a number. It causes a rerun of the page, whose
scene says which request it answers. static/connection.js is the other end.
"""

import json
import time
from collections.abc import Iterable
from functools import partial

import streamlit as st

from logreg.data.edits import group_edits_by_line
from logreg.session import events, persistence
from logreg.ui.hosting.session_store import current_session
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.ui.live.component import mount
from logreg.views.scene import Frame, Scene

CHANNEL_KEY = "channel"
HIDDEN_KEY = "hidden-mounts"  # static/page.css hides any container whose key starts with this.
# Each kind of message has its own place on the page, where a newer one replaces an older one.
MESSAGE_SLOTS = ("scene", "slider_frames", "replay_frames", "saved_work", "saved_work_update")
PROJECT_KEY_LENGTH = 20  # This much of a project's name or digest is enough to tell it apart.


class Channel:
    """The connection to the browser's widgets during one rerun of a page."""

    def __init__(self) -> None:
        # The browser marks a scene as stale if it was made for other settings than these.
        self._settings_key = current_session().project.fingerprint("tab")
        self._frame_keys: dict[str, str] | None = None
        self._saved_work_json = ""
        self.is_blank = True  # It stays so until a scene has been sent.
        data = {
            "kind": "channel",
            "settings_key": self._settings_key,
            "received_request": last_request_number(),
            "page": current_session().project.page,
        }
        with st.container(key=HIDDEN_KEY):
            mount(
                data,
                key=CHANNEL_KEY,
                on_request_change=_handle_request,
                on_stored_work_change=_handle_stored_work,
                on_files_missing_change=_handle_files_missing,
            )
            self._slots = {name: st.empty() for name in MESSAGE_SLOTS}

    def show(
        self, scene: Scene, frame_keys: dict[str, str] | None = None, replay_length: int = 0
    ) -> None:
        """Send a scene, which replaces the one that the browser shows.

        Args:
            scene: The figures and readouts.
            frame_keys: For each slider, and for "replay", the key of the frames that fit this
                scene. The browser ignores frames that were sent with any other key.
            replay_length: The number of frames in the replay of this scene's run.
        """
        self._frame_keys = frame_keys
        self.is_blank = False
        session = current_session()
        edits = session.settings.edits
        message = {
            "serial": time.time_ns() // 1000,  # It lets the browser ignore a scene that comes late.
            "answered_request": last_request_number(),
            "project_key": project_key(),
            "settings_key": self._settings_key,
            "frame_keys": frame_keys or {},
            "replay_length": replay_length,
            "can_undo": session.undo_stack.can_undo_by_hand,
            "theta_error": session.browser.theta_error,
            "has_edits": bool(edits),
            "min_line_number": min([0, *group_edits_by_line(edits)]),
            "figures": scene.figures,
            "readouts": scene.readouts,
            "is_quick": scene.is_quick,
        }
        self._send("scene", json.dumps(message))

    def has_shown(self, frame_keys: dict[str, str]) -> bool:
        """Return whether the latest scene of this rerun was sent with these frame keys."""
        return frame_keys == self._frame_keys

    def send_frames(self, name: str, serialized: str) -> None:
        """Send what `serialize_frames` has returned for the slider `name`, or for "replay"."""
        self._send("replay_frames" if name == "replay" else "slider_frames", serialized)

    def save_in_browser(self) -> None:
        """Send the user's work for the browser to store, unless this rerun has already done so."""
        if not self._saved_work_json:
            self._saved_work_json = _serialize_work()
            self._send("saved_work", self._saved_work_json)

    def save_again_in_browser(self) -> None:
        """Send the user's work once more, if it has changed since `save_in_browser`.

        It has its own slot, so that it cannot replace an unread message that carries the files.
        """
        work_json = _serialize_work()
        if work_json != self._saved_work_json:  # Streamlit refuses two identical elements
            self._send("saved_work_update", work_json)

    def _send(self, slot: str, message_json: str) -> None:
        """Send a message by mounting it in one of the `MESSAGE_SLOTS`."""
        with self._slots[slot]:
            mount({"kind": "message", "json": message_json})


def save_from_dialog() -> None:
    """Send the user's work for the browser to store, from a dialog.

    A change in a dialog reruns only the dialog, and so there is no `Channel`.
    """
    with st.container(key=f"{HIDDEN_KEY}-in-dialog"):
        mount({"kind": "message", "json": _serialize_work()}, key="save-from-dialog")


def serialize_frames(name: str, key: str, frames: Iterable[Frame]) -> str:
    """Return the JSON message that carries the frames of the slider `name`, or of "replay".

    The browser uses them only with a scene that has the same `key` among its frame keys.
    """
    frame_list = [
        {"value": frame.value, "patches": frame.patches, "readouts": frame.readouts}
        for frame in frames
    ]
    return json.dumps({"name": name, "frames": {"key": key, "list": frame_list}})


def last_request_number() -> int:
    """Return the number of the last request that this session has received, or 0."""
    number: int = current_session().browser.last_request.get("number", 0)
    return number


def project_key() -> str:
    """Return text that identifies the open project and its lesson.

    A widget ignores scenes with another key, so one file is never drawn while the next one loads.
    """
    session = current_session()
    return f"{session.project_key.name[:PROJECT_KEY_LENGTH]} {session.settings.lesson}"


def _serialize_work() -> str:
    """Return the JSON message that carries the user's work to static/storage.js."""
    return json.dumps(persistence.save_for_browser(current_session()))


def _handle_request() -> None:
    """Apply the browser's request to the session. Streamlit calls this before the rerun."""
    session = current_session()
    request = st.session_state[CHANNEL_KEY].get("request")
    events.apply_request(session, request, partial(scheduled_workspace, session))


def _handle_stored_work() -> None:
    """Restore the work that the browser has stored from an earlier session."""
    stored_work = st.session_state[CHANNEL_KEY].get("stored_work")
    has_query = bool(st.query_params)
    persistence.restore_from_browser(current_session(), stored_work, has_query)


def _handle_files_missing() -> None:
    """Have the project's files sent again, because the browser reports that it lacks some."""
    current_session().browser.sent_file_digests.clear()
