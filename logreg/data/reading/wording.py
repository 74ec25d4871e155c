"""Phrases that the reader's notes and messages share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SHOWN = 4
LONGEST_QUOTE = 60


def quoted(text: str) -> str:
    text = " ".join(text[: 2 * LONGEST_QUOTE].split())
    return f"“{text}”" if len(text) <= LONGEST_QUOTE else f"“{text[:LONGEST_QUOTE]}…”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listed(items: Sequence[str], total: int | None = None) -> str:
    """ "a, b and c", or the first few of `total` items and how many more there are."""
    shown = list(items[:SHOWN])
    more = (len(items) if total is None else total) - len(shown)
    if more:
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def all_quoted(texts: Sequence[str], total: int | None = None) -> str:
    return listed([quoted(text) for text in texts[:SHOWN]], total or len(texts))


def on_lines(lines: Sequence[int] | NDArray[np.int64]) -> str:
    word = "line" if len(lines) == 1 else "lines"
    return f"{word} {listed([str(line) for line in lines[:SHOWN]], len(lines))}"
