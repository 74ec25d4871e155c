from dataclasses import replace

from logreg.common.formatting import quoted
from logreg.common.limits import Limits
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.encoding.encoding import EncodedSplit
from logreg.encoding.problem import encode, make_problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.firth import FirthFitError, fit_firth
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run
from logreg.fitting.separation import find_optimum
from logreg.model.fitted import FinalFit, FitMethod, Model
from logreg.model.penalty import FALLBACK_L2, resolve_l2
from logreg.model.separation import describe_separation
from logreg.settings import FinalSettings


def fit_final_model(dataset: Dataset, settings: FinalSettings, limits: Limits) -> FinalFit:
    """The optimum on these cases, or what stands in for it where the classes separate."""
    target, (l2, on_width) = dataset.target, resolve_l2(dataset, settings)
    settings = replace(settings, l2=l2)

    def prepare(recipe: FinalSettings) -> tuple[EncodedSplit, BlockedProblem]:
        encoded = encode(dataset, None, recipe, recipe.is_penalised, limits, "F")
        return encoded, make_problem(dataset, encoded.train_X, Penalty(recipe.l2 or 0.0, recipe.l1))

    # With an intercept and no penalty, scaling cannot change the answer, only its rounding errors.
    any_scaling = settings.intercept and not settings.is_penalised
    encoded, problem = prepare(replace(settings, scaling="standard") if any_scaling else settings)
    optimum = find_optimum(problem)
    theta, method = optimum.theta, FitMethod.PENALISED if settings.is_penalised else FitMethod.MLE
    unsettled: tuple[int, ...] = ()
    obstacle = "it needs two classes and no other penalty" * settings.firth
    if (
        target.family.is_binary
        and method == FitMethod.MLE
        and (optimum.separating_terms or settings.firth)
    ):
        try:
            (theta, unsettled), method, obstacle = fit_firth(problem), FitMethod.FIRTH, ""
        except FirthFitError as error:
            obstacle = str(error)

    notes = [f"The final fit {note}" for note in on_width]
    if separation := describe_separation(dataset, encoded, problem, optimum):
        remedy = f"λ = {FALLBACK_L2:g}" if theta is None else "Firth's method"
        notes.append(
            f"No finite optimum exists, as {separation.clause}. "
            f"The final fit uses {remedy} instead."
        )
    if obstacle:
        notes.append(f"The final fit does not use Firth's method, because {obstacle}.")
    if unsettled:
        names = quoted(encoded.encoding.term_names[at + 1] for at in unsettled)
        notes.append(
            "In the final fit, a few rows give Firth's likelihood a second peak, which changes the "
            f"coefficient of {names}: do not report those. A rare level, or a rare reference, is "
            "the usual cause."
        )
    if theta is None:
        encoded, problem = prepare(replace(settings, l2=FALLBACK_L2))
        theta, method = solve(problem).theta, FitMethod.PENALISED
    elif method != FitMethod.FIRTH and not optimum.is_reached:
        notes.append(
            "The final fit did not quite reach the optimum, because some terms are nearly "
            "alike. Use standard scaling, fewer terms or a larger λ."
        )
    return FinalFit(
        Model(target, encoded.encoding, theta), problem, method, problem.cost(theta),
        bool(optimum.separating_terms), bool(on_width),
        tuple("The final fit " + note for note in encoded.notes), tuple(notes),
    )  # fmt: skip


def run_as_final_fit(
    run: Run, problem: BlockedProblem, dataset: Dataset, encoded: EncodedSplit
) -> FinalFit:
    """So that it can predict as the final fit does."""
    model = Model(dataset.target, encoded.encoding, run.theta)
    return FinalFit(model, problem, FitMethod.RUN, run.cost, False, False, (), ())
