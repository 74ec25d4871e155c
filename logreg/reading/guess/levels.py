"""This module decides which labels of a categorical column are spellings of the same level."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping

from logreg.reading.labels import LabelMatcher, label_to_number
from logreg.reading.vocabulary import phrases

# Other spellings of a short label are typing errors up to this share of the main spelling's count.
MAX_TYPO_SHARE = 0.1
# In a label of up to this length the case may have a meaning, unless it is a common word.
MAX_SHORT_CODE_LENGTH = 2

_STRAIGHT_APOSTROPHES = str.maketrans("‘’ʼ", "'''")


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[list[str]]]:
    """Return the level of each label, and the groups of similar labels that were not merged.

    `counts` has the number of cells with each label.
    """
    level_by_label: dict[str, str] = {}
    unmerged_groups = []
    has_fractions = any((label_to_number(label) or 0) % 1 for label in counts)
    for key, labels in _group_similar_labels(sorted(counts)).items():
        # The first label names the level: a word before a letter or a number, then by frequency.
        labels.sort(key=lambda label: (len(label) < 2 or not label[0].isalpha(), -counts[label]))
        if _are_distinct_codes(key, labels, counts, has_fractions):
            level_by_label |= {label: label for label in labels}
            if len(labels) > 1:
                unmerged_groups.append(labels)
        else:
            level_by_label |= dict.fromkeys(labels, unicodedata.normalize("NFC", labels[0]))
    return level_by_label, unmerged_groups


def _group_similar_labels(labels: list[str]) -> dict[str, list[str]]:
    """Group the labels by their comparison key, whatever the shape of their apostrophes.

    `LabelMatcher` itself tells apostrophes apart, because a saved model may have a level for each.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for key, similar in LabelMatcher(labels).groups.items():
        groups[key.translate(_STRAIGHT_APOSTROPHES)] += similar
    return groups


def _are_distinct_codes(
    key: str, labels: list[str], counts: Mapping[str, int], has_fractions: bool
) -> bool:
    """Return whether labels with the same comparison key may still differ, as 1 and 01, or A and a.

    The main spelling is first in `labels`. `has_fractions` says whether any label in the column is
    a number with decimals, as medical codes such as 250.1 are.
    """
    if label_to_number(key) is not None:
        has_leading_zero = any(re.match(r"0\d", label) for label in labels)
        return has_fractions or has_leading_zero
    main, *others = labels
    other_count = sum(counts[label] for label in others if label.rstrip(".") != main)
    is_short_code = len(key) <= MAX_SHORT_CODE_LENGTH and key.isascii()
    is_short_code &= key not in phrases("short_word")
    return is_short_code and other_count > max(MAX_TYPO_SHARE * counts[main], 1)
