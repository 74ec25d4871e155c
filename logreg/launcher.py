"""Starts the dashboard for one person, on this computer only."""

import os
from pathlib import Path

from logreg.limits import HOSTED, LOCAL, MB, Limits

_PACKAGE = Path(__file__).parent
# A wheel carries app.py and its folders inside the package; a checkout has them beside it.
DASHBOARD = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent
LOCAL_VARIABLE = "LOGREG_LOCAL"


def dashboard_limits() -> Limits:
    """Small unless this launcher started the server, so that a deployment is safe as it stands."""
    return LOCAL if os.environ.get(LOCAL_VARIABLE) == "1" else HOSTED


def launch(port: int | None) -> None:
    from streamlit.web import cli

    os.environ[LOCAL_VARIABLE] = "1"
    options = {
        "server.address": "localhost",
        "server.maxUploadSize": LOCAL.file_bytes // MB,
        "server.showEmailPrompt": "false",
        "browser.gatherUsageStats": "false",
    } | ({} if port is None else {"server.port": port})
    flags = [f"--{name}={value}" for name, value in options.items()]
    cli.main(["run", str(DASHBOARD / "app.py"), *flags], prog_name="streamlit")
