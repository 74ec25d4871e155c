"""When two labels are the same level, and how numbers are spelled as labels."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

LOOKS_GROUPED = r"^-?[1-9]\d{0,2}\.\d{3}$"
RARE_SLIP = 0.1

_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|\.\d+)(e[-+]?\d\d?)?")
_WHOLE = re.compile(r"\d{1,15}([.,]0)?")
# After a bracket, a comma parts the two ends of a band: (100,200].
_LEADING_NUMBER = re.compile(
    r"(?P<sign>[<>≤≥=(\[ ]*)[$€£]?"
    r"((?<![(\[])(?P<grouped>\d{1,3}(,\d{3})+)(?!\d)|(?P<plain>-?\d+(\.\d+)?))"
)
_GENOTYPE = re.compile(r"(([a-z])/?\2 ?)+", re.IGNORECASE)


def number_label(value: float) -> str:
    """Spell a number the shortest way that reads back the same: 2, not 2.0."""
    return repr(float(value) + 0.0).removesuffix(".0")


def stored_label(value: float, decimals: int = 0) -> str:
    """A number that a file stores as one: 1.2340, which unlike 1.234 can mean only one thing."""
    label = str(value) if isinstance(value, int) else number_label(value)
    if decimals and float(padded := f"{value:.{decimals}f}") == value:
        label = padded
    return label + "0" if label[-4:-3] == "." and re.match(LOOKS_GROUPED, label) else label


def normalize_label(label: str) -> str:
    """Equal for names that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def label_to_number(label: str) -> float | None:
    key = normalize_label(label)
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else None


class LabelMatcher:
    """Which labels may be spellings of one another, in a column that has these."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        values = [label_to_number(label) for label in labels]
        self._all_numbers = None not in values
        keys = set(map(normalize_label, labels))
        # Y, F and 1 are answers only beside their opposites, and where nothing else is meant.
        answers = {"yes": "yes", "y": "yes", "true": "yes", "no": "no", "n": "no", "false": "no"}
        answers |= {} if keys & {"y", "n"} else {"t": "yes", "f": "no"}
        answers |= {"1": "yes", "0": "no"} if set(values) <= {None, 0, 1} else {}
        self._answers: dict[str, str] = {}
        if {answers.get(self.key(label)) for label in labels} >= {"yes", "no"}:
            self._answers = answers
        self.groups = defaultdict(list)
        for label in labels:
            self.groups[self.key(label)].append(label)

    def key(self, label: str) -> str:
        if _GENOTYPE.fullmatch(label):  # AA, Aa and aa
            return label
        key = normalize_label(label)
        key = key.rstrip(".") or key
        # Among codes such as V45, 250.1 is not 250.10.
        if (_NUMBER if self._all_numbers else _WHOLE).fullmatch(key):
            key = number_label(float(key.replace(",", ".")))
        return self._answers.get(key, key)

    def find(self, label: str) -> list[str]:
        """The labels that this one may stand for."""
        alike = self.groups.get(self.key(label), [])
        return [label] if label in alike else alike


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[list[str]]]:
    """Each label's level, and the groups of labels that are alike and yet kept apart."""
    levels, apart = dict[str, str](), []
    has_fractions = any((label_to_number(label) or 0) % 1 for label in counts)
    for key, labels in LabelMatcher(sorted(counts)).groups.items():
        # A word before a letter or a digit, and then the commonest.
        labels.sort(key=lambda label: (len(label) < 2 or not label[0].isalpha(), -counts[label]))
        if label_to_number(key) is not None:
            are_codes = has_fractions or any(re.match(r"0\d", label) for label in labels)
        else:
            # In a short code, case may matter, unless it is so rare that it is a slip.
            others = sum(counts[label] for label in labels[1:] if label.rstrip(".") != labels[0])
            is_short = (
                len(key) < 3 and key.isascii() and key not in ("no", "ja", "si", "ok", "m", "f")
            )
            are_codes = is_short and others > max(RARE_SLIP * counts[labels[0]], 1)
        if are_codes and labels[1:]:
            apart.append(labels)
        level = unicodedata.normalize("NFC", labels[0])
        levels |= {label: label if are_codes else level for label in labels}
    return levels, apart


def sort_levels(levels: Iterable[str]) -> tuple[str, ...]:
    """Those that start with a number by its value, as 40-79 before 120+; the rest by code point."""

    def place(level: str) -> tuple[float, int]:
        if (value := label_to_number(level)) is not None:
            return value, 0
        if not (start := _LEADING_NUMBER.match(level)):
            return math.inf, 0
        sign = start["sign"]
        digits = (start["grouped"] or "").replace(",", "") or start["plain"]
        return float(digits), bool(set(sign) & set(">≥")) - bool(set(sign) & set("<≤"))

    return tuple(sorted(sorted(set(levels)), key=place))
