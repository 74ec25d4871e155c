"""This module serves the browser's scripts: ours, and Plotly's from the installed package."""

import gzip
import hashlib
from functools import cache
from pathlib import Path

import plotly
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from logreg.common.paths import PACKAGE_DIR
from logreg.ui.hosting import streamlit_internals

STATIC_DIR = PACKAGE_DIR / "ui" / "live" / "static"
PLOTLY_PATH = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
SCRIPTS = {path.name: path.read_bytes() for path in (*sorted(STATIC_DIR.glob("*.js")), PLOTLY_PATH)}

# This URL changes whenever a script does, so browsers may cache the scripts for good.
SCRIPTS_URL = "scripts/" + hashlib.sha256(b"".join(SCRIPTS.values())).hexdigest()[:10]
CACHE_FOR_A_YEAR = "public, max-age=31536000, immutable"
GZIP_LEVEL = 6  # This is zlib's usual balance of size and time.

# The browser posts a file here after it has downloaded it for a shared link.
FETCHED_FILE_URL = "inbox"

# This JavaScript starts to load Plotly and main.js, unless it has done so before. All mounts of the
# component wait for the same promise, so messages that arrive in the meantime keep their order.
LOAD_SCRIPTS_JS = f"""
  window.plotlyLoaded ??= new Promise((onload, onerror) => {{
    const script = document.createElement("script");
    Object.assign(script, {{ src: "{SCRIPTS_URL}/{PLOTLY_PATH.name}", onload, onerror }});
    document.head.append(script);
  }});
  window["{SCRIPTS_URL}"] ??= import(new URL("{SCRIPTS_URL}/main.js", document.baseURI));"""


def serve_index_page(_request: Request) -> Response:
    """Return Streamlit's HTML page, changed so that it loads our scripts early.

    Plotly is slow to start, and the browser is idle while it waits for the server's first answer.
    Streamlit's own page would load the scripts only once it had laid out our widgets.
    """
    loader = streamlit_internals.script_on_connection(LOAD_SCRIPTS_JS)
    html = streamlit_internals.read_index_html().replace("</body>", loader + "</body>")
    return HTMLResponse(html, headers={"Cache-Control": "no-cache"})


def serve_script(request: Request) -> Response:
    """Return the script that the URL names, compressed if the browser accepts that."""
    name = request.path_params["name"]
    if name not in SCRIPTS:
        return Response(status_code=404)
    headers = {"Cache-Control": CACHE_FOR_A_YEAR, "Vary": "Accept-Encoding"}
    body = SCRIPTS[name]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body = gzipped_script(name)
        headers["Content-Encoding"] = "gzip"
    return Response(body, headers=headers, media_type="text/javascript")


@cache
def gzipped_script(name: str) -> bytes:
    """Return one of `SCRIPTS` compressed with gzip. Each is compressed only once."""
    return gzip.compress(SCRIPTS[name], GZIP_LEVEL)
