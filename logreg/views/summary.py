"""Write what `logreg fit` prints: an experiment's results as JSON values, or as text.

The table, the run's design matrix and the final fit's design matrix are each about as large as the
data. To save memory, a summary releases each of them before it needs the next.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from logreg.analysis import inference
from logreg.analysis.baseline_comparison import ModelScore, rare_class_share
from logreg.analysis.inference import HypothesisTest
from logreg.analysis.metrics import compute_metrics
from logreg.analysis.proportional_odds import ProportionalOddsTest
from logreg.common.formatting import format_number
from logreg.common.notes import Note
from logreg.core import Array
from logreg.experiment import Experiment
from logreg.fitting.families import Dispersion, Metric
from logreg.fitting.solver_registry import SOLVERS
from logreg.model.fitted import Model
from logreg.settings import format_with_options
from logreg.views.baseline_labels import baseline_label, substitution_note
from logreg.views.data.columns import rows_used_label
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.proportional_odds import ProportionalOddsView
from logreg.views.labels import METRIC_LABELS, NULL_MODEL_LABEL, RUN_LABEL
from logreg.views.train.advice import describe_outcome
from logreg.views.train.readouts import baseline_verdict, rare_class_note
from logreg.views.train.run_notes import all_notes, run_notes

COEFFICIENT_DIGITS = 5


@np.errstate(over="ignore", invalid="ignore")  # the run may have diverged
def summary_as_json(experiment: Experiment, first_notes: Sequence[Note] = ()) -> dict[str, Any]:
    """Return the results as values for strict JSON, with None for any number that is not finite."""
    data = experiment.data
    data.release_tables()
    target = data.dataset.target
    run = _run_as_json(experiment)
    evaluation = experiment.evaluation
    baseline = {
        "task": evaluation.baseline.family.name,
        "cost": evaluation.baseline.cost,
        **_scores_as_json(experiment, evaluation.baseline_model, evaluation.baseline_score),
    }
    notes = _collect_notes_and_release_run(experiment)
    if substitution := substitution_note(evaluation.baseline):  # the text has it in the verdict
        notes.append(str(substitution))
    final = _final_fit_as_json(experiment)
    notes += map(str, ExplanationView(experiment).standard_error_warnings)
    notes += _proportional_odds_notes(experiment)
    summary = {
        "task": target.family.name,
        "target": target.name,
        "positive": target.positive,
        "classes": list(target.classes),
        "rows_read": data.dataset.rows_read,
        "rows_used": data.dataset.cases.row_count,
        "cases": data.dataset.cases.case_count,
        "roles": data.roles.row_roles,
        "train_rows": data.split.train.cases.case_count,
        "test_rows": data.split.test.cases.case_count,
        "notes": [*map(str, first_notes), *notes],
        "run": run,
        "baseline": baseline,
        "final": final,
    }
    return dict(_replace_non_finite(summary))


def _run_as_json(experiment: Experiment) -> dict[str, Any]:
    """Return the summary's "run" object: how the solver ended, its weights and its scores."""
    run = experiment.training.run
    _, gradient = experiment.training.problems.train.cost_and_gradient(run.theta)
    return {
        "solver": experiment.settings.solver,
        "learning_rate": run.learning_rate,
        "status": run.status,
        "iterations": run.iterations,
        "cost": run.cost,
        "theta": _weights_as_lists(run.theta),
        "gradient": _weights_as_lists(gradient),
        **_scores_as_json(
            experiment, experiment.training.model_with(run.theta), experiment.evaluation.run_score
        ),
    }


def _scores_as_json(experiment: Experiment, model: Model, score: ModelScore) -> dict[str, Any]:
    """Return the coefficients and scores of a model that was fitted to the training set."""
    family = experiment.data.family
    result: dict[str, Any] = {
        **_coefficients_as_json(model),
        f"train_{family.metric_key}": score.train,
        f"test_{family.metric_key}": score.test,
    }
    if Metric.RMSE in family.metrics:
        result["train_rmse"], result["test_rmse"] = score.rmses
    if family.is_binary:
        result["threshold"] = score.threshold
    return result


def _coefficients_as_json(model: Model) -> dict[str, Any]:
    """Return a model's coefficients, and its cutpoints if it has any."""
    result: dict[str, Any] = {"coefficients": model.label_by_term(model.coefficients)}
    if model.target.family.has_ordered_classes:
        result["cutpoints"] = model.label_by_cutpoint(model.cutpoints)
    return result


def _final_fit_as_json(experiment: Experiment) -> dict[str, Any]:
    """Return the summary's "final" object: the final fit's coefficients and goodness of fit."""
    family = experiment.data.family
    fit = experiment.final_model.fit
    threshold = experiment.final_model.threshold
    metrics = compute_metrics(fit.problem, fit.problem.scores(fit.model.theta), threshold)
    explanation = ExplanationView(experiment)
    standard_errors = None
    if explanation.has_intervals:
        standard_errors = fit.model.label_by_term(explanation.standard_errors)
    statistics = inference.fit_statistics(fit)
    result = {
        "method": fit.method,
        "cost": fit.cost,
        **_coefficients_as_json(fit.model),
        family.metric_key: metrics[family.main_metric].value,
        "threshold": threshold if family.is_binary else None,
        "std_errors": standard_errors,
        "log_likelihood": statistics.log_likelihood,
        "aic": statistics.aic,
        "auc": metrics[Metric.AUC].value if Metric.AUC in metrics else None,
    }
    if family.dispersion is Dispersion.AT_LEAST_ONE:
        result["dispersion"] = inference.pearson_dispersion(fit)
    if family.has_ordered_classes:
        cutpoint_errors = experiment.explanation.cutpoints.standard_error[:, 0]
        result["cutpoint_std_errors"] = (
            fit.model.label_by_cutpoint(cutpoint_errors) if explanation.has_intervals else None
        )
        result["proportional_odds_test"] = _proportional_odds_as_json(experiment)
    return result


def _proportional_odds_as_json(experiment: Experiment) -> dict[str, Any] | None:
    """Return Brant's test of the whole model and of each feature, or None if there is no test."""
    view = ProportionalOddsView(experiment)
    result = view.result
    if not isinstance(result, ProportionalOddsTest):
        return None
    by_feature = {name: _test_as_json(test) for name, test in view.tests_by_feature.items()}
    return _test_as_json(result.overall) | {
        "by_feature": by_feature,
        "sample_size": result.sample_size or None,
    }


def _test_as_json(test: HypothesisTest) -> dict[str, Any]:
    return {"statistic": test.statistic, "df": test.degrees_of_freedom, "p_value": test.p_value}


def summary_as_text(experiment: Experiment, first_notes: Sequence[Note] = ()) -> str:
    """Return the results for a terminal: the rows, the run, the final fit and the notes."""
    experiment.data.release_tables()
    lines: list[Note | str] = [
        experiment.data.dataset.target.description,
        _describe_split(experiment),
        "",
        *_run_lines(experiment),
    ]
    notes = [*map(str, first_notes), *_collect_notes_and_release_run(experiment)]
    explanation = ExplanationView(experiment)
    lines += ["", *_final_fit_lines(explanation)]
    notes += map(str, explanation.interval_warnings)
    notes += _proportional_odds_notes(experiment)
    if notes:
        lines += ["", "Notes", *(f"- {note}" for note in notes)]
    return "\n".join(map(str, lines))


def _describe_split(experiment: Experiment) -> str:
    """Return a sentence on how many rows are used, and how they are split."""
    rows = rows_used_label(experiment.data.dataset)
    train = experiment.data.split.train.cases.case_count
    test = experiment.data.split.test.cases.case_count
    if experiment.test_source:
        return f"{rows}: {train:,} for training and {test:,} held out in the test file."
    return f"{rows}: {train:,} for training and {test:,} held out."


def _run_lines(experiment: Experiment) -> list[Note | str]:
    """Return lines on how the run ended, and on its scores beside scikit-learn and guessing."""
    training = experiment.training
    evaluation = experiment.evaluation
    run = training.run
    solver = SOLVERS[experiment.settings.solver].label
    if run.learning_rate is None:
        heading = f"Run: {solver}, on the training rows"
    else:
        heading = f"Run: {solver} at rate {run.learning_rate:g}, on the training rows"
    outcome = describe_outcome(
        run,
        training.problems.train,
        experiment.settings,
        training.optimum.cost,
        training.separation,
    )
    scores = {
        RUN_LABEL: evaluation.run_score,
        baseline_label(evaluation.baseline): evaluation.baseline_score,
        NULL_MODEL_LABEL: evaluation.null_score,
    }
    headline_values = {name: (score.train, score.test) for name, score in scores.items()}
    lines: list[Note | str] = [
        heading,
        outcome,
        *_score_table_lines(experiment.data.family.wording.metric, headline_values),
        baseline_verdict(experiment, evaluation.run_score),
    ]
    if (rare_share := rare_class_share(training.problems.train)) is not None:
        aucs = {name: (score.aucs.train, score.aucs.test) for name, score in scores.items()}
        lines += [rare_class_note(rare_share), *_score_table_lines(METRIC_LABELS[Metric.AUC], aucs)]
    return lines


def _score_table_lines(metric_label: str, values: dict[str, tuple[float, float]]) -> list[str]:
    """Return a text table of each model's value of one metric on the training and test sets."""
    rows = [[name, *map(format_number, pair)] for name, pair in values.items()]
    return _align_columns([[metric_label, "Training", "Test"], *rows])


def _final_fit_lines(explanation: ExplanationView) -> list[str]:
    """Return the final fit's heading, its coefficients and cutpoints, and a line on its errors."""
    coefficients = explanation.coefficient_table(with_ratios=False)
    lines = [explanation.description, *_table_lines(coefficients)]
    if cutpoints := explanation.cutpoint_table():
        lines += ["", *_table_lines(cutpoints.data), cutpoints.caption]
    if explanation.standard_error_caption:
        lines.append(explanation.standard_error_caption)
    return lines


def _table_lines(table: pd.DataFrame) -> list[str]:
    """Return a table of estimates as text."""
    rows = [
        [cell if isinstance(cell, str) else format_number(cell, COEFFICIENT_DIGITS) for cell in row]
        for row in table.values
    ]
    return _align_columns([list(table.columns), *rows])


def _proportional_odds_notes(experiment: Experiment) -> list[str]:
    """Return a note if the proportional odds assumption fails, or cannot be tested."""
    view = ProportionalOddsView(experiment)
    return [format_with_options(note) for note in (view.warning, view.untestable_note) if note]


def _collect_notes_and_release_run(experiment: Experiment) -> list[str]:
    """Return all the notes as text, freeing the run's design matrices before the final fit."""
    notes_on_run = run_notes(experiment)
    experiment.training.release_design_matrices()
    return [format_with_options(note) for note in all_notes(experiment, notes_on_run)]


def _align_columns(rows: list[list[str]]) -> list[str]:
    """Return the rows as indented lines, with the first column flush left and the rest right."""
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", name.ljust(name_width), *map(str.rjust, cells, widths)])
        for name, *cells in rows
    ]


def _weights_as_lists(weights: Array) -> Any:
    """Return an array shaped like θ as one list, or with several outputs as a list for each."""
    return weights.T.tolist() if weights.shape[1] > 1 else weights[:, 0].tolist()


def _replace_non_finite(value: Any) -> Any:
    """Return nested lists and dictionaries with None in place of each NaN or infinity."""
    if isinstance(value, list):
        return [_replace_non_finite(item) for item in value]
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
