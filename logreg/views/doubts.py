"""Warnings that groups, weights or trials leave the standard errors too small."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy import special

from logreg.data.dataset import Dataset
from logreg.data.hints import few_values
from logreg.fitting.clusters import Clusters
from logreg.model.fitted import FinalFit
from logreg.reading.labels import number_label
from logreg.wording import counted, quoted

FEWEST_GROUPS = 40
FEWEST_FOR_A_LEVEL = 5
MOST_DISPERSION = 2
HOPEFUL = "intervals and p-values may be much too hopeful."


def doubts(fit: FinalFit, dataset: Dataset, roles: Collection[str]) -> tuple[str, ...]:
    if fit.method == "penalised":
        return ()
    if clusters := fit.problem.clusters:
        return tuple(_on_clusters(fit, dataset, clusters))
    # With a count too, a row is several totals, and would count as one.
    if (
        "trials" in roles
        and "count" not in roles
        and (spread := _dispersion(fit, dataset)) > MOST_DISPERSION
    ):
        return (
            f"The rows' events vary {spread:.1f} times as much about this fit as independent cases "
            f"would. The model misses something, or a row's cases share a cause, so {HOPEFUL}",
        )
    return ()


def _on_clusters(fit: FinalFit, dataset: Dataset, clusters: Clusters) -> Iterator[str]:
    unit = dataset.cases.unit if dataset.cases.groups is None else "group"
    only = f"There are only {counted(clusters.count, unit)}"
    if clusters.count < FEWEST_GROUPS:
        yield f"{only}, and these standard errors need {FEWEST_GROUPS} or so. The {HOPEFUL}"
    elif clusters.count <= (size := fit.model.differences.size):
        yield f"{only}, too few for the standard errors of {size:,} coefficients. The {HOPEFUL}"
    elif thin := list(_thin_levels(fit, dataset, clusters)):
        yield (
            f"Fewer than {FEWEST_FOR_A_LEVEL} {unit}s have {quoted(thin, 6)}, too few for these "
            f"standard errors. Wherever such a level is compared, {HOPEFUL}"
        )
    if fit.method == "firth":
        yield (
            "With groups or weights, Firth's intervals are Wald's, from errors no smaller than the "
            "plain ones. Take them as rough."
        )


def _thin_levels(fit: FinalFit, dataset: Dataset, clusters: Clusters) -> Iterator[str]:
    """A number with two values has levels too."""
    encoding = fit.model.encoding
    for feature, column in zip(encoding.features, encoding.values_of(dataset).T, strict=True):
        if not feature.levels and few_values(column, 2) is None:
            continue
        values, level = np.unique(column, return_inverse=True)
        _, first = np.unique(clusters.member * len(values) + level, return_index=True)
        holders = np.bincount(level[first], clusters.scales[first] ** -2)
        for value in values[(holders.round() < FEWEST_FOR_A_LEVEL) & ~np.isnan(values)]:
            label = feature.levels[int(value)] if feature.levels else number_label(value)
            yield f"{feature.name}={label}"


def _dispersion(fit: FinalFit, dataset: Dataset) -> float:
    """Pearson's χ² of the file's rows, for each degree of freedom. 0 if chance may explain it."""
    rows, sizes = dataset.cases.rows, dataset.cases.sizes
    p = np.clip(fit.problem.predict(fit.model.theta)[:, 0], 1e-9, 1 - 1e-9)
    misses, variances = (np.bincount(rows, sizes * each) for each in (dataset.y - p, p * (1 - p)))
    statistic, freedom = (misses**2 / variances).sum(), len(misses) - len(fit.model.theta)
    is_clear = freedom > 0 and special.chdtrc(freedom, statistic) < 0.01
    return float(statistic / freedom) if is_clear else 0.0
