"""How well a model did on rows to predict that held the target."""

from typing import NamedTuple

import numpy as np

from logreg.analysis.metrics import compute_metrics, compute_null_metrics
from logreg.common.errors import UserError
from logreg.common.formatting import listed, measured, quoted
from logreg.data.cases import AMOUNT_ROLES
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.model.scoring import FileScorer


class PredictionMetricsSummary(NamedTuple):
    introduction: str
    metrics: list[tuple[str, str, str]]  # each measure's name, its value, and that of guessing

    @property
    def sentence(self) -> str:
        figures = listed(f"{name} {value} ({guess})" for name, value, guess in self.metrics)
        return f"{self.introduction} {figures}." if figures else self.introduction


def summarise_prediction_metrics(scoring: FileScorer) -> PredictionMetricsSummary | None:
    """Once every block has been read."""
    if scoring.known_outcomes is None:
        return None
    target = scoring.saved.model.target
    try:
        cases, z = scoring.known_outcomes.cases_and_scores()
    except UserError as error:  # the predictions themselves are sound
        return PredictionMetricsSummary(f"The model cannot be judged on these rows. {error}", [])
    if not len(z):
        return None
    no_terms = DesignMatrix.from_columns(np.empty((len(z), 0)))
    judged = BlockedProblem.from_labels(
        no_terms, cases.y, target.family, target.outputs, None, cases.weights
    )
    with np.errstate(all="ignore"):
        ours, guess = (
            compute_metrics(judged, z, scoring.saved.threshold),
            compute_null_metrics(judged, judged),
        )
    figures = []
    for name, figure in ours.items():
        if np.isfinite(figure.value):
            guessed = measured(name, round(np.nan_to_num(guess[name].value), 12) + 0.0)
            figures.append((name, measured(name, figure.value), f"guessing: {guessed}"))
    which = "the" if scoring.known_outcomes.sampled_fraction == 1 else "a random sample of"
    subject = f"On {which} {cases.describe_size()} with a prediction and a known “{target.name}”"
    subject += (
        ", less any that the filter is known to leave out:" if scoring.saved.formulas.where else ":"
    )
    if lacking := [
        n
        for r, n in scoring.saved.row_roles.items()
        if r in AMOUNT_ROLES and r not in scoring.known_outcomes.roles
    ]:
        subject = f"The file has no {quoted(lacking)}, so its rows count alike. {subject}"
    return PredictionMetricsSummary(subject, figures)
