import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit

from logreg.analysis.effect_units import default_increment
from logreg.fitting import profile_likelihood
from logreg.model.file import read_model, write_model
from logreg.views.data.column_formats import changes_for_action
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.predict.typed_case import feature_contributions
from logreg.views.train.run_notes import all_notes
from tests.tables import (
    customers,
    customers_design_matrix,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    towns,
)


def evaluated(equation, table):
    """The right-hand side, worked out from the text alone."""
    first, *definitions = equation.replace("×", "*").replace("^", "**").splitlines()
    values = {name: 1.0 * column for name, column in table.items()}
    for definition in definitions:
        name, formula = definition.split(" = ")
        values[name] = eval(formula, values)
    return eval(first.rpartition(" = ")[2], values).to_numpy()


@pytest.mark.parametrize(("degree", "offset"), [(1, 0), (3, 0), (6, 0), (6, 1e5)])
def test_the_equation_reproduces_the_predictions(degree, offset):
    table = customers()[["age", "income"]] + [offset, 0]
    experiment = experiment_on_table(table.assign(y=customers().churn), degree=degree, l2=0.1)
    expected = logit(experiment.final_model.fit.model.predict(table.to_numpy())[:, 0])
    assert evaluated(ExplanationView(experiment).equation, table) == pytest.approx(
        expected, abs=1e-3
    )


def test_odds_ratios_are_per_step():
    table = customers()
    theirs = sm.Logit(table.churn == "yes", customers_design_matrix(table)).fit(disp=0)
    ours = (
        ExplanationView(experiment_on_customers(odds_steps=[("age", "10")]))
        .coefficient_table()
        .set_index("Term")
    )
    assert list(ours.Step[["age", "income", "city=Oslo"]]) == [10, 1000, 1]
    expected = np.exp(10 * np.array([theirs.params.age, *theirs.conf_int().loc["age"]]))
    assert list(ours.loc["age", ["Odds ratio", "95% low", "95% high"]]) == pytest.approx(expected)
    assert "city=Lyon (reference)" in ours.index


def test_default_steps_keep_odds_ratios_readable():
    assert [
        default_increment(np.array(each), np.ones(2))
        for each in ([20, 50], [0, 1], [0.01, 0.05], [300, 500])
    ] == [1, 1, 0.02, 100]
    ratios = (
        ExplanationView(experiment_on_sample("breast_cancer"))
        .coefficient_table()["Odds ratio"]
        .dropna()
    )
    assert ratios.between(0.01, 100).all()


def test_the_paper_table_on_a_two_by_two_table():
    table = pd.DataFrame(
        {"arm": ["a"] * 40 + ["b"] * 40, "ill": [1] * 10 + [0] * 30 + [1] * 30 + [0] * 10}
    )
    reference, row = (
        PaperView(ExplanationView(experiment_on_table(table))).effect_table().to_numpy().tolist()
    )
    low, high = sm.stats.Table2x2([[30, 10], [10, 30]]).oddsratio_confint()
    assert reference[:4] == ["arm=a", 40, 10, "reference"]
    assert row[:5] == ["arm=b", 40, 30, f"9.00 ({low:.2f} to {high:.1f})", "<0.001"]


def test_crude_effects_are_each_feature_alone():
    table = customers()
    alone = sm.Logit(
        table.churn == "yes", customers_design_matrix(table)[["intercept", "age"]]
    ).fit(disp=0)
    paper = PaperView(
        ExplanationView(experiment_on_customers(odds_steps=[("age", "20")]))
    ).effect_table()
    assert paper["Crude OR (95% CI)"][0].startswith(f"{np.exp(20 * alone.params.age):.2f} (")


def test_sentences_speak_of_association():
    age, income, *_ = (
        finding.sentence for finding in ExplanationView(experiment_on_customers()).statements
    )
    assert re.fullmatch(
        r"Each extra unit of age goes with \d% higher odds of churn = yes "
        r"\(95% interval \d% to \d%\)\.",
        age,
    )
    assert income.startswith("Each extra 1000 of income goes with")
    assert "lower odds" in income


def test_an_interaction_has_its_own_rows_and_test_and_the_others_say_where_they_hold():
    table, X = customers(), customers_design_matrix(customers())
    products = X.assign(oslo=X.age * X["city=Oslo"], rome=X.age * X["city=Rome"])
    plain, full = (sm.Logit(table.churn == "yes", each).fit(disp=0) for each in (X, products))
    explanation = ExplanationView(experiment_on_customers(interactions=[("age", "city")]))
    found = {finding.label: finding.value for finding in explanation.statements}
    assert found["age (per 1), at city = Lyon"] == pytest.approx(full.params.age)
    assert found["age*city=Rome"] == pytest.approx(full.params.rome)
    assert "age*city=Rome" in list(PaperView(explanation).effect_table().Feature)
    test = ChecksView(explanation.experiment).test_table().set_index("Tested").loc["age × city"]
    assert list(test[:2]) == pytest.approx([2 * (full.llf - plain.llf), 2])


def test_several_peaks_of_firths_likelihood_give_way_to_a_penalty_and_say_so():
    experiment = experiment_on_sample("breast_cancer", l2=0)
    explanation, saved = (
        ExplanationView(experiment),
        read_model(write_model(experiment.prediction.saved_model).encode()),
    )
    assert experiment.final_model.fit.cost == pytest.approx(
        experiment.with_settings(l2=1, test_size=0).evaluation.baseline.cost
    )
    assert "λ = 1" in explanation.description
    for notes in (explanation.warnings, all_notes(experiment), saved.notes):
        assert "uses λ = 1 instead" in " ".join(notes)
        assert "several peaks" in " ".join(notes)
    assert not ExplanationView(experiment_on_customers(firth=True)).interval_warnings


def test_an_effect_that_varies_is_taken_at_typical_values():
    experiment = experiment_on_customers(degree=2, interactions=[("age", "city")])
    model, finding = experiment.final_model.fit.model, ExplanationView(experiment).statements[0]
    before, after = logit(
        model.predict(model.encoding.typical * [1, 1, 0] + np.array([[0, 0, 0], [1, 0, 0]]))
    )[:, 0]
    assert finding.value == pytest.approx(after - before)
    assert "At city = Lyon, age = 51 and income" in finding.sentence


def test_pushes_add_up_to_the_cases_distance_from_the_average():
    experiment = experiment_on_customers(degree=2, scaling="minmax")
    z = logit(experiment.final_model.fit.model.predict(experiment.data.dataset.values))
    total = feature_contributions(
        experiment.prediction.saved_model, experiment.data.dataset.values[0]
    ).sum()
    assert total == pytest.approx(z[0, 0] - z.mean())


def test_the_paper_table_says_how_a_separating_feature_was_fitted(monkeypatch):
    for name in ("WORK_BUDGET", "WORK_BUDGET_PER_ROW"):
        monkeypatch.setattr(profile_likelihood, name, 0)
    explanation = ExplanationView(experiment_on_table(towns(600, 12, 1)))
    crude = PaperView(explanation).effect_table().set_index("Feature")["Crude OR (95% CI)"]
    assert list(crude.index[crude.str.endswith("†")]) == ["town=t011"]
    assert "Alone, “town” is fitted with Firth's method. †" in PaperView(explanation).effect_caption
    assert PaperView(explanation).effect_caption.endswith(
        "all others are Wald's."
    )  # as x's crude one is


def test_a_zero_one_column_has_two_rows_in_the_paper_table():
    table = pd.DataFrame({"smoke": [0] * 30 + [1] * 20, "y": [1] * 5 + [0] * 25 + [1, 0] * 10})
    rows = PaperView(ExplanationView(experiment_on_table(table))).effect_table().to_numpy().tolist()
    assert [row[:3] for row in rows] == [["smoke=0", 30, 5], ["smoke=1", 20, 10]]
    assert (rows[0][3], rows[1][3][:4]) == ("reference", "5.00")


def test_importance_is_the_spread_of_each_features_part_of_the_score():
    table, X = customers(), customers_design_matrix(customers())
    parts = X * sm.Logit(table.churn == "yes", X).fit(disp=0).params
    expected = [parts.age, parts.income, parts["city=Oslo"] + parts["city=Rome"]]
    assert ExplanationView(experiment_on_customers()).importances == pytest.approx(
        np.std(expected, axis=1)
    )


def test_a_long_category_is_folded_away_and_nothing_is_lost():
    explanation = ExplanationView(experiment_on_table(towns(600, 12)))
    rest, folded = explanation.split_off_folded_features(explanation.coefficient_table())
    assert (list(rest.Term), len(folded[1])) == (["intercept", "x"], 12)
    pd.testing.assert_frame_equal(pd.concat([rest, folded[1]]), explanation.coefficient_table())
    assert [finding.label for finding in explanation.leading_statements] == ["x (per 1)"]


def test_a_few_whole_numbers_can_be_categories_and_back():
    experiment = experiment_on_table(
        customers().assign(rank=np.arange(300) % 4), target="churn", features=["age", "rank"]
    )
    for kind in ("category", "number"):
        (offer,) = ExplanationView(experiment).change_kind_actions.values()
        experiment = experiment.with_settings(**changes_for_action(experiment.settings, offer))
        assert experiment.data.dataset.features[1].kind == kind


def test_an_interval_across_zero_says_which_end_is_which():
    table = customers().assign(noise=np.random.default_rng(1).normal(size=300))
    low, high = sm.OLS.from_formula("spend ~ noise", table).fit().conf_int().loc["noise"]
    (finding,) = ExplanationView(
        experiment_on_table(table, target="spend", features=["noise"])
    ).statements
    ends = re.search(r"interval (\S+) lower to (\S+) higher", finding.sentence).groups()
    assert list(map(float, ends)) == pytest.approx([-low, high], rel=0.01)


def test_an_effect_that_depends_on_a_category_is_given_and_drawn_at_each_level():
    table, X = customers(), customers_design_matrix(customers())
    products = X.assign(oslo=X.age * X["city=Oslo"], rome=X.age * X["city=Rome"])
    theirs = sm.Logit(table.churn == "yes", products).fit(disp=0)
    explanation = ExplanationView(experiment_on_customers(interactions=[("age", "city")]))
    found = {each.label: each for each in explanation.statements}["age (per 1), at city = Rome"]
    assert [found.low, found.high] == pytest.approx(theirs.t_test("age + rome").conf_int()[0])

    paper = PaperView(explanation).effect_table().set_index("Feature")
    rome, whole = paper.loc["age (per 1), at city = Rome"], paper.loc["age (per 1)"]
    in_rome = table[table.city == "Rome"]
    assert list(rome[:3]) == [len(in_rome), sum(in_rome.churn == "yes"), "–"]
    assert (whole.n, whole["Adjusted OR (95% CI)"]) == (300, "–")
    names = [trace.get("name") for trace in NonlinearityView(explanation).curve_chart(0)[0]["data"]]
    assert {"city = Lyon", "city = Oslo", "city = Rome"} < set(names)
    assert "is for age = " in NonlinearityView(explanation).curve_chart(2)[1]
    assert "centred" in ChecksView(explanation.experiment).tables()["inflation"][2]


def test_an_intercept_that_was_not_fitted_is_not_tested():
    explanation = ExplanationView(
        experiment_on_customers("spend", features=["age"], intercept=False)
    )
    assert explanation.coefficient_table().iloc[0, 2:].isna().all()
    assert "not through zero" in explanation.warnings[0]
    table = customers()
    theirs = sm.OLS(table.spend, table.age).fit()
    ours = ExplanationView(explanation.experiment.with_settings(scaling="none")).coefficient_table()
    assert list(ours.iloc[1, 1:3]) == pytest.approx([theirs.params.age, theirs.bse.age])


def test_a_penalised_paper_table_promises_no_adjusted_intervals():
    paper = PaperView(ExplanationView(experiment_on_customers(l2=1)))
    assert list(paper.effect_table())[-3:] == ["Crude OR (95% CI)", "Crude p", "Adjusted OR"]
    assert "adjusted effects are penalised" in paper.effect_caption
