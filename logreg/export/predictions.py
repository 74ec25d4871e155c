"""New rows, scored by a saved model and handed back whole."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from logreg.core import Array
from logreg.data.dataset import MISSING_LEVEL, Feature
from logreg.data.encoding import Encoding
from logreg.data.labels import label_key, number_label
from logreg.data.reading import read_new_rows
from logreg.data.table import Cells, Column, Format, Table
from logreg.errors import UserError
from logreg.experiment import file_format
from logreg.export.model_file import SavedModel
from logreg.export.spreadsheet import to_csv
from logreg.limits import Limits
from logreg.model import decide
from logreg.settings import Settings
from logreg.wording import counted, number, quoted

FAR_OUTSIDE = 0.5  # beyond the training range, by this share of its width
BLOCK_CELLS = 2_000_000
MOST_SHOWN = 40
RowNotes = dict[int, list[str]]


@dataclass(frozen=True, eq=False)
class Scored:
    saved: SavedModel
    cells: Cells
    predictions: Array  # (rows, outputs); NaN where a row cannot be scored
    row_notes: RowNotes
    notes: tuple[str, ...]
    format: Format
    sheets: tuple[str, ...]

    @property
    def header(self) -> list[str]:
        """The file's own names, then ours, numbered where the file already has the name."""
        target, names = self.saved.model.target, list(self.cells.header)
        probabilities = {
            "logistic": ["probability"],
            "multinomial": [f"probability_{label}" for label in target.classes],
            "linear": [],
        }
        for wanted in ["prediction", *probabilities[target.task], "note"]:
            name, copy, taken = wanted, 1, set(map(label_key, names))
            while label_key(name) in taken:
                copy += 1
                name = f"{wanted}_{copy}"
            names.append(name)
        return names

    def rows(self, ranked: bool = False) -> Iterator[list[str]]:
        """In the file's order, or likeliest (or largest) first with unscored rows last."""
        target, predictions = self.saved.model.target, self.predictions
        answers = decide(target.task, predictions, self.saved.threshold)
        order = np.arange(len(answers))
        if ranked:
            order = np.argsort(-predictions.max(axis=1), kind="stable")
        for row in order.tolist():
            values = list(map(repr, predictions[row].tolist()))
            added = [target.classes[int(answers[row])], *values] if target.classes else values
            if values[0] == "nan":
                added = [""] * len(added)
            yield [*self.cells.rows[row], *added, " ".join(self.row_notes.get(row, ()))]

    def preview(self, ranked: bool, most: int) -> tuple[list[str], list[list[str]]]:
        """A header and the first rows for a screen: the new columns first, and rounded."""
        own, has_label = len(self.cells.header), bool(self.saved.model.target.classes)
        rows = []
        for row in islice(self.rows(ranked), most):
            values = [cell and number(float(cell), 4) for cell in row[own + has_label : -1]]
            rows.append([*row[own : own + has_label], *values, row[-1], *row[:own][:MOST_SHOWN]])
        return [*self.header[own:], *self.header[:own][:MOST_SHOWN]], rows

    def csv(self, ranked: bool = False) -> str:
        return to_csv(self.header, self.rows(ranked))


def predict_file(saved: SavedModel, data: bytes, reading: Settings, limits: Limits) -> Scored:
    """`reading` settles how this file is written. The model adds its own missing markers."""
    model, encoding = saved.model, saved.model.encoding
    reading = replace(
        reading,
        missing=(*saved.missing, *reading.missing),
        not_missing=(*saved.not_missing, *reading.not_missing),
    )
    needed = used_features(encoding)
    kinds = {feature.name: feature.kind for feature in needed.values()}
    table, cells = read_new_rows(data, kinds, file_format(reading), limits)
    _check_columns(table, list(kinds))

    values = np.tile(encoding.typical, (table.rows, 1))
    row_notes: RowNotes = defaultdict(list)
    for at, feature in needed.items():
        column = table.column(feature.name)
        if feature.levels:
            values[:, at] = _levels(feature, column, encoding.fill, row_notes)
        else:
            values[:, at] = _numbers(encoding, at, column, row_notes)

    predictions = np.full((table.rows, model.target.outputs), np.nan)
    complete = np.flatnonzero(~np.isnan(values).any(axis=1))
    step = max(BLOCK_CELLS // len(encoding.terms), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, len(complete), step):
            rows = complete[start : start + step]
            predictions[rows] = model.predict(values[rows])
    for row in complete[~np.isfinite(predictions[complete]).all(axis=1)].tolist():
        predictions[row] = np.nan
        row_notes[row].append("No prediction: its values are too large to work with.")

    notes = list(table.notes)
    if unscored := int(np.isnan(predictions[:, 0]).sum()):
        notes.append(
            f"{unscored:,} of {counted(table.rows, 'row')} could not be scored; each says why."
        )
    return Scored(saved, cells, predictions, row_notes, tuple(notes), table.format, table.sheets)


def used_features(encoding: Encoding) -> dict[int, Feature]:
    """By position: those that some term depends on."""
    used = {at for term in encoding.terms for at in encoding.features_of(term)}
    return {at: feature for at, feature in enumerate(encoding.features) if at in used}


def is_far_outside(encoding: Encoding, at: int, values: Array) -> np.ndarray:
    low, high = encoding.lows[at], encoding.highs[at]
    margin = FAR_OUTSIDE * (high - low)
    return np.asarray((values < low - margin) | (values > high + margin))


def range_note(encoding: Encoding, at: int) -> str:
    feature, ends = encoding.features[at], (encoding.lows[at], encoding.highs[at])
    low, high = (
        np.datetime64(int(e), "D") if feature.kind == "date" else number_label(e) for e in ends
    )
    return f"“{feature.name}” is far outside the training range, {low} to {high}."


def _check_columns(table: Table, needed: list[str]) -> None:
    if absent := [name for name in needed if name not in table.names]:
        raise UserError(
            f"The model needs {quoted(absent)}, which this file does not have; its columns are "
            f"{quoted(table.names, 12)}. A feature that is not known at prediction time should be "
            "left out of training."
        )


def _levels(feature: Feature, column: Column, fill: bool, row_notes: RowNotes) -> Array:
    known = {label_key(level): float(at) for at, level in enumerate(feature.levels)}
    for_missing = known.get(MISSING_LEVEL, np.nan) if fill else np.nan
    positions = np.array(
        [*(known.get(label_key(each), np.nan) for each in column.levels), for_missing]
    )
    codes = np.nan_to_num(column.values, nan=len(column.levels)).astype(np.intp)
    problems = [f"is “{level}”, a level not seen in training" for level in column.levels]
    problems.append("is missing")
    for row in np.flatnonzero(np.isnan(positions[codes])).tolist():
        row_notes[row].append(f"No prediction: “{feature.name}” {problems[codes[row]]}.")
    for row in np.flatnonzero(np.isnan(column.values) & ~np.isnan(for_missing)).tolist():
        row_notes[row].append(
            f"“{feature.name}” is missing, and counts as the level “{MISSING_LEVEL}”."
        )
    return np.asarray(positions[codes])


def _numbers(encoding: Encoding, at: int, column: Column, row_notes: RowNotes) -> Array:
    values, typical = column.values, encoding.typical[at]
    problem = f"“{column.name}” is missing or not a {column.kind}"
    note = (
        f"{problem}, and was filled with {typical:g}."
        if encoding.fill
        else f"No prediction: {problem}."
    )
    for row in np.flatnonzero(np.isnan(values)).tolist():
        row_notes[row].append(note)
    for row in np.flatnonzero(is_far_outside(encoding, at, values)).tolist():
        row_notes[row].append(range_note(encoding, at))
    return np.nan_to_num(values, nan=typical) if encoding.fill else values
