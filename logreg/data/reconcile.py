"""Settings that name columns or levels, kept true to the table that they are used on."""

from dataclasses import replace
from typing import Any

from logreg.data.dataset import MISSING_LEVEL, feature_names, target_column
from logreg.data.labels import label_key
from logreg.data.table import Table
from logreg.data.target import as_category
from logreg.settings import Settings


def corrections(table: Table, settings: Settings) -> dict[str, Any]:
    """The changes that leave only names which exist, and can play the part that they are given."""
    names = set(table.names)

    def has_level(name: str, level: str) -> bool:
        return label_key(level) in map(label_key, as_category(table.column(name)).levels)

    fixed = settings if settings.target in names else replace(settings, target=None)
    target = target_column(table, fixed).name
    if fixed.features:
        kept = [name for name in fixed.features if name in names and name != target]
        fixed = replace(fixed, features=tuple(kept) or None)
    if fixed.positive is not None and not has_level(target, fixed.positive):
        fixed = replace(fixed, positive=None)
    features = set(feature_names(table, target, fixed))
    fixed = replace(
        fixed,
        categorical=tuple(name for name in fixed.categorical if name in names),
        interactions=tuple(pair for pair in fixed.interactions if len(features & set(pair)) == 2),
        references=tuple(
            (name, level)
            for name, level in fixed.references
            if name in names
            and (table.column(name).kind == "category" or name in fixed.categorical)
            and (has_level(name, level) or (fixed.fill and level == MISSING_LEVEL))
        ),
    )
    return fixed.differences(settings)
