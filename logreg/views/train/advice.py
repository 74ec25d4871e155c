"""How a run ended, in a plain sentence, and the one change to try next.

Each change goes one way, so following them always ends, at the optimum. Only a penalty for rows
that separate changes which optimum that is.
"""

import math
from typing import Any, NamedTuple

from logreg.common.formatting import counted, format_number, format_vector
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.convergence import DIVERGENCE_FACTOR
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS, round_down_to_two_digits, safe_learning_rate
from logreg.settings import DEFAULTS, RunSettings, Settings

NEGLIGIBLE_COST_GAP = 1e-3  # a relative gap in cost that no chart would show
MAX_GRADIENT_ENTRIES_SHOWN = 4  # entries of a gradient
MAX_ADVISED_ITERATIONS = 10_000  # past these, another method is the better advice


class Advice(NamedTuple):
    sentence: str
    action: str  # the label of its button
    changes: dict[str, Any]


ADD_PENALTY = Advice("Try a λ above 0.", "Use λ = 1", {"l2": 1.0})
SCALE_TERMS = Advice(
    "Try standard scaling, which lets one rate suit every term.",
    "Scale the terms",
    {"scaling": "standard", "learning_rate": None},
)
START_FROM_ZERO = Advice(
    "Try starting from zero.", "Start from zero", {"start": None, "by_hand": False}
)
USE_NEWTON = Advice("Newton's method needs far fewer steps.", "Use Newton", {"solver": "newton"})


def describe_outcome(
    run: Run, problem: BlockedProblem, settings: Settings, best_cost: float | None, separation: str
) -> tuple[str, Advice | None]:
    """`best_cost` is the optimum's, or None where there is none or it is not known."""
    if settings.by_hand or not settings.iterations:
        return _at_start(run, problem, best_cost), None
    steps = counted(run.iterations, "step") + " from your start" * (settings.start is not None)
    if run.status == "converged" and not separation:
        return f"Converged in {steps}: this is the optimum.", None
    usual = SOLVERS[settings.solver].default_learning_rate(problem, settings.batch_size)
    is_close = best_cost is not None and run.cost - best_cost <= NEGLIGIBLE_COST_GAP * best_cost
    advice = _advice(run, problem, settings, usual, is_close)
    if separation and not _is_wild(run) and not _is_timid(run, usual):
        ending = f"Stopped after {steps}. No optimum exists, as {separation}."
        advice = ADD_PENALTY
    elif _is_wild(run):
        ending = f"Oscillating after {steps}: they are too long to settle."
        if run.status == "diverged":
            overflowed = (
                run.cost <= DIVERGENCE_FACTOR * run.costs[0]
            )  # then the last step was not recorded
            ending = f"Diverged at step {run.iterations + overflowed:,}."
        if settings.solver == "gd" and not settings.hide_advice:
            ending += f" Rates below {round_down_to_two_digits(safe_learning_rate(problem)):g} are safe for this data."
    elif _is_out_of_time(run, settings):
        ending = f"Stopped after {steps}, at this server's time limit."
    elif is_close:
        ending = (
            f"Unfinished after {steps}, but within {NEGLIGIBLE_COST_GAP:.1%} of the lowest cost."
        )
    elif best_cost and (gap := run.cost / best_cost - 1) < 10:
        above = f"{gap:.{1 if gap < 0.1 else 0}%}"
        ending = f"Unfinished after {steps}, with the cost {above} above the optimum."
    else:
        ending = f"Unfinished after {steps}."
    if advice is None or settings.hide_advice:
        return ending, None
    return f"{ending} {advice.sentence}", advice


def _at_start(run: Run, problem: BlockedProblem, best_cost: float | None) -> str:
    distance = ""
    if run.status == "converged":
        distance = ", which is the optimum"
    elif best_cost is not None:
        distance = f", {format_number(max(run.cost - best_cost, 0))} above the optimum"
    gradient = problem.cost_and_gradient(run.theta)[1].T.ravel().tolist()
    slope = f"∇J = {format_vector(gradient)}"
    if len(gradient) > MAX_GRADIENT_ENTRIES_SHOWN:
        slope = f"∇J has a length of {format_number(math.hypot(*gradient))}"
    return f"J = {format_number(run.cost, 4)}{distance}, and {slope}."


def _advice(
    run: Run, problem: BlockedProblem, settings: Settings, usual: float | None, is_close: bool
) -> Advice | None:
    is_noisy, is_newton = SOLVERS[settings.solver].uses_batches, settings.solver == "newton"
    is_cut_short = run.iterations == settings.iterations and not _is_wild(run)
    if _is_out_of_time(run, settings):
        return USE_NEWTON
    # Beside a penalty, or with no intercept, other scaling would be another model.
    is_plain = problem.has_intercept and not (problem.penalty.l2 or problem.penalty.l1)
    if settings.scaling == "none" and is_plain and not (is_newton and is_cut_short):
        return SCALE_TERMS
    if usual is not None and (better := _better_rate(run, settings, usual)):
        return Advice(better, f"Use {usual:g}", {"learning_rate": None})
    if (
        is_cut_short
        and settings.iterations < MAX_ADVISED_ITERATIONS
        and not (is_noisy and is_close)
    ):
        more = min(max(10 * settings.iterations, DEFAULTS["iterations"]), MAX_ADVISED_ITERATIONS)
        return Advice("Try more iterations.", f"Allow {more:,}", {"iterations": more})
    return USE_NEWTON if not is_newton else START_FROM_ZERO if settings.start else None


def _better_rate(run: Run, settings: RunSettings, usual: float) -> str:
    if SOLVERS[settings.solver].uses_batches and settings.learning_rate is not None:
        return f"Try the automatic rate, which starts at {usual:g} and shrinks, so that it settles."
    if _is_timid(run, usual):
        return f"Try a larger rate, such as {usual:g}."
    overshot = _is_wild(run) or run.costs.max() > run.costs[0]
    return (
        f"Try a smaller rate, such as {usual:g}."
        if overshot and (run.learning_rate or 0) > usual
        else ""
    )


def _is_wild(run: Run) -> bool:
    return run.is_oscillating or run.status == "diverged"


def _is_timid(run: Run, usual: float | None) -> bool:
    return usual is not None and run.learning_rate is not None and run.learning_rate < usual / 2


def _is_out_of_time(run: Run, settings: RunSettings) -> bool:
    is_early = run.status == "unfinished" and run.iterations < settings.iterations
    return is_early and run.learning_rate is not None
