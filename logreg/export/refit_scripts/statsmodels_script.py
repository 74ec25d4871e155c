"""This module writes a statsmodels script that repeats a fit on the exported rows.csv."""

from logreg.common.errors import UserError
from logreg.encoding.bases import SplineBasis
from logreg.export.refit_scripts.plan import RefitPlan
from logreg.model.fitted import FitMethod

# R drops collinear terms by itself. statsmodels keeps them, and may then give no standard errors.
FIND_COLLINEAR_TERMS = """X = smf.ols(formula, rows).data.orig_exog
R = np.linalg.qr(X / X.abs().max().replace(0, 1), "r")
ranks = [np.linalg.matrix_rank(R[:, : at + 1], 1e-9) for at in range(X.shape[1])]
repeats = list(X.columns[np.diff([0, *ranks]) == 0])  # combinations of earlier terms"""


def write_statsmodels_script(plan: RefitPlan) -> str:
    """Return a script that reads the rows, fits the model, and prints its estimates.

    Raise `UserError` if statsmodels cannot fit this kind of model.
    """
    target, clusters = plan.dataset.target, plan.fit.problem.clusters
    if plan.fit.method is FitMethod.FIRTH:
        raise UserError("statsmodels does not have Firth's method. The call in R does.")
    if "weight" in plan.column_names and target.outputs > 1:
        raise UserError(
            "statsmodels does not have weights for several classes. The call in R does."
        )

    lines = [*_import_lines(plan), "", *_lines_to_read_rows(plan)]
    lines.append(f"formula = {plan.write_formula(_write_spline, 'I({} ** {})')!r}")
    if plan.has_collinear_terms:
        lines.append(FIND_COLLINEAR_TERMS)
    lines.append(f"model = {_write_model_call(plan)}")
    lines.append(f"fit = model.fit({', '.join(_fit_arguments(plan))})")
    lines.append("print(fit.summary())")
    if clusters and target.classes:
        correction = clusters.small_sample_correction
        lines.append(f"errors = fit.bse * {correction!r} ** 0.5  # G / (G - 1), as in R")
        lines.append("print(errors)")
    return "\n".join(lines) + "\n"


def _import_lines(plan: RefitPlan) -> list[str]:
    """Return the imports that the script needs."""
    lines = []
    if plan.has_collinear_terms:
        lines.append("import numpy as np")
    lines.append("import pandas as pd")
    if plan.dataset.target.family.is_binary:
        lines.append("import statsmodels.api as sm")
    lines.append("import statsmodels.formula.api as smf")
    return lines


def _lines_to_read_rows(plan: RefitPlan) -> list[str]:
    """Return the code that loads rows.csv, with each category's levels in the model's order."""
    names = plan.column_names
    dtypes = {names[key]: "str" for key in plan.levels}
    lines = [f'rows = pd.read_csv("rows.csv", keep_default_na=False, dtype={dtypes})']
    for key, levels in plan.escaped_levels.items():
        column = f"rows[{names[key]!r}]"
        value = f"pd.Categorical({column}, {levels!a})"
        if key == "target":
            value += ".codes"  # a formula would expand a categorical target into several columns
        lines.append(f"{column} = {value}")
    if plan.repeats_rows:
        lines.append(f"rows = rows.loc[rows.index.repeat(rows[{names['count']!r}])]")
        lines.append("rows = rows.reset_index(drop=True)")
    return lines


def _write_model_call(plan: RefitPlan) -> str:
    """Return the call to `ols`, `wls`, `glm` or `mnlogit` that sets the model up."""
    target, weights_name = plan.dataset.target, plan.weights_name
    arguments = ["formula", "rows"]
    if plan.has_collinear_terms:
        arguments.append("drop_cols=repeats")
    if target.outputs > 1:
        function = "mnlogit"
    elif target.classes:
        function = "glm"
        arguments.append("family=sm.families.Binomial()")
        if weights_name:
            parameter = "var_weights" if plan.fit.problem.clusters else "freq_weights"
            arguments.append(f"{parameter}=rows[{weights_name!r}]")
    elif weights_name:
        function = "wls"
        arguments.append(f"weights=rows[{weights_name!r}]")
    else:
        function = "ols"
    return f"smf.{function}({', '.join(arguments)})"


def _fit_arguments(plan: RefitPlan) -> list[str]:
    """Return the arguments of `model.fit`, which ask for robust errors if the fit has clusters."""
    target, names = plan.dataset.target, plan.column_names
    arguments = []
    if target.outputs > 1:
        arguments.append("maxiter=200")
    if plan.fit.problem.clusters:
        groups = f"rows[{names['group']!r}]" if "group" in names else "rows.index.to_numpy()"
        # The small-sample correction of statsmodels matches R's only for a linear model.
        use_correction = not target.classes
        arguments.append('cov_type="cluster"')
        arguments.append(f'cov_kwds={{"groups": {groups}, "use_correction": {use_correction}}}')
    return arguments


def _write_spline(name: str, spline: SplineBasis) -> str:
    """Return Patsy's formula term for a natural cubic spline of a column, with the same knots."""
    first, *inner, last = spline.knots
    return (
        f'cr({name}, knots={inner}, lower_bound={first}, upper_bound={last}, constraints="center")'
    )
