"""Recognise levels that have a natural order: a rating scale, numbered ratings, or ranges.

    >>> find_scale(["High", "Don't know", "Low", "Very low"])
    Scale(ranked=('Very low', 'Low', 'High'), unranked=("Don't know",))

A rating is a step of one of the `scales` in vocabulary.toml, perhaps with a degree such as "very".
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, takewhile
from typing import NamedTuple

from logreg.reading.labels import label_to_number
from logreg.reading.vocabulary import (
    contains,
    ends_with,
    is_one_of,
    name_to_words,
    phrases,
    starts_with,
    word_set,
)

MAX_SCALE_LEVELS = 30
MIN_LEVELS_BESIDE_UNKNOWN = 3  # with fewer, the familiar words may be a coincidence
UNIT_STEM_LENGTH = 3  # so that a unit matches its plural
MAX_DEGREE_SHIFT = 0.4  # in steps, so that "very good" stays below "excellent"

_NUMBERED_LABEL = re.compile(r"[(\[]?(?P<number>-?\d{1,2})(?!\d)[\s.:=)\]_–—-]*(?P<text>\D*)")
_AMOUNT = re.compile(r"(?:(?<![\w.%])(?<!\d )-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_RANGE_SIGN = re.compile(r"[<>≤≥+]|\d\D{0,4}[-–—~〜～]\D{0,3}\d|^[(\[].+,.+[)\]]$")
_SPLIT_NEGATION = re.compile(r"^not (.+) at all$")

Ranks = dict[str, float]


class Scale(NamedTuple):
    """A column's levels, divided into those that are on a scale and those that are not."""

    ranked: tuple[str, ...]  # from the lowest to the highest
    unranked: tuple[str, ...] = ()  # such as "Don't know", or a step that is not recognised

    @property
    def non_answers(self) -> tuple[str, ...]:
        """The unranked levels that are known to belong on no scale."""
        return tuple(filter(is_off_scale, self.unranked))


def find_scale(levels: Sequence[str]) -> Scale | None:
    """Return the scale that most of these levels are on, or None if they have no known order."""
    if len(levels) > MAX_SCALE_LEVELS:
        return None
    answers = [level for level in levels if not is_off_scale(level)]
    if len(answers) < 2:
        return None
    ranks = _rank_ranges(answers) or _rank_numbered_ratings(answers) or _rank_ratings(answers)
    return scale_from_ranks(levels, ranks)


def scale_from_ranks(levels: Sequence[str], ranks: Ranks) -> Scale | None:
    """Return the scale on which some of these levels have these ranks, or None if none has one."""
    if not ranks:
        return None
    return Scale(
        ranked=tuple(sorted(ranks, key=ranks.__getitem__)),
        unranked=tuple(level for level in levels if level not in ranks),
    )


def is_off_scale(level: str) -> bool:
    """Return whether a level, such as "Don't know" or "9 - Other", belongs on no scale."""
    numbered = _NUMBERED_LABEL.fullmatch(level)
    text = numbered["text"] if numbered else level
    return starts_with(text, "no_answer") or is_one_of(text, "no_answer_alone", "off_scale")


def order_with_middle(scale: Scale) -> tuple[str, ...] | None:
    """Return the levels with one such as "Not sure" in the middle, if their scale has none."""
    if len(scale.unranked) != 1 or not is_one_of(scale.unranked[0], "possible_neutral"):
        return None
    ranks = _rank_ratings(scale.ranked).values()
    half = len(scale.ranked) // 2
    lower_count, upper_count = sum(rank < 0 for rank in ranks), sum(rank > 0 for rank in ranks)
    if not lower_count == upper_count == len(scale.ranked) / 2:
        return None
    return (*scale.ranked[:half], *scale.unranked, *scale.ranked[half:])


def _rank_ranges(levels: Sequence[str]) -> Ranks:
    """Rank levels such as "Under 25", "25-29", "30" and "31+", or return {} if they are not so."""
    bounds = {level: _bounds(level) for level in levels}
    ranges = sorted((bound, level) for level, bound in bounds.items() if bound is not None)
    if len(ranges) < len(levels) or all(low == high for (low, high), _ in ranges):
        return {}
    # Ranges that overlap are something else, such as the scores of matches.
    edges = [edge for bound, _ in ranges for edge in bound]
    if edges != sorted(edges) or len(set(bounds.values())) < len(levels):
        return {}
    if not _have_one_unit([level for level in levels if _AMOUNT.search(level)]):
        return {}
    return {level: rank for rank, (_, level) in enumerate(ranges)}


def _have_one_unit(levels: Sequence[str]) -> bool:
    """Return whether these ranges are in one unit, unlike "3-6 days" and "1-2 weeks".

    A level may leave out words that another has, but not a single letter, such as the k of "5k".
    """
    range_words = {
        word
        for text in word_set("below", "above", "range_word", "range_filler")
        for word in text.split()
    }
    units = []
    for level in levels:
        words = set(name_to_words(_AMOUNT.sub(" ", level)).split()) - range_words
        units.append({word.removesuffix("s")[:UNIT_STEM_LENGTH] for word in words})
    return all(
        (first <= second or second <= first) and all(len(word) > 1 for word in first ^ second)
        for first, second in combinations(units, 2)
    )


def _bounds(level: str) -> tuple[float, float] | None:
    """Return the ends of the range that a level names, or None if it names no range or number."""
    if is_one_of(level, "zero"):
        return 0, 0
    amounts = [float(amount.replace(",", "")) for amount in _AMOUNT.findall(level)]
    if len(amounts) == 2 and (_RANGE_SIGN.search(level) or contains(level, "range_word")):
        return amounts[0], amounts[1]
    if len(amounts) != 1:
        return None
    words = _AMOUNT.sub(" ", level)
    if re.search("[<≤]|-inf", level.lower()) or contains(words, "below"):
        return -math.inf, amounts[0]
    if re.search(r"[>≥]|\d[^\W\d]? ?\+|inf\W$", level.lower()) or contains(words, "above"):
        return amounts[0], math.inf
    return (amounts[0], amounts[0]) if _AMOUNT.match(level) else None


def _rank_numbered_ratings(levels: Sequence[str]) -> Ranks:
    """Rank levels such as "1 - Poor", "2" and "3 - Good" by their numbers, or return {}.

    The words must be ratings that rise or fall with the numbers, unlike "1 - Lyon" and "2 - Oslo".
    """
    parts = [_NUMBERED_LABEL.fullmatch(level) for level in levels]
    numbers: Ranks = {part.string: int(part["number"]) for part in parts if part}
    if len(set(numbers.values())) < len(levels):
        return {}
    in_order = sorted(filter(None, parts), key=lambda part: numbers[part.string])
    texts = [part["text"] for part in in_order if label_to_number(part.string) is None]
    ranks = _rank_ratings(texts) if len(texts) > 1 else {}
    sequence = [ranks[text] for text in texts if text in ranks]
    is_monotonic = sequence in (sorted(sequence), sorted(sequence, reverse=True))
    return numbers if ranks and is_monotonic else {}


def _rank_ratings(levels: Sequence[str]) -> Ranks:
    """Rank levels by the scale that has most of them, or return {} if none has enough."""
    words = {level: _SPLIT_NEGATION.sub(r"not at all \1", name_to_words(level)) for level in levels}
    absences = [level for level in levels if _names_absence(words[level])]
    best: Ranks = {}
    shortened = _without_shared_words(words)
    for texts in [words] if shortened == words else [words, shortened]:
        ratings = {level: _parse_rating(text) for level, text in texts.items()}
        for steps in (*_known_scales(), *_scales_of_one_quality(list(ratings.values()))):
            found = {level: _rank(rating, steps) for level, rating in ratings.items()}
            ranks = {level: rank for level, rank in found.items() if rank is not None}
            if len(absences) == 1 and "none" in steps and steps["none"] not in ranks.values():
                ranks.setdefault(absences[0], steps["none"])
            if len(ranks) > len(best) and len(set(ranks.values())) == len(ranks):
                best = ranks
    is_most = len(best) >= max(MIN_LEVELS_BESIDE_UNKNOWN, 2 * (len(levels) - len(best)))
    return best if is_most or len(best) == len(levels) else {}


def _names_absence(text: str) -> bool:
    """Return whether a level such as "no pain" is the bottom of any scale that starts at "none"."""
    return starts_with(text, "absence") and not is_one_of(text, "no_answer_or_none")


def _without_shared_words(texts: Mapping[str, str]) -> dict[str, str]:
    """Drop the words with which all the texts start or end, as in "low risk" and "high risk"."""
    words = [text.split() for text in texts.values()]
    start = _count_shared_words(words)
    end = _count_shared_words([parts[::-1] for parts in words])
    return {
        level: " ".join(parts[start : len(parts) - end])
        for level, parts in zip(texts, words, strict=True)
    }


def _count_shared_words(words: Sequence[list[str]]) -> int:
    """Return how many words all these lists start with."""
    are_same = (len(set(column)) == 1 for column in zip(*words, strict=False))
    return sum(takewhile(bool, are_same))


class _Rating(NamedTuple):
    """A level such as "very good", taken apart."""

    text: str
    quality: str
    degree: int = 0  # 0 for the plain quality, more for "very", and less for "slightly"
    is_negated: bool = False  # as in "not very good"
    is_neutral: bool = False


def _parse_rating(text: str) -> _Rating:
    """Take the longest degree out of a level's words, wherever it stands."""
    if is_one_of(text, "neutral") or starts_with(text, "neither") or ends_with(text, "neither"):
        return _Rating(text, text, is_neutral=True)
    for phrase, (degree, is_negated) in _degrees().items():
        before, found, after = f" {text} ".partition(f" {phrase} ")
        if found:
            return _Rating(text, f"{before} {after}".strip(), degree, is_negated)
    return _Rating(text, text)


def _rank(rating: _Rating, steps: Mapping[str, int]) -> float | None:
    """Return a level's place on a scale whose middle is 0, or None if it is not on that scale."""
    if rating.text in steps or rating.is_neutral:
        return steps.get(rating.text, 0)
    step = steps.get(rating.quality)
    if not step:
        return None
    shift = math.copysign(1, step) * MAX_DEGREE_SHIFT * math.tanh(rating.degree / 4)
    # "Not very good" lies between the middle and the first step on the other side.
    return shift + (-math.copysign(0.5, step) if rating.is_negated else step)


def _scales_of_one_quality(ratings: Sequence[_Rating]) -> Iterator[dict[str, int]]:
    """Yield a scale for any quality that comes in degrees, as "slightly" and "very worried" do."""
    for quality in dict.fromkeys(rating.quality for rating in ratings):
        opposites = [prefix + quality for prefix in word_set("negating_prefix")] if quality else []
        steps = dict.fromkeys(opposites, -1) | {quality: 1}
        degrees = [rating for rating in ratings if rating.quality in steps]
        if len(degrees) > 1 and any(rating.degree and not rating.is_negated for rating in degrees):
            yield steps


@cache
def _known_scales() -> tuple[dict[str, int], ...]:
    return tuple(map(_parse_steps, phrases("scales")))


@cache
def _degrees() -> dict[str, tuple[int, bool]]:
    """Return each phrase's degree and whether it negates, with the longest phrases first."""
    degrees = {
        phrase: (degree, list_name == "negated_degrees")
        for list_name in ("degrees", "negated_degrees")
        for scale in phrases(list_name)
        for phrase, degree in _parse_steps(scale).items()
    }
    return {phrase: degrees[phrase] for phrase in sorted(degrees, key=len, reverse=True)}


def _parse_steps(scale: str) -> dict[str, int]:
    """Turn "low < [medium/middle] < high" into each phrase's distance from the middle step."""
    steps = [step.strip() for step in scale.split("<")]
    middle = next(index for index, step in enumerate(steps) if step.startswith("["))
    return {
        words: index - middle
        for index, step in enumerate(steps)
        for words in map(name_to_words, step.split("/"))
        if words
    }
