"""The Train page's numbers: this step's scores, the contest and the coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from logreg.analysis.contest import Entry, margin
from logreg.experiment import Experiment
from logreg.model.fitted import Model
from logreg.tasks import Task
from logreg.views import markup
from logreg.wording import counted, number, percent

MOST_COEFFICIENTS = 60
SIGNIFICANCE = 0.05
SAME_FIT = "Both reach the same fit."
NO_OPTIMUM = "No verdict: with no optimum, each result depends on where its solver stopped."


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return (
        f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"
    )


def score_text(task: Task, score: float) -> str:
    if task.has_classes:
        return percent(score)
    return f"{score:.3f}" if abs(score) < 1000 else number(score)


def contest_table(task: Task, entries: Mapping[str, tuple[Entry, float | None]]) -> str:
    """Each contestant's scores and fit time."""
    shows_auc = not np.isnan(next(iter(entries.values()))[0].aucs[0])
    beside = " (AUC)" if shows_auc else "" if task.has_classes else " (RMSE)"
    header = [task.metric_label + beside, "Training rows", "Test rows", "Fit time"]
    rows = []
    for name, (entry, seconds) in entries.items():
        cells = [score_text(task, entry.train), score_text(task, entry.test)]
        if beside:
            others = entry.aucs if shows_auc else entry.rmses
            cells = [f"{cell} ({number(each)})" for cell, each in zip(cells, others, strict=True)]
        rows.append([name, *cells, duration(seconds)])
    return markup.table(header, rows, "lr-lead")


def verdict(experiment: Experiment, ours: Entry) -> str:
    """Who wins: our run or scikit-learn."""
    if experiment.training.optimum.separating_terms:
        return NO_OPTIMUM
    judged = experiment.evaluation.eval_set
    if (found := margin(judged, ours, experiment.evaluation.baseline_score)) is None:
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


def why_auc(rare_share: float) -> str:
    return (
        f"One class is only {percent(rare_share)}, so even guessing is accurate. AUC tells them "
        "apart: 0.5 is guessing, and 1 ranks every row correctly."
    )


def coefficient_table(models: Mapping[str, Model]) -> str:
    first = next(iter(models.values()))
    names: Sequence[str] = first.encoding.term_names
    if first.target.outputs > 1:
        names = [f"{label}: {name}" for label in first.target.classes[1:] for name in names]
    columns = [model.coefficients.T.ravel()[:MOST_COEFFICIENTS] for model in models.values()]
    rows = [
        [name, *(number(value, 4) for value in values)]
        for name, *values in zip(names, *columns, strict=False)
    ]
    if len(names) > len(rows):
        rows.append([f"and {len(names) - len(rows):,} more"])
    return markup.scrolling(markup.table(["Coefficient, in the file's units", *models], rows))


def step_line(task: Task, step: str, cost: float, ours: Entry, theirs: Entry | None) -> str:
    """Beside the player. It gives the test rows' score, if there are any."""
    part = "train" if np.isnan(ours.test) else "test"
    name = task.metric_label.lower() if task.has_classes else task.metric_label
    rows = "Training" if part == "train" else "Test"
    score = f"{rows} {name} {score_text(task, getattr(ours, part))}"
    score += f" (scikit-learn {score_text(task, getattr(theirs, part))})" if theirs else ""
    return markup.paragraph(f"{step}:  J = {number(cost, 4)}   {score}", "lr-step")
