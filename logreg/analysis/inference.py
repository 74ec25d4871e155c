"""Standard errors, confidence intervals and hypothesis tests for the final fit.

The results match those of R's `glm`, `lm` and `polr`, and overdispersed counts are treated as its
`quasipoisson` treats them. Rows in clusters get cluster-robust (sandwich) standard errors, and a
Firth fit gets profile-likelihood intervals. A fit with an L1 or L2 penalty has no valid standard
errors, so they are NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse, stats

from logreg.common import progress
from logreg.core import Array
from logreg.core.ordinal import cutpoint_derivatives
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.clusters import Clusters
from logreg.fitting.design_matrix import DesignMatrix, IntArray
from logreg.fitting.families import Dispersion
from logreg.fitting.information import free_parameter_indices, inverse_information
from logreg.fitting.linear_algebra import MIN_EIGENVALUE
from logreg.fitting.optimum import solve
from logreg.fitting.profile_likelihood import ProfileLikelihood, profile_contrasts
from logreg.model.fitted import FinalFit, FitMethod

# With this many or fewer, none are left. It is not 0, because a sum of weights may be inexact.
MIN_DEGREES_OF_FREEDOM = 0.5
# A correlation matrix counts as singular unless all its eigenvalues are above this.
MIN_CORRELATION_EIGENVALUE = 1e-11

# Every interval and test needs the dispersion, which takes a pass over all the rows.
_pearson_dispersions: WeakKeyDictionary[FinalFit, float] = WeakKeyDictionary()


class IntervalMethod(Enum):
    """How a confidence interval and its p-value were computed."""

    WALD = auto()
    PROFILE = auto()  # from the profile of Firth's penalised likelihood
    WALD_FALLBACK = auto()  # Wald's, because a profile was needed but could not be computed


class Estimate(NamedTuple):
    """One entry of `Estimates`."""

    value: float
    standard_error: float
    statistic: float
    p_value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates of linear combinations of the weights, with their tests and confidence intervals.

    Each array has a row for each combination. It has one column, or for a multinomial model one for
    each class after the first. For a penalised fit, all arrays but `value` are NaN.
    """

    value: Array
    standard_error: Array
    statistic: Array  # z, or t if the fit `has_estimated_dispersion`
    p_value: Array
    low: Array
    high: Array
    interval_methods: list[IntervalMethod]  # for each row; it applies to the test too

    def entry(self, row: int, column: int) -> Estimate:
        """Return the estimate of one linear combination, for the outcome in this column."""
        return Estimate(
            value=float(self.value[row, column]),
            standard_error=float(self.standard_error[row, column]),
            statistic=float(self.statistic[row, column]),
            p_value=float(self.p_value[row, column]),
            low=float(self.low[row, column]),
            high=float(self.high[row, column]),
        )


@dataclass(frozen=True)
class HypothesisTest:
    """The result of a χ² test, or of an F test where the dispersion is estimated."""

    statistic: float
    degrees_of_freedom: int
    p_value: float
    is_f_test: bool = False


@dataclass(frozen=True)
class FitStatistics:
    """Measures of how well a model fits the rows that it was fitted to."""

    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    r2: float  # the share of the deviance explained, which for classes is McFadden's pseudo-R²


def residual_degrees_of_freedom(problem: BlockedProblem) -> float:
    """Return the number of cases minus the number of estimated weights."""
    return problem.m - len(free_parameter_indices(problem))


def pearson_dispersion(fit: FinalFit) -> float:
    """Return Pearson's χ² over its degrees of freedom, or NaN if there are none.

    For a linear model this is the variance of the errors. Counts are overdispersed if it exceeds 1.
    """
    if fit not in _pearson_dispersions:
        problem = fit.problem
        residuals = problem.loss.pearson_residuals(problem.predict(fit.model.theta), problem.y)
        degrees_of_freedom = residual_degrees_of_freedom(problem)
        if degrees_of_freedom <= MIN_DEGREES_OF_FREEDOM:
            degrees_of_freedom = np.nan
        _pearson_dispersions[fit] = float(
            (problem.weights @ residuals**2).sum() / degrees_of_freedom
        )
    return _pearson_dispersions[fit]


def reported_dispersion(fit: FinalFit) -> float:
    """Return `pearson_dispersion` if the family allows for overdispersion, and otherwise NaN."""
    allows_for_it = fit.problem.loss.dispersion is Dispersion.AT_LEAST_ONE
    return pearson_dispersion(fit) if allows_for_it else np.nan


def has_estimated_dispersion(fit: FinalFit) -> bool:
    """Return whether the errors rest on `pearson_dispersion`, so that tests are t and F tests.

    Cluster-robust errors of counts do not, because they allow for overdispersion by themselves.
    """
    rule = fit.problem.loss.dispersion
    if rule is Dispersion.AT_LEAST_ONE:
        return fit.problem.clusters is None and pearson_dispersion(fit) > 1
    return rule is Dispersion.ESTIMATED


def dispersion(fit: FinalFit) -> float:
    """Return the factor by which the inverse of the Fisher information is multiplied."""
    return pearson_dispersion(fit) if has_estimated_dispersion(fit) else 1.0


def critical_value(fit: FinalFit) -> float:
    """Return the half-width of a 95% Wald interval, in standard errors (1.96 for classes)."""
    return float(_wald_distribution(fit).ppf(0.975))


def covariance_matrix(fit: FinalFit) -> Array:
    """Return the covariance of `fit.model.relative_theta`, with its columns laid end to end.

    Any ancillary parameters follow. It is the inverse of the Fisher information, or the sandwich
    estimator if the rows are in clusters. For a penalised fit it is all NaN.
    """
    problem, theta = fit.problem, fit.model.theta
    if fit.method is FitMethod.PENALISED:
        size = fit.model.relative_theta.size + problem.ancillary_count
        return np.broadcast_to(np.nan, (size, size))
    bread: Array = inverse_information(problem, theta)
    if problem.clusters is None:
        return dispersion(fit) * bread
    sandwich: Array = bread @ _sandwich_meat(problem, problem.clusters, theta) @ bread
    if fit.method is FitMethod.FIRTH:
        # Separated rows have almost no residuals, which would make the sandwich far too narrow.
        return _widen_covariance(sandwich, at_least=bread)
    return sandwich


def _sandwich_meat(problem: BlockedProblem, clusters: Clusters, theta: Array) -> Array:
    """Return the middle of the sandwich estimator: the summed outer products of cluster gradients.

    It includes the small-sample corrections of R's `sandwich::vcovCL`.
    """
    family, z = problem.loss, problem.scores(theta)
    residuals = family.gradient(family.predict(z), problem.y)
    if problem.output_count > 1:
        residuals = residuals[:, 1:]  # the first class is the reference
    ancillary = family.ancillary_gradients(z, problem.y, theta[problem.column_count :])
    derivatives = problem.weights[:, None] * np.hstack([residuals, ancillary])

    def row_gradients(rows: IntArray) -> Array:
        """Return the gradient of each of these rows' losses, in the order of the covariance."""
        X = problem.X[rows]
        return parameter_gradients(derivatives[rows, None], X, problem.ancillary_count)[:, 0]

    correction = clusters.small_sample_correction
    if family.dispersion is Dispersion.ESTIMATED:
        degrees_of_freedom = residual_degrees_of_freedom(problem)
        if degrees_of_freedom > MIN_DEGREES_OF_FREEDOM:
            correction *= (problem.m - 1) / degrees_of_freedom
        else:
            correction = np.nan
    parameter_count = len(theta) * residuals.shape[1]
    return np.asarray(correction * clusters.sum_outer_products(row_gradients, parameter_count))


def parameter_gradients(derivatives: Array, X: DesignMatrix, ancillary_count: int) -> Array:
    """Apply the chain rule, to get derivatives with respect to the parameters of the covariance.

    `derivatives` is shaped like the result of `Family.prediction_derivatives`, and so is the
    result, except for its last axis.
    """
    equation_count = derivatives.shape[2] - ancillary_count
    by_equation, by_ancillary = np.split(derivatives, [equation_count], axis=2)
    by_weight = by_equation[:, :, :, None] * X.to_dense()[:, None, None]
    return np.concatenate([by_weight.reshape(*derivatives.shape[:2], -1), by_ancillary], axis=2)


def _widen_covariance(covariance: Array, at_least: Array) -> Array:
    """Return `covariance`, widened in every direction where it is narrower than `at_least`.

    In coordinates where `at_least` is the identity, eigenvalues below 1 are raised to 1.
    """
    is_estimated = at_least.diagonal() > 0
    estimated = np.ix_(is_estimated, is_estimated)
    variances, axes = np.linalg.eigh(at_least[estimated])
    # Rounding can leave an eigenvalue at or below zero.
    deviations = np.sqrt(np.maximum(variances, MIN_EIGENVALUE * variances.max()))
    whitening = axes / deviations
    variance_ratios, rotation = np.linalg.eigh(whitening.T @ covariance[estimated] @ whitening)
    directions = axes * deviations @ rotation
    widened = np.zeros_like(at_least)
    widened[estimated] = directions * np.maximum(variance_ratios, 1) @ directions.T
    return widened


def wald_estimates(
    fit: FinalFit, covariance: Array, contrasts: Array | sparse.csr_array
) -> Estimates:
    """Estimate `contrasts @ θ`, with Wald tests and intervals."""
    rows = sparse.csr_array(contrasts)
    theta = fit.model.relative_theta
    size = len(theta)
    value = np.asarray(rows @ theta)
    class_covariances = [
        covariance[start : start + size, start : start + size]
        for start in range(0, theta.size, size)
    ]
    # This is the diagonal of rows @ block @ rows.T, without the rest of that matrix.
    variances = np.array(
        [rows.multiply(rows @ block) @ np.ones((size, 1)) for block in class_covariances]
    )
    return _with_wald_intervals(fit, value, variances[:, :, 0].T)


def estimate_cutpoints(fit: FinalFit, covariance: Array) -> Estimates:
    """Return an ordinal model's `cutpoints`, with intervals from the delta method."""
    model = fit.model
    by_gap = cutpoint_derivatives(model.ancillary_theta)
    intercept_row = model.encoding.unscaling_matrix[[0]].toarray()
    gradients = np.hstack([-intercept_row.repeat(len(by_gap), axis=0), by_gap])
    variances = np.sum(gradients @ covariance * gradients, axis=1)
    return _with_wald_intervals(fit, model.cutpoints[:, None], variances[:, None])


def _with_wald_intervals(fit: FinalFit, value: Array, variances: Array) -> Estimates:
    """Return estimates with these values and variances, with their Wald tests and intervals."""
    standard_error = np.sqrt(np.maximum(variances, 0))
    statistic = value / np.where(standard_error > 0, standard_error, np.nan)
    half_width = critical_value(fit) * standard_error
    return Estimates(
        value=value,
        standard_error=standard_error,
        statistic=statistic,
        p_value=2 * _wald_distribution(fit).sf(np.abs(statistic)),
        low=value - half_width,
        high=value + half_width,
        interval_methods=[IntervalMethod.WALD] * len(value),
    )


def estimate_contrasts(
    fit: FinalFit, covariance: Array, contrasts: Array | sparse.csr_array
) -> Estimates:
    """Estimate `contrasts @ θ`, with tests and intervals.

    These are Wald's, except that a Firth fit uses the profile likelihood where it can.
    """
    estimates = wald_estimates(fit, covariance, contrasts)
    if not fit.has_profile_intervals or not len(estimates.value):
        return estimates
    profiles = profile_contrasts(fit.problem, fit.model.theta, sparse.csr_array(contrasts))
    for row, profile in profiles.items():
        if not profile:
            estimates.interval_methods[row] = IntervalMethod.WALD_FALLBACK
            continue
        estimates.interval_methods[row] = IntervalMethod.PROFILE
        signed_root = np.sign(estimates.value[row]) * np.sqrt(profile.chi_squared)
        estimates.statistic[row] = signed_root + 0.0  # turns −0.0 into 0.0
        estimates.p_value[row] = stats.chi2.sf(profile.chi_squared, 1)
        estimates.low[row], estimates.high[row] = profile.low, profile.high
    return estimates


def estimate_coefficients(fit: FinalFit, covariance: Array) -> Estimates:
    """Return the coefficients in the file's units, with their tests and intervals."""
    estimates = estimate_contrasts(fit, covariance, fit.model.encoding.unscaling_matrix)
    _blank_unfitted_intercept(fit, estimates)
    return estimates


def standard_errors(fit: FinalFit, covariance: Array) -> Array:
    """Return the coefficients' standard errors, without the cost of any profile intervals."""
    estimates = wald_estimates(fit, covariance, fit.model.encoding.unscaling_matrix)
    _blank_unfitted_intercept(fit, estimates)
    return estimates.standard_error


def _blank_unfitted_intercept(fit: FinalFit, coefficients: Estimates) -> None:
    """Set the intercept's standard error, test and interval to NaN if no intercept was fitted.

    The constant in the equation then comes only from centring the terms, so it cannot be tested.
    """
    if not fit.problem.has_intercept:
        coefficients.standard_error[0] = np.nan
        coefficients.statistic[0] = np.nan
        coefficients.p_value[0] = np.nan
        coefficients.low[0] = np.nan
        coefficients.high[0] = np.nan


def fit_statistics(fit: FinalFit) -> FitStatistics:
    """Return the fit's log-likelihood, deviances, information criteria and R²."""
    problem, family = fit.problem, fit.problem.loss
    deviance = _deviance(problem, fit.model.theta)
    null_deviance = _deviance(problem, problem.null_theta())
    log_likelihood = family.log_likelihood(deviance, problem.labels, problem.weights)
    parameter_count: float = len(free_parameter_indices(problem))
    if fit.method is FitMethod.PENALISED:
        parameter_count = np.nan  # penalised weights do not count as whole parameters
    elif family.dispersion is Dispersion.ESTIMATED:
        parameter_count += 1  # R counts the variance of the errors too
    return FitStatistics(
        log_likelihood=log_likelihood,
        deviance=deviance,
        null_deviance=null_deviance,
        aic=2 * parameter_count - 2 * log_likelihood,
        bic=float(np.log(problem.m)) * parameter_count - 2 * log_likelihood,
        r2=1 - deviance / (null_deviance or np.nan),
    )


def drop_terms_tests(
    fit: FinalFit, covariance: Array, term_groups: list[list[int]]
) -> list[HypothesisTest]:
    """Run `drop_terms_test` for each group of term indices."""
    return [drop_terms_test(fit, covariance, terms) for terms in progress.track(term_groups)]


def drop_terms_test(fit: FinalFit, covariance: Array, terms: list[int]) -> HypothesisTest:
    """Test the hypothesis that the weights of these terms (indices in the encoding) are all 0."""
    problem = fit.problem
    column_count = problem.X.term_count + 1
    dropped_columns = np.array(terms) + 1  # column 0 is the intercept

    def deviance_without_terms() -> float:
        """Refit the model without the tested terms, and return its deviance."""
        reduced = problem.select_columns(np.delete(np.arange(column_count), dropped_columns))
        theta = solve(reduced).theta if reduced.X.term_count else reduced.null_theta()
        return _deviance(reduced, theta)

    restrictions = sparse.eye_array(column_count, format="csr")[dropped_columns]
    return restriction_test(fit, covariance, restrictions, deviance_without_terms)


def restriction_test(
    fit: FinalFit,
    covariance: Array,
    restrictions: Array | sparse.csr_array,
    restricted_deviance: Callable[[], float],
) -> HypothesisTest:
    """Test the hypothesis that `restrictions @ θ` is zero for every class.

    This is a likelihood-ratio test, or an F test if the dispersion is estimated. A Firth fit uses
    its penalised likelihood. Clustered rows get a Wald test, as a likelihood would treat them as
    independent.

    `restricted_deviance()` returns the deviance of the best fit under the hypothesis. It may be
    slow, so it is called only if the test needs it.
    """
    problem, theta = fit.problem, fit.model.theta
    restrictions = sparse.csr_array(restrictions)
    output_count = fit.model.relative_theta.shape[1]
    degrees_of_freedom = restrictions.shape[0] * output_count

    if problem.clusters:
        for_all_outputs = sparse.csr_array(sparse.block_diag([restrictions] * output_count))
        weights = fit.model.relative_theta.T.ravel()
        weight_covariance = covariance[: len(weights), : len(weights)]
        chi_squared = wald_statistic(
            estimates=for_all_outputs @ weights,
            covariance=for_all_outputs @ (for_all_outputs @ weight_covariance).T,
        )
    elif fit.method is FitMethod.FIRTH:
        profile = ProfileLikelihood.from_fit(problem, theta)
        chi_squared = profile.statistic_at_zero(
            restrictions.toarray()[:, problem.first_used_column :]
        )
    else:
        deviance_increase = max(restricted_deviance() - _deviance(problem, theta), 0.0)
        chi_squared = deviance_increase / (dispersion(fit) or np.nan)

    if not has_estimated_dispersion(fit):
        p_value = stats.chi2.sf(chi_squared, degrees_of_freedom)
        return HypothesisTest(chi_squared, degrees_of_freedom, float(p_value))
    f_statistic = chi_squared / degrees_of_freedom
    p_value = stats.f.sf(f_statistic, degrees_of_freedom, residual_degrees_of_freedom(problem))
    return HypothesisTest(f_statistic, degrees_of_freedom, float(p_value), is_f_test=True)


@np.errstate(all="ignore")
def wald_statistic(estimates: Array, covariance: Array) -> float:
    """Return the χ² statistic bᵀV⁻¹b for estimates b with covariance V.

    It is NaN if V is singular, as happens when there are too few clusters.
    """
    errors = np.sqrt(covariance.diagonal())
    correlations = covariance / errors / errors[:, None]
    if not np.isfinite(correlations).all():
        return np.nan
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    if eigenvalues[0] <= MIN_CORRELATION_EIGENVALUE:
        return np.nan
    components = eigenvectors.T @ (estimates / errors)
    return float(components**2 @ (1 / eigenvalues))


def _wald_distribution(fit: FinalFit) -> "stats.distributions.rv_frozen":
    """Return the distribution of estimate / standard error: normal, or Student's t."""
    if not has_estimated_dispersion(fit):
        return stats.norm()
    return stats.t(residual_degrees_of_freedom(fit.problem))


def _deviance(problem: BlockedProblem, theta: Array) -> float:
    """Return twice the total loss, which for a linear model is the sum of squared errors."""
    return 2 * float(problem.total_loss(theta)[0])
