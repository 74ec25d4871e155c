"""Build the “Fit and checks” tab: goodness of fit, tests of the features, and diagnostics."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from logreg.analysis import diagnostics, inference
from logreg.analysis.inference import has_estimated_dispersion
from logreg.common.formatting import format_number
from logreg.common.notes import Note
from logreg.data.cases import is_binomial
from logreg.experiment import Experiment
from logreg.model.fitted import FinalFit
from logreg.views import markup
from logreg.views.explain.dispersion import AIC_IGNORES_OVERDISPERSION
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.hypothesis_tests import hypothesis_test_table, likelihood_test_label
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.proportional_odds import ProportionalOddsView
from logreg.views.labels import HELP_HEADER
from logreg.views.parts import TitledTable, join_sentences

MAX_INFLUENTIAL_ROWS = 15
# These are the keys in `ChecksView.tables` of the tables that callers treat specially.
NONLINEARITY_TABLE = "bends"
INFLUENCE_TABLE = "influence"


@dataclass(frozen=True)
class ChecksView:
    """How well the final fit does as a whole, and the reasons to doubt it."""

    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        """The exact optimum on all rows, which is the fit that is checked."""
        return self.experiment.final_model.fit

    def tables(self) -> dict[str, TitledTable]:
        """Return the tab's tables, by the name of their download. A penalised fit has fewer.

        A table with no rows stands for a check that cannot be made, and its caption says why.
        """
        explanation = ExplanationView(self.experiment)
        tables = {"fit": TitledTable("Fit", self.fit_table(), self._fit_caption)}
        if self.experiment.data.family.has_ordered_classes:
            tables["proportional-odds"] = TitledTable(
                "Proportional odds (Brant's test)", *ProportionalOddsView(self.experiment).table()
            )
        if explanation.has_intervals:
            tables["tests"] = self._titled_test_table(explanation)
            nonlinearity = NonlinearityView(explanation).table()
            if len(nonlinearity.data):
                tables[NONLINEARITY_TABLE] = TitledTable("Does it bend?", *nonlinearity)
        tables["inflation"] = TitledTable(
            "Variance inflation", self.inflation_table(), self._inflation_caption
        )
        if explanation.has_intervals:
            tables[INFLUENCE_TABLE] = TitledTable(
                "Influential rows", self.influence_table(), self._influence_caption
            )
        return tables

    def fit_table(self) -> pd.DataFrame:
        """Return the log-likelihood, deviance, AIC and the like, leaving out any undefined."""
        statistics = inference.fit_statistics(self.fit)
        family = self.experiment.data.family
        events_per_term = diagnostics.events_per_term(self.fit)
        measures = [
            (
                "Log-likelihood",
                statistics.log_likelihood,
                "Higher means that the rows are likelier.",
            ),
            (family.wording.deviance, statistics.deviance, "What the model leaves unexplained."),
            ("The same with no features", statistics.null_deviance, "What there was to explain."),
            ("AIC", statistics.aic, "Lower is better, between models of the same rows."),
            ("BIC", statistics.bic, "Like AIC, but harder on extra terms."),
            (family.wording.r2, statistics.r2, "The share that is explained."),
            (
                "Dispersion",
                inference.reported_dispersion(self.fit),
                "Pearson's χ² per degree of freedom. Above 1, the counts are overdispersed.",
            ),
            (family.wording.cases_per_term, events_per_term, "Below 10, estimates are unstable."),
        ]
        rows = [
            (name, format_number(value, 5), help_text)
            for name, value, help_text in measures
            if not np.isnan(value)
        ]
        table = pd.DataFrame(rows, columns=["Measure", "Value", HELP_HEADER])
        return markup.mark_help_column(table)

    def test_table(self) -> pd.DataFrame:
        """Test the whole model, and then each feature and interaction by dropping its terms."""
        encoding = self.fit.model.encoding
        names = [feature.name for feature in encoding.features]
        names_by_term = [
            {names[index] for index in term.feature_indices} for term in encoding.terms
        ]
        # A test drops the terms that contain all of its features. With no features, that is all.
        feature_sets = [(), *((name,) for name in names), *self.experiment.settings.interactions]
        terms_to_drop = {}
        for features in feature_sets:
            terms = [index for index, used in enumerate(names_by_term) if used.issuperset(features)]
            if terms:
                terms_to_drop[features] = terms
        tests = self.experiment.explanation.drop_terms_tests(list(terms_to_drop.values()))
        labels = [[" × ".join(features) or "Whole model"] for features in terms_to_drop]
        return hypothesis_test_table(["Tested"], list(zip(labels, tests, strict=True)))

    def inflation_table(self) -> pd.DataFrame:
        """Return the variance inflation factor of each term."""
        factors = self.experiment.explanation.variance_inflation_factors
        names = self.fit.model.encoding.term_names[1 : len(factors) + 1]
        return pd.DataFrame({"Term": names, "VIF": factors})

    def influence_table(self) -> pd.DataFrame:
        """Return the rows with the largest Cook's distance. Those where it is undefined lead."""
        influence = self.experiment.explanation.row_influence
        dataset = self.experiment.data.dataset
        distances = np.nan_to_num(influence.cooks_distance, nan=np.inf)
        rows = np.argsort(-distances)[:MAX_INFLUENTIAL_ROWS]
        columns: dict[str, object] = {"Line in file": dataset.take(rows).line_labels}
        if is_binomial(self.experiment.data.roles.row_roles):  # a line has cases of both classes
            columns["Class"] = np.take(dataset.target.classes, dataset.y[rows].astype(np.intp))
        columns["Cook's distance"] = influence.cooks_distance[rows]
        columns["Leverage"] = influence.leverage[rows]
        return pd.DataFrame(columns)

    def _titled_test_table(self, explanation: ExplanationView) -> TitledTable:
        """Return the `test_table`, titled by the kind of test and captioned with any warnings."""
        if self.fit.problem.clusters is None:
            title = f"{likelihood_test_label(has_estimated_dispersion(self.fit))} tests"
        else:
            title = "Wald tests"
        caption = join_sentences(
            [
                "A small p means that the fit is clearly worse without it, all its terms together.",
                explanation.standard_error_caption,
                *explanation.standard_error_warnings,
            ]
        )
        return TitledTable(title, self.test_table(), caption)

    @property
    def _fit_caption(self) -> str:
        sentences: list[Note | str] = []
        if self.fit.problem.clusters:
            sentences.append("The likelihood takes every case as independent, which these are not.")
        if inference.reported_dispersion(self.fit) > 1:
            sentences.append(AIC_IGNORES_OVERDISPERSION)
        return join_sentences(sentences)

    @property
    def _inflation_caption(self) -> str:
        encoding = self.fit.model.encoding
        sentences = [
            "Above 5 or 10, a term mostly repeats the others, and its coefficient is unsteady."
        ]
        if encoding.is_centred and encoding.degree > 1:
            sentences.append(
                "Powers and products are of centred features, which lowers these figures."
            )
        if encoding.splines:
            sentences.append("A spline's terms repeat each other by design.")
        return join_sentences(sentences)

    @property
    def _influence_caption(self) -> str:
        sentences = [
            "A Cook's distance near 1, or far above the rest, marks a row that moves the fit."
        ]
        if self.experiment.data.family.has_ordered_classes:
            sentences.append("Both figures hold the distances between the cutpoints fixed.")
        if self.experiment.data.dataset.cases.has_counts:
            sentences.append("Each is for one case of its row.")
        return join_sentences(sentences)
