"""The run on the test rows, beside scikit-learn and guessing; and cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from logreg.analysis import baseline_comparison, metrics
from logreg.analysis import cross_validation as validation
from logreg.analysis.baseline import Baseline
from logreg.analysis.threshold import ConfusionCounts, confusion_counts
from logreg.charts import performance as charts
from logreg.charts.figure import Figure, apply_patch
from logreg.common.cache import cached_property
from logreg.common.formatting import counted, format_percent, measured
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.records import Run
from logreg.settings import SPECS, FinalSettings, TermSettings
from logreg.views import markup
from logreg.views.explain.standard_error_warnings import MIN_GROUPS
from logreg.views.scene import Frame, Scene
from logreg.views.train.advice import NEGLIGIBLE_COST_GAP

THRESHOLDS = [at / 100 for at in range(101)]
MIN_TEST_CASES = 50
MIN_TEST_CASES_PER_CLASS = 10
MIN_TEST_GROUPS = 20
MAX_MISTAKES_SHOWN = 20
MAX_FEATURES_SHOWN = 30
METRIC_HELP = {
    "Accuracy": "The share of rows classed correctly. It must beat guessing to mean anything.",
    "AUC": "The chance that a positive row outscores a negative one; 0.5 is a coin toss.",
    "Log loss": "Punishes confident mistakes hardest. Lower is better.",
    "Brier score": "The mean squared error of the probabilities. Lower is better.",
    "R²": "The share of the target's variance that is explained; 1 is perfect.",
    "RMSE": "The typical error in the target's units, with large errors counting more.",
    "MAE": "The mean size of the errors, in the target's units.",
}
CHART_CAPTIONS = {
    "roc": "ROC: the nearer the curve comes to the top left corner, the better the ranking.",
    "precision": "Precision and recall: what finding more of the positives costs in false alarms.",
    "gains": "Gains: how many positives you find by taking the likeliest rows first.",
    "distribution": "The less the two classes overlap, the easier a threshold is to choose.",
    "calibration": "Calibration: on the diagonal, a predicted 70% comes true 70% of the time.",
    "confusion": "Correct rows lie on the diagonal; the rest show which classes get mixed up.",
    "residuals": "A shapeless band around zero is good; a bend or a funnel is something missed.",
    "quantiles": "Q-Q: points along the line mean normal errors, which the intervals assume.",
}


@dataclass(frozen=True)
class EvaluationView:
    experiment: Experiment

    @property
    def dataset(self) -> Dataset:
        """The cases that are judged."""
        return self.experiment.data.split[self.experiment.data.has_test_rows]

    @property
    def eval_set(self) -> BlockedProblem:
        return self.experiment.evaluation.eval_set

    @property
    def description(self) -> str:
        kind = "test" if self.experiment.data.has_test_rows else "training"
        weighted = ", weighted" * (self.dataset.cases.sampling_weights is not None)
        source = self.experiment.test_source
        origin = f" from {source.name}" if source else ""
        return f"The run, on {self.dataset.cases.describe_size(kind)}{origin}{weighted}"

    @cached_property
    def scores(self) -> Array:
        return self.eval_set.scores(self.experiment.training.run.theta)

    @property
    def predictions(self) -> Array:
        return self.experiment.evaluation.run_score.predictions

    @property
    def predicted_labels(self) -> Array:
        return self.experiment.data.family.predict_labels(
            self.predictions, self.experiment.evaluation.run_score.threshold
        )

    @property
    def warnings(self) -> list[str]:
        run, cases, classes = (
            self.experiment.training.run,
            self.dataset.cases,
            self.dataset.target.classes,
        )
        found = []
        best = self.experiment.training.optimum.cost
        is_short = (
            best is not None
            and run.status != "converged"
            and run.cost > (1 + NEGLIGIBLE_COST_GAP) * best
        )
        if run.status == "diverged" or run.is_oscillating or is_short:
            state = "diverged" if run.status == "diverged" else f"is {run.ending}"
            found.append(
                f"The run {state}, so these figures are not the best that this model can do. "
                "Cross-validation judges the final fit instead."
            )
        elif best is None:
            found.append(
                f"In the training rows, {self.experiment.training.separation_clause}. So the run has no optimum, "
                f"and these figures depend on its stopping after {counted(run.iterations, 'step')}."
                " Cross-validation judges the final fit instead."
            )
        rarest = round(cases.class_counts(len(classes)).min()) if classes else cases.case_count
        if not self.experiment.data.has_test_rows:
            found.append(
                "There are no test rows, so these figures flatter the model. Use cross-validation."
            )
        elif classes and np.ptp(cases.y) == 0:
            found.append(
                f"The test rows hold only “{classes[int(cases.y[0])]}”, so they say little."
            )
        elif cases.case_count < MIN_TEST_CASES or rarest < MIN_TEST_CASES_PER_CLASS:
            detail = f", {rarest} of the rarest class" if classes else ""
            size = counted(cases.case_count, cases.unit)
            found.append(
                f"The test set is too small to say much ({size}{detail}). "
                "Report the cross-validated figures."
            )
        elif (
            cases.groups is not None and (groups := len(np.unique(cases.groups))) < MIN_TEST_GROUPS
        ):
            found.append(
                f"The test set has only {counted(groups, 'group')}, so its intervals may be too "
                "narrow."
            )
        return found

    def metric_table(self) -> pd.DataFrame:
        experiment, judged = self.experiment, self.eval_set
        fits: dict[str, tuple[Run | Baseline, baseline_comparison.ModelScore]] = {
            "Ours": (experiment.training.run, experiment.evaluation.run_score),
            "scikit-learn": (experiment.evaluation.baseline, experiment.evaluation.baseline_score),
        }
        columns = {
            name: experiment.work(
                baseline_comparison.compute_fit_metrics, fit, judged, entry.threshold
            )
            for name, (fit, entry) in fits.items()
        }
        columns["Guessing"] = experiment.work(
            metrics.compute_null_metrics, experiment.training.problems[0], judged
        )
        rows = [
            [name, *(_spelled(name, each[name]) for each in columns.values()), METRIC_HELP[name]]
            for name in columns["Ours"]
        ]
        return pd.DataFrame(rows, columns=["Measure", *columns, "How to read it"])

    def figures(self) -> dict[str, Figure]:
        experiment = self.experiment
        fits = experiment.training.run, experiment.evaluation.baseline
        return experiment.work(_figures, self.dataset, self.eval_set, *fits)

    def scene(self) -> Scene:
        """For two classes: the figures and the confusion matrix at the run's threshold."""
        (frame,) = self.threshold_frames([self.experiment.evaluation.run_score.threshold])
        bases = self.figures().items()
        figures = {name: apply_patch(base, frame.patches.get(name, {})) for name, base in bases}
        return Scene(figures, frame.readouts)

    def threshold_frames(self, thresholds: list[float]) -> Iterator[Frame]:
        counts = confusion_counts(
            self.eval_set.labels,
            self.predictions[:, 0],
            self.eval_set.weights,
            np.array(thresholds),
        )
        for at, threshold in enumerate(thresholds):
            patches = charts.threshold_patches(counts, at, threshold)
            yield Frame(threshold, patches, self._confusion_readouts(counts, at))

    def confusion_table(self) -> pd.DataFrame:
        """As on the screen, where the positive of two classes comes first."""
        order = slice(None, None, -1 if self.experiment.data.family.is_binary else 1)
        classes = self.experiment.data.dataset.target.classes[order]
        counts = self._confusion[order, order].round().astype(int)
        table = pd.DataFrame(counts, columns=[f"Predicted {label}" for label in classes])
        table.insert(0, "Actual", list(classes))
        return table

    def class_table(self) -> pd.DataFrame:
        classes = self.experiment.data.dataset.target.classes
        return pd.DataFrame(
            {"Class": classes} | metrics.per_class_metrics(self._confusion, self._unit)
        )

    def mistake_table(self) -> pd.DataFrame:
        dataset, y = self.dataset, self.eval_set.labels
        worst = metrics.worst_rows(self.eval_set, self.scores, MAX_MISTAKES_SHOWN)
        classes, answers = np.array(dataset.target.classes), self.predicted_labels
        if len(classes):
            worst = worst[answers[worst] != y[worst]]
        dataset = dataset.take(worst)
        columns: dict[str, object] = {"Line in file": dataset.line_labels}
        if dataset.cases.counts is not None:
            columns["Cases"] = dataset.cases.counts.astype(np.int64)
        if len(classes):
            actual, p = y[worst].astype(np.intp), self.predictions[worst]
            p = np.column_stack([1 - p, p]) if p.shape[1] == 1 else p
            columns |= {
                "Actual": classes[actual],
                "Predicted": classes[answers[worst].astype(np.intp)],
            }
            columns["Probability of actual"] = p[np.arange(len(p)), actual]
        else:
            columns |= {"Actual": y[worst], "Predicted": answers[worst]}
        for feature, values in zip(
            dataset.features[:MAX_FEATURES_SHOWN], dataset.values.T, strict=False
        ):
            name = feature.name
            while name in columns:
                name += " (feature)"
            columns[name] = (
                np.array(feature.levels)[values.astype(np.intp)] if feature.levels else values
            )
        return pd.DataFrame(columns)

    def cross_validation(self) -> tuple[pd.DataFrame, str]:
        """The table of figures to report, and a sentence on how they were made."""
        experiment, settings = self.experiment, self.experiment.settings
        result = experiment.work(
            validation.cross_validate, experiment.data.dataset, settings.subset(FinalSettings),
            experiment.evaluation.threshold_settings, settings.folds, settings.seed, experiment.limits,
            doing="Cross-validating",
        )  # fmt: skip
        rows = []
        for name, values in result.model_metrics.items():
            if len(values) < 2:
                continue
            mean = metrics.MetricValue(values.mean(), *result.intervals.get(name, ()))
            others = (
                measured(name, values.std(ddof=1)),
                measured(name, result.null_metrics[name].mean()),
            )
            rows.append([name, _spelled(name, mean), *others, METRIC_HELP[name]])
        header = ["Measure", "Mean", "SD between folds", "Guessing", "How to read it"]
        cases, count = experiment.data.dataset.cases, experiment.settings.folds
        kind, teachers = f"{'stratified ' * experiment.data.family.has_classes}folds", "the others"
        if cases.times is not None:
            kind, teachers = "folds that run forward in time", "earlier rows"
        elif cases.groups is not None:
            kind = "folds of whole groups"
        sentence = (
            f"The final fit's recipe on all {cases.describe_size('usable')}, in {count} {kind}. Each "
            f"is predicted with nothing but what was learned from {teachers}."
        )
        if experiment.data.family.is_binary:
            rule = (SPECS["threshold_rule"].choices or {})[settings.threshold_rule]
            at = f"{settings.threshold:g}"
            if settings.threshold_rule != "typed":
                at = f"each fold's own, learned by the rule “{rule}”"
            sentence += f" The threshold for accuracy is {at}."
        sentence += " Brackets hold approximate 95% intervals." * bool(result.intervals)
        if cases.groups is not None and cases.clusters and cases.clusters.count < MIN_GROUPS:
            sentence += f" With only {cases.clusters.count} groups, these figures are rough."
        if lacking := count - len(result.model_metrics.get("AUC", range(count))):
            sentence += f" AUC leaves out {counted(lacking, 'fold')} with one class alone."
        for (separated, method), folds in result.fallback_fits.items():
            cause = "classes separated" if separated else "terms outnumbered rows"
            sentence += f" In {counted(folds, 'fold')} {cause}, and {method} was used."
        return pd.DataFrame(rows, columns=header), sentence

    @property
    def has_l2_search(self) -> bool:
        return self.experiment.is_cached(lambda each: EvaluationView(each).l2_search())

    def l2_search(self) -> validation.L2Search:
        experiment, settings = self.experiment, self.experiment.settings
        return experiment.work(
            validation.search_l2, experiment.data.split[0], settings.subset(TermSettings), settings.l1,
            settings.folds, settings.seed, experiment.limits, doing="Trying each λ",
        )  # fmt: skip

    @property
    def _unit(self) -> str:
        return self.dataset.cases.unit

    @property
    def _confusion(self) -> Array:
        judged, classes = self.eval_set, self.experiment.data.dataset.target.classes
        return metrics.confusion_matrix(
            judged.labels, self.predicted_labels, judged.weights, len(classes)
        )

    def _confusion_readouts(self, counts: ConfusionCounts, at: int) -> dict[str, str]:
        negative, positive = self.experiment.data.dataset.target.classes
        tp, fn, fp, tn = (
            f"{each[at]:,.0f}" for each in (counts.tp, counts.fn, counts.fp, counts.tn)
        )
        matrix = markup.table(
            ["", f"Predicted {positive}", f"Predicted {negative}"],
            [[f"Actual {positive}", tp, fn], [f"Actual {negative}", fp, tn]],
            "lr-matrix",
        )
        shares = [
            ("Accuracy", counts.accuracy, f"of all {self._unit}s are classed correctly"),
            ("Precision", counts.precision, "of those called positive really are"),
            ("Sensitivity", counts.sensitivity, "of the positives are found"),
            ("Specificity", counts.specificity, "of the negatives are cleared"),
            ("F1", counts.f1, "balances precision and sensitivity"),
        ]
        rates = markup.tiles(
            (name, format_percent(values[at]), note) for name, values, note in shares
        )
        return {"matrix": matrix, "shares": rates}


def _figures(
    dataset: Dataset, judged: BlockedProblem, run: Run, baseline: Baseline
) -> dict[str, Figure]:
    y, weights, classes, task = judged.labels, judged.weights, dataset.target.classes, judged.loss
    z, theirs = judged.scores(run.theta), judged.scores(baseline.theta)
    with np.errstate(all="ignore"):  # a run may have diverged
        predictions = task.predict(z)
    p = predictions[:, 0]
    if not classes:
        return {
            "residuals": charts.residual_figure(p, y - p, weights),
            "quantiles": charts.qq_figure(y - p, weights),
        }
    if not task.is_binary:
        counts = metrics.confusion_matrix(y, task.y_to_labels(predictions), weights, len(classes))
        return {"confusion": charts.confusion_figure(counts, classes)}
    figures = {}
    if np.ptp(y):
        ours, rival = metrics.ranking_curves(y, z[:, 0], weights), None
        if not baseline_comparison.are_predictions_equal(judged, predictions, task.predict(theirs)):
            rival = metrics.ranking_curves(y, theirs[:, 0], weights)
        figures = charts.ranking_figures(ours, rival, float(judged.mean_y[0]))
    groups = int(np.clip(judged.m // 12, 3, 10))
    return figures | {
        "distribution": charts.probability_histogram_figure(
            y, p, weights, classes, dataset.cases.unit
        ),
        "calibration": charts.calibration_figure(
            metrics.binned_means(p, y, weights, groups, clusters=judged.clusters)
        ),
    }


def _spelled(name: str, figure: metrics.MetricValue) -> str:
    spell = partial(measured, name)
    has_interval = not np.isnan(figure.low)
    return spell(figure.value) + f" ({spell(figure.low)} to {spell(figure.high)})" * has_interval
