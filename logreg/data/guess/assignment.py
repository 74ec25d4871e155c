from collections.abc import Mapping, Sequence

import numpy as np

from logreg.common.formatting import Remark, counted, listed, on_lines, quoted
from logreg.common.notes import Action, Note
from logreg.data.cases import AMOUNT_ROLES, has_nonzero_amounts
from logreg.data.guess import roles as hints
from logreg.data.guess.duplicates import find_duplicates
from logreg.data.guess.target import rank_targets
from logreg.data.roles import FILL_MISSING_VALUES, Roles
from logreg.data.row_hashes import has_repeats, hash_rows
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.formulas.tokens import column_names_in_formula
from logreg.reading.arrays import Mask
from logreg.reading.guess.poor_features import IDENTIFIER, ROW_NUMBERS
from logreg.reading.table import Column, Table
from logreg.settings import ROW_ROLES, ColumnSettings

LEAST_KEPT = 3 / 4
OTHER_TARGETS = 3
INDEPENDENT = Action(Note("Take each row as one case"), {"independent": True})


def assign_roles(table: Table, settings: ColumnSettings) -> Roles:
    """It refuses only unknown names, so that the controls which mend other faults can be shown."""
    free, names = _unassigned(table, settings), target_candidates(table, settings)
    roles, target = Roles(names[0], _chosen(settings)), table.column(names[0])
    _add_counts(roles, table, free, settings)
    if not settings.target:
        others = [name for name in names[1:] if name != roles.row_roles.get("trials")]
        offers = tuple(
            Action(Note(""), {"target": name}, column=name) for name in others[:OTHER_TARGETS]
        )
        brief = "The target was guessed." + " Or predict:" * bool(offers)
        note = f"The target was guessed to be “{target.name}”."
        roles.notes.insert(
            0, Note.join(Note.verbatim(note), actions=offers, summary=Note.verbatim(brief))
        )
    _add_groups(roles, table, free, settings)
    _describe_choices(roles, table, settings)
    _add_features(roles, table, settings)
    return roles


def target_candidates(table: Table, settings: ColumnSettings) -> list[str]:
    """The target, and if it is a guess, the next likeliest columns."""
    if settings.target:
        return [settings.target]
    names = rank_targets(
        _unassigned(table, settings) or _own(table, settings), _chosen(settings).values()
    )
    fit = [name for name in names if name not in settings.excluded]
    if settings.trials:  # in most rows only: a slip is to be reported, and not to change the guess
        total = table.column(settings.trials)
        fit = [name for name in fit if hints.share_within(total, table.column(name)) > 0.5]
    return fit or names


def _chosen(settings: ColumnSettings) -> dict[str, str]:
    return {role: name for role in ROW_ROLES if (name := getattr(settings, role)) is not None}


def _own(table: Table, settings: ColumnSettings) -> Sequence[Column]:
    """The file's columns alone are evidence, so that a new one changes no guess."""
    return table.columns[: len(table.columns) - len(settings.derive)]


def _unassigned(table: Table, settings: ColumnSettings) -> list[Column]:
    """With a group, a time and columns left out: they still show what the file's rows are."""
    taken = {name for role, name in _chosen(settings).items() if role in AMOUNT_ROLES}
    return [each for each in _own(table, settings) if each.name not in taken]


def _is_free(column: Column, roles: Roles, settings: ColumnSettings) -> bool:
    return column.name not in (roles.target, *roles.row_roles.values(), *(settings.features or ()))


def _add_counts(roles: Roles, table: Table, free: list[Column], settings: ColumnSettings) -> None:
    if settings.independent or roles.row_roles.keys() & {"count", "trials"}:
        return
    may_be_events = settings.task in (None, "logistic") and settings.positive is None
    target, count = table.column(roles.target), hints.find_count(free)
    trials = hints.find_trials(free, target) if may_be_events else None

    def is_available(column: Column) -> bool:
        return column.name not in settings.excluded and _is_free(column, roles, settings)

    # A number that is crossed with the other columns is a code for an outcome, and counts nothing.
    is_asked = settings.target and not (trials and trials.is_clear)
    is_code = count and (
        hints.has_classes(target) or count.is_full or (is_asked and count.divides_by(target))
    )
    if count and is_code and is_available(count.column):
        if count.is_clear:
            roles.row_roles["count"] = count.column.name
        else:
            said = f"Each row may stand for “{count.column.name}” cases."
            roles.notes.append(_suggestion(said, "count", count.column))
    if trials and is_available(trials.column):
        if trials.is_clear:
            roles.row_roles["trials"] = trials.column.name
        else:
            roles.notes.append(_on_doubtful_total(table, target, trials.column))


def _on_doubtful_total(table: Table, target: Column, total: Column) -> Note:
    said = f"“{target.name}” may count events out of “{total.name}”."
    if not len(slips := table.lines[target.values > total.values]):
        return _suggestion(said, "trials", total)
    said += f" It is not fitted so, as it is the larger on {on_lines(slips)}."
    return Note.join(Note.verbatim(said), summary=Note.verbatim(said))


def _suggestion(said: str, role: str, column: Column) -> Note:
    offer = Action(Note("Fit it so"), {role: column.name})
    return Note.join(
        Note.verbatim(Remark(f"{said} If so, make that the {role}.", role)),
        actions=(offer,),
        summary=Note.verbatim(said),
    )


def _add_groups(roles: Roles, table: Table, free: list[Column], settings: ColumnSettings) -> None:
    if "group" in roles.row_roles or (settings.independent and not settings.group_copies):
        return
    subject = hints.find_subject([each for each in free if _is_free(each, roles, settings)])
    if subject and not settings.group_copies:
        column, is_clear = subject
        if is_clear:
            roles.row_roles["group"] = column.name
            return
        roles.notes.append(
            Note.join(
                Note.verbatim(
                    Remark(
                        f"Some values of “{column.name}” come in several rows, which are taken as "
                        "independent. If such rows belong together, make it the group.",
                        "group",
                    )
                ),
                actions=(
                    Action(Note("make it the group"), {"group": column.name}, column=column.name),
                ),
            )
        )
    compared = [each.values for each in _own(table, settings) if not _is_numbering(each)]
    is_tally = roles.row_roles.keys() & {"count", "trials"}
    copies = (
        find_duplicates(compared) if compared and (settings.group_copies or not is_tally) else None
    )
    if copies is None:
        return
    found = f"{copies.count:,} of {counted(table.row_count, 'row')} "
    found += "is an exact copy of another" if copies.count == 1 else "are exact copies of others"
    found += " but for their numbering" * (len(compared) < len(_own(table, settings)))
    if copies.are_many or settings.group_copies:
        roles.duplicate_groups = copies.originals
        why, undo = ", more than chance explains", INDEPENDENT
        if settings.group_copies:
            why, undo = "", Action(Note("Part the copies"), {"group_copies": False})
        note = f"{found}{why}. A row and its copies form a group. {_on_groups(roles)}"
        note += _undone_by(undo)
        roles.notes.append(
            Note.join(
                Note.verbatim(note),
                actions=(undo,),
                summary=Note.verbatim(f"{found}, and are grouped with them."),
            )
        )
    elif copies.are_unexplained:
        note = Remark(
            f"{found}, and each counts as a case of its own. If they were copied by mistake, "
            "group them.",
            "group_copies",
        )
        offer = Action(Note("Group the copies"), {"group_copies": True})
        roles.notes.append(Note.join(Note.verbatim(note), actions=(offer,)))


def _is_numbering(column: Column) -> bool:
    """Rows may well have been numbered after they were copied."""
    if column.exclusion == IDENTIFIER:
        return not has_repeats(hash_rows([column.values]))
    return column.exclusion == ROW_NUMBERS


def _on_groups(roles: Roles) -> str:
    if "time" in roles.row_roles:
        return "Standard errors are clustered by group; time alone decides the split and the folds."
    return "Standard errors are clustered by group, and a random split or fold keeps a group whole."


def _undone_by(offer: Action) -> str:
    undo = Remark(" Each row can be taken as one independent case.", "independent")
    return undo if offer is INDEPENDENT else ""


def _describe_choices(roles: Roles, table: Table, settings: ColumnSettings) -> None:
    on_time = " Folds run forward, and without a test file the latest rows are the test rows."
    for role, name in roles.row_roles.items():
        brief, more = {
            "count": (f"Each row counts as “{name}” cases.", ""),
            "trials": (f"“{roles.target}” counts events out of “{name}”.", ""),
            "weight": (
                f"Rows are weighted by “{name}”.",
                " Standard errors are the sandwich's, which allow for that.",
            ),
            "group": (f"Rows with the same “{name}” form a group.", f" {_on_groups(roles)}"),
            "time": (f"“{name}” puts the rows in order of time.", on_time),
        }[role]
        undo = Action(Note("Undo"), {role: None}) if getattr(settings, role) else INDEPENDENT
        roles.notes.append(
            Note.join(
                Note.verbatim(brief + more + _undone_by(undo)),
                actions=(undo,),
                summary=Note.verbatim(brief),
            )
        )
    if "time" in roles.row_roles and (
        "group" in roles.row_roles or roles.duplicate_groups is not None
    ):
        said = "A group can be on both sides of a split by time: new groups may do worse."
        roles.notes.append(Note.join(Note.verbatim(said), summary=Note.verbatim(said)))
    if settings.independent and not roles.row_roles and roles.duplicate_groups is None:
        said, redo = "Each row is taken as one independent case.", "Look for counts and groups"
        roles.notes.append(
            Note.join(
                Note.verbatim(said),
                actions=(Action(Note.verbatim(redo), {"independent": False}),),
                summary=Note.verbatim(said),
            )
        )
    weight = next(filter(hints.is_weight, table.columns), None)
    if weight and "weight" not in roles.row_roles and _is_free(weight, roles, settings):
        said = f"“{weight.name}” may be a sampling weight."
        roles.notes.append(_suggestion(said, "weight", weight))
    dates = (each for each in table.columns if each.kind == "date" and not each.unusable_note)
    date = next((each.name for each in dates if _is_free(each, roles, settings)), None)
    if date and "time" not in roles.row_roles:
        note = Remark(
            f"To test on the latest rows, and not on random ones, make “{date}” the time.", "time"
        )
        offer = Action(Note("test on the latest rows"), {"time": date}, column=date)
        roles.notes.append(Note.join(Note.verbatim(note), actions=(offer,)))


def _add_features(roles: Roles, table: Table, settings: ColumnSettings) -> None:
    target, special = table.column(roles.target), roles.row_role_columns(table)
    rest = [each for each in table.columns if each is not target and each not in special.values()]
    related = columns_related_to_target(roles.target, (each.name for each in rest), settings.derive)
    for column in rest:
        if column.name in related:
            roles.exclusions[column.name] = "a formula ties it to the target"
        elif column.exclusion:
            roles.exclusions[column.name] = column.exclusion
        elif "trials" in special and hints.follows_from(column, target, special["trials"]):
            roles.exclusions[column.name] = "it follows from the target and its total"
        elif "count" in special and hints.is_share(column, special["count"]):
            roles.exclusions[column.name] = "it looks like the counts as a share"
    if unwanted := [each.name for each in rest if each.name in settings.excluded]:
        said, undo = f"You have left out {quoted(unwanted)}.", "Undo"
        if {n for _, text in settings.derive for n in column_names_in_formula(text)} >= set(
            unwanted
        ):
            said, undo = f"New columns take the place of {quoted(unwanted)}.", "Use both"
        roles.notes.append(
            Note.join(
                Note.verbatim(said),
                actions=(Action(Note.verbatim(undo), {"excluded": ()}),),
                summary=Note.verbatim(said),
            )
        )
    if settings.features is not None:
        roles.features = [name for name in settings.features if name not in unwanted]
        return
    barred = {*roles.exclusions, *unwanted}
    wanted = [each for each in rest if each.name not in barred]
    if not wanted and "trials" in special:  # each row is a level, of many cases
        labels = (each for each in rest if each.levels and each.exclusion == IDENTIFIER)
        wanted = [each for each in labels if each.name not in unwanted][:1]
    costly = [] if settings.fill else _too_costly(wanted, target, special, table.passes_filter)
    roles.features = [each.name for each in wanted if each.name not in costly]
    if costly:
        gaps = listed((f"“{name}” ({missing:,})" for name, missing in _gaps(costly, table)), 20)
        are, they = ("is", "it") if len(costly) == 1 else ("are", "them")
        note = Remark(
            f"{gaps} {are} left out, as so many missing values would leave under three quarters "
            f"of the rows. Filling them keeps {they}.",
            "fill",
        )
        put_back = Action(
            Note.verbatim(f"Put {they} back"), {"features": [each.name for each in wanted]}
        )
        brief = f"{quoted(costly, 3)} {are} left out for missing values."
        roles.notes.append(
            Note.join(
                Note.verbatim(note),
                actions=(put_back, FILL_MISSING_VALUES),
                summary=Note.verbatim(brief),
            )
        )
        roles.too_incomplete = costly


def _gaps(names: list[str], table: Table) -> list[tuple[str, int]]:
    return [
        (name, int(np.isnan(table.column(name).values[table.passes_filter]).sum()))
        for name in names
    ]


def _too_costly(
    features: list[Column], target: Column, special: Mapping[str, Column], in_use: Mask
) -> list[str]:
    """The fullest columns go in first, and each stays if enough cases are still complete."""
    complete = in_use & ~np.isnan(target.values) & has_nonzero_amounts(special, len(target.values))
    sizes = np.ones(len(complete))
    for role in special.keys() & {"count", "trials"}:
        sizes *= np.nan_to_num(special[role].values)
    least = LEAST_KEPT * (sizes @ complete)
    costs = {each: sizes[complete & np.isnan(each.values)].sum() for each in features}
    costly = []
    for place, column in enumerate(sorted(features, key=costs.__getitem__)):
        with_it = complete & ~np.isnan(column.values) if costs[column] else complete
        if costs[column] and place and sizes @ with_it < least:
            costly.append(column.name)
        else:
            complete = with_it
    return costly[::-1]
