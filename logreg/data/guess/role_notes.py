"""The notes that tell the user which roles are in use or are suggested, and how to change them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from logreg.common.notes import Action, Count, LineNumbers, Note
from logreg.data.roles import Roles
from logreg.settings import ColumnSettings


class DuplicateFinding(NamedTuple):
    """How many of a table's rows are duplicates."""

    duplicate_count: int
    row_count: int
    ignores_numbering: bool  # whether a column that numbers the rows was left out of the comparison


def describe_guessed_target(target: str, alternatives: Sequence[str]) -> Note:
    """Return the note on a guessed target, with a button for each of the next likeliest."""
    if alternatives:
        summary = Note("The target was guessed. Or predict:")
    else:
        summary = Note("The target was guessed.")
    return Note(
        "The target was guessed to be “{name}”.",
        name=target,
        actions=[Action(Note(""), {"target": name}, column=name) for name in alternatives],
        summary=summary,
    )


def describe_passed_over_target(name: str, label: str) -> Note:
    """Return the note on a likely target that was not chosen, as its class `label` is too small."""
    return Note(
        "“{name}” was not taken as the target, because its class “{label}” has only one row.",
        name=name,
        label=label,
    ).as_headline()


def describe_matched_sets(name: str) -> Note:
    """Return the message that stops a fit to matched sets, with the way to fit them anyway."""
    return Note(
        "The rows are matched sets, with one case for each value of “{name}”. They need "
        "conditional logistic regression, which logreg does not have: use clogit in R or Stata. "
        "The rows can be fitted as unmatched, but the odds ratios are then biased, usually "
        "towards 1.",
        name=name,
        controls=["independent"],
        actions=[Action(Note("Fit the rows as unmatched"), {"independent": True})],
    )


def describe_ignored_matching(name: str) -> Note:
    """Return the warning for matched sets that the user has chosen to fit anyway."""
    return Note(
        "The matching by “{name}” is ignored, which biases the odds ratios.", name=name
    ).as_headline()


def describe_used_follow_up_time(name: str) -> Note:
    """Return the warning for a follow-up time that the user has made a feature."""
    warning = Note("“{name}” looks like a follow-up time, which is part of the outcome.", name=name)
    leave_out = Action(Note("Leave it out"), {"excluded": [name]})
    return Note.join(warning, actions=[leave_out], summary=warning)


def describe_row_roles(roles: Roles, settings: ColumnSettings) -> list[Note]:
    """Return a note on each row role in use, with the action that undoes it."""
    notes = []
    for role, name in roles.row_roles.items():
        summary, *details = _explain_row_role(role, name, roles)
        if getattr(settings, role):
            undo = Action(Note("Undo"), {role: None})
            notes.append(Note.join(summary, *details, actions=[undo], summary=summary))
        elif role == "exposure":
            undo = Action(Note("Use it as a feature"), {"features": [*roles.features, name]})
            advice = Note("It can be a feature instead.", controls=["features"], actions=[undo])
            notes.append(Note.join(summary, *details, advice, summary=summary))
        else:
            notes.append(Note.join(summary, *details, _offer_independence(), summary=summary))

    has_groups = "group" in roles.row_roles or roles.duplicate_groups is not None
    if has_groups and "time" in roles.row_roles:
        warning = Note("A group can be on both sides of a split by time: new groups may do worse.")
        notes.append(warning.as_headline())
    if settings.independent and not roles.row_roles and not has_groups:
        undo = Action(Note("Look for counts and groups"), {"independent": False})
        summary = Note("Each row is taken as one independent case.")
        notes.append(Note.join(summary, actions=[undo], summary=summary))
    return notes


def _explain_row_role(role: str, name: str, roles: Roles) -> list[Note]:
    """Return a sentence on what the column `name` does in this role, and any on what follows."""
    match role:
        case "count":
            return [Note("Each row counts as “{name}” cases.", name=name)]
        case "trials" if roles.proportion_scale:
            return [
                Note(
                    "“{target}” is a proportion of “{name}” cases.", target=roles.target, name=name
                )
            ]
        case "trials":
            return [
                Note("“{target}” counts events out of “{name}”.", target=roles.target, name=name)
            ]
        case "non_events":
            return [
                Note(
                    "“{target}” counts the events, and “{name}” the non-events.",
                    target=roles.target,
                    name=name,
                )
            ]
        case "exposure":
            return [
                Note("“{name}” is the exposure.", name=name),
                Note("The model is of the rate of “{target}” per unit of it.", target=roles.target),
            ]
        case "weight":
            return [
                Note("Rows are weighted by “{name}”.", name=name),
                Note("Standard errors are the sandwich's, which allow for that."),
            ]
        case "group":
            return [
                Note("Rows with the same “{name}” form a group.", name=name),
                _explain_groups(roles),
            ]
        case "time":
            return [
                Note("“{name}” puts the rows in order of time.", name=name),
                Note(
                    "Folds run forward, and without a test file the latest rows are the test rows."
                ),
            ]
    raise ValueError(role)


def _explain_groups(roles: Roles) -> Note:
    """Return the sentence on how groups affect standard errors, the split and the folds."""
    if "time" in roles.row_roles:
        return Note(
            "Standard errors are clustered by group; time alone decides the split and the folds."
        )
    return Note(
        "Standard errors are clustered by group, and a random split or fold keeps a group whole."
    )


def _offer_independence() -> Note:
    """Return the sentence and the action that undo every guess of a count, trials or groups."""
    return Note(
        "Each row can be taken as one independent case.",
        controls=["independent"],
        actions=[Action(Note("Take each row as one case"), {"independent": True})],
    )


def suggest_count(name: str) -> Note:
    """Return the note that offers to use this column as the count."""
    finding = Note("Each row may stand for “{name}” cases.", name=name)
    return _suggest_role(finding, "count", name)


def suggest_trials(target: str, name: str, invalid_lines: NDArray[np.int64]) -> Note:
    """Return the note that offers to use this column as the trials.

    If the target exceeds it on some `invalid_lines`, the note names those and offers nothing.
    """
    finding = Note("“{target}” may count events out of “{name}”.", target=target, name=name)
    if not len(invalid_lines):
        return _suggest_role(finding, "trials", name)
    obstacle = Note(
        "It is not fitted so, as it is the larger on {lines}.", lines=LineNumbers(invalid_lines)
    )
    return Note.join(finding, obstacle).as_headline()


def suggest_exposure(target: str, name: str) -> Note:
    """Return the note that offers to use this column as the exposure."""
    finding = Note("“{target}” may be proportional to “{name}”.", target=target, name=name)
    return _suggest_role(finding, "exposure", name)


def suggest_weight(name: str) -> Note:
    """Return the note that offers to use this column as the sampling weight."""
    return _suggest_role(Note("“{name}” may be a sampling weight.", name=name), "weight", name)


def _suggest_role(finding: Note, role: str, name: str) -> Note:
    """Follow `finding` with advice, and an action, to give this role to the column `name`."""
    advice = Note("If so, make that the {role}.", role=role, controls=[role])
    accept = Action(Note("Make it the {role}", role=role), {role: name})
    return Note.join(finding, advice, actions=[accept], summary=finding)


def suggest_group(name: str) -> Note:
    """Return the note that offers to group the rows by this column."""
    return Note(
        "Some values of “{name}” come in several rows, which are taken as independent. "
        "If such rows belong together, make it the group.",
        name=name,
        controls=["group"],
        actions=[Action(Note("make it the group"), {"group": name}, column=name)],
    )


def suggest_time(name: str) -> Note:
    """Return the note that offers to order the rows by this column of dates."""
    return Note(
        "To test on the latest rows, and not on random ones, make “{name}” the time.",
        name=name,
        controls=["time"],
        actions=[Action(Note("test on the latest rows"), {"time": name}, column=name)],
    )


def describe_grouped_duplicates(finding: DuplicateFinding, roles: Roles, is_chosen: bool) -> Note:
    """Return the note that duplicate rows are grouped, by the user's choice or by a guess."""
    effects = Note.join(Note("A row and its copies form a group."), _explain_groups(roles))
    summary = _state_duplicates_grouped(finding)
    if is_chosen:
        undo = Action(Note("Part the copies"), {"group_copies": False})
        return Note.join(_state_duplicates(finding), effects, actions=[undo], summary=summary)
    statement = _state_duplicates_beyond_chance(finding)
    return Note.join(statement, effects, _offer_independence(), summary=summary)


def suggest_grouping_duplicates(finding: DuplicateFinding) -> Note:
    """Return the note that offers to group duplicate rows, which now count as separate cases."""
    advice = Note(
        "If they were copied by mistake, group them.",
        controls=["group_copies"],
        actions=[Action(Note("Group the copies"), {"group_copies": True})],
    )
    return Note.join(_state_duplicates_not_grouped(finding), advice)


def _state_duplicates(finding: DuplicateFinding) -> Note:
    """Return the sentence that counts the duplicates."""
    copies = Count(finding.duplicate_count)
    rows = Count(finding.row_count)
    if finding.ignores_numbering:
        return Note(
            "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
            "copies of others} but for their numbering.",
            copies=copies,
            rows=rows,
        )
    return Note(
        "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
        "copies of others}.",
        copies=copies,
        rows=rows,
    )


def _state_duplicates_beyond_chance(finding: DuplicateFinding) -> Note:
    """Return the sentence that counts the duplicates, and says that chance is ruled out."""
    copies = Count(finding.duplicate_count)
    rows = Count(finding.row_count)
    if finding.ignores_numbering:
        return Note(
            "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
            "copies of others} but for their numbering, more than chance explains.",
            copies=copies,
            rows=rows,
        )
    return Note(
        "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
        "copies of others}, more than chance explains.",
        copies=copies,
        rows=rows,
    )


def _state_duplicates_grouped(finding: DuplicateFinding) -> Note:
    """Return the sentence that counts the duplicates, and says that they are grouped."""
    copies = Count(finding.duplicate_count)
    rows = Count(finding.row_count)
    if finding.ignores_numbering:
        return Note(
            "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
            "copies of others} but for their numbering, and are grouped with them.",
            copies=copies,
            rows=rows,
        )
    return Note(
        "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
        "copies of others}, and are grouped with them.",
        copies=copies,
        rows=rows,
    )


def _state_duplicates_not_grouped(finding: DuplicateFinding) -> Note:
    """Return the sentence that counts the duplicates, and says that each is its own case."""
    copies = Count(finding.duplicate_count)
    rows = Count(finding.row_count)
    if finding.ignores_numbering:
        return Note(
            "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
            "copies of others} but for their numbering, and each counts as a case of its own.",
            copies=copies,
            rows=rows,
        )
    return Note(
        "{copies:#|#} of {rows:# row|# rows} {copies:is an exact copy of another|are exact "
        "copies of others}, and each counts as a case of its own.",
        copies=copies,
        rows=rows,
    )
