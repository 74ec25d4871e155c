"""The one path from a file and its settings to every result, for pages and the command line."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from logreg import stages
from logreg.analysis import contest
from logreg.analysis.baseline import Baseline, fit_baseline
from logreg.analysis.threshold import threshold_for
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset, Feature, select
from logreg.data.levels import learn_levels
from logreg.data.roles import Roles, assign_roles
from logreg.data.second_file import columns_needed, select_test_rows
from logreg.data.splits import Halves, split
from logreg.errors import naming
from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.records import Run
from logreg.fitting.runs import train
from logreg.fitting.separation import Optimum, find_optimum
from logreg.jobs import Workspace
from logreg.limits import LOCAL, Limits
from logreg.model.file import SavedModel, kept_readings
from logreg.model.fitted import FinalFit, Model
from logreg.reading.by_schema import read_by_schema
from logreg.reading.reader import read_table
from logreg.reading.schema import Reading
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
    test_source: Source | None = None  # a second file, which holds the test rows

    def key(self, *uses: Stage) -> Hashable:
        """Equal for experiments that agree in their files and in these stages."""
        second = self.test_source and "split" in uses and self.test_source.digest
        return self.source.digest, second or None, self.settings.key(*uses)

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

        return self.workspace.remember(name, (self.key(*uses), also), work)

    def of_final(
        self, name: str, compute: Callable[[], T], *also: Hashable, doing: str = "Working"
    ) -> T:
        """A stage that follows from the final fit alone."""
        return self.stage(name, FINAL, lambda _: compute(), *also, doing=doing)

    def holds(self, name: str, uses: tuple[Stage, ...], *also: Hashable) -> bool:
        return self.workspace.holds(name, (self.key(*uses), also))

    def changed(self, **changes: Any) -> "Experiment":
        return replace(self, settings=replace(self.settings, **changes))

    @property
    def table(self) -> Table:
        def read(settings: Settings) -> Table:
            with self.source.open() as stream:
                return read_table(stream, settings, self.limits, progress.done)

        return self.stage("table", ("read",), read, doing="Reading the file")

    @property
    def roles(self) -> Roles:
        return self.stage("roles", DATASET, lambda settings: assign_roles(self.table, settings))

    @property
    def readings(self) -> dict[str, Reading]:
        """By column. They outlive the table, which the command line frees."""
        return self.stage("readings", ("read",), lambda _: self.table.schema.readings)

    @property
    def dataset(self) -> Dataset:
        return self.stage("dataset", DATASET, lambda used: select(self.table, self.roles, used))

    @property
    def task(self) -> Task:
        return self.dataset.target.task

    @property
    def halves(self) -> Halves:
        """The training cases and the test cases."""

        def divide(settings: Settings) -> Halves:
            if self.test_source is None:
                return split(self.dataset, settings.test_size, settings.seed)
            return self.dataset, self._test_rows(self.test_source)

        return self.stage("halves", (*DATASET, "split"), divide)

    def _test_rows(self, source: Source) -> Dataset:
        def read(settings: Settings) -> Dataset:
            dataset, roles = self.dataset, self.roles
            needed = columns_needed(roles)
            schema = {n: self.readings[n] for n in (*needed, roles.of_rows.get("group")) if n}
            with naming("The test file (--test-file) cannot be used."), source.open() as stream:
                table = read_by_schema(stream, schema, needed, self.limits, progress.done)
                return select_test_rows(table, dataset, roles, settings)

        return self.stage("test rows", DATASET, read, source.digest, doing="Reading the test file")

    @property
    def l2(self) -> float:
        """The run's λ, whether chosen or left to the data."""
        return self._settled_penalty[0]

    @property
    def final_l2(self) -> float:
        return self.stage("final λ", FINAL, lambda s: stages.settle_penalty(self.dataset, s))[0]

    @property
    def _settled_penalty(self) -> tuple[float, list[str]]:
        return self.stage("λ", PROBLEM, lambda used: stages.settle_penalty(self.halves[0], used))

    @property
    def encoded(self) -> stages.Encoded:
        # Only whether there is a penalty matters here, so dragging λ encodes nothing again.
        penalised = self.is_penalised

        def encode(settings: Settings) -> stages.Encoded:
            recipe = replace(settings, l2=float(penalised))
            return stages.encode(*self.halves, recipe, self.limits, order="C")

        return self.stage(
            "encoded", (*DATASET, "split", "terms"), encode, penalised, doing="Making the terms"
        )

    @property
    def is_penalised(self) -> bool:
        return bool(self.l2 or self.settings.l1)

    @property
    def problems(self) -> tuple[BlockedProblem, BlockedProblem]:
        """The training rows with the penalty, and the test rows without it."""

        def pose(settings: Settings) -> tuple[BlockedProblem, BlockedProblem]:
            encoded, (train, test) = self.encoded, self.halves
            return (
                stages.pose(train, encoded.train_X, Penalty(self.l2, settings.l1)),
                stages.pose(test, encoded.test_X),
            )

        return self.stage("problems", PROBLEM, pose)

    @property
    def is_large(self) -> bool:
        return len(self.halves[0].y) > 2 * PREVIEW_ROWS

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
    def holds_out(self) -> bool:
        return len(self.halves[1].y) > 0

    @property
    def judged(self) -> BlockedProblem:
        """The test rows, or the training rows if none are held out."""
        return self.problems[self.holds_out]

    def verdict(self, ours: contest.Entry) -> str:
        if self.optimum.separating:
            return contest.NO_OPTIMUM
        unit = self.dataset.cases.unit
        return contest.verdict(self.judged, ours, self.baseline_entry, self.holds_out, unit)

    @property
    def final(self) -> FinalFit:
        def fit(settings: Settings) -> FinalFit:
            return stages.final_fit(self.dataset, settings, self.limits)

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
            cases, roles = self.dataset.cases, self.roles.of_rows
            readings = kept_readings(final.model, roles, self.readings)
            record = {n: getattr(settings, n) for n, spec in SPECS.items() if spec.stage in SAVED}
            return SavedModel(
                final.model, means[1:, 0], self.final_threshold, final.method,
                cases.row_count, cases.size, roles, readings, record, final.method_notes,
            )  # fmt: skip

        return self.stage("saved model", SAVED, save)

    @property
    def run_notes(self) -> list[str]:
        return self.stage("run notes", PROBLEM, lambda _: self._run_notes())

    def _run_notes(self) -> list[str]:
        own = (*self.encoded.notes, *self._settled_penalty[1])
        notes = self.halves[1].notes if self.test_source else []
        notes += [f"The run {note}" for note in own]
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
                "On the run's rows, scikit-learn stopped short of the optimum, at a cost of "
                f"{number(theirs, digits)} against {number(lowest, digits)}."
            )
        return notes

    def kept_features(self, of_run: bool = False) -> tuple[Feature, ...]:
        """With the levels that the run or the final fit will have."""
        if of_run:
            uses: tuple[Stage, ...] = (*DATASET, "split")
            return self.stage("run's features", uses, lambda s: learn_levels(self.halves[0], s)[0])
        return self.stage("kept features", DATASET, lambda s: learn_levels(self.dataset, s)[0])

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.dataset.notes, *self.run_notes, *self.final.notes]))
