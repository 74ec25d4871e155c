"""Losses, penalties, solvers and the training loop, in NumPy alone.

Read `losses`, `problem`, `solvers` and `training`, in that order. The other files make them fast
or find the optimum; docs/solvers.md has a map.
"""

from logreg.core.losses import LOSSES, Array, Loss, scores, sigmoid, softmax
from logreg.core.optimum import penalty_path, solve
from logreg.core.problem import Problem
from logreg.core.rates import safe_rate
from logreg.core.run import Run, Status
from logreg.core.solvers import SOLVERS, Solver
from logreg.core.sweep import train_many
from logreg.core.training import train

__all__ = [
    "LOSSES",
    "SOLVERS",
    "Array",
    "Loss",
    "Problem",
    "Run",
    "Solver",
    "Status",
    "penalty_path",
    "safe_rate",
    "scores",
    "sigmoid",
    "softmax",
    "solve",
    "train",
    "train_many",
]
