"""The words of a formula: names, quoted text and numbers, and how to write each."""

import ast
import keyword
import math
import re
from typing import NamedTuple

from logreg.common.errors import UserError
from logreg.common.formatting import quote_excerpt

MAX_FORMULA_LENGTH = 2000
KEYWORDS = ("and", "or", "not", "in")
_BARE_NAME = r"[^\W\d]\w*"
_WORD = re.compile(
    rf"""(?P<name>`(?:[^`]|``)*`|{_BARE_NAME})
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<sign>[<>=!]=|[-+*/<>(),])|(?P<blank>\s)|(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = "it is never closed."
_ADVICE = {
    "=": "write == to compare.", "^": "write ** for a power.", "&": "write “and”.",
    "|": "write “or”.", "[": "write a list in round brackets.",
    ";": "write a comma between values, and a point for decimals.",
    **dict.fromkeys("`\"'“", _UNCLOSED),
}  # fmt: skip
_FOREIGN = "that is no part of a formula. A name with spaces or signs goes in `backticks`."


class Token(NamedTuple):
    sort: str  # "name", "text" or "number"
    value: str


def mistake(text: str, start: int, end: int, problem: str) -> UserError:
    return UserError(f"At character {start + 1}, {quote_excerpt(text[start:end])}: {problem}")


def parse_structure(text: str) -> tuple[ast.expr, dict[int, Token]]:
    """Its structure, with a blank name in place of each word; and those, by where they start.

    So Python's parser meets only brackets, signs and our four keywords, each in its own place.
    """
    if not 0 < len(text) <= MAX_FORMULA_LENGTH:
        raise UserError(f"A formula has from 1 to {MAX_FORMULA_LENGTH:,} characters.")
    if broken := re.search("[\ud800-\udfff]", text):
        raise UserError(f"Character {broken.start() + 1} is no letter in any language.")
    bare, words, open_brackets = "", {}, []
    for found in _WORD.finditer(text):
        typed, sort = found[0], str(found.lastgroup)
        if sort == "other":
            raise mistake(text, *found.span(), _ADVICE.get(typed, _FOREIGN))
        if typed == "(":
            open_brackets.append(found.start())
        elif typed == ")":
            del open_brackets[-1:]
        if sort in ("sign", "blank") or typed in KEYWORDS:
            bare += " " if sort == "blank" else typed
            continue
        if bare.rstrip().endswith("_"):
            problem = "a sign is missing before it. A name with spaces goes in `backticks`."
            raise mistake(text, *found.span(), problem)
        if sort == "number" and not math.isfinite(float(typed)):
            raise mistake(text, *found.span(), "that number is too large.")
        words[found.start()], bare = Token(sort, _unquoted(typed)), bare + "_" * len(typed)
    if open_brackets:
        raise mistake(text, open_brackets[-1], len(text), f"that bracket{_UNCLOSED[2:]}")
    try:
        return ast.parse(bare, mode="eval").body, words
    except SyntaxError as error:
        start = min((error.offset or len(text)) - 1, len(text) - 1)
        raise mistake(text, start, len(text), "the formula makes no sense from here.") from error
    except (RecursionError, MemoryError) as error:
        raise UserError("It is nested too deeply.") from error


def column_names_in_formula(text: str) -> list[str]:
    """The columns that it names, whether or not it makes sense."""
    return [
        _unquoted(each[0])
        for each in _WORD.finditer(text[:MAX_FORMULA_LENGTH])
        if each.lastgroup == "name"
        and each[0] not in KEYWORDS
        and not text[each.end() :].lstrip().startswith("(")
    ]


def quote_name(name: str) -> str:
    is_bare = re.fullmatch(_BARE_NAME, name) and not keyword.iskeyword(name)
    return name if is_bare else "`" + name.replace("`", "``") + "`"


def quote_text(label: str) -> str:
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _unquoted(typed: str) -> str:
    if typed[0] == "`":
        return typed[1:-1].replace("``", "`")
    if typed[0] in "\"'":
        return re.sub(r"""\\([\\"'])""", r"\1", typed[1:-1])
    return typed[1:-1] if typed[0] == "“" else typed
