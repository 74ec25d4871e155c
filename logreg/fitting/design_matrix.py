"""The design matrix X, with each category of many levels kept as one code a row.

It multiplies like an array, so the core cannot tell the difference. What is stored are the *raw*
columns: a one, an indicator for every level, and the numbers, in that order. Term j is
raw[sources[j]]·scales[j] + offsets[j]. Numbers are stored already scaled.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from logreg.common.progress import tick
from logreg.core import Array

IntArray = NDArray[np.intp]
BLOCK_CELLS = 2_000_000  # with the scores of a block, these stay in the processor's cache
BLOCK_SCORES = 65_536
MIN_BLOCK_ROWS = 128
GRAM_ROWS = 4_096


class CodedCategory(NamedTuple):
    codes: IntArray  # (m,), from 0 up to `levels`
    level_count: int


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    numbers: Array  # (m, d), in the order of their terms
    categories: tuple[CodedCategory, ...]
    raw_columns: IntArray
    scales: Array
    offsets: Array  # the first is 1 with an intercept, and 0 without

    __array_ufunc__ = None  # so that an array leaves `weights * X` to us

    @staticmethod
    def from_columns(
        numbers: Array,
        intercept: bool = True,
        categories: Sequence[CodedCategory] = (),
        terms: Sequence[tuple[int, int] | None] | None = None,
    ) -> "DesignMatrix":
        """Each of `terms` is a category and one of its levels, or None for the next number."""
        starts = list(accumulate([1, *(each.level_count for each in categories)]))
        next_number = iter(range(starts[-1], starts[-1] + numbers.shape[1]))
        sources = np.array(
            [0, *next_number]
            if terms is None
            else [0, *(starts[term[0]] + term[1] if term else next(next_number) for term in terms)]
        )
        is_first = sources == 0
        return DesignMatrix(
            numbers, tuple(categories), sources, 1.0 - is_first, is_first * (1.0 * intercept)
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def term_count(self) -> int:
        """Without the intercept."""
        return len(self.raw_columns) - 1

    @property
    def stored_width(self) -> int:
        """The values stored for each row."""
        return int(self.numbers.shape[1]) + len(self.categories)

    @property
    def is_number(self) -> NDArray[np.bool_]:
        return self.raw_columns >= self.raw_starts[-1]

    @cached_property
    def raw_starts(self) -> list[int]:
        """The first raw column of each category, and then of the numbers."""
        return list(accumulate([1, *(each.level_count for each in self.categories)]))

    def __getitem__(self, rows: Any) -> "DesignMatrix":
        categories = tuple(CodedCategory(codes[rows], levels) for codes, levels in self.categories)
        can_take = self.numbers.flags.c_contiguous and getattr(rows, "dtype", None) == np.intp
        numbers = self.numbers.take(rows, axis=0) if can_take else self.numbers[rows]  # far quicker
        return DesignMatrix(numbers, categories, self.raw_columns, self.scales, self.offsets)

    def __matmul__(self, theta: Array) -> Array:
        """Each output's scores lie side by side in memory, which speeds up all that follows."""
        w = self._to_raw(theta.mT.reshape(-1, len(self.raw_columns)))
        z = self._add_levels(w, w[:, self.raw_starts[-1] :] @ self.numbers.T)
        return z.reshape(*theta.mT.shape[:-1], len(self)).mT

    def multiply_row_by_row(self, theta: Array) -> Array:
        """X·θ. Unlike a matrix product, this rounds a row the same wherever it stands."""
        w, z = self._to_raw(theta.T), np.zeros((theta.shape[1], len(self)))
        for weights, column in zip(w.T[self.raw_starts[-1] :], self.numbers.T, strict=True):
            z += weights[:, None] * column
        return np.ascontiguousarray(self._add_levels(w, z).T)

    @property
    def T(self) -> "TransposedMatrix":
        return TransposedMatrix(self)

    def __rmul__(self, weights: Array) -> "WeightedMatrix":
        return WeightedMatrix(self, weights[:, 0])

    def __pow__(self, power: int) -> "DesignMatrix":
        offsets = self.offsets**power  # an indicator has two values, and so has its power
        scales = (self.scales + self.offsets) ** power - offsets
        return replace(self, numbers=self.numbers**power, scales=scales, offsets=offsets)

    def transpose_times(self, e: Array) -> Array:
        """Xᵀe."""
        rows = e.mT.reshape(math.prod(e.mT.shape[:-1]), len(self))
        by_level = [
            [np.bincount(codes, row, levels) for row in rows] for codes, levels in self.categories
        ]
        raw = np.concatenate([rows.sum(axis=1, keepdims=True), *by_level, rows @ self.numbers], 1)
        return self._from_raw(raw).reshape(*e.mT.shape[:-1], -1).mT

    def gram(self, weights: Array) -> Array:
        """XᵀWX, for weights of one sign. The block of two categories is their table of counts."""
        *starts, first = self.raw_starts
        raw = np.zeros((first + self.numbers.shape[1],) * 2)
        raw[0, 0] = weights.sum()
        # A matrix times itself takes half the work.
        roots, sign = np.sqrt(np.abs(weights)), np.sign(raw[0, 0])
        rooted = self.numbers.T if (roots == 1).all() else self.numbers.T * roots
        raw[first:, 0] = raw[0, first:] = sign * (rooted @ roots)
        raw[first:, first:] = sign * (rooted @ rooted.T)
        weighted = self.numbers.T * weights if self.categories else ()
        placed = [
            (codes, levels, slice(start, start + levels))
            for (codes, levels), start in zip(self.categories, starts, strict=True)
        ]
        for codes, levels, own in placed:
            raw[own, 0] = raw[0, own] = np.bincount(codes, weights, levels)
            np.fill_diagonal(raw[own, own], raw[0, own])
            for at, column in enumerate(weighted, first):
                raw[own, at] = raw[at, own] = np.bincount(codes, column, levels)
        for (codes, levels, own), (others, size, theirs) in combinations(placed, 2):
            table = np.bincount(codes * size + others, weights, levels * size).reshape(-1, size)
            raw[own, theirs], raw[theirs, own] = table, table.T
        return self._from_raw(self._from_raw(raw, axis=0))

    def quadratic_forms(self, matrix: Array) -> Array:
        """xᵀ·matrix·x for each row x."""
        raw = self._to_raw(self._to_raw((matrix + matrix.T) / 2).T)
        *starts, first = self.raw_starts
        places = [start + codes for (codes, _), start in zip(self.categories, starts, strict=True)]
        totals = raw[0, 0] + sum((2 * raw[0] + raw.diagonal()).take(own) for own in places)
        totals += 2 * sum(
            raw.take(own * len(raw) + other) for own, other in combinations(places, 2)
        )
        beside = raw[first:, first:] @ self.numbers.T + 2 * raw[first:, :1]
        for own in places:
            beside += (2 * raw[first:]).take(own, axis=1)
        return np.asarray(totals + np.einsum("ji,ij->i", beside, self.numbers))

    def to_dense(self) -> Array:
        """For a few rows at a time."""
        indicators = [codes[:, None] == np.arange(levels) for codes, levels in self.categories]
        return self._from_raw(np.column_stack([np.ones(len(self)), *indicators, self.numbers]))

    def subtract_row(self, row: Array) -> "DesignMatrix":
        """Subtracted from the numbers themselves, to keep the digits of those far from zero."""
        numbers = self.numbers - row[self.is_number]
        return replace(self, numbers=numbers, offsets=self.offsets - row * ~self.is_number)

    def select_columns(self, terms: IntArray) -> "DesignMatrix":
        """Only these columns of X, of which the first is the intercept's."""
        sources, first = self.raw_columns[terms], self.raw_starts[-1]
        is_number = sources >= first
        wanted = sources[is_number] - first
        is_all = len(wanted) == self.numbers.shape[1]
        sources[is_number] = first + np.arange(len(wanted))
        numbers = self.numbers if is_all else self.numbers[:, wanted]
        return DesignMatrix(
            numbers, self.categories, sources, self.scales[terms], self.offsets[terms]
        )

    def with_numbers(self, numbers: Array) -> "DesignMatrix":
        """These in place of its own, after all other terms."""
        others, count = ~self.is_number, numbers.shape[1]
        return DesignMatrix(
            numbers,
            self.categories,
            np.append(self.raw_columns[others], self.raw_starts[-1] + np.arange(count)),
            np.append(self.scales[others], np.ones(count)),
            np.append(self.offsets[others], np.zeros(count)),
        )

    def rows_per_block(self, scores: int = 1) -> int:
        """For a product with so many columns."""
        return max(
            min(BLOCK_CELLS // (self.stored_width + 1), BLOCK_SCORES // scores), MIN_BLOCK_ROWS
        )

    def rows_per_gram_block(self, scores: int = 1) -> int:
        """Enough for making a block's square matrix to outweigh adding it up."""
        return max(
            min(GRAM_ROWS, BLOCK_CELLS // scores),
            8 * self.term_count**2 // (self.stored_width + scores),
        )

    def row_blocks(self, size: int) -> Iterator[slice]:
        for start in range(0, len(self), size):
            tick()
            yield slice(start, start + size)

    def centred_gram(self, origin: Array, weights: Array) -> Array:
        """XᵀWX of X − origin, with no copy of X."""
        blocks = self.row_blocks(self.rows_per_gram_block())
        return np.asarray(
            sum(self[rows].subtract_row(origin).gram(weights[rows]) for rows in blocks)
        )

    def _add_levels(self, raw_weights: Array, z: Array) -> Array:
        z += raw_weights[:, :1]
        for (codes, _), start in zip(self.categories, self.raw_starts, strict=False):
            z += raw_weights[:, start:].take(codes, axis=1)
        return z

    @cached_property
    def _is_rescaled(self) -> bool:
        return bool(self.categories and (self.offsets[1:].any() or (self.scales[1:] != 1).any()))

    def _to_raw(self, w: Array) -> Array:
        """Rows of weights, as the raw columns' weights that give the same scores."""
        raw = np.zeros((len(w), self.raw_starts[-1] + self.numbers.shape[1]))
        raw[:, self.raw_columns] = w * self.scales
        raw[:, 0] = w @ self.offsets
        return raw

    def _from_raw(self, raw: Array, axis: int = 1) -> Array:
        """Raw values along an axis, as terms."""
        result = raw.take(self.raw_columns, axis)
        terms, ones = result.swapaxes(axis, 1), raw.swapaxes(axis, 1)[:, :1]
        if self._is_rescaled:
            terms *= self.scales
            terms += ones * self.offsets
        terms[:, :1] = ones * self.offsets[0]
        return result


@np.errstate(all="ignore")
def compute_scores(X: DesignMatrix, theta: Array) -> Array:
    """X·θ, outside any loop that has silenced overflow: a run may have diverged."""
    return X @ theta


class WeightedMatrix(NamedTuple):
    """W·X, which is only ever multiplied by Xᵀ."""

    X: DesignMatrix
    weights: Array


class TransposedMatrix(NamedTuple):
    X: DesignMatrix

    def __matmul__(self, other: Array | WeightedMatrix) -> Array:
        return (
            self.X.gram(other.weights)
            if isinstance(other, WeightedMatrix)
            else self.X.transpose_times(other)
        )
