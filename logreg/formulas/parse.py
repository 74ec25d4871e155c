"""Parse a formula into an expression tree, and check its names and kinds against the columns."""

import ast
import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache, reduce
from itertools import pairwise
from typing import NamedTuple

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt
from logreg.common.notes import Listing
from logreg.common.progress import tick
from logreg.formulas.dates import format_date
from logreg.formulas.evaluate import DATE_FUNCTIONS, NUMBER_FUNCTIONS
from logreg.formulas.tokens import Span, make_span, parse_structure
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.reading.arrays import string_array
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.reading.labels import LabelMatcher, label_to_number, normalize_label, number_label
from logreg.reading.parse.cells import parse_cells
from logreg.reading.schema import ColumnFormat, ColumnKind

MAX_DEPTH = 100
MAX_NODES = 1000
MIN_NAME_SIMILARITY = 0.7  # difflib's ratio, for suggesting a column in place of an unknown name
MAX_COMPARED_CHARACTERS = 100  # of an unknown name, because difflib is slow on long texts

OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.And: "and",
    ast.Or: "or",
}
# The parameters of each function, as the help and the error messages show them.
FUNCTION_PARAMETERS = {
    **dict.fromkeys([*NUMBER_FUNCTIONS, "is_missing"], "x"),
    **dict.fromkeys(DATE_FUNCTIONS, "date"),
    "min": "a, b, …",
    "max": "a, b, …",
    "when": "test, a, b",
    "bands": "x, cut, …",
}
VARIADIC_FUNCTIONS = ("min", "max", "bands")  # these take two arguments or more
KIND_LABELS = {"number": "a number", "category": "text", "date": "a date"}


def parse_formula(text: str, columns: Mapping[str, ColumnFormat]) -> Node:
    """Return the expression tree of a formula over these columns, or raise a `UserError`."""
    tree = _Parser(text.strip(), columns).parse()
    if not tree.column_names:
        raise UserError("It uses no column, so it would be the same in every row.")
    return tree


def parse_condition(text: str, columns: Mapping[str, ColumnFormat]) -> Node:
    """Parse a formula that must be true or false in each row, such as a row filter."""
    tree = parse_formula(text, columns)
    if tree.kind != "number":
        raise UserError('It must be a test, such as age >= 18 or sex == "female".')
    return tree


class _Operand(NamedTuple):
    """A parsed node, with the piece of syntax that an error about it should point at."""

    syntax: ast.expr
    node: Node


class _Parser:
    """Converts the Python syntax tree of one formula into `Node`s, checking kinds as it goes."""

    def __init__(self, text: str, columns: Mapping[str, ColumnFormat]) -> None:
        self.text = text
        self.columns = columns
        self.depth = 0
        self.syntax_tree, self.tokens = parse_structure(text)
        # A column may have very many levels, so they are examined once for each formula.
        self.level_matcher = cache(LabelMatcher)
        self.are_levels_numbers = cache(_are_levels_numbers)

    def parse(self) -> Node:
        """Return the expression tree of the whole formula."""
        return self._parse(self.syntax_tree).node

    def _span(self, syntax: ast.expr) -> Span:
        """Locate a piece of syntax in the formula's text, for an error message."""
        return make_span(self.text, syntax.col_offset, syntax.end_col_offset or len(self.text))

    def _parse(self, syntax: ast.expr) -> _Operand:
        """Parse one sub-expression, and refuse it if it is too deep or too large."""
        tick()
        self.depth += 1
        self._check_size(syntax, depth=self.depth, size=0)
        node = self._make_node(syntax)
        self.depth -= 1
        self._check_size(syntax, depth=node.depth, size=node.size)
        return _Operand(syntax, node)

    def _parse_as(self, syntax: ast.expr, kind: ColumnKind) -> Node:
        """Parse one sub-expression, and convert it to `kind`."""
        return self._convert(self._parse(syntax), kind)

    def _check_size(self, syntax: ast.expr, depth: int, size: int) -> None:
        """Raise a `UserError` if a sub-expression is past the limit on depth or on nodes."""
        if depth > MAX_DEPTH or size > MAX_NODES:
            raise UserError(
                "At character {span.position}, {span.excerpt}: this is past the limit of "
                "{max_nodes:,} parts, nested {max_depth} deep. Make it in several columns.",
                span=self._span(syntax),
                max_nodes=MAX_NODES,
                max_depth=MAX_DEPTH,
            )

    def _make_node(self, syntax: ast.expr) -> Node:
        """Build the node for one piece of syntax, according to its type."""
        match syntax:
            case ast.Name():
                return self._parse_token(syntax)
            case ast.UnaryOp(ast.Not(), operand):
                return _negate_condition(self._parse_as(operand, "number"))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._parse_as(operand, "number")
            case ast.UnaryOp(ast.USub(), operand):
                node = self._parse_as(operand, "number")
                if node.is_constant:
                    return _make_constant(-node.value)
                return Node("negative", "number", (node,))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return self._parse_arithmetic(OPERATORS[type(operator)], left, right)
            case ast.BoolOp(operator, operands):
                conditions = [self._parse_boolean_operand(operand) for operand in operands]
                return _fold(OPERATORS[type(operator)], conditions)
            case ast.Compare():
                return self._parse_comparison_chain(syntax)
            case ast.Call(ast.Name() as function, arguments, []):
                return self._parse_call(function, arguments)
            case ast.Tuple():
                raise UserError(
                    "At character {span.position}, {span.excerpt}: a list can only follow “in”. "
                    "Write decimals with a point.",
                    span=self._span(syntax),
                )
        raise UserError(
            "At character {span.position}, {span.excerpt}: a formula cannot hold this.",
            span=self._span(syntax),
        )

    def _parse_token(self, syntax: ast.Name) -> Node:
        """Return the column or the constant that this placeholder name stands for."""
        token = self.tokens.get(syntax.col_offset)
        # A keyword that touches a token merges with the token's underscores into one name.
        if token is None or syntax.id.strip("_"):
            raise UserError(
                "At character {span.position}, {span.excerpt}: a space is missing.",
                span=self._span(syntax),
            )
        if token.kind == "number":
            return _make_constant(float(token.value))
        if token.kind == "text":
            return _make_constant(token.value)
        column_format = self.columns.get(token.value)
        if column_format is None:
            raise self._unknown_column_error(syntax, token.value)
        return Node(COLUMN, column_format.kind, value=token.value, levels=column_format.levels)

    def _unknown_column_error(self, syntax: ast.Name, name: str) -> UserError:
        """Return the error for an unknown name. It suggests a similar column if there is one."""
        names_by_key = {known.casefold(): known for known in self.columns}
        key = name.casefold()[:MAX_COMPARED_CHARACTERS]
        if similar := get_close_matches(key, names_by_key, n=1, cutoff=MIN_NAME_SIMILARITY):
            return UserError(
                "At character {span.position}, {span.excerpt}: there is no such column. "
                "Did you mean {suggestion}?",
                span=self._span(syntax),
                suggestion=quote_excerpt(names_by_key[similar[0]]),
            )
        return UserError(
            "At character {span.position}, {span.excerpt}: there is no such column. "
            "Text goes in quotation marks, and the columns are {columns}.",
            span=self._span(syntax),
            columns=Listing.quoted(self.columns),
        )

    def _parse_arithmetic(self, operator: str, left: ast.expr, right: ast.expr) -> Node:
        """Parse arithmetic on two numbers, or the difference in days between two dates."""
        operands = [self._parse(left), self._parse(right)]
        has_date = any(operand.node.kind == "date" for operand in operands)
        kind: ColumnKind = "date" if operator == "-" and has_date else "number"
        return Node(operator, "number", tuple(self._convert(operand, kind) for operand in operands))

    def _parse_boolean_operand(self, syntax: ast.expr) -> Node:
        """Parse one side of `and` or `or`. A constant is refused, as in `x == 1 or 2`."""
        operand = self._parse(syntax)
        if operand.node.is_constant:
            raise UserError(
                "At character {span.position}, {span.excerpt}: this is no test. "
                "For one of several values, write x in (1, 2).",
                span=self._span(syntax),
            )
        return self._convert(operand, "number")

    def _convert(self, operand: _Operand, kind: ColumnKind) -> Node:
        """Return the operand's node as one of `kind`, or raise a `UserError`.

        A constant converts to any kind that it can be read as. A category converts to a number if
        all its levels are numbers.
        """
        node = operand.node
        if node.kind == kind:
            return node
        if node.is_constant and kind == "category":
            return _make_constant(number_label(node.value))
        if node.is_constant and node.levels:
            value = parse_cells(string_array(node.levels), ColumnFormat(kind)).values[0]
            if not math.isnan(value):
                return Node(CONSTANT, kind, value=float(value))
        elif kind == "number" and self.are_levels_numbers(node.levels):
            return Node("amount", kind, (node,))

        if kind == "date":
            raise UserError(
                "At character {span.position}, {span.excerpt}: this is {actual}, and a date, "
                'such as "2024-12-31", is needed.',
                span=self._span(operand.syntax),
                actual=KIND_LABELS[node.kind],
            )
        raise UserError(
            "At character {span.position}, {span.excerpt}: this is {actual}, and {expected} is "
            "needed.",
            span=self._span(operand.syntax),
            actual=KIND_LABELS[node.kind],
            expected=KIND_LABELS[kind],
        )

    def _convert_to_common_kind(self, operands: Sequence[_Operand], is_ordered: bool) -> list[Node]:
        """Convert the operands to one kind. Constants decide it only if all are constants.

        `is_ordered` says that the operation needs an order, which rules out categories.
        """
        variable_kinds = {node.kind for _, node in operands if not node.is_constant}
        kinds = variable_kinds or {node.kind for _, node in operands}
        are_categories = kinds == {"category"} if variable_kinds else "category" in kinds
        kind: ColumnKind
        if are_categories and not is_ordered:
            kind = "category"
        elif "date" in kinds:
            kind = "date"
        else:
            kind = "number"
        return [self._convert(operand, kind) for operand in operands]

    def _parse_comparison_chain(self, syntax: ast.Compare) -> Node:
        """Parse one comparison or a chain of them: `a < b <= c` means `a < b and b <= c`."""
        conditions = []
        left: _Operand | None = self._parse(syntax.left)  # None after the list that follows `in`
        sides = pairwise([syntax.left, *syntax.comparators])
        for operator, (left_syntax, right_syntax) in zip(syntax.ops, sides, strict=True):
            if left is None:
                raise UserError(
                    "At character {span.position}, {span.excerpt}: nothing can be compared with "
                    "a list.",
                    span=self._span(left_syntax),
                )
            if isinstance(operator, ast.In | ast.NotIn):
                items = right_syntax.elts if isinstance(right_syntax, ast.Tuple) else [right_syntax]
                condition = self._make_membership(left.node, [self._parse(item) for item in items])
                if isinstance(operator, ast.NotIn):
                    condition = _negate_condition(condition)
                left = None
            else:
                right = self._parse(right_syntax)
                condition = self._make_comparison(OPERATORS[type(operator)], left, right)
                left = right
            conditions.append(condition)
        return _fold("and", conditions)

    def _make_comparison(self, operator: str, left: _Operand, right: _Operand) -> Node:
        """Build the node that compares two operands with an operator such as "<" or "=="."""
        is_ordered = operator not in ("==", "!=")
        left_node, right_node = self._convert_to_common_kind([left, right], is_ordered)
        if left_node.kind == "category" and (left_node.is_constant or right_node.is_constant):
            # As a membership test, the label is checked against the category's levels.
            category, label = (left, right) if right_node.is_constant else (right, left)
            condition = self._make_membership(category.node, [label])
            return condition if operator == "==" else _negate_condition(condition)
        is_case_sensitive = _differ_by_case(left_node.levels) or _differ_by_case(right_node.levels)
        return Node(operator, "number", (left_node, right_node), value=is_case_sensitive)

    def _make_membership(self, tested: Node, items: list[_Operand]) -> Node:
        """Build the node for `tested in items`. Each item must be a constant that can occur."""
        values = []
        for item in items:
            if not item.node.is_constant:
                raise UserError(
                    "At character {span.position}, {span.excerpt}: the list after “in” holds "
                    "numbers or quoted text alone.",
                    span=self._span(item.syntax),
                )
            value = self._convert(item, tested.kind).value
            if tested.kind == "category" and value not in tested.levels:
                matches = self.level_matcher(tested.levels).find(value)
                if len(matches) != 1:
                    raise UserError(
                        "At character {span.position}, {span.excerpt}: there is no such level, "
                        "only {levels}.",
                        span=self._span(item.syntax),
                        levels=Listing.quoted(tested.levels),
                    )
                value = matches[0]
            values.append(value)
        return Node("in", "number", (tested,), value=tuple(dict.fromkeys(values)))

    def _parse_call(self, function: ast.Name, arguments: list[ast.expr]) -> Node:
        """Parse a call of one of the functions in `FUNCTION_PARAMETERS`."""
        name = self.text[function.col_offset : function.end_col_offset]
        self._check_call(function, name, len(arguments))
        if name in NUMBER_FUNCTIONS:
            return Node(name, "number", (self._parse_as(arguments[0], "number"),))
        if name in DATE_FUNCTIONS:
            return Node(name, "number", (self._parse_as(arguments[0], "date"),))

        operands = [self._parse(argument) for argument in arguments]
        if name == "is_missing":
            return Node(name, "number", (operands[0].node,))
        if name == "when":
            condition = self._convert(operands[0], "number")
            if_true, if_false = self._convert_to_common_kind(operands[1:], is_ordered=False)
            levels = tuple(dict.fromkeys(if_true.levels + if_false.levels))
            return Node(name, if_true.kind, (condition, if_true, if_false), levels=levels)
        nodes = self._convert_to_common_kind(operands, is_ordered=True)
        if name == "bands":
            cuts = [_Operand(*pair) for pair in zip(arguments[1:], nodes[1:], strict=True)]
            return self._make_bands(nodes[0], cuts)
        return _fold(name, nodes)

    def _check_call(self, function: ast.Name, name: str, argument_count: int) -> None:
        """Raise a `UserError` unless the function exists and takes this many arguments."""
        if name not in FUNCTION_PARAMETERS:
            raise UserError(
                "At character {span.position}, {span.excerpt}: there is no such function, only "
                "{functions}.",
                span=self._span(function),
                functions=Listing(FUNCTION_PARAMETERS, limit=len(FUNCTION_PARAMETERS)),
            )
        parameters = FUNCTION_PARAMETERS[name]
        if name in VARIADIC_FUNCTIONS:
            is_valid = argument_count >= 2
        else:
            is_valid = argument_count == len(parameters.split(","))
        if not is_valid:
            raise UserError(
                "At character {span.position}, {span.excerpt}: write it as {name}({parameters}).",
                span=self._span(function),
                name=name,
                parameters=parameters,
            )

    def _make_bands(self, binned: Node, cuts: list[_Operand]) -> Node:
        """Build the node that bins a number or a date at these cuts, with a label for each bin."""
        cut_values: list[float] = []
        for cut in cuts:
            if not cut.node.is_constant or (cut_values and cut.node.value <= cut_values[-1]):
                raise UserError(
                    "At character {span.position}, {span.excerpt}: the cuts must be fixed values, "
                    "each above the last.",
                    span=self._span(cut.syntax),
                )
            cut_values.append(cut.node.value)
        format_cut = format_date if binned.kind == "date" else number_label
        edges = [format_cut(value) for value in cut_values]
        inner_labels = [f"{low} to <{high}" for low, high in pairwise(edges)]
        labels = (f"<{edges[0]}", *inner_labels, f"≥{edges[-1]}")
        return Node("bands", "category", (binned,), value=tuple(cut_values), levels=labels)


def _differ_by_case(levels: Sequence[str]) -> bool:
    """Return whether some levels are the same once normalised, as AA, Aa and aa are."""
    return len(set(map(normalize_label, levels))) < len(levels)


def _are_levels_numbers(levels: Sequence[str]) -> bool:
    """Return whether every level is a number, apart from those that filling and pooling add."""
    original = [level for level in levels if level != OTHER_LEVEL and not is_missing_level(level)]
    return bool(original) and None not in map(label_to_number, original)


def _make_constant(value: float | str) -> Node:
    """Return the node for a number, or for a text, which is a category with one level."""
    if isinstance(value, str):
        return Node(CONSTANT, "category", value=value, levels=(value,))
    return Node(CONSTANT, "number", value=value)


def _negate_condition(condition: Node) -> Node:
    """Return the node for `not condition`."""
    return Node("not", "number", (condition,))


def _fold(operation: str, nodes: list[Node]) -> Node:
    """Combine the nodes two at a time from the left, so that evaluation holds few columns."""
    return reduce(lambda left, right: Node(operation, left.kind, (left, right)), nodes)
