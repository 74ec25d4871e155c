"""How well the final fit does as a whole, and the reasons to doubt it."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from logreg.analysis import diagnostics, inference
from logreg.common.formatting import format_number
from logreg.experiment import Experiment
from logreg.model.fitted import FinalFit
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView

MAX_INFLUENTIAL_ROWS = 15


@dataclass(frozen=True)
class ChecksView:
    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final_model.fit

    def tables(self) -> dict[str, tuple[str, pd.DataFrame, str]]:
        """By file name: a title, a table and how to read it."""
        is_clustered = self.fit.problem.clusters is not None
        caveat = "The likelihood takes every case as independent, which these are not."
        found = {"fit": ("Fit", self.fit_table(), caveat * is_clustered)}
        is_plain = self.fit.method != "penalised"
        if is_plain:
            reading = (
                "A small p means that the fit is clearly worse without it, all its terms together."
            )
            explanation = ExplanationView(self.experiment)
            reading = " ".join(
                [reading + explanation.standard_error_caption, *explanation.standard_error_warnings]
            )
            title = (
                f"{'Wald' if is_clustered else self.experiment.data.family.nested_test_label} tests"
            )
            found["tests"] = (title, self.test_table(), reading)
            if len((bends := NonlinearityView(explanation).table())[0]):
                found["bends"] = ("Does it bend?", *bends)
        reading = (
            "Above 5 or 10, a term mostly repeats the others, and its coefficient is unsteady."
        )
        encoding = self.fit.model.encoding
        if encoding.is_centred and encoding.degree > 1:
            reading += " Powers and products are of centred features, which lowers these figures."
        reading += " A spline's terms repeat each other by design." * bool(encoding.splines)
        found["inflation"] = ("Variance inflation", self.inflation_table(), reading)
        if is_plain:
            reading = (
                "A Cook's distance near 1, or far above the rest, marks a row that moves the fit."
            ) + " Each is for one case of its row." * (
                self.experiment.data.dataset.cases.unit == "case"
            )
            found["influence"] = ("Influential rows", self.influence_table(), reading)
        return found

    def fit_table(self) -> pd.DataFrame:
        figures, task = inference.fit_statistics(self.fit), self.experiment.data.family
        per_term = diagnostics.events_per_term(self.fit)
        rows = [
            ("Log-likelihood", figures.log_likelihood, "Higher means that the rows are likelier."),
            (task.deviance_label, figures.deviance, "What the model leaves unexplained."),
            ("The same with no features", figures.null_deviance, "What there was to explain."),
            ("AIC", figures.aic, "Lower is better, between models of the same rows."),
            ("BIC", figures.bic, "Like AIC, but harder on extra terms."),
            (task.r2_label, figures.r2, "The share that is explained."),
            (task.cases_per_term_label, per_term, "Below 10, estimates are unstable."),
        ]
        cells = [
            (name, format_number(value, 5), reading)
            for name, value, reading in rows
            if not np.isnan(value)
        ]
        return pd.DataFrame(cells, columns=["Measure", "Value", "How to read it"])

    def test_table(self) -> pd.DataFrame:
        """The whole model against none, and each feature dropped in turn with all its terms."""
        encoding = self.fit.model.encoding
        names = [feature.name for feature in encoding.features]
        owners = [{names[at] for at in term.feature_indices} for term in encoding.terms]
        tested = [(), *zip(names), *self.experiment.settings.interactions]
        groups = {
            each: terms
            for each in tested
            if (terms := [at for at, own in enumerate(owners) if own.issuperset(each)])
        }
        tests = self.experiment.work(
            inference.drop_terms_tests, self.fit, ExplanationView(self.experiment).covariance,
            list(groups.values()), doing="Testing each feature",
        )  # fmt: skip
        rows = [
            (" × ".join(each) or "Whole model", *astuple(test))
            for each, test in zip(groups, tests, strict=True)
        ]
        statistic = self.experiment.data.family.nested_test_symbol
        return pd.DataFrame(rows, columns=["Tested", statistic, "Degrees of freedom", "p"])

    def inflation_table(self) -> pd.DataFrame:
        encoding = self.fit.model.encoding
        factors = self.experiment.work(
            diagnostics.variance_inflation_factors, self.fit, doing="Comparing the terms"
        )
        return pd.DataFrame({"Term": encoding.term_names[1 : len(factors) + 1], "VIF": factors})

    def influence_table(self) -> pd.DataFrame:
        found = self.experiment.work(diagnostics.row_influence, self.fit, doing="Weighing each row")
        order = np.argsort(-np.nan_to_num(found.cooks_distance, nan=np.inf))[:MAX_INFLUENTIAL_ROWS]
        dataset, outcomes = self.experiment.data.dataset, {}
        if "trials" in self.experiment.data.roles.row_roles:  # a line holds cases of both classes
            outcomes["Class"] = np.take(dataset.target.classes, dataset.y[order].astype(np.intp))
        return pd.DataFrame(
            {
                "Line in file": dataset.take(order).line_labels,
                **outcomes,
                "Cook's distance": found.cooks_distance[order],
                "Leverage": found.leverage[order],
            }
        )
