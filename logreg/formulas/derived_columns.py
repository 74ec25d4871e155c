"""New columns from formulas, and the formula that keeps some rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from logreg.common.errors import UserError, error_context
from logreg.common.formatting import Remark, on_lines, quote_excerpt
from logreg.common.limits import Limits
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

MAX_FORMULAS, MAX_NAME_LENGTH = 50, 200
CYCLES = ("month", "weekday")  # numbers to compute with, but levels to a model


@dataclass(frozen=True, eq=False)
class Formulas:
    """Each may use the new columns before it."""

    texts: Pairs = ()
    where: str | None = None
    trees: dict[str, Node] = field(default_factory=dict)
    filter_tree: Node | None = None

    @staticmethod
    def parse(texts: Pairs, where: str | None, readings: Mapping[str, ColumnFormat]) -> "Formulas":
        """`readings` are those of the file's own columns."""
        if len(texts) > MAX_FORMULAS:
            raise UserError(f"There can be {MAX_FORMULAS} new columns at most.", "derive")
        known, trees, test = dict(readings), {}, None
        for name, text in texts:
            if name in known:
                raise UserError(f"There is already a column {quote_excerpt(name)}.", "derive")
            if not 0 < len(name) <= MAX_NAME_LENGTH or name != name.strip():
                raise UserError(
                    f"A new column needs a name, of {MAX_NAME_LENGTH} characters at most."
                )
            with error_context(
                Remark(f"The formula for {quote_excerpt(name)} cannot be used.", "derive")
            ):
                trees[name] = tree = parse_formula(text, known)
            known[name] = ColumnFormat(tree.kind, levels=tree.levels)
        if where:
            with error_context(Remark("The formula that keeps rows cannot be used.", "where")):
                test = parse_condition(where, known)
        return Formulas(texts, where, trees, test)

    def with_dependencies(self, names: Iterable[str]) -> list[str]:
        """These columns, and all that they are made from."""
        found = dict.fromkeys(names)
        for name, tree in reversed(self.trees.items()):
            found |= dict.fromkeys(tree.column_names if name in found else ())
        return list(found)

    def source_columns(self, names: Iterable[str]) -> list[str]:
        """The file's own columns that it takes to have these."""
        return [name for name in self.with_dependencies(names) if name not in self.trees]

    @property
    def all_trees(self) -> list[Node]:
        return [*self.trees.values(), *filter(None, [self.filter_tree])]

    @property
    def filter_columns(self) -> list[str]:
        return self.filter_tree.column_names if self.filter_tree else []

    @property
    def columns_tested_for_missing(self) -> set[str]:
        nodes = (node for tree in self.trees.values() for node in tree.walk())
        asked = (
            name for each in nodes if each.operation == "is_missing" for name in each.column_names
        )
        return set(self.source_columns(asked))

    def restricted_to(self, names: Iterable[str]) -> "Formulas":
        """With what these columns and the filter need."""
        needed = set(self.with_dependencies([*names, *self.filter_columns]))
        texts = tuple(pair for pair in self.texts if pair[0] in needed)
        return replace(self, texts=texts, trees={name: self.trees[name] for name, _ in texts})

    def compute_columns(self, given: Mapping[str, Column]) -> dict[str, Column]:
        """With every new column that can be made from those given."""
        columns = dict(given)
        for name, tree in self.trees.items():
            if columns.keys() >= set(tree.column_names):
                found = evaluate(tree, columns)
                columns[name] = Column(name, found.kind, found.values, found.levels)
        return columns

    def evaluate_filter(self, columns: Mapping[str, Column]) -> Array | None:
        """The filter's answers, from those `worked_out`. None if it cannot be asked."""
        if self.filter_tree is None or not columns.keys() >= set(self.filter_columns):
            return None
        return evaluate(self.filter_tree, columns).values


def parse_table_formulas(table: Table, settings: FormulaSettings) -> Formulas:
    formulas = Formulas.parse(settings.derive, settings.where, table.schema.column_formats)
    for name in formulas.source_columns([*formulas.trees, *formulas.filter_columns]):
        if problem := table.column(name).unusable_note:
            raise UserError(problem)
    return formulas


def apply_formulas(
    table: Table, formulas: Formulas, settings: FormulaSettings, limits: Limits
) -> Table:
    """With the new columns after its own. Every row stays, so that a filter changes no guess."""
    if table.row_count * len(formulas.trees) > limits.cells:
        raise UserError(f"The new columns are past the limit of {limits.cells:,} cells.", "derive")
    columns = formulas.compute_columns({each.name: each for each in table.columns})
    table, notes, new = replace(table, filter_values=formulas.evaluate_filter(columns)), [], []
    for name, tree in formulas.trees.items():
        if name not in columns:  # a test file need not have what its group is made from
            continue
        kind = kind_override(name, settings) or ("category" if tree.operation in CYCLES else None)
        column, bands = columns[name], tree.levels * (tree.operation == "bands")
        column = drop_unused_levels(column, bands) if column.levels else column
        column = as_category(column) if kind == "category" else column
        new.append(column)
        if tree.operation == "weekday":
            notes.append(f"In “{name}”, 0 is Monday and 6 is Sunday.")
        undefined = np.isnan(column.values) & table.passes_filter
        for part in tree.column_names:
            undefined &= ~np.isnan(columns[part].values)
        if undefined.any():
            lines = on_lines(table.lines[undefined])
            notes.append(f"“{name}” is missing where its formula is not defined: on {lines}.")
    readings = {each.name: ColumnFormat(each.kind, levels=each.levels) for each in new}
    return replace(
        table, columns=(*table.columns, *new), notes=(*table.notes, *notes),
        schema=replace(table.schema, column_formats=table.schema.column_formats | readings),
    )  # fmt: skip


def columns_related_to_target(target: str, names: Iterable[str], texts: Pairs) -> list[str]:
    """Those that share a source with the target, and so could give it away. It needs no table."""
    origins: dict[str, set[str]] = {}
    for name, text in texts[:MAX_FORMULAS]:
        origins[name] = {one for n in column_names_in_formula(text) for one in origins.get(n, {n})}
    own = origins.get(target, {target})
    return [name for name in names if name != target and own & origins.get(name, {name})]
