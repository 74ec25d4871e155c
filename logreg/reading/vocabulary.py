"""Look for the words of vocabulary.toml in names and labels, in all of its languages at once.

Each function takes the names of one or more word lists:

    >>> ends_with("SalePrice", "money")
    True
    >>> matches("no. of patients", "{number_of} {of} {people}")
    True
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

_SECTIONS: dict[str, dict[str, str]] = tomllib.loads(
    files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8")
)
_LIST_NAME = re.compile(r"\{([a-z_]+)\}")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")
# Japanese kana, Chinese characters and Korean syllables.
_UNSPACED_CHARACTER = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
# A run of letters and digits, or one of the signs that abbreviate "number".
_WORD = re.compile(r"[^\W_]+|[#°]")


def name_to_words(name: str) -> str:
    """Return a name as lower-case words without accents: PassengerId gives "passenger id".

    In scripts that are written without spaces, each character counts as a word.
    """
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", name)
    if not name.isascii():
        unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", spaced))
        spaced = _UNSPACED_CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFC", unaccented))
    return " ".join(_WORD.findall(spaced.casefold()))


def phrases_by_language(list_name: str) -> list[list[str]]:
    """Return a list's phrases as they are written, for each language that has the list."""
    if list_name not in _SECTIONS["english"]:
        raise KeyError(list_name)
    texts = (section[list_name] for section in _SECTIONS.values() if list_name in section)
    return [[" ".join(phrase.split()) for phrase in text.split(",")] for text in texts]


@cache
def phrases(*list_names: str) -> tuple[str, ...]:
    """Return the phrases of these lists as they are written, in all languages."""
    sections = (section for name in list_names for section in phrases_by_language(name))
    return tuple(dict.fromkeys(phrase for section in sections for phrase in section))


def any_of(texts: Iterable[str]) -> str:
    """Return a regular expression, for Python or Arrow, that matches the longest of these texts."""
    longest_first = sorted(texts, key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first))})"


@cache
def word_set(*list_names: str) -> frozenset[str]:
    """Return the phrases of these lists as `name_to_words` writes them."""
    return frozenset(map(name_to_words, phrases(*list_names)))


def is_one_of(text: str, *list_names: str) -> bool:
    """Return whether the whole text is a phrase of these lists."""
    return name_to_words(text) in word_set(*list_names)


def starts_with(text: str, *list_names: str) -> bool:
    """Return whether the text's first words are a phrase of these lists."""
    return _padded(text).startswith(_padded_phrases(*list_names))


def ends_with(text: str, *list_names: str) -> bool:
    """Return whether the text's last words are a phrase of these lists."""
    return _padded(text).endswith(_padded_phrases(*list_names))


def contains(text: str, *list_names: str) -> bool:
    """Return whether some consecutive words of the text are a phrase of these lists."""
    words = _padded(text)
    return any(phrase in words for phrase in _padded_phrases(*list_names))


def matches(text: str, template: str) -> re.Match[str] | None:
    """Match all the text's words against a regular expression in which `{name}` is a word list."""
    return _compile(template).fullmatch(name_to_words(text))


def _padded(text: str) -> str:
    """Return the text's words with a space at each end, so that only whole words can match."""
    return f" {name_to_words(text)} "


@cache
def _padded_phrases(*list_names: str) -> tuple[str, ...]:
    return tuple(map(_padded, phrases(*list_names)))


@cache
def _compile(template: str) -> re.Pattern[str]:
    return re.compile(_LIST_NAME.sub(lambda name: any_of(word_set(name[1])), template))
