"""Which column is most likely the one to predict, and which of its classes is the event."""

import re
from collections.abc import Sequence

from logreg.data import hints
from logreg.reading.labels import Likeness, label_key, name_words
from logreg.reading.table import Column


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What people call the column to predict, whatever it is about.
TARGET_NAMES = _words("y target label labels outcome response resp dependent depvar dv")
# What happens or not, and so is seldom a feature.
EVENTS = _words(
    """event result survived survival died death deaths dead killed churn churned exited left
    attrition diagnosis disease admit admitted admission passed default defaulted fraud spam approved
    accepted deny denied hired purchased purchase bought clicked converted subscribed readmitted
    success successes"""
)
# What is often predicted, and often a feature.
VERDICTS = _words("class status choice decision grade risk")
MONEY = _words("price prices sales salary wage wages earnings charges profit revenue value")
AMOUNTS = _words("cost quality rating yield mpg tip strength count cnt volume")
# What describes a case or a design, and so is seldom the target.
TRAITS = _words(
    """sex gender male female age race ethnicity married year month day date time period visit group
    arm treatment trt dose region country state city site centre center"""
)
YES = _words(
    """yes y true t ja oui sí si sì sim tak да 是 はい 예 evet kyllä igen ano wahr vrai verdadero
    vero verdadeiro waar истина"""
)
USUAL_STATES = _words("control controls ctrl normal healthy negative neg absent benign none")
NEGATIONS = _words("no not non without never didn t")
_NEGATING_PREFIX = re.compile("^(not?|non|un|in|im|ir|il|dis|ab?)")


def likely_targets(columns: Sequence[Column]) -> list[str]:
    """Likeliest first. Each column gets points for its name, its place and its values."""
    usable = [each for each in columns if not each.left_out] or list(columns)
    unlikely = _about_rows(usable)
    ordered = [each for each in usable if each not in unlikely] or usable
    is_two = [_has_two_values(each) for each in ordered]
    is_coordinate = {"x", "z"} <= {name_words(each.name) for each in ordered}

    def points(at: int) -> float:
        column, words = ordered[at], name_words(ordered[at].name).split()
        total = _name_points(column, [] if words == ["y"] and is_coordinate else words, is_two[at])
        if at == len(ordered) - 1:
            ends_flags = at > 1 and is_two[at - 1]  # as a table of features often does
            total += 4 if not is_two[at] else 5.2 if ends_flags else 6
        elif at == 0:
            total += 5 if is_two[at] else 2.5
        else:
            total += 2 * is_two[at]
        return total - 20 * _is_constant(column)

    ranked = sorted(range(len(ordered))[::-1], key=points, reverse=True)
    return [ordered[at].name for at in ranked] + [c.name for c in usable if c not in ordered]


def _name_points(column: Column, words: list[str], is_two: bool) -> float:
    # One word of a longer name is weak evidence: "response_time" is no outcome, "is_spam" may be.
    is_whole, last = len(words) == 1, words[-1] if words else ""
    if is_whole and last in TARGET_NAMES | EVENTS:
        return 11 if last in TARGET_NAMES else 8
    if words and set(words) <= TRAITS:
        return -4
    if set(words) & (TARGET_NAMES | EVENTS) - {"y", "left"}:
        return 3.1 if is_two else 1
    if column.kind == "number" and not is_two and last in MONEY | AMOUNTS:
        return 5.5 if is_whole else 4.5 if last in MONEY else 1
    return 3.5 * (last in VERDICTS and (is_whole or hints.has_classes(column)))


def _about_rows(columns: list[Column]) -> list[Column | None]:
    """Those that look like counts, totals or subjects. With no classes, counts are the target."""
    totals = [hints.find_trials(columns, each) for each in hints.beside_totals(columns)]
    count = hints.find_count(columns) if any(map(hints.has_classes, columns)) else None
    subject = hints.find_subject(columns)
    return [count, *totals, subject and subject[0]]


def _has_two_values(column: Column) -> bool:
    return not _is_constant(column) and hints.distinct(column.values, 2) is not None


def _is_constant(column: Column) -> bool:
    return hints.distinct(column.values, 1) is not None


def likely_positive(classes: Sequence[str], name: str) -> int:
    """A yes; else not the usual state or a negation; else named like the column; else the last."""
    spelled = [name_words(label).split() for label in classes]
    joined, yes = ["".join(words) for words in spelled], Likeness(classes).find("yes")
    subject = name_words(name).split()

    def promise(at: int) -> tuple[int, ...]:
        words, bare = set(spelled[at]), _NEGATING_PREFIX.sub("", joined[at])
        negates = bool(words & NEGATIONS) or (
            len(bare) > 2 and bare != joined[at] and bare in joined
        )
        is_usual = bool(words & USUAL_STATES)
        echoes = any(len(word) > 3 and joined[at].startswith(word) for word in subject)
        return (
            label_key(classes[at]) in YES,
            classes[at] in yes,
            not is_usual or negates,  # “not healthy” is an event
            not negates,
            joined[at] in EVENTS or echoes,
            at,
        )

    return max(range(len(classes)), key=promise)
