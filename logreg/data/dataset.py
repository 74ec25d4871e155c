"""The usable rows of a table: its features as numbers, and the cases that they describe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from logreg.core import Array
from logreg.data.cases import Cases, Rows, cases_of, stands_for_cases
from logreg.data.derived import Formulas
from logreg.data.feature import LARGEST_VALUE, MISSING_LEVEL, Feature, find_gap
from logreg.data.giveaway import find_leaks
from logreg.data.roles import FILL, Roles
from logreg.data.target import Target, encode_target, events_target, find_level
from logreg.errors import UserError
from logreg.notes import Action, Note
from logreg.reading.arrays import Mask
from logreg.reading.labels import Likeness
from logreg.reading.table import Column, Table
from logreg.settings import ColumnSettings
from logreg.wording import counted, excerpt, listed, quoted


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the usable cases of a file, or some of them, such as those for training."""

    target: Target
    features: tuple[Feature, ...]
    # A line for each usable row of the file. Numbers, or positions in the levels; NaN is to fill.
    row_values: Array
    row_lines: NDArray[np.int64]
    cases: Cases
    rows_read: int = 0
    file_cases: Cases | None = None  # all that are usable
    decisions: tuple[Note, ...] = ()  # the table's notes too
    group_values: Array | None = None  # the values of the column of groups
    edited_rows: Rows = field(default_factory=lambda: np.arange(0))  # moved or added by hand
    edit_note: str = ""
    filter_note: str = ""
    formulas: Formulas = field(default_factory=Formulas)

    @property
    def values(self) -> Array:
        """(entries, features). Unless it is all that is stored, each call makes a copy."""
        rows = self.cases.rows
        if len(rows) == len(self.row_values) and (np.diff(rows) == 1).all():
            return self.row_values
        # Along the transpose, so that each feature's values stay side by side in memory.
        return self.row_values.T.take(rows, axis=1).T

    def column(self, at: int) -> Array:
        return self.row_values[:, at].take(self.cases.rows)

    @property
    def y(self) -> Array:
        return self.cases.y

    @property
    def lines(self) -> NDArray[np.int64]:
        """Each entry's line in the file. Points added by hand count down from -1."""
        return self.row_lines[self.cases.rows]

    @property
    def line_labels(self) -> NDArray[Any]:
        lines = self.lines
        return np.where(lines < 0, "added", lines.astype(str)) if (lines < 0).any() else lines

    @property
    def notes(self) -> list[Note]:
        return list(self.decisions)

    def with_cases(self, cases: Cases) -> "Dataset":
        return replace(self, cases=cases)

    def take(self, entries: Rows) -> "Dataset":
        return self.with_cases(self.cases.take(entries))


def select(table: Table, roles: Roles, settings: ColumnSettings, formulas: Formulas) -> Dataset:
    for name in (*dict(settings.references), *settings.unpooled, *settings.excluded):
        table.column(name)
    target, special = table.column(roles.target), roles.row_role_columns(table)
    columns = [table.column(name) for name in roles.features]
    _check_roles(target, columns, special)
    decisions = [*map(Note.verbatim, table.notes), *roles.notes]
    if on_filter := filter_note(table, settings.where):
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
    usable, on_gaps = usable_rows(target, columns, special, settings.fill, table.passes_filter)

    lines = table.lines[usable]
    encode = events_target if "trials" in special else encode_target
    described, outcomes, on_target = encode(target, usable, settings)
    cases = cases_of(outcomes, {role: each.take(usable) for role, each in special.items()}, lines)
    if roles.duplicate_groups is not None:
        cases = replace(cases, groups=roles.duplicate_groups[usable])
    _check_cases(cases, target, special)

    features, values = feature_values(columns, usable, dict(settings.references))
    if np.abs(outcomes).max() > LARGEST_VALUE:
        raise UserError(f"“{target.name}” holds numbers past the limit of {LARGEST_VALUE:g}.")
    decisions += [*map(Note.verbatim, left_out), *on_gaps, *map(Note.verbatim, on_target)]
    decisions += _on_references(features, dict(settings.references))
    decisions += _leaks(features, values, cases, described)
    return Dataset(
        described, features, values, lines, cases, table.row_count, cases, tuple(decisions),
        np.unique(special["group"].values[usable]) if "group" in special else None,
        filter_note=on_filter, formulas=formulas,
    )  # fmt: skip


def filter_note(table: Table, where: str | None) -> str:
    if not where or table.filter_values is None:
        return ""
    if not (kept := int(table.passes_filter.sum())):
        raise UserError(f"The filter {excerpt(where)} keeps no row.", "where")
    rows = f"{table.row_count - kept:,} of {counted(table.row_count, 'row')}"
    if gaps := int(np.isnan(table.filter_values).sum()):
        rows += f", {gaps:,} of them for a missing value"
    return f"The filter {excerpt(where)} leaves out {rows}."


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


def usable_rows(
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
    present = in_use & stands_for_cases(special, len(target.values))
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
        offers = (FILL,) if gaps(needed, present)[0].sum() > usable.sum() else ()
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


def feature_values(
    columns: Sequence[Column], usable: Mask, references: Mapping[str, str]
) -> tuple[tuple[Feature, ...], Array]:
    values, features = np.empty((int(usable.sum()), len(columns)), order="F"), []
    for at, column in enumerate(columns):
        feature, values[:, at] = _feature(column.take(usable), references.get(column.name))
        features.append(feature)
        if (np.abs(values[:, at]) > LARGEST_VALUE).any():
            raise UserError(f"“{column.name}” holds numbers past the limit of {LARGEST_VALUE:g}.")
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
    if (gap := find_gap(levels)) is None:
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
    return not Likeness(used).find(level) and bool(Likeness(levels).find(level))


def _on_references(features: Sequence[Feature], chosen: Mapping[str, str]) -> Iterator[Note]:
    for each in features:
        if each.name in chosen and not Likeness(each.levels).find(chosen[each.name]):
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
