"""Give each column its role: the one that the user chose, or else the one that is guessed."""

from collections.abc import Sequence

import numpy as np

from logreg.common.notes import Note
from logreg.data.cases import AMOUNT_ROLES, is_binomial
from logreg.data.guess import family_notes, role_notes
from logreg.data.guess.class_codes import find_class_evidence
from logreg.data.guess.count_target import (
    could_count_events,
    has_shape_of_count,
    is_named_as_count,
    may_be_count,
    may_have_blank_zeros,
    without_stray_values,
)
from logreg.data.guess.counts import CountCandidate, find_count, is_sampling_weight
from logreg.data.guess.duplicates import find_duplicates
from logreg.data.guess.exposure import ExposureCandidate, find_exposure, find_exposure_by_design
from logreg.data.guess.family import chosen_family
from logreg.data.guess.features import choose_features
from logreg.data.guess.groups import find_group
from logreg.data.guess.matched_sets import find_matched_sets
from logreg.data.guess.proportions import find_proportion
from logreg.data.guess.target import (
    TargetRanking,
    is_named_as_outcome,
    rank_targets,
)
from logreg.data.guess.trials import (
    TrialsCandidate,
    find_non_events,
    find_trials,
    share_of_rows_within,
)
from logreg.data.guess.values import has_classes, has_fractions
from logreg.data.roles import Roles
from logreg.data.row_hashes import has_repeats, hash_rows
from logreg.reading.exclusions import ExclusionReason
from logreg.reading.table import Column, Table
from logreg.settings import ROW_ROLES, ColumnSettings

MAX_ALTERNATIVE_TARGETS = 3


def assign_roles(table: Table, settings: ColumnSettings) -> Roles:
    """Return the role of every column, with notes on what was chosen and what was guessed.

    Only an unknown name raises an error here. Other faults are left to `build_dataset`, so that
    the dashboard can still show the controls that correct them.
    """
    ranking = target_candidates(table, settings)
    target = ranking.names[0]
    roles = Roles(target, _chosen_row_roles(settings))
    table.column(target)  # raises if there is no such column
    evidence = _evidence_columns(table, settings)
    trials = _guess_count_and_trials(roles, table, evidence, settings)
    _find_proportion_scale(roles, table)
    _guess_class_codes(roles, table, evidence, settings)
    _guess_count_target(roles, table, evidence, settings)
    _suggest_trials(roles, table, trials)
    _find_matched_sets(roles, table, evidence, settings)
    if not settings.target:
        roles.notes[:0] = _describe_guessed_target(ranking, roles)
    _guess_groups(roles, table, evidence, settings)
    feature_notes = choose_features(roles, table, settings)
    roles.notes += role_notes.describe_row_roles(roles, settings)
    _suggest_weight_and_time(roles, table, settings)
    roles.notes += feature_notes
    return roles


def target_candidates(table: Table, settings: ColumnSettings) -> TargetRanking:
    """Return the chosen target alone, or if there is none, the possible ones, likeliest first."""
    if settings.target:
        return TargetRanking([settings.target], passed_over=None)
    columns = _evidence_columns(table, settings) or _file_columns(table, settings)
    ranked, passed_over = rank_targets(columns, taken=_chosen_row_roles(settings).values())
    suitable = [name for name in ranked if name not in settings.excluded]
    if settings.trials:
        # Most rows are enough: a mistake in a few should be reported, and not change the guess.
        trials = table.column(settings.trials)
        suitable = [
            name for name in suitable if share_of_rows_within(trials, table.column(name)) > 0.5
        ]
    if settings.non_events and (
        events := find_non_events(table.columns, table.column(settings.non_events))
    ):
        suitable.sort(key=lambda name: name != events.name)
    return TargetRanking(suitable or ranked, passed_over)


def _describe_guessed_target(ranking: TargetRanking, roles: Roles) -> list[Note]:
    """Return the note on the guessed target, and one on any likelier column that was not used."""
    taken = {*roles.row_roles.values(), *roles.matched_sets}
    alternatives = [name for name in ranking.names[1:] if name not in taken]
    notes = [
        role_notes.describe_guessed_target(roles.target, alternatives[:MAX_ALTERNATIVE_TARGETS])
    ]
    if ranking.passed_over:
        notes.append(role_notes.describe_passed_over_target(*ranking.passed_over))
    return notes


def _chosen_row_roles(settings: ColumnSettings) -> dict[str, str]:
    """Return the names of the columns that the user gave a row role, keyed by role."""
    return {role: name for role in ROW_ROLES if (name := getattr(settings, role)) is not None}


def _file_columns(table: Table, settings: ColumnSettings) -> Sequence[Column]:
    """Return the columns without those from formulas, so that a new column changes no guess."""
    return table.columns[: len(table.columns) - len(settings.derive)]


def _evidence_columns(table: Table, settings: ColumnSettings) -> list[Column]:
    """Return the columns that guesses rest on: the file's, less a chosen amount such as a count.

    A chosen group or time stays, as does an excluded column, since they show what the rows are.
    """
    taken = {name for role, name in _chosen_row_roles(settings).items() if role in AMOUNT_ROLES}
    return [column for column in _file_columns(table, settings) if column.name not in taken]


def _has_no_role(column: Column, roles: Roles, settings: ColumnSettings) -> bool:
    """Return whether a column is not the target, has no row role, and is not a chosen feature."""
    return column.name not in (roles.target, *roles.row_roles.values(), *(settings.features or ()))


def _has_count_or_trials(roles: Roles) -> bool:
    return "count" in roles.row_roles or is_binomial(roles.row_roles)


def _guess_count_and_trials(
    roles: Roles, table: Table, evidence: list[Column], settings: ColumnSettings
) -> TrialsCandidate | None:
    """Add to `roles` a count, trials or non-events that are certain. Return any doubtful trials."""
    if settings.independent or _has_count_or_trials(roles):
        return None
    target = table.column(roles.target)
    family = chosen_family(settings)
    may_count_events = (family is None or family.is_binary) and settings.positive is None
    count = find_count(evidence)
    trials = find_trials(evidence, target) if may_count_events else None
    non_events = find_non_events(evidence, target) if may_count_events else None

    def is_available(column: Column) -> bool:
        """Return whether the column has no other role, and the user has not left it out."""
        return column.name not in settings.excluded and _has_no_role(column, roles, settings)

    if count and is_available(count.column) and _is_case_outcome(target, count, trials, settings):
        if count.is_certain:
            roles.row_roles["count"] = count.column.name
        else:
            roles.notes.append(role_notes.suggest_count(count.column.name))
    if trials and trials.is_certain and is_available(trials.column):
        roles.row_roles["trials"] = trials.column.name
    elif non_events and is_available(non_events):
        roles.row_roles["non_events"] = non_events.name
    elif trials and is_available(trials.column):
        return trials
    return None


def _suggest_trials(roles: Roles, table: Table, trials: TrialsCandidate | None) -> None:
    """Add a note on doubtful trials, unless they are too few because they are an exposure."""
    if trials is None:
        return
    name = trials.column.name
    invalid_lines = table.lines[trials.exceeded_rows]
    if not (len(invalid_lines) and roles.row_roles.get("exposure") == name):
        roles.notes.append(role_notes.suggest_trials(roles.target, name, invalid_lines))


def _is_case_outcome(
    target: Column, count: CountCandidate, trials: TrialsCandidate | None, settings: ColumnSettings
) -> bool:
    """Return whether the target is an outcome that all of a row's counted cases share.

    If not, it is a mean or a sum over those cases, and the row must not be repeated by its count.
    """
    if trials and trials.is_certain and trials.column is count.column and has_fractions(target):
        return False
    if has_classes(target) or count.is_complete:
        return True
    # A chosen number that is crossed with the other columns is a code for an outcome.
    counts_events = trials is not None and trials.is_certain
    return bool(settings.target) and not counts_events and count.is_crossed_with(target)


def _find_proportion_scale(roles: Roles, table: Table) -> None:
    """Record in `roles` if the target gives the events as a proportion of the trials."""
    if "trials" in roles.row_roles:
        trials = table.column(roles.row_roles["trials"])
        proportion = find_proportion(table.column(roles.target), trials)
        # Without more evidence, 1.5 is a mistyped count rather than a percentage.
        if proportion and (proportion.scale == 1 or proportion.is_likely):
            roles.proportion_scale = proportion.scale


def _guess_class_codes(
    roles: Roles, table: Table, evidence: list[Column], settings: ColumnSettings
) -> None:
    """Record in `roles` if the target's numbers are classes, unless the user has settled that."""
    if chosen_family(settings) or is_binomial(roles.row_roles) or roles.target in settings.numeric:
        return
    others = _possible_predictors(evidence, roles)
    roles.class_evidence = find_class_evidence(table.column(roles.target), others)


def _possible_predictors(evidence: list[Column], roles: Roles) -> list[Column]:
    """Return the columns that have no role so far, and are not left out by default."""
    taken = (roles.target, *roles.row_roles.values())
    return [column for column in evidence if column.name not in taken and not column.exclusion]


def _guess_count_target(
    roles: Roles, table: Table, evidence: list[Column], settings: ColumnSettings
) -> None:
    """Record in `roles` if the target counts events, and any exposure that it has."""
    target = table.column(roles.target)
    if target.kind != "number" or settings.exposure or is_binomial(roles.row_roles):
        return
    case_counts = np.ones(table.row_count)
    if "count" in roles.row_roles:
        case_counts = np.nan_to_num(table.column(roles.row_roles["count"]).values)
    others = _possible_predictors(evidence, roles)

    if family := chosen_family(settings):
        if family.predicts_counts and not settings.independent:
            exposure = find_exposure_by_design(target, others)
            exposure = exposure or find_exposure(target, others, case_counts, is_count=True)
            _use_exposure(roles, exposure, settings)
        return
    are_classes = roles.class_evidence or target.is_declared_ordinal or has_classes(target)
    cleaned = without_stray_values(target)
    counts = cleaned or target
    if are_classes or not could_count_events(counts):
        return
    is_count = has_shape_of_count(counts, case_counts)
    exposure = None
    if not settings.independent:
        exposure = find_exposure(counts, others, case_counts, is_count or is_named_as_count(counts))
    # An exposure shows a count even if the user has another use for that column.
    is_count |= exposure is not None and exposure.is_certain

    if cleaned:
        if is_count:
            roles.notes.append(family_notes.describe_stray_values(target, table, settings))
        return
    roles.is_count = is_count
    roles.may_be_count = may_be_count(target, case_counts)
    _use_exposure(roles, exposure, settings)
    if target.name not in dict(settings.blanks) and may_have_blank_zeros(target, case_counts):
        roles.notes.append(family_notes.suggest_blank_zeros(target.name))


def _use_exposure(
    roles: Roles, exposure: ExposureCandidate | None, settings: ColumnSettings
) -> None:
    """Add an exposure to `roles` if it is certain, or else suggest it."""
    if exposure is None:
        return
    name = exposure.column.name
    if name in settings.excluded or not _has_no_role(exposure.column, roles, settings):
        return
    if exposure.is_certain:
        roles.row_roles["exposure"] = name
    else:
        roles.notes.append(role_notes.suggest_exposure(roles.target, name))


def _find_matched_sets(
    roles: Roles, table: Table, evidence: list[Column], settings: ColumnSettings
) -> None:
    """Record in `roles` the columns that number matched sets, unless a row is several cases."""
    if _has_count_or_trials(roles):
        return
    target = table.column(roles.target)
    others = [column for column in evidence if column is not target]
    is_outcome = bool(settings.target) or is_named_as_outcome(target)
    roles.matched_sets = [column.name for column in find_matched_sets(others, target, is_outcome)]
    if roles.matched_sets and (settings.independent or settings.group):
        roles.notes.append(role_notes.describe_ignored_matching(roles.matched_sets[0]))


def _guess_groups(
    roles: Roles, table: Table, evidence: list[Column], settings: ColumnSettings
) -> None:
    """Group the rows by a subject's identifier if one is certain, or else look for duplicates."""
    if "group" in roles.row_roles:
        return
    if settings.group_copies:
        _group_duplicates(roles, table, settings)
        return
    if settings.independent:
        return
    group = find_group([column for column in evidence if _has_no_role(column, roles, settings)])
    if group and group.is_certain:
        roles.row_roles["group"] = group.column.name
        return
    if group:
        roles.notes.append(role_notes.suggest_group(group.column.name))
    if not _has_count_or_trials(roles):
        _group_duplicates(roles, table, settings)


def _group_duplicates(roles: Roles, table: Table, settings: ColumnSettings) -> None:
    """Group duplicate rows if they are systematic or the user asked, or else suggest doing so."""
    columns = _file_columns(table, settings)
    # Rows may well have been numbered after they were copied.
    compared = [column.values for column in columns if not _is_row_numbering(column)]
    duplicates = find_duplicates(compared) if compared else None
    if duplicates is None:
        return
    finding = role_notes.DuplicateFinding(
        duplicate_count=duplicates.count,
        row_count=table.row_count,
        ignores_numbering=len(compared) < len(columns),
    )
    if duplicates.are_systematic or settings.group_copies:
        roles.duplicate_groups = duplicates.groups
        note = role_notes.describe_grouped_duplicates(
            finding, roles, is_chosen=settings.group_copies
        )
        roles.notes.append(note)
    elif duplicates.are_beyond_chance:
        roles.notes.append(role_notes.suggest_grouping_duplicates(finding))


def _is_row_numbering(column: Column) -> bool:
    """Return whether a column holds row numbers, or an identifier that never repeats."""
    if column.is_excluded_as(ExclusionReason.IDENTIFIER):
        return not has_repeats(hash_rows([column.values]))
    return column.is_excluded_as(ExclusionReason.ROW_NUMBERS)


def _suggest_weight_and_time(roles: Roles, table: Table, settings: ColumnSettings) -> None:
    """Add notes that suggest a sampling weight and a time. Neither is ever used without asking."""
    if "weight" not in roles.row_roles:
        weight = next(filter(is_sampling_weight, table.columns), None)
        if weight and _has_no_role(weight, roles, settings):
            roles.notes.append(role_notes.suggest_weight(weight.name))
    if "time" not in roles.row_roles:
        for column in table.columns:
            is_usable_date = column.kind == "date" and not column.unusable_note
            if is_usable_date and _has_no_role(column, roles, settings):
                roles.notes.append(role_notes.suggest_time(column.name))
                break
