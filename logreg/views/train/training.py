"""Show the run on the Train page, as a scene and as frames for other rates and iterations.

A `side` parameter names the panel that is open beside the scatter plot, as in `ui/side_panels.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis import baseline_comparison
from logreg.analysis.baseline import is_quick_to_fit
from logreg.analysis.baseline_comparison import ModelScore
from logreg.analysis.landscape import CostLandscape
from logreg.charts import costs, scatter
from logreg.charts.figure import Figure, Patch, apply_patch
from logreg.charts.landscape import landscape_figure, path_patch
from logreg.charts.model_layers import DrawnModel
from logreg.common import progress
from logreg.common.cache import cached_property
from logreg.common.notes import Action, Count, Note
from logreg.core import Array
from logreg.encoding.problem import SplitProblems
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run, RunStatus
from logreg.model.separation import SeparatedClasses
from logreg.settings import DEFAULTS
from logreg.views import markup
from logreg.views.baseline_labels import baseline_label
from logreg.views.labels import RUN_LABEL
from logreg.views.parts import join_sentences
from logreg.views.scene import Frame, Scene
from logreg.views.train import readouts
from logreg.views.train.advice import default_start_action, describe_outcome, is_unstable
from logreg.views.train.learning_rates import LearningRateView, work_per_row
from logreg.views.train.maths import MathsView
from logreg.views.train.readouts import ScoreRow
from logreg.views.train.scatter_plot import scatter_plot_of, unfitted_figure
from logreg.views.train.weights import weight_names

MAX_EDITABLE_WEIGHTS = 300  # up to this size, each frame carries θ to be typed over or dragged
MAX_REPLAY_FRAMES = 120
MIN_PATH_POSITIONS = 12
PATH_WORK_BUDGET = 300_000_000  # multiplications, for one replay or one curve of test costs
# On the chart of rates, a higher cost is drawn at this multiple of the first, to stay in view.
MAX_MARKER_COST_RATIO = 2.8
# A cost that grows exponentially would flatten its own valley, so its landscape is cut off at this
# multiple of the cost at the start.
MAX_LANDSCAPE_COST_RATIO = 4
SURER_FACTOR = 1.25  # scaling the scores moves the probabilities toward 0 and 1


@dataclass(frozen=True)
class TrainingView:
    """The charts and readouts of a run.

    Attributes:
        is_preview: Whether the run was on a sample of a large training set.
        has_baseline: Whether to show scikit-learn's fit. If not, the view does not wait for it.
    """

    experiment: Experiment
    is_preview: bool = False
    has_baseline: bool = True

    @property
    def problems(self) -> SplitProblems:
        """The training and test problems that the run is scored on."""
        training = self.experiment.training
        return training.preview_problems if self.is_preview else training.problems

    @property
    def is_at_start(self) -> bool:
        """Whether the run takes no step, because θ was set by hand or there are no iterations."""
        return not self.experiment.training.run_settings.iterations

    @cached_property
    def scatter_plot(self) -> scatter.ScatterPlot:
        return scatter_plot_of(self.experiment)

    @property
    def caption(self) -> str:
        """The caption of the scatter plot."""
        sentences = [self.scatter_plot.caption]
        if self.is_at_start:
            sentences.append("The orange disc around a point shows its share of the loss.")
        return join_sentences(sentences)

    def scene(self, run: Run, side: str = "cost", growing: Run | None = None) -> Scene:
        """Return the figures and readouts at the end of `run`.

        `growing` is the full run so far, while it is still training. The cost chart and the
        status line then show its progress.
        """
        frame = self._final_frame(run, side, fit_seconds=run.seconds)
        if growing is not None:
            frame.patches["cost"] = costs.cost_patch(growing, None, self._min_cost)
            frame.readouts["status"] = self._progress_banner(run, growing)
        base_figures = {"scatter": self.scatter_plot.base} | self._side_figures(side)
        figures = {
            name: apply_patch(figure, frame.patches.get(name, {}))
            for name, figure in base_figures.items()
        }
        return Scene(figures, frame.readouts, is_quick=not self.experiment.data.is_large)

    def learning_rate_frames(self, side: str) -> Iterator[Frame]:
        """Yield a frame for the end of the run at each position of the learning rate slider."""
        for run in LearningRateView(self.experiment).runs:
            progress.tick()
            yield self._final_frame(run, side, fit_seconds=None)

    @property
    def replay_positions(self) -> list[int]:
        """The indices into the run's path that get a frame in the replay."""
        path_length = len(self.experiment.training.run.path)
        return _choose_path_positions(path_length, self.problems.train, MAX_REPLAY_FRAMES)

    def replay_frames(self, side: str) -> Iterator[Frame]:
        """Yield a frame for each of the `replay_positions`, from the first iteration on."""
        run = self.experiment.training.run
        problem = self.problems.train
        for position in progress.track(self.replay_positions):
            iteration = int(run.path_iterations[position])
            theta = run.path[position]
            if iteration == run.iterations:
                fit_seconds = run.seconds or None
                status = self.status_banner(run)
            else:
                fit_seconds = None
                status = markup.banner(f"Replay: step {iteration:,} of {run.iterations:,}.")
            frame = self._frame_at(theta, iteration, frame_value=iteration, fit_seconds=fit_seconds)
            frame.patches["cost"] = costs.iteration_marker_patch(
                run, iteration, problem.cost(theta)
            )
            frame.readouts["status"] = status
            self._add_side_panel(frame, side, run.path[: position + 1], iteration)
            yield frame

    def status_banner(self, run: Run, with_button: bool = True) -> str:
        """Return the HTML that says how the run ended, with buttons for what to try next."""
        outcome = describe_outcome(
            run, self.problems.train, self.experiment.settings, self._min_cost, self._separation
        )
        tone: markup.Tone = "info"
        if run.status is RunStatus.CONVERGED and not self.is_preview:
            tone = "good"
        elif is_unstable(run):
            tone = "warning"
        buttons = self._status_buttons(outcome.actions) if with_button else ""
        return markup.banner(join_sentences([self._preview_note, outcome]), tone, buttons)

    def _progress_banner(self, shown: Run, growing: Run) -> str:
        """Return the HTML that says how far the `growing` run is, while `shown` is on screen."""
        if self.is_preview and growing is not shown:
            template = "Training on all rows: step {done:,} of up to {total:,}."
        else:
            template = "Training: step {done:,} of up to {total:,}."
        note = Note(template, done=growing.iterations, total=self.experiment.settings.iterations)
        return markup.banner(join_sentences([self._preview_note, note]))

    def _status_buttons(self, advised: tuple[Action, ...]) -> str:
        """Return the HTML of a button for each advised action, and of those for a manual start."""
        settings = self.experiment.settings
        buttons = [_action_button(action) for action in advised]
        if self.is_at_start:
            iterations = settings.iterations or DEFAULTS["iterations"]
            buttons += [
                markup.live_button("One step", kind="step"),
                markup.live_button(
                    "Descend from here", changes={"by_hand": False, "iterations": iterations}
                ),
            ]
            if settings.start and self.experiment.data.family.has_classes:
                buttons += [
                    markup.live_button("Surer", kind="scale", by=SURER_FACTOR),
                    markup.live_button("Less sure", kind="scale", by=1 / SURER_FACTOR),
                ]
        reset_start = default_start_action(self.experiment.data.family)
        if settings.start and reset_start not in advised:
            buttons.append(_action_button(reset_start))
        return "".join(buttons)

    def _final_frame(self, run: Run, side: str, fit_seconds: float | None) -> Frame:
        """Return the frame for the end of a run. Its value is the run's learning rate."""
        frame = self._frame_at(run.theta, run.iterations, run.learning_rate or 0.0, fit_seconds)
        frame.readouts["status"] = self.status_banner(run)
        if side == "cost":
            frame.patches["cost"] = self._cost_patch(run)
        elif side == "rates" and run.learning_rate and not self.is_at_start:
            max_cost = MAX_MARKER_COST_RATIO * run.costs[0]
            marker_cost = max_cost if run.status is RunStatus.DIVERGED else min(run.cost, max_cost)
            frame.patches["rates"] = costs.marker_patch(run.learning_rate, marker_cost)
        self._add_side_panel(frame, side, run.path, run.iterations)
        return frame

    def _cost_patch(self, run: Run) -> Patch:
        """Return the training and test cost curves or, at the start, those that would follow."""
        if self.is_at_start and not self.is_preview:
            lookahead = self.experiment.training.lookahead_run
            return costs.projected_descent_patch(lookahead, self._min_cost)
        test = self.problems.test
        test_curve = None
        if len(test.y):
            positions = _choose_path_positions(len(run.path), test, limit=len(run.path))
            test_curve = run.path_iterations[positions], test.costs(run.path[positions])
        return costs.cost_patch(run, test_curve, self._min_cost)

    def _frame_at(
        self, theta: Array, iteration: int, frame_value: float, fit_seconds: float | None
    ) -> Frame:
        """Return a frame with the scatter plot, the scores and the coefficients at this θ.

        `frame_value` is the position of the control that shows it: a learning rate or an iteration.
        """
        experiment = self.experiment
        train, test = self.problems
        score = baseline_comparison.score_weights(theta, train, test, experiment.settings)
        models = {RUN_LABEL: experiment.training.model_with(theta)}
        baseline_row = None
        drawn_baseline = None
        if self.has_baseline:
            baseline = experiment.evaluation.baseline
            baseline_row = self._baseline_row
            drawn_baseline = DrawnModel(
                baseline_row.label, baseline.family, baseline.theta, baseline_row.score.threshold
            )
            # With no optimum its coefficients are arbitrary, and another model's are not like ours.
            if not self._separation and not baseline.substitution:
                models[baseline_row.label] = experiment.evaluation.baseline_model

        iteration_label = "By hand" if experiment.settings.by_hand else f"Step {iteration:,}"
        texts = {
            "scores": self._scores_html(score, None if self.is_at_start else fit_seconds),
            "coefficients": readouts.coefficient_table(models),
            "step": readouts.iteration_line(
                experiment.data.family, iteration_label, train.cost(theta), score, baseline_row
            ),
        }
        if theta.size <= MAX_EDITABLE_WEIGHTS:
            texts["theta"] = ",".join(map(repr, theta.T.ravel().tolist()))
        total_loss = train.total_loss(theta)[0] if self.is_at_start else None
        drawn_run = DrawnModel(RUN_LABEL, experiment.data.family, theta, score.threshold)
        patch = self.scatter_plot.patch_for(drawn_run, drawn_baseline, total_loss)
        return Frame(frame_value, {"scatter": patch}, texts)

    def _scores_html(self, score: ModelScore, fit_seconds: float | None) -> str:
        """Return the scores of the run, scikit-learn and guessing, with a verdict below them."""
        evaluation = self.experiment.evaluation
        family = self.experiment.data.family
        run_label = f"{RUN_LABEL} (preview)" if self.is_preview else RUN_LABEL
        rows = [ScoreRow(run_label, score, fit_seconds)]
        if self.has_baseline:
            rows.append(self._baseline_row)
        rows.append(ScoreRow(family.wording.null_model, evaluation.null_score, None))
        html = readouts.score_table(family, rows) + self._verdict_html(score)
        rare_share = baseline_comparison.rare_class_share(self.experiment.training.problems.train)
        if rare_share is not None:
            html += markup.caption(readouts.rare_class_note(rare_share))
        return html

    @property
    def _baseline_row(self) -> ScoreRow:
        evaluation = self.experiment.evaluation
        baseline = evaluation.baseline
        return ScoreRow(baseline_label(baseline), evaluation.baseline_score, baseline.seconds)

    def _verdict_html(self, score: ModelScore) -> str:
        """Return the verdict on the run against scikit-learn. A preview gets none."""
        if not self.has_baseline:
            return markup.caption("scikit-learn is still to run.")
        if self.is_preview:
            return ""
        verdict = readouts.baseline_verdict(self.experiment, score)
        if verdict is readouts.SAME_FIT or verdict is readouts.NO_OPTIMUM:
            return markup.caption(verdict)
        return markup.paragraph(verdict)

    def _side_figures(self, side: str) -> dict[str, Figure]:
        """Return the side panel's figure before any patch, by name, if it has one that is live."""
        training = self.experiment.training
        if side == "cost":
            has_test_curve = len(self.problems.test.y) > 0
            return {"cost": costs.cost_figure(has_test_curve, training.is_penalised)}
        if side == "rates":
            return {"rates": LearningRateView(self.experiment).figure}
        if side == "landscape":
            figure = landscape_figure(
                self.landscape,
                training.optimum.theta,
                weight_names(training.encoded.encoding, self.experiment.data.dataset.target),
                self.experiment.settings.surface,
            )
            return {"landscape": figure}
        return {}

    def _add_side_panel(self, frame: Frame, side: str, path: Array, iteration: int) -> None:
        """Add the landscape's path or the Maths readouts to `frame`, if that panel is open."""
        if side == "landscape":
            is_surface = self.experiment.settings.surface
            patch = path_patch(self.landscape, path, is_surface)
            if self.is_at_start:
                lookahead = self.experiment.training.lookahead_run
                projected = path_patch(self.landscape, lookahead.path, is_surface)
                patch["path"] = projected["path"] | {"name": "If it descends"}
            frame.patches["landscape"] = patch
        elif side == "maths":
            frame.readouts.update(self._maths.readouts(iteration))

    @cached_property
    def landscape(self) -> CostLandscape:
        """The cost landscape as it is drawn."""
        training = self.experiment.training
        landscape = training.landscape
        if self.experiment.data.family.has_bounded_curvature:
            return landscape
        problem = training.preview_problems.train
        start_cost = max(map(problem.cost, [problem.initial_theta(), training.starting_theta]))
        ceiling = MAX_LANDSCAPE_COST_RATIO * start_cost
        return replace(landscape, costs=np.fmin(landscape.costs, ceiling))

    @cached_property
    def _maths(self) -> MathsView:
        return MathsView(self.experiment)

    @property
    def _separation(self) -> SeparatedClasses | None:
        """The separated classes, if any. An early preview does not wait for the test for them."""
        if self.is_preview and not self.has_baseline:
            return None
        return self.experiment.training.separation

    @property
    def _min_cost(self) -> float | None:
        """The cost at the optimum, or None if there is no optimum or this is a preview."""
        return None if self.is_preview else self.experiment.training.optimum.cost

    @property
    def _preview_note(self) -> Note | None:
        """A note on the size of the sample, if this is a preview."""
        if not self.is_preview:
            return None
        rows = Count(len(self.problems.train.y))
        return Note("Preview on {rows:# training row|# training rows}.", rows=rows)


def unfitted_scene(experiment: Experiment, reason: Note) -> Scene:
    """Return a scene of drawn points that cannot be fitted, with the `reason` as its status."""
    figure = unfitted_figure(experiment)
    return Scene({"scatter": figure} if figure else {}, {"status": markup.banner(reason)})


def is_baseline_ready(experiment: Experiment) -> bool:
    """Return whether scikit-learn's fit is cached, or is quick enough to wait for."""
    if is_quick_to_fit(experiment.training.problems.train):
        return True
    return experiment.is_cached(lambda lookup: lookup.evaluation.baseline)


def _action_button(action: Action) -> str:
    """Return the HTML of a button that applies the action's changes to the settings."""
    return markup.live_button(action.label, changes=action.changes)


def _choose_path_positions(path_length: int, problem: BlockedProblem, limit: int) -> list[int]:
    """Return up to `limit` indices into a run's path, and fewer if `problem` is slow to evaluate.

    A run changes fastest at first, so the first quarter of the indices are consecutive. The rest
    are evenly spaced up to the end of the path.
    """
    work_per_position = (len(problem.y) + 1) * work_per_row(problem)
    affordable = max(PATH_WORK_BUDGET // work_per_position, MIN_PATH_POSITIONS)
    count = min(path_length, limit, affordable)
    consecutive_count = count // 4
    spaced = np.linspace(consecutive_count, path_length - 1, count - consecutive_count)
    return [*range(consecutive_count), *spaced.round().astype(int).tolist()]
