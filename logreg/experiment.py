"""The one path from a file and its settings to every result, for pages and the command line."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from logreg import stages
from logreg.analysis import contest
from logreg.analysis.baseline import Baseline, fit_baseline
from logreg.analysis.threshold import choose_threshold
from logreg.core import Array, Problem, Run, train
from logreg.core.progress import Tick
from logreg.data.dataset import Dataset, Rows, select
from logreg.data.splits import split
from logreg.errors import UserError
from logreg.limits import LOCAL, Limits
from logreg.model.file import SavedModel
from logreg.model.fitted import FinalFit, Model, hypothesis
from logreg.reading.reader import read_table
from logreg.reading.table import Table
from logreg.settings import SPECS, Settings, Stage
from logreg.source import Source
from logreg.wording import quoted

T = TypeVar("T")
PREVIEW_ROWS = 5000

# The settings that each result depends on.
DATASET: tuple[Stage, ...] = ("read", "columns")
PROBLEM: tuple[Stage, ...] = (*DATASET, "split", "terms", "penalty")
RUN: tuple[Stage, ...] = (*PROBLEM, "run")
FINAL: tuple[Stage, ...] = (*DATASET, "terms", "penalty", "final")
SAVED: tuple[Stage, ...] = (*FINAL, "threshold")


class Workspace:
    """Keeps results and hears of progress. The dashboard brings its own, one per visitor."""

    def __init__(self) -> None:
        self._results: dict[tuple[str, Hashable], Any] = {}

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        if (name, key) not in self._results:
            self._results[name, key] = compute()
        result: T = self._results[name, key]
        return result

    def holds(self, name: str, key: Hashable) -> bool:
        return (name, key) in self._results

    def forget(self, *names: str) -> None:
        self._results = {key: each for key, each in self._results.items() if key[0] not in names}

    def progress(self, doing: str, fraction: float) -> None:
        """Part of a long job is done."""

    def training(self, run_so_far: Callable[[], Run]) -> None:
        """The run has taken some more steps."""

    def working(self) -> None:
        """Any other long job is still going. Like the two above, this may raise to cancel it."""


@dataclass(frozen=True, eq=False)
class Experiment:
    """Each result is worked out when first asked for, from only the settings that it uses."""

    source: Source
    settings: Settings
    limits: Limits = LOCAL
    workspace: Workspace = field(default_factory=Workspace)

    def stage(
        self, name: str, uses: tuple[Stage, ...], compute: Callable[[Settings], T], *also: Hashable
    ) -> T:
        """The result of `compute`, remembered by the file, the settings it `uses`, and `also`."""
        key = (self.source.digest, self.settings.key(*uses), also)
        return self.workspace.remember(name, key, lambda: compute(self.settings.only(*uses)))

    def of_final(self, name: str, compute: Callable[[], T], *also: Hashable) -> T:
        """A stage that follows from the final fit alone."""
        return self.stage(name, FINAL, lambda _: compute(), *also)

    def reporter(self, doing: str) -> Callable[[float], None]:
        """For a long job to call with the fraction of it that is done."""
        return partial(self.workspace.progress, doing)

    def holds(self, name: str, uses: tuple[Stage, ...]) -> bool:
        return self.workspace.holds(name, (self.source.digest, self.settings.key(*uses), ()))

    def changed(self, **changes: Any) -> "Experiment":
        return replace(self, settings=replace(self.settings, **changes))

    def ticker(self) -> Tick:
        """For a long job to call regularly: it is cancelled when stale or over its time budget."""
        is_late = self._budget()

        def tick() -> None:
            self.workspace.working()
            if is_late():
                raise UserError(
                    f"This takes longer than the limit of {self.limits.seconds:g} seconds on a "
                    "shared server. Use fewer rows or terms, or run logreg on your own computer."
                )

        return tick

    @property
    def table(self) -> Table:
        def read(settings: Settings) -> Table:
            with self.source.open() as stream:
                return read_table(stream, settings, self.limits, self.reporter("Reading the file"))

        return self.stage("table", ("read",), read)

    @property
    def dataset(self) -> Dataset:
        return self.stage("dataset", DATASET, lambda settings: select(self.table, settings))

    @property
    def task(self) -> str:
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
            return stages.encode(self.dataset, *self.rows, recipe, self.limits)

        return self.stage("encoded", (*DATASET, "split", "terms"), encode, penalised)

    @property
    def problems(self) -> tuple[Problem, Problem]:
        """The training rows with the penalty, and the test rows without it."""

        def pose(settings: Settings) -> tuple[Problem, Problem]:
            dataset, encoded, (train_rows, test_rows) = self.dataset, self.encoded, self.rows
            plain = settings.only("terms")
            return (
                stages.pose(dataset.target, encoded.train_X, dataset.y[train_rows], settings),
                stages.pose(dataset.target, encoded.test_X, dataset.y[test_rows], plain),
            )

        return self.stage("problems", PROBLEM, pose)

    @property
    def is_large(self) -> bool:
        return len(self.rows[0]) > 2 * PREVIEW_ROWS

    @property
    def small_problems(self) -> tuple[Problem, Problem]:
        """For previews and surveys: `problems`, or a sample of their rows if they are large."""

        def sample(_: Settings) -> tuple[Problem, Problem]:
            train, test = (stages.sampled(each, PREVIEW_ROWS) for each in self.problems)
            return train, test

        return self.stage("small problems", PROBLEM, sample) if self.is_large else self.problems

    @property
    def run(self) -> Run:
        return self.stage("run", RUN, lambda settings: self.train(self.problems[0], settings))

    def train(self, problem: Problem, settings: Settings) -> Run:
        """A run on `problem`. One that uses up the time budget ends there, unfinished."""
        is_late = self._budget()

        def on_progress(run_so_far: Callable[[], Run]) -> bool:
            self.workspace.training(run_so_far)
            return is_late()

        return train(
            problem, settings.solver, rate=settings.learning_rate, iterations=settings.iterations,
            batch_size=settings.batch_size, seed=settings.seed, on_progress=on_progress,
        )  # fmt: skip

    @property
    def optimum(self) -> stages.Optimum:
        """Where the run is heading: the optimum on the training rows."""
        return self.stage(
            "optimum",
            PROBLEM,
            lambda _: stages.find_optimum(self.problems[0], self.task, self.ticker()),
        )

    @property
    def best_cost(self) -> float | None:
        return None if self.optimum.separating else self.optimum.run.cost

    @property
    def baseline(self) -> Baseline:
        return self.stage("baseline", PROBLEM, lambda _: fit_baseline(self.problems[0], self.task))

    def model(self, theta: Array) -> Model:
        """The run's or the baseline's weights, with the training rows' encoding."""
        return Model(self.dataset.target, self.encoded.encoding, theta)

    @property
    def run_entry(self) -> contest.Entry:
        """The run's scores, and its threshold."""
        return self.stage(
            "run entry", (*RUN, "threshold"), lambda s: self._enter(self.run.theta, s)
        )

    @property
    def baseline_entry(self) -> contest.Entry:
        return self.stage(
            "baseline entry", (*PROBLEM, "threshold"), lambda s: self._enter(self.baseline.theta, s)
        )

    @property
    def guess_entry(self) -> contest.Entry:
        return self.stage(
            "guess entry",
            (*DATASET, "split"),
            lambda _: contest.enter_guess(self.task, *self.problems),
        )

    @property
    def final(self) -> FinalFit:
        def fit(settings: Settings) -> FinalFit:
            everything = np.arange(len(self.dataset.y))
            return stages.final_fit(self.dataset, everything, settings, self.limits, self.ticker())

        return self.stage("final", FINAL, fit)

    @property
    def final_threshold(self) -> float:
        def choose(settings: Settings) -> float:
            if self.task != "logistic":
                return settings.threshold
            problem = self.final.problem
            fitted = hypothesis(self.task, problem.X, self.final.model.theta)
            return choose_threshold(problem.y, fitted[:, 0], settings)

        return self.stage("final threshold", SAVED, choose)

    @property
    def saved_model(self) -> SavedModel:
        def save(settings: Settings) -> SavedModel:
            final = self.final
            return SavedModel(
                final.model, final.problem.X.mean(axis=0), self.final_threshold, final.method,
                len(final.problem.y), self.dataset.readings,
                {n: getattr(settings, n) for n, spec in SPECS.items() if spec.stage in SAVED},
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
                "weights grow for ever, and only its accuracy can be compared. Any λ above 0 "
                "gives it one."
            )
        elif not self.baseline.converged:
            notes.append("scikit-learn reached its limit of iterations before it converged.")
        return notes

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self.dataset.notes, *self.run_notes, *self.final.notes]))

    def _enter(self, theta: Array, settings: Settings) -> contest.Entry:
        return contest.enter(self.task, theta, *self.problems, settings)

    def _budget(self) -> Callable[[], bool]:
        seconds, start = self.limits.seconds, time.monotonic()
        return lambda: seconds is not None and time.monotonic() - start > seconds
