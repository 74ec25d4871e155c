"""How well the final fit does as a whole, and the reasons to doubt it."""

from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from logreg.analysis import diagnostics, inference
from logreg.experiment import Experiment
from logreg.fitting import progress
from logreg.model.fitted import FinalFit
from logreg.views.explanation import Explanation
from logreg.wording import number

MOST_INFLUENTIAL = 15


@dataclass(frozen=True)
class Checks:
    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final

    def tables(self) -> dict[str, tuple[str, pd.DataFrame, str]]:
        """By file name: a title, a table and how to read it."""
        is_clustered = self.fit.problem.clusters is not None
        caveat = "The likelihood, AIC and BIC take every case as independent, which these are not."
        found = {"fit": ("Fit", self.fit_table(), caveat * is_clustered)}
        is_plain = self.fit.method != "penalised"
        if is_plain:
            reading = (
                "A small p means that the fit is clearly worse without it, all its terms together."
            )
            explanation = Explanation(self.experiment)
            reading = " ".join([reading + explanation.error_reading, *explanation.error_warnings])
            title = "Wald tests" if is_clustered else self.experiment.task.tests
            found["tests"] = (title, self.test_table(), reading)
        reading = (
            "Above 5 or 10, a term mostly repeats the others, and its coefficient is unsteady."
        )
        found["inflation"] = ("Variance inflation", self.inflation_table(), reading)
        if is_plain:
            reading = (
                "A Cook's distance near 1, or far above the rest, marks a row that moves the fit."
            ) + " Each is for one case of its row." * (self.experiment.dataset.cases.unit == "case")
            found["influence"] = ("Influential rows", self.influence_table(), reading)
        return found

    def fit_table(self) -> pd.DataFrame:
        figures, task = inference.likelihood(self.fit), self.experiment.task
        per_term = diagnostics.events_per_term(self.fit)
        rows = [
            ("Log-likelihood", figures.log_likelihood, "Higher means that the rows are likelier."),
            (task.deviance, figures.deviance, "What the model leaves unexplained."),
            ("The same with no features", figures.null_deviance, "What there was to explain."),
            ("AIC", figures.aic, "Lower is better, between models of the same rows."),
            ("BIC", figures.bic, "Like AIC, but harder on extra terms."),
            (task.r2, figures.r2, "The share that is explained."),
            (task.per_term, per_term, "Below 10, estimates are unstable."),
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
            names = [feature.name for feature in encoding.features]
            for pair in self.experiment.settings.interactions:
                both = set(map(names.index, pair))
                own = [
                    i for i, term in enumerate(encoding.terms) if encoding.features_of(term) >= both
                ]
                groups += [(" × ".join(pair), own)] if own else []
            covariance = Explanation(self.experiment).covariance
            rows = [
                (name, *astuple(inference.drop_test(self.fit, covariance, terms)))
                for name, terms in progress.each(groups)
            ]
            statistic = self.experiment.task.test_statistic
            return pd.DataFrame(rows, columns=["Tested", statistic, "Degrees of freedom", "p"])

        return self.experiment.of_final("tests", test, doing="Testing each feature")

    def inflation_table(self) -> pd.DataFrame:
        encoding = self.fit.model.encoding
        factors = self.experiment.of_final(
            "vif",
            lambda: diagnostics.variance_inflation(self.fit.problem),
            doing="Comparing the terms",
        )
        return pd.DataFrame({"Term": encoding.names[1 : len(factors) + 1], "VIF": factors})

    def influence_table(self) -> pd.DataFrame:
        found = self.experiment.of_final(
            "influence", lambda: diagnostics.influence(self.fit), doing="Weighing each row"
        )
        order = np.argsort(-np.nan_to_num(found.cooks_distance, nan=np.inf))[:MOST_INFLUENTIAL]
        dataset, outcomes = self.experiment.dataset, {}
        if "trials" in self.experiment.roles.of_rows:  # a line holds cases of both classes
            outcomes["Class"] = np.take(dataset.target.classes, dataset.y[order].astype(np.intp))
        return pd.DataFrame(
            {
                "Line in file": dataset.lines[order],
                **outcomes,
                "Cook's distance": found.cooks_distance[order],
                "Leverage": found.leverage[order],
            }
        )
