"""For each family, our fit, the peers' fits, and the cost by which all of them are judged.

The penalty is l2 = 1, which is scikit-learn's default. The ordinal peers have no penalty.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from glum import GeneralizedLinearRegressor
from scipy import special
from sklearn import linear_model
from sklearn.utils import assert_all_finite
from statsmodels.miscmodels.ordinal_model import OrderedModel

import logreg
from benchmarks.comparison import FitAtTolerance, PeerComparison
from logreg.core import Array
from logreg.core.ordinal import cutpoints
from logreg.core.problem import Penalty
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.fitting.families import ORDINAL, POISSON, Family
from logreg.fitting.optimum import solve

# Its arguments are a file of the rows with the target last, their width, and the tolerance.
POLR_SCRIPT = """
arguments <- commandArgs(trailingOnly = TRUE)
cells <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
rows <- matrix(cells, ncol = as.integer(arguments[2]), byrow = TRUE)
X <- rows[, -ncol(rows)]
y <- factor(rows[, ncol(rows)])
control <- list(reltol = as.numeric(arguments[3]), maxit = 1000)
seconds <- system.time(fit <- MASS::polr(y ~ X, control = control))[["elapsed"]]
cat(sprintf("%.17g", c(seconds, coef(fit), fit$zeta)))
"""


class Coefficients(NamedTuple):
    """A fit, with the attributes that scikit-learn's estimators have."""

    coef_: Array
    intercept_: Array  # for ordered classes, minus each cutpoint


class TimedCoefficients(NamedTuple):
    """A fit by another program, with the time that it took there."""

    coef_: Array
    intercept_: Array
    seconds: float


def penalised_cost(losses: Array, model: Any) -> float:
    return float(losses.sum() + np.sum(model.coef_**2) / 2) / len(losses)


def fit_glum(family: str, X: Any, y: Array, tol: float) -> Any:
    return GeneralizedLinearRegressor(
        family=family, alpha=1 / len(y), l1_ratio=0, gradient_tol=tol, drop_first=True
    ).fit(X, y)


def solve_arrays(X: Array, y: Array, family: Family, penalty: Penalty, tol: float) -> Array:
    """Check the input as an estimator would, and return theta by the final fit's method."""
    assert_all_finite(X)
    class_count = int(y.max()) + 1 if family.has_classes else 0
    design = DesignMatrix.from_columns(X)
    return solve(BlockedProblem.from_labels(design, y, family, class_count, penalty), tol=tol).theta


class LinearComparison(PeerComparison):
    def _fit_logreg(self, tol: float) -> Any:
        return logreg.LinearRegression(l2=1, tol=tol).fit(self.X, self.y)

    def _peers(self) -> dict[str, FitAtTolerance]:
        return {"Ridge": lambda tol: linear_model.Ridge(tol=tol).fit(self.matrix, self.y)}

    def _cost(self, model: Any) -> float:
        errors = self.matrix @ model.coef_ + model.intercept_ - self.y
        return penalised_cost(errors**2 / 2, model)


class ClassifierComparison(PeerComparison):
    def _fit_logreg(self, tol: float) -> Any:
        return logreg.LogisticRegression(l2=1, tol=tol).fit(self.X, self.y)

    def _peers(self) -> dict[str, FitAtTolerance]:
        def fit_sklearn(solver: str, tol: float) -> Any:
            model = linear_model.LogisticRegression(solver=solver, tol=tol, max_iter=5_000)
            return model.fit(self.matrix, self.y)

        peers: dict[str, FitAtTolerance] = {
            name: partial(fit_sklearn, name) for name in ("newton-cholesky", "lbfgs", "newton-cg")
        }
        if self.y.max() == 1:  # glum has no multinomial family
            peers["glum"] = partial(fit_glum, "binomial", self.X, self.y)
        if self.matrix is not self.X:
            peers["glum, sparse"] = partial(fit_glum, "binomial", self.matrix.tocsc(), self.y)
        return peers

    def _cost(self, model: Any) -> float:
        z = self.matrix @ np.atleast_2d(model.coef_).T + model.intercept_
        z = np.column_stack([np.zeros(len(z)), z]) if z.shape[1] == 1 else z
        losses = -special.log_softmax(z, axis=1)[np.arange(len(z)), self.y.astype(int)]
        return penalised_cost(losses, model)


class PoissonComparison(PeerComparison):
    def _fit_logreg(self, tol: float) -> Any:
        theta = solve_arrays(self.X, self.y, POISSON, Penalty(l2=1), tol)
        return Coefficients(theta[1:, 0], theta[0])

    def _peers(self) -> dict[str, FitAtTolerance]:
        def fit_sklearn(solver: str, tol: float) -> Any:
            return linear_model.PoissonRegressor(
                alpha=1 / len(self.y), solver=solver, tol=tol, max_iter=5_000
            ).fit(self.X, self.y)

        return {
            "newton-cholesky": partial(fit_sklearn, "newton-cholesky"),
            "lbfgs": partial(fit_sklearn, "lbfgs"),
            "glum": partial(fit_glum, "poisson", self.X, self.y),
        }

    def _cost(self, model: Any) -> float:
        expected_counts = np.exp(self.X @ model.coef_ + model.intercept_)
        return penalised_cost(special.kl_div(self.y, expected_counts), model)


class OrdinalComparison(PeerComparison):
    def _fit_logreg(self, tol: float) -> Any:
        theta = solve_arrays(self.X, self.y, ORDINAL, Penalty(), tol)
        intercept, coefficients, gaps = np.split(theta, [1, self.X.shape[1] + 1])
        return Coefficients(coefficients[:, 0], (intercept - cutpoints(gaps))[:, 0])

    def _peers(self) -> dict[str, FitAtTolerance]:
        peers = {"polr": self._fit_polr} if shutil.which("Rscript") else {}
        return peers | {"statsmodels": self._fit_statsmodels}

    def _fit_statsmodels(self, tol: float) -> Any:
        model = OrderedModel(self.y, self.X, distr="logit")
        fit = model.fit(method="lbfgs", pgtol=tol, factr=1, skip_hessian=True, disp=False)
        thresholds = model.transform_threshold_params(fit.params)[1:-1]
        return Coefficients(fit.params[: self.X.shape[1]], -thresholds)

    def _fit_polr(self, tol: float) -> Any:
        width = self.X.shape[1] + 1
        with tempfile.NamedTemporaryFile() as file:
            np.column_stack([self.X, self.y]).tofile(file.name)
            command = ["Rscript", "-e", POLR_SCRIPT, file.name, str(width), str(tol)]
            numbers = np.array(subprocess.check_output(command).split(), dtype=float)
        return TimedCoefficients(numbers[1:width], -numbers[width:], seconds=numbers[0])

    def _cost(self, model: Any) -> float:
        above = special.expit((self.X @ model.coef_)[:, None] + model.intercept_)
        probabilities = -np.diff(above, axis=1, prepend=1, append=0)
        return float(-np.log(probabilities[np.arange(len(self.y)), self.y.astype(int)]).mean())
