"""Build the Data page's tables: the rows as they were read, and the editor of the columns."""

from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from logreg.common.errors import UserError
from logreg.common.formatting import MIN_SCIENTIFIC, format_number
from logreg.common.notes import Count
from logreg.core import Array
from logreg.data.cases import role_label
from logreg.data.dataset import Dataset
from logreg.data.guess.assignment import assign_roles
from logreg.data.roles import Roles
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.names import make_unique_names
from logreg.reading.table import Column, Table
from logreg.settings import ROW_ROLES, Settings
from logreg.views.data import column_formats
from logreg.views.data.column_formats import Changes

# A role that one column holds alone has the name of the setting that chooses that column.
TARGET = "target"
FEATURE = "feature"
LEFT_OUT = "left_out"

ROLE_LABELS = {TARGET: "target", FEATURE: "feature", LEFT_OUT: "left out"}
ROLE_LABELS |= {role: role_label(role) for role in ROW_ROLES}
KIND_LABELS = {"number": "number", "category": "categories", "date": "date"}
SEPARATOR_LABELS = {",": "Commas", ";": "Semicolons", "\t": "Tabs", " ": "Spaces", "|": "Bars"}
MAX_CELLS_SHOWN = 50_000
MAX_ROWS_SHOWN = 1000
HISTOGRAM_BINS = 12
MAX_HISTOGRAM_LEVELS = 24
MAX_HISTOGRAM_ROWS = 50_000


class EditorColumn(StrEnum):
    """The columns of the column editor. Streamlit refers to each by its heading."""

    NAME = "Column"
    DESCRIPTION = "Label"
    ROLE = "Role"
    REASON = "Why"
    KIND = "Kind"
    VALUES = "Values"
    FORMAT = "Reading"
    MISSING = "Missing"
    DISTRIBUTION = "Distribution"


class ColumnSummary(NamedTuple):
    description: str  # such as "3 levels" or "18 to 64, mean 39.2"
    missing_count: int
    histogram: list[float]


def rows_as_read(table: Table) -> pd.DataFrame:
    """Return the table's first rows, indexed by their line in the file."""
    row_count = min(MAX_ROWS_SHOWN, MAX_CELLS_SHOWN // len(table.columns))
    columns = {
        column.name: _display_values(column, column.values[:row_count]) for column in table.columns
    }
    return pd.DataFrame(columns, index=table.lines[:row_count])


def points_table(dataset: Dataset) -> pd.DataFrame:
    """Return the rows in use, with their edits, as a table that can be saved and fitted again."""
    target = dataset.target
    cases = dataset.cases
    columns = [
        Column(feature.name, feature.kind, dataset.column(index), feature.levels)
        for index, feature in enumerate(dataset.features)
    ]
    columns.append(
        Column(target.name, "category" if target.classes else "number", cases.y, target.classes)
    )
    values_by_role: dict[str, Any] = {
        "count": cases.counts,
        "exposure": cases.exposures,
        "weight": cases.sampling_weights,
        "group": cases.groups,
        "time": cases.times,
    }
    for role, values in values_by_role.items():
        if values is not None:
            columns.append(Column(role, "number", values))
    names = make_unique_names([column.name for column in columns])
    return pd.DataFrame(
        {
            name: _display_values(column, column.values)
            for name, column in zip(names, columns, strict=True)
        }
    )


def describe_file_format(table: Table) -> str:
    """Return a caption on how the file was read: its sheet or its separator, and its header."""
    layout = table.schema.layout
    header = f"header on line {layout.header_row}" if layout.header_row else "no header"
    if layout.header_row is None:
        header = "header on two lines"
    if layout.file_format == "workbook":
        return f"Read as the sheet “{layout.sheet}”, {header}. Change that under “Table as read”."
    if layout.file_format == "text":
        separator = SEPARATOR_LABELS.get(layout.separator or "", f"“{layout.separator}”").lower()
        return (
            f"Read as {layout.encoding} text separated by {separator}, {header}. "
            "Change that under “Table as read”."
        )
    return f"Read as {layout.file_format}."


def rows_used_label(dataset: Dataset) -> str:
    """Return a label such as "712 of 891 rows used" or "24 of 24 rows used, as 4,526 cases"."""
    cases = dataset.cases
    label = f"{cases.row_count:,} of {Count(dataset.rows_read):# row|# rows} used"
    if cases.has_counts:
        return f"{label}, as {Count(cases.case_count):# case|# cases}"
    return label


def summarise_columns(table: Table, count_column: str | None = None) -> list[ColumnSummary]:
    """Summarise each column, as if each row were repeated as often as `count_column` says."""
    ones = np.ones(table.row_count)
    counts = ones if count_column is None else np.nan_to_num(table.column(count_column).values)
    return [
        _summarise_column(column, ones if column.name == count_column else counts)
        for column in table.columns
    ]


def _summarise_column(column: Column, counts: Array) -> ColumnSummary:
    """Summarise a column in which each row stands for its entry of `counts` cases."""
    is_missing = np.isnan(column.values)
    is_counted = ~is_missing & (counts > 0)
    values = column.values[is_counted]
    counts = counts[is_counted]
    return ColumnSummary(
        description=_describe_values(column, values, counts),
        missing_count=int(is_missing.sum()),
        histogram=_histogram(column, values, counts),
    )


def _histogram(column: Column, values: Array, counts: Array) -> list[float]:
    """Return the height of a bar for each level or each bin, from a sample if there are many."""
    stride = len(values) // MAX_HISTOGRAM_ROWS + 1
    values = values[::stride]
    counts = counts[::stride]
    if column.levels:
        heights = np.bincount(values.astype(np.intp), counts)[:MAX_HISTOGRAM_LEVELS]
    else:
        if len(values):
            values = (values - values.min()) / (np.ptp(values) or 1)
        heights = np.histogram(values, HISTOGRAM_BINS, (0, 1), weights=counts)[0]
    return list(heights.tolist())


def _describe_values(column: Column, values: Array, counts: Array) -> str:
    """Return the number of levels, or the range and the mean of these values of the column."""
    if column.levels:
        return f"{Count(len(column.levels)):# level|# levels}"
    if not len(values):
        return ""
    if column.kind == "date":
        first, last = _display_values(column, np.array([values.min(), values.max()]))
        return f"{first} to {last}"
    mean = values @ (counts / counts.sum())
    low = _format_extreme(values.min())
    high = _format_extreme(values.max())
    return f"{low} to {high}, mean {format_number(mean)}"


def _format_extreme(value: float) -> str:
    """Return a minimum or a maximum: in full if it is a whole number, or else to six digits."""
    if value % 1 == 0 and abs(value) < MIN_SCIENTIFIC:
        return f"{value:,.0f}"
    return f"{value:,.6g}"


def column_editor_table(
    table: Table, roles: Roles, settings: Settings, summaries: list[ColumnSummary]
) -> pd.DataFrame:
    """Return a row for each of the table's columns, with a cell for each `EditorColumn`."""
    role_by_column = dict.fromkeys(roles.features, FEATURE)
    role_by_column |= {name: role for role, name in roles.row_roles.items()}
    role_by_column[roles.target] = TARGET
    too_incomplete = Exclusion(ExclusionReason.TOO_MANY_MISSING)
    exclusions = roles.exclusions | dict.fromkeys(roles.too_incomplete, too_incomplete)
    formulas = dict(settings.derive)
    rows = []
    for column, summary in zip(table.columns, summaries, strict=True):
        role = role_by_column.get(column.name, LEFT_OUT)
        format_label = column_formats.describe_column_format(
            table.schema.column_formats[column.name], column.missing_markers
        )
        cells = {
            EditorColumn.NAME: column.name,
            EditorColumn.DESCRIPTION: column.description,
            EditorColumn.ROLE: ROLE_LABELS[role],
            EditorColumn.REASON: _reason_for_role(role, exclusions.get(column.name), settings),
            EditorColumn.KIND: KIND_LABELS[column.kind],
            EditorColumn.VALUES: summary.description,
            EditorColumn.FORMAT: formulas.get(column.name, format_label),
            EditorColumn.MISSING: None if column.unusable_note else summary.missing_count,
            EditorColumn.DISTRIBUTION: summary.histogram,
        }
        rows.append({heading.value: cell for heading, cell in cells.items()})
    has_descriptions = any(column.description for column in table.columns)
    return pd.DataFrame(rows).drop(columns=[] if has_descriptions else EditorColumn.DESCRIPTION)


def _reason_for_role(role: str, exclusion: Exclusion | None, settings: Settings) -> str:
    """Say why a column is left out, or that its role was guessed. Otherwise return ""."""
    if role == LEFT_OUT:
        return str(exclusion.label()) if exclusion else "by your choice"
    if role != FEATURE and getattr(settings, role) is None:
        return "guessed"
    return ""


def changes_for_edit(
    table: Table, roles: Roles, settings: Settings, column_index: int, edit: Mapping[str, str]
) -> Changes:
    """Return the changes of settings that an edit to one line of the column editor asks for.

    `edit` maps the heading of each edited cell to the option that the user picked there.
    """
    name = table.columns[column_index].name
    changes: Changes = {}
    if EditorColumn.ROLE in edit:
        role = _key_for_label(ROLE_LABELS, edit[EditorColumn.ROLE])
        changes = _changes_for_role(table, roles, settings, name, role)
    if EditorColumn.KIND in edit:
        kind = _key_for_label(KIND_LABELS, edit[EditorColumn.KIND])
        changes |= column_formats.changes_for_kind(settings, name, kind)
    return changes


def _key_for_label(labels: Mapping[str, str], picked_label: str) -> str:
    """Return the key of the option that the user picked. Streamlit's editor reports its label."""
    return {label: key for key, label in labels.items()}[picked_label]


def _changes_for_role(
    table: Table, roles: Roles, settings: Settings, name: str, role: str
) -> Changes:
    """Return the changes that give the named column this role, in place of the one that it has."""
    # A target that was only guessed may take a row role, as another target is then guessed.
    if name == roles.target and role != TARGET and (settings.target or role not in ROW_ROLES):
        raise UserError("“{name}” is the target. Make another column the target first.", name=name)
    others_row_roles = {
        row_role: column for row_role, column in roles.row_roles.items() if column != name
    }
    # To clear a role resets other settings, so a role that was only guessed is left alone.
    changes: Changes = {old: None for old in ROW_ROLES if getattr(settings, old) == name}
    if role in (TARGET, *ROW_ROLES):
        changes[role] = name
    is_chosen_feature = name in (settings.features or ())
    if role in (FEATURE, LEFT_OUT) or (is_chosen_feature and role != TARGET):
        features = set(roles.features) - {name}
        if role == FEATURE:
            features.add(name)
        changes["features"] = [column for column in table.names if column in features]
    if role == LEFT_OUT:
        roles_after = assign_roles(table, replace(settings, **changes))
        if name in roles_after.row_roles.values():
            # Its role would be guessed again, so stop guessing and keep the other guesses.
            changes |= others_row_roles
            changes |= {"independent": True, "group_copies": roles.duplicate_groups is not None}
    return changes


def _display_values(column: Column, values: Array) -> Any:
    """Return some of a column's stored values as dates, level names or numbers, by its kind."""
    if column.kind == "date":
        return pd.to_datetime(values, unit="D", errors="coerce").date
    if column.kind == "category":
        return [None if np.isnan(code) else column.levels[int(code)] for code in values]
    return values
