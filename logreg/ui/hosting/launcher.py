"""Starts the dashboard for one person, on this computer only."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED, LOCAL, MB, Limits
from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import Source

LOCAL_VARIABLE, FILE_VARIABLE = "LOGREG_LOCAL", "LOGREG_FILE"


def dashboard_limits() -> Limits:
    """Small unless this launcher started the server, so that a deployment is safe as it stands."""
    return LOCAL if os.environ.get(LOCAL_VARIABLE) == "1" else HOSTED


def command_line_file() -> Source | None:
    """The one that the command was given."""
    path = os.environ.get(FILE_VARIABLE)
    return _read(Path(path)) if path and dashboard_limits() is LOCAL else None


@cache
def _read(path: Path) -> Source:
    if path.is_file() and path.stat().st_size > LOCAL.file_bytes:
        raise UserError(f"The file is over the limit of {LOCAL.file_bytes / MB:,g} MB.")
    return Source(path.name, Source.from_path(path).read())


def launch(port: int | None, file: Path | None) -> None:
    from click import Abort
    from streamlit.web import cli

    from logreg.session.project_file import is_project_file, read_project

    if not 0 <= (port or 0) <= 65_535:
        raise UserError("The port must be from 0 to 65535.")
    os.environ |= {LOCAL_VARIABLE: "1", FILE_VARIABLE: str(file or "")}
    if (source := command_line_file()) and is_project_file(source):
        read_project(source, LOCAL)  # so that damage is reported here, and at once
    options = {
        "server.address": "localhost",
        "server.maxUploadSize": LOCAL.file_bytes // MB,
        "server.showEmailPrompt": "false",
        "browser.gatherUsageStats": "false",
    } | ({} if port is None else {"server.port": port})
    flags = [f"--{name}={value}" for name, value in options.items()]
    with suppress(Abort):  # Ctrl+C is how it is meant to end
        cli.main(["run", str(DASHBOARD_DIR / "app.py"), *flags], "streamlit", standalone_mode=False)
