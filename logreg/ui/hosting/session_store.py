"""This module holds each user's `Session`, and frees it soon after they leave.

Streamlit keeps the state of a closed session until some later session closes. So that state holds
only a token, and the `Session` with the user's files is stored here under that token.
"""

import secrets
import threading
from collections.abc import Iterable
from typing import NamedTuple

import streamlit as st

from logreg.common.cache import Cache
from logreg.common.source import Source, total_size
from logreg.session.browser_state import IncomingLink
from logreg.session.query_link import (
    IFRAME_PARAMETER,
    SAMPLE_PARAMETER,
    SHARED_PARAMETER,
    STEP_PARAMETER,
    UPLOAD_PARAMETER,
    Query,
    read_query,
)
from logreg.session.samples import find_samples
from logreg.session.session import Session
from logreg.ui.hosting import streamlit_internals
from logreg.ui.hosting.launcher import command_line_file, dashboard_limits

MAX_LESSON_STEP_DIGITS = 2

# Both of these are keyed by token. A session has a timer while its browser is disconnected.
sessions: dict[str, Session] = {}
_release_timers: dict[str, threading.Timer] = {}


class _Connection(NamedTuple):
    """The names of a connected browser's session, in this store and in Streamlit."""

    token: str
    streamlit_session_id: str


def current_session() -> Session:
    """Return the session of the user who is being served. Create it if they have just arrived."""
    token = st.session_state.setdefault("token", secrets.token_hex())
    return sessions.get(token) or sessions.setdefault(token, _create_session())


def find_session_by_visit(visit_id: str | None) -> Session | None:
    """Return the session that the browser knows by this id, or None if there is none."""
    for session in list(sessions.values()):
        if session.browser.visit_id == visit_id:
            return session
    return None


def mark_connected() -> None:
    """Note that the current user's browser is connected, so that its disconnection is noticed."""
    _register_connection(st.session_state.token, streamlit_internals.current_streamlit_session_id())


def has_room(files: Iterable[Source]) -> bool:
    """Return whether the server can hold these files in addition to those of all sessions.

    Small files always fit, so that a few large ones cannot keep a whole class of students out.
    """
    limits = dashboard_limits()
    new_files = set(files)
    if total_size(new_files) > limits.large_file_bytes:
        _release_replaced_sessions()
    # The copies made with list() are safe while other threads change these dictionaries.
    held_files = {
        file
        for session in list(sessions.values())
        for project in list(session.projects.values())
        for file in list(project.files.values())
    }
    is_small = total_size(new_files - held_files) <= limits.large_file_bytes
    return is_small or total_size(new_files | held_files) <= limits.stored_file_bytes


def release_session(token: str, streamlit_session_id: str) -> None:
    """Remove a session from the store, and free the files that it and Streamlit hold for it."""
    _release_timers.pop(token, None)
    if session := sessions.pop(token, None):
        session.forget_files()  # The callbacks of Streamlit's widgets still refer to the session.
    streamlit_internals.remove_session_files(streamlit_session_id)


def _release_replaced_sessions() -> None:
    """Free the disconnected sessions whose work another session has restored.

    After a reload, the old session must not take up the room that the new one needs.
    """
    restored_visit_ids = {session.browser.resumed_visit_id for session in list(sessions.values())}
    for token in list(_release_timers):
        session = sessions.get(token)
        if session and session.browser.visit_id in restored_visit_ids:
            sessions.pop(token, None)
            session.forget_files()


def _create_session() -> Session:
    """Create a session that shows what the URL asks for, or else the command line's file."""
    limits = dashboard_limits()
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    session = Session(find_samples(), limits, Cache(limits.cache_bytes), has_room)
    session.browser.is_in_iframe = query.pop(IFRAME_PARAMETER, None) is not None
    if SHARED_PARAMETER in query:
        session.browser.incoming = IncomingLink(_lesson_step_in(query))

    wants_upload = not query or (UPLOAD_PARAMETER in query and SAMPLE_PARAMETER not in query)
    file = command_line_file() if wants_upload else None
    if file:
        session.open_upload(file)
    if query or not file:
        session.needs_page_switch = False
        session.open_query_link(read_query(query, session.samples))
    if not session.needs_page_switch:
        session.project.page = ""  # The URL's path decides the page.
    return session


def _lesson_step_in(query: Query) -> int:
    """Return the number of the lesson step that the URL's query names, or 0 if it names none."""
    text = query.get(STEP_PARAMETER, [""])[-1][:MAX_LESSON_STEP_DIGITS]
    return int(text) if text.isdecimal() else 0


def _start_release_timer(connection: _Connection) -> None:
    """Release a disconnected session after a delay, during which its browser may reconnect."""
    delay = st.get_option("server.disconnectedSessionTTL")
    timer = threading.Timer(delay, release_session, args=connection)
    timer.daemon = True
    _release_timers[connection.token] = timer
    timer.start()


@st.cache_resource(scope="session", on_release=_start_release_timer, show_spinner=False)
def _register_connection(token: str, streamlit_session_id: str) -> _Connection:
    """Cancel any pending release of the session, and arrange to hear of its next disconnection.

    Streamlit has no callback for that. But it empties a session's cache when the browser
    disconnects, and then passes this function's cached result to `on_release`.
    """
    if timer := _release_timers.pop(token, None):
        timer.cancel()
    return _Connection(token, streamlit_session_id)
