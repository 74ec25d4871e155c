"""Warn about the final fit as a whole, and about intervals from a profile likelihood."""

import numpy as np

from logreg.analysis.diagnostics import events_per_term
from logreg.analysis.inference import Estimates, IntervalMethod
from logreg.common.notes import Count, Listing, Note
from logreg.data.feature import format_rounded_value
from logreg.encoding.encoding import Encoding
from logreg.experiment import Experiment
from logreg.model.fitted import FinalFit, FitMethod
from logreg.model.inputs import ModelInput
from logreg.views.explain.statements import dropped_terms_note

MIN_EVENTS_PER_TERM = 10
NEGLIGIBLE_COEFFICIENT = 1e-9


def fit_warnings(experiment: Experiment) -> list[Note]:
    """Return everything that a reader must know before interpreting the final fit."""
    fit = experiment.final_model.fit
    encoding = fit.model.encoding
    compared_values = experiment.explanation.effect_units.compared_values
    warnings = [
        *fit.method_notes,
        _warn_about_estimates(fit),
        dropped_terms_note(encoding),
        _warn_about_shared_sources(encoding),
        *_warn_about_extrapolation(encoding, compared_values),
        _warn_about_no_intercept(experiment),
    ]
    return [warning for warning in warnings if warning]


def passes_through_centre(experiment: Experiment) -> bool:
    """Return whether the fit has no intercept for scaled terms, and so misses the file's zero."""
    has_intercept = experiment.final_model.fit.problem.has_intercept
    return not has_intercept and experiment.settings.scaling != "none"


def profile_warnings(estimates: Estimates) -> list[Note]:
    """Return the warnings that come to light only when the intervals are profiled."""
    warnings = []
    # Holding a coefficient at zero can only lower the likelihood, unless there is a higher peak.
    is_no_worse_at_zero = estimates.statistic[:, 0] == 0
    is_nonzero = abs(estimates.value[:, 0]) > NEGLIGIBLE_COEFFICIENT
    is_profiled = [method is IntervalMethod.PROFILE for method in estimates.interval_methods]
    if (is_no_worse_at_zero & is_nonzero & is_profiled).any():
        warnings.append(
            Note(
                "Firth's likelihood has a higher peak than the one that was found, so these rows "
                "do not settle the coefficients. Do not report them: use fewer features, or a λ "
                "above 0."
            )
        )
    if fallback_count := estimates.interval_methods.count(IntervalMethod.WALD_FALLBACK):
        warnings.append(
            Note(
                "This fit is too large to profile every term that needs it. The interval is only "
                "Wald's, and may be much too narrow, for {terms:# term|# terms} marked “rough” "
                "among the coefficients. Use fewer features, or merge rare levels.",
                terms=Count(fallback_count),
            )
        )
    return warnings


def _warn_about_estimates(fit: FinalFit) -> Note | None:
    """Warn that a penalised fit has no intervals, or that there are too few events per term."""
    if fit.method is FitMethod.PENALISED:
        no_intervals = Note(
            "A penalty shrinks the coefficients toward zero on purpose, so they have no standard "
            "errors, intervals or p-values."
        )
        if fit.is_separated or fit.has_more_terms_than_rows:  # the fit needs its penalty
            return no_intervals
        return Note.join(no_intervals, Note("For those, set λ and the L1 penalty to 0."))
    family = fit.model.target.family
    has_events = family.has_classes or family.predicts_counts
    if has_events and (events := events_per_term(fit)) < MIN_EVENTS_PER_TERM:
        return Note(
            "There are only {events:.1f} events per term, so the estimates are unstable.",
            events=events,
        )
    return None


def _warn_about_shared_sources(encoding: Encoding) -> Note | None:
    """Warn about features that are derived from the same column, if that is not a feature."""
    sharing = encoding.dependent_features.features_sharing_a_source
    if not sharing:
        return None
    feature_names = {feature.name for feature in encoding.features}
    sources = encoding.formulas.source_columns(sharing)
    return Note(
        "{features} share a source, so one may not be able to change alone, as its effect and its "
        "curve suppose. With {sources} among the features, they would move together.",
        features=Listing.quoted(sharing),
        sources=Listing.quoted(name for name in sources if name not in feature_names),
    )


def _warn_about_extrapolation(
    encoding: Encoding, compared_values: dict[int, list[float]]
) -> list[Note]:
    """Warn about each spline that is compared at a value far outside the training range."""
    warnings = []
    for feature_index, values in compared_values.items():
        model_input = ModelInput.from_encoding(encoding, feature_index)
        if model_input.is_far_outside(np.array(values)).any():
            low, high = (
                format_rounded_value(model_input.feature, end)
                for end in (model_input.low, model_input.high)
            )
            warnings.append(
                Note(
                    "Among the values compared, “{feature}” is far outside the training range, "
                    "{low} to {high}.",
                    feature=model_input.feature.name,
                    low=low,
                    high=high,
                )
            )
    return warnings


def _warn_about_no_intercept(experiment: Experiment) -> Note | None:
    """Explain a fit with no intercept, where it differs from what a user of R would expect."""
    fit = experiment.final_model.fit
    if passes_through_centre(experiment):
        return Note(
            "With no intercept, this fit passes through the centre of the scaled terms, and not "
            "through zero. Its constant only follows from that, and is not estimated."
        )
    has_categories = any(feature.levels for feature in fit.model.encoding.features)
    if not fit.problem.has_intercept and has_categories:
        return Note(
            "The score is 0 where every number is 0 and every category at its reference. R's “0 +” "
            "would instead fit the first category's reference, much as an intercept."
        )
    return None
