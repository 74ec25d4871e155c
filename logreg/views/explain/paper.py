"""Build the “Tables for a paper” tab: crude and adjusted effects, marginal effects, and Table 1.

A crude, or unadjusted, effect comes from a model with that feature alone. An adjusted effect comes
from the final fit.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from logreg.analysis.effects import Effect, FeatureChange, rows_in_stratum
from logreg.analysis.unadjusted import UnadjustedEffects
from logreg.common.cache import cached_property
from logreg.common.formatting import format_p_value
from logreg.common.notes import Count, Listing, Note
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.stats import distinct_values_if_few
from logreg.experiment import Experiment
from logreg.fitting.families import Dispersion
from logreg.model.fitted import FitMethod
from logreg.reading.arrays import Mask
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.marginal_effects import marginal_effect_table
from logreg.views.explain.statements import (
    EffectStatement,
    dropped_terms_note,
    explain_ratios,
    format_effect,
    level_label,
)
from logreg.views.explain.table_one import table_one
from logreg.views.labels import method_label
from logreg.views.parts import TitledTable, join_sentences

MAX_FEATURES_LISTED = 20


class _EffectCells(NamedTuple):
    estimate: str
    p_value: str


NO_ESTIMATE = _EffectCells("–", "–")
REFERENCE = _EffectCells("reference", "")
NOT_ESTIMABLE = _EffectCells("not estimable", "–")


class _EffectLine(NamedTuple):
    """One line of the table of crude and adjusted effects."""

    label: str
    rows: Mask  # the rows of the data that its n and its events count
    crude: _EffectCells
    adjusted: _EffectCells


@dataclass(frozen=True)
class PaperView:
    """The tables that a medical or social science paper reports for a regression."""

    explanation: ExplanationView

    @property
    def _experiment(self) -> Experiment:
        return self.explanation.experiment

    def tables(self) -> dict[str, TitledTable]:
        """Return the tab's tables, by the name of their download."""
        experiment = self._experiment
        family = experiment.data.family
        tables = {
            "paper": TitledTable("Crude and adjusted", self.effect_table(), self.effect_caption)
        }
        if family.effects_are_ratios:  # otherwise the effects are differences already
            marginal = marginal_effect_table(self.explanation)
            if len(marginal.data):
                tables["differences"] = marginal
        if family.has_classes:
            title = "The features by outcome (Table 1)"
        else:
            title = "The features (Table 1)"
        tables["table-1"] = TitledTable(title, *experiment.rendering.table_one(table_one))
        return tables

    def effect_table(self) -> pd.DataFrame:
        """Return each level's or number's crude and adjusted effect, with its counts of cases."""
        values = self.explanation.fit.model.encoding.feature_values(self._experiment.data.dataset)
        rows = []
        for (outcome, features), of_feature in groupby(
            self.explanation.statements, lambda statement: (statement.outcome, statement.features)
        ):
            lines: list[_EffectLine] = []
            for _name, of_term in groupby(of_feature, lambda statement: statement.name):
                lines += self._term_lines(list(of_term), values)
            lines += self._dropped_level_lines(features, outcome, values)
            rows += [self._effect_row(line, outcome) for line in lines]
        return pd.DataFrame(rows).drop_duplicates()  # each level repeats its reference's line

    def _effect_row(self, line: _EffectLine, outcome: int) -> dict[str, object]:
        """Return a line's cells by heading. `outcome` is the class whose events are counted."""
        dataset = self._experiment.data.dataset
        target = dataset.target
        case_counts = dataset.cases.entry_counts
        effect = target.family.wording.short_effect
        row: dict[str, object] = {}
        if target.outputs > 1:
            row["Class"] = target.classes[outcome]
        row["Feature"] = line.label
        row["n"] = round(case_counts[line.rows].sum())
        if target.family.has_unordered_classes:
            row["Events"] = round(case_counts[line.rows & (dataset.y == outcome)].sum())
        elif target.family.predicts_counts:
            row["Events"] = int(case_counts[line.rows] @ dataset.y[line.rows])
        if dataset.cases.exposures is not None:
            exposure = float(case_counts[line.rows] @ dataset.cases.exposures[line.rows])
            row["Exposure"] = int(exposure) if exposure.is_integer() else exposure
        row[f"Crude {effect} (95% CI)"] = line.crude.estimate
        row["Crude p"] = line.crude.p_value
        if self.explanation.has_intervals:
            row[f"Adjusted {effect} (95% CI)"] = line.adjusted.estimate
            row["Adjusted p"] = line.adjusted.p_value
        else:
            row[f"Adjusted {effect}"] = line.adjusted.estimate
        return row

    def _term_lines(
        self, statements: list[EffectStatement], values: Array
    ) -> Iterator[_EffectLine]:
        """Yield the lines for one level, number or product, after its reference if it has one.

        An effect that depends on other features has several `statements`. It gets a line for its
        crude effect, and a line for each of those. `values` are the features' values in every row.
        """
        encoding = self.explanation.fit.model.encoding
        first = statements[0]
        label = first.name
        rows = np.ones(len(values), dtype=bool)
        if first.change is None:  # a product has no crude effect
            yield _EffectLine(label, rows, NO_ESTIMATE, self._cells(first))
            return
        index = first.change.feature
        feature = encoding.features[index]
        if (levels := _compared_levels(first.change, feature, values[:, index])) is not None:
            reference, level = levels
            reference_rows = rows_in_stratum(encoding, values, ((index, reference),))
            yield _EffectLine(level_label(feature, reference), reference_rows, REFERENCE, REFERENCE)
            label = level_label(feature, level)
            rows = rows_in_stratum(encoding, values, ((index, level),))

        crude_effects = self._unadjusted.effects
        crude = crude_effects.get((index, first.change.between, first.outcome))
        crude = crude or crude_effects.get((index, None, first.outcome))
        if not first.condition:
            yield _EffectLine(label, rows, self._cells(crude), self._cells(first))
            return
        yield _EffectLine(label, rows, self._cells(crude), NO_ESTIMATE)
        for statement in statements:
            stratum = statement.change.stratum if statement.change else ()
            yield _EffectLine(
                label=label + statement.condition,
                rows=rows & rows_in_stratum(encoding, values, stratum),
                crude=NO_ESTIMATE,
                adjusted=self._cells(statement),
            )

    def _dropped_level_lines(
        self, features: tuple[int, ...], outcome: int, values: Array
    ) -> Iterator[_EffectLine]:
        """Yield a line for each of a category's levels that the fit dropped as collinear.

        Such a level has no adjusted effect, but it still has rows and a crude effect.
        """
        encoding = self.explanation.fit.model.encoding
        index = features[0]
        feature = encoding.features[index]
        if len(features) > 1 or not feature.levels:
            return
        for factor in encoding.collinear_factors:
            if factor.feature_index == index:
                level = factor.column_index + 1  # the reference level has no column
                yield _EffectLine(
                    label=level_label(feature, level),
                    rows=rows_in_stratum(encoding, values, ((index, level),)),
                    crude=self._cells(self._unadjusted.effects.get((index, (0, level), outcome))),
                    adjusted=NOT_ESTIMABLE,
                )

    def _cells(self, effect: Effect | None) -> _EffectCells:
        """Return an effect's estimate and p-value as text, or dashes if `effect` is None."""
        if effect is None:
            return NO_ESTIMATE
        target = self.explanation.fit.model.target
        return _EffectCells(format_effect(effect, target), format_p_value(effect.p_value))

    @property
    def effect_caption(self) -> str:
        explanation = self.explanation
        fit = explanation.fit
        cases = explanation.experiment.data.dataset.cases
        sentences: list[Note | str | None] = [
            "Crude is each feature alone; adjusted is beside all the others, on the same rows.",
            explain_ratios(fit.model.target),
            dropped_terms_note(fit.model.encoding),
        ]
        if not explanation.has_intervals:
            sentences.append("The adjusted effects are penalised, and have no intervals.")
        if not fit.problem.has_intercept:
            sentences.append("Crude fits have an intercept.")
        if any(statement.condition for statement in explanation.statements):
            sentences.append("Where an effect varies, it is given at the values named.")
        if cases.sampling_weights is not None:
            sentences.append("The totals, such as n, are not weighted.")
        sentences += self._describe_crude_methods()
        effects = (*self._unadjusted.effects.values(), *explanation.statements)
        if any(effect.is_approximate for effect in effects):
            sentences.append(
                "† Only Wald's interval, where a profile was needed: it may be much too narrow."
            )
        methods = (fit.method_used, *self._unadjusted.methods.values())
        if any(used.method is FitMethod.FIRTH for used in methods) and not cases.clusters:
            sentences.append(
                "Firth's intervals are profiled where needed or cheap; all others are Wald's."
            )
        sentences.append(explanation.standard_error_caption)
        if fit.model.target.family.dispersion is Dispersion.AT_LEAST_ONE and not cases.clusters:
            sentences.append("Each crude fit allows for its own overdispersion.")
        return join_sentences(sentences)

    def _describe_crude_methods(self) -> list[str]:
        """Return a sentence for each method, other than the plain one, that crude fits needed."""
        dataset = self._experiment.data.dataset
        names_by_method = defaultdict(list)
        for index, method_used in self._unadjusted.methods.items():
            names_by_method[method_used].append(dataset.features[index].name)
        return [
            f"Alone, {Listing.quoted(names, MAX_FEATURES_LISTED)} {Count(len(names)):is|are} "
            f"fitted with {method_label(method_used, dataset.target.family)}."
            for method_used, names in names_by_method.items()
        ]

    @cached_property
    def _unadjusted(self) -> UnadjustedEffects:
        return self._experiment.explanation.unadjusted_effects


def _compared_levels(
    change: FeatureChange, feature: Feature, values: Array
) -> tuple[float, float] | None:
    """Return the reference and the other value, if the change compares two groups of rows.

    That is so for a category's level, and for a number that has only two `values`.
    """
    if change.between and feature.levels:
        return change.between
    distinct = distinct_values_if_few(values, 2)
    if distinct is None:
        return None
    if change.between:
        return change.between
    spans_both_values = np.ptp(distinct) == change.increment
    if spans_both_values and change.feature not in change.depends_on:
        return distinct[0], distinct[1]
    return None
