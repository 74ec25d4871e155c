"""New rows handed back whole, as CSV, with their predictions."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.common.formatting import format_number, quoted
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.core import Array
from logreg.export.safe_csv import csv_line, csv_lines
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

MOST_SHOWN = 40

csv.field_size_limit(2**31 - 1)


def stream_csv(scoring: FileScorer) -> Iterator[bytes]:
    """In the file's order, holding only a block at a time."""
    yield csv_line(_header(scoring)).encode()
    for scores in scoring.blocks():
        yield "".join(_lines(scoring, scores).to_pylist()).encode()


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """All the lines of the CSV, kept so that they can be ranked or shown."""

    header: list[str]
    file_column_count: int  # how many of the columns are the file's
    has_classes: bool
    text: np.ndarray  # in UTF-8
    ends: Ints  # 0, and then where each line ends
    ranking_values: Array  # each row's prediction, or highest probability; NaN if it has none
    schema: Schema
    notes: list[str]
    prediction_metrics: PredictionMetricsSummary | None
    rows_with_missing_values: int  # the rows that lack a value which filling would supply
    rejection_note: str
    column_positions: dict[str, int]  # of the columns that can be chosen

    @staticmethod
    def from_scorer(scoring: FileScorer) -> "PredictionTable":
        text, lengths, best = bytearray(), [np.zeros(1, np.int64)], []
        for scores in scoring.blocks():
            lines = _lines(scoring, scores)
            text += "".join(lines.to_pylist()).encode()
            lengths.append(np.array(pc.binary_length(lines), np.int64))
            best.append(scores.predictions.max(axis=1))
        return PredictionTable(
            _header(scoring), len(scoring.rows.header), bool(scoring.saved.model.target.classes),
            np.frombuffer(text, np.uint8), np.concatenate(lengths).cumsum(), np.concatenate(best),
            Schema(scoring.rows.layout, scoring.column_formats), scoring.notes, summarise_prediction_metrics(scoring),
            scoring.rows_with_missing_values, scoring.rejection_note, column_positions(scoring),
        )  # fmt: skip

    def as_csv(self, ranked: bool) -> Iterator[bytes]:
        """Ranked, the likeliest (or largest) come first, and unscored rows last."""
        yield csv_line(self.header).encode()
        for row in (
            np.argsort(-self.ranking_values, kind="stable")
            if ranked
            else range(len(self.ranking_values))
        ):
            yield self.text[self.ends[row] : self.ends[row + 1]].tobytes()

    def preview(
        self, ranked: bool, most: int, wanted: Sequence[str] = ()
    ) -> tuple[list[str], list[list[str]], list[str]]:
        """A header, the first rows and their notes, for a screen: ours first, and rounded."""
        own, first = self.file_column_count, self.file_column_count + self.has_classes
        places = [self.column_positions[name] for name in wanted]
        places = places or [*range(own, len(self.header) - 1), *range(own)[:MOST_SHOWN]]
        lines = b"".join(islice(self.as_csv(ranked), 1, most + 1)).decode()
        rows, notes = [], []
        for row in csv.reader(io.StringIO(lines)):
            row[first:-1] = [cell and format_number(float(cell), 4) for cell in row[first:-1]]
            rows.append([row[at] for at in places])
            notes.append(row[-1])
        return list(wanted) or [self.header[at] for at in places], rows, notes


def column_positions(scoring: FileScorer) -> dict[str, int]:
    """By name. The target's is another for the prediction, unless the file has such a column."""
    header = make_unique_names([name.strip() for name in _header(scoring)])
    places = {name: at for at, name in enumerate(header)}
    places.setdefault(scoring.saved.model.target.name, len(scoring.rows.header))
    return places


def select_csv_columns(
    parts: Iterator[bytes], places: Mapping[str, int], wanted: Sequence[str]
) -> Iterator[bytes]:
    """These columns of `as_csv`, or all if none is named."""
    if unknown := [name for name in wanted if name not in places]:
        raise UserError(f"There is no column {quoted(unknown[:1])}, only {quoted(places, 20)}.")

    def picked(part: bytes) -> bytes:
        rows, stream = csv.reader(io.StringIO(part.decode(), newline="")), io.StringIO()
        csv.writer(stream).writerows([row[places[name]] for name in wanted] for row in rows)
        return stream.getvalue().encode()

    return (
        chain([csv_line(wanted).encode()], map(picked, islice(parts, 1, None))) if wanted else parts
    )


def predict_file(
    saved: SavedModel, source: Source, given: ReadSettings, limits: Limits
) -> PredictionTable:
    return PredictionTable.from_scorer(
        FileScorer(saved, source.open(), given, limits, progress.report_fraction)
    )


def _header(scoring: FileScorer) -> list[str]:
    """The file's own names, then ours, numbered where the file already has the name."""
    target, names = scoring.saved.model.target, list(scoring.rows.header)
    for wanted in ["prediction", *target.family.probability_column_names(target.classes), "note"]:
        name, copy, taken = wanted, 1, set(map(normalize_label, scoring.rows.header))
        while normalize_label(name) in taken:
            copy += 1
            name = f"{wanted}_{copy}"
        names.append(name)
    return names


def _lines(scoring: FileScorer, scores: ScoredBlock) -> StringArray:
    saved, predictions = scoring.saved, scores.predictions
    target, unscored = saved.model.target, np.isnan(predictions[:, 0])
    added = [pa.array(each, mask=unscored).cast("string") for each in predictions.T]
    if target.classes:
        answers = target.family.predict_labels(predictions, saved.threshold).astype(np.intp)
        added.insert(0, string_array(target.classes).take(pa.array(answers, mask=unscored)))
    notes = [""] * len(predictions)
    for row, sentences in scores.notes.items():
        notes[row] = " ".join(sentences)
    return csv_lines([*scores.cells, *(each.fill_null("") for each in added), string_array(notes)])
