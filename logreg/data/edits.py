"""Points that were added, moved or erased by hand, as a layer over the file's rows.

An edit is three texts: a line, a column and its new value. With no column, it erases the line.
Added points have the lines -1, -2 and so on, and are always training rows.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import counted, listed, quoted
from logreg.core import Array
from logreg.data.cases import Cases
from logreg.data.dataset import Dataset
from logreg.data.dependent_features import DependentFeatures
from logreg.data.feature import MAX_ABS_VALUE
from logreg.settings import Triples

EditedCells = dict[str, str]  # by column; none for a row that is erased
MAX_EDITED_POINTS = 1000


def group_edits_by_line(edits: Iterable[tuple[str, str, str]]) -> dict[int, EditedCells]:
    lines: dict[int, EditedCells] = {}
    for line, column, value in edits:
        if not (line.removeprefix("-").isdecimal() and len(line) < 12):
            raise UserError("An edit must start with a line's number.", "edits")
        if column:
            lines.setdefault(int(line), {})[column] = value
        else:
            lines[int(line)] = {}
    if sum(line > 0 or bool(cells) for line, cells in lines.items()) > MAX_EDITED_POINTS:
        raise UserError(
            f"At most {MAX_EDITED_POINTS:,} points can be added, moved or erased.", "edits"
        )
    return lines


def merge_edits(edits: Triples, more: Triples) -> Triples:
    """With only the latest value of each cell, and no trace of a point added and then erased."""
    return tuple(
        (str(line), column, value)
        for line, cells in group_edits_by_line((*edits, *more)).items()
        for column, value in (cells or ({"": ""} if line > 0 else {})).items()
    )


def apply_edits(file: Dataset, edits: Triples) -> Dataset:
    """An added point is typical in any feature that it lacks. With no target, it is no row."""
    target, lines = file.target, group_edits_by_line(edits)
    added = [line for line in lines if line < 0]
    stored = np.empty((len(file.row_values) + len(added), len(file.features)), order="F")
    stored[: len(file.row_values)] = file.row_values
    if added:
        stored[len(file.row_values) :] = _typical(file)
    stored_lines = np.append(file.row_lines, np.array(added, np.int64))
    places = {each.name: at for at, each in enumerate(file.features)}
    ties = DependentFeatures(file.features, file.formulas)
    outcomes, touched, erased = np.full(len(stored), np.nan), set(), []
    for row in np.flatnonzero(np.isin(stored_lines, list(lines))).tolist():
        cells, is_added = lines[int(stored_lines[row])], row >= len(file.row_values)
        erased += [] if cells else [row]
        for name in cells.keys() & places.keys():
            value = _value(cells[name], file.features[places[name]].levels)
            if not math.isnan(value):
                stored[row, places[name]] = value
                touched.add(row)
        ties.recompute(stored[row, None], {places[name] for name in cells.keys() & places.keys()})
        if target.name in cells and (is_added or not target.classes):
            label = cells[target.name]
            if target.may_be_one_vs_rest and label != target.positive:
                label = target.classes[0]
            outcomes[row] = _value(label, target.classes)

    has_outcome = ~np.isnan(outcomes)
    new = len(file.row_values) + np.flatnonzero(has_outcome[len(file.row_values) :])
    moved = [row for row in {*touched, *np.flatnonzero(has_outcome)} if row < len(file.row_values)]
    kept = file.cases.take(np.flatnonzero(~np.isin(file.cases.rows, erased)))
    cases = _with_added(_with_outcomes(kept, outcomes), new, outcomes[new])
    counts = {"added": len(new), "moved": len(moved), "erased": len(erased)}
    return replace(
        file, row_values=stored, row_lines=stored_lines, cases=cases,
        rows_read=file.rows_read + len(new), edited_rows=np.union1d(moved, new).astype(np.intp),
        edit_note=_note(counts, len(lines)),
    )  # fmt: skip


def apply_edits_to_split(half: Dataset, edited: Dataset, is_training: bool) -> Dataset:
    """One half of the file's split, with the edits: each of its rows stays on this side."""
    now, outcomes = edited.cases, np.full(len(edited.row_values), np.nan)
    kept = half.cases.take(np.flatnonzero(np.isin(half.cases.rows, now.rows)))
    if not edited.target.classes:
        outcomes[now.rows] = now.y
    added = (now.rows >= len(half.row_values)) & is_training
    return edited.with_cases(
        _with_added(_with_outcomes(kept, outcomes), now.rows[added], now.y[added])
    )


def check_target_varies(dataset: Dataset) -> Dataset:
    """Drawing and erasing can leave what no file is allowed to."""
    classes = dataset.target.classes
    if not classes and len(np.unique(dataset.y)) < 2:
        raise UserError(
            "Nothing to learn yet: the scatter on Train needs points of different heights."
        )
    if classes and not (sizes := dataset.cases.class_counts(len(classes))).all():
        absent = [label for label, size in zip(classes, sizes, strict=True) if not size]
        raise UserError(
            f"Nothing to learn yet: the scatter on Train needs points of {quoted(absent)}."
        )
    return dataset


def _value(text: str, levels: tuple[str, ...]) -> float:
    """NaN if the column, as it is now read, cannot hold it."""
    try:
        value = levels.index(text) if levels else float(text)
    except ValueError:
        return math.nan
    return value if abs(value) <= MAX_ABS_VALUE else math.nan


def _typical(file: Dataset) -> list[float]:
    known = (column[~np.isnan(column)] for column in file.row_values.T)
    return [
        float(np.bincount(values.astype(np.intp)).argmax() if each.levels else np.median(values))
        if len(values)
        else 0.0
        for each, values in zip(file.features, known, strict=True)
    ]


def _with_outcomes(cases: Cases, outcomes: Array) -> Cases:
    """`outcomes` are by stored row, and NaN where they stay as they are."""
    new = outcomes[cases.rows]
    return replace(cases, y=np.where(np.isnan(new), cases.y, new))


def _with_added(cases: Cases, rows: np.ndarray, y: Array) -> Cases:
    """Each is one case of average weight, in a group of its own, and among the earliest."""

    def longer(own: np.ndarray | None, more: np.ndarray) -> np.ndarray | None:
        return None if own is None else np.append(own, more)

    ones = np.ones(len(rows))
    earliest = cases.times.min() if cases.times is not None and len(cases.y) else 0.0
    return Cases(
        np.append(cases.rows, rows), np.append(cases.y, y), longer(cases.counts, ones),
        longer(cases.sampling_weights, ones), longer(cases.groups, -rows),
        longer(cases.times, earliest * ones),
    ).with_normalised_weights()  # fmt: skip


def _note(counts: Mapping[str, int], asked: int) -> str:
    parts = [f"{counted(size, 'point')} {verb}" for verb, size in counts.items() if size]
    if idle := asked - sum(counts.values()):
        parts.append(f"{counted(idle, 'point')} set aside, for another target or other features")
    return f"The data is edited: {listed(parts)}."
