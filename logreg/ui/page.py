"""The frame around every page: navigation, the sidebar, the link, and the one place for errors."""

import gc
import importlib
import io
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace

import streamlit as st
from starlette.formparsers import MultiPartParser

from logreg.data.reconcile import corrections
from logreg.errors import Cancelled, UserError
from logreg.experiment import DATASET, Experiment
from logreg.launcher import DASHBOARD, dashboard_limits
from logreg.limits import LOCAL, Limits
from logreg.links import Query, write_link
from logreg.reading.reader import read_table
from logreg.settings import SPECS, Settings
from logreg.ui import live, show, sidebar
from logreg.ui.fairness import take_turn
from logreg.ui.visitor import Visitor, visitor
from logreg.ui.workspace import PageWorkspace
from logreg.views import markup
from logreg.views.scene import Scene
from logreg.wording import OPTION, listed

PAGES = {
    "train": ":material/trending_down:",
    "data": ":material/table:",
    "evaluate": ":material/fact_check:",
    "explain": ":material/lightbulb:",
    "predict": ":material/online_prediction:",
    "export": ":material/ios_share:",
}
_navigating = ContextVar("navigating", default=False)

# Otherwise an upload of more than 1 MB passes through a temporary file.
MultiPartParser.spool_max_size = 2 * LOCAL.file_bytes


@dataclass(frozen=True)
class Page:
    visitor: Visitor
    limits: Limits
    workspace: PageWorkspace
    channel: live.Channel

    @property
    def experiment(self) -> Experiment:
        if self.visitor.source is None:
            raise UserError(
                "Upload the file in the sidebar. The address keeps the settings, but never your "
                "data or your choices of columns, so a link or a reload needs them again."
            )
        source, settings = self.visitor.source, self.visitor.settings
        return Experiment(source, settings, self.limits, self.workspace, self.visitor.test_source)

    @property
    def query(self) -> Query:
        return write_link(self.visitor.sample, self.visitor.settings, self.visitor.samples)


def navigate() -> None:
    _freeze_imports()
    st.set_page_config("logreg", str(live.STATIC / "icon.svg"), layout="wide")
    pages = [
        st.Page(DASHBOARD / "pages" / f"{name}.py", title=name.title(), icon=icon)
        for name, icon in PAGES.items()
    ]
    chosen = st.navigation(pages, position="top")
    if st.session_state.setdefault("page", chosen.title) != chosen.title:
        st.session_state.page = chosen.title
        visitor().on_screen = None
        visitor().update(tab=None)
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
    current, limits = visitor(), dashboard_limits()
    with take_turn(id(current)) as turn:
        st.html(f"<style>{live.stylesheet()}</style>")
        st.logo(str(live.STATIC / "logo.svg"))
        workspace = PageWorkspace(current.cache, turn)
        page = Page(current, limits, workspace, live.Channel())
        if answer_first is not None:
            with suppress(UserError):  # here and below: the page meets the same error, and shows it
                answer_first(page)
        with st.sidebar:
            sidebar.file_controls(current, limits)
            with st.container(), suppress(UserError):
                _check_against_table(page)
                sidebar.column_controls(page.experiment, page.experiment.table)
            l2 = current.settings.l2
            with suppress(UserError):
                l2 = _shown_l2(page) if l2 is None and answer_first is None else l2
            sidebar.model_controls(current, l2 or 0.0, has_own_sliders=answer_first is not None)
        _update_address(page)
        show.warnings(current.messages)
        problem = st.empty()
        try:
            lay_out(page)
        except Cancelled as error:
            if page.channel.is_blank:
                page.channel.show(Scene())
            with problem.container(horizontal=True, vertical_alignment="center"):
                show.banner(str(error))
                st.button("Go on")
        except UserError as error:
            page.channel.show(Scene())
            problem.html(markup.banner(_on_screen(error), "error" if current.source else "info"))
        workspace.hide_progress()
    return None


def _shown_l2(page: Page) -> float:
    """What the data have made it, in the fit that this page shows."""
    experiment = page.experiment
    return experiment.l2 if st.session_state.page == "Evaluate" else experiment.final_l2


def _on_screen(error: UserError) -> str:
    """Messages name a control's option for the command line. Here, say where the control is."""
    text = str(error)
    elsewhere = any(map(show.is_on_data_page, OPTION.findall(text)))
    return OPTION.sub("", text) + " That control is on the Data page." * elsewhere


def _check_against_table(page: Page) -> None:
    """Drops choices that a link or another way of reading the file has made meaningless."""
    current, experiment = page.visitor, page.experiment
    table, settings = experiment.table, experiment.settings
    if current.sample is None and experiment.source is current.uploads[0]:
        del current.uploads[1:]
    changes = experiment.stage(
        "corrections", DATASET, lambda _: corrections(table, settings), settings.interactions
    )
    if changes:
        current.settings = replace(settings, **changes)
        labels = listed(SPECS[name].label.lower() for name in changes)
        current.messages.append(
            f"Choices that do not fit these columns were dropped from: {labels}."
        )


def _update_address(page: Page) -> None:
    """Not during a drag: browsers limit how often a page may change its address."""
    shown = {name: st.query_params.get_all(name) for name in st.query_params}
    if shown != page.query and not page.visitor.request.get("dragging"):
        st.query_params.from_dict(page.query)


@st.cache_resource(show_spinner=False)
def _freeze_imports() -> None:
    """Spares each garbage collection the libraries' objects, which never go."""
    for module in ("export.report", "export.script", "export.what_if", "ui.broadcast"):
        importlib.import_module(f"logreg.{module}")
    read_table(
        io.BytesIO(b"x,y\n1,2\n"), Settings()
    )  # the reader loads its libraries when first used
    gc.collect()
    gc.freeze()
