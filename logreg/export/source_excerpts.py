"""Copies the parts of the core's source that a script needs, so that it runs without logreg.

What is needed is decided by name alone. If the script, or any code that it needs, mentions a name,
then every function, class, method and constant with that name is copied.
"""

import ast
import inspect
import re
from collections.abc import Iterator, Sequence

from logreg.core import descent, losses, ordinal, poisson, problem, solvers
from logreg.fitting import lasso

# These are in the order in which they are copied.
SOURCE_MODULES = (losses, problem, descent, solvers, poisson, ordinal, lasso)
# Matches the extra blank lines, and those after `class …:`, that removing a method leaves behind.
SURPLUS_NEWLINE = re.compile(r"(?<=[:\n])\n(?=\n)")


def extract_needed_source(code: str) -> str:
    """Return the exact source of each function, class, method and constant that `code` needs."""
    statements_with_lines = []
    for module in SOURCE_MODULES:
        source = inspect.getsource(module)
        lines = source.splitlines()
        statements_with_lines += [(statement, lines) for statement in ast.parse(source).body]
    needed = _find_needed_names(code, [statement for statement, _ in statements_with_lines])
    return "\n\n".join(
        _source_of_needed_parts(statement, lines, needed)
        for statement, lines in statements_with_lines
        if _defined_name(statement) in needed
    )


def _find_needed_names(code: str, statements: Sequence[ast.stmt]) -> set[str]:
    """Return the names that `code` uses, directly or through the definitions in `statements`."""
    needed = set(_used_names(ast.parse(code)))
    previous_count = 0
    while len(needed) > previous_count:
        previous_count = len(needed)
        for statement in statements:
            for part in _needed_parts(statement, needed):
                needed.update(_used_names(part))
    return needed


def _needed_parts(statement: ast.stmt, needed: set[str]) -> list[ast.AST]:
    """Return the parts of a top-level statement to copy: all, none, or some members of a class."""
    if _defined_name(statement) not in needed:
        return []
    if not isinstance(statement, ast.ClassDef):
        return [statement]
    members = [member for member in statement.body if _is_needed_member(member, needed)]
    return [*statement.bases, *statement.decorator_list, *members]


def _source_of_needed_parts(statement: ast.stmt, lines: list[str], needed: set[str]) -> str:
    """Return a statement's text from its module's `lines`, without unneeded class members."""
    unused_lines: set[int] = set()
    if isinstance(statement, ast.ClassDef):
        for member in statement.body:
            if not _is_needed_member(member, needed):
                unused_lines.update(_line_indices(member))
    text = "\n".join(
        lines[index] for index in _line_indices(statement) if index not in unused_lines
    )
    return SURPLUS_NEWLINE.sub("", text).rstrip()


def _is_needed_member(member: ast.stmt, needed: set[str]) -> bool:
    """Return whether to copy a member of a class. Docstrings and annotated fields always stay."""
    name = _defined_name(member)
    return name is None or name in needed


def _defined_name(statement: ast.stmt) -> str | None:
    """Return the name that a `def`, a `class` or a plain assignment defines, and otherwise None."""
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return statement.name if isinstance(statement, ast.FunctionDef | ast.ClassDef) else None


def _used_names(node: ast.AST) -> Iterator[str]:
    """Yield every variable and attribute name in the code, except those in type annotations."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute):
        yield node.attr
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns"):
            continue
        children = value if isinstance(value, list) else [value]
        for child in children:
            if isinstance(child, ast.AST):
                yield from _used_names(child)


def _line_indices(statement: ast.stmt) -> range:
    """Return the indices, from 0, of the lines that a statement and its decorators occupy."""
    decorators = getattr(statement, "decorator_list", [])
    first_line = min(node.lineno for node in [statement, *decorators])
    return range(first_line - 1, statement.end_lineno or first_line)
