"""Write the notes that say why a row has no prediction, or what was assumed to make one."""

from collections import defaultdict

import numpy as np

from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Listing, Note
from logreg.data.feature import format_value
from logreg.model.features import ConvertedFeature
from logreg.reading.arrays import Mask
from logreg.reading.categories import MISSING_LEVEL, find_missing_level
from logreg.reading.parse.cells import CellFault
from logreg.reading.schema import ColumnFormat

FILL_VALUE_DIGITS = 10  # enough to show a value exactly, without the noise of its last bits

FILTERED_OUT = Note("Training's filter would have left this row out.")
VALUES_TOO_LARGE = Note("its values are too large to work with.")

_UNSEEN_LEVEL = "{name} is {cell}, a level not seen in training."
_CATEGORY_FAULTS = {
    CellFault.UNREADABLE: _UNSEEN_LEVEL,
    CellFault.AMBIGUOUS: "{name} is {cell}, which may be any of several levels.",
}
_AMBIGUOUS_DATE = "{name} is {cell}, which may have its day or its month first."
_NOT_A_DATE_BY_ORDER = {
    None: "{name} is {cell}, which is not a date.",
    "day": "{name} is {cell}, which is not a date with the day first.",
    "month": "{name} is {cell}, which is not a date with the month first.",
}
_NUMBER_FAULTS = {
    CellFault.UNREADABLE: "{name} is {cell}, which is not a number.",
    CellFault.AMBIGUOUS: "{name} is {cell}, which could mean two things.",
    CellFault.CENSORED: "{name} is {cell}, a limit that training did not have.",
    CellFault.MISSING_CODE: "{name} is {cell}, which may be a code for missing.",
    CellFault.OTHER_UNIT: "{name} is {cell}, but training had no unit.",
}
_NUMBER_FAULTS_WITH_UNIT = _NUMBER_FAULTS | {
    CellFault.AMBIGUOUS: "{name} is {cell}, which could mean two things where training had {unit}.",
    CellFault.OTHER_UNIT: "{name} is {cell}, but training had {unit}.",
}


class RowNotes:
    """The notes on the rows of one block, by each row's position in the block."""

    def __init__(self) -> None:
        self.by_row: defaultdict[int, list[Note]] = defaultdict(list)

    def add(self, rows: Mask, note: Note) -> None:
        """Add the same note to each of these rows."""
        for row in np.flatnonzero(rows).tolist():
            self.by_row[row].append(note)

    def format(self, has_prediction: Mask) -> list[str]:
        """Return the text of each row's notes, which is empty for a row that has none."""
        texts = [""] * len(has_prediction)
        is_predicted = has_prediction.tolist()
        # Many rows share the same notes, and formatting each of them again would be slow.
        text_by_key: dict[tuple[int, ...], str] = {}
        for row, notes in self.by_row.items():
            key = (is_predicted[row], *map(id, notes))
            if key not in text_by_key:
                text_by_key[key] = _format_row(notes, is_predicted[row])
            texts[row] = text_by_key[key]
        return texts


def _format_row(notes: list[Note], has_prediction: bool) -> str:
    """Join the notes of one row, and begin with "No prediction:" where that applies."""
    text = " ".join(map(str, notes))
    return text if has_prediction else str(Note("No prediction: {reasons}", reasons=text))


def describe_missing_exposure(name: str, formula: str | None) -> Note:
    """Return the note on a row with no exposure. `formula` is that of a derived exposure."""
    if formula:
        return Note(
            "the exposure {name}, which is {formula}, is missing or not defined.",
            name=quote_excerpt(name),
            formula=quote_excerpt(formula),
        )
    return Note("the exposure {name} is missing.", name=quote_excerpt(name))


def describe_negative_exposure(name: str) -> Note:
    return Note("the exposure {name} is negative.", name=quote_excerpt(name))


def describe_extra_cells(extra_cells: list[str]) -> Note:
    """Return the note on a row that has these cells beyond the last column of the header."""
    cells = Listing(quote_excerpt(cell) for cell in extra_cells if cell)
    if cells:
        return Note("the row has more cells than the header: {cells}.", cells=cells)
    return Note("the row has more cells than the header.")


def describe_cell_fault(
    name: str, cell: str, fault: CellFault, column_format: ColumnFormat, trained_unit: str
) -> Note:
    """Return the note that says why a cell of the column `name` could not be read."""
    if column_format.kind == "category":
        template = _CATEGORY_FAULTS[fault]
    elif column_format.kind == "date" and fault == CellFault.AMBIGUOUS:
        template = _AMBIGUOUS_DATE
    elif column_format.kind == "date":
        template = _NOT_A_DATE_BY_ORDER[column_format.order]
    elif trained_unit:
        template = _NUMBER_FAULTS_WITH_UNIT[fault]
    else:
        template = _NUMBER_FAULTS[fault]
    return Note(
        template,
        name=quote_excerpt(name),
        cell=quote_excerpt(cell),
        unit=quote_excerpt(trained_unit),
    )


def describe_unseen_level(name: str, label: str, counts_as: str | None) -> Note:
    """Return the note on a level that the model lacks, and on any level that is used for it."""
    if counts_as is None:
        return Note(_UNSEEN_LEVEL, name=quote_excerpt(name), cell=quote_excerpt(label))
    return Note(
        "{name} is {cell}, a level not seen in training, and counts as “{level}”.",
        name=quote_excerpt(name),
        cell=quote_excerpt(label),
        level=counts_as,
    )


def describe_missing_value(converted: ConvertedFeature, formula: str | None) -> Note:
    """Return the note on a missing value of a feature. `formula` is that of a derived feature."""
    feature = converted.feature
    fill_value = converted.fill_value
    value = ""
    if fill_value is None:
        plain = "{name} is missing."
        derived = "{name}, which is {formula}, is missing or not defined."
    elif not feature.levels:
        value = format_value(feature, float(f"{fill_value:.{FILL_VALUE_DIGITS}g}"))
        if converted.column.kind == "date":
            plain = "{name} is missing or not a date, and was filled with {value}."
        else:
            plain = "{name} is missing or not a number, and was filled with {value}."
        derived = (
            "{name}, which is {formula}, is missing or not defined, and was filled with {value}."
        )
    elif find_missing_level(feature.levels) is not None:
        value = MISSING_LEVEL
        plain = "{name} is missing, and counts as the level “{value}”."
        derived = "{name}, which is {formula}, is missing, and counts as the level “{value}”."
    else:
        value = quote_excerpt(feature.levels[int(fill_value)])
        plain = "{name} is missing, and counts as the commonest level, {value}."
        derived = (
            "{name}, which is {formula}, is missing, and counts as the commonest level, {value}."
        )
    name = quote_excerpt(feature.name)
    if formula:
        return Note(derived, name=name, formula=quote_excerpt(formula), value=value)
    return Note(plain, name=name, value=value)
