"""Show how well a model predicted a file of new rows, if that file holds the true outcomes."""

from typing import NamedTuple

import numpy as np

from logreg.analysis.metrics import compute_metrics, compute_null_metrics
from logreg.common.errors import UserError
from logreg.common.notes import Count, Listing, Note
from logreg.core import Array
from logreg.data.cases import AMOUNT_ROLES, Cases
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.design_matrix import DesignMatrix
from logreg.model.known_outcomes import KnownOutcomes
from logreg.model.saved import SavedModel
from logreg.model.scoring import FileScorer
from logreg.views.labels import METRIC_LABELS, format_metric
from logreg.views.markup import Tile


class PredictionMetricsSummary(NamedTuple):
    introduction: Note  # which rows the metrics are for, or why there are no metrics
    metrics: list[Tile]  # each one's caption gives the same metric for the null model

    @property
    def sentence(self) -> Note:
        """The introduction and the metrics as running text, for the command line."""
        if not self.metrics:
            return self.introduction
        metrics = Listing(f"{tile.name} {tile.value} ({tile.caption})" for tile in self.metrics)
        return Note.join(self.introduction, Note("{metrics}.", metrics=metrics))


def summarise_prediction_metrics(scorer: FileScorer) -> PredictionMetricsSummary | None:
    """Return the metrics of a file that has been scored to its end, or None with no outcomes."""
    outcomes = scorer.known_outcomes
    if outcomes is None:
        return None
    try:
        cases, scores = outcomes.cases_and_scores()
    except UserError as error:  # the predictions themselves are sound
        reason = Note("The model cannot be judged on these rows. {cause}", cause=error.message)
        return PredictionMetricsSummary(reason, [])
    notes = [_describe_invalid_outcomes(outcomes)] if outcomes.invalid_outcome_count else []
    tiles = []
    if len(scores):
        notes.append(_describe_rows(scorer.saved, outcomes, cases))
        tiles = _metric_tiles(scorer.saved, cases, scores)
    return PredictionMetricsSummary(Note.join(*notes), tiles) if notes else None


def _describe_invalid_outcomes(outcomes: KnownOutcomes) -> Note:
    """Say how many rows the metrics leave out, because the target cannot have their value."""
    target = outcomes.target
    if target.family.has_classes:
        template = (
            "The metrics leave out {rows:# row|# rows} whose “{target}” is a level that training "
            "did not have."
        )
    elif target.family.predicts_counts:
        template = (
            "The metrics leave out {rows:# row|# rows} whose “{target}” is not a whole number from "
            "0 up."
        )
    else:
        template = (
            "The metrics leave out {rows:# row|# rows} whose “{target}” cannot be read as a number."
        )
    return Note(template, rows=Count(outcomes.invalid_outcome_count), target=target.name)


def _metric_tiles(saved: SavedModel, cases: Cases, scores: Array) -> list[Tile]:
    """Return a tile for each metric that is defined for these cases and their linear scores."""
    target = saved.model.target
    no_terms = DesignMatrix.from_columns(np.empty((len(scores), 0)))
    eval_set = BlockedProblem.from_labels(
        no_terms,
        cases.y,
        target.family,
        len(target.classes),
        weights=cases.weights,
        exposures=cases.exposures,
    )
    with np.errstate(all="ignore"):
        model_metrics = compute_metrics(eval_set, scores, saved.threshold)
        null_metrics = compute_null_metrics(eval_set, eval_set)
    tiles = []
    for metric, estimate in model_metrics.items():
        if np.isfinite(estimate.value):
            # The null model's R² or D² is exactly 0. Keep it from showing as -0 or as 1e-16.
            null_value = round(np.nan_to_num(null_metrics[metric].value), 12) + 0.0
            value = format_metric(metric, estimate.value)
            caption = f"guessing: {format_metric(metric, null_value)}"
            tiles.append(Tile(METRIC_LABELS[metric], value, caption))
    return tiles


def _describe_rows(saved: SavedModel, outcomes: KnownOutcomes, cases: Cases) -> Note:
    """Say which of the file's rows the metrics are for. The note ends with a colon."""
    is_sample = outcomes.sampled_fraction != 1
    if is_sample and saved.formulas.where:
        template = (
            "On a random sample of {rows} with a prediction and a known “{target}”, less any that "
            "the filter is known to leave out:"
        )
    elif is_sample:
        template = "On a random sample of {rows} with a prediction and a known “{target}”:"
    elif saved.formulas.where:
        template = (
            "On the {rows} with a prediction and a known “{target}”, less any that the filter is "
            "known to leave out:"
        )
    else:
        template = "On the {rows} with a prediction and a known “{target}”:"
    rows = Note(template, rows=cases.describe_size(), target=saved.model.target.name)
    absent_columns = [
        column
        for role, column in saved.row_roles.items()
        if role in AMOUNT_ROLES and role not in outcomes.roles
    ]
    if not absent_columns:
        return rows
    unweighted = Note(
        "The file has no {columns}, so its rows count alike.",
        columns=Listing.quoted(absent_columns),
    )
    return Note.join(unweighted, rows)
