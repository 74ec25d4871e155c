"""Takes the README's pictures in Chromium: python -m scripts.make_pictures"""

import io

import numpy as np
from PIL import Image

from benchmarks import servers
from benchmarks.live import open_page, settle

DOCS = servers.ROOT / "docs"
GIF_SIZE = (1152, 720)
GESTURES = [
    ("Line", (57.3, 90), (88, 88)),
    ("Move", (56.4, 89.2), (100, 45)),
    ("Add yes", (28, 70), (48, 95)),
]
# A screenshot has no pointer in it.
SHOW_POINTER = """() => {
  const ring = document.body.appendChild(document.createElement("div"));
  addEventListener("pointermove", ({ x, y }) => ring.style = `position: fixed; z-index: 999999;
    left: ${x - 13}px; top: ${y - 13}px; width: 26px; height: 26px; pointer-events: none;
    border: 3px solid #1d2330; border-radius: 50%`, true);
}"""


def main() -> None:
    with servers.chromium() as browser, servers.serve(servers.LOCAL) as server:
        page = open_page(browser, f"{server.url}/?iterations=100&learning_rate=0.002")
        page.evaluate(SHOW_POINTER)
        frames = []

        def film(start: list[float], end: list[float], shots: int) -> None:
            page.mouse.move(*start)
            page.mouse.down()
            for place in np.linspace(start, end, shots):
                page.mouse.move(*place)
                page.wait_for_timeout(250)
                shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
                frames.append(shot.resize(GIF_SIZE, Image.Resampling.LANCZOS))
            page.mouse.up()
            settle(page)

        box = page.get_by_role("slider", name="Learning rate").bounding_box()
        film(
            *(
                [box["x"] + share * box["width"], box["y"] + box["height"] / 2]
                for share in (0.2, 0.68)
            ),
            14,
        )
        for tool, *ends in GESTURES:
            page.get_by_role("button", name=tool, exact=True).click()
            film(*(servers.place_of(page, "scatter", *each) for each in ends), 12)
        # One palette for all frames, so that what stands still is stored once.
        both = Image.fromarray(np.vstack([frames[0], frames[20], frames[-1]]))
        palette = both.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (
            frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
        )
        durations = [900, *[140] * (len(rest) - 1), 1200]
        first.save(DOCS / "drag.gif", save_all=True, append_images=rest, duration=durations, loop=0)

        page = open_page(browser, f"{server.url}/evaluate?sample=penguins")
        page.screenshot(path=DOCS / "evaluate.png")


if __name__ == "__main__":
    main()
