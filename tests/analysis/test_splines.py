import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from logreg.analysis.effect_curves import effect_curves
from logreg.analysis.marginal_effects import average_marginal_effects
from logreg.common.errors import UserError
from logreg.model.file import read_model, write_model
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from tests.tables import experiment_on_table, nonlinear_table, prediction_rows

TABLE = nonlinear_table()
KNOTS = np.percentile(TABLE.age, [5, 35, 65, 95]).tolist()
ENDS = f"lower_bound={KNOTS[0]}, upper_bound={KNOTS[3]}"
SPLINE = f"cr(age, knots={KNOTS[1:3]}, {ENDS}, constraints='center')"
THEIRS = smf.logit(f"y ~ {SPLINE} + x + city", TABLE).fit(disp=0)


def explained(**settings):
    return ExplanationView(
        experiment_on_table(TABLE, **{"target": "y", "splines": ["age"]} | settings)
    )


def test_it_predicts_as_a_natural_spline_does_within_its_knots_and_beyond():
    saved = read_model(write_model(explained().experiment.prediction.saved_model).encode())
    rows = pd.DataFrame({"age": [5, 19, 33.3, 50, 71, 79, 110], "x": 0.3, "city": "Oslo"})
    ours = [float(row[-2]) for row in prediction_rows(rows.to_csv(index=False), saved)[1:]]
    assert ours == pytest.approx(list(THEIRS.predict(rows)), rel=1e-6)


def test_the_test_of_a_bend_is_the_same_before_and_after_and_is_offered_before():
    line = smf.logit("y ~ age + x + city", TABLE).fit(disp=0)
    gain = 2 * (THEIRS.llf - line.llf)
    for splines in ([], ["age"]):
        bending = NonlinearityView(explained(splines=splines))
        row = bending.table()[0].set_index("Feature").loc["age"]
        assert list(row) == pytest.approx([gain, 2, stats.chi2.sf(gain, 2)], rel=1e-5)
        assert [offer.changes["splines"] for offer in bending.spline_actions] == [["age"]] * (
            not splines
        )
        assert (bending.verdict(0)[1], bending.verdict(1)[1]) == (True, False)


def test_odds_ratios_are_between_the_chosen_values():
    findings = explained(compared=[("age", "50, 20 75")]).statements[:2]
    assert [each.label for each in findings] == ["age=20 against 50", "age=75 against 50"]
    for finding, age in zip(findings, (20, 75), strict=True):
        rows = pd.DataFrame({"age": [50, age], "x": 0, "city": "Lyon"})
        before, after = np.asarray(THEIRS._transform_predict_exog(rows)[0])
        test = THEIRS.t_test(after - before)
        assert [finding.value, finding.low, finding.high] == pytest.approx(
            [test.effect[0], *test.conf_int()[0]], rel=1e-5
        )


def test_its_crude_effect_bends_too():
    alone = smf.logit(f"y ~ {SPLINE}", TABLE).fit(disp=0)
    low, high = alone.predict(pd.DataFrame({"age": [50, 20]}), which="linear")
    table = PaperView(explained(compared=[("age", "50, 20")])).effect_table().set_index("Feature")
    crude = table.loc["age=20 against 50", "Crude OR (95% CI)"]
    assert float(crude.split()[0]) == pytest.approx(np.exp(high - low), rel=5e-3)


def test_counts_place_the_knots_as_repeated_rows_do():
    table = TABLE.assign(n=np.arange(len(TABLE)) % 4 + 1 + 9 * (TABLE.age < 30))
    fit = experiment_on_table(table, target="y", count="n", splines=["age"]).final_model.fit
    wanted = np.percentile(table.age.repeat(table.n), [5, 35, 65, 95])
    assert fit.model.encoding.splines[0].knots == pytest.approx(wanted)


def test_the_run_places_its_knots_by_the_training_rows_and_the_degree_leaves_it_alone():
    experiment = explained(degree=2).experiment
    encoding, ages = experiment.training.encoded.encoding, experiment.data.split[0].column(0)
    assert encoding.splines[0].knots == pytest.approx(np.percentile(ages, [5, 35, 65, 95]))
    assert encoding.term_names[1:] == ("age", "age'", "age''", "x", "city=Oslo", "city=Rome", "x^2")


def test_the_equation_defines_the_bends():
    explanation, scope = explained(features=["age", "x"]), {"age": 77.0, "x": 1.5}
    score, *bends = (
        explanation.equation.replace("×", "*").replace("^", "**").replace("'", "_").split("\n")
    )
    for line in bends:
        exec(line, scope)
    p = explanation.fit.model.predict(np.array([[77, 1.5]]))[0, 0]
    assert eval(score.rpartition("= ")[2], scope) == pytest.approx(np.log(p / (1 - p)), abs=2e-3)


def test_a_feature_of_mostly_one_value_stays_straight_and_a_category_is_refused():
    fit = experiment_on_table(
        TABLE.assign(age=TABLE.age * (TABLE.age > 70)), target="y", splines=["age"]
    ).final_model.fit
    assert not fit.model.encoding.splines
    assert "has no spline for “age”" in fit.notes[0]
    with pytest.raises(UserError, match="“city” is none"):
        _ = explained(splines=["city"]).fit


def test_a_new_column_moves_with_the_feature_that_it_is_made_from():
    explanation = explained(
        splines=[], derive=[("square", "age ** 2")], features=["age", "square", "x"]
    )
    fit, usual = (
        smf.logit("y ~ age + I(age ** 2) + x", TABLE).fit(disp=0),
        TABLE[["age", "x"]].median(),
    )
    dataset = explanation.experiment.data.dataset
    (curve,) = effect_curves(explanation.fit, explanation.covariance, dataset, 0, {})
    wanted = fit.predict(pd.DataFrame({"age": curve.x, "x": usual.x}))
    assert curve.predicted[:, 0] == pytest.approx(list(wanted))
    age, square, _ = explanation.statements
    assert age.value == pytest.approx(fit.params.age + fit.params.iloc[2] * (2 * usual.age + 1))
    assert age.sentence.startswith(f"At age = {usual.age:g}: the next unit")
    assert square.sentence.startswith("Beyond the effect of age, each extra")
    step, *_ = average_marginal_effects(
        explanation.fit, explanation.covariance, dataset, explanation.moves
    )[0]
    older = fit.predict(TABLE.assign(age=TABLE.age + 1))
    assert (step.after - step.before)[0] == pytest.approx((older - fit.predict()).mean())
    assert not explanation.warnings


def test_new_columns_whose_source_is_no_feature_cannot_follow_it_and_it_says_so():
    derive = [("square", "age ** 2"), ("size", "log(age)")]
    (warning,) = explained(splines=[], derive=derive, features=["square", "size", "x"]).warnings
    assert warning.startswith("“square” and “size” share a source")
    assert "With “age” among the features" in warning


def test_an_effect_starts_from_a_row_whose_new_columns_agree_with_it():
    derive = [("band", "bands(age, 35, 60)"), ("young_x", '(band == "<35") * x')]
    explanation = explained(splines=[], derive=derive, features=["age", "band", "x", "young_x"])
    fit = smf.logit("y ~ age + I(age >= 35) + I(age >= 60) + x + I((age < 35) * x)", TABLE).fit(
        disp=0
    )
    (of_x,) = (each for each in explanation.statements if each.features == (2,))
    assert of_x.value == pytest.approx(fit.params.x)  # the median age is not young


def test_a_flag_for_gaps_stays_as_it_is_when_the_known_values_step_up():
    table = TABLE.assign(
        age=TABLE.age.mask((TABLE.index % 3 == 0) & (TABLE.y == 1) | (TABLE.index < 9))
    )
    own = ExplanationView(
        experiment_on_table(table, target="y", derive=[("gap", "is_missing(age)")], fill=True)
    )
    age, *_, gap = average_marginal_effects(
        own.fit, own.covariance, own.experiment.data.dataset, own.moves
    )[0]
    assert age.before[0] == pytest.approx(table.y.mean())
    assert gap.after[0] > gap.before[0]


def test_a_new_column_that_repeats_its_source_stands_for_it():
    explanation = explained(splines=[], derive=[("months", "12 * age")], features=["months", "age"])
    assert explanation.statements[0].sentence.startswith("Each extra")
    assert len(PaperView(explanation).tables()["differences"][1]) == 1


def test_a_curves_caption_names_the_row_that_it_is_drawn_from():
    derive, middle = [("far", "(age - 40) ** 2")], TABLE.age.median()
    own = explained(
        splines=[], derive=derive, features=["age", "x", "far"], interactions=[("x", "far")]
    )
    assert f"is for far = {(middle - 40) ** 2:g}." in NonlinearityView(own).curve_chart(1)[1]


def test_a_new_column_in_a_product_with_its_source_is_neither_held_nor_moved_alone():
    derive = [("band", "bands(age, 35, 60)")]
    own = explained(
        splines=[], derive=derive, features=["age", "band"], interactions=[("age", "band")]
    )
    assert "is for" not in NonlinearityView(own).curve_chart(0)[1]
    assert list(PaperView(own).tables()["differences"][1].Feature) == ["age (per 1)"]


def test_each_column_in_a_chain_of_formulas_has_its_difference():
    derive = [("size", "log(age)"), ("old", "size >= 4")]
    own = explained(splines=[], derive=derive, features=["age", "size", "old"])
    assert len(PaperView(own).tables()["differences"][1]) == 3
    assert "“size” and “old” move with it" in NonlinearityView(own).curve_chart(0)[1]


def test_a_new_column_with_no_value_at_the_median_is_held_at_its_filling():
    own = explained(
        splines=[], derive=[("late", "log(age - 55)")], features=["age", "x", "late"],
        interactions=[("x", "late")], fill=True,
    )  # fmt: skip
    filling = np.log(TABLE.age[TABLE.age > 55] - 55).median()
    assert f"is for late = {filling:g}." in NonlinearityView(own).curve_chart(1)[1]


def test_what_differs_between_curves_is_not_said_to_be_held():
    own = explained(
        splines=[], derive=[("own", 'when(city == "Oslo", age, 0)')],
        features=["age", "x", "city", "own"], interactions=[("x", "city"), ("x", "own")],
    )  # fmt: skip
    assert "own =" not in NonlinearityView(own).curve_chart(1)[1]


def test_the_paper_table_names_the_class_that_the_others_are_compared_with():
    own = ExplanationView(experiment_on_table(TABLE, target="city", features=["age"]))
    (reference,) = set(TABLE.city) - set(PaperView(own).effect_table().Class)
    assert f"compared with {reference}." in PaperView(own).effect_caption


def test_a_column_that_marks_gaps_is_as_one_that_the_file_has():
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index % 10 == 0))
    chosen = {"target": "y", "features": ["age", "gap"], "fill": True}
    own = ExplanationView(experiment_on_table(table, derive=[("gap", "is_missing(age)")], **chosen))
    plain = ExplanationView(experiment_on_table(table.assign(gap=1 * table.age.isna()), **chosen))
    assert NonlinearityView(own).verdict(0)[1]
    assert not own.warnings
    for name in ("paper", "differences"):
        assert PaperView(own).tables()[name][1].equals(PaperView(plain).tables()[name][1])


def test_a_date_is_held_at_a_date():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE.index % 5 * 100, "D")
    table, derive = TABLE.assign(day=days), [("late", 'day >= "2020-10-01"')]
    own = ExplanationView(
        experiment_on_table(table, target="y", features=["day", "late"], derive=derive)
    )
    assert own.statements[0].condition == ", at day = 2020-07-19"
    assert "days of day" in own.statements[0].sentence
    figure, _ = NonlinearityView(own).curve_chart(0)
    assert figure["data"][1]["x"][0] == "2020-01-01T00:00"
    assert NonlinearityView(own).verdict(0)[0].startswith("A power or a formula ties “day”")
