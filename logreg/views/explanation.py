"""The final fit, explained: its tables and sentences, each worked out when first asked for."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from logreg import stages
from logreg.analysis import diagnostics, effects, inference
from logreg.analysis.equation import equation
from logreg.analysis.findings import Finding
from logreg.analysis.inference import Estimates
from logreg.analysis.metrics import grouped
from logreg.charts.effects import curve_figure
from logreg.charts.figure import Figure
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import FINAL, Experiment
from logreg.model import FinalFit, hypothesis
from logreg.settings import Settings
from logreg.wording import count, number, p_value

T = TypeVar("T")
METHODS = {"mle": "maximum likelihood", "penalised": "a penalised fit", "firth": "Firth's method"}
MOST_EFFECTS = 80
MOST_INFLUENTIAL = 15


@dataclass(frozen=True)
class Explanation:
    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final

    @property
    def description(self) -> str:
        is_least_squares = self.fit.method == "mle" and self.experiment.task == "linear"
        method = "least squares" if is_least_squares else METHODS[self.fit.method]
        return f"Final fit: {method}, on all {count(len(self.fit.problem.y), 'usable row')}"

    @property
    def warnings(self) -> list[str]:
        found = list(self.fit.notes)
        if self.fit.method == "penalised":
            found.append(
                "A penalty shrinks the coefficients toward zero on purpose, so they have no "
                "standard errors, intervals or p-values."
            )
        elif self.fit.model.target.classes and (each := diagnostics.events_per_term(self.fit)) < 10:
            found.append(
                f"There are only {each:.1f} events per term, so the estimates are unstable."
            )
        return found

    @property
    def coefficient_reading(self) -> str:
        target, terms = self.fit.model.target, self.fit.model.encoding.terms
        if target.task == "linear":
            text = f"A coefficient is the change in {target.name} for one unit of its term."
        else:
            text = (
                "A coefficient is in log-odds per unit; its odds ratio and interval are per step."
            )
        if target.outputs > 1:
            text += f" Each class is compared with {target.classes[0]}."
        if self.fit.method == "firth":
            text += " Intervals, z and p come from the profile penalised likelihood."
        if any(len(term) > 1 for term in terms):
            text += " A term that is also in a product cannot be read alone: see the sentences."
        return text

    def checks(self) -> dict[str, tuple[str, pd.DataFrame, str]]:
        """By file name: a title, a table and how to read it."""
        found = {"fit": ("Fit", self.fit_table(), "")}
        is_plain = self.fit.method != "penalised"
        if is_plain:
            kind = "F tests" if self.experiment.task == "linear" else "Likelihood-ratio tests"
            reading = (
                "A small p means that the fit is clearly worse without it, all its terms together."
            )
            found["tests"] = (kind, self.test_table(), reading)
        reading = (
            "Above 5 or 10, a term mostly repeats the others, and its coefficient is unsteady."
        )
        found["inflation"] = ("Variance inflation", self.inflation_table(), reading)
        if is_plain:
            reading = (
                "A Cook's distance near 1, or far above the rest, marks a row that moves the fit."
            )
            found["influence"] = ("Influential rows", self.influence_table(), reading)
        return found

    @property
    def equation(self) -> str:
        values = self.experiment.dataset.values
        return self._stage("equation", lambda: equation(self.fit.model, values))

    @property
    def covariance(self) -> Array:
        return self._stage("covariance", lambda: inference.covariance(self.fit))

    @property
    def standard_errors(self) -> Array:
        encoding = self.fit.model.encoding
        return inference.wald(self.fit, self.covariance, encoding.to_file_units).error

    @property
    def coefficients(self) -> Estimates:
        def estimate() -> Estimates:
            return inference.estimate(
                self.fit, self.covariance, self.fit.model.encoding.to_file_units,
                self.experiment.ticker(), self._progress("Profiling Firth's likelihood"),
            )  # fmt: skip

        return self._stage("coefficients", estimate)

    @property
    def steps(self) -> list[float]:
        dataset, settings = self.experiment.dataset, self.experiment.settings
        return self._stage(
            "steps", lambda: effects.feature_steps(dataset, settings), settings.odds_steps
        )

    @property
    def findings(self) -> list[Finding]:
        """Each feature's effect with the others held fixed."""
        return self._stage(
            "findings",
            lambda: _findings(self.fit, self.covariance, self.coefficients, self.steps, self._tick),
            *self.steps,
        )

    @property
    def leading_findings(self) -> list[Finding]:
        """As many as a forest plot can hold."""
        kept = list(dict.fromkeys(finding.change for finding in self.findings))[:MOST_EFFECTS]
        return [finding for finding in self.findings if finding.change in kept]

    def coefficient_table(self, with_ratios: bool = True) -> pd.DataFrame:
        """A row per term, and one for each reference level."""
        model, estimates = self.fit.model, self.coefficients
        encoding, is_linear = model.encoding, model.target.task == "linear"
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
                row |= {"t" if is_linear else "z": statistic, "p": p}
                if with_ratios and not is_linear:
                    with np.errstate(over="ignore"):
                        ratio, low, high = np.exp(steps[at] * np.array([value, low, high]))
                    row |= {"Step": steps[at], "Odds ratio": ratio}
                rows.append(label | row | {"95% low": low, "95% high": high})
        return pd.DataFrame(rows)

    def paper_table(self) -> pd.DataFrame:
        """n, events, and each feature's effect alone (crude) and beside the others (adjusted)."""
        dataset, target = self.experiment.dataset, self.experiment.dataset.target
        crude = self._stage("crude", self._crude_findings, *self.steps)
        effect = "difference" if target.task == "linear" else "OR"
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

        introduced = set()
        for finding in self.findings:
            at, level, feature = finding.change.feature, finding.change.level, finding.feature
            column, outcome = dataset.values[:, at], finding.outcome
            if level is not None and (at, outcome) not in introduced:
                introduced.add((at, outcome))
                reference = f"{feature.name}={feature.levels[0]}"
                add(reference, outcome, column == 0, ["reference", "", "reference", ""])
            cells = []
            for each in (crude.get((at, level, outcome)), finding):
                cells += [each.with_interval, p_value(each.p)] if each else ["–", "–"]
            among = np.ones(len(column), dtype=bool) if level is None else column == level
            add(finding.label, outcome, among, cells)
        return pd.DataFrame(rows)

    def fit_table(self) -> pd.DataFrame:
        figures, is_linear = inference.likelihood(self.fit), self.experiment.task == "linear"
        deviance = "Sum of squared errors" if is_linear else "Deviance"
        per_term = "Rows per term" if is_linear else "Events per term"
        rows = [
            ("Log-likelihood", figures.log_likelihood, "Higher means that the rows are likelier."),
            (deviance, figures.deviance, "What the model leaves unexplained."),
            ("The same with no features", figures.null_deviance, "What there was to explain."),
            ("AIC", figures.aic, "Lower is better, between models of the same rows."),
            ("BIC", figures.bic, "Like AIC, but harder on extra terms."),
            ("R²" if is_linear else "McFadden's R²", figures.r2, "The share that is explained."),
            (per_term, diagnostics.events_per_term(self.fit), "Below 10, estimates are unstable."),
        ]
        cells = [(name, number(value, 5), reading) for name, value, reading in rows]
        return pd.DataFrame(cells, columns=["Measure", "Value", "How to read it"])

    def test_table(self) -> pd.DataFrame:
        """The whole model against none, and each feature dropped in turn with all its terms."""
        encoding = self.fit.model.encoding

        def test() -> pd.DataFrame:
            groups = [("Whole model", list(range(len(encoding.terms))))]
            for at, feature in enumerate(encoding.features):
                own = [
                    i for i, term in enumerate(encoding.terms) if at in encoding.features_of(term)
                ]
                groups += [(feature.name, own)] if own else []
            tick, progress = self.experiment.ticker(), self._progress("Testing each feature")
            rows = []
            for done, (name, terms) in enumerate(groups):
                progress(done / len(groups))
                result = inference.drop_test(self.fit, terms, tick)
                rows.append((name, result.statistic, result.freedom, result.p))
            statistic = "F" if self.experiment.task == "linear" else "χ²"
            return pd.DataFrame(rows, columns=["Tested", statistic, "Degrees of freedom", "p"])

        return self._stage("tests", test)

    def inflation_table(self) -> pd.DataFrame:
        encoding = self.fit.model.encoding
        factors = self._stage("vif", lambda: diagnostics.variance_inflation(self.fit.problem.X))
        return pd.DataFrame({"Term": encoding.names[1 : len(factors) + 1], "VIF": factors})

    def influence_table(self) -> pd.DataFrame:
        found = self._stage("influence", lambda: diagnostics.influence(self.fit))
        order = np.argsort(-np.nan_to_num(found.cooks_distance, nan=np.inf))[:MOST_INFLUENTIAL]
        return pd.DataFrame(
            {
                "Line in file": self.experiment.dataset.lines[order],
                "Cook's distance": found.cooks_distance[order],
                "Leverage": found.leverage[order],
            }
        )

    def curve_figure(self, at: int) -> Figure:
        """Predictions along one feature, beside what was observed."""
        fit, dataset = self.fit, self.experiment.dataset
        target, feature = dataset.target, dataset.features[at]

        def compute() -> Figure:
            known = ~np.isnan(dataset.values[:, at])
            x, y = dataset.values[known, at], dataset.y[known]
            outcomes = (
                [1.0 * (y == label) for label in range(target.outputs)]
                if target.outputs > 1
                else [y]
            )
            most = len(feature.levels) or int(np.clip(len(y) // 15, 3, 10))
            observed = [grouped(x, each, most, is_rate=bool(target.classes)) for each in outcomes]
            predicted = hypothesis(target.task, fit.problem.X, fit.model.theta)[known]
            fitted = [np.bincount(observed[0].member, p) / observed[0].sizes for p in predicted.T]
            along = effects.curve(fit, self.covariance, at)
            return curve_figure(target, feature, along, observed, fitted)

        return self._stage("curve", compute, at)

    def _crude_findings(self) -> dict[tuple[int, int | None, int], Finding]:
        dataset, limits = self.experiment.dataset, self.experiment.limits
        recipe = Settings(fill=self.experiment.settings.fill, firth=self.experiment.settings.firth)
        tick, progress = self.experiment.ticker(), self._progress("Fitting each feature alone")
        found = {}
        for at, feature in enumerate(dataset.features):
            progress(at / len(dataset.features))
            if self.fit.model.encoding.lows[at] == self.fit.model.encoding.highs[at]:
                continue
            alone: Dataset = replace(dataset, features=(feature,), values=dataset.values[:, [at]])
            fit = stages.final_fit(alone, np.arange(len(alone.y)), recipe, limits, tick)
            covariance = inference.covariance(fit)
            estimates = inference.estimate(fit, covariance, fit.model.encoding.to_file_units, tick)
            for each in _findings(fit, covariance, estimates, [self.steps[at]], tick):
                found[at, each.change.level, each.outcome] = each
        return found

    @property
    def _tick(self) -> stages.Tick:
        return self.experiment.ticker()

    def _progress(self, doing: str) -> Callable[[float], None]:
        return lambda fraction: self.experiment.workspace.progress(doing, fraction)

    def _stage(self, name: str, compute: Callable[[], T], *also: Hashable) -> T:
        return self.experiment.stage(name, FINAL, lambda _: compute(), *also)


def _findings(
    fit: FinalFit, covariance: Array, coefficients: Estimates, steps: list[float], tick: stages.Tick
) -> list[Finding]:
    """An effect is its coefficient times the step, unless products make it vary."""
    encoding, target = fit.model.encoding, fit.model.target
    changes = effects.changes(encoding, steps)
    varying = [change for change in changes if change.varies]
    local = inference.estimate(fit, covariance, effects.contrasts(encoding, varying), tick)
    findings = []
    for column in range(coefficients.value.shape[1]):
        for at, change in enumerate(changes, start=1):
            if change.varies:
                scale, (value, _, _, p, low, high) = 1.0, local.at(varying.index(change), column)
            else:
                scale, (value, _, _, p, low, high) = change.step, coefficients.at(at, column)
            feature, typical = encoding.features[change.feature], encoding.typical[change.feature]
            effect = (scale * value, scale * low, scale * high)
            findings.append(Finding(target, column + 1, feature, change, typical, *effect, p))
    return findings
