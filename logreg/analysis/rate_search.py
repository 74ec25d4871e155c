"""Runs at many learning rates: for frames sent ahead, and to find the best."""

from collections.abc import Sequence

from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.methods import SOLVERS
from logreg.fitting.records import Run
from logreg.fitting.runs import train, train_many
from logreg.fitting.separation import Optimum
from logreg.pipeline import starting_point
from logreg.settings import RunSettings


def run_at_each(
    problem: BlockedProblem, optimum: Optimum, rates: Sequence[float], settings: RunSettings
) -> list[Run]:
    same, steps = (problem, settings.solver, optimum.min_cost), settings.iterations
    start = starting_point(problem, settings.start)
    if SOLVERS[settings.solver].can_train_many:
        return train_many(*same, rates, iterations=steps, start=start)
    size, seed = settings.batch_size, settings.seed
    return [
        train(*same, learning_rate=rate, iterations=steps, batch_size=size, seed=seed, start=start)
        for rate in progress.each(rates)
    ]


def best_of(runs: Sequence[Run]) -> Run:
    """The lowest training cost; among those that converge, the fewest steps."""
    converged = [run for run in runs if run.status == "converged"]
    if converged:
        return min(converged, key=lambda run: run.iterations)
    return min(runs, key=lambda run: (run.status == "diverged", run.cost))
