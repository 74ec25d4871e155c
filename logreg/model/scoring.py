"""New rows, scored a block at a time. A row's score depends on that row and the model alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import counted, listed, quote_excerpt, quoted
from logreg.common.limits import Limits
from logreg.common.progress import tick
from logreg.core import Array
from logreg.data.feature import Feature, accepts_unseen_levels, format_value, level_codes
from logreg.model.inputs import ModelInput
from logreg.model.known_outcomes import KnownOutcomes
from logreg.model.migrations import as_stored, guessed_readings
from logreg.model.saved import SavedModel
from logreg.reading.arrays import Mask, StringArray, look_up_codes, matches_regex
from logreg.reading.categories import MISSING_LEVEL, OTHER_LEVEL, as_category, find_missing_level
from logreg.reading.files import TableFile
from logreg.reading.formats.cell_text import format_cell
from logreg.reading.formats.grid import Grid, ProgressCallback, concatenate_grids
from logreg.reading.guess.missing_codes import looks_like_missing_code
from logreg.reading.guess.new_rows import find_new_rows
from logreg.reading.labels import label_to_number
from logreg.reading.overrides import apply_overrides
from logreg.reading.parse.cells import CellFault, ParsedCells, parse_column
from logreg.reading.parse.numbers import DURATION_UNITS
from logreg.reading.schema import FRACTION, PERCENTAGE_UNITS, ColumnFormat
from logreg.reading.table import Column
from logreg.settings import ReadSettings

BLOCK_CELLS = 500_000
ADVICE = "If they are only written otherwise than in training, say how this file is read."
LACKING = "A feature that is not known at prediction time should be left out of training."
FILTERED = "Training's filter would have left this row out."
UNSEEN = "a level not seen in training"
EITHER_MARK = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


@dataclass(frozen=True, eq=False)
class ScoredBlock:
    cells: list[StringArray]  # as typed
    z: Array  # (rows, outputs)
    predictions: Array  # NaN where a row cannot be scored
    notes: Mapping[int, list[str]]  # by row


class FileScorer:
    """Finds the header at once, and reads on as `blocks` is consumed."""

    def __init__(
        self,
        saved: SavedModel,
        stream: IO[bytes],
        given: ReadSettings,
        limits: Limits,
        progress: ProgressCallback = lambda _: None,
    ) -> None:
        self.saved = saved
        kinds = {name: each.feature.kind for name, each in saved.inputs.items()}
        if unknown := [name for name in given.columns_with_choices if name not in kinds]:
            raise UserError(f"The model does not use {quoted(unknown[:1])}, but {quoted(kinds)}.")
        self.rows = TableFile(stream, limits).read(
            lambda contents: find_new_rows(contents, kinds, given, limits, LACKING),
            given,
            {name: saved.column_formats[name].levels for name in kinds},
            progress,
            as_stored if saved.version == 1 else format_cell,
        )
        self._grids, self._notes, readings = self.rows.blocks, self.rows.notes, saved.column_formats
        if saved.version == 1:
            whole = concatenate_grids(list(self._grids))
            readings = guessed_readings(saved, kinds, self.rows, whole, given)
            self._grids = iter([whole])
            self._notes.append(
                "This model file does not say how its columns were written, so that is guessed "
                "from these rows. Fit and save it again to settle it."
            )
        self.column_formats = {name: apply_overrides(readings[name], name, given) for name in kinds}
        self.trained = readings
        self.factors = {
            n: _factor(n, readings[n].unit, r.unit) for n, r in self.column_formats.items()
        }
        self.row_count = self.rows_with_missing_values = self._unscored = 0
        self._refusal = ""  # the first that filling would not mend
        self.known_outcomes = KnownOutcomes.of(saved, self.rows.names, given)

    def blocks(self) -> Iterator[ScoredBlock]:
        step = BLOCK_CELLS // len(self.saved.model.encoding.terms) + 1_000
        for grid in self._grids:
            for start in range(0, len(grid), step):
                tick()
                part = grid.take(slice(start, start + step))
                block = _Block(self, part)
                scores = block.scores()
                self.rows_with_missing_values += int(block.has_gap.sum())
                if (
                    not self._refusal
                    and (rows := np.flatnonzero(~block.usable & ~block.has_gap)).size
                ):
                    self._refusal = " ".join(
                        each for each in scores.notes[rows[0]][1:] if each != FILTERED
                    )
                self.row_count += len(scores.predictions)
                self._unscored += int(np.isnan(scores.predictions[:, 0]).sum())
                if self.known_outcomes:
                    cells = dict(zip(self.rows.names, scores.cells, strict=True))
                    is_judged = block.usable & block.is_kept
                    self.known_outcomes.add(cells, scores.z, is_judged, part.lines)
                yield scores

    @property
    def rejection_note(self) -> str:
        """Where rows lack a prediction for more than a gap."""
        rows = f"{self._unscored:,} of {counted(self.row_count, 'row')}"
        return self._refusal and f"There is no prediction for {rows}. For example, {self._refusal}"

    @property
    def notes(self) -> list[str]:
        """Complete once every block has been read."""
        rows = f"{self._unscored:,} of {counted(self.row_count, 'row')}"
        return self._notes + [f"{rows} could not be scored; each says why. {ADVICE}"] * bool(
            self._unscored
        )


class _Block:
    """From cells to the file's columns, from those to the features, and so to scores."""

    def __init__(self, scoring: FileScorer, grid: Grid) -> None:
        self.scoring, self.grid, self.encoding = scoring, grid, scoring.saved.model.encoding
        self.cells = grid.padded_columns(len(scoring.rows.names))[: len(scoring.rows.names)]
        self.notes: dict[int, list[str]] = defaultdict(list)
        self.usable, self.has_gap = np.ones(len(grid), bool), np.zeros(len(grid), bool)
        self.is_kept = np.ones(len(grid), bool)  # by training's filter, as far as can be told
        self.unread: dict[str, Mask] = {}

    def scores(self) -> ScoredBlock:
        scoring, model, width = self.scoring, self.scoring.saved.model, len(self.cells)
        columns, values = self._columns(), np.tile(self.encoding.typical, (len(self.grid), 1))
        for at, feature in self.encoding.used_features.items():
            values[:, at] = (self._levels if feature.levels else self._numbers)(
                at, columns[feature.name]
            )
        for row in np.flatnonzero(scoring.rows.has_extra_cells(self.grid)).tolist():
            extra = listed(quote_excerpt(cell) for cell in self.grid.row(row)[width:] if cell)
            self.notes[row] = [
                f"the row has more cells than the header{f': {extra}' * bool(extra)}."
            ]
            self.usable[row] = False

        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.encoding.design_matrix(values).multiply_row_by_row(model.theta)
            predictions = model.target.family.predict(scores)
        for row in np.flatnonzero(self.usable & ~np.isfinite(predictions).all(axis=1)).tolist():
            self.notes[row].append("its values are too large to work with.")
            self.usable[row] = False
        predictions[~self.usable] = np.nan
        for row in np.flatnonzero(~self.usable).tolist():
            self.notes[row].insert(0, "No prediction:")
        return ScoredBlock(self.cells, scores, predictions, self.notes)

    def _columns(self) -> dict[str, Column]:
        saved, formulas = self.scoring.saved, self.scoring.saved.formulas
        cells = dict(zip(self.scoring.rows.names, self.cells, strict=True))
        tested = {
            n: saved.column_formats[n]
            for n in formulas.source_columns(formulas.filter_columns)
            if n in cells
        }
        read = {
            name: parse_column(name, cells[name], reading)
            for name, reading in (tested | self.scoring.column_formats).items()
        }
        mixed = np.logical_or.reduce(
            [read[name][1].uses_other_decimal_mark for name in saved.inputs]
        )
        for name in saved.inputs:
            self._check(name, cells[name], read[name][1], mixed)
        columns = formulas.compute_columns({name: column for name, (column, _) in read.items()})
        if (kept := formulas.evaluate_filter(columns)) is not None:
            self.is_kept = abs(kept) > 0
            self._note(~self.is_kept, FILTERED)
        return columns

    def _check(self, name: str, cells: StringArray, parsed: ParsedCells, mixed: Mask) -> None:
        """Says why a cell has no value, unless it is only missing.

        `mixed` are the rows that somewhere have the other decimal mark than training had.
        """
        scoring, saved = self.scoring, self.scoring.saved
        values, faults = parsed.values, parsed.faults
        reading, (_, low, high, _) = scoring.column_formats[name], saved.inputs[name]
        values *= scoring.factors[name]
        if reading.kind == "number" and saved.version > 1:
            kept = [label_to_number(marker) or 0 for marker in reading.not_missing]
            faults[looks_like_missing_code(values, low, high) & ~np.isin(values, kept)] = (
                CellFault.MISSING_CODE
            )
            if mixed.any():
                faults[mixed & matches_regex(cells, EITHER_MARK)] = CellFault.AMBIGUOUS
        if reading.kind != "category" and self.encoding.fill:  # as in training, a word is a gap
            faults[faults == CellFault.UNREADABLE] = CellFault.NONE
        if reading.levels and name in saved.formula_inputs and not accepts_unseen_levels(reading):
            faults[values >= len(reading.levels)] = CellFault.UNREADABLE
        self.unread[name] = unread = faults > 0
        values[unread], self.usable[unread] = np.nan, False
        reasons, rows = _reasons(reading, scoring.trained[name].unit), np.flatnonzero(unread)
        for row, cell in zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True):
            self.notes[row].append(
                f"{quote_excerpt(name)} is {quote_excerpt(cell)}, {reasons[faults[row]]}."
            )

    def _levels(self, at: int, column: Column) -> Array:
        feature, column = self.encoding.features[at], as_category(column)
        gap = find_missing_level(feature.levels)
        how = f"is missing, and counts as the level “{MISSING_LEVEL}”"
        if gap is None and self.encoding.fill and self.scoring.saved.version > 1:
            gap = int(self.encoding.typical[at])
            how = f"is missing, and counts as the commonest level, {quote_excerpt(feature.levels[gap])}"
        values = look_up_codes(level_codes(column.levels, feature, gap), column.values)
        seen = set(self.scoring.trained[feature.name].levels)
        is_new = look_up_codes((level not in seen for level in column.levels), column.values) == 1
        values[is_new] = level_codes([OTHER_LEVEL], feature, None)[0]
        is_lost = np.isnan(values) & ~np.isnan(column.values)
        for row in np.flatnonzero(is_new | is_lost).tolist():
            label, place = column.levels[int(column.values[row])], values[row]
            fate = "" if is_lost[row] else f", and counts as “{feature.levels[int(place)]}”"
            self.notes[row].append(
                f"{quote_excerpt(feature.name)} is {quote_excerpt(label)}, {UNSEEN}{fate}."
            )
        return self._completed(feature, np.isnan(column.values), values, gap, how)

    def _numbers(self, at: int, column: Column) -> Array:
        own, values = ModelInput.from_encoding(self.encoding, at), column.values.copy()
        self._note(own.is_far_outside(values), own.range_note)
        filling = format_value(own.feature, float(f"{own.typical:.10g}"))
        is_new = column.name in self.scoring.saved.formulas.trees
        how = "is missing or not " + ("defined" if is_new else f"a {column.kind}")
        how += f", and was filled with {filling}"
        return self._completed(own.feature, np.isnan(values), values, own.typical, how)

    def _completed(
        self, feature: Feature, missing: Mask, values: Array, filling: float | None, how: str
    ) -> Array:
        """Fills the gaps if training did."""
        own, formulas = quote_excerpt(feature.name), self.scoring.saved.formulas
        for name in formulas.source_columns([feature.name]):
            missing &= ~self.unread[name]
        if text := dict(formulas.texts).get(feature.name):
            own += f", which is {quote_excerpt(text)},"
        if self.encoding.fill and filling is not None:
            values[missing] = filling
            self._note(missing, f"{own} {how}.")
        else:
            self._note(missing, f"{own} is missing{' or not defined' * bool(text)}.")
            self.has_gap |= missing
        self.usable &= ~np.isnan(values)
        return values

    def _note(self, rows: Mask, note: str) -> None:
        for row in np.flatnonzero(rows).tolist():
            self.notes[row].append(note)


def _factor(name: str, trained: str, written: str) -> float:
    """What brings numbers that are said to be written in one unit to that of training."""
    if {trained, written} <= set(PERCENTAGE_UNITS):
        return 100.0 ** ((written == FRACTION) - (trained == FRACTION))
    if trained in ("", written) or {trained, written} <= DURATION_UNITS.keys():
        return 1
    raise UserError(
        f"The model has {quote_excerpt(name)} in {quote_excerpt(trained)}, and cannot convert other units. "
        "Convert the numbers in the file, and leave the unit as it was.",
        "units",
    )


def _reasons(reading: ColumnFormat, trained: str) -> dict[CellFault, str]:
    if reading.kind == "category":
        return {
            CellFault.UNREADABLE: UNSEEN,
            CellFault.AMBIGUOUS: "which may be any of several levels",
        }
    if reading.kind == "date":
        order = f" with the {reading.order} first" if reading.order else ""
        return {
            CellFault.UNREADABLE: f"which is not a date{order}",
            CellFault.AMBIGUOUS: "which may have its day or its month first",
        }
    unit = f"had {quote_excerpt(trained)}" if trained else "had no unit"
    return {
        CellFault.UNREADABLE: "which is not a number",
        CellFault.AMBIGUOUS: "which could mean two things"
        + f" where training {unit}" * bool(trained),
        CellFault.CENSORED: "a limit that training did not have",
        CellFault.MISSING_CODE: "which may be a code for missing",
        CellFault.OTHER_UNIT: f"but training {unit}",
    }
