"""This module tells the user how each column was read, and offers the alternatives as actions."""

from typing import Any

import numpy as np

from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Action, Count, LineNumbers, Listing, Note
from logreg.reading.arrays import Floats, Ints, StringArray, factorize, is_in, string_array
from logreg.reading.categories import BLANK_LEVEL
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.guess.missing_value_notes import notes_on_missing_values
from logreg.reading.guess.note_selection import ColumnNote, NoteTopic
from logreg.reading.guess.single_column import CodeEvidence, ColumnGuess
from logreg.reading.labels import number_label
from logreg.reading.parse.cells import CellFault, ParsedCells
from logreg.reading.parse.numbers import DURATION_UNITS, split_numbers
from logreg.reading.schema import DEFAULT_LATEST_YEAR, FRACTION, PERCENT, PERCENT_SIGN
from logreg.reading.table import Column

MAX_EXAMPLES = 5
# To be a feature, a tick box needs this many rows, or this share of them, in its rarer state.
MIN_TICKS = 5
MIN_TICKED_SHARE = 0.1


def make_column_with_notes(
    guess: ColumnGuess, cells: StringArray, parsed: ParsedCells, lines: Ints
) -> tuple[Column, list[ColumnNote]]:
    """Return the finished column, and notes on what was guessed and on cells that were not read."""
    column_format = guess.column_format
    notes = [
        _note_on_decimal_mark(guess),
        _note_on_unit(guess),
        _note_on_multipliers(guess),
        _note_on_replacements(guess),
        *notes_on_missing_values(guess, cells, parsed.values),
        _note_on_category_codes(guess),
        _note_on_century(guess),
        _note_on_stray_words(guess),
        _note_on_code_like_numbers(guess) or _note_on_unmerged_spellings(guess),
    ]
    exclusion = unusable_note = None
    if date_order_note := _note_on_date_order(guess, cells, parsed):
        notes.append(date_order_note)
        exclusion = Exclusion(ExclusionReason.DATES_OF_UNKNOWN_ORDER)
        unusable_note = date_order_note.note
    else:
        notes.append(_note_on_unreadable_cells(guess, cells, parsed, lines))
    if guess.tick_mark and _is_one_sided(parsed.values):
        exclusion = Exclusion(ExclusionReason.ONE_SIDED_TICK_BOX)
    if guess.stray_words:
        examples = tuple(map(quote_excerpt, guess.stray_words))
        exclusion = Exclusion(ExclusionReason.NUMBERS_MIXED_WITH_TEXT, examples=examples)
    column = Column(
        name=guess.name,
        kind=column_format.kind,
        values=parsed.values,
        levels=column_format.levels,
        exclusion=exclusion,
        unusable_note=unusable_note,
        missing_markers=tuple(guess.missing_markers),
        has_empty_cells=bool(is_in(cells.filter(np.isnan(parsed.values)), [""]).any()),
        spellings=column_format.spellings,
        unit=column_format.unit,
        description=column_format.label,
        has_declared_order=guess.declaration.has_order or column_format.blank == BLANK_LEVEL,
        is_declared_ordinal=guess.declaration.is_ordinal,
    )
    return column, [note for note in notes if note is not None]


def _is_one_sided(ticks: Floats) -> bool:
    """Return whether a box is ticked in too few rows, or in too many, to estimate its effect."""
    rarer_count = min(np.sum(ticks == 0), np.sum(ticks == 1))
    return bool(rarer_count < min(MIN_TICKS, MIN_TICKED_SHARE * len(ticks)))


def _note_on_decimal_mark(guess: ColumnGuess) -> ColumnNote | None:
    """Say how a cell such as 1.234 was read, if only convention decided it."""
    if not guess.is_mark_assumed:
        return None
    name, cell = quote_excerpt(guess.name), quote_excerpt(guess.ambiguous_cell or "")
    if guess.column_format.thousands:
        decision = Note(
            "In {name}, {cell} is read with a comma between thousands.", name=name, cell=cell
        )
    else:
        decision = Note("In {name}, {cell} is read with a decimal point.", name=name, cell=cell)
    note = Note.join(
        decision, Note("If that is wrong, set the decimal mark.", controls=["decimal"])
    )
    changes = {"decimals": [(guess.name, ",")]}
    action = Action(Note("read a decimal comma"), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.DECIMAL_MARK, note, [action])


def _note_on_unit(guess: ColumnGuess) -> ColumnNote | None:
    """Say in which unit a column is read, if it has one."""
    name, unit = quote_excerpt(guess.name), guess.column_format.unit
    if not unit:
        return None
    if unit == PERCENT_SIGN:
        note = Note("{name} is read as percentages: 12% is 12.", name=name)
    elif unit == PERCENT:
        note = Note("{name} is read as percentages: 12% and a bare 12 are both 12.", name=name)
    elif unit == FRACTION:
        note = Note("{name} is read as fractions: 12% is 0.12.", name=name)
    elif unit == "h:mm":
        note = Note(
            "{name} is read as h:mm, and counted in minutes. If it is mm:ss, make that its unit.",
            name=name,
            controls=["units"],
        )
    elif unit in DURATION_UNITS:
        note = Note("{name} is read as {unit}, and counted in minutes.", name=name, unit=unit)
    else:
        note = Note("{name} is read as numbers in {unit}.", name=name, unit=quote_excerpt(unit))
    return ColumnNote(guess.name, NoteTopic.UNIT, note, unit=unit)


def _note_on_multipliers(guess: ColumnGuess) -> ColumnNote | None:
    """Say that a suffix such as K multiplies, if one does."""
    if not guess.multiplied_cell:
        return None
    written = split_numbers(string_array([guess.multiplied_cell]))
    value = written.with_multipliers_applied().values_preferring(guess.column_format.decimal or ".")
    note = Note(
        "In {name}, a suffix multiplies: {cell} is read as {value}. If it is a unit, set the unit.",
        name=quote_excerpt(guess.name),
        cell=quote_excerpt(guess.multiplied_cell),
        value=number_label(value[0]),
        controls=["units"],
    )
    changes = {"units": [(guess.name, written.units[0].as_py())]}
    action = Action(Note("read the suffix as a unit"), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.MULTIPLIERS, note, [action])


def _note_on_category_codes(guess: ColumnGuess) -> ColumnNote | None:
    """Say why a column of plain whole numbers is read as categories, if it is."""
    name = quote_excerpt(guess.name)
    match guess.code_evidence:
        case CodeEvidence.DECLARED:
            reason = Note(
                "{name} is read as categories, as the file declares it nominal.", name=name
            )
        case CodeEvidence.NAME:
            reason = Note(
                "{name} is read as categories, as its name does not suggest an amount.", name=name
            )
        case None:
            return None
    note = Note.join(reason, Note("It can be read as numbers.", controls=["numeric"]))
    action = Action(Note("read as numbers"), {"numeric": [guess.name]}, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.CATEGORY_CODES, note, [action])


def _note_on_century(guess: ColumnGuess) -> ColumnNote | None:
    """Say which hundred years a column's two-digit years mean, if they are not the usual ones."""
    latest_year = guess.column_format.latest_year
    if latest_year == DEFAULT_LATEST_YEAR:
        return None
    note = Note(
        "In {name}, two-digit years mean {first} to {last}. That can be changed.",
        name=quote_excerpt(guess.name),
        first=latest_year - 99,
        last=latest_year,
        controls=["latest_years"],
    )
    changes = {"latest_years": [(guess.name, str(DEFAULT_LATEST_YEAR))]}
    action = Action(Note("allow years up to {year}", year=DEFAULT_LATEST_YEAR), changes, guess.name)
    return ColumnNote(guess.name, NoteTopic.CENTURY, note, [action])


def _note_on_replacements(guess: ColumnGuess) -> ColumnNote | None:
    """List the cells that are read as other text: merged spellings, or censored values."""
    replacements = [
        Note(
            "{cell} is read as {meaning}", cell=quote_excerpt(cell), meaning=quote_excerpt(meaning)
        )
        for cell, meaning in guess.column_format.replacements.items()
    ]
    if not replacements:
        return None
    note = Note(
        "In {name}, {replacements}. That can be changed.",
        name=quote_excerpt(guess.name),
        replacements=Listing(replacements, MAX_EXAMPLES),
        controls=["spellings"],
    )
    topic = NoteTopic.MERGED_SPELLINGS if guess.column_format.levels else NoteTopic.CENSORED_VALUES
    return ColumnNote(guess.name, topic, note)


def _note_on_stray_words(guess: ColumnGuess) -> ColumnNote | None:
    """Say how to use a column as numbers, if it is a measurement with too much text in it."""
    if not guess.stray_words:
        return None
    note = Note(
        "To use {name} as numbers, give its other cells a value, or mark those that stand for "
        "“not known” as missing.",
        name=quote_excerpt(guess.name),
        controls=["spellings", "missing_in"],
    )
    return ColumnNote(guess.name, NoteTopic.STRAY_WORDS, note)


def _note_on_code_like_numbers(guess: ColumnGuess) -> ColumnNote | None:
    """Say why a column of numbers is read as categories, if a cell such as 007 caused that."""
    if not guess.code_like_cell:
        return None
    note = Note(
        "{name} is read as categories, as {cell} looks like a code. It can be read as numbers.",
        name=quote_excerpt(guess.name),
        cell=quote_excerpt(guess.code_like_cell),
        controls=["numeric"],
    )
    action = Action(Note("read as numbers"), {"numeric": [guess.name]}, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.CODE_LIKE_NUMBERS, note, [action])


def _note_on_unmerged_spellings(guess: ColumnGuess) -> ColumnNote | None:
    """Point out similar labels, such as "NY" and "ny", that stayed separate levels, if any did."""
    if not guess.unmerged_groups:
        return None
    note = Note(
        "In {name}, {labels} are kept apart, as they may be codes. They can be merged.",
        name=quote_excerpt(guess.name),
        labels=Listing.quoted(guess.unmerged_groups[0]),
        controls=["spellings"],
    )
    merges = [
        (guess.name, label, main) for main, *others in guess.unmerged_groups for label in others
    ]
    action = Action(Note("merge the spellings"), {"spellings": merges}, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.UNMERGED_SPELLINGS, note, [action])


def _note_on_date_order(
    guess: ColumnGuess, cells: StringArray, parsed: ParsedCells
) -> ColumnNote | None:
    """Ask for the order of day and month, if some date cannot be read without it."""
    if guess.column_format.kind != "date":
        return None
    is_ambiguous = parsed.faults == CellFault.AMBIGUOUS
    if not is_ambiguous.any():
        return None
    note = Note(
        "In {name}, {cell} may have its day or its month first. To use the column, set its date "
        "order.",
        name=quote_excerpt(guess.name),
        cell=quote_excerpt(cells[int(is_ambiguous.argmax())].as_py()),
        controls=["date_orders"],
    )
    label_by_order = {"day": Note("read the day first"), "month": Note("read the month first")}
    actions = [
        Action(label, {"date_orders": [(guess.name, order)]}, column=guess.name)
        for order, label in label_by_order.items()
    ]
    return ColumnNote(guess.name, NoteTopic.DATE_ORDER, note, actions)


def _note_on_unreadable_cells(
    guess: ColumnGuess, cells: StringArray, parsed: ParsedCells, lines: Ints
) -> ColumnNote | None:
    """Quote the cells that do not fit the column's format and so are missing, if there are any."""
    is_unread = parsed.has_fault
    if not is_unread.any():
        return None
    labels, _ = factorize(cells.filter(is_unread))
    values: dict[str, Any] = {
        "name": quote_excerpt(guess.name),
        "cells": Count(int(is_unread.sum())),
        "examples": Listing(map(quote_excerpt, labels[:MAX_EXAMPLES].to_pylist())),
        "lines": LineNumbers(lines[is_unread]),
    }
    match guess.column_format.kind:
        case "number":
            note = Note(
                "{name} holds numbers, apart from {cells:# cell|# cells} taken as missing, such as "
                "{examples}, on {lines}.",
                **values,
            )
        case "date":
            note = Note(
                "{name} holds dates, apart from {cells:# cell|# cells} taken as missing, such as "
                "{examples}, on {lines}.",
                **values,
            )
        case "category":
            note = Note(
                "{name} holds categories, apart from {cells:# cell|# cells} taken as missing, such "
                "as {examples}, on {lines}.",
                **values,
            )
    return ColumnNote(guess.name, NoteTopic.UNREADABLE_CELLS, note)
