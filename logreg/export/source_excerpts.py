"""The core's own source, cut down to what some code calls."""

import ast
import inspect
import re
from collections.abc import Iterator

from logreg.core import descent, losses, problem, solvers
from logreg.fitting import lasso

MODULES = (losses, problem, descent, solvers, lasso)


def extract_needed_source(code: str) -> str:
    """Each function, class, method and constant that `code` needs, word for word."""
    sources = [inspect.getsource(module) for module in MODULES]
    defined = [(node, text.splitlines()) for text in sources for node in ast.parse(text).body]
    needed, known = set(_names(ast.parse(code))), 0
    while len(needed) > known:
        known = len(needed)
        for node, _ in defined:
            needed |= {name for part in _parts(node, needed) for name in _names(part)}

    return "\n\n".join(
        _text(node, lines, needed) for node, lines in defined if _parts(node, needed)
    )


def _text(node: ast.stmt, lines: list[str], needed: set[str]) -> str:
    members = node.body if isinstance(node, ast.ClassDef) else []
    unused = {at for member in members if not _is_kept(member, needed) for at in _span(member)}
    text = "\n".join(lines[at] for at in _span(node) if at not in unused)
    return re.sub(r"(?<=[:\n])\n(?=\n)", "", text).rstrip()  # the gaps that they leave


def _parts(node: ast.stmt, needed: set[str]) -> list[ast.AST]:
    """What is kept of a statement in a module: of a class, only the members that are used."""
    if _defines(node) not in needed:
        return []
    if not isinstance(node, ast.ClassDef):
        return [node]
    return [*node.bases, *node.decorator_list, *(n for n in node.body if _is_kept(n, needed))]


def _is_kept(member: ast.stmt, needed: set[str]) -> bool:
    return _defines(member) is None or _defines(member) in needed


def _defines(node: ast.stmt) -> str | None:
    if isinstance(node, ast.Assign):
        return ast.unparse(node.targets[0])
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else None


def _names(node: ast.AST) -> Iterator[str]:
    """The names that it reads when it runs, so not those in annotations."""
    if isinstance(node, ast.Name | ast.Attribute):
        yield node.id if isinstance(node, ast.Name) else node.attr
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in ("annotation", "returns"):
                yield from _names(child)


def _span(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first - 1, node.end_lineno or first)
