"""Name scikit-learn's fit, and say how its model differs from ours where it does.

This is apart from `labels` because it loads scikit-learn, which predicting does not need.
"""

from logreg.analysis.baseline import Baseline, Substitution
from logreg.common.notes import Note
from logreg.views.labels import BASELINE_LABEL

SUBSTITUTE_LABELS = {
    Substitution.MULTINOMIAL: f"{BASELINE_LABEL} (multinomial)",
    Substitution.NO_L1: f"{BASELINE_LABEL} (no L1)",
}
SUBSTITUTION_NOTES = {
    Substitution.MULTINOMIAL: Note(
        "scikit-learn has no ordinal model, so it fits a multinomial one, which ignores the order."
    ),
    Substitution.NO_L1: Note("scikit-learn's Poisson model differs, as it takes no L1 penalty."),
}


def baseline_label(baseline: Baseline) -> str:
    """Return the name of scikit-learn's fit, which says so if it is not the same model as ours."""
    return SUBSTITUTE_LABELS[baseline.substitution] if baseline.substitution else BASELINE_LABEL


def substitution_note(baseline: Baseline) -> Note | None:
    """Say why scikit-learn's model differs from ours, or return None if it is the same."""
    return SUBSTITUTION_NOTES[baseline.substitution] if baseline.substitution else None
