"""Features that formulas compute from other features, as age² is computed from age.

Such a *dependent* feature cannot change by itself. Whenever an effect, a chart or an edit changes
one of its *inputs*, it must be recomputed.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logreg.core import Array
from logreg.data.feature import MAX_ABS_VALUE, Feature, level_codes
from logreg.formulas.derived_columns import Formulas
from logreg.formulas.evaluate import evaluate
from logreg.reading.arrays import look_up_codes
from logreg.reading.categories import as_category, find_missing_level, parse_levels
from logreg.reading.table import Column


@dataclass(frozen=True, eq=False)
class DependentFeatures:
    """Which features depend on which others, each given by its index in `features`."""

    features: Sequence[Feature]
    formulas: Formulas
    # Whether a feature becomes missing where its formula is undefined. If not, it stays as it was.
    fill: bool = False

    @cached_property
    def inputs(self) -> dict[int, set[int]]:
        """For each dependent feature, the features that it is computed from, directly or not."""
        index_by_name = {feature.name: index for index, feature in enumerate(self.features)}
        # For each column that the features determine, the features that a change in it comes from.
        origins = {name: {index} for name, index in index_by_name.items()}
        inputs = {}
        for name, tree in self.formulas.trees.items():
            if not origins.keys() >= set(tree.column_names):
                continue
            formula_inputs = {index for used in tree.column_names for index in origins[used]}
            origins[name] = formula_inputs | origins.get(name, set())
            if name in index_by_name and not self._is_missing_indicator(name):
                inputs[index_by_name[name]] = formula_inputs
        return inputs

    def dependents_of(self, changed: Collection[int]) -> list[int]:
        """Return the other features that must be recomputed when the `changed` ones change."""
        return [
            index
            for index, inputs in self.inputs.items()
            if index not in changed and not inputs.isdisjoint(changed)
        ]

    @property
    def features_sharing_a_source(self) -> list[str]:
        """The names of features that come from one column, where none is computed from another.

        An example is log(age) beside √age, when age itself is not a feature.
        """
        sources = {
            feature.name: self.formulas.source_columns([feature.name])
            for index, feature in enumerate(self.features)
            if index not in self.inputs and not self._is_missing_indicator(feature.name)
        }
        use_counts = Counter(column for columns in sources.values() for column in columns)
        return [
            name
            for name, columns in sources.items()
            if any(use_counts[column] > 1 for column in columns)
        ]

    def make_consistent(self, row: Array, held: Collection[int] = ()) -> Array:
        """Recompute in place each dependent feature of one row, except those `held`. Return it."""
        independent = set(range(len(self.features))) - self.inputs.keys()
        return self.recompute(row[None], {*independent, *held}).ravel()

    def recompute(self, values: Array, changed: Collection[int]) -> Array:
        """Recompute in place the features that depend on the `changed` ones, and return `values`.

        `values` is a matrix of (rows, features).
        """
        dependents = {self.features[index].name: index for index in self.dependents_of(changed)}
        if not dependents:
            return values
        columns = {
            feature.name: self._as_formula_input(feature, values[:, index])
            for index, feature in enumerate(self.features)
        }
        for name, tree in self.formulas.trees.items():
            is_needed = name in dependents or name not in columns
            if is_needed and columns.keys() >= set(tree.column_names):
                columns[name] = evaluate(tree, columns)
        for name, index in dependents.items():
            values[:, index] = self._as_feature_values(
                self.features[index], columns[name], previous=values[:, index]
            )
        return values

    def _is_missing_indicator(self, name: str) -> bool:
        """Return whether a column is just `is_missing(x)` for a number or a date x of the file.

        No increment of x changes such a column, so it does not count as dependent.
        """
        tree = self.formulas.trees.get(name)
        if tree is None or tree.operation != "is_missing":
            return False
        (operand,) = tree.operands
        is_file_column = not operand.operands and operand.value not in self.formulas.trees
        return is_file_column and operand.kind != "category"

    def _as_formula_input(self, feature: Feature, values: Array) -> Column:
        """Return a feature's values as formulas see them.

        For example, a month is fitted as a category but is a number in a formula, and the level
        "missing" is a missing value.
        """
        tree = self.formulas.trees.get(feature.name)
        if tree and feature.levels and tree.kind != "category":
            numbers = parse_levels(feature.levels, tree.kind)
            return Column(feature.name, tree.kind, look_up_codes(numbers, values))
        missing_code = find_missing_level(feature.levels)
        if missing_code is not None:
            values = np.where(values == missing_code, np.nan, values)
        return Column(feature.name, feature.kind, values, feature.levels)

    def _as_feature_values(self, feature: Feature, result: Column, previous: Array) -> Array:
        """Convert a formula's result to the feature's values.

        Where the result is undefined or too large, the value is missing if that can be filled, and
        is otherwise the `previous` one.
        """
        missing_value: float | None
        if feature.levels:
            labels = as_category(result)
            values = look_up_codes(level_codes(labels.levels, feature, None), labels.values)
            missing_value = find_missing_level(feature.levels)
        else:
            values = result.values
            missing_value = np.nan
        fallback = missing_value if self.fill and missing_value is not None else previous
        return np.where(abs(values) <= MAX_ABS_VALUE, values, fallback)
