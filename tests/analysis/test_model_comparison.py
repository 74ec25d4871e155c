"""Pinned models are compared on shared rows, and nested ones are tested as statsmodels does."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from logreg.analysis.nested_models import NestedTestKind
from logreg.common.errors import UserError
from logreg.data.synthetic import SYNTHETIC_SOURCE
from logreg.experiment import Experiment
from logreg.settings import Settings
from logreg.views.explain.model_comparison import ModelComparisonView
from logreg.views.explain.pinned_models import pin_model
from tests.tables import (
    customers,
    experiment_on_table,
    nonlinear_table,
    visits,
)

TABLE = customers().assign(y=lambda table: (table.churn == "yes").astype(int))
PAIR = ("Model 1", "Current")


def compare(table, pinned, current, **shared):
    """Return the comparison of a pinned model with the current one, given the settings of each."""
    pin = pin_model(experiment_on_table(table, **shared | pinned))
    return ModelComparisonView(experiment_on_table(table, **shared | current), [pin])


def aics(view):
    return [model.statistics.aic for model in view.result.models.values()]


def fit_logits(table, *formulas):
    """Fit each formula with statsmodels."""
    return [smf.logit(formula, table).fit(disp=0) for formula in formulas]


def test_nested_models_are_compared_on_the_rows_that_both_can_use():
    table = TABLE.assign(income=TABLE.income.mask(TABLE.index % 7 == 0))
    view = compare(table, {"features": ["age"]}, {"features": ["age", "income"]}, target="y")
    rows = table.dropna()
    small, large = fit_logits(rows, "y ~ age", "y ~ age + income")
    assert aics(view) == pytest.approx([small.aic, large.aic])
    kind, test = view.result.nested_tests[PAIR]
    assert kind is NestedTestKind.LIKELIHOOD_RATIO
    assert test.degrees_of_freedom == 1
    statistic = 2 * (large.llf - small.llf)
    assert [test.statistic, test.p_value] == pytest.approx([statistic, stats.chi2.sf(statistic, 1)])
    pinned = view.result.models["Model 1"]
    assert pinned.effects[0].low == pytest.approx(small.conf_int()[0]["age"])
    assert str(view.rows_note).startswith("Missing values give these models different rows")
    assert str(view.rows_note).endswith("257 rows that all can use. Alone, Model 1 has 300.")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    reference = LogisticRegression(C=np.inf, tol=1e-10)
    scores = cross_val_score(reference, rows[["age"]], rows.y, cv=folds, scoring="neg_log_loss")
    assert pinned.cross_validated_loss == pytest.approx(-scores.mean(), rel=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "degrees_of_freedom"),
    [
        ({"features": ["age"]}, {"features": ["age"], "splines": ["age"]}, 2),
        (
            {"features": ["north"], "derive": [("north", "city == 'Oslo'")]},
            {"features": ["city"]},
            1,
        ),
        ({"features": ["rank"]}, {"features": ["rank"], "categorical": ["rank"]}, 2),
        ({"features": ["age"], "scaling": "none", "intercept": False}, {"features": ["age"]}, 1),
        ({"features": ["income"]}, {"features": ["age", "city"]}, None),
        ({"features": ["age"], "degree": 2}, {"features": ["age"], "splines": ["age"]}, None),
        ({"features": ["age"]}, {"features": ["age", "city"], "l2": 1}, None),
    ],
)
def test_nesting_depends_on_the_columns_and_not_on_their_names(first, second, degrees_of_freedom):
    view = compare(TABLE.assign(rank=TABLE.index % 4), first, second, target="y")
    is_nested = degrees_of_freedom is not None
    tested = [test.degrees_of_freedom for _, test in view.result.nested_tests.values()]
    assert tested == ([degrees_of_freedom] if is_nested else [])
    assert not view.rows_note
    assert ("model-tests" in view.tables()) == is_nested


def test_linear_models_have_an_f_test():
    small, large = (
        smf.ols(formula, TABLE).fit() for formula in ("spend ~ age", "spend ~ age + city")
    )
    view = compare(TABLE, {"features": ["age"]}, {"features": ["age", "city"]}, target="spend")
    test = view.result.nested_tests[PAIR].test
    expected = large.compare_f_test(small)
    assert [test.statistic, test.p_value, test.degrees_of_freedom] == pytest.approx(expected)


def test_multinomial_models_have_a_likelihood_ratio_test():
    coded = TABLE.assign(t=pd.Categorical(TABLE.tier).codes)
    small, large = (
        smf.mnlogit(formula, coded).fit(disp=0) for formula in ("t ~ age", "t ~ age + city")
    )
    view = compare(TABLE, {"features": ["age"]}, {"features": ["age", "city"]}, target="tier")
    test = view.result.nested_tests[PAIR].test
    assert test.statistic == pytest.approx(2 * (large.llf - small.llf))
    assert test.degrees_of_freedom == 4


def test_grouped_rows_have_a_wald_test():
    table = visits().assign(z=lambda table: np.sin(table.index))
    view = compare(
        table, {"features": ["x"]}, {"features": ["z", "x", "amount"]}, target="y", group="id"
    )
    clusters = {"groups": table.id, "use_correction": False}
    large = smf.logit("y ~ z + x + amount", table).fit(
        disp=0, cov_type="cluster", cov_kwds=clusters
    )
    small_sample_factor = 59 / 60  # for 60 groups
    expected = large.wald_test("z = 0, amount = 0", scalar=True).statistic * small_sample_factor
    kind, test = view.result.nested_tests[PAIR]
    assert kind is NestedTestKind.WALD
    assert test.statistic == pytest.approx(expected)


def test_all_take_the_current_filter_and_cut_off_but_no_other_target():
    first = {"features": ["age"], "derive": [("rich", "income > 3000")]}
    second = {
        "features": ["age", "city"],
        "derive": [("rich", "income > 4000")],
        "where": "age > 30",
    }
    pinned = compare(TABLE, first, second, target="rich").result.models["Model 1"]
    rows = TABLE.assign(rich=(TABLE.income > 4000).astype(int))[TABLE.age > 30]
    assert pinned.statistics.aic == pytest.approx(smf.logit("rich ~ age", rows).fit(disp=0).aic)
    assert list(compare(TABLE, {"target": "y"}, {"target": "spend"}).models) == ["Current"]
    leaking = second | {"features": ["city"], "derive": [("rich", "age > 50")]}
    assert list(compare(TABLE, first, leaking, target="rich").models) == ["Current"]


def test_a_column_that_was_derived_in_two_ways_has_two_rows():
    first, second = ({"derive": [("old", f"age > {cut_off}")]} for cut_off in (50, 30))
    _, effects, _ = compare(TABLE, first, second, target="y", features=["old"]).tables()[
        "model-effects"
    ]
    assert list(effects.Effect) == ["old (per 1) [age > 50]", "old (per 1) [age > 30]"]


def test_effects_are_named_by_the_classes_and_levels_of_the_shared_rows():
    lost_class = min(TABLE.tier)
    is_incomplete = (TABLE.tier == lost_class) | (TABLE.city == "Lyon")
    table = TABLE.assign(income=TABLE.income.mask(is_incomplete))
    view = compare(table, {"features": ["city", "income"]}, {"features": ["city"]}, target="tier")
    _, effects, caption = view.tables()["model-effects"]
    rows = table.dropna()
    event = view.result.target.positive
    odds = (rows.tier == event).groupby(rows.city).agg(lambda y: y.mean() / (1 - y.mean()))
    shown = effects.set_index("Effect").Current["city=Rome against Oslo"]
    assert float(shown.split()[0]) == pytest.approx(odds["Rome"] / odds["Oslo"], rel=0.01)
    assert f"odds ratio for tier = {event}" in caption
    assert str(view.rows_note).endswith(f"No row of “{lost_class}” is left.")


def test_an_empty_shape_has_only_the_points_that_were_drawn():
    points = nonlinear_table().head(40)
    points = points.assign(x1=points.x, x2=points.age / 100)
    edits = [
        (str(-1 - row), name, str(points[name][row]))  # an added point has a negative line number
        for row in points.index
        for name in ("x1", "x2", "y")
    ]
    drawn = Experiment(SYNTHETIC_SOURCE, Settings(shape="empty", edits=edits))
    view = ModelComparisonView(drawn, [pin_model(drawn.with_settings(features=["x1"]))])
    fits = fit_logits(points, "y ~ x1", "y ~ x1 + x2")
    assert aics(view) == pytest.approx([fit.aic for fit in fits])
    assert not view.rows_note


def test_a_shape_is_read_again_for_a_pinned_model_with_other_read_settings():
    drawn = Experiment(SYNTHETIC_SOURCE, Settings(shape="moons", size=60))
    view = ModelComparisonView(drawn, [pin_model(drawn.with_settings(missing_in=[("x1", "99")]))])
    assert view.result.cases.row_count == 60


def test_moved_points_reach_every_model_or_none_is_compared():
    shared = {"target": "y", "derive": [("size", "log(income)")], "edits": [("2", "income", "9e4")]}
    first = {"features": ["age", "income"]}
    with pytest.raises(UserError, match="Current has “size” in its place"):
        compare(TABLE, first, {"features": ["age", "size"]}, **shared).tables()
    moved = TABLE.assign(income=TABLE.income.mask(TABLE.index == 0, 9e4))
    fits = fit_logits(moved, "y ~ age + income", "y ~ age")
    view = compare(TABLE, first, {"features": ["age"]}, **shared)
    assert aics(view) == pytest.approx([fit.aic for fit in fits])


def test_no_reference_is_named_for_a_feature_that_has_lost_a_level():
    table = TABLE.assign(away=(TABLE.city != "Lyon").astype(int))
    view = compare(table, {"features": ["city"]}, {"features": ["away", "city"]}, target="y")
    _, effects, caption = view.tables()["model-effects"]
    assert effects.set_index("Effect").Current["city=Oslo against Lyon"] == "–"
    assert "drops “city=Rome”" in caption
