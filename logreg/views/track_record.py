"""How well a model did on rows to predict that held the target."""

from typing import NamedTuple

import numpy as np

from logreg.analysis.metrics import measure, measure_guess
from logreg.data.cases import AMOUNT_ROLES
from logreg.errors import UserError
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.design import Design
from logreg.model.scoring import Scoring
from logreg.wording import listed, measured, quoted


class TrackRecord(NamedTuple):
    introduction: str
    metrics: list[tuple[str, str, str]]  # each measure's name, its value, and that of guessing

    @property
    def sentence(self) -> str:
        figures = listed(f"{name} {value} ({guess})" for name, value, guess in self.metrics)
        return f"{self.introduction} {figures}." if figures else self.introduction


def track_record(scoring: Scoring) -> TrackRecord | None:
    """Once every block has been read."""
    if scoring.known_outcomes is None:
        return None
    target = scoring.saved.model.target
    try:
        cases, z = scoring.known_outcomes.cases_and_scores()
    except UserError as error:  # the predictions themselves are sound
        return TrackRecord(f"The model cannot be judged on these rows. {error}", [])
    if not len(z):
        return None
    no_terms = Design.from_columns(np.empty((len(z), 0)))
    judged = BlockedProblem.from_labels(
        no_terms, cases.y, target.family, target.outputs, None, cases.weights
    )
    with np.errstate(all="ignore"):
        ours, guess = measure(judged, z, scoring.saved.threshold), measure_guess(judged, judged)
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
    return TrackRecord(subject, figures)
