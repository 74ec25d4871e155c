"""Build a `Dataset` from a table: check the roles, select the usable rows and extract features."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Action, Count, Listing, Note
from logreg.core import Array
from logreg.data.cases import Cases, has_nonzero_amounts, make_cases, role_label
from logreg.data.dataset import Dataset
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.guess.leakage import describe_leakage
from logreg.data.guess.role_notes import describe_matched_sets, describe_used_follow_up_time
from logreg.data.level_order import with_levels_in_order
from logreg.data.roles import FILL_MISSING_VALUES, Roles, put_back_action
from logreg.data.target import encode_target
from logreg.formulas.derived_columns import Formulas
from logreg.reading.arrays import Mask
from logreg.reading.categories import MISSING_LEVEL, find_level, find_missing_level
from logreg.reading.exclusions import ExclusionReason
from logreg.reading.labels import LabelMatcher
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings


def build_dataset(
    table: Table, roles: Roles, settings: ColumnSettings, formulas: Formulas
) -> Dataset:
    """Return the table's usable cases under these roles, with notes on all that was decided."""
    references = dict(settings.references)
    for name in (*references, *settings.unpooled, *settings.excluded):
        table.column(name)  # raises if there is no such column
    target_column = table.column(roles.target)
    role_columns = roles.row_role_columns(table)
    feature_columns = [table.column(name) for name in roles.features]
    _check_roles(target_column, feature_columns, role_columns)
    if roles.matched_sets and not (settings.independent or settings.group):
        raise UserError(describe_matched_sets(roles.matched_sets[0]))
    filter_note = describe_filter(table, settings.where)
    exclusion_notes = _describe_exclusions(roles, settings)
    if not feature_columns:
        problem = Note("There is no usable feature to predict “{name}” from.", name=roles.target)
        raise UserError(Note.join(problem, *exclusion_notes, Note("Choose at least one.")))

    is_usable, missing_value_notes = find_usable_rows(
        target_column, feature_columns, role_columns, settings.fill, table.passes_filter
    )
    lines = table.lines[is_usable]
    target, outcomes, target_notes = encode_target(table, roles, is_usable, settings)
    usable_role_columns = {role: column.take(is_usable) for role, column in role_columns.items()}
    cases = make_cases(outcomes, usable_role_columns, lines, target.proportion_scale)
    if roles.duplicate_groups is not None:
        cases = replace(cases, groups=roles.duplicate_groups[is_usable])
    _check_cases(cases, target_column, role_columns)

    in_order = [with_levels_in_order(column, settings.alphabetical) for column in feature_columns]
    features, values = extract_features(in_order, is_usable, references)
    _check_magnitude(target.name, outcomes)

    notes = [*table.notes, *roles.notes, *target_notes]
    if filter_note is not None:
        use_all_rows = Action(Note("Use all rows"), {"where": None})
        notes.append(Note.join(filter_note, actions=[use_all_rows], summary=filter_note))
    notes += [*exclusion_notes, *missing_value_notes]
    notes += _describe_lost_references(features, references)
    notes += describe_leakage(features, values, cases, target.family.has_classes)
    group_column = usable_role_columns.get("group")
    return Dataset(
        target=target,
        features=features,
        row_values=values,
        row_lines=lines,
        cases=cases,
        rows_read=table.row_count,
        file_cases=cases,
        notes=tuple(notes),
        group_values=None if group_column is None else np.unique(group_column.values),
        filter_note=filter_note,
        formulas=formulas,
        descriptions={
            column.name: column.description
            for column in (target_column, *feature_columns)
            if column.description
        },
    )


def describe_filter(table: Table, where: str | None) -> Note | None:
    """Return a note on how many rows the filter `where` leaves out, or None if there is none.

    Raises a `UserError` if it leaves out every row.
    """
    if not where or table.filter_values is None:
        return None
    formula = quote_excerpt(where)
    passing_count = int(table.passes_filter.sum())
    if not passing_count:
        raise UserError("The filter {formula} keeps no row.", formula=formula, controls=["where"])
    dropped_count = table.row_count - passing_count
    if missing_count := int(np.isnan(table.filter_values).sum()):
        return Note(
            "The filter {formula} leaves out {dropped:,} of {rows:# row|# rows}, {missing:,} of "
            "them for a missing value.",
            formula=formula,
            dropped=dropped_count,
            rows=Count(table.row_count),
            missing=missing_count,
        )
    return Note(
        "The filter {formula} leaves out {dropped:,} of {rows:# row|# rows}.",
        formula=formula,
        dropped=dropped_count,
        rows=Count(table.row_count),
    )


def _check_roles(
    target: Column, features: list[Column], role_columns: Mapping[str, Column]
) -> None:
    """Raise a `UserError` if a column has two conflicting roles, or cannot have the one it has."""
    if target in features:
        raise UserError("“{name}” is the target, so it cannot be a feature too.", name=target.name)
    role_of_column = {target: "target"}
    for role, column in role_columns.items():
        if column in role_of_column:
            raise UserError(
                "“{name}” is the {first_role}, so it cannot also be the {role}.",
                name=column.name,
                first_role=role_of_column[column],
                role=role_label(role),
                controls=[role],
            )
        role_of_column[column] = role_label(role)
    for column in (*role_of_column, *features):
        if column.unusable_note:
            raise UserError(column.unusable_note)
    if "trials" in role_columns and "non_events" in role_columns:
        raise UserError(
            "Give the trials or the non-events, but not both.", controls=["trials", "non_events"]
        )
    if "time" in role_columns and role_columns["time"].kind == "category":
        raise UserError(
            "“{name}” holds neither dates nor numbers, so it cannot be the time.",
            name=role_columns["time"].name,
            controls=["time"],
        )


def _check_cases(cases: Cases, target: Column, role_columns: Mapping[str, Column]) -> None:
    """Raise a `UserError` if all the cases have one outcome, or are in one group."""
    # `encode_target` has refused any other constant target, so this one counts events in trials.
    if np.ptp(cases.y) == 0:
        if "non_events" in role_columns:
            zeros = role_columns["non_events"] if cases.y[0] else target
            raise UserError(
                "“{name}” is 0 in every row, so there is nothing to learn.", name=zeros.name
            )
        trials = role_columns["trials"].name
        if cases.y[0]:
            raise UserError(
                "“{target}” counts all of “{trials}” in every row, so there is nothing to learn.",
                target=target.name,
                trials=trials,
            )
        raise UserError(
            "“{target}” counts none of “{trials}” in every row, so there is nothing to learn.",
            target=target.name,
            trials=trials,
        )
    if cases.groups is not None and np.ptp(cases.groups) == 0:
        raise UserError(
            "All the rows are in one group. Choose another group, or none.", controls=["group"]
        )


def _check_magnitude(name: str, values: Array) -> None:
    """Raise a `UserError` if the column called `name` holds numbers too large to fit."""
    if (np.abs(values) > MAX_ABS_VALUE).any():
        raise UserError(
            "“{name}” holds numbers past the limit of {limit:g}.", name=name, limit=MAX_ABS_VALUE
        )


def _describe_exclusions(roles: Roles, settings: ColumnSettings) -> list[Note]:
    """Return one note for each reason why columns were left out, naming those columns."""
    features = set(roles.features)
    names_by_exclusion = defaultdict(list)
    notes = []
    for name, exclusion in roles.exclusions.items():
        if name not in features:
            names_by_exclusion[exclusion].append(name)
        elif exclusion.reason is ExclusionReason.FOLLOW_UP_TIME:
            notes.append(describe_used_follow_up_time(name))
    for exclusion, names in names_by_exclusion.items():
        note = exclusion.note(names)
        # A follow-up time looks like any other feature, so this note goes under the heading.
        # If the user left it out, the note on that choice has the button to undo it.
        is_users_choice = set(names) <= set(settings.excluded)
        if exclusion.reason is ExclusionReason.FOLLOW_UP_TIME and not is_users_choice:
            put_back = put_back_action(names, [*roles.features, *names])
            note = Note.join(note, actions=[put_back], summary=note)
        notes.append(note)
    return notes


def find_usable_rows(
    target: Column,
    features: Sequence[Column],
    role_columns: Mapping[str, Column],
    fill: bool,
    passes_filter: Mask,
) -> tuple[Mask, list[Note]]:
    """Return a mask of the rows that can be fitted, and notes on their missing values.

    A usable row passes the filter, stands for at least one case, and has a target and a value for
    each row role except the group. Unless `fill` is set, it also has a value for every feature.
    """
    _check_not_empty(target, role_columns)
    is_candidate = passes_filter & has_nonzero_amounts(role_columns, target.values)
    if not is_candidate.any():
        raise UserError("No row stands for any case: every count, total, exposure or weight is 0.")

    unfillable = [target, *(column for role, column in role_columns.items() if role != "group")]
    required = unfillable if fill else [*unfillable, *features]
    is_usable, missing_counts = _find_complete_rows(required, is_candidate)
    if not is_usable.any():
        raise UserError(
            "No complete rows are left: values are missing for {columns}. Leave out such "
            "features, or fill missing values.",
            columns=missing_counts,
            controls=["fill"],
        )

    notes = _describe_zero_exposures(role_columns, passes_filter)
    if dropped_count := int(is_candidate.sum() - is_usable.sum()):
        is_usable_if_filled, _ = _find_complete_rows(unfillable, is_candidate)
        notes.append(
            _describe_dropped_rows(
                dropped_count,
                row_count=int(passes_filter.sum()),
                missing_counts=missing_counts,
                would_filling_help=bool(is_usable_if_filled.sum() > is_usable.sum()),
            )
        )
    if fill:
        _, filled_counts = _find_complete_rows(features, is_usable)
        if filled_counts:
            notes.append(_describe_filling(filled_counts))
    return is_usable, notes


def _describe_zero_exposures(role_columns: Mapping[str, Column], among: Mask) -> list[Note]:
    """Return a note on the rows that are left out because their exposure is 0, if there are any."""
    exposure = role_columns.get("exposure")
    if exposure is None or not (count := int(((exposure.values == 0) & among).sum())):
        return []
    template = "{rows:# row is|# rows are} left out, because the exposure “{name}” is 0 there."
    return [Note(template, rows=Count(count), name=exposure.name).as_headline()]


def _check_not_empty(target: Column, role_columns: Mapping[str, Column]) -> None:
    """Raise a `UserError` if the target, or a row role other than the group, has no values."""
    if np.isnan(target.values).all():
        raise UserError("The target “{name}” is empty in every row.", name=target.name)
    for role, column in role_columns.items():
        if role != "group" and np.isnan(column.values).all():
            raise UserError(
                "“{name}” is empty, so it cannot be the {role}.",
                name=column.name,
                role=role_label(role),
                controls=[role],
            )


def _find_complete_rows(columns: Sequence[Column], among: Mask) -> tuple[Mask, Listing]:
    """Return a mask of the rows in `among` that have a value in every one of the columns.

    The second result lists how many values each incomplete column lacks, with the worst first.
    """
    is_complete = among.copy()
    missing_counts = {}
    for column in columns:
        is_missing = np.isnan(column.values) & among
        is_complete &= ~is_missing
        missing_counts[column.name] = int(is_missing.sum())
    worst_first = sorted(missing_counts.items(), key=lambda item: -item[1])
    return is_complete, Listing(
        Note("“{name}” in {count:,}", name=name, count=count)
        for name, count in worst_first
        if count
    )


def _describe_dropped_rows(
    dropped_count: int, row_count: int, missing_counts: Listing, would_filling_help: bool
) -> Note:
    """Return the note on the rows that are left out because they lack a value."""
    summary = Note(
        "{dropped:#|#} of {rows:# row|# rows} {dropped:is|are} left out for missing values.",
        dropped=Count(dropped_count),
        rows=Count(row_count),
    )
    return Note(
        "{dropped:#|#} of {rows:# row|# rows} {dropped:is|are} left out for missing values: "
        "{columns}.",
        dropped=Count(dropped_count),
        rows=Count(row_count),
        columns=missing_counts,
        actions=[FILL_MISSING_VALUES] if would_filling_help else [],
        summary=summary,
    )


def _describe_filling(filled_counts: Listing) -> Note:
    """Return the note on which features have their missing values filled, and with what."""
    return Note(
        "Missing values are filled for {columns}: numbers with the median of the rows fitted, "
        "categories with the level “{level}” where there are enough.",
        columns=filled_counts,
        level=MISSING_LEVEL,
        actions=[Action(Note("Leave those rows out"), {"fill": False})],
        summary=Note("Missing values are filled."),
    )


def extract_features(
    columns: Sequence[Column], is_usable: Mask, references: Mapping[str, str]
) -> tuple[tuple[Feature, ...], Array]:
    """Return a `Feature` for each column, and the matrix of their values in the usable rows.

    `references` gives the reference level that the user chose for some categories, by name.
    """
    features = []
    values = np.empty((int(is_usable.sum()), len(columns)), order="F")
    for index, column in enumerate(columns):
        reference = references.get(column.name)
        feature, values[:, index] = _extract_feature(column.take(is_usable), reference)
        _check_magnitude(column.name, values[:, index])
        features.append(feature)
    return tuple(features), values


def _extract_feature(column: Column, reference: str | None) -> tuple[Feature, Array]:
    """Return one column as a feature and its values.

    A category's missing values become the level "missing", its unused levels are dropped as in R,
    and its `reference` level comes first.
    """
    if column.kind != "category":
        if reference is not None:
            raise UserError(
                "“{name}” holds numbers. Mark it as categories to give it a reference.",
                name=column.name,
            )
        return Feature(column.name, column.kind), column.values

    levels = column.levels
    missing_code = find_missing_level(levels)
    if missing_code is None:
        missing_code = len(levels)
        levels = (*levels, MISSING_LEVEL)
    codes = np.nan_to_num(column.values, nan=missing_code).astype(np.intp)
    used_codes = np.flatnonzero(np.bincount(codes)).tolist()
    used_levels = tuple(levels[code] for code in used_codes)
    if reference is not None and not _is_unused_level(reference, levels, used_levels):
        reference_code = used_codes.pop(find_level(used_levels, reference, column.name))
        used_codes.insert(0, reference_code)
    new_codes = np.zeros(len(levels))
    new_codes[used_codes] = np.arange(len(used_codes))
    feature = Feature(column.name, "category", tuple(levels[code] for code in used_codes))
    return feature, new_codes[codes]


def _is_unused_level(level: str, levels: Sequence[str], used_levels: Sequence[str]) -> bool:
    """Return whether `level` matches one of a column's levels, but none that a usable row has."""
    return not LabelMatcher(used_levels).find(level) and bool(LabelMatcher(levels).find(level))


def _describe_lost_references(
    features: Sequence[Feature], references: Mapping[str, str]
) -> Iterator[Note]:
    """Yield a note for each chosen reference level that no usable row has."""
    for feature in features:
        chosen = references.get(feature.name)
        if chosen is not None and not LabelMatcher(feature.levels).find(chosen):
            yield Note(
                "No usable row has “{chosen}”, so the reference level of “{name}” is “{level}”.",
                chosen=chosen,
                name=feature.name,
                level=feature.levels[0],
            ).as_headline()
