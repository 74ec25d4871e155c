"""Which column is most likely the one to predict, and which of its classes is the event."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

from logreg.data.guess import roles
from logreg.data.stats import distinct_values_if_few
from logreg.fitting.families import MAX_CLASSES
from logreg.reading.labels import LabelMatcher, normalize_label
from logreg.reading.names import name_to_words
from logreg.reading.table import Column

Sort = Literal["two", "labels", "many"]  # of values
# Points for standing last, as in most files, or first, as in many from statistics.
LAST = {"two": 6.2, "labels": 4, "many": 4}
FIRST = {"two": 5, "labels": 1.5, "many": 2.5}
ODD_ONE_OUT = 1  # the only column of labels, say, among measurements


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What people call the column to predict, whatever it is about.
TARGET_NAMES = _words("y target label labels outcome response resp dependent depvar dv")
# What happens or not, and so is seldom a feature.
EVENTS = _words(
    """event result survive survived survival died death deaths dead killed mortality churn churned
    exited left attrition diagnosis disease relapse remission admit admitted admission pass passed
    default defaulted fraud spam approve approved approval accept accepted deny denied hired won
    purchase purchased buy bought clicked converted subscribed readmitted success successes
    failure failed canceled cancelled cancer"""
)
# What is often predicted, and often a feature.
VERDICTS = _words("class type species category status choice decision grade risk case")
MONEY = _words("price prices sales salary wage wages earnings charges profit revenue rent value")
AMOUNTS = _words(
    """cost amount quantity demand sold quality rating yield mpg tip strength count cnt clicks
    conversions"""
)
# What describes a case or a design, and so is seldom the target.
TRAITS = _words(
    """sex gender male female age race ethnicity minority married education smoke smoker year month
    day days date time period visit group arm treatment trt dose region country state city site"""
)
YES = _words(
    """yes y true t ja oui sí si sì sim tak да 是 はい 예 evet kyllä igen ano wahr vrai verdadero
    vero verdadeiro waar истина"""
)
USUAL_STATES = _words("control controls ctrl normal healthy")
NON_EVENTS = _words("negative neg absent benign none stayed retained existing")
NEGATIONS = _words("no not non without never didn t")
_NEGATING_PREFIX = re.compile("^(not?|non|un|in|im|ir|il|dis|ab?)")


def rank_targets(columns: Sequence[Column], taken: Collection[str]) -> list[str]:
    """Likeliest first. Each column gets points for its name, its place and its values."""
    free = [each for each in columns if each.name not in taken] or list(columns)
    usable = [each for each in free if not each.exclusion] or free
    unlikely = _about_rows(columns, usable)
    ordered = [each for each in usable if each not in unlikely and _can_be_fitted(each)] or usable
    sorts = [_sort(each) for each in ordered]
    names = list(map(_meaning, ordered, sorts))
    last = len(ordered) - 1

    def points(at: int) -> float:
        is_coordinate = names[at] == ["y"] and sorts[at] == "many" and 0 < at < last
        total = _name_points([] if is_coordinate else names[at], sorts[at])
        if at in (0, last):
            total += (LAST if at == last else FIRST)[sorts[at]]
            total += ODD_ONE_OUT * (
                last > 3 and sorts.count(sorts[at]) == 1 and sorts[at] != "many"
            )
            # Features often come as a run of flags.
            total -= last > 1 and sorts[at] == sorts[at - 1 if at else 1] == "two"
        return total

    ranked = sorted(range(last + 1), key=lambda at: (-points(at), sorts[at] != "two"))
    return [ordered[at].name for at in ranked] + [c.name for c in usable if c not in ordered]


def _can_be_fitted(column: Column) -> bool:
    return distinct_values_if_few(column.values, 1) is None and len(column.levels) <= MAX_CLASSES


def _sort(column: Column) -> Sort:
    if distinct_values_if_few(column.values, 2) is not None:
        return "two"
    return "labels" if column.kind == "category" else "many"


def _meaning(column: Column, sort: Sort) -> list[str]:
    """The words of its name. A “group” of the ill and the healthy is a diagnosis, not an arm."""
    words = name_to_words(column.name).split()
    is_pair = words == ["group"] and sort == "two"
    if is_pair and {"case", "normal", "healthy"} & set(map(name_to_words, column.levels)):
        return ["diagnosis"]
    return words


def _name_points(words: list[str], sort: Sort) -> float:
    is_whole, last = len(words) == 1, words[-1] if words else ""
    if is_whole and last in TARGET_NAMES | EVENTS:
        return 11 if last in TARGET_NAMES else 8
    if words and set(words) <= TRAITS:
        return -6
    # One word of a longer name is weak evidence: "response_time" is no outcome, "is_spam" may be.
    if set(words) & (TARGET_NAMES | EVENTS) - {"y", "left"}:
        return 5.1 if sort == "two" else 3 if last in ("target", "label") else 0.5
    if sort == "many" and last in MONEY:
        return 5.5 if is_whole else 4.5
    if sort == "two":
        return 4.8 if last in VERDICTS and (is_whole or last == "status") else 0
    return 3 if is_whole and last in VERDICTS | AMOUNTS else 1.4 * (last in AMOUNTS)


def _about_rows(columns: Sequence[Column], usable: list[Column]) -> list[Column]:
    """Those that look like counts, totals, their shares, weights or subjects."""
    found = [subject[0]] if (subject := roles.find_subject(usable)) else []
    found += filter(roles.is_weight, usable)
    for events in roles.beside_totals(usable):
        if (trials := roles.find_trials(usable, events)) and trials.is_clear:
            found += [trials.column, *roles.rates(usable, events, trials.column)]

    def may_be_outcome(column: Column) -> bool:
        is_trait = set(name_to_words(column.name).split()) <= TRAITS
        return _sort(column) == "two" or not is_trait

    # Counts by year and region are themselves what there is to predict.
    count = roles.find_count(columns)
    if count and count.is_clear and any(may_be_outcome(c) for c in usable if c is not count.column):
        found += [count.column, *(c for c in usable if roles.is_share(c, count.column))]
    return found


def guess_positive_class(classes: Sequence[str], name: str) -> int:
    """A yes; else not the usual state or a negation; else named like the column; else the last."""
    spelled = [name_to_words(label).split() for label in classes]
    joined, yes = ["".join(words) for words in spelled], LabelMatcher(classes).find("yes")
    subject = name_to_words(name).split()

    def promise(at: int) -> tuple[int, ...]:
        words, bare = set(spelled[at]), _NEGATING_PREFIX.sub("", joined[at])
        negates = bool(words & NEGATIONS) or (
            len(bare) > 2 and bare != joined[at] and bare in joined
        )
        is_usual = bool(words & USUAL_STATES)
        echoes = any(len(word) > 3 and joined[at].startswith(word) for word in subject)
        return (
            normalize_label(classes[at]) in YES,
            classes[at] in yes,
            not is_usual or negates,  # “not healthy” is an event
            not negates,
            not words & NON_EVENTS,
            joined[at] in EVENTS - {"left"} or echoes,
            at,
        )

    return max(range(len(classes)), key=promise)
