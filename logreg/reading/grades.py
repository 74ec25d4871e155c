"""Recognise letter grades and numbered stages.

Letters and numerals also label unordered groups, so these need evidence, such as the column's name:

    >>> find_grades(["III", "I", "IIb", "IIa"], "tumour stage").ranked
    ('I', 'IIa', 'IIb', 'III')
"""

import re
from collections.abc import Sequence

from logreg.reading.scales import Ranks, Scale, is_off_scale, scale_from_ranks
from logreg.reading.vocabulary import contains, is_one_of

MIN_LETTERS = 3  # with fewer, A+ and B- may be blood groups
SIGN_SHIFTS = {"+": 0.3, "": 0, "-": -0.3, "−": -0.3}
ROMAN_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII")

_LETTER_GRADE = re.compile(r"(?P<letter>[A-G])(?P<sign>[-+−]?)")
_STAGE = re.compile(r"(?P<word>.*?)[ _.-]*(?P<numeral>\d|IV|V?I{1,3}|V) ?(?P<part>[A-D]?)")


def find_grades(levels: Sequence[str], column_name: str) -> Scale | None:
    """Return the scale of these levels if they are letter grades or stages, or else None."""
    answers = [level for level in levels if not is_off_scale(level)]
    ranks = _rank_letters(answers, column_name) or _rank_stages(answers, column_name)
    return scale_from_ranks(levels, ranks)


def _rank_letters(levels: Sequence[str], column_name: str) -> Ranks:
    """Rank grades from F up to A+, if their name, their signs or a skipped E show what they are."""
    grades = {level: grade for level in levels if (grade := _LETTER_GRADE.fullmatch(level.upper()))}
    letters = {grade["letter"] for grade in grades.values()}
    has_evidence = (
        contains(column_name, "letter_grade")
        or any(grade["sign"] for grade in grades.values())
        or letters == set("ABCDF")
    )
    if len(grades) < len(levels) or len(letters) < MIN_LETTERS or not has_evidence:
        return {}
    return {
        level: SIGN_SHIFTS[grade["sign"]] - ord(grade["letter"]) for level, grade in grades.items()
    }


def _rank_stages(levels: Sequence[str], column_name: str) -> Ranks:
    """Rank levels such as "Stage IIb", or bare numerals in a column that is named as a stage."""
    positions = {}
    for level in levels:
        stage = _STAGE.fullmatch(level.upper())
        if stage is None:
            return {}
        word, numeral = stage["word"], stage["numeral"]
        if not (is_one_of(word, "stage") if word else contains(column_name, "stage")):
            return {}
        number = int(numeral) if numeral.isdigit() else ROMAN_NUMERALS.index(numeral) + 1
        positions[level] = (number, stage["part"])
    if len(set(positions.values())) < len(levels):
        return {}
    return {level: rank for rank, level in enumerate(sorted(positions, key=positions.__getitem__))}
