"""The design matrix X, which stores a categorical feature as one integer code for each row.

A feature with 1,000 levels would otherwise need 999 indicator columns. `DesignMatrix` supports the
same operators as an array, so the core cannot tell the difference.

Two sets of columns appear here. The *columns of X* are the intercept and then the terms. The *raw
columns* describe what is stored: a column of ones, an indicator for every level of every category,
and then the numeric columns. The indicators are never built, except by `to_dense`. The link is:

    X[:, j] = raw[:, raw_columns[j]] · scales[j] + offsets[j]

Numeric columns are stored already scaled, so their scale is 1 and their offset is 0.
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

# A block of rows is small enough for its values and its scores to stay in the processor's cache.
MAX_BLOCK_CELLS = 2_000_000
MAX_BLOCK_SCORES = 65_536
MIN_BLOCK_ROWS = 128
GRAM_BLOCK_ROWS = 4_096  # the usual size of a block when XᵀWX is computed


class CodedCategory(NamedTuple):
    """A categorical feature, stored as the index of each row's level."""

    codes: IntArray  # (m,), each from 0 to level_count − 1
    level_count: int


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """The matrix X, shaped (m, n + 1). The module's docstring explains how it is stored."""

    numbers: Array  # the numeric columns, in the order of their terms
    categories: tuple[CodedCategory, ...]
    raw_columns: IntArray  # for each column of X, the raw column that it comes from
    scales: Array
    offsets: Array  # the first is 1 with an intercept, and 0 without

    __array_ufunc__ = None  # makes NumPy leave `weights * X` to `__rmul__`

    @staticmethod
    def from_columns(
        numbers: Array,
        intercept: bool = True,
        categories: Sequence[CodedCategory] = (),
        terms: Sequence[tuple[int, int] | None] | None = None,
    ) -> "DesignMatrix":
        """Build X from numeric columns and coded categories.

        `terms` lists the columns that follow the intercept. A pair (category index, level) means
        that level's indicator, and None means the next numeric column. By default the terms are
        just the numeric columns. Without an intercept, the first column of X is all zeros.
        """
        raw_starts = _raw_starts(categories)
        number_columns = iter(range(raw_starts[-1], raw_starts[-1] + numbers.shape[1]))
        if terms is None:
            term_columns = list(number_columns)
        else:
            term_columns = []
            for term in terms:
                if term is None:
                    term_columns.append(next(number_columns))
                else:
                    category_index, level = term
                    term_columns.append(raw_starts[category_index] + level)
        raw_columns = np.array([0, *term_columns])
        is_intercept = raw_columns == 0
        return DesignMatrix(
            numbers=numbers,
            categories=tuple(categories),
            raw_columns=raw_columns,
            scales=np.where(is_intercept, 0.0, 1.0),
            offsets=np.where(is_intercept, float(intercept), 0.0),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), len(self.raw_columns)

    @property
    def term_count(self) -> int:
        """The number of columns of X, not counting the intercept's."""
        return len(self.raw_columns) - 1

    @property
    def stored_width(self) -> int:
        """The number of values stored for each row: one per numeric column and one per category."""
        return int(self.numbers.shape[1]) + len(self.categories)

    @property
    def is_number(self) -> NDArray[np.bool_]:
        """For each column of X, whether it is one of the numeric columns."""
        return self.raw_columns >= self.raw_starts[-1]

    @cached_property
    def raw_starts(self) -> list[int]:
        """The first raw column of each category, followed by the first numeric raw column."""
        return _raw_starts(self.categories)

    def __getitem__(self, rows: Any) -> "DesignMatrix":
        """Return the rows that a slice, a mask or an array of indices selects."""
        categories = tuple(CodedCategory(codes[rows], count) for codes, count in self.categories)
        if self.numbers.flags.c_contiguous and getattr(rows, "dtype", None) == np.intp:
            numbers = self.numbers.take(rows, axis=0)  # much faster than indexing
        else:
            numbers = self.numbers[rows]
        return DesignMatrix(numbers, categories, self.raw_columns, self.scales, self.offsets)

    def __matmul__(self, theta: Array) -> Array:
        """Return the scores X·θ, for one theta or for a stack of them.

        Each output's scores are contiguous in memory, which speeds up the operations that follow.
        """
        raw_theta = self._to_raw(theta.mT.reshape(-1, len(self.raw_columns)))
        z = raw_theta[:, self.raw_starts[-1] :] @ self.numbers.T
        self._add_intercept_and_levels(z, raw_theta)
        return z.reshape(*theta.mT.shape[:-1], len(self)).mT

    def multiply_row_by_row(self, theta: Array) -> Array:
        """Return X·θ, with rounding errors that do not depend on a row's position in X.

        A matrix product is faster, but may give two equal rows slightly different scores.
        """
        raw_theta = self._to_raw(theta.T)
        z = np.zeros((theta.shape[1], len(self)))
        number_coefficients = raw_theta.T[self.raw_starts[-1] :]
        for coefficients, column in zip(number_coefficients, self.numbers.T, strict=True):
            z += coefficients[:, None] * column
        self._add_intercept_and_levels(z, raw_theta)
        return np.ascontiguousarray(z.T)

    @property
    def T(self) -> "TransposedMatrix":
        """The transpose, which can only be used on the left of `@`."""
        return TransposedMatrix(self)

    def __rmul__(self, weights: Array) -> "WeightedMatrix":
        """Represent `weights * X`, for a column of row weights, without computing it."""
        return WeightedMatrix(self, weights[:, 0])

    def __pow__(self, power: int) -> "DesignMatrix":
        """Raise every entry to a power."""
        # A scaled indicator has two values, so its power is another scaled indicator.
        offsets = self.offsets**power
        scales = (self.scales + self.offsets) ** power - offsets
        return replace(self, numbers=self.numbers**power, scales=scales, offsets=offsets)

    def transpose_times(self, values: Array) -> Array:
        """Return Xᵀ·values, where `values` is shaped (m, k) or is a stack of such arrays."""
        outer_shape = values.mT.shape[:-1]
        vectors = values.mT.reshape(math.prod(outer_shape), len(self))
        level_sums = [
            [np.bincount(codes, vector, level_count) for vector in vectors]
            for codes, level_count in self.categories
        ]
        raw_sums = np.concatenate(
            [vectors.sum(axis=1, keepdims=True), *level_sums, vectors @ self.numbers], axis=1
        )
        return self._from_raw(raw_sums).reshape(*outer_shape, -1).mT

    def gram(self, weights: Array) -> Array:
        """Return the Gram matrix XᵀWX, where W = diag(weights) and all weights have one sign."""
        first_number = self.raw_starts[-1]
        raw_width = first_number + self.numbers.shape[1]
        raw_gram = np.zeros((raw_width, raw_width))
        raw_gram[0, 0] = weights.sum()
        # Use (√W·X)ᵀ(√W·X), because BLAS multiplies a matrix by its own transpose in half the time.
        roots = np.sqrt(np.abs(weights))
        sign = np.sign(raw_gram[0, 0])
        rooted = self.numbers.T if (roots == 1).all() else self.numbers.T * roots
        raw_gram[first_number:, 0] = raw_gram[0, first_number:] = sign * (rooted @ roots)
        raw_gram[first_number:, first_number:] = sign * (rooted @ rooted.T)
        if self.categories:
            self._fill_category_blocks(raw_gram, weights)
        return self._from_raw(self._from_raw(raw_gram, axis=0))

    def _fill_category_blocks(self, raw_gram: Array, weights: Array) -> None:
        """Fill in the rows and columns of the raw Gram matrix that belong to the categories."""
        *starts, first_number = self.raw_starts
        weighted_numbers = self.numbers.T * weights
        categories_with_spans = [
            (category, slice(start, start + category.level_count))
            for category, start in zip(self.categories, starts, strict=True)
        ]
        for (codes, level_count), span in categories_with_spans:
            raw_gram[span, 0] = raw_gram[0, span] = np.bincount(codes, weights, level_count)
            np.fill_diagonal(raw_gram[span, span], raw_gram[0, span])
            for index, column in enumerate(weighted_numbers, first_number):
                level_sums = np.bincount(codes, column, level_count)
                raw_gram[span, index] = raw_gram[index, span] = level_sums
        # The block for two categories is their weighted contingency table.
        for (left, left_span), (right, right_span) in combinations(categories_with_spans, 2):
            cells = left.codes * right.level_count + right.codes
            table = np.bincount(cells, weights, left.level_count * right.level_count)
            table = table.reshape(-1, right.level_count)
            raw_gram[left_span, right_span] = table
            raw_gram[right_span, left_span] = table.T

    def quadratic_forms(self, matrix: Array) -> Array:
        """Return xᵀ·matrix·x for each row x of X."""
        raw = self._to_raw(self._to_raw((matrix + matrix.T) / 2).T)
        *starts, first_number = self.raw_starts
        # For each category, the raw column in which each row's indicator is 1.
        level_columns = [
            start + codes for (codes, _), start in zip(self.categories, starts, strict=True)
        ]
        # First add up the products that involve only the column of ones and the indicators.
        totals = raw[0, 0] + sum(
            (2 * raw[0] + raw.diagonal()).take(columns) for columns in level_columns
        )
        totals += 2 * sum(
            raw.take(left * len(raw) + right) for left, right in combinations(level_columns, 2)
        )
        # Then find what each numeric value is multiplied by.
        multipliers = (
            raw[first_number:, first_number:] @ self.numbers.T + 2 * raw[first_number:, :1]
        )
        for columns in level_columns:
            multipliers += (2 * raw[first_number:]).take(columns, axis=1)
        return np.asarray(totals + np.einsum("ji,ij->i", multipliers, self.numbers))

    def to_dense(self) -> Array:
        """Return X as an ordinary array. This builds the indicators, so use it on few rows."""
        indicators = [codes[:, None] == np.arange(count) for codes, count in self.categories]
        return self._from_raw(np.column_stack([np.ones(len(self)), *indicators, self.numbers]))

    def subtract_row(self, row: Array) -> "DesignMatrix":
        """Return X with `row` subtracted from each of its rows."""
        # Changing the stored numbers, and not their offsets, keeps the digits of large values.
        numbers = self.numbers - row[self.is_number]
        return replace(self, numbers=numbers, offsets=self.offsets - row * ~self.is_number)

    def select_columns(self, columns: IntArray) -> "DesignMatrix":
        """Return only these columns of X, given in increasing order and starting with column 0."""
        first_number = self.raw_starts[-1]
        raw_columns = self.raw_columns[columns]
        is_number = raw_columns >= first_number
        selected_numbers = raw_columns[is_number] - first_number
        raw_columns[is_number] = first_number + np.arange(len(selected_numbers))
        has_all_numbers = len(selected_numbers) == self.numbers.shape[1]
        return DesignMatrix(
            numbers=self.numbers if has_all_numbers else self.numbers[:, selected_numbers],
            categories=self.categories,
            raw_columns=raw_columns,
            scales=self.scales[columns],
            offsets=self.offsets[columns],
        )

    def with_numbers(self, numbers: Array) -> "DesignMatrix":
        """Return X without its numeric columns, and with these added after all the others."""
        return self.select_columns(np.flatnonzero(~self.is_number)).append_numbers(numbers)

    def append_numbers(self, numbers: Array) -> "DesignMatrix":
        """Return X with these numeric columns added after all the others."""
        count = numbers.shape[1]
        new_raw_columns = self.raw_starts[-1] + self.numbers.shape[1] + np.arange(count)
        return DesignMatrix(
            numbers=np.hstack([self.numbers, numbers]) if self.numbers.size else numbers,
            categories=self.categories,
            raw_columns=np.append(self.raw_columns, new_raw_columns),
            scales=np.append(self.scales, np.ones(count)),
            offsets=np.append(self.offsets, np.zeros(count)),
        )

    def rows_per_block(self, scores_per_row: int = 1) -> int:
        """Return the block size for computing X·θ, where the product has this many columns."""
        rows = min(MAX_BLOCK_CELLS // (self.stored_width + 1), MAX_BLOCK_SCORES // scores_per_row)
        return max(rows, MIN_BLOCK_ROWS)

    def rows_per_gram_block(self, weights_per_row: int = 1) -> int:
        """Return the block size for computing XᵀWX, for this many different W at once."""
        usual_rows = min(GRAM_BLOCK_ROWS, MAX_BLOCK_CELLS // weights_per_row)
        # Computing a block's square matrix should take several times as long as adding it up.
        min_rows = 8 * self.term_count**2 // (self.stored_width + weights_per_row)
        return max(usual_rows, min_rows)

    def row_blocks(self, size: int) -> Iterator[slice]:
        """Yield slices of `size` rows that together cover X, and report progress before each."""
        for start in range(0, len(self), size):
            tick()
            yield slice(start, start + size)

    def centred_gram(self, origin: Array, weights: Array) -> Array:
        """Return the Gram matrix of X − origin. It works in blocks, to avoid a copy of X."""
        blocks = self.row_blocks(self.rows_per_gram_block())
        return np.asarray(
            sum(self[rows].subtract_row(origin).gram(weights[rows]) for rows in blocks)
        )

    def _add_intercept_and_levels(self, z: Array, raw_theta: Array) -> None:
        """Add the intercept and the coefficients of each row's levels to the scores z, (k, m)."""
        z += raw_theta[:, :1]
        for (codes, _), start in zip(self.categories, self.raw_starts, strict=False):
            z += raw_theta[:, start:].take(codes, axis=1)

    @cached_property
    def _has_scaled_indicators(self) -> bool:
        """Whether any level's column has other values than 0 and 1, as it has after scaling."""
        return bool(self.categories and (self.offsets[1:].any() or (self.scales[1:] != 1).any()))

    def _to_raw(self, coefficients: Array) -> Array:
        """Convert each row of coefficients for X to raw coefficients that give the same scores."""
        raw = np.zeros((len(coefficients), self.raw_starts[-1] + self.numbers.shape[1]))
        raw[:, self.raw_columns] = coefficients * self.scales
        raw[:, 0] = coefficients @ self.offsets
        return raw

    def _from_raw(self, raw: Array, axis: int = 1) -> Array:
        """Convert values for the raw columns, which run along `axis`, to values for X's columns."""
        result = raw.take(self.raw_columns, axis)
        columns = result.swapaxes(axis, 1)  # a view, through which `result` is changed
        ones_column = raw.swapaxes(axis, 1)[:, :1]
        if self._has_scaled_indicators:
            columns *= self.scales
            columns += ones_column * self.offsets
        columns[:, :1] = ones_column * self.offsets[0]
        return result


def _raw_starts(categories: Sequence[CodedCategory]) -> list[int]:
    """Return the first raw column of each category, followed by the first numeric raw column."""
    return list(accumulate([1, *(category.level_count for category in categories)]))


class WeightedMatrix(NamedTuple):
    """The product W·X, left uncomputed because it is only ever used in `X.T @ (W * X)`."""

    X: DesignMatrix
    weights: Array


class TransposedMatrix(NamedTuple):
    """The transpose Xᵀ, which lets the core write `X.T @ values` and `X.T @ (W * X)`."""

    X: DesignMatrix

    def __matmul__(self, other: Array | WeightedMatrix) -> Array:
        """Return XᵀWX if `other` is a weighted X, and otherwise Xᵀ·other."""
        if isinstance(other, WeightedMatrix):
            return self.X.gram(other.weights)
        return self.X.transpose_times(other)
