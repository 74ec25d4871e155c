"""This module guesses the format of every column of a table.

Each column is guessed from a sample of its cells. The columns then settle each other's decimal
marks, and a numeric column's format is refined once all its cells have been parsed.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.reading.arrays import Ints, Mask, StringArray, factorize, matches_regex
from logreg.reading.categories import BLANK_LEVEL
from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.formats.grid import ProgressCallback
from logreg.reading.guess.category_codes import find_code_evidence
from logreg.reading.guess.missing_codes import find_missing_codes
from logreg.reading.guess.multipliers import find_multiplied_cell
from logreg.reading.guess.profile import looks_numeric
from logreg.reading.guess.single_column import (
    FEW_CODES,
    FEW_VALUES,
    ColumnGuess,
    ColumnGuesser,
    allow_notations_of,
)
from logreg.reading.guess.value_labels import declared_format
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.overrides import apply_overrides, kind_override
from logreg.reading.parse.cells import ParsedCells
from logreg.reading.parse.numbers import (
    CENSORED_VALUE,
    other_decimal_mark,
    parse_plain_numbers,
    split_numbers,
)
from logreg.reading.schema import ColumnFormat
from logreg.reading.vocabulary import is_one_of
from logreg.settings import ReadSettings

SAMPLE_ROWS = 3_000

# A point that is followed by other than three digits cannot be a thousands mark.
_CERTAIN_DECIMAL_POINT = r"\.(\d\d?|\d{4,})$"
_POSSIBLE_THOUSANDS_MARK = r"[.,]\d{3}\D*$"


def guess_columns(
    columns: Mapping[str, StringArray],
    lines: Ints,
    settings: ReadSettings,
    separator: str | None,
    declarations: Mapping[str, ColumnDeclaration],
    progress: ProgressCallback = lambda _: None,
) -> list[ColumnGuess]:
    """Guess each column's format, or raise `UserError` if a decimal mark cannot be settled.

    Kinds, marks, units and date orders come from a random sample of rows, and levels from all rows.
    `lines` has each row's line in the file, and `separator` is None unless the file is text.
    `declarations` has what the file itself says about any of its columns.
    """
    row_count = len(lines)
    sample = np.random.default_rng(0).choice(row_count, min(row_count, SAMPLE_ROWS), replace=False)
    is_sampled = np.zeros(row_count, bool)
    is_sampled[sample] = True
    guesses = []
    for name, cells in columns.items():
        declaration = declarations.get(name, ColumnDeclaration())
        guess = _guess_column(name, cells, is_sampled, declaration, settings)
        guess.declaration = declaration
        guesses.append(guess)
        progress(len(guesses) / len(columns))

    proven_marks = {mark for guess in guesses for mark in guess.proven_marks}
    for guess in guesses:
        if guess.column_format.kind != "number":
            continue
        is_settled = _settle_decimal_mark(guess, proven_marks, separator)
        if not is_settled:
            raise _ambiguous_number_error(guess, columns[guess.name], lines)
    return guesses


def _guess_column(
    name: str,
    cells: StringArray,
    is_sampled: Mask,
    declaration: ColumnDeclaration,
    settings: ReadSettings,
) -> ColumnGuess:
    """Guess what neither the user nor the file has settled about one column's format."""
    kind = kind_override(name, settings) or ("category" if declaration.is_category else None)
    known = declared_format(declaration)
    sample = cells.filter(is_sampled)
    # This is a fast path for the most common kind of column.
    if not kind and _are_plain_decimals(sample):
        column_format = apply_overrides(replace(known, kind="number", decimal="."), name, settings)
        return ColumnGuess(name, column_format, missing_markers=[], proven_marks={"."})
    if not is_sampled.all() and parse_plain_numbers(sample, ".") is not None:
        # The few cells that have a thousands mark may all be outside the sample, so add some.
        non_integers = cells.filter(pc.invert(pc.ascii_is_decimal(cells)))
        marked = non_integers.filter(matches_regex(non_integers, _POSSIBLE_THOUSANDS_MARK))
        sample = pa.chunked_array([*sample.chunks, *marked[:FEW_VALUES].chunks], pa.string())

    guesser = ColumnGuesser(name, sample, settings, known)
    is_mostly_missing = 2 * guesser.counts.sum() < len(sample)
    if is_mostly_missing and not is_sampled.all():
        sample = cells
        guesser = guesser.with_cells(cells)

    sign = guesser.find_missing_sign() if kind in (None, "number") else None
    may_be_tick_box = name not in dict(settings.blanks) and kind != "date"
    mark = _find_tick_mark(guesser, cells) if may_be_tick_box else None
    if sign:
        known = replace(known, missing=(*known.missing, sign))
    elif mark and kind != "category" and label_to_number(mark) == 1:
        known = replace(known, blank="0")
    elif mark and kind != "number":
        known = replace(known, blank=BLANK_LEVEL)
        kind = "category"
    if sign or known.blank:
        guesser = ColumnGuesser(name, sample, settings, known)

    guess = guesser.guess(kind)
    guess.missing_sign = sign
    guess.tick_mark = mark if known.blank else None
    if guess.column_format.kind == "category":
        if sample is not cells and not is_sampled.all():
            guesser = guesser.with_cells(cells)
        declared_levels = [*declaration.value_labels.values(), *declaration.ordered_levels]
        guesser.add_levels(guess, order=[BLANK_LEVEL, *declared_levels])
    return guess


def _find_tick_mark(guesser: ColumnGuesser, cells: StringArray) -> str | None:
    """Return the mark of a tick box, which is a column of one value and empty cells, or else None.

    `guesser` may have seen only a sample of the cells.
    """
    if not guesser.has_empty_cells or not guesser.find_only_level():
        return None
    guesser = guesser.with_cells(cells)
    mark = guesser.find_only_level()
    # Nobody ticks a box with a "no", so there the empty cells are answers that are missing.
    if mark is None or guesser.counts.sum() < 2 or is_one_of(mark, "no"):
        return None
    # A survey tool may write the option's number. Any other number, or a date, is a constant.
    is_option_number = label_to_number(mark) in range(1, FEW_CODES + 1)
    return mark if is_option_number or not looks_numeric(mark) else None


def _are_plain_decimals(cells: StringArray) -> bool:
    """Return whether the cells are varied bare numbers, most with a certain decimal point."""
    return (
        parse_plain_numbers(cells, ".") is not None
        and len(pc.unique(cells)) > FEW_CODES
        and matches_regex(cells, _CERTAIN_DECIMAL_POINT).mean() > 0.5
    )


def _guess_file_decimal_mark(proven_marks: set[str], separator: str | None) -> str | None:
    """Return the decimal mark of the whole file, given those that its cells prove, or None."""
    # Where commas separate the cells, a decimal comma in some column may be an error or a list.
    if separator == "," or (not proven_marks and separator != ";"):
        return "."
    return next(iter(proven_marks)) if len(proven_marks) == 1 else None


def _settle_decimal_mark(guess: ColumnGuess, proven_marks: set[str], separator: str | None) -> bool:
    """Give the file's decimal mark to a numeric column that has none of its own.

    `proven_marks` are those that some cell in the file requires. Return False if the column has a
    cell such as 1.234 whose value is still in doubt.
    """
    has_own_mark = bool(guess.column_format.decimal)
    mark = guess.column_format.decimal or _guess_file_decimal_mark(proven_marks, separator)
    guess.column_format = replace(guess.column_format, decimal=mark)
    if guess.ambiguous_cell is None:
        return True
    has_conflicting_cells = guess.proven_marks and not has_own_mark
    if mark is None or has_conflicting_cells:
        return False

    # A workbook's stored numbers all have points, which says nothing of the text typed beside them.
    is_confirmed = proven_marks == {mark} and (separator or mark == ",")
    guess.is_mark_assumed = not has_own_mark and not is_confirmed
    if mark in guess.ambiguous_cell:
        # The cell is read as a decimal number, which needs no note in a comma-separated file.
        if separator == ",":
            guess.is_mark_assumed = False
        is_contradicted = not has_own_mark and proven_marks == {other_decimal_mark(mark)}
        return not guess.looks_grouped and not is_contradicted
    # The cell is read with a thousands mark, which needs some support.
    guess.column_format = replace(guess.column_format, thousands=True)
    return bool(proven_marks) or separator == "," or guess.column_format.unit in ("$", "£")


def _ambiguous_number_error(guess: ColumnGuess, cells: StringArray, lines: Ints) -> UserError:
    """Return the error that quotes a column's ambiguous cell, with both its possible values."""
    cell = guess.ambiguous_cell or ""
    row = pc.index(pc.match_substring(cells, cell), True).as_py()
    as_decimal = re.sub(r"[^\d.,]", "", cell).strip(".").replace(",", ".")
    return UserError(
        "In {name}, {cell} on line {line} may mean {as_grouped} or {as_decimal}. Set the decimal "
        "mark to a point or a comma.",
        name=quote_excerpt(guess.name),
        cell=quote_excerpt(cell),
        line=int(lines[row]),
        as_grouped=as_decimal.replace(".", ""),
        as_decimal=as_decimal,
        controls=["decimal"],
    )


def refine_format(guess: ColumnGuess, cells: StringArray, parsed: ParsedCells) -> ColumnFormat:
    """Return a numeric column's format with what a sample can miss. Other kinds are unchanged.

    That is codes such as -999, censored values such as <0.5 (which are read as their limit), and
    rare multipliers, thousands marks and accounting signs. `guess` records them for the notes.
    """
    column_format = guess.column_format
    if column_format.kind != "number":
        return column_format
    real_values = set(map(label_to_number, column_format.not_missing))
    found = find_missing_codes(guess.name, parsed.values)
    codes = [code for code in found if code not in real_values]
    guess.missing_codes = [number_label(code) for code in codes]
    column_format = replace(column_format, missing=(*column_format.missing, *guess.missing_codes))
    if not parsed.faults.any():
        return column_format

    unread, _ = factorize(cells.filter(parsed.has_fault))
    if not column_format.multipliers:
        first_labels, _ = factorize(cells[:SAMPLE_ROWS])
        labels = pc.unique(pa.concat_arrays([unread, first_labels]))
        guess.multiplied_cell = find_multiplied_cell(
            labels, split_numbers(labels), column_format.unit
        )
        column_format = replace(column_format, multipliers=bool(guess.multiplied_cell))
    spellings = _limits_of_censored_values(unread) | dict(column_format.spellings)
    column_format = replace(column_format, spellings=tuple(spellings.items()))
    return allow_notations_of(unread.filter(split_numbers(unread).is_number), column_format)


def refine_kind(guess: ColumnGuess, parsed: ParsedCells, settings: ReadSettings) -> ColumnFormat:
    """Return a numeric column's format as that of categories, if its numbers are only their codes.

    The evidence is also recorded in `guess`.
    """
    column_format = guess.column_format
    if column_format.kind == "number" and not kind_override(guess.name, settings):
        guess.code_evidence = find_code_evidence(guess, parsed.values)
    if not guess.code_evidence:
        return column_format
    codes = np.unique(parsed.values[~np.isnan(parsed.values)])
    levels = tuple(map(number_label, codes))
    return replace(column_format, kind="category", decimal=None, levels=levels)


def _limits_of_censored_values(labels: StringArray) -> dict[str, str]:
    """Map each censored value among the labels to its limit, such as "<0.5" to "0.5"."""
    censored = labels.filter(matches_regex(labels, CENSORED_VALUE))
    limits = pc.replace_substring_regex(censored, CENSORED_VALUE, r"\1\2\3")
    is_number = split_numbers(limits).is_number
    return dict(
        zip(
            censored.filter(is_number).to_pylist(),
            limits.filter(is_number).to_pylist(),
            strict=True,
        )
    )
