"""The parts of a page that the browser keeps up to date in place; static/ holds their code.

Charts and readouts are empty slots, filled by name from the `Scene` that a `Channel` sends. A
slider's value comes back as a request, which the next scene answers.
"""

import json
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import streamlit as st

from logreg.charts.figure import Figure
from logreg.data.edits import group_edits_by_line
from logreg.session import events, persistence
from logreg.session.browser_state import IncomingLink
from logreg.settings import BY_HAND_SETTINGS, SPECS
from logreg.settings.spec import describe_allowed_numbers
from logreg.ui.hosting import assets
from logreg.ui.hosting.session_store import current_session
from logreg.views import markup
from logreg.views.scene import Frame, Scene

KEEP_ZOOM = (
    "learning_rate",
    "iterations",
    "l2",
    "l1",
    "solver",
    "threshold",
    "tab",
    *BY_HAND_SETTINGS,
)
RENDER = f"""export default async (component) => {{
  {assets.LOAD_SCRIPTS_JS} return (await window["{assets.SCRIPTS_URL}"]).render(component);
}}"""


def chart(name: str, label: str, height: int | str, figure: Figure | None = None) -> None:
    """Every chart goes through here, with a `figure` or the scene's. `height` may be CSS."""
    _part(
        "chart", name, height, label=label, figure=figure, subject=_subject(),
        zoom=current_session().project.fingerprint(*KEEP_ZOOM),
    )  # fmt: skip


def readout(name: str, height: int = 0) -> None:
    _part("readout", name, height, subject=_subject())


def replay_controls() -> None:
    _part("player", "replay", 0)


def toolbar() -> None:
    _part("tools", "tools", 0, subject=_subject())


def theta_input() -> None:
    _part("weights", "theta", 0, subject=_subject())


def storage_warning() -> None:
    """Says so if the browser has no room for a file."""
    _part("unkept", "unkept", 0)


def new_tab_link(uploader: str = "") -> None:
    """In a frame, a link to the same page outside it. Beside an `uploader`, only if that fails."""
    data = {
        "kind": "outside",
        "name": uploader,
        "step": current_session().project.lesson.step_number,
    }
    _mount(data, key=f"outside-{uploader}", width="stretch" if uploader else "content")


def link_loader(link: IncomingLink) -> None:
    own = current_session()
    _part(
        "incoming", "fragment", 0, visit=own.browser.visit_id, error=link.error, inbox=assets.FETCHED_FILE_URL,
        address=link.shared_link.address if link.shared_link else "", most_bytes=own.limits.file_bytes,
    )  # fmt: skip


def copy_button(name: str, html: str, text: str, in_dialog: bool = False) -> None:
    heard = None if in_dialog else _heard()  # a request would lay the dialog out afresh
    data = {"kind": "copier", "name": name, "html": html, "text": text, "heard": heard}
    _mount(data, key=f"copier-{name}", width="content")


def save_from_dialog() -> None:
    """For what changes in a dialog, when the page and its `Channel` are not run."""
    _mount(
        {"kind": "message", "json": json.dumps(persistence.save_for_browser(current_session()))},
        key="keep-again",
    )


def slider(name: str, values: Sequence[float], value: float, automatic: bool | None = None) -> None:
    """`automatic` says whether `value` was chosen from the data, for a setting that can be."""
    spec = SPECS[name]
    _part(
        "slider", name, 0, label=spec.label, help=spec.help, values=list(values), value=value,
        automatic=automatic, low=spec.low, high=spec.high, whole=spec.type is int,
        allowed=describe_allowed_numbers(spec), heard=_heard(),
    )  # fmt: skip


class Channel:
    """Carries requests from the browser, and scenes and frames to it."""

    def __init__(self) -> None:
        self._view = current_session().project.fingerprint("tab")
        link = {"kind": "link", "view": self._view, "heard": _heard()}
        with st.container(key="offstage"):
            _mount(
                link, key="link", on_request_change=_take_request, on_kept_change=_take_kept,
                on_lacking_change=_take_lacking,
            )  # fmt: skip
            self._slots = {name: st.empty() for name in ("scene", "slider", "replay", "keep")}
        self._keys: dict[str, str] | None = None
        self.is_blank = True

    def has_shown(self, keys: dict[str, str]) -> bool:
        return keys == self._keys

    def show(
        self, scene: Scene, keys: dict[str, str] | None = None, replay_length: int = 0
    ) -> None:
        """Frames are used only while `keys` holds the key that they were sent with."""
        self._keys, self.is_blank = keys, False
        message = {
            "serial": time.time_ns() // 1000,
            "answers": _heard(),
            "subject": _subject(),
            "view": self._view,
            "keys": keys or {},
            "replay_length": replay_length,
            "can_undo": bool(current_session().before_hands),
            "refusal": current_session().browser.theta_error,
            "is_edited": bool(edits := current_session().settings.edits),
            "lowest_line": min([0, *group_edits_by_line(edits)]),
            "figures": scene.figures,
            "readouts": scene.readouts,
            "is_quick": scene.is_quick,
        }
        self._send("scene", json.dumps(message))

    def save_in_browser(self) -> None:
        """Once for each run."""
        if "keep" in self._slots:
            self._send("keep", json.dumps(persistence.save_for_browser(current_session())))
            del self._slots["keep"]

    def send_frames(self, name: str, packed: str) -> None:
        self._send("replay" if name == "replay" else "slider", packed)

    def _send(self, slot: str, text: str) -> None:
        with self._slots[slot]:
            _mount({"kind": "message", "json": text})


def serialize_frames(name: str, key: str, frames: Iterable[Frame]) -> str:
    """The frames of a slider, or of "replay", ready for `Channel.send_frames`."""
    listed = [
        {"value": frame.value, "patches": frame.patches, "readouts": frame.readouts}
        for frame in frames
    ]
    return json.dumps({"name": name, "frames": {"key": key, "list": listed}})


def _take_request() -> None:
    """One that comes ahead of the work that it is for is left unheard, so it is sent again."""
    request, current = st.session_state.link.get("request"), current_session()
    if not isinstance(request, dict) or not current.browser.has_work_of(request.get("visit")):
        return
    if request.get("number") != _heard():
        current.browser.last_request, current.browser.is_waiting_for_answer = request, True
        changes = request.get("changes", {})
        current.browser.wants_replay |= "replay" in changes
        if changes := {name: value for name, value in changes.items() if name in SPECS}:
            current.update_settings(**changes)
        events.apply_events(current, request.get("acts", []))


def _take_kept() -> None:
    persistence.restore_from_browser(
        current_session(), st.session_state.link.get("kept"), bool(st.query_params)
    )


def _take_lacking() -> None:
    current_session().browser.sent_file_digests.clear()


def _heard() -> Any:
    """The number of the browser's last request."""
    return current_session().browser.last_request.get("number", 0)


def _part(kind: str, name: str, height: int | str, **data: Any) -> None:
    size = {"height": height} if kind == "chart" and isinstance(height, int) else {}
    _mount({"kind": kind, "name": name, "height": height, **data}, key=f"{kind}-{name}", **size)


def _mount(data: dict[str, Any], **options: Any) -> None:
    if "component" not in st.session_state:  # registered with whichever runtime serves this session
        st.session_state.component = st.components.v2.component(
            "logreg", js=RENDER, isolate_styles=False
        )
    st.session_state.component(data=data, **options)


def _subject() -> str:
    """Tells one file's scenes from another's, which must not be drawn while the new one loads."""
    return f"{current_session().project_key[1][:20]} {current_session().settings.lesson}"


@cache
def stylesheet() -> str:
    own = (path.read_text(encoding="utf-8") for path in sorted(assets.STATIC_DIR.glob("*.css")))
    return markup.stylesheet() + "".join(own)
