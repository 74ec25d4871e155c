"""This module guesses the format of one column from its cells: its kind, unit, marks and levels."""

import datetime
import re
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from logreg.reading.arrays import Mask, StringArray, factorize, is_in, matches_regex
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.guess.century import guess_latest_year
from logreg.reading.guess.levels import merge_spellings
from logreg.reading.guess.multipliers import find_multiplied_cell
from logreg.reading.labels import sort_levels
from logreg.reading.overrides import apply_overrides, decimal_mark_override
from logreg.reading.parse.cells import apply_spellings, fill_blanks, is_missing
from logreg.reading.parse.dates import parse_dates
from logreg.reading.parse.numbers import (
    CENSORED_VALUE,
    CURRENCY,
    DECIMAL_MARKS,
    DURATION_UNITS,
    NumberParts,
    other_decimal_mark,
    parse_durations,
    split_numbers,
)
from logreg.reading.schema import FRACTION, PERCENT, PERCENT_SIGN, ColumnFormat, ColumnKind
from logreg.reading.vocabulary import any_of, phrases
from logreg.settings import ReadSettings

# A column keeps its kind if at most this share of its cells are of another kind.
MAX_STRAY_SHARE = 0.1
MIN_CELLS_FOR_STRAY = 5  # from this many cells on, a single stray is always allowed
CLEAR_MAJORITY = 0.9  # the share of the votes that decides a decimal mark or a date order
# Up to this many distinct values may be a scale or a set of answers. More suggest a measurement.
FEW_VALUES = 12
FEW_CODES = 30  # up to this many distinct numbers may be codes
MIN_NUMBERS_PER_WORD = 4  # with this ratio of distinct labels, mixed cells are a measurement
# Cells like 1.200 must outnumber those that prove a decimal mark by this factor to look grouped.
MIN_GROUPED_RATIO = 5
MAX_LEVELS_COMPARED = 10_000  # more are identifiers or free text, whose spelling does not matter

# A yes or a no, or a list of chosen options such as 1,2,4.
_SURVEY_ANSWER = rf"(?i)^(?:{any_of(phrases('yes', 'no'))}|\d\d?(?:,\d\d?){{2,}})$"
# Punctuation or symbols alone, such as ":" or "**". A plus is a result, as in 1, 2, +.
_SIGN = "^[" + re.escape(string.punctuation.replace("+", "")) + "×∅·•…–—－／：＊？。・]{1,3}$"
_ANY_DIGIT = r"\p{Nd}"
_ZERO_PADDED = r"^0\d+$"
_DIGITS_ONLY = r"^\d+$"
# 2, (2) or 2-
_ACCOUNTING_INTEGER = r"^\(?\d+[-)]?$"
# The decimals are not all zeros.
_NONZERO_DECIMALS = r"\.0*[1-9]"
_LAST_DIGIT_IS_ZERO = r"0\D*$"
_MARK_AND_THREE_DIGITS = r"[.,]\d{3}"
# A minus or a closing bracket directly after a digit.
_ACCOUNTING_SIGN = r"\d[-)]"


class CodeEvidence(Enum):
    """This is what shows that a column of plain whole numbers holds categories."""

    DECLARED = auto()
    NAME = auto()


@dataclass(eq=False)
class ColumnGuess:
    """This holds a column's guessed format, and the evidence that the user is told about."""

    name: str
    column_format: ColumnFormat
    missing_markers: list[str]  # those that occur in the column
    proven_marks: set[str] = field(default_factory=set)  # decimal marks that some cell requires
    ambiguous_cell: str | None = None  # a cell such as 1.234
    looks_grouped: bool = False  # whether that cell seems to have a thousands mark
    is_mark_assumed: bool = False  # whether that cell was settled by convention, not by evidence
    code_like_cell: str | None = None  # a cell such as 007, for which numbers became categories
    stray_words: list[str] = field(default_factory=list)  # text that keeps it from being numbers
    unmerged_groups: list[list[str]] = field(default_factory=list)  # similar labels, kept apart
    missing_codes: list[str] = field(default_factory=list)  # numbers taken as missing markers
    missing_sign: str | None = None  # a sign such as ":" that is taken as a missing marker
    multiplied_cell: str | None = None  # a cell such as 1.2K
    tick_mark: str | None = None  # the one label of a column whose other cells are empty
    code_evidence: CodeEvidence | None = None  # why plain whole numbers became categories
    declaration: ColumnDeclaration = field(default_factory=ColumnDeclaration)


def allow_notations_of(numbers: StringArray, column_format: ColumnFormat) -> ColumnFormat:
    """Return the format, allowing thousands marks and accounting signs if `numbers` use them."""
    thousands_mark = other_decimal_mark(column_format.decimal or ".")
    has_thousands = bool(matches_regex(numbers, rf"\d[{thousands_mark}]\d{{3}}").any())
    has_accounting_signs = bool(matches_regex(numbers, _ACCOUNTING_SIGN).any())
    return replace(
        column_format,
        thousands=column_format.thousands or has_thousands,
        accounting=column_format.accounting or has_accounting_signs,
    )


def _clear_winner(votes: Mapping[str, int]) -> str | None:
    """Return the choice that has nearly all the votes, or None if no choice has."""
    needed = max(CLEAR_MAJORITY * sum(votes.values()), 1)
    return next((choice for choice, count in votes.items() if count >= needed), None)


class ColumnGuesser:
    """This guesses a column's format from some of its cells.

    It works on the distinct labels that are not missing, so that each is examined only once.
    Every mask here has one entry for each label, and `counts` has each label's number of cells.
    """

    def __init__(
        self, name: str, cells: StringArray, settings: ReadSettings, known: ColumnFormat
    ) -> None:
        """`known` holds what is settled already, such as the markers that the file declares."""
        self._name = name
        self._settings = settings
        self._known = known
        labels, codes = factorize(cells)
        # Where a test's result can be a plus, a minus is a result too, and not a missing marker.
        if is_in(labels, ["+", "++"]).any():
            known = replace(known, not_missing=(*known.not_missing, "-", "--", "–"))
        self._base_format = apply_overrides(known, name, settings)
        self.has_empty_cells = bool(is_in(labels, [""]).any())
        labels = fill_blanks(labels, self._base_format)
        missing = is_missing(labels, self._base_format)
        self._markers = list(dict.fromkeys(filter(None, labels.filter(missing).to_pylist())))
        self._raw_labels = labels.filter(~missing)
        self._labels = apply_spellings(self._raw_labels, self._base_format)
        self.counts = np.bincount(codes)[~missing]

    def with_cells(self, cells: StringArray) -> "ColumnGuesser":
        """Return a guesser for other cells of the same column, such as all of them."""
        return ColumnGuesser(self._name, cells, self._settings, self._known)

    def find_missing_sign(self) -> str | None:
        """Return the one sign, such as ":", that recurs in a column of numbers, if there is one."""
        is_sign = matches_regex(self._labels, _SIGN)
        signs = set(self._labels.filter(is_sign).to_pylist())
        if len(signs) != 1 or self._count_cells(is_sign) < 2:
            return None
        is_number = self._numbers.is_number
        are_numbers = self._count_cells(is_number) >= CLEAR_MAJORITY * self._count_cells(~is_sign)
        sign: str = signs.pop()
        is_kept = sign in self._base_format.not_missing
        return sign if are_numbers and is_number.sum() > 1 and not is_kept else None

    def find_only_level(self) -> str | None:
        """Return the one level that all the labels are spellings of, or None if there are more."""
        if not 0 < len(self._labels) <= FEW_VALUES:
            return None
        counts = dict(zip(self._labels.to_pylist(), self.counts.tolist(), strict=True))
        level, *others = set(merge_spellings(counts)[0].values())
        return None if others else level

    def guess(self, kind: ColumnKind | None) -> ColumnGuess:
        """Guess the format, and also the kind unless it is given. `add_levels` adds the levels."""
        if kind == "category":
            return self._as_kind("category")
        if kind == "date":
            return self._as_dates() or self._as_kind("date")
        if kind is None and not matches_regex(self._labels, _ANY_DIGIT).any():
            return self._as_kind("category" if len(self._labels) else "number")

        unit = self._guess_unit(must_be_numeric=kind == "number")
        is_numeric = self._numbers.is_number & self._numbers.fits_unit(unit)
        is_censored = ~is_numeric & matches_regex(self._labels, CENSORED_VALUE)
        is_stray = ~is_numeric & ~is_censored
        is_mostly_numeric = is_numeric.any() and self._are_rare(is_stray)
        if not is_mostly_numeric and (durations := self._as_durations()):
            return durations
        if kind == "number":
            return self._as_numbers(unit)
        if not is_mostly_numeric:
            return self._as_dates() or self._as_mixed(is_numeric, is_stray)

        # Among few numbers, "3+", "True", "1,2,4" and "2 Yes" are answers too, and not errors.
        is_answer = ~is_numeric & (
            is_censored | self._numbers.is_number | matches_regex(self._labels, _SURVEY_ANSWER)
        )
        if is_numeric.sum() <= FEW_VALUES and self._count_cells(is_answer) > 1:
            return self._as_kind("category")
        if code := self._first_label(self._looks_like_code(is_numeric)):
            return replace(self._as_kind("category"), code_like_cell=code)
        return self._as_numbers(unit)

    def add_levels(self, guess: ColumnGuess, order: Sequence[str] = ()) -> None:
        """Complete the guess for a categorical column with its levels and their spellings.

        The labels in `order` come first, in that order. The other levels are sorted.
        """
        guess.missing_markers = self._markers
        if len(self._labels) > MAX_LEVELS_COMPARED:
            levels = sort_levels(self._labels.to_pylist())
            guess.column_format = replace(self._base_format, levels=levels)
            return
        counts = Counter[str]()
        for label, count in zip(self._raw_labels.to_pylist(), self.counts.tolist(), strict=True):
            counts[label] += count
        guessed_levels, unmerged_groups = merge_spellings(counts)

        # The user's spelling for a label wins, and then the user's spelling for its guessed level.
        chosen = dict(self._base_format.spellings)
        level_by_label = {
            label: chosen.get(label, chosen.get(level, level))
            for label, level in guessed_levels.items()
        }
        guess.unmerged_groups = [
            labels for labels in unmerged_groups if chosen.keys().isdisjoint(labels)
        ]
        spellings = (chosen | level_by_label).items()
        first_levels = [level_by_label[label] for label in order if label in level_by_label]
        guess.column_format = replace(
            self._base_format,
            levels=tuple(dict.fromkeys([*first_levels, *sort_levels(level_by_label.values())])),
            spellings=tuple((label, level) for label, level in spellings if label != level),
        )

    @cached_property
    def _written_numbers(self) -> NumberParts:
        """Return the labels split into numbers and units, with any multiplier still in the unit."""
        return split_numbers(self._labels)

    @cached_property
    def _multiplied_cell(self) -> str | None:
        """Return a label whose suffix multiplies it, if there is one."""
        chosen_unit = dict(self._settings.units).get(self._name, "")
        return find_multiplied_cell(self._labels, self._written_numbers, chosen_unit)

    @cached_property
    def _numbers(self) -> NumberParts:
        """Return the labels split into numbers and units."""
        numbers = self._written_numbers
        return numbers.with_multipliers_applied() if self._multiplied_cell else numbers

    def _count_cells(self, selected: Mask) -> int:
        """Return how many cells have one of the selected labels."""
        return int(self.counts[selected].sum())

    def _are_rare(self, selected: Mask) -> bool:
        """Return whether so few cells have the selected labels that they can count as strays."""
        total = int(self.counts.sum())
        always_allowed = 1 if total >= MIN_CELLS_FOR_STRAY else 0
        return self._count_cells(selected) <= max(MAX_STRAY_SHARE * total, always_allowed)

    def _first_label(self, selected: Mask) -> str | None:
        """Return the first of the selected labels, or None if none is selected."""
        return self._labels[int(selected.argmax())].as_py() if selected.any() else None

    def _as_kind(self, kind: ColumnKind, **format_fields: Any) -> ColumnGuess:
        """Return a guess with this kind and these format fields, after the user's overrides."""
        column_format = replace(self._base_format, kind=kind, **format_fields)
        column_format = apply_overrides(column_format, self._name, self._settings)
        return ColumnGuess(self._name, column_format, self._markers)

    def _guess_unit(self, must_be_numeric: bool) -> str:
        """Return the most common unit, or "" if the text beside the numbers is probably no unit.

        For example, 3G, 4G and 5G are names, unless the user has said that the column is numeric.
        """
        if chosen_unit := dict(self._settings.units).get(self._name):
            return chosen_unit
        numbers = self._numbers
        has_unit = numbers.is_number & ~numbers.has_no_unit
        if not has_unit.any():
            return ""
        units, unit_codes = factorize(numbers.units.filter(has_unit))
        unit: str = units[int(np.bincount(unit_codes, self.counts[has_unit]).argmax())].as_py()
        if must_be_numeric or unit == "%" or re.fullmatch(CURRENCY, unit):
            return unit
        # A space before the unit is good evidence. Without one, it takes many distinct values.
        is_spaced = numbers.has_space_before_unit[has_unit].all()
        is_convincing = has_unit.sum() > (1 if is_spaced else FEW_VALUES)
        # Beside "10 months", a bare number is in some other unit.
        is_bare = numbers.is_number & ~has_unit & ~is_in(self._labels, ["0"])
        return unit if is_convincing and self._are_rare(is_bare) else ""

    def _looks_like_code(self, is_numeric: Mask) -> Mask:
        """Return the labels which show that a column of numbers holds codes and not amounts."""
        numeric_labels = self._labels.filter(is_numeric)
        are_few = len(numeric_labels) <= FEW_CODES

        # (1) or 2- among whole numbers, if there are few distinct ones or all are written so.
        is_signed = self._numbers.is_accounting_integer
        if is_signed.any() and matches_regex(numeric_labels, _ACCOUNTING_INTEGER).all():
            return is_signed & (are_few or is_signed[is_numeric].all())

        # Leading zeros, if all labels have the same length or the zeros are common.
        is_padded = matches_regex(self._labels, _ZERO_PADDED)
        if self._count_cells(is_padded) > 1 and matches_regex(numeric_labels, _DIGITS_ONLY).all():
            have_one_length = len(pc.unique(pc.binary_length(numeric_labels))) == 1
            return is_padded & (have_one_length or not self._are_rare(is_padded))

        # 250.10, if both it and 250.1 occur again and again.
        is_recurring = (self.counts > 2) & are_few
        with_extra_zero = [f"{label}0" for label in self._labels.filter(is_recurring).to_pylist()]
        has_decimals = matches_regex(self._labels, _NONZERO_DECIMALS)
        return is_recurring & is_in(self._labels, with_extra_zero) & has_decimals

    def _as_mixed(self, is_numeric: Mask, is_stray: Mask) -> ColumnGuess:
        """Return a categorical guess for a column that has too much text to be numbers.

        If it still looks like a measurement, the guess names the two most common strays. Used as it
        is, such a column would become one indicator for each value.
        """
        guess = self._as_kind("category")
        number_count = is_numeric.sum()
        has_varied_numbers = (
            number_count > FEW_VALUES and number_count >= MIN_NUMBERS_PER_WORD * is_stray.sum()
        )
        # A few units recur, while the letters of codes such as 7590-VHVEG do not.
        other_units = self._numbers.units.filter(is_stray & self._numbers.is_number)
        are_few_units = len(pc.unique(other_units)) <= FEW_VALUES
        has_mixed_units = number_count and len(other_units) > FEW_VALUES and are_few_units
        if has_varied_numbers or has_mixed_units:
            by_frequency = np.argsort(-self.counts[is_stray], kind="stable")
            most_common = np.flatnonzero(is_stray)[by_frequency][:2]
            guess.stray_words = self._labels.take(most_common).to_pylist()
        return guess

    def _as_numbers(self, unit: str) -> ColumnGuess:
        """Return a numeric guess, with a decimal mark only if the column's cells settle it."""
        numbers = self._numbers
        votes = {mark: self._count_cells(numbers.requires_mark(mark)) for mark in DECIMAL_MARKS}
        decimal_mark = _clear_winner(votes)
        sizes = np.abs(numbers.values_preferring(decimal_mark or "."))
        bare_sizes = sizes[numbers.is_number & numbers.has_no_unit]
        if unit == PERCENT_SIGN and bare_sizes.any():
            are_fractions = bare_sizes.max() <= 1 and (bare_sizes % 1).any()
            unit = FRACTION if are_fractions else PERCENT

        guess = self._as_kind(
            "number", decimal=decimal_mark, unit=unit, multipliers=bool(self._multiplied_cell)
        )
        guess.multiplied_cell = self._multiplied_cell
        guess.column_format = allow_notations_of(
            self._labels.filter(numbers.is_number), guess.column_format
        )
        guess.proven_marks = {mark for mark, count in votes.items() if count}
        if not decimal_mark_override(self._name, self._settings) and numbers.is_ambiguous.any():
            guess.ambiguous_cell = self._first_label(numbers.is_ambiguous)
            guess.looks_grouped = self._looks_grouped(
                is_nonzero=sizes > 0, proving_cells=sum(votes.values())
            )
        return guess

    def _looks_grouped(self, is_nonzero: Mask, proving_cells: int) -> bool:
        """Return whether cells such as 1.200 seem to have a thousands mark.

        Decimals that end in 0 suggest a fixed number of decimals, which 850 or 45,00 contradicts.
        `proving_cells` is the number of cells that are valid with only one of the decimal marks.
        """
        is_ambiguous = self._numbers.is_ambiguous
        others = self._labels.filter(~is_ambiguous & is_nonzero)
        return bool(
            matches_regex(self._labels.filter(is_ambiguous), _LAST_DIGIT_IS_ZERO).any()
            and self._count_cells(is_ambiguous) > MIN_GROUPED_RATIO * proving_cells
            and len(others)
            and not matches_regex(others, _MARK_AND_THREE_DIGITS).any()
        )

    def _as_durations(self) -> ColumnGuess | None:
        """Return a numeric guess with a unit such as h:mm, or None if these are not durations."""
        fits = {
            notation: ~np.isnan(minutes)
            for notation, minutes in parse_durations(self._labels).items()
        }
        used = tuple(notation for notation, is_used in fits.items() if is_used.any())
        if not used or not self._are_rare(~(fits["h:mm:ss"] | fits["h:mm"])):
            return None
        unit = next(unit for unit, notations in DURATION_UNITS.items() if notations == used)
        return self._as_kind("number", unit=unit)

    def _as_dates(self) -> ColumnGuess | None:
        """Return a guess of dates, with their order if it is clear, or None if not dates."""
        days_by_order = parse_dates(self._labels)
        fits_day_first = ~np.isnan(days_by_order["day"])
        fits_month_first = ~np.isnan(days_by_order["month"])
        is_date = fits_day_first | fits_month_first
        if not is_date.any() or not self._are_rare(~is_date):
            return None
        votes = {
            "day": self._count_cells(fits_day_first & ~fits_month_first),
            "month": self._count_cells(fits_month_first & ~fits_day_first),
        }
        latest_year = guess_latest_year(self._name, self._labels, datetime.date.today())
        return self._as_kind("date", order=_clear_winner(votes), latest_year=latest_year)
