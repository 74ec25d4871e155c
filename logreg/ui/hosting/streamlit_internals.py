"""This module holds every use of Streamlit's private API, so check it after each upgrade.

The rest of the dashboard uses only `import streamlit as st`. What the browser knows about
Streamlit's page is in ui/live/static/streamlit.js and in the CSS files beside it.
"""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit import cli_util, net_util
from streamlit.delta_generator import DeltaGenerator
from streamlit.file_util import get_static_dir
from streamlit.runtime import Runtime
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile as _UploadedFile
from streamlit.url_util import make_url_path
from streamlit.web.server.server_util import get_display_address, get_url

# These are the types that `st.container` and `st.file_uploader` return.
Container = DeltaGenerator
UploadedFile = _UploadedFile

XSRF_COOKIE = "_streamlit_xsrf"
MAIN_AREA_SELECTOR = '[data-testid="stMainBlockContainer"]'


def run_command_line(arguments: Sequence[str]) -> None:
    """Run the `streamlit` command in this process, and return when Ctrl+C stops it."""
    from click import Abort
    from streamlit.web import cli

    try:
        cli.main(list(arguments), "streamlit", standalone_mode=False)
    except Abort:
        return


def base_url_path() -> str:
    """Return the path under which the app is served, such as "/stats", or "" for the root."""
    return make_url_path(st.get_option("server.baseUrlPath"), "").rstrip("/")


def server_url() -> str:
    """Return the URL at which a browser on this computer finds the app."""
    return get_url(get_display_address(st.get_option("server.address") or "localhost"))


def open_browser(url: str) -> None:
    cli_util.open_browser(url)


def disable_external_ip_lookup() -> None:
    """Stop Streamlit from asking an outside service for this server's address.

    It would otherwise do so whenever a request comes from another site.
    """
    vars(net_util)["get_external_ip"] = lambda: None


def read_index_html() -> str:
    """Return the HTML page that starts Streamlit's own JavaScript."""
    return Path(get_static_dir(), "index.html").read_text(encoding="utf-8")


def script_on_connection(javascript: str) -> str:
    """Return a script tag for that page, which runs `javascript` once Streamlit is connecting."""
    return f"""<script>
      new MutationObserver((_, observer) => {{
        observer.disconnect();
        {javascript}
      }}).observe(root, {{ subtree: true, attributeFilter: ["data-test-connection-state"] }});
    </script>"""


def current_streamlit_session_id() -> str:
    """Return Streamlit's id of the session that is being served, or "" outside a rerun."""
    context = get_script_run_ctx()
    return context.session_id if context else ""


def stop_if_superseded() -> None:
    """Stop this rerun, by raising Streamlit's own exception, if a newer one has been requested.

    Streamlit checks for that whenever `st.session_state` is read, so any key will do.
    """
    st.session_state.get("token")


def lacks_xsrf_cookie() -> bool:
    """Return whether Streamlit would refuse this browser's uploads for lack of its cookie."""
    is_required = st.get_option("server.enableXsrfProtection")
    return bool(is_required) and XSRF_COOKIE not in st.context.cookies


def remove_uploaded_file(file_id: str) -> None:
    """Free Streamlit's copy of an upload, which it would otherwise hold until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)


def remove_session_files(streamlit_session_id: str) -> None:
    """Free the uploads and downloads that Streamlit holds for one of its sessions."""
    if not Runtime.exists():
        return
    runtime = Runtime.instance()
    runtime.uploaded_file_mgr.remove_session_files(streamlit_session_id)
    runtime.media_file_mgr.clear_session_refs(streamlit_session_id)
    runtime.media_file_mgr.remove_orphaned_files()
