"""Many learning rates at once."""

from collections.abc import Callable, Sequence

from logreg.core.losses import Array
from logreg.core.problem import Problem
from logreg.core.run import Run
from logreg.core.training import train


def train_many(
    problem: Problem,
    solver: str,
    rates: Sequence[float] | Array,
    *,
    iterations: int,
    on_progress: Callable[[], object] | None = None,
) -> list[Run]:
    runs = []
    for rate in rates:
        runs.append(train(problem, solver, rate=float(rate), iterations=iterations))
        if on_progress:
            on_progress()
    return runs
