"""Many learning rates at once: the loop of `training`, on a stack of thetas."""

from collections.abc import Callable, Sequence

import numpy as np

from logreg.core.losses import Array
from logreg.core.problem import Problem
from logreg.core.progress import Clock
from logreg.core.run import Recorder, Run, Status, path_schedule
from logreg.core.solvers import Options, solver_for
from logreg.core.state import State, begin
from logreg.core.stopping import DIVERGED, TOL, Finish

HELD_STEPS = 2_000


class _Ledger:
    """Holds the stack's costs, and hands them to each run's recorder in bulk."""

    def __init__(self, rates: Array, iterations: int) -> None:
        self.going = np.arange(len(rates))  # which run each layer of the stack is
        self._recorders = [Recorder(float(rate)) for rate in rates]
        self._schedule = path_schedule(iterations)
        self._costs = np.empty((HELD_STEPS, len(rates)))
        self._held = 0

    def add(self, state: State) -> None:
        if self._held == HELD_STEPS:
            for index in self.going.tolist():
                self._recorders[index].extend(self._costs[:, index].tolist())
            self._held = 0
        self._costs[self._held, self.going] = state.cost
        self._held += 1
        if state.step in self._schedule:
            for index, theta in zip(self.going.tolist(), state.theta, strict=True):
                self._recorders[index].path[state.step] = theta

    def close(self, layer: int, theta: Array, status: Status, seconds: float) -> tuple[int, Run]:
        index = int(self.going[layer])
        self._recorders[index].extend(self._costs[: self._held, index].tolist())
        return index, self._recorders[index].run(theta, status, seconds)


@np.errstate(all="ignore")
def train_many(
    problem: Problem,
    solver: str,
    rates: Sequence[float] | Array,
    *,
    iterations: int,
    on_progress: Callable[[], object] | None = None,
) -> list[Run]:
    """The run that `train` gives at each rate, except that `seconds` times the whole stack."""
    method = solver_for(problem, solver)
    if not method.trains_many:
        raise ValueError(f"{method.label} cannot train many rates at once.")
    if not len(rates):
        return []

    def report() -> None:
        if on_progress is not None:
            on_progress()

    rates = np.asarray(rates, dtype=float)
    clock, ledger = Clock(report), _Ledger(rates, iterations)
    finish = Finish(problem, TOL, clock.tick)
    state = begin(problem, np.repeat(problem.zeros()[None], len(rates), axis=0))
    options, ceiling = Options(rates[:, None, None]), DIVERGED * state.cost[0]
    runs: list[tuple[int, Run]] = []
    while True:
        ledger.add(state)
        ended = _endings(state, finish, ceiling, last=state.step >= iterations)
        after = method.step(problem, state, options)
        for layer in (~np.isfinite(after.cost)).nonzero()[0].tolist():
            ended.setdefault(layer, "diverged")
        for layer, status in ended.items():
            runs.append(ledger.close(layer, state.theta[layer], status, clock.seconds))
        if len(runs) == len(rates):
            return [run for _, run in sorted(runs, key=lambda pair: pair[0])]
        if ended:
            keep = np.delete(np.arange(len(ledger.going)), list(ended))
            memory = tuple(part[keep] for part in after.memory)
            after = State(
                after.step, after.theta[keep], after.cost[keep], after.gradient[keep], memory
            )
            ledger.going = ledger.going[keep]
            options = Options(rates[ledger.going, None, None])
        state = after
        clock.tick()


def _endings(state: State, finish: Finish, ceiling: float, *, last: bool) -> dict[int, Status]:
    """The layers of the stack that end at this state, and how."""
    ended: dict[int, Status] = dict.fromkeys(range(len(state.cost)), "unfinished") if last else {}
    for layer in finish.candidates(state).nonzero()[0].tolist():
        if finish.reached(state.theta[layer], state.cost[layer], state.gradient[layer]):
            ended[layer] = "converged"
    for layer in (state.cost > ceiling).nonzero()[0].tolist():
        ended[layer] = "diverged"
    return ended
