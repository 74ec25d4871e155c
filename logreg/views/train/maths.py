"""The formulas with one step's numbers in them, and the core's source for each."""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from logreg.analysis import replay
from logreg.common.cache import cached_property
from logreg.core import Array, losses
from logreg.core.descent import State
from logreg.core.problem import Problem
from logreg.data.feature import Feature
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import LEARNING_RATE_DECAY, SOLVERS
from logreg.views import markup

MAX_WEIGHTS_SHOWN = 30
MAX_FEATURES_SHOWN = 6
TEXTBOOK_SETTINGS = {
    "test_size": 0.0,
    "train_rows": None,
    "scaling": "none",
    "solver": "gd",
    "intercept": True,
}


@dataclass(frozen=True)
class MathsView:
    experiment: Experiment

    def readouts(self, step: int) -> dict[str, str]:
        """For a step of the run's path."""
        now, *after = self._updates[step]
        return {
            "maths": self._formulas(now, after[0] if after else now),
            "worked": self._one_row(now.theta),
            "units": self._file_units(now.theta),
        }

    @property
    def source_code(self) -> str:
        problem = self.experiment.training.problems[0]
        loss, step = problem.loss, SOLVERS[self.experiment.settings.solver].step_function(problem)
        helpers = [
            each
            for each in (losses.sigmoid, losses.softmax)
            if each.__name__ in _text(loss.predict)
        ]
        parts: list[Callable[..., Any]] = [*helpers, loss.predict, loss.value, loss.gradient]
        parts += [Problem.total_loss, Problem.cost_and_gradient, step]
        return "\n".join(map(_text, parts))

    def iteration_table_builder(self) -> Callable[[], pd.DataFrame]:
        """It repeats the run, and so waits until it is asked for."""
        experiment, names = self.experiment, self._names
        header = ["J", *(f"{kind} {name}" for kind in ("theta", "gradient") for name in names)]
        arguments = (
            experiment.training.problems[0],
            experiment.training.run_settings,
            experiment.training.run.iterations,
        )
        return lambda: pd.DataFrame(replay.iteration_table(*arguments), columns=header).reset_index(
            names="step"
        )

    @property
    def download_limit_caption(self) -> str:
        most = replay.max_table_iterations(self.experiment.training.problems[0])
        return f"The download ends at step {most:,}." * (
            self.experiment.training.run.iterations > most
        )

    @cached_property
    def _updates(self) -> dict[int, list[State]]:
        experiment = self.experiment
        return experiment.work(
            replay.states_along_path, experiment.training.problems[0], experiment.training.run_settings, experiment.training.run,
            doing="Retracing the run",
        )  # fmt: skip

    @cached_property
    def _names(self) -> list[str]:
        """Of θ, output by output."""
        encoding, target = (
            self.experiment.training.encoded.encoding,
            self.experiment.data.dataset.target,
        )
        names = list(encoding.term_names[: len(encoding.terms) + 1])
        if target.outputs == 1:
            return names
        return [f"{label}: {name}" for label in target.classes for name in names]

    def _formulas(self, now: State, after: State) -> str:
        experiment = self.experiment
        task, solver = experiment.data.family, SOLVERS[experiment.settings.solver]
        problem, penalty = experiment.training.problems[0], experiment.training.problems[0].penalty
        w = "w·" * experiment.data.split[0].cases.is_weighted
        cost = f"J = 1/m Σ {w}{task.loss_formula}" + " + λ/2m Σθ²" * bool(penalty.l2)
        cost += " + L1/m Σ|θ|" * bool(penalty.l1)
        known = {
            "m": problem.m,
            "λ": penalty.l2,
            "L1": penalty.l1,
            "rate": experiment.training.run.learning_rate,
        }
        lines = [
            f"{task.hypothesis_formula},  z = θ·x",
            f"{cost} = {format_six_digits(now.cost)}",
            f"∇J = 1/m Σ {w}(h − y)·x" + " + λ/m θ" * bool(penalty.l2),
            solver.update_rule + ", then toward 0 for L1" * bool(penalty.l1),
        ]
        said = ", ".join(f"{name} = {value:.6g}" for name, value in known.items() if value)
        said = f"Step {now.step:,}, with {said}." + " w is a row's weight." * bool(w)
        said += " The penalty leaves the intercept out." * experiment.training.is_penalised
        said += " A step is one pass, with an update after each batch." * solver.uses_batches
        if solver.uses_batches and experiment.settings.learning_rate is None:
            said += f" After t updates, this automatic rate is divided by √(1 + t/{1 / LEARNING_RATE_DECAY:g})."
        columns = {"θ": now.theta, "∇J": now.gradient}
        columns |= dict(zip(solver.memory_symbols, after.memory, strict=False)) | {
            "Next θ": after.theta
        }
        return (
            markup.paragraph("\n".join(lines), "lr-maths")
            + markup.caption(said)
            + self._table(columns)
        )

    @np.errstate(all="ignore")
    def _one_row(self, theta: Array) -> str:
        experiment, (train, _) = self.experiment, self.experiment.data.split
        problem, task, at = (
            experiment.training.problems[0],
            experiment.data.family,
            int(train.cases.rows.argmin()),
        )
        row, x, y = (
            train.take(np.array([at])),
            problem.X[at : at + 1].to_dense(),
            problem.y[at : at + 1],
        )
        z = x @ theta
        h = task.predict(z)
        cells = list(map(_cell, row.features[:MAX_FEATURES_SHOWN], row.values[0]))
        cells += ["…"] * (len(row.features) > MAX_FEATURES_SHOWN)
        outcome = row.target.classes[int(row.y[0])] if row.target.classes else f"{row.y[0]:.10g}"
        which = f"Line {row.lines[0]}" if row.lines[0] > 0 else "An added point"
        about = f"{which}: {', '.join(cells)}, {row.target.name} = {outcome}."
        columns = {"x": np.broadcast_to(x.T, theta.shape), "θ": theta, "θ·x": x.T * theta}
        columns["(h − y)·x"] = x.T * task.gradient(h, y)
        figures = {"z": z, "h": h, "y": y, "loss": task.value(z, h, y)}
        results = "\n".join(
            f"{name} = {', '.join(map(format_six_digits, each[0]))}"
            for name, each in figures.items()
        )
        return markup.caption(about) + self._table(columns) + markup.formula(results)

    def _file_units(self, theta: Array) -> str:
        encoding, model = (
            self.experiment.training.encoded.encoding,
            self.experiment.training.model_with(theta),
        )
        said = (
            "Descent works on x = (value − centre) / spread. So a coefficient is θ / spread, and "
            "the intercept is θ₀ − Σ θ·centre / spread."
        )
        if self.experiment.settings.scaling == "none":
            said = "With no scaling, θ is in the file's units already."
        elif encoding.degree > 1:
            said = (
                "Descent works on x = (value − centre) / spread, and on products of those, scaled "
                "in turn. Multiplying the brackets out passes part of each θ to the lower terms."
            )
        coefficients = model.coefficients[: len(theta)]
        if theta.shape[1] > 1:
            said += " First, the first class's θ is taken from every class's."
            coefficients = np.column_stack([np.zeros(len(theta)), coefficients])
        scales = [(np.nan, np.nan), *(term.scaling for term in encoding.terms)]
        centres, spreads = (
            np.broadcast_to(each[:, None], theta.shape) for each in np.array(scales).T
        )
        columns = {"Centre": centres, "Spread": spreads, "θ": theta, "Coefficient": coefficients}
        return markup.caption(said) + self._table(columns)

    def _table(self, columns: dict[str, Any]) -> str:
        """Each column is shaped like θ."""
        cells = (
            map(format_six_digits, each.T.ravel()[:MAX_WEIGHTS_SHOWN]) for each in columns.values()
        )
        rows: list[Sequence[str]] = list(zip(self._names, *cells, strict=False))
        rows += [[f"and {len(self._names) - len(rows):,} more"]] * (len(self._names) > len(rows))
        return markup.scroll_horizontally(
            markup.table(["Term", *columns], rows, "lr-tight lr-figures")
        )


def format_six_digits(value: float) -> str:
    """To six significant digits."""
    return "–" if np.isnan(value) else f"{value:#.6g}".removesuffix(".") if value else "0"


def _cell(feature: Feature, value: float) -> str:
    if feature.levels:
        return f"{feature.name} = {feature.levels[int(value)]}"
    return f"{feature.name} is missing" if np.isnan(value) else f"{feature.name} = {value:.10g}"


def _text(function: Callable[..., Any]) -> str:
    return textwrap.dedent(inspect.getsource(function))
