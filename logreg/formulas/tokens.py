"""Split a formula into tokens (names, quoted text and numbers), and write such tokens."""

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
_TOKEN = re.compile(
    rf"""(?P<name>`(?:[^`]|``)*`|{_BARE_NAME})
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|“[^”]*”)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<operator>[<>=!]=|[-+*/<>(),])|(?P<space>\s)|(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Token(NamedTuple):
    """A name, a quoted text or a number in a formula."""

    kind: str  # "name", "text" or "number"
    value: str  # without its quotation marks or backticks


class Span(NamedTuple):
    """The part of a formula that an error message points at."""

    position: int  # of its first character, counted from 1
    excerpt: str  # its text, in quotation marks


def make_span(text: str, start: int, end: int) -> Span:
    """Describe `text[start:end]` for an error message."""
    return Span(start + 1, quote_excerpt(text[start:end]))


def parse_structure(text: str) -> tuple[ast.expr, dict[int, Token]]:
    """Return the syntax tree of a formula, and its tokens by the offset at which they start.

    Each token is replaced by underscores before Python's parser sees the text. The parser thus
    meets only brackets, operators and our four keywords, at their original offsets, and every
    token appears in the syntax tree as an `ast.Name`.
    """
    if not 0 < len(text) <= MAX_FORMULA_LENGTH:
        raise UserError("A formula has from 1 to {limit:,} characters.", limit=MAX_FORMULA_LENGTH)
    if surrogate := _LONE_SURROGATE.search(text):
        raise UserError(
            "Character {position} is no letter in any language.", position=surrogate.start() + 1
        )
    masked_text, tokens = _mask_tokens(text)
    try:
        return ast.parse(masked_text, mode="eval").body, tokens
    except SyntaxError as error:
        start = min((error.offset or len(text)) - 1, len(text) - 1)
        raise UserError(
            "At character {span.position}, {span.excerpt}: the formula makes no sense from here.",
            span=make_span(text, start, len(text)),
        ) from error
    except (RecursionError, MemoryError) as error:
        raise UserError("It is nested too deeply.") from error


def _mask_tokens(text: str) -> tuple[str, dict[int, Token]]:
    """Return the text with underscores in place of each token, and the tokens by their offsets."""
    masked_text = ""
    tokens = {}
    open_brackets = []  # their offsets
    for match in _TOKEN.finditer(text):
        typed = match[0]
        kind = str(match.lastgroup)
        if kind == "other":
            raise _unexpected_character_error(typed, make_span(text, *match.span()))
        if typed == "(":
            open_brackets.append(match.start())
        elif typed == ")" and open_brackets:
            open_brackets.pop()

        if kind == "space":
            masked_text += " "
        elif kind == "operator" or typed in KEYWORDS:
            masked_text += typed
        elif masked_text.rstrip().endswith("_"):
            raise UserError(
                "At character {span.position}, {span.excerpt}: a sign is missing before it. "
                "A name with spaces goes in `backticks`.",
                span=make_span(text, *match.span()),
            )
        elif kind == "number" and not math.isfinite(float(typed)):
            raise UserError(
                "At character {span.position}, {span.excerpt}: that number is too large.",
                span=make_span(text, *match.span()),
            )
        else:
            tokens[match.start()] = Token(kind, _unquote(typed))
            masked_text += "_" * len(typed)
    if open_brackets:
        raise UserError(
            "At character {span.position}, {span.excerpt}: that bracket is never closed.",
            span=make_span(text, open_brackets[-1], len(text)),
        )
    return masked_text, tokens


def _unexpected_character_error(character: str, span: Span) -> UserError:
    """Return the error for a character that starts no token, with advice on what to write."""
    match character:
        case "=":
            return UserError(
                "At character {span.position}, {span.excerpt}: write == to compare.", span=span
            )
        case "^":
            return UserError(
                "At character {span.position}, {span.excerpt}: write ** for a power.", span=span
            )
        case "&" | "|":
            return UserError(
                "At character {span.position}, {span.excerpt}: write “{keyword}”.",
                span=span,
                keyword="and" if character == "&" else "or",
            )
        case "[":
            return UserError(
                "At character {span.position}, {span.excerpt}: write a list in round brackets.",
                span=span,
            )
        case ";":
            return UserError(
                "At character {span.position}, {span.excerpt}: write a comma between values, and "
                "a point for decimals.",
                span=span,
            )
        case "`" | '"' | "'" | "“":
            return UserError(
                "At character {span.position}, {span.excerpt}: it is never closed.", span=span
            )
    return UserError(
        "At character {span.position}, {span.excerpt}: that is no part of a formula. "
        "A name with spaces or signs goes in `backticks`.",
        span=span,
    )


def column_names_in_formula(text: str) -> list[str]:
    """Return the column names that a formula mentions, even if the formula is not valid."""
    names = []
    for match in _TOKEN.finditer(text[:MAX_FORMULA_LENGTH]):
        if match.lastgroup == "name" and match[0] not in KEYWORDS:
            is_function = text[match.end() :].lstrip().startswith("(")
            if not is_function:
                names.append(_unquote(match[0]))
    return names


def quote_name(name: str) -> str:
    """Write a column's name as a formula refers to it, in backticks if it needs them."""
    if re.fullmatch(_BARE_NAME, name) and not keyword.iskeyword(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_text(label: str) -> str:
    """Write a label as a formula's text constant, in quotation marks and escaped."""
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _unquote(typed: str) -> str:
    """Remove any backticks or quotation marks from a token, and undo the escapes inside them."""
    if typed[0] == "`":
        return typed[1:-1].replace("``", "`")
    if typed[0] in "\"'":
        return re.sub(r"""\\([\\"'])""", r"\1", typed[1:-1])
    if typed[0] == "“":
        return typed[1:-1]
    return typed
