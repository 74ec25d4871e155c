"""Rows that are not independent. Sums over a cluster's rows are, and so they measure chance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.design_matrix import IntArray

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Clusters:
    cluster_of_row: IntArray  # each row's cluster
    row_scales: Array  # a row that is k clusters alike has the squares of one that is 1/√k of it
    count: int
    sampling_weights: Array | None = None  # of a case

    @staticmethod
    def from_groups(groups: IntArray, sampling_weights: Array | None) -> "Clusters":
        names, member = np.unique(groups, return_inverse=True)
        return Clusters(member, np.broadcast_to(1.0, len(member)), len(names), sampling_weights)

    @staticmethod
    def from_case_counts(counts: Array) -> "Clusters":
        """Every case alone, as sampling weights need."""
        return Clusters(np.arange(len(counts)), counts**-0.5, round(counts.sum()))

    @property
    def small_sample_correction(self) -> float:
        return self.count / (self.count - 1) if self.count > 1 else np.nan

    def design_effect(self, weights: Array, deviations: Array) -> float:
        """How many times the variance of Σ weight·deviation is that of independent cases.

        Groups never lower it. Where nothing deviates, each cluster's rows are taken to be alike.
        """
        deviations = deviations if deviations.any() else np.sign(weights)
        totals = np.bincount(self.cluster_of_row, self.row_scales * weights * deviations)
        squares, correction = (
            weights * deviations**2,
            self.small_sample_correction if self.count > 1 else 1,
        )
        ungrouped = 0 if self.sampling_weights is None else squares @ self.sampling_weights
        return max(float(max(correction * totals @ totals, ungrouped) / squares.sum()), 1.0)

    def sum_outer_products(self, parts: Callable[[IntArray], Array], width: int) -> Array:
        """Σ ttᵀ, where t is the sum of a cluster's `parts`, which gives a line for each row."""
        order, step = np.argsort(self.cluster_of_row, kind="stable"), BLOCK_CELLS // width + width
        result, unfinished, last = np.zeros((width, width)), np.zeros((1, width)), -1
        for start in range(0, len(order), step):
            tick()
            rows = order[start : start + step]
            member = np.append(last, self.cluster_of_row[rows])
            lines = np.vstack([unfinished, parts(rows) * self.row_scales[rows, None]])
            totals = np.add.reduceat(lines, np.flatnonzero(np.diff(member, prepend=-2)))
            result += totals[:-1].T @ totals[:-1]
            unfinished, last = totals[-1:], member[-1]
        return np.asarray(result + unfinished.T @ unfinished)


def design_effect(clusters: Clusters | None, weights: Array, deviations: Array) -> float:
    return clusters.design_effect(weights, deviations) if clusters else 1.0
