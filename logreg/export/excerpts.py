"""The core's own source, cut down to what some code calls."""

import ast
import inspect
from collections.abc import Iterator

from logreg.core import descent, losses, problem, solvers
from logreg.fitting import lasso

MODULES = (losses, problem, descent, solvers, lasso)


def excerpts_for(code: str) -> str:
    """Each function, class, method and constant that `code` needs, word for word."""
    sources = [inspect.getsource(module) for module in MODULES]
    defined = [(node, text.splitlines()) for text in sources for node in ast.parse(text).body]
    needed, known = set(_names(ast.parse(code))), 0
    while len(needed) > known:
        known = len(needed)
        for node, _ in defined:
            needed |= {name for part in _parts(node, needed) for name in _names(part)}

    def spelled(node: ast.stmt, lines: list[str]) -> str:
        unused = (
            set(node.body) - set(_parts(node, needed)) if isinstance(node, ast.ClassDef) else ()
        )
        skipped = {at for part in unused for at in (_span(part).start - 1, *_span(part))}
        return "\n".join(
            lines[at] for at in _span(node) if at not in skipped or at == node.lineno - 1
        )

    return "\n\n\n".join(spelled(node, lines) for node, lines in defined if _parts(node, needed))


def _parts(node: ast.stmt, needed: set[str]) -> list[ast.AST]:
    """What is kept of a statement: of a class, only the methods that are called."""
    if isinstance(node, ast.ClassDef) and node.name in needed:
        kept = [n for n in node.body if not isinstance(n, ast.FunctionDef) or n.name in needed]
        return [*node.bases, *node.decorator_list, *kept]
    if isinstance(node, ast.FunctionDef) and node.name in needed:
        return [node]
    return [node] if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in needed else []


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
