"""This module writes expressions that compute a model's columns from the cells of one row.

The expressions read the cells, and evaluate the derived columns, as the Predict page does.
Every `str` that stands for a value here is source code in the target language.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from logreg.common import progress
from logreg.common.errors import UserError
from logreg.data.feature import accepts_unseen_levels
from logreg.export.scoring_code.languages import LOOKUP_BY_NUMBER, LOOKUP_BY_TEXT, Language
from logreg.formulas.evaluate import comparison_key
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.model.saved import SavedModel
from logreg.reading.arrays import string_array
from logreg.reading.categories import parse_levels
from logreg.reading.guess.missing_codes import MISSING_CODES, looks_like_missing_code
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.parse.cells import MISSING_MARKERS, parse_cells
from logreg.reading.schema import ColumnFormat

YES_NO_SPELLINGS = ("yes", "no", "y", "n", "true", "false", "1", "0")


class ExpressionTooLong(UserError):
    """The model needs more characters than the target language allows."""

    @staticmethod
    def for_limit(max_characters: int) -> "ExpressionTooLong":
        """Return the error, with a message that names the limit."""
        return ExpressionTooLong(
            "This model is too large to write in {limit:,} characters. Use fewer features, or the "
            "model file.",
            limit=max_characters,
        )


class _Spellings(NamedTuple):
    """This holds what the generated code needs to recognise the known texts of one column."""

    cell_text: str  # an expression for the cell as text, in lower case unless the case matters
    values: dict[str, float]  # for each quoted text, its number or the index of its level
    missing_markers: str  # the quoted texts that mean missing, separated by commas


class ExpressionWriter:
    """This writes the columns of a saved model as expressions in one language.

    Attributes:
        numeric_columns: The expression for each column of numbers or dates that the model needs.
        checks: Expressions to add to the linear predictor. Each is 0, or is missing for a row that
            must get no prediction.
    """

    def __init__(
        self,
        saved: SavedModel,
        language: Language,
        cell_references: Mapping[str, str],
        store: Callable[[str, str], str] = lambda _, expression: expression,
        rejects_missing_codes: bool = True,
    ) -> None:
        """Write the expressions for the numeric columns, and the checks.

        `cell_references` says how the language refers to each input column of the current row.
        `store(name, expression)` may assign a column to a variable, and return that variable.
        With `rejects_missing_codes`, a row with a new code such as -999 gets no prediction.
        """
        self.saved = saved
        self.language = language
        self.numeric_columns: dict[str, str] = {}
        self.checks: list[str] = []
        self._cell_references = cell_references
        self._rejects_missing_codes = rejects_missing_codes
        self._spellings = cache(self._find_spellings)

        for name in saved.inputs:
            column_format = saved.column_formats[name]
            if column_format.kind != "category":
                self.numeric_columns[name] = store(name, self._read_number(name))
            elif name in saved.formula_inputs and not accepts_unseen_levels(column_format):
                rejects_unseen = self.map_levels(
                    self.column_node(name),
                    dict.fromkeys(column_format.levels, "0"),
                    if_missing="0",
                    if_unseen=always(language.missing),
                )
                self.checks.append(rejects_unseen)
        needed_names = saved.formulas.with_dependencies(saved.direct_inputs)
        for name, tree in saved.formulas.trees.items():
            if name in needed_names and tree.kind != "category":
                self.numeric_columns[name] = store(name, self._write_numeric(tree))

    def apply(self, operation: str, *operands: str) -> str:
        """Return the expression that applies one of the language's operations to the operands."""
        progress.tick()
        return self.check_length(self.language.templates[operation].format(*operands))

    def check_length(self, expression: str) -> str:
        """Return the expression, or raise `ExpressionTooLong` if the language cannot hold it."""
        if len(expression) > self.language.max_characters:
            raise ExpressionTooLong.for_limit(self.language.max_characters)
        return expression

    def column_node(self, name: str) -> Node:
        """Return the formula of a derived column, or a node that refers to a column of the file."""
        if tree := self.saved.formulas.trees.get(name):
            return tree
        column_format = self.saved.column_formats[name]
        return Node(COLUMN, column_format.kind, value=name, levels=column_format.levels)

    def map_levels(
        self,
        node: Node,
        values: Mapping[str, str],
        if_missing: str,
        if_unseen: Callable[[str], str],
    ) -> str:
        """Return an expression whose value depends on the level that `node` has in a row.

        It is `values[level]` for a level in `values`, and `if_missing` for a missing value.
        For any other level it is `if_unseen(cell)`, where `cell` is an expression for that level.
        """
        missing = self.language.missing
        if node.operation == COLUMN and node.value in self.saved.formulas.trees:
            return self.map_levels(self.column_node(node.value), values, if_missing, if_unseen)
        if node.operation == COLUMN and node.kind == "category":
            return self._map_cell_levels(node.value, values, if_missing, if_unseen)
        if node.operation == CONSTANT:
            return values.get(node.value) or if_unseen(self.language.quote(node.value))
        if if_missing != missing:
            # The test is made once here and not in every branch, because languages limit nesting.
            is_missing = self.apply("is_missing", self._zero_if_present(node))
            if_present = self.map_levels(node, values, missing, if_unseen)
            return self.apply("when", is_missing, if_missing, if_present)
        if node.kind != "category":
            return self._map_numeric_levels(node, values, if_unseen)
        if node.operation == "when":
            condition, *branches = node.operands
            test = self._write_numeric(condition)
            results = [self.map_levels(branch, values, missing, if_unseen) for branch in branches]
            return self.apply("when", test, *results)
        return self._map_bands(node, values, if_unseen)

    def _map_cell_levels(
        self, name: str, values: Mapping[str, str], if_missing: str, if_unseen: Callable[[str], str]
    ) -> str:
        """Return a lookup from the text in a categorical column of the file to `values[level]`.

        `if_missing` and `if_unseen` give the other results, as in `map_levels`.
        """
        levels = self.saved.column_formats[name].levels
        default = if_unseen(self._cell_references[name])
        spellings = self._spellings(name)
        table = {
            text: values.get(levels[int(index)], default)
            for text, index in spellings.values.items()
        }
        result = self._look_up(LOOKUP_BY_TEXT, spellings.cell_text, table, default)
        if if_missing == default:
            return result
        return self.apply(
            "among", spellings.cell_text, spellings.missing_markers, if_missing, result
        )

    def _map_numeric_levels(
        self, node: Node, values: Mapping[str, str], if_unseen: Callable[[str], str]
    ) -> str:
        """Return a lookup from a number or a date that is treated as a level to `values[level]`.

        Any other number gives `if_unseen(number)`, and a missing one stays missing.
        """
        level_numbers = parse_levels(list(values), node.kind)
        table = {
            number_label(number): value
            for number, value in zip(level_numbers, values.values(), strict=True)
            if not np.isnan(number)
        }
        key = self._write_numeric(node)
        default = if_unseen(key)
        result = self._look_up(LOOKUP_BY_NUMBER, key, table, default)
        if default == self.language.missing:
            return result
        # Without this, a missing number would get the default.
        return self.apply("+", result, self._times_zero(key))

    def _map_bands(
        self, node: Node, values: Mapping[str, str], if_unseen: Callable[[str], str]
    ) -> str:
        """Return a lookup from the range that x is in, for `bands(x, cut, …)`, to `values[range]`.

        Any other range gives `if_unseen(range)`, and a missing x stays missing.
        """
        number = self._write_numeric(node.operands[0])
        # The index of the band is the number of cuts that x reaches, which needs no nesting.
        band_index = " + ".join(self.apply(">=", number, literal(cut)) for cut in node.value)
        table = {
            str(index): values.get(level) or if_unseen(self.language.quote(level))
            for index, level in enumerate(node.levels)
        }
        return self._look_up(LOOKUP_BY_NUMBER, f"({band_index})", table, self.language.missing)

    def _write_numeric(self, node: Node) -> str:
        """Return the expression for a formula whose value is a number, a condition or a date."""
        if node.operation == COLUMN:
            return self.numeric_columns[node.value]
        if node.operation == CONSTANT:
            return literal(node.value)
        if node.operands[0].kind == "category":
            return self._write_function_of_text(node)
        operands = list(map(self._write_numeric, node.operands))
        if node.operation == "in":
            operands.append(", ".join(map(number_label, node.value)))
        return self.apply(node.operation, *operands)

    def _write_function_of_text(self, node: Node) -> str:
        """Return the expression for an operation that takes categories and gives a number."""
        operand, missing = node.operands[0], self.language.missing
        if node.operation == "in":
            return self.map_levels(operand, dict.fromkeys(node.value, "1"), missing, always("0"))
        if node.operation == "is_missing":
            return self.map_levels(operand, {}, if_missing="1", if_unseen=always("0"))
        if node.operation == "amount":
            amounts = {
                level: number_label(amount)
                for level in operand.levels
                if (amount := label_to_number(level)) is not None
            }
            return self.map_levels(operand, amounts, missing, partial(self.apply, "number"))
        return self._write_text_comparison(node)

    def _write_text_comparison(self, node: Node) -> str:
        """Return the expression for == or != between two categories."""
        to_key, quote = comparison_key(node), self.language.quote
        keys = [
            self.map_levels(
                operand,
                {level: quote(to_key(level)) for level in operand.levels},
                if_missing=quote(""),
                if_unseen=partial(self._as_text, is_case_sensitive=node.value),
            )
            for operand in node.operands
        ]
        are_equal = self.apply("same", *keys)
        zero_if_both_present = self.apply("+", *map(self._zero_if_present, node.operands))
        result = self.apply("+", are_equal, zero_if_both_present)
        return result if node.operation == "==" else self.apply("not", result)

    def _zero_if_present(self, node: Node) -> str:
        """Return an expression that is 0, or is missing where the value of `node` is missing."""
        if node.kind == "category" and node.operation != "bands":
            return self.map_levels(node, {}, self.language.missing, always("0"))
        # Bands, which are the only node here with levels, are missing where their number is.
        return self._times_zero(self._write_numeric(node.operands[0] if node.levels else node))

    def _times_zero(self, number: str) -> str:
        """Return `0 * number`, which is 0 unless the number is missing."""
        return self.apply("*", "0", number)

    def _look_up(self, operation: str, key: str, table: Mapping[str, str], default: str) -> str:
        """Return an expression for `table.get(key, default)`, by one of the lookup operations."""
        table = {entry: value for entry, value in table.items() if value != default}
        if not table:
            return default
        return self.apply(operation, key, default, *self.language.format_table(table))

    def _as_text(self, cell: str, is_case_sensitive: bool) -> str:
        """Return an expression for a cell as trimmed text, lowered unless the case matters."""
        text = self.apply("text", cell)
        return text if is_case_sensitive else self.apply("lower", text)

    def _read_number(self, name: str) -> str:
        """Return the expression that reads a numeric or date column's cell, and add its checks."""
        column_format = self.saved.column_formats[name]
        number = self.apply(column_format.kind, self._cell_references[name])
        if factor := self.language.unit_factors.get(column_format.unit):
            number = self.apply("*", literal(factor), number)
        cell_text, values, missing_markers = self._spellings(name)
        table = {text: number_label(value) for text, value in values.items()}
        number = self._look_up(LOOKUP_BY_TEXT, cell_text, table, default=number)

        if self.saved.model.encoding.fill or name in self.saved.formula_inputs:
            # A cell that this code cannot read, such as 1,5 or 74 kg, must not count as missing.
            check = self.apply("among", cell_text, missing_markers, "0", self._times_zero(number))
            self.checks.append(check)
        if column_format.kind == "number" and self._rejects_missing_codes:
            self._add_check_for_new_codes(name, number)
        if known_codes := sorted(_numbers_among(column_format.missing)):
            is_code = self.apply("in", number, ", ".join(map(number_label, known_codes)))
            number = self.apply("when", is_code, self.language.missing, number)
        return number

    def _add_check_for_new_codes(self, name: str, number: str) -> None:
        """Add a check that rejects codes such as -999 that the column did not have in training."""
        column_format, trained = self.saved.column_formats[name], self.saved.inputs[name]
        is_suspect = looks_like_missing_code(MISSING_CODES, trained.low, trained.high)
        settled = _numbers_among([*column_format.missing, *column_format.not_missing])
        if codes := sorted(set(MISSING_CODES[is_suspect]) - settled):
            is_code = self.apply("in", number, ",".join(map(number_label, codes)))
            is_present_code = self.apply("fill", is_code, "0")
            self.checks.append(self.apply("when", is_present_code, self.language.missing, "0"))

    def _find_spellings(self, name: str) -> _Spellings:
        """Return the texts that have a known meaning in a column, ready for the generated code."""
        value_by_cell = _parse_known_cells(self.saved.column_formats[name])
        # The values are compared as text, so that NaN equals NaN.
        values_by_lower_case = defaultdict(set)
        for cell, value in value_by_cell.items():
            values_by_lower_case[cell.lower()].add(str(value))
        is_case_sensitive = any(len(values) > 1 for values in values_by_lower_case.values())
        value_by_literal = {
            self.language.quote(text): value
            for cell, value in value_by_cell.items()
            for text in _normalized_forms(cell, is_case_sensitive)
        }
        markers = [text for text, value in value_by_literal.items() if np.isnan(value)]
        return _Spellings(
            cell_text=self._as_text(self._cell_references[name], is_case_sensitive),
            values={text: value for text, value in value_by_literal.items() if not np.isnan(value)},
            missing_markers=", ".join(markers),
        )


def always(expression: str) -> Callable[[str], str]:
    """Return an `if_unseen` function for `map_levels` that gives the same result for any cell."""
    return lambda _: expression


def literal(value: float) -> str:
    """Write a number so that it can follow any operator: a negative one gets brackets."""
    return f"({number_label(value)})" if value < 0 else number_label(value)


def _numbers_among(markers: Iterable[str]) -> set[float]:
    """Return the values of those markers that are numbers."""
    return {value for value in map(label_to_number, markers) if value is not None}


def _parse_known_cells(column_format: ColumnFormat) -> dict[str, float]:
    """Return the value (NaN if missing) of each marker, spelling and level that a column may hold.

    The real parser gives the values, so that the generated code agrees with the Predict page.
    """
    cells = [
        "",
        *MISSING_MARKERS,
        *column_format.missing,
        *dict(column_format.spellings),
        *dict(column_format.codes),
        *column_format.levels,
    ]
    if column_format.levels:
        cells += YES_NO_SPELLINGS
    # A database or a spreadsheet may turn the number 2 into either "2" or "2.0".
    numbers = [value for value in map(label_to_number, cells) if value is not None]
    cells += [*map(number_label, numbers), *map(repr, numbers)]
    parsed = parse_cells(string_array(cells), column_format)
    return {
        cell: value
        for cell, value, fault in zip(cells, parsed.values, parsed.faults, strict=True)
        if not fault
    }


def _normalized_forms(cell: str, is_case_sensitive: bool) -> Iterable[str]:
    """Return each text that a target language may make of this cell by trimming and lowering it.

    SQLite lowers only ASCII letters, and a spreadsheet's TRIM also removes repeated inner spaces.
    """
    forms = [cell] if is_case_sensitive else [cell.lower(), cell.encode().lower().decode()]
    single_spaced = " ".join(filter(None, forms[0].split(" ")))
    return dict.fromkeys([*forms, single_spaced])
