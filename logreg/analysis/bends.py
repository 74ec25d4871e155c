"""Whether a number's effect is a straight line: a test of its spline's bends."""

from dataclasses import replace

import numpy as np

from logreg import pipeline
from logreg.analysis import inference
from logreg.analysis.inference import Test
from logreg.data.bases import FEWEST_KNOTS
from logreg.data.dataset import Dataset
from logreg.data.hints import few_values
from logreg.data.terms import knots_of
from logreg.errors import unless_refused
from logreg.fitting import progress
from logreg.limits import Limits
from logreg.model.fitted import FinalFit
from logreg.settings import FinalSettings

MOST_CODES = 4  # so few values are better taken as levels


def can_bend(dataset: Dataset, feature: int) -> bool:
    if dataset.features[feature].levels:
        return False
    has_many = few_values(dataset.column(feature), MOST_CODES) is None
    return has_many and len(knots_of(dataset, feature)) >= FEWEST_KNOTS


def bend_tests(
    fit: FinalFit, dataset: Dataset, settings: FinalSettings, limits: Limits, features: list[int]
) -> dict[int, Test]:
    """A feature with no spline is given one for the test. Those that have no test are left out."""
    found = {}
    for at in progress.each(features):
        bent = fit if at in fit.model.encoding.splines else _bent(dataset, settings, limits, at)
        if (
            bent
            and bent.method != "penalised"
            and (terms := bent.model.encoding.nonlinear_terms(at))
        ):
            found[at] = inference.drop_test(bent, inference.covariance(bent), terms)
    return {at: test for at, test in found.items() if not np.isnan(test.p_value)}


def _bent(dataset: Dataset, settings: FinalSettings, limits: Limits, at: int) -> FinalFit | None:
    if not can_bend(dataset, at):
        return None
    splines = (*settings.splines, dataset.features[at].name)
    with unless_refused():  # two more terms may be past a limit
        return pipeline.final_fit(dataset, replace(settings, splines=splines), limits)
    return None
