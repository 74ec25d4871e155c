"""The time to the first chart in Chromium, beside the plain page's. About two minutes."""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, BrowserContext

from benchmarks import servers

REPEATS, TARGET = 7, 1.25
CASES = ("From the command", "On a warm server, a new browser", "On a warm server, a second visit")
BOTH_CHARTS = """() => [...document.querySelectorAll(".js-plotly-plot")]
  .filter(chart => chart.querySelector(".js-line")).length === 2"""


def first_chart(context: BrowserContext, url: str) -> float:
    """By the clock."""
    with context.new_page() as page:
        page.goto(url, wait_until="commit")
        page.wait_for_function(BOTH_CHARTS, polling=20)
        return time.perf_counter()


def waits(
    browser: Browser, serve: Callable[[], AbstractContextManager[servers.Server]]
) -> list[float]:
    """The seconds in each of the `CASES`."""
    first, second = (browser.new_context(viewport={"width": 1440, "height": 900}) for _ in range(2))
    began = time.perf_counter()
    with first, second, serve() as server:
        seconds = [first_chart(first, server.url) - began]
        for _ in range(2):
            time.sleep(2)
            began = time.perf_counter()
            seconds.append(first_chart(second, server.url) - began)
    return seconds


def main() -> None:
    with servers.chromium() as browser, tempfile.TemporaryDirectory() as folder:
        both = partial(servers.serve, servers.LOCAL), partial(servers.serve_plain, Path(folder))
        rounds = [[waits(browser, serve) for serve in both] for _ in range(REPEATS)]
    print("| First chart | Ours | The plain page | Ratio | Target |\n|" + " --- |" * 5)
    for at, case in enumerate(CASES):
        ours, plain = (median(each[side][at] for each in rounds) for side in (0, 1))
        verdict = f"≤ {TARGET}×, {'met' if ours <= TARGET * plain else 'missed'}"
        print(f"| {case} | {ours:.2f} s | {plain:.2f} s | {ours / plain:.2f}× | {verdict} |")


if __name__ == "__main__":
    main()
