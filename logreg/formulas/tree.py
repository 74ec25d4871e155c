"""The expression tree that a formula is parsed into."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from logreg.reading.schema import ColumnKind

# The two operations that are the leaves of a tree.
COLUMN = "column"
CONSTANT = "constant"


@dataclass(eq=False)
class Node:
    """A formula, or a part of one. A condition is a number: 1 where it holds, and 0 where not.

    Attributes:
        operation: `COLUMN`, `CONSTANT`, an operator such as "+" or "in", or a function's name. The
            parser also adds "negative" (unary minus) and "amount" (a level read as a number).
        kind: The kind of the result.
        operands: The nodes that the operation is applied to.
        value: Whatever else the operation needs: the name of a column, the value of a constant,
            the items after `in`, the cuts of `bands`, or whether a comparison is case-sensitive.
        levels: The levels that a categorical result can take, as far as the training data shows.
        size: The number of nodes in the tree. A node that is used twice counts twice.
        depth: The number of nodes on the longest path from this one to a leaf.
    """

    operation: str
    kind: ColumnKind
    operands: tuple["Node", ...] = ()
    value: Any = None
    levels: tuple[str, ...] = ()
    size: int = field(init=False)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = 1 + sum(operand.size for operand in self.operands)
        self.depth = 1 + max((operand.depth for operand in self.operands), default=0)

    @property
    def is_constant(self) -> bool:
        return self.operation == CONSTANT

    def walk(self) -> Iterator["Node"]:
        """Yield this node and every node below it, parents first."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def column_names(self) -> list[str]:
        """The columns that the tree uses, each once, in order of appearance."""
        return list(dict.fromkeys(node.value for node in self.walk() if node.operation == COLUMN))
