"""Which features a first slice should show."""

import numpy as np

from logreg import pipeline
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.fitting.optimum import solve
from logreg.limits import Limits
from logreg.settings import ColumnSettings, TermSettings


def rank_features(train: Dataset, settings: ColumnSettings, limits: Limits) -> list[str]:
    """By how far each moves the scores, in a fit of its own: no slider may swap the axes."""
    encoded = pipeline.encode(train, None, TermSettings(**vars(settings)), True, limits)
    problem, encoding = pipeline.pose(train, encoded.train_X, Penalty(1.0)), encoded.encoding
    problem = pipeline.sampled(problem) if pipeline.is_large(train) else problem
    theta = solve(problem, tol=1e-6).theta
    owners = np.array([-1, *(min(term.feature_indices) for term in encoding.terms)])
    spreads = {
        feature.name: problem.weights @ (problem.X @ (theta * (owners == at)[:, None])) ** 2
        for at, feature in enumerate(encoding.features)
    }
    return sorted(spreads, key=lambda name: -spreads[name].sum())
