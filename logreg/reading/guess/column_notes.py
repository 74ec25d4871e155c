"""This module tells the user how each column was read, and offers the alternatives as actions."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Action, Count, LineNumbers, Listing, Note
from logreg.reading.arrays import Floats, Ints, StringArray, factorize
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.guess.missing_codes import find_suspected_code
from logreg.reading.guess.single_column import ColumnGuess
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.parse.cells import CellFault, ParsedCells
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import FRACTION, PERCENT, PERCENT_SIGN
from logreg.reading.table import Column

MAX_NOTES_PER_TOPIC = 5
MAX_EXAMPLES = 5
MAX_LISTED_COLUMNS = 20


class NoteTopic(Enum):
    """This is what a note is about. Only the first few notes on each topic are shown."""

    DECIMAL_MARK = auto()
    UNIT = auto()
    MERGED_SPELLINGS = auto()
    UNMERGED_SPELLINGS = auto()
    CENSORED_VALUES = auto()
    MISSING_CODES = auto()
    SUSPECTED_CODE = auto()
    MISSING_MARKERS = auto()
    STRAY_WORDS = auto()
    CODE_LIKE_NUMBERS = auto()
    DATE_ORDER = auto()
    UNREADABLE_CELLS = auto()


# How identifiers and free text are spelled is of no interest.
_TOPICS_HIDDEN_IF_EXCLUDED = (
    NoteTopic.MERGED_SPELLINGS,
    NoteTopic.UNMERGED_SPELLINGS,
    NoteTopic.MISSING_MARKERS,
)


class ColumnNote(NamedTuple):
    """This is a note about one column, with the actions that would read it differently."""

    column: str
    topic: NoteTopic
    note: Note
    actions: Sequence[Action] = ()
    unit: str = ""  # notes on different units are counted as different topics


def select_notes(
    column_notes: list[ColumnNote], excluded_names: Collection[str]
) -> tuple[list[Note], list[Action]]:
    """Return the notes to show and their actions, which are few however wide the file is."""
    by_topic = defaultdict(list)
    for column_note in column_notes:
        is_excluded = column_note.column in excluded_names
        if not (is_excluded and column_note.topic in _TOPICS_HIDDEN_IF_EXCLUDED):
            by_topic[column_note.topic, column_note.unit].append(column_note)

    notes: list[Note] = []
    actions: list[Action] = []
    for similar in by_topic.values():
        for column_note in similar[:MAX_NOTES_PER_TOPIC]:
            notes.append(column_note.note)
            actions += column_note.actions
        if other_names := [column_note.column for column_note in similar[MAX_NOTES_PER_TOPIC:]]:
            addition = Note(
                "Similar notes apply to {names}.",
                names=Listing.quoted(other_names, MAX_LISTED_COLUMNS),
            )
            notes[-1] = Note.join(notes[-1], addition)
    return notes, actions


def make_column_with_notes(
    guess: ColumnGuess, cells: StringArray, parsed: ParsedCells, lines: Ints
) -> tuple[Column, list[ColumnNote]]:
    """Return the finished column, and notes on what was guessed and on cells that were not read."""
    column_format = guess.column_format
    notes = [
        _note_on_decimal_mark(guess),
        _note_on_unit(guess),
        _note_on_replacements(guess),
        _note_on_missing_codes(guess),
        _note_on_suspected_code(guess, parsed.values),
        _note_on_stray_words(guess),
        _note_on_code_like_numbers(guess) or _note_on_unmerged_spellings(guess),
        _note_on_missing_markers(guess),
    ]
    exclusion = unusable_note = None
    if date_order_note := _note_on_date_order(guess, cells, parsed):
        notes.append(date_order_note)
        exclusion = Exclusion(ExclusionReason.DATES_OF_UNKNOWN_ORDER)
        unusable_note = date_order_note.note
    else:
        notes.append(_note_on_unreadable_cells(guess, cells, parsed, lines))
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
    )
    return column, [note for note in notes if note is not None]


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


def _note_on_missing_codes(guess: ColumnGuess) -> ColumnNote | None:
    """Say which numbers, such as -999, were taken as missing, if any were."""
    if not guess.missing_codes:
        return None
    codes = Listing(guess.missing_codes)
    note = Note(
        "In {name}, each {codes} is taken as a code for missing, being far outside the other "
        "values. It can be kept.",
        name=quote_excerpt(guess.name),
        codes=codes,
        controls=["not_missing_in"],
    )
    changes = {"not_missing_in": [(guess.name, code) for code in guess.missing_codes]}
    action = Action(Note("keep {codes}", codes=codes), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.MISSING_CODES, note, [action])


def _note_on_suspected_code(guess: ColumnGuess, values: Floats) -> ColumnNote | None:
    """Point out a number that was read as a value but may stand for missing, if there is one."""
    if guess.column_format.kind != "number":
        return None
    suspect = find_suspected_code(values)
    if suspect is None or suspect in map(label_to_number, guess.column_format.not_missing):
        return None
    value = number_label(suspect)
    note = Note(
        "{name} is {value} in {rows:# row|# rows}, apart from its other values. If that stands for "
        "“not known”, mark it as missing.",
        name=quote_excerpt(guess.name),
        value=value,
        rows=Count(int((values == suspect).sum())),
        controls=["missing_in"],
    )
    changes = {"missing_in": [(guess.name, value)]}
    action = Action(Note("mark {value} as missing", value=value), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.SUSPECTED_CODE, note, [action])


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


def _note_on_missing_markers(guess: ColumnGuess) -> ColumnNote | None:
    """List the standard missing markers in a categorical column, if it has any.

    Among text a marker may be a real value: NA is also North America.
    """
    column_format = guess.column_format
    markers = [marker for marker in guess.missing_markers if marker not in column_format.missing]
    if not column_format.levels or not markers:
        return None
    note = Note(
        "In {name}, {markers} {count:is|are} taken as missing. Such a value can be kept.",
        name=quote_excerpt(guess.name),
        markers=Listing.quoted(markers),
        count=Count(len(markers)),
        controls=["not_missing_in"],
    )
    changes = {"not_missing_in": [(guess.name, marker) for marker in markers]}
    action = Action(Note("keep the marker as a value"), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.MISSING_MARKERS, note, [action])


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
                "{name} holds categorys, apart from {cells:# cell|# cells} taken as missing, such "
                "as {examples}, on {lines}.",
                **values,
            )
    return ColumnNote(guess.name, NoteTopic.UNREADABLE_CELLS, note)
