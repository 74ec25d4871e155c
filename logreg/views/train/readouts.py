"""The Train page's numbers: this step's scores, the contest and the coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from logreg.analysis.baseline_comparison import ModelScore, compare_scores
from logreg.common.formatting import counted, format_number, format_percent
from logreg.experiment import Experiment
from logreg.fitting.families import Family
from logreg.model.fitted import Model
from logreg.views import markup

MAX_COEFFICIENTS_SHOWN = 60
SIGNIFICANCE = 0.05
SAME_FIT = "Both reach the same fit."
NO_OPTIMUM = "No verdict: with no optimum, each result depends on where its solver stopped."


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return (
        f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"
    )


def format_score(task: Family, score: float) -> str:
    if task.has_classes:
        return format_percent(score)
    return f"{score:.3f}" if abs(score) < 1000 else format_number(score)


def score_table(task: Family, entries: Mapping[str, tuple[ModelScore, float | None]]) -> str:
    """Each contestant's scores and fit time."""
    shows_auc = not np.isnan(next(iter(entries.values()))[0].aucs[0])
    beside = " (AUC)" if shows_auc else "" if task.has_classes else " (RMSE)"
    header = [task.metric_label + beside, "Training rows", "Test rows", "Fit time"]
    rows = []
    for name, (entry, seconds) in entries.items():
        cells = [format_score(task, entry.train), format_score(task, entry.test)]
        if beside:
            others = entry.aucs if shows_auc else entry.rmses
            cells = [
                f"{cell} ({format_number(each)})" for cell, each in zip(cells, others, strict=True)
            ]
        rows.append([name, *cells, format_duration(seconds)])
    return markup.table(header, rows, "lr-lead")


def baseline_verdict(experiment: Experiment, ours: ModelScore) -> str:
    """Who wins: our run or scikit-learn."""
    if experiment.training.optimum.separating_terms:
        return NO_OPTIMUM
    judged = experiment.evaluation.eval_set
    if (found := compare_scores(judged, ours, experiment.evaluation.baseline_score)) is None:
        return SAME_FIT
    rows = f"{'test' if experiment.data.has_test_rows else 'training'} {experiment.data.dataset.cases.unit}"
    winner = "Ours" if found.lead > 0 else "scikit-learn"
    if np.isinf(found.lead):
        return f"{winner} wins on the {rows}s."
    if not judged.loss.has_classes:
        if not found.lead:
            return f"A tie: both make the same errors on the {rows}s."
        if found.p >= SIGNIFICANCE:
            return f"A tie: this difference on {counted(round(judged.m), rows)} may be chance."
        return f"{winner} wins: its errors on the {rows}s are smaller, by more than chance."
    if not found.lead:
        return f"A tie: both get the same number of {rows}s right."
    lead = counted(round(abs(found.lead)), rows)
    if found.p >= SIGNIFICANCE:
        return f"A tie: {winner.lower()} leads by {lead}, which may be chance."
    return f"{winner} wins by {lead}, more than chance would explain."


def rare_class_note(rare_share: float) -> str:
    return (
        f"One class is only {format_percent(rare_share)}, so even guessing is accurate. AUC tells them "
        "apart: 0.5 is guessing, and 1 ranks every row correctly."
    )


def coefficient_table(models: Mapping[str, Model]) -> str:
    first = next(iter(models.values()))
    names: Sequence[str] = first.encoding.term_names
    if first.target.outputs > 1:
        names = [f"{label}: {name}" for label in first.target.classes[1:] for name in names]
    columns = [model.coefficients.T.ravel()[:MAX_COEFFICIENTS_SHOWN] for model in models.values()]
    rows = [
        [name, *(format_number(value, 4) for value in values)]
        for name, *values in zip(names, *columns, strict=False)
    ]
    if len(names) > len(rows):
        rows.append([f"and {len(names) - len(rows):,} more"])
    return markup.scroll_vertically(
        markup.table(["Coefficient, in the file's units", *models], rows)
    )


def iteration_line(
    task: Family, step: str, cost: float, ours: ModelScore, theirs: ModelScore | None
) -> str:
    """Beside the player. It gives the test rows' score, if there are any."""
    part = "train" if np.isnan(ours.test) else "test"
    name = task.metric_label.lower() if task.has_classes else task.metric_label
    rows = "Training" if part == "train" else "Test"
    score = f"{rows} {name} {format_score(task, getattr(ours, part))}"
    score += f" (scikit-learn {format_score(task, getattr(theirs, part))})" if theirs else ""
    return markup.paragraph(f"{step}:  J = {format_number(cost, 4)}   {score}", "lr-step")
