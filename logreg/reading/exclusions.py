"""This module lists the reasons why a column is left out of the features, and words them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from logreg.common.notes import Count, Listing, Note

MAX_LISTED_COLUMNS = 20


class ExclusionReason(Enum):
    """This is a reason why a column is not a feature unless the user asks for it."""

    # These are found when the file is read.
    IDENTIFIER = auto()
    ROW_NUMBERS = auto()
    DATES = auto()
    DATES_OF_UNKNOWN_ORDER = auto()
    TIMES_OF_DAY = auto()
    FREE_TEXT = auto()
    TOO_MANY_LEVELS = auto()
    EMPTY = auto()
    MOSTLY_EMPTY = auto()
    NUMBERS_MIXED_WITH_TEXT = auto()
    ONE_SIDED_TICK_BOX = auto()
    # These are found later, because they depend on the target and on the other columns' roles.
    TIED_BY_FORMULA = auto()
    FOLLOWS_FROM_TARGET = auto()
    SHARE_OF_COUNTS = auto()
    FOLLOW_UP_TIME = auto()
    MATCHED_SETS = auto()
    TOO_MANY_MISSING = auto()


@dataclass(frozen=True)
class Exclusion:
    """This holds the reason why a column is left out, with the facts that its message quotes."""

    reason: ExclusionReason
    level_count: int = 0  # for TOO_MANY_LEVELS
    missing_count: int = 0  # for MOSTLY_EMPTY
    row_count: int = 0  # for MOSTLY_EMPTY
    examples: tuple[str, ...] = ()  # for NUMBERS_MIXED_WITH_TEXT: cells, in quotation marks

    def label(self) -> Note:
        """Return the reason in the short form that a table shows beside the column's name."""
        match self.reason:
            case ExclusionReason.IDENTIFIER:
                return Note("it looks like an identifier")
            case ExclusionReason.ROW_NUMBERS:
                return Note("it looks like row numbers")
            case ExclusionReason.DATES:
                return Note("it holds dates")
            case ExclusionReason.DATES_OF_UNKNOWN_ORDER:
                return Note(
                    "it holds dates, and nothing shows whether the day or the month comes first"
                )
            case ExclusionReason.TIMES_OF_DAY:
                return Note("it holds times of day")
            case ExclusionReason.FREE_TEXT:
                return Note("it looks like free text")
            case ExclusionReason.TOO_MANY_LEVELS:
                return Note(
                    "it has too many different values ({levels:,}) to be categories",
                    levels=self.level_count,
                )
            case ExclusionReason.EMPTY:
                return Note("it is empty")
            case ExclusionReason.MOSTLY_EMPTY:
                return Note(
                    "it is mostly empty ({missing:,} of {rows:,} rows)",
                    missing=self.missing_count,
                    rows=self.row_count,
                )
            case ExclusionReason.NUMBERS_MIXED_WITH_TEXT:
                return Note(
                    "it mixes numbers with text such as {examples}", examples=Listing(self.examples)
                )
            case ExclusionReason.TIED_BY_FORMULA:
                return Note("a formula ties it to the target")
            case ExclusionReason.FOLLOWS_FROM_TARGET:
                return Note("it follows from the target and its total")
            case ExclusionReason.SHARE_OF_COUNTS:
                return Note("it looks like the counts as a share")
            case ExclusionReason.ONE_SIDED_TICK_BOX:
                return Note("it is the same in nearly every row")
            case ExclusionReason.FOLLOW_UP_TIME:
                return Note("it looks like a follow-up time, which is part of the outcome")
            case ExclusionReason.MATCHED_SETS:
                return Note("it numbers the matched sets")
            case ExclusionReason.TOO_MANY_MISSING:
                return Note("its gaps would cost too many rows")

    def note(self, names: Sequence[str]) -> Note:
        """Return a sentence that says that the named columns are left out for this reason."""
        columns: dict[str, Any] = {
            "names": Listing.quoted(names, MAX_LISTED_COLUMNS),
            "count": Count(len(names)),
        }
        match self.reason:
            case ExclusionReason.IDENTIFIER:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it looks like an identifier.",
                    **columns,
                )
            case ExclusionReason.ROW_NUMBERS:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it looks like row numbers.",
                    **columns,
                )
            case ExclusionReason.DATES:
                return Note(
                    "{names} {count:is left out:|are left out, each because} it holds dates.",
                    **columns,
                )
            case ExclusionReason.DATES_OF_UNKNOWN_ORDER:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it holds dates, and nothing shows whether the day or the month comes first.",
                    **columns,
                )
            case ExclusionReason.TIMES_OF_DAY:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it holds times of day.",
                    **columns,
                )
            case ExclusionReason.FREE_TEXT:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it looks like free text.",
                    **columns,
                )
            case ExclusionReason.TOO_MANY_LEVELS:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it has too many different values ({levels:,}) to be categories.",
                    levels=self.level_count,
                    **columns,
                )
            case ExclusionReason.EMPTY:
                return Note(
                    "{names} {count:is left out:|are left out, each because} it is empty.",
                    **columns,
                )
            case ExclusionReason.MOSTLY_EMPTY:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it is mostly empty ({missing:,} of {rows:,} rows).",
                    missing=self.missing_count,
                    rows=self.row_count,
                    **columns,
                )
            case ExclusionReason.NUMBERS_MIXED_WITH_TEXT:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it mixes numbers with text such as {examples}.",
                    examples=Listing(self.examples),
                    **columns,
                )
            case ExclusionReason.TIED_BY_FORMULA:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "a formula ties it to the target.",
                    **columns,
                )
            case ExclusionReason.FOLLOWS_FROM_TARGET:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it follows from the target and its total.",
                    **columns,
                )
            case ExclusionReason.SHARE_OF_COUNTS:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it looks like the counts as a share.",
                    **columns,
                )
            case ExclusionReason.ONE_SIDED_TICK_BOX:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it is the same in nearly every row.",
                    **columns,
                )
            case ExclusionReason.FOLLOW_UP_TIME:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it looks like a follow-up time, which is part of the outcome.",
                    **columns,
                )
            case ExclusionReason.MATCHED_SETS:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "it numbers the matched sets.",
                    **columns,
                )
            case ExclusionReason.TOO_MANY_MISSING:
                return Note(
                    "{names} {count:is left out:|are left out, each because} "
                    "its gaps would cost too many rows.",
                    **columns,
                )
