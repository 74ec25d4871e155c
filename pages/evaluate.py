"""How good the run is on rows that it has not seen, and the cross-validated figures to report."""

from functools import partial

import streamlit as st

from logreg.charts.tuning import l2_search_figure
from logreg.export.safe_csv import dataframe_to_csv
from logreg.settings import ThresholdSettings, setting_names
from logreg.ui import controls, live, page_notes, show
from logreg.ui.page import Page, run_page
from logreg.views.evaluate.evaluation import CHART_CAPTIONS, THRESHOLDS, EvaluationView

TABS = {"scores": "Test rows", "mistakes": "Worst mistakes", "folds": "Cross-validation"}


def lay_out(page: Page) -> None:
    evaluation = EvaluationView(page.experiment)
    title = st.container()
    tab = controls.tabs(TABS)
    with title:
        subject = "The figures to report: the final fit, cross-validated"
        show.heading(
            subject if tab == "folds" else evaluation.description,
            page.experiment.data.dataset.target.description,
        )
        page_notes.show_headline(page, is_about_run=tab != "folds")
    if tab == "folds":
        return _cross_validation(page, evaluation)
    show.warnings(evaluation.warnings)
    if tab == "mistakes":
        unit = evaluation.dataset.cases.unit
        reading = f"The {unit}s that the run gets most wrong."
        reading += " Check them in the file: some may be slips." * (unit == "row")
        return show.table("mistakes", evaluation.mistake_table(), reading)
    task = page.experiment.data.family
    if task.is_binary:
        _two_classes(page, evaluation)
    else:
        _fixed_charts(page, evaluation)
    reading = "Brackets hold 95% intervals. " * task.has_classes
    if task.has_classes and evaluation.eval_set.clusters:
        reading += "They allow for the groups or weights. "
    reading += f"Guessing always answers {task.null_prediction_label}."
    return show.table("measures", evaluation.metric_table(), reading)


def _two_classes(page: Page, evaluation: EvaluationView) -> None:
    experiment, rule = page.experiment, page.session.settings.threshold_rule
    slider, *others = st.columns([3, 1.2, 1.2, 1.2] if rule == "cost" else [3, 1.2], gap="medium")
    with slider:
        threshold = experiment.evaluation.run_score.threshold
        live.slider("threshold", THRESHOLDS, threshold if rule == "typed" else round(threshold, 4))
    for name, column in zip(
        ("threshold_rule", "false_positive_cost", "false_negative_cost"), others, strict=False
    ):
        with column:
            controls.control(name)
    with st.container(key="rule"):
        if rule != "typed":
            show.caption(
                "Worked out on the training rows. The final fit works out its own, on all rows."
            )
    left, right = st.columns([1, 2.2], gap="medium")
    with left:
        live.readout("matrix", 105)
    with right:
        live.readout("shares", 105)
    names = list(evaluation.figures())
    for start in (0, 3):
        row = names[start : start + 3]
        for name, column in zip(row, st.columns(len(row) or 1, gap="medium"), strict=False):
            with column:
                show.chart(name, CHART_CAPTIONS[name], height=290)

    key = page.session.project.fingerprint(*setting_names(ThresholdSettings))
    page.channel.show(evaluation.scene(), {"threshold": key})
    frames = page.workspace.get_or_compute(
        EvaluationView.threshold_frames,
        (key,),
        lambda: live.serialize_frames("threshold", key, evaluation.threshold_frames(THRESHOLDS)),
        "Trying each threshold",
    )
    page.channel.send_frames("threshold", frames)
    _confusion_download(evaluation)


def _fixed_charts(page: Page, evaluation: EvaluationView) -> None:
    left, right = st.columns(2, gap="medium")
    for (name, figure), column in zip(evaluation.figures().items(), (left, right), strict=False):
        with column:
            show.chart(name, CHART_CAPTIONS[name], figure, 360)
    if page.experiment.data.family.has_classes:
        with right:
            reading = (
                "Precision is how often a prediction is right; sensitivity, how many are found."
            )
            show.table("classes", evaluation.class_table(), reading)
            _confusion_download(evaluation)


def _confusion_download(evaluation: EvaluationView) -> None:
    build = partial(dataframe_to_csv, evaluation.confusion_table())
    show.download_csv("Confusion matrix", "confusion", build, "tertiary")


def _cross_validation(page: Page, evaluation: EvaluationView) -> None:
    controls.control("folds", width=200)
    result = st.container()  # filled last, as it may take long
    show.heading(
        "Choose λ", "By cross-validation on the training rows alone, so the test rows stay unseen."
    )
    if st.button("Choose λ by cross-validation", type="primary"):
        page.session.update_settings(l2=evaluation.l2_search().best)
        st.rerun()
    if evaluation.has_l2_search:
        search = evaluation.l2_search()
        reading = (
            f"The loss is lowest at λ = {search.best:g}, which the button sets for every page; "
            "Explain shows no p-values while λ is above 0. Having been chosen on some of these "
            "rows, it makes the table above slightly hopeful."
        )
        show.chart("search", reading, l2_search_figure(search.candidates, search.losses))
    with result:
        show.table("cross-validation", *evaluation.cross_validation())


run_page(lay_out)
