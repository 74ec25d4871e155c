"""These functions compare and sort labels, and convert between labels and numbers.

A label is the trimmed text of a cell. A level is one category of a categorical column. Several
labels, such as "Oslo" and "OSLO", can be spellings of the same level.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from logreg.reading.vocabulary import phrases

# A plain number with either decimal mark, such as -1,5 or 2e3. A float holds 15 digits exactly.
_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?")
# A whole number, perhaps written as 250.0.
_WHOLE_NUMBER = re.compile(r"\d{1,15}([.,]0)?")
# The number at the start of a label such as "40-79", "<$1,000" or "(100,200]".
_LEADING_NUMBER = re.compile(
    r"(?P<sign>[<>≤≥=(\[ ]*)[$€£]?"  # a comparison or a bracket, and a currency
    # Commas group thousands, except after a bracket, where a comma separates a band's two ends.
    r"((?<![(\[])(?P<grouped>\d{1,3}(,\d{3})+)(?!\d)"
    r"|(?P<plain>-?\d+(\.\d+)?))"
)
# Pairs of the same letter, such as AA, Aa, a/a or AaBb, in which the case has a meaning.
_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+", re.IGNORECASE)

_YES_NO_WORDS = {word: answer for answer in ("yes", "no") for word in phrases(answer)}


def number_label(value: float) -> str:
    """Return the shortest text that reads back as this number: "2", not "2.0"."""
    return repr(float(value) + 0.0).removesuffix(".0")  # adding 0.0 turns -0.0 into 0.0


def normalize_label(label: str) -> str:
    """Return a key that is equal for labels that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def label_to_number(label: str) -> float | None:
    """Return the value of a label that is a plain number with either decimal mark, or else None."""
    key = normalize_label(label)
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


class LabelMatcher:
    """This finds which of a column's labels may be spellings of the same level.

    `groups` maps each comparison key to the labels that have it.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        values = [label_to_number(label) for label in labels]
        # Among codes such as V45, 250.1 is not the same as 250.10.
        self._number_pattern = _WHOLE_NUMBER if None in values else _NUMBER

        answers = dict(_YES_NO_WORDS)
        if not {"y", "n"} & set(map(normalize_label, labels)):
            answers |= {"t": "yes", "f": "no"}
        if set(values) <= {None, 0, 1}:
            answers |= {"1": "yes", "0": "no"}
        # Y, F and 1 mean yes or no only in a column that has both answers.
        self._answers: dict[str, str] = {}
        if {answers.get(self.key(label)) for label in labels} >= {"yes", "no"}:
            self._answers = answers

        self.groups = defaultdict(list)
        for label in labels:
            self.groups[self.key(label)].append(label)

    def key(self, label: str) -> str:
        """Return a key that is equal for all spellings of one level in this column.

        It ignores case, spacing, a final full stop, and how a number or a yes or no is written.
        """
        if _GENOTYPE.fullmatch(label):
            return label
        key = normalize_label(label)
        key = key.rstrip(".") or key
        if self._number_pattern.fullmatch(key):
            key = number_label(float(key.replace(",", ".")))
        return self._answers.get(key, key)

    def find(self, label: str) -> list[str]:
        """Return the column's labels that `label` may stand for. An exact match comes alone."""
        similar = self.groups.get(self.key(label), [])
        return [label] if label in similar else similar


def sort_levels(levels: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct levels in order.

    Levels that start with a number come first, by its value, so "40-79" is before "120+".
    The others follow by code point.
    """
    return tuple(sorted(sorted(set(levels)), key=_numeric_sort_key))


def starts_with_number(level: str) -> bool:
    """Return whether a level is a number, or a band such as "40-79" or "<5"."""
    return math.isfinite(_numeric_sort_key(level)[0])


def _numeric_sort_key(level: str) -> tuple[float, int]:
    """Return the number that starts a level, and a rank that orders "<5", "5" and ">5"."""
    if (value := label_to_number(level)) is not None:
        return value, 0
    start = _LEADING_NUMBER.match(level)
    if not start:
        return math.inf, 0
    digits = start["grouped"].replace(",", "") if start["grouped"] else start["plain"]
    signs = set(start["sign"])
    rank = 0
    if signs & {">", "≥"}:
        rank += 1
    if signs & {"<", "≤"}:
        rank -= 1
    return float(digits), rank
