"""A paper's Table 1: each feature described in all the rows fitted, and by outcome."""

import math
from collections.abc import Iterator, Sequence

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

QUARTILES = (0.5, 0.25, 0.75)


def table_one(dataset: Dataset, features: Sequence[Feature]) -> tuple[pd.DataFrame, str]:
    """With how to read it. `features` have the fit's levels, so rare ones stay pooled."""
    target, sizes = dataset.target, dataset.cases.entry_counts
    counts = {"All": sizes} | {
        f"{target.name} = {label}": sizes * (dataset.y == at)
        for at, label in enumerate(target.classes)
    }
    columns = list(
        zip(
            features,
            recode_levels(dataset, features, np.full(len(features), np.nan)).T,
            strict=True,
        )
    )
    columns = [(Feature(target.name, "number"), dataset.y)] * (not target.classes) + columns
    rows = [["n", *(f"{own.sum():,.0f}" for own in counts.values())]]
    for feature, values in progress.track(columns):
        rows += _lines(feature, values, list(counts.values()))
    reading = "The rows of the final fit, before any filling. Percentages are of the column."
    reading += " Nothing here is weighted." * (dataset.cases.sampling_weights is not None)
    return pd.DataFrame(rows, columns=["Feature", *counts]), reading


def _lines(feature: Feature, values: Array, counts: list[Array]) -> Iterator[list[str]]:
    def shares(label: str, sizes: list[float]) -> list[str]:
        pairs = zip(sizes, counts, strict=True)
        return [f"{label}, n (%)", *(f"{n:,.0f} ({n / own.sum():.1%})" for n, own in pairs)]

    known = ~np.isnan(values)
    if feature.levels or distinct_values_if_few(values, 2) is not None:
        distinct, codes = np.unique(values[known], return_inverse=True)
        tallies = np.array([np.bincount(codes, own[known]) for own in counts])
        for value, sizes in zip(distinct, tallies.T.tolist(), strict=True):
            yield shares(level_label(feature, value), sizes)
    else:
        groups = [(values[known & (own > 0)], own[known & (own > 0)]) for own in counts]
        if feature.kind == "number":
            yield [f"{feature.name}, mean (SD)", *(_mean(*each) for each in groups)]
        yield [f"{feature.name}, median (quartiles)", *(_median(feature, *each) for each in groups)]
    if not known.all():
        yield shares(f"{feature.name} missing", [own[~known].sum() for own in counts])


def _mean(values: Array, counts: Array) -> str:
    if not len(values):
        return "–"
    mean = float(np.average(values, weights=counts))
    spread = np.sqrt(counts @ (values - mean) ** 2 / ((counts.sum() - 1) or np.nan))
    spread *= bool(np.ptp(values))  # or a constant's would be rounding errors
    # Far from zero, as years are, the mean needs more digits to be as fine as its spread.
    digits = 2 + math.ceil(math.log10(abs(mean) / spread)) if abs(mean) > spread > 0 else 0
    return f"{format_number(mean, min(max(digits, 4), 12))} ({format_number(float(spread))})"


def _median(feature: Feature, values: Array, counts: Array) -> str:
    if not len(values):
        return "–"
    middle, low, high = (
        format_value(feature, each // 1 if feature.kind == "date" else _rounded(each))
        for each in weighted_quantiles(values, counts, QUARTILES)
    )
    return f"{middle} ({low} to {high})"


def _rounded(value: float) -> float:
    return float(round(value) if abs(value) >= 1000 else f"{value:.4g}")
