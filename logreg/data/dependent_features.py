"""Features that formulas make from other features, as age² from age: they cannot move apart."""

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
    features: Sequence[Feature]
    formulas: Formulas
    fill: bool = False  # whether a follower may be missing; otherwise it then stays as it was

    @cached_property
    def inputs(self) -> dict[int, set[int]]:
        """For each follower, the features that it can be worked out from, however indirectly."""
        place = {each.name: at for at, each in enumerate(self.features)}
        known, found = {name: {at} for name, at in place.items()}, dict[int, set[int]]()
        for name, tree in self.formulas.trees.items():
            if known.keys() >= set(tree.column_names):
                own = {at for each in tree.column_names for at in known[each]}
                known[name] = own | known.get(name, set())
                if name in place and not self._marks_gaps(name):
                    found[place[name]] = own
        return found

    def dependents_of(self, moved: Collection[int]) -> list[int]:
        return [at for at, own in self.inputs.items() if at not in moved and own & {*moved}]

    @property
    def features_sharing_a_source(self) -> list[str]:
        """Features that share a source, where neither follows the other."""
        free = [each.name for at, each in enumerate(self.features) if at not in self.inputs]
        free = [name for name in free if not self._marks_gaps(name)]
        sources = {name: self.formulas.source_columns([name]) for name in free}
        uses = Counter(each for own in sources.values() for each in own)
        return [name for name, own in sources.items() if any(uses[each] > 1 for each in own)]

    def make_consistent(self, row: Array, held: Collection[int] = ()) -> Array:
        """Makes one made-up row's followers agree with the rest, unless they are `held`."""
        free = set(range(len(self.features))) - self.inputs.keys()
        return self.recompute(row[None], {*free, *held}).ravel()

    def recompute(self, values: Array, moved: Collection[int]) -> Array:
        """Changes `values`, (rows, features)."""
        if not (followers := {self.features[at].name: at for at in self.dependents_of(moved)}):
            return values
        columns = {
            each.name: self._column(each, values[:, at]) for at, each in enumerate(self.features)
        }
        for name, tree in self.formulas.trees.items():
            if columns.keys() >= set(tree.column_names) and (
                name in followers or name not in columns
            ):
                columns[name] = evaluate(tree, columns)
        for name, at in followers.items():
            feature, new = self.features[at], columns[name].values
            filling = find_missing_level(feature.levels) if feature.levels else np.nan
            if feature.levels:
                own = as_category(columns[name])
                new = look_up_codes(level_codes(own.levels, feature, None), own.values)
            otherwise = filling if self.fill and filling is not None else values[:, at]
            values[:, at] = np.where(abs(new) <= MAX_ABS_VALUE, new, otherwise)
        return values

    def _marks_gaps(self, name: str) -> bool:
        """Whether it only says that a number of the file is missing, which no step changes."""
        tree = self.formulas.trees.get(name)
        if not tree or tree.operation != "is_missing":
            return False
        (part,) = tree.operands
        return (
            not part.operands and part.kind != "category" and part.value not in self.formulas.trees
        )

    def _column(self, feature: Feature, values: Array) -> Column:
        """As formulas know it: a month is fitted as levels, but is a number to them."""
        tree = self.formulas.trees.get(feature.name)
        if tree and feature.levels and tree.kind != "category":
            amounts = parse_levels(feature.levels, tree.kind)
            return Column(feature.name, tree.kind, look_up_codes(amounts, values))
        if (gap := find_missing_level(feature.levels)) is not None:
            values = np.where(values == gap, np.nan, values)
        return Column(feature.name, feature.kind, values, feature.levels)
