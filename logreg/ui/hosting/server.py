"""This module defines the parts of the web server that app.py hands to Streamlit.

It imports little, so that the server can listen at once. The large libraries load in a background
thread while the browser opens.
"""

import asyncio
import ctypes
import gc
import os
import platform
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

import streamlit as st
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from logreg.common.limits import HOSTED, LOCAL
from logreg.ui.hosting import assets, streamlit_internals
from logreg.ui.hosting.launcher import dashboard_limits

MAX_CONCURRENT_UPLOADS = 6
UPLOAD_SLOT_SECONDS = 20  # A slower upload goes on, but no longer counts towards that limit.
GC_THRESHOLD = 20_000  # This many allocations start a collection. Python's default is far fewer.
M_ARENA_MAX = -8  # This is the option of mallopt() that has the same name in glibc's malloc.h.


def _import_libraries() -> None:
    """Import all that the first page needs, and then tune the garbage collector."""
    import logreg.ui.train_updates  # noqa: F401

    # A full collection stops all users. It need not look through the libraries, or come often.
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)


_import_thread = threading.Thread(target=_import_libraries, daemon=True)


def run_app() -> None:
    """Show the page that the user is on. Streamlit calls this for every rerun."""
    _import_thread.join()
    from logreg.ui.page import navigate

    navigate()


def routes() -> list[Route]:
    """Return the URLs that we serve in addition to Streamlit's own."""
    base = streamlit_internals.base_url_path()
    return [
        Route(f"{base}/", assets.serve_index_page),
        Route(f"{base}/{assets.SCRIPTS_URL}/{{name}}", assets.serve_script),
        Route(f"{base}/{assets.FETCHED_FILE_URL}", _receive_fetched_file, methods=["POST"]),
    ]


def middleware() -> list[Middleware]:
    """Return the layers that every request passes through."""
    return [Middleware(_limit_concurrent_uploads)]


@asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Set the process up as the server starts, and clean up after it has stopped."""
    if dashboard_limits() is HOSTED:
        _tune_for_many_users()
    _import_thread.start()
    plotly_name = assets.PLOTLY_PATH.name
    threading.Thread(target=assets.gzipped_script, args=(plotly_name,), daemon=True).start()
    # Otherwise an upload of more than 1 MB passes through a temporary file.
    MultiPartParser.spool_max_size = 2 * LOCAL.file_bytes
    streamlit_internals.disable_external_ip_lookup()
    st.set_option("client.showErrorDetails", "none")  # A host may have overridden config.toml.

    url = streamlit_internals.server_url()
    print(f"logreg is at {url}. Ctrl+C stops it.", flush=True)
    if not st.get_option("server.headless"):
        streamlit_internals.open_browser(url)
    yield
    _import_thread.join()  # An import that outlives the interpreter ends in a traceback.


def _tune_for_many_users() -> None:
    """Limit the threads and memory pools of the native libraries. Call this before they load.

    They work for one user at a time, and each time on a new thread.
    """
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # Idle threads would spin, and slow the others.
    # Otherwise the allocators keep what each thread has freed, which doubles the peak memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


async def _receive_fetched_file(request: Request) -> Response:
    """Store a file that the browser has downloaded for a shared link, for its session to open.

    This needs no cookie, because only the user's own page knows the id of their visit.
    """
    await asyncio.to_thread(_import_thread.join)
    from logreg.ui.hosting.session_store import find_session_by_visit

    session = find_session_by_visit(request.headers.get("X-Visit"))
    link = session.browser.incoming if session else None
    if link is None or link.shared_link is None or not link.shared_link.address:
        return Response(status_code=HTTPStatus.FORBIDDEN)
    has_unknown_length = "Transfer-Encoding" in request.headers
    if has_unknown_length or _content_length(request.scope) > dashboard_limits().file_bytes:
        return Response(status_code=HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    link.fetched_file = await request.body()
    return Response(status_code=HTTPStatus.NO_CONTENT)


def _limit_concurrent_uploads(app: ASGIApp) -> ASGIApp:
    """Wrap `app` so that only a few large uploads arrive at once, and the others wait.

    This bounds the memory, because a large file is held whole before it can be refused.
    """
    upload_slots = asyncio.Semaphore(MAX_CONCURRENT_UPLOADS)

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _content_length(scope) <= dashboard_limits().large_file_bytes:
            await app(scope, receive, send)
            return
        async with upload_slots:
            upload = asyncio.ensure_future(app(scope, receive, send))
            await asyncio.wait([upload], timeout=UPLOAD_SLOT_SECONDS)
        await upload

    return handle_request


def _content_length(scope: Scope) -> int:
    """Return the number of bytes that an HTTP request declares for its body, or 0."""
    return int(Headers(scope=scope).get("Content-Length", 0))
