"""New rows, scored a block at a time. A row's score depends on that row and the model alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO

import numpy as np

from logreg.core import Array
from logreg.data.dataset import MISSING_LEVEL, OTHER_LEVEL, Feature, find_gap
from logreg.data.encoding import Encoding
from logreg.data.levels import places
from logreg.errors import UserError
from logreg.fitting.progress import tick
from logreg.limits import Limits
from logreg.model.file import SavedModel
from logreg.model.hindsight import Hindsight
from logreg.model.version_1 import as_stored, guessed_readings
from logreg.reading.arrays import Ints, Mask, Texts, looked_up, matches
from logreg.reading.choices import chosen
from logreg.reading.files import File
from logreg.reading.grid import Grid, Progress, joined
from logreg.reading.labels import number_label, value_of
from logreg.reading.missing_codes import looks_like_code
from logreg.reading.new_rows import find_new_rows
from logreg.reading.numbers import CLOCKS
from logreg.reading.parsing import Fault, Parsed, parse
from logreg.reading.schema import FRACTION, PERCENTAGES, Reading
from logreg.reading.workbook import shown
from logreg.settings import ReadSettings
from logreg.wording import counted, excerpt, listed, quoted

FAR_OUTSIDE = 0.5  # beyond the training range, by this share of its width
BLOCK_CELLS = 500_000
ADVICE = "If they are only written otherwise than in training, say how this file is read."
LACKING = "A feature that is not known at prediction time should be left out of training."
EITHER_MARK = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


@dataclass(frozen=True, eq=False)
class Scores:
    cells: list[Texts]  # as typed
    z: Array  # (rows, outputs)
    predictions: Array  # NaN where a row cannot be scored
    notes: Mapping[int, list[str]]  # by row


class Scoring:
    """Finds the header at once, and reads on as `blocks` is consumed."""

    def __init__(
        self,
        saved: SavedModel,
        stream: IO[bytes],
        given: ReadSettings,
        limits: Limits,
        progress: Progress = lambda _: None,
    ) -> None:
        self.saved, self.features = saved, used_features(saved.model.encoding)
        kinds = {each.name: each.kind for each in self.features.values()}
        if unknown := [name for name in given.columns_read if name not in kinds]:
            raise UserError(f"The model does not use {quoted(unknown[:1])}, but {quoted(kinds)}.")
        self.rows = File(stream, limits).read(
            lambda contents: find_new_rows(contents, kinds, given, limits, LACKING),
            given,
            {name: saved.readings[name].levels for name in kinds},
            progress,
            as_stored if saved.version == 1 else shown,
        )
        self._grids, self._notes, readings = self.rows.blocks, self.rows.notes, saved.readings
        if saved.version == 1:
            whole = joined(list(self._grids))
            readings = guessed_readings(saved, kinds, self.rows, whole, given)
            self._grids = iter([whole])
            self._notes.append(
                "This model file does not say how its columns were written, so that is guessed "
                "from these rows. Fit and save it again to settle it."
            )
        self.readings = {name: chosen(readings[name], name, given) for name in kinds}
        self.trained = readings
        self.factors = {n: _factor(n, readings[n].unit, r.unit) for n, r in self.readings.items()}
        self.count = self.gaps = self._unscored = 0
        self.hindsight = Hindsight.of(saved, self.rows.names, given)

    def blocks(self) -> Iterator[Scores]:
        step = BLOCK_CELLS // len(self.saved.model.encoding.terms) + 1_000
        for grid in self._grids:
            for start in range(0, len(grid), step):
                tick()
                part = grid.take(slice(start, start + step))
                block = _Block(self, part)
                scores = block.scores()
                self.gaps += int(block.has_gap.sum())
                self.count += len(scores.predictions)
                self._unscored += int(np.isnan(scores.predictions[:, 0]).sum())
                if self.hindsight:
                    cells = dict(zip(self.rows.names, scores.cells, strict=True))
                    self.hindsight.add(cells, scores.z, scores.predictions, part.lines)
                yield scores

    @property
    def notes(self) -> list[str]:
        """Complete once every block has been read."""
        rows = f"{self._unscored:,} of {counted(self.count, 'row')}"
        return self._notes + [f"{rows} could not be scored; each says why. {ADVICE}"] * bool(
            self._unscored
        )


class _Block:
    def __init__(self, scoring: Scoring, grid: Grid) -> None:
        self.scoring, self.grid, self.encoding = scoring, grid, scoring.saved.model.encoding
        self.cells = grid.padded(len(scoring.rows.names))[: len(scoring.rows.names)]
        self.notes: dict[int, list[str]] = defaultdict(list)
        self.usable, self.has_gap = np.ones(len(grid), bool), np.zeros(len(grid), bool)

    def scores(self) -> Scores:
        scoring, model, width = self.scoring, self.scoring.saved.model, len(self.cells)
        columns = dict(zip(scoring.rows.names, self.cells, strict=True))
        parsed = {name: parse(columns[name], reading) for name, reading in scoring.readings.items()}
        mixed = np.logical_or.reduce([each.other_mark for each in parsed.values()])
        values = np.tile(self.encoding.typical, (len(self.grid), 1))
        for at, feature in scoring.features.items():
            own = columns[feature.name], parsed[feature.name]
            values[:, at] = (
                self._levels(at, *own) if feature.levels else self._numbers(at, *own, mixed)
            )
        for row in np.flatnonzero(scoring.rows.shifted(self.grid)).tolist():
            extra = listed(excerpt(cell) for cell in self.grid.row(row)[width:] if cell)
            self.notes[row] = [
                f"the row has more cells than the header{f': {extra}' * bool(extra)}."
            ]
            self.usable[row] = False

        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.encoding.design(values).times_row_by_row(model.theta)
            predictions = model.target.task.predict(scores)
        for row in np.flatnonzero(self.usable & ~np.isfinite(predictions).all(axis=1)).tolist():
            self.notes[row].append("its values are too large to work with.")
            self.usable[row] = False
        predictions[~self.usable] = np.nan
        for row in np.flatnonzero(~self.usable).tolist():
            self.notes[row].insert(0, "No prediction:")
        return Scores(self.cells, scores, predictions, self.notes)

    def _levels(self, at: int, cells: Texts, parsed: Parsed) -> Array:
        feature, faults = self.encoding.features[at], parsed.faults
        gap = find_gap(feature.levels)
        how = f"is missing, and counts as the level “{MISSING_LEVEL}”"
        if gap is None and self.encoding.fill and self.scoring.saved.version > 1:
            gap = int(self.encoding.typical[at])
            how = f"is missing, and counts as the commonest level, {excerpt(feature.levels[gap])}"
        known = places(self.scoring.readings[feature.name].levels, feature, gap)
        values = looked_up(known, parsed.values)
        faults[np.isnan(values) & ~np.isnan(parsed.values)] = Fault.STRAY
        if OTHER_LEVEL in feature.levels:
            unseen = np.flatnonzero(faults == Fault.STRAY)
            values[unseen], faults[unseen] = feature.levels.index(OTHER_LEVEL), Fault.NONE
            for row, cell in zip(unseen.tolist(), cells.take(unseen).to_pylist(), strict=True):
                self.notes[row].append(
                    f"{excerpt(feature.name)} is {excerpt(cell)}, a level not seen in training, "
                    f"and counts as “{OTHER_LEVEL}”."
                )
        return self._completed(feature, cells, values, faults, gap, how)

    def _numbers(self, at: int, cells: Texts, parsed: Parsed, mixed: Mask) -> Array:
        """`mixed` are the rows that somewhere have the other decimal mark than training had."""
        encoding, values, faults = self.encoding, parsed.values, parsed.faults
        feature, typical = encoding.features[at], encoding.typical[at]
        values *= self.scoring.factors[feature.name]
        if feature.kind == "number" and self.scoring.saved.version > 1:
            kept = [value_of(m) or 0 for m in self.scoring.readings[feature.name].not_missing]
            is_code = looks_like_code(values, encoding.lows[at], encoding.highs[at])
            faults[is_code & ~np.isin(values, kept)] = Fault.CODE
            if mixed.any():
                faults[mixed & matches(cells, EITHER_MARK)] = Fault.TWOFOLD
            values[faults > 0] = np.nan
        self._note(is_far_outside(encoding, at, values), range_note(encoding, at))
        if encoding.fill:  # as in training, a stray word is a gap
            faults[faults == Fault.STRAY] = Fault.NONE
        how = f"is missing or not a {feature.kind}, and was filled with {spelled(feature, typical)}"
        return self._completed(feature, cells, values, faults, typical, how)

    def _completed(
        self,
        feature: Feature,
        cells: Texts,
        values: Array,
        faults: Ints,
        filling: float | None,
        how: str,
    ) -> Array:
        """Fills the gaps if training did, and says why any other cell has no value."""
        own, missing = excerpt(feature.name), np.isnan(values) & (faults == Fault.NONE)
        if self.encoding.fill and filling is not None:
            values[missing] = filling
            self._note(missing, f"{own} {how}.")
        else:
            self._note(missing, f"{own} is missing.")
            self.has_gap |= missing
        reasons, rows = (
            _reasons(self.scoring.readings[feature.name], self.scoring.trained[feature.name].unit),
            np.flatnonzero(faults),
        )
        for row, cell in zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True):
            self.notes[row].append(f"{own} is {excerpt(cell)}, {reasons[faults[row]]}.")
        self.usable &= ~np.isnan(values)
        return values

    def _note(self, rows: Mask, note: str) -> None:
        for row in np.flatnonzero(rows).tolist():
            self.notes[row].append(note)


def _factor(name: str, trained: str, written: str) -> float:
    """What brings numbers that are said to be written in one unit to that of training."""
    if {trained, written} <= set(PERCENTAGES):
        return 100.0 ** ((written == FRACTION) - (trained == FRACTION))
    if trained in ("", written) or {trained, written} <= CLOCKS.keys():
        return 1
    raise UserError(
        f"The model has {excerpt(name)} in {excerpt(trained)}, and cannot convert other units. "
        "Convert the numbers in the file, and leave the unit as it was.",
        "units",
    )


def _reasons(reading: Reading, trained: str) -> dict[Fault, str]:
    if reading.kind == "category":
        return {
            Fault.STRAY: "a level not seen in training",
            Fault.TWOFOLD: "which may be any of several levels",
        }
    if reading.kind == "date":
        order = f" with the {reading.order} first" if reading.order else ""
        return {
            Fault.STRAY: f"which is not a date{order}",
            Fault.TWOFOLD: "which may have its day or its month first",
        }
    unit = f"had {excerpt(trained)}" if trained else "had no unit"
    return {
        Fault.STRAY: "which is not a number",
        Fault.TWOFOLD: "which could mean two things" + f" where training {unit}" * bool(trained),
        Fault.LIMIT: "a limit that training did not have",
        Fault.CODE: "which may be a code for missing",
        Fault.OTHER_UNIT: f"but training {unit}",
    }


def used_features(encoding: Encoding) -> dict[int, Feature]:
    """By position: those that some term depends on."""
    used = {at for term in encoding.terms for at in encoding.features_of(term)}
    return {at: feature for at, feature in enumerate(encoding.features) if at in used}


def is_far_outside(encoding: Encoding, at: int, values: Array) -> Mask:
    low, high = encoding.lows[at], encoding.highs[at]
    margin = FAR_OUTSIDE * (high - low)
    return np.asarray((values < low - margin) | (values > high + margin))


def range_note(encoding: Encoding, at: int) -> str:
    feature = encoding.features[at]
    low, high = (spelled(feature, ends[at]) for ends in (encoding.lows, encoding.highs))
    return f"“{feature.name}” is far outside the training range, {low} to {high}."


def spelled(feature: Feature, value: float) -> str:
    return str(np.datetime64(int(value), "D")) if feature.kind == "date" else number_label(value)
