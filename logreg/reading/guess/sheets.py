"""This module guesses which sheet of a workbook holds the data."""

import re
from contextlib import suppress
from itertools import islice

from logreg.common.errors import UserError
from logreg.reading.formats.damage import reporting_damage
from logreg.reading.formats.workbook import Sheet, SheetDetails
from logreg.reading.vocabulary import any_of, phrases

MAX_CELLS_COUNTED = 20_000  # all larger sheets are equally likely
MIN_DATA_CELLS = 100  # beside a larger sheet, a smaller one is probably a page of notes

_SUMMARY_NAME = re.compile(any_of(phrases("summary_sheet")), re.IGNORECASE)


def rank_sheets(sheets: list[Sheet], compare_sizes: bool) -> list[Sheet]:
    """Return the sheets that may hold the data, with the likeliest first.

    Hidden sheets are dropped, and those named like summaries come last. With `compare_sizes`, tiny
    sheets are dropped too, and those under half the size of the largest come after the others.
    """
    sheets = [sheet for sheet in sheets if sheet.is_visible] or sheets
    if compare_sizes and len(sheets) > 1:
        sizes = {sheet: _count_cells(sheet) for sheet in sheets}
    else:
        sizes = dict.fromkeys(sheets, 0)
    min_size = min(MIN_DATA_CELLS, max(sizes.values()) / 2)
    summaries = {sheet for sheet in sheets if _SUMMARY_NAME.search(sheet.name)}
    largest = max((sizes[sheet] for sheet in sheets if sheet not in summaries), default=0)
    candidates = [sheet for sheet in sheets if sizes[sheet] >= min_size]
    return sorted(candidates, key=lambda sheet: (sheet in summaries, 2 * sizes[sheet] < largest))


def _count_cells(sheet: Sheet) -> int:
    """Return the number of non-empty cells, up to `MAX_CELLS_COUNTED`, or 0 for a damaged sheet."""
    with suppress(UserError), reporting_damage():
        return len(list(islice(sheet.read_cells(SheetDetails()), MAX_CELLS_COUNTED)))
    return 0
