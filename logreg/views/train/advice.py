"""Describe how a run ended, and advise the one change to try next.

No piece of advice undoes another, so following them in turn always ends at the optimum. The only
advice that changes which optimum that is, is to add a penalty when the rows are separated.
"""

import math

from logreg.common.formatting import MAX_VECTOR_ENTRIES, format_number, format_vector
from logreg.common.notes import Action, Count, Note
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import DIVERGENCE_FACTOR
from logreg.fitting.families import Family
from logreg.fitting.records import Run, RunStatus
from logreg.fitting.solver_registry import SOLVERS, round_down_to_two_digits, safe_learning_rate
from logreg.model.separation import SeparatedClasses, SeparationScope
from logreg.settings import DEFAULTS, RunSettings, Settings

NEGLIGIBLE_COST_GAP = 1e-3  # a relative gap to the minimum cost that no chart would show
MAX_COST_GAP_SHOWN = 10  # a larger relative gap is not useful as a percentage
MAX_ADVISED_ITERATIONS = 10_000  # beyond this, another solver is the better advice

START_FROM_ZERO = Action(Note("Start from zero"), {"start": None, "by_hand": False})
START_FROM_NULL_MODEL = Action(Note("Start from the null model"), START_FROM_ZERO.changes)

TRY_PENALTY = Note("Try a λ above 0.", actions=[Action(Note("Use λ = 1"), {"l2": 1.0})])
TRY_SCALING = Note(
    "Try standard scaling, which lets one rate suit every term.",
    actions=[Action(Note("Scale the terms"), {"scaling": "standard", "learning_rate": None})],
)
TRY_ZERO_START = Note("Try starting from zero.", actions=[START_FROM_ZERO])
TRY_NULL_MODEL_START = Note(
    "Try starting from the null model, which has only an intercept.",
    actions=[START_FROM_NULL_MODEL],
)
TRY_NEWTON = Note(
    "Newton's method needs far fewer steps.",
    actions=[Action(Note("Use Newton"), {"solver": "newton"})],
)

NO_OPTIMUM_TEMPLATES = {
    SeparationScope.ALL_CLASSES: (
        "Stopped after {steps}. No optimum exists, as the classes are separated by {features}."
    ),
    SeparationScope.NAMED_CLASSES: (
        "Stopped after {steps}. No optimum exists, as {classes} {class_count:is|are each} "
        "separated from the other classes by {features}."
    ),
    SeparationScope.SOME_CLASSES: (
        "Stopped after {steps}. No optimum exists, as some of the classes are separated by "
        "{features}."
    ),
    SeparationScope.ZERO_COUNTS: (
        "Stopped after {steps}. No optimum exists, as some rows that all have a count of 0 are "
        "separated from the others by {features}."
    ),
}


def describe_outcome(
    run: Run,
    problem: BlockedProblem,
    settings: Settings,
    min_cost: float | None,
    separation: SeparatedClasses | None,
) -> Note:
    """Return a note on how the run ended. If it gives advice, its one action follows the advice.

    `min_cost` is the cost at the optimum, or None if there is no optimum or it is not yet known.
    """
    if settings.by_hand or not settings.iterations:
        return _describe_starting_point(run, problem, min_cost)
    steps = _step_count_label(run, settings)
    if run.status is RunStatus.CONVERGED and not separation:
        return Note("Converged in {steps}: this is the optimum.", steps=steps)

    default_rate = SOLVERS[settings.solver].default_learning_rate(problem, settings.batch_size)
    advice: Note | None
    if separation and not is_unstable(run) and not _is_rate_too_small(run, default_rate):
        ending = separation.as_note(NO_OPTIMUM_TEMPLATES, steps=steps)
        advice = TRY_PENALTY
    else:
        if is_unstable(run):
            ending = _describe_unstable_run(run, problem, settings)
        else:
            ending = _describe_unfinished_run(run, settings, min_cost)
        advice = _choose_advice(run, problem, settings, default_rate, min_cost)
    if advice is None or settings.hide_advice:
        return ending
    return Note.join(ending, advice)


def default_start_action(family: Family) -> Action:
    """Return the action that drops the user's own start, named for where a run then starts."""
    return START_FROM_NULL_MODEL if family.starts_from_null_model else START_FROM_ZERO


def is_unstable(run: Run) -> bool:
    """Return whether the run oscillates or has diverged."""
    return run.is_oscillating or run.status is RunStatus.DIVERGED


def _step_count_label(run: Run, settings: RunSettings) -> str:
    """Return the length of the run, such as "20 steps" or "20 steps from your start"."""
    if settings.start is None:
        return f"{Count(run.iterations):# step|# steps}"
    return f"{Count(run.iterations):# step|# steps} from your start"


def _describe_starting_point(run: Run, problem: BlockedProblem, min_cost: float | None) -> Note:
    """Give the cost and the gradient of a run that has taken no step."""
    gradient = problem.cost_and_gradient(run.theta)[1].T.ravel().tolist()
    is_short = len(gradient) <= MAX_VECTOR_ENTRIES
    excess = None if min_cost is None else format_number(max(run.cost - min_cost, 0))
    if run.status is RunStatus.CONVERGED:
        with_entries = "J = {cost}, which is the optimum, and ∇J = {gradient}."
        with_length = "J = {cost}, which is the optimum, and ∇J has a length of {length}."
    elif excess is not None:
        with_entries = "J = {cost}, {excess} above the optimum, and ∇J = {gradient}."
        with_length = "J = {cost}, {excess} above the optimum, and ∇J has a length of {length}."
    else:
        with_entries = "J = {cost}, and ∇J = {gradient}."
        with_length = "J = {cost}, and ∇J has a length of {length}."
    return Note(
        with_entries if is_short else with_length,
        cost=format_number(run.cost, 4),
        excess=excess,
        gradient=format_vector(gradient),
        length=format_number(math.hypot(*gradient)),
    )


def _describe_unstable_run(run: Run, problem: BlockedProblem, settings: Settings) -> Note:
    """Say that the run diverged or oscillates and, for plain descent, which rates are safe."""
    if run.status is RunStatus.DIVERGED:
        # An iteration whose cost overflowed is not recorded, so the last cost is still small.
        has_overflowed = run.cost <= DIVERGENCE_FACTOR * run.costs[0]
        last_iteration = run.iterations + 1 if has_overflowed else run.iterations
        ending = Note("Diverged at step {iteration:,}.", iteration=last_iteration)
    else:
        ending = Note(
            "Oscillating after {steps}: they are too long to settle.",
            steps=_step_count_label(run, settings),
        )
    if settings.solver != "gd" or settings.hide_advice:
        return ending
    safe_rate = round_down_to_two_digits(safe_learning_rate(problem))
    if problem.loss.has_bounded_curvature:
        template = "Rates below {rate:g} are safe for this data."
    else:
        template = "The limit is roughly {rate:g}, but no fixed rate is safe from every start."
    return Note.join(ending, Note(template, rate=safe_rate))


def _describe_unfinished_run(run: Run, settings: Settings, min_cost: float | None) -> Note:
    """Say that a stable run stopped short of the optimum, and by how much if that is known."""
    steps = _step_count_label(run, settings)
    if _hit_time_limit(run, settings):
        return Note("Stopped after {steps}, at this server's time limit.", steps=steps)
    if _is_near_optimum(run, min_cost):
        return Note(
            "Unfinished after {steps}, but within {gap:.1%} of the lowest cost.",
            steps=steps,
            gap=NEGLIGIBLE_COST_GAP,
        )
    if min_cost and (gap := run.cost / min_cost - 1) < MAX_COST_GAP_SHOWN:
        return Note(
            "Unfinished after {steps}, with the cost {gap} above the optimum.",
            steps=steps,
            gap=f"{gap:.1%}" if gap < 0.1 else f"{gap:.0%}",
        )
    return Note("Unfinished after {steps}.", steps=steps)


def _choose_advice(
    run: Run,
    problem: BlockedProblem,
    settings: Settings,
    default_rate: float | None,
    min_cost: float | None,
) -> Note | None:
    """Return the first that applies of: scale, change the rate, iterate more, use Newton."""
    if _hit_time_limit(run, settings):
        return TRY_NEWTON
    is_newton = settings.solver == "newton"
    ran_out_of_iterations = run.iterations == settings.iterations and not is_unstable(run)
    # With a penalty, or with no intercept, a change of scaling would change the model itself.
    can_rescale = problem.has_intercept and not (problem.penalty.l2 or problem.penalty.l1)
    if settings.scaling == "none" and can_rescale and not (is_newton and ran_out_of_iterations):
        return TRY_SCALING
    if default_rate is not None and (advice := _advise_on_rate(run, settings, default_rate)):
        return advice
    # Near the optimum, more iterations do not remove the noise of mini-batches.
    is_at_noise_floor = SOLVERS[settings.solver].uses_batches and _is_near_optimum(run, min_cost)
    can_iterate_more = settings.iterations < MAX_ADVISED_ITERATIONS and not is_at_noise_floor
    if ran_out_of_iterations and can_iterate_more:
        return _advise_more_iterations(settings.iterations)
    if not is_newton:
        return TRY_NEWTON
    if not settings.start:
        return None
    return TRY_NULL_MODEL_START if problem.loss.starts_from_null_model else TRY_ZERO_START


def _advise_on_rate(run: Run, settings: RunSettings, default_rate: float) -> Note | None:
    """Advise the default learning rate, or return None if the rate is not what went wrong."""
    has_overshot = is_unstable(run) or run.costs.max() > run.costs[0]
    if SOLVERS[settings.solver].uses_batches and settings.learning_rate is not None:
        template = (
            "Try the automatic rate, which starts at {rate:g} and shrinks, so that it settles."
        )
    elif _is_rate_too_small(run, default_rate):
        template = "Try a larger rate, such as {rate:g}."
    elif has_overshot and (run.learning_rate or 0) > default_rate:
        template = "Try a smaller rate, such as {rate:g}."
    else:
        return None
    use_default = Action(Note("Use {rate:g}", rate=default_rate), {"learning_rate": None})
    return Note(template, rate=default_rate, actions=[use_default])


def _advise_more_iterations(iterations: int) -> Note:
    """Advise ten times as many iterations, within the default and the most that is advised."""
    advised = min(max(10 * iterations, DEFAULTS["iterations"]), MAX_ADVISED_ITERATIONS)
    allow = Action(Note("Allow {iterations:,}", iterations=advised), {"iterations": advised})
    return Note("Try more iterations.", actions=[allow])


def _is_near_optimum(run: Run, min_cost: float | None) -> bool:
    """Return whether the run's cost is within `NEGLIGIBLE_COST_GAP` of a known minimum."""
    return min_cost is not None and run.cost - min_cost <= NEGLIGIBLE_COST_GAP * min_cost


def _is_rate_too_small(run: Run, default_rate: float | None) -> bool:
    """Return whether the run's learning rate is less than half of the solver's default."""
    if default_rate is None or run.learning_rate is None:
        return False
    return run.learning_rate < default_rate / 2


def _hit_time_limit(run: Run, settings: RunSettings) -> bool:
    """Return whether the time limit stopped a solver that has a learning rate."""
    stopped_early = run.status is RunStatus.UNFINISHED and run.iterations < settings.iterations
    return stopped_early and run.learning_rate is not None
