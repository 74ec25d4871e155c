"""The core behind scikit-learn's interface, for notebooks and pipelines."""

import warnings
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from logreg.core import LOSSES, SOLVERS, Array, Problem, Run, sigmoid, softmax, solve, train
from logreg.errors import UserError

FEW_CLASSES = 8


class _Model(BaseEstimator):  # type: ignore[misc]
    coef_: Array
    intercept_: Any

    def __init__(
        self,
        *,
        solver: str = "auto",
        learning_rate: float | None = None,
        iterations: int = 1000,
        l2: float = 0.0,
        l1: float = 0.0,
        tol: float = 1e-8,
        intercept: bool = True,
        batch_size: int = 32,
        seed: int = 0,
    ) -> None:
        self.solver = solver
        self.learning_rate = learning_rate
        self.iterations = iterations
        self.l2 = l2
        self.l1 = l1
        self.tol = tol
        self.intercept = intercept
        self.batch_size = batch_size
        self.seed = seed

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, NDArray[Any]]:
        self._check_parameters()
        # Looking for NaN would cost a pass over X, and any NaN shows in the fit's first gradient.
        features, target = validate_data(self, X, y, dtype=np.float64, ensure_all_finite=False)
        return features, target

    def _check_parameters(self) -> None:
        if self.solver != "auto" and self.solver not in SOLVERS:
            raise ValueError(f"solver must be auto, {', '.join(SOLVERS)}; got {self.solver!r}.")
        for name, least in (("iterations", 1), ("batch_size", 1), ("seed", 0)):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"{name} must be a whole number from {least} up; got {value!r}.")
        for name in ("l2", "l1", "tol"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a number from 0 up; got {value!r}.")
        rate: object = self.learning_rate
        if not (rate is None or (isinstance(rate, Real) and 0 < float(rate) < np.inf)):
            raise ValueError(f"learning_rate must be a number above 0, or None; got {rate!r}.")

    def _fit(self, X: Array, y: Array, loss: str, classes: int = 1) -> Array:
        problem = Problem(X, y, LOSSES[loss], self.l2, self.l1, bool(self.intercept), classes)
        run = solve(problem, tol=self.tol) if self.solver == "auto" else self._train(problem)
        if run.status != "converged":
            assert_all_finite(X, input_name="X")
            warnings.warn(self._advice(run), ConvergenceWarning, stacklevel=3)
        self.costs_, self.steps_ = run.costs, run.steps
        self.n_iter_, self.status_ = run.iterations, run.status
        return run.theta

    def _train(self, problem: Problem) -> Run:
        assert_all_finite(problem.X, input_name="X")
        try:
            return train(
                problem,
                self.solver,
                rate=self.learning_rate,
                iterations=self.iterations,
                batch_size=self.batch_size,
                seed=self.seed,
                tol=self.tol,
            )
        except UserError as error:
            raise ValueError(str(error)) from None

    def _advice(self, run: Run) -> str:
        if run.rate is None and (self.solver == "auto" or run.iterations < self.iterations):
            return "No optimum was found. If the features separate the classes, set l2 above 0."
        if run.status == "diverged" or run.oscillating:
            return f"The cost did not settle at a learning_rate of {run.rate}. Try a lower one."
        return f"Not at the optimum after {run.iterations} iterations. Allow more, or scale X."

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        z: Array = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T
        z += self.intercept_
        return z


class LogisticRegression(ClassifierMixin, _Model):  # type: ignore[misc]
    """Minimises mean log loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, by softmax beyond two classes.

    There is no penalty by default, and l2 is scikit-learn's 1 / C. X is not scaled.
    `solver="auto"` goes to the optimum, to within a relative gap in cost of `tol`. The others
    (gd, sgd, momentum, adam, newton, lbfgs) take at most `iterations` steps, at a `learning_rate`
    chosen from the data unless one is given.

    After `fit`: `coef_` and `intercept_` as in scikit-learn, `classes_`, `status_`, `n_iter_`,
    and the cost curve `costs_` at the steps `steps_`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = self._read(X, y)
        classes, codes = _encode(labels)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}, and at least two are needed.")
        if len(classes) == 2:
            theta = self._fit(features, codes, "logistic")
        else:
            theta = self._fit(features, codes, "multinomial", len(classes))
        self.classes_, self.intercept_, self.coef_ = classes, theta[0], theta[1:].T.copy()
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        z = self._scores(X)
        return z[:, 0] if z.shape[1] == 1 else z

    def predict_proba(self, X: ArrayLike) -> Array:
        z = self._scores(X)
        return sigmoid(np.hstack([-z, z])) if z.shape[1] == 1 else softmax(z)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        z = self.decision_function(X)
        return self.classes_.take((z > 0).astype(int) if z.ndim == 1 else z.argmax(axis=1))


class LinearRegression(RegressorMixin, _Model):  # type: ignore[misc]
    """Minimises half the mean squared error + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁.

    l2 is the `alpha` of scikit-learn's Ridge. Otherwise as `LogisticRegression`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, target = self._read(X, y)
        target = np.asarray(target, dtype=np.float64)
        assert_all_finite(target, input_name="y")
        theta = self._fit(features, target, "linear")
        self.intercept_, self.coef_ = float(theta[0, 0]), theta[1:, 0].copy()
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._scores(X)


def _encode(labels: NDArray[Any]) -> tuple[NDArray[Any], Array]:
    """The sorted classes and each row's code. A few comparisons are far quicker than a sort."""
    classes = np.unique(labels[:: 1 + len(labels) // 2_000])
    codes: NDArray[np.integer] = np.zeros(len(labels), dtype=np.uint8)
    matched = 0
    for code, label in enumerate(classes if len(classes) <= FEW_CLASSES else ()):
        matches = labels == label
        codes += matches * np.uint8(code)
        matched += int(np.count_nonzero(matches))
    if matched < len(labels):
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    whole = classes.dtype.kind in "biuU" or (classes.dtype.kind == "f" and not (classes % 1).any())
    if not whole and type_of_target(classes, "y", raise_unknown=True) == "continuous":
        raise ValueError("Unknown label type: continuous. For such a y, use LinearRegression.")
    return classes, codes.astype(np.float64)
