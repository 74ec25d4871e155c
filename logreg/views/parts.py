"""These classes hold what views hand to a page: charts and tables, each with its caption."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from logreg.charts.figure import Figure
from logreg.common.notes import Note


class CaptionedChart(NamedTuple):
    figure: Figure
    caption: str


class CaptionedTable(NamedTuple):
    data: pd.DataFrame
    caption: str


class TitledTable(NamedTuple):
    title: str
    data: pd.DataFrame
    caption: str


def join_sentences(sentences: Iterable[Note | str | None]) -> str:
    """Return the sentences as one caption, leaving out any that is empty or None."""
    return " ".join(str(sentence) for sentence in sentences if sentence)
