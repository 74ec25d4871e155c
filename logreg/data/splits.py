"""Divide a dataset into training and test sets, or into folds for cross-validation.

Cases with times are divided in order of time, and cases with groups are divided group by group.
Any others are divided at random, exactly as scikit-learn would divide them.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from logreg.common.errors import UserError
from logreg.common.notes import Count, Note
from logreg.core import Array
from logreg.data.cases import Cases, Indices
from logreg.data.dataset import Dataset

# Up to this many counted cases are listed one by one and then divided. More would be too slow.
MAX_EXPANDED_CASES = 100_000
MAX_HYPERGEOMETRIC_POPULATION = 10**9  # NumPy's limit for sampling without replacement
ROUNDING_ALLOWANCE = 1e-9  # so that a product which should be whole is not rounded down


class Split(NamedTuple):
    """The cases that a model is fitted to, and those that are held out to test it."""

    train: Dataset
    test: Dataset


class _CaseSplit(NamedTuple):
    """The training and test cases of a split, before they are checked."""

    train: Cases
    test: Cases


class _ShuffledGroups(NamedTuple):
    """The groups in a random order, with those of each stratum next to each other."""

    positions: Indices  # for each entry, its group's position in that order
    strata: Indices  # for each entry, its group's stratum
    group_counts: Indices  # for each stratum, its number of groups


def split_dataset(dataset: Dataset, test_size: float, seed: int) -> Split:
    """Hold out the fraction `test_size` of the cases, stratified by class if the family is.

    Independent cases go exactly where scikit-learn's `train_test_split` sends them.
    """
    cases = dataset.cases
    classes = dataset.target.stratified_classes
    if test_size == 0 or not cases.case_count:
        return Split(dataset, dataset.take(cases.rows[:0]))
    if classes and (class_counts := cases.class_counts(len(classes))).min() < 2:
        raise UserError(
            "Too few rows to split: the class “{label}” of “{target}” has only one. Set the test "
            "share to 0, or, if it is a slip, add it to the missing markers.",
            label=classes[class_counts.argmin()],
            target=dataset.target.name,
            controls=["test_size", "missing"],
        )

    if cases.times is not None:
        periods = _assign_periods(cases, np.array([1 - test_size]))
        train, test = _partition(cases, is_test=periods > 0)
    elif cases.groups is not None:
        train, test = _split_groups(cases, test_size, by_class=bool(classes), seed=seed)
    elif _is_too_large_to_expand(cases):
        train, test = _draw_multinomial_splits(cases, [test_size, 1 - test_size], seed)[0]
    else:
        train, test = _split_single_cases(
            cases, lambda y: [_split_at_random(y, test_size, len(classes), seed)]
        )[0]

    advice = Note("Set the test share to 0, or change it.", controls=["test_size"])
    if train.case_count < 2 or not test.case_count:
        problem = Note(
            "Too few rows to split: {units} cannot be shared between training and a test share "
            "of {test_size:.0%}.",
            units=_describe_units(cases),
            test_size=test_size,
        )
        raise UserError(Note.join(problem, advice))
    return _make_split(dataset, train, test, advice)


def subsample_dataset(train: Dataset, size: int, seed: int) -> Dataset:
    """Return `size` of the training cases at random, giving priority to any that were edited."""
    if size >= train.cases.case_count:
        return train
    random = np.random.default_rng(seed)
    if train.cases.has_counts:
        sample = _subsample_counts(train, size, random)
    else:
        sample = _subsample_rows(train, size, random)
    advice = Note("Use more training rows.", controls=["train_rows"])
    _check_has_every_class(train, sample, advice)
    return train.with_cases(sample.with_normalised_weights())


def make_folds(dataset: Dataset, fold_count: int, seed: int) -> list[Split]:
    """Return the splits of k-fold cross-validation. With times, each fold tests a later period.

    Independent cases go exactly where scikit-learn's shuffled `StratifiedKFold` or `KFold` sends
    them.
    """
    cases = dataset.cases
    classes = dataset.target.stratified_classes
    if classes and (class_counts := cases.class_counts(len(classes))).min() < fold_count:
        raise UserError(
            "The class “{label}” has {size}, too few for {folds} folds. Use fewer folds.",
            label=classes[class_counts.argmin()],
            size=cases.describe_count(round(class_counts.min())),
            folds=fold_count,
        )
    if not classes and cases.case_count < 2 * fold_count:
        raise _too_few_for_folds_error(cases, fold_count)

    if cases.times is not None:
        folds = _make_forward_folds(cases, fold_count)
    elif cases.groups is not None:
        shuffled = _shuffle_groups(cases, by_class=bool(classes), seed=seed)
        fold_of_entry = shuffled.positions % fold_count
        folds = [_partition(cases, is_test=fold_of_entry == fold) for fold in range(fold_count)]
    elif _is_too_large_to_expand(cases):
        folds = _draw_multinomial_splits(cases, [1 / fold_count] * fold_count, seed)
    else:
        splitter_class = StratifiedKFold if classes else KFold
        splitter = splitter_class(fold_count, shuffle=True, random_state=seed)
        folds = _split_single_cases(cases, lambda y: splitter.split(y, y))
    if not all(train.case_count and test.case_count for train, test in folds):
        raise _too_few_for_folds_error(cases, fold_count)
    return [_make_split(dataset, train, test, Note("Use fewer folds.")) for train, test in folds]


def _too_few_for_folds_error(cases: Cases, fold_count: int) -> UserError:
    """Return the error that says that the cases cannot fill this many folds."""
    return UserError(
        "{units} are too few for {folds} folds. Use fewer folds.",
        units=_describe_units(cases),
        folds=fold_count,
    )


def _make_split(dataset: Dataset, train: Cases, test: Cases, advice: Note) -> Split:
    """Return the two sets as datasets, or raise with `advice` if training lacks a class."""
    _check_has_every_class(dataset, train, advice)
    return Split(
        train=dataset.with_cases(train.with_normalised_weights()),
        test=dataset.with_cases(test.with_normalised_weights()),
    )


def _check_has_every_class(dataset: Dataset, train: Cases, advice: Note) -> None:
    """Raise a `UserError` that ends with `advice` if `train` lacks one of the dataset's classes."""
    classes = dataset.target.classes
    if classes and not (class_counts := train.class_counts(len(classes))).all():
        problem = Note(
            "Too few rows to split: with {units}, none of the class “{label}” is left to learn "
            "from.",
            units=_describe_units(dataset.cases),
            label=classes[class_counts.argmin()],
        )
        raise UserError(Note.join(problem, advice))


def _describe_units(cases: Cases) -> Note:
    """Return, as a value for a message, how many times, groups or cases there are to divide."""
    if cases.times is not None:
        time_count = Count(len(np.unique(cases.times)))
        return Note("{times:# different time|# different times} in order", times=time_count)
    if cases.groups is not None:
        return Note("{groups:# group|# groups}", groups=Count(len(np.unique(cases.groups))))
    return cases.describe_count(cases.case_count)


def _partition(cases: Cases, is_test: np.ndarray) -> _CaseSplit:
    """Split the entries by a mask."""
    return _CaseSplit(cases.take(np.flatnonzero(~is_test)), cases.take(np.flatnonzero(is_test)))


def _is_too_large_to_expand(cases: Cases) -> bool:
    """Return whether the rows' counts add up to too many cases to list one by one."""
    return cases.has_counts and cases.case_count > MAX_EXPANDED_CASES


def _split_at_random(
    y: Array, test_size: float, class_count: int, seed: int
) -> tuple[Indices, Indices]:
    """Return the indices from `train_test_split`, or two empty arrays if `y` is too short."""
    test_count = int(np.ceil(test_size * len(y)))
    if test_count < class_count or len(y) - test_count < max(class_count, 2):
        return np.arange(0), np.arange(0)
    train, test = train_test_split(
        np.arange(len(y)),
        test_size=test_size,
        random_state=seed,
        stratify=y if class_count else None,
    )
    return train, test


def _split_single_cases(
    cases: Cases, split_indices: Callable[[Array], Iterable[tuple[Indices, Indices]]]
) -> list[_CaseSplit]:
    """Split the cases one by one, as if each row were repeated by its count.

    `split_indices` takes each case's outcome, and gives pairs of training and test indices.
    """
    if cases.counts is None:
        return [
            _CaseSplit(cases.take(train), cases.take(test))
            for train, test in split_indices(cases.y)
        ]
    entry_of_case = np.arange(len(cases.y)).repeat(cases.counts.astype(np.intp))

    def recount(case_indices: Indices) -> Cases:
        """Return the entries, counting only the single cases at these indices."""
        counts = np.bincount(entry_of_case[case_indices], minlength=len(cases.y))
        return cases.with_counts(counts.astype(float))

    return [
        _CaseSplit(recount(train), recount(test))
        for train, test in split_indices(cases.y[entry_of_case])
    ]


def _draw_multinomial_splits(cases: Cases, shares: list[float], seed: int) -> list[_CaseSplit]:
    """Divide each entry's count at random into parts of these shares, and hold out each in turn."""
    counts = cases.entry_counts
    parts = np.random.default_rng(seed).multinomial(counts.astype(np.int64), shares)
    return [
        _CaseSplit(cases.with_counts(counts - test_counts), cases.with_counts(test_counts))
        for test_counts in parts.astype(np.float64).T
    ]


def _split_groups(cases: Cases, test_size: float, by_class: bool, seed: int) -> _CaseSplit:
    """Hold out the fraction `test_size` of each stratum's groups, but never all of them."""
    positions, strata, group_counts = _shuffle_groups(cases, by_class, seed)
    test_counts = np.minimum(np.round(test_size * group_counts), group_counts - 1)
    stratum_starts = group_counts.cumsum() - group_counts
    return _partition(cases, is_test=positions < (stratum_starts + test_counts)[strata])


def _shuffle_groups(cases: Cases, by_class: bool, seed: int) -> _ShuffledGroups:
    """Shuffle the groups within strata. With `by_class`, a group's stratum is its rarest class."""
    assert cases.clusters is not None
    group_of_entry = cases.clusters.cluster_of_row
    stratum_of_group = np.zeros(cases.clusters.count, np.intp)
    if by_class:
        commonest_first = np.argsort(-cases.class_counts(class_count=0), kind="stable")
        rarity_of_class = np.argsort(commonest_first)
        np.maximum.at(stratum_of_group, group_of_entry, rarity_of_class[cases.y.astype(np.intp)])
    random_keys = np.random.default_rng(seed).random(len(stratum_of_group))
    order = np.lexsort((random_keys, stratum_of_group))
    return _ShuffledGroups(
        positions=np.argsort(order)[group_of_entry],
        strata=stratum_of_group[group_of_entry],
        group_counts=np.bincount(stratum_of_group),
    )


def _make_forward_folds(cases: Cases, fold_count: int) -> list[_CaseSplit]:
    """Cut time into `fold_count + 1` periods. Each fold tests one, and trains on all before it."""
    periods = _assign_periods(cases, np.arange(1, fold_count + 1) / (fold_count + 1))
    return [
        _CaseSplit(
            train=cases.take(np.flatnonzero(periods < period)),
            test=cases.take(np.flatnonzero(periods == period)),
        )
        for period in range(1, fold_count + 1)
    ]


def _assign_periods(cases: Cases, cut_shares: Array) -> Indices:
    """Return each entry's period, from 0, when time is cut after these shares of the cases.

    Equal times stay together, so each cut falls at the nearest boundary between distinct times.
    """
    assert cases.times is not None
    _, time_ranks = np.unique(cases.times, return_inverse=True)
    cases_before_boundary = np.bincount(time_ranks, cases.entry_counts).cumsum()[:-1]
    cuts = []  # the rank of the first time in each period after the first
    previous_cut = 0
    for index, share in enumerate(cut_shares):
        later_cut_count = len(cut_shares) - 1 - index  # each needs a boundary of its own
        end = len(cases_before_boundary) - later_cut_count
        candidates = cases_before_boundary[previous_cut:end]
        if len(candidates):
            wanted = np.floor(share * cases.case_count + ROUNDING_ALLOWANCE)
            previous_cut += int(np.abs(candidates - wanted).argmin()) + 1
            cuts.append(previous_cut)
    return np.searchsorted(cuts, time_ranks, "right")


def _subsample_counts(train: Dataset, size: int, random: np.random.Generator) -> Cases:
    """Draw `size` cases from entries with counts, starting with one from each edited entry."""
    cases = train.cases
    is_edited = np.isin(cases.rows, train.edited_rows)
    is_reserved = is_edited & (is_edited.cumsum() <= size)
    available = (cases.entry_counts - is_reserved).astype(np.int64)
    draw_count = size - is_reserved.sum()
    if available.sum() < MAX_HYPERGEOMETRIC_POPULATION:
        drawn = random.multivariate_hypergeometric(available, draw_count)
    else:  # from so many cases, sampling with replacement is nearly the same
        drawn = np.minimum(random.multinomial(draw_count, available / available.sum()), available)
    return cases.with_counts(is_reserved.astype(np.float64) + drawn)


def _subsample_rows(train: Dataset, size: int, random: np.random.Generator) -> Cases:
    """Draw `size` rows: first one of each class, then the edited rows, then others at random.

    The order does not depend on `size`, so a larger sample contains every smaller one.
    """
    cases = train.cases
    is_edited = np.isin(cases.rows, train.edited_rows)
    order = np.argsort(random.random(len(train.row_values))[cases.rows] - is_edited)
    if train.target.stratified_classes:
        _, first_of_each_class = np.unique(cases.y[order], return_index=True)
        order = np.append(order[first_of_each_class], np.delete(order, first_of_each_class))
    return cases.take(np.sort(order[:size]))
