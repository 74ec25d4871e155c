"""The test rows of a second file, as cases that a fit to the first can be judged on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logreg.common import progress
from logreg.common.errors import UserError, error_context
from logreg.common.formatting import Remark, counted, quoted
from logreg.common.limits import Limits
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.data.cases import AMOUNT_ROLES, make_cases
from logreg.data.dataset import Dataset
from logreg.data.feature import accepts_unseen_levels
from logreg.data.guess.duplicates import expected_chance_matches
from logreg.data.roles import Roles
from logreg.data.row_hashes import hash_rows
from logreg.data.selection import describe_filter, extract_features, find_usable_rows
from logreg.data.target import encode_new_outcomes
from logreg.encoding.levels import learn_levels, recode_levels
from logreg.formulas.derived_columns import Formulas, apply_formulas
from logreg.reading.by_schema import read_by_schema
from logreg.reading.categories import OTHER_LEVEL, as_category
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings


def required_test_columns(roles: Roles) -> list[str]:
    amounts = (name for role, name in roles.row_roles.items() if role in AMOUNT_ROLES)
    return [roles.target, *roles.features, *amounts]


def drop_unseen_levels(table: Table, sources: Mapping[str, ColumnFormat]) -> Table:
    """Without the rows that would bring a formula a level which it was not written for."""
    known, notes = np.ones(table.row_count, bool), list(table.notes)
    for column in table.columns:
        if (
            (reading := sources.get(column.name))
            and column.levels
            and not accepts_unseen_levels(reading)
        ):
            if (unseen := column.values >= len(reading.levels)).any():
                notes.append(
                    f"{_unseen(column, unseen)}: {counted(int(unseen.sum()), 'row')} left out."
                )
            known &= ~unseen
    columns = tuple(each.take(known) for each in table.columns)
    return replace(table, columns=columns, lines=table.lines[known], notes=tuple(notes))


def select_test_rows(
    table: Table, training: Dataset, roles: Roles, settings: ColumnSettings
) -> Dataset:
    # Time only divides rows, and the second file has done that.
    named = {role: name for role, name in roles.row_roles.items() if role != "time"}
    special = {role: table.column(name) for role, name in named.items() if name in table.names}
    target, notes = table.column(roles.target), list(table.notes)
    notes += filter(None, [describe_filter(table, settings.where)])
    if "trials" not in special:
        outcomes = encode_new_outcomes(training.target, target)
        if (unknown := np.isnan(outcomes) & ~np.isnan(target.values) & table.passes_filter).any():
            classes = quoted(training.target.classes, 4)
            said = f"{_unseen(as_category(target), unknown)}, only {classes}"
            if np.isnan(outcomes).all():
                raise UserError(f"{said}.")
            notes.append(f"{said}. It is taken as missing in {counted(int(unknown.sum()), 'row')}.")
        target = replace(target, values=outcomes)
    columns = [table.column(name) for name in roles.features]
    usable, on_gaps = find_usable_rows(target, columns, special, settings.fill, table.passes_filter)
    notes += on_gaps

    learned = learn_levels(training, settings)[0]
    for column, seen, kept in zip(columns, training.features, learned, strict=True):
        new = np.flatnonzero(~np.isin(column.levels, seen.levels))
        if not (unseen := usable & np.isin(column.values, new)).any():
            continue
        fate = f"scored as “{OTHER_LEVEL}”" if OTHER_LEVEL in kept.levels else "left out"
        usable &= ~unseen | (OTHER_LEVEL in kept.levels)
        rows = counted(int(unseen.sum()), "row")
        notes.append(f"{_unseen(column, unseen)}: {rows} {fate}.")
    if not usable.any():
        raise UserError(" ".join(["None of its rows can be scored.", *notes]))

    lines, special = table.lines[usable], {r: each.take(usable) for r, each in special.items()}
    cases = make_cases(target.values[usable], special, lines)
    test = Dataset(
        training.target, *extract_features(columns, usable, {}), lines, cases, table.row_count
    )
    decisions = [Note.verbatim("In the test file: " + note) for note in notes]
    if shared := _shared_rows(training, test, special.get("group")):
        what = f"a “{named['group']}” that is also among" if "group" in named else "a copy among"
        said = (
            f"{shared:,} of the test file's {counted(len(lines), 'row')} "
            f"{'has' if shared == 1 else 'have'} {what} the training rows, so the test figures may "
            "flatter the model."
        )
        decisions.append(Note.join(Note.verbatim(said), summary=Note.verbatim(said)))
    return replace(test, decisions=tuple(decisions))


def _unseen(column: Column, rows: np.ndarray) -> str:
    labels = quoted((column.levels[int(at)] for at in np.unique(column.values[rows])), 4)
    return f"Training has no {labels} in “{column.name}”"


def _shared_rows(training: Dataset, test: Dataset, group: Column | None) -> int:
    if training.group_values is not None:
        return 0 if group is None else int(np.isin(group.values, training.group_values).sum())
    # Among a few features, rows are alike by chance.
    if (
        training.cases.groups is None
        or expected_chance_matches([*training.values.T, training.y]) > 0.05
    ):
        return 0
    ours, theirs = (
        hash_rows([*recode_levels(each, training.features, None).T, each.y])
        for each in (training, test)
    )
    return int(np.isin(theirs, ours).sum())


def read_test_set(
    source: Source,
    schema: Schema,
    formulas: Formulas,
    training: Dataset,
    roles: Roles,
    settings: ColumnSettings,
    limits: Limits,
) -> Dataset:
    wanted = [*required_test_columns(roles), *filter(None, [roles.row_roles.get("group")])]
    formulas = formulas.restricted_to(wanted)
    needed = formulas.source_columns([*required_test_columns(roles), *formulas.filter_columns])
    readings = {
        name: schema.column_formats[name] for name in (*needed, *formulas.source_columns(wanted))
    }
    sources = {name: readings[name] for name in formulas.source_columns(formulas.trees)}
    with (
        error_context(Remark("The test file cannot be used.", "test_file")),
        source.open() as stream,
    ):
        table = read_by_schema(stream, readings, needed, limits, progress.report_fraction)
        table = apply_formulas(drop_unseen_levels(table, sources), formulas, settings, limits)
        return select_test_rows(table, training, roles, settings)
