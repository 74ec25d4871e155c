"""The sample tables in sample_data/, each with the settings that it opens with."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from logreg.common.notes import Note
from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import Source
from logreg.data.synthetic import SYNTHETIC_SOURCE
from logreg.settings import Settings

SAMPLE_FOLDER = DASHBOARD_DIR / "sample_data"
UNKNOWN_SAMPLE = Note("The link names a sample that this server does not have.")


@dataclass(frozen=True)
class Sample:
    """A table that the server provides. `path` is None for "Draw your own", which has no file."""

    title: str
    path: Path | None
    settings: Settings

    def load(self) -> Source:
        """Return the sample's file, as the one copy that all sessions share."""
        if self.path is None:
            return SYNTHETIC_SOURCE.as_public()
        return Source(self.path.name, self.path.read_bytes()).as_public()


# λ is fixed at 0, because the automatic value would change as the first few points are drawn.
DRAW_YOUR_OWN = Sample("Draw your own", None, Settings(target="y", independent=True, l2=0))


def find_samples() -> dict[str, Sample]:
    """Return the samples, by the name that links use.

    Those listed in samples.toml come first, then any other CSV files, then "Draw your own".
    """
    entries = tomllib.loads((SAMPLE_FOLDER / "samples.toml").read_text(encoding="utf-8"))
    paths = {path.stem: path for path in sorted(SAMPLE_FOLDER.glob("*.csv"))}
    samples = {}
    for name in dict.fromkeys([*entries, *paths]):
        if name in paths:
            entry = entries.get(name, {})
            settings = Settings(**entry.get("settings", {}))
            samples[name] = Sample(entry.get("title", name), paths[name], settings)
    return samples | {"draw": DRAW_YOUR_OWN}
