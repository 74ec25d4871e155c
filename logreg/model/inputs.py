"""The file's own columns that a model needs: its features, and what its formulas are made from."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.data.feature import Feature, format_rounded_value, is_poolable
from logreg.encoding.encoding import Encoding
from logreg.formulas.derived_columns import Formulas
from logreg.formulas.tree import COLUMN
from logreg.reading.arrays import Mask
from logreg.reading.categories import OTHER_LEVEL, drop_unused_levels
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Table

FAR_OUTSIDE = 0.5  # beyond the training range, by this share of its width


class ModelInput(NamedTuple):
    """For a category, the three numbers are positions in its levels."""

    feature: Feature
    low: float
    high: float
    typical: float

    @staticmethod
    def from_encoding(encoding: Encoding, at: int) -> "ModelInput":
        extent = (float(each[at]) for each in (encoding.lows, encoding.highs, encoding.typical))
        return ModelInput(encoding.features[at], *extent)

    def is_far_outside(self, values: Array) -> Mask:
        margin = FAR_OUTSIDE * (self.high - self.low)
        return np.asarray((values < self.low - margin) | (values > self.high + margin))

    @property
    def range_note(self) -> str:
        low, high = (format_rounded_value(self.feature, end) for end in (self.low, self.high))
        return f"“{self.feature.name}” is far outside the training range, {low} to {high}."

    def with_levels(self, levels: tuple[str, ...]) -> "ModelInput":
        usual = self.feature.levels[int(self.typical)]
        typical = levels.index(usual) if usual in levels else len(levels) - 1
        return ModelInput(replace(self.feature, levels=levels), 0, len(levels) - 1, typical)


def describe_formula_inputs(table: Table, formulas: Formulas) -> dict[str, ModelInput]:
    """The columns that the new ones are made from, over the rows that the filter keeps."""
    found = {}
    for column in map(table.column, formulas.source_columns(formulas.trees)):
        known = column.values[~np.isnan(column.values) & table.passes_filter]
        known = known if len(known) else np.zeros(1)
        levels = column.levels or (OTHER_LEVEL,) * (column.kind == "category")
        typical = (
            np.bincount(known.astype(np.intp)).argmax()
            if levels
            else np.quantile(known, 0.5, method="lower")
        )
        extent = map(float, (known.min(), known.max(), typical))
        found[column.name] = ModelInput(Feature(column.name, column.kind, levels), *extent)
    return found


def column_formats_in_use(table: Table, formulas: Formulas) -> dict[str, ColumnFormat]:
    """Without the levels that only rows outside the filter have, unless a formula names them."""
    readings, trees = dict(table.schema.column_formats), formulas.all_trees
    named = {label for t in trees for n in t.walk() if n.operation == "in" for label in n.value}
    for column in table.columns if formulas.filter_tree else ():
        if column.levels and (
            own := {*drop_unused_levels(column.take(table.passes_filter), ()).levels}
        ):
            levels = tuple(each for each in column.levels if each in own or each in named)
            readings[column.name] = _with_levels(readings[column.name], levels)
    return readings


def _with_levels(reading: ColumnFormat, levels: tuple[str, ...]) -> ColumnFormat:
    gone = set(reading.levels) - set(levels)
    spellings = tuple(pair for pair in reading.spellings if pair[1] not in gone)
    return replace(reading, levels=levels, spellings=spellings)


def formula_column_formats(
    formulas: Formulas, readings: Mapping[str, ColumnFormat], whole: Collection[str]
) -> dict[str, ColumnFormat]:
    """Of all that the formulas use. A long category that is only tested keeps the levels named.

    So asking whether a name is missing does not put every name in the model's file.
    """
    named: dict[str, list[str]] = {}
    whole = {*whole}
    for tree in formulas.all_trees:
        whole.update([tree.value] if tree.operation == COLUMN else [])
        for node in tree.walk():
            for part in (each for each in node.operands if each.operation == COLUMN):
                if node.operation in ("in", "is_missing"):
                    named.setdefault(part.value, []).extend(node.value or ())
                else:
                    whole.add(part.value)
    kept = {
        name: readings[name]
        for name in formulas.with_dependencies([*formulas.trees, *formulas.filter_columns])
    }
    for name in named.keys() - whole - formulas.trees.keys():
        if is_poolable(reading := kept[name]) or (
            reading.kind == "category" and not reading.levels
        ):
            kept[name] = _with_levels(reading, tuple(dict.fromkeys([*named[name], OTHER_LEVEL])))
    return kept
