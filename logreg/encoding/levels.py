"""The levels that a fit keeps: rare ones are pooled, and a few gaps join the commonest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logreg.common.formatting import Remark, counted
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.feature import Feature, is_poolable, level_codes
from logreg.reading.categories import OTHER_LEVEL, find_missing_level
from logreg.settings import ColumnSettings

FEWEST_GAPS = 5
FEWEST_FOR_MEAN = 5


def learn_levels(
    dataset: Dataset, settings: ColumnSettings
) -> tuple[tuple[Feature, ...], list[str]]:
    """The features as these cases support them, and what a fit does about it, as predicates."""
    cases, features, notes = dataset.cases, list(dataset.features), list[str]()
    for at, feature in enumerate(dataset.features):
        may_pool = is_poolable(feature) and feature.name not in settings.unpooled
        gap = find_missing_level(feature.levels)
        if not (may_pool or (settings.fill and gap is not None)):
            continue
        codes = dataset.column(at).astype(np.intp)
        sizes = np.bincount(codes, cases.entry_counts, len(feature.levels))
        rare = sizes / cases.case_count < (_rare_share(dataset, at) if may_pool else 0)
        filled = np.zeros(len(sizes), bool)
        if settings.fill and gap is not None and sizes[gap] < sizes.max():
            filled[gap] = rare[gap] or _too_few(dataset, codes == gap)
        if feature.name in dict(settings.references):
            rare[0] = filled[0] = False
        rare &= ~filled
        kept = [
            level for level, goes in zip(feature.levels, rare | filled, strict=True) if not goes
        ]
        if rare.any():
            kept = [*(level for level in kept if level != OTHER_LEVEL), OTHER_LEVEL]
            note = (
                f"pools {rare.sum():,} rare of the {len(sizes):,} levels of “{feature.name}” as "
                f"“{OTHER_LEVEL}”, with {counted(round(sizes[rare].sum()), cases.unit)} in all. "
                "They can be kept apart."
            )
            notes.append(Remark(note, "unpooled"))
        if gaps := round(sizes[filled].sum()):
            notes.append(
                f"fills {counted(gaps, 'gap')} in “{feature.name}” with its commonest level, as "
                "so few cannot support a level of their own."
            )
        features[at] = replace(feature, levels=tuple(kept))
    return tuple(features), notes


def recode_levels(dataset: Dataset, features: Sequence[Feature], fillings: Array | None) -> Array:
    """The dataset's values, with each category in the levels of `features`."""
    values = dataset.values
    for at, (given, wanted) in enumerate(zip(dataset.features, features, strict=True)):
        if given.levels != wanted.levels:
            values = values.copy(order="F") if values is dataset.row_values else values
            moved = level_codes(given.levels, wanted, None if fillings is None else fillings[at])
            values[:, at] = moved[values[:, at].astype(np.intp)]
    return values


def _rare_share(dataset: Dataset, at: int) -> float:
    """A share, so that the run and each fold ask as much of a level as the final fit does."""
    cases = dataset.file_cases or dataset.cases
    fewest = min(max(cases.case_count / 100, 10), 20)
    if not dataset.target.classes:  # a few numbers settle a mean, where classes would separate
        codes = dataset.with_cases(cases).column(at).astype(np.intp)
        if (typical := float(np.median(np.bincount(codes, cases.entry_counts)))) >= FEWEST_FOR_MEAN:
            fewest = min(fewest, typical / 2)
    return min(fewest / cases.case_count, 1 / 40)


def _too_few(dataset: Dataset, among: np.ndarray) -> bool:
    """Whether these are a handful of cases, or so few that they lack a class by chance."""
    cases, classes = dataset.cases, len(dataset.target.classes)
    own = cases.take(np.flatnonzero(among))
    if own.case_count < FEWEST_GAPS or not classes:
        return own.case_count < FEWEST_GAPS
    expected = own.case_count * cases.class_counts(classes) / cases.case_count
    return bool(((own.class_counts(classes) == 0) & (expected < FEWEST_GAPS)).any())
