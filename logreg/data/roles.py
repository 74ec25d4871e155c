"""The role of each column: the target, a feature, a description of the rows, or none."""

from dataclasses import dataclass, field

from logreg.common.notes import Action, Note
from logreg.data.cases import Indices
from logreg.data.guess.class_codes import ClassEvidence
from logreg.reading.exclusions import Exclusion
from logreg.reading.table import Column, Table

FILL_MISSING_VALUES = Action(Note("Fill missing values"), {"fill": True})


def put_back_action(names: list[str], all_features: list[str]) -> Action:
    """Return the action that restores the columns `names`, by choosing `all_features`."""
    label = Note("Put it back") if len(names) == 1 else Note("Put them back")
    return Action(label, {"features": all_features})


@dataclass(eq=False)
class Roles:
    """The columns' roles, as the user chose them or as `guess.assignment` guessed them.

    Attributes:
        target: The name of the column to predict.
        row_roles: The name of the column for each row role in use: "count", "trials",
            "non_events", "exposure", "weight", "group" or "time". Each key is also the name of the
            setting that chooses that column.
        features: The names of the columns to predict from.
        class_evidence: Why the target's numbers were guessed to be codes of classes, if they were.
        is_count: Whether the target's numbers were guessed to count events.
        may_be_count: Whether they are enough like a count for that to be offered.
        proportion_scale: If the target is a proportion of the trials, the value that stands for all
            of them: 1, or 100 for a percentage.
        matched_sets: The names of the columns that number matched sets, if the rows form such sets.
        duplicate_groups: Each row's group, if rows are grouped with their exact duplicates.
        exclusions: Why a column is not a feature by default, keyed by its name.
        too_incomplete: The columns left out because their missing values would cost too many rows.
        notes: What was chosen or guessed, with the actions that undo it.
    """

    target: str
    row_roles: dict[str, str]
    features: list[str] = field(default_factory=list)
    class_evidence: ClassEvidence | None = None
    is_count: bool = False
    may_be_count: bool = False
    proportion_scale: float | None = None
    matched_sets: list[str] = field(default_factory=list)
    duplicate_groups: Indices | None = None
    exclusions: dict[str, Exclusion] = field(default_factory=dict)
    too_incomplete: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def row_role_columns(self, table: Table) -> dict[str, Column]:
        """Return the table's column for each row role in use, keyed by role."""
        return {role: table.column(name) for role, name in self.row_roles.items()}
