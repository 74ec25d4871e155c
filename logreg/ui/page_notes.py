"""Shows the notes on what was decided for the user, with the buttons that change each decision."""

from collections.abc import Iterator, Sequence

import streamlit as st

from logreg.common.notes import Action, Listing, Note
from logreg.experiment import Experiment
from logreg.reading.categories import OTHER_LEVEL
from logreg.ui import show
from logreg.ui.actions import show_action_buttons
from logreg.ui.page import Page
from logreg.views import markup

MAX_HEADLINE_COLUMNS = 3


def show_headline(page: Page, is_about_run: bool = False) -> None:
    """Show, under the page's heading, a summary of each decision that affects all its results.

    `is_about_run` says whether the page shows the run, and not the final fit.
    """
    # The container comes first, so that it keeps its place even if reading the data fails.
    with st.container(horizontal=True, vertical_alignment="center", key="decisions"):
        notes = _collect_notes(page, is_about_run)
        for index, note in enumerate(notes):
            if not note.summary:
                continue
            # An action that several notes offer is shown with the last of them.
            later_actions = [action for later in notes[index + 1 :] for action in later.actions]
            actions = [action for action in note.actions if action not in later_actions]
            with st.container(horizontal=True, vertical_alignment="center", width="content"):
                st.html(markup.caption(str(note.summary)), width="content")
                show_action_buttons(page.session, actions, f"summary-{index}")


def show_all_notes(page: Page, extra_notes: Sequence[Note] = ()) -> None:
    """Show the dataset's notes and `extra_notes`, then the buttons that the headline lacks."""
    dataset_notes = page.experiment.data.dataset.notes
    show.notes([*dataset_notes, *extra_notes])
    actions = [action for note in dataset_notes if not note.summary for action in note.actions]
    with st.container(horizontal=True, key="offers"):
        show_action_buttons(page.session, actions, "note")


def _collect_notes(page: Page, is_about_run: bool) -> list[Note]:
    """Return the notes on the data, followed by those on the fit that the page shows."""
    experiment = page.experiment
    notes = list(experiment.data.dataset.notes)
    if is_about_run and experiment.test_source:
        notes += experiment.data.split.test.notes
    fit_notes = list(_pooling_notes(experiment, is_about_run))
    if is_about_run:
        fit_notes += _run_notes(experiment, page.session.project.page)
    fit_notes += _automatic_penalty_notes(experiment, is_about_run)
    return notes + [note.as_headline() for note in fit_notes]


def _pooling_notes(experiment: Experiment, is_about_run: bool) -> Iterator[Note]:
    """Yield notes on the features whose rare levels are pooled, and on those where they are not."""
    fitted = experiment.training.features if is_about_run else experiment.final_model.features
    pooled = [
        feature.name
        for feature, original in zip(fitted, experiment.data.dataset.features, strict=True)
        if OTHER_LEVEL in feature.levels and feature != original
    ]
    if pooled:
        yield Note(
            "Rare levels of {columns} are pooled.",
            columns=Listing.quoted(pooled, MAX_HEADLINE_COLUMNS),
            actions=[Action(Note("Keep every level"), {"unpooled": pooled})],
        )
    if unpooled := experiment.settings.unpooled:
        yield Note(
            "Every level of {columns} is kept.",
            columns=Listing.quoted(unpooled, MAX_HEADLINE_COLUMNS),
            actions=[Action(Note("Pool the rare ones"), {"unpooled": ()})],
        )


def _run_notes(experiment: Experiment, page_name: str) -> Iterator[Note]:
    """Yield notes on the settings that restrict the run: fewer rows, or weights set by hand."""
    settings = experiment.settings
    if settings.train_rows:
        yield Note(
            "The run trains on {size} at most.",
            size=experiment.data.dataset.cases.describe_count(settings.train_rows),
            actions=[Action(Note("Use them all"), {"train_rows": None})],
        )
    if settings.by_hand and page_name != "train":
        yield Note(
            "The run is held at weights set by hand.",
            actions=[Action(Note("Descend from there"), {"by_hand": False})],
        )


def _automatic_penalty_notes(experiment: Experiment, is_about_run: bool) -> Iterator[Note]:
    """Yield a note if λ was left to the data, and was then set above 0."""
    if experiment.settings.l2 is not None:
        return
    if is_about_run:
        l2 = experiment.training.l2
        template = "λ is {l2:g}, as there are more terms than different training rows."
    else:
        l2 = experiment.final_model.l2
        template = "λ is {l2:g}, as there are more terms than different rows."
    if l2:
        yield Note(template, l2=l2, actions=[Action(Note("Use no penalty"), {"l2": 0.0})])
