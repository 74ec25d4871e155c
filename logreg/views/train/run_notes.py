"""Write the notes on a run: which rows it used, and anything that it did not do as asked."""

from logreg.common.formatting import format_number
from logreg.common.notes import Count, Note
from logreg.experiment import Experiment
from logreg.model.separation import SeparationScope
from logreg.settings import DEFAULTS
from logreg.views.parts import join_sentences

MIN_COST_DIGITS = 3
MAX_COST_DIGITS = 12

SEPARATION_TEMPLATES = {
    SeparationScope.ALL_CLASSES: (
        "In the training rows, the classes are separated by {features}, so the run has no "
        "optimum: its weights grow for ever. Any λ above 0 gives it one."
    ),
    SeparationScope.NAMED_CLASSES: (
        "In the training rows, {classes} {class_count:is|are each} separated from the other "
        "classes by {features}, so the run has no optimum: its weights grow for ever. Any λ above "
        "0 gives it one."
    ),
    SeparationScope.SOME_CLASSES: (
        "In the training rows, some of the classes are separated by {features}, so the run has no "
        "optimum: its weights grow for ever. Any λ above 0 gives it one."
    ),
    SeparationScope.ZERO_COUNTS: (
        "Some training rows that all have a count of 0 are separated from the others by "
        "{features}, so the run has no optimum: their predicted rate falls for ever. Any λ above 0 "
        "gives it one."
    ),
}


def describe_run_rows(experiment: Experiment) -> str:
    """Return the caption under the Train page's heading: the rows, edits and threshold in use."""
    settings = experiment.settings
    edit_note = experiment.data.edited_dataset.edit_note
    sentences: list[Note | str | None] = [_describe_split(experiment), edit_note]
    if experiment.data.family.is_binary:
        if settings.threshold_rule != "typed":
            sentences.append("The threshold is by a rule, set on Evaluate.")
        elif settings.threshold != DEFAULTS["threshold"]:
            sentences.append(f"The threshold is {settings.threshold}, set on Evaluate.")
    # A note that has a summary is shown under the heading already.
    if note_count := sum(not note.summary for note in experiment.data.file_dataset.notes):
        sentences.append(f"See the {Count(note_count):note|notes} on this file below.")
    return join_sentences(sentences)


def _describe_split(experiment: Experiment) -> str:
    """Return a sentence that gives the sizes of the training set and the test set."""
    split = experiment.data.edited_split
    train, test = split.train.cases, split.test.cases
    train_limit = experiment.settings.train_rows
    train_size = str(train.describe_size("training"))
    if train_limit and train_limit < train.case_count:
        train_size = f"{train_limit:,} of {train_size}"
    if not test.case_count:
        return f"The run, on {train_size}."
    if test_file := experiment.test_source:
        return f"The run, on {train_size}, with {test.describe_size('test')} from {test_file.name}."
    test_size = train.describe_count(test.case_count, "test")
    if train.times is not None:
        return f"The run, on {train_size}, with the latest {test_size}."
    return f"The run, on {train_size}, with {test_size}."


def run_notes(experiment: Experiment) -> list[Note]:
    """Return the notes on the test file, the run's terms and λ, separation, and scikit-learn."""
    notes = list(experiment.data.split.test.notes) if experiment.test_source else []
    notes += experiment.training.notes
    if separation := experiment.training.separation:
        notes.append(separation.as_note(SEPARATION_TEMPLATES))
    elif experiment.evaluation.baseline.missed_optimum:
        min_cost = experiment.training.optimum.min_cost or 0.0
        notes.append(_describe_missed_optimum(experiment.evaluation.baseline.cost, min_cost))
    return notes


def all_notes(experiment: Experiment, notes_on_run: list[Note] | None = None) -> list[Note]:
    """Return the notes on the data, the run and the final fit, without repeats.

    A caller that has released the run's design matrices passes its `run_notes` as `notes_on_run`,
    so that the matrices are not built again.
    """
    if notes_on_run is None:
        notes_on_run = run_notes(experiment)
    dataset = experiment.data.dataset
    notes = [dataset.edit_note, *dataset.notes, *notes_on_run, *experiment.final_model.fit.notes]
    distinct: dict[str, Note] = {}
    for note in filter(None, notes):
        distinct.setdefault(str(note), note)
    return list(distinct.values())


def _describe_missed_optimum(baseline_cost: float, min_cost: float) -> Note:
    """Say that scikit-learn missed the optimum, with enough digits to tell the costs apart."""
    digits = MIN_COST_DIGITS
    while digits < MAX_COST_DIGITS and (
        format_number(baseline_cost, digits) == format_number(min_cost, digits)
    ):
        digits += 1
    return Note(
        "On the run's rows, scikit-learn stopped short of the optimum, at a cost of {cost} against "
        "{min_cost}.",
        cost=format_number(baseline_cost, digits),
        min_cost=format_number(min_cost, digits),
    )
