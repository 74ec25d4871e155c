"""This module tells the user which cells were taken as missing, and which were not."""

from collections.abc import Iterable

from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Action, Count, Listing, Note
from logreg.reading.arrays import Floats, StringArray, is_in
from logreg.reading.guess.missing_codes import find_suspected_code
from logreg.reading.guess.note_selection import ColumnNote, NoteTopic
from logreg.reading.guess.single_column import ColumnGuess
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.overrides import BLANK_IS_MISSING


def notes_on_missing_values(
    guess: ColumnGuess, cells: StringArray, values: Floats
) -> list[ColumnNote]:
    """Return the notes on a column's missing values, each with the action that undoes it."""
    notes = [
        _note_on_no_answers(guess, cells),
        _note_on_missing_sign(guess),
        _note_on_tick_box(guess),
        _note_on_missing_codes(guess),
        _note_on_suspected_code(guess, values),
        _note_on_missing_markers(guess),
    ]
    return [note for note in notes if note is not None]


def _note_on_no_answers(guess: ColumnGuess, cells: StringArray) -> ColumnNote | None:
    """List the labels such as "Refused" that occur in the column and are taken as missing."""
    declaration = guess.declaration
    label_by_cell = {
        cell: label
        for code, label in declaration.no_answers.items()
        if (cell := declaration.value_labels.get(code, code)) in guess.column_format.missing
        and is_in(cells, [cell]).any()
    }
    if not label_by_cell:
        return None
    note = Note(
        "In {name}, the {count:value|values} labelled {labels} {count:is|are} taken as missing. "
        "Such a value can be kept.",
        name=quote_excerpt(guess.name),
        labels=Listing(map(quote_excerpt, label_by_cell.values())),
        count=Count(len(label_by_cell)),
        controls=["not_missing_in"],
    )
    action = _keep_action(Note("keep those answers"), guess.name, label_by_cell)
    return ColumnNote(guess.name, NoteTopic.NO_ANSWERS, note, [action])


def _note_on_missing_sign(guess: ColumnGuess) -> ColumnNote | None:
    """Say that a sign among numbers, such as ":", is taken as missing, if one is."""
    if not guess.missing_sign:
        return None
    note = Note(
        "In {name}, {sign} is taken as missing, as the other cells are numbers. It can be kept.",
        name=quote_excerpt(guess.name),
        sign=quote_excerpt(guess.missing_sign),
        controls=["not_missing_in"],
    )
    action = _keep_action(Note("keep the sign as a value"), guess.name, [guess.missing_sign])
    return ColumnNote(guess.name, NoteTopic.MISSING_SIGN, note, [action])


def _note_on_tick_box(guess: ColumnGuess) -> ColumnNote | None:
    """Say that a column of one mark and empty cells is read as a tick box, if it is."""
    if not guess.tick_mark:
        return None
    note = Note(
        "{name} is read as a tick box: {mark} is ticked, and an empty cell is not. Empty cells can "
        "be missing instead.",
        name=quote_excerpt(guess.name),
        mark=quote_excerpt(guess.tick_mark),
        controls=["blanks"],
    )
    changes = {"blanks": [(guess.name, BLANK_IS_MISSING)]}
    action = Action(Note("take empty cells as missing"), changes, column=guess.name)
    return ColumnNote(guess.name, NoteTopic.TICK_BOX, note, [action])


def _note_on_missing_codes(guess: ColumnGuess) -> ColumnNote | None:
    """Say which numbers, such as -999, were taken as missing, if any were."""
    if not guess.missing_codes:
        return None
    codes = Listing(guess.missing_codes)
    note = Note(
        "In {name}, each {codes} is taken as a code for missing, as it stands apart from the other "
        "values. It can be kept.",
        name=quote_excerpt(guess.name),
        codes=codes,
        controls=["not_missing_in"],
    )
    action = _keep_action(Note("keep {codes}", codes=codes), guess.name, guess.missing_codes)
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
    action = _keep_action(Note("keep the marker as a value"), guess.name, markers)
    return ColumnNote(guess.name, NoteTopic.MISSING_MARKERS, note, [action])


def _keep_action(label: Note, name: str, cells: Iterable[str]) -> Action:
    """Return the action that reads these cells of the column `name` as values, not as missing."""
    return Action(label, {"not_missing_in": [(name, cell) for cell in cells]}, column=name)
