"""The final fit, explained: its tables and sentences, each worked out when first asked for."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from logreg import stages
from logreg.analysis import diagnostics, effects, inference
from logreg.analysis.equation import equation
from logreg.analysis.findings import Finding, find
from logreg.analysis.inference import PROFILE, ROUGH, Estimates
from logreg.analysis.metrics import grouped
from logreg.charts.effects import curve_figure
from logreg.charts.figure import Figure
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import Experiment
from logreg.fitting import progress
from logreg.model.fitted import FinalFit
from logreg.settings import Settings
from logreg.wording import counted, p_value, quoted

MOST_EFFECTS = 80
# Findings by feature, level and outcome; and features by the method that they needed.
Crude = tuple[dict[tuple[int, int | None, int], Finding], Mapping[str, list[str]]]


@dataclass(frozen=True)
class Explanation:
    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final

    @property
    def description(self) -> str:
        rows = counted(len(self.fit.problem.y), "usable row")
        return f"Final fit: {self.fit.method_name}, on all {rows}"

    @property
    def warnings(self) -> list[str]:
        found = list(self.fit.notes)
        if self.fit.method == "penalised":
            found.append(
                "A penalty shrinks the coefficients toward zero on purpose, so they have no "
                "standard errors, intervals or p-values."
                + " For those, set λ and the L1 penalty to 0."
                * (not self.fit.separated)
            )
        elif self.fit.model.target.classes and (each := diagnostics.events_per_term(self.fit)) < 10:
            found.append(
                f"There are only {each:.1f} events per term, so the estimates are unstable."
            )
        return found

    @property
    def interval_warnings(self) -> list[str]:
        """Apart from `warnings`, because only profiling can show this."""
        estimates, found = self.coefficients, []
        beaten = (estimates.statistic[:, 0] == 0) & (abs(estimates.value[:, 0]) > 1e-9)
        if (beaten & np.equal(estimates.kinds, PROFILE)).any():
            found.append(
                "Firth's likelihood has a higher peak than the one that was found, so these rows "
                "do not settle the coefficients. Do not report them: use fewer features, or a λ "
                "above 0."
            )
        if rough := estimates.kinds.count(ROUGH):
            found.append(
                f"This fit is too large to profile every term that needs it. The interval is only "
                f"Wald's, and may be much too narrow, for {counted(rough, 'term')} marked “rough” "
                "among the coefficients. Use fewer features, or merge rare levels."
            )
        return found

    @property
    def coefficient_reading(self) -> str:
        target, terms = self.fit.model.target, self.fit.model.encoding.terms
        text = target.task.coefficient_reading.format(target=target.name)
        if target.outputs > 1:
            text += f" Each class is compared with {target.classes[0]}."
        text += self.profile_reading
        if any(len(term) > 1 for term in terms):
            text += " A term that is also in a product cannot be read alone: see the sentences."
        return text

    @property
    def marks_intervals(self) -> bool:
        """Whether a fit by Firth's method has any of Wald's."""
        kinds = compress(self.coefficients.kinds, self.coefficients.error[:, 0] > 0)
        return self.fit.method == "firth" and set(kinds) != {PROFILE}

    @property
    def profile_reading(self) -> str:
        if self.fit.method != "firth":
            return ""
        text = " Intervals, z and p come from the profile penalised likelihood"
        if self.marks_intervals:
            return f"{text} where the table of coefficients says so, and are otherwise Wald's."
        return f"{text}."

    @property
    def equation(self) -> str:
        values = self.experiment.dataset.values
        return self.experiment.of_final("equation", lambda: equation(self.fit.model, values))

    @property
    def covariance(self) -> Array:
        return self.experiment.of_final("covariance", lambda: inference.covariance(self.fit))

    @property
    def standard_errors(self) -> Array:
        encoding = self.fit.model.encoding
        return inference.wald(self.fit, self.covariance, encoding.to_file_units).error

    @property
    def coefficients(self) -> Estimates:
        def estimate() -> Estimates:
            terms = self.fit.model.encoding.to_file_units
            return inference.estimate(self.fit, self.covariance, terms)

        return self.experiment.of_final("coefficients", estimate, doing="Working out intervals")

    @property
    def steps(self) -> list[float]:
        dataset, settings = self.experiment.dataset, self.experiment.settings
        return self.experiment.of_final(
            "steps", lambda: effects.feature_steps(dataset, settings), settings.odds_steps
        )

    @property
    def findings(self) -> list[Finding]:
        """Each feature's effect with the others held fixed."""
        return self.experiment.of_final(
            "findings",
            lambda: find(self.fit, self.covariance, self.coefficients, self.steps),
            *self.steps,
            doing="Working out intervals",
        )

    @property
    def leading_findings(self) -> list[Finding]:
        """As many as a forest plot can hold."""
        each = len(self.findings) // self.fit.model.differences.shape[1]
        return [finding for at, finding in enumerate(self.findings) if at % each < MOST_EFFECTS]

    def coefficient_table(self, with_ratios: bool = True) -> pd.DataFrame:
        """A row per term, and one for each reference level."""
        model, estimates = self.fit.model, self.coefficients
        encoding, task, marks = model.encoding, model.target.task, self.marks_intervals
        steps = [
            np.prod([self.steps[encoding.bases[base][0]] for base in term]) if term else np.nan
            for term in encoding.file_terms
        ]
        rows: list[Mapping[str, object]] = []
        for column in range(estimates.value.shape[1]):
            label = {"Class": model.target.classes[column + 1]} if model.target.outputs > 1 else {}
            introduced = set()
            for at, (term, name) in enumerate(
                zip(encoding.file_terms, encoding.names, strict=True)
            ):
                feature = encoding.features[encoding.bases[term[0]][0]] if len(term) == 1 else None
                if with_ratios and feature and feature.levels and feature not in introduced:
                    introduced.add(feature)
                    rows.append(label | {"Term": f"{feature.name}={feature.levels[0]} (reference)"})
                value, error, statistic, p, low, high = estimates.at(at, column)
                row = {"Term": name, "Coefficient": value, "Std. error": error}
                row |= {task.statistic: statistic, "p": p}
                if with_ratios and task.has_classes:
                    with np.errstate(over="ignore"):
                        ratio, low, high = np.exp(steps[at] * np.array([value, low, high]))
                    row |= {"Step": steps[at], "Odds ratio": ratio}
                row |= {"95% low": low, "95% high": high}
                mark = {"Interval": estimates.kinds[at]} if marks else {}
                rows.append(label | row | mark)
        return pd.DataFrame(rows).fillna({"Interval": ""})

    def paper_table(self) -> pd.DataFrame:
        """n, events, and each feature's effect alone (crude) and beside the others (adjusted)."""
        dataset, target = self.experiment.dataset, self.experiment.dataset.target
        crude, _ = self._crude
        effect = target.task.effect
        rows = []

        def add(label: str, outcome: int, among: np.ndarray, cells: list[str]) -> None:
            row: dict[str, object] = (
                {"Class": target.classes[outcome]} if target.outputs > 1 else {}
            )
            row |= {"Feature": label, "n": int(among.sum())}
            if target.classes:
                row["Events"] = int((dataset.y[among] == outcome).sum())
            names = [
                f"Crude {effect} (95% CI)",
                "Crude p",
                f"Adjusted {effect} (95% CI)",
                "Adjusted p",
            ]
            rows.append(row | dict(zip(names, cells, strict=True)))

        introduced, everyone = set(), np.ones(len(dataset.y), dtype=bool)
        for finding in self.findings:
            change, outcome, among, alone = finding.change, finding.outcome, everyone, None
            if change is not None:
                alone = crude.get((change.feature, change.level, outcome))
            if change is not None and change.level is not None:
                feature, column = (
                    dataset.features[change.feature],
                    dataset.values[:, change.feature],
                )
                among = column == change.level
                if (feature, outcome) not in introduced:
                    introduced.add((feature, outcome))
                    reference = f"{feature.name}={feature.levels[0]}"
                    add(reference, outcome, column == 0, ["reference", "", "reference", ""])
            cells = []
            for each in (alone, finding):
                cells += [each.with_interval, p_value(each.p)] if each else ["–", "–"]
            add(finding.label, outcome, among, cells)
        return pd.DataFrame(rows)

    @property
    def paper_reading(self) -> str:
        crude, separating = self._crude
        text = "Crude is each feature alone; adjusted is beside all the others, on the same rows."
        for method, names in separating.items():
            verb = "is" if len(names) == 1 else "are"
            text += f" Alone, {quoted(names)} {verb} fitted with {method}."
        if any(each.is_rough for each in (*crude.values(), *self.findings)):
            text += (
                " † Only Wald's interval, where a profile was needed: it may be much too narrow."
            )
        if "Firth's method" in (self.fit.method_name, *separating):
            text += " Firth's intervals are profiled where needed or cheap; all others are Wald's."
        return text

    @property
    def forest_reading(self) -> str:
        text = "Each effect, with the other features held fixed."
        if self.fit.method != "penalised":
            text = "Where a 95% interval crosses the dotted line, the direction is not settled."
        return text + " The rest are in the table." * (
            len(self.leading_findings) < len(self.findings)
        )

    def curve_figure(self, at: int) -> Figure:
        """Predictions along one feature, beside what was observed."""
        fit, dataset = self.fit, self.experiment.dataset
        target, feature = dataset.target, dataset.features[at]

        def compute() -> Figure:
            known = ~np.isnan(dataset.values[:, at])
            x, y, weights = (
                dataset.values[known, at],
                fit.problem.y[known],
                fit.problem.weights[known],
            )
            most = len(feature.levels) or int(np.clip(len(y) // 15, 3, 10))
            observed = [grouped(x, each, weights, most, bool(target.classes)) for each in y.T]
            predicted = weights * fit.problem.predict(fit.model.theta)[known].T
            fitted = [np.bincount(observed[0].member, p) / observed[0].sizes for p in predicted]
            along = effects.curve(fit, self.covariance, at)
            return curve_figure(target, feature, along, observed, fitted)

        return self.experiment.of_final("curve", compute, at)

    @property
    def _crude(self) -> Crude:
        return self.experiment.of_final(
            "crude", self._fit_each_alone, *self.steps, doing="Fitting each feature alone"
        )

    def _fit_each_alone(self) -> Crude:
        dataset, limits = self.experiment.dataset, self.experiment.limits
        recipe = Settings(fill=self.experiment.settings.fill, firth=self.experiment.settings.firth)
        found, separating = {}, defaultdict(list)
        for at, feature in enumerate(progress.each(dataset.features)):
            if self.fit.model.encoding.lows[at] == self.fit.model.encoding.highs[at]:
                continue
            alone: Dataset = replace(dataset, features=(feature,), values=dataset.values[:, [at]])
            fit = stages.final_fit(alone, np.arange(len(alone.y)), recipe, limits)
            if fit.method != "mle":
                separating[fit.method_name].append(feature.name)
            covariance = inference.covariance(fit)
            estimates = inference.estimate(fit, covariance, fit.model.encoding.to_file_units)
            for each in find(fit, covariance, estimates, [self.steps[at]]):
                found[at, each.change.level if each.change else None, each.outcome] = each
        return found, separating
