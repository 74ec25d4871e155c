"""The files in sample_data/, each with the settings that it opens with."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import Source
from logreg.data.synthetic import SYNTHETIC_SOURCE
from logreg.settings import Settings

SAMPLE_FOLDER = DASHBOARD_DIR / "sample_data"


@dataclass(frozen=True)
class Sample:
    title: str
    path: Path | None  # None for the plane to draw on
    settings: Settings

    def load(self) -> Source:
        own = (
            SYNTHETIC_SOURCE
            if self.path is None
            else Source(self.path.name, self.path.read_bytes())
        )
        return own.as_public()


# Among a few points, λ would otherwise come and go with their number.
DRAWING = Sample("Draw your own", None, Settings(target="y", independent=True, l2=0))


def find_samples() -> dict[str, Sample]:
    """By the name that links use: those listed in samples.toml first, any others, and the plane."""
    listed = tomllib.loads((SAMPLE_FOLDER / "samples.toml").read_text(encoding="utf-8"))
    paths = {path.stem: path for path in sorted(SAMPLE_FOLDER.glob("*.csv"))}
    return {
        name: Sample(entry.get("title", name), paths[name], Settings(**entry.get("settings", {})))
        for name, entry in (listed | {name: listed.get(name, {}) for name in paths}).items()
        if name in paths
    } | {"draw": DRAWING}
