"""How sure the final fit is: standard errors, tests and intervals, as R's glm and lm give them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np
from scipy import sparse, stats

from logreg.analysis.firth import PenalisedLikelihood, Point
from logreg.analysis.information import free_weights, inverse_information
from logreg.core import Array, Problem, scores, solve
from logreg.core.progress import Tick
from logreg.model.fitted import FinalFit

MOST_PROFILE_WORK = 2e10


@dataclass(frozen=True, eq=False)
class Estimates:
    """Linear combinations of the weights: a row each, and a column per class beyond the first.

    A penalised fit has only values; the rest is NaN.
    """

    value: Array
    error: Array
    statistic: Array  # z or t
    p: Array
    low: Array
    high: Array

    def at(self, row: int, column: int) -> list[float]:
        """One estimate's figures, in the order above."""
        return [float(getattr(self, each.name)[row, column]) for each in fields(self)]


@dataclass(frozen=True)
class Test:
    """A likelihood-ratio χ² test, or an F test for a linear model."""

    statistic: float
    freedom: int
    p: float


@dataclass(frozen=True)
class Likelihood:
    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    r2: float  # McFadden's for classes


def residual_freedom(problem: Problem) -> int:
    return len(problem.y) - len(free_weights(problem))


def covariance(fit: FinalFit) -> Array:
    """Of θ's differences from the first class, class by class. NaN for a penalised fit."""
    problem, theta = fit.problem, fit.model.theta
    if fit.method == "penalised":
        return np.broadcast_to(np.nan, (fit.model.differences.size,) * 2)
    return dispersion(fit) * inverse_information(problem, theta)


def dispersion(fit: FinalFit) -> float:
    """The variance of a linear model's errors; 1 for classes."""
    if fit.model.target.task != "linear":
        return 1.0
    freedom = residual_freedom(fit.problem)
    return 2 * fit.cost * len(fit.problem.y) / freedom if freedom > 0 else np.nan


def critical_value(fit: FinalFit) -> float:
    """The standard errors in half a 95% interval."""
    return float(_distribution(fit).ppf(0.975))


def wald(fit: FinalFit, covariance: Array, contrasts: Array | sparse.csr_array) -> Estimates:
    """`contrasts @ θ`, with tests and intervals from its standard errors."""
    rows, theta = sparse.csr_array(contrasts), fit.model.differences
    value, size = np.asarray(rows @ theta), len(theta)
    blocks = [covariance[at : at + size, at : at + size] for at in range(0, theta.size, size)]
    variances = np.array([rows.multiply(rows @ block) @ np.ones((size, 1)) for block in blocks])
    error = np.sqrt(np.maximum(variances[:, :, 0].T, 0))
    statistic = value / np.where(error > 0, error, np.nan)
    half = critical_value(fit) * error
    p = 2 * _distribution(fit).sf(np.abs(statistic))
    return Estimates(value, error, statistic, p, value - half, value + half)


def is_profiled(fit: FinalFit) -> bool:
    """Every term needs dozens of refits, which past this size would take hours."""
    rows, terms = fit.problem.X.shape
    return fit.method == "firth" and rows * terms**3 <= MOST_PROFILE_WORK


def estimate(
    fit: FinalFit,
    covariance: Array,
    contrasts: Array | sparse.csr_array,
    tick: Tick,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Estimates:
    """As `wald`, except that Firth's intervals and p-values come from the profile likelihood."""
    result = wald(fit, covariance, contrasts)
    if not is_profiled(fit):
        return result
    likelihood, top = _firth_top(fit, tick)
    rows = sparse.csr_array(contrasts).toarray()[:, free_weights(fit.problem)]
    for at, contrast in enumerate(rows):
        on_progress(at / len(rows))
        if contrast.any():
            chi_squared = likelihood.ratio_statistic(top, contrast[None])
            result.statistic[at] = np.sign(result.value[at]) * np.sqrt(chi_squared) + 0.0
            result.p[at] = stats.chi2.sf(chi_squared, 1)
            result.low[at], result.high[at] = (likelihood.bound(top, contrast, s) for s in (-1, 1))
    return result


def likelihood(fit: FinalFit) -> Likelihood:
    problem, rows = fit.problem, len(fit.problem.y)
    deviance = _deviance(problem, fit.model.theta)
    null_deviance = _deviance(problem, _null_theta(problem))
    parameters = len(free_weights(problem))
    if fit.model.target.task == "linear":
        parameters += 1  # R counts the variance of the errors
        with np.errstate(divide="ignore"):
            log_likelihood = float(-rows / 2 * (np.log(2 * np.pi * deviance / rows) + 1))
    else:
        log_likelihood = -deviance / 2
    # A penalty leaves no plain count of parameters.
    size = np.nan if fit.method == "penalised" else parameters
    return Likelihood(
        log_likelihood,
        deviance,
        null_deviance,
        aic=2 * size - 2 * log_likelihood,
        bic=float(np.log(rows)) * size - 2 * log_likelihood,
        r2=1 - deviance / null_deviance,
    )


def drop_test(fit: FinalFit, terms: list[int], tick: Tick) -> Test:
    """Whether these columns of X, together, add anything to the others."""
    problem, theta = fit.problem, fit.model.theta
    freedom = len(terms) * fit.model.differences.shape[1]
    if fit.method == "firth":
        penalised, top = _firth_top(fit, tick)
        held = np.eye(len(top.at))[np.array(terms) + problem.intercept]
        gain = penalised.ratio_statistic(top, held)
    else:
        kept = np.delete(np.arange(problem.X.shape[1]), terms)
        smaller = replace(problem, X=problem.X.take(kept, axis=1))
        best = solve(smaller, on_progress=lambda _: tick()).theta if len(kept) else None
        without = _deviance(smaller, _null_theta(smaller) if best is None else best)
        gain = max(without - _deviance(problem, theta), 0.0)
    if fit.model.target.task == "linear":
        statistic = gain / freedom / (dispersion(fit) or np.nan)
        p = stats.f.sf(statistic, freedom, residual_freedom(problem))
        return Test(statistic, freedom, float(p))
    return Test(gain, freedom, float(stats.chi2.sf(gain, freedom)))


def _distribution(fit: FinalFit) -> "stats.distributions.rv_frozen":
    is_linear = fit.model.target.task == "linear"
    return stats.t(residual_freedom(fit.problem)) if is_linear else stats.norm()


def _deviance(problem: Problem, theta: Array) -> float:
    """−2ℓ for classes, and the sum of squared errors for a linear model."""
    return 2 * len(problem.y) * problem.loss.value(scores(problem.X, theta), problem.y)


def _null_theta(problem: Problem) -> Array:
    theta = problem.zeros()
    if problem.intercept and problem.loss.name == "linear":
        theta[0] = problem.y.mean()
    elif problem.intercept:
        logs = np.log(np.bincount(problem.y.astype(np.intp)))
        theta[0] = logs if problem.classes > 1 else logs[1] - logs[0]
    return theta


def _firth_top(fit: FinalFit, tick: Tick) -> tuple[PenalisedLikelihood, Point]:
    penalised = PenalisedLikelihood(fit.problem, tick)
    return penalised, penalised.evaluate(fit.model.theta[free_weights(fit.problem), 0])
