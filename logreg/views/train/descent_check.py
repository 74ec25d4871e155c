"""“Check my descent”: compare the costs or weights from the user's own code with ours."""

from typing import NamedTuple

import numpy as np

from logreg.analysis import descent_check
from logreg.analysis.descent_check import Mistake, MistakeKind, MistakeLocation, PastedNumbers
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.formatting import format_number, format_vector
from logreg.common.notes import Count, Note
from logreg.common.number_input import EnteredNumber, parse_number_lines
from logreg.core import Array
from logreg.encoding.encoding import EncodedSplit, Encoding
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.separation import Optimum
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import RunSettings, Settings
from logreg.views.markup import Tone
from logreg.views.train.learning_rates import BACKTRACKING_NOTE, LearningRateView

MAX_ITERATION_NUMBER = 1_000_000
# If the last pasted digit is worth this share of the largest weight, it would hide most mistakes.
MAX_RELATIVE_RESOLUTION = 0.01

# These are keyed by the kind of numbers that the user pastes.
INPUT_LABELS = {"costs": "My costs", "theta": "My final θ"}
INPUT_PROMPTS = {
    "costs": "The cost at each step, in order; or a step and its cost on each line",
    "theta": "θ after the last step, the intercept first",
}
SCALING_LABELS = {"standard": "standard scaling", "minmax": "min-max scaling", "none": "no scaling"}
LOCATION_LABELS = {
    MistakeLocation.COST: "cost",
    MistakeLocation.GRADIENT: "gradient",
    MistakeLocation.COST_AND_GRADIENT: "cost and gradient",
    MistakeLocation.PENALTY: "penalty",
}
MISTAKE_TEMPLATES = {
    MistakeKind.MISSING_MEAN: (
        "One slip gives exactly your numbers: no 1/m in your {location}, which sums over the rows "
        "and should take their mean."
    ),
    MistakeKind.FLIPPED_SIGN: (
        "One slip gives exactly your numbers: a flipped sign in your {location}."
    ),
    MistakeKind.MISSING_HALF: (
        "One slip gives exactly your numbers: a missing ½ in your {location}, which gives twice "
        "the right value."
    ),
    MistakeKind.SEQUENTIAL_UPDATE: (
        "One slip gives exactly your numbers: weights updated one by one. Work out the whole "
        "gradient before changing any."
    ),
    MistakeKind.NO_INTERCEPT: (
        "One slip gives exactly your numbers: no intercept. The terms need a column of ones "
        "before them."
    ),
    MistakeKind.PENALISED_INTERCEPT: (
        "One slip gives exactly your numbers: a penalised intercept. The penalty leaves θ₀ out."
    ),
}


class Feedback(NamedTuple):
    note: Note
    tone: Tone


def describe_setup(experiment: Experiment) -> Note:
    """Describe the run in enough detail for the user's own code to reproduce its numbers."""
    settings = experiment.settings
    problem = experiment.training.problems.train
    start = settings.start or tuple(problem.initial_theta().T.ravel())
    learning_rate = settings.learning_rate or LearningRateView(experiment).default
    if learning_rate:
        template = (
            "Ours: {solver} at a rate of {rate:g}, {steps:# step|# steps} from {start}, on {rows}, "
            "with {scaling} and λ = {l2:g}."
        )
    else:
        template = (
            "Ours: {solver}, {steps:# step|# steps} from {start}, on {rows}, with {scaling} and "
            "λ = {l2:g}."
        )
    setup = Note(
        template,
        solver=SOLVERS[settings.solver].label,
        rate=learning_rate,
        steps=Count(settings.iterations),
        start=format_vector(start) if settings.start or any(start) else "zero",
        rows=experiment.data.split.train.cases.describe_size("training"),
        scaling=SCALING_LABELS[settings.scaling],
        l2=experiment.training.l2,
    )
    return Note.join(setup, *_describe_conventions(problem, settings))


def _describe_conventions(problem: BlockedProblem, settings: Settings) -> list[Note]:
    """Return a note on each choice of ours that correct code might have made differently."""
    family = problem.loss
    notes = []
    if settings.scaling == "standard":
        notes.append(Note("Our standard deviation divides by m, not m − 1."))
    if family.predicts_counts:
        template = "A row's loss is {formula}, which is half its deviance."
        notes.append(Note(template, formula=family.wording.loss_formula))
        if problem.has_intercept and not settings.start:
            notes.append(Note("The intercept starts at the logarithm of the overall rate."))
    if problem.offset is not None:
        notes.append(Note("The logarithm of the exposure is added to z."))
    if family.has_ordered_classes:
        notes.append(
            Note(
                "θ ends with the gaps: the first cutpoint is 0, and each later one is "
                "log(1 + exp(gap)) above the last."
            )
        )
    if SOLVERS[settings.solver].backtracks(problem, settings.learning_rate):
        notes.append(BACKTRACKING_NOTE)
    return notes


def check_descent(experiment: Experiment, kind: str, text: str) -> Feedback:
    """Compare the numbers pasted in `text` with the run's. `kind` is a key of `INPUT_LABELS`."""
    _ = experiment.training.problems  # an error in the data is not an error in the pasted text
    try:
        if kind == "costs":
            return experiment.rendering.pasted_costs_check(_check_costs, text)
        return experiment.rendering.pasted_theta_check(_check_theta, text)
    except INTERRUPTIONS:
        raise
    except UserError as error:
        return Feedback(error.message, "error")


def _check_costs(problem: BlockedProblem, settings: RunSettings, text: str) -> Feedback:
    """Say whether the pasted costs match ours and, if not, where and why they first differ."""
    pasted, iterations = _parse_costs(text)
    result = descent_check.check_costs(problem, settings, pasted, iterations)
    if result.first_mismatch is None:
        match = Note(
            "They match: {count:# cost|# costs}, as far as your digits go.",
            count=Count(len(pasted.values)),
        )
        return Feedback(match, "good")
    index, iteration, our_cost = result.first_mismatch
    mismatch = Note(
        "They part at step {iteration:,}, where yours is {yours:.10g} and ours is {ours}.",
        iteration=iteration,
        yours=pasted.values[index],
        ours=format_number(our_cost, 7),
    )
    return Feedback(Note.join(mismatch, _describe_mistake(result.mistake)), "warning")


def _parse_costs(text: str) -> tuple[PastedNumbers, list[int] | None]:
    """Return the pasted costs, and their iteration numbers if each line begins with one."""
    lines = parse_number_lines(text)
    is_numbered = len(lines) > 1 and all(
        len(line) == 2 and line[0].value % 1 == 0 for line in lines
    )
    if not is_numbered:
        return _flatten(lines), None
    iterations = [int(line[0].value) for line in lines]
    is_increasing = iterations == sorted(set(iterations))
    if not is_increasing or iterations[0] < 0 or iterations[-1] > MAX_ITERATION_NUMBER:
        raise UserError(
            "The steps in the first column must rise, from 0 to {limit:,}.",
            limit=MAX_ITERATION_NUMBER,
        )
    return _flatten([line[1:] for line in lines]), iterations


def _check_theta(
    problem: BlockedProblem,
    encoded: EncodedSplit,
    optimum: Optimum,
    settings: RunSettings,
    text: str,
) -> Feedback:
    """Say whether the pasted weights match ours after the last iteration and, if not, why."""
    pasted = _flatten(parse_number_lines(text))
    weight_count, output_count = problem.zero_theta().shape
    candidates = _pad_to_full_theta(pasted, weight_count, output_count)

    def matches_pasted(theta: Array) -> bool:
        return any(
            candidate.matches(form.T.ravel())
            for form in _equivalent_forms(theta, encoded.encoding)
            for candidate in candidates
        )

    result = descent_check.check_theta(problem, settings, matches_pasted)
    steps = Count(settings.iterations)
    is_too_coarse = pasted.resolutions > MAX_RELATIVE_RESOLUTION * np.abs(pasted.values).max()
    if result.matches and is_too_coarse.all():
        return Feedback(Note("That is near our θ, but it takes more digits to tell."), "info")
    if result.matches and result.iteration == settings.iterations:
        note = Note(
            "They match: that is our θ after {steps:# step|# steps}, as far as your digits go.",
            steps=steps,
        )
        return Feedback(note, "good")
    if result.matches:
        note = Note(
            "That is our θ after {taken:# step|# steps}, not {steps:# step|# steps}: count your "
            "loop.",
            taken=Count(result.iteration),
            steps=steps,
        )
        return Feedback(note, "warning")
    if optimum.theta is not None and matches_pasted(optimum.theta):
        note = Note(
            "That is the optimum, which our descent has not reached after {steps:# step|# steps}.",
            steps=steps,
        )
        return Feedback(note, "good")
    note = Note("That is not our θ after {steps:# step|# steps}.", steps=steps)
    return Feedback(Note.join(note, _describe_mistake(result.mistake)), "warning")


def _pad_to_full_theta(
    pasted: PastedNumbers, weight_count: int, output_count: int
) -> list[PastedNumbers]:
    """Return each way to make a whole θ from the pasted numbers by inserting zeros.

    The user may have left out nothing, the intercepts, or all the weights of the first class.
    `weight_count` is the number of weights for one output, including its intercept.
    """
    theta_size = weight_count * output_count
    intercept_positions = [output * (weight_count - 1) for output in range(output_count)]
    insertions: list[list[int]] = [[], intercept_positions]
    if output_count > 1:
        insertions.append([0] * weight_count)
    candidates = [
        PastedNumbers(
            values=np.insert(pasted.values, positions, 0),
            resolutions=np.insert(pasted.resolutions, positions, 0),
        )
        for positions in insertions
        if len(pasted.values) + len(positions) == theta_size
    ]
    if not candidates:
        raise UserError(
            "That is {given:# number|# numbers}, and θ has {needed:,}, the intercept first.",
            given=Count(len(pasted.values)),
            needed=theta_size,
        )
    return candidates


def _equivalent_forms(theta: Array, encoding: Encoding) -> list[Array]:
    """Return the ways in which correct code might print this θ.

    It may be scaled or in the file's units, have the intercept first or last, and with several
    classes be relative to the first class. Any ancillary parameters stay at the end.
    """
    term_theta, ancillary = np.split(theta, [len(encoding.terms) + 1])
    forms = [term_theta, (encoding.unscaling_matrix @ term_theta)[: len(term_theta)]]
    forms += [np.roll(form, -1, axis=0) for form in forms]
    if theta.shape[1] > 1:
        forms += [form - form[:, :1] for form in forms]
    return [np.vstack([form, ancillary]) for form in forms]


def _flatten(lines: list[list[EnteredNumber]]) -> PastedNumbers:
    """Return the numbers of all the lines in one sequence. It is an error if there are none."""
    if not lines:
        raise UserError("There are no numbers in that.")
    values, resolutions = np.array([number for line in lines for number in line]).T
    return PastedNumbers(values, resolutions)


def _describe_mistake(mistake: Mistake | None) -> Note:
    """Name the common mistake that reproduces the user's numbers, or say that none does."""
    if mistake is None:
        return Note("No common slip gives your numbers: see that your set-up is the one below.")
    return Note(MISTAKE_TEMPLATES[mistake.kind], location=LOCATION_LABELS[mistake.location])
