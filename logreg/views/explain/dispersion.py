"""Say how much counts vary about the final fit, and what that does to its standard errors."""

import math

from logreg.analysis.inference import has_estimated_dispersion, reported_dispersion
from logreg.common.formatting import format_number
from logreg.common.notes import Note
from logreg.fitting.families import Dispersion
from logreg.model.fitted import FinalFit, FitMethod

AIC_IGNORES_OVERDISPERSION = Note(
    "The log-likelihood, and so AIC, is the plain Poisson model's. It ignores the overdispersion, "
    "so AIC favours models with too many terms."
)


def describe_dispersion(fit: FinalFit) -> Note | None:
    """Give the `reported_dispersion`, if there is one, and its effect on the standard errors."""
    dispersion = reported_dispersion(fit)
    if math.isnan(dispersion):
        return None
    if fit.method is FitMethod.PENALISED:
        template = "The dispersion is about {dispersion}, where Poisson counts would have 1."
    elif fit.problem.clusters:
        template = (
            "The dispersion is {dispersion}. These standard errors already allow for any "
            "overdispersion, so they are not scaled by it."
        )
    elif has_estimated_dispersion(fit):
        template = (
            "The dispersion is {dispersion}, so the counts vary more than Poisson counts would. "
            "Standard errors are multiplied by its square root, {factor}, and tests allow for it, "
            "as in R's quasipoisson."
        )
    else:
        template = (
            "The dispersion is {dispersion}, so the counts are not overdispersed, and standard "
            "errors are the plain Poisson model's."
        )
    return Note(
        template, dispersion=format_number(dispersion), factor=format_number(math.sqrt(dispersion))
    )


def warn_about_unknown_dispersion(fit: FinalFit) -> Note | None:
    """Warn if the standard errors should allow for overdispersion, but it cannot be estimated."""
    is_needed = fit.model.target.family.dispersion is Dispersion.AT_LEAST_ONE
    if not is_needed or not math.isnan(reported_dispersion(fit)):
        return None
    return Note(
        "There are as many coefficients as rows, so the dispersion cannot be estimated. Standard "
        "errors are the plain Poisson model's, and are too small if the counts are overdispersed."
    )
