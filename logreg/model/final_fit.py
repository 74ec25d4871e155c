"""Fit the final model: the optimum on all the rows, or a substitute where there is no optimum.

When the classes are separated, the likelihood has no maximum. The fit then uses Firth's penalised
likelihood if it can, and otherwise a small L2 penalty.
"""

from dataclasses import replace

from logreg.common.limits import Limits
from logreg.common.notes import Listing, Note
from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset
from logreg.encoding.adjustments import FitKind
from logreg.encoding.encoding import EncodedSplit
from logreg.encoding.problem import encode, make_problem
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.firth import FirthFailure, FirthFitError, fit_firth
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run
from logreg.fitting.separation import Optimum, find_optimum
from logreg.model.fitted import FinalFit, FitMethod, Model
from logreg.model.penalty import FALLBACK_L2, resolve_l2
from logreg.model.separation import SeparatedClasses, SeparationScope, describe_separation
from logreg.settings import FinalSettings

_NO_OPTIMUM_TEMPLATES = {
    SeparationScope.ALL_CLASSES: (
        "No finite optimum exists, as the classes are separated by {features}."
    ),
    SeparationScope.NAMED_CLASSES: (
        "No finite optimum exists, as {classes} {class_count:is|are each} separated from the other "
        "classes by {features}."
    ),
    SeparationScope.SOME_CLASSES: (
        "No finite optimum exists, as some of the classes are separated by {features}."
    ),
    SeparationScope.ZERO_COUNTS: (
        "No finite optimum exists, as {features} can pick out rows whose counts are all 0. To get "
        "intervals for the other terms, filter those rows out or merge their level with another."
    ),
}
_FIRTH_FAILURE_NOTES = {
    FirthFailure.COLLINEAR_TERMS: Note(
        "The final fit does not use Firth's method, because some terms are nearly alike."
    ),
    FirthFailure.SEVERAL_MAXIMA: Note(
        "The final fit does not use Firth's method, because its likelihood has several peaks here."
    ),
}
_FIRTH_NOT_APPLICABLE = Note(
    "The final fit does not use Firth's method, because it needs two classes and no other penalty."
)
_OPTIMUM_NOT_REACHED = Note(
    "The final fit did not quite reach the optimum, because some terms are nearly alike. Use "
    "standard scaling, fewer terms or a larger λ."
)


def fit_final_model(dataset: Dataset, settings: FinalSettings, limits: Limits) -> FinalFit:
    """Fit the model to all of `dataset`, with notes on any departure from the method asked for."""
    l2_choice = resolve_l2(dataset, settings)
    settings = replace(settings, l2=l2_choice.l2)
    # With an intercept and no penalty, scaling cannot change the answer, only its rounding errors.
    is_scaling_free = settings.intercept and not settings.is_penalised
    scaled_settings = replace(settings, scaling="standard") if is_scaling_free else settings
    encoded, problem = _encode_problem(dataset, scaled_settings, limits)
    optimum = find_optimum(problem)

    firth_theta, firth_notes = _try_firth(dataset, encoded, problem, optimum, settings)
    notes = l2_choice.notes(FitKind.FINAL_FIT)
    if separation := describe_separation(dataset, encoded, problem, optimum):
        notes.append(_describe_substitute(separation, uses_firth=firth_theta is not None))
    notes += firth_notes

    if firth_theta is not None:
        theta, method = firth_theta, FitMethod.FIRTH
    elif optimum.theta is None:
        encoded, problem = _encode_problem(dataset, replace(settings, l2=FALLBACK_L2), limits)
        theta, method = solve(problem).theta, FitMethod.PENALISED
    else:
        theta = optimum.theta
        method = FitMethod.PENALISED if settings.is_penalised else FitMethod.MLE
        if not optimum.is_reached:
            notes.append(_OPTIMUM_NOT_REACHED)
    return FinalFit(
        model=Model(dataset.target, encoded.encoding, theta),
        problem=problem,
        method=method,
        cost=problem.cost(theta),
        is_separated=separation is not None,
        has_more_terms_than_rows=l2_choice.excess_terms is not None,
        term_notes=encoded.describe_adjustments(FitKind.FINAL_FIT),
        method_notes=tuple(notes),
    )


def run_as_final_fit(
    run: Run, problem: BlockedProblem, dataset: Dataset, encoded: EncodedSplit
) -> FinalFit:
    """Wrap the weights that a run ended at, so that they can predict as a final fit does."""
    return FinalFit(
        model=Model(dataset.target, encoded.encoding, run.theta),
        problem=problem,
        method=FitMethod.RUN,
        cost=run.cost,
    )


def _encode_problem(
    dataset: Dataset, settings: FinalSettings, limits: Limits
) -> tuple[EncodedSplit, BlockedProblem]:
    """Encode all of `dataset`, and return that with the problem of fitting it."""
    encoded = encode(dataset, None, settings, settings.is_penalised, limits, order="F")
    penalty = Penalty(settings.l2 or 0.0, settings.l1)
    return encoded, make_problem(dataset, encoded.train_X, penalty)


def _try_firth(
    dataset: Dataset,
    encoded: EncodedSplit,
    problem: BlockedProblem,
    optimum: Optimum,
    settings: FinalSettings,
) -> tuple[Array | None, list[Note]]:
    """Fit by Firth's method if the user asked for it or the classes are separated.

    Return its θ, or None if it is not wanted or cannot be used, and any notes for the user.
    """
    if not dataset.target.family.supports_firth or settings.is_penalised:
        return None, [_FIRTH_NOT_APPLICABLE] if settings.firth else []
    if not settings.firth and not optimum.separating_terms:
        return None, []
    try:
        theta, unstable_terms = fit_firth(problem)
    except FirthFitError as error:
        return None, [_FIRTH_FAILURE_NOTES[error.reason]]
    if not unstable_terms:
        return theta, []
    term_names = encoded.encoding.term_names[1:]  # without the intercept
    warning = Note(
        "In the final fit, a few rows give Firth's likelihood a second peak, which changes the "
        "coefficient of {terms}: do not report those. A rare level, or a rare reference, is the "
        "usual cause.",
        terms=Listing.quoted(term_names[index] for index in unstable_terms),
    )
    return theta, [warning]


def _describe_substitute(separation: SeparatedClasses, uses_firth: bool) -> Note:
    """Return the note that says why there is no optimum, and what the fit uses instead."""
    cause = separation.as_note(_NO_OPTIMUM_TEMPLATES)
    if uses_firth:
        return Note.join(cause, Note("The final fit uses Firth's method instead."))
    return Note.join(cause, Note("The final fit uses λ = {l2:g} instead.", l2=FALLBACK_L2))
