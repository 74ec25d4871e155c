"""A model's columns, written in another language: from the file's cells, through its formulas."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

import numpy as np

from logreg.common.errors import UserError
from logreg.common.progress import tick
from logreg.data.feature import accepts_unseen_levels
from logreg.export.scoring_code.languages import BY_NUMBER, BY_TEXT, Language
from logreg.formulas.evaluate import comparison_key
from logreg.formulas.tree import COLUMN, CONSTANT, Node
from logreg.model.saved import SavedModel
from logreg.reading.arrays import string_array
from logreg.reading.categories import parse_levels
from logreg.reading.guess.missing_codes import MISSING_CODES, looks_like_missing_code
from logreg.reading.labels import label_to_number, number_label
from logreg.reading.parse.cells import MISSING_MARKERS, parse_cells

ANSWERS = ("yes", "no", "y", "n", "true", "false", "1", "0")


class ExpressionTooLong(UserError):
    @staticmethod
    def past(longest: int) -> "ExpressionTooLong":
        return ExpressionTooLong(
            f"This model is too large to write in {longest:,} characters. Use fewer features, or "
            "the model file."
        )


class ExpressionWriter:
    """Writes expressions. `cells` has each of the file's columns, as the language refers to it."""

    def __init__(
        self,
        saved: SavedModel,
        dialect: Language,
        cells: Mapping[str, str],
        keep: Callable[[str, str], str] = lambda _, expression: expression,
        refuses_codes: bool = True,
    ) -> None:
        """`keep` may put a column's expression in a variable, and give that in its place."""
        self.saved, self.dialect, self.cells, self.numbers = saved, dialect, cells, dict[str, str]()
        self._spellings, self.refuses_codes = cache(self._read_spellings), refuses_codes
        self.checks: list[str] = []  # each is 0, or missing where a row is to have no prediction
        for name in saved.inputs:
            if saved.column_formats[name].kind != "category":
                self.numbers[name] = keep(name, self._number(name))
            elif name in saved.formula_inputs and not accepts_unseen_levels(
                reading := saved.column_formats[name]
            ):
                known = dict.fromkeys(reading.levels, "0")
                self.checks.append(
                    self.by_level(self.column(name), known, "0", always(dialect.missing))
                )
        used = (each.name for each in saved.model.encoding.used_features.values())
        needed = saved.formulas.with_dependencies(used)
        for name, tree in saved.formulas.trees.items():
            if name in needed and tree.kind != "category":
                self.numbers[name] = keep(name, self.value(tree))

    def apply(self, operation: str, *parts: str) -> str:
        tick()
        return self.within_limit(self.dialect.templates[operation].format(*parts))

    def within_limit(self, text: str) -> str:
        if len(text) > self.dialect.longest:
            raise ExpressionTooLong.past(self.dialect.longest)
        return text

    def column(self, name: str) -> Node:
        trees, reading = self.saved.formulas.trees, self.saved.column_formats[name]
        return trees.get(name) or Node(COLUMN, reading.kind, value=name, levels=reading.levels)

    def value(self, node: Node) -> str:
        """Of a number or a date."""
        operation, parts, missing = node.operation, node.operands, self.dialect.missing
        if operation in (COLUMN, CONSTANT):
            return self.numbers[node.value] if operation == COLUMN else literal(node.value)
        if parts[0].kind != "category":
            listed = [", ".join(map(number_label, node.value))] if operation == "in" else []
            return self.apply(operation, *map(self.value, parts), *listed)
        if operation == "in":
            return self.by_level(parts[0], dict.fromkeys(node.value, "1"), missing, always("0"))
        if operation == "is_missing":
            return self.by_level(parts[0], {}, "1", always("0"))
        if operation == "amount":
            amounts = {
                e: number_label(v) for e in parts[0].levels if (v := label_to_number(e)) is not None
            }
            return self.by_level(parts[0], amounts, missing, lambda c: self.apply("number", c))
        key, quoted = comparison_key(node), self.dialect.quoted  # two texts are compared
        unseen = partial(self._text, minds_case=node.value)
        labels = (
            self.by_level(part, {e: quoted(key(e)) for e in part.levels}, quoted(""), unseen)
            for part in parts
        )
        same = self.apply(
            "+", self.apply("same", *labels), self.apply("+", *map(self._known, parts))
        )
        return same if operation == "==" else self.apply("not", same)

    def by_level(
        self, node: Node, values: Mapping[str, str], gap: str, other: Callable[[str], str]
    ) -> str:
        """A constant for each level, a value for a gap, and one from the cell of any other."""
        missing = self.dialect.missing
        if node.operation == COLUMN and node.value in self.saved.formulas.trees:
            return self.by_level(self.column(node.value), values, gap, other)
        if node.operation == COLUMN and node.kind == "category":
            levels, otherwise = (
                self.saved.column_formats[node.value].levels,
                other(self.cells[node.value]),
            )
            text, meanings, markers = self._spellings(node.value)
            table = {key: values.get(levels[int(at)], otherwise) for key, at in meanings.items()}
            found = self._lookup(BY_TEXT, text, table, otherwise)
            return found if gap == otherwise else self.apply("among", text, markers, gap, found)
        if node.operation == CONSTANT:
            return values.get(node.value) or other(self.dialect.quoted(node.value))
        if gap != missing:  # asked once, and not at each step: languages limit their nesting
            is_gap = self.apply("is_missing", self._known(node))
            return self.apply("when", is_gap, gap, self.by_level(node, values, missing, other))
        if node.kind != "category":  # a number that is taken as levels
            pairs = zip(parse_levels(list(values), node.kind), values.values(), strict=True)
            table, x = {number_label(k): v for k, v in pairs if not np.isnan(k)}, self.value(node)
            return self._by_number(x, table, other(x))
        x = self.value(node.operands[0])
        if node.operation == "when":
            branches = (self.by_level(each, values, gap, other) for each in node.operands[1:])
            return self.apply("when", x, *branches)
        band = " + ".join(self.apply(">=", x, literal(cut)) for cut in node.value)
        labels = (values.get(e) or other(self.dialect.quoted(e)) for e in node.levels)
        return self._lookup(
            BY_NUMBER, f"({band})", {str(n): v for n, v in enumerate(labels)}, missing
        )

    def _known(self, node: Node) -> str:
        """0, or missing where it is."""
        if node.kind == "category" and node.operation != "bands":
            return self.by_level(node, {}, self.dialect.missing, always("0"))
        return self.apply("*", "0", self.value(node.operands[0] if node.levels else node))

    def _by_number(self, x: str, table: Mapping[str, str], other: str) -> str:
        found = self._lookup(BY_NUMBER, x, table, other)
        is_plain = other == self.dialect.missing
        return found if is_plain else self.apply("+", found, self.apply("*", "0", x))

    def _lookup(self, way: str, key: str, table: Mapping[str, str], other: str) -> str:
        table = {each: value for each, value in table.items() if value != other}
        return self.apply(way, key, other, *self.dialect.table(table)) if table else other

    def _text(self, cell: str, minds_case: bool) -> str:
        text = self.apply("text", cell)
        return text if minds_case else self.apply("lower", text)

    def _number(self, name: str) -> str:
        reading, missing = self.saved.column_formats[name], self.dialect.missing
        x = self.apply(reading.kind, self.cells[name])
        if factor := self.dialect.units.get(reading.unit):
            x = self.apply("*", literal(factor), x)
        text, meanings, markers = self._spellings(name)
        x = self._lookup(BY_TEXT, text, {key: number_label(v) for key, v in meanings.items()}, x)
        if self.saved.model.encoding.fill or name in self.saved.formula_inputs:
            # What cannot be read here, such as 1,5 or 74 kg, must not pass for a gap.
            self.checks.append(self.apply("among", text, markers, "0", self.apply("*", "0", x)))
        gaps, kept = (
            {label_to_number(m) for m in own} for own in (reading.missing, reading.not_missing)
        )
        if reading.kind == "number" and self.refuses_codes:
            _, low, high, _ = self.saved.inputs[name]
            codes = sorted(
                set(MISSING_CODES[looks_like_missing_code(MISSING_CODES, low, high)]) - gaps - kept
            )
            if listed := ",".join(map(number_label, codes)):
                is_code = self.apply("fill", self.apply("in", x, listed), "0")
                self.checks.append(self.apply("when", is_code, missing, "0"))
        if listed := ", ".join(map(number_label, sorted(v for v in gaps if v is not None))):
            x = self.apply("when", self.apply("in", x, listed), missing, x)
        return x

    def _read_spellings(self, name: str) -> tuple[str, dict[str, float], str]:
        """The cell as text; what each way to write it means, as Predict reads it; and the gaps."""
        reading = self.saved.column_formats[name]
        cells = ["", *MISSING_MARKERS, *reading.missing, *dict(reading.spellings), *reading.levels]
        cells += ANSWERS * bool(reading.levels)
        amounts = [value for value in map(label_to_number, cells) if value is not None]
        cells += [*map(number_label, amounts), *map(repr, amounts)]
        parsed = parse_cells(string_array(cells), reading)
        read = {
            c: v
            for c, v, fault in zip(cells, parsed.values, parsed.faults, strict=True)
            if not fault
        }
        meanings = defaultdict(set)
        for cell, value in read.items():
            meanings[cell.lower()].add(str(value))
        minds_case = any(len(each) > 1 for each in meanings.values())
        keyed = {
            self.dialect.quoted(key): value
            for cell, value in read.items()
            for key in _as_compared(cell, minds_case)
        }
        return (
            self._text(self.cells[name], minds_case),
            {key: value for key, value in keyed.items() if not np.isnan(value)},
            ", ".join(key for key, value in keyed.items() if np.isnan(value)),
        )


def _as_compared(cell: str, minds_case: bool) -> Iterable[str]:
    """SQLite lowers only ASCII letters, and a spreadsheet trims inner spaces too."""
    forms = [cell] if minds_case else [cell.lower(), cell.encode().lower().decode()]
    return dict.fromkeys([*forms, " ".join(filter(None, forms[0].split(" ")))])


def always(value: str) -> Callable[[str], str]:
    return lambda _: value


def literal(value: float) -> str:
    return f"({number_label(value)})" if value < 0 else number_label(value)
