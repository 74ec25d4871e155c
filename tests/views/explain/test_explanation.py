"""The Explain page's equation, coefficients, effects and sentences, against statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit

from logreg.analysis.effect_units import default_increment
from logreg.fitting import profile_likelihood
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
    notes_text,
    reloaded_model,
    towns,
)

CUSTOMERS = customers()
X = customers_design_matrix(CUSTOMERS)
X_WITH_INTERACTION = X.assign(oslo=X.age * X["city=Oslo"], rome=X.age * X["city=Rome"])


def statsmodels_fit(design_matrix):
    """Return statsmodels' logistic regression of the customers' churn on these columns."""
    return sm.Logit(CUSTOMERS.churn == "yes", design_matrix).fit(disp=0)


def paper_view(experiment):
    return PaperView(ExplanationView(experiment))


def evaluate_equation(equation, table):
    """Compute the right-hand side of an equation for each row, from its text alone."""
    score_line, *definitions = equation.replace("×", "*").replace("^", "**").splitlines()
    variables = {name: column.astype(float) for name, column in table.items()}
    for definition in definitions:
        name, formula = definition.split(" = ")
        variables[name] = eval(formula, variables)
    return eval(score_line.rpartition(" = ")[2], variables).to_numpy()


@pytest.mark.parametrize(("degree", "offset"), [(1, 0), (3, 0), (6, 0), (6, 1e5)])
def test_the_equation_reproduces_the_predictions(degree, offset):
    table = CUSTOMERS[["age", "income"]] + [offset, 0]
    experiment = experiment_on_table(table.assign(y=CUSTOMERS.churn), degree=degree, l2=0.1)
    expected = logit(experiment.final_model.fit.model.predict(table.to_numpy())[:, 0])
    equation = ExplanationView(experiment).equation
    assert evaluate_equation(equation, table) == pytest.approx(expected, abs=1e-3)


def test_odds_ratios_are_per_increment():
    reference = statsmodels_fit(X)
    explanation = ExplanationView(experiment_on_customers(odds_steps=[("age", "10")]))
    table = explanation.coefficient_table().set_index("Term")
    assert list(table.Step[["age", "income", "city=Oslo"]]) == [10, 1000, 1]
    expected = np.exp(10 * np.array([reference.params.age, *reference.conf_int().loc["age"]]))
    assert list(table.loc["age", ["Odds ratio", "95% low", "95% high"]]) == pytest.approx(expected)
    assert "city=Lyon (reference)" in table.index


@pytest.mark.parametrize(
    ("values", "increment"), [([20, 50], 1), ([0, 1], 1), ([0.01, 0.05], 0.02), ([300, 500], 100)]
)
def test_the_default_increment_suits_the_scale_of_the_values(values, increment):
    assert default_increment(np.array(values), np.ones(2)) == increment


def test_default_increments_keep_odds_ratios_readable():
    table = ExplanationView(experiment_on_sample("breast_cancer")).coefficient_table()
    assert table["Odds ratio"].dropna().between(0.01, 100).all()


def test_the_paper_table_agrees_with_a_two_by_two_table():
    table = pd.DataFrame(
        {"arm": ["a"] * 40 + ["b"] * 40, "ill": [1] * 10 + [0] * 30 + [1] * 30 + [0] * 10}
    )
    reference, row = paper_view(experiment_on_table(table)).effect_table().to_numpy().tolist()
    low, high = sm.stats.Table2x2([[30, 10], [10, 30]]).oddsratio_confint()
    assert reference[:4] == ["arm=a", 40, 10, "reference"]
    assert row[:5] == ["arm=b", 40, 30, f"9.00 ({low:.2f} to {high:.1f})", "<0.001"]


def test_a_crude_effect_comes_from_a_model_with_that_feature_alone():
    age_alone = statsmodels_fit(X[["intercept", "age"]])
    table = paper_view(experiment_on_customers(odds_steps=[("age", "20")])).effect_table()
    assert table["Crude OR (95% CI)"][0].startswith(f"{np.exp(20 * age_alone.params.age):.2f} (")


def test_sentences_speak_of_association():
    statements = ExplanationView(experiment_on_customers()).statements
    age, income, *_ = (str(statement.sentence) for statement in statements)
    assert re.fullmatch(
        r"Each extra unit of age goes with \d% higher odds of churn = yes "
        r"\(95% interval \d% to \d%\)\.",
        age,
    )
    assert income.startswith("Each extra 1000 of income goes with")
    assert "lower odds" in income


def test_an_interaction_has_its_own_rows_and_test_and_main_effects_name_their_condition():
    additive = statsmodels_fit(X)
    full = statsmodels_fit(X_WITH_INTERACTION)
    experiment = experiment_on_customers(interactions=[("age", "city")])
    statements = ExplanationView(experiment).statements
    value_by_label = {statement.label: statement.value for statement in statements}
    assert value_by_label["age (per 1), at city = Lyon"] == pytest.approx(full.params.age)
    assert value_by_label["age*city=Rome"] == pytest.approx(full.params.rome)
    assert "age*city=Rome" in list(paper_view(experiment).effect_table().Feature)
    test = ChecksView(experiment).test_table().set_index("Tested").loc["age × city"]
    assert list(test[:2]) == pytest.approx([2 * (full.llf - additive.llf), 2])


def test_a_penalty_replaces_firths_method_if_its_likelihood_has_several_peaks():
    experiment = experiment_on_sample("breast_cancer", l2=0)
    explanation = ExplanationView(experiment)
    penalised = experiment.with_settings(l2=1, test_size=0).evaluation.baseline
    assert experiment.final_model.fit.cost == pytest.approx(penalised.cost)
    assert "λ = 1" in explanation.description
    for notes in (explanation.warnings, all_notes(experiment), reloaded_model(experiment).notes):
        assert "uses λ = 1 instead" in notes_text(notes)
        assert "several peaks" in notes_text(notes)
    assert not ExplanationView(experiment_on_customers(firth=True)).interval_warnings


def test_an_effect_that_varies_is_measured_at_typical_values():
    experiment = experiment_on_customers(degree=2, interactions=[("age", "city")])
    model = experiment.final_model.fit.model
    age_effect = ExplanationView(experiment).statements[0]
    typical_in_lyon = model.encoding.typical * [1, 1, 0]
    before, after = logit(model.predict(typical_in_lyon + np.array([[0, 0, 0], [1, 0, 0]])))[:, 0]
    assert age_effect.value == pytest.approx(after - before)
    assert "At city = Lyon, age = 51 and income" in str(age_effect.sentence)


def test_contributions_add_up_to_the_cases_distance_from_the_average_score():
    experiment = experiment_on_customers(degree=2, scaling="minmax")
    values = experiment.data.dataset.values
    scores = logit(experiment.final_model.fit.model.predict(values))
    contributions = feature_contributions(experiment.prediction.saved_model, values[0])
    assert contributions.sum() == pytest.approx(scores[0, 0] - scores.mean())


def test_the_paper_table_says_how_a_separating_feature_was_fitted(monkeypatch):
    for name in ("WORK_BUDGET", "WORK_BUDGET_PER_ROW"):
        monkeypatch.setattr(profile_likelihood, name, 0)
    paper = paper_view(experiment_on_table(towns(600, 12, 1)))
    crude = paper.effect_table().set_index("Feature")["Crude OR (95% CI)"]
    assert list(crude.index[crude.str.endswith("†")]) == ["town=t011"]
    assert "Alone, “town” is fitted with Firth's method. †" in paper.effect_caption
    assert paper.effect_caption.endswith("all others are Wald's.")  # such as x's crude interval


def test_a_zero_one_column_has_two_rows_in_the_paper_table():
    table = pd.DataFrame({"smoke": [0] * 30 + [1] * 20, "y": [1] * 5 + [0] * 25 + [1, 0] * 10})
    rows = paper_view(experiment_on_table(table)).effect_table().to_numpy().tolist()
    assert [row[:3] for row in rows] == [["smoke=0", 30, 5], ["smoke=1", 20, 10]]
    assert rows[0][3] == "reference"
    assert rows[1][3].startswith("5.00")


def test_importance_is_the_standard_deviation_of_each_features_contribution():
    by_term = X * statsmodels_fit(X).params
    by_feature = [by_term.age, by_term.income, by_term["city=Oslo"] + by_term["city=Rome"]]
    importances = ExplanationView(experiment_on_customers()).importances
    assert importances == pytest.approx(np.std(by_feature, axis=1))


def test_a_category_with_many_levels_is_folded_away_and_nothing_is_lost():
    explanation = ExplanationView(experiment_on_table(towns(600, 12)))
    remaining, folded = explanation.split_off_folded_features(explanation.coefficient_table())
    assert list(remaining.Term) == ["intercept", "x"]
    assert len(folded[1]) == 12
    rejoined = pd.concat([remaining, folded[1]])
    pd.testing.assert_frame_equal(rejoined, explanation.coefficient_table())
    assert [statement.label for statement in explanation.leading_statements] == ["x (per 1)"]


def test_a_few_whole_numbers_can_become_categories_and_numbers_again():
    table = CUSTOMERS.assign(rank=np.arange(300) % 4)
    experiment = experiment_on_table(table, target="churn", features=["age", "rank"])
    for kind in ("category", "number"):
        (action,) = ExplanationView(experiment).change_kind_actions.values()
        experiment = experiment.with_settings(**changes_for_action(experiment.settings, action))
        assert experiment.data.dataset.features[1].kind == kind


def test_an_interval_across_zero_says_which_end_is_which():
    table = CUSTOMERS.assign(noise=np.random.default_rng(1).normal(size=300))
    low, high = sm.OLS.from_formula("spend ~ noise", table).fit().conf_int().loc["noise"]
    experiment = experiment_on_table(table, target="spend", features=["noise"])
    (statement,) = ExplanationView(experiment).statements
    ends = re.search(r"interval (\S+) lower to (\S+) higher", str(statement.sentence)).groups()
    assert list(map(float, ends)) == pytest.approx([-low, high], rel=0.01)


def test_an_effect_that_depends_on_a_category_is_given_and_drawn_at_each_level():
    experiment = experiment_on_customers(interactions=[("age", "city")])
    explanation = ExplanationView(experiment)
    label = "age (per 1), at city = Rome"
    (effect,) = (statement for statement in explanation.statements if statement.label == label)
    expected = statsmodels_fit(X_WITH_INTERACTION).t_test("age + rome").conf_int()[0]
    assert [effect.low, effect.high] == pytest.approx(expected)

    table = PaperView(explanation).effect_table().set_index("Feature")
    in_rome = CUSTOMERS[CUSTOMERS.city == "Rome"]
    assert list(table.loc[label][:3]) == [len(in_rome), sum(in_rome.churn == "yes"), "–"]
    assert list(table.loc["age (per 1)", ["n", "Adjusted OR (95% CI)"]]) == [300, "–"]

    curves = NonlinearityView(explanation)
    names = {trace.get("name") for trace in curves.curve_chart(0).figure["data"]}
    assert {"city = Lyon", "city = Oslo", "city = Rome"} < names
    assert "is for age = " in curves.curve_chart(2).caption
    assert "centred" in ChecksView(experiment).tables()["inflation"].caption


def test_an_intercept_that_was_not_fitted_is_not_tested():
    experiment = experiment_on_customers("spend", features=["age"], intercept=False)
    explanation = ExplanationView(experiment)
    assert explanation.coefficient_table().iloc[0, 2:].isna().all()
    assert "not through zero" in str(explanation.warnings[0])
    reference = sm.OLS(CUSTOMERS.spend, CUSTOMERS.age).fit()
    unscaled = ExplanationView(experiment.with_settings(scaling="none")).coefficient_table()
    assert list(unscaled.iloc[1, 1:3]) == pytest.approx([reference.params.age, reference.bse.age])


def test_a_penalised_paper_table_has_no_adjusted_intervals():
    paper = paper_view(experiment_on_customers(l2=1))
    assert list(paper.effect_table())[-3:] == ["Crude OR (95% CI)", "Crude p", "Adjusted OR"]
    assert "adjusted effects are penalised" in paper.effect_caption
