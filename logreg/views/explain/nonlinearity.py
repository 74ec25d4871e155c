"""Each feature's curve, whether it bends, and the spline that would let it."""

from dataclasses import dataclass

import pandas as pd

from logreg.analysis import effects, nonlinearity
from logreg.analysis.effect_curves import effect_curves
from logreg.analysis.inference import HypothesisTest
from logreg.charts.effects import effect_curve_figure
from logreg.charts.figure import Figure
from logreg.common.formatting import format_p_value, listed, quoted
from logreg.common.notes import Action, Note
from logreg.data.feature import format_rounded_value
from logreg.settings import FinalSettings
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.statements import held_value_labels

MAX_FEATURES_TESTED = 12
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class NonlinearityView:
    explanation: ExplanationView

    def curve_chart(self, at: int) -> tuple[Figure, str]:
        """Predictions along one feature beside what was observed, and how to read them."""
        explanation, experiment = self.explanation, self.explanation.experiment
        model, encoding = explanation.fit.model, explanation.fit.model.encoding
        curves = experiment.work(
            effect_curves, explanation.fit, explanation.covariance, experiment.data.dataset, at,
            explanation.strata,
        )  # fmt: skip
        names = [", ".join(held_value_labels(encoding, each.stratum)) for each in curves]
        reading = "Each curve" if len(curves) * model.target.outputs > 1 else "The curve"
        reading += ", with its 95% band," * explanation.has_intervals
        reading += " holds the other features at typical values."
        if followers := encoding.dependent_features.dependents_of([at]):
            moving = quoted(encoding.features[each].name for each in followers)
            reading += f" But {moving} {'move' if followers[1:] else 'moves'} with it."
        elif encoding.formula_inputs(at):
            reading += (
                " That includes what it is made from, whose own curve shows the whole effect."
            )
        shown = [at, *dict(curves[0].stratum)]
        hidden = encoding.interacting_features[at] - {
            *shown,
            *encoding.dependent_features.dependents_of(shown),
        }
        usual = effects.move_to_stratum(encoding, encoding.typical, curves[0].stratum)
        if held := held_value_labels(encoding, tuple((each, usual[each]) for each in hidden)):
            reading += f" Its shape depends on them, and is for {listed(held, 4)}."
        reading += (
            " Where the observed points stray from the crosses, which are the same rows' "
            "predictions, the model misses something."
        )
        if spline := encoding.splines.get(at):
            knots = (format_rounded_value(spline.feature, each) for each in spline.knots)
            reading += f" The spline's knots are at {listed(knots)}."
        return effect_curve_figure(model.target, encoding.features[at], curves, names), reading

    def can_have_spline(self, at: int) -> bool:
        experiment = self.explanation.experiment
        return experiment.work(nonlinearity.can_have_spline, experiment.data.dataset, at)

    def verdict(self, at: int) -> tuple[str, bool]:
        """A sentence on the test, if there is one, and whether it shows a bend."""
        if (test := self._tests([at]).get(at)) is None:
            return self._untested([at]), False
        name, is_clear = (
            self.explanation.fit.model.encoding.features[at].name,
            test.p_value < SIGNIFICANCE,
        )
        p = f"p {'' if test.p_value < 0.001 else '= '}{format_p_value(test.p_value)}".replace(
            "<", "< "
        )
        if is_clear:
            return f"The effect of “{name}” bends: a spline fits better than a line ({p}).", True
        return f"A spline for “{name}” fits no better than a line, beyond chance ({p}).", False

    def table(self) -> tuple[pd.DataFrame, str]:
        features, tests = self.explanation.fit.model.encoding.features, self._survey
        rows = [
            (features[at].name, t.statistic, t.degrees_of_freedom, t.p_value)
            for at, t in tests.items()
        ]
        statistic = self.explanation.experiment.data.family.nested_test_symbol
        reading = (
            "A spline for that feature alone, against a straight line. A small p means that its "
            "effect bends; about one in twenty straight ones is below 0.05 by chance."
        )
        if len(self._free(self._numbers)) > MAX_FEATURES_TESTED:
            reading += f" Only the {MAX_FEATURES_TESTED} strongest are tried here, and the rest under Curves."
        reading = f"{reading} {self._untested(self._numbers)}".strip()
        return pd.DataFrame(
            rows, columns=["Feature", statistic, "Degrees of freedom", "p"]
        ), reading

    @property
    def spline_actions(self) -> list[Action]:
        encoding = self.explanation.fit.model.encoding
        return [
            Action(
                Note("give it a spline"),
                {"splines": [encoding.features[at].name]},
                column=encoding.features[at].name,
            )
            for at, test in self._survey.items()
            if test.p_value < SIGNIFICANCE and at not in encoding.splines
        ]

    @property
    def _numbers(self) -> list[int]:
        features = self.explanation.fit.model.encoding.features
        return [at for at in self.explanation.features_by_importance if not features[at].levels]

    @property
    def _survey(self) -> dict[int, HypothesisTest]:
        """Firth's fits are too slow to repeat for every feature."""
        fit = self.explanation.fit
        tried = self._free(self._numbers)[:MAX_FEATURES_TESTED] if fit.method == "mle" else []
        return self._tests(list(dict.fromkeys([*fit.model.encoding.splines, *tried])))

    def _is_tied(self, at: int) -> bool:
        """Beside powers or formulas of the feature, a line is not what a spline would replace."""
        encoding = self.explanation.fit.model.encoding
        return at in encoding.interacting_features[at] or at in encoding.dependent_features.inputs

    def _free(self, features: list[int]) -> list[int]:
        return [at for at in features if not self._is_tied(at)]

    def _untested(self, features: list[int]) -> str:
        own = self.explanation.fit.model.encoding.features
        tied = quoted(own[at].name for at in features if self._is_tied(at) and not own[at].levels)
        return tied and f"A power or a formula ties {tied} to other terms, so no bend is tested."

    def _tests(self, features: list[int]) -> dict[int, HypothesisTest]:
        experiment, fit = self.explanation.experiment, self.explanation.fit
        if not self.explanation.has_intervals:
            return {}
        return experiment.work(
            nonlinearity.nonlinearity_tests, fit, experiment.data.dataset, experiment.settings.subset(FinalSettings),
            experiment.limits, self._free(features), doing="Looking for bends",
        )  # fmt: skip
