"""The layout around every page: navigation, the sidebar, the URL, messages and errors.

For each script run, Streamlit calls `navigate`, which runs one of the files in pages/. That file
calls `run_page` with a function that lays out its own content.
"""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import streamlit as st

from logreg.common.cache import cached_property
from logreg.common.errors import Cancelled, NeedsCutOff, OutOfTime, UserError
from logreg.common.notes import Note
from logreg.common.paths import DASHBOARD_DIR
from logreg.common.source import total_size
from logreg.experiment import Experiment
from logreg.session.browser_state import IncomingLink
from logreg.session.open_projects import AWAITING_UPLOAD
from logreg.session.project import PAGES
from logreg.session.saved_guesses import check_guesses, use_todays_guesses
from logreg.session.session import Session
from logreg.ui import controls, formula_editor, lesson_bar, live, share_dialog, show, sidebar
from logreg.ui.actions import show_action_buttons
from logreg.ui.hosting import assets, session_store
from logreg.ui.hosting.scheduler import Turn
from logreg.ui.hosting.streamlit_internals import MAIN_AREA_SELECTOR, stop_if_superseded
from logreg.ui.hosting.workspaces import PageWorkspace, clear_cached_errors
from logreg.views import markup
from logreg.views.scene import Scene
from logreg.views.setting_labels import describe_ignored_settings

ICON_BY_PAGE = {
    "train": "trending_down",
    "data": "table",
    "evaluate": "fact_check",
    "explain": "lightbulb",
    "predict": "online_prediction",
    "export": "ios_share",
}
IFRAME_CSS = (
    MAIN_AREA_SELECTOR + " { padding-block: 0.5rem !important; --min-chart-height: 310px; }"
)
# How long a new page or file may wait for the processor behind other users' sliders.
MAX_PAGE_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Page:
    """What a page uses during one run of its script.

    Widget callbacks outlive the run, so they should refer only to the `session`.
    """

    session: Session
    workspace: PageWorkspace
    channel: live.Channel

    @cached_property
    def experiment(self) -> Experiment:
        """The open project's experiment, without any settings that do not fit its table."""
        return self.session.make_experiment(self.workspace).without_invalid_settings()


def navigate() -> None:
    """Show the navigation bar and run the chosen page, or send the browser to the project's."""
    st.set_page_config("logreg", str(assets.STATIC_DIR / "icon.svg"), layout="wide")
    session = session_store.current_session()
    project = session.project
    if session.browser.is_in_iframe:
        project.page = "train"
    pages = {
        name: st.Page(
            DASHBOARD_DIR / "pages" / f"{name}.py",
            title=name.title(),
            icon=f":material/{ICON_BY_PAGE[name]}:",
        )
        for name in (["train"] if session.browser.is_in_iframe else PAGES)
    }
    chosen_page = st.navigation(list(pages.values()), position="top")
    chosen_name = next(name for name, page in pages.items() if page is chosen_page)
    session_store.mark_connected()

    if session.needs_page_switch and chosen_name != project.page:
        st.switch_page(pages[project.page])
    session.needs_page_switch = False
    if not project.page:  # a new session starts on the page in its URL
        project.page = chosen_name
    if chosen_name != project.page:
        session.switch_page(chosen_name)
    chosen_page.run()


def run_page(
    lay_out: Callable[[Page], None], answer_first: Callable[[Page], None] | None = None
) -> None:
    """Show the parts that all pages share, and then call `lay_out` for the page's own content.

    A `UserError` from `lay_out` is shown above that content. The shared parts ignore such errors,
    because `lay_out` meets the same one. `answer_first` is called before any of the layout, so that
    a page with live sliders can send its charts as early as possible.
    """
    session = session_store.current_session()
    max_wait = 0 if session.browser.is_waiting_for_answer else MAX_PAGE_WAIT_SECONDS
    session.browser.is_waiting_for_answer = False
    if session.is_share_dialog_open:
        share_dialog.show_dialog(session)
    with Turn(id(session), max_wait, stop_if_superseded) as turn, ExitStack() as stack:
        _add_styles_and_logo(session)
        page = Page(session, PageWorkspace(session, turn), live.Channel())
        if session.browser.incoming:
            _show_link_loader(page, session.browser.incoming)
            return
        if total_size(session.project.files.values()) > session.limits.large_file_bytes:
            if session.browser.resumed_visit_id and not session.browser.last_request:
                # Otherwise the browser would keep offering its stored work during the wait.
                page.channel.save_in_browser()
            stack.enter_context(page.workspace.large_file_slot())
        if answer_first is not None:
            with suppress(UserError):
                answer_first(page)
        _update_url(session)
        page.channel.save_in_browser()
        if not session.browser.is_in_iframe:
            with st.sidebar:  # this comes before the file is read, so that another can be chosen
                sidebar.file_controls(session)
        _check_guesses(page)
        if not session.browser.is_in_iframe:
            with st.sidebar:
                _show_sidebar(page)
        _show_notices(page)
        _show_content(page, lay_out)
        page.workspace.hide_progress()


def _add_styles_and_logo(session: Session) -> None:
    """Add the stylesheet, and either the logo or the tighter spacing of an iframe."""
    st.html(f"<style>{live.stylesheet()}</style>")
    if session.browser.is_in_iframe:
        st.html(f"<style>{IFRAME_CSS}</style>")
    else:
        st.logo(str(assets.STATIC_DIR / "logo.svg"))


def _show_link_loader(page: Page, link: IncomingLink) -> None:
    """Show only the progress of a shared link, so that no other data is mistaken for the link's."""
    browser = page.session.browser
    st.session_state.has_run_before = True
    page.channel.save_in_browser()
    page.channel.show(Scene())
    live.link_loader(link)
    if browser.is_in_iframe:
        live.new_tab_link()
    elif link.digest:
        st.button("Go on without this link", on_click=setattr, args=(browser, "incoming", None))


def _update_url(session: Session) -> None:
    """Make the query in the address bar match the session's settings, when that is safe.

    It is not done in an iframe, whose work is stored under its URL. It is not done during a drag,
    since browsers limit how often a URL may change. Nor is it done in the first script run:
    the URL is already right, and the JavaScript does not yet keep changes out of the history.
    """
    if session.browser.is_in_iframe:
        return
    is_first_run = "has_run_before" not in st.session_state
    is_dragging = session.browser.last_request.get("dragging")
    shown_query = {name: st.query_params.get_all(name) for name in st.query_params}
    if not is_first_run and not is_dragging and shown_query != session.url_query:
        st.query_params.from_dict(session.url_query)
    st.session_state.has_run_before = True


def _check_guesses(page: Page) -> None:
    """Restore the project's saved guesses if today's differ, and have the browser store them."""
    project = page.session.project
    settings, guesses = project.settings, project.guesses
    with suppress(UserError):
        check_guesses(project, page.workspace)
    if project.settings != settings:
        st.rerun()  # the URL, the channel and the shared cache were chosen for the old settings
    if project.guesses != guesses:
        page.channel.save_again_in_browser()


def _show_sidebar(page: Page) -> None:
    """Show the controls for the columns and the model, and record the target shown."""
    session = page.session
    with st.container(), suppress(UserError):
        session.shown_target = page.experiment.data.roles.target
        # A table has been read, so a link's settings are no longer waiting for one.
        session.projects.pop(AWAITING_UPLOAD, None)
        if page.experiment.data.is_synthetic:
            sidebar.shape_controls(session)
        else:
            sidebar.column_controls(session, page.experiment)
    sidebar.model_controls(session, automatic_l2=_find_automatic_l2(page))


def _find_automatic_l2(page: Page) -> float:
    """Return the λ that the page's fit chose from the data, or 0 where it is not shown."""
    settings = page.session.settings
    page_name = page.session.project.page
    if settings.l2 is not None or page_name == "train":
        return 0.0
    evaluates_run = page_name == "evaluate" and settings.tab != "folds"
    predicts_with_run = page_name == "predict" and settings.use_run
    try:
        if evaluates_run or predicts_with_run:
            return page.experiment.training.l2
        return page.experiment.final_model.l2
    except UserError:
        return 0.0


def _show_notices(page: Page) -> None:
    """Show the lesson's step, the session's messages, and warnings about edits and settings."""
    with st.container(horizontal=True, vertical_alignment="center", key="lesson"):
        lesson_bar.show_open_step(page.session)
    show.warnings(page.session.messages)
    with st.container(horizontal=True, vertical_alignment="center", key="aside-guesses"):
        _show_guess_notice(page.session)
    with st.container(horizontal=True, vertical_alignment="center", key="aside-edits"):
        _warn_of_edits(page)
    with st.container(horizontal=True, vertical_alignment="center", key="aside"):
        _warn_of_ignored_settings(page)


def _show_guess_notice(session: Session) -> None:
    """Say if saved guesses were restored or made again, with a button that takes today's."""
    notice = session.project.guess_notice
    if notice is None:
        return
    show.banner(notice.note, "warning")
    if notice.original_settings is not None:
        st.button("Use the new guesses", on_click=partial(use_todays_guesses, session))
    st.button("Dismiss", type="tertiary", on_click=partial(session.project.set_guess_notice, None))


def _warn_of_edits(page: Page) -> None:
    """Say if the data has been edited by hand, with a button that removes the edits."""
    session = page.session
    # Train says so elsewhere, because a banner here would move the chart while it is drawn on.
    if not session.settings.edits or session.project.page == "train":
        return
    edit_note = None
    with suppress(UserError):
        edit_note = page.experiment.data.edited_dataset.edit_note
    show.banner(edit_note or Note("The data is edited."), "warning")
    st.button("Remove edits", on_click=partial(session.update_settings, edits=()))


def _warn_of_ignored_settings(page: Page) -> None:
    """Name the settings that do not fit the table. They stay chosen, in case they fit again."""
    with suppress(UserError):
        used = page.experiment.settings
        target = page.experiment.data.roles.target
        if note := describe_ignored_settings(page.session.settings, used, target):
            show.banner(note, "warning")
            st.button("Drop them", on_click=partial(page.session.replace_settings, used))


def _show_content(page: Page, lay_out: Callable[[Page], None]) -> None:
    """Call `lay_out`, and show any `UserError` that it raises above what it has laid out."""
    has_cut_off_offer = False
    with (
        st.container(horizontal=True, vertical_alignment="center", key="aside-cut"),
        suppress(UserError),
    ):
        has_cut_off_offer = formula_editor.offer_cut_off(page.session, page.experiment)
    error_slot = st.empty()
    try:
        lay_out(page)
    except UserError as error:
        # A cancelled run leaves its charts so far on the screen. Any other error clears them.
        if page.channel.is_blank or not isinstance(error, Cancelled):
            page.channel.show(Scene())
        with error_slot.container(horizontal=True, vertical_alignment="center"):
            is_explained_by_offer = has_cut_off_offer and isinstance(error, NeedsCutOff)
            if not is_explained_by_offer:
                _show_error(page.session, error)


def _show_error(session: Session, error: UserError) -> None:
    """Show an error's message, with the buttons that may get past it."""
    if isinstance(error, Cancelled):
        show.banner(str(error))
        st.button("Go on")
    elif session.source is None:
        st.html(f'<div class="lr-awaited">{markup.banner(str(error))}</div>')
        if session.browser.is_in_iframe:
            controls.uploader("Upload a table", "data", session.open_upload)
    else:
        show.banner(error.message, "error")
        show_action_buttons(session, error.message.actions, "error")
    if isinstance(error, OutOfTime):
        st.button("Try again", on_click=partial(clear_cached_errors, session))
    if session.undo_stack.can_undo:
        st.button("Undo the last change", on_click=session.undo)
