"""A small logistic regression, fitted both by logreg and by plain NumPy as a student would."""

import numpy as np

from logreg.views.train.maths import TEXTBOOK_SETTINGS
from tests.tables import customers, experiment_on_table

LEARNING_RATE = 0.05
TABLE = customers(80).assign(
    a=lambda table: table.age / 40, b=lambda table: table.income / table.income.mean()
)
X = np.column_stack([np.ones(80), TABLE.a, TABLE.b])
Y = 1.0 * (TABLE.churn == "yes").to_numpy()


def textbook_experiment(**settings):
    """Return an experiment whose run is the same gradient descent as `student_descent`."""
    defaults = {
        "target": "churn",
        "features": ("a", "b"),
        "learning_rate": LEARNING_RATE,
        "iterations": 60,
    }
    return experiment_on_table(TABLE, **TEXTBOOK_SETTINGS | defaults | settings)


def student_descent(mistake="", l2=0.0, start=(0, 0, 0), iterations=60):
    """Run gradient descent with the named mistake. Return θ, and the cost before each update."""
    theta = np.array(start, float)
    m = len(Y)
    is_penalised = np.array([mistake == "penalised intercept", 1, 1])
    gradient_factor = {"no 1/m": m, "flipped sign": -1, "no intercept": is_penalised}.get(
        mistake, 1
    )
    penalty_factor = 1 if mistake == "missing ½" else 0.5

    def gradient():
        errors = 1 / (1 + np.exp(-X @ theta)) - Y
        return (X.T @ errors + l2 * is_penalised * theta) / m * gradient_factor

    costs = []
    for _ in range(iterations):
        z = X @ theta
        penalty = penalty_factor * l2 / m * is_penalised @ theta**2
        costs.append(np.mean(np.logaddexp(0, z) - Y * z) + penalty)
        if mistake == "one by one":
            for index in range(3):
                theta[index] -= LEARNING_RATE * gradient()[index]
        else:
            theta -= LEARNING_RATE * gradient()
    return theta, np.array(costs)
