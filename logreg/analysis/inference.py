"""How sure the final fit is: standard errors, tests and intervals, as R's glm and lm give them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import Enum, auto

import numpy as np
from scipy import sparse, stats

from logreg.common import progress
from logreg.core import Array
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import Clusters
from logreg.fitting.design_matrix import IntArray
from logreg.fitting.information import free_parameter_indices, inverse_information
from logreg.fitting.optimum import solve
from logreg.fitting.profile_likelihood import ProfileLikelihood, profile_contrasts
from logreg.model.fitted import FinalFit


class IntervalMethod(Enum):
    """How a confidence interval and its p-value were computed."""

    WALD = auto()
    PROFILE = auto()  # from the profile of Firth's penalised likelihood
    WALD_FALLBACK = auto()  # Wald's, because a profile was needed but could not be computed


WALD, PROFILE, ROUGH = IntervalMethod


@dataclass(frozen=True, eq=False)
class Estimates:
    """Linear combinations of the weights: a row each, and a column per class beyond the first.

    A penalised fit has only values; the rest is NaN.
    """

    value: Array
    standard_error: Array
    statistic: Array  # z or t
    p_value: Array
    low: Array
    high: Array
    interval_methods: list[IntervalMethod]  # by row: where the last four come from

    def entry(self, row: int, column: int) -> list[float]:
        """One estimate's figures, in the order above."""
        return [float(getattr(self, each.name)[row, column]) for each in fields(self)[:-1]]


@dataclass(frozen=True)
class HypothesisTest:
    """A χ² test, or an F test for a linear model."""

    statistic: float
    degrees_of_freedom: int
    p_value: float


@dataclass(frozen=True)
class FitStatistics:
    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    r2: float  # McFadden's for classes


def residual_degrees_of_freedom(problem: BlockedProblem) -> float:
    return problem.m - len(free_parameter_indices(problem))


def covariance_matrix(fit: FinalFit) -> Array:
    """Of θ's differences from the first class, class by class. NaN for a penalised fit."""
    problem, theta = fit.problem, fit.model.theta
    if fit.method == "penalised":
        return np.broadcast_to(np.nan, (fit.model.relative_theta.size,) * 2)
    bread: Array = inverse_information(problem, theta)
    if problem.clusters is None:
        return dispersion(fit) * bread
    sandwich: Array = bread @ _meat(problem, problem.clusters, theta) @ bread
    return _no_narrower(sandwich, bread) if fit.method == "firth" else sandwich


def _meat(problem: BlockedProblem, clusters: Clusters, theta: Array) -> Array:
    """The spread of the clusters' gradients, with the corrections of R's `sandwich::vcovCL`."""
    slopes = problem.weights[:, None] * problem.loss.gradient(problem.predict(theta), problem.y)
    slopes = slopes[:, problem.output_count > 1 :]

    def gradients(rows: IntArray) -> Array:
        by_class: Array = slopes[rows, :, None] * problem.X[rows].to_dense()[:, None]
        return by_class.reshape(len(rows), -1)

    correction = clusters.small_sample_correction
    if not problem.loss.has_classes:
        freedom = residual_degrees_of_freedom(problem)
        correction *= (problem.m - 1) / freedom if freedom > 0.5 else np.nan
    return np.asarray(
        correction * clusters.sum_outer_products(gradients, len(theta) * slopes.shape[1])
    )


def _no_narrower(sandwich: Array, plain: Array) -> Array:
    """The wider of the two in each direction. Rows that separate leave the sandwich no errors."""
    free = np.ix_(*[plain.diagonal() > 0] * 2)
    variances, axes = np.linalg.eigh(plain[free])
    sizes = np.sqrt(np.maximum(variances, 1e-17 * variances.max()))
    ratios, turn = np.linalg.eigh((axes / sizes).T @ sandwich[free] @ (axes / sizes))
    roots, result = axes * sizes @ turn, np.zeros_like(plain)
    result[free] = roots * np.maximum(ratios, 1) @ roots.T
    return result


def dispersion(fit: FinalFit) -> float:
    """The variance of a linear model's errors; 1 for classes."""
    if fit.problem.loss.has_classes:
        return 1.0
    freedom = residual_degrees_of_freedom(fit.problem)
    return 2 * fit.cost * fit.problem.m / freedom if freedom > 0.5 else np.nan


def critical_value(fit: FinalFit) -> float:
    """The standard errors in half a 95% interval."""
    return float(_distribution(fit).ppf(0.975))


def wald_estimates(
    fit: FinalFit, covariance: Array, contrasts: Array | sparse.csr_array
) -> Estimates:
    """`contrasts @ θ`, with tests and intervals from its standard errors."""
    rows, theta = sparse.csr_array(contrasts), fit.model.relative_theta
    value, size = np.asarray(rows @ theta), len(theta)
    blocks = [covariance[at : at + size, at : at + size] for at in range(0, theta.size, size)]
    variances = np.array([rows.multiply(rows @ block) @ np.ones((size, 1)) for block in blocks])
    error = np.sqrt(np.maximum(variances[:, :, 0].T, 0))
    statistic = value / np.where(error > 0, error, np.nan)
    half = critical_value(fit) * error
    p = 2 * _distribution(fit).sf(np.abs(statistic))
    return Estimates(value, error, statistic, p, value - half, value + half, [WALD] * len(value))


def estimate_contrasts(
    fit: FinalFit, covariance: Array, contrasts: Array | sparse.csr_array
) -> Estimates:
    """As `wald`, except that Firth's intervals and p-values come from the profile likelihood."""
    result = wald_estimates(fit, covariance, contrasts)
    if not fit.has_profile_intervals or not len(result.value):
        return result
    for at, found in profile_contrasts(
        fit.problem, fit.model.theta, sparse.csr_array(contrasts)
    ).items():
        result.interval_methods[at] = PROFILE if found else ROUGH
        if not found:
            continue
        result.statistic[at] = np.sign(result.value[at]) * np.sqrt(found.chi_squared) + 0.0
        result.p_value[at] = stats.chi2.sf(found.chi_squared, 1)
        result.low[at], result.high[at] = found.low, found.high
    return result


def estimate_coefficients(fit: FinalFit, covariance: Array) -> Estimates:
    """In the file's units."""
    return _estimated(fit, estimate_contrasts(fit, covariance, fit.model.encoding.unscaling_matrix))


def standard_errors(fit: FinalFit, covariance: Array) -> Array:
    return _estimated(
        fit, wald_estimates(fit, covariance, fit.model.encoding.unscaling_matrix)
    ).standard_error


def _estimated(fit: FinalFit, found: Estimates) -> Estimates:
    """Without an intercept, the constant only follows from centring: there is nothing to test."""
    if not fit.problem.has_intercept:
        for figures in (
            found.standard_error,
            found.statistic,
            found.p_value,
            found.low,
            found.high,
        ):
            figures[0] = np.nan
    return found


def fit_statistics(fit: FinalFit) -> FitStatistics:
    problem, task = fit.problem, fit.problem.loss
    deviance = _deviance(problem, fit.model.theta)
    null_deviance = _deviance(problem, _null_theta(problem))
    log_likelihood = task.log_likelihood(deviance, problem.m)
    # R counts the variance of a line's errors too. A penalty leaves no plain count.
    size = len(free_parameter_indices(problem)) + (not task.has_classes)
    parameters = np.nan if fit.method == "penalised" else size
    return FitStatistics(
        log_likelihood,
        deviance,
        null_deviance,
        aic=2 * parameters - 2 * log_likelihood,
        bic=float(np.log(problem.m)) * parameters - 2 * log_likelihood,
        r2=1 - deviance / null_deviance,
    )


def drop_terms_tests(
    fit: FinalFit, covariance: Array, groups: list[list[int]]
) -> list[HypothesisTest]:
    return [drop_terms_test(fit, covariance, terms) for terms in progress.track(groups)]


def drop_terms_test(fit: FinalFit, covariance: Array, terms: list[int]) -> HypothesisTest:
    """Whether these terms, together, add anything to the others."""
    problem, rows = fit.problem, np.array(terms) + 1

    def deviance_without() -> float:
        smaller = problem.select_columns(np.delete(np.arange(problem.X.term_count + 1), rows))
        return _deviance(
            smaller, solve(smaller).theta if smaller.X.term_count else _null_theta(smaller)
        )

    held = sparse.eye_array(problem.X.term_count + 1, format="csr")[rows]
    return restriction_test(fit, covariance, held, deviance_without)


def restriction_test(
    fit: FinalFit,
    covariance: Array,
    held: Array | sparse.csr_array,
    deviance_under: Callable[[], float],
) -> HypothesisTest:
    """Whether `held @ θ` is zero for every class."""
    problem, theta, held = fit.problem, fit.model.theta, sparse.csr_array(held)
    classes = fit.model.relative_theta.shape[1]
    freedom = held.shape[0] * classes
    if problem.clusters:  # a likelihood would take the rows for independent
        each = sparse.csr_array(sparse.block_diag([held] * classes))
        gain = _wald_statistic(
            each @ fit.model.relative_theta.T.ravel(), each @ (each @ covariance).T
        )
    elif fit.method == "firth":
        gain = ProfileLikelihood.from_fit(problem, theta).statistic_at_zero(
            held.toarray()[:, not problem.has_intercept :]
        )
    else:
        gain = max(deviance_under() - _deviance(problem, theta), 0.0) / (dispersion(fit) or np.nan)
    if problem.loss.has_classes:
        return HypothesisTest(gain, freedom, float(stats.chi2.sf(gain, freedom)))
    statistic = gain / freedom
    return HypothesisTest(
        statistic,
        freedom,
        float(stats.f.sf(statistic, freedom, residual_degrees_of_freedom(problem))),
    )


@np.errstate(all="ignore")
def _wald_statistic(weights: Array, covariance: Array) -> float:
    """NaN where the clusters are too few to vary in every direction."""
    errors = np.sqrt(covariance.diagonal())
    if not np.isfinite(correlations := covariance / errors / errors[:, None]).all():
        return np.nan
    variances, axes = np.linalg.eigh(correlations)
    along = axes.T @ (weights / errors)
    return float(along**2 @ (1 / variances)) if variances[0] > 1e-11 else np.nan


def _distribution(fit: FinalFit) -> "stats.distributions.rv_frozen":
    return (
        stats.norm()
        if fit.problem.loss.has_classes
        else stats.t(residual_degrees_of_freedom(fit.problem))
    )


def _deviance(problem: BlockedProblem, theta: Array) -> float:
    """−2ℓ for classes, and the sum of squared errors for a linear model."""
    return 2 * float(problem.total_loss(theta)[0])


def _null_theta(problem: BlockedProblem) -> Array:
    theta = problem.zero_theta()
    theta[0] = problem.loss.link(problem.mean_y) * problem.has_intercept
    return theta
