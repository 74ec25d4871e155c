"""Checks splines, their effects and the test of nonlinearity against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from logreg.common.errors import UserError
from logreg.model.file import read_model, write_model
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from tests.tables import experiment_on_table, nonlinear_table, prediction_rows

TABLE = nonlinear_table()
AGE, X = 0, 1  # the indices of these features
KNOT_PERCENTILES = [5, 35, 65, 95]
KNOTS = np.percentile(TABLE.age, KNOT_PERCENTILES).tolist()
BOUNDS = f"lower_bound={KNOTS[0]}, upper_bound={KNOTS[3]}"
SPLINE_FORMULA = f"cr(age, knots={KNOTS[1:3]}, {BOUNDS}, constraints='center')"
STATSMODELS_FIT = smf.logit(f"y ~ {SPLINE_FORMULA} + x + city", TABLE).fit(disp=0)


def explain(**settings):
    """Return the explanation of a model of y that has a spline of age, unless told otherwise."""
    settings = {"target": "y", "splines": ["age"]} | settings
    return ExplanationView(experiment_on_table(TABLE, **settings))


def test_predictions_match_a_natural_spline_within_the_knots_and_beyond():
    saved = read_model(write_model(explain().experiment.prediction.saved_model).encode())
    rows = pd.DataFrame({"age": [5, 19, 33.3, 50, 71, 79, 110], "x": 0.3, "city": "Oslo"})
    ours = [float(row[-2]) for row in prediction_rows(rows.to_csv(index=False), saved)[1:]]
    assert ours == pytest.approx(list(STATSMODELS_FIT.predict(rows)), rel=1e-6)


@pytest.mark.parametrize(("splines", "offered_splines"), [([], [["age"]]), (["age"], [])])
def test_the_nonlinearity_test_is_the_same_with_or_without_the_spline(splines, offered_splines):
    straight_line = smf.logit("y ~ age + x + city", TABLE).fit(disp=0)
    statistic = 2 * (STATSMODELS_FIT.llf - straight_line.llf)
    view = NonlinearityView(explain(splines=splines))
    row = view.table()[0].set_index("Feature").loc["age"]
    assert list(row) == pytest.approx([statistic, 2, stats.chi2.sf(statistic, 2)], rel=1e-5)
    assert [action.changes["splines"] for action in view.spline_actions] == offered_splines
    _, is_age_nonlinear = view.verdict(AGE)
    _, is_x_nonlinear = view.verdict(X)
    assert (is_age_nonlinear, is_x_nonlinear) == (True, False)


def test_odds_ratios_are_between_the_chosen_values():
    effects = explain(compared=[("age", "50, 20 75")]).statements[:2]
    assert [effect.label for effect in effects] == ["age=20 against 50", "age=75 against 50"]
    for effect, age in zip(effects, (20, 75), strict=True):
        rows = pd.DataFrame({"age": [50, age], "x": 0, "city": "Lyon"})
        before, after = np.asarray(STATSMODELS_FIT._transform_predict_exog(rows)[0])
        test = STATSMODELS_FIT.t_test(after - before)
        assert [effect.value, effect.low, effect.high] == pytest.approx(
            [test.effect[0], *test.conf_int()[0]], rel=1e-5
        )


def test_the_unadjusted_effect_uses_the_spline_too():
    age_alone = smf.logit(f"y ~ {SPLINE_FORMULA}", TABLE).fit(disp=0)
    at_50, at_20 = age_alone.predict(pd.DataFrame({"age": [50, 20]}), which="linear")
    table = PaperView(explain(compared=[("age", "50, 20")])).effect_table().set_index("Feature")
    unadjusted = table.loc["age=20 against 50", "Crude OR (95% CI)"]
    assert float(unadjusted.split()[0]) == pytest.approx(np.exp(at_20 - at_50), rel=5e-3)


def test_counts_place_the_knots_as_repeated_rows_do():
    table = TABLE.assign(n=np.arange(len(TABLE)) % 4 + 1 + 9 * (TABLE.age < 30))
    fit = experiment_on_table(table, target="y", count="n", splines=["age"]).final_model.fit
    expected = np.percentile(table.age.repeat(table.n), KNOT_PERCENTILES)
    assert fit.model.encoding.splines[AGE].knots == pytest.approx(expected)


def test_the_runs_knots_come_from_the_training_rows_and_the_degree_skips_the_spline():
    experiment = explain(degree=2).experiment
    encoding = experiment.training.encoded.encoding
    ages = experiment.data.split.train.column(AGE)
    assert encoding.splines[AGE].knots == pytest.approx(np.percentile(ages, KNOT_PERCENTILES))
    assert encoding.term_names[1:] == ("age", "age'", "age''", "x", "city=Oslo", "city=Rome", "x^2")


def test_the_equation_defines_the_splines_terms():
    explanation = explain(features=["age", "x"])
    as_python = explanation.equation.replace("×", "*").replace("^", "**").replace("'", "_")
    score_equation, *term_definitions = as_python.split("\n")
    variables = {"age": 77.0, "x": 1.5}
    for definition in term_definitions:
        exec(definition, variables)
    score = eval(score_equation.rpartition("= ")[2], variables)
    p = explanation.fit.model.predict(np.array([[77, 1.5]]))[0, 0]
    assert score == pytest.approx(np.log(p / (1 - p)), abs=2e-3)


def test_a_feature_of_mostly_one_value_gets_no_spline():
    table = TABLE.assign(age=TABLE.age * (TABLE.age > 70))
    fit = experiment_on_table(table, target="y", splines=["age"]).final_model.fit
    assert not fit.model.encoding.splines
    assert "has no spline for “age”" in str(fit.notes[0])


def test_a_spline_of_a_category_is_refused():
    with pytest.raises(UserError, match="“city” is none"):
        _ = explain(splines=["city"]).fit
