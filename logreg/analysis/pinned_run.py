"""The record of a training run that the user has pinned, to compare it with later runs."""

from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.settings import Settings


@dataclass(frozen=True, eq=False)
class PinnedRun:
    """A run's settings and results, stored so that it need not be trained again.

    Attributes:
        settings: The `PINNED_RUN_SETTINGS`, as the user chose them.
        resolved_settings: The same, with every automatic value filled in.
        ending: How the run ended: a value of `RunEnding`.
        test_score: Its score on the test set, formatted for display.
        iterations: The iterations at which the cost was recorded.
        costs: The cost at each of those iterations.
    """

    settings: Settings
    resolved_settings: Settings
    ending: str
    test_score: str
    iterations: np.ndarray
    costs: Array
