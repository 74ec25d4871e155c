"""Build a paper's "Table 1", which describes each feature in all the rows and in each class."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from logreg.common import progress
from logreg.common.formatting import format_number
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature, format_value
from logreg.data.stats import distinct_values_if_few, weighted_quantiles
from logreg.encoding.levels import recode_levels
from logreg.views.explain.statements import level_label
from logreg.views.labels import described_name
from logreg.views.parts import CaptionedTable, join_sentences

MEDIAN_AND_QUARTILES = (0.5, 0.25, 0.75)
MIN_MEAN_DIGITS = 4
MAX_MEAN_DIGITS = 12


def table_one(dataset: Dataset, features: Sequence[Feature]) -> CaptionedTable:
    """Describe the features, a numeric target and any exposure, in all rows and in each class.

    `features` have the final fit's levels, so that rare levels stay pooled.
    """
    target = dataset.target
    case_counts = dataset.cases.entry_counts
    counts_by_header = {"All": case_counts}
    for class_index, label in enumerate(target.classes):
        in_class = dataset.y == class_index
        counts_by_header[f"{target.name} = {label}"] = np.where(in_class, case_counts, 0)
    group_counts = list(counts_by_header.values())

    values = recode_levels(dataset, features, np.full(len(features), np.nan))
    variables = list(zip(features, values.T, strict=True))
    if target.exposure is not None and dataset.cases.exposures is not None:
        variables.insert(0, (Feature(target.exposure, "number"), dataset.cases.exposures))
    if not target.family.has_classes:
        variables.insert(0, (Feature(target.name, "number"), dataset.y))
    rows = [["n", *(f"{counts.sum():,.0f}" for counts in group_counts)]]
    for feature, feature_values in progress.track(variables):
        name = described_name(feature.name, dataset.descriptions.get(feature.name))
        rows += _feature_rows(replace(feature, name=name), feature_values, group_counts)

    sentences = ["The rows of the final fit, before any filling. Percentages are of the column."]
    if dataset.cases.sampling_weights is not None:
        sentences.append("Nothing here is weighted.")
    table = pd.DataFrame(rows, columns=["Feature", *counts_by_header])
    return CaptionedTable(table, join_sentences(sentences))


def _feature_rows(
    feature: Feature, values: Array, group_counts: list[Array]
) -> Iterator[list[str]]:
    """Yield a feature's rows: a count for each level, or its mean and median; then the missing.

    `group_counts` has an array for each column of the table. It holds the number of cases that
    each entry of `values` contributes to that column.
    """
    is_known = ~np.isnan(values)
    if feature.levels or distinct_values_if_few(values, 2) is not None:
        levels, codes = np.unique(values[is_known], return_inverse=True)
        totals = np.array([np.bincount(codes, counts[is_known]) for counts in group_counts])
        for level, level_totals in zip(levels, totals.T.tolist(), strict=True):
            yield _count_row(level_label(feature, level), level_totals, group_counts)
    else:
        groups = []
        for counts in group_counts:
            in_group = is_known & (counts > 0)
            groups.append((values[in_group], counts[in_group]))
        if feature.kind == "number":
            yield [f"{feature.name}, mean (SD)", *(_format_mean(*group) for group in groups)]
        medians = [_format_median(feature, *group) for group in groups]
        yield [f"{feature.name}, median (quartiles)", *medians]
    if not is_known.all():
        missing_totals = [counts[~is_known].sum() for counts in group_counts]
        yield _count_row(f"{feature.name} missing", missing_totals, group_counts)


def _count_row(label: str, totals: list[float], group_counts: list[Array]) -> list[str]:
    """Return a row that gives each column's total, and its percentage of that column's cases."""
    cells = [
        f"{total:,.0f} ({total / counts.sum():.1%})"
        for total, counts in zip(totals, group_counts, strict=True)
    ]
    return [f"{label}, n (%)", *cells]


def _format_mean(values: Array, counts: Array) -> str:
    """Return "mean (standard deviation)" for values that each occur `counts` times."""
    if not len(values):
        return "–"
    mean = float(np.average(values, weights=counts))
    degrees_of_freedom = counts.sum() - 1
    if not degrees_of_freedom:
        deviation = math.nan
    elif not np.ptp(values):  # the formula would give a rounding error in place of 0
        deviation = 0.0
    else:
        deviation = float(np.sqrt(counts @ (values - mean) ** 2 / degrees_of_freedom))
    digits = MIN_MEAN_DIGITS
    if abs(mean) > deviation > 0:
        # Far from zero, as years are, a mean needs more digits to be as precise as its spread.
        needed = 2 + math.ceil(math.log10(abs(mean) / deviation))
        digits = min(max(needed, MIN_MEAN_DIGITS), MAX_MEAN_DIGITS)
    return f"{format_number(mean, digits)} ({format_number(deviation)})"


def _format_median(feature: Feature, values: Array, counts: Array) -> str:
    """Return "median (lower quartile to upper quartile)" for values that occur `counts` times."""
    if not len(values):
        return "–"
    median, lower, upper = (
        format_value(feature, _round_quantile(feature, quantile))
        for quantile in weighted_quantiles(values, counts, MEDIAN_AND_QUARTILES)
    )
    return f"{median} ({lower} to {upper})"


def _round_quantile(feature: Feature, value: float) -> float:
    """Round a date down to its day, and a number to four digits or to a whole number."""
    if feature.kind == "date":
        return value // 1
    if abs(value) >= 1000:
        return float(round(value))
    return float(f"{value:.4g}")
