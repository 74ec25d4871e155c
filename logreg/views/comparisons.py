"""Runs beside each other: every solver, pinned runs, and the optimum at every λ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from logreg.charts import costs
from logreg.charts.figure import Figure
from logreg.experiment import PROBLEM, RUN, Experiment
from logreg.fitting.methods import SOLVERS
from logreg.fitting.optimum import penalty_path
from logreg.fitting.records import Run
from logreg.fitting.runs import train
from logreg.settings import SPECS, Settings
from logreg.views import markup
from logreg.views.readouts import duration, score_text
from logreg.wording import listed, number

MOST_PINS = 5
PATH_POINTS = 36
SECONDS_PER_RACER = 5


@dataclass(frozen=True, eq=False)
class Pin:
    settings: Settings
    l2: float
    run: Run
    test_score: str

    @staticmethod
    def of(experiment: Experiment) -> "Pin":
        score = score_text(experiment.task, experiment.run_entry.test)
        return Pin(experiment.settings.only(*RUN), experiment.l2, experiment.run, score)


def compare(pins: Sequence[Pin]) -> tuple[Figure, str]:
    """The pinned runs' costs, and a table of the settings in which they differ."""
    shown = [replace(pin.settings, l2=pin.l2) for pin in pins]
    names = [name for name in SPECS if len({getattr(each, name) for each in shown}) > 1]
    rows = [
        [
            f"Run {at}",
            *(spelled_setting(name, getattr(shown[at - 1], name)) for name in names),
            f"{pin.run.status}, {pin.run.iterations:,}",
            number(pin.run.cost, 4),
            pin.test_score,
        ]
        for at, pin in enumerate(pins, start=1)
    ]
    header = ["", *(SPECS[name].label for name in names), "Ended, at step", "Cost", "Test"]
    figure = costs.runs_figure({f"Run {at}": pin.run for at, pin in enumerate(pins, start=1)})
    return figure, markup.scrolling(markup.table(header, rows))


def race(experiment: Experiment) -> tuple[Figure, str]:
    """Every solver on the training rows, each with its time; and how to read the chart."""
    settings, problem = experiment.settings, experiment.problems[0]
    names = [name for name, solver in SOLVERS.items() if solver.l1_step or not settings.l1]

    def run_all(_: Settings) -> dict[str, Run]:
        runs, lowest = {}, experiment.optimum.lowest
        for done, name in enumerate(names):
            runs[SOLVERS[name].label] = train(
                problem, name, lowest, iterations=settings.iterations, seed=settings.seed,
                batch_size=settings.batch_size, on_progress=partial(is_late, done),
            )  # fmt: skip
        return runs

    def is_late(done: int, _run: object, _steps: int, seconds: float) -> bool:
        experiment.workspace.progress(f"Racing {SOLVERS[names[done]].label}", done / len(names))
        return seconds > SECONDS_PER_RACER

    runs = experiment.stage(
        "race", PROBLEM, run_all, settings.iterations, settings.batch_size, doing="Racing"
    )
    labelled = {
        f"{name}{'*' * (run.status != 'converged')}: {duration(run.seconds)}": run
        for name, run in runs.items()
    }
    reading = f"Default rates. * Unfinished at the last step, or after {SECONDS_PER_RACER} seconds."
    if absent := [solver.label for name, solver in SOLVERS.items() if name not in names]:
        reading += f" {listed(absent)} cannot take an L1 penalty."
    return costs.runs_figure(labelled, experiment.optimum.cost), reading


def coefficients_against_penalty(experiment: Experiment) -> Figure:
    """With an L1 penalty the two strengths grow together, in their present proportion."""
    return experiment.stage(
        "penalty path", PROBLEM, lambda _: _penalty_path(experiment), doing="Trying each λ"
    )


def _penalty_path(experiment: Experiment) -> Figure:
    settings = experiment.settings
    total = settings.l1 + experiment.l2
    share = settings.l1 / total if total else 0.0
    at_one = experiment.changed(l1=share, l2=1 - share)
    problem = at_one.small_problems[0]
    # L1 pulls with the same force on any weight, so the force that zeroes all of them is known.
    pull = np.abs(problem.cost_and_gradient(problem.zeros())[1][1:]).max()
    strongest = 2 * problem.m * pull / share if share and pull else 30 * problem.m
    strengths = np.geomspace(strongest, min(strongest / 1e4, 0.01, total or 1), PATH_POINTS)
    thetas = penalty_path(problem, strengths)
    names: Sequence[str] = at_one.encoded.encoding.names[1 : thetas.shape[1]]
    if problem.outputs > 1:
        names = [f"{label}: {name}" for label in at_one.dataset.target.classes for name in names]
    weights = thetas[:, 1:].transpose(0, 2, 1).reshape(len(thetas), -1)
    title = {0.0: "λ (L2)", 1.0: "L1 penalty"}.get(share, "λ + L1 penalty")
    return costs.penalty_path_figure(strengths, weights, names, title, total)


def restored(settings: Settings, pin: Pin) -> Settings:
    """`settings` with everything that made the pinned run."""
    names = [name for name, spec in SPECS.items() if spec.stage in RUN]
    return replace(settings, **{name: getattr(pin.settings, name) for name in names})


def spelled_setting(name: str, value: Any, most: int = 3) -> str:
    choices = SPECS[name].choices
    if value is None:
        return "auto"
    if isinstance(value, tuple):
        joint = " × " if name == "interactions" else " = "
        if SPECS[name].arity == 3:
            return listed((f"{cell} = {meant} in {column}" for column, cell, meant in value), most)
        return listed((item if isinstance(item, str) else joint.join(item) for item in value), most)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return choices[value] if choices else f"{value:g}" if isinstance(value, float) else str(value)
