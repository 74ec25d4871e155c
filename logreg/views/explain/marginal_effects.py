"""Tabulate the average marginal effects: each effect as a difference in the mean prediction."""

from collections.abc import Callable

import pandas as pd

from logreg.common.formatting import format_number, format_percent
from logreg.common.notes import Note
from logreg.model.fitted import FitMethod
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.statements import describe_change
from logreg.views.parts import TitledTable, join_sentences


def marginal_effect_table(explanation: ExplanationView) -> TitledTable:
    """Return each change's effect on the probabilities, in percentage points, or on the count."""
    model = explanation.fit.model
    target = model.target
    effects, sample_size = explanation.experiment.explanation.marginal_effects
    format_mean: Callable[[float], str]
    if target.family.has_classes:
        title, header = "Adjusted differences in probability", "Difference in points"
        format_mean, scale = format_percent, 100
    else:
        title, header = "Adjusted differences in the expected count", "Difference"
        format_mean, scale = format_number, 1
    prediction_count = len(effects[0].before) if effects else 0
    rows = []
    for column in range(prediction_count):
        for effect in effects:
            before, after = effect.before[column], effect.after[column]
            row = {"Class": target.classes[column]} if prediction_count > 1 else {}
            row["Feature"] = describe_change(model.encoding, effect.change).name
            row["From"] = format_mean(before)
            row["To"] = format_mean(after)
            difference = scale * (after - before)
            if explanation.has_intervals:
                margin = scale * effect.half_width[column]
                low, high = format_number(difference - margin), format_number(difference + margin)
                row[f"{header} (95% CI)"] = f"{format_number(difference)} ({low} to {high})"
            else:
                row[header] = format_number(difference)
            rows.append(row)
    return TitledTable(title, pd.DataFrame(rows), _caption(explanation, sample_size))


def _caption(explanation: ExplanationView, sample_size: int) -> str:
    """Explain the marginal effects. `sample_size` is 0 if they average over all the rows."""
    fit = explanation.fit
    target = fit.model.target
    if target.family.has_classes:
        template = (
            "The mean probability of {outcome}, with every row at the reference or as it is, and "
            "then with every row at that level or one step higher. All else stays as it is."
        )
        outcome = target.event_label if target.family.is_binary else "each class"
    else:
        template = (
            "The mean expected count of “{outcome}”, with every row at the reference or as it is, "
            "and then with every row at that level or one step higher. All else stays as it is."
        )
        outcome = target.name
    sentences: list[Note | str] = [Note(template, outcome=outcome)]
    if target.exposure is not None:
        sentences.append("Each row keeps its own exposure.")
    if fit.model.encoding.dependent_features.inputs:
        sentences.append(
            "A new column moves with its sources, if all of them are features. In its own "
            "line it moves alone, and it has none if it interacts with one."
        )
    if fit.method is FitMethod.FIRTH:
        sentences.append("Intervals are Wald's.")
    if sample_size:
        sentences.append(f"From a random sample of {sample_size:,} rows.")
    return join_sentences(sentences)
