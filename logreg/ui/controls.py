"""Streamlit widgets for settings.

The session holds the true value of every setting. A widget is set to that value each time the
page's script runs, and reports a change back to the session through a callback.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from logreg.common.source import Source
from logreg.settings import SPECS
from logreg.ui import live
from logreg.ui.hosting.session_store import current_session
from logreg.ui.hosting.streamlit_internals import (
    Container,
    UploadedFile,
    lacks_xsrf_cookie,
    remove_uploaded_file,
)


def control(name: str, automatic_value: Any = None, **widget_options: Any) -> None:
    """Show the usual widget for a setting that is a number, a switch or one of fixed choices.

    A number shows `automatic_value` while its setting is None. A switch shows it whenever it is
    given. The `widget_options` are passed to Streamlit.
    """
    spec = SPECS[name]
    value = _current_value(name)
    if spec.choices:
        selectbox(name, spec.choices, **widget_options)
    elif spec.type is bool:
        shown = value if automatic_value is None else automatic_value
        st.toggle(spec.label, **_bind_setting(name, shown), **widget_options)
    else:
        shown = automatic_value if value is None else value
        st.number_input(
            spec.label,
            min_value=spec.type(spec.low),
            max_value=spec.type(spec.high),
            step=None if spec.increment is None else spec.type(spec.increment),
            format="%g" if spec.type is float else None,
            **_bind_setting(name, shown),
            **widget_options,
        )


def selectbox(
    name: str,
    options: Mapping[Any, str] | Sequence[str],
    automatic_value: Any = None,
    **widget_options: Any,
) -> None:
    """Show a drop-down list for a setting. `options` is a list of values, or their labels by value.

    It shows `automatic_value` while the setting is not one of the options.
    """
    labels = options if isinstance(options, Mapping) else {option: option for option in options}
    candidates = (_current_value(name), automatic_value)
    shown = next((value for value in candidates if value in labels), None)
    st.selectbox(
        SPECS[name].label,
        list(labels),
        format_func=labels.__getitem__,
        **_bind_setting(name, shown),
        **widget_options,
    )


def radio(name: str) -> None:
    """Show a setting's fixed choices as a row of radio buttons, with no visible label."""
    choices = SPECS[name].choices or {}
    st.radio(
        SPECS[name].label,
        list(choices),
        format_func=choices.__getitem__,
        horizontal=True,
        label_visibility="collapsed",
        **_bind_setting(name, _current_value(name)),
    )


def multiselect(
    name: str, options: Sequence[str], selected: Sequence[str], **widget_options: Any
) -> None:
    """Show a widget for a setting that lists several of `options`, with `selected` chosen."""
    binding = _bind_setting(name, list(selected))
    st.multiselect(SPECS[name].label, options, **binding, **widget_options)


def tabs(labels: Mapping[str, str], show_none_selected: bool = False) -> str:
    """Show a row of tabs with these labels by name, and return the name of the open one.

    Unlike with `st.tabs`, the caller computes the contents of the open tab only.
    """
    first_tab = next(iter(labels))
    tab_setting = current_session().settings.tab
    open_tab = tab_setting if tab_setting is not None and tab_setting in labels else first_tab

    def choose(tab: str) -> None:
        current_session().update_settings(tab=None if tab == first_tab else tab)

    st.segmented_control(
        "Show",
        list(labels),
        format_func=labels.__getitem__,
        required=True,
        label_visibility="collapsed",
        **bind(f"tabs-{first_tab}", None if show_none_selected else open_tab, choose),
    )
    return open_tab


def expander(label: str, is_needed: bool) -> Container:
    """Return an expander that is closed until `is_needed`, and after that never closes itself."""
    key = f"expanded-{label}"
    st.session_state[key] = is_needed or st.session_state.get(key, False)
    return st.expander(label, expanded=st.session_state[key])


def uploader(
    label: str, name: str, on_upload: Callable[[Source], None], **widget_options: Any
) -> None:
    """Show a file uploader that passes its file to `on_upload` and then empties itself.

    The session then holds the only copy, which lasts when the user goes to another page. `name`
    tells this uploader apart from the others.
    """
    counter_key = f"uploads-{name}"
    key = f"uploader-{name}-{st.session_state.setdefault(counter_key, 0)}"

    def hand_over_file() -> None:
        file = st.session_state[key]
        if isinstance(file, UploadedFile):
            on_upload(Source(file.name, file.getvalue()))
            st.session_state[counter_key] += 1  # a new key makes a new, empty widget
            remove_uploaded_file(file.file_id)

    st.file_uploader(label, key=key, on_change=hand_over_file, **widget_options)
    if lacks_xsrf_cookie():
        live.new_tab_link(uploader=name)


def bind(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Return the arguments that make a widget show `value`, and pass changes to `on_change`."""
    st.session_state[key] = value  # even if it is equal, since on another page the widget is new

    def report_change() -> None:
        nonlocal value
        # After a script run that was cut short, Streamlit calls back even with no change.
        if st.session_state[key] != value:
            value = st.session_state[key]
            on_change(value)

    return {"key": key, "on_change": report_change}


def bind_in_popover(key: str, value: Any, on_change: Callable[[Any], None]) -> dict[str, Any]:
    """Return the arguments of `bind` for a widget that is inside a popover.

    A widget in a closed popover misses a change made elsewhere, and then sends its old value back.
    So each such change makes a new widget, with a new serial number in its key.
    """
    serial = st.session_state.get(f"serial-{key}", 0)
    if st.session_state.get(f"{key}-{serial}", value) != value:
        serial += 1
    st.session_state[f"serial-{key}"] = serial
    return bind(f"{key}-{serial}", value, on_change)


def bind_attribute(key: str, owner: object, attribute: str) -> dict[str, Any]:
    """Return the arguments that make a widget show and set an attribute of `owner`."""
    return bind(key, getattr(owner, attribute), partial(setattr, owner, attribute))


def _current_value(name: str) -> Any:
    """Return the value of the named setting in the current session."""
    return getattr(current_session().settings, name)


def _bind_setting(name: str, shown: Any) -> dict[str, Any]:
    """Return the arguments that make a widget show `shown` and a setting's help, and change it."""
    binding = bind(name, shown, lambda value: current_session().update_settings(**{name: value}))
    return {"help": SPECS[name].help, **binding}
