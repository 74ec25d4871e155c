"""Show each feature's effect curve, and whether a spline fits it better than a line."""

from dataclasses import dataclass
from typing import NamedTuple

from logreg.analysis.effect_curves import EffectCurve
from logreg.analysis.effects import Stratum, move_to_stratum
from logreg.analysis.inference import HypothesisTest
from logreg.charts.effects import effect_curve_figure
from logreg.common.notes import Action, Count, Listing, Note
from logreg.data.feature import format_rounded_value
from logreg.encoding.encoding import Encoding
from logreg.experiment import Experiment
from logreg.model.fitted import FitMethod
from logreg.views.explain.dispersion import describe_dispersion
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.hypothesis_tests import hypothesis_test_table, p_value_label
from logreg.views.explain.statements import MAX_HELD_VALUES_IN_SENTENCE, held_value_labels
from logreg.views.parts import CaptionedChart, CaptionedTable, join_sentences

MAX_FEATURES_TESTED = 12
SIGNIFICANCE = 0.05


class NonlinearityVerdict(NamedTuple):
    note: Note | None  # None if there is no test, and no reason to give for that
    is_nonlinear: bool


@dataclass(frozen=True)
class NonlinearityView:
    """The Curves tab, and the table of non-linearity tests. Features are given by their index."""

    explanation: ExplanationView

    @property
    def _experiment(self) -> Experiment:
        return self.explanation.experiment

    def curve_chart(self, feature_index: int) -> CaptionedChart:
        """Return the predictions along one feature, beside the outcomes that were observed."""
        encoding = self._encoding
        curves = self._experiment.explanation.effect_curves(feature_index)
        labels = [", ".join(held_value_labels(encoding, curve.stratum)) for curve in curves]
        figure = effect_curve_figure(
            self.explanation.fit.model.target, encoding.features[feature_index], curves, labels
        )
        return CaptionedChart(figure, self._curve_caption(feature_index, curves))

    def verdict(self, feature_index: int) -> NonlinearityVerdict:
        """Say whether a spline fits this feature significantly better than a straight line."""
        test = self._run_tests([feature_index]).get(feature_index)
        if test is None:
            return NonlinearityVerdict(self._explain_untested([feature_index]), is_nonlinear=False)
        is_nonlinear = test.p_value < SIGNIFICANCE
        if is_nonlinear:
            template = "The effect of “{feature}” bends: a spline fits better than a line ({p})."
        else:
            template = "A spline for “{feature}” fits no better than a line, beyond chance ({p})."
        name = self._encoding.features[feature_index].name
        note = Note(template, feature=name, p=p_value_label(test.p_value))
        return NonlinearityVerdict(note, is_nonlinear)

    def table(self) -> CaptionedTable:
        """Return the non-linearity tests of the splines and of the most important numbers."""
        features = self._encoding.features
        tests = [([features[index].name], test) for index, test in self._leading_tests.items()]
        table = hypothesis_test_table(["Feature"], tests)
        sentences: list[Note | str | None] = [
            Note(
                "A spline for that feature alone, against a straight line in the {scale}.",
                scale=self._experiment.data.family.wording.score_scale,
            ),
            "A small p means that its effect bends; about one in twenty straight ones is below "
            "0.05 by chance.",
        ]
        if len(self._testable(self._numeric_features)) > MAX_FEATURES_TESTED:
            sentences.append(
                f"Only the {MAX_FEATURES_TESTED} strongest are tried here, and the rest under "
                "Curves."
            )
        sentences.append(self._explain_untested(self._numeric_features))
        return CaptionedTable(table, join_sentences(sentences))

    @property
    def spline_actions(self) -> list[Action]:
        """A button to add a spline, for each feature in the `table` that needs one."""
        encoding = self._encoding
        names = [
            encoding.features[index].name
            for index, test in self._leading_tests.items()
            if test.p_value < SIGNIFICANCE and index not in encoding.splines
        ]
        return [Action(Note("give it a spline"), {"splines": [name]}, name) for name in names]

    def _curve_caption(self, feature_index: int, curves: list[EffectCurve]) -> str:
        """Say what the curves hold fixed, what moves with the feature, and how to read them."""
        encoding = self._encoding
        line_count = Count(len(curves) * curves[0].predicted.shape[1])
        lines = f"{line_count:The curve|Each curve}"
        if self.explanation.has_intervals:
            sentences = [f"{lines}, with its 95% band, holds the other features at typical values."]
        else:
            sentences = [f"{lines} holds the other features at typical values."]
        if dependents := encoding.dependent_features.dependents_of([feature_index]):
            names = Listing.quoted(encoding.features[index].name for index in dependents)
            sentences.append(f"But {names} {Count(len(dependents)):moves|move} with it.")
        elif encoding.formula_inputs(feature_index):
            sentences.append(
                "That includes what it is made from, whose own curve shows the whole effect."
            )
        if held := _hidden_interaction_labels(encoding, feature_index, curves[0].stratum):
            values = Listing(held, MAX_HELD_VALUES_IN_SENTENCE)
            sentences.append(f"Its shape depends on them, and is for {values}.")
        sentences.append(
            "Where the observed points stray from the crosses, which are the same rows' "
            "predictions, the model misses something."
        )
        if spline := encoding.splines.get(feature_index):
            knots = Listing(format_rounded_value(spline.feature, knot) for knot in spline.knots)
            sentences.append(f"The spline's knots are at {knots}.")
        return join_sentences([*sentences, describe_dispersion(self.explanation.fit)])

    @property
    def _encoding(self) -> Encoding:
        return self.explanation.fit.model.encoding

    @property
    def _numeric_features(self) -> list[int]:
        """The features that are not categories, from the most important to the least."""
        features = self._encoding.features
        ranked = self.explanation.features_by_importance
        return [index for index in ranked if not features[index].levels]

    @property
    def _leading_tests(self) -> dict[int, HypothesisTest]:
        """The tests of every spline, and of the most important numbers that have no spline.

        Firth's method is too slow to repeat for many features, so it tests only its splines.
        """
        indices = list(self._encoding.splines)
        if self.explanation.fit.method is FitMethod.MLE:
            indices += self._testable(self._numeric_features)[:MAX_FEATURES_TESTED]
        return self._run_tests(list(dict.fromkeys(indices)))

    def _run_tests(self, feature_indices: list[int]) -> dict[int, HypothesisTest]:
        """Test those of these features that can be tested. A penalised fit has no tests."""
        if not self.explanation.has_intervals:
            return {}
        return self._experiment.explanation.nonlinearity_tests(self._testable(feature_indices))

    def _is_in_power_or_formula(self, feature_index: int) -> bool:
        """Return whether the feature also has powers, or is tied to another one by a formula.

        Its effect is then not a straight line, so a spline has no line to be tested against.
        """
        encoding = self._encoding
        has_power = feature_index in encoding.interacting_features[feature_index]
        return has_power or feature_index in encoding.dependent_features.inputs

    def _testable(self, feature_indices: list[int]) -> list[int]:
        """Return those of these features whose effect is a plain line or a spline."""
        return [index for index in feature_indices if not self._is_in_power_or_formula(index)]

    def _explain_untested(self, feature_indices: list[int]) -> Note | None:
        """Name those of these features that a power or a formula keeps from being tested."""
        features = self._encoding.features
        names = [
            features[index].name
            for index in feature_indices
            if self._is_in_power_or_formula(index) and not features[index].levels
        ]
        if not names:
            return None
        return Note(
            "A power or a formula ties {features} to other terms, so no bend is tested.",
            features=Listing.quoted(names),
        )


def _hidden_interaction_labels(
    encoding: Encoding, feature_index: int, stratum: Stratum
) -> list[str]:
    """Label the held values of the features that shape this curve but that the chart omits."""
    shown = [feature_index, *dict(stratum)]
    hidden = encoding.interacting_features[feature_index] - {
        *shown,
        *encoding.dependent_features.dependents_of(shown),
    }
    typical_row = move_to_stratum(encoding, encoding.typical, stratum)
    return held_value_labels(encoding, tuple((index, typical_row[index]) for index in hidden))
