from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from logreg.common.errors import UserError
from logreg.common.formatting import counted, listed, quote_excerpt, quoted
from logreg.common.notes import Action, Note
from logreg.core import Array
from logreg.data.cases import Cases, has_nonzero_amounts, make_cases
from logreg.data.dataset import Dataset
from logreg.data.feature import MAX_ABS_VALUE, Feature
from logreg.data.guess.leakage import find_leaks
from logreg.data.roles import FILL_MISSING_VALUES, Roles
from logreg.data.target import Target, encode_events_target, encode_target, find_level
from logreg.formulas.derived_columns import Formulas
from logreg.reading.arrays import Mask
from logreg.reading.categories import MISSING_LEVEL, find_missing_level
from logreg.reading.labels import LabelMatcher
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings


def build_dataset(
    table: Table, roles: Roles, settings: ColumnSettings, formulas: Formulas
) -> Dataset:
    for name in (*dict(settings.references), *settings.unpooled, *settings.excluded):
        table.column(name)
    target, special = table.column(roles.target), roles.row_role_columns(table)
    columns = [table.column(name) for name in roles.features]
    _check_roles(target, columns, special)
    decisions = [*map(Note.verbatim, table.notes), *roles.notes]
    if on_filter := describe_filter(table, settings.where):
        decisions.append(
            Note.join(
                Note.verbatim(on_filter),
                actions=(Action(Note("Use all rows"), {"where": None}),),
                summary=Note.verbatim(on_filter),
            )
        )
    left_out = _left_out_notes(roles)
    if not columns:
        problem = f"There is no usable feature to predict “{target.name}” from."
        raise UserError(" ".join([problem, *left_out, "Choose at least one."]))
    usable, on_gaps = find_usable_rows(target, columns, special, settings.fill, table.passes_filter)

    lines = table.lines[usable]
    encode = encode_events_target if "trials" in special else encode_target
    described, outcomes, on_target = encode(target, usable, settings)
    cases = make_cases(outcomes, {role: each.take(usable) for role, each in special.items()}, lines)
    if roles.duplicate_groups is not None:
        cases = replace(cases, groups=roles.duplicate_groups[usable])
    _check_cases(cases, target, special)

    features, values = extract_features(columns, usable, dict(settings.references))
    if np.abs(outcomes).max() > MAX_ABS_VALUE:
        raise UserError(f"“{target.name}” holds numbers past the limit of {MAX_ABS_VALUE:g}.")
    decisions += [*map(Note.verbatim, left_out), *on_gaps, *map(Note.verbatim, on_target)]
    decisions += _on_references(features, dict(settings.references))
    decisions += _leaks(features, values, cases, described)
    return Dataset(
        described, features, values, lines, cases, table.row_count, cases, tuple(decisions),
        np.unique(special["group"].values[usable]) if "group" in special else None,
        filter_note=on_filter, formulas=formulas,
    )  # fmt: skip


def describe_filter(table: Table, where: str | None) -> str:
    if not where or table.filter_values is None:
        return ""
    if not (kept := int(table.passes_filter.sum())):
        raise UserError(f"The filter {quote_excerpt(where)} keeps no row.", "where")
    rows = f"{table.row_count - kept:,} of {counted(table.row_count, 'row')}"
    if gaps := int(np.isnan(table.filter_values).sum()):
        rows += f", {gaps:,} of them for a missing value"
    return f"The filter {quote_excerpt(where)} leaves out {rows}."


def _check_roles(target: Column, features: list[Column], special: Mapping[str, Column]) -> None:
    if target in features:
        raise UserError(f"“{target.name}” is the target, so it cannot be a feature too.")
    roles = {target: "target"}
    for role, column in special.items():
        if roles.setdefault(column, role) != role:
            raise UserError(
                f"“{column.name}” is the {roles[column]}, so it cannot also be the {role}.", role
            )
    for column in (*roles, *features):
        if column.unusable_note:
            raise UserError(column.unusable_note)
    if "time" in special and special["time"].kind == "category":
        raise UserError(
            f"“{special['time'].name}” holds neither dates nor numbers, so it cannot be the time.",
            "time",
        )


def _check_cases(cases: Cases, target: Column, special: Mapping[str, Column]) -> None:
    if np.ptp(cases.y) == 0:
        amount = "all" if cases.y[0] else "none"
        raise UserError(
            f"“{target.name}” counts {amount} of “{special['trials'].name}” in every row, so there "
            "is nothing to learn."
        )
    if cases.groups is not None and np.ptp(cases.groups) == 0:
        raise UserError("All the rows are in one group. Choose another group, or none.", "group")


def _left_out_notes(roles: Roles) -> list[str]:
    by_reason, used = defaultdict(list), set(roles.features)
    for name, reason in roles.exclusions.items():
        if name not in used:
            by_reason[reason].append(name)
    return [
        f"“{names[0]}” is left out: {reason}."
        if len(names) == 1
        else f"{quoted(names, most=20)} are left out, each because {reason}."
        for reason, names in by_reason.items()
    ]


def find_usable_rows(
    target: Column,
    features: Sequence[Column],
    special: Mapping[str, Column],
    fill: bool,
    in_use: Mask,
) -> tuple[Mask, list[Note]]:
    if np.isnan(target.values).all():
        raise UserError(f"The target “{target.name}” is empty in every row.")
    for role, column in special.items():
        if role != "group" and np.isnan(column.values).all():
            raise UserError(f"“{column.name}” is empty, so it cannot be the {role}.", role)
    present = in_use & has_nonzero_amounts(special, len(target.values))
    if not present.any():
        raise UserError("No row stands for any case: every count, total or weight is 0.")

    def gaps(columns: Sequence[Column], among: Mask) -> tuple[Mask, str]:
        complete, counts = among.copy(), {}
        for column in columns:
            missing = np.isnan(column.values) & among
            complete &= ~missing
            counts[column.name] = int(missing.sum())
        worst_first = sorted(counts.items(), key=lambda item: -item[1])
        return complete, listed(f"“{name}” in {size:,}" for name, size in worst_first if size)

    needed = [target, *(column for role, column in special.items() if role != "group")]
    usable, tally = gaps(needed if fill else [*needed, *features], present)
    if not usable.any():
        raise UserError(
            f"No complete rows are left: values are missing for {tally}. Leave out such "
            "features, or fill missing values.",
            "fill",
        )
    decisions = []
    if dropped := int(present.sum() - usable.sum()):
        rows = (
            f"{dropped:,} of {counted(int(in_use.sum()), 'row')} {'is' if dropped == 1 else 'are'}"
        )
        brief = f"{rows} left out for missing values"
        offers = (FILL_MISSING_VALUES,) if gaps(needed, present)[0].sum() > usable.sum() else ()
        decisions.append(
            Note.join(
                Note.verbatim(f"{brief}: {tally}."),
                actions=offers,
                summary=Note.verbatim(f"{brief}."),
            )
        )
    if fill and (tally := gaps(features, usable)[1]):
        note = (
            f"Missing values are filled for {tally}: numbers with the median of the rows fitted, "
            f"categories with the level “{MISSING_LEVEL}” where there are enough."
        )
        undo = Action(Note("Leave those rows out"), {"fill": False})
        decisions.append(
            Note.join(
                Note.verbatim(note), actions=(undo,), summary=Note("Missing values are filled.")
            )
        )
    return usable, decisions


def extract_features(
    columns: Sequence[Column], usable: Mask, references: Mapping[str, str]
) -> tuple[tuple[Feature, ...], Array]:
    values, features = np.empty((int(usable.sum()), len(columns)), order="F"), []
    for at, column in enumerate(columns):
        feature, values[:, at] = _feature(column.take(usable), references.get(column.name))
        features.append(feature)
        if (np.abs(values[:, at]) > MAX_ABS_VALUE).any():
            raise UserError(f"“{column.name}” holds numbers past the limit of {MAX_ABS_VALUE:g}.")
    return tuple(features), values


def _feature(column: Column, reference: str | None) -> tuple[Feature, Array]:
    name = column.name
    if column.kind != "category":
        if reference is not None:
            raise UserError(
                f"“{name}” holds numbers. Mark it as categories to give it a reference."
            )
        return Feature(name, column.kind), column.values

    levels = column.levels
    if (gap := find_missing_level(levels)) is None:
        levels, gap = (*levels, MISSING_LEVEL), len(levels)
    codes = np.nan_to_num(column.values, nan=gap).astype(np.intp)
    order = np.flatnonzero(np.bincount(codes)).tolist()  # as in R, unused levels go
    used = tuple(levels[at] for at in order)
    if reference is not None and not _has_vanished(reference, levels, used):
        order.insert(0, order.pop(find_level(used, reference, name)))
    positions = np.zeros(len(levels))
    positions[order] = np.arange(len(order))
    return Feature(name, "category", tuple(levels[at] for at in order)), positions[codes]


def _has_vanished(level: str, levels: Sequence[str], used: Sequence[str]) -> bool:
    return not LabelMatcher(used).find(level) and bool(LabelMatcher(levels).find(level))


def _on_references(features: Sequence[Feature], chosen: Mapping[str, str]) -> Iterator[Note]:
    for each in features:
        if each.name in chosen and not LabelMatcher(each.levels).find(chosen[each.name]):
            said = (
                f"No usable row has “{chosen[each.name]}”, so the reference level of "
                f"“{each.name}” is “{each.levels[0]}”."
            )
            yield Note.join(Note.verbatim(said), summary=Note.verbatim(said))


def _leaks(
    features: tuple[Feature, ...], values: Array, cases: Cases, target: Target
) -> Iterator[Note]:
    names, is_category = [each.name for each in features], [bool(f.levels) for f in features]
    giveaways, dominant = find_leaks(values, is_category, cases, target.family.has_classes)
    suspects = [names[at] for at in giveaways or dominant]
    if not suspects:
        return
    is_one = len(suspects) == 1
    if giveaways:
        does = f"{'gives' if is_one else 'each give'} the target away alone"
    else:
        does = f"{'alone accounts' if is_one else 'each account'} for most of the fit"
    offer = Action(Note.verbatim(f"Leave {'it' if is_one else 'them'} out"), {"excluded": suspects})
    yield Note.join(
        Note.verbatim(
            f"{quoted(suspects)} {does}, which may be a leak. Leave out whatever is not known at "
            "prediction time."
        ),
        actions=(offer,) if len(suspects) < len(names) else (),
        summary=Note.verbatim(f"{quoted(suspects, 3)} {does}: a possible leak."),
    )
