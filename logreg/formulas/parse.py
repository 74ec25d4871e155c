"""A formula's text as a tree of operations, checked against the columns. Nothing here runs it."""

import ast
import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache, reduce
from itertools import pairwise

from logreg.common.errors import UserError
from logreg.common.formatting import listed, quote_excerpt, quoted
from logreg.common.progress import tick
from logreg.data.feature import Feature, format_value
from logreg.formulas.evaluate import OF_A_DATE, OF_A_NUMBER
from logreg.formulas.tokens import mistake, parse_structure
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.reading.arrays import string_array
from logreg.reading.categories import OTHER_LEVEL, is_missing_level
from logreg.reading.labels import LabelMatcher, label_to_number, normalize_label, number_label
from logreg.reading.parse.cells import parse_cells
from logreg.reading.schema import ColumnFormat, ColumnKind

MAX_DEPTH, MAX_NODES = 100, 1000
SIGNS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Lt: "<",
    ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.And: "and",
    ast.Or: "or",
}  # fmt: skip
# What each takes. Those that end in … take more as well.
FUNCTION_PARAMETERS = {
    **dict.fromkeys([*OF_A_NUMBER, "is_missing"], "x"), **dict.fromkeys(OF_A_DATE, "date"),
    "min": "a, b, …", "max": "a, b, …", "when": "test, a, b", "bands": "x, cut, …",
}  # fmt: skip
NOUNS = {"number": "a number", "category": "text", "date": "a date"}


def parse_formula(text: str, columns: Mapping[str, ColumnFormat]) -> Node:
    parser = _Parser(text.strip(), columns)
    if not (formula := parser.read(parser.tree)).column_names:
        raise UserError("It uses no column, so it would be the same in every row.")
    return formula


def parse_condition(text: str, columns: Mapping[str, ColumnFormat]) -> Node:
    if (formula := parse_formula(text, columns)).kind != "number":
        raise UserError('It must be a test, such as age >= 18 or sex == "female".')
    return formula


class _Parser:
    """`at` is always the part of the text that a message would point at."""

    def __init__(self, text: str, columns: Mapping[str, ColumnFormat]) -> None:
        self.text, self.columns, self.depth = text, columns, 0
        self.tree, self.words = parse_structure(text)
        self.likeness, self.are_numbers = (
            cache(LabelMatcher),
            cache(_are_numbers),
        )  # levels may be many

    def wrong(self, at: ast.expr, problem: str) -> UserError:
        return mistake(self.text, at.col_offset, at.end_col_offset or len(self.text), problem)

    def read(self, at: ast.expr, kind: ColumnKind | None = None) -> Node:
        tick()
        self.depth += 1
        self.check_size(at, self.depth, 0)
        node = self._node(at)
        self.depth -= 1
        self.check_size(at, node.depth, node.size)
        return node if kind is None else self.as_kind(at, node, kind)

    def check_size(self, at: ast.expr, depth: int, size: int) -> None:
        if depth > MAX_DEPTH or size > MAX_NODES:
            limit = f"{MAX_NODES:,} parts, nested {MAX_DEPTH} deep"
            raise self.wrong(at, f"this is past the limit of {limit}. Make it in several columns.")

    def _node(self, at: ast.expr) -> Node:
        match at:
            case ast.Name():
                return self._word(at)
            case ast.UnaryOp(ast.Not(), test):
                return _test("not", self.read(test, "number"))
            case ast.UnaryOp(ast.UAdd(), x):
                return self.read(x, "number")
            case ast.UnaryOp(ast.USub(), x):
                node = self.read(x, "number")
                is_constant = node.operation == CONSTANT
                return (
                    _constant(-node.value) if is_constant else Node("negative", "number", (node,))
                )
            case ast.BinOp(left, sign, right) if type(sign) in SIGNS:
                pairs = [(each, self.read(each)) for each in (left, right)]
                are_dates = isinstance(sign, ast.Sub) and any(n.kind == "date" for _, n in pairs)
                parts = (self.as_kind(*each, "date" if are_dates else "number") for each in pairs)
                return Node(SIGNS[type(sign)], "number", tuple(parts))
            case ast.BoolOp(sign, tests):
                return _folded(SIGNS[type(sign)], [self._side(each) for each in tests])
            case ast.Compare(first, signs, others):
                sides = zip(signs, pairwise([first, *others]), strict=True)
                middles = {first: self.read(first)}
                return _folded("and", [self._compared(s, *pair, middles) for s, pair in sides])
            case ast.Call(ast.Name() as function, arguments, []):
                return self._call(function, arguments)
            case ast.Tuple():
                raise self.wrong(at, "a list can only follow “in”. Write decimals with a point.")
        raise self.wrong(at, "a formula cannot hold this.")

    def _word(self, at: ast.Name) -> Node:
        word = self.words.get(at.col_offset)
        if word is None or at.id.strip("_"):
            raise self.wrong(at, "a space is missing.")
        if word.sort != "name":
            return _constant(float(word.value) if word.sort == "number" else word.value)
        if (reading := self.columns.get(word.value)) is None:
            raise self.wrong(at, f"there is no such column. {self._instead(word.value)}")
        return Node(COLUMN, reading.kind, value=word.value, levels=reading.levels)

    def _instead(self, name: str) -> str:
        by_key = {each.casefold(): each for each in self.columns}
        if close := get_close_matches(name.casefold()[:100], by_key, 1, 0.7):
            return f"Did you mean {quote_excerpt(by_key[close[0]])}?"
        return f"Text goes in quotation marks, and the columns are {quoted(self.columns)}."

    def _side(self, at: ast.expr) -> Node:
        if (node := self.read(at)).operation == CONSTANT:
            raise self.wrong(at, "this is no test. For one of several values, write x in (1, 2).")
        return self.as_kind(at, node, "number")

    def as_kind(self, at: ast.expr, node: Node, kind: ColumnKind) -> Node:
        """Levels that are numbers serve as numbers, and a constant as whatever it spells."""
        if node.kind == kind:
            return node
        if node.operation == CONSTANT and kind == "category":
            return _constant(number_label(node.value))
        if node.operation == CONSTANT and node.levels:
            if not math.isnan(
                value := parse_cells(string_array(node.levels), ColumnFormat(kind)).values[0]
            ):
                return Node(CONSTANT, kind, value=float(value))
        elif kind == "number" and self.are_numbers(node.levels):
            return Node("amount", kind, (node,))
        example = ', such as "2024-12-31",' * (kind == "date")
        raise self.wrong(at, f"this is {NOUNS[node.kind]}, and {NOUNS[kind]}{example} is needed.")

    def _alike(self, pairs: Sequence[tuple[ast.expr, Node]], is_ordered: bool) -> list[Node]:
        """In one kind, which a column decides sooner than a constant."""
        kinds = {n.kind for _, n in pairs if n.operation != CONSTANT} or {n.kind for _, n in pairs}
        kind: ColumnKind = "date" if "date" in kinds else "number"
        if not is_ordered and (
            kinds == {"category"} or all(n.operation == CONSTANT for _, n in pairs)
        ):
            kind = "category" if "category" in kinds else kind
        return [self.as_kind(at, node, kind) for at, node in pairs]

    def _compared(
        self, sign: ast.cmpop, left: ast.expr, right: ast.expr, known: dict[ast.expr, Node]
    ) -> Node:
        if left not in known:
            raise self.wrong(left, "nothing can be compared with a list.")
        if isinstance(sign, ast.In | ast.NotIn):
            items = right.elts if isinstance(right, ast.Tuple) else [right]
            test = self._among(known[left], [(each, self.read(each)) for each in items])
            return test if isinstance(sign, ast.In) else _test("not", test)
        known[right] = self.read(right)
        pairs = [(each, known[each]) for each in (left, right)]
        operation = SIGNS[type(sign)]
        a, b = self._alike(pairs, operation not in ("==", "!="))
        if a.kind != "category" or CONSTANT not in (a.operation, b.operation):
            return Node(operation, "number", (a, b), _minds_case(a.levels) or _minds_case(b.levels))
        x, label = pairs if b.operation == CONSTANT else pairs[::-1]
        test = self._among(x[1], [label])
        return test if operation == "==" else _test("not", test)

    def _among(self, x: Node, items: list[tuple[ast.expr, Node]]) -> Node:
        values = []
        for at, item in items:
            if item.operation != CONSTANT:
                raise self.wrong(at, "the list after “in” holds numbers or quoted text alone.")
            value = self.as_kind(at, item, x.kind).value
            if x.kind == "category" and value not in x.levels:
                if len(found := self.likeness(x.levels).find(value)) != 1:
                    raise self.wrong(at, f"there is no such level, only {quoted(x.levels)}.")
                value = found[0]
            values.append(value)
        return Node("in", "number", (x,), tuple(dict.fromkeys(values)))

    def _call(self, at: ast.Name, given: list[ast.expr]) -> Node:
        name = self.text[at.col_offset : at.end_col_offset]
        if name not in FUNCTION_PARAMETERS:
            raise self.wrong(
                at, f"there is no such function, only {listed(FUNCTION_PARAMETERS, 20)}."
            )
        takes = FUNCTION_PARAMETERS[name].split(", ")
        if not (len(given) >= 2 if "…" in takes else len(given) == len(takes)):
            raise self.wrong(at, f"write it as {name}({FUNCTION_PARAMETERS[name]}).")
        if name in OF_A_NUMBER or name in OF_A_DATE:
            x = self.read(given[0], "date" if name in OF_A_DATE else "number")
            return Node(name, "number", (x,))
        pairs = [(each, self.read(each)) for each in given]
        if name == "is_missing":
            return _test(name, pairs[0][1])
        if name == "when":
            return _when(self.as_kind(*pairs[0], "number"), *self._alike(pairs[1:], False))
        parts = self._alike(pairs, is_ordered=True)
        return self._bands(parts, given) if name == "bands" else _folded(name, parts)

    def _bands(self, parts: list[Node], given: list[ast.expr]) -> Node:
        x, *cuts = parts
        for at, cut, lower in zip(given[1:], cuts, [None, *cuts], strict=False):
            if cut.operation != CONSTANT or (lower and cut.value <= lower.value):
                raise self.wrong(at, "the cuts must be fixed values, each above the last.")
        ends = [format_value(Feature("", x.kind), cut.value) for cut in cuts]
        labels = f"<{ends[0]}", *(f"{a} to <{b}" for a, b in pairwise(ends)), f"≥{ends[-1]}"
        return Node("bands", "category", (x,), tuple(cut.value for cut in cuts), labels)


def _minds_case(levels: Sequence[str]) -> bool:
    """As in a column of AA, Aa and aa."""
    return len(set(map(normalize_label, levels))) < len(levels)


def _are_numbers(levels: Sequence[str]) -> bool:
    """Apart from those that filling and pooling add."""
    own = [level for level in levels if level != OTHER_LEVEL and not is_missing_level(level)]
    return bool(own) and None not in map(label_to_number, own)


def _constant(value: float | str) -> Node:
    if isinstance(value, str):
        return Node(CONSTANT, "category", value=value, levels=(value,))
    return Node(CONSTANT, "number", value=value)


def _test(operation: str, *parts: Node) -> Node:
    return Node(operation, "number", parts)


def _when(test: Node, yes: Node, no: Node) -> Node:
    return Node(
        "when", yes.kind, (test, yes, no), levels=tuple(dict.fromkeys(yes.levels + no.levels))
    )


def _folded(operation: str, parts: list[Node]) -> Node:
    """Two at a time, so that few columns of values are held at once."""
    return reduce(lambda a, b: Node(operation, a.kind, (a, b)), parts)
