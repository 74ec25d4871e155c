"""Cross-validates the whole fitting procedure, and chooses the L2 penalty λ by cross-validation."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from logreg.analysis.metrics import (
    Metrics,
    compute_metrics,
    compute_null_metrics,
    wilson_interval,
    with_normal_interval,
)
from logreg.analysis.threshold import choose_final_threshold
from logreg.common import progress
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.splits import make_folds
from logreg.encoding.problem import encode, make_problem
from logreg.fitting.families import Metric
from logreg.fitting.optimum import solve
from logreg.model.final_fit import fit_final_model
from logreg.model.fitted import FitMethod, MethodUsed
from logreg.settings import FinalSettings, TermSettings, ThresholdSettings

# 30,000, 10,000, 3,000, ... 0.001. With the strongest first, each optimum is a good starting point
# for the next.
L2_CANDIDATES = tuple(float(f"{digit}e{power}") for power in range(4, -4, -1) for digit in (3, 1))


class FallbackFit(NamedTuple):
    """Why a fold had no unique maximum-likelihood estimate, and the method used instead."""

    is_separated: bool  # if not, the fold had more terms than rows
    method_used: MethodUsed


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The results of k-fold cross-validation.

    Attributes:
        model_metrics: The model's value of each metric, in every fold where it is defined.
        null_metrics: The same for the null model, which ignores the features.
        intervals: Approximate confidence intervals for the mean accuracy and the mean AUC.
        fallback_fits: The number of folds that needed each kind of fallback.
    """

    model_metrics: dict[Metric, Array]
    null_metrics: dict[Metric, Array]
    intervals: dict[Metric, tuple[float, float]]
    fallback_fits: Counter[FallbackFit]


@dataclass(frozen=True, eq=False)
class L2Search:
    """Candidate values of λ, and the mean held-out loss at each."""

    candidates: Array
    losses: Array

    @property
    def best(self) -> float:
        """The λ with the lowest loss."""
        return float(self.candidates[self.losses.argmin()])


def cross_validate(
    dataset: Dataset,
    settings: FinalSettings,
    threshold_settings: ThresholdSettings,
    fold_count: int,
    seed: int,
    limits: Limits,
) -> CrossValidation:
    """Run k-fold cross-validation of the final fit.

    The encoding, the weights and the threshold are all learned again for each fold, from that
    fold's training rows alone.
    """
    model_metrics, null_metrics = [], []
    fallback_fits = Counter[FallbackFit]()
    folds = make_folds(dataset, fold_count, seed)
    for train, test in progress.track(folds):
        fit = fit_final_model(train, settings, limits)
        encoding = fit.model.encoding
        eval_set = make_problem(test, encoding.design_matrix(encoding.feature_values(test)))
        threshold = choose_final_threshold(fit, threshold_settings)
        model_metrics.append(compute_metrics(eval_set, eval_set.scores(fit.model.theta), threshold))
        null_metrics.append(compute_null_metrics(fit.problem, eval_set))
        if fit.is_separated or (fit.has_more_terms_than_rows and fit.method is FitMethod.PENALISED):
            fallback_fits[FallbackFit(fit.is_separated, fit.method_used)] += 1
    folds_per_group = _mean_folds_per_group([test for _, test in folds])
    return CrossValidation(
        model_metrics=_values_by_metric(model_metrics),
        null_metrics=_values_by_metric(null_metrics),
        intervals=_intervals_of_means(model_metrics, folds_per_group),
        fallback_fits=fallback_fits,
    )


def _mean_folds_per_group(test_sets: list[Dataset]) -> float:
    """Return the mean number of test sets that a group appears in, or 1 if there are no groups.

    It exceeds 1 only when the folds follow time, and so test the same group repeatedly.
    """
    groups = [np.unique(test.cases.groups) for test in test_sets if test.cases.groups is not None]
    if not groups:
        return 1.0
    return sum(map(len, groups)) / len(np.unique(np.concatenate(groups)))


def _values_by_metric(folds: list[Metrics]) -> dict[Metric, Array]:
    """Return each metric's finite values across the folds.

    A fold of whole groups or periods may hold only one class, and then it has no AUC.
    """
    by_metric = {metric: np.array([fold[metric].value for fold in folds]) for metric in folds[0]}
    return {metric: values[np.isfinite(values)] for metric, values in by_metric.items()}


def _intervals_of_means(
    folds: list[Metrics], folds_per_group: float
) -> dict[Metric, tuple[float, float]]:
    """Return confidence intervals for the mean accuracy and the mean AUC, where those exist.

    At worst, testing a group again adds no information. So the sample size is divided by
    `folds_per_group`.
    """
    values = _values_by_metric(folds)
    intervals = {}
    if Metric.ACCURACY in values:
        total_cases = sum(fold[Metric.ACCURACY].effective_cases for fold in folds)
        cases = np.array(total_cases / folds_per_group)
        low, high = wilson_interval(values[Metric.ACCURACY].mean() * cases, cases)
        intervals[Metric.ACCURACY] = float(low), float(high)
    if Metric.AUC in values and len(values[Metric.AUC]):
        aucs = values[Metric.AUC]
        fold_errors = [fold[Metric.AUC].standard_error for fold in folds]
        standard_error = float(np.linalg.norm(fold_errors) / len(aucs)) * folds_per_group**0.5
        mean_auc = with_normal_interval(float(aucs.mean()), standard_error)
        intervals[Metric.AUC] = mean_auc.low, mean_auc.high
    return intervals


def search_l2(
    dataset: Dataset, settings: TermSettings, l1: float, fold_count: int, seed: int, limits: Limits
) -> L2Search:
    """Return the cross-validated loss of each λ in `L2_CANDIDATES`, with the L1 penalty fixed."""
    total_losses = np.zeros(len(L2_CANDIDATES))
    total_cases = 0.0
    for train, test in progress.track(make_folds(dataset, fold_count, seed)):
        encoded = encode(train, test, settings, is_penalised=True, limits=limits, order="F")
        problem = make_problem(train, encoded.train_X)
        eval_set = make_problem(test, encoded.test_X)
        total_cases += eval_set.m
        theta = None
        for index, l2 in enumerate(L2_CANDIDATES):
            theta = solve(replace(problem, penalty=Penalty(l2, l1)), start=theta).theta
            total_losses[index] += eval_set.cost(theta) * eval_set.m
    return L2Search(np.array(L2_CANDIDATES), total_losses / total_cases)
