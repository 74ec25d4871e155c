"""Predict a file of new rows, a block at a time.

A row's prediction depends only on that row and on the model, never on the other rows of the file.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import IO

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import Count, Listing, Note
from logreg.common.progress import tick
from logreg.core import Array
from logreg.model import migrations, row_notes
from logreg.model.features import (
    ConvertedFeature,
    compute_features,
    is_unusable_by_formulas,
    score_new_rows,
)
from logreg.model.inputs import ModelInput
from logreg.model.known_outcomes import KnownOutcomes
from logreg.model.row_notes import RowNotes
from logreg.model.saved import SavedModel
from logreg.reading.arrays import Ints, Mask, StringArray, matches_regex
from logreg.reading.files import TableFile
from logreg.reading.formats.grid import Grid, ProgressCallback, concatenate_grids
from logreg.reading.guess.missing_codes import looks_like_missing_code
from logreg.reading.guess.new_rows import NewRows, find_new_rows
from logreg.reading.labels import label_to_number
from logreg.reading.overrides import apply_overrides
from logreg.reading.parse.cells import CellFault, ParsedCells, parse_column
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import FRACTION, PERCENTAGE_UNITS
from logreg.reading.table import Column
from logreg.settings import ReadSettings

BLOCK_CELLS = 500_000  # of the design matrix, which bounds the memory that a block takes
MIN_BLOCK_ROWS = 1_000
# A number such as 1,234 or 1.234, whose mark could be a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER_PATTERN = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
MISSING_COLUMN_ADVICE = Note(
    "A feature that is not known at prediction time should be left out of training."
)


@dataclass(frozen=True, eq=False)
class ScoredBlock:
    """Some consecutive rows of the file, with their predictions."""

    cells: list[StringArray]  # for each column, exactly as in the file
    scores: Array  # z, with a row for each row
    predictions: Array  # probabilities, numbers or expected counts; NaN where there is none
    has_prediction: Mask
    has_unfilled_value: Mask  # a missing value, which a model fitted with filling would accept
    passes_filter: Mask  # training's filter, as far as the file's columns allow it to be applied
    notes: RowNotes


class FileScorer:
    """Predicts the rows of a file with a saved model.

    The header is found at once, and the rest of the file is read as `blocks` is consumed. The
    counts and the notes are complete only after that. `settings` has the user's choices for reading
    this file, which override the formats of training.
    """

    def __init__(
        self,
        saved: SavedModel,
        stream: IO[bytes],
        settings: ReadSettings,
        limits: Limits,
        progress: ProgressCallback = lambda _: None,
    ) -> None:
        self.saved = saved
        self.rows = _open_rows(saved, stream, settings, limits, progress)
        self._grids = self.rows.blocks
        self._file_notes = self.rows.notes
        self.trained_formats = saved.column_formats
        if not migrations.has_column_formats(saved):
            grid = concatenate_grids(list(self._grids))
            self.trained_formats = migrations.guess_column_formats(saved, self.rows, grid, settings)
            self._grids = iter([grid])
            self._file_notes.append(migrations.FORMATS_ARE_GUESSED)
        self.column_formats = {
            name: apply_overrides(self.trained_formats[name], name, settings)
            for name in saved.inputs
        }
        self.unit_factors = {
            name: _find_unit_factor(name, self.trained_formats[name].unit, column_format.unit)
            for name, column_format in self.column_formats.items()
        }
        self.known_outcomes = KnownOutcomes.for_file(saved, self.rows.names, settings)
        self.row_count = 0
        self.rows_with_missing_values = 0
        self._rows_without_prediction = 0
        self._first_rejection: list[Note] = []

    def blocks(self) -> Iterator[ScoredBlock]:
        """Read and predict the file's rows, in order."""
        block_rows = BLOCK_CELLS // len(self.saved.model.encoding.terms) + MIN_BLOCK_ROWS
        for grid in self._grids:
            for start in range(0, len(grid), block_rows):
                tick()
                block_grid = grid.take(slice(start, start + block_rows))
                block = _BlockScorer(self, block_grid).score()
                self._add_to_totals(block, block_grid.lines)
                yield block

    @property
    def rejection_note(self) -> Note | None:
        """A note with an example, if any row lacks a prediction that filling would not give it."""
        if not self._first_rejection:
            return None
        return Note(
            "There is no prediction for {unscored:,} of {rows:# row|# rows}. "
            "For example, {reasons}",
            unscored=self._rows_without_prediction,
            rows=Count(self.row_count),
            reasons=Note.join(*self._first_rejection),
        )

    @property
    def notes(self) -> list[Note]:
        """The notes on the file as a whole."""
        if not self._rows_without_prediction:
            return list(self._file_notes)
        summary = Note(
            "{unscored:,} of {rows:# row|# rows} could not be scored; each says why. If they are "
            "only written otherwise than in training, say how this file is read.",
            unscored=self._rows_without_prediction,
            rows=Count(self.row_count),
        )
        return [*self._file_notes, summary]

    def _add_to_totals(self, block: ScoredBlock, lines: Ints) -> None:
        """Add a block to the counts and the known outcomes, and remember the first rejected row."""
        self.row_count += len(block.predictions)
        self.rows_with_missing_values += int(block.has_unfilled_value.sum())
        self._rows_without_prediction += int((~block.has_prediction).sum())
        rejected_rows = np.flatnonzero(~block.has_prediction & ~block.has_unfilled_value)
        if rejected_rows.size and not self._first_rejection:
            notes = block.notes.by_row[int(rejected_rows[0])]
            self._first_rejection = [note for note in notes if note is not row_notes.FILTERED_OUT]
        if self.known_outcomes:
            cells = dict(zip(self.rows.names, block.cells, strict=True))
            is_eligible = block.has_prediction & block.passes_filter
            self.known_outcomes.add(cells, block.scores, is_eligible, lines)


class _BlockScorer:
    """Takes one block of rows from cells to columns, to features and to predictions."""

    def __init__(self, scorer: FileScorer, grid: Grid) -> None:
        self._scorer = scorer
        self._saved = scorer.saved
        self._grid = grid
        column_count = len(scorer.rows.names)
        self._cells = grid.padded_columns(column_count)[:column_count]
        self._notes = RowNotes()
        self._is_usable = np.ones(len(grid), bool)
        self._has_unfilled_value = np.zeros(len(grid), bool)
        self._is_unreadable: dict[str, Mask] = {}  # by the name of the column

    def score(self) -> ScoredBlock:
        """Predict each row of the block, and add notes to the doubtful and the rejected rows."""
        features = compute_features(self._saved, self._parse_inputs(), self._scorer.trained_formats)
        passes_filter = self._apply_filter(features.columns)
        for converted in features.used_features:
            if converted.feature.levels:
                self._note_unseen_levels(converted)
            else:
                self._note_far_values(converted)
            self._note_missing_values(converted)
            self._is_usable &= ~np.isnan(converted.values)
        if features.exposures is not None:
            self._reject_invalid_exposures(features.exposures)
        self._reject_rows_with_extra_cells()

        model = self._saved.model
        scores = score_new_rows(model, features)
        with np.errstate(over="ignore", invalid="ignore"):
            predictions = model.target.family.predict(scores)
        has_overflowed = self._is_usable & ~np.isfinite(predictions).all(axis=1)
        self._notes.add(has_overflowed, row_notes.VALUES_TOO_LARGE)
        has_prediction = self._is_usable & ~has_overflowed
        predictions[~has_prediction] = np.nan
        return ScoredBlock(
            cells=self._cells,
            scores=scores,
            predictions=predictions,
            has_prediction=has_prediction,
            has_unfilled_value=self._has_unfilled_value,
            passes_filter=passes_filter,
            notes=self._notes,
        )

    def _parse_inputs(self) -> dict[str, Column]:
        """Parse the model's inputs and any columns of the filter, and reject unreadable cells."""
        saved = self._saved
        cells = dict(zip(self._scorer.rows.names, self._cells, strict=True))
        filter_inputs = saved.formulas.source_columns(saved.formulas.filter_columns)
        column_formats = {
            name: saved.column_formats[name] for name in filter_inputs if name in cells
        }
        column_formats |= self._scorer.column_formats
        columns = {}
        parsed = {}
        for name, column_format in column_formats.items():
            columns[name], parsed[name] = parse_column(name, cells[name], column_format)
        has_other_mark = np.logical_or.reduce(
            [parsed[name].uses_other_decimal_mark for name in saved.inputs]
        )
        for name in saved.inputs:
            # A column shares its array of values with `parsed`, so these steps change both.
            values = parsed[name].values
            values *= self._scorer.unit_factors[name]
            self._revise_faults(name, cells[name], parsed[name], has_other_mark)
            self._reject_faulty_cells(name, cells[name], parsed[name])
        return columns

    def _revise_faults(
        self, name: str, cells: StringArray, parsed: ParsedCells, has_other_mark: Mask
    ) -> None:
        """Change `parsed.faults` to take account of what the model knows about this column.

        `has_other_mark` marks the rows in which any cell has another decimal mark than in training.
        """
        saved = self._saved
        column_format = self._scorer.column_formats[name]
        values, faults = parsed.values, parsed.faults
        if column_format.kind == "number" and migrations.has_column_formats(saved):
            trained = saved.inputs[name]
            is_code = looks_like_missing_code(values, trained.low, trained.high)
            real_values = [label_to_number(marker) or 0 for marker in column_format.not_missing]
            faults[is_code & ~np.isin(values, real_values)] = CellFault.MISSING_CODE
            if has_other_mark.any():
                is_ambiguous = has_other_mark & matches_regex(cells, AMBIGUOUS_NUMBER_PATTERN)
                faults[is_ambiguous] = CellFault.AMBIGUOUS
        is_fillable = saved.model.encoding.fill and name != saved.model.target.exposure
        if column_format.kind != "category" and is_fillable:
            # As in training, a word among numbers is a missing value, and is filled.
            faults[faults == CellFault.UNREADABLE] = CellFault.NONE
        if column_format.levels and name in saved.formula_inputs:
            faults[is_unusable_by_formulas(values, column_format)] = CellFault.UNREADABLE

    def _reject_faulty_cells(self, name: str, cells: StringArray, parsed: ParsedCells) -> None:
        """Erase the value of each cell that has a fault, and give its row a note on the fault."""
        has_fault = parsed.has_fault
        self._is_unreadable[name] = has_fault
        self._is_usable[has_fault] = False
        parsed.values[has_fault] = np.nan
        column_format = self._scorer.column_formats[name]
        trained_unit = self._scorer.trained_formats[name].unit

        @cache
        def describe(cell: str, fault: CellFault) -> Note:
            return row_notes.describe_cell_fault(name, cell, fault, column_format, trained_unit)

        rows = np.flatnonzero(has_fault)
        faults = parsed.faults[rows].tolist()
        for row, cell, fault in zip(
            rows.tolist(), cells.take(rows).to_pylist(), faults, strict=True
        ):
            self._notes.by_row[row].append(describe(cell, fault))

    def _apply_filter(self, columns: Mapping[str, Column]) -> Mask:
        """Return which rows pass training's filter, and give the others a note."""
        filter_values = self._saved.formulas.evaluate_filter(columns)
        if filter_values is None:  # there is no filter, or the file lacks one of its columns
            return np.ones(len(self._grid), bool)
        passes_filter: Mask = abs(filter_values) > 0
        self._notes.add(~passes_filter, row_notes.FILTERED_OUT)
        return passes_filter

    def _note_unseen_levels(self, converted: ConvertedFeature) -> None:
        """Add a note to each row whose level training did not see, or the model has no code for."""
        feature = converted.feature
        has_no_code = np.isnan(converted.values) & ~converted.is_missing
        notes_by_label: dict[str, Note] = {}
        for row in np.flatnonzero(converted.is_unseen | has_no_code).tolist():
            label = converted.column.levels[int(converted.column.values[row])]
            if label not in notes_by_label:
                level = None if has_no_code[row] else feature.levels[int(converted.values[row])]
                notes_by_label[label] = row_notes.describe_unseen_level(feature.name, label, level)
            self._notes.by_row[row].append(notes_by_label[label])

    def _note_far_values(self, converted: ConvertedFeature) -> None:
        """Add a warning to each row whose number is far outside the range of training."""
        trained = ModelInput.from_encoding(self._saved.model.encoding, converted.index)
        is_far_outside = trained.is_far_outside(converted.column.values)
        if is_far_outside.any():
            self._notes.add(is_far_outside, trained.range_note)

    def _note_missing_values(self, converted: ConvertedFeature) -> None:
        """Add a note to each row that lacks this feature, unless a cell's fault explains that."""
        name = converted.feature.name
        is_missing = converted.is_missing & ~self._has_unreadable_source(name)
        if not is_missing.any() or name == self._saved.model.target.exposure:
            return  # a missing exposure has a note of its own
        formula = dict(self._saved.formulas.texts).get(name)
        self._notes.add(is_missing, row_notes.describe_missing_value(converted, formula))
        if converted.fill_value is None:
            self._has_unfilled_value |= is_missing

    def _reject_invalid_exposures(self, exposures: Array) -> None:
        """Reject the rows whose exposure is missing or negative. An exposure is never filled."""
        name = self._saved.row_roles["exposure"]
        formula = dict(self._saved.formulas.texts).get(name)
        is_missing = np.isnan(exposures) & ~self._has_unreadable_source(name)
        self._notes.add(is_missing, row_notes.describe_missing_exposure(name, formula))
        self._notes.add(exposures < 0, row_notes.describe_negative_exposure(name))
        is_valid = exposures >= 0
        self._is_usable &= is_valid
        self._has_unfilled_value &= is_valid  # filling would not give the others a prediction

    def _has_unreadable_source(self, name: str) -> Mask:
        """Return which rows have a fault, and so a note, in a cell that this column comes from."""
        has_fault = np.zeros(len(self._grid), bool)
        for source in self._saved.formulas.source_columns([name]):
            has_fault |= self._is_unreadable[source]
        return has_fault

    def _reject_rows_with_extra_cells(self) -> None:
        """Reject the rows that are longer than the header, whose cells may be in wrong columns."""
        for row in np.flatnonzero(self._scorer.rows.has_extra_cells(self._grid)).tolist():
            extra_cells = self._grid.row(row)[len(self._cells) :]
            self._notes.by_row[row] = [row_notes.describe_extra_cells(extra_cells)]
            self._is_usable[row] = False


def _open_rows(
    saved: SavedModel,
    stream: IO[bytes],
    settings: ReadSettings,
    limits: Limits,
    progress: ProgressCallback,
) -> NewRows:
    """Find the header of a file that must have all the model's inputs, ready to read its rows."""
    kinds = {name: model_input.feature.kind for name, model_input in saved.inputs.items()}
    if unknown := [name for name in settings.columns_with_choices if name not in kinds]:
        raise UserError(
            "The model does not use “{name}”, but {inputs}.",
            name=unknown[0],
            inputs=Listing.quoted(kinds),
        )
    advice = MISSING_COLUMN_ADVICE
    if exposure := saved.model.target.exposure:
        for_rates = Note(
            "To predict rates, make the exposure “{name}” 1 in every row.", name=exposure
        )
        advice = Note.join(advice, for_rates)
    return TableFile(stream, limits).read(
        lambda contents: find_new_rows(contents, kinds, settings, limits, advice),
        settings,
        known_formats={name: saved.column_formats[name] for name in kinds},
        progress=progress,
        formatter=migrations.choose_cell_formatter(saved),
    )


def _find_unit_factor(name: str, trained_unit: str, file_unit: str) -> float:
    """Return the factor that converts the numbers of a column to the unit that training had."""
    units = {trained_unit, file_unit}
    if units <= set(PERCENTAGE_UNITS):
        if file_unit == FRACTION and trained_unit != FRACTION:
            return 100.0
        if trained_unit == FRACTION and file_unit != FRACTION:
            return 0.01
        return 1.0
    if trained_unit in ("", file_unit) or units <= DURATION_UNITS.keys():
        return 1.0
    raise UserError(
        "The model has {name} in {unit}, and cannot convert other units. Convert the numbers in "
        "the file, and leave the unit as it was.",
        name=quote_excerpt(name),
        unit=quote_excerpt(trained_unit),
        controls=["units"],
    )
