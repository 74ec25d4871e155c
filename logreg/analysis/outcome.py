"""One plain sentence on how a run ended, and what to try."""

from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.methods import SOLVERS, round_down, safe_rate
from logreg.fitting.records import Run
from logreg.fitting.stopping import DIVERGED
from logreg.settings import Settings
from logreg.wording import counted

CLOSE = 1e-3  # a relative gap in cost that no chart would show


def outcome(
    run: Run, problem: BlockedProblem, settings: Settings, best_cost: float | None, separates: bool
) -> str:
    """`best_cost` is the optimum's, or None where there is none or it is not known."""
    steps = counted(run.iterations, "step")
    usual = SOLVERS[settings.solver].default_rate(problem, settings.batch_size)
    is_calm = not run.oscillating and run.status != "diverged"
    if separates and is_calm and not _is_timid(run, usual):
        return (
            f"Stopped after {steps}. The training rows separate, so no optimum exists and the "
            "weights would grow for ever: try a λ above 0."
        )
    if run.status == "converged":
        return f"Converged in {steps}: this is the optimum."
    if run.status == "diverged":
        overflowed = run.cost <= DIVERGED * run.costs[0]  # then the last step was not recorded
        ending = f"Diverged at step {run.iterations + overflowed:,}."
        return f"{ending} {_calmer(run, problem, settings, usual)}"
    if run.oscillating:
        ending = f"Oscillating after {steps}: each one overshoots."
        return f"{ending} {_calmer(run, problem, settings, usual)}"
    if run.iterations < settings.iterations and run.rate is not None:
        return f"Stopped after {steps}, at this server's time limit. Newton's method needs fewer."
    if best_cost is not None and run.cost - best_cost <= CLOSE * best_cost:
        return f"Unfinished after {steps}, but within {CLOSE:.1%} of the lowest cost."
    ending = f"Unfinished after {steps}"
    if best_cost and (gap := run.cost / best_cost - 1) < 10:
        ending += f", with the cost {gap:.{1 if gap < 0.1 else 0}%} above the optimum"
    return f"{ending}. {_faster(run, problem, settings, usual)}"


def _is_timid(run: Run, usual: float | None) -> bool:
    return usual is not None and run.rate is not None and run.rate < usual / 2


def _calmer(run: Run, problem: BlockedProblem, settings: Settings, usual: float | None) -> str:
    if settings.solver == "gd":
        return f"Rates below {round_down(safe_rate(problem)):g} are safe for this data."
    if usual is None or run.rate is None:
        return "Try standard scaling."
    return f"Try a rate of {usual if usual < run.rate else round_down(run.rate / 10):g}."


def _faster(run: Run, problem: BlockedProblem, settings: Settings, usual: float | None) -> str:
    if usual is None or run.rate is None:
        return "Try more iterations."
    if _is_timid(run, usual):
        return f"Try a larger rate, such as {usual:g}."
    if run.rate > 2 * usual and run.costs.max() > run.costs[0]:
        return f"The first steps overshot. {_calmer(run, problem, settings, usual)}"
    if settings.scaling == "none":
        return "Try standard scaling, which allows a larger rate."
    return "Try more iterations, a larger rate or Newton's method."
