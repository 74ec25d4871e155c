"""Every split and every fold: which cases are fitted, and which are held out to judge the fit."""

from collections.abc import Callable

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from logreg.common.errors import UserError
from logreg.common.formatting import Remark, counted
from logreg.data.cases import Cases, Indices
from logreg.data.dataset import Dataset

Split = tuple[Dataset, Dataset]  # fitted, and held out
MAX_EXPANDED_CASES = (
    100_000  # more cases than this are shared out by their counts, and never listed
)
MAX_HYPERGEOMETRIC_POPULATION = 10**9  # NumPy's limit for drawing without putting back


def split_dataset(dataset: Dataset, test_size: float, seed: int) -> Split:
    """Independent cases go exactly as scikit-learn's `train_test_split` sends them."""
    cases, classes = dataset.cases, dataset.target.classes
    if test_size == 0 or not cases.case_count:
        return dataset, dataset.take(cases.rows[:0])
    advice = "Set the test share to 0"
    if classes and (sizes := cases.class_counts(len(classes))).min() < 2:
        raise UserError(
            f"Too few rows to split: the class “{classes[sizes.argmin()]}” of "
            f"“{dataset.target.name}” has only one. {advice}, or, if it is a slip, add it to the "
            "missing markers.",
            "test_size",
            "missing",
        )

    def at_random(y: np.ndarray) -> list[tuple[Indices, Indices]]:
        held_out = int(np.ceil(test_size * len(y)))
        if held_out < len(classes) or len(y) - held_out < max(len(classes), 2):
            return [(np.arange(0), np.arange(0))]
        labels = y if classes else None
        every = np.arange(len(y))
        return [train_test_split(every, test_size=test_size, random_state=seed, stratify=labels)]

    if cases.times is not None:
        train, test = _parted(cases, _periods(cases, np.array([1 - test_size])) > 0)
    elif cases.groups is not None:
        place, stratum, groups = _shuffled_groups(cases, bool(classes), seed)
        held = np.minimum(np.round(test_size * groups), groups - 1)
        train, test = _parted(cases, place < (groups.cumsum() - groups + held)[stratum])
    elif cases.case_count > MAX_EXPANDED_CASES and cases.counts is not None:
        train, test = _drawn(cases, [test_size, 1 - test_size], seed)[0]
    else:
        ((train, test),) = _by_case(cases, at_random)
    if train.case_count < 2 or not test.case_count:
        raise UserError(
            f"Too few rows to split: {_units(cases)} cannot be shared between training and a "
            f"test share of {test_size:.0%}. {advice}, or change it.",
            "test_size",
        )
    return _checked(dataset, train, test, Remark(f"{advice}, or change it.", "test_size"))


def subsample_dataset(train: Dataset, size: int, seed: int) -> Dataset:
    """`size` of its cases at random, but first any that were edited."""
    cases, random = train.cases, np.random.default_rng(seed)
    if size >= cases.case_count:
        return train
    is_edited = np.isin(cases.rows, train.edited_rows)
    if cases.counts is not None:
        sure = is_edited & (is_edited.cumsum() <= size)
        pool, rest = (cases.counts - sure).astype(np.int64), size - sure.sum()
        if pool.sum() < MAX_HYPERGEOMETRIC_POPULATION:
            kept = cases.with_counts(1.0 * sure + random.multivariate_hypergeometric(pool, rest))
        else:
            kept = cases.with_counts(
                1.0 * sure + np.minimum(random.multinomial(rest, pool / pool.sum()), pool)
            )
    else:  # in one order, so that a larger sample holds a smaller, and one of each class first
        order = np.argsort(random.random(len(train.row_values))[cases.rows] - is_edited)
        firsts = np.unique(cases.y[order] * bool(train.target.classes), return_index=True)[1]
        kept = cases.take(np.sort(np.append(order[firsts], np.delete(order, firsts))[:size]))
    return _checked(train, kept, kept, Remark("Use more training rows.", "train_rows"))[0]


def make_folds(dataset: Dataset, count: int, seed: int) -> list[Split]:
    """Independent cases go exactly as scikit-learn's shuffled `StratifiedKFold` sends them."""
    cases, classes = dataset.cases, dataset.target.classes
    if classes and (sizes := cases.class_counts(len(classes))).min() < count:
        raise UserError(
            f"The class “{classes[sizes.argmin()]}” has {counted(round(sizes.min()), cases.unit)}, "
            f"too few for {count} folds. Use fewer folds."
        )
    too_few = UserError(f"{_units(cases)} are too few for {count} folds. Use fewer folds.")
    if not classes and cases.case_count < 2 * count:
        raise too_few

    if cases.times is not None:
        period = _periods(cases, np.arange(1, count + 1) / (count + 1))
        pairs = [
            (cases.take(np.flatnonzero(period < at)), cases.take(np.flatnonzero(period == at)))
            for at in range(1, count + 1)
        ]
    elif cases.groups is not None:
        place, _, _ = _shuffled_groups(cases, bool(classes), seed)
        pairs = [_parted(cases, place % count == at) for at in range(count)]
    elif cases.case_count > MAX_EXPANDED_CASES and cases.counts is not None:
        pairs = _drawn(cases, [1 / count] * count, seed)
    else:
        splitter = (StratifiedKFold if classes else KFold)(count, shuffle=True, random_state=seed)
        pairs = _by_case(cases, lambda y: list(splitter.split(y, y)))
    if not all(fitted.case_count and held.case_count for fitted, held in pairs):
        raise too_few
    return [_checked(dataset, *pair, "Use fewer folds.") for pair in pairs]


def _checked(dataset: Dataset, fitted: Cases, held: Cases, advice: str) -> Split:
    classes = dataset.target.classes
    if classes and not (sizes := fitted.class_counts(len(classes))).all():
        raise UserError(
            f"Too few rows to split: with {_units(dataset.cases)}, none of the class "
            f"“{classes[sizes.argmin()]}” is left to learn from. " + advice
        )
    return dataset.with_cases(fitted.with_normalised_weights()), dataset.with_cases(
        held.with_normalised_weights()
    )


def _units(cases: Cases) -> str:
    """What there is to share out."""
    if cases.times is not None:
        return f"{counted(len(np.unique(cases.times)), 'different time')} in order"
    if cases.groups is not None:
        return counted(len(np.unique(cases.groups)), "group")
    return counted(cases.case_count, cases.unit)


def _parted(cases: Cases, is_held: np.ndarray) -> tuple[Cases, Cases]:
    return cases.take(np.flatnonzero(~is_held)), cases.take(np.flatnonzero(is_held))


def _by_case(
    cases: Cases, divide: Callable[[np.ndarray], list[tuple[Indices, Indices]]]
) -> list[tuple[Cases, Cases]]:
    """`divide` sees the outcomes of a file in which each row is repeated by its count."""
    if cases.counts is None:
        return [(cases.take(fitted), cases.take(held)) for fitted, held in divide(cases.y)]
    entry = np.arange(len(cases.y)).repeat(cases.counts.astype(np.intp))

    def gathered(part: Indices) -> Cases:
        return cases.with_counts(np.bincount(entry[part], minlength=len(cases.y)).astype(float))

    return [(gathered(fitted), gathered(held)) for fitted, held in divide(cases.y[entry])]


def _drawn(cases: Cases, shares: list[float], seed: int) -> list[tuple[Cases, Cases]]:
    """Each case falls in a part by chance, and each part is held out in turn."""
    parts = 1.0 * np.random.default_rng(seed).multinomial(
        cases.entry_counts.astype(np.int64), shares
    )
    return [
        (cases.with_counts(cases.entry_counts - held), cases.with_counts(held)) for held in parts.T
    ]


def _shuffled_groups(cases: Cases, by_class: bool, seed: int) -> tuple[Indices, Indices, Indices]:
    """Each entry's group's place and stratum, and the groups in each stratum.

    A group's stratum is the rarest class that it holds. Strata are shuffled, and laid end to end.
    """
    assert cases.clusters is not None
    member, strata = cases.clusters.cluster_of_row, np.zeros(cases.clusters.count, np.intp)
    if by_class:
        rarity = np.argsort(np.argsort(-cases.class_counts(0), kind="stable"))
        np.maximum.at(strata, member, rarity[cases.y.astype(np.intp)])
    order = np.lexsort((np.random.default_rng(seed).random(len(strata)), strata))
    return np.argsort(order)[member], strata[member], np.bincount(strata)


def _periods(cases: Cases, shares: np.ndarray) -> Indices:
    """Each entry's period, with cuts as near these shares as keeps equal times together."""
    assert cases.times is not None
    _, moment = np.unique(cases.times, return_inverse=True)
    before = np.bincount(moment, cases.entry_counts).cumsum()[:-1]
    cuts, lowest = [], 0
    for at, share in enumerate(shares):
        # Each later cut needs a place of its own.
        free = before[lowest : len(before) - (len(shares) - 1 - at)]
        if len(free):
            lowest += int(np.abs(free - np.floor(share * cases.case_count + 1e-9)).argmin()) + 1
            cuts.append(lowest)
    return np.searchsorted(cuts, moment, "right")
