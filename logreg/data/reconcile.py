"""Settings that name columns or levels, kept true to the table that they are used on."""

from dataclasses import replace
from typing import Any

from logreg.data.guess.assignment import assign_roles, target_candidates
from logreg.reading.categories import MISSING_LEVEL, as_category
from logreg.reading.labels import LabelMatcher
from logreg.reading.table import Table
from logreg.settings import ROW_ROLES, TermSettings


def find_setting_corrections(table: Table, settings: TermSettings) -> dict[str, Any]:
    """The changes that leave only names which exist, and can play the part that they are given."""
    names = set(table.names)

    def has_level(name: str, level: str) -> bool:
        return len(LabelMatcher(as_category(table.column(name)).levels).find(level)) == 1

    fixed = settings if settings.target in names else replace(settings, target=None)
    free = names - {fixed.target}
    lost: dict[str, Any] = {role: None for role in ROW_ROLES if getattr(fixed, role) not in free}
    fixed = replace(fixed, **lost)
    target = target_candidates(table, fixed)[0]
    if fixed.features:
        kept = [name for name in fixed.features if name in names and name != target]
        fixed = replace(fixed, features=tuple(kept) or None)
    features = set(
        assign_roles(table, fixed).features if fixed.interactions or fixed.splines else ()
    )
    if fixed.positive is not None and not has_level(target, fixed.positive):
        fixed = replace(fixed, positive=None)
    fixed = replace(
        fixed,
        interactions=tuple(pair for pair in fixed.interactions if len(features & set(pair)) == 2),
        splines=tuple(
            name
            for name in fixed.splines
            if name in features and table.column(name).kind != "category"
        ),
        excluded=tuple(name for name in fixed.excluded if name in names),
        unpooled=tuple(name for name in fixed.unpooled if name in names),
        references=tuple(
            (name, level)
            for name, level in fixed.references
            if name in names
            and table.column(name).kind == "category"
            and (has_level(name, level) or (fixed.fill and level == MISSING_LEVEL))
        ),
    )
    return {name: value for name, value in vars(fixed).items() if value != getattr(settings, name)}
