"""Tabulate the cross-validated metrics of the final model, which are the figures to report."""

import pandas as pd

from logreg.analysis.cross_validation import CrossValidation
from logreg.analysis.metrics import MetricValue
from logreg.common.notes import Count
from logreg.data.cases import Cases
from logreg.experiment import Experiment
from logreg.fitting.families import Metric
from logreg.settings import SPECS, Settings
from logreg.views import markup
from logreg.views.explain.standard_error_warnings import MIN_GROUPS
from logreg.views.labels import (
    HELP_HEADER,
    METRIC_HELP,
    METRIC_LABELS,
    NULL_MODEL_LABEL,
    format_metric,
    format_metric_with_interval,
    method_label,
)
from logreg.views.parts import CaptionedTable, join_sentences


def cross_validation_table(experiment: Experiment) -> CaptionedTable:
    """Return each metric's mean and spread over the folds, with a caption on the method."""
    result = experiment.evaluation.cross_validation
    rows = []
    for metric, fold_values in result.model_metrics.items():
        if len(fold_values) < 2:  # a standard deviation needs two folds
            continue
        mean = MetricValue(fold_values.mean(), *result.intervals.get(metric, ()))
        rows.append(
            [
                METRIC_LABELS[metric],
                format_metric_with_interval(metric, mean),
                format_metric(metric, fold_values.std(ddof=1)),
                format_metric(metric, result.null_metrics[metric].mean()),
                METRIC_HELP[metric],
            ]
        )
    header = ["Measure", "Mean", "SD between folds", NULL_MODEL_LABEL, HELP_HEADER]
    table = markup.mark_help_column(pd.DataFrame(rows, columns=header))
    return CaptionedTable(table, _caption(experiment, result))


def _caption(experiment: Experiment, result: CrossValidation) -> str:
    """Say how the folds were made and scored, and what was unusual about any of them."""
    cases = experiment.data.dataset.cases
    family = experiment.data.family
    fold_count = experiment.settings.folds
    sentences = _describe_folds(cases, fold_count, is_stratified=family.is_stratified)
    if family.is_binary:
        sentences.append(_describe_threshold(experiment.settings))
    if result.intervals:
        sentences.append("Brackets hold approximate 95% intervals.")
    if cases.groups is not None and cases.clusters and cases.clusters.count < MIN_GROUPS:
        sentences.append(f"With only {cases.clusters.count} groups, these figures are rough.")
    for metric, fold_values in result.model_metrics.items():
        if skipped := fold_count - len(fold_values):
            sentences.append(_describe_skipped_folds(metric, Count(skipped)))
    for (is_separated, method_used), count in result.fallback_fits.items():
        folds = f"{Count(count):# fold|# folds}"
        method = method_label(method_used, family)
        if is_separated and family.predicts_counts:
            sentences.append(
                f"In {folds} a feature picked out counts that were all 0, and {method} was used."
            )
        elif is_separated:
            sentences.append(f"In {folds} classes separated, and {method} was used.")
        else:
            sentences.append(f"In {folds} terms outnumbered rows, and {method} was used.")
    return join_sentences(sentences)


def _describe_folds(cases: Cases, fold_count: int, is_stratified: bool) -> list[str]:
    """Return sentences on how the rows are cut into folds, and what each is predicted from."""
    rows = cases.describe_size("usable")
    if cases.times is not None:
        return [
            f"The final fit's recipe on all {rows}, in {fold_count} folds that run forward in "
            "time.",
            "Each is predicted with nothing but what was learned from earlier rows.",
        ]
    if cases.groups is not None:
        method = f"The final fit's recipe on all {rows}, in {fold_count} folds of whole groups."
    elif is_stratified:
        method = f"The final fit's recipe on all {rows}, in {fold_count} stratified folds."
    else:
        method = f"The final fit's recipe on all {rows}, in {fold_count} folds."
    return [method, "Each is predicted with nothing but what was learned from the others."]


def _describe_skipped_folds(metric: Metric, skipped: Count) -> str:
    label = METRIC_LABELS[metric]
    if metric in (Metric.AUC, Metric.CONCORDANCE):
        return f"{label} leaves out {skipped:# fold|# folds} with one class alone."
    return f"{label} leaves out {skipped:# fold|# folds} where it is not defined."


def _describe_threshold(settings: Settings) -> str:
    if settings.threshold_rule == "typed":
        return f"The threshold for accuracy is {settings.threshold:g}."
    rule = (SPECS["threshold_rule"].choices or {})[settings.threshold_rule]
    return f"The threshold for accuracy is each fold's own, learned by the rule “{rule}”."
