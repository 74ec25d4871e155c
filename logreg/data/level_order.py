"""The order of a column's levels: the user's, the one that the file declares, or a usual scale."""

from collections.abc import Sequence
from dataclasses import replace

from logreg.common.errors import UserError
from logreg.common.notes import Listing
from logreg.reading.arrays import Mask
from logreg.reading.categories import as_category, drop_unused_levels, find_level, used_levels
from logreg.reading.grades import find_grades
from logreg.reading.labels import LabelMatcher, sort_levels
from logreg.reading.scales import Scale, find_scale, is_off_scale
from logreg.reading.table import Column


def with_levels_in_order(column: Column, alphabetical: bool) -> Column:
    """Return a column with its levels in the order in which a model lists them.

    That is the file's own order or that of a scale, if there is one and `alphabetical` is not set.
    """
    if column.kind != "category":
        return column
    order = column.levels
    if alphabetical:
        order = sort_levels(order)
        column = replace(column, has_declared_order=False)
    elif not column.has_declared_order and (scale := find_scale(order)):
        order = (*scale.ranked, *scale.unranked)
    return column if order == column.levels else drop_unused_levels(column, order)


def find_column_scale(column: Column, rows: Mask) -> Scale | None:
    """Return the scale of the values that a column has in these rows, or None if none is known."""
    levels = used_levels(as_category(column.take(rows)))
    if column.kind != "category" or column.is_declared_ordinal:
        unranked = tuple(filter(is_off_scale, levels))
        return Scale(tuple(level for level in levels if level not in unranked), unranked)
    scale = find_scale(levels) or find_grades(levels, column.name)
    if scale and column.has_declared_order:
        # The file's codes may run either way along the scale.
        by_code = tuple(level for level in levels if level in scale.ranked)
        if by_code == scale.ranked[::-1]:
            return scale._replace(ranked=by_code)
    return scale


def list_ranked_levels(column: Column, rows: Mask, order: Sequence[str]) -> tuple[str, ...]:
    """Return all the levels in these rows, ranked as well as is known. `order` is the user's."""
    levels = used_levels(as_category(column.take(rows)))
    scale = find_column_scale(column, rows) or Scale(levels)
    matcher = LabelMatcher(levels)
    chosen = [level for label in order for level in matcher.find(label)]
    return tuple(dict.fromkeys([*chosen, *scale.ranked, *scale.unranked]))


def apply_chosen_order(column: Column, rows: Mask, order: Sequence[str]) -> tuple[str, ...]:
    """Return the levels in these rows in the user's order, which must name each of them once."""
    all_levels = as_category(column).levels
    levels = used_levels(as_category(column.take(rows)))
    listed = [all_levels[find_level(all_levels, label, column.name)] for label in order]
    if repeated := {level for level in listed if listed.count(level) > 1}:
        raise UserError(
            "The order of “{name}” has {levels} more than once.",
            name=column.name,
            levels=Listing.quoted(sorted(repeated)),
            controls=["order"],
        )
    if unlisted := [level for level in levels if level not in listed]:
        raise UserError(
            "The order of “{name}” lacks {levels}. Give every level, from the lowest to the "
            "highest. Mark a level that is not on the scale as missing.",
            name=column.name,
            levels=Listing.quoted(unlisted),
            controls=["order", "missing"],
        )
    return tuple(level for level in listed if level in levels)
