"""Tests the detection of separated classes, and the fit that is used when they are separated."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from logreg.fitting import separation
from logreg.model.fitted import FitMethod
from logreg.views.train.run_notes import run_notes
from tests.problems import problem_from_arrays
from tests.tables import (
    customers,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    towns,
)


def separating_terms(X, y, class_count=2):
    """Return the indices of the columns of X that `find_optimum` says separate the classes."""
    family = "logistic" if class_count == 2 else "multinomial"
    return separation.find_optimum(problem_from_arrays(X, y, family)).separating_terms


def classes_overlap(X, y, class_count):
    """Return whether the classes are not separated, by a method independent of logreg's.

    By Stiemke's theorem, they overlap exactly if some positive weights make the signed rows cancel.
    """
    unit = np.eye(class_count)
    signed_rows = [
        np.kron(unit[label] - unit[other_label], [1, *row])
        for row, label in zip(X, y, strict=True)
        for other_label in range(class_count)
        if other_label != label
    ]
    A = np.transpose(signed_rows)
    objective = np.zeros(len(signed_rows))
    return linprog(objective, A_eq=A, b_eq=np.zeros(len(A)), bounds=(1, None)).success


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 10**6), st.integers(10, 40), st.integers(1, 4), st.integers(2, 3))
def test_detection_agrees_with_the_dual_programme(seed, rows, columns, classes):
    rng = np.random.default_rng(seed)
    X = 1.0 * rng.integers(-2, 3, (rows, columns))  # whole numbers put rows on the boundary
    z = X @ rng.normal(size=(columns, classes)) + rng.gumbel(size=(rows, classes))
    y = z.argmax(axis=1)
    y[:classes] = range(classes)
    assert bool(separating_terms(X, y, classes)) == (not classes_overlap(X, y, classes))


def test_only_the_terms_that_separate_are_named():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    assert separating_terms(X, X[:, 1] + 2 * X[:, 4] > 0.3) == (1, 4)


def test_an_outlier_is_not_separation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.logistic(size=200) > 0
    X[0, 0], y[0] = 1e9, True
    assert separating_terms((X - X.mean(axis=0)) / X.std(axis=0), y) == ()


def test_an_ordinary_fit_never_reaches_the_linear_programme(monkeypatch):
    monkeypatch.setattr(separation, "linprog", pytest.fail)
    for target in ("churn", "tier"):
        assert experiment_on_customers(target).final_model.fit.method is FitMethod.MLE


@pytest.mark.parametrize(("level", "term"), [("Lyon", "city"), ("Rome", "city=Rome")])
def test_a_level_with_one_outcome_is_found_even_as_the_reference(level, term):
    table = customers()
    table.loc[table.city == level, "churn"] = "yes"
    fit = experiment_on_table(table, target="churn", features=("age", "city")).final_model.fit
    assert fit.method is FitMethod.FIRTH
    assert f"separated by “{term}”." in str(fit.notes[0])


def test_several_separated_classes_get_a_penalty():
    measures = ("bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g")
    experiment = experiment_on_sample("penguins", target="species", features=measures)
    assert experiment.final_model.fit.method is FitMethod.PENALISED
    assert experiment.final_model.fit.cost == pytest.approx(
        experiment.with_settings(l2=1, test_size=0).evaluation.baseline.cost
    )


def test_training_rows_can_separate_when_all_rows_do_not():
    table = pd.DataFrame({"x": np.arange(30) ** 1.1, "y": 1 * (np.arange(30) >= 15)})
    test_rows = experiment_on_table(table).data.split.test.cases.rows
    table.loc[test_rows, "x"] = table.x[test_rows].to_numpy()[::-1] + 0.5
    experiment = experiment_on_table(table)
    assert experiment.training.optimum.cost is None
    assert "no optimum" in str(run_notes(experiment)[0])
    assert experiment.final_model.fit.method is FitMethod.MLE


@pytest.mark.parametrize(("level", "term"), [("t000", "town"), ("t007", "town=t007")])
def test_a_coded_level_with_one_outcome_is_found_without_a_search(monkeypatch, level, term):
    monkeypatch.setattr(separation, "solve", pytest.fail)
    table = towns(900, 15)
    table.loc[table.town == level, "y"] = 1
    assert f"separated by “{term}”." in str(experiment_on_table(table).final_model.fit.notes[0])


def test_numbers_and_coded_levels_can_separate_together():
    table = towns(900, 15)
    table["y"] = 1 * (table.x > table.town.str[1:].astype(int) / 15 - 0.5)
    assert experiment_on_table(table, target="y").final_model.fit.is_separated
