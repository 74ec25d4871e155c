"""Phrases that the reader's notes and messages share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from logreg import wording

SHOWN = 4
LONGEST_QUOTE = 60


def quoted(text: str) -> str:
    text = " ".join(text[: 2 * LONGEST_QUOTE].split())
    return f"“{text}”" if len(text) <= LONGEST_QUOTE else f"“{text[:LONGEST_QUOTE]}…”"


def listed(items: Sequence[str], total: int | None = None) -> str:
    """The first few of `total` items and how many more there are."""
    more = (len(items) if total is None else total) - len(items[:SHOWN])
    return wording.listed([*items[:SHOWN], *[f"{more:,} more"] * bool(more)])


def all_quoted(texts: Sequence[str], total: int | None = None) -> str:
    return listed([quoted(text) for text in texts[:SHOWN]], total or len(texts))


def on_lines(lines: Sequence[int] | NDArray[np.int64]) -> str:
    word = "line" if len(lines) == 1 else "lines"
    return f"{word} {listed([str(line) for line in lines[:SHOWN]], len(lines))}"
