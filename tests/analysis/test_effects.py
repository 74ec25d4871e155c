"""Tests effects and their captions, mainly where a formula derives one feature from another."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from tests.tables import experiment_on_table, nonlinear_table

TABLE = nonlinear_table()
AGE, X = 0, 1  # the indices of these features, where a test lists them in this order


def explain(table=TABLE, target="y", **settings):
    return ExplanationView(experiment_on_table(table, target=target, **settings))


def curve_caption(explanation, feature_index):
    return NonlinearityView(explanation).curve_chart(feature_index).caption


def marginal_effects(explanation):
    return explanation.experiment.explanation.marginal_effects.effects


def marginal_effects_table(explanation):
    return PaperView(explanation).tables()["differences"].data


def test_a_derived_feature_moves_with_its_source():
    explanation = explain(derive=[("square", "age ** 2")], features=["age", "square", "x"])
    theirs = smf.logit("y ~ age + I(age ** 2) + x", TABLE).fit(disp=0)
    median = TABLE[["age", "x"]].median()

    (curve,) = explanation.experiment.explanation.effect_curves(AGE)
    expected = theirs.predict(pd.DataFrame({"age": curve.x, "x": median.x}))
    assert curve.predicted[:, 0] == pytest.approx(list(expected))

    age, square, _ = explanation.statements
    one_more_year = theirs.params.age + theirs.params.iloc[2] * (2 * median.age + 1)
    assert age.value == pytest.approx(one_more_year)
    assert str(age.sentence).startswith(f"At age = {median.age:g}: the next unit")
    assert str(square.sentence).startswith("Beyond the effect of age, each extra")

    marginal = marginal_effects(explanation)[0]
    changes = theirs.predict(TABLE.assign(age=TABLE.age + 1)) - theirs.predict()
    assert (marginal.after - marginal.before)[0] == pytest.approx(changes.mean())
    assert not explanation.warnings


def test_derived_features_whose_shared_source_is_not_a_feature_get_a_warning():
    derive = [("square", "age ** 2"), ("size", "log(age)")]
    (warning,) = explain(derive=derive, features=["square", "size", "x"]).warnings
    assert str(warning).startswith("“square” and “size” share a source")
    assert "With “age” among the features" in str(warning)


def test_an_effect_starts_from_a_row_whose_derived_features_are_consistent():
    derive = [("band", "bands(age, 35, 60)"), ("young_x", '(band == "<35") * x')]
    explanation = explain(derive=derive, features=["age", "band", "x", "young_x"])
    formula = "y ~ age + I(age >= 35) + I(age >= 60) + x + I((age < 35) * x)"
    theirs = smf.logit(formula, TABLE).fit(disp=0)
    (effect_of_x,) = (effect for effect in explanation.statements if effect.features == (2,))
    assert effect_of_x.value == pytest.approx(theirs.params.x)  # the median age is not young


def test_a_missing_indicator_stays_unchanged_when_the_known_values_rise():
    is_missing = (TABLE.index % 3 == 0) & (TABLE.y == 1) | (TABLE.index < 9)
    table = TABLE.assign(age=TABLE.age.mask(is_missing))
    explanation = explain(table, derive=[("gap", "is_missing(age)")], fill=True)
    age, *_, indicator = marginal_effects(explanation)
    assert age.before[0] == pytest.approx(table.y.mean())
    assert indicator.after[0] > indicator.before[0]


def test_a_derived_feature_that_is_collinear_with_its_source_replaces_it():
    explanation = explain(derive=[("months", "12 * age")], features=["months", "age"])
    assert str(explanation.statements[0].sentence).startswith("Each extra")
    assert len(marginal_effects_table(explanation)) == 1


def test_a_curves_caption_gives_the_value_at_which_a_derived_feature_is_held():
    explanation = explain(
        derive=[("far", "(age - 40) ** 2")],
        features=["age", "x", "far"],
        interactions=[("x", "far")],
    )
    assert f"is for far = {(TABLE.age.median() - 40) ** 2:g}." in curve_caption(explanation, X)


def test_a_derived_feature_in_a_product_with_its_source_is_neither_held_nor_moved_alone():
    explanation = explain(
        derive=[("band", "bands(age, 35, 60)")],
        features=["age", "band"],
        interactions=[("age", "band")],
    )
    assert "is for" not in curve_caption(explanation, AGE)
    assert list(marginal_effects_table(explanation).Feature) == ["age (per 1)"]


def test_each_feature_in_a_chain_of_formulas_has_a_marginal_effect():
    derive = [("size", "log(age)"), ("old", "size >= 4")]
    explanation = explain(derive=derive, features=["age", "size", "old"])
    assert len(marginal_effects_table(explanation)) == 3
    assert "“size” and “old” move with it" in curve_caption(explanation, AGE)


def test_a_derived_feature_that_is_missing_at_the_median_is_held_at_its_fill_value():
    explanation = explain(
        derive=[("late", "log(age - 55)")],
        features=["age", "x", "late"],
        interactions=[("x", "late")],
        fill=True,
    )
    fill_value = np.log(TABLE.age[TABLE.age > 55] - 55).median()
    assert f"is for late = {fill_value:g}." in curve_caption(explanation, X)


def test_a_feature_that_differs_between_curves_is_not_described_as_held():
    explanation = explain(
        derive=[("oslo_age", 'when(city == "Oslo", age, 0)')],
        features=["age", "x", "city", "oslo_age"],
        interactions=[("x", "city"), ("x", "oslo_age")],
    )
    assert "oslo_age =" not in curve_caption(explanation, X)


def test_the_paper_table_names_the_reference_class():
    paper = PaperView(explain(target="city", features=["age"]))
    (reference,) = set(TABLE.city) - set(paper.effect_table().Class)
    assert f"compared with {reference}." in paper.effect_caption


def test_a_derived_missing_indicator_behaves_like_one_in_the_file():
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index % 10 == 0))
    settings = {"features": ["age", "gap"], "fill": True}
    derived = explain(table, derive=[("gap", "is_missing(age)")], **settings)
    in_file = explain(table.assign(gap=1 * table.age.isna()), **settings)
    _, is_nonlinear = NonlinearityView(derived).verdict(AGE)
    assert is_nonlinear
    assert not derived.warnings
    for name in ("paper", "differences"):
        assert PaperView(derived).tables()[name].data.equals(PaperView(in_file).tables()[name].data)


def test_a_date_features_values_are_shown_as_dates():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.index % 5 * 100, "D")
    explanation = explain(
        TABLE.assign(day=days), features=["day", "late"], derive=[("late", 'day >= "2020-10-01"')]
    )
    assert explanation.statements[0].condition == ", at day = 2020-07-19"
    assert "days of day" in str(explanation.statements[0].sentence)
    view = NonlinearityView(explanation)
    assert view.curve_chart(0).figure["data"][1]["x"][0] == "2020-01-01T00:00"
    verdict, _ = view.verdict(0)
    assert str(verdict).startswith("A power or a formula ties “day”")
