"""The table as read, and a line about each column that the user can edit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.common.errors import UserError
from logreg.common.formatting import counted, format_number
from logreg.data.dataset import Dataset
from logreg.data.guess.assignment import assign_roles
from logreg.data.roles import Roles
from logreg.reading.names import make_unique_names
from logreg.reading.table import Column, Table
from logreg.settings import ROW_ROLES, Settings
from logreg.views.data import column_formats

TARGET, FEATURE, LEFT_OUT = "target", "feature", "left out"
ROLES = (TARGET, FEATURE, LEFT_OUT, *ROW_ROLES)
KIND_LABELS = {"number": "number", "category": "categories", "date": "date"}
SEPARATOR_LABELS = {",": "Commas", ";": "Semicolons", "\t": "Tabs", " ": "Spaces", "|": "Bars"}
MAX_CELLS_SHOWN = 50_000
MAX_ROWS_SHOWN = 1000
HISTOGRAM_BINS = 12
MAX_HISTOGRAM_ROWS = 50_000


class ColumnSummary(NamedTuple):
    description: str
    missing_count: int
    histogram: list[float]


def rows_as_read(table: Table) -> pd.DataFrame:
    """The first rows, indexed by their line in the file."""
    rows = min(MAX_ROWS_SHOWN, MAX_CELLS_SHOWN // len(table.columns))
    columns = {column.name: _shown(column, column.values[:rows]) for column in table.columns}
    return pd.DataFrame(columns, index=table.lines[:rows])


def points_table(dataset: Dataset) -> pd.DataFrame:
    """The rows in use with their edits, as a file that can be fitted in its turn."""
    target, cases = dataset.target, dataset.cases
    columns = [
        Column(each.name, each.kind, dataset.column(at), each.levels)
        for at, each in enumerate(dataset.features)
    ]
    columns.append(
        Column(target.name, "category" if target.classes else "number", cases.y, target.classes)
    )
    amounts: dict[str, Any] = {"count": cases.counts, "weight": cases.sampling_weights}
    amounts |= {"group": cases.groups, "time": cases.times}
    columns += [Column(name, "number", own) for name, own in amounts.items() if own is not None]
    names = make_unique_names([each.name for each in columns])
    return pd.DataFrame({n: _shown(c, c.values) for n, c in zip(names, columns, strict=True)})


def describe_file_format(table: Table) -> str:
    used = table.schema.layout
    if used.file_format == "workbook":
        how = f"the sheet “{used.sheet}”"
    elif used.file_format == "text":
        separator = SEPARATOR_LABELS.get(used.separator or "", f"“{used.separator}”").lower()
        how = f"{used.encoding} text separated by {separator}"
    else:
        return f"Read as {used.file_format}."
    header = f"header on line {used.header_row}" if used.header_row else "no header"
    return f"Read as {how}, {header}. Change that under “Table as read”."


def rows_used_label(dataset: Dataset) -> str:
    cases = dataset.cases
    text = f"{cases.row_count:,} of {counted(dataset.rows_read, 'row')} used"
    return text if cases.counts is None else f"{text}, as {counted(cases.case_count, 'case')}"


def summarise_columns(table: Table, count: str | None = None) -> list[ColumnSummary]:
    """With a column of counts, the others are described as if each row were repeated."""
    once = np.ones(table.row_count)
    counts = once if count is None else np.nan_to_num(table.column(count).values)
    found = []
    for column in table.columns:
        gaps, sizes = np.isnan(column.values), once if column.name == count else counts
        stands = ~gaps & (sizes > 0)
        known, sizes = column.values[stands], sizes[stands]
        values, weights = (each[:: len(known) // MAX_HISTOGRAM_ROWS + 1] for each in (known, sizes))
        if column.levels:
            bars = np.bincount(values.astype(np.intp), weights)[: 2 * HISTOGRAM_BINS]
        else:
            spread = (values - values.min()) / (np.ptp(values) or 1) if len(values) else values
            bars = np.histogram(spread, HISTOGRAM_BINS, (0, 1), weights=weights)[0]
        found.append(ColumnSummary(_extent(column, known, sizes), int(gaps.sum()), bars.tolist()))
    return found


def _extent(column: Column, known: np.ndarray, sizes: np.ndarray) -> str:
    if column.levels or not len(known):
        return counted(len(column.levels), "level") if column.levels else ""
    if column.kind == "date":
        return " to ".join(map(str, _shown(column, np.array([known.min(), known.max()]))))
    mean = known @ (sizes / sizes.sum())
    low, high = (
        f"{end:,.0f}" if end % 1 == 0 and abs(end) < 1e12 else f"{end:,.6g}"
        for end in (known.min(), known.max())
    )
    return f"{low} to {high}, mean {format_number(mean)}"


def column_editor_table(
    table: Table, roles: Roles, settings: Settings, profiles: list[ColumnSummary]
) -> pd.DataFrame:
    role_of = dict.fromkeys(roles.features, FEATURE)
    role_of |= {name: role for role, name in roles.row_roles.items()} | {roles.target: TARGET}
    reasons = roles.exclusions | dict.fromkeys(
        roles.too_incomplete, "its gaps would cost too many rows"
    )
    lines = []
    for column, (extent, missing, bars) in zip(table.columns, profiles, strict=True):
        role = role_of.get(column.name, LEFT_OUT)
        if role == LEFT_OUT:
            why = reasons.get(column.name, "by your choice")
        else:
            why = "guessed" * (role != FEATURE and getattr(settings, role) is None)
        count = None if column.unusable_note else missing
        reading = column_formats.describe_column_format(
            table.schema.column_formats[column.name], column.missing_markers
        )
        reading = dict(settings.derive).get(column.name, reading)
        lines.append(
            (column.name, role, why, KIND_LABELS[column.kind], extent, reading, count, bars)
        )
    names = ["Column", "Role", "Why", "Kind", "Values", "Reading", "Missing", "Distribution"]
    return pd.DataFrame(lines, columns=names)


def changes_for_edit(
    table: Table, roles: Roles, settings: Settings, at: int, edit: Mapping[str, str]
) -> dict[str, Any]:
    """The changes to the settings that an edit to one column's line asks for."""
    name, changes = table.columns[at].name, dict[str, Any]()
    if "Role" in edit:
        changes = changes_for_role(table, roles, settings, name, edit["Role"])
    if "Kind" in edit:
        kind = next(kind for kind, label in KIND_LABELS.items() if label == edit["Kind"])
        changes |= column_formats.changes_for_kind(settings, name, kind)
    return changes


def changes_for_role(
    table: Table, roles: Roles, settings: Settings, name: str, role: str
) -> dict[str, Any]:
    """A column has one role here, so it gives up the one that it had."""
    is_target = name == roles.target
    if is_target and role != TARGET and (settings.target or role not in ROW_ROLES):
        raise UserError(f"“{name}” is the target. Make another column the target first.")
    kept = {own: column for own, column in roles.row_roles.items() if column != name}
    changes: dict[str, Any] = dict.fromkeys(roles.row_roles.keys() - kept.keys())
    if role in (TARGET, *ROW_ROLES):
        changes[role] = name
    if role in (FEATURE, LEFT_OUT) or (name in (settings.features or ()) and role != TARGET):
        chosen = set(roles.features) - {name} | ({name} if role == FEATURE else set())
        changes["features"] = [each for each in table.names if each in chosen]
    if (
        role == LEFT_OUT
        and name in assign_roles(table, replace(settings, **changes)).row_roles.values()
    ):
        # So that it is not guessed again, the other guesses become choices.
        changes |= kept | {"independent": True, "group_copies": roles.duplicate_groups is not None}
    return changes


def _shown(column: Column, values: np.ndarray) -> Any:
    if column.kind == "date":
        return pd.to_datetime(values, unit="D", errors="coerce").date
    if column.kind == "category":
        return [None if np.isnan(code) else column.levels[int(code)] for code in values]
    return values
