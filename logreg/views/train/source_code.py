"""Collect the source of the core functions that a run uses, for the Maths panel."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from logreg.core import losses, ordinal, poisson
from logreg.core.problem import Problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL, ORDINAL, POISSON, Family
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import RunSettings

Function = Callable[..., Any]


def _loss_functions(loss: losses.Loss) -> list[Function]:
    return [loss.predict, loss.value, loss.gradient, Problem.total_loss]


# These lead from θ to the total loss and its gradient.
TOTAL_LOSS_FUNCTIONS: dict[Family, list[Function]] = {
    LOGISTIC: [losses.sigmoid, *_loss_functions(LOGISTIC)],
    MULTINOMIAL: [losses.softmax, *_loss_functions(MULTINOMIAL)],
    ORDINAL: [
        losses.sigmoid,
        losses.LogLoss.value,
        ordinal.cutpoints,
        ordinal.cutpoint_derivatives,
        ordinal.cumulative_log_odds,
        ordinal.OrdinalProblem.scores,
        ordinal.OrdinalProblem.adjacent_weights,
        ordinal.OrdinalProblem.middle_class_weights,
        ordinal.OrdinalProblem.total_loss,
    ],
    LINEAR: _loss_functions(LINEAR),
    POISSON: [poisson.PoissonProblem.scores, *_loss_functions(POISSON)],
}


def source_code(problem: BlockedProblem, settings: RunSettings) -> str:
    """Return the source of the functions that compute this problem's cost and take a step."""
    solver = SOLVERS[settings.solver]
    functions: list[Function] = [
        *TOTAL_LOSS_FUNCTIONS[problem.loss],
        Problem.cost_and_gradient,
        solver.step_function(problem),
    ]
    if solver.backtracks(problem, settings.learning_rate):
        functions.append(poisson.backtrack)
    return "\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
