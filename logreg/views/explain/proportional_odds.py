"""Report Brant's test of whether an ordinal model's odds ratios are the same at every cutpoint."""

from dataclasses import dataclass

import pandas as pd

from logreg.analysis.inference import HypothesisTest
from logreg.analysis.proportional_odds import SIGNIFICANCE, ProportionalOddsTest, Untestable
from logreg.common.notes import Action, Listing, Note
from logreg.experiment import Experiment
from logreg.fitting.families import MULTINOMIAL
from logreg.views.explain.hypothesis_tests import hypothesis_test_table, p_value_label
from logreg.views.parts import CaptionedTable, join_sentences

MAX_FEATURES_LISTED = 4
USE_MULTINOMIAL = Action(Note("Fit the multinomial model"), {"task": MULTINOMIAL.name})
UNTESTABLE_NOTES = {
    Untestable.PENALISED: Note(
        "Proportional odds cannot be tested, because the fit is penalised and so has no valid "
        "tests."
    ),
    Untestable.TOO_MANY_TERMS: Note(
        "Proportional odds cannot be tested, because Brant's test needs a coefficient for every "
        "term at every cutpoint, and those are too many. Use fewer terms, or merge some of the "
        "target's levels."
    ),
    Untestable.TOO_FEW_CASES: Note(
        "Proportional odds cannot be tested, because Brant's test fits a logistic model at each "
        "cutpoint, and there are too few cases or groups for that. A rare level of the target or "
        "of a feature is the usual cause."
    ),
}


@dataclass(frozen=True)
class ProportionalOddsView:
    """The test of the final fit. A family without ordered classes has no test and no notes."""

    experiment: Experiment

    @property
    def result(self) -> ProportionalOddsTest | Untestable | None:
        if not self.experiment.data.family.has_ordered_classes:
            return None
        return self.experiment.explanation.proportional_odds_test

    @property
    def tests_by_feature(self) -> dict[str, HypothesisTest]:
        """The test of each feature's terms, by its name. It is empty if there is no test."""
        result = self.result
        if not isinstance(result, ProportionalOddsTest):
            return {}
        features = self.experiment.final_model.fit.model.encoding.features
        return {features[index].name: test for index, test in result.by_feature.items()}

    @property
    def untestable_note(self) -> Note | None:
        result = self.result
        return UNTESTABLE_NOTES[result] if isinstance(result, Untestable) else None

    @property
    def warning(self) -> Note | None:
        """A warning that offers the multinomial model, if the test rejects proportional odds."""
        result = self.result
        if not isinstance(result, ProportionalOddsTest) or not result.is_rejected:
            return None
        tests = self.tests_by_feature
        failing = [name for name, test in tests.items() if test.p_value < SIGNIFICANCE]
        failing.sort(key=lambda name: tests[name].p_value)
        if failing:
            template = (
                "The proportional odds assumption fails (Brant's test, {p}): the odds ratios of "
                "{features} differ between the cutpoints, so those given here are only averages. "
                "The multinomial model does not make this assumption."
            )
        else:
            template = (
                "The proportional odds assumption fails (Brant's test, {p}): the odds ratios "
                "differ between the cutpoints, so those given here are only averages. The "
                "multinomial model does not make this assumption."
            )
        return Note(
            template,
            p=p_value_label(result.overall.p_value),
            features=Listing.quoted(failing, MAX_FEATURES_LISTED),
            controls=["task"],
            actions=[USE_MULTINOMIAL],
        )

    def table(self) -> CaptionedTable:
        """Return the tests of the whole model and of each feature, or no rows and the reason."""
        result = self.result
        if not isinstance(result, ProportionalOddsTest):
            return CaptionedTable(pd.DataFrame(), join_sentences([self.untestable_note]))
        tests = [("Whole model", result.overall), *self.tests_by_feature.items()]
        sentences = [
            "The model gives each term the same odds ratio at every cutpoint. A small p means that "
            "separate logistic models at the cutpoints disagree by more than chance.",
            "With many rows, even a difference that is too small to matter has a small p.",
        ]
        if self.experiment.final_model.fit.problem.clusters:
            sentences.append("The tests allow for the groups or weights.")
        if result.sample_size:
            sentences.append(f"From a random sample of {result.sample_size:,} rows.")
        table = hypothesis_test_table(["Tested"], [([name], test) for name, test in tests])
        return CaptionedTable(table, join_sentences(sentences))
