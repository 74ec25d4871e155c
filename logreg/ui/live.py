"""The parts of a page that the browser keeps up to date in place; static/ holds their code.

Charts and readouts are empty slots, filled by name from the `Scene` that a `Channel` sends. A
slider's value comes back as a request, which the next scene answers.
"""

import hashlib
import json
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly
import streamlit as st
from streamlit.components.v1 import declare_component

from logreg.charts.figure import Figure
from logreg.data.edits import by_line
from logreg.settings import BY_HAND, SPECS
from logreg.specs import allowed_numbers
from logreg.ui import acts, keeping
from logreg.ui.store import visitor
from logreg.views import markup
from logreg.views.scene import Frame, Scene

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(plotly.__file__).with_name("package_data")
KEEP_ZOOM = ("learning_rate", "iterations", "l2", "l1", "solver", "threshold", "tab", *BY_HAND)
# One promise serves all parts, so that what is sent while the scripts load keeps its order.
LOADER = """export default async (component) => {
  const main = await (window["FOLDER"] ??= import(new URL("FOLDER/main.js", document.baseURI)));
  return main.render(component);
}"""


def chart(name: str, label: str, height: int | str, figure: Figure | None = None) -> None:
    """Every chart goes through here, with a `figure` or the scene's. `height` may be CSS."""
    plotly_url = f"{_url(PLOTLY)}/plotly.min.js"
    _part(
        "chart", name, height, label=label, figure=figure, plotly=plotly_url, subject=_subject(),
        zoom=visitor().project.fingerprint(*KEEP_ZOOM),
    )  # fmt: skip


def readout(name: str, height: int = 0) -> None:
    _part("readout", name, height, subject=_subject())


def player() -> None:
    _part("player", "replay", 0)


def tools() -> None:
    _part("tools", "tools", 0, subject=_subject())


def weights() -> None:
    _part("weights", "theta", 0, subject=_subject())


def unkept_notice() -> None:
    """Says so if the browser has no room for a file."""
    _part("unkept", "unkept", 0)


def copier(name: str, html: str, text: str) -> None:
    data = {"kind": "copier", "name": name, "html": html, "text": text, "heard": _heard()}
    _mount(data, key=f"copier-{name}", width="content")


def slider(name: str, values: Sequence[float], value: float, automatic: bool | None = None) -> None:
    """`automatic` says whether `value` was chosen from the data, for a setting that can be."""
    spec = SPECS[name]
    _part(
        "slider", name, 0, label=spec.label, help=spec.help, values=list(values), value=value,
        automatic=automatic, low=spec.low, high=spec.high, whole=spec.type is int,
        allowed=allowed_numbers(spec), heard=_heard(),
    )  # fmt: skip


class Channel:
    """Carries requests from the browser, and scenes and frames to it."""

    def __init__(self) -> None:
        self._view = visitor().project.fingerprint("tab")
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
            "can_undo": bool(visitor().before_hands),
            "refusal": visitor().browser.refusal,
            "is_edited": bool(edits := visitor().settings.edits),
            "lowest_line": min([0, *by_line(edits)]),
        }
        self._send("scene", json.dumps(message | vars(scene)))

    def keep(self) -> None:
        self._send("keep", json.dumps(keeping.to_keep(visitor())))

    def send_frames(self, name: str, packed: str) -> None:
        self._send("replay" if name == "replay" else "slider", packed)

    def _send(self, slot: str, text: str) -> None:
        with self._slots[slot]:
            _mount({"kind": "message", "json": text})


def pack(name: str, key: str, frames: Iterable[Frame]) -> str:
    """The frames of a slider, or of "replay", ready for `Channel.send_frames`."""
    listed = [vars(frame) for frame in frames]
    return json.dumps({"name": name, "frames": {"key": key, "list": listed}})


def _take_request() -> None:
    """One that comes ahead of the work that it is for is left unheard, so it is sent again."""
    request, current = st.session_state.link.get("request"), visitor()
    if not isinstance(request, dict) or not current.browser.holds(request.get("visit")):
        return
    if request.get("number") != _heard():
        current.browser.request = request
        changes = request.get("changes", {})
        current.browser.wants_replay |= "replay" in changes
        if changes := {name: value for name, value in changes.items() if name in SPECS}:
            current.update(**changes)
        acts.take(current, request.get("acts", []))


def _take_kept() -> None:
    keeping.resume(visitor(), st.session_state.link.get("kept"), bool(st.query_params))


def _take_lacking() -> None:
    visitor().browser.files_sent.clear()


def _heard() -> Any:
    """The number of the browser's last request."""
    return visitor().browser.request.get("number", 0)


def _part(kind: str, name: str, height: int | str, **data: Any) -> None:
    size = {"height": height} if kind == "chart" and isinstance(height, int) else {}
    _mount({"kind": kind, "name": name, "height": height, **data}, key=f"{kind}-{name}", **size)


def _mount(data: dict[str, Any], **options: Any) -> None:
    if "component" not in st.session_state:  # registered with whichever runtime serves this session
        st.session_state.component = st.components.v2.component(
            "logreg", js=LOADER.replace("FOLDER", _url(STATIC)), isolate_styles=False
        )
    st.session_state.component(data=data, **options)


def _subject() -> str:
    """Tells one file's scenes from another's, which must not be drawn while the new one loads."""
    return f"{visitor().key[1][:20]} {visitor().settings.lesson}"


@st.cache_resource(show_spinner=False)
def _url(folder: Path) -> str:
    """Serves a folder. The name changes with its files, so browsers may keep them for good."""
    scripts = b"".join(path.read_bytes() for path in sorted(folder.glob("*.js")))
    version = hashlib.sha256(scripts).hexdigest()[:10]
    return f"component/{declare_component(f'files_{version}', path=folder).name}"


@cache
def stylesheet() -> str:
    own = (path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.css")))
    return markup.stylesheet() + "".join(own)
