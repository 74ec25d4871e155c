"""Build the Maths panel: the formulas with one iteration's numbers, and the code that runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import pandas as pd

from logreg.analysis import replay
from logreg.common.cache import cached_property
from logreg.common.notes import Note
from logreg.core import Array
from logreg.core.descent import State
from logreg.core.ordinal import cutpoints
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import LEARNING_RATE_DECAY, SOLVERS
from logreg.model.fitted import Model
from logreg.views import markup
from logreg.views.parts import join_sentences
from logreg.views.train.learning_rates import BACKTRACKING_NOTE
from logreg.views.train.source_code import source_code
from logreg.views.train.weights import weight_names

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
        return source_code(self.experiment.training.problems.train, self.experiment.settings)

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
        encoding = self.experiment.training.encoded.encoding
        return weight_names(encoding, self.experiment.data.dataset.target)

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
        wording = self.experiment.data.family.wording
        problem = self.experiment.training.problems.train
        penalty = problem.penalty
        score_formula = "z = θ·x" if problem.offset is None else "z = θ·x + log(exposure)"
        weight = "w·" if self.experiment.data.split.train.cases.is_weighted else ""
        cost_formula = f"J = 1/m Σ {weight}{wording.loss_formula}"
        gradient_formula = f"∇J = 1/m Σ {weight}{wording.error_formula}·x"
        update_rule = SOLVERS[self.experiment.settings.solver].update_rule
        if penalty.l2:
            cost_formula += " + λ/2m Σθ²"
            gradient_formula += " + λ/m θ"
        if penalty.l1:
            cost_formula += " + L1/m Σ|θ|"
            update_rule += ", then toward 0 for L1"
        return [
            f"{wording.hypothesis_formula},  {score_formula}",
            *wording.ancillary_formulas,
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
        sentences: list[Note | str] = [f"Step {iteration:,}, with {values}."]
        if experiment.data.split.train.cases.is_weighted:
            sentences.append("w is a row's weight.")
        if problem.loss.has_ordered_classes:
            sentences.append(
                "The gaps keep the cutpoints c in order, and get their gradient by the chain rule. "
                "P(higher) and P(lower) are for the levels above and below the row's own."
            )
        if experiment.training.is_penalised and problem.ancillary_count:
            sentences.append("The penalty leaves the intercept and the gaps out.")
        elif experiment.training.is_penalised:
            sentences.append("The penalty leaves the intercept out.")
        if SOLVERS[experiment.settings.solver].backtracks(
            problem, experiment.settings.learning_rate
        ):
            sentences.append(BACKTRACKING_NOTE)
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
        row = problem.select_rows(slice(index, index + 1), weights=np.ones(1))
        x = row.X.to_dense().T
        term_theta, ancillary = np.split(theta, [problem.column_count])
        z = row.scores(theta)
        h = family.predict(z)
        # The formula is for the terms, and does not give the gradient of an ancillary parameter.
        gradient_title = "Gradient" if len(ancillary) else f"{family.wording.error_formula}·x"
        columns = {
            "x": np.broadcast_to(x, term_theta.shape),
            "θ": theta,
            "θ·x": x * term_theta,
            gradient_title: row.total_loss(theta)[1],
        }
        results = {} if row.offset is None else {"log(exposure)": row.offset}
        results["z"] = x.T @ term_theta + (0 if row.offset is None else row.offset)
        if family.has_ordered_classes:
            results |= {"c": cutpoints(ancillary).T, "P(y > k)": family.to_response_scale(z)}
        results |= {"h": h, "y": row.y, "loss": family.value(z, h, row.y)}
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
        model = self.experiment.training.model_with(theta)
        shape = model.term_theta.shape
        coefficients = model.coefficients[: shape[0]]
        if theta.shape[1] > 1:
            sentences.append("First, the first class's θ is taken from every class's.")
            coefficients = np.column_stack([np.zeros(len(theta)), coefficients])
        intercept_scaling = (np.nan, np.nan)
        scalings = [intercept_scaling, *(term.scaling for term in encoding.terms)]
        centres, spreads = np.array(scalings).T
        columns = {
            "Centre": np.broadcast_to(centres[:, None], shape),
            "Spread": np.broadcast_to(spreads[:, None], shape),
            "θ": theta,
            "Coefficient": coefficients,
        }
        html = markup.caption(join_sentences(sentences)) + self._weight_table(columns)
        return html + _cutpoints_html(model) if model.target.family.has_ordered_classes else html

    def _weight_table(self, columns: dict[str, Array]) -> str:
        """Return an HTML table with a row for each weight, from arrays that are shaped like θ.

        An array may lack the rows of the ancillary parameters, which then get a dash.
        """
        cell_columns = [
            map(format_six_digits, chain(values.T.ravel(), repeat(np.nan)))
            for values in columns.values()
        ]
        names = self._weight_names[:MAX_WEIGHTS_SHOWN]
        rows: list[Sequence[str]] = list(zip(names, *cell_columns, strict=False))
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


def _cutpoints_html(model: Model) -> str:
    """Show how the cutpoints c that descent uses become those that are reported."""
    values = zip(cutpoints(model.ancillary_theta)[:, 0], model.cutpoints, strict=True)
    rows = [
        [name, *map(format_six_digits, pair)]
        for name, pair in zip(model.target.cutpoint_names, values, strict=True)
    ]
    caption = "A reported cutpoint is c less the intercept, so no intercept is reported beside it."
    table = markup.table(["Between", "c", "Cutpoint"], rows, "lr-tight lr-figures")
    return markup.caption(caption) + markup.scroll_horizontally(table)


def _describe_row(row: Dataset) -> str:
    """Return a caption that gives the line and the values of a dataset that has one row."""
    cells = list(map(_format_feature_value, row.features[:MAX_FEATURES_SHOWN], row.values[0]))
    if len(row.features) > MAX_FEATURES_SHOWN:
        cells.append("…")
    if row.cases.exposures is not None:
        cells.append(f"{row.target.exposure} = {row.cases.exposures[0]:.10g}")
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
