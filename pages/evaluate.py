"""The Evaluate page: how well the run predicts the test rows, and the cross-validated metrics."""

from functools import partial

import streamlit as st

from logreg.charts.tuning import l2_search_figure
from logreg.export.safe_csv import dataframe_to_csv
from logreg.settings import ThresholdSettings, setting_names
from logreg.ui import controls, live, page_notes, show
from logreg.ui.page import Page, run_page
from logreg.views.evaluate.cross_validation import cross_validation_table
from logreg.views.evaluate.evaluation import THRESHOLDS, EvaluationView
from logreg.views.evaluate.figures import CHART_CAPTIONS

TABS = {"scores": "Test rows", "mistakes": "Worst mistakes", "folds": "Cross-validation"}
CHARTS_PER_ROW = 3


def lay_out(page: Page) -> None:
    """Show the page's heading and the tab that is open."""
    evaluation = EvaluationView(page.experiment)
    title = st.container()
    tab = controls.tabs(TABS)
    is_about_run = tab != "folds"
    with title:
        if is_about_run:
            heading = evaluation.description
        else:
            heading = "The figures to report: the final fit, cross-validated"
        show.heading(heading, page.experiment.data.dataset.target.description)
        page_notes.show_headline(page, is_about_run=is_about_run)
    if tab == "scores":
        _show_scores_tab(page, evaluation)
    elif tab == "mistakes":
        _show_mistakes_tab(evaluation)
    else:
        _show_cross_validation_tab(page)


def _show_scores_tab(page: Page, evaluation: EvaluationView) -> None:
    """Show the charts of the run's predictions, and the table of its metrics."""
    show.warnings(evaluation.warnings)
    if page.experiment.data.family.is_binary:
        _show_threshold_controls(page)
        _show_threshold_charts(page, evaluation)
    else:
        _show_static_charts(page, evaluation)
    show.table("measures", evaluation.metric_table(), evaluation.metric_caption)


def _show_threshold_controls(page: Page) -> None:
    """Show the threshold slider, and the controls for the rule that can set it instead."""
    rule = page.session.settings.threshold_rule
    settings = ["threshold_rule"]
    if rule == "cost":
        settings += ["false_positive_cost", "false_negative_cost"]
    slider_cell, *cells = st.columns([3, *(1.2 for _ in settings)], gap="medium")
    with slider_cell:
        threshold = page.experiment.evaluation.run_score.threshold
        live.slider("threshold", THRESHOLDS, threshold if rule == "typed" else round(threshold, 4))
    for setting, cell in zip(settings, cells, strict=True):
        with cell:
            controls.control(setting)
    with st.container(key="rule"):
        if rule != "typed":
            show.caption(
                "Worked out on the training rows. The final fit works out its own, on all rows."
            )


def _show_threshold_charts(page: Page, evaluation: EvaluationView) -> None:
    """Show the confusion matrix and the charts for two classes, which follow the threshold.

    The updates for all the slider's positions are sent ahead, so a drag does not wait for them.
    """
    left, right = st.columns([1, 2.2], gap="medium")
    with left:
        live.readout("matrix", min_height=105)
    with right:
        live.readout("shares", min_height=105)
    names = list(evaluation.figures())
    for row in (names[:CHARTS_PER_ROW], names[CHARTS_PER_ROW:]):
        cells = st.columns(len(row) or 1, gap="medium")
        for name, cell in zip(row, cells, strict=False):
            with cell:
                show.chart(name, CHART_CAPTIONS[name], height=290)

    # The frames stay valid while only the threshold's own settings change.
    key = page.session.project.fingerprint(*setting_names(ThresholdSettings))
    page.channel.show(evaluation.scene(), {"threshold": key})
    frames = page.experiment.rendering.frames(
        EvaluationView.threshold_frames,
        key,
        lambda: live.serialize_frames("threshold", key, evaluation.threshold_frames(THRESHOLDS)),
        "Trying each threshold",
    )
    page.channel.send_frames("threshold", frames)
    _show_confusion_download(evaluation)


def _show_static_charts(page: Page, evaluation: EvaluationView) -> None:
    """Show the charts of a model that has no threshold, and the measures of any classes."""
    figures = evaluation.figures()
    cells = st.columns(max(len(figures), 2), gap="medium")
    for (name, figure), cell in zip(figures.items(), cells, strict=False):
        with cell:
            show.chart(name, CHART_CAPTIONS[name], figure, height=360)
    if page.experiment.data.family.has_classes:
        has_free_cell = len(cells) > len(figures)
        with cells[-1] if has_free_cell else st.container():
            show.table(
                "classes",
                evaluation.class_table(),
                "Precision is how often a prediction is right; sensitivity, how many are found.",
            )
            _show_confusion_download(evaluation)


def _show_confusion_download(evaluation: EvaluationView) -> None:
    write_csv = partial(dataframe_to_csv, evaluation.confusion_table())
    show.download_csv("Confusion matrix", "confusion", write_csv, "tertiary")


def _show_mistakes_tab(evaluation: EvaluationView) -> None:
    """Show the rows that the run predicts worst."""
    show.warnings(evaluation.warnings)
    show.table("mistakes", evaluation.mistake_table(), evaluation.mistake_caption)


def _show_cross_validation_tab(page: Page) -> None:
    """Show the final model's cross-validated metrics, and the button that searches for λ."""
    experiment = page.experiment
    controls.control("folds", width=200)
    table_area = st.container()  # filled last, because cross-validation may be slow
    show.heading(
        "Choose λ", "By cross-validation on the training rows alone, so the test rows stay unseen."
    )
    if st.button("Choose λ by cross-validation", type="primary"):
        page.session.update_settings(l2=experiment.tuning.l2_search.best)
        st.rerun()
    if experiment.is_cached(lambda lookup: lookup.tuning.l2_search):
        search = experiment.tuning.l2_search
        caption = (
            f"The loss is lowest at λ = {search.best:g}, which the button sets for every page; "
            "Explain shows no p-values while λ is above 0. Having been chosen on some of these "
            "rows, it makes the table above slightly hopeful."
        )
        show.chart("search", caption, l2_search_figure(search.candidates, search.losses))
    with table_area:
        table = cross_validation_table(experiment)
        show.table("cross-validation", table.data, table.caption)


run_page(lay_out)
