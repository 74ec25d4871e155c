"""The run as the Train page shows it: a scene, and frames for other rates and earlier steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logreg.analysis import contest
from logreg.analysis.contest import Entry
from logreg.analysis.landscape import Landscape, survey
from logreg.analysis.outcome import outcome
from logreg.charts import costs, scatter
from logreg.charts.figure import Figure, Patch, patched
from logreg.charts.landscape import landscape_figure, path_patch
from logreg.core import Array, Problem, Run
from logreg.core.progress import Tick
from logreg.data.sampling import stratified_sample
from logreg.experiment import DATASET, PROBLEM, RUN, Experiment
from logreg.views import markup, readouts
from logreg.views.rates import Rates
from logreg.views.scene import Frame, Scene
from logreg.wording import counted

MOST_POINTS = 1000
MOST_REPLAY_FRAMES = 120
FEWEST_THETAS = 12
CELLS_PER_EXTRA = 300_000_000  # a test curve or a replay may visit about this many


@dataclass(frozen=True)
class TrainingView:
    """Until it is `settled`, it waits for neither scikit-learn nor the optimum."""

    experiment: Experiment
    is_preview: bool = False
    settled: bool = True

    @property
    def problems(self) -> tuple[Problem, Problem]:
        return self.experiment.small_problems if self.is_preview else self.experiment.problems

    @property
    def through(self) -> tuple[int, ...] | None:
        """The features of the slice, if one is asked for."""
        settings = self.experiment.settings
        names = [feature.name for feature in self.experiment.dataset.features]
        wanted = [name for name in (settings.across, settings.up) if name in names]
        return (
            tuple(map(names.index, dict.fromkeys(wanted + names)))[:2] if settings.slice else None
        )

    @cached_property
    def picture(self) -> scatter.Picture:
        experiment, through = self.experiment, self.through
        return experiment.stage(
            "picture",
            (*DATASET, "split", "terms"),
            lambda _: _picture(experiment, through),
            through,
            experiment.settings.penalised,
        )

    def scene(self, run: Run, side: str = "cost", growing: Run | None = None) -> Scene:
        """`side` is the chart beside the scatter; `growing` is the full run while it is going."""
        frame = self._run_frame(run, side, seconds=run.seconds)
        if growing is not None:
            frame.patches["cost"] = costs.cost_patch(growing, None, self._best_cost)
            total = self.experiment.settings.iterations
            doing = "Training on all rows" if self.is_preview and growing is not run else "Training"
            text = f"{doing}: step {growing.iterations:,} of up to {total:,}."
            frame.readouts["status"] = markup.banner(f"{self._preview_note}{text}")
        bases = {"scatter": self.picture.base} | self._side_figures(side)
        figures = {name: patched(base, frame.patches.get(name, {})) for name, base in bases.items()}
        return Scene(figures, frame.readouts)

    def rate_frames(self, side: str, tick: Tick) -> Iterator[Frame]:
        for run in Rates(self.experiment).runs(tick):
            tick()
            yield self._run_frame(run, side, seconds=None)

    @property
    def replay_positions(self) -> list[int]:
        """The entries of the run's path that get a frame."""
        return _spread(len(self.experiment.run.path), self.problems[0], MOST_REPLAY_FRAMES)

    def replay_frames(self, side: str, tick: Tick) -> Iterator[Frame]:
        run, problem = self.experiment.run, self.problems[0]
        for at in self.replay_positions:
            tick()
            step, theta = int(run.path_steps[at]), run.path[at]
            frame = self._frame(
                step, theta, run.rate, step, run.seconds * (step == run.iterations) or None
            )
            frame.patches["cost"] = costs.marker_patch(step, problem.cost(theta))
            yield replace(frame, patches=frame.patches | self._path(run.path[: at + 1], side))

    @cached_property
    def landscape(self) -> Landscape:
        experiment = self.experiment

        def compute(_: object) -> Landscape:
            goal = experiment.run.theta if self._goal is None else self._goal
            problem = experiment.small_problems[0]
            return survey(problem, goal, experiment.run.path, experiment.ticker())

        return experiment.stage("landscape", RUN, compute)

    def _run_frame(self, run: Run, side: str, seconds: float | None) -> Frame:
        train, test = self.problems
        frame = self._frame(run.rate or 0.0, run.theta, run.rate, run.iterations, seconds)
        sentence = outcome(run, train, self.experiment.settings, self._best_cost, self._separates)
        tone: markup.Tone = "warning" if run.oscillating or run.status == "diverged" else "info"
        tone = "good" if run.status == "converged" and not self.is_preview else tone
        frame.readouts["status"] = markup.banner(self._preview_note + sentence, tone)
        if side == "cost":
            kept = _spread(len(run.path), test, len(run.path))
            curve = (run.path_steps[kept], test.costs(run.path[kept])) if len(test.y) else None
            frame.patches["cost"] = costs.cost_patch(run, curve, self._best_cost)
        if side == "rates" and run.rate:
            frame.patches["rates"] = costs.marker_patch(run.rate, min(run.cost, 2.8 * run.costs[0]))
        return replace(frame, patches=frame.patches | self._path(run.path, side))

    def _frame(
        self, value: float, theta: Array, rate: float | None, step: int, seconds: float | None
    ) -> Frame:
        experiment, (train, test) = self.experiment, self.problems
        ours = contest.enter(experiment.task, theta, train, test, experiment.settings)
        rival = (
            (experiment.baseline.theta, experiment.baseline_entry.threshold)
            if self.settled
            else None
        )
        models = {"Ours": experiment.model(theta)}
        if rival and not self._separates:
            models["scikit-learn"] = experiment.model(rival[0])
        texts = {
            "contest": self._contest(ours, seconds),
            "coefficients": readouts.coefficient_table(models),
            "rule": readouts.update_rule(train, experiment.settings, rate, step, theta),
        }
        return Frame(value, {"scatter": self.picture.move((theta, ours.threshold), rival)}, texts)

    def _contest(self, ours: Entry, seconds: float | None) -> str:
        experiment, task = self.experiment, self.experiment.task
        entries = {"Ours (preview)" if self.is_preview else "Ours": (ours, seconds)}
        sentence = "scikit-learn is still to run."
        if self.settled:
            entries["scikit-learn"] = (experiment.baseline_entry, experiment.baseline.seconds)
            held_out = len(self.problems[1].y) > 0
            sentence = (
                ""
                if self.is_preview
                else contest.verdict(task, ours, experiment.baseline_entry, held_out)
            )
        guess = "Always the mean" if task == "linear" else "Always the commonest class"
        entries[guess] = (experiment.guess_entry, None)
        html = readouts.contest_table(task, entries) + markup.paragraph(sentence)
        if self.settled:
            took = readouts.duration(experiment.optimum.run.seconds)
            text = f"Our fastest method takes {took}."
            if task != "linear":
                text += " A bare LogisticRegression() would differ: it uses λ = 1."
            html += markup.caption(text)
        return html

    def _side_figures(self, side: str) -> dict[str, Figure]:
        experiment, settings = self.experiment, self.experiment.settings
        if side == "cost":
            return {"cost": costs.cost_figure(len(self.problems[1].y) > 0, settings.penalised)}
        if side == "rates":
            return {"rates": Rates(experiment).figure}
        if side == "landscape":
            names = experiment.encoded.encoding.names
            return {
                "landscape": landscape_figure(self.landscape, self._goal, names, settings.surface)
            }
        return {}

    def _path(self, path: Array, side: str) -> dict[str, Patch]:
        surface = self.experiment.settings.surface
        return (
            {"landscape": path_patch(self.landscape, path, surface)} if side == "landscape" else {}
        )

    @property
    def _separates(self) -> bool:
        return self.settled and bool(self.experiment.optimum.separating)

    @property
    def _goal(self) -> Array | None:
        return None if self._separates else self.experiment.optimum.run.theta

    @property
    def _best_cost(self) -> float | None:
        return self.experiment.best_cost if self.settled and not self.is_preview else None

    @property
    def _preview_note(self) -> str:
        rows = counted(len(self.problems[0].y), "training row")
        return f"Preview on {rows}. " if self.is_preview else ""


def is_settled(experiment: Experiment) -> bool:
    """Whether scikit-learn and the optimum are at hand, or quick enough to wait for."""
    is_quick = experiment.problems[0].X.size < 200_000 and not experiment.settings.l1
    return is_quick or all(experiment.holds(name, PROBLEM) for name in ("baseline", "optimum"))


def _picture(experiment: Experiment, through: tuple[int, ...] | None) -> scatter.Picture:
    dataset, encoding = experiment.dataset, experiment.encoded.encoding
    rows = stratified_sample(dataset.y, MOST_POINTS, by_class=bool(dataset.target.classes))
    values, is_test = dataset.values[rows], np.isin(rows, experiment.rows[1])
    points = scatter.Points(
        dataset.target, encoding, values, encoding.matrix(values),
        dataset.y[rows], is_test, dataset.lines[rows],
    )  # fmt: skip
    drawn = scatter.picture(points, through)
    if len(rows) == len(dataset.y):
        return drawn
    kind = "stratified" if dataset.target.classes else "random"
    sample = f"A {kind} sample of {len(rows):,} of {len(dataset.y):,} rows is drawn."
    return replace(drawn, caption=f"{drawn.caption} {sample}")


def _spread(length: int, problem: Problem, most: int) -> list[int]:
    """Positions in a path: all of its start, then fewer, as many as `problem` can afford."""
    cells = (len(problem.y) + 1) * (problem.X.shape[1] + 20) * problem.classes
    size = min(length, most, max(CELLS_PER_EXTRA // cells, FEWEST_THETAS))
    start = size // 4
    return [
        *range(start),
        *np.linspace(start, length - 1, size - start).round().astype(int).tolist(),
    ]
