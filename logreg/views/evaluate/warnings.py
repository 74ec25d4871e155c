"""Warn when a poor run or a poor test set makes the run's metrics unreliable."""

import numpy as np

from logreg.common.notes import Count, Note
from logreg.data.dataset import Dataset
from logreg.experiment import Experiment
from logreg.fitting.records import RunEnding, RunStatus
from logreg.model.separation import SeparationScope
from logreg.views.train.advice import NEGLIGIBLE_COST_GAP, is_unstable

MIN_TEST_CASES = 50
MIN_TEST_CASES_PER_CLASS = 10
MIN_TEST_EVENTS = 10
MIN_TEST_GROUPS = 20

USE_CROSS_VALIDATION = Note("Cross-validation judges the final fit instead.")
POOR_RUN_NOTES = {
    RunEnding.DIVERGED: Note(
        "The run diverged, so these figures are not the best that this model can do."
    ),
    RunEnding.OSCILLATING: Note(
        "The run is oscillating, so these figures are not the best that this model can do."
    ),
    RunEnding.UNFINISHED: Note(
        "The run is unfinished, so these figures are not the best that this model can do."
    ),
}
SEPARATION_TEMPLATES = {
    SeparationScope.ALL_CLASSES: "In the training rows, the classes are separated by {features}.",
    SeparationScope.NAMED_CLASSES: (
        "In the training rows, {classes} {class_count:is|are each} separated from the other "
        "classes by {features}."
    ),
    SeparationScope.SOME_CLASSES: (
        "In the training rows, some of the classes are separated by {features}."
    ),
    SeparationScope.ZERO_COUNTS: (
        "In the training rows, {features} can pick out rows whose counts are all 0."
    ),
}


def evaluation_warnings(experiment: Experiment) -> list[Note]:
    """Return at most one warning about the run, and at most one about the test set."""
    warnings = [_warn_about_run(experiment), _warn_about_test_set(experiment.data.split.test)]
    return [warning for warning in warnings if warning]


def _warn_about_run(experiment: Experiment) -> Note | None:
    """Warn if the run ended far from the optimum, or if there is no optimum."""
    run = experiment.training.run
    min_cost = experiment.training.optimum.cost
    is_far_from_optimum = (
        min_cost is not None
        and run.status is not RunStatus.CONVERGED
        and run.cost > (1 + NEGLIGIBLE_COST_GAP) * min_cost
    )
    if is_unstable(run) or is_far_from_optimum:
        ending = RunEnding.DIVERGED if run.status is RunStatus.DIVERGED else run.ending
        return Note.join(POOR_RUN_NOTES[ending], USE_CROSS_VALIDATION)
    if min_cost is None and (separation := experiment.training.separation):
        cause = separation.as_note(SEPARATION_TEMPLATES)
        consequence = Note(
            "So the run has no optimum, and these figures depend on its stopping after "
            "{steps:# step|# steps}.",
            steps=Count(run.iterations),
        )
        return Note.join(cause, consequence, USE_CROSS_VALIDATION)
    return None


def _warn_about_test_set(test: Dataset) -> Note | None:
    """Warn if the test set is empty, has one class, or has too few cases, events or groups."""
    cases = test.cases
    classes = test.target.classes
    family = test.target.family
    if not len(cases.y):
        return Note(
            "There are no test rows, so these figures flatter the model. Use cross-validation."
        )
    size = cases.describe_count(cases.case_count)
    if family.has_classes:
        if np.ptp(cases.y) == 0:
            only_class = classes[int(cases.y[0])]
            return Note("The test rows hold only “{label}”, so they say little.", label=only_class)
        rarest_count = round(cases.class_counts(len(classes)).min())
        if cases.case_count < MIN_TEST_CASES or rarest_count < MIN_TEST_CASES_PER_CLASS:
            return Note(
                "The test set is too small to say much ({size}, {rarest} of the rarest class). "
                "Report the cross-validated figures.",
                size=size,
                rarest=rarest_count,
            )
    elif cases.case_count < MIN_TEST_CASES:
        return Note(
            "The test set is too small to say much ({size}). Report the cross-validated figures.",
            size=size,
        )
    elif family.predicts_counts and (events := cases.entry_counts @ cases.y) < MIN_TEST_EVENTS:
        return Note(
            "The test set is too small to say much ({size}, {events:# event|# events}). Report the "
            "cross-validated figures.",
            size=size,
            events=Count(int(events)),
        )
    if cases.groups is not None and (group_count := len(np.unique(cases.groups))) < MIN_TEST_GROUPS:
        return Note(
            "The test set has only {groups:# group|# groups}, so its intervals may be too narrow.",
            groups=Count(group_count),
        )
    return None
