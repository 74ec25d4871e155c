"""Streamlit widgets for settings. The visitor's `Settings` is the truth; widgets only mirror it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from logreg.common.source import Source
from logreg.settings import SPECS
from logreg.ui import live
from logreg.ui.hosting.session_store import current_session, drop_uploader_copy

STEPS = {
    "test_size": 0.05,
    "noise": 0.05,
    "balance": 0.05,
    "size": 10,
    "l1": 0.5,
    "l2": 0.5,
    "false_positive_cost": 1.0,
    "false_negative_cost": 1.0,
}


def bind(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and report changes to it."""
    st.session_state[key] = value  # even if equal: on another page, it is a new widget

    def report() -> None:
        nonlocal value
        if st.session_state[key] != value:  # after a run that was cut short, Streamlit calls anyway
            value = st.session_state[key]
            on_change(value)

    return {"key": key, "on_change": report}


def bind_in_popover(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """A closed one misses a change and sends its old value back, so a change makes a new widget."""
    serial = st.session_state.get(f"serial-{key}", 0)
    serial += st.session_state.get(f"{key}-{serial}", value) != value
    st.session_state[f"serial-{key}"] = serial
    return bind(f"{key}-{serial}", value, on_change)


def bind_attribute(key: str, owner: object, name: str) -> dict[str, Any]:
    return bind(key, getattr(owner, name), partial(setattr, owner, name))


def control(name: str, automatic_value: Any = None, **more: Any) -> None:
    """The plain widget for a number, a switch or one of a few fixed choices."""
    spec = SPECS[name]
    if spec.choices:
        selectbox(name, spec.choices, **more)
    elif spec.type is bool:
        arguments = _arguments(
            name, lambda value: value if automatic_value is None else automatic_value
        )
        st.toggle(spec.label, **arguments, **more)
    else:
        low, high = spec.type(spec.low), spec.type(spec.high)
        more |= {"step": STEPS.get(name), "format": "%g" if spec.type is float else None}
        arguments = _arguments(name, lambda value: automatic_value if value is None else value)
        st.number_input(spec.label, low, high, **arguments, **more)


def selectbox(
    name: str, options: Mapping[Any, str] | Sequence[str], automatic_value: Any = None, **more: Any
) -> None:
    """`worked_out` is what is shown while the setting is left to the data."""
    labels = options if isinstance(options, Mapping) else {each: each for each in options}
    value = getattr(current_session().settings, name)
    shown = next((each for each in (value, automatic_value) if each in labels), None)
    arguments = _arguments(name, lambda _: shown)
    st.selectbox(
        SPECS[name].label, list(labels), format_func=labels.__getitem__, **arguments, **more
    )


def radio(name: str) -> None:
    """In a row, with no label."""
    choices = SPECS[name].choices or {}
    st.radio(
        SPECS[name].label, list(choices), format_func=choices.__getitem__, horizontal=True,
        label_visibility="collapsed", **_arguments(name),
    )  # fmt: skip


def multiselect(name: str, options: Sequence[str], shown: Sequence[str], **more: Any) -> None:
    st.multiselect(SPECS[name].label, options, **_arguments(name, lambda _: list(shown)), **more)


def tabs(options: Mapping[str, str], show_none_selected: bool = False) -> str:
    """The name of the open tab. Unlike with `st.tabs`, the others are never worked out."""
    current, first = current_session().settings.tab, next(iter(options))
    chosen = current if current in options else first

    def choose(tab: str) -> None:
        current_session().update_settings(tab=None if tab == first else tab)

    st.segmented_control(
        "Show", list(options), format_func=options.__getitem__, required=True,
        label_visibility="collapsed",
        **bind(f"tabs-{first}", None if show_none_selected else chosen, choose),
    )  # fmt: skip
    return str(chosen)


def expander(label: str, is_needed: bool) -> DeltaGenerator:
    """Out of a first visit's way. Once it has been needed, it does not fold itself again."""
    key = f"unfolded-{label}"
    st.session_state[key] = is_needed or st.session_state.get(key, False)
    return st.expander(label, st.session_state[key])


def uploader(label: str, name: str, take: Callable[[Source], None], **more: Any) -> None:
    """Hands the file over and empties itself, so the file is held once and outlives the page."""
    serial = st.session_state.setdefault(f"uploads-{name}", 0)
    key = f"uploader-{name}-{serial}"

    def on_change() -> None:
        if isinstance(file := st.session_state[key], UploadedFile):
            take(Source(file.name, file.getvalue()))
            st.session_state[f"uploads-{name}"] += 1
            drop_uploader_copy(file.file_id)

    st.file_uploader(label, key=key, on_change=on_change, **more)
    if st.get_option("server.enableXsrfProtection") and "_streamlit_xsrf" not in st.context.cookies:
        live.new_tab_link(uploader=name)


def _arguments(name: str, shown: Callable[[Any], Any] = lambda value: value) -> dict[str, Any]:
    value = shown(getattr(current_session().settings, name))
    binding = bind(name, value, lambda new: current_session().update_settings(**{name: new}))
    return {"help": SPECS[name].help, **binding}
