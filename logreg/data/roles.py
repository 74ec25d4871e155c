"""What each column is for: as chosen, or as the file suggests."""

from dataclasses import dataclass, field

from logreg.common.notes import Action, Note
from logreg.data.cases import Indices
from logreg.reading.table import Column, Table

FILL_MISSING_VALUES = Action(Note("Fill missing values"), {"fill": True})


@dataclass(eq=False)
class Roles:
    target: str
    row_roles: dict[str, str]  # the column that has each of ROW_ROLES, if any
    features: list[str] = field(default_factory=list)
    duplicate_groups: Indices | None = None  # where they are the groups, each row's
    exclusions: dict[str, str] = field(default_factory=dict)  # why, by column, unless by choice
    too_incomplete: list[str] = field(default_factory=list)  # left out to keep rows
    notes: list[Note] = field(default_factory=list)

    def row_role_columns(self, table: Table) -> dict[str, Column]:
        return {role: table.column(name) for role, name in self.row_roles.items()}
