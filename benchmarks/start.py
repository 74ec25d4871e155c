"""Times the first chart in Chromium, against the plain page. It takes about two minutes."""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, BrowserContext

from benchmarks import servers

REPEATS = 7
MAX_RATIO = 1.25
CASES = ("From the command", "On a warm server, a new browser", "On a warm server, a second visit")
BOTH_CHARTS = """() => [...document.querySelectorAll(".js-plotly-plot")]
  .filter(chart => chart.querySelector(".js-line")).length === 2"""


def wait_for_charts(context: BrowserContext, url: str) -> float:
    """Open the page, and return the clock's time when both of its charts are drawn."""
    with context.new_page() as page:
        page.goto(url, wait_until="commit")
        page.wait_for_function(BOTH_CHARTS, polling=20)
        return time.perf_counter()


def time_cases(
    browser: Browser, serve: Callable[[], AbstractContextManager[servers.Server]]
) -> list[float]:
    """Start a server, and return the seconds to the first chart in each of the `CASES`."""
    first, second = (browser.new_context(viewport={"width": 1440, "height": 900}) for _ in range(2))
    began = time.perf_counter()
    with first, second, serve() as server:
        seconds = [wait_for_charts(first, server.url) - began]
        for _ in range(2):
            time.sleep(2)
            began = time.perf_counter()
            seconds.append(wait_for_charts(second, server.url) - began)
    return seconds


def main() -> None:
    with servers.chromium() as browser, tempfile.TemporaryDirectory() as folder:
        our_rounds, plain_rounds = [], []
        for _ in range(REPEATS):
            our_rounds.append(time_cases(browser, partial(servers.serve, servers.LOCAL)))
            plain_rounds.append(time_cases(browser, partial(servers.serve_plain, Path(folder))))
    print("| First chart | Ours | The plain page | Ratio | Target |\n|" + " --- |" * 5)
    for index, case in enumerate(CASES):
        ours = median(seconds[index] for seconds in our_rounds)
        plain = median(seconds[index] for seconds in plain_rounds)
        verdict = f"≤ {MAX_RATIO}×, {'met' if ours <= MAX_RATIO * plain else 'missed'}"
        print(f"| {case} | {ours:.2f} s | {plain:.2f} s | {ours / plain:.2f}× | {verdict} |")


if __name__ == "__main__":
    main()
