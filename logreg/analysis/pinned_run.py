from dataclasses import dataclass

import numpy as np

from logreg.core import Array
from logreg.settings import Settings


@dataclass(frozen=True, eq=False)
class PinnedRun:
    """A run as it went, so that it need not be trained again."""

    settings: Settings  # those that are PINNED, as chosen
    resolved_settings: Settings  # the same, with what was left to the data filled in
    ending: str
    test_score: str
    iterations: np.ndarray
    costs: Array
