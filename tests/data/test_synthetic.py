"""The synthetic shapes have the size and difficulty promised, and never change."""

import io

import numpy as np
import pandas as pd
import pytest

from logreg.data.synthetic import generate_synthetic_csv
from logreg.settings import SPECS, ShapeSettings
from tests.tables import experiment_on_sample


@pytest.mark.parametrize(
    ("shape", "degree"), [("blobs", 1), ("xor", 2), ("rings", 2), ("moons", 3), ("spiral", 7)]
)
def test_a_shape_has_its_size_and_balance_and_needs_its_degree(shape, degree):
    experiment = experiment_on_sample(
        "draw", shape=shape, size=200, noise=0, balance=0.3, solver="newton"
    )
    assert (len(experiment.data.dataset.y), experiment.data.dataset.y.sum()) == (200, 60)
    assert experiment.with_settings(degree=degree).evaluation.run_score.train == 1
    assert degree == 1 or experiment.evaluation.run_score.train < 0.95


def test_synthetic_rows_never_change():
    """Links and projects hold only the settings, so those must always give the same rows."""
    shapes = [shape for shape in SPECS["shape"].choices if "empty" not in shape]
    sources = [generate_synthetic_csv(ShapeSettings(shape)) for shape in shapes]
    sums = [np.abs(pd.read_csv(io.BytesIO(source.data)).to_numpy()).sum() for source in sources]
    assert sums == pytest.approx(
        [165.154, 214.978, 183.213, 182.553, 180.589, 122.442, 131.294], abs=0.01
    )
