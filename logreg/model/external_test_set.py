"""Read a second file as the test set for a model that is trained on the first file."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logreg.common import progress
from logreg.common.errors import UserError, error_context
from logreg.common.limits import Limits
from logreg.common.notes import Count, Listing, Note
from logreg.common.source import Source
from logreg.data.cases import AMOUNT_ROLES, is_binomial, make_cases
from logreg.data.dataset import Dataset
from logreg.data.guess.duplicates import expected_chance_matches
from logreg.data.roles import Roles
from logreg.data.row_hashes import Hashes, hash_rows
from logreg.data.selection import describe_filter, extract_features, find_usable_rows
from logreg.data.target import Target, encode_new_outcomes
from logreg.encoding.levels import learn_levels, recode_levels
from logreg.formulas.derived_columns import Formulas, apply_formulas
from logreg.model.features import code_for_unseen_level, has_unseen_level, is_unusable_by_formulas
from logreg.reading.arrays import Mask
from logreg.reading.by_schema import read_by_schema
from logreg.reading.categories import OTHER_LEVEL, as_category
from logreg.reading.labels import number_label
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings

MAX_LISTED_LABELS = 4
# If more matches than this are expected by chance, as among a few coarse features, then a row that
# is in both files is no evidence of a copy.
MAX_CHANCE_MATCHES = 0.05


def read_test_set(
    source: Source,
    schema: Schema,
    formulas: Formulas,
    training: Dataset,
    roles: Roles,
    settings: ColumnSettings,
    limits: Limits,
) -> Dataset:
    """Read a file with the schema and the formulas of the training file, and return its test set.

    Rows that the model could not score are left out, with notes that say so.
    """
    amount_columns = [name for role, name in roles.row_roles.items() if role in AMOUNT_ROLES]
    required = [roles.target, *roles.features, *amount_columns]
    wanted = [*required, roles.row_roles["group"]] if "group" in roles.row_roles else required
    formulas = formulas.restricted_to(wanted)
    required_inputs = formulas.source_columns([*required, *formulas.filter_columns])
    column_formats = {
        name: schema.column_formats[name]
        for name in (*required_inputs, *formulas.source_columns(wanted))
    }
    formula_inputs = {
        name: column_formats[name] for name in formulas.source_columns(formulas.trees)
    }
    context = Note("The test file cannot be used.", controls=["test_file"])
    with error_context(context), source.open() as stream:
        table = read_by_schema(
            stream, column_formats, required_inputs, limits, progress.report_fraction
        )
        table = _drop_rows_unusable_by_formulas(table, formula_inputs)
        table = apply_formulas(table, formulas, settings, limits)
        return _build_test_set(table, training, roles, settings)


def _drop_rows_unusable_by_formulas(
    table: Table, formula_inputs: Mapping[str, ColumnFormat]
) -> Table:
    """Drop the rows that would give a formula a level that it was not written for."""
    is_usable = np.ones(table.row_count, bool)
    notes = list(table.notes)
    for column in table.columns:
        if column.name not in formula_inputs or not column.levels:
            continue
        is_unusable = is_unusable_by_formulas(column.values, formula_inputs[column.name])
        if is_unusable.any():
            notes.append(_describe_unseen_levels(column, is_unusable, is_scored_as_other=False))
            is_usable &= ~is_unusable
    columns = tuple(column.take(is_usable) for column in table.columns)
    return replace(table, columns=columns, lines=table.lines[is_usable], notes=tuple(notes))


def _build_test_set(
    table: Table, training: Dataset, roles: Roles, settings: ColumnSettings
) -> Dataset:
    """Return the rows of the test table that a model fitted to `training` can score."""
    # Time is only used to split rows, which having a second file has already done.
    role_columns = {
        role: table.column(name)
        for role, name in roles.row_roles.items()
        if role != "time" and name in table.names
    }
    notes = list(table.notes)
    if filter_note := describe_filter(table, settings.where):
        notes.append(filter_note)

    target = table.column(roles.target)
    if not is_binomial(role_columns):
        target, target_notes = _encode_target(target, training.target, table.passes_filter)
        notes += target_notes
    feature_columns = [table.column(name) for name in roles.features]
    is_usable, missing_value_notes = find_usable_rows(
        target, feature_columns, role_columns, settings.fill, table.passes_filter
    )
    is_usable, level_notes = _exclude_unseen_levels(feature_columns, is_usable, training, settings)
    notes += [*missing_value_notes, *level_notes]
    if not is_usable.any():
        explanation = Note.join(Note("None of its rows can be scored."), *notes)
        raise UserError("{explanation}", explanation=explanation)  # without the notes' controls

    lines = table.lines[is_usable]
    role_columns = {role: column.take(is_usable) for role, column in role_columns.items()}
    cases = make_cases(
        target.values[is_usable], role_columns, lines, training.target.proportion_scale
    )
    features, values = extract_features(feature_columns, is_usable, {})
    test = Dataset(training.target, features, values, lines, cases, table.row_count)
    notes = [Note("In the test file: {note}", note=note, controls=note.controls) for note in notes]
    if overlap_note := _describe_overlap(training, test, role_columns.get("group")):
        notes.append(overlap_note)
    return test.with_notes(notes)


def _encode_target(
    column: Column, target: Target, passes_filter: Mask
) -> tuple[Column, list[Note]]:
    """Encode the outcomes as training did, taking a new class or an invalid count as missing."""
    outcomes = encode_new_outcomes(target, column)
    encoded = replace(column, values=outcomes)
    is_unknown = np.isnan(outcomes) & ~np.isnan(column.values) & passes_filter
    if not is_unknown.any():
        return encoded, []
    if target.family.predicts_counts:
        cause = Note(
            "A count must be a whole number from 0 up, but “{column}” has {values}.",
            column=column.name,
            values=Listing(
                map(number_label, np.unique(column.values[is_unknown])), MAX_LISTED_LABELS
            ),
        )
    else:
        cause = Note(
            "Training has no {labels} in “{column}”, only {classes}.",
            labels=_list_labels(as_category(column), is_unknown),
            column=column.name,
            classes=Listing.quoted(target.classes, MAX_LISTED_LABELS),
        )
    if np.isnan(outcomes).all():
        raise UserError(cause)
    effect = Note(
        "It is taken as missing in {rows:# row|# rows}.", rows=Count(int(is_unknown.sum()))
    )
    return encoded, [Note.join(cause, effect)]


def _exclude_unseen_levels(
    feature_columns: list[Column], is_usable: Mask, training: Dataset, settings: ColumnSettings
) -> tuple[Mask, list[Note]]:
    """Return `is_usable` without the rows that have a level which the model cannot score."""
    pooled_features = learn_levels(training, settings).features
    notes = []
    for column, seen, pooled in zip(
        feature_columns, training.features, pooled_features, strict=True
    ):
        is_unseen = is_usable & has_unseen_level(column, seen.levels)
        if not is_unseen.any():
            continue
        is_scored_as_other = not np.isnan(code_for_unseen_level(pooled))
        if not is_scored_as_other:
            is_usable = is_usable & ~is_unseen
        notes.append(_describe_unseen_levels(column, is_unseen, is_scored_as_other))
    return is_usable, notes


def _describe_unseen_levels(column: Column, rows: Mask, is_scored_as_other: bool) -> Note:
    """Return the note on what becomes of these rows, whose levels training did not have."""
    if is_scored_as_other:
        template = (
            "Training has no {labels} in “{column}”: {rows:# row|# rows} scored as “{other}”."
        )
    else:
        template = "Training has no {labels} in “{column}”: {rows:# row|# rows} left out."
    return Note(
        template,
        labels=_list_labels(column, rows),
        column=column.name,
        rows=Count(int(rows.sum())),
        other=OTHER_LEVEL,
    )


def _list_labels(column: Column, rows: Mask) -> Listing:
    """List the distinct levels that a category has in these rows."""
    labels = (column.levels[int(code)] for code in np.unique(column.values[rows]))
    return Listing.quoted(labels, MAX_LISTED_LABELS)


def _describe_overlap(training: Dataset, test: Dataset, group: Column | None) -> Note | None:
    """Return a warning if test rows share a group with training rows, or are copies of them."""
    if training.group_values is None:
        overlap = _count_copied_rows(training, test)
        template = (
            "{overlap:#|#} of the test file's {rows:# row|# rows} {overlap:has|have} a copy among "
            "the training rows, so the test figures may flatter the model."
        )
    else:
        test_groups = np.empty(0) if group is None else group.values
        overlap = int(np.isin(test_groups, training.group_values).sum())
        template = (
            "{overlap:#|#} of the test file's {rows:# row|# rows} {overlap:has|have} a “{group}” "
            "that is also among the training rows, so the test figures may flatter the model."
        )
    if not overlap:
        return None
    rows = Count(len(test.row_lines))
    group_name = None if group is None else group.name
    return Note(template, overlap=Count(overlap), rows=rows, group=group_name).as_headline()


def _count_copied_rows(training: Dataset, test: Dataset) -> int:
    """Count the test rows that equal a training row, or return 0 if chance would explain that."""
    if training.cases.groups is None:
        return 0
    if expected_chance_matches([*training.values.T, training.y]) > MAX_CHANCE_MATCHES:
        return 0

    def hash_dataset(dataset: Dataset) -> Hashes:
        return hash_rows([*recode_levels(dataset, training.features, None).T, dataset.y])

    return int(np.isin(hash_dataset(test), hash_dataset(training)).sum())
