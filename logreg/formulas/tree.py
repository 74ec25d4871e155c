from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from logreg.reading.schema import ColumnKind

COLUMN = "column"
CONSTANT = "constant"


@dataclass(eq=False)
class Node:
    """A formula, or a part of one. A test is a number: 1 where it holds, and 0 where not."""

    operation: str
    kind: ColumnKind
    operands: tuple["Node", ...] = ()
    value: Any = None  # a name, a constant, the list after `in`, cuts, or whether case matters
    levels: tuple[str, ...] = ()  # that it can take, as far as training knows
    size: int = field(init=False)  # a part that is used twice counts twice
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = 1 + sum(part.size for part in self.operands)
        self.depth = 1 + max((part.depth for part in self.operands), default=0)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.operands:
            yield from part.walk()

    @property
    def column_names(self) -> list[str]:
        return list(dict.fromkeys(each.value for each in self.walk() if each.operation == COLUMN))
