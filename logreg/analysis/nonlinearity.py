"""Whether a number's effect is a straight line: a test of its spline's bends."""

from dataclasses import replace

import numpy as np

from logreg.analysis import inference
from logreg.analysis.inference import HypothesisTest
from logreg.common import progress
from logreg.common.errors import ignoring_user_errors
from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.bases import MIN_KNOTS
from logreg.encoding.learn import choose_knots
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit
from logreg.settings import FinalSettings

MOST_CODES = 4  # so few values are better taken as levels


def can_have_spline(dataset: Dataset, feature: int) -> bool:
    if dataset.features[feature].levels:
        return False
    has_many = distinct_values_if_few(dataset.column(feature), MOST_CODES) is None
    return has_many and len(choose_knots(dataset, feature)) >= MIN_KNOTS


def nonlinearity_tests(
    fit: FinalFit, dataset: Dataset, settings: FinalSettings, limits: Limits, features: list[int]
) -> dict[int, HypothesisTest]:
    """A feature with no spline is given one for the test. Those that have no test are left out."""
    found = {}
    for at in progress.track(features):
        bent = fit if at in fit.model.encoding.splines else _bent(dataset, settings, limits, at)
        if (
            bent
            and bent.method != "penalised"
            and (terms := bent.model.encoding.nonlinear_terms(at))
        ):
            found[at] = inference.drop_terms_test(bent, inference.covariance_matrix(bent), terms)
    return {at: test for at, test in found.items() if not np.isnan(test.p_value)}


def _bent(dataset: Dataset, settings: FinalSettings, limits: Limits, at: int) -> FinalFit | None:
    if not can_have_spline(dataset, at):
        return None
    splines = (*settings.splines, dataset.features[at].name)
    with ignoring_user_errors():  # two more terms may be past a limit
        return fit_final_model(dataset, replace(settings, splines=splines), limits)
    return None
