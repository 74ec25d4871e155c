"""The table as read, and a line about each column that the user can edit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.dataset import feature_names, target_column
from logreg.errors import UserError
from logreg.reading.table import Column, Table
from logreg.settings import Settings
from logreg.views import readings

ROLES = TARGET, FEATURE, LEFT_OUT = ("target", "feature", "left out")
KINDS = {"number": "number", "category": "categories", "date": "date"}
SEPARATORS = {",": "Commas", ";": "Semicolons", "\t": "Tabs", " ": "Spaces", "|": "Bars"}
MOST_CELLS_SHOWN = 50_000
MOST_ROWS_SHOWN = 1000
BARS = 12
ROWS_FOR_BARS = 50_000


def rows_as_read(table: Table) -> pd.DataFrame:
    """The first rows, indexed by their line in the file."""
    rows = min(MOST_ROWS_SHOWN, MOST_CELLS_SHOWN // len(table.columns))
    columns = {column.name: _shown(column, column.values[:rows]) for column in table.columns}
    return pd.DataFrame(columns, index=table.lines[:rows])


def format_sentence(table: Table) -> str:
    used = table.schema.layout
    if used.form == "workbook":
        how = f"the sheet “{used.sheet}”"
    elif used.form == "text":
        separator = SEPARATORS.get(used.separator or "", f"“{used.separator}”").lower()
        how = f"{used.encoding} text separated by {separator}"
    else:
        return f"Read as {used.form}."
    header = f"header on line {used.header_row}" if used.header_row else "no header"
    return f"Read as {how}, {header}. Change that under “Table as read”."


def profiles(table: Table) -> list[tuple[int, list[int]]]:
    """Each column's count of missing values, and the bars of its distribution."""
    found = []
    for column in table.columns:
        values = column.values[:: table.rows // ROWS_FOR_BARS + 1]
        values = values[~np.isnan(values)]
        if column.levels:
            bars = np.bincount(values.astype(np.intp))[: 2 * BARS]
        else:
            spread = (values - values.min()) / (np.ptp(values) or 1) if len(values) else values
            bars = np.histogram(spread, BARS, (0, 1))[0]
        found.append((int(np.isnan(column.values).sum()), bars.tolist()))
    return found


def column_lines(
    table: Table, settings: Settings, profiles: list[tuple[int, list[int]]]
) -> pd.DataFrame:
    target = target_column(table, settings).name
    features = set(feature_names(table, target, settings))
    lines = []
    for column, (missing, bars) in zip(table.columns, profiles, strict=True):
        role = TARGET if column.name == target else FEATURE if column.name in features else LEFT_OUT
        why = {
            TARGET: "guessed" if settings.target is None else "",
            FEATURE: "",
            LEFT_OUT: column.left_out or "by your choice",
        }
        count = None if column.unusable else missing
        reading = readings.in_words(table.schema.readings[column.name], column.markers)
        lines.append((column.name, role, why[role], KINDS[column.kind], reading, count, bars))
    names = ["Column", "Role", "Why", "Kind", "Reading", "Missing", "Distribution"]
    return pd.DataFrame(lines, columns=names)


def edited(table: Table, settings: Settings, at: int, edit: Mapping[str, str]) -> dict[str, Any]:
    """The changes to the settings that an edit to one column's line asks for."""
    column, target = table.columns[at], target_column(table, settings).name
    name, changes = column.name, dict[str, Any]()
    if edit.get("Role") == TARGET:
        changes["target"] = name
    elif "Role" in edit:
        if name == target:
            raise UserError(f"“{name}” is the target. Make another column the target first.")
        chosen = set(feature_names(table, target, settings)) - {name}
        chosen |= {name} if edit["Role"] == FEATURE else set()
        changes["features"] = [each for each in table.names if each in chosen]
    if "Kind" in edit:
        kind = next(kind for kind, label in KINDS.items() if label == edit["Kind"])
        changes |= readings.with_kind(settings, name, kind)
    return changes


def _shown(column: Column, values: np.ndarray) -> Any:
    if column.kind == "date":
        return pd.to_datetime(values, unit="D", errors="coerce").date
    if column.kind == "category":
        return [None if np.isnan(code) else column.levels[int(code)] for code in values]
    return values
