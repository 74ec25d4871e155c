"""This module decides what the value labels of an SPSS or Stata column mean.

Such a file stores codes, and may give each a label, such as 1 = "Lyon" or -2 = "Refused".
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from logreg.reading.declarations import ColumnDeclaration
from logreg.reading.labels import LabelMatcher, label_to_number, normalize_label
from logreg.reading.overrides import apply_overrides
from logreg.reading.schema import ColumnFormat
from logreg.reading.vocabulary import is_one_of, matches
from logreg.settings import ReadSettings

MAX_SCALE_POINT = 10

# The code with which many labels start, as in "-9. Refused".
_LEADING_CODE = re.compile(r"^\W*\d+\W*")
# What separates a label from a remark on it, as in "Missing; interviewer error".
_REMARK = re.compile(r"(?<=\w)\s*([,;:(]| - ).*")
# Labels such as "Don't know enough", "Refused", "DK/NA" and "(VOL) Refused or don't know".
_NO_ANSWER = (
    "({no_answer_filler} )*"
    "({no_answer}( .*)?"
    "|{no_answer_alone}( ({no_answer_filler}|{no_answer_alone}))*( {no_answer}.*)?)"
)


class ValueLabelChooser:
    """This chooses between codes and labels. `known_formats` has a model's formats, by column."""

    def __init__(self, settings: ReadSettings, known_formats: Mapping[str, ColumnFormat]) -> None:
        self._settings = settings
        self._known_formats = {
            normalize_label(name): known for name, known in known_formats.items()
        }

    def interpret(
        self, name: str, codes: Sequence[str], declaration: ColumnDeclaration
    ) -> ColumnDeclaration:
        """Settle what a declaration means for a column that has these distinct codes."""
        labels = _without_placeholders(declaration.value_labels)
        no_answers = {code: label for code, label in labels.items() if _is_no_answer(code, label)}
        answers = [code for code in codes if code not in no_answers]
        if len(answers) < 2 and len(codes) == 2:  # as in a loan that is "Granted" or "Refused"
            no_answers, answers = {}, list(codes)
        declaration = replace(declaration, no_answers=no_answers)

        known = self._known_formats.get(normalize_label(name))
        if known is not None:
            known = apply_overrides(known, name, self._settings)
            return replace(declaration, value_labels=_labels_for_model(labels, no_answers, known))

        # Labels on only a few values, such as the ends of a scale, leave the column numeric.
        is_mostly_labelled = 2 * sum(code in labels for code in answers) > len(answers)
        if name in self._settings.numeric or not is_mostly_labelled:
            real_codes = tuple(
                code for code in labels if code not in no_answers and _is_amount(code, labels[code])
            )
            return replace(declaration, value_labels={}, real_codes=real_codes)

        # A code that the user marked as missing stays a code, so that the marker still matches it.
        markers = apply_overrides(ColumnFormat("category"), name, self._settings).missing
        labels = {code: label for code, label in labels.items() if code not in markers}
        return replace(declaration, value_labels=labels, is_category=True)


def declared_format(declaration: ColumnDeclaration) -> ColumnFormat:
    """Return what an interpreted declaration settles about a format, apart from its kind."""
    labels = declaration.value_labels
    # Where 1 is labelled "0" and 2 is labelled "1", a cell of 1 could be either, and is the label.
    are_codes_distinct = all(labels.get(label, label) == label for label in labels.values())
    missing = [labels.get(code, code) for code in declaration.no_answers]
    if are_codes_distinct:
        missing += declaration.missing_codes
    return ColumnFormat(
        "category",
        missing=tuple(dict.fromkeys(missing)),
        not_missing=declaration.real_codes,
        codes=tuple(labels.items()) if are_codes_distinct else (),
        label=declaration.label,
    )


def _without_placeholders(labels: Mapping[str, str]) -> dict[str, str]:
    """Drop the labels such as "." that only fill the middle of a scale. A minus may be a result."""
    has_plus = any("+" in label and not re.search(r"\w", label) for label in labels.values())
    placeholder = r"[.…_]*" if has_plus else r"[-–—.…_]*"
    return {code: label for code, label in labels.items() if not re.fullmatch(placeholder, label)}


def _is_no_answer(code: str, label: str) -> bool:
    """Return whether a label means a refusal, "Don't know", "No answer" or "Inapplicable"."""
    text = _REMARK.sub("", _LEADING_CODE.sub("", label))
    if is_one_of(text, "no_answer_or_none"):
        return code not in ("0", "1")
    return bool(matches(text, _NO_ANSWER))


def _is_amount(code: str, label: str) -> bool:
    """Return whether a labelled number is a scale point, or a top code like "99 or more"."""
    number = label_to_number(code)
    is_scale_point = number is not None and 0 <= number <= MAX_SCALE_POINT
    return is_scale_point or bool(re.match(rf"\W*{re.escape(code)}(\+|\W*$| \w)", label))


def _labels_for_model(
    labels: Mapping[str, str], no_answers: Mapping[str, str], known: ColumnFormat
) -> dict[str, str]:
    """Return the labels to write in place of their codes, in rows that a model is to read."""
    matcher = LabelMatcher(known.levels)
    knows_labels = any(map(matcher.find, labels.values()))

    def needs_label(code: str) -> bool:
        # The file may be coded differently from the training file, so its own labels come first.
        if matcher.find(labels[code]):
            return True
        # The model was trained on this code.
        if matcher.find(code) or code in (*known.missing, *known.not_missing):
            return False
        # A new answer must not be taken for the one that had its code, nor a refusal for an amount.
        return knows_labels or code in no_answers

    return {code: label for code, label in labels.items() if needs_label(code)}
