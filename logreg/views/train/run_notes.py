"""The notes on the run, and all of an experiment's together."""

from logreg.common.formatting import counted, format_number
from logreg.experiment import Experiment


def describe_run_rows(experiment: Experiment) -> str:
    """Under Train's heading."""
    train, test = (half.cases for half in experiment.data.edited_split)
    settings, rows = experiment.settings, train.describe_size("training")
    if (settings.train_rows or train.case_count) < train.case_count:
        rows = f"{settings.train_rows:,} of {rows}"
    held = counted(test.case_count, f"test {train.unit}")
    if experiment.test_source:
        held = f"{test.describe_size('test')} from {experiment.test_source.name}"
    elif train.times is not None and test.case_count:
        held = f"the latest {held}"
    parts = [f"The run, on {rows}, with {held}." if test.case_count else f"The run, on {rows}."]
    parts.append(experiment.data.edited_dataset.edit_note)
    by_rule = settings.threshold_rule != "typed"
    if experiment.data.family.is_binary and (by_rule or settings.threshold != 0.5):
        parts.append(
            f"The threshold is {'by a rule' if by_rule else settings.threshold}, set on Evaluate."
        )
    if notes := sum(not each.summary for each in experiment.data.file_dataset.decisions):
        parts.append(f"See the {'notes' if notes > 1 else 'note'} on this file below.")
    return " ".join(filter(None, parts))


def run_notes(experiment: Experiment) -> list[str]:
    train, test = experiment.data.split
    own = (*experiment.training.encoded.notes, *experiment.penalty_for(train)[1])
    notes = test.notes if experiment.test_source else []
    notes += ["The run " + note for note in own]
    if experiment.training.separation_clause:
        notes.append(
            f"In the training rows, {experiment.training.separation_clause}, so the run has no optimum: its "
            "weights grow for ever. Any λ above 0 gives it one."
        )
    elif experiment.evaluation.baseline.missed_optimum:
        theirs, lowest = (
            experiment.evaluation.baseline.cost,
            experiment.training.optimum.min_cost or 0.0,
        )
        digits = next(
            (d for d in range(3, 12) if format_number(theirs, d) != format_number(lowest, d)), 12
        )
        notes.append(
            "On the run's rows, scikit-learn stopped short of the optimum, at a cost of "
            f"{format_number(theirs, digits)} against {format_number(lowest, digits)}."
        )
    return notes


def all_notes(experiment: Experiment, on_run: list[str] | None = None) -> list[str]:
    """`on_run` spares working the run's terms out again, where they have been released."""
    on_run = run_notes(experiment) if on_run is None else on_run
    dataset = experiment.data.dataset
    notes = [dataset.edit_note, *dataset.notes, *on_run, *experiment.final_model.fit.notes]
    return list(dict.fromkeys(filter(None, notes)))
