"""What an encoding had to change to suit its cases, and the notes that tell the user so.

The run and the final fit each learn an encoding from their own cases. An adjustment is plain data,
so that it can be described for either of them.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from logreg.common.notes import Count, Listing, Note
from logreg.reading.categories import OTHER_LEVEL

MAX_LISTED_TERMS = 20


class FitKind(Enum):
    """Which fit a note is about."""

    RUN = auto()  # a solver's run on the training set
    FINAL_FIT = auto()  # the model refitted on all the data


@dataclass(frozen=True)
class PooledLevels:
    """A category's rare levels were joined into one."""

    feature_name: str
    rare_level_count: int
    level_count: int
    pooled_size: Note  # the number of cases in them, from `Cases.describe_count`

    def describe(self, fit: FitKind) -> Note:
        """Return the note that says that this fit pools the levels."""
        values: dict[str, Any] = {
            "rare": self.rare_level_count,
            "levels": self.level_count,
            "name": self.feature_name,
            "other": OTHER_LEVEL,
            "size": self.pooled_size,
        }
        if fit is FitKind.RUN:
            return Note(
                "The run pools {rare:,} rare of the {levels:,} levels of “{name}” as “{other}”, "
                "with {size} in all. They can be kept apart.",
                controls=["unpooled"],
                **values,
            )
        return Note(
            "The final fit pools {rare:,} rare of the {levels:,} levels of “{name}” as “{other}”, "
            "with {size} in all. They can be kept apart.",
            controls=["unpooled"],
            **values,
        )


@dataclass(frozen=True)
class FilledWithCommonest:
    """A category's missing values were too few to be a level, so they took the commonest one."""

    feature_name: str
    missing_count: int

    def describe(self, fit: FitKind) -> Note:
        """Return the note that says that this fit fills the missing values."""
        if fit is FitKind.RUN:
            return Note(
                "The run fills {missing:# gap|# gaps} in “{name}” with its commonest level, as so "
                "few cannot support a level of their own.",
                missing=Count(self.missing_count),
                name=self.feature_name,
            )
        return Note(
            "The final fit fills {missing:# gap|# gaps} in “{name}” with its commonest level, as "
            "so few cannot support a level of their own.",
            missing=Count(self.missing_count),
            name=self.feature_name,
        )


@dataclass(frozen=True)
class DroppedSplines:
    """Some features had too few distinct knots for a spline, so they stayed linear."""

    feature_names: tuple[str, ...]

    def describe(self, fit: FitKind) -> Note:
        """Return the note that says that this fit lacks the splines."""
        names = Listing.quoted(self.feature_names)
        if fit is FitKind.RUN:
            return Note(
                "The run has no spline for {names}: so many rows have one value that fewer than "
                "three knots differ.",
                names=names,
            )
        return Note(
            "The final fit has no spline for {names}: so many rows have one value that fewer than "
            "three knots differ.",
            names=names,
        )


@dataclass(frozen=True)
class DroppedTerms:
    """Some features or terms were constant, or collinear with earlier terms."""

    names: tuple[str, ...]

    def describe(self, fit: FitKind) -> Note:
        """Return the note that says that this fit drops the terms."""
        names = Listing.quoted(self.names, MAX_LISTED_TERMS)
        if fit is FitKind.RUN:
            return Note(
                "The run drops what is constant in its rows, or a combination of earlier terms: "
                "{names}.",
                names=names,
            )
        return Note(
            "The final fit drops what is constant in its rows, or a combination of earlier terms: "
            "{names}.",
            names=names,
        )


Adjustment = PooledLevels | FilledWithCommonest | DroppedSplines | DroppedTerms
