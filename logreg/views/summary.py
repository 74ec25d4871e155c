"""An experiment's results as plain values, and as the text that `logreg fit` prints."""

import math
from typing import Any

import numpy as np

from logreg.analysis import inference
from logreg.analysis.baseline_comparison import ModelScore, rare_class_share
from logreg.analysis.metrics import compute_metrics
from logreg.common.formatting import format_number
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import format_with_options
from logreg.views.data.columns import rows_used_label
from logreg.views.explain.explanation import ExplanationView
from logreg.views.train.advice import describe_outcome
from logreg.views.train.readouts import baseline_verdict, rare_class_note
from logreg.views.train.run_notes import all_notes, run_notes


@np.errstate(over="ignore", invalid="ignore")  # a run may have diverged
def summary_as_json(experiment: Experiment) -> dict[str, Any]:
    """Ready for strict JSON: whatever is not a finite number is None."""
    target, run = _dataset(experiment).target, experiment.training.run
    baseline, cases = experiment.evaluation.baseline, experiment.data.dataset.cases
    train, test = (half.cases.case_count for half in experiment.data.split)
    task, measured = target.family, target.family.metric_key

    def contestant(theta: Array, entry: ModelScore) -> dict[str, Any]:
        model = experiment.training.model_with(theta)
        result = {
            "coefficients": model.label_by_term(model.coefficients),
            f"train_{measured}": entry.train,
            f"test_{measured}": entry.test,
        }
        if not task.has_classes:
            result |= {"train_rmse": entry.rmses[0], "test_rmse": entry.rmses[1]}
        return result | ({"threshold": entry.threshold} if task.is_binary else {})

    ours = contestant(run.theta, experiment.evaluation.run_score)
    theirs = contestant(baseline.theta, experiment.evaluation.baseline_score)
    gradient = experiment.training.problems[0].cost_and_gradient(run.theta)[1]
    notes, final = _notes(experiment), experiment.final_model.fit
    figures = compute_metrics(
        final.problem, final.problem.scores(final.model.theta), experiment.final_model.threshold
    )
    errors = ExplanationView(experiment).standard_errors
    likelihood = inference.fit_statistics(final)
    summary = {
        "task": task.name,
        "target": target.name,
        "positive": target.positive,
        "classes": list(target.classes),
        "rows_read": experiment.data.dataset.rows_read,
        "rows_used": cases.row_count,
        "cases": cases.case_count,
        "roles": experiment.data.roles.row_roles,
        "train_rows": train,
        "test_rows": test,
        "notes": [*notes, *ExplanationView(experiment).standard_error_warnings],
        "run": {
            "solver": experiment.settings.solver,
            "learning_rate": run.learning_rate,
            "status": run.status,
            "iterations": run.iterations,
            "cost": run.cost,
            "theta": _by_output(run.theta),
            "gradient": _by_output(gradient),
            **ours,
        },
        "baseline": {"cost": baseline.cost, **theirs},
        "final": {
            "method": final.method,
            "cost": final.cost,
            "coefficients": final.model.label_by_term(final.model.coefficients),
            measured: figures[task.metric_label].value,
            "threshold": experiment.final_model.threshold if task.is_binary else None,
            "std_errors": None
            if final.method == "penalised"
            else final.model.label_by_term(errors),
            "log_likelihood": likelihood.log_likelihood,
            "aic": likelihood.aic,
            "auc": figures["AUC"].value if "AUC" in figures else None,
        },
    }
    return dict(_finite(summary))


def summary_as_text(experiment: Experiment) -> str:
    task, settings, run = (
        _dataset(experiment).target.family,
        experiment.settings,
        experiment.training.run,
    )
    train, test = (half.cases.case_count for half in experiment.data.split)
    ours, theirs = experiment.evaluation.run_score, experiment.evaluation.baseline_score
    entries = {"Ours": ours, "scikit-learn": theirs, "Guessing": experiment.evaluation.guess_score}
    rate = "" if run.learning_rate is None else f" at rate {run.learning_rate:g}"
    lines = [
        experiment.data.dataset.target.description,
        f"{rows_used_label(experiment.data.dataset)}: {train:,} for training and {test:,} held out"
        + " in the test file" * bool(experiment.test_source)
        + ".",
        "",
        f"Run: {SOLVERS[settings.solver].label}{rate}, on the training rows",
        describe_outcome(
            run,
            experiment.training.problems[0],
            settings,
            experiment.training.optimum.cost,
            experiment.training.separation_clause,
        )[0],
        *_aligned(
            [[task.metric_label, "Training", "Test"]]
            + [
                [name, format_number(each.train), format_number(each.test)]
                for name, each in entries.items()
            ]
        ),
        baseline_verdict(experiment, ours),
    ]
    if (share := rare_class_share(experiment.training.problems[0])) is not None:
        aucs = [[name, *map(format_number, each.aucs)] for name, each in entries.items()]
        lines += [rare_class_note(share), *_aligned([["AUC", "Training", "Test"], *aucs])]
    notes, explanation = _notes(experiment), ExplanationView(experiment)
    lines += ["", explanation.description]
    table = explanation.coefficient_table(with_ratios=False)
    cells = [
        [each if isinstance(each, str) else format_number(each, 5) for each in row]
        for row in table.values
    ]
    lines += _aligned([list(table.columns), *cells])
    lines += filter(None, [explanation.standard_error_caption.strip()])
    if notes := [*notes, *explanation.interval_warnings]:
        lines += ["", "Notes", *(f"- {note}" for note in notes)]
    return "\n".join(lines)


# The table, the run's terms and the final fit's are each about as large as the data. A summary is
# done with one before it needs the next.
def _dataset(experiment: Experiment) -> Dataset:
    dataset, *_ = experiment.data.dataset, experiment.data.schema, experiment.data.scoring_recipe
    experiment.release("table", "file_table")
    return dataset


def _notes(experiment: Experiment) -> list[str]:
    on_run = run_notes(experiment)
    experiment.release("encoded", "problems")
    return list(map(format_with_options, all_notes(experiment, on_run)))


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    ]


def _by_output(weights: Array) -> Any:
    return (weights.T if weights.shape[1] > 1 else weights[:, 0]).tolist()


def _finite(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_finite, value))
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
