"""The usable rows of a table: its target and features, as numbers."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from logreg.core import Array
from logreg.data.giveaway import gives_away
from logreg.data.labels import label_key
from logreg.data.table import Column, Kind, Table
from logreg.data.target import Target, as_category, encode_target, find_level, guess_target
from logreg.errors import UserError
from logreg.settings import Settings
from logreg.wording import counted, listed, quoted

Rows = NDArray[np.intp]
MISSING_LEVEL = "missing"
LARGEST_VALUE = 1e100  # squares and sums of squares stay finite below this


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    levels: tuple[str, ...] = ()  # of a category; the reference level comes first


@dataclass(frozen=True, eq=False)
class Dataset:
    """`values` has a column per feature: numbers, or positions in its levels. NaN is to fill."""

    target: Target
    features: tuple[Feature, ...]
    values: Array
    y: Array  # 0 or 1, positions in the target's classes, or numbers
    lines: NDArray[np.int64]  # each row's line in the file
    notes: tuple[str, ...] = ()


def target_column(table: Table, settings: Settings) -> Column:
    return guess_target(table) if settings.target is None else table.column(settings.target)


def feature_names(table: Table, target: str, settings: Settings) -> list[str]:
    if settings.features is not None:
        return list(settings.features)
    return [each.name for each in table.columns if each.name != target and not each.left_out]


def select(table: Table, settings: Settings) -> Dataset:
    target = target_column(table, settings)
    for name in (*settings.categorical, *dict(settings.references)):
        table.column(name)
    columns = [table.column(name) for name in feature_names(table, target.name, settings)]
    if target in columns:
        raise UserError(f"“{target.name}” is the target, so it cannot be a feature too.")

    notes = [] if settings.target else [f"The target was guessed to be “{target.name}”."]
    left_out = _left_out_notes(table, {target, *columns})
    if not columns:
        problem = f"There is no usable feature to predict “{target.name}” from."
        raise UserError(" ".join([problem, *left_out, "Choose at least one."]))
    usable, dropped = _usable_rows(target, columns, settings.fill)
    described, y, target_notes = encode_target(target, usable, settings)
    notes += [*left_out, *dropped, *target_notes]

    values = np.empty((len(y), len(columns)), order="F")
    features = []
    for at, column in enumerate(columns):
        feature, values[:, at] = _feature(column, usable, settings)
        features.append(feature)
    for name, numbers in [
        (target.name, y),
        *zip([f.name for f in features], values.T, strict=True),
    ]:
        if (np.abs(numbers) > LARGEST_VALUE).any():
            raise UserError(f"“{name}” holds numbers past the limit of {LARGEST_VALUE:g}.")

    is_category = [feature.kind == "category" for feature in features]
    telling = [features[at].name for at in gives_away(values, is_category, y, described.task)]
    if telling:
        notes.append(
            f"{quoted(telling)} {'gives' if len(telling) == 1 else 'each give'} the target away "
            "alone. Leave out whatever is not known at prediction time."
        )
    return Dataset(described, tuple(features), values, y, table.lines[usable], tuple(notes))


def split(dataset: Dataset, test_size: float, seed: int) -> tuple[Rows, Rows]:
    """Training and test rows, exactly as scikit-learn's `train_test_split` gives them."""
    rows = np.arange(len(dataset.y))
    if test_size == 0:
        return rows, rows[:0]
    target = dataset.target
    advice = "Set the test share (--test-size) to 0"
    for label, size in zip(target.classes, _class_sizes(dataset, rows), strict=True):
        if size < 2:
            raise UserError(
                f"Too few rows to split: the class “{label}” of “{target.name}” has only one. "
                f"{advice}, or, if it is a slip, add it to the missing markers (--missing)."
            )
    held_out = int(np.ceil(test_size * len(rows)))
    if held_out >= len(target.classes) and len(rows) - held_out >= max(len(target.classes), 2):
        labels = dataset.y if target.classes else None
        train, test = train_test_split(
            rows, test_size=test_size, random_state=seed, stratify=labels
        )
        if _class_sizes(dataset, train).all():
            return train, test
    raise UserError(
        f"Too few rows to split: {counted(len(rows), 'row')} cannot be shared between training and "
        f"a test share of {test_size:.0%}. {advice}, or change it."
    )


def _class_sizes(dataset: Dataset, rows: Rows) -> Rows:
    classes = len(dataset.target.classes)
    return np.bincount(dataset.y[rows].astype(np.intp), minlength=classes) if classes else rows[:0]


def _left_out_notes(table: Table, used: set[Column]) -> list[str]:
    by_reason = defaultdict(list)
    for column in table.columns:
        if column.left_out and column not in used:
            by_reason[column.left_out].append(column.name)
    return [
        f"“{names[0]}” is left out: {reason}."
        if len(names) == 1
        else f"{quoted(names, most=20)} are left out, each because {reason}."
        for reason, names in by_reason.items()
    ]


def _usable_rows(
    target: Column, features: list[Column], fill: bool
) -> tuple[NDArray[np.bool_], list[str]]:
    usable = ~np.isnan(target.values)
    if not usable.any():
        raise UserError(f"The target “{target.name}” is empty in every row.")
    gaps = {target.name: int((~usable).sum())}
    filled = {}
    for column in features:
        missing = np.isnan(column.values)
        if fill:
            filled[column.name] = int((missing & usable).sum())
        else:
            gaps[column.name] = int(missing.sum())
            usable &= ~missing

    def tally(counts: dict[str, int]) -> str:
        worst_first = sorted(counts.items(), key=lambda item: -item[1])
        return listed(f"“{name}” in {size:,}" for name, size in worst_first if size)

    if not usable.any():
        raise UserError(
            f"No complete rows are left: values are missing for {tally(gaps)}. Leave out such "
            "features, or fill missing values (--fill)."
        )
    notes = []
    if dropped := int((~usable).sum()):
        notes.append(
            f"{dropped:,} of {counted(len(usable), 'row')} {'is' if dropped == 1 else 'are'} left "
            f"out for missing values: {tally(gaps)}."
        )
    if any(filled.values()):
        notes.append(
            f"Missing values are filled for {tally(filled)}: numbers with the median of the rows "
            f"fitted, categories with the level “{MISSING_LEVEL}”."
        )
    return usable, notes


def _feature(
    column: Column, usable: NDArray[np.bool_], settings: Settings
) -> tuple[Feature, Array]:
    name, values = column.name, column.values[usable]
    if column.kind != "category" and name not in settings.categorical:
        if name in dict(settings.references):
            raise UserError(
                f"“{name}” holds numbers. Mark it as categories to give it a reference."
            )
        return Feature(name, column.kind), values

    column = as_category(Column(name, column.kind, values, column.levels))
    levels, keys = column.levels, [label_key(level) for level in column.levels]
    if MISSING_LEVEL not in keys:
        levels, keys = (*levels, MISSING_LEVEL), [*keys, MISSING_LEVEL]
    codes = np.nan_to_num(column.values, nan=keys.index(MISSING_LEVEL)).astype(np.intp)
    order = np.flatnonzero(np.bincount(codes)).tolist()  # as in R, unused levels go
    if (reference := dict(settings.references).get(name)) is not None:
        order.insert(0, order.pop(find_level(tuple(levels[at] for at in order), reference, name)))
    positions = np.zeros(len(levels))
    positions[order] = np.arange(len(order))
    return Feature(name, "category", tuple(levels[at] for at in order)), positions[codes]
