"""Every solver on one problem, each at its default rate."""

from collections.abc import Sequence
from functools import partial

from logreg.common import progress
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum
from logreg.fitting.solver_registry import SOLVERS
from logreg.fitting.training import train, train_many
from logreg.model.run import starting_theta
from logreg.settings import RunSettings

SECONDS_PER_SOLVER = 5


def run_every_solver(
    problem: BlockedProblem, optimum: Optimum, settings: RunSettings
) -> dict[str, Run]:
    """By name, those that can take the problem's penalty."""
    names = [name for name, solver in SOLVERS.items() if solver.l1_step or not problem.penalty.l1]
    start, tell = starting_theta(problem, settings.start), progress.make_relay()

    def is_late(done: int, _run: object, _steps: int, seconds: float) -> bool:
        tell(done / len(names), None)
        return seconds > SECONDS_PER_SOLVER

    return {
        name: train(
            problem, name, optimum.min_cost, iterations=settings.iterations, seed=settings.seed,
            batch_size=settings.batch_size, start=start, on_progress=partial(is_late, done),
        )
        for done, name in enumerate(names)
    }  # fmt: skip


def run_at_learning_rates(
    problem: BlockedProblem, optimum: Optimum, rates: Sequence[float], settings: RunSettings
) -> list[Run]:
    same, steps = (problem, settings.solver, optimum.min_cost), settings.iterations
    start = starting_theta(problem, settings.start)
    if SOLVERS[settings.solver].can_train_many:
        return train_many(*same, rates, iterations=steps, start=start)
    size, seed = settings.batch_size, settings.seed
    return [
        train(*same, learning_rate=rate, iterations=steps, batch_size=size, seed=seed, start=start)
        for rate in progress.track(rates)
    ]


def best_run(runs: Sequence[Run]) -> Run:
    """The lowest training cost; among those that converge, the fewest steps."""
    converged = [run for run in runs if run.status == "converged"]
    if converged:
        return min(converged, key=lambda run: run.iterations)
    return min(runs, key=lambda run: (run.status == "diverged", run.cost))
