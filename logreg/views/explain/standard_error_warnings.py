"""Warnings that groups, weights or trials leave the standard errors too small."""

from collections.abc import Collection, Iterator

from logreg.analysis.diagnostics import levels_in_few_clusters, overdispersion
from logreg.common.formatting import counted, quoted
from logreg.data.dataset import Dataset
from logreg.fitting.clusters import Clusters
from logreg.model.fitted import FinalFit
from logreg.views.explain.statements import level_label

MIN_GROUPS = 40
MIN_CLUSTERS_PER_LEVEL = 5
MAX_DISPERSION = 2
HOPEFUL = "intervals and p-values may be much too hopeful."


def standard_error_warnings(
    fit: FinalFit, dataset: Dataset, roles: Collection[str]
) -> tuple[str, ...]:
    if fit.method == "penalised":
        return ()
    if clusters := fit.problem.clusters:
        return tuple(_on_clusters(fit, dataset, clusters))
    # With a count too, a row is several totals, and would count as one.
    if (
        "trials" in roles
        and "count" not in roles
        and (spread := overdispersion(fit, dataset)) > MAX_DISPERSION
    ):
        return (
            f"The rows' events vary {spread:.1f} times as much about this fit as independent cases "
            f"would. The model misses something, or a row's cases share a cause, so {HOPEFUL}",
        )
    return ()


def _on_clusters(fit: FinalFit, dataset: Dataset, clusters: Clusters) -> Iterator[str]:
    unit = dataset.cases.unit if dataset.cases.groups is None else "group"
    only = f"There are only {counted(clusters.count, unit)}"
    if clusters.count < MIN_GROUPS:
        yield f"{only}, and these standard errors need {MIN_GROUPS} or so. The {HOPEFUL}"
    elif clusters.count <= (size := fit.model.relative_theta.size):
        yield f"{only}, too few for the standard errors of {size:,} coefficients. The {HOPEFUL}"
    elif found := levels_in_few_clusters(fit, dataset, MIN_CLUSTERS_PER_LEVEL):
        thin = [level_label(fit.model.encoding.features[at], value) for at, value in found]
        yield (
            f"Fewer than {MIN_CLUSTERS_PER_LEVEL} {unit}s have {quoted(thin, 6)}, too few for these "
            f"standard errors. Wherever such a level is compared, {HOPEFUL}"
        )
    if fit.method == "firth":
        yield (
            "With groups or weights, Firth's intervals are Wald's, from errors no smaller than the "
            "plain ones. Take them as rough."
        )
