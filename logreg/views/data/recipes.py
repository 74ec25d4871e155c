"""Write ready-made formulas for new columns, and preview the values that a formula gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from logreg.common.limits import Limits
from logreg.common.notes import Count, Listing
from logreg.core import Array
from logreg.data.cases import is_binomial
from logreg.data.feature import Feature, format_value
from logreg.data.stats import distinct_values_if_few
from logreg.experiment import Experiment
from logreg.formulas.derived_columns import apply_formulas, parse_table_formulas
from logreg.formulas.tokens import column_names_in_formula, quote_name, quote_text
from logreg.reading.names import make_unique_names
from logreg.reading.table import Column, Table
from logreg.settings import (
    NEW_COLUMN_SETTINGS,
    PER_FEATURE_SETTINGS,
    ROW_ROLES,
    FormulaSettings,
    Pairs,
    Settings,
    column_of_item,
)
from logreg.views.data.column_formats import Changes
from logreg.views.data.columns import rows_as_read, summarise_columns

ROWS_PREVIEWED = 6
MAX_SOURCES_PREVIEWED = 6
MAX_LEVELS_COUNTED = 8
MAX_NAME_SUFFIX_LENGTH = 40


class NamedFormula(NamedTuple):
    name: str
    formula: str


@dataclass(frozen=True)
class Recipe:
    """A button that writes a formula for a column.

    Attributes:
        name: An identifier that is never shown.
        label: The text on the button.
        write: A function that makes the formula from the column and the levels that are selected.
        min_levels: The number of levels that must be selected first.
        replaces_source: Whether the new column should take the old one's place as a feature.
    """

    name: str
    label: str
    write: Callable[[Column, Sequence[str]], NamedFormula]
    min_levels: int = 0
    replaces_source: bool = True


@dataclass(frozen=True, eq=False)
class FormulaPreview:
    summary: str  # a caption on the formula's values in the whole file
    rows: pd.DataFrame  # its first values, beside those of the columns that it uses
    is_condition: bool  # whether every value is 0 or 1, as a filter needs


def round_cut_points(column: Column, quantiles: Sequence[float]) -> list[str]:
    """Return round values near these quantiles of a column, written as a formula needs them.

    Each cut point has some values below it, if that is possible. There is always at least one.
    """
    values = column.values[~np.isnan(column.values)]
    cuts = np.quantile(values, quantiles, method="higher") if len(values) else np.zeros(1)
    if column.kind == "date":
        date_feature = Feature("", "date")
        return [quote_text(format_value(date_feature, day)) for day in np.unique(cuts // 1)]
    if not len(values):
        return ["0"]
    if spread := np.ptp(np.quantile(values, [0.1, 0.9])):
        cuts = np.round(cuts, 1 - int(np.floor(np.log10(spread))))  # to two digits of the spread
    lowest = values.min()
    useful_cuts = [cut for cut in np.unique(cuts) if cut > lowest]
    if not useful_cuts:
        above_lowest = values[values > lowest]
        useful_cuts = [above_lowest.min() if len(above_lowest) else 0]
    return [f"{cut + 0.0:.12g}" for cut in useful_cuts]  # adding 0.0 turns -0.0 into 0.0


def cut_off_formula(column: Column, _levels: Sequence[str] = ()) -> NamedFormula:
    """Return a test of whether the column is at or above a round value near its median."""
    prefix = "late" if column.kind == "date" else "high"
    (median,) = round_cut_points(column, [0.5])
    return NamedFormula(f"{prefix}_{column.name}", f"{quote_name(column.name)} >= {median}")


def _logarithm_formula(column: Column, _levels: Sequence[str]) -> NamedFormula:
    """Return the column's logarithm, with a shift if that is needed for every row to have one."""
    lowest = np.fmin.reduce(column.values)
    shift = f" + {np.ceil(1 - lowest):.12g}" if lowest <= 0 else ""
    return NamedFormula(f"log_{column.name}", f"log({quote_name(column.name)}{shift})")


def _bands_formula(column: Column, _levels: Sequence[str]) -> NamedFormula:
    """Return a formula that cuts the column into categories near its quartiles."""
    cuts = ", ".join(round_cut_points(column, [0.25, 0.5, 0.75]))
    return NamedFormula(f"{column.name}_band", f"bands({quote_name(column.name)}, {cuts})")


def _one_of_formula(column: Column, levels: Sequence[str]) -> NamedFormula:
    """Return a test of whether the column has one of these levels."""
    source = quote_name(column.name)
    options = ", ".join(map(quote_text, levels))
    test = f"{source} == {options}" if len(levels) == 1 else f"{source} in ({options})"
    suffix = "_".join(levels)[:MAX_NAME_SUFFIX_LENGTH].strip()
    return NamedFormula(f"{column.name}_{suffix}", test)


def _merged_levels_formula(column: Column, levels: Sequence[str]) -> NamedFormula:
    """Return a copy of the column in which these levels are one level."""
    test = _one_of_formula(column, levels).formula
    merged_level = quote_text(" or ".join(levels))
    formula = f"when({test}, {merged_level}, {quote_name(column.name)})"
    return NamedFormula(f"{column.name}_merged", formula)


def _function_call_formula(
    function: str, suffix: str, column: Column, _levels: Sequence[str]
) -> NamedFormula:
    """Return a call of `function` on the column, named after the column with this suffix."""
    return NamedFormula(f"{column.name}_{suffix}", f"{function}({quote_name(column.name)})")


_CUT_OFF = Recipe("cut-off", "Cut-off", cut_off_formula)
_IS_MISSING = Recipe(
    "is-missing",
    "Is it missing?",
    partial(_function_call_formula, "is_missing", "missing"),
    replaces_source=False,
)
RECIPES_BY_KIND: dict[str, tuple[Recipe, ...]] = {
    "number": (
        Recipe("logarithm", "Logarithm", _logarithm_formula),
        _CUT_OFF,
        Recipe("bands", "Bands", _bands_formula),
        _IS_MISSING,
    ),
    "category": (
        Recipe("merged-levels", "Merged levels", _merged_levels_formula, min_levels=2),
        Recipe("one-of", "One of these", _one_of_formula, min_levels=1),
        _IS_MISSING,
    ),
    "date": (
        Recipe("month", "Month", partial(_function_call_formula, "month", "month")),
        Recipe("weekday", "Weekday", partial(_function_call_formula, "weekday", "weekday")),
        Recipe("year", "Year", partial(_function_call_formula, "year", "year")),
        _CUT_OFF,
        _IS_MISSING,
    ),
}


def with_unique_name(new_column: NamedFormula, taken_names: Sequence[str]) -> NamedFormula:
    """Return the new column, renamed if its name is already taken."""
    return new_column._replace(name=make_unique_names([*taken_names, new_column.name])[-1])


def target_needing_cut_off(experiment: Experiment) -> Column | None:
    """Return the target if two classes were asked for but it holds many numbers, or else None.

    The column that is returned has only the rows that pass the filter.
    """
    settings = experiment.settings
    table = experiment.data.table
    roles = experiment.data.roles
    target = table.column(roles.target)
    wants_two_classes = settings.task == "logistic" and settings.positive is None
    if not wants_two_classes or target.kind != "number" or is_binomial(roles.row_roles):
        return None
    target = target.take(table.passes_filter)
    return target if distinct_values_if_few(target.values, 2) is None else None


def with_derived_column(derive: Pairs, new_column: NamedFormula, is_edit: bool = False) -> Pairs:
    """Return the `derive` setting with a column added or, for an edit, with its formula changed."""
    if is_edit:
        return tuple((dict(derive) | {new_column.name: new_column.formula}).items())
    return (*derive, (new_column.name, new_column.formula))


def changes_to_remove_column(settings: Settings, name: str) -> Changes:
    """Return the changes that remove a derived column, and every choice that refers to it.

    The columns that it was made from are no longer left out.
    """
    changes: Changes = {
        role: None for role in ("target", *ROW_ROLES) if getattr(settings, role) == name
    }
    for setting in (*NEW_COLUMN_SETTINGS, *PER_FEATURE_SETTINGS):
        items = getattr(settings, setting)
        changes[setting] = [item for item in items if column_of_item(item) != name]
    if settings.features and name in settings.features:
        changes["features"] = [feature for feature in settings.features if feature != name] or None
    changes["interactions"] = [pair for pair in settings.interactions if name not in pair]
    sources = column_names_in_formula(dict(settings.derive)[name])
    changes["excluded"] = [column for column in settings.excluded if column not in (name, *sources)]
    return changes


def preview_formula(
    file_table: Table, settings: FormulaSettings, name: str, limits: Limits
) -> FormulaPreview:
    """Evaluate the derived column called `name`, and only those that it needs, for a preview."""
    formulas = parse_table_formulas(file_table, settings).restricted_to([name])
    table = apply_formulas(file_table, formulas, settings, limits)
    tree = formulas.trees[name]
    column = table.column(name)
    known = column.values[~np.isnan(column.values)]
    is_condition = column.kind == "number" and len(known) > 0 and bool(np.isin(known, (0, 1)).all())

    rows = f"{Count(table.row_count):# row|# rows}"
    values = _describe_results(table, column, known, is_condition)
    if missing_count := table.row_count - len(known):
        summary = f"In the file's {rows}: {values}; missing or not defined in {missing_count:,}."
    else:
        summary = f"In the file's {rows}: {values}."
    if tree.operation == "weekday":
        summary += " 0 is Monday."

    shown_names = [*tree.column_names[:MAX_SOURCES_PREVIEWED], name]
    shown_table = replace(table, columns=tuple(map(table.column, shown_names)))
    return FormulaPreview(summary, rows_as_read(shown_table).head(ROWS_PREVIEWED), is_condition)


def _describe_results(table: Table, column: Column, known: Array, is_condition: bool) -> str:
    """List how often each result occurs if there are few, or else give their range.

    `known` holds those of the column's values that are not missing.
    """
    if is_condition:
        return f"true (1) in {known.sum():,.0f}, and false (0) in {(known == 0).sum():,}"
    if 0 < len(column.levels) <= MAX_LEVELS_COUNTED:
        counts = zip(column.levels, np.bincount(known.astype(np.intp)), strict=True)
        return str(Listing(f"“{level}” in {count:,}" for level, count in counts))
    (summary,) = summarise_columns(replace(table, columns=(column,)))
    return summary.description or "no value"
