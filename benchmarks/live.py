"""How lively the Train page is in Chromium, beside a plain Streamlit page with the same figures."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page

from benchmarks import servers

PRESSES = 11
# A tool, and where it is pressed on the exam scores: a training row, the boundary, nothing.
GESTURES = {
    "Dragging a point": ("Move", (56.4, 89.2)),
    "Dragging the line": ("Line", (60.8, 80)),
    "Drawing": ("Add yes", (45, 90)),
}
# Leaves on our own canvas a sum of all that is drawn on it, to tell when that changes.
WATCH_PEN = """() => {
  const pen = CanvasRenderingContext2D.prototype;
  for (const name of ["clearRect", "lineTo", "arc"]) {
    const draw = pen[name];
    pen[name] = function (x, y) {
      this.canvas.ink = name === "clearRect" ? 0 : this.canvas.ink + (x + 3 * y || 0);
      draw.apply(this, arguments);
    };
  }
}"""
# From the next arrow or Enter key to the frame after the last `count` charts show new lines.
WATCH_KEY_TO_PAINT = """count => {
  const drawn = chart => [...chart.querySelectorAll(".scatterlayer .js-line, canvas")]
    .map(line => line.ink ?? line.getAttribute("d")).join();
  const lines = () => [...document.querySelectorAll(".js-plotly-plot")].slice(-count).map(drawn);
  const before = lines();
  window.waited = new Promise(done => addEventListener("keydown", event => {
    const look = () => {
      const now = lines();
      const isNew = now.length === count && now.every((each, at) => each && each !== before[at]);
      requestAnimationFrame(isNew ? () => done(performance.now() - event.timeStamp) : look);
    };
    look();
  }, { once: true, capture: true }));
}"""
# The frames of the screen in which a line, the cost's marker or our canvas has changed.
COUNT_PAINTS = """charts => {
  const moving = `${charts} :is(canvas, .scatterlayer .js-line, .tracemarker .point)`;
  const drawn = () => [...document.querySelectorAll(moving)]
    .map(each => each.ink + " " + each.getAttribute("d") + each.getAttribute("transform")).join();
  let before = drawn();
  window.paints = [];
  (function look() {
    if (before !== (before = drawn())) paints.push(performance.now());
    requestAnimationFrame(look);
  })();
}"""
ALL, HELD, FIT = ".lr-chart", '[data-name="scatter"]', '[data-name="cost"]'


def settle(page: Page) -> None:
    page.wait_for_selector(".js-plotly-plot .js-line", state="attached", timeout=120_000)
    for _ in range(2):
        page.wait_for_timeout(400)
        page.wait_for_selector('[data-test-script-state="notRunning"]', timeout=120_000)


def open_page(browser: Browser, url: str) -> Page:
    for context in browser.contexts:
        context.close()
    page = browser.new_page(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    page.goto(url)
    page.evaluate(WATCH_PEN)
    settle(page)
    return page


def key_to_paint(page: Page, prepare: Callable[[int], str], charts: int = 2) -> float:
    """The median, in milliseconds. `prepare` readies a press and names its key."""
    waits = []
    for press in range(PRESSES):
        key = prepare(press)
        page.evaluate(WATCH_KEY_TO_PAINT, charts)
        page.keyboard.press(key)
        waits.append(page.evaluate("window.waited"))
        settle(page)
    return median(waits)


def slider_key_to_paint(page: Page, label: str, charts: int = 2) -> float:
    page.get_by_role("slider", name=label).focus()
    return key_to_paint(page, lambda press: "ArrowRight" if press % 4 < 2 else "ArrowLeft", charts)


def solver_key_to_paint(page: Page) -> float:
    def prepare(press: int) -> str:
        box = page.get_by_role("combobox", name="Solver")
        box.click()
        box.fill("Batch gradient" if press % 2 else "Momentum")
        page.keyboard.press("ArrowDown")
        page.wait_for_timeout(400)
        return "Enter"

    return key_to_paint(page, prepare, charts=1)  # both solvers end at the same boundary


def paints_a_second(page: Page, act: Callable[[], None], watched: str = ALL) -> float:
    page.evaluate(COUNT_PAINTS, watched)
    act()
    times = page.evaluate("window.paints")
    return 1000 * (len(times) - 1) / (times[-1] - times[0])


def drag_rate(page: Page) -> None:
    """Back and forth for four seconds, with a new value at every move of the mouse."""
    box = page.get_by_role("slider", name="Learning rate").bounding_box()
    left, width, middle = box["x"], box["width"], box["y"] + box["height"] / 2
    page.mouse.move(left + 0.1 * width, middle)
    page.mouse.down()
    start = time.monotonic()
    while time.monotonic() - start < 4:
        for share in (0.9, 0.1):
            page.mouse.move(left + share * width, middle, steps=50)


def drag_on_scatter(page: Page, tool: str, start: tuple[float, float], seconds: float = 4) -> None:
    """Presses at a place in the data, and circles from there with a move in each frame."""
    page.get_by_role("button", name=tool, exact=True).click()
    x, y = servers.place_of(page, "scatter", *start)
    page.mouse.move(x, y)
    page.mouse.down()
    began = time.monotonic()
    while (passed := time.monotonic() - began) < seconds:
        page.mouse.move(x + 60 * np.sin(5 * passed), y + 40 * (1 - np.cos(5 * passed)))


def replay(page: Page) -> None:
    page.get_by_role("button", name="Play").click()
    page.get_by_role("button", name="Pause").wait_for()
    page.wait_for_timeout(2500)


def large_file(folder: str) -> Path:
    random = np.random.default_rng(0)
    X = random.normal(size=(1_000_000, 20)).round(3)
    y = X @ random.normal(0, 0.4, 20) + random.logistic(size=len(X)) > 0
    pd.DataFrame(X).add_prefix("v").assign(y=1 * y).to_csv(Path(folder, "large.csv"), index=False)
    return Path(folder, "large.csv")


def main() -> None:
    with servers.chromium() as browser, tempfile.TemporaryDirectory() as folder:
        with servers.serve_plain(Path(folder)) as server:
            plain = slider_key_to_paint(open_page(browser, server.url), "Learning rate")
        print(f"The plain page: {plain:.0f} ms from key to paint, {1000 / plain:.1f} a second.\n")
        print("| Measure | Ours | Against the plain page | Target | |\n|" + " --- |" * 5)

        def rate(name: str, paints: float, least: float = 5) -> None:
            ratio = paints * plain / 1000
            verdict = "met" if ratio >= least else "missed"
            print(f"| {name} | {paints:.0f} a second | {ratio:.1f}× | ≥ {least}× | {verdict} |")

        def wait(name: str, ms: float, most: float) -> None:
            verdict = "met" if ms <= most * plain else "missed"
            print(f"| {name} | {ms:.0f} ms | {ms / plain:.2f}× | ≤ {most}× | {verdict} |")

        with servers.serve(servers.LOCAL) as server:
            page = open_page(browser, server.url)
            rate("Repaints while dragging the rate", paints_a_second(page, lambda: drag_rate(page)))
            page = open_page(browser, server.url)
            rate("Repaints in replay", paints_a_second(page, lambda: replay(page)))
            for name, (tool, start) in GESTURES.items():
                for what, watched, least in (("repaints", HELD, 5), ("new fits", FIT, 1.5)):
                    if tool.startswith("Add") and watched == HELD:
                        continue  # a stroke has a new point only every few frames
                    page = open_page(browser, server.url)
                    act = partial(drag_on_scatter, page, tool, start)
                    rate(f"{name}, {what}", paints_a_second(page, act, watched), least)
            page = open_page(browser, f"{server.url}/?l2=10")
            wait("λ, key press to paint", slider_key_to_paint(page, "λ (L2)"), 0.7)
            page = open_page(browser, f"{server.url}/?learning_rate=0.01")
            wait("Iterations, key press to paint", slider_key_to_paint(page, "Iterations"), 0.7)
            wait(
                "Solver, key press to paint",
                solver_key_to_paint(open_page(browser, server.url)),
                0.7,
            )

            page = open_page(browser, f"{server.url}/?learning_rate=2")
            page.locator("input[type=file]").set_input_files(large_file(folder))
            page.get_by_text("670,000 training rows").wait_for(timeout=120_000)
            settle(page)
            waited = slider_key_to_paint(page, "Learning rate", charts=1)
            wait("Rate on 1,000,000 × 20, key press to paint", waited, 3)


if __name__ == "__main__":
    main()
