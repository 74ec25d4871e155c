"""Cross-validation of the final fit's recipe, and the choice of λ by it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from logreg import stages
from logreg.analysis.metrics import around, measure, measure_guess, wilson
from logreg.analysis.threshold import threshold_for
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset, Rows
from logreg.errors import UserError
from logreg.fitting import progress
from logreg.fitting.optimum import solve
from logreg.limits import Limits
from logreg.settings import Settings
from logreg.wording import counted

# Strongest first: each optimum is then a good start for the next.
L2_CANDIDATES = tuple(float(f"{d}e{p}") for p in range(4, -4, -1) for d in (3, 1))


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each measure in every fold, for the model and for guessing."""

    model: dict[str, Array]
    guess: dict[str, Array]
    intervals: dict[str, tuple[float, float]]  # 95%, for the means of accuracy and AUC
    separated: Counter[str]  # the folds whose classes separated, by the method that they took


@dataclass(frozen=True, eq=False)
class L2Search:
    candidates: Array
    losses: Array  # the mean held-out loss at each

    @property
    def best(self) -> float:
        return float(self.candidates[self.losses.argmin()])


def cross_validate(dataset: Dataset, settings: Settings, limits: Limits) -> CrossValidation:
    """Each fold learns its own encoding, final fit and threshold from the other folds."""
    model, guess, separated = [], [], Counter[str]()
    for fitted, held in progress.each(_folds(dataset, np.arange(len(dataset.y)), settings)):
        fit = stages.final_fit(dataset, fitted, settings, limits)
        theta, X = fit.model.theta, fit.model.encoding.design(dataset.values[held])
        judged = stages.pose(dataset.target, X, dataset.y[held])
        threshold = threshold_for(fit.problem, theta, settings)
        model.append(measure(judged, judged.scores(theta), threshold))
        guess.append(measure_guess(fit.problem, judged))
        separated.update([fit.method_name] * fit.separated)
    ours, guessed = (
        {name: np.array([fold[name].value for fold in folds]) for name in folds[0]}
        for folds in (model, guess)
    )
    intervals = {}
    if "Accuracy" in ours:
        rows = np.array(float(len(dataset.y)))
        low, high = wilson(ours["Accuracy"].mean() * rows, rows)
        intervals["Accuracy"] = float(low), float(high)
    if "AUC" in ours:
        error = np.linalg.norm([fold["AUC"].error for fold in model]) / len(model)
        auc = around(float(ours["AUC"].mean()), float(error))
        intervals["AUC"] = auc.low, auc.high
    return CrossValidation(ours, guessed, intervals, separated)


def choose_l2(dataset: Dataset, rows: Rows, settings: Settings, limits: Limits) -> L2Search:
    """The held-out loss of each candidate λ, by cross-validation within `rows` alone."""
    losses = np.zeros(len(L2_CANDIDATES))
    for fitted, held in progress.each(_folds(dataset, rows, settings)):
        encoded = stages.encode(dataset, fitted, held, replace(settings, l2=1), limits)
        problem = stages.pose(dataset.target, encoded.train_X, dataset.y[fitted])
        judged, theta = stages.pose(dataset.target, encoded.test_X, dataset.y[held]), None
        for at, l2 in enumerate(L2_CANDIDATES):
            theta = solve(replace(problem, penalty=Penalty(l2, settings.l1)), start=theta).theta
            losses[at] += judged.cost(theta) * judged.m
    return L2Search(np.array(L2_CANDIDATES), losses / len(rows))


def _folds(dataset: Dataset, rows: Rows, settings: Settings) -> list[tuple[Rows, Rows]]:
    y, classes = dataset.y[rows], dataset.target.classes
    if classes:
        sizes = np.bincount(y.astype(np.intp))
        if sizes.min() < settings.folds:
            raise UserError(
                f"The class “{classes[sizes.argmin()]}” has {counted(sizes.min(), 'row')}, too few "
                f"for {settings.folds} folds. Use fewer folds."
            )
    elif len(rows) < 2 * settings.folds:
        raise UserError(f"{counted(len(rows), 'row')} are too few for {settings.folds} folds.")
    splitter = StratifiedKFold if classes else KFold
    folds = splitter(settings.folds, shuffle=True, random_state=settings.seed).split(rows, y)
    return [(rows[fitted], rows[held]) for fitted, held in folds]
