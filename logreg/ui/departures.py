"""Frees a visitor's files soon after they leave.

Streamlit drops a closed session only when a later one closes, and never the first, whose objects
are frozen at start-up. This is the one place that reaches into its runtime.
"""

import gc
import threading
import time
from collections.abc import Callable

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx

ROUNDS_PER_GRACE_PERIOD = 10

_watched: dict[str, tuple[Callable[[], None], float]] = {}  # session -> what to call, last seen


def watch(forget: Callable[[], None]) -> None:
    """Calls `forget` once the current visitor has been gone too long to reconnect."""
    context = get_script_run_ctx()
    if context is None or not Runtime.exists():
        return
    state = context.session_state._state

    def release() -> None:
        forget()
        state._new_widget_state.widget_metadata.clear()  # callbacks can refer to the file too
        state.clear()

    _watched[context.session_id] = release, time.monotonic()
    _start_patrol()


def drop_uploader_copy(file_id: str) -> None:
    """Streamlit would keep every file that a visitor ever uploaded until their session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


@st.cache_resource(show_spinner=False)
def _start_patrol() -> None:
    grace = float(st.get_option("server.disconnectedSessionTTL"))
    threading.Thread(target=_patrol, args=(Runtime.instance(), grace), daemon=True).start()


def _patrol(runtime: Runtime, grace: float) -> None:
    pause = max(grace / ROUNDS_PER_GRACE_PERIOD, 0.1)
    while True:
        time.sleep(pause)
        release_departed(runtime, grace + pause)  # they were last seen up to a round before leaving
        gc.collect()


def release_departed(runtime: Runtime, grace: float) -> None:
    for session, (release, seen) in list(_watched.items()):
        if runtime.is_active_session(session):
            _watched[session] = release, time.monotonic()
        elif time.monotonic() - seen > grace:
            del _watched[session]
            release()
            runtime.uploaded_file_mgr.remove_session_files(session)
            runtime.media_file_mgr.clear_session_refs(session)
            runtime.media_file_mgr.remove_orphaned_files()
