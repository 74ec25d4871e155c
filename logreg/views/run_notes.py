"""The notes on the run, and all of an experiment's together."""

from logreg.experiment import Experiment
from logreg.wording import number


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
    return list(dict.fromkeys([*experiment.dataset.notes, *on_run, *experiment.final.notes]))
