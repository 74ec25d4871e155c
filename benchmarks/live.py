"""This benchmark measures how quickly the Train page responds in Chromium.

Each figure is compared with a plain Streamlit page that shows the same charts.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page

from benchmarks import servers

KEY_PRESSES = 11
DRAG_SECONDS = 4
REPLAY_MS = 2500
REST_MS = 400  # The browser rests this long between measurements.
TIMEOUT_MS = 120_000

# These targets are multiples of the plain page's figures.
MIN_REPAINT_RATIO = 5
MIN_REFIT_RATIO = 1.5
MAX_LATENCY_RATIO = 0.7
MAX_LARGE_FILE_LATENCY_RATIO = 3

ALL_CHARTS = ".lr-chart"
SCATTER = '[data-name="scatter"]'
COST_CHART = '[data-name="cost"]'

# This keeps a checksum of all that is drawn on our overlay canvas, to tell when that changes.
WATCH_CANVAS = """() => {
  const context = CanvasRenderingContext2D.prototype;
  for (const name of ["clearRect", "lineTo", "arc"]) {
    const draw = context[name];
    context[name] = function (x, y) {
      this.canvas.checksum = name === "clearRect" ? 0 : this.canvas.checksum + (x + 3 * y || 0);
      draw.apply(this, arguments);
    };
  }
}"""
# This times from the next key press to the frame after the last `count` charts show new lines.
WATCH_KEY_TO_PAINT = """count => {
  const linesOf = chart => [...chart.querySelectorAll(".scatterlayer .js-line, canvas")]
    .map(line => line.checksum ?? line.getAttribute("d")).join();
  const snapshot = () => [...document.querySelectorAll(".js-plotly-plot")]
    .slice(-count).map(linesOf);
  const before = snapshot();
  window.latency = new Promise(done => addEventListener("keydown", event => {
    const check = () => {
      const now = snapshot();
      const isNew = now.length === count
        && now.every((lines, index) => lines && lines !== before[index]);
      requestAnimationFrame(isNew ? () => done(performance.now() - event.timeStamp) : check);
    };
    check();
  }, { once: true, capture: true }));
}"""
# This records the time of each frame in which a line, the cost's marker or the overlay has changed.
RECORD_PAINTS = """charts => {
  const moving = `${charts} :is(canvas, .scatterlayer .js-line, .tracemarker .point)`;
  const describe = shape =>
    shape.checksum + " " + shape.getAttribute("d") + shape.getAttribute("transform");
  const snapshot = () => [...document.querySelectorAll(moving)].map(describe).join();
  let before = snapshot();
  window.paintTimes = [];
  (function check() {
    const now = snapshot();
    if (now !== before) paintTimes.push(performance.now());
    before = now;
    requestAnimationFrame(check);
  })();
}"""


@dataclass(frozen=True)
class Gesture:
    """A drag on the scatter of the exam scores: the tool's label, and the point that is pressed."""

    name: str
    tool: str
    start: tuple[float, float]
    moves_every_frame: bool = True


GESTURES = [
    Gesture("Dragging a point", tool="Move", start=(56.4, 89.2)),
    Gesture("Dragging the line", tool="Line", start=(60.8, 80)),
    # A stroke adds a point only every few frames, so its repaints are not measured.
    Gesture("Drawing", tool="Add yes", start=(45, 90), moves_every_frame=False),
]


@dataclass(frozen=True)
class Report:
    """Prints the rows of a Markdown table that compares our figures with the plain page's."""

    plain_latency_ms: float

    def print_header(self) -> None:
        latency = self.plain_latency_ms
        rate = 1000 / latency
        print(f"The plain page: {latency:.0f} ms from key to paint, {rate:.1f} a second.\n")
        print("| Measure | Ours | Against the plain page | Target | |")
        print("| --- | --- | --- | --- | --- |")

    def print_rate(self, name: str, paints: float, min_ratio: float = MIN_REPAINT_RATIO) -> None:
        """Print a number of paints a second, and whether it meets its target."""
        ratio = paints * self.plain_latency_ms / 1000
        verdict = "met" if ratio >= min_ratio else "missed"
        print(f"| {name} | {paints:.0f} a second | {ratio:.1f}× | ≥ {min_ratio}× | {verdict} |")

    def print_latency(self, name: str, ms: float, max_ratio: float = MAX_LATENCY_RATIO) -> None:
        """Print a time from key press to paint, and whether it meets its target."""
        ratio = ms / self.plain_latency_ms
        verdict = "met" if ratio <= max_ratio else "missed"
        print(f"| {name} | {ms:.0f} ms | {ratio:.2f}× | ≤ {max_ratio}× | {verdict} |")


def settle(page: Page) -> None:
    """Wait until a chart is drawn and the server is idle, and let the browser rest.

    Unlike the tests' `settle`, this adds no script to the page, and works on the plain page too.
    """
    page.wait_for_selector(".js-plotly-plot .js-line", state="attached", timeout=TIMEOUT_MS)
    for _ in range(2):
        page.wait_for_timeout(REST_MS)
        page.wait_for_selector('[data-test-script-state="notRunning"]', timeout=TIMEOUT_MS)


def open_page(browser: Browser, url: str) -> Page:
    """Close all other pages, open `url`, and return the page once it has settled."""
    for context in browser.contexts:
        context.close()
    page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    page.goto(url)
    page.evaluate(WATCH_CANVAS)
    settle(page)
    return page


def key_to_paint(page: Page, prepare_press: Callable[[int], str], chart_count: int = 2) -> float:
    """Return the median milliseconds from a key press until the last `chart_count` charts change.

    `prepare_press` takes the number of a press, gets the page ready for it, and returns its key.
    """
    latencies = []
    for press in range(KEY_PRESSES):
        key = prepare_press(press)
        page.evaluate(WATCH_KEY_TO_PAINT, chart_count)
        page.keyboard.press(key)
        latencies.append(page.evaluate("window.latency"))
        settle(page)
    return median(latencies)


def slider_key_to_paint(page: Page, label: str, chart_count: int = 2) -> float:
    """Return `key_to_paint` for arrow keys on a slider: two to the right, then two to the left."""
    page.get_by_role("slider", name=label).focus()
    return key_to_paint(
        page, lambda press: "ArrowRight" if press % 4 < 2 else "ArrowLeft", chart_count
    )


def solver_key_to_paint(page: Page) -> float:
    """Return `key_to_paint` for switching between two solvers."""

    def highlight_other_solver(press: int) -> str:
        field = page.get_by_role("combobox", name="Solver")
        field.click()
        field.fill("Batch gradient" if press % 2 else "Momentum")
        page.keyboard.press("ArrowDown")
        page.wait_for_timeout(REST_MS)
        return "Enter"

    # Both solvers end at the same boundary, so only the cost chart changes.
    return key_to_paint(page, highlight_other_solver, chart_count=1)


def paints_per_second(page: Page, action: Callable[[Page], None], charts: str) -> float:
    """Return how often the charts that match a selector change during `action`."""
    page.evaluate(RECORD_PAINTS, charts)
    action(page)
    times_ms = page.evaluate("window.paintTimes")
    return 1000 * (len(times_ms) - 1) / (times_ms[-1] - times_ms[0])


def drag_learning_rate(page: Page) -> None:
    """Drag the slider back and forth, with a new value at every move of the mouse."""
    bounds = page.get_by_role("slider", name="Learning rate").bounding_box()
    y = bounds["y"] + bounds["height"] / 2
    page.mouse.move(bounds["x"] + 0.1 * bounds["width"], y)
    page.mouse.down()
    start_time = time.monotonic()
    while time.monotonic() - start_time < DRAG_SECONDS:
        for fraction in (0.9, 0.1):
            page.mouse.move(bounds["x"] + fraction * bounds["width"], y, steps=50)


def drag_on_scatter(page: Page, gesture: Gesture) -> None:
    """Press at the gesture's start, and go round an ellipse from there with a move each frame."""
    page.get_by_role("button", name=gesture.tool, exact=True).click()
    x, y = servers.screen_position(page, "scatter", *gesture.start)
    page.mouse.move(x, y)
    page.mouse.down()
    start_time = time.monotonic()
    while (seconds := time.monotonic() - start_time) < DRAG_SECONDS:
        angle = 5 * seconds
        page.mouse.move(x + 60 * np.sin(angle), y + 40 * (1 - np.cos(angle)))


def play_replay(page: Page) -> None:
    """Start the replay, and let it play for `REPLAY_MS`."""
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Pause").wait_for()
    page.wait_for_timeout(REPLAY_MS)


def write_large_file(folder: Path) -> Path:
    """Write a CSV file of a million rows with 20 features and two classes, and return its path."""
    random = np.random.default_rng(0)
    X = random.normal(size=(1_000_000, 20)).round(3)
    y = X @ random.normal(0, 0.4, 20) + random.logistic(size=len(X)) > 0
    path = folder / "large.csv"
    pd.DataFrame(X).add_prefix("v").assign(y=y.astype(int)).to_csv(path, index=False)
    return path


def measure_repaints(browser: Browser, url: str, report: Report) -> None:
    """Report how often the charts change during drags and in the replay."""

    def measure(action: Callable[[Page], None], charts: str = ALL_CHARTS) -> float:
        return paints_per_second(open_page(browser, url), action, charts)

    report.print_rate("Repaints while dragging the rate", measure(drag_learning_rate))
    report.print_rate("Repaints in replay", measure(play_replay))
    for gesture in GESTURES:
        drag = partial(drag_on_scatter, gesture=gesture)
        if gesture.moves_every_frame:
            report.print_rate(f"{gesture.name}, repaints", measure(drag, SCATTER))
        report.print_rate(f"{gesture.name}, new fits", measure(drag, COST_CHART), MIN_REFIT_RATIO)


def measure_latencies(browser: Browser, url: str, folder: Path, report: Report) -> None:
    """Report the time from a key press to new charts, for controls that need the server."""
    page = open_page(browser, f"{url}/?l2=10")
    report.print_latency("λ, key press to paint", slider_key_to_paint(page, "λ (L2)"))
    page = open_page(browser, f"{url}/?learning_rate=0.01")
    report.print_latency("Iterations, key press to paint", slider_key_to_paint(page, "Iterations"))
    page = open_page(browser, url)
    report.print_latency("Solver, key press to paint", solver_key_to_paint(page))

    page = open_page(browser, f"{url}/?learning_rate=2")
    page.locator("input[type=file]").set_input_files(write_large_file(folder))
    page.get_by_text("670,000 training rows").wait_for(timeout=TIMEOUT_MS)
    settle(page)
    report.print_latency(
        "Rate on 1,000,000 × 20, key press to paint",
        slider_key_to_paint(page, "Learning rate", chart_count=1),
        MAX_LARGE_FILE_LATENCY_RATIO,
    )


def main() -> None:
    """Measure the plain page and then ours, and print the table."""
    with servers.chromium() as browser, tempfile.TemporaryDirectory() as folder:
        with servers.serve_plain(Path(folder)) as server:
            report = Report(slider_key_to_paint(open_page(browser, server.url), "Learning rate"))
        report.print_header()
        with servers.serve(servers.LOCAL) as server:
            measure_repaints(browser, server.url, report)
            measure_latencies(browser, server.url, Path(folder), report)


if __name__ == "__main__":
    main()
