"""A dashboard on the loopback address and a browser to use it, for benchmarks and tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).parent.parent
LOCAL = (sys.executable, "-m", "logreg")
HOSTED = (sys.executable, "-m", "streamlit", "run", "app.py")
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


PLACE = """(chart, [x, y]) => {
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
    if not port:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
    options = {"ADDRESS": "localhost", "PORT": str(port), "HEADLESS": "true"}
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
def chromium() -> Iterator[Browser]:
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--enable-unsafe-swiftshader",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def place_of(page: Page, chart: str, x: float, y: float) -> list[float]:
    """On the screen, of a place on a chart whose axes are linear."""
    return page.locator(f'.lr-chart[data-name="{chart}"]').evaluate(PLACE, [x, y])


def _wait_for(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise TimeoutError("The server did not start.")
