"""Stage 1 reads the file, and makes a training set and a test set from it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from logreg.common.cache import cached_property
from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.data.dataset import Dataset
from logreg.data.edits import apply_edits, apply_edits_to_split, check_target_varies
from logreg.data.guess.assignment import assign_roles
from logreg.data.reconcile import find_setting_corrections
from logreg.data.roles import Roles
from logreg.data.selection import build_dataset
from logreg.data.splits import Split, split_dataset, subsample_dataset
from logreg.data.synthetic import SYNTHETIC_SOURCE
from logreg.data.synthetic_rows import as_synthetic_dataset, read_synthetic_table
from logreg.encoding.problem import is_large
from logreg.experiment.stages import Stages
from logreg.fitting.families import MAX_CLASSES, Family
from logreg.formulas.derived_columns import Formulas, apply_formulas, parse_table_formulas
from logreg.model.external_test_set import read_test_set
from logreg.model.inputs import ModelInput, column_formats_in_use, describe_formula_inputs
from logreg.reading import from_source
from logreg.reading.categories import as_category
from logreg.reading.files import TableFile
from logreg.reading.schema import ColumnFormat, Schema
from logreg.reading.table import Table
from logreg.settings import (
    ColumnSettings,
    FormulaSettings,
    ReadSettings,
    ShapeSettings,
    TermSettings,
)

MAX_TARGET_LABELS = 20 * MAX_CLASSES  # offered as choices for the positive class


class ScoringRecipe(NamedTuple):
    """All that a saved model needs to know about the table in order to read new rows."""

    column_formats: dict[str, ColumnFormat]
    formulas: Formulas
    formula_inputs: dict[str, ModelInput]


@dataclass(frozen=True, eq=False)
class DataStages(Stages):
    """Read the file, apply the formulas, assign roles, split the rows and apply the edits.

    A name that begins with `file_` means "before the user's changes": before the formulas for the
    table, and before the edited points for the dataset and the split.
    """

    _source: Source
    _test_source: Source | None

    @property
    def is_synthetic(self) -> bool:
        """Whether the rows are generated from the settings instead of being read from a file."""
        return self._source.data == SYNTHETIC_SOURCE.data

    @property
    def is_synthetic_or_edited(self) -> bool:
        return self.is_synthetic or bool(self._settings.edits)

    @property
    def has_test_file(self) -> bool:
        return self._test_source is not None

    def sheet_names(self, source: Source) -> list[str]:
        """Return the names of a workbook's sheets, even if none of them can be read as a table."""
        return self._cached(_list_sheet_names, source, self._limits)

    @cached_property
    def file_table(self) -> Table:
        """The table as it was read, with no derived columns and no filter."""
        settings = self._settings.subset(ReadSettings)
        if self.is_synthetic:
            shape = self._settings.subset(ShapeSettings)
            return self._cached(read_synthetic_table, shape, settings, self._limits)
        return self._cached(
            from_source.read_source, self._source, settings, self._limits, doing="Reading the file"
        )

    @cached_property
    def formulas(self) -> Formulas:
        """The parsed formulas of the derived columns and of the filter."""
        return self._cached(
            parse_table_formulas, self.file_table, self._settings.subset(FormulaSettings)
        )

    @cached_property
    def table(self) -> Table:
        """The table with the derived columns and the filter applied."""
        settings = self._settings.subset(FormulaSettings)
        if not settings.derive and not settings.where:
            return self.file_table
        return self._cached(
            apply_formulas,
            self.file_table,
            self.formulas,
            settings,
            self._limits,
            doing="Making columns",
        )

    @cached_property
    def schema(self) -> Schema:
        """How the file is laid out, and the format of each column."""
        return self.table.schema

    @cached_property
    def scoring_recipe(self) -> ScoringRecipe:
        """What a saved model needs from the table, cached so that the table can be released."""
        return ScoringRecipe(
            column_formats=self._cached(column_formats_in_use, self.table, self.formulas),
            formulas=self.formulas,
            formula_inputs=self._cached(describe_formula_inputs, self.table, self.formulas),
        )

    @property
    def setting_corrections(self) -> dict[str, Any]:
        """New values for the settings that do not suit this table's columns."""
        return self._cached(
            find_setting_corrections, self.table, self._settings.subset(TermSettings)
        )

    @cached_property
    def column_settings(self) -> ColumnSettings:
        return self._settings.subset(ColumnSettings)

    @cached_property
    def roles(self) -> Roles:
        """Which columns are the target, the features, the weights and so on."""
        return self._cached(assign_roles, self.table, self.column_settings)

    @property
    def target_labels(self) -> tuple[str, ...]:
        """The distinct values of the target column, from which to choose the positive class."""
        return self._cached(_list_labels, self.table, self.roles.target)

    @cached_property
    def file_dataset(self) -> Dataset:
        """The usable rows before any edits, so that an edit never changes a guess."""
        dataset = self._cached(
            build_dataset, self.table, self.roles, self.column_settings, self.formulas
        )
        if self.is_synthetic:
            return self._cached(as_synthetic_dataset, dataset, self._settings.shape)
        return dataset

    @property
    def family(self) -> Family:
        return self.file_dataset.target.family

    @cached_property
    def file_split(self) -> Split:
        """The training set and the test set before any edits."""
        settings = self._settings
        if self._test_source is None:
            return self._cached(split_dataset, self.file_dataset, settings.test_size, settings.seed)
        test = self._cached(
            read_test_set,
            self._test_source,
            self.schema,
            self.formulas,
            self.file_dataset,
            self.roles,
            self.column_settings,
            self._limits,
            doing="Reading the test file",
        )
        return Split(self.file_dataset, test)

    @cached_property
    def edited_dataset(self) -> Dataset:
        """All the rows with the edits applied, even if that leaves too little to fit."""
        if not self._settings.edits:
            return self.file_dataset
        return self._cached(apply_edits, self.file_dataset, self._settings.edits)

    @cached_property
    def edited_split(self) -> Split:
        """The split with the edits applied. Added points join the training set."""
        train, test = self.file_split
        if self._settings.edits:
            # The last argument is `is_training`, as the cache passes arguments by position only.
            train = self._cached(apply_edits_to_split, train, self.edited_dataset, True)
            if not self._test_source:
                test = self._cached(apply_edits_to_split, test, self.edited_dataset, False)
        return Split(train, test)

    @cached_property
    def dataset(self) -> Dataset:
        """All the rows, which the final model is fitted to."""
        if self.is_synthetic_or_edited:
            return check_target_varies(self.edited_dataset)
        return self.edited_dataset

    @cached_property
    def split(self) -> Split:
        """The run's training set, cut down to `train_rows` if that is set, and its test set."""
        train, test = self.edited_split
        if self.is_synthetic_or_edited:
            train = check_target_varies(train)
        if self._settings.train_rows is not None:
            train = self._cached(
                subsample_dataset, train, self._settings.train_rows, self._settings.seed
            )
        return Split(train, test)

    @property
    def has_test_rows(self) -> bool:
        return len(self.split.test.y) > 0

    @property
    def eval_dataset(self) -> Dataset:
        """The rows that the run is evaluated on: the test set, or else the training set."""
        return self.split.test if self.has_test_rows else self.split.train

    @property
    def is_large(self) -> bool:
        """Whether the training set is so large that previews use a sample of it."""
        return is_large(self.split.train)

    def release_tables(self) -> None:
        """Free the tables' memory, after computing all that later stages need from them."""
        _ = self.dataset, self.schema, self.scoring_recipe  # reading these properties caches them
        self._release("table", "file_table")


def _list_sheet_names(source: Source, limits: Limits) -> list[str]:
    """Return the names of the sheets, or an empty list if the file is no readable workbook."""
    with suppress(UserError):
        return [sheet.name for sheet in TableFile(source.open(), limits).sheets]
    return []


def _list_labels(table: Table, column_name: str) -> tuple[str, ...]:
    """Return the first `MAX_TARGET_LABELS` distinct values of a column, as text."""
    return as_category(table.column(column_name)).levels[:MAX_TARGET_LABELS]
