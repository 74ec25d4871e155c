"""The frame around every page: navigation, the sidebar, the link, and the one place for errors."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import streamlit as st

from logreg.common.cache import cached_property
from logreg.common.errors import Cancelled, NeedsCutOff, OutOfTime, UserError
from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import total_size
from logreg.experiment import Experiment
from logreg.session.browser_state import IncomingLink
from logreg.session.open_projects import AWAITING_UPLOAD
from logreg.session.project import PAGES
from logreg.session.session import Session
from logreg.ui import controls, formula_editor, lesson_bar, live, share_dialog, show, sidebar
from logreg.ui.hosting import assets, session_store
from logreg.ui.hosting.scheduler import Turn
from logreg.ui.hosting.workspaces import PageWorkspace, clear_cached_errors, stop_if_superseded
from logreg.views import markup
from logreg.views.scene import Scene
from logreg.views.setting_labels import describe_ignored_settings

ICONS = ("trending_down", "table", "fact_check", "lightbulb", "online_prediction", "ios_share")
FRAMED = """[data-testid="stMainBlockContainer"] {
  padding-block: 0.5rem !important; --least-height: 310px;
}"""
PAGE_SECONDS = 10  # that a new page or file may wait behind other visitors' sliders


@dataclass(frozen=True)
class Page:
    """One run of a page's script. Callbacks outlive it, so they refer to the visitor alone."""

    session: Session
    workspace: PageWorkspace
    channel: live.Channel

    @cached_property
    def experiment(self) -> Experiment:
        return self.session.make_experiment(self.workspace).without_invalid_settings()


def navigate() -> None:
    st.set_page_config("logreg", str(assets.STATIC_DIR / "icon.svg"), layout="wide")
    pages = {
        name: st.Page(
            DASHBOARD_DIR / "pages" / f"{name}.py", title=name.title(), icon=f":material/{icon}:"
        )
        for name, icon in zip(PAGES, ICONS, strict=True)
    }
    visitor = session_store.current_session()
    if visitor.browser.is_in_iframe:
        pages, visitor.project.page = {"train": pages["train"]}, "train"
    chosen = st.navigation(list(pages.values()), position="top")
    session_store.mark_connected()
    name, project = chosen.title.lower(), visitor.project
    if visitor.needs_page_switch and name != project.page:
        st.switch_page(pages[project.page])
    visitor.needs_page_switch, project.page = False, project.page or name
    if name != project.page:
        visitor.switch_page(name)
    chosen.run()


def run_page(
    lay_out: Callable[[Page], None], answer_first: Callable[[Page], None] | None = None
) -> None:
    """`answer_first` is for the page with the live sliders, and comes before any of the layout."""
    visitor = session_store.current_session()
    patience, visitor.browser.is_waiting_for_answer = (
        0 if visitor.browser.is_waiting_for_answer else PAGE_SECONDS,
        False,
    )
    if visitor.is_share_dialog_open:
        share_dialog.show_dialog(visitor)
    with Turn(id(visitor), patience, stop_if_superseded) as turn, ExitStack() as stack:
        st.html(f"<style>{live.stylesheet()}</style>")
        if visitor.browser.is_in_iframe:
            st.html(f"<style>{FRAMED}</style>")
        else:
            st.logo(str(assets.STATIC_DIR / "logo.svg"))
        page = Page(visitor, PageWorkspace(visitor, turn), live.Channel())
        if link := visitor.browser.incoming:
            return _await_link(page, link)
        if total_size(visitor.project.files.values()) > visitor.limits.large_file_bytes:
            if visitor.browser.resumed_visit_id and not visitor.browser.last_request:
                page.channel.save_in_browser()  # or the browser would offer its work again and again
            stack.enter_context(page.workspace.large_file_slot())
        if answer_first is not None:
            with suppress(UserError):  # here and below: the page meets the same error, and shows it
                answer_first(page)
        _update_address(visitor)
        page.channel.save_in_browser()
        if not visitor.browser.is_in_iframe:
            with st.sidebar:
                _sidebar(page)
        with st.container(horizontal=True, vertical_alignment="center", key="lesson"):
            lesson_bar.show_open_step(visitor)
        show.warnings(visitor.messages)
        with st.container(horizontal=True, vertical_alignment="center", key="aside-edits"):
            _show_edits(page)
        with st.container(horizontal=True, vertical_alignment="center", key="aside"):
            _show_set_aside(page)
        is_offered = False
        with (
            st.container(horizontal=True, vertical_alignment="center", key="aside-cut"),
            suppress(UserError),
        ):
            is_offered = formula_editor.offer_cut_off(visitor, page.experiment)
        problem = st.empty()
        try:
            lay_out(page)
        except UserError as error:
            if page.channel.is_blank or not isinstance(error, Cancelled):
                page.channel.show(Scene())
            with problem.container(horizontal=True, vertical_alignment="center"):
                if not (is_offered and isinstance(error, NeedsCutOff)):  # the offer says it better
                    _show_error(visitor, error)
        page.workspace.hide_progress()
    return None


def _await_link(page: Page, link: IncomingLink) -> None:
    """In place of the page, so that no other data can be taken for the link's."""
    browser = page.session.browser
    st.session_state.has_arrived = True
    page.channel.save_in_browser()
    page.channel.show(Scene())
    live.link_loader(link)
    if browser.is_in_iframe:
        live.new_tab_link()
    elif link.digest:
        st.button("Go on without this link", on_click=setattr, args=(browser, "incoming", None))


def _sidebar(page: Page) -> None:
    visitor, l2 = page.session, page.session.settings.l2
    sidebar.file_controls(visitor)
    with st.container(), suppress(UserError):
        visitor.shown_target = page.experiment.data.roles.target
        visitor.projects.pop(AWAITING_UPLOAD, None)
        if page.experiment.data.is_synthetic:
            sidebar.shape_controls(visitor)
        else:
            sidebar.column_controls(page.experiment)
    with suppress(UserError):
        if l2 is None and visitor.project.page != "train":  # as in the fit that the page shows
            is_run = visitor.project.page == "evaluate" and visitor.settings.tab != "folds"
            is_run |= visitor.project.page == "predict" and visitor.settings.use_run
            l2 = page.experiment.training.l2 if is_run else page.experiment.final_model.l2
    sidebar.model_controls(visitor, l2 or 0.0)


def _show_edits(page: Page) -> None:
    """Train says so in its own place, where it does not move the chart under the pen."""
    visitor = page.session
    if visitor.settings.edits and visitor.project.page != "train":
        said = "The data is edited."
        with suppress(UserError):
            said = page.experiment.data.edited_dataset.edit_note
        show.banner(said, "warning")
        st.button("Remove edits", on_click=partial(visitor.update_settings, edits=()))


def _show_set_aside(page: Page) -> None:
    """Choices that do not fit the columns are kept, for when they do again."""
    with suppress(UserError):
        visitor, used = page.session, page.experiment.settings
        if sentence := describe_ignored_settings(
            visitor.settings, used, page.experiment.data.roles.target
        ):
            show.banner(sentence, "warning")
            st.button("Drop them", on_click=partial(visitor.replace_settings, used))


def _show_error(visitor: Session, error: UserError) -> None:
    if isinstance(error, Cancelled):
        show.banner(str(error))
        st.button("Go on")
    elif visitor.source is None:
        st.html(f'<div class="lr-awaited">{markup.banner(str(error))}</div>')
        if visitor.browser.is_in_iframe:
            controls.uploader("Upload a table", "data", visitor.open_upload)
    else:
        show.banner(error.message, "error")
    if isinstance(error, OutOfTime):
        st.button("Try again", on_click=partial(clear_cached_errors, visitor))
    if visitor.history:
        st.button("Undo the last change", on_click=visitor.undo)


def _update_address(visitor: Session) -> None:
    """Not during a drag, as browsers limit how often a page may change its address.

    Nor on arrival, when it is right already, and main.js has yet to stop it adding to the history.
    Nor in a frame, whose work is kept by its address.
    """
    if visitor.browser.is_in_iframe:
        return
    shown = {name: st.query_params.get_all(name) for name in st.query_params}
    is_due = "has_arrived" in st.session_state and not visitor.browser.last_request.get("dragging")
    if is_due and shown != visitor.url_query:
        st.query_params.from_dict(visitor.url_query)
    st.session_state.has_arrived = True
