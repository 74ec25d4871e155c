"""Write the rows of a file as CSV, each with its own cells unchanged and its prediction added."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.common.formatting import format_number
from logreg.common.limits import Limits
from logreg.common.notes import Listing, Note
from logreg.common.source import Source
from logreg.core import Array
from logreg.export.safe_csv import csv_line, csv_lines
from logreg.fitting.families import Family
from logreg.model.saved import SavedModel
from logreg.model.scoring import FileScorer, ScoredBlock
from logreg.reading.arrays import Ints, StringArray, string_array
from logreg.reading.labels import normalize_label
from logreg.reading.names import make_unique_names
from logreg.reading.schema import Schema
from logreg.settings import ReadSettings
from logreg.views.predict.prediction_metrics import (
    PredictionMetricsSummary,
    summarise_prediction_metrics,
)

MAX_PREVIEWED_FILE_COLUMNS = 40
MAX_LISTED_COLUMNS = 20
PREVIEW_DIGITS = 4

# This module parses its own output, where a cell may be longer than the default limit allows.
csv.field_size_limit(2**31 - 1)


class PredictionPreview(NamedTuple):
    """The first rows of the predictions, for the screen."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]  # one for each row, which may be empty


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """All the lines of the CSV, held in memory so that they can be ranked or shown.

    The columns are the file's own, the predicted class if there are classes, the probabilities or
    the predicted number, and the note.
    """

    header: list[str]
    file_column_count: int
    has_classes: bool
    text: np.ndarray  # all the lines, as bytes of UTF-8
    line_offsets: Ints  # where each line starts in `text`, and then where the last one ends
    ranking_values: Array  # for each row, by `_ranking_values`; NaN if it has no prediction
    schema: Schema
    notes: list[Note]
    prediction_metrics: PredictionMetricsSummary | None
    rows_with_missing_values: int  # that lack a prediction which filling would give them
    rejection_note: Note | None
    column_positions: dict[str, int]  # of the columns that can be chosen for download

    @staticmethod
    def from_scorer(scorer: FileScorer) -> "PredictionTable":
        """Read and predict the whole file."""
        family = scorer.saved.model.target.family
        text = bytearray()
        line_lengths = [np.zeros(1, np.int64)]
        ranking_values = []
        for block in scorer.blocks():
            lines = _format_lines(scorer.saved, block)
            text += "".join(lines.to_pylist()).encode()
            line_lengths.append(np.array(pc.binary_length(lines), np.int64))
            ranking_values.append(_ranking_values(family, block.predictions))
        return PredictionTable(
            header=_make_header(scorer),
            file_column_count=len(scorer.rows.header),
            has_classes=family.has_classes,
            text=np.frombuffer(text, np.uint8),
            line_offsets=np.concatenate(line_lengths).cumsum(),
            ranking_values=np.concatenate(ranking_values),
            schema=Schema(scorer.rows.layout, scorer.column_formats),
            notes=scorer.notes,
            prediction_metrics=summarise_prediction_metrics(scorer),
            rows_with_missing_values=scorer.rows_with_missing_values,
            rejection_note=scorer.rejection_note,
            column_positions=column_positions(scorer),
        )

    def as_csv(self, ranked: bool) -> Iterator[bytes]:
        """Yield the header and then each line.

        If `ranked`, the likeliest or highest predictions come first, and rows with none come last.
        """
        yield csv_line(self.header).encode()
        row_count = len(self.ranking_values)
        rows = np.argsort(-self.ranking_values, kind="stable") if ranked else range(row_count)
        for row in rows:
            yield self.text[self.line_offsets[row] : self.line_offsets[row + 1]].tobytes()

    def preview(self, ranked: bool, limit: int, wanted: Sequence[str] = ()) -> PredictionPreview:
        """Return the first `limit` rows with rounded numbers.

        They have the `wanted` columns, or by default the predictions and then the file's columns.
        """
        if wanted:
            positions = [self.column_positions[name] for name in wanted]
            header = list(wanted)
        else:
            added_columns = range(self.file_column_count, len(self.header) - 1)  # without the note
            file_columns = range(min(self.file_column_count, MAX_PREVIEWED_FILE_COLUMNS))
            positions = [*added_columns, *file_columns]
            header = [self.header[position] for position in positions]
        first_number = self.file_column_count + 1 if self.has_classes else self.file_column_count
        lines = b"".join(islice(self.as_csv(ranked), 1, limit + 1)).decode()
        rows = []
        notes = []
        for row in csv.reader(io.StringIO(lines)):
            row[first_number:-1] = map(_round_cell, row[first_number:-1])
            rows.append([row[position] for position in positions])
            notes.append(row[-1])
        return PredictionPreview(header, rows, notes)


def predict_file(
    saved: SavedModel, source: Source, settings: ReadSettings, limits: Limits
) -> PredictionTable:
    """Predict every row of a file. `settings` has the user's choices for reading it."""
    scorer = FileScorer(saved, source.open(), settings, limits, progress.report_fraction)
    return PredictionTable.from_scorer(scorer)


def stream_csv(scorer: FileScorer) -> Iterator[bytes]:
    """Yield the header and then the lines in the file's order, holding one block at a time."""
    yield csv_line(_make_header(scorer)).encode()
    for block in scorer.blocks():
        yield "".join(_format_lines(scorer.saved, block).to_pylist()).encode()


def column_positions(scorer: FileScorer) -> dict[str, int]:
    """Return the position of each column of the CSV, by name.

    The target's name also stands for the prediction, unless the file has a column of that name.
    """
    names = make_unique_names([name.strip() for name in _make_header(scorer)])
    positions = {name: position for position, name in enumerate(names)}
    positions.setdefault(scorer.saved.model.target.name, len(scorer.rows.header))
    return positions


def select_csv_columns(
    chunks: Iterator[bytes], positions: Mapping[str, int], wanted: Sequence[str]
) -> Iterator[bytes]:
    """Return CSV with only the `wanted` columns, or with all of them if none is named.

    The first of the `chunks` is the header, and each of the others holds whole lines.
    """
    if not wanted:
        return chunks
    if unknown := [name for name in wanted if name not in positions]:
        raise UserError(
            "There is no column “{name}”, only {names}.",
            name=unknown[0],
            names=Listing.quoted(positions, MAX_LISTED_COLUMNS),
        )

    def select_columns(chunk: bytes) -> bytes:
        rows = csv.reader(io.StringIO(chunk.decode(), newline=""))
        output = io.StringIO()
        csv.writer(output).writerows([row[positions[name]] for name in wanted] for row in rows)
        return output.getvalue().encode()

    return chain([csv_line(wanted).encode()], map(select_columns, islice(chunks, 1, None)))


def _ranking_values(family: Family, predictions: Array) -> Array:
    """Return what rows are ranked by: the expected level, the top probability or the number."""
    if family.has_ordered_classes:
        return predictions @ np.arange(predictions.shape[1])
    return np.asarray(predictions.max(axis=1))


def _make_header(scorer: FileScorer) -> list[str]:
    """Return the file's column names and then the added ones, numbered if the file has them too."""
    target = scorer.saved.model.target
    header = list(scorer.rows.header)
    taken = set(map(normalize_label, header))
    probability_names = target.family.probability_column_names(target.classes)
    for base_name in ["prediction", *probability_names, "note"]:
        name = base_name
        suffix = 1
        while normalize_label(name) in taken:
            suffix += 1
            name = f"{base_name}_{suffix}"
        header.append(name)
    return header


def _format_lines(saved: SavedModel, block: ScoredBlock) -> StringArray:
    """Return a line of CSV for each row of the block."""
    target = saved.model.target
    is_blank = ~block.has_prediction
    added = [pa.array(column, mask=is_blank).cast("string") for column in block.predictions.T]
    if target.family.has_classes:
        codes = target.family.predict_labels(block.predictions, saved.threshold).astype(np.intp)
        added.insert(0, string_array(target.classes).take(pa.array(codes, mask=is_blank)))
    notes = string_array(block.notes.format(block.has_prediction))
    return csv_lines([*block.cells, *(column.fill_null("") for column in added), notes])


def _round_cell(cell: str) -> str:
    """Return a number from the CSV with few enough digits for the screen. A blank stays blank."""
    return format_number(float(cell), PREVIEW_DIGITS) if cell else ""
