"""This module starts the dashboard for one person, reachable from this computer only.

The server learns how it was started from two environment variables.
"""

import os
from functools import cache
from pathlib import Path

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED, LOCAL, MB, Limits
from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import Source

IS_LOCAL_VARIABLE = "LOGREG_LOCAL"
FILE_VARIABLE = "LOGREG_FILE"
MAX_PORT = 65_535


def launch(port: int | None, file: Path | None) -> None:
    """Serve the dashboard until Ctrl+C is pressed. New sessions open `file`, if it is given."""
    # These are slow to import, and the server imports this module before it starts to listen.
    from logreg.session.project_file import is_project_file, read_project
    from logreg.ui.hosting.streamlit_internals import run_command_line

    if port is not None and not 0 <= port <= MAX_PORT:
        raise UserError("The port must be from 0 to {max_port}.", max_port=MAX_PORT)
    os.environ[IS_LOCAL_VARIABLE] = "1"
    os.environ[FILE_VARIABLE] = str(file or "")

    # A file that is missing or damaged is reported in the terminal, before the server starts.
    source = command_line_file()
    if source and is_project_file(source):
        read_project(source, LOCAL)

    options = {
        "server.address": "localhost",
        "server.maxUploadSize": LOCAL.file_bytes // MB,
        "server.showEmailPrompt": "false",
        "browser.gatherUsageStats": "false",
    }
    if port is not None:
        options["server.port"] = port
    flags = [f"--{name}={value}" for name, value in options.items()]
    run_command_line(["run", str(DASHBOARD_DIR / "app.py"), *flags])


def dashboard_limits() -> Limits:
    """Return the large limits if `launch` started this server, and otherwise the small ones.

    A deployment that runs `streamlit run app.py` is therefore safe with no configuration.
    """
    return LOCAL if os.environ.get(IS_LOCAL_VARIABLE) == "1" else HOSTED


def command_line_file() -> Source | None:
    """Return the file that was given to `launch`, or None if there was none."""
    path = os.environ.get(FILE_VARIABLE)
    if path and dashboard_limits() is LOCAL:
        return _read_into_memory(Path(path))
    return None


@cache
def _read_into_memory(path: Path) -> Source:
    """Read a file once for all sessions, or raise `UserError` if it is too large."""
    if path.is_file() and path.stat().st_size > LOCAL.file_bytes:
        raise UserError(
            "The file is over the limit of {megabytes:,g} MB.", megabytes=LOCAL.file_bytes / MB
        )
    return Source(path.name, Source.from_path(path).read())
