"""Takes the README's pictures in Chromium: python -m scripts.make_pictures"""

import io

import numpy as np
from PIL import Image

from benchmarks import servers
from benchmarks.live import opened

DOCS = servers.ROOT / "docs"
GIF_SIZE = (1152, 720)


def main() -> None:
    with servers.chromium() as browser, servers.serve(servers.LOCAL) as server:
        page = opened(browser, f"{server.url}/?iterations=100&learning_rate=0.002")
        box = page.get_by_role("slider", name="Learning rate").bounding_box()
        frames = []
        for at, share in enumerate(np.linspace(0.2, 0.87, 36)):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
            if at == 0:
                page.mouse.down()
            page.wait_for_timeout(150)
            shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
            frames.append(shot.resize(GIF_SIZE, Image.Resampling.LANCZOS))
        # One palette for all frames, so that what stands still is stored once.
        both = Image.fromarray(np.vstack([frames[0], frames[20], frames[-1]]))
        palette = both.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (
            frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
        )
        durations = [900, *[140] * (len(rest) - 1), 1200]
        first.save(DOCS / "drag.gif", save_all=True, append_images=rest, duration=durations, loop=0)

        page = opened(browser, f"{server.url}/evaluate?sample=penguins")
        page.screenshot(path=DOCS / "evaluate.png")


if __name__ == "__main__":
    main()
