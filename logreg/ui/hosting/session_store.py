"""Holds each visitor's work, and frees it soon after they leave.

Streamlit keeps a closed session until some later one closes, so a session holds only a token.
"""

import secrets
import threading
from collections.abc import Iterable

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

from logreg.common.cache import Cache
from logreg.common.source import Source, total_size
from logreg.session.browser_state import IncomingLink
from logreg.session.query_link import (
    IFRAME_PARAMETER,
    SAMPLE_PARAMETER,
    SHARED_PARAMETER,
    STEP_PARAMETER,
    UPLOAD_PARAMETER,
    read_query,
)
from logreg.session.samples import find_samples
from logreg.session.session import Session
from logreg.ui.hosting.launcher import command_line_file, dashboard_limits

sessions: dict[str, Session] = {}  # by token
_leaving: dict[str, threading.Timer] = {}


def current_session() -> Session:
    """The current one. A new visitor starts from the link that they came by."""
    token = st.session_state.setdefault("token", secrets.token_hex())
    return sessions.get(token) or sessions.setdefault(token, _arrival())


def mark_connected() -> None:
    context = get_script_run_ctx()
    _connection(st.session_state.token, context.session_id if context else "")


def has_room(files: Iterable[Source]) -> bool:
    """Small files always fit, so that large ones cannot keep a class out."""
    limits, new = dashboard_limits(), set(files)
    if total_size(new) > limits.large_file_bytes:
        _release_resumed()
    projects = [each for own in list(sessions.values()) for each in list(own.projects.values())]
    held = {each for project in projects for each in list(project.files.values())}
    return (
        total_size(new - held) <= limits.large_file_bytes
        or total_size(new | held) <= limits.stored_file_bytes
    )


def drop_uploader_copy(file_id: str) -> None:
    """Streamlit would keep every file that a visitor ever uploaded until their session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def release_session(token: str, session: str) -> None:
    _leaving.pop(token, None)
    if gone := sessions.pop(token, None):
        gone.forget_files()  # the session's callbacks still refer to it
    if Runtime.exists():
        runtime = Runtime.instance()
        runtime.uploaded_file_mgr.remove_session_files(session)
        runtime.media_file_mgr.clear_session_refs(session)
        runtime.media_file_mgr.remove_orphaned_files()


def _release_resumed() -> None:
    """After a reload, the visit that has ended must not take the room of the one that goes on."""
    resumed = {own.browser.resumed_visit_id for own in list(sessions.values())}
    for token in list(_leaving):
        if (own := sessions.get(token)) and own.browser.visit_id in resumed:
            sessions.pop(token, own).forget_files()


def _arrival() -> Session:
    limits, query = dashboard_limits(), {n: st.query_params.get_all(n) for n in st.query_params}
    new = Session(find_samples(), limits, Cache(limits.cache_bytes), has_room)
    new.browser.is_in_iframe = query.pop(IFRAME_PARAMETER, None) is not None
    if SHARED_PARAMETER in query:
        step = query.get(STEP_PARAMETER, [""])[-1][:2]
        new.browser.incoming = IncomingLink(int(step) if step.isdecimal() else 0)
    source = (
        None
        if SAMPLE_PARAMETER in query or (query and UPLOAD_PARAMETER not in query)
        else command_line_file()
    )
    if source:
        new.open_upload(source)
    if query or not source:
        new.needs_page_switch = False
        new.open_query_link(read_query(query, new.samples))
    new.project.page = new.project.page if new.needs_page_switch else ""
    return new


def _on_disconnection(names: tuple[str, str]) -> None:
    timer = threading.Timer(st.get_option("server.disconnectedSessionTTL"), release_session, names)
    timer.daemon, _leaving[names[0]] = True, timer
    timer.start()


# Streamlit empties a session's cache when its browser disconnects.
@st.cache_resource(scope="session", on_release=_on_disconnection, show_spinner=False)
def _connection(token: str, session: str) -> tuple[str, str]:
    if timer := _leaving.pop(token, None):
        timer.cancel()
    return token, session
