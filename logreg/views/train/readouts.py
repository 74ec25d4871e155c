"""Format the Train page's numbers: scores beside scikit-learn's, a verdict, and coefficients."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from logreg.analysis.baseline_comparison import ModelScore, ScoreDifference, compare_scores
from logreg.common.formatting import format_number, format_percent
from logreg.common.notes import Count, Note
from logreg.experiment import Experiment
from logreg.fitting.families import Family, Metric
from logreg.model.fitted import Model
from logreg.views import markup
from logreg.views.baseline_labels import baseline_label, substitution_note
from logreg.views.labels import RUN_LABEL, term_labels_by_class

MAX_COEFFICIENTS_SHOWN = 60
SIGNIFICANCE = 0.05
MIN_TESTABLE_SCORE = -1  # a training D² below this means over twice the null model's deviance
# These two verdicts compare nothing, so the page shows them less prominently.
SAME_FIT = Note("Both reach the same fit.")
NO_OPTIMUM = Note("No verdict: with no optimum, each result depends on where its solver stopped.")


class ScoreRow(NamedTuple):
    """One model's row in the table of scores."""

    label: str
    score: ModelScore
    fit_seconds: float | None


def format_duration(seconds: float | None) -> str:
    """Return a time such as "1.25 s", "250 ms" or "2.5 ms", or a dash for None."""
    if seconds is None:
        return "–"
    if seconds >= 1:
        return f"{seconds:.2f} s"
    if seconds >= 0.1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds * 1000:.1f} ms"


def format_score(family: Family, score: float) -> str:
    """Return an accuracy as a percentage, or an R² or a D² as a number."""
    if family.main_metric is Metric.ACCURACY:
        return format_percent(score)
    # The R² of a run that has diverged is hugely negative.
    return f"{score:.3f}" if abs(score) < 1000 else format_number(score)


def score_table(family: Family, models: Sequence[ScoreRow]) -> str:
    """Return an HTML table of each model's training score, test score and fit time.

    Each score is followed in brackets by the AUC if a class is rare, or by the RMSE if the target
    is numeric.
    """
    shows_auc = not np.isnan(models[0].score.aucs.train)
    shows_rmse = Metric.RMSE in family.metrics
    title = family.wording.metric
    if shows_auc:
        title += " (AUC)"
    elif shows_rmse:
        title += " (RMSE)"
    rows = []
    for label, score, fit_seconds in models:
        train_cell = format_score(family, score.train)
        test_cell = format_score(family, score.test)
        if shows_auc or shows_rmse:
            train_extra, test_extra = score.aucs if shows_auc else score.rmses
            train_cell += f" ({format_number(train_extra)})"
            test_cell += f" ({format_number(test_extra)})"
        rows.append([label, train_cell, test_cell, format_duration(fit_seconds)])
    return markup.table([title, "Training rows", "Test rows", "Fit time"], rows, "lr-lead")


def baseline_verdict(experiment: Experiment, run_score: ModelScore) -> Note:
    """Say whether the run or scikit-learn predicts better, and whether that may be chance."""
    if experiment.training.optimum.separating_terms:
        return NO_OPTIMUM
    evaluation = experiment.evaluation
    difference = compare_scores(evaluation.eval_set, run_score, evaluation.baseline_score)
    substitution = substitution_note(evaluation.baseline)
    if not substitution:
        return _describe_difference(experiment, run_score, difference) if difference else SAME_FIT
    if difference:
        verdict = _describe_difference(experiment, run_score, difference)
    else:
        verdict = Note("A tie: both make the same predictions.")
    return Note.join(verdict, substitution)


def _describe_difference(
    experiment: Experiment, run_score: ModelScore, difference: ScoreDifference
) -> Note:
    """Name the winner on the evaluation set, or say that it is a tie."""
    eval_set = experiment.evaluation.eval_set
    set_name = "test" if experiment.data.has_test_rows else "training"
    unit = f"{set_name} {experiment.data.dataset.cases.unit}"
    winner = RUN_LABEL if difference.lead > 0 else baseline_label(experiment.evaluation.baseline)
    # Once exponential errors run away, one row outweighs the rest and a t-test would see a tie.
    has_run_away = not eval_set.loss.has_bounded_curvature and run_score.train < MIN_TESTABLE_SCORE
    if np.isinf(difference.lead) or has_run_away:
        return Note("{winner} wins on the {unit}s.", winner=winner, unit=unit)

    may_be_chance = difference.p_value >= SIGNIFICANCE
    if not eval_set.loss.has_classes:
        if not difference.lead:
            return Note("A tie: both make the same errors on the {unit}s.", unit=unit)
        if may_be_chance:
            return Note(
                "A tie: this difference on {size:# {unit}|# {unit}s} may be chance.",
                size=Count(round(eval_set.m)),
                unit=unit,
            )
        return Note(
            "{winner} wins: its errors on the {unit}s are smaller, by more than chance.",
            winner=winner,
            unit=unit,
        )
    if not difference.lead:
        return Note("A tie: both get the same number of {unit}s right.", unit=unit)
    lead = Count(round(abs(difference.lead)))
    if may_be_chance:
        return Note(
            "A tie: {leader} leads by {lead:# {unit}|# {unit}s}, which may be chance.",
            leader=winner[0].lower() + winner[1:],
            lead=lead,
            unit=unit,
        )
    return Note(
        "{winner} wins by {lead:# {unit}|# {unit}s}, more than chance would explain.",
        winner=winner,
        lead=lead,
        unit=unit,
    )


def rare_class_note(rare_share: float) -> Note:
    """Explain why AUC is shown when one class is only this share of the rows."""
    return Note(
        "One class is only {share}, so even guessing is accurate. AUC tells them apart: 0.5 is "
        "guessing, and 1 ranks every row correctly.",
        share=format_percent(rare_share),
    )


def coefficient_table(models: Mapping[str, Model]) -> str:
    """Return an HTML table with a column of coefficients for each model. They share an encoding.

    Any cutpoints come first, in place of the intercept.
    """
    first_model = next(iter(models.values()))
    names: Sequence[str] = first_model.encoding.term_names[first_model.reported_terms]
    if first_model.target.outputs > 1:
        names = term_labels_by_class(first_model.target.classes[1:], names)
    names = [*(f"cutpoint {name}" for name in first_model.target.cutpoint_names), *names]
    columns = [
        np.append(model.cutpoints, model.coefficients[model.reported_terms].T)
        for model in models.values()
    ]
    rows = [
        [name, *(format_number(value, 4) for value in values)]
        for name, *values in zip(names[:MAX_COEFFICIENTS_SHOWN], *columns, strict=False)
    ]
    if len(names) > len(rows):
        rows.append([f"and {len(names) - len(rows):,} more"])
    table = markup.table(["Coefficient, in the file's units", *models], rows)
    return markup.scroll_vertically(table)


def iteration_line(
    family: Family,
    iteration_label: str,
    cost: float,
    run_score: ModelScore,
    baseline: ScoreRow | None,
) -> str:
    """Return the HTML beside the replay controls: the iteration, its cost and its score.

    The score is on the test set if there is one, and otherwise on the training set.
    """
    has_test_score = not np.isnan(run_score.test)

    def format_headline(score: ModelScore) -> str:
        return format_score(family, score.test if has_test_score else score.train)

    set_name = "Test" if has_test_score else "Training"
    metric = "accuracy" if family.main_metric is Metric.ACCURACY else family.wording.metric
    scores = f"{set_name} {metric} {format_headline(run_score)}"
    if baseline:
        scores += f" ({baseline.label} {format_headline(baseline.score)})"
    line = f"{iteration_label}:  J = {format_number(cost, 4)}   {scores}"
    return markup.paragraph(line, "lr-step")
