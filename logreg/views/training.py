"""The run as the Train page shows it: a scene, and frames for other rates and earlier steps."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.analysis import contest
from logreg.analysis.baseline import is_quick
from logreg.analysis.contest import Entry
from logreg.analysis.landscape import Landscape, survey
from logreg.charts import costs, scatter
from logreg.charts.contours import landscape_figure, path_patch
from logreg.charts.figure import Figure, Patch, patched
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.encoding import Encoded
from logreg.data.sampling import stratified_sample
from logreg.experiment import Experiment, kept
from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.records import Run
from logreg.views import markup, readouts
from logreg.views.advice import outcome
from logreg.views.rates import Rates
from logreg.views.scene import Frame, Scene
from logreg.wording import counted

MOST_POINTS = 1000
MOST_REPLAY_FRAMES = 120
FEWEST_THETAS = 12
CELLS_PER_EXTRA = 300_000_000  # a test curve or a replay may visit about this many


@dataclass(frozen=True)
class TrainingView:
    """Until it is `settled`, it does not wait for scikit-learn."""

    experiment: Experiment
    is_preview: bool = False
    settled: bool = True

    @property
    def problems(self) -> tuple[BlockedProblem, BlockedProblem]:
        return self.experiment.small_problems if self.is_preview else self.experiment.problems

    @property
    def through(self) -> tuple[int, ...] | None:
        """The features of the slice, if one is asked for: across, and then up."""
        settings = self.experiment.settings
        if not settings.slice:
            return None
        names = [feature.name for feature in self.experiment.dataset.features]
        up = settings.up if settings.up in names and settings.up != settings.across else None
        others = [name for name in (settings.across, *names) if name in names and name != up]
        chosen = dict.fromkeys(filter(None, [*others[:1], up, *others]))
        return tuple(map(names.index, chosen))[:2]

    @kept
    def picture(self) -> scatter.Picture:
        experiment = self.experiment
        return experiment.work(_picture, *experiment.halves, experiment.encoded, self.through)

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

    def rate_frames(self, side: str) -> Iterator[Frame]:
        for run in Rates(self.experiment).runs:
            progress.tick()
            yield self._run_frame(run, side, seconds=None)

    @property
    def replay_positions(self) -> list[int]:
        """The entries of the run's path that get a frame."""
        return _spread(len(self.experiment.run.path), self.problems[0], MOST_REPLAY_FRAMES)

    def replay_frames(self, side: str) -> Iterator[Frame]:
        run, problem = self.experiment.run, self.problems[0]
        for at in progress.each(self.replay_positions):
            step, theta = int(run.path_steps[at]), run.path[at]
            frame = self._frame(
                step, theta, run.rate, step, run.seconds * (step == run.iterations) or None
            )
            frame.patches["cost"] = costs.marker_patch(step, problem.cost(theta))
            place = markup.banner(f"Replay: step {step:,} of {run.iterations:,}.")
            frame.readouts["status"] = self.status(run) if step == run.iterations else place
            yield replace(frame, patches=frame.patches | self._path(run.path[: at + 1], side))

    def status(self, run: Run, with_button: bool = True) -> str:
        settings = self.experiment.settings
        sentence, advice = outcome(
            run, self.problems[0], settings, self._best_cost, self._separation
        )
        tone: markup.Tone = "warning" if run.oscillating or run.status == "diverged" else "info"
        tone = "good" if run.status == "converged" and not self.is_preview else tone
        button = markup.live_button(advice.action, advice.changes) if advice and with_button else ""
        return markup.banner(self._preview_note + sentence, tone, button)

    @kept
    def landscape(self) -> Landscape:
        experiment = self.experiment
        return experiment.work(
            survey, experiment.small_problems[0], experiment.optimum, experiment.run,
            doing="Surveying the cost",
        )  # fmt: skip

    def _run_frame(self, run: Run, side: str, seconds: float | None) -> Frame:
        test = self.problems[1]
        frame = self._frame(run.rate or 0.0, run.theta, run.rate, run.iterations, seconds)
        frame.readouts["status"] = self.status(run)
        if side == "cost":
            drawn = _spread(len(run.path), test, len(run.path))
            curve = (run.path_steps[drawn], test.costs(run.path[drawn])) if len(test.y) else None
            frame.patches["cost"] = costs.cost_patch(run, curve, self._best_cost)
        if side == "rates" and run.rate:
            frame.patches["rates"] = costs.marker_patch(run.rate, min(run.cost, 2.8 * run.costs[0]))
        return replace(frame, patches=frame.patches | self._path(run.path, side))

    def _frame(
        self, value: float, theta: Array, rate: float | None, step: int, seconds: float | None
    ) -> Frame:
        experiment, (train, test) = self.experiment, self.problems
        ours = contest.enter(theta, train, test, experiment.settings)
        rival = (
            (experiment.baseline.theta, experiment.baseline_entry.threshold)
            if self.settled
            else None
        )
        models = {"Ours": experiment.model(theta)}
        if rival and not self._separation:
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
        remark = markup.caption("scikit-learn is still to run.")
        if self.settled:
            entries["scikit-learn"] = (experiment.baseline_entry, experiment.baseline.seconds)
            remark = "" if self.is_preview else self._verdict(ours)
        entries[f"Always {task.guess}"] = (experiment.guess_entry, None)
        return readouts.contest_table(task, entries) + remark + self._on_auc

    @property
    def _on_auc(self) -> str:
        share = contest.rare_share(self.experiment.problems[0])
        return "" if share is None else markup.caption(readouts.why_auc(share))

    def _verdict(self, ours: Entry) -> str:
        sentence = readouts.verdict(self.experiment, ours)
        is_plain = sentence in (readouts.SAME_FIT, readouts.NO_OPTIMUM)
        return markup.caption(sentence) if is_plain else markup.paragraph(sentence)

    def _side_figures(self, side: str) -> dict[str, Figure]:
        experiment, settings = self.experiment, self.experiment.settings
        if side == "cost":
            return {"cost": costs.cost_figure(len(self.problems[1].y) > 0, experiment.is_penalised)}
        if side == "rates":
            return {"rates": Rates(experiment).figure}
        if side == "landscape":
            names, goal = experiment.encoded.encoding.names, experiment.optimum.theta
            return {"landscape": landscape_figure(self.landscape, goal, names, settings.surface)}
        return {}

    def _path(self, path: Array, side: str) -> dict[str, Patch]:
        surface = self.experiment.settings.surface
        return (
            {"landscape": path_patch(self.landscape, path, surface)} if side == "landscape" else {}
        )

    @property
    def _separation(self) -> str:
        return self.experiment.separation if self.settled or not self.is_preview else ""

    @property
    def _best_cost(self) -> float | None:
        return None if self.is_preview else self.experiment.optimum.cost

    @property
    def _preview_note(self) -> str:
        rows = counted(len(self.problems[0].y), "training row")
        return f"Preview on {rows}. " if self.is_preview else ""


def is_settled(experiment: Experiment) -> bool:
    """Whether scikit-learn's fit is at hand, or quick enough to wait for."""
    return is_quick(experiment.problems[0]) or experiment.holds(lambda each: each.baseline)


def _picture(
    train: Dataset, test: Dataset, encoded: Encoded, through: tuple[int, ...] | None
) -> scatter.Picture:
    halves, encoding = (train, test), encoded.encoding
    target, y = halves[0].target, np.concatenate([half.y for half in halves])
    entries, trained = stratified_sample(y, MOST_POINTS, bool(target.classes)), len(halves[0].y)
    is_test = entries >= trained
    parts = [
        half.take(own)
        for half, own in zip(halves, (entries[~is_test], entries[is_test] - trained), strict=True)
    ]

    def of_both(take: Callable[[Dataset], Any]) -> Any:
        return np.concatenate([take(part) for part in parts])

    values, cases = of_both(encoding.values_of), halves[0].cases
    points = scatter.Points(
        target, encoding, values, encoding.design(values), y[entries], is_test,
        of_both(lambda part: part.lines), of_both(lambda part: part.cases.weights),
        None if cases.counts is None else of_both(lambda part: part.cases.sizes),
    )  # fmt: skip
    drawn = scatter.picture(points, through)
    caption = drawn.caption
    if cases.is_weighted:
        caption += f" A point's area shows its {'weight' if cases.counts is None else 'cases'}."
    if len(entries) < len(y):
        kind, unit = (
            "stratified" if target.classes else "random",
            "row" if cases.counts is None else "point",
        )
        caption += f" A {kind} sample of {len(entries):,} of {counted(len(y), unit)} is drawn."
    return replace(drawn, caption=caption)


def _spread(length: int, problem: BlockedProblem, most: int) -> list[int]:
    """Positions in a path: all of its start, then fewer, as many as `problem` can afford."""
    cells = (len(problem.y) + 1) * (problem.X.width + 20) * problem.outputs
    size = min(length, most, max(CELLS_PER_EXTRA // cells, FEWEST_THETAS))
    start = size // 4
    return [
        *range(start),
        *np.linspace(start, length - 1, size - start).round().astype(int).tolist(),
    ]
