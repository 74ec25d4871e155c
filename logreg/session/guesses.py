"""A record of what was guessed about a file, which saved work stores beside its settings.

The settings say only "work it out" for these, so they alone would give another model once the rules
for guessing have changed. docs/project-file.md describes the stored form.
"""

import hmac
import json
from collections.abc import Iterable
from dataclasses import fields
from typing import NamedTuple

import msgspec
from msgspec import Struct

from logreg.common.errors import ignoring_user_errors
from logreg.common.source import Source
from logreg.experiment import Experiment
from logreg.reading.overrides import BLANK_IS_MISSING, NO_UNIT
from logreg.reading.schema import DEFAULT_LATEST_YEAR, ColumnFormat, ColumnKind, FileLayout
from logreg.reading.table import Table
from logreg.settings import SPECS

DIGEST_PREFIX_LENGTH = 12
MAX_SPELLINGS = 200  # a column with more holds identifiers or free text


class FieldSetting(NamedTuple):
    """The setting, a list of (column, value) pairs, that overrides one field of `ColumnFormat`.

    `when_default` is the value that overrides a guess when the saved field had its default.
    Without one, the default means that nothing was decided, and any later guess is accepted.
    """

    name: str
    when_default: str | None = None


# The fields of `ColumnFormat` that hold one value. An entry is all that it takes to have a field
# stored, compared and restored.
SETTING_BY_FORMAT_FIELD = {
    "decimal": FieldSetting("decimals"),
    "unit": FieldSetting("units", when_default=NO_UNIT),
    "order": FieldSetting("date_orders"),
    "latest_year": FieldSetting("latest_years", when_default=str(DEFAULT_LATEST_YEAR)),
    "blank": FieldSetting("blanks", when_default=BLANK_IS_MISSING),
}
LAYOUT_SETTINGS = tuple(field.name for field in fields(FileLayout) if field.name in SPECS)


class ColumnGuesses(Struct, omit_defaults=True):
    """How one column was read.

    Attributes:
        format: As text, the fields in `SETTING_BY_FORMAT_FIELD` that differ from their defaults.
        missing: The column's own missing markers, and the standard ones that occur in it.
        spellings: What each respelled cell is read as, or None if there are too many to store.
    """

    kind: ColumnKind
    format: dict[str, str] = {}
    missing: list[str] = []
    not_missing: list[str] = []
    spellings: dict[str, str] | None = {}


class Guesses(Struct, omit_defaults=True):
    """The decisions from a file to its dataset that a setting can change, guessed or chosen.

    Attributes:
        digest: The start of the file's SHA-256.
        layout: The values of the `LAYOUT_SETTINGS` that apply to the file's format.
        columns: The file's columns that the model uses, directly or through a formula.
        other_columns: Further columns, such as those that only a pinned model uses.
        roles: The column in each row role. A role that is absent had no column.
        order: The classes of an ordinal or a multinomial target, in the order of the model.
        references: The reference level of each categorical feature.
        rows: The number of usable rows. It exposes a change that no setting can reverse.
        checksum: If this is set, it stands in for all the rest but `digest`.
    """

    digest: str
    layout: dict[str, str | int] = {}
    columns: dict[str, ColumnGuesses] = {}
    other_columns: dict[str, ColumnGuesses] = {}
    target: str | None = None
    roles: dict[str, str] = {}
    group_copies: bool = False
    features: list[str] = []
    task: str | None = None
    positive: str | None = None
    order: list[str] = []
    references: dict[str, str] = {}
    rows: int = 0
    checksum: str = ""

    @property
    def is_complete(self) -> bool:
        """Whether the decisions led to a dataset, and not to an error."""
        return self.task is not None

    @property
    def all_columns(self) -> dict[str, ColumnGuesses]:
        return self.columns | self.other_columns

    def were_made_for(self, source: Source) -> bool:
        """Return whether `source` has the contents of the file that these guesses are about."""
        return source.digest.startswith(self.digest)

    def as_checksum(self, source: Source) -> "Guesses":
        """Return a record that can show whether the guesses have changed, but reveals none.

        It is an HMAC whose key is the file's whole digest, which no link holds. So without the
        file, nobody can find its names or levels by trying likely ones.
        """
        if self.checksum:
            return self
        values = msgspec.to_builtins(msgspec.structs.replace(self, other_columns={}))
        message = json.dumps(values, sort_keys=True).encode()
        checksum = hmac.new(source.digest.encode(), message, "sha256").hexdigest()
        return Guesses(self.digest, checksum=checksum[:DIGEST_PREFIX_LENGTH])


def find_guesses(experiment: Experiment, other_names: Iterable[str] = ()) -> Guesses:
    """Return the experiment's guesses, as far as it gets without a `UserError`. Nothing is fitted.

    The formats of the columns in `other_names` are included, even if the model does not use them.
    """
    guesses = Guesses(experiment.source.digest[:DIGEST_PREFIX_LENGTH])
    other_names = list(other_names)
    with ignoring_user_errors():
        table = experiment.data.file_table
        layout = {name: getattr(table.schema.layout, name) for name in LAYOUT_SETTINGS}
        guesses.layout = {name: value for name, value in layout.items() if value is not None}
        guesses.other_columns = _describe_columns(table, other_names)

        data = experiment.with_settings(**experiment.data.setting_corrections).data
        roles = data.roles
        guesses.target = roles.target
        guesses.roles = dict(roles.row_roles)
        guesses.group_copies = roles.duplicate_groups is not None
        guesses.features = list(roles.features)
        used_names = [roles.target, *roles.row_roles.values(), *roles.features]
        used_names = data.formulas.source_columns([*used_names, *data.formulas.filter_columns])
        guesses.columns = _describe_columns(table, used_names)
        for name in used_names:
            guesses.other_columns.pop(name, None)

        dataset = data.file_dataset
        guesses.task = dataset.target.family.name
        guesses.positive = dataset.target.positive
        if not dataset.target.family.is_binary:
            guesses.order = list(dataset.target.classes)
        guesses.references = {
            feature.name: feature.levels[0] for feature in dataset.features if feature.levels
        }
        guesses.rows = len(dataset.row_lines)
    return guesses


def _describe_columns(table: Table, names: Iterable[str]) -> dict[str, ColumnGuesses]:
    """Return how each of the named columns was read. A name that the table lacks is skipped."""
    wanted = set(names)
    described = {}
    for column in table.columns:
        if column.name not in wanted:
            continue
        column_format = table.schema.column_formats[column.name]
        plain = ColumnFormat(column_format.kind)
        values = {field: getattr(column_format, field) for field in SETTING_BY_FORMAT_FIELD}
        spellings = column_format.replacements
        described[column.name] = ColumnGuesses(
            kind=column_format.kind,
            format={
                name: str(value) for name, value in values.items() if value != getattr(plain, name)
            },
            # With the standard markers among these, a change to the standard list is noticed too.
            missing=sorted({*column_format.missing, *column.missing_markers}),
            not_missing=sorted(column_format.not_missing),
            spellings=spellings if len(spellings) <= MAX_SPELLINGS else None,
        )
    return described
