"""Takes the README's pictures in Chromium. Run it with `python -m scripts.make_pictures`."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from playwright.sync_api import Page

from benchmarks import servers
from benchmarks.live import open_page, settle

IMAGES = servers.ROOT / "docs" / "images"
GIF_SIZE = (1152, 720)
SLIDER_FRAMES = 14
GESTURE_FRAMES = 12
REDRAW_MS = 250  # the time that the charts get to follow the pointer, before each screenshot
# How long the animation shows its first frame, each later frame, and its last.
FIRST_FRAME_MS, FRAME_MS, LAST_FRAME_MS = 900, 140, 1200


class Gesture(NamedTuple):
    """A drag on the scatter plot, between two points that are given in the data's units."""

    tool: str  # the label of the button to press first
    start: tuple[float, float]
    end: tuple[float, float]


GESTURES = [
    Gesture("Line", (57.3, 90), (88, 88)),
    Gesture("Move", (56.4, 89.2), (100, 45)),
    Gesture("Add yes", (28, 70), (48, 95)),
]
# A screenshot does not include the mouse pointer, so this draws a ring that follows it.
SHOW_POINTER = """() => {
  const ring = document.body.appendChild(document.createElement("div"));
  addEventListener("pointermove", ({ x, y }) => ring.style = `position: fixed; z-index: 999999;
    left: ${x - 13}px; top: ${y - 13}px; width: 26px; height: 26px; pointer-events: none;
    border: 3px solid #1d2330; border-radius: 50%`, true);
}"""


def record_drag(
    page: Page, start: Sequence[float], end: Sequence[float], frame_count: int
) -> list[Image.Image]:
    """Drag the mouse between two screen positions, and return screenshots taken along the way."""
    frames = []
    page.mouse.move(*start)
    page.mouse.down()
    for position in np.linspace(start, end, frame_count):
        page.mouse.move(*position)
        page.wait_for_timeout(REDRAW_MS)
        screenshot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        frames.append(screenshot.resize(GIF_SIZE, Image.Resampling.LANCZOS))
    page.mouse.up()
    settle(page)
    return frames


def record_animation(page: Page) -> list[Image.Image]:
    """Drag the learning rate and then make each of `GESTURES`, and return all the screenshots."""
    page.evaluate(SHOW_POINTER)
    slider = page.get_by_role("slider", name="Learning rate").bounding_box()
    y = slider["y"] + slider["height"] / 2
    start, end = ([slider["x"] + share * slider["width"], y] for share in (0.2, 0.68))
    frames = record_drag(page, start, end, SLIDER_FRAMES)
    for gesture in GESTURES:
        page.get_by_role("button", name=gesture.tool, exact=True).click()
        start = servers.screen_position(page, "scatter", *gesture.start)
        end = servers.screen_position(page, "scatter", *gesture.end)
        frames += record_drag(page, start, end, GESTURE_FRAMES)
    return frames


def save_gif(frames: list[Image.Image]) -> None:
    """Save the frames as the looping animation drag.gif."""
    # All frames share one palette, so that the parts that do not move are stored only once.
    mid_gesture = frames[SLIDER_FRAMES + GESTURE_FRAMES // 2]
    typical_frames = Image.fromarray(np.vstack([frames[0], mid_gesture, frames[-1]]))
    palette = typical_frames.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [FIRST_FRAME_MS, *[FRAME_MS] * (len(rest) - 1), LAST_FRAME_MS]
    first.save(IMAGES / "drag.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def main() -> None:
    """Start the dashboard, and write drag.gif and evaluate.png in docs/images."""
    with servers.chromium() as browser, servers.serve(servers.LOCAL) as server:
        page = open_page(browser, f"{server.url}/?iterations=100&learning_rate=0.002")
        save_gif(record_animation(page))

        page = open_page(browser, f"{server.url}/evaluate?sample=penguins")
        page.screenshot(path=IMAGES / "evaluate.png")


if __name__ == "__main__":
    main()
