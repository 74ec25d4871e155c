"""The cases that a table's rows stand for, with their outcomes, weights, groups and times.

A *case* is one observation. Usually each row is one case, but a row with a count stands for that
many. An *entry* is one element of the arrays in `Cases`: the cases of one row that have the same
outcome. A row of events out of trials therefore has two entries, the events and the non-events.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.common.errors import UserError
from logreg.common.notes import Count, Note
from logreg.core import Array
from logreg.fitting.clusters import Clusters
from logreg.reading.labels import number_label
from logreg.reading.table import Column
from logreg.settings import SPECS

Indices = NDArray[np.intp]

BINOMIAL_ROLES = ("trials", "non_events")  # with one of these, the target counts events
FRACTIONAL_ROLES = ("weight", "exposure")  # their amounts need not be whole
AMOUNT_ROLES = ("count", *BINOMIAL_ROLES, *FRACTIONAL_ROLES)  # they say how much a row counts for
MAX_CASES = 1e15  # sums of whole numbers stay exact below this


@dataclass(frozen=True, eq=False)
class Cases:
    """A set of cases, as parallel arrays with one element for each entry."""

    rows: Indices  # each entry's row in `Dataset.row_values`
    y: Array  # the outcome: a number, or the code of a class
    counts: Array | None = None  # the cases in each entry; None if each has one
    sampling_weights: Array | None = None  # of each single case
    groups: Indices | None = None  # a code that the entries of one group share
    times: Array | None = None
    exposures: Array | None = None  # of each single case, if the outcome is a count

    @property
    def has_counts(self) -> bool:
        """Whether an entry can stand for more than one case."""
        return self.counts is not None

    @property
    def is_weighted(self) -> bool:
        """Whether the entries have counts or sampling weights."""
        return self.counts is not None or self.sampling_weights is not None

    @property
    def entry_counts(self) -> Array:
        """The number of cases in each entry."""
        return np.broadcast_to(1.0, len(self.y)) if self.counts is None else self.counts

    @property
    def case_count(self) -> int:
        """The total number of cases, which is the sum of the entries' counts."""
        return len(self.y) if self.counts is None else round(self.counts.sum())

    @property
    def row_count(self) -> int:
        """The number of distinct rows that the cases come from."""
        return len(self.rows if self.counts is None else np.unique(self.rows))

    @cached_property
    def weights(self) -> Array:
        """Each entry's weight in a cost, a mean or a chart: its count times its sampling weight."""
        if self.sampling_weights is None:
            return self.entry_counts
        return self.entry_counts * self.sampling_weights

    @property
    def rates(self) -> Array:
        """Each entry's outcome per unit of exposure, or the outcome itself if there is none."""
        return self.y if self.exposures is None else self.y / self.exposures

    @cached_property
    def clusters(self) -> Clusters | None:
        """The clusters for sandwich standard errors, or None if the ordinary ones are valid."""
        if self.groups is not None:
            return Clusters.from_groups(self.groups, self.sampling_weights)
        if self.sampling_weights is not None:
            return Clusters.from_case_counts(self.entry_counts)
        return None

    @property
    def unit(self) -> str:
        """The noun for one case in messages: "row", or "case" if rows have counts."""
        return "case" if self.has_counts else "row"

    def describe_count(self, count: int, adjective: str = "") -> Note:
        """Return a number of cases as a value for a message: "40 rows", or "40 test cases"."""
        noun = f"{adjective} {self.unit}".strip()
        return Note("{count:# {noun}|# {noun}s}", count=Count(count), noun=noun)

    def describe_size(self, adjective: str = "") -> Note:
        """Return the size as a value for a message.

        For example, "300 training rows" or "4,526 training cases in 24 rows".
        """
        size = self.describe_count(self.case_count, adjective)
        if not self.has_counts:
            return size
        return Note("{size} in {rows:# row|# rows}", size=size, rows=Count(self.row_count))

    def class_counts(self, class_count: int) -> Array:
        """Return the number of cases in each class, in an array of at least `class_count` items."""
        counts = np.bincount(self.y.astype(np.intp), self.entry_counts, minlength=class_count)
        return counts.astype(np.float64)

    def take(self, entries: Indices) -> "Cases":
        """Return the entries at these positions."""

        def take_optional(array: NDArray[Any] | None) -> NDArray[Any] | None:
            return None if array is None else array[entries]

        return Cases(
            rows=self.rows[entries],
            y=self.y[entries],
            counts=take_optional(self.counts),
            sampling_weights=take_optional(self.sampling_weights),
            groups=take_optional(self.groups),
            times=take_optional(self.times),
            exposures=take_optional(self.exposures),
        )

    def with_normalised_weights(self) -> "Cases":
        """Return these cases with any sampling weights rescaled to a mean of 1."""
        if self.sampling_weights is None or not len(self.y):
            return self
        relative = self.sampling_weights / self.sampling_weights.max()  # so that no sum overflows
        mean = np.average(relative, weights=self.entry_counts)
        return replace(self, sampling_weights=relative / mean)

    def with_counts(self, counts: Array) -> "Cases":
        """Return these entries with new counts, dropping those whose count is 0."""
        return replace(self, counts=counts).take(np.flatnonzero(counts))


def make_cases(
    outcomes: Array,
    role_columns: Mapping[str, Column],
    lines: NDArray[np.int64],
    proportion_scale: float | None,
) -> Cases:
    """Build the cases from each usable row's outcome and its values for the row roles.

    `role_columns` are keyed by role, and hold the same rows as `outcomes`. `lines` are those rows'
    line numbers in the file, for error messages. `proportion_scale` is that of the target.
    """
    for role in AMOUNT_ROLES:
        if role in role_columns:
            _check_amounts(role_columns[role], role, lines)
    values = {role: column.values for role, column in role_columns.items()}
    cases = Cases(
        rows=np.arange(len(outcomes)),
        y=outcomes,
        counts=values.get("count"),
        sampling_weights=values.get("weight"),
        groups=group_codes(values["group"]) if "group" in values else None,
        times=values.get("time"),
        exposures=values.get("exposure"),
    )
    if is_binomial(role_columns):
        events, trials = count_events_and_trials(outcomes, role_columns, proportion_scale)
        _check_events(events, trials, role_columns, lines)
        cases = _expand_trials(cases, events, trials)
    if cases.entry_counts.sum() > MAX_CASES:
        raise UserError(
            "The counts add up to more than the limit of {limit:g} cases.", limit=MAX_CASES
        )
    return cases.with_normalised_weights()


def is_binomial(roles: Collection[str]) -> bool:
    """Return whether, with these row roles, the target gives a row's events and not its class."""
    return any(role in roles for role in BINOMIAL_ROLES)


def role_label(role: str) -> str:
    """Return what messages and controls call a row role."""
    return SPECS[role].label.lower()


def count_trials(outcomes: Array, role_columns: Mapping[str, Column]) -> Array:
    """Return the number of trials in each row of binomial data."""
    if "trials" in role_columns:
        return role_columns["trials"].values
    return outcomes + role_columns["non_events"].values


def count_events_and_trials(
    outcomes: Array, role_columns: Mapping[str, Column], proportion_scale: float | None
) -> tuple[Array, Array]:
    """Return the numbers of events and of trials in each row of binomial data."""
    trials = count_trials(outcomes, role_columns)
    events = np.round(outcomes / proportion_scale * trials) if proportion_scale else outcomes
    return events, trials


def has_nonzero_amounts(role_columns: Mapping[str, Column], outcomes: Array) -> NDArray[np.bool_]:
    """Return a mask of the rows whose amounts, such as a count, are not 0. Others hold no case."""
    is_nonzero = np.ones(len(outcomes), bool)
    for role in role_columns.keys() & {"count", *FRACTIONAL_ROLES}:
        is_nonzero &= role_columns[role].values != 0
    if is_binomial(role_columns):
        is_nonzero &= count_trials(outcomes, role_columns) != 0
    return is_nonzero


def group_codes(values: Array) -> Indices:
    """Number the distinct values from 0. Each missing value becomes a group of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _check_amounts(column: Column, role: str, lines: NDArray[np.int64]) -> None:
    """Raise a `UserError` unless the column holds numbers from 0 up, whole if its role needs."""
    if column.kind != "number":
        raise UserError(
            "“{name}” does not hold numbers, so it cannot be the {role}.",
            name=column.name,
            role=role_label(role),
            controls=[role],
        )
    is_invalid = column.values < 0
    if role not in FRACTIONAL_ROLES:
        is_invalid |= column.values % 1 > 0
    if not is_invalid.any():
        return
    row = int(is_invalid.argmax())
    if role in FRACTIONAL_ROLES:
        raise UserError(
            "“{name}” is {value} on line {line}, so it cannot be the {role}, which takes numbers "
            "from 0 up. Correct that value, or mark it as missing.",
            name=column.name,
            value=number_label(column.values[row]),
            line=int(lines[row]),
            role=role_label(role),
            controls=[role, "missing"],
        )
    raise UserError(
        "“{name}” is {value} on line {line}, so it cannot be the {role}, which takes whole numbers "
        "from 0 up.",
        name=column.name,
        value=number_label(column.values[row]),
        line=int(lines[row]),
        role=role_label(role),
        controls=[role],
    )


def _check_events(
    events: Array, trials: Array, role_columns: Mapping[str, Column], lines: NDArray[np.int64]
) -> None:
    """Raise a `UserError` unless each row's events are a whole number from 0 up to its trials."""
    is_invalid = (events < 0) | (events > trials) | (events % 1 > 0)
    if not is_invalid.any():
        return
    row = int(is_invalid.argmax())
    if "non_events" in role_columns:
        raise UserError(
            "With “{name}” as the non-events, the target must be a whole number of events, from 0 "
            "up. On line {line} it is {events}.",
            name=role_columns["non_events"].name,
            line=int(lines[row]),
            events=number_label(events[row]),
            controls=["non_events"],
        )
    raise UserError(
        "With “{trials}” as the trials, the target must be a whole number of events, from 0 up to "
        "that total, or such a number as a proportion of it. On line {line} it is {events} out of "
        "{total}.",
        trials=role_columns["trials"].name,
        line=int(lines[row]),
        events=number_label(events[row]),
        total=number_label(trials[row]),
        controls=["trials"],
    )


def _expand_trials(cases: Cases, events: Array, trials: Array) -> Cases:
    """Turn each entry into two: its events and its non-events."""
    pairs = replace(cases.take(cases.rows.repeat(2)), y=np.tile([1.0, 0.0], len(events)))
    events_and_non_events = np.column_stack([events, trials - events]).ravel()
    return pairs.with_counts(pairs.entry_counts * events_and_non_events)
