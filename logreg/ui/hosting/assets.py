"""The scripts that the browser loads: ours, and Plotly's from the installed package."""

import gzip
import hashlib
from functools import cache
from pathlib import Path

import plotly
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from streamlit.file_util import get_static_dir

from logreg.common.paths import PACKAGE_DIR

STATIC_DIR = PACKAGE_DIR / "ui" / "static"
PLOTLY_PATH = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
SCRIPTS = {path.name: path.read_bytes() for path in (*sorted(STATIC_DIR.glob("*.js")), PLOTLY_PATH)}
# The name changes with the scripts, so browsers may keep them for good.
SCRIPTS_URL = "scripts/" + hashlib.sha256(b"".join(SCRIPTS.values())).hexdigest()[:10]
FETCHED_FILE_URL = "inbox"  # where they post a file that a link has had them fetch
# One promise serves all parts, so that what is sent while the scripts load keeps its order.
LOAD_SCRIPTS_JS = f"""
  window.plotlyLoaded ??= new Promise((onload, onerror) => document.head.append(Object.assign(
    document.createElement("script"), {{ src: "{SCRIPTS_URL}/{PLOTLY_PATH.name}", onload, onerror }})));
  window["{SCRIPTS_URL}"] ??= import(new URL("{SCRIPTS_URL}/main.js", document.baseURI));"""
# Plotly is slow to start, and the browser is idle while it waits for the server's first answer.
LOAD_ON_CONNECTION = f"""<script>new MutationObserver((_, own) => {{ own.disconnect(); {LOAD_SCRIPTS_JS} }})
  .observe(root, {{ subtree: true, attributeFilter: ["data-test-connection-state"] }})</script>"""


def front_page(_: Request) -> Response:
    """Streamlit's own, which would load our scripts only once it had laid out our parts."""
    html = Path(get_static_dir(), "index.html").read_text(encoding="utf-8")
    html = html.replace("</body>", LOAD_ON_CONNECTION + "</body>")
    return HTMLResponse(html, headers={"Cache-Control": "no-cache"})


def script(request: Request) -> Response:
    if (name := request.path_params["name"]) not in SCRIPTS:
        return Response(status_code=404)
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    body = SCRIPTS[name]
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body, headers["Content-Encoding"] = compressed(name), "gzip"
    return Response(body, headers=headers, media_type="text/javascript")


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(SCRIPTS[name], 6)
