"""Decide which levels of each category a fit retains.

Rare levels are pooled as "(other)". When missing values are filled, they form the level "missing",
unless they are too few, and then they join the commonest level.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature, is_poolable, level_codes
from logreg.encoding.adjustments import Adjustment, FilledWithCommonest, PooledLevels
from logreg.reading.categories import OTHER_LEVEL, find_missing_level
from logreg.settings import ColumnSettings

MIN_CASES_FOR_MISSING_LEVEL = 5
MIN_CASES_FOR_MEAN = 5  # enough to estimate the mean of a numeric target in one level
# A level is rare if it has fewer cases than 1% of the file's, clipped to between these two counts.
MIN_RARE_THRESHOLD = 10
MAX_RARE_THRESHOLD = 20
MAX_RARE_SHARE = 1 / 40  # even in a small file, a level with this share is not rare


class LearnedLevels(NamedTuple):
    """The features with only the levels that a fit retains, and what was pooled or filled."""

    features: tuple[Feature, ...]
    adjustments: list[Adjustment]


def learn_levels(dataset: Dataset, settings: ColumnSettings) -> LearnedLevels:
    """Return the features with only the levels that these cases support, and what was changed."""
    features = []
    adjustments = []
    for index in range(len(dataset.features)):
        feature, feature_adjustments = _learn_feature_levels(dataset, index, settings)
        features.append(feature)
        adjustments += feature_adjustments
    return LearnedLevels(tuple(features), adjustments)


def _learn_feature_levels(
    dataset: Dataset, feature_index: int, settings: ColumnSettings
) -> tuple[Feature, list[Adjustment]]:
    """Return one feature with only its retained levels, and what was pooled or filled."""
    feature = dataset.features[feature_index]
    cases = dataset.cases
    may_pool = is_poolable(feature) and feature.name not in settings.unpooled
    missing_code = find_missing_level(feature.levels) if settings.fill else None
    if not may_pool and missing_code is None:
        return feature, []

    codes = dataset.column(feature_index).astype(np.intp)
    counts = np.bincount(codes, cases.entry_counts, minlength=len(feature.levels))
    rare_share = _rare_level_share(dataset, feature_index) if may_pool else 0
    is_pooled = counts / cases.case_count < rare_share
    is_filled = np.zeros(len(counts), bool)
    if missing_code is not None and counts[missing_code] < counts.max():
        is_filled[missing_code] = is_pooled[missing_code] or _are_too_few_for_a_level(
            dataset, codes == missing_code
        )
    if feature.name in dict(settings.references):  # a chosen reference level always stays
        is_pooled[0] = False
        is_filled[0] = False
    is_pooled &= ~is_filled

    levels = [feature.levels[code] for code in np.flatnonzero(~(is_pooled | is_filled)).tolist()]
    adjustments: list[Adjustment] = []
    if is_pooled.any():
        levels = [*(level for level in levels if level != OTHER_LEVEL), OTHER_LEVEL]
        adjustments.append(
            PooledLevels(
                feature_name=feature.name,
                rare_level_count=int(is_pooled.sum()),
                level_count=len(counts),
                pooled_size=cases.describe_count(round(counts[is_pooled].sum())),
            )
        )
    if filled_count := round(counts[is_filled].sum()):
        adjustments.append(FilledWithCommonest(feature.name, filled_count))
    return replace(feature, levels=tuple(levels)), adjustments


def recode_levels(
    dataset: Dataset, features: Sequence[Feature], fill_values: Array | None
) -> Array:
    """Return the dataset's values, with each category recoded to the levels of `features`.

    `fill_values` gives, for each feature, the code that a missing value gets if it has no level.
    """
    values = dataset.values
    for index, (original, wanted) in enumerate(zip(dataset.features, features, strict=True)):
        if original.levels == wanted.levels:
            continue
        if values is dataset.row_values:  # which is shared, and must not change
            values = values.copy(order="F")
        fill_value = None if fill_values is None else fill_values[index]
        new_codes = level_codes(original.levels, wanted, fill_value)
        values[:, index] = new_codes[values[:, index].astype(np.intp)]
    return values


def _rare_level_share(dataset: Dataset, feature_index: int) -> float:
    """Return the share of the cases below which one of this feature's levels is rare.

    It is a share and is based on the whole file, so that the run and each fold apply the same
    standard as the final fit.
    """
    cases = dataset.file_cases or dataset.cases
    one_percent = cases.case_count / 100
    min_cases = min(max(one_percent, MIN_RARE_THRESHOLD), MAX_RARE_THRESHOLD)
    # A few numbers are enough to estimate a level's mean, whereas a few classes would separate.
    if not dataset.target.classes:
        codes = dataset.with_cases(cases).column(feature_index).astype(np.intp)
        median_count = float(np.median(np.bincount(codes, cases.entry_counts)))
        if median_count >= MIN_CASES_FOR_MEAN:
            min_cases = min(min_cases, median_count / 2)
    return min(min_cases / cases.case_count, MAX_RARE_SHARE)


def _are_too_few_for_a_level(dataset: Dataset, is_selected: np.ndarray) -> bool:
    """Return whether the selected cases are very few, or few enough to lack a class by chance."""
    cases = dataset.cases
    selected = cases.take(np.flatnonzero(is_selected))
    if selected.case_count < MIN_CASES_FOR_MISSING_LEVEL:
        return True
    class_count = len(dataset.target.classes)
    if not class_count:
        return False
    expected_counts = selected.case_count * cases.class_counts(class_count) / cases.case_count
    is_absent = selected.class_counts(class_count) == 0
    return bool((is_absent & (expected_counts < MIN_CASES_FOR_MISSING_LEVEL)).any())
