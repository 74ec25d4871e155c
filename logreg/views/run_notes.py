"""The notes on the run, and all of an experiment's together."""

from logreg.experiment import Experiment
from logreg.wording import counted, number


def rows_of_run(experiment: Experiment) -> str:
    """Under Train's heading."""
    train, test = (half.cases for half in experiment.edited_halves)
    settings, rows = experiment.settings, train.in_words("training")
    if (settings.train_rows or train.size) < train.size:
        rows = f"{settings.train_rows:,} of {rows}"
    held = counted(test.size, f"test {train.unit}")
    if experiment.test_source:
        held = f"{test.in_words('test')} from {experiment.test_source.name}"
    elif train.times is not None and test.size:
        held = f"the latest {held}"
    parts = [f"The run, on {rows}, with {held}." if test.size else f"The run, on {rows}."]
    parts.append(experiment.edited.edit_note)
    by_rule = settings.threshold_rule != "typed"
    if experiment.task.is_binary and (by_rule or settings.threshold != 0.5):
        parts.append(
            f"The threshold is {'by a rule' if by_rule else settings.threshold}, set on Evaluate."
        )
    if notes := sum(not each.summary for each in experiment.file_dataset.decisions):
        parts.append(f"See the {'notes' if notes > 1 else 'note'} on this file below.")
    return " ".join(filter(None, parts))


def run_notes(experiment: Experiment) -> list[str]:
    train, test = experiment.halves
    own = (*experiment.encoded.notes, *experiment.penalty_for(train)[1])
    notes = test.notes if experiment.test_source else []
    notes += ["The run " + note for note in own]
    if experiment.separation:
        notes.append(
            f"In the training rows, {experiment.separation}, so the run has no optimum: its "
            "weights grow for ever. Any λ above 0 gives it one."
        )
    elif experiment.baseline.is_short:
        theirs, lowest = experiment.baseline.cost, experiment.optimum.lowest or 0.0
        digits = next((d for d in range(3, 12) if number(theirs, d) != number(lowest, d)), 12)
        notes.append(
            "On the run's rows, scikit-learn stopped short of the optimum, at a cost of "
            f"{number(theirs, digits)} against {number(lowest, digits)}."
        )
    return notes


def all_notes(experiment: Experiment, on_run: list[str] | None = None) -> list[str]:
    """`on_run` spares working the run's terms out again, where they have been released."""
    on_run = run_notes(experiment) if on_run is None else on_run
    dataset = experiment.dataset
    notes = [dataset.edit_note, *dataset.notes, *on_run, *experiment.final.notes]
    return list(dict.fromkeys(filter(None, notes)))
