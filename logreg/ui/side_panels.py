"""These are the panels that the Train page can show beside the scatter, one at a time.

The `tab` setting holds the name of the open panel. To add a panel, write a function that shows it,
and list that in `PANELS` at the end of this file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import streamlit as st

from logreg.analysis.pinned_run import PinnedRun
from logreg.charts.figure import Figure
from logreg.common.errors import INTERRUPTIONS, UserError
from logreg.common.formatting import format_number
from logreg.common.notes import Count, Note
from logreg.export.safe_csv import dataframe_to_csv
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.project import MAX_PINS
from logreg.session.session import Session
from logreg.settings import Settings
from logreg.ui import controls, live, show
from logreg.ui.hosting.streamlit_internals import Container
from logreg.ui.page import Page
from logreg.views.train import comparisons, descent_check
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.maths import TEXTBOOK_SETTINGS, MathsView
from logreg.views.train.training import TrainingView

DEFAULT_PANEL = "cost"
TAB_PANELS = ("cost", "landscape", "maths")  # The other panels are in the More menu.
LIVE_CHART_PANELS = ("cost", "landscape", "rates")  # Their charts come with the scene.

CHART_HEIGHT = "var(--side-height)"  # train.css sets this from the height of the screen.
# These heights are in pixels.
MIN_CHART_HEIGHT = 190
BUTTON_ROW_HEIGHT = 48
RADIO_ROW_HEIGHT = 34


@dataclass(frozen=True)
class PanelAreas:
    """The three parts of the Train page's grid that a panel can fill.

    Attributes:
        beside: The area beside the scatter.
        beneath: The area beneath `beside`, where a panel's function writes by default.
        across: An area further down, which is as wide as the page.
    """

    beside: Container
    beneath: Container
    across: Container


class Panel(NamedTuple):
    """A panel's title, and the function that shows it once there is a run."""

    title: str
    show: Callable[[Page, PanelAreas], None]


def selected_panel(settings: Settings) -> str:
    """Return the name of the panel that is open."""
    if settings.tab and settings.tab in _available_panels(settings):
        return settings.tab
    return DEFAULT_PANEL


def show_tabs(page: Page, panel: str) -> None:
    """Show the tabs and the More menu that choose a panel. `panel` names the one that is open."""
    is_in_menu = panel not in TAB_PANELS
    controls.tabs({name: PANELS[name].title for name in TAB_PANELS}, show_none_selected=is_in_menu)
    chosen = st.menu_button(
        f"**{PANELS[panel].title}**" if is_in_menu else "More",
        [name for name in _available_panels(page.session.settings) if name not in TAB_PANELS],
        format_func=lambda name: PANELS[name].title,
        type="tertiary",
        key="more",
    )
    if chosen:
        page.session.update_settings(tab=chosen)
        st.rerun()


def place_live_widgets(panel: str, areas: PanelAreas) -> None:
    """Place the panel's chart or readout that scenes fill. Call this before training starts."""
    with areas.beside:
        if panel in LIVE_CHART_PANELS:
            live.chart(panel, PANELS[panel].title, CHART_HEIGHT)
        elif panel == "maths":
            live.readout("maths")


def show_panel(page: Page, panel: str, areas: PanelAreas) -> None:
    """Show the rest of the panel, which needs the run. An error in it leaves the page standing."""
    try:
        with areas.beneath:
            PANELS[panel].show(page, areas)
    except INTERRUPTIONS:
        raise
    except UserError as error:
        with areas.beside:
            show.banner(error.message, "error")


def _available_panels(settings: Settings) -> list[str]:
    """Return the names of the panels. The one that compares learning rates may be left out."""
    can_compare_rates = SOLVERS[settings.solver].uses_learning_rate and not settings.hide_rates
    return [name for name in PANELS if name != "rates" or can_compare_rates]


def _show_cost_panel(page: Page, _areas: PanelAreas) -> None:
    """Show the caption of the chart of the cost at each iteration."""
    has_optimum = page.experiment.training.optimum.cost is not None
    if TrainingView(page.experiment).is_at_start:
        sentences = ["The dashes are the first steps that descent would take from here."]
    else:
        sentences = ["Learning is the cost falling."]
    if has_optimum:
        sentences.append("The dotted line is as low as it can go.")
    show.caption(" ".join(sentences))


def _show_landscape_panel(page: Page, _areas: PanelAreas) -> None:
    """Show the caption of the cost's contours, and the switch that draws them as a surface."""
    problem = page.experiment.training.problems.train
    weight_count = problem.zero_theta().size
    if not problem.has_intercept:
        weight_count -= 1
    if weight_count == 2:
        sentences = ["The cost at every choice of the two weights."]
    elif problem.loss.starts_from_null_model:
        sentences = ["A plane through the null model and the optimum; the path is its shadow."]
    else:
        sentences = ["A plane through zero and the optimum; the path is its shadow there."]
    if not page.session.settings.surface:
        sentences.append("Click to start from a place.")
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        show.caption(_with_sample_size(page, " ".join(sentences)))
        controls.control("surface")


def _show_maths_panel(page: Page, areas: PanelAreas) -> None:
    """Show a download of every iteration, a worked example, and the source code that runs."""
    maths = MathsView(page.experiment)
    build_table = maths.iteration_table_builder()
    with st.container(horizontal=True, vertical_alignment="center"):
        _show_textbook_button(page.session)
        show.download_csv(
            "Every step", "steps", lambda: dataframe_to_csv(build_table()), "tertiary"
        )
        if maths.download_limit_caption:
            show.caption(maths.download_limit_caption)
    with areas.across.container(horizontal=True, gap="medium", key="maths-row"):
        with st.container():
            show.heading("One row, worked through")
            live.readout("worked")
            show.heading("From θ to the file's coefficients")
            live.readout("units")
        with st.container():
            show.heading("The code that runs")
            st.code(maths.source_code, wrap_lines=True, height=520)


def _show_descent_check_panel(page: Page, areas: PanelAreas) -> None:
    """Show a box for the costs or weights of a student's own gradient descent, and check them."""
    browser = page.session.browser
    kind = browser.pasted_kind
    pasted_text = browser.pasted_texts.get(kind, "")

    def store_text(text: str) -> None:
        browser.pasted_texts[kind] = text

    with areas.beside:
        st.radio(
            "What you paste",
            list(descent_check.INPUT_LABELS),
            format_func=descent_check.INPUT_LABELS.__getitem__,
            horizontal=True,
            label_visibility="collapsed",
            **controls.bind_attribute("pasted-kind", browser, "pasted_kind"),
        )
        st.text_area(
            descent_check.INPUT_PROMPTS[kind],
            height=110,
            **controls.bind(f"pasted-{kind}", pasted_text, store_text),
        )
        with st.container(horizontal=True):
            # The button needs no callback: a click on it takes the focus, which sends the text.
            st.button("Check", type="primary")
            _show_textbook_button(page.session)
        with st.container():
            if pasted_text.strip():
                verdict, tone = descent_check.check_descent(page.experiment, kind, pasted_text)
                show.banner(verdict, tone)
        show.caption(descent_check.describe_setup(page.experiment))


def _show_textbook_button(session: Session) -> None:
    """Show the button that applies a textbook's settings, or goes back to those from before."""
    if not _has_textbook_settings(session.settings):
        st.button(
            "Textbook set-up",
            help="Batch gradient descent on all rows, with an intercept and no scaling.",
            on_click=partial(session.update_without_preferences, TEXTBOOK_SETTINGS),
        )
        return
    earlier_values = _settings_before_textbook(session).values_of(
        [*TEXTBOOK_SETTINGS, "learning_rate"]
    )
    go_back = partial(session.update_without_preferences, earlier_values)
    st.button("Leave the textbook set-up", on_click=go_back)


def _has_textbook_settings(settings: Settings) -> bool:
    return settings.values_of(TEXTBOOK_SETTINGS) == TEXTBOOK_SETTINGS


def _settings_before_textbook(session: Session) -> Settings:
    """Return the latest earlier settings that are not the textbook's, or else the defaults."""
    for settings in reversed(session.undo_stack.earlier_settings):
        if not _has_textbook_settings(settings):
            return settings
    return Settings()


def _show_learning_rates_panel(page: Page, _areas: PanelAreas) -> None:
    """Show the result of the best learning rate, and a button that takes that rate."""
    best = LearningRateView(page.experiment).best_run
    caption = (
        f"A run at each rate. The best reaches cost {format_number(best.cost, 4)} "
        f"in {Count(best.iterations):# step|# steps}."
    )
    take_best = partial(
        page.session.update_settings, learning_rate=best.learning_rate, by_hand=False
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        show.caption(_with_sample_size(page, caption))
        st.button(f"Take the best: {best.learning_rate:g}", key="synced-best", on_click=take_best)


def _show_pinned_runs_panel(page: Page, areas: PanelAreas) -> None:
    """Show the buttons that pin and restore runs, and a chart and a table of the pinned ones."""
    session = page.session
    pinned_runs = session.project.pinned_runs
    current_run = comparisons.pin_run(page.experiment, session.settings)
    with areas.beside.container(horizontal=True, gap="xsmall"):
        _show_pin_buttons(session, current_run)
    if not pinned_runs:
        with areas.beside:
            show.caption(f"Pin this run, change a setting and pin again: up to {MAX_PINS} runs.")
        return
    figure, table_html = comparisons.compare_pinned_runs(pinned_runs)
    with areas.beside:
        height = _chart_height_less(BUTTON_ROW_HEIGHT)
        live.chart("compare", "The cost curves of the pinned runs", height, figure)
    st.html(table_html)


def _show_pin_buttons(session: Session, current_run: PinnedRun) -> None:
    """Show the buttons that pin the current run, restore each pinned run, and clear them all."""
    pinned_runs = session.project.pinned_runs
    is_full = len(pinned_runs) == MAX_PINS
    # This stays enabled if the run is pinned already, because the user may have typed a value that
    # has not reached the server yet.
    st.button(
        f"All {MAX_PINS} pinned" if is_full else "Pin this run",
        key="synced-pin",
        type="primary",
        disabled=is_full,
        on_click=partial(_pin_if_new, pinned_runs, current_run),
    )
    for number, run in enumerate(pinned_runs, start=1):
        restore = partial(_restore_pinned_run, session, run)
        st.button(f"Restore {number}", key=f"synced-restore-{number}", on_click=restore)
    if pinned_runs:
        st.button("Clear", type="tertiary", on_click=pinned_runs.clear)


def _pin_if_new(pinned_runs: list[PinnedRun], run: PinnedRun) -> None:
    """Add `run` to the pinned runs, unless one of them has the same settings and test score."""
    is_pinned = any(
        (pinned.resolved_settings, pinned.test_score) == (run.resolved_settings, run.test_score)
        for pinned in pinned_runs
    )
    if not is_pinned:
        pinned_runs.append(run)


def _restore_pinned_run(session: Session, run: PinnedRun) -> None:
    """Go back to a pinned run's settings, and say so if that replaces the user's edited points."""
    edits = session.settings.edits
    session.replace_settings(comparisons.restore_pinned_run(session.settings, run.settings))
    if edits and edits != run.settings.edits:
        session.messages = [Note("That run had other points. Undo brings yours back.")]


def _show_solver_comparison_panel(page: Page, areas: PanelAreas) -> None:
    """Show the cost curves of all the solvers on this problem."""
    figure, caption = comparisons.compare_solvers(page.experiment)
    _show_chart(areas, "race", figure, caption)


def _show_learning_curve_panel(page: Page, areas: PanelAreas) -> None:
    """Show the training and test errors against a setting that the user chooses."""
    with areas.beside:
        controls.radio("against")
    figure, caption = comparisons.learning_curve_chart(page.experiment)
    _show_chart(areas, "bias", figure, caption, height=_chart_height_less(RADIO_ROW_HEIGHT))


def _show_regularization_path_panel(page: Page, areas: PanelAreas) -> None:
    """Show the coefficients against the strength of the penalty."""
    figure = comparisons.regularization_path_figure(page.experiment)
    caption = "The optimum at each strength: L2 shrinks weights, and L1 sets them to zero."
    _show_chart(areas, "path", figure, _with_sample_size(page, caption))


def _show_chart(
    areas: PanelAreas, name: str, figure: Figure, caption: str, height: str = CHART_HEIGHT
) -> None:
    """Show a chart beside the scatter, and its caption beneath it."""
    with areas.beside:
        live.chart(name, caption, height, figure)
    show.caption(caption)


def _chart_height_less(pixels: int) -> str:
    """Return the CSS height of a chart that shares its area with controls `pixels` high."""
    return f"max({CHART_HEIGHT} - {pixels}px, {MIN_CHART_HEIGHT}px)"


def _with_sample_size(page: Page, caption: str) -> str:
    """Return `caption`, followed for a large file by the size of the sample that the chart uses."""
    experiment = page.experiment
    if not experiment.data.is_large:
        return caption
    row_count = len(experiment.training.preview_problems.train.y)
    return f"{caption} From a sample of {row_count:,} training rows."


PANELS = {
    "cost": Panel("Cost", _show_cost_panel),
    "landscape": Panel("Landscape", _show_landscape_panel),
    "maths": Panel("Maths", _show_maths_panel),
    "check": Panel("Check my descent", _show_descent_check_panel),
    "rates": Panel("Which rate?", _show_learning_rates_panel),
    "race": Panel("Race", _show_solver_comparison_panel),
    "compare": Panel("Compare runs", _show_pinned_runs_panel),
    "bias": Panel("Bias and variance", _show_learning_curve_panel),
    "path": Panel("Effect of λ", _show_regularization_path_panel),
}
