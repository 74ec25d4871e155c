"""Warn when groups, weights, trials or too few rows make the standard errors too small."""

from collections.abc import Collection

from logreg.analysis.diagnostics import levels_in_few_clusters, overdispersion
from logreg.common.notes import Count, Listing, Note
from logreg.data.cases import is_binomial
from logreg.data.dataset import Dataset
from logreg.model.fitted import FinalFit, FitMethod
from logreg.views.explain.dispersion import warn_about_unknown_dispersion
from logreg.views.explain.statements import level_label

# Cluster-robust standard errors are biased downward when there are fewer clusters than these.
MIN_GROUPS = 40
MIN_CLUSTERS_PER_LEVEL = 5
MAX_DISPERSION = 2
MAX_LEVELS_LISTED = 6


def standard_error_warnings(
    fit: FinalFit, dataset: Dataset, row_roles: Collection[str]
) -> tuple[Note, ...]:
    """Return the reasons to distrust the fit's standard errors. `row_roles` are those in use."""
    if fit.method is FitMethod.PENALISED:  # it has no standard errors
        return ()
    warnings: list[Note | None] = []
    if clusters := fit.problem.clusters:
        warnings.append(_warn_about_few_clusters(fit, dataset, clusters.count))
        if fit.method is FitMethod.FIRTH:
            warnings.append(
                Note(
                    "With groups or weights, Firth's intervals are Wald's, from errors no smaller "
                    "than the plain ones. Take them as rough."
                )
            )
    elif is_binomial(row_roles) and "count" not in row_roles:
        # With a count as well, a row stands for several totals, which the test would take as one.
        warnings.append(_warn_about_overdispersion(fit, dataset))
    else:
        warnings.append(warn_about_unknown_dispersion(fit))
    return tuple(warning for warning in warnings if warning)


def _warn_about_few_clusters(fit: FinalFit, dataset: Dataset, cluster_count: int) -> Note | None:
    """Warn if there are too few clusters in all, for the coefficients, or for some level."""
    unit = dataset.cases.unit if dataset.cases.groups is None else "group"
    coefficient_count = fit.model.relative_theta.size + fit.model.target.ancillary_count
    if cluster_count < MIN_GROUPS:
        return Note(
            "There are only {count:# {unit}|# {unit}s}, and these standard errors need {needed} or "
            "so. The intervals and p-values may be much too hopeful.",
            count=Count(cluster_count),
            unit=unit,
            needed=MIN_GROUPS,
        )
    if cluster_count <= coefficient_count:
        return Note(
            "There are only {count:# {unit}|# {unit}s}, too few for the standard errors of "
            "{coefficients:,} coefficients. The intervals and p-values may be much too hopeful.",
            count=Count(cluster_count),
            unit=unit,
            coefficients=coefficient_count,
        )
    if rare_levels := levels_in_few_clusters(fit, dataset, MIN_CLUSTERS_PER_LEVEL):
        features = fit.model.encoding.features
        labels = [level_label(features[index], value) for index, value in rare_levels]
        return Note(
            "Fewer than {needed} {unit}s have {levels}, too few for these standard errors. "
            "Wherever such a level is compared, intervals and p-values may be much too hopeful.",
            needed=MIN_CLUSTERS_PER_LEVEL,
            unit=unit,
            levels=Listing.quoted(labels, MAX_LEVELS_LISTED),
        )
    return None


def _warn_about_overdispersion(fit: FinalFit, dataset: Dataset) -> Note | None:
    """Warn if counts of events vary much more than a binomial distribution allows."""
    dispersion = overdispersion(fit, dataset)
    if dispersion > MAX_DISPERSION:
        return Note(
            "The rows' events vary {dispersion:.1f} times as much about this fit as independent "
            "cases would. The model misses something, or a row's cases share a cause, so intervals "
            "and p-values may be much too hopeful.",
            dispersion=dispersion,
        )
    return None
