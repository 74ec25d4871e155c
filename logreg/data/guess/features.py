"""Choose the features: those that the user named, or else every column that seems suitable."""

from collections.abc import Mapping

import numpy as np

from logreg.common.notes import Action, Count, Listing, Note
from logreg.data.cases import (
    count_events_and_trials,
    count_trials,
    has_nonzero_amounts,
    is_binomial,
)
from logreg.data.guess.counts import is_share_of_count
from logreg.data.guess.exposure import restates_rate
from logreg.data.guess.follow_up import is_follow_up_time
from logreg.data.guess.trials import restates_events
from logreg.data.guess.values import varies
from logreg.data.roles import FILL_MISSING_VALUES, Roles, put_back_action
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.formulas.tokens import column_names_in_formula
from logreg.reading.arrays import Mask
from logreg.reading.exclusions import Exclusion, ExclusionReason
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings

MIN_COMPLETE_SHARE = 3 / 4  # of the cases, which must remain once incomplete rows are dropped
MAX_NAMES_IN_NOTE = 20
MAX_NAMES_IN_SUMMARY = 3


def choose_features(roles: Roles, table: Table, settings: ColumnSettings) -> list[Note]:
    """Set the features in `roles`, whose other roles are settled. Return notes on any left out."""
    target = table.column(roles.target)
    role_columns = roles.row_role_columns(table)
    remaining = [
        column
        for column in table.columns
        if column is not target and column not in role_columns.values()
    ]
    roles.exclusions = _find_exclusions(remaining, table, roles, settings)
    user_excluded = [column.name for column in remaining if column.name in settings.excluded]
    notes = [_describe_user_exclusions(user_excluded, settings)] if user_excluded else []
    if settings.features is not None:
        roles.features = [name for name in settings.features if name not in user_excluded]
        return notes

    allowed = [column for column in remaining if column.name not in settings.excluded]
    suitable = [column for column in allowed if column.name not in roles.exclusions]
    if not suitable and is_binomial(role_columns):
        # Each row holds many cases, so even a label that never repeats can be fitted.
        suitable = [
            column
            for column in allowed
            if column.levels and column.is_excluded_as(ExclusionReason.IDENTIFIER)
        ][:1]
    if not settings.fill:
        roles.too_incomplete = _find_too_incomplete(
            suitable, target, role_columns, table.passes_filter
        )
    suitable_names = [column.name for column in suitable]
    roles.features = [name for name in suitable_names if name not in roles.too_incomplete]
    if roles.too_incomplete:
        notes.append(_describe_too_incomplete(roles.too_incomplete, suitable_names, table))
    return notes


def _find_exclusions(
    columns: list[Column], table: Table, roles: Roles, settings: ColumnSettings
) -> dict[str, Exclusion]:
    """Return, by name, why each unsuitable one of these columns is not a feature by default."""
    target = table.column(roles.target)
    role_columns = roles.row_role_columns(table)
    events_and_trials = None
    if is_binomial(role_columns):
        events_and_trials = count_events_and_trials(
            target.values, role_columns, roles.proportion_scale
        )

    def follows_from_target(column: Column) -> bool:
        """Return whether a column only restates the target and its trials or exposure."""
        if events_and_trials:
            return restates_events(column, *events_and_trials)
        exposure = role_columns.get("exposure")
        return exposure is not None and restates_rate(column, target, exposure)

    names = (column.name for column in columns)
    related = columns_related_to_target(target.name, names, settings.derive)
    exclusions = {}
    for column in columns:
        if column.name in related:
            exclusions[column.name] = Exclusion(ExclusionReason.TIED_BY_FORMULA)
        elif column.name in roles.matched_sets:
            exclusions[column.name] = Exclusion(ExclusionReason.MATCHED_SETS)
        elif column.exclusion:
            exclusions[column.name] = column.exclusion
        elif follows_from_target(column):
            exclusions[column.name] = Exclusion(ExclusionReason.FOLLOWS_FROM_TARGET)
        elif "count" in role_columns and is_share_of_count(column, role_columns["count"]):
            exclusions[column.name] = Exclusion(ExclusionReason.SHARE_OF_COUNTS)
        elif is_follow_up_time(column, target):
            exclusions[column.name] = Exclusion(ExclusionReason.FOLLOW_UP_TIME)
    return exclusions


def _describe_user_exclusions(names: list[str], settings: ColumnSettings) -> Note:
    """Return the note on the columns that the user left out, or replaced with new columns."""
    used_in_formulas = {
        name for _, text in settings.derive for name in column_names_in_formula(text)
    }
    if used_in_formulas >= set(names):
        summary = Note("New columns take the place of {names}.", names=Listing.quoted(names))
        label = Note("Use both")
    else:
        summary = Note("You have left out {names}.", names=Listing.quoted(names))
        label = Note("Undo")
    return Note.join(summary, actions=[Action(label, {"excluded": ()})], summary=summary)


def _find_too_incomplete(
    features: list[Column], target: Column, role_columns: Mapping[str, Column], passes_filter: Mask
) -> list[str]:
    """Return the names of the features whose missing values would cost too many cases, worst first.

    The choice is greedy. Features are added from the most complete to the least, and each is
    accepted if `MIN_COMPLETE_SHARE` of the cases are still complete, or if it is the first. None is
    accepted if it would leave only one outcome, as a date of discharge would leave only survivors.
    """
    row_count = len(target.values)
    is_complete = passes_filter & ~np.isnan(target.values)
    is_complete &= has_nonzero_amounts(role_columns, target.values)
    case_counts = np.ones(row_count)
    if "count" in role_columns:
        case_counts *= np.nan_to_num(role_columns["count"].values)
    if is_binomial(role_columns):
        case_counts *= np.nan_to_num(count_trials(target.values, role_columns))
    min_cases = MIN_COMPLETE_SHARE * (case_counts @ is_complete)

    target_varies = varies(target.values[is_complete])
    lost_cases = {
        column: case_counts[is_complete & np.isnan(column.values)].sum() for column in features
    }
    rejected = []
    for rank, column in enumerate(sorted(features, key=lambda column: lost_cases[column])):
        if not lost_cases[column]:
            continue
        is_complete_with_column = is_complete & ~np.isnan(column.values)
        leaves_too_few = rank > 0 and case_counts @ is_complete_with_column < min_cases
        outcomes = target.values[is_complete_with_column]
        leaves_one_outcome = target_varies and len(outcomes) > 0 and not varies(outcomes)
        if leaves_too_few or leaves_one_outcome:
            rejected.append(column.name)
        else:
            is_complete = is_complete_with_column
    return rejected[::-1]


def _describe_too_incomplete(names: list[str], all_features: list[str], table: Table) -> Note:
    """Return the note on columns left out for missing values. An action restores `all_features`."""
    items = []
    for name in names:
        missing_count = int(np.isnan(table.column(name).values[table.passes_filter]).sum())
        items.append(Note("“{name}” ({missing:,})", name=name, missing=missing_count))
    return Note(
        "{columns} {count:is|are} left out, as so many missing values would leave under three "
        "quarters of the rows, or only one outcome. Filling them keeps {count:it|them}.",
        columns=Listing(items, MAX_NAMES_IN_NOTE),
        count=Count(len(names)),
        controls=["fill"],
        actions=[put_back_action(names, all_features), FILL_MISSING_VALUES],
        summary=Note(
            "{names} {count:is|are} left out for missing values.",
            names=Listing.quoted(names, MAX_NAMES_IN_SUMMARY),
            count=Count(len(names)),
        ),
    )
