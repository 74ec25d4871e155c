"""This module writes an R script that repeats a fit on the exported rows.csv."""

from collections.abc import Callable, Iterable

from logreg.analysis.inference import has_estimated_dispersion
from logreg.encoding.bases import SplineBasis
from logreg.export.refit_scripts.plan import RefitPlan
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.model.fitted import FitMethod
from logreg.reading.labels import number_label

# With its default start and step size, brglm2 can diverge where a level is rare.
FIRTH_ARGUMENTS = (
    'method = brglm2::brglmFit, type = "AS_mean",\n'
    "  start = rep(0, ncol(model.matrix(model, rows))), slowit = 0.1, maxit = 2000"
)
PRINT_SUMMARY = "print(summary(fit))"
PRINT_ONLY_COEFFICIENTS = "print(coef(fit))  # the sandwich package has no errors for this fit"
DROP_COLLINEAR_TERMS = "X <- X[, qr(X)$pivot[seq_len(qr(X)$rank)]]  # without repeated terms"
# No column of rows.csv has a dot in its name, so none can hide `whitened.terms`.
WHITEN_TERMS = """\
# polr differentiates numerically, which is inaccurate if terms are large or correlated.
# So it gets uncorrelated terms with variance 1, and its results are converted back.
X <- X[, -1, drop = FALSE]
W <- backsolve(chol(cov(X)), diag(ncol(X)))
whitened.terms <- scale(X, scale = FALSE) %*% W"""
PRINT_UNWHITENED_ESTIMATES = """\
back <- diag(fit$edf)
back[, seq_len(ncol(X))] <- rbind(W, rep(1, length(fit$zeta)) %*% t(colMeans(X)) %*% W)
estimate <- setNames(c(back %*% c(coef(fit), fit$zeta)), c(colnames(X), names(fit$zeta)))
errors <- sqrt(diag(back %*% covariance %*% t(back)))
print(cbind(estimate, errors))"""


def write_r_script(plan: RefitPlan) -> str:
    """Return a script that reads the rows, fits the model, and prints its estimates."""
    lines = [
        *_lines_to_read_rows(plan),
        f"model <- {plan.write_formula(_write_spline, 'I({}^{})')}",
        *_FIT_WRITERS[plan.dataset.target.family](plan),
    ]
    return "\n".join(lines) + "\n"


def _lines_to_read_rows(plan: RefitPlan) -> list[str]:
    """Return the code that loads rows.csv, with each category's levels in the model's order."""
    names = plan.column_names
    column_classes = ("character" if key in plan.levels else "numeric" for key in names)
    lines = [
        'rows <- read.csv("rows.csv", encoding = "UTF-8", na.strings = character(),',
        f"  colClasses = {_write_vector(map(_write_string, column_classes))})",
    ]
    for key, levels in plan.escaped_levels.items():
        column = f"rows${names[key]}"
        lines.append(f"{column} <- factor({column}, {_write_vector(map(_write_string, levels))})")
    if plan.repeats_rows:
        lines.append(f"rows <- rows[rep(seq_len(nrow(rows)), rows${names['count']}), ]")
    return lines


def _lines_to_fit_linear(plan: RefitPlan) -> list[str]:
    return [_write_fit(plan, "lm"), *_lines_to_print_estimates(plan)]


def _lines_to_fit_logistic(plan: RefitPlan) -> list[str]:
    if plan.fit.method is FitMethod.FIRTH:
        fit = _write_fit(plan, "glm", "family = binomial", FIRTH_ARGUMENTS)
        return [fit, PRINT_ONLY_COEFFICIENTS if plan.fit.problem.clusters else PRINT_SUMMARY]
    # The estimates are the same, but R does not warn about weights that are not whole.
    family = "quasibinomial" if "weight" in plan.column_names else "binomial"
    return [_write_fit(plan, "glm", f"family = {family}"), *_lines_to_print_estimates(plan)]


def _lines_to_fit_poisson(plan: RefitPlan) -> list[str]:
    family = "quasipoisson" if has_estimated_dispersion(plan.fit) else "poisson"
    arguments = [f"family = {family}"]
    if "exposure" in plan.column_names:
        arguments.append(f"offset = log({plan.column_names['exposure']})")
    arguments.append("epsilon = 1e-12")  # the errors come from the last iteration but one
    return [_write_fit(plan, "glm", *arguments), *_lines_to_print_estimates(plan)]


def _lines_to_fit_multinomial(plan: RefitPlan) -> list[str]:
    arguments = ["maxit = 10000", "reltol = 1e-14", "MaxNWts = 100000", "Hess = TRUE"]
    fit = _write_fit(plan, "nnet::multinom", *arguments)
    if plan.fit.problem.clusters:
        return [fit, PRINT_ONLY_COEFFICIENTS]
    return [
        fit,
        "errors <- sqrt(diag(solve(fit$Hessian)))  # summary() may round them away",
        "print(cbind(estimate = c(t(coef(fit))), errors))",
    ]


def _lines_to_fit_ordinal(plan: RefitPlan) -> list[str]:
    lines = ["X <- model.matrix(model, rows)"]
    if plan.has_collinear_terms:
        lines.append(DROP_COLLINEAR_TERMS)
    lines.append(WHITEN_TERMS)
    # polr's own start comes from a logistic fit, which fails if just that fit is separated.
    cutpoint_count = len(plan.dataset.target.cutpoint_names)
    lines.append(f"start <- c(rep(0, ncol(X)), qlogis(1:{cutpoint_count} / {cutpoint_count + 1}))")
    formula = f"{plan.column_names['target']} ~ whitened.terms"
    arguments = ["start = start", "Hess = TRUE", "control = list(maxit = 10000, reltol = 1e-14)"]
    lines.append(_write_fit(plan, "MASS::polr", *arguments, formula=formula))
    covariance = "vcov(fit)"
    if plan.fit.problem.clusters:
        covariance = _write_robust_covariance(plan)
    return [*lines, f"covariance <- {covariance}", PRINT_UNWHITENED_ESTIMATES]


_FIT_WRITERS: dict[Family, Callable[[RefitPlan], list[str]]] = {
    LINEAR: _lines_to_fit_linear,
    LOGISTIC: _lines_to_fit_logistic,
    POISSON: _lines_to_fit_poisson,
    MULTINOMIAL: _lines_to_fit_multinomial,
    ORDINAL: _lines_to_fit_ordinal,
}


def _write_fit(plan: RefitPlan, function: str, *options: str, formula: str = "model") -> str:
    """Return the statement that fits the model with this function, and with any weights."""
    arguments = [formula, "data = rows", *options]
    if plan.weights_name:
        arguments.append(f"weights = {plan.weights_name}")
    return f"fit <- {function}({', '.join(arguments)})"


def _lines_to_print_estimates(plan: RefitPlan) -> list[str]:
    """Return the code that prints an `lm` or a `glm`, with robust errors if there are clusters."""
    if plan.fit.problem.clusters is None:
        return [PRINT_SUMMARY]
    return [
        f"errors <- sqrt(diag({_write_robust_covariance(plan)}))",
        "print(cbind(estimate = na.omit(coef(fit)), errors))",
    ]


def _write_robust_covariance(plan: RefitPlan) -> str:
    """Return the call for the sandwich estimator. Without groups, each row is a cluster."""
    if "group" in plan.column_names:
        return f"sandwich::vcovCL(fit, cluster = rows${plan.column_names['group']})"
    return "sandwich::vcovCL(fit)"


def _write_string(text: str) -> str:
    """Return an R string literal in plain ASCII, with an escape for any other character."""
    characters = (
        character
        if " " <= character <= "~" and character not in '"\\'
        else f"\\U{{{ord(character):x}}}"
        for character in text
    )
    return f'"{"".join(characters)}"'


def _write_vector(items: Iterable[str]) -> str:
    """Return an R vector of these expressions."""
    return f"c({', '.join(items)})"


def _write_spline(name: str, spline: SplineBasis) -> str:
    """Return R's formula term for a natural cubic spline of a column, with the same knots."""
    first, *inner, last = map(number_label, spline.knots)
    boundary = _write_vector([first, last])
    return f"splines::ns({name}, knots = {_write_vector(inner)}, Boundary.knots = {boundary})"
