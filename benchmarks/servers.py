"""Starts a dashboard on the loopback address, and a browser, for benchmarks and tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parent.parent
LOCAL = (sys.executable, "-m", "logreg")
HOSTED = (sys.executable, "-m", "streamlit", "run", "app.py")
PLAIN = (sys.executable, "-m", "streamlit", "run", str(ROOT / "benchmarks/plain_page.py"))
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
START_TIMEOUT_SECONDS = 60
POLL_SECONDS = 0.01

SCREEN_POSITION = """(chart, [x, y]) => {
  const box = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const share = (value, { range: [low, high] }) => (value - low) / (high - low);
  const { xaxis, yaxis } = chart.layout;
  return [box.left + box.width * share(x, xaxis), box.bottom - box.height * share(y, yaxis)];
}"""


@dataclass(frozen=True)
class Server:
    port: int
    pid: int

    @property
    def url(self) -> str:
        return f"http://localhost:{self.port}"


@contextmanager
def serve(
    command: Sequence[str], folder: Path = ROOT, port: int = 0, **variables: str
) -> Iterator[Server]:
    """Run a server in `folder` during the block, with these extra environment variables."""
    port = port or _free_port()
    options = {"ADDRESS": "127.0.0.1", "PORT": str(port), "HEADLESS": "true"}
    variables |= {f"STREAMLIT_SERVER_{name}": value for name, value in options.items()}
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
    ) as process:
        try:
            _wait_for(port)
            yield Server(port, process.pid)
        finally:
            process.kill()


@contextmanager
def proxy(*replicas: Server) -> Iterator[Server]:
    """Run nginx in front of two replicas, using deploy/nginx.conf with only its ports changed."""
    port = _free_port()
    site = (ROOT / "deploy/nginx.conf").read_text()
    ports = {"8080": f"127.0.0.1:{port}", "8501": replicas[0].port, "8502": replicas[1].port}
    site = re.sub(r"8080|850[12]", lambda match: str(ports[match[0]]), site)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    configuration = (
        "daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }"
        f"http {{ access_log off; {folders}\n{site} }}"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "nginx.conf").write_text(configuration)
        with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as process:
            try:
                _wait_for(port)
                yield Server(port, process.pid)
            finally:
                process.kill()


def serve_plain(folder: Path) -> AbstractContextManager[Server]:
    """Run the plain page from an empty `folder`, so that it does not find our configuration.

    It has Streamlit's default settings, except that it collects garbage as the dashboard does.
    """
    return serve(
        PLAIN,
        folder,
        PYTHONPATH=str(ROOT),
        STREAMLIT_BROWSER_GATHER_USAGE_STATS="false",
        STREAMLIT_RUNNER_POST_SCRIPT_GC="false",
    )


@contextmanager
def chromium() -> Iterator[Browser]:
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--enable-unsafe-swiftshader",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def screen_position(page: Page, chart: str, x: float, y: float) -> list[float]:
    """Return the screen coordinates of the point (x, y) on a chart with linear axes."""
    return page.locator(f'.lr-chart[data-name="{chart}"]').evaluate(SCREEN_POSITION, [x, y])


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _wait_for(port: int) -> None:
    """Wait until a server accepts connections on this port."""
    for _ in range(round(START_TIMEOUT_SECONDS / POLL_SECONDS)):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(POLL_SECONDS)
    raise TimeoutError("The server did not start.")
