"""The one path from a file and its settings to every result, for pages and the command line."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from logreg import stages
from logreg.analysis import contest
from logreg.analysis.baseline import Baseline, fit_baseline
from logreg.analysis.threshold import threshold_for
from logreg.core import Array
from logreg.data.dataset import Dataset, Rows, select
from logreg.data.splits import split
from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.runs import train
from logreg.fitting.separation import Optimum, find_optimum
from logreg.jobs import Workspace
from logreg.limits import LOCAL, Limits
from logreg.model.file import SavedModel
from logreg.model.fitted import FinalFit, Model
from logreg.reading.reader import read_table
from logreg.reading.table import Table
from logreg.settings import SPECS, Settings, Stage
from logreg.source import Source
from logreg.tasks import Task
from logreg.wording import number, quoted

T = TypeVar("T")
PREVIEW_ROWS = 5000

# The settings that each result depends on.
DATASET: tuple[Stage, ...] = ("read", "columns")
PROBLEM: tuple[Stage, ...] = (*DATASET, "split", "terms", "penalty")
RUN: tuple[Stage, ...] = (*PROBLEM, "run")
FINAL: tuple[Stage, ...] = (*DATASET, "terms", "penalty", "final")
SAVED: tuple[Stage, ...] = (*FINAL, "threshold")


@dataclass(frozen=True, eq=False)
class Experiment:
    """Each result is worked out when first asked for, from only the settings that it uses."""

    source: Source
    settings: Settings
    limits: Limits = LOCAL
    workspace: Workspace = field(default_factory=Workspace)

    def stage(
        self,
        name: str,
        uses: tuple[Stage, ...],
        compute: Callable[[Settings], T],
        *also: Hashable,
        doing: str = "Working",
    ) -> T:
        """The result of `compute`, remembered by the file, the settings it `uses`, and `also`."""

        def work() -> T:
            with self.workspace.job(doing, self.limits):
                return compute(self.settings.only(*uses))

        key = (self.source.digest, self.settings.key(*uses), also)
        return self.workspace.remember(name, key, work)

    def of_final(
        self, name: str, compute: Callable[[], T], *also: Hashable, doing: str = "Working"
    ) -> T:
        """A stage that follows from the final fit alone."""
        return self.stage(name, FINAL, lambda _: compute(), *also, doing=doing)

    def holds(self, name: str, uses: tuple[Stage, ...], *also: Hashable) -> bool:
        return self.workspace.holds(name, (self.source.digest, self.settings.key(*uses), also))

    def changed(self, **changes: Any) -> "Experiment":
        return replace(self, settings=replace(self.settings, **changes))

    @property
    def table(self) -> Table:
        def read(settings: Settings) -> Table:
            with self.source.open() as stream:
                return read_table(stream, settings, self.limits, progress.done)

        return self.stage("table", ("read",), read, doing="Reading the file")

    @property
    def dataset(self) -> Dataset:
        return self.stage("dataset", DATASET, lambda settings: select(self.table, settings))

    @property
    def task(self) -> Task:
        return self.dataset.target.task

    @property
    def rows(self) -> tuple[Rows, Rows]:
        """Training and test rows, as positions in the dataset."""
        return self.stage(
            "rows", (*DATASET, "split"), lambda used: split(self.dataset, used.test_size, used.seed)
        )

    @property
    def encoded(self) -> stages.Encoded:
        # Only whether there is a penalty matters here, so dragging λ encodes nothing again.
        penalised = self.settings.penalised

        def encode(settings: Settings) -> stages.Encoded:
            recipe = replace(settings, l2=float(penalised))
            return stages.encode(self.dataset, *self.rows, recipe, self.limits, order="C")

        return self.stage(
            "encoded", (*DATASET, "split", "terms"), encode, penalised, doing="Making the terms"
        )

    @property
    def problems(self) -> tuple[BlockedProblem, BlockedProblem]:
        """The training rows with the penalty, and the test rows without it."""

        def pose(settings: Settings) -> tuple[BlockedProblem, BlockedProblem]:
            dataset, encoded, (train_rows, test_rows) = self.dataset, self.encoded, self.rows
            return (
                stages.pose(dataset.target, encoded.train_X, dataset.y[train_rows], settings),
                stages.pose(dataset.target, encoded.test_X, dataset.y[test_rows]),
            )

        return self.stage("problems", PROBLEM, pose)

    @property
    def is_large(self) -> bool:
        return len(self.rows[0]) > 2 * PREVIEW_ROWS

    @property
    def small_problems(self) -> tuple[BlockedProblem, BlockedProblem]:
        """For previews and surveys: `problems`, or a sample of their rows if they are large."""

        def sample(_: Settings) -> tuple[BlockedProblem, BlockedProblem]:
            train, test = (stages.sampled(each, PREVIEW_ROWS) for each in self.problems)
            return train, test

        return self.stage("small problems", PROBLEM, sample) if self.is_large else self.problems

    @property
    def small_lowest(self) -> float | None:
        """The optimum's cost on the first of `small_problems`."""
        if not self.is_large:
            return self.optimum.lowest
        return self.stage(
            "small optimum", PROBLEM, lambda _: find_optimum(self.small_problems[0])
        ).lowest

    @property
    def run(self) -> Run:
        def compute(settings: Settings) -> Run:
            return self.train(self.problems[0], self.optimum.lowest, settings)

        return self.stage("run", RUN, compute, doing="Training")

    def train(self, problem: BlockedProblem, lowest: float | None, settings: Settings) -> Run:
        """A run on `problem`. One that uses up the time limit ends there, unfinished."""

        def on_progress(run_so_far: Callable[[], Run], steps: int, seconds: float) -> bool:
            self.workspace.training(run_so_far, steps / settings.iterations)
            return self.limits.seconds is not None and seconds > self.limits.seconds

        return train(
            problem, settings.solver, lowest, rate=settings.learning_rate, seed=settings.seed,
            iterations=settings.iterations, batch_size=settings.batch_size, on_progress=on_progress,
        )  # fmt: skip

    @property
    def optimum(self) -> Optimum:
        """Where the run is heading: the optimum on the training rows."""
        return self.stage(
            "optimum",
            PROBLEM,
            lambda _: find_optimum(self.problems[0]),
            doing="Finding the optimum",
        )

    @property
    def baseline(self) -> Baseline:
        def fit(_: Settings) -> Baseline:
            return fit_baseline(self.problems[0], self.optimum.lowest)

        return self.stage("baseline", PROBLEM, fit, doing="Running scikit-learn")

    def model(self, theta: Array) -> Model:
        """The run's or the baseline's weights, with the training rows' encoding."""
        return Model(self.dataset.target, self.encoded.encoding, theta)

    @property
    def run_entry(self) -> contest.Entry:
        """The run's scores, and its threshold."""
        return self.stage(
            "run entry",
            (*RUN, "threshold"),
            lambda s: contest.enter(self.run.theta, *self.problems, s),
        )

    @property
    def baseline_entry(self) -> contest.Entry:
        return self.stage(
            "baseline entry",
            (*PROBLEM, "threshold"),
            lambda s: contest.enter(self.baseline.theta, *self.problems, s),
        )

    @property
    def guess_entry(self) -> contest.Entry:
        return self.stage(
            "guess entry",
            (*DATASET, "split"),
            lambda _: contest.enter_guess(*self.problems),
        )

    @property
    def judged(self) -> BlockedProblem:
        """The test rows, or the training rows if none are held out."""
        return self.problems[len(self.rows[1]) > 0]

    def verdict(self, ours: contest.Entry) -> str:
        if self.optimum.separating:
            return contest.NO_OPTIMUM
        return contest.verdict(self.judged, ours, self.baseline_entry, len(self.rows[1]) > 0)

    @property
    def final(self) -> FinalFit:
        def fit(settings: Settings) -> FinalFit:
            everything = np.arange(len(self.dataset.y))
            return stages.final_fit(self.dataset, everything, settings, self.limits)

        return self.stage("final", FINAL, fit, doing="Fitting all rows")

    @property
    def final_threshold(self) -> float:
        def choose(settings: Settings) -> float:
            return threshold_for(self.final.problem, self.final.model.theta, settings)

        return self.stage("final threshold", SAVED, choose)

    @property
    def saved_model(self) -> SavedModel:
        def save(settings: Settings) -> SavedModel:
            final, problem = self.final, self.final.problem
            means = problem.X.T @ problem.weights[:, None] / problem.m
            return SavedModel(
                final.model, means[1:, 0], self.final_threshold, final.method,
                len(problem.y), self.dataset.readings,
                {n: getattr(settings, n) for n, spec in SPECS.items() if spec.stage in SAVED},
                final.method_notes,
            )  # fmt: skip

        return self.stage("saved model", SAVED, save)

    @property
    def run_notes(self) -> list[str]:
        return self.stage("run notes", PROBLEM, lambda _: self._run_notes())

    def _run_notes(self) -> list[str]:
        notes = list(self.encoded.notes)
        if self.optimum.separating:
            columns = quoted(stages.separating_features(self.encoded.encoding, self.optimum))
            notes.append(
                f"The training rows are separated by {columns}, so the run has no optimum: its "
                "weights grow for ever. Any λ above 0 gives it one."
            )
        elif self.baseline.is_short:
            theirs, lowest = self.baseline.cost, self.optimum.lowest or 0.0
            digits = next((d for d in range(3, 12) if number(theirs, d) != number(lowest, d)), 12)
            notes.append(
                f"scikit-learn stopped short of the optimum, at a cost of {number(theirs, digits)} "
                f"against {number(lowest, digits)}."
            )
        return notes

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.dataset.notes, *self.run_notes, *self.final.notes]))
