"""What was decided for the user, each with the buttons that undo it."""

from collections.abc import Iterator, Sequence
from functools import partial

import streamlit as st

from logreg.common.formatting import quoted
from logreg.common.notes import Action, Note
from logreg.reading.categories import OTHER_LEVEL
from logreg.ui import show
from logreg.ui.page import Page
from logreg.views import markup
from logreg.views.data import column_formats


def show_headline(page: Page, is_about_run: bool = False) -> None:
    """Those that shape every figure, on a line under the page's heading."""
    experiment = page.experiment
    with st.container(horizontal=True, vertical_alignment="center", key="decisions"):
        decisions = experiment.data.dataset.decisions  # may raise: the line keeps its place even so
        if is_about_run and experiment.test_source:
            decisions += experiment.data.split[1].decisions
        decisions += tuple(
            Note.join(Note.verbatim(said), actions=(undo,), summary=Note.verbatim(said))
            for said, undo in _of_fit(page, is_about_run)
        )
        for at, decision in enumerate(decisions):
            later = [offer for each in decisions[at + 1 :] for offer in each.actions]
            if decision.summary:
                with st.container(horizontal=True, vertical_alignment="center", width="content"):
                    st.html(markup.caption(str(decision.summary)), width="content")
                    show_action_buttons(
                        page, [o for o in decision.actions if o not in later], f"brief-{at}"
                    )


def _of_fit(page: Page, of_run: bool) -> Iterator[tuple[str, Action]]:
    experiment = page.experiment
    settings, dataset = experiment.settings, experiment.data.dataset
    features = zip(experiment.kept_features(of_run), dataset.features, strict=True)
    if pooled := [
        own.name for own, given in features if OTHER_LEVEL in own.levels and own != given
    ]:
        said = f"Rare levels of {quoted(pooled, 3)} are pooled."
        yield said, Action(Note("Keep every level"), {"unpooled": pooled})
    if settings.unpooled:
        said = f"Every level of {quoted(settings.unpooled, 3)} is kept."
        yield said, Action(Note("Pool the rare ones"), {"unpooled": ()})
    if of_run and (size := settings.train_rows):
        yield (
            f"The run trains on {size:,} {dataset.cases.unit}s at most.",
            Action(Note("Use them all"), {"train_rows": None}),
        )
    if of_run and settings.by_hand and page.session.project.page != "train":
        yield (
            "The run is held at weights set by hand.",
            Action(Note("Descend from there"), {"by_hand": False}),
        )
    if settings.l2 is None and (
        l2 := experiment.training.l2 if of_run else experiment.final_model.l2
    ):
        said = f"λ is {l2:g}, as there are more terms than different {'training ' * of_run}rows."
        yield said, Action(Note("Use no penalty"), {"l2": 0.0})


def show_all_notes(page: Page, more: Sequence[str] = ()) -> None:
    """All of them in full, with `more` sentences, and the buttons that the headline lacks."""
    dataset = page.experiment.data.dataset
    show.notes([*dataset.notes, *more])
    offers = [offer for each in dataset.decisions if not each.summary for offer in each.actions]
    with st.container(horizontal=True, key="offers"):
        show_action_buttons(page, offers, "note")


def show_action_buttons(page: Page, offers: Sequence[Action], key: str) -> None:
    settings = page.session.settings
    for at, offer in enumerate(offers):
        label = ": ".join(
            filter(None, [offer.column and markup.widget_label(offer.column), str(offer.label)])
        )
        take = partial(
            page.session.update_settings, **column_formats.changes_for_action(settings, offer)
        )
        st.button(label, key=f"offer-{key}-{at}", on_click=take)
