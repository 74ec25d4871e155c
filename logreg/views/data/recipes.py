"""The usual formulas for a column, so that nobody has to learn the syntax, and their preview."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.common.formatting import counted, listed
from logreg.common.limits import Limits
from logreg.data.feature import Feature, format_value
from logreg.data.stats import distinct_values_if_few
from logreg.experiment import Experiment
from logreg.formulas.derived_columns import apply_formulas, parse_table_formulas
from logreg.formulas.tokens import column_names_in_formula, quote_name, quote_text
from logreg.reading.names import make_unique_names
from logreg.reading.table import Column, Table
from logreg.settings import (
    NEW_COLUMN_SETTINGS,
    ROW_ROLES,
    FormulaSettings,
    Pairs,
    Settings,
    column_of_item,
)
from logreg.views.data.columns import rows_as_read, summarise_columns

ROWS_PREVIEWED, MAX_LEVELS_COUNTED = 6, 8


class NamedFormula(NamedTuple):
    name: str
    formula: str


@dataclass(frozen=True, eq=False)
class FormulaPreview:
    summary: str
    rows: pd.DataFrame  # the first, beside what they are made from
    is_condition: bool


Recipe = Callable[[Column, Sequence[str]], NamedFormula]  # with the levels that are chosen


def round_cut_points(column: Column, shares: Sequence[float]) -> list[str]:
    """Round values near these quantiles."""
    known = column.values[~np.isnan(column.values)]
    cuts = np.quantile(known, shares, method="higher") if len(known) else np.zeros(1)
    if column.kind == "date":
        return [quote_text(format_value(Feature("", "date"), cut)) for cut in np.unique(cuts // 1)]
    if spread := np.ptp(np.quantile(known, [0.1, 0.9])) if len(known) else 0:
        cuts = np.round(cuts, 1 - int(np.floor(np.log10(spread))))
    telling = [cut for cut in np.unique(cuts) if cut > known.min(initial=np.inf)]
    above_lowest = known[known > known.min(initial=np.inf)]
    return [f"{cut + 0.0:.12g}" for cut in telling or np.sort(above_lowest)[:1].tolist() or [0]]


def _logarithm(column: Column, _: Sequence[str]) -> NamedFormula:
    lowest = np.fmin.reduce(column.values)
    shift = f" + {np.ceil(1 - lowest):.12g}" if lowest <= 0 else ""  # so that every row has one
    return NamedFormula(f"log_{column.name}", f"log({quote_name(column.name)}{shift})")


def cut_off_formula(column: Column, _: Sequence[str] = ()) -> NamedFormula:
    name = f"{'late' if column.kind == 'date' else 'high'}_{column.name}"
    return NamedFormula(name, f"{quote_name(column.name)} >= {round_cut_points(column, [0.5])[0]}")


def _bands(column: Column, _: Sequence[str]) -> NamedFormula:
    cuts = ", ".join(round_cut_points(column, [0.25, 0.5, 0.75]))
    return NamedFormula(f"{column.name}_band", f"bands({quote_name(column.name)}, {cuts})")


def _one_of(column: Column, levels: Sequence[str]) -> NamedFormula:
    name, labels = quote_name(column.name), ", ".join(map(quote_text, levels))
    test = f"{name} == {labels}" if len(levels) == 1 else f"{name} in ({labels})"
    return NamedFormula(f"{column.name}_{'_'.join(levels)[:40].strip()}", test)


def _merged(column: Column, levels: Sequence[str]) -> NamedFormula:
    test, label = _one_of(column, levels).formula, quote_text(" or ".join(levels))
    return NamedFormula(
        f"{column.name}_merged", f"when({test}, {label}, {quote_name(column.name)})"
    )


def _call(function: str, word: str = "") -> Recipe:
    return lambda c, _: NamedFormula(
        f"{c.name}_{word or function}", f"{function}({quote_name(c.name)})"
    )


LEVELS_NEEDED = {"Merged levels": 2, "One of these": 1}
KEEP_SOURCE = ("Is it missing?",)
_IS_MISSING = {"Is it missing?": _call("is_missing", "missing")}
RECIPES: dict[str, dict[str, Recipe]] = {
    "number": {"Logarithm": _logarithm, "Cut-off": cut_off_formula, "Bands": _bands} | _IS_MISSING,
    "category": {"Merged levels": _merged, "One of these": _one_of} | _IS_MISSING,
    "date": {each.title(): _call(each) for each in ("month", "weekday", "year")}
    | {"Cut-off": cut_off_formula}
    | _IS_MISSING,
}


def with_unique_name(written: NamedFormula, taken: Sequence[str]) -> NamedFormula:
    return written._replace(name=make_unique_names([*taken, written.name])[-1])


def target_needing_cut_off(experiment: Experiment) -> Column | None:
    """A target of many numbers, in the rows that are kept, where two classes were asked for."""
    settings, column = (
        experiment.settings,
        experiment.data.table.column(experiment.data.roles.target),
    )
    is_asked = settings.task == "logistic" and settings.positive is None
    if not is_asked or column.kind != "number" or "trials" in experiment.data.roles.row_roles:
        return None
    column = column.take(experiment.data.table.passes_filter)
    return column if distinct_values_if_few(column.values, 2) is None else None


def with_derived_column(derive: Pairs, written: NamedFormula, is_edit: bool = False) -> Pairs:
    if is_edit:
        return tuple((dict(derive) | {written.name: written.formula}).items())
    return (*derive, (written.name, written.formula))


def changes_to_remove_column(settings: Settings, name: str) -> dict[str, Any]:
    """The changes that remove a new column and every choice about it, and put its sources back."""
    sources = column_names_in_formula(dict(settings.derive)[name])
    changes: dict[str, Any] = {
        each: None for each in ("target", *ROW_ROLES) if getattr(settings, each) == name
    }
    for each in (*NEW_COLUMN_SETTINGS, "splines", "compared", "odds_steps"):
        changes[each] = [item for item in getattr(settings, each) if column_of_item(item) != name]
    if name in (settings.features or ()):
        changes["features"] = [each for each in settings.features or () if each != name] or None
    return changes | {
        "interactions": [pair for pair in settings.interactions if name not in pair],
        "excluded": [each for each in settings.excluded if each not in (name, *sources)],
    }


def preview_formula(
    file: Table, settings: FormulaSettings, name: str, limits: Limits
) -> FormulaPreview:
    formulas = parse_table_formulas(file, settings).restricted_to([name])
    table, tree = apply_formulas(file, formulas, settings, limits), formulas.trees[name]
    column = table.column(name)
    known = column.values[~np.isnan(column.values)]
    is_test = column.kind == "number" and bool(len(known)) and bool(np.isin(known, (0, 1)).all())
    if is_test:
        said = f"true (1) in {known.sum():,.0f}, and false (0) in {(known == 0).sum():,}"
    elif 0 < len(column.levels) <= MAX_LEVELS_COUNTED:
        sizes = zip(column.levels, np.bincount(known.astype(np.intp)), strict=True)
        said = listed(f"“{level}” in {size:,}" for level, size in sizes)
    else:
        said = summarise_columns(replace(table, columns=(column,)))[0].description or "no value"
    if gaps := table.row_count - len(known):
        said += f"; missing or not defined in {gaps:,}"
    said = f"In the file's {counted(table.row_count, 'row')}: {said}."
    said += " 0 is Monday." * (tree.operation == "weekday")
    shown = replace(table, columns=tuple(map(table.column, [*tree.column_names[:6], name])))
    return FormulaPreview(said, rows_as_read(shown).head(ROWS_PREVIEWED), is_test)
