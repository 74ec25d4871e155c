"""The cases behind a table's rows: their outcomes, counts, weights, groups and times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from logreg.common.errors import UserError
from logreg.common.formatting import counted
from logreg.core import Array
from logreg.fitting.clusters import Clusters
from logreg.reading.labels import number_label
from logreg.reading.table import Column

Indices = NDArray[np.intp]
AMOUNT_ROLES = ("count", "trials", "weight")
MAX_CASES = 1e15  # sums of whole numbers stay exact below this


@dataclass(frozen=True, eq=False)
class Cases:
    """An entry for each row. Events out of a total take two: the events, and the others."""

    rows: Indices
    y: Array  # 0 or 1, positions in the target's classes, or numbers
    counts: Array | None = None
    sampling_weights: Array | None = None  # of each case
    groups: Indices | None = None
    times: Array | None = None

    @property
    def entry_counts(self) -> Array:
        """The cases in each entry."""
        return np.broadcast_to(1.0, len(self.y)) if self.counts is None else self.counts

    @property
    def case_count(self) -> int:
        return len(self.y) if self.counts is None else round(self.counts.sum())

    @cached_property
    def weights(self) -> Array:
        """What each entry counts for in a cost, a mean or a chart."""
        return (
            self.entry_counts
            if self.sampling_weights is None
            else self.entry_counts * self.sampling_weights
        )

    @property
    def is_weighted(self) -> bool:
        return self.counts is not None or self.sampling_weights is not None

    @cached_property
    def clusters(self) -> Clusters | None:
        if self.groups is not None:
            return Clusters.from_groups(self.groups, self.sampling_weights)
        return (
            None if self.sampling_weights is None else Clusters.from_case_counts(self.entry_counts)
        )

    @property
    def unit(self) -> str:
        return "row" if self.counts is None else "case"

    @property
    def row_count(self) -> int:
        return len(self.rows if self.counts is None else np.unique(self.rows))

    def describe_size(self, kind: str = "") -> str:
        """300 training rows; 4,526 training cases in 24 rows."""
        text = counted(self.case_count, f"{kind} {self.unit}".strip())
        return text if self.counts is None else f"{text} in {counted(self.row_count, 'row')}"

    def class_counts(self, classes: int) -> Array:
        return np.bincount(self.y.astype(np.intp), self.entry_counts, classes).astype(np.float64)

    def take(self, entries: Indices) -> "Cases":
        parts = (self.counts, self.sampling_weights, self.groups, self.times)
        counts, weights, groups, times = (None if p is None else p[entries] for p in parts)
        return Cases(self.rows[entries], self.y[entries], counts, weights, groups, times)  # type: ignore[arg-type]

    def with_normalised_weights(self) -> "Cases":
        """With sampling weights whose mean is 1."""
        if self.sampling_weights is None or not len(self.y):
            return self
        shares = self.sampling_weights / self.sampling_weights.max()
        return replace(
            self, sampling_weights=shares / np.average(shares, weights=self.entry_counts)
        )

    def with_counts(self, counts: Array) -> "Cases":
        """Without the entries that are left with none."""
        return replace(self, counts=counts).take(np.flatnonzero(counts))


def make_cases(outcomes: Array, columns: Mapping[str, Column], lines: NDArray[np.int64]) -> Cases:
    """`columns` are by role, and like `outcomes` hold the usable rows alone."""
    for role in AMOUNT_ROLES:
        if role in columns:
            _check_amounts(columns[role], role, lines)
    values = {role: column.values for role, column in columns.items()}
    cases = Cases(
        np.arange(len(outcomes)), outcomes, values.get("count"), values.get("weight"),
        group_codes(values["group"]) if "group" in values else None, values.get("time"),
    )  # fmt: skip
    if "trials" in columns:
        cases = _events_and_others(cases, columns["trials"], lines)
    if cases.entry_counts.sum() > MAX_CASES:
        raise UserError(f"The counts add up to more than the limit of {MAX_CASES:g} cases.")
    return cases.with_normalised_weights()


def has_nonzero_amounts(columns: Mapping[str, Column], rows: int) -> NDArray[np.bool_]:
    """A row with a count, a total or a weight of 0 is as good as absent."""
    kept = np.ones(rows, bool)
    for role in columns.keys() & AMOUNT_ROLES:
        kept &= columns[role].values != 0
    return kept


def group_codes(values: Array) -> Indices:
    """A row whose group is not known is a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _check_amounts(column: Column, role: str, lines: NDArray[np.int64]) -> None:
    name, values, is_whole = column.name, column.values, role != "weight"
    if column.kind != "number":
        raise UserError(f"“{name}” does not hold numbers, so it cannot be the {role}.", role)
    if (wrong := (values < 0) | (is_whole & (values % 1 > 0))).any():
        at = int(wrong.argmax())
        raise UserError(
            f"“{name}” is {number_label(values[at])} on line {lines[at]}, so it cannot be the "
            f"{role}, which takes {'whole ' * is_whole}numbers from 0 up.",
            role,
        )


def _events_and_others(cases: Cases, trials: Column, lines: NDArray[np.int64]) -> Cases:
    events, totals = cases.y, trials.values
    if (wrong := (events < 0) | (events > totals) | (events % 1 > 0)).any():
        at = int(wrong.argmax())
        raise UserError(
            f"With “{trials.name}” as the trials, the target must be a whole number of "
            f"events, from 0 up to that total. On line {lines[at]} it is "
            f"{number_label(events[at])} out of {number_label(totals[at])}.",
            "trials",
        )
    twice = replace(cases.take(cases.rows.repeat(2)), y=np.tile([1.0, 0.0], len(events)))
    return twice.with_counts(
        twice.entry_counts * np.column_stack([events, totals - events]).ravel()
    )
