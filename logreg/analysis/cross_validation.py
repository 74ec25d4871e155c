"""Cross-validation of the final fit's recipe, and the choice of λ by it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.metrics import (
    Metric,
    MetricValue,
    compute_metrics,
    compute_null_metrics,
    wilson_interval,
    with_normal_interval,
)
from logreg.analysis.threshold import choose_threshold
from logreg.common import progress
from logreg.common.limits import Limits
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.data.splits import make_folds
from logreg.encoding.problem import encode, make_problem
from logreg.fitting.optimum import solve
from logreg.model.final_fit import fit_final_model
from logreg.settings import FinalSettings, TermSettings, ThresholdSettings

# Strongest first: each optimum is then a good start for the next.
L2_CANDIDATES = tuple(float(f"{d}e{p}") for p in range(4, -4, -1) for d in (3, 1))


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each measure in every fold that has it, for the model and for guessing."""

    model_metrics: dict[Metric, Array]
    null_metrics: dict[Metric, Array]
    intervals: dict[Metric, tuple[float, float]]  # 95%, for the means of accuracy and AUC
    fallback_fits: Counter[
        tuple[bool, str]
    ]  # folds with no plain optimum, by separation and method


@dataclass(frozen=True, eq=False)
class L2Search:
    candidates: Array
    losses: Array  # the mean held-out loss at each

    @property
    def best(self) -> float:
        return float(self.candidates[self.losses.argmin()])


def cross_validate(
    dataset: Dataset,
    settings: FinalSettings,
    thresholds: ThresholdSettings,
    count: int,
    seed: int,
    limits: Limits,
) -> CrossValidation:
    """Each fold learns its own encoding, final fit and threshold from the other folds."""
    model, guess, stand_ins = [], [], Counter[tuple[bool, str]]()
    pairs = make_folds(dataset, count, seed)
    for fitted, held in progress.track(pairs):
        fit = fit_final_model(fitted, settings, limits)
        theta, encoding = fit.model.theta, fit.model.encoding
        judged = make_problem(held, encoding.design_matrix(encoding.feature_values(held)))
        threshold = choose_threshold(fit.problem, theta, thresholds)
        model.append(compute_metrics(judged, judged.scores(theta), threshold))
        guess.append(compute_null_metrics(fit.problem, judged))
        if fit.is_separated or (fit.has_more_terms_than_rows and fit.method == "penalised"):
            stand_ins[fit.is_separated, fit.method_label] += 1
    ours = _by_measure(model)
    intervals, overlap = {}, _folds_per_group([held for _, held in pairs])
    if Metric.ACCURACY in ours:
        cases = np.array(sum(fold[Metric.ACCURACY].effective_cases for fold in model) / overlap)
        low, high = wilson_interval(ours[Metric.ACCURACY].mean() * cases, cases)
        intervals[Metric.ACCURACY] = float(low), float(high)
    if Metric.AUC in ours and len(ours[Metric.AUC]):
        error = np.linalg.norm([fold[Metric.AUC].standard_error for fold in model]) / len(
            ours[Metric.AUC]
        )
        auc = with_normal_interval(float(ours[Metric.AUC].mean()), float(error) * overlap**0.5)
        intervals[Metric.AUC] = auc.low, auc.high
    return CrossValidation(ours, _by_measure(guess), intervals, stand_ins)


def _folds_per_group(held: list[Dataset]) -> float:
    """Folds by time may judge a group again and again. At worst, that tells nothing new."""
    groups = [np.unique(part.cases.groups) for part in held if part.cases.groups is not None]
    return sum(map(len, groups)) / len(np.unique(np.concatenate(groups))) if groups else 1.0


def _by_measure(results: list[dict[Metric, MetricValue]]) -> dict[Metric, Array]:
    """Whole groups or periods may hold one class alone, and so have no AUC."""
    values = {name: np.array([fold[name].value for fold in results]) for name in results[0]}
    return {name: each[np.isfinite(each)] for name, each in values.items()}


def search_l2(
    dataset: Dataset, settings: TermSettings, l1: float, count: int, seed: int, limits: Limits
) -> L2Search:
    """The held-out loss of each candidate λ, by cross-validation."""
    losses, total = np.zeros(len(L2_CANDIDATES)), 0.0
    for fitted, held in progress.track(make_folds(dataset, count, seed)):
        encoded = encode(fitted, held, settings, True, limits, "F")
        problem, judged = (
            make_problem(fitted, encoded.train_X),
            make_problem(held, encoded.test_X),
        )
        theta, total = None, total + judged.m
        for at, l2 in enumerate(L2_CANDIDATES):
            theta = solve(replace(problem, penalty=Penalty(l2, l1)), start=theta).theta
            losses[at] += judged.cost(theta) * judged.m
    return L2Search(np.array(L2_CANDIDATES), losses / total)
