"""Clusters of rows, for cluster-robust (sandwich) variances and for design effects.

Rows in one cluster, such as the visits of one patient, are not independent. Totals over different
clusters are independent, so variances are estimated from those totals.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from logreg.common.progress import tick
from logreg.core import Array
from logreg.fitting.design_matrix import IntArray

BLOCK_CELLS = 1_000_000  # roughly the most values that `sum_outer_products` holds at once
NO_CLUSTER = -1


@dataclass(frozen=True, eq=False)
class Clusters:
    """The division of the rows into independent clusters."""

    cluster_of_row: IntArray
    # A row may stand for k identical clusters. Scaling its total by 1/√k makes the square of that
    # total equal to the sum of the k separate squares.
    row_scales: Array
    count: int  # the number of clusters
    sampling_weights: Array | None = None  # for each row, the sampling weight of one of its cases

    @staticmethod
    def from_groups(groups: IntArray, sampling_weights: Array | None) -> "Clusters":
        """Make one cluster for each distinct value in `groups`, which has a value for each row."""
        distinct_groups, cluster_of_row = np.unique(groups, return_inverse=True)
        return Clusters(
            cluster_of_row=cluster_of_row,
            row_scales=np.broadcast_to(1.0, len(cluster_of_row)),
            count=len(distinct_groups),
            sampling_weights=sampling_weights,
        )

    @staticmethod
    def from_case_counts(counts: Array) -> "Clusters":
        """Make every case a cluster of its own, given the number of cases in each row.

        Data with sampling weights and no groups needs this to get robust variances.
        """
        return Clusters(
            cluster_of_row=np.arange(len(counts)),
            row_scales=counts**-0.5,
            count=round(counts.sum()),
        )

    @property
    def small_sample_correction(self) -> float:
        """The factor G / (G − 1) for a variance from G clusters. It is NaN for one cluster."""
        return self.count / (self.count - 1) if self.count > 1 else np.nan

    def design_effect(self, weights: Array, deviations: Array) -> float:
        """Return the variance of Σ weight·deviation, divided by its value for independent cases.

        The result is at least 1, and grouping never makes it lower than the sampling weights alone
        do. If all deviations are zero, the rows of a cluster are assumed to be fully correlated.
        """
        if not deviations.any():
            deviations = np.sign(weights)
        cluster_totals = np.bincount(self.cluster_of_row, self.row_scales * weights * deviations)
        correction = self.small_sample_correction if self.count > 1 else 1
        clustered_variance = correction * cluster_totals @ cluster_totals
        squares = weights * deviations**2
        ungrouped_variance = 0 if self.sampling_weights is None else squares @ self.sampling_weights
        return max(float(max(clustered_variance, ungrouped_variance) / squares.sum()), 1.0)

    def sum_outer_products(self, row_vectors: Callable[[IntArray], Array], width: int) -> Array:
        """Return Σ t·tᵀ over the clusters, where t is the sum of the vectors of a cluster's rows.

        `row_vectors(rows)` must return a vector of length `width` for each of those rows. With the
        rows' gradients as the vectors, the result is the middle factor of the sandwich estimator.
        """
        order = np.argsort(self.cluster_of_row, kind="stable")
        block_size = BLOCK_CELLS // width + width
        result = np.zeros((width, width))
        # A block's last cluster may continue in the next block, so its total is carried over.
        carried_total = np.zeros((1, width))
        carried_cluster = NO_CLUSTER
        for start in range(0, len(order), block_size):
            tick()
            rows = order[start : start + block_size]
            clusters = np.append(carried_cluster, self.cluster_of_row[rows])
            vectors = np.vstack([carried_total, row_vectors(rows) * self.row_scales[rows, None]])
            cluster_starts = np.flatnonzero(np.diff(clusters, prepend=NO_CLUSTER - 1))
            totals = np.add.reduceat(vectors, cluster_starts)
            result += totals[:-1].T @ totals[:-1]
            carried_total, carried_cluster = totals[-1:], clusters[-1]
        return np.asarray(result + carried_total.T @ carried_total)


def design_effect(clusters: Clusters | None, weights: Array, deviations: Array) -> float:
    """Return the factor by which clustering raises the variance of Σ weight·deviation, or 1."""
    return clusters.design_effect(weights, deviations) if clusters else 1.0
