"""Every solver on one problem, each at its default rate."""

from functools import partial

from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.methods import SOLVERS
from logreg.fitting.records import Run
from logreg.fitting.runs import train
from logreg.fitting.separation import Optimum
from logreg.pipeline import starting_point
from logreg.settings import RunSettings

SECONDS_PER_RACER = 5


def race(problem: BlockedProblem, optimum: Optimum, settings: RunSettings) -> dict[str, Run]:
    """By name, those that can take the problem's penalty."""
    names = [name for name, solver in SOLVERS.items() if solver.l1_step or not problem.penalty.l1]
    start, tell = starting_point(problem, settings.start), progress.relay()

    def is_late(done: int, _run: object, _steps: int, seconds: float) -> bool:
        tell(done / len(names), None)
        return seconds > SECONDS_PER_RACER

    return {
        name: train(
            problem, name, optimum.min_cost, iterations=settings.iterations, seed=settings.seed,
            batch_size=settings.batch_size, start=start, on_progress=partial(is_late, done),
        )
        for done, name in enumerate(names)
    }  # fmt: skip
