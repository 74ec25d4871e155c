"""Tests whether a numeric feature's effect is linear, by comparing a line with a cubic spline."""

from dataclasses import replace

import numpy as np

from logreg.analysis.inference import HypothesisTest, covariance_matrix, drop_terms_test
from logreg.common import progress
from logreg.common.errors import ignoring_user_errors
from logreg.common.limits import Limits
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.encoding.bases import MIN_KNOTS
from logreg.encoding.learn import choose_knots
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FinalFit, FitMethod
from logreg.settings import FinalSettings

# A number with at most this many distinct values is better treated as a category.
MAX_CATEGORY_LIKE_VALUES = 4


def can_have_spline(dataset: Dataset, feature_index: int) -> bool:
    """Return whether the feature is numeric and has enough distinct values for a spline."""
    if dataset.features[feature_index].levels:
        return False
    if distinct_values_if_few(dataset.column(feature_index), MAX_CATEGORY_LIKE_VALUES) is not None:
        return False
    return len(choose_knots(dataset, feature_index)) >= MIN_KNOTS


def nonlinearity_tests(
    fit: FinalFit, dataset: Dataset, settings: FinalSettings, limits: Limits, features: list[int]
) -> dict[int, HypothesisTest]:
    """Test, for each of these features, whether the nonlinear terms of its spline are all zero.

    If a feature has no spline in `fit`, the model is refitted with one. The result goes by feature
    index, and leaves out the features that cannot be tested.
    """
    tests = {}
    for feature_index in progress.track(features):
        spline_fit: FinalFit | None = fit
        if feature_index not in fit.model.encoding.splines:
            spline_fit = _refit_with_spline(dataset, settings, limits, feature_index)
        if spline_fit is None or spline_fit.method is FitMethod.PENALISED:
            continue
        if terms := spline_fit.model.encoding.nonlinear_terms(feature_index):
            test = drop_terms_test(spline_fit, covariance_matrix(spline_fit), terms)
            if not np.isnan(test.p_value):
                tests[feature_index] = test
    return tests


def _refit_with_spline(
    dataset: Dataset, settings: FinalSettings, limits: Limits, feature_index: int
) -> FinalFit | None:
    """Fit the final model with a spline added for this feature, or return None if it cannot be."""
    if not can_have_spline(dataset, feature_index):
        return None
    splines = (*settings.splines, dataset.features[feature_index].name)
    with ignoring_user_errors():  # the two extra terms may exceed a limit
        return fit_final_model(dataset, replace(settings, splines=splines), limits)
    return None
