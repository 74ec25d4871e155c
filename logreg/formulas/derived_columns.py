"""A project's formulas: the new columns that they derive, and the filter that selects rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from logreg.common.errors import UserError, error_context
from logreg.common.formatting import quote_excerpt
from logreg.common.limits import Limits
from logreg.common.notes import LineNumbers, Note
from logreg.core import Array
from logreg.formulas.evaluate import evaluate
from logreg.formulas.parse import parse_condition, parse_formula
from logreg.formulas.tokens import column_names_in_formula
from logreg.formulas.tree import Node
from logreg.reading.categories import as_category, drop_unused_levels
from logreg.reading.overrides import kind_override
from logreg.reading.schema import ColumnFormat
from logreg.reading.table import Column, Table
from logreg.settings import FormulaSettings, Pairs

MAX_FORMULAS = 50
MAX_NAME_LENGTH = 200
# Other formulas see their results as numbers, but by default a model fits them as categories.
CYCLIC_FUNCTIONS = ("month", "weekday")


@dataclass(frozen=True, eq=False)
class Formulas:
    """The parsed formulas of the new columns and of the row filter.

    Each formula may use the file's columns and the new columns before it.
    """

    texts: Pairs = ()  # the name and the formula of each new column
    where: str | None = None  # the formula of the row filter
    trees: dict[str, Node] = field(default_factory=dict)  # by the new column's name
    filter_tree: Node | None = None

    @staticmethod
    def parse(
        texts: Pairs, where: str | None, column_formats: Mapping[str, ColumnFormat]
    ) -> "Formulas":
        """Parse the formulas in order, given the formats of the file's own columns."""
        if len(texts) > MAX_FORMULAS:
            raise UserError(
                "There can be {limit} new columns at most.", limit=MAX_FORMULAS, controls=["derive"]
            )
        known_columns = dict(column_formats)
        trees = {}
        for name, text in texts:
            _check_new_name(name, known_columns)
            context = Note(
                "The formula for {name} cannot be used.",
                name=quote_excerpt(name),
                controls=["derive"],
            )
            with error_context(context):
                tree = parse_formula(text, known_columns)
            trees[name] = tree
            known_columns[name] = ColumnFormat(tree.kind, levels=tree.levels)

        filter_tree = None
        if where:
            context = Note("The formula that keeps rows cannot be used.", controls=["where"])
            with error_context(context):
                filter_tree = parse_condition(where, known_columns)
        return Formulas(texts, where, trees, filter_tree)

    def with_dependencies(self, names: Iterable[str]) -> list[str]:
        """Return these column names, followed by every column that they are computed from."""
        needed = dict.fromkeys(names)
        for name, tree in reversed(self.trees.items()):
            if name in needed:
                needed |= dict.fromkeys(tree.column_names)
        return list(needed)

    def source_columns(self, names: Iterable[str]) -> list[str]:
        """Return the columns that a file must have for these columns to be read or computed."""
        return [name for name in self.with_dependencies(names) if name not in self.trees]

    @property
    def all_trees(self) -> list[Node]:
        """The trees of the new columns, followed by the filter's if there is one."""
        trees = list(self.trees.values())
        if self.filter_tree is not None:
            trees.append(self.filter_tree)
        return trees

    @property
    def filter_columns(self) -> list[str]:
        """The columns that the filter's formula names."""
        return [] if self.filter_tree is None else self.filter_tree.column_names

    @property
    def columns_tested_for_missing(self) -> set[str]:
        """The file's columns that some new column passes, directly or not, to `is_missing`."""
        names = []
        for tree in self.trees.values():
            for node in tree.walk():
                if node.operation == "is_missing":
                    names += node.column_names
        return set(self.source_columns(names))

    def restricted_to(self, names: Iterable[str]) -> "Formulas":
        """Return the filter, and only the formulas that it and these columns need."""
        needed = set(self.with_dependencies([*names, *self.filter_columns]))
        texts = tuple((name, text) for name, text in self.texts if name in needed)
        return replace(self, texts=texts, trees={name: self.trees[name] for name, _ in texts})

    def compute_columns(self, given: Mapping[str, Column]) -> dict[str, Column]:
        """Return the given columns and every new column that can be computed from them."""
        columns = dict(given)
        for name, tree in self.trees.items():
            if columns.keys() >= set(tree.column_names):
                result = evaluate(tree, columns)
                columns[name] = Column(name, result.kind, result.values, result.levels)
        return columns

    def evaluate_filter(self, columns: Mapping[str, Column]) -> Array | None:
        """Return the filter's value in each row, given the result of `compute_columns`.

        The result is None if there is no filter, or if a column that it needs is absent.
        """
        if self.filter_tree is None or not columns.keys() >= set(self.filter_columns):
            return None
        return evaluate(self.filter_tree, columns).values


def _check_new_name(name: str, known_columns: Mapping[str, ColumnFormat]) -> None:
    """Raise a `UserError` if a new column's name is taken, empty, too long or padded."""
    if name in known_columns:
        raise UserError(
            "There is already a column {name}.", name=quote_excerpt(name), controls=["derive"]
        )
    if not 0 < len(name) <= MAX_NAME_LENGTH or name != name.strip():
        raise UserError(
            "A new column needs a name, of {limit} characters at most.", limit=MAX_NAME_LENGTH
        )


def parse_table_formulas(table: Table, settings: FormulaSettings) -> Formulas:
    """Parse the formulas in the settings, and check that the table's columns in them are usable."""
    formulas = Formulas.parse(settings.derive, settings.where, table.schema.column_formats)
    for name in formulas.source_columns([*formulas.trees, *formulas.filter_columns]):
        if problem := table.column(name).unusable_note:
            raise UserError(problem)
    return formulas


def apply_formulas(
    table: Table, formulas: Formulas, settings: FormulaSettings, limits: Limits
) -> Table:
    """Return the table with the new columns after its own, and with the filter's values.

    No row is removed here, so that a filter changes no guess about the columns' roles.
    """
    if table.row_count * len(formulas.trees) > limits.cells:
        raise UserError(
            "The new columns are past the limit of {limit:,} cells.",
            limit=limits.cells,
            controls=["derive"],
        )
    columns = formulas.compute_columns({column.name: column for column in table.columns})
    table = replace(table, filter_values=formulas.evaluate_filter(columns))
    new_columns = []
    notes = []
    for name, tree in formulas.trees.items():
        if name in columns:  # a test file may lack the columns that its group is computed from
            column = _with_final_kind(columns[name], tree, settings)
            new_columns.append(column)
            notes += _describe_new_column(column, tree, columns, table)

    new_formats = {
        column.name: ColumnFormat(column.kind, levels=column.levels) for column in new_columns
    }
    return replace(
        table,
        columns=(*table.columns, *new_columns),
        notes=(*table.notes, *notes),
        schema=replace(table.schema, column_formats=table.schema.column_formats | new_formats),
    )


def _with_final_kind(column: Column, tree: Node, settings: FormulaSettings) -> Column:
    """Return a computed column as a model sees it: of the chosen kind, with no unused levels."""
    if column.levels:
        level_order = tree.levels if tree.operation == "bands" else ()
        column = drop_unused_levels(column, level_order)
    chosen_kind = kind_override(column.name, settings)
    if chosen_kind == "category" or (chosen_kind is None and tree.operation in CYCLIC_FUNCTIONS):
        return as_category(column)
    return column


def _describe_new_column(
    column: Column, tree: Node, columns: Mapping[str, Column], table: Table
) -> list[Note]:
    """Return notes on how a new column numbers weekdays, and on where its formula is undefined."""
    notes = []
    if tree.operation == "weekday":
        notes.append(Note("In “{name}”, 0 is Monday and 6 is Sunday.", name=column.name))
    is_undefined = np.isnan(column.values) & table.passes_filter
    for input_name in tree.column_names:
        is_undefined &= ~np.isnan(columns[input_name].values)
    if is_undefined.any():
        notes.append(
            Note(
                "“{name}” is missing where its formula is not defined: on {lines}.",
                name=column.name,
                lines=LineNumbers(table.lines[is_undefined]),
            )
        )
    return notes


def columns_related_to_target(target: str, names: Iterable[str], texts: Pairs) -> list[str]:
    """Return those of `names` that share a source column with the target, and so could leak it.

    `texts` are the new columns' names and formulas. They are not parsed, so no table is needed.
    """
    sources: dict[str, set[str]] = {}

    def sources_of(name: str) -> set[str]:
        """Return the file's columns that this column comes from, which may be itself."""
        return sources.get(name, {name})

    for name, text in texts[:MAX_FORMULAS]:
        sources[name] = set().union(*map(sources_of, column_names_in_formula(text)))
    return [name for name in names if name != target and sources_of(target) & sources_of(name)]
