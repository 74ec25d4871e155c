"""Estimators with scikit-learn's interface, for notebooks and pipelines.

Their errors and warnings are for programmers, so they are plain `ValueError`s and not notes.
"""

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

# `_encode_classes` looks for the classes in about this many rows, and compares every row with each
# class if there are no more than this many classes.
CLASS_SAMPLE_ROWS = 2_000
MAX_CLASSES_TO_COMPARE = 8
REFERENCE_PRECISION = 100  # the optimum that judges a run is found this many times more precisely


@dataclass(kw_only=True, repr=False, eq=False)  # scikit-learn reads the generated signature
class _BaseRegression(BaseEstimator):  # type: ignore[misc]
    """The parameters, input checks and fitting that the two estimators share."""

    solver: str = "auto"
    learning_rate: float | None = None
    iterations: int = 1000
    l2: float = 0.0
    l1: float = 0.0
    tol: float = 1e-8
    intercept: bool = True
    batch_size: int = 32
    seed: int = 0

    def _check_fit_input(
        self, X: Any, y: ArrayLike, sample_weight: Any
    ) -> tuple[DesignMatrix, NDArray[Any], Array]:
        """Validate the arguments of `fit`, and return the design matrix, target and weights.

        This also sets `categories_`, the levels of each categorical column by its position.
        """
        self._check_parameters()
        is_dataframe = hasattr(X, "iloc") and X.ndim == 2
        self.categories_ = {
            position: dtype.categories
            for position, dtype in enumerate(X.dtypes if is_dataframe else ())
            if dtype.name == "category"
        }
        target = validate_data(self, y=y)
        design = self._to_design_matrix(X, is_fitting=True)
        check_consistent_length(design.numbers, target)
        return design, target, _check_weights(sample_weight, len(target))

    def _to_design_matrix(self, X: Any, is_fitting: bool) -> DesignMatrix:
        """Validate X and convert it. A fit records X's columns, and a prediction checks them."""
        # A fit does not search for NaN, which would take a pass over X. It shows in the gradient.
        checks = {"dtype": np.float64, "ensure_all_finite": not is_fitting}
        if not self.categories_:
            numbers = validate_data(self, X, reset=is_fitting, **checks)
            return DesignMatrix.from_columns(numbers, bool(self.intercept))
        if not hasattr(X, "iloc"):
            raise ValueError("This model has categories, so X must be a DataFrame.")
        validate_data(self, X, reset=is_fitting, skip_check_array=True)
        categories: list[CodedCategory] = []
        terms: list[tuple[int, int] | None] = []
        number_positions = []
        for position in range(X.shape[1]):
            levels = self.categories_.get(position)
            if levels is None:
                terms.append(None)
                number_positions.append(position)
            else:
                terms += [(len(categories), level) for level in range(1, len(levels))]
                categories.append(_encode_category(X.iloc[:, position], levels))
        if number_positions:
            numbers = check_array(X.iloc[:, number_positions], **checks)
        else:
            numbers = np.empty((len(X), 0))
        return DesignMatrix.from_columns(numbers, bool(self.intercept), categories, terms)

    def _check_parameters(self) -> None:
        """Raise a `ValueError` that names the first parameter with an invalid value, if any."""
        if self.solver != "auto" and self.solver not in SOLVERS:
            raise ValueError(f"solver must be auto, {', '.join(SOLVERS)}; got {self.solver!r}.")
        for name, minimum in (("iterations", 1), ("batch_size", 1), ("seed", 0)):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and int(value) >= minimum):
                raise ValueError(f"{name} must be a whole number from {minimum} up; got {value!r}.")
        for name in ("l2", "l1", "tol"):
            value = getattr(self, name)
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be a number from 0 up; got {value!r}.")
        value = self.learning_rate
        if not (value is None or (isinstance(value, Real) and 0 < float(value) < np.inf)):
            raise ValueError(f"learning_rate must be a number above 0, or None; got {value!r}.")

    def _fit_theta(
        self, X: DesignMatrix, labels: Array, weights: Array, family: Family, class_count: int = 0
    ) -> Array:
        """Fit the model, set the attributes that describe the run, and return theta.

        This gives a `ConvergenceWarning` if the run did not converge.
        """
        all_rows = BlockedProblem.from_labels(
            X, labels, family, class_count, penalty=Penalty(self.l2, self.l1), weights=weights
        )
        problem = all_rows.without_zero_weights()
        # Only `solve` notices NaN by itself, and only in the rows that it is given.
        if self.solver != "auto" or problem is not all_rows:
            assert_all_finite(X.numbers, input_name="X")
        if self.solver == "auto":
            run = solve(problem, tol=self.tol)
        else:
            run = self._train_and_confirm(problem)
        if run.status is not RunStatus.CONVERGED:
            assert_all_finite(X.numbers, input_name="X")
            warnings.warn(self._convergence_advice(run), ConvergenceWarning, stacklevel=3)
        self.costs_ = run.costs
        self.steps_ = run.cost_iterations
        self.n_iter_ = run.iterations
        self.status_ = run.status.value
        return run.theta

    def _train_and_confirm(self, problem: BlockedProblem) -> Run:
        """Run the chosen solver, and check against the exact optimum that it really converged.

        Finding the optimum can take much longer than the run, so it is only done once the run has
        stopped at a small gradient. If that stop was too early, the run is repeated.
        """
        run = self._train(problem, min_cost=np.inf)
        if run.status is not RunStatus.CONVERGED:
            return run
        optimum = solve(problem, tol=self.tol / REFERENCE_PRECISION, start=run.theta)
        min_cost = optimum.cost if optimum.status is RunStatus.CONVERGED else None
        if run.cost <= max_converged_cost(problem, min_cost, self.tol):
            return run
        return self._train(problem, min_cost)

    def _train(self, problem: BlockedProblem, min_cost: float | None) -> Run:
        """Call `train` with this estimator's parameters, and raise its errors as `ValueError`."""
        try:
            return train(
                problem,
                self.solver,
                min_cost,
                learning_rate=self.learning_rate,
                iterations=self.iterations,
                batch_size=self.batch_size,
                seed=self.seed,
                tol=self.tol,
            )
        except UserError as error:
            raise ValueError(str(error)) from None

    def _convergence_advice(self, run: Run) -> str:
        """Return the text of the warning for a run that did not converge, with what to try next."""
        had_iterations_left = self.solver == "auto" or run.iterations < self.iterations
        if run.learning_rate is None and had_iterations_left:
            if self.l2:
                return "No optimum was found. Scale X."
            return "No optimum was found. If the features separate the classes, set l2 above 0."
        if run.status is RunStatus.DIVERGED or run.is_oscillating:
            return (
                f"The cost did not settle at a learning_rate of {run.learning_rate}. "
                "Try a lower one."
            )
        return f"Not at the optimum after {run.iterations} iterations. Allow more, or scale X."

    def _compute_scores(self, X: ArrayLike) -> Array:
        """Return the fitted model's scores X·θ for new rows, with a column for each output."""
        check_is_fitted(self)
        theta = np.vstack([self.intercept_, np.atleast_2d(self.coef_).T])
        return self._to_design_matrix(X, is_fitting=False) @ theta


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticRegression(ClassifierMixin, _BaseRegression):  # type: ignore[misc]
    """Logistic regression for two classes, or multinomial (softmax) regression for more.

    It minimises the mean log loss + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁. There is no penalty by default,
    and l2 is scikit-learn's 1 / C. X is not scaled.

    `solver="auto"` finds the optimum, to within a relative gap in cost of `tol`. The other solvers
    (gd, sgd, momentum, adam, newton, lbfgs) take at most `iterations` steps. Their `learning_rate`
    is chosen from the data unless one is given. `batch_size` and `seed` apply to sgd.

    A row with a `sample_weight` of k counts as k rows. That is multiplied by its `class_weight`,
    which is "balanced" or a mapping from class to weight. A DataFrame column of dtype `category`
    gets a coefficient for each level but the first.

    `fit` sets `coef_`, `intercept_`, `classes_` and `n_iter_` as in scikit-learn. It also sets
    `status_`, and the cost curve `costs_`, which was recorded at the iterations `steps_`.
    """

    class_weight: Mapping[Any, float] | str | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the features X and the class labels y, and return the estimator."""
        design, labels, weights = self._check_fit_input(X, y, sample_weight)
        classes, codes = _encode_classes(labels)
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):  # for a class whose rows all have the weight 0
                class_weights = compute_class_weight(
                    self.class_weight, classes=classes, y=labels, sample_weight=weights
                )
            weights = weights * np.nan_to_num(class_weights)[codes.astype(np.intp)]
            weights = _check_weights(weights, len(codes))
        if not weights.all():  # rows of weight 0 count as absent, which may remove a whole class
            present_codes = np.unique(codes[weights > 0])
            classes = classes[present_codes.astype(np.intp)]
            codes = present_codes.searchsorted(codes).astype(np.float64)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}, and at least two are needed.")
        family = LOGISTIC if len(classes) == 2 else MULTINOMIAL
        theta = self._fit_theta(design, codes, weights, family, len(classes))
        self.classes_ = classes
        self.intercept_ = theta[0]
        self.coef_ = theta[1:].T.copy()
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each row's log-odds of the second class, or with more classes a score for each."""
        z = self._compute_scores(X)
        return z[:, 0] if z.shape[1] == 1 else z

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each row's probability of each class, in the order of `classes_`."""
        z = self._compute_scores(X)
        return np.asarray(sigmoid(np.hstack([-z, z])) if z.shape[1] == 1 else softmax(z))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's most probable class."""
        z = self.decision_function(X)
        return self.classes_.take((z > 0).astype(int) if z.ndim == 1 else z.argmax(axis=1))


class LinearRegression(RegressorMixin, _BaseRegression):  # type: ignore[misc]
    """Linear regression, with optional ridge and lasso penalties.

    It minimises half the mean squared error + (l2 / 2m)·‖w‖² + (l1 / m)·‖w‖₁, so l2 is the `alpha`
    of scikit-learn's Ridge. `LogisticRegression` describes the other parameters and the attributes.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the features X and the numeric target y, and return the estimator."""
        design, target, weights = self._check_fit_input(X, y, sample_weight)
        target = np.asarray(target, dtype=np.float64)
        assert_all_finite(target, input_name="y")
        theta = self._fit_theta(design, target, weights, LINEAR)
        self.intercept_ = float(theta[0, 0])
        self.coef_ = theta[1:, 0].copy()
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's predicted value."""
        return self._compute_scores(X)[:, 0]


def _check_weights(sample_weight: Any, row_count: int) -> Array:
    """Validate None, a single weight or an array of weights, and return a weight for each row."""
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.shape not in ((), (row_count,)):
        raise ValueError(f"sample_weight must have the shape ({row_count},); got {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise ValueError("The weights must be finite and from 0 up, and not all zero.")
    return np.broadcast_to(weights, row_count)


def _encode_category(column: Any, levels: Any) -> CodedCategory:
    """Code a pandas Series by the position of each value in `levels`, which is a pandas Index.

    Values are matched by label, so the Series may list its own categories in any order. A missing
    or unknown value raises a `ValueError`.
    """
    categorical = column.astype("category").cat
    # pandas codes a missing value as −1, which selects the −1 that is appended here.
    codes = np.append(levels.get_indexer(categorical.categories), -1).take(categorical.codes)
    if codes.min(initial=0) < 0:
        value = column.iloc[codes.argmin()]
        raise ValueError(f"{column.name!r} holds {value!r}, which is not one of its categories.")
    return CodedCategory(codes, len(levels))


def _encode_classes(labels: NDArray[Any]) -> tuple[NDArray[Any], Array]:
    """Return the sorted classes and the index of each row's class. Refuse a continuous target."""
    # A few comparisons are much faster than a sort, so first try the classes found in a sample.
    classes = np.unique(labels[:: 1 + len(labels) // CLASS_SAMPLE_ROWS])
    codes: NDArray[np.integer] = np.zeros(len(labels), dtype=np.uint8)
    matched_count = 0
    if len(classes) <= MAX_CLASSES_TO_COMPARE:
        for code, label in enumerate(classes):
            matches = labels == label
            codes += matches * np.uint8(code)  # faster than assigning through the mask
            matched_count += int(np.count_nonzero(matches))
    if matched_count < len(labels):
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)

    kind = classes.dtype.kind  # b, i, u and U are booleans, integers and text; f is floats
    is_discrete = kind in "biuU" or (kind == "f" and not (classes % 1).any())
    if not is_discrete and type_of_target(classes, "y", raise_unknown=True) == "continuous":
        raise ValueError("Unknown label type: continuous. For such a y, use LinearRegression.")
    return classes, codes.astype(np.float64)
