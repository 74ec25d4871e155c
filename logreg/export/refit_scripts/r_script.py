"""This module writes an R script that repeats a fit on the exported rows.csv."""

from collections.abc import Iterable

from logreg.encoding.bases import SplineBasis
from logreg.export.refit_scripts.plan import RefitPlan
from logreg.model.fitted import FitMethod
from logreg.reading.labels import number_label

# With its default start and step size, brglm2 can diverge where a level is rare.
FIRTH_ARGUMENTS = (
    'method = brglm2::brglmFit, type = "AS_mean",\n'
    "  start = rep(0, ncol(model.matrix(model, rows))), slowit = 0.1, maxit = 2000"
)


def write_r_script(plan: RefitPlan) -> str:
    """Return a script that reads the rows, fits the model, and prints its estimates."""
    lines = [
        *_lines_to_read_rows(plan),
        f"model <- {plan.write_formula(_write_spline, 'I({}^{})')}",
        f"fit <- {_write_fit_call(plan)}",
        *_lines_to_print_estimates(plan),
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


def _write_fit_call(plan: RefitPlan) -> str:
    """Return the call to `lm`, `glm` or `nnet::multinom` that fits the model."""
    target, method = plan.dataset.target, plan.fit.method
    arguments = ["model", "data = rows"]
    if target.outputs > 1:
        function = "nnet::multinom"
        arguments += ["maxit = 10000", "reltol = 1e-14", "MaxNWts = 100000", "Hess = TRUE"]
    elif target.classes:
        function = "glm"
        if "weight" in plan.column_names and method is FitMethod.MLE:
            # The estimates are the same, but R does not warn about weights that are not whole.
            arguments.append("family = quasibinomial")
        else:
            arguments.append("family = binomial")
        if method is FitMethod.FIRTH:
            arguments.append(FIRTH_ARGUMENTS)
    else:
        function = "lm"
    if plan.weights_name:
        arguments.append(f"weights = {plan.weights_name}")
    return f"{function}({', '.join(arguments)})"


def _lines_to_print_estimates(plan: RefitPlan) -> list[str]:
    """Return the code that prints the coefficients, with robust errors if the fit has clusters."""
    is_multinomial = plan.dataset.target.outputs > 1
    if plan.fit.problem.clusters is None:
        if not is_multinomial:
            return ["print(summary(fit))"]
        return [
            "errors <- sqrt(diag(solve(fit$Hessian)))  # summary() may round them away",
            "print(cbind(estimate = c(t(coef(fit))), errors))",
        ]
    if is_multinomial or plan.fit.method is FitMethod.FIRTH:
        return ["print(coef(fit))  # the sandwich package has no errors for this fit"]
    arguments = ["fit"]
    if "group" in plan.column_names:
        arguments.append(f"cluster = rows${plan.column_names['group']}")
    return [
        f"errors <- sqrt(diag(sandwich::vcovCL({', '.join(arguments)})))",
        "print(cbind(estimate = na.omit(coef(fit)), errors))",
    ]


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
