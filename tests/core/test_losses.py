import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import special
from sklearn.metrics import log_loss, mean_squared_error

from logreg.core import LOSSES, scores, sigmoid, softmax

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
any_finite = st.floats(allow_nan=False, allow_infinity=False)


def test_scores_add_the_first_row_as_intercept():
    assert scores(np.array([[1.0, 2.0]]), np.array([[10.0], [3.0], [-1.0]])).tolist() == [[11]]


@seeded
@given(arrays(float, (4, 3), elements=any_finite))
def test_hypotheses_match_scipy_for_any_finite_score(z):
    np.testing.assert_allclose(sigmoid(z), special.expit(z), rtol=1e-14, atol=1e-300)
    with np.errstate(over="ignore"):
        expected = special.softmax(z, axis=1)
    np.testing.assert_allclose(softmax(z), expected, rtol=1e-14, atol=1e-300)


@seeded
@given(arrays(float, (2, 3), elements=any_finite), st.sampled_from(list(LOSSES)))
def test_no_finite_score_gives_nan_or_a_warning(z, name):
    assert LOSSES[name].value(z if name == "multinomial" else z[:, :1], np.array([0.0, 1.0])) >= 0


def test_losses_match_scikit_learn():
    z = np.random.default_rng(0).standard_normal((6, 3))
    y = np.array([0.0, 1, 2, 2, 1, 0])
    first = z[:, :1]
    assert LOSSES["multinomial"].value(z, y) == pytest.approx(log_loss(y, softmax(z)))
    assert LOSSES["logistic"].value(first, y % 2) == pytest.approx(log_loss(y % 2, sigmoid(first)))
    assert LOSSES["linear"].value(first, y) == pytest.approx(mean_squared_error(y, first) / 2)


def test_a_confident_mistake_costs_its_score():
    assert LOSSES["logistic"].value(np.array([[-5000.0]]), np.ones(1)) == 5000


def test_the_core_loads_numpy_alone():
    code = "import sys, logreg.core; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "numpy" in loaded.split()
    assert not {"sklearn", "pandas", "scipy", "streamlit"} & set(loaded.split())
