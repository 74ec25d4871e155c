"""“Check my descent”: what to say of the costs or the weights that someone has pasted."""

import numpy as np

from logreg.analysis import descent_check
from logreg.analysis.descent_check import Mistake, PastedNumbers
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.formatting import counted, format_number, format_vector
from logreg.common.number_input import EnteredNumber, parse_number_lines
from logreg.core import Array
from logreg.encoding.encoding import EncodedSplit
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.separation import Optimum
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import SPECS, RunSettings
from logreg.views.markup import Tone
from logreg.views.train.learning_rates import LearningRateView

INPUT_LABELS = {"costs": "My costs", "theta": "My final θ"}
INPUT_PROMPTS = {
    "costs": "The cost at each step, in order; or a step and its cost on each line",
    "theta": "θ after the last step, the intercept first",
}
SLIPS = {
    "mean": "no 1/m in your {where}, which sums over the rows and should take their mean",
    "sign": "a flipped sign in your {where}",
    "half": "a missing ½ in your {where}, which gives twice the right value",
    "one by one": "weights updated one by one. Work out the whole gradient before changing any",
    "no intercept": "no intercept. The terms need a column of ones before them",
    "penalised intercept": "a penalised intercept. The penalty leaves θ₀ out",
}
NO_SLIP = " No common slip gives your numbers: see that your set-up is the one below."
COARSE = 0.01  # a last digit that is this share of the weights hides most slips
MAX_ITERATION_NUMBER = 1_000_000


def describe_setup(experiment: Experiment) -> str:
    """What their code must do to get our numbers."""
    settings, rate = (
        experiment.settings,
        experiment.settings.learning_rate or LearningRateView(experiment).default,
    )
    scaling = (SPECS["scaling"].choices or {})[settings.scaling].lower().replace("none", "no")
    start = format_vector(settings.start) if settings.start else "zero"
    return (
        f"Ours: {SOLVERS[settings.solver].label}{f' at a rate of {rate:g}' if rate else ''}, "
        f"{counted(settings.iterations, 'step')} from {start}, "
        f"on {experiment.data.split[0].cases.describe_size('training')}, with {scaling} scaling and "
        f"λ = {experiment.training.l2:g}."
    ) + " Our standard deviation divides by m, not m − 1." * (settings.scaling == "standard")


def check_descent(experiment: Experiment, kind: str, text: str) -> tuple[str, Tone]:
    problem, settings = experiment.training.problems[0], experiment.settings.subset(RunSettings)
    try:
        if kind == "costs":
            return experiment.work(_check_costs, problem, settings, text, doing="Checking")
        return experiment.work(
            _check_theta, problem, experiment.training.encoded, experiment.training.optimum, settings, text,
            doing="Checking",
        )  # fmt: skip
    except UserError as error:
        if isinstance(error, INTERRUPTIONS):
            raise
        return str(error), "error"


def _check_costs(problem: BlockedProblem, settings: RunSettings, text: str) -> tuple[str, Tone]:
    lines, steps = parse_number_lines(text), None
    if len(lines) > 1 and all(len(line) == 2 and line[0].value % 1 == 0 for line in lines):
        steps, lines = [int(line[0].value) for line in lines], [line[1:] for line in lines]
        if steps != sorted(set(steps)) or not 0 <= steps[0] <= steps[-1] <= MAX_ITERATION_NUMBER:
            raise UserError(
                f"The steps in the first column must rise, from 0 to {MAX_ITERATION_NUMBER:,}."
            )
    given = _given(lines)
    verdict, count = descent_check.check_costs(problem, settings, given, steps), len(given.values)
    if verdict.first_mismatch is None:
        return f"They match: {counted(count, 'cost')}, as far as your digits go.", "good"
    at, step, ours = verdict.first_mismatch
    sentence = (
        f"They part at step {step:,}, where yours is {given.values[at]:.10g} and ours is "
        f"{format_number(ours, 7)}."
    )
    return sentence + _named(verdict.mistake), "warning"


def _check_theta(
    problem: BlockedProblem,
    encoded: EncodedSplit,
    optimum: Optimum,
    settings: RunSettings,
    text: str,
) -> tuple[str, Tone]:
    given, (rows, outputs) = _given(parse_number_lines(text)), problem.zero_theta().shape
    # Where zeros stand for what they lack: nothing, the intercepts, or the first class.
    gaps = [[], [at * (rows - 1) for at in range(outputs)], [0] * rows * (outputs > 1)]
    whole = [
        PastedNumbers(*(np.insert(each, places, 0) for each in given))
        for places in gaps
        if len(given.values) + len(places) == rows * outputs
    ]
    if not whole:
        size = counted(len(given.values), "number")
        raise UserError(f"That is {size}, and θ has {rows * outputs:,}, the intercept first.")

    def is_theirs(theta: Array) -> bool:
        forms = [theta, (encoded.encoding.unscaling_matrix @ theta)[:rows]]
        forms += [np.roll(each, -1, axis=0) for each in forms]  # as w, and then b
        forms += [each - each[:, :1] for each in forms if outputs > 1]
        return any(theirs.matches(ours.T.ravel()) for ours in forms for theirs in whole)

    verdict, steps = (
        descent_check.check_theta(problem, settings, is_theirs),
        counted(settings.iterations, "step"),
    )
    if verdict.matches and (given.resolutions > COARSE * np.abs(given.values).max()).all():
        return "That is near our θ, but it takes more digits to tell.", "info"
    if verdict.matches and verdict.iteration == settings.iterations:
        return f"They match: that is our θ after {steps}, as far as your digits go.", "good"
    if verdict.matches:
        return (
            f"That is our θ after {counted(verdict.iteration, 'step')}, not {steps}: count your loop.",
            "warning",
        )
    if optimum.theta is not None and is_theirs(optimum.theta):
        return f"That is the optimum, which our descent has not reached after {steps}.", "good"
    return f"That is not our θ after {steps}.{_named(verdict.mistake)}", "warning"


def _given(lines: list[list[EnteredNumber]]) -> PastedNumbers:
    if not lines:
        raise UserError("There are no numbers in that.")
    return PastedNumbers(*np.array([each for line in lines for each in line]).T)


def _named(slip: Mistake | None) -> str:
    if slip is None:
        return NO_SLIP
    return f" One slip gives exactly your numbers: {SLIPS[slip.kind].format(where=slip.location)}."
