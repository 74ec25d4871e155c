"""The tables for a paper: each effect alone (crude) and beside the others, and as a probability."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from logreg.analysis.effects import Effect, FeatureChange, rows_in_stratum
from logreg.analysis.marginal_effects import average_marginal_effects
from logreg.analysis.unadjusted import UnadjustedEffects, estimate_unadjusted_effects
from logreg.common.formatting import format_number, format_p_value, format_percent, quoted
from logreg.core import Array
from logreg.data.feature import Feature
from logreg.data.stats import distinct_values_if_few
from logreg.reading.arrays import Mask
from logreg.settings import ColumnSettings
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.statements import (
    EffectStatement,
    describe_change,
    dropped_terms_note,
    format_effect,
    level_label,
    reference_class_caption,
)
from logreg.views.explain.table_one import table_one

NOTHING, REFERENCE = ("–", "–"), ("reference", "")


class _Line(NamedTuple):
    label: str
    among: Mask  # the rows that n and the events count
    crude: tuple[str, str]
    adjusted: tuple[str, str]


@dataclass(frozen=True)
class PaperView:
    explanation: ExplanationView

    def effect_table(self) -> pd.DataFrame:
        dataset, fit = self.explanation.experiment.data.dataset, self.explanation.fit
        target, sizes = dataset.target, dataset.cases.entry_counts
        effect, values = target.family.effect_label, fit.model.encoding.feature_values(dataset)
        interval = " (95% CI)" * self.explanation.has_intervals
        names = [f"Crude {effect} (95% CI)", "Crude p", f"Adjusted {effect}{interval}"]
        names += ["Adjusted p"] * bool(interval)
        rows, crude = [], self._crude
        findings = self.explanation.statements
        for (outcome, features), own in groupby(findings, lambda f: (f.outcome, f.features)):
            terms = (list(term) for _, term in groupby(own, lambda f: f.name))
            lines = [line for term in terms for line in self._lines(term, crude, values)]
            for line in chain(lines, self._dropped_levels(features, outcome, crude, values)):
                row: dict[str, object] = {}
                if target.outputs > 1:
                    row["Class"] = target.classes[outcome]
                row |= {"Feature": line.label, "n": round(sizes[line.among].sum())}
                if target.classes:
                    row["Events"] = round(sizes[line.among & (dataset.y == outcome)].sum())
                rows.append(row | dict(zip(names, line.crude + line.adjusted, strict=False)))
        return pd.DataFrame(rows).drop_duplicates()  # each level brings its reference's line

    def _lines(
        self, own: list[EffectStatement], crude: UnadjustedEffects, values: Array
    ) -> Iterator[_Line]:
        """For one term. An effect that varies has a line for each place where it is measured."""
        encoding, first = self.explanation.fit.model.encoding, own[0]
        change, label, among = first.change, first.name, np.ones(len(values), dtype=bool)
        if change is None:
            yield _Line(label, among, NOTHING, self._cells(first))
            return
        at, feature = change.feature, encoding.features[change.feature]
        if (ends := _ends(change, feature, values[:, at])) is not None:
            reference, among = (rows_in_stratum(encoding, values, ((at, end),)) for end in ends)
            yield _Line(level_label(feature, ends[0]), reference, REFERENCE, REFERENCE)
            label = level_label(feature, ends[1])
        keys = ((at, between, first.outcome) for between in (change.between, None))
        alone = next(filter(None, map(crude.effects.get, keys)), None)
        cells = self._cells(alone) if alone else NOTHING
        yield _Line(label, among, cells, NOTHING if first.condition else self._cells(first))
        for each in own if first.condition else ():
            stratum = rows_in_stratum(encoding, values, each.change.stratum if each.change else ())
            yield _Line(label + each.condition, among & stratum, NOTHING, self._cells(each))

    def _dropped_levels(
        self, features: tuple[int, ...], outcome: int, crude: UnadjustedEffects, values: Array
    ) -> Iterator[_Line]:
        """Those that repeat other terms. They still have rows, and a crude effect."""
        encoding, at = self.explanation.fit.model.encoding, features[0]
        for factor in encoding.collinear_factors:
            if (factor.feature_index,) == features and (feature := encoding.features[at]).levels:
                alone = crude.effects.get((at, (0, level := factor.column_index + 1), outcome))
                yield _Line(
                    level_label(feature, level), rows_in_stratum(encoding, values, ((at, level),)),
                    self._cells(alone) if alone else NOTHING, ("not estimable", "–"),
                )  # fmt: skip

    def _cells(self, effect: Effect) -> tuple[str, str]:
        return format_effect(effect, self.explanation.fit.model.target), format_p_value(
            effect.p_value
        )

    @property
    def effect_caption(self) -> str:
        explanation, crude = self.explanation, self._crude
        fit, dataset = explanation.fit, explanation.experiment.data.dataset
        text = "Crude is each feature alone; adjusted is beside all the others, on the same rows."
        text += reference_class_caption(dataset.target)
        text += dropped_terms_note(fit.model.encoding)
        if not explanation.has_intervals:
            text += " The adjusted effects are penalised, and have no intervals."
        text += " Crude fits have an intercept." * (not fit.problem.has_intercept)
        if any(each.condition for each in explanation.statements):
            text += " Where an effect varies, it is given at the values named."
        text += " n and events are not weighted." * (dataset.cases.sampling_weights is not None)
        by_method = defaultdict(list)
        for at, method in crude.methods.items():
            by_method[method].append(dataset.features[at].name)
        for method, names in by_method.items():
            verb = "is" if len(names) == 1 else "are"
            text += f" Alone, {quoted(names, 20)} {verb} fitted with {method}."
        if any(each.is_approximate for each in (*crude.effects.values(), *explanation.statements)):
            text += (
                " † Only Wald's interval, where a profile was needed: it may be much too narrow."
            )
        if "Firth's method" in (fit.method_label, *by_method) and not dataset.cases.clusters:
            text += " Firth's intervals are profiled where needed or cheap; all others are Wald's."
        return text + explanation.standard_error_caption

    def tables(self) -> dict[str, tuple[str, pd.DataFrame, str]]:
        """By file name: a title, a table and how to read it."""
        experiment = self.explanation.experiment
        found = {"paper": ("Crude and adjusted", self.effect_table(), self.effect_caption)}
        if experiment.data.family.has_classes:
            table, reading = self._differences()
            if len(table):
                found["differences"] = "Adjusted differences in probability", table, reading
        described = experiment.work(
            table_one,
            experiment.data.dataset,
            experiment.final_model.fit.model.encoding.features,
            doing="Describing the features",
        )
        title = "The features" + " by outcome" * experiment.data.family.has_classes
        return found | {"table-1": (f"{title} (Table 1)", *described)}

    def _differences(self) -> tuple[pd.DataFrame, str]:
        explanation, experiment = self.explanation, self.explanation.experiment
        model, rows = explanation.fit.model, []
        found, sample = experiment.work(
            average_marginal_effects, explanation.fit, explanation.covariance, experiment.data.dataset, explanation.moves,
            doing="Predicting each change",
        )  # fmt: skip
        title = "Difference in points" + " (95% CI)" * explanation.has_intervals
        for at, label in enumerate(model.target.classes[-model.target.outputs :]):
            for each in found:
                change, half = 100 * (each.after[at] - each.before[at]), 100 * each.half_width[at]
                interval = f" ({format_number(change - half)} to {format_number(change + half)})"
                rows.append(
                    ({"Class": label} if model.target.outputs > 1 else {})
                    | {"Feature": describe_change(model.encoding, each.change)[0]}
                    | {
                        "From": format_percent(each.before[at]),
                        "To": format_percent(each.after[at]),
                    }
                    | {title: format_number(change) + interval * explanation.has_intervals}
                )
        what = model.target.event_label if model.target.positive else "each class"
        reading = (
            f"The mean probability of {what}, with every row at the reference or as it is, and "
            "then with every row at that level or one step higher. All else stays as it is."
        )
        if model.encoding.dependent_features.inputs:
            reading += (
                " A new column moves with its sources, if all of them are features. In its own "
                "line it moves alone, and it has none if it interacts with one."
            )
        reading += " Intervals are Wald's." * (explanation.fit.method == "firth")
        reading += f" From a random sample of {sample:,} rows." * bool(sample)
        return pd.DataFrame(rows), reading

    @property
    def _crude(self) -> UnadjustedEffects:
        experiment, settings = self.explanation.experiment, self.explanation.experiment.settings
        return experiment.work(
            estimate_unadjusted_effects, experiment.data.dataset, experiment.final_model.fit, self.explanation.moves,
            settings.subset(ColumnSettings), settings.firth, experiment.limits,
            doing="Fitting each feature alone",
        )  # fmt: skip


def _ends(change: FeatureChange, feature: Feature, column: Array) -> tuple[float, float] | None:
    """The two values that it compares, if it is a level's or steps between a number's only two."""
    if change.between:
        return (
            change.between
            if feature.levels or distinct_values_if_few(column, 2) is not None
            else None
        )
    two = distinct_values_if_few(column, 2)
    is_pair = (
        two is not None
        and np.ptp(two) == change.increment
        and change.feature not in change.depends_on
    )
    return (two[0], two[1]) if two is not None and is_pair else None
