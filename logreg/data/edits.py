"""Apply the points that the user added, moved or erased by hand, as a layer over the file's rows.

An edit is three strings: a line, a column and its new value. With no column, it erases the line.
Added points have the lines -1, -2 and so on, and always go in the training set.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from logreg.common.errors import UserError
from logreg.common.notes import Count, Listing, Note
from logreg.core import Array
from logreg.data.cases import Cases, Indices
from logreg.data.dataset import Dataset
from logreg.data.dependent_features import DependentFeatures
from logreg.data.feature import MAX_ABS_VALUE
from logreg.data.target import Target
from logreg.settings import Triples

EditedCells = dict[str, str]  # one line's new values by column; empty if the line is erased

MAX_EDITED_POINTS = 1000
MAX_LINE_NUMBER_LENGTH = 11  # in characters, so that it fits a 64-bit integer easily


def group_edits_by_line(edits: Iterable[tuple[str, str, str]]) -> dict[int, EditedCells]:
    """Return the latest value of each edited cell, by line, or raise a `UserError` if invalid."""
    cells_by_line: dict[int, EditedCells] = {}
    for line, column, value in edits:
        if not line.removeprefix("-").isdecimal() or len(line) > MAX_LINE_NUMBER_LENGTH:
            raise UserError("An edit must start with a line's number.", controls=["edits"])
        if column:
            cells_by_line.setdefault(int(line), {})[column] = value
        else:
            cells_by_line[int(line)] = {}
    # A point that was added and then erased does not count.
    point_count = sum(1 for line, cells in cells_by_line.items() if line > 0 or cells)
    if point_count > MAX_EDITED_POINTS:
        raise UserError(
            "At most {limit:,} points can be added, moved or erased.",
            limit=MAX_EDITED_POINTS,
            controls=["edits"],
        )
    return cells_by_line


def merge_edits(earlier: Triples, later: Triples) -> Triples:
    """Combine two lists of edits into the shortest list that has the same effect."""
    merged = []
    for line, cells in group_edits_by_line((*earlier, *later)).items():
        if cells:
            merged += [(str(line), column, value) for column, value in cells.items()]
        elif line > 0:  # a point that was added and then erased leaves no edit
            merged.append((str(line), "", ""))
    return tuple(merged)


def apply_edits(dataset: Dataset, edits: Triples) -> Dataset:
    """Return the file's dataset with the edits applied, and with a note that counts them.

    An added point has the typical value of any feature that it lacks. If it has no value for the
    current target, it is not a case.
    """
    cells_by_line = group_edits_by_line(edits)
    file_row_count = len(dataset.row_values)
    added_lines = [line for line in cells_by_line if line < 0]
    row_values = _with_typical_rows(dataset, len(added_lines))
    row_lines = np.append(dataset.row_lines, np.array(added_lines, np.int64))

    feature_indices = {feature.name: index for index, feature in enumerate(dataset.features)}
    dependent_features = DependentFeatures(dataset.features, dataset.formulas)
    new_outcomes = np.full(len(row_values), np.nan)
    moved_rows = []
    added_rows = []
    erased_rows = []
    for row in np.flatnonzero(np.isin(row_lines, list(cells_by_line))).tolist():
        cells = cells_by_line[int(row_lines[row])]
        if not cells:
            erased_rows.append(row)
            continue
        is_added = row >= file_row_count
        texts = {feature_indices[name]: cells[name] for name in cells if name in feature_indices}
        has_new_feature = _edit_features(row_values[row], texts, dependent_features)
        # A row of the file can be moved to another number, but not to another class.
        if dataset.target.name in cells and (is_added or not dataset.target.classes):
            new_outcomes[row] = _parse_outcome(cells[dataset.target.name], dataset.target)
        has_new_outcome = not math.isnan(new_outcomes[row])
        if is_added and has_new_outcome:
            added_rows.append(row)
        elif not is_added and (has_new_feature or has_new_outcome):
            moved_rows.append(row)

    remaining = dataset.cases.take(np.flatnonzero(~np.isin(dataset.cases.rows, erased_rows)))
    added = np.array(added_rows, np.intp)
    cases = _with_added_cases(
        _with_outcomes(remaining, new_outcomes),
        added,
        new_outcomes[added],
        exposures=added_exposure(dataset.cases),
    )
    return replace(
        dataset,
        row_values=row_values,
        row_lines=row_lines,
        cases=cases,
        rows_read=dataset.rows_read + len(added),
        edited_rows=np.union1d(moved_rows, added).astype(np.intp),
        edit_note=_describe_edits(
            added=len(added),
            moved=len(moved_rows),
            erased=len(erased_rows),
            total=len(cells_by_line),
        ),
    )


def apply_edits_to_split(part: Dataset, edited: Dataset, is_training: bool) -> Dataset:
    """Return the training or test `part` of the unedited data, with the edits made in `edited`.

    Every row of the file stays on its side of the split. Added points go in the training part.
    """
    edited_cases = edited.cases
    remaining = part.cases.take(np.flatnonzero(np.isin(part.cases.rows, edited_cases.rows)))
    new_outcomes = np.full(len(edited.row_values), np.nan)
    if not edited.target.classes:
        new_outcomes[edited_cases.rows] = edited_cases.y
    is_added = (edited_cases.rows >= len(part.row_values)) & is_training
    cases = _with_added_cases(
        _with_outcomes(remaining, new_outcomes),
        edited_cases.rows[is_added],
        edited_cases.y[is_added],
        exposures=1.0 if edited_cases.exposures is None else edited_cases.exposures[is_added],
    )
    return edited.with_cases(cases)


def added_exposure(file_cases: Cases) -> float:
    """Return the exposure of an added point: the median of the file's, or 1 if it has none."""
    return 1.0 if file_cases.exposures is None else float(np.median(file_cases.exposures))


def check_target_varies(dataset: Dataset) -> Dataset:
    """Return the dataset, or raise a `UserError` if edits left a class empty or `y` constant."""
    classes = dataset.target.classes
    if not classes:
        if len(np.unique(dataset.y)) < 2:
            raise UserError(
                "Nothing to learn yet: the scatter on Train needs points of different heights."
            )
        return dataset
    counts = dataset.cases.class_counts(len(classes))
    if absent := [label for label, count in zip(classes, counts, strict=True) if not count]:
        raise UserError(
            "Nothing to learn yet: the scatter on Train needs points of {classes}.",
            classes=Listing.quoted(absent),
        )
    return dataset


def _with_typical_rows(dataset: Dataset, count: int) -> Array:
    """Return a copy of the dataset's `row_values`, followed by `count` rows of typical values."""
    file_row_count = len(dataset.row_values)
    row_values = np.empty((file_row_count + count, len(dataset.features)), order="F")
    row_values[:file_row_count] = dataset.row_values
    if count:
        row_values[file_row_count:] = [
            _typical_value(column, is_category=bool(feature.levels))
            for feature, column in zip(dataset.features, dataset.row_values.T, strict=True)
        ]
    return row_values


def _typical_value(column: Array, is_category: bool) -> float:
    """Return the commonest level's code or the median, or 0 if the column has no values."""
    known = column[~np.isnan(column)]
    if not len(known):
        return 0.0
    if is_category:
        return float(np.bincount(known.astype(np.intp)).argmax())
    return float(np.median(known))


def _edit_features(
    row: Array, texts: Mapping[int, str], dependent_features: DependentFeatures
) -> bool:
    """Write new values into one row, and recompute the features that depend on them.

    `texts` are keyed by the feature's index. The result says whether any of them was valid.
    """
    has_valid_value = False
    for index, text in texts.items():
        value = _parse_value(text, dependent_features.features[index].levels)
        if not math.isnan(value):
            row[index] = value
            has_valid_value = True
    dependent_features.recompute(row[None], texts.keys())
    return has_valid_value


def _parse_outcome(text: str, target: Target) -> float:
    """Return an edited target as a number or a class's code, or NaN if it is neither."""
    if target.may_be_one_vs_rest and text != target.positive:
        text = target.classes[0]
    value = _parse_value(text, target.classes)
    return float(np.maximum(np.rint(value), 0)) if target.family.predicts_counts else value


def _parse_value(text: str, levels: tuple[str, ...]) -> float:
    """Return the text's code in `levels`, or its number if there are no levels. NaN if invalid."""
    try:
        value = levels.index(text) if levels else float(text)
    except ValueError:
        return math.nan
    return value if abs(value) <= MAX_ABS_VALUE else math.nan


def _with_outcomes(cases: Cases, new_outcomes: Array) -> Cases:
    """Return the cases with new outcomes, which are given by row and are NaN for no change."""
    by_entry = new_outcomes[cases.rows]
    return replace(cases, y=np.where(np.isnan(by_entry), cases.y, by_entry))


def _with_added_cases(cases: Cases, rows: Indices, y: Array, exposures: Array | float) -> Cases:
    """Append one case for each of `rows`.

    Each has the weight 1, a group of its own and the earliest time.
    """

    def append_optional(array: np.ndarray | None, added: np.ndarray) -> np.ndarray | None:
        return None if array is None else np.append(array, added)

    ones = np.ones(len(rows))
    earliest_time = cases.times.min() if cases.times is not None and len(cases.y) else 0.0
    return Cases(
        rows=np.append(cases.rows, rows),
        y=np.append(cases.y, y),
        counts=append_optional(cases.counts, ones),
        sampling_weights=append_optional(cases.sampling_weights, ones),
        groups=append_optional(cases.groups, -rows),  # the file's groups are never negative
        times=append_optional(cases.times, earliest_time * ones),
        exposures=append_optional(cases.exposures, exposures * ones),
    ).with_normalised_weights()


def _describe_edits(added: int, moved: int, erased: int, total: int) -> Note:
    """Return the note that counts the edited points. Those of `total` left over had no effect."""
    items = []
    if added:
        items.append(Note("{points:# point|# points} added", points=Count(added)))
    if moved:
        items.append(Note("{points:# point|# points} moved", points=Count(moved)))
    if erased:
        items.append(Note("{points:# point|# points} erased", points=Count(erased)))
    if unused := total - added - moved - erased:
        items.append(
            Note(
                "{points:# point|# points} set aside, for another target or other features",
                points=Count(unused),
            )
        )
    return Note("The data is edited: {edits}.", edits=Listing(items))
