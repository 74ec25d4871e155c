"""What the server does around the pages. It imports little, so that it can listen at once."""

import asyncio
import ctypes
import gc
import os
import platform
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit import cli_util, net_util
from streamlit.url_util import make_url_path
from streamlit.web.server.server_util import get_display_address, get_url

from logreg.common.limits import HOSTED, LOCAL
from logreg.ui.hosting import assets
from logreg.ui.hosting.launcher import dashboard_limits

MOST_UPLOADING, UPLOAD_SECONDS = 6, 20
M_ARENA_MAX = -8  # as in malloc.h


def _load() -> None:
    import logreg.ui.train_updates  # noqa: F401

    # A full collection stops all visitors. It need not look through the libraries, or come often.
    gc.freeze()
    gc.set_threshold(20_000)


_loading = threading.Thread(target=_load, daemon=True)


def run_app() -> None:
    _loading.join()
    from logreg.ui.page import navigate

    navigate()


def routes() -> list[Route]:
    home = make_url_path(st.get_option("server.baseUrlPath"), "").rstrip("/")
    return [
        Route(f"{home}/", assets.front_page),
        Route(f"{home}/{assets.SCRIPTS_URL}/{{name}}", assets.script),
        Route(f"{home}/{assets.FETCHED_FILE_URL}", _receive_fetched, methods=["POST"]),
    ]


def middleware() -> list[Middleware]:
    return [Middleware(_few_uploads_at_once)]


async def _receive_fetched(request: Request) -> Response:
    """It needs no cookie: only the visitor's own page knows the name of their visit."""
    await asyncio.to_thread(_loading.join)
    from logreg.ui.hosting.session_store import sessions

    visit = request.headers.get("X-Visit")
    links = (
        own.browser.incoming for own in list(sessions.values()) if own.browser.visit_id == visit
    )
    if (link := next(links, None)) is None or not (link.shared_link and link.shared_link.address):
        return Response(status_code=403)
    if (
        "Transfer-Encoding" in request.headers
        or _size(request.scope) > dashboard_limits().file_bytes
    ):
        return Response(status_code=413)
    link.fetched_file = await request.body()
    return Response(status_code=204)


def _few_uploads_at_once(app: ASGIApp) -> ASGIApp:
    """A large file is held whole before it can be refused. A slow one gives up its place."""
    places = asyncio.Semaphore(MOST_UPLOADING)

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _size(scope) <= dashboard_limits().large_file_bytes:
            return await app(scope, receive, send)
        async with places:
            upload = asyncio.ensure_future(app(scope, receive, send))
            await asyncio.wait([upload], timeout=UPLOAD_SECONDS)
        return await upload

    return call


def _size(scope: Scope) -> int:
    return int(Headers(scope=scope).get("Content-Length", 0))


def _prepare_for_many() -> None:
    """Before the libraries load. They work for one visitor at a time, each on a new thread."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # or idle threads spin, and slow the others down
    # Otherwise the allocators keep what each thread has freed, which doubles the peak.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    """The libraries load while the browser opens."""
    if dashboard_limits() is HOSTED:
        _prepare_for_many()
    _loading.start()
    threading.Thread(target=assets.compressed, args=(assets.PLOTLY_PATH.name,), daemon=True).start()
    # Otherwise an upload of more than 1 MB passes through a temporary file.
    MultiPartParser.spool_max_size = 2 * LOCAL.file_bytes
    # Otherwise a request from another site makes Streamlit ask an outside service for our address.
    vars(net_util)["get_external_ip"] = lambda: None
    st.set_option("client.showErrorDetails", "none")  # a host may override config.toml
    url = get_url(get_display_address(st.get_option("server.address") or "localhost"))
    print(f"logreg is at {url}. Ctrl+C stops it.", flush=True)
    if not st.get_option("server.headless"):
        cli_util.open_browser(url)
    yield
    _loading.join()  # an import that outlives the interpreter ends in a traceback
