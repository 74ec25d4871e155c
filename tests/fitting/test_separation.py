import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from scipy.stats import chi2

from logreg.fitting import profile_likelihood, separation
from logreg.fitting.profile_likelihood import ProfileLikelihood
from logreg.views.explain.explanation import ExplanationView
from logreg.views.summary import summary_as_json, summary_as_text
from logreg.views.train.run_notes import run_notes
from tests.problems import problem_from_arrays
from tests.tables import (
    coefficients,
    customers,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    towns,
)


def separating(X, y, classes=2):
    task = "logistic" if classes == 2 else "multinomial"
    return separation.find_optimum(problem_from_arrays(X, y, task)).separating_terms


def overlap_exists(X, y, classes):
    """Stiemke's alternative to separation: positive weights under which the signed rows cancel."""
    unit = np.eye(classes)
    signed = [
        np.kron(unit[label] - unit[rival], [1, *row])
        for row, label in zip(X, y, strict=True)
        for rival in range(classes)
        if rival != label
    ]
    A = np.transpose(signed)
    return linprog(np.zeros(len(signed)), A_eq=A, b_eq=np.zeros(len(A)), bounds=(1, None)).success


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 10**6), st.integers(10, 40), st.integers(1, 4), st.integers(2, 3))
def test_detection_agrees_with_the_dual_programme(seed, rows, columns, classes):
    random = np.random.default_rng(seed)
    X = 1.0 * random.integers(-2, 3, (rows, columns))  # whole numbers put rows on the boundary
    y = (X @ random.normal(size=(columns, classes)) + random.gumbel(size=(rows, classes))).argmax(
        axis=1
    )
    y[:classes] = range(classes)
    assert bool(separating(X, y, classes)) == (not overlap_exists(X, y, classes))


def test_only_the_terms_that_separate_are_named():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    assert separating(X, X[:, 1] + 2 * X[:, 4] > 0.3) == (1, 4)


def test_an_outlier_is_no_separation():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2))
    y = X[:, 0] + random.logistic(size=200) > 0
    X[0, 0], y[0] = 1e9, True
    assert separating((X - X.mean(axis=0)) / X.std(axis=0), y) == ()


def test_an_ordinary_fit_never_reaches_the_linear_programme(monkeypatch):
    monkeypatch.setattr(separation, "linprog", pytest.fail)
    assert [
        experiment_on_customers(target).final_model.fit.method for target in ("churn", "tier")
    ] == [
        "mle",
        "mle",
    ]


@pytest.mark.parametrize(("level", "named"), [("Lyon", "city"), ("Rome", "city=Rome")])
def test_a_level_with_one_outcome_is_found_even_as_the_reference(level, named):
    table = customers()
    table.loc[table.city == level, "churn"] = "yes"
    final = experiment_on_table(table, target="churn", features=("age", "city")).final_model.fit
    assert final.method == "firth"
    assert f"separated by “{named}”." in final.notes[0]


def test_several_separated_classes_get_a_penalty():
    measures = ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
    experiment = experiment_on_sample("penguins", target="species", features=measures)
    assert experiment.final_model.fit.method == "penalised"
    assert experiment.final_model.fit.cost == pytest.approx(
        experiment.with_settings(l2=1, test_size=0).evaluation.baseline.cost
    )


def test_training_rows_can_separate_when_all_rows_do_not():
    table = pd.DataFrame({"x": np.arange(30) ** 1.1, "y": 1 * (np.arange(30) >= 15)})
    test_rows = experiment_on_table(table).data.split[1].cases.rows
    table.loc[test_rows, "x"] = table.x[test_rows].to_numpy()[::-1] + 0.5
    experiment = experiment_on_table(table)
    assert experiment.training.optimum.cost is None
    assert "no optimum" in run_notes(experiment)[0]
    assert experiment.final_model.fit.method == "mle"


def test_firth_on_a_two_by_two_table_adds_a_half_to_each_cell():
    table = pd.DataFrame({"exposed": [0] * 10 + [1] * 6, "ill": [0] * 7 + [1] * 9})
    expected = {"intercept": np.log(3.5 / 7.5), "exposed": np.log(6.5 / 0.5 * 7.5 / 3.5)}
    assert coefficients(experiment_on_table(table).final_model.fit.model) == pytest.approx(expected)


def test_firths_intervals_and_p_values_come_from_the_profile():
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(30, 2)).round(2), columns=["a", "b"])
    table["y"] = 1 * (table.a + table.b / 3 > 0)
    A, outcomes = np.column_stack([np.ones(30), table.a, table.b]), table.y.to_numpy()

    def loss(beta):
        z = A @ beta
        weights = np.exp(-np.logaddexp(0, z) - np.logaddexp(0, -z))
        return (
            np.sum(np.logaddexp(0, z) - outcomes * z) - np.linalg.slogdet(A.T * weights @ A)[1] / 2
        )

    ours = ExplanationView(experiment_on_table(table)).coefficients
    best = minimize(loss, np.zeros(3), tol=1e-10)
    assert ours.value[:, 0] == pytest.approx(best.x, abs=1e-3)

    def drop(at, value):
        def held(rest):
            return loss(np.insert(rest, at, value))

        # On these rows the profile has two peaks, so one start would not do.
        starts = np.random.default_rng(0).normal(0, 8, (6, 2))
        lowest = min(minimize(held, each, method="Nelder-Mead", tol=1e-8).fun for each in starts)
        return 2 * (lowest - best.fun)

    for at in (1, 2):
        assert [drop(at, ours.low[at, 0]), drop(at, ours.high[at, 0])] == pytest.approx(
            [3.8415] * 2, abs=1e-3
        )
        assert ours.p_value[at, 0] == pytest.approx(chi2.sf(drop(at, 0), 1), rel=1e-3)


@pytest.mark.parametrize("reference", ["t000", "t039"])
def test_a_large_fit_profiles_the_terms_that_need_it(reference):
    explanation = ExplanationView(
        experiment_on_table(
            towns(6_000, 40, 2), references=[("town", reference)], unpooled=["town"]
        )
    )
    fit, ours = explanation.fit, explanation.coefficients
    marked = explanation.coefficient_table().set_index("Term").Interval
    assert (marked["x"], marked["town=t038"]) == ("Wald", "profile")
    assert marked["town=t005"] == ("profile" if reference == "t039" else "Wald")
    exact = ProfileLikelihood.from_fit(fit.problem, fit.model.theta)
    for at in np.flatnonzero(np.equal(ours.interval_methods, "profile"))[[0, -1]]:
        expected = exact.profile(fit.model.encoding.unscaling_matrix.toarray()[at])
        found = ours.statistic[at, 0] ** 2, ours.low[at, 0], ours.high[at, 0]
        assert found == pytest.approx(expected, rel=0.01, abs=0.01)


def test_nothing_is_profiled_unless_it_is_shown(monkeypatch):
    monkeypatch.setattr(ProfileLikelihood, "from_fit", pytest.fail)
    experiment = experiment_on_table(towns(600, 12, 1))
    assert (
        summary_as_json(experiment)["final"]["method"]
        == experiment.prediction.saved_model.method
        == "firth"
    )


@pytest.mark.parametrize(("level", "named"), [("t000", "town"), ("t007", "town=t007")])
def test_a_coded_level_with_one_outcome_is_found_without_a_search(monkeypatch, level, named):
    monkeypatch.setattr(separation, "solve", pytest.fail)
    table = towns(900, 15)
    table.loc[table.town == level, "y"] = 1
    assert f"separated by “{named}”." in experiment_on_table(table).final_model.fit.notes[0]


def test_numbers_and_coded_levels_can_separate_together():
    table = towns(900, 15)
    table["y"] = 1 * (table.x > table.town.str[1:].astype(int) / 15 - 0.5)
    assert experiment_on_table(table, target="y").final_model.fit.is_separated


def test_a_second_peak_in_one_rare_level_is_named_and_leaves_the_rest_their_errors():
    table = towns(2_000, 12, 1)
    table.loc[[10, 11], ["x", "town", "y"]] = [[4.0, "twofold", 1], [-4.0, "twofold", 0]]
    final = experiment_on_table(table).final_model.fit
    assert final.method == "firth"
    assert "coefficient of “town=twofold”:" in final.notes[1]


def test_a_term_that_goes_without_its_profile_is_marked(monkeypatch):
    for name in ("WORK_BUDGET", "WORK_BUDGET_PER_ROW"):
        monkeypatch.setattr(profile_likelihood, name, 0)
    text = summary_as_text(experiment_on_table(towns(600, 12, 1)))
    assert re.search(r"town=t011 .* rough", text)
    assert "for 1 term marked “rough”" in text
