"""The core behind scikit-learn's interface, for notebooks and pipelines."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    compute_class_weight,
)
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from logreg.common.errors import UserError
from logreg.core.losses import Array, sigmoid, softmax
from logreg.core.problem import Penalty
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import max_converged_cost
from logreg.fitting.design_matrix import CodedCategory, DesignMatrix
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, Family
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run, RunStatus
from logreg.fitting.solver_registry import SOLVERS
from logreg.fitting.training import train

FEW_CLASSES = 8


@dataclass(kw_only=True, repr=False, eq=False)  # scikit-learn reads the generated signature
class _BaseRegression(BaseEstimator):  # type: ignore[misc]
    solver: str = "auto"
    learning_rate: float | None = None
    iterations: int = 1000
    l2: float = 0.0
    l1: float = 0.0
    tol: float = 1e-8
    intercept: bool = True
    batch_size: int = 32
    seed: int = 0

    def _read(
        self, X: Any, y: ArrayLike, sample_weight: Any
    ) -> tuple[DesignMatrix, NDArray[Any], Array]:
        self._check_parameters()
        dtypes = enumerate(X.dtypes if hasattr(X, "iloc") and X.ndim == 2 else ())
        self.categories_ = {at: each.categories for at, each in dtypes if each.name == "category"}
        target = validate_data(self, y=y)
        design = self._design(X, fitting=True)
        check_consistent_length(design.numbers, target)
        return design, target, _weights(sample_weight, len(target))

    def _design(self, X: Any, fitting: bool) -> DesignMatrix:
        # A fit does not look for NaN, which would cost a pass: it shows in the first gradient.
        checks = {"dtype": np.float64, "ensure_all_finite": not fitting}
        if not self.categories_:
            return DesignMatrix.from_columns(
                validate_data(self, X, reset=fitting, **checks), bool(self.intercept)
            )
        if not hasattr(X, "iloc"):
            raise ValueError("This model has categories, so X must be a DataFrame.")
        validate_data(self, X, reset=fitting, skip_check_array=True)
        categories: list[CodedCategory] = []
        terms: list[tuple[int, int] | None] = []
        for at in range(X.shape[1]):
            if (levels := self.categories_.get(at)) is None:
                terms.append(None)
            else:
                terms += [(len(categories), level) for level in range(1, len(levels))]
                categories.append(_category(X.iloc[:, at], levels))
        others = [at for at in range(X.shape[1]) if at not in self.categories_]
        numbers = check_array(X.iloc[:, others], **checks) if others else np.empty((len(X), 0))
        return DesignMatrix.from_columns(numbers, bool(self.intercept), categories, terms)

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

    def _fit(
        self, X: DesignMatrix, labels: Array, weights: Array, task: Family, outputs: int = 1
    ) -> Array:
        problem = BlockedProblem.from_labels(
            X, labels, task, outputs, Penalty(self.l2, self.l1), weights
        )
        weighed = problem.without_zero_weights()
        if self.solver != "auto" or weighed is not problem:
            assert_all_finite(X.numbers, input_name="X")
        run = solve(weighed, tol=self.tol) if self.solver == "auto" else self._descend(weighed)
        if run.status != RunStatus.CONVERGED:
            assert_all_finite(X.numbers, input_name="X")
            warnings.warn(self._advice(run), ConvergenceWarning, stacklevel=3)
        self.costs_, self.steps_ = run.costs, run.cost_iterations
        self.n_iter_, self.status_ = run.iterations, run.status.value
        return run.theta

    def _descend(self, problem: BlockedProblem) -> Run:
        """A Hessian may be far dearer than the run, so only a flat gradient calls for one."""
        run = self._train(problem, np.inf)
        if run.status != RunStatus.CONVERGED:
            return run
        best = solve(problem, tol=self.tol / 100, start=run.theta)
        lowest = best.cost if best.status == RunStatus.CONVERGED else None
        return (
            run
            if run.cost <= max_converged_cost(problem, lowest, self.tol)
            else self._train(problem, lowest)
        )

    def _train(self, problem: BlockedProblem, lowest: float | None) -> Run:
        try:
            return train(
                problem, self.solver, lowest, learning_rate=self.learning_rate, iterations=self.iterations,
                batch_size=self.batch_size, seed=self.seed, tol=self.tol,
            )  # fmt: skip
        except UserError as error:
            raise ValueError(str(error)) from None

    def _advice(self, run: Run) -> str:
        if run.learning_rate is None and (
            self.solver == "auto" or run.iterations < self.iterations
        ):
            cure = (
                "Scale X." if self.l2 else "If the features separate the classes, set l2 above 0."
            )
            return f"No optimum was found. {cure}"
        if run.status == RunStatus.DIVERGED or run.is_oscillating:
            return f"The cost did not settle at a learning_rate of {run.learning_rate}. Try a lower one."
        return f"Not at the optimum after {run.iterations} iterations. Allow more, or scale X."

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._design(X, fitting=False) @ np.vstack(
            [self.intercept_, np.atleast_2d(self.coef_).T]
        )


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(ClassifierMixin, _BaseRegression):  # type: ignore[misc]
    """Minimises mean log loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, by softmax beyond two classes.

    There is no penalty by default, and l2 is scikit-learn's 1 / C. X is not scaled.
    `solver="auto"` goes to the optimum, to within a relative gap in cost of `tol`. The others
    (gd, sgd, momentum, adam, newton, lbfgs) take at most `iterations` steps, at a `learning_rate`
    chosen from the data unless one is given.

    A row of `sample_weight` k counts as k rows, times its `class_weight` ("balanced", or a
    mapping). A DataFrame's `category` column gets a coefficient for each level but the first.

    After `fit`: `coef_` and `intercept_` as in scikit-learn, `classes_`, `status_`, `n_iter_`,
    and the cost curve `costs_` at the steps `steps_`.
    """

    class_weight: Mapping[Any, float] | str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        design, labels, weights = self._read(X, y, sample_weight)
        classes, codes = _encode(labels)
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):  # for a class whose rows all weigh nothing
                shares = compute_class_weight(
                    self.class_weight, classes=classes, y=labels, sample_weight=weights
                )
            weights = _weights(weights * np.nan_to_num(shares)[codes.astype(np.intp)], len(codes))
        if not weights.all():  # as if those rows were not there, and so perhaps a whole class
            present = np.unique(codes[weights > 0])
            classes = classes[present.astype(np.intp)]
            codes = present.searchsorted(codes).astype(np.float64)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}, and at least two are needed.")
        task = LOGISTIC if len(classes) == 2 else MULTINOMIAL
        theta = self._fit(design, codes, weights, task, task.output_count(len(classes)))
        self.classes_, self.intercept_, self.coef_ = classes, theta[0], theta[1:].T.copy()
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        z = self._scores(X)
        return z[:, 0] if z.shape[1] == 1 else z

    def predict_proba(self, X: ArrayLike) -> Array:
        z = self._scores(X)
        return np.asarray(sigmoid(np.hstack([-z, z])) if z.shape[1] == 1 else softmax(z))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        z = self.decision_function(X)
        return self.classes_.take((z > 0).astype(int) if z.ndim == 1 else z.argmax(axis=1))


class LinearRegression(RegressorMixin, _BaseRegression):  # type: ignore[misc]
    """Minimises half the mean squared error + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁.

    l2 is the `alpha` of scikit-learn's Ridge. Otherwise as `LogisticRegression`.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        design, target, weights = self._read(X, y, sample_weight)
        target = np.asarray(target, dtype=np.float64)
        assert_all_finite(target, input_name="y")
        theta = self._fit(design, target, weights, LINEAR)
        self.intercept_, self.coef_ = float(theta[0, 0]), theta[1:, 0].copy()
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._scores(X)[:, 0]


def _weights(given: Any, rows: int) -> Array:
    weights = np.asarray(1.0 if given is None else given, dtype=np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight must have the shape ({rows},); got {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("The weights must be finite and from 0 up, and not all zero.")
    return np.broadcast_to(weights, rows)


def _category(column: Any, levels: Any) -> CodedCategory:
    """Levels are matched by their labels, so new rows may list them in any order."""
    own = column.astype("category").cat
    codes = np.append(levels.get_indexer(own.categories), -1).take(own.codes)
    if codes.min(initial=0) < 0:
        value = column.iloc[codes.argmin()]
        raise ValueError(f"{column.name!r} holds {value!r}, which is not one of its categories.")
    return CodedCategory(codes, len(levels))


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
