"""The run as the Train page shows it: a scene, and frames for other rates and earlier steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logreg.analysis import baseline_comparison
from logreg.analysis.baseline import is_quick_to_fit
from logreg.analysis.baseline_comparison import ModelScore
from logreg.analysis.landscape import CostLandscape, compute_landscape
from logreg.charts import costs, scatter
from logreg.charts.figure import Figure, apply_patch
from logreg.charts.landscape import landscape_figure, path_patch
from logreg.common import progress
from logreg.common.cache import cached_property
from logreg.common.formatting import counted
from logreg.core import Array
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.settings import DEFAULTS
from logreg.views import markup
from logreg.views.scene import Frame, Scene
from logreg.views.train import readouts
from logreg.views.train.advice import START_FROM_ZERO, Advice, describe_outcome
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.maths import MathsView
from logreg.views.train.scatter_plot import scatter_plot_of, unfitted_figure

MAX_EDITABLE_WEIGHTS = 300  # θ is sent with each frame, to be typed over or dragged
MAX_REPLAY_FRAMES = 120
MIN_PATH_POSITIONS = 12
PATH_WORK_BUDGET = 300_000_000  # a test curve or a replay may visit about this many


@dataclass(frozen=True)
class TrainingView:
    """Until it is `settled`, it does not wait for scikit-learn."""

    experiment: Experiment
    is_preview: bool = False
    has_baseline: bool = True

    @property
    def problems(self) -> tuple[BlockedProblem, BlockedProblem]:
        return (
            self.experiment.training.preview_problems
            if self.is_preview
            else self.experiment.training.problems
        )

    @cached_property
    def scatter_plot(self) -> scatter.ScatterPlot:
        return scatter_plot_of(self.experiment)

    @property
    def caption(self) -> str:
        discs = " A disc's area is that row's share of the loss." * self.is_at_start
        return self.scatter_plot.caption + discs

    def scene(self, run: Run, side: str = "cost", growing: Run | None = None) -> Scene:
        """`side` is the chart beside the scatter; `growing` is the full run while it is going."""
        frame = self._run_frame(run, side, seconds=run.seconds)
        if growing is not None:
            frame.patches["cost"] = costs.cost_patch(growing, None, self._best_cost)
            total = self.experiment.settings.iterations
            doing = "Training on all rows" if self.is_preview and growing is not run else "Training"
            text = f"{doing}: step {growing.iterations:,} of up to {total:,}."
            frame.readouts["status"] = markup.banner(f"{self._preview_note}{text}")
        bases = {"scatter": self.scatter_plot.base} | self._side_figures(side)
        figures = {
            name: apply_patch(base, frame.patches.get(name, {})) for name, base in bases.items()
        }
        return Scene(figures, frame.readouts, not self.experiment.data.is_large)

    def learning_rate_frames(self, side: str) -> Iterator[Frame]:
        for run in LearningRateView(self.experiment).runs:
            progress.tick()
            yield self._run_frame(run, side, seconds=None)

    @property
    def replay_positions(self) -> list[int]:
        """The entries of the run's path that get a frame."""
        return _spread(len(self.experiment.training.run.path), self.problems[0], MAX_REPLAY_FRAMES)

    def replay_frames(self, side: str) -> Iterator[Frame]:
        run, problem = self.experiment.training.run, self.problems[0]
        for at in progress.track(self.replay_positions):
            step, theta = int(run.path_iterations[at]), run.path[at]
            frame = self._frame(step, theta, step, run.seconds * (step == run.iterations) or None)
            frame.patches["cost"] = costs.iteration_marker_patch(run, step, problem.cost(theta))
            place = markup.banner(f"Replay: step {step:,} of {run.iterations:,}.")
            frame.readouts["status"] = self.status_banner(run) if step == run.iterations else place
            yield self._with_side(frame, side, run.path[: at + 1], step)

    def status_banner(self, run: Run, with_button: bool = True) -> str:
        settings = self.experiment.settings
        sentence, advice = describe_outcome(
            run, self.problems[0], settings, self._best_cost, self._separation
        )
        tone: markup.Tone = "warning" if run.is_oscillating or run.status == "diverged" else "info"
        tone = "good" if run.status == "converged" and not self.is_preview else tone
        button = self._buttons(advice) if with_button else ""
        return markup.banner(self._preview_note + sentence, tone, button)

    @cached_property
    def landscape(self) -> CostLandscape:
        experiment = self.experiment
        return experiment.work(
            compute_landscape, experiment.training.preview_problems[0], experiment.training.optimum, experiment.training.run,
            doing="Surveying the cost",
        )  # fmt: skip

    def _buttons(self, advice: Advice | None) -> str:
        settings, button = self.experiment.settings, markup.live_button
        buttons = [button(advice.action, changes=advice.changes)] if advice else []
        if self.is_at_start:
            descend = {
                "by_hand": False,
                "iterations": settings.iterations or DEFAULTS["iterations"],
            }
            buttons += [
                button("One step", kind="step"),
                button("Descend from here", changes=descend),
            ]
        if self.is_at_start and settings.start and self.experiment.data.family.has_classes:
            buttons += [
                button("Surer", kind="scale", by=1.25),
                button("Less sure", kind="scale", by=0.8),
            ]
        if settings.start and advice is not START_FROM_ZERO:
            buttons.append(button(START_FROM_ZERO.action, changes=START_FROM_ZERO.changes))
        return "".join(buttons)

    def _run_frame(self, run: Run, side: str, seconds: float | None) -> Frame:
        test = self.problems[1]
        frame = self._frame(run.learning_rate or 0.0, run.theta, run.iterations, seconds)
        frame.readouts["status"] = self.status_banner(run)
        if side == "cost" and self.is_at_start and not self.is_preview:
            frame.patches["cost"] = costs.projected_descent_patch(
                self.experiment.training.lookahead_run, self._best_cost
            )
        elif side == "cost":
            drawn = _spread(len(run.path), test, len(run.path))
            curve = (
                (run.path_iterations[drawn], test.costs(run.path[drawn])) if len(test.y) else None
            )
            frame.patches["cost"] = costs.cost_patch(run, curve, self._best_cost)
        if side == "rates" and run.learning_rate and not self.is_at_start:
            frame.patches["rates"] = costs.marker_patch(
                run.learning_rate, min(run.cost, 2.8 * run.costs[0])
            )
        return self._with_side(frame, side, run.path, run.iterations)

    def _frame(self, value: float, theta: Array, step: int, seconds: float | None) -> Frame:
        experiment, (train, test) = self.experiment, self.problems
        ours = baseline_comparison.score_weights(theta, train, test, experiment.settings)
        rival = (
            (experiment.evaluation.baseline.theta, experiment.evaluation.baseline_score.threshold)
            if self.has_baseline
            else None
        )
        models = {"Ours": experiment.training.model_with(theta)}
        if rival and not self._separation:
            models["scikit-learn"] = experiment.training.model_with(rival[0])
        cost = train.cost(theta)
        moment = "By hand" if experiment.settings.by_hand else f"Step {step:,}"
        theirs = experiment.evaluation.baseline_score if rival else None
        texts = {
            "contest": self._contest(ours, None if self.is_at_start else seconds),
            "coefficients": readouts.coefficient_table(models),
            "step": readouts.iteration_line(experiment.data.family, moment, cost, ours, theirs),
        }
        if theta.size <= MAX_EDITABLE_WEIGHTS:
            texts["theta"] = ",".join(map(repr, theta.T.ravel().tolist()))
        total = train.total_loss(theta)[0] if self.is_at_start else None
        return Frame(
            value,
            {"scatter": self.scatter_plot.patch_for((theta, ours.threshold), rival, total)},
            texts,
        )

    def _contest(self, ours: ModelScore, seconds: float | None) -> str:
        experiment, task = self.experiment, self.experiment.data.family
        entries = {"Ours (preview)" if self.is_preview else "Ours": (ours, seconds)}
        remark = markup.caption("scikit-learn is still to run.")
        if self.has_baseline:
            entries["scikit-learn"] = (
                experiment.evaluation.baseline_score,
                experiment.evaluation.baseline.seconds,
            )
            remark = "" if self.is_preview else self._verdict(ours)
        entries[f"Always {task.null_prediction_label}"] = (experiment.evaluation.guess_score, None)
        return readouts.score_table(task, entries) + remark + self._on_auc

    @property
    def _on_auc(self) -> str:
        share = baseline_comparison.rare_class_share(self.experiment.training.problems[0])
        return "" if share is None else markup.caption(readouts.rare_class_note(share))

    def _verdict(self, ours: ModelScore) -> str:
        sentence = readouts.baseline_verdict(self.experiment, ours)
        is_plain = sentence in (readouts.SAME_FIT, readouts.NO_OPTIMUM)
        return markup.caption(sentence) if is_plain else markup.paragraph(sentence)

    def _side_figures(self, side: str) -> dict[str, Figure]:
        experiment, settings = self.experiment, self.experiment.settings
        if side == "cost":
            return {
                "cost": costs.cost_figure(
                    len(self.problems[1].y) > 0, experiment.training.is_penalised
                )
            }
        if side == "rates":
            return {"rates": LearningRateView(experiment).figure}
        if side == "landscape":
            names, goal = (
                experiment.training.encoded.encoding.term_names,
                experiment.training.optimum.theta,
            )
            return {"landscape": landscape_figure(self.landscape, goal, names, settings.surface)}
        return {}

    def _with_side(self, frame: Frame, side: str, path: Array, step: int) -> Frame:
        if side == "landscape":
            surface = self.experiment.settings.surface
            frame.patches[side] = path_patch(self.landscape, path, surface)
            if self.is_at_start:
                ahead = path_patch(
                    self.landscape, self.experiment.training.lookahead_run.path, surface
                )
                frame.patches[side]["path"] = ahead["path"] | {"name": "If it descends"}
        if side == "maths":
            frame.readouts.update(self._maths.readouts(step))
        return frame

    @cached_property
    def _maths(self) -> MathsView:
        return MathsView(self.experiment)

    @property
    def is_at_start(self) -> bool:
        return not self.experiment.training.run_settings.iterations

    @property
    def _separation(self) -> str:
        return (
            self.experiment.training.separation_clause
            if self.has_baseline or not self.is_preview
            else ""
        )

    @property
    def _best_cost(self) -> float | None:
        return None if self.is_preview else self.experiment.training.optimum.cost

    @property
    def _preview_note(self) -> str:
        rows = counted(len(self.problems[0].y), "training row")
        return f"Preview on {rows}. " if self.is_preview else ""


def unfitted_scene(experiment: Experiment, why: str) -> Scene:
    """Drawn points that cannot be fitted."""
    figure = unfitted_figure(experiment)
    return Scene({"scatter": figure} if figure else {}, {"status": markup.banner(why)})


def is_baseline_ready(experiment: Experiment) -> bool:
    """Whether scikit-learn's fit is at hand, or quick enough to wait for."""
    return is_quick_to_fit(experiment.training.problems[0]) or experiment.is_cached(
        lambda each: each.evaluation.baseline
    )


def _spread(length: int, problem: BlockedProblem, most: int) -> list[int]:
    """Positions in a path: all of its start, then fewer, as many as `problem` can afford."""
    cells = (len(problem.y) + 1) * (problem.X.stored_width + 20) * problem.output_count
    size = min(length, most, max(PATH_WORK_BUDGET // cells, MIN_PATH_POSITIONS))
    start = size // 4
    return [
        *range(start),
        *np.linspace(start, length - 1, size - start).round().astype(int).tolist(),
    ]
