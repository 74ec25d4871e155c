"""The usable rows of a table: its target and features, as numbers."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.data.giveaway import gives_away
from logreg.data.target import Target, encode_target, find_level, guess_target
from logreg.errors import UserError
from logreg.reading.labels import label_key
from logreg.reading.schema import Kind, Reading
from logreg.reading.table import Column, Table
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
    rows_read: int
    readings: dict[str, Reading]  # of the features
    notes: tuple[str, ...]  # the table's too


def target_column(table: Table, settings: Settings) -> Column:
    return guess_target(table) if settings.target is None else table.column(settings.target)


def feature_names(table: Table, target: str, settings: Settings) -> list[str]:
    if settings.features is not None:
        return list(settings.features)
    return [each.name for each in table.columns if each.name != target and not each.left_out]


def select(table: Table, settings: Settings) -> Dataset:
    target = target_column(table, settings)
    for name in (*settings.columns_read, *dict(settings.references)):
        table.column(name)
    columns = [table.column(name) for name in feature_names(table, target.name, settings)]
    if target in columns:
        raise UserError(f"“{target.name}” is the target, so it cannot be a feature too.")
    for column in (target, *columns):
        if column.unusable:
            raise UserError(column.unusable)

    notes = list(table.notes)
    notes += [] if settings.target else [f"The target was guessed to be “{target.name}”."]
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
    readings = {
        each.name: _with_levels(table.schema.readings[each.name], each) for each in features
    }
    return Dataset(
        described,
        tuple(features),
        values,
        y,
        table.lines[usable],
        table.rows,
        readings,
        tuple(notes),
    )


def _with_levels(reading: Reading, feature: Feature) -> Reading:
    """Filling may have added a level, which new rows can then name."""
    return replace(reading, levels=tuple(dict.fromkeys((*reading.levels, *feature.levels))))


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
    if column.kind != "category":
        if name in dict(settings.references):
            raise UserError(
                f"“{name}” holds numbers. Mark it as categories to give it a reference."
            )
        return Feature(name, column.kind), values

    levels, keys = column.levels, [label_key(level) for level in column.levels]
    if MISSING_LEVEL not in keys:
        levels, keys = (*levels, MISSING_LEVEL), [*keys, MISSING_LEVEL]
    codes = np.nan_to_num(values, nan=keys.index(MISSING_LEVEL)).astype(np.intp)
    order = np.flatnonzero(np.bincount(codes)).tolist()  # as in R, unused levels go
    if (reference := dict(settings.references).get(name)) is not None:
        order.insert(0, order.pop(find_level(tuple(levels[at] for at in order), reference, name)))
    positions = np.zeros(len(levels))
    positions[order] = np.arange(len(order))
    return Feature(name, "category", tuple(levels[at] for at in order)), positions[codes]
