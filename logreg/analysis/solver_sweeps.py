"""Trains on one problem many times: with every solver, or at many learning rates."""

from collections.abc import Sequence
from functools import partial

from logreg.common import progress
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run, RunStatus
from logreg.fitting.separation import Optimum
from logreg.fitting.solver_registry import SOLVERS
from logreg.fitting.training import train, train_many
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

SECONDS_PER_SOLVER = 5


def run_every_solver(
    problem: BlockedProblem, optimum: Optimum, settings: RunSettings
) -> dict[str, Run]:
    """Run each solver that supports the problem's penalty, and return the runs by solver name.

    Each uses its default learning rate, and is stopped after `SECONDS_PER_SOLVER`.
    """
    names = [name for name, solver in SOLVERS.items() if solver.l1_step or not problem.penalty.l1]
    start = starting_theta(problem, settings.start)
    report_progress = progress.make_relay()

    def should_stop(solvers_done: int, _run: object, _iterations: int, seconds: float) -> bool:
        """Report progress, and return whether the current solver has used up its time."""
        report_progress(solvers_done / len(names), None)
        return seconds > SECONDS_PER_SOLVER

    return {
        name: train(
            problem,
            name,
            optimum.min_cost,
            iterations=settings.iterations,
            seed=settings.seed,
            batch_size=settings.batch_size,
            start=start,
            on_progress=partial(should_stop, solvers_done),
        )
        for solvers_done, name in enumerate(names)
    }


def run_at_learning_rates(
    problem: BlockedProblem,
    optimum: Optimum,
    learning_rates: Sequence[float],
    settings: RunSettings,
) -> list[Run]:
    """Run the chosen solver at each learning rate, all in one pass if the solver allows that."""
    start = starting_theta(problem, settings.start)
    if SOLVERS[settings.solver].can_train_many:
        return train_many(
            problem,
            settings.solver,
            optimum.min_cost,
            learning_rates,
            iterations=settings.iterations,
            start=start,
        )
    return [
        train(
            problem,
            settings.solver,
            optimum.min_cost,
            learning_rate=learning_rate,
            iterations=settings.iterations,
            batch_size=settings.batch_size,
            seed=settings.seed,
            start=start,
        )
        for learning_rate in progress.track(learning_rates)
    ]


def best_run(runs: Sequence[Run]) -> Run:
    """Return the run that converged in the fewest iterations.

    If none converged, return the one with the lowest cost, preferring any that did not diverge.
    """
    converged = [run for run in runs if run.status is RunStatus.CONVERGED]
    if converged:
        return min(converged, key=lambda run: run.iterations)
    return min(runs, key=lambda run: (run.status is RunStatus.DIVERGED, run.cost))
