"""Tests that the losses are correct for any score, and that every fit really uses them."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special
from sklearn.metrics import log_loss, mean_squared_error

from logreg.core import losses
from logreg.core.losses import CrossEntropy, LogLoss, SquaredError, sigmoid, softmax
from logreg.fitting.optimum import solve
from logreg.fitting.solver_registry import SOLVERS
from logreg.fitting.training import train
from tests.problems import random_problem

repeatable = settings(derandomize=True, deadline=None, max_examples=60, database=None)
any_finite = st.floats(allow_nan=False, allow_infinity=False)


def row_losses(loss, z, y):
    return loss.value(z, loss.predict(z), y)


@repeatable
@given(arrays(float, (4, 3), elements=any_finite))
def test_sigmoid_and_softmax_match_scipy_for_any_finite_score(z):
    np.testing.assert_allclose(sigmoid(z), special.expit(z), rtol=1e-14, atol=1e-300)
    with np.errstate(over="ignore"):
        expected = special.softmax(z, axis=1)
        np.testing.assert_allclose(softmax(z), expected, rtol=1e-14, atol=1e-300)


@repeatable
@given(arrays(float, (2, 3), elements=st.floats(-1e150, 1e150)))
def test_no_score_gives_nan_or_a_warning(z):
    for loss in (LogLoss(), CrossEntropy(), SquaredError()):
        assert (row_losses(loss, z, np.eye(3)[:2]) >= 0).all()


def test_losses_match_scikit_learn():
    z = np.random.default_rng(0).standard_normal((6, 3))
    labels = np.array([0, 1, 2, 2, 1, 0])
    first_z = z[:, :1]
    y = labels[:, None] % 2
    expected = log_loss(labels, special.softmax(z, axis=1))
    assert row_losses(CrossEntropy(), z, np.eye(3)[labels]).mean() == pytest.approx(expected)
    assert row_losses(LogLoss(), first_z, y).mean() == pytest.approx(
        log_loss(y, special.expit(first_z))
    )
    assert row_losses(SquaredError(), first_z, y).mean() == pytest.approx(
        mean_squared_error(y, first_z) / 2
    )


def test_a_confident_mistake_costs_its_score():
    assert row_losses(LogLoss(), np.array([[-5000.0]]), np.ones((1, 1))) == 5000


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("m", [128, 70_000])
def test_changing_sigmoid_changes_the_run(monkeypatch, solver, m):
    def theta_after_two_iterations():
        return train(random_problem(m=m), solver, None, iterations=2, batch_size=1_000).theta

    before = theta_after_two_iterations()
    monkeypatch.setattr(losses, "sigmoid", lambda z: special.expit(z / 2))
    assert not np.allclose(theta_after_two_iterations(), before, atol=1e-4)


def test_the_final_fit_calls_the_same_loss(monkeypatch):
    monkeypatch.setattr(LogLoss, "value", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        solve(random_problem(m=70_000))


def test_the_core_imports_no_library_but_numpy():
    code = "import sys, logreg.core.solvers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numpy" in loaded.split()
    assert not {"sklearn", "pandas", "scipy", "streamlit"} & set(loaded.split())
