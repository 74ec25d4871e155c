"""The frame around every page: navigation, the sidebar, the link, and the one place for errors."""

from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import streamlit as st
from starlette.formparsers import MultiPartParser

from logreg.cache import kept
from logreg.errors import Cancelled, OutOfTime, UserError
from logreg.experiment import Experiment
from logreg.launcher import DASHBOARD
from logreg.limits import LOCAL
from logreg.project import PAGES
from logreg.ui import lesson_bar, live, show, sidebar, store
from logreg.ui.scheduler import take_turn
from logreg.ui.visitor import AWAITED, Visitor
from logreg.ui.workspace import PageWorkspace
from logreg.views import markup
from logreg.views.columns import set_aside
from logreg.views.scene import Scene

ICONS = ("trending_down", "table", "fact_check", "lightbulb", "online_prediction", "ios_share")
_navigating = ContextVar("navigating", default=False)

# Otherwise an upload of more than 1 MB passes through a temporary file.
MultiPartParser.spool_max_size = 2 * LOCAL.file_bytes


@dataclass(frozen=True)
class Page:
    """One run of a page's script. Callbacks outlive it, so they refer to the visitor alone."""

    visitor: Visitor
    workspace: PageWorkspace
    channel: live.Channel

    @kept
    def experiment(self) -> Experiment:
        return self.visitor.experiment(self.workspace).reconciled()


def navigate() -> None:
    st.set_page_config("logreg", str(live.STATIC / "icon.svg"), layout="wide")
    pages = {
        name: st.Page(
            DASHBOARD / "pages" / f"{name}.py", title=name.title(), icon=f":material/{icon}:"
        )
        for name, icon in zip(PAGES, ICONS, strict=True)
    }
    chosen, visitor = st.navigation(list(pages.values()), position="top"), store.visitor()
    store.note_presence()
    name, project = chosen.title.lower(), visitor.project
    if visitor.is_turning and name != project.page:
        st.switch_page(pages[project.page])
    visitor.is_turning, project.page = False, project.page or name
    if name != project.page:
        visitor.turn_to(name)
    token = _navigating.set(True)
    try:
        chosen.run()
    finally:
        _navigating.reset(token)


def run(
    lay_out: Callable[[Page], None], answer_first: Callable[[Page], None] | None = None
) -> None:
    """`answer_first` is for the page with the live sliders, and comes before any of the layout."""
    # A deep link to a freshly started server runs the page's file without app.py.
    if not _navigating.get():
        return navigate()
    visitor = store.visitor()
    with take_turn(id(visitor)) as turn:
        st.html(f"<style>{live.stylesheet()}</style>")
        st.logo(str(live.STATIC / "logo.svg"))
        page = Page(visitor, PageWorkspace(visitor.limits, visitor.cache, turn), live.Channel())
        if answer_first is not None:
            with suppress(UserError):  # here and below: the page meets the same error, and shows it
                answer_first(page)
        _update_address(visitor)
        page.channel.keep()
        with st.sidebar:
            _sidebar(page)
        with st.container(horizontal=True, vertical_alignment="center", key="lesson"):
            lesson_bar.open_step(visitor)
        show.warnings(visitor.messages)
        with st.container(horizontal=True, vertical_alignment="center", key="aside-edits"):
            _show_edits(page)
        with st.container(horizontal=True, vertical_alignment="center", key="aside"):
            _show_set_aside(page)
        problem = st.empty()
        try:
            lay_out(page)
        except UserError as error:
            if page.channel.is_blank or not isinstance(error, Cancelled):
                page.channel.show(Scene())
            with problem.container(horizontal=True, vertical_alignment="center"):
                _show_error(visitor, error)
        page.workspace.hide_progress()
    return None


def _sidebar(page: Page) -> None:
    visitor, l2 = page.visitor, page.visitor.settings.l2
    sidebar.file_controls(visitor)
    with st.container(), suppress(UserError):
        visitor.target = page.experiment.roles.target
        visitor.shelf.pop(AWAITED, None)
        if page.experiment.is_drawn:
            sidebar.shape_controls(visitor)
        else:
            sidebar.column_controls(page.experiment)
    with suppress(UserError):
        if l2 is None and visitor.project.page != "train":  # as in the fit that the page shows
            is_run = visitor.project.page == "evaluate" and visitor.settings.tab != "folds"
            is_run |= visitor.project.page == "predict" and visitor.settings.use_run
            l2 = page.experiment.l2 if is_run else page.experiment.final_l2
    sidebar.model_controls(visitor, l2 or 0.0)


def _show_edits(page: Page) -> None:
    """Train says so in its own place, where it does not move the chart under the pen."""
    visitor = page.visitor
    if visitor.settings.edits and visitor.project.page != "train":
        said = "The data is edited."
        with suppress(UserError):
            said = page.experiment.edited.edit_note
        show.banner(said, "warning")
        st.button("Remove edits", on_click=partial(visitor.update, edits=()))


def _show_set_aside(page: Page) -> None:
    """Choices that do not fit the columns are kept, for when they do again."""
    with suppress(UserError):
        visitor, used = page.visitor, page.experiment.settings
        if sentence := set_aside(visitor.settings, used, page.experiment.roles.target):
            show.banner(sentence, "warning")
            st.button("Drop them", on_click=partial(visitor.adopt, used))


def _show_error(visitor: Visitor, error: UserError) -> None:
    if isinstance(error, Cancelled):
        show.banner(str(error))
        st.button("Go on")
    elif visitor.source is None:
        st.html(f'<div class="lr-awaited">{markup.banner(str(error))}</div>')
    else:
        show.banner(error.message, "error")
    if isinstance(error, OutOfTime):
        st.button("Try again", on_click=visitor.cache.clear)
    if visitor.history:
        st.button("Undo the last change", on_click=visitor.undo)


def _update_address(visitor: Visitor) -> None:
    """Not during a drag, as browsers limit how often a page may change its address.

    Nor on arrival, when it is right already, and main.js has yet to stop it adding to the history.
    """
    shown = {name: st.query_params.get_all(name) for name in st.query_params}
    is_due = "has_arrived" in st.session_state and not visitor.browser.request.get("dragging")
    if is_due and shown != visitor.query:
        st.query_params.from_dict(visitor.query)
    st.session_state.has_arrived = True
