"""Build the Maths panel: the formulas with one iteration's numbers, and the code that runs."""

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
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import LEARNING_RATE_DECAY, SOLVERS
from logreg.views import markup
from logreg.views.labels import term_labels_by_class
from logreg.views.parts import join_sentences

MAX_WEIGHTS_SHOWN = 30
MAX_FEATURES_SHOWN = 6
# With these settings, the run is the batch gradient descent of a textbook exercise.
TEXTBOOK_SETTINGS = {
    "test_size": 0.0,
    "train_rows": None,
    "scaling": "none",
    "solver": "gd",
    "intercept": True,
}


@dataclass(frozen=True)
class MathsView:
    """The arithmetic of the run, shown in enough detail to check it by hand."""

    experiment: Experiment

    def readouts(self, iteration: int) -> dict[str, str]:
        """Return the panel's HTML, by slot, for one of the iterations that the run recorded."""
        state, *later_states = self._states_by_iteration[iteration]
        next_state = later_states[0] if later_states else state
        return {
            "maths": self._update_html(state, next_state),
            "worked": self._worked_row_html(state.theta),
            "units": self._unscaling_html(state.theta),
        }

    @property
    def source_code(self) -> str:
        """The source of the core functions that this run's loss and solver use."""
        problem = self.experiment.training.problems.train
        loss = problem.loss
        functions: list[Callable[..., Any]] = [
            activation
            for activation in (losses.sigmoid, losses.softmax)
            if activation.__name__ in _source_of(loss.predict)
        ]
        functions += [
            loss.predict,
            loss.value,
            loss.gradient,
            Problem.total_loss,
            Problem.cost_and_gradient,
            SOLVERS[self.experiment.settings.solver].step_function(problem),
        ]
        return "\n".join(map(_source_of, functions))

    def iteration_table_builder(self) -> Callable[[], pd.DataFrame]:
        """Return a function that makes a table of the cost, θ and gradient at every iteration.

        Making the table repeats the run, so it is put off until the user downloads it.
        """
        training = self.experiment.training
        problem = training.problems.train
        settings = training.run_settings
        iterations = training.run.iterations
        header = [
            "J",
            *(f"theta {name}" for name in self._weight_names),
            *(f"gradient {name}" for name in self._weight_names),
        ]

        def build() -> pd.DataFrame:
            values = replay.iteration_table(problem, settings, iterations)
            return pd.DataFrame(values, columns=header).reset_index(names="step")

        return build

    @property
    def download_limit_caption(self) -> str:
        """A caption if the table of iterations is too long to download whole."""
        training = self.experiment.training
        limit = replay.max_table_iterations(training.problems.train)
        return f"The download ends at step {limit:,}." if training.run.iterations > limit else ""

    @cached_property
    def _states_by_iteration(self) -> dict[int, list[State]]:
        """For each recorded iteration, the solver's state there and then the next one, if any."""
        return self.experiment.training.states_along_path

    @cached_property
    def _weight_names(self) -> list[str]:
        """A name for each entry of θ, in the order of `theta.T.ravel()`."""
        encoding = self.experiment.training.encoded.encoding
        target = self.experiment.data.dataset.target
        names = list(encoding.term_names[: len(encoding.terms) + 1])
        return names if target.outputs == 1 else term_labels_by_class(target.classes, names)

    def _update_html(self, state: State, next_state: State) -> str:
        """Show one update: its formulas, and a table that leads from θ to the next θ."""
        solver = SOLVERS[self.experiment.settings.solver]
        columns = {"θ": state.theta, "∇J": state.gradient}
        columns |= dict(zip(solver.memory_symbols, next_state.memory, strict=False))
        columns["Next θ"] = next_state.theta
        return (
            markup.paragraph("\n".join(self._formulas(state.cost)), "lr-maths")
            + markup.caption(self._formula_caption(state.step))
            + self._weight_table(columns)
        )

    def _formulas(self, cost: float) -> list[str]:
        """Return the formulas of the hypothesis, the cost, the gradient and the update rule."""
        family = self.experiment.data.family
        penalty = self.experiment.training.problems.train.penalty
        weight = "w·" if self.experiment.data.split.train.cases.is_weighted else ""
        cost_formula = f"J = 1/m Σ {weight}{family.wording.loss_formula}"
        gradient_formula = f"∇J = 1/m Σ {weight}(h − y)·x"
        update_rule = SOLVERS[self.experiment.settings.solver].update_rule
        if penalty.l2:
            cost_formula += " + λ/2m Σθ²"
            gradient_formula += " + λ/m θ"
        if penalty.l1:
            cost_formula += " + L1/m Σ|θ|"
            update_rule += ", then toward 0 for L1"
        return [
            f"{family.wording.hypothesis_formula},  z = θ·x",
            f"{cost_formula} = {format_six_digits(cost)}",
            gradient_formula,
            update_rule,
        ]

    def _formula_caption(self, iteration: int) -> str:
        """Give the values of the constants in the formulas, and explain their other symbols."""
        experiment = self.experiment
        problem = experiment.training.problems.train
        constants = {
            "m": problem.m,
            "λ": problem.penalty.l2,
            "L1": problem.penalty.l1,
            "rate": experiment.training.run.learning_rate,
        }
        values = ", ".join(f"{name} = {value:.6g}" for name, value in constants.items() if value)
        sentences = [f"Step {iteration:,}, with {values}."]
        if experiment.data.split.train.cases.is_weighted:
            sentences.append("w is a row's weight.")
        if experiment.training.is_penalised:
            sentences.append("The penalty leaves the intercept out.")
        if SOLVERS[experiment.settings.solver].uses_batches:
            sentences.append("A step is one pass, with an update after each batch.")
            if experiment.settings.learning_rate is None:
                sentences.append(
                    "After t updates, this automatic rate is divided by "
                    f"√(1 + t/{1 / LEARNING_RATE_DECAY:g})."
                )
        return join_sentences(sentences)

    @np.errstate(all="ignore")  # the run may have diverged
    def _worked_row_html(self, theta: Array) -> str:
        """Show the score, prediction, loss and gradient of the first training row in the file."""
        train = self.experiment.data.split.train
        problem = self.experiment.training.problems.train
        family = self.experiment.data.family
        index = int(train.cases.rows.argmin())
        x = problem.X[index : index + 1].to_dense()
        y = problem.y[index : index + 1]
        z = x @ theta
        h = family.predict(z)
        columns = {
            "x": np.broadcast_to(x.T, theta.shape),
            "θ": theta,
            "θ·x": x.T * theta,
            "(h − y)·x": x.T * family.gradient(h, y),
        }
        results = {"z": z, "h": h, "y": y, "loss": family.value(z, h, y)}
        result_lines = [
            f"{name} = {', '.join(map(format_six_digits, values[0]))}"
            for name, values in results.items()
        ]
        return (
            markup.caption(_describe_row(train.take(np.array([index]))))
            + self._weight_table(columns)
            + markup.formula("\n".join(result_lines))
        )

    def _unscaling_html(self, theta: Array) -> str:
        """Show how θ, which is for the scaled terms, becomes coefficients in the file's units."""
        encoding = self.experiment.training.encoded.encoding
        if self.experiment.settings.scaling == "none":
            sentences = ["With no scaling, θ is in the file's units already."]
        elif encoding.degree > 1:
            sentences = [
                "Descent works on x = (value − centre) / spread, and on products of those, scaled "
                "in turn. Multiplying the brackets out passes part of each θ to the lower terms."
            ]
        else:
            sentences = [
                "Descent works on x = (value − centre) / spread. So a coefficient is θ / spread, "
                "and the intercept is θ₀ − Σ θ·centre / spread."
            ]
        coefficients = self.experiment.training.model_with(theta).coefficients[: len(theta)]
        if theta.shape[1] > 1:
            sentences.append("First, the first class's θ is taken from every class's.")
            coefficients = np.column_stack([np.zeros(len(theta)), coefficients])
        intercept_scaling = (np.nan, np.nan)
        scalings = [intercept_scaling, *(term.scaling for term in encoding.terms)]
        centres, spreads = np.array(scalings).T
        columns = {
            "Centre": np.broadcast_to(centres[:, None], theta.shape),
            "Spread": np.broadcast_to(spreads[:, None], theta.shape),
            "θ": theta,
            "Coefficient": coefficients,
        }
        return markup.caption(join_sentences(sentences)) + self._weight_table(columns)

    def _weight_table(self, columns: dict[str, Array]) -> str:
        """Return an HTML table with a row for each weight, from arrays that are shaped like θ."""
        cell_columns = [
            map(format_six_digits, values.T.ravel()[:MAX_WEIGHTS_SHOWN])
            for values in columns.values()
        ]
        rows: list[Sequence[str]] = list(zip(self._weight_names, *cell_columns, strict=False))
        if hidden_count := len(self._weight_names) - len(rows):
            rows.append([f"and {hidden_count:,} more"])
        table = markup.table(["Term", *columns], rows, "lr-tight lr-figures")
        return markup.scroll_horizontally(table)


def format_six_digits(value: float) -> str:
    """Return a number to six significant digits, with trailing zeros. NaN becomes a dash."""
    if np.isnan(value):
        return "–"
    if value == 0:
        return "0"
    return f"{value:#.6g}".removesuffix(".")


def _describe_row(row: Dataset) -> str:
    """Return a caption that gives the line and the values of a dataset that has one row."""
    cells = list(map(_format_feature_value, row.features[:MAX_FEATURES_SHOWN], row.values[0]))
    if len(row.features) > MAX_FEATURES_SHOWN:
        cells.append("…")
    outcome = row.target.classes[int(row.y[0])] if row.target.classes else f"{row.y[0]:.10g}"
    values = f"{', '.join(cells)}, {row.target.name} = {outcome}"
    if row.lines[0] > 0:
        return f"Line {row.lines[0]}: {values}."
    return f"An added point: {values}."


def _format_feature_value(feature: Feature, value: float) -> str:
    """Return text such as "age = 50", "sex = male" or "age is missing"."""
    if feature.levels:
        return f"{feature.name} = {feature.levels[int(value)]}"
    if np.isnan(value):
        return f"{feature.name} is missing"
    return f"{feature.name} = {value:.10g}"


def _source_of(function: Callable[..., Any]) -> str:
    return textwrap.dedent(inspect.getsource(function))
