"""Describe the columns that a model needs: its features, and the inputs of its formulas."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.feature import Feature, format_rounded_value, is_poolable
from logreg.encoding.encoding import Encoding
from logreg.formulas.derived_columns import Formulas
from logreg.formulas.tree import COLUMN
from logreg.model.fitted import Model
from logreg.reading.arrays import Mask
from logreg.reading.categories import OTHER_LEVEL, drop_unused_levels
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column, Table

FAR_OUTSIDE_SHARE = 0.5  # a value is far outside if it misses the range by this share of its width


class ModelInput(NamedTuple):
    """A column with its lowest, highest and typical value in training.

    For a category, the three numbers are positions in its levels.
    """

    feature: Feature
    low: float
    high: float
    typical: float

    @staticmethod
    def from_encoding(encoding: Encoding, feature_index: int) -> "ModelInput":
        """Return one of the encoding's features with its range and its typical value."""
        return ModelInput(
            feature=encoding.features[feature_index],
            low=float(encoding.lows[feature_index]),
            high=float(encoding.highs[feature_index]),
            typical=float(encoding.typical[feature_index]),
        )

    @staticmethod
    def from_numbers(name: str, values: Array) -> "ModelInput":
        """Return a column of numbers that has no missing values, with its range and its median."""
        return _describe_column(Column(name, "number", values), np.ones(len(values), bool))

    def is_far_outside(self, values: Array) -> Mask:
        """Return which values are so far from the training range that the user should be warned."""
        margin = FAR_OUTSIDE_SHARE * (self.high - self.low)
        return np.asarray((values < self.low - margin) | (values > self.high + margin))

    @property
    def range_note(self) -> Note:
        """The warning for a value that `is_far_outside`."""
        return Note(
            "“{name}” is far outside the training range, {low} to {high}.",
            name=self.feature.name,
            low=format_rounded_value(self.feature, self.low),
            high=format_rounded_value(self.feature, self.high),
        )

    def with_levels(self, levels: tuple[str, ...]) -> "ModelInput":
        """Return this category with other levels. The last is typical if the old one is gone."""
        typical_level = self.feature.levels[int(self.typical)]
        last = len(levels) - 1
        typical = levels.index(typical_level) if typical_level in levels else last
        return ModelInput(replace(self.feature, levels=levels), low=0, high=last, typical=typical)


def formula_input_names(model: Model, formulas: Formulas) -> list[str]:
    """Return the file's columns from which a derived feature or a derived exposure is computed."""
    needed = [*(feature.name for feature in model.encoding.features), model.target.exposure]
    return list(
        formulas.source_columns([name for name in needed if name and name in formulas.trees])
    )


def describe_formula_inputs(table: Table, formulas: Formulas) -> dict[str, ModelInput]:
    """Describe each column that a derived column uses, over the rows that pass the filter."""
    return {
        name: _describe_column(table.column(name), table.passes_filter)
        for name in formulas.source_columns(formulas.trees)
    }


def _describe_column(column: Column, rows: Mask) -> ModelInput:
    """Return a column's range in these rows, and its median or its commonest level."""
    values = column.values[~np.isnan(column.values) & rows]
    if len(values) == 0:
        values = np.zeros(1)
    levels = column.levels
    if column.kind == "category" and not levels:
        levels = (OTHER_LEVEL,)
    if levels:
        typical = float(np.bincount(values.astype(np.intp)).argmax())
    else:
        typical = float(np.quantile(values, 0.5, method="lower"))
    feature = Feature(column.name, column.kind, levels)
    return ModelInput(feature, low=float(values.min()), high=float(values.max()), typical=typical)


def column_formats_in_use(table: Table, formulas: Formulas) -> dict[str, ColumnFormat]:
    """Return the table's formats without the levels that occur only in rows outside the filter.

    A level that a formula names is always retained.
    """
    column_formats = dict(table.schema.column_formats)
    if not formulas.filter_tree:
        return column_formats
    nodes = (node for tree in formulas.all_trees for node in tree.walk())
    named_levels = {label for node in nodes if node.operation == "in" for label in node.value}
    for column in table.columns:
        if not column.levels:
            continue
        used_levels = set(drop_unused_levels(column.take(table.passes_filter), ()).levels)
        if used_levels:
            retained = used_levels | named_levels
            levels = tuple(level for level in column.levels if level in retained)
            column_formats[column.name] = _with_levels(column_formats[column.name], levels)
    return column_formats


def formula_column_formats(
    formulas: Formulas, column_formats: Mapping[str, ColumnFormat], used_directly: Collection[str]
) -> dict[str, ColumnFormat]:
    """Return the formats of all the columns that the formulas and the filter use.

    A category with many levels retains only the levels that the formulas name, if it is only ever
    tested and is not among the columns `used_directly`. So a formula that asks whether a person's
    name is missing does not put every name in the model file.
    """
    names = formulas.with_dependencies([*formulas.trees, *formulas.filter_columns])
    selected = {name: column_formats[name] for name in names}
    for name, named_levels in _find_tested_columns(formulas).items():
        if name in used_directly or name in formulas.trees:
            continue
        column_format = selected[name]
        is_empty_category = column_format.kind == "category" and not column_format.levels
        if is_poolable(column_format) or is_empty_category:
            levels = tuple(dict.fromkeys([*named_levels, OTHER_LEVEL]))
            selected[name] = _with_levels(column_format, levels)
    return selected


def _find_tested_columns(formulas: Formulas) -> dict[str, list[str]]:
    """Return the columns that are only tested for a label or a missing value, with those labels."""
    labels_by_column: dict[str, list[str]] = {}
    used_for_value = set()
    for tree in formulas.all_trees:
        if tree.operation == COLUMN:
            used_for_value.add(tree.value)
        for node in tree.walk():
            for operand in node.operands:
                if operand.operation != COLUMN:
                    continue
                if node.operation in ("in", "is_missing"):
                    labels_by_column.setdefault(operand.value, []).extend(node.value or ())
                else:
                    used_for_value.add(operand.value)
    return {name: labels for name, labels in labels_by_column.items() if name not in used_for_value}


def _with_levels(column_format: ColumnFormat, levels: tuple[str, ...]) -> ColumnFormat:
    """Return the format with these levels, and without the spellings and codes of others."""
    removed = set(column_format.levels) - set(levels)
    spellings = tuple(
        (cell, level) for cell, level in column_format.spellings if level not in removed
    )
    codes = tuple((code, label) for code, label in column_format.codes if label not in removed)
    return replace(column_format, levels=levels, spellings=spellings, codes=codes)
