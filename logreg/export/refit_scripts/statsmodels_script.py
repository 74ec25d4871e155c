"""This module writes a statsmodels script that repeats a fit on the exported rows.csv."""

from collections.abc import Callable

from logreg.analysis.inference import has_estimated_dispersion
from logreg.common.errors import UserError
from logreg.encoding.bases import SplineBasis
from logreg.export.refit_scripts.plan import RefitPlan
from logreg.fitting.families import (
    LINEAR,
    LOGISTIC,
    MULTINOMIAL,
    ORDINAL,
    POISSON,
    Dispersion,
    Family,
)
from logreg.model.fitted import FitMethod

# The script gets each of these lines only if its code contains the marker on the left.
IMPORTS_BY_MARKER = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "sm.families": "import statsmodels.api as sm",
    "smf.": "import statsmodels.formula.api as smf",
    "OrderedModel(": "from statsmodels.miscmodels.ordinal_model import OrderedModel",
}
EXPAND_FORMULA = "X = smf.ols(formula, rows).data.orig_exog"
# R drops collinear terms by itself. statsmodels keeps them, and may then give no standard errors.
FIND_COLLINEAR_TERMS = """\
R = np.linalg.qr(X / X.abs().max().replace(0, 1), "r")
ranks = [np.linalg.matrix_rank(R[:, : at + 1], 1e-9) for at in range(X.shape[1])]
repeats = list(X.columns[np.diff([0, *ranks]) == 0])  # combinations of earlier terms"""
WHITEN_TERMS = """\
# OrderedModel differentiates numerically, which is inaccurate if terms are large or correlated.
# So it gets uncorrelated terms with variance 1, and its results are converted back.
W = np.linalg.inv(np.linalg.cholesky(X.cov())).T
whitened = (X - X.mean()).to_numpy() @ W"""
PRINT_UNWHITENED_ESTIMATES = """\
n = X.shape[1]
gaps = np.exp(fit.params[n + 1 :])  # it estimates the first cutpoint, and the logs of the gaps
back = np.zeros((len(fit.params), len(fit.params)))
back[:n, :n] = W
back[n:, :n] = X.mean() @ W
back[n:, n:] = np.tri(len(gaps) + 1) * [1, *gaps]
estimate = back @ [*fit.params[: n + 1], *np.ones(len(gaps))]
errors = np.sqrt(np.diag(back @ covariance @ back.T))
print(pd.DataFrame({"estimate": estimate, "errors": errors}, [*X.columns, *cutpoint_names]))"""


def write_statsmodels_script(plan: RefitPlan) -> str:
    """Return a script that reads the rows, fits the model, and prints its estimates.

    Raise `UserError` if statsmodels cannot fit this kind of model.
    """
    if plan.fit.method is FitMethod.FIRTH:
        raise UserError("statsmodels does not have Firth's method. The call in R does.")
    lines = [
        *_lines_to_read_rows(plan),
        f"formula = {plan.write_formula(_write_spline, 'I({} ** {})')!r}",
        *_FIT_WRITERS[plan.dataset.target.family](plan),
    ]
    code = "\n".join(lines)
    imports = "\n".join(line for marker, line in IMPORTS_BY_MARKER.items() if marker in code)
    return f"{imports}\n\n{code}\n"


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


def _lines_to_fit_linear(plan: RefitPlan) -> list[str]:
    if plan.weights_name:
        return _lines_to_fit_formula(plan, "wls", [f"weights=rows[{plan.weights_name!r}]"], [])
    return _lines_to_fit_formula(plan, "ols", [], [])


def _lines_to_fit_logistic(plan: RefitPlan) -> list[str]:
    return _lines_to_fit_formula(plan, "glm", _glm_options(plan, "Binomial"), [])


def _lines_to_fit_poisson(plan: RefitPlan) -> list[str]:
    options = _glm_options(plan, "Poisson")
    if "exposure" in plan.column_names:
        options.append(f"exposure=rows[{plan.column_names['exposure']!r}]")
    fit_options = ['scale="X2"', "use_t=True"] if has_estimated_dispersion(plan.fit) else []
    return _lines_to_fit_formula(plan, "glm", options, fit_options)


def _lines_to_fit_multinomial(plan: RefitPlan) -> list[str]:
    if plan.weights_name:
        raise UserError(
            "statsmodels does not have weights for several classes. The call in R does."
        )
    return _lines_to_fit_formula(plan, "mnlogit", [], ["maxiter=200"])


def _lines_to_fit_ordinal(plan: RefitPlan) -> list[str]:
    if plan.weights_name:
        raise UserError(
            "statsmodels does not have weights for an ordinal model. The call in R does."
        )
    lines = [EXPAND_FORMULA]
    if plan.has_collinear_terms:
        lines += [FIND_COLLINEAR_TERMS, "X = X.drop(columns=repeats)"]
    fit_options = ['method="bfgs"', "maxiter=10000", "gtol=1e-8", *_cluster_options(plan)]
    covariance = "covariance = fit.cov_params()"
    if clusters := plan.fit.problem.clusters:
        covariance += f" * {clusters.small_sample_correction!r}  # G / (G - 1), as in R"
    outcomes = f"rows[{plan.column_names['target']!r}].to_numpy()"
    return [
        *lines,
        'X = X.drop(columns="Intercept")',
        WHITEN_TERMS,
        f'model = OrderedModel({outcomes}, whitened, distr="logit")',
        f"fit = model.fit({', '.join(fit_options)})",
        covariance,
        f"cutpoint_names = {plan.dataset.target.cutpoint_names!a}",
        PRINT_UNWHITENED_ESTIMATES,
    ]


_FIT_WRITERS: dict[Family, Callable[[RefitPlan], list[str]]] = {
    LINEAR: _lines_to_fit_linear,
    LOGISTIC: _lines_to_fit_logistic,
    POISSON: _lines_to_fit_poisson,
    MULTINOMIAL: _lines_to_fit_multinomial,
    ORDINAL: _lines_to_fit_ordinal,
}


def _glm_options(plan: RefitPlan, distribution: str) -> list[str]:
    """Return the arguments of `glm` for this distribution and any weights."""
    options = [f"family=sm.families.{distribution}()"]
    if plan.weights_name:
        parameter = "var_weights" if plan.fit.problem.clusters else "freq_weights"
        options.append(f"{parameter}=rows[{plan.weights_name!r}]")
    return options


def _lines_to_fit_formula(
    plan: RefitPlan, function: str, model_options: list[str], fit_options: list[str]
) -> list[str]:
    """Return the code that fits the model with a function of the formula API, and prints it."""
    lines = []
    arguments = ["formula", "rows"]
    if plan.has_collinear_terms:
        lines += [EXPAND_FORMULA, FIND_COLLINEAR_TERMS]
        arguments.append("drop_cols=repeats")
    lines.append(f"model = smf.{function}({', '.join([*arguments, *model_options])})")
    lines.append(f"fit = model.fit({', '.join([*fit_options, *_cluster_options(plan)])})")
    lines.append("print(fit.summary())")
    clusters = plan.fit.problem.clusters
    if clusters and not _has_same_correction_as_r(plan):
        correction = clusters.small_sample_correction
        lines.append(f"errors = fit.bse * {correction!r} ** 0.5  # G / (G - 1), as in R")
        lines.append("print(errors)")
    return lines


def _cluster_options(plan: RefitPlan) -> list[str]:
    """Return the arguments of `model.fit` that ask for robust errors, if the fit has clusters."""
    if not plan.fit.problem.clusters:
        return []
    names = plan.column_names
    groups = f"rows[{names['group']!r}]" if "group" in names else "rows.index.to_numpy()"
    return [
        'cov_type="cluster"',
        f'cov_kwds={{"groups": {groups}, "use_correction": {_has_same_correction_as_r(plan)}}}',
    ]


def _has_same_correction_as_r(plan: RefitPlan) -> bool:
    """Return whether the small-sample correction of statsmodels is the one that R applies.

    It always allows for the number of terms, which R does only if the errors' variance is fitted.
    """
    return plan.dataset.target.family.dispersion is Dispersion.ESTIMATED


def _write_spline(name: str, spline: SplineBasis) -> str:
    """Return Patsy's formula term for a natural cubic spline of a column, with the same knots."""
    first, *inner, last = spline.knots
    return (
        f'cr({name}, knots={inner}, lower_bound={first}, upper_bound={last}, constraints="center")'
    )
