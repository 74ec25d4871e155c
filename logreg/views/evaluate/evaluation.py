"""Show how well the run predicts the test set, beside scikit-learn and the null model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from logreg.analysis import metrics
from logreg.analysis.threshold import ConfusionCounts, confusion_counts
from logreg.charts import performance as charts
from logreg.charts.figure import Figure, apply_patch
from logreg.common.cache import cached_property
from logreg.common.formatting import format_percent
from logreg.common.notes import Note
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import Experiment
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.views import markup
from logreg.views.baseline_labels import baseline_label, substitution_note
from logreg.views.evaluate.figures import make_figures
from logreg.views.evaluate.warnings import evaluation_warnings
from logreg.views.labels import (
    HELP_HEADER,
    METRIC_HELP,
    METRIC_LABELS,
    NULL_MODEL_LABEL,
    RUN_LABEL,
    format_metric_with_interval,
)
from logreg.views.parts import join_sentences
from logreg.views.scene import Frame, Scene

THRESHOLDS = [percent / 100 for percent in range(101)]  # the positions of the slider
MAX_MISTAKES_SHOWN = 20
MAX_FEATURES_SHOWN = 30


@dataclass(frozen=True)
class EvaluationView:
    """The run's results on the evaluation set: the test set or, with none, the training set."""

    experiment: Experiment

    @property
    def dataset(self) -> Dataset:
        """The evaluation set, in the file's own values."""
        return self.experiment.data.eval_dataset

    @property
    def eval_set(self) -> BlockedProblem:
        """The evaluation set, encoded."""
        return self.experiment.evaluation.eval_set

    @property
    def description(self) -> str:
        """A heading such as "The run, on 60 test rows"."""
        cases = self.dataset.cases
        set_name = "test" if self.experiment.data.has_test_rows else "training"
        heading = f"The run, on {cases.describe_size(set_name)}"
        if test_file := self.experiment.test_source:
            heading += f" from {test_file.name}"
        if cases.sampling_weights is not None:
            heading += ", weighted"
        return heading

    @cached_property
    def scores(self) -> Array:
        """The run's linear scores z, as (rows, outputs)."""
        return self.eval_set.scores(self.experiment.training.run.theta)

    @property
    def predictions(self) -> Array:
        """The run's probabilities or predicted numbers, as (rows, outputs)."""
        return self.experiment.evaluation.run_score.predictions

    @property
    def predicted_labels(self) -> Array:
        """The index of each row's predicted class, or its predicted number."""
        threshold = self.experiment.evaluation.run_score.threshold
        return self.experiment.data.family.predict_labels(self.predictions, threshold)

    @property
    def warnings(self) -> list[Note]:
        return evaluation_warnings(self.experiment)

    def metric_table(self) -> pd.DataFrame:
        """Return a row for each metric, with its value for the run, scikit-learn and guessing."""
        evaluation = self.experiment.evaluation
        metrics_by_model = {
            RUN_LABEL: evaluation.run_metrics,
            baseline_label(evaluation.baseline): evaluation.baseline_metrics,
            NULL_MODEL_LABEL: evaluation.null_metrics,
        }
        rows = []
        for metric in evaluation.run_metrics:
            cells = [
                format_metric_with_interval(metric, model_metrics[metric])
                for model_metrics in metrics_by_model.values()
            ]
            rows.append([METRIC_LABELS[metric], *cells, METRIC_HELP[metric]])
        header = ["Measure", *metrics_by_model, HELP_HEADER]
        return markup.mark_help_column(pd.DataFrame(rows, columns=header))

    @property
    def metric_caption(self) -> str:
        evaluation = self.experiment.evaluation
        sentences: list[Note | str | None] = []
        if any(not np.isnan(estimate.low) for estimate in evaluation.run_metrics.values()):
            sentences.append("Brackets hold 95% intervals.")
            if self.eval_set.clusters:
                sentences.append("They allow for the groups or weights.")
        sentences.append(self.experiment.data.family.describe_null_model())
        return join_sentences([*sentences, substitution_note(evaluation.baseline)])

    def figures(self) -> dict[str, Figure]:
        """Return the charts that suit the model's family, by their keys in `CHART_CAPTIONS`."""
        return self.experiment.rendering.evaluation_figures(make_figures)

    def scene(self) -> Scene:
        """Return the charts and the confusion matrix of two classes, at the run's threshold."""
        (frame,) = self.threshold_frames([self.experiment.evaluation.run_score.threshold])
        figures = {
            name: apply_patch(figure, frame.patches.get(name, {}))
            for name, figure in self.figures().items()
        }
        return Scene(figures, frame.readouts)

    def threshold_frames(self, thresholds: list[float]) -> Iterator[Frame]:
        """Yield the update of the two-class `scene` for each of these thresholds."""
        eval_set = self.eval_set
        counts = confusion_counts(
            eval_set.labels, self.predictions[:, 0], eval_set.weights, np.array(thresholds)
        )
        for index, threshold in enumerate(thresholds):
            readouts = {
                "matrix": self._confusion_matrix_html(counts, index),
                "shares": self._rate_tiles_html(counts, index),
            }
            yield Frame(threshold, charts.threshold_patches(counts, index, threshold), readouts)

    def confusion_table(self) -> pd.DataFrame:
        """Return the confusion matrix. Of two classes the positive comes first, as on screen."""
        classes = self.dataset.target.classes
        counts = self._confusion_matrix.round().astype(int)
        if self.experiment.data.family.is_binary:
            classes = classes[::-1]
            counts = counts[::-1, ::-1]
        table = pd.DataFrame(counts, columns=[f"Predicted {label}" for label in classes])
        table.insert(0, "Actual", list(classes))
        return table

    def class_table(self) -> pd.DataFrame:
        """Return each class's size, precision, sensitivity and F1 score."""
        by_class = metrics.class_metrics(self._confusion_matrix)
        count_header = "Cases" if self.dataset.cases.has_counts else "Rows"
        return pd.DataFrame(
            {
                "Class": self.dataset.target.classes,
                count_header: by_class.counts,
                "Precision": by_class.precision,
                "Sensitivity": by_class.sensitivity,
                "F1": by_class.f1,
            }
        )

    def mistake_table(self) -> pd.DataFrame:
        """Return the rows with the largest loss. With classes, only the misclassified are kept."""
        actual = self.eval_set.labels
        predicted = self.predicted_labels
        has_classes = self.experiment.data.family.has_classes
        worst = metrics.worst_rows(self.eval_set, self.scores, MAX_MISTAKES_SHOWN)
        if has_classes:
            worst = worst[predicted[worst] != actual[worst]]
        mistakes = self.dataset.take(worst)

        columns: dict[str, object] = {"Line in file": mistakes.line_labels}
        if mistakes.cases.counts is not None:
            columns["Cases"] = mistakes.cases.counts.astype(np.int64)
        if has_classes:
            classes = np.array(self.dataset.target.classes)
            actual_classes = actual[worst].astype(np.intp)
            columns["Actual"] = classes[actual_classes]
            columns["Predicted"] = classes[predicted[worst].astype(np.intp)]
            columns["Probability of actual"] = _probability_of(
                actual_classes, self.predictions[worst]
            )
        else:
            columns["Actual"] = actual[worst]
            columns["Predicted"] = predicted[worst]
        if mistakes.cases.exposures is not None:
            columns["Exposure"] = mistakes.cases.exposures
        _add_feature_columns(columns, mistakes)
        return pd.DataFrame(columns)

    @property
    def mistake_caption(self) -> str:
        if self.dataset.cases.has_counts:
            sentences = ["The cases that the run gets most wrong."]
        else:
            sentences = [
                "The rows that the run gets most wrong. Check them in the file: some may be slips."
            ]
        if self.experiment.data.family.predicts_counts:
            sentences.append("They are ranked by deviance, which lets larger counts vary more.")
        return join_sentences(sentences)

    @property
    def _confusion_matrix(self) -> Array:
        """The weighted counts, with a row for each actual class and a column for each predicted."""
        eval_set = self.eval_set
        class_count = len(self.dataset.target.classes)
        return metrics.confusion_matrix(
            eval_set.labels, self.predicted_labels, eval_set.weights, class_count
        )

    def _confusion_matrix_html(self, counts: ConfusionCounts, threshold_index: int) -> str:
        """Return the two-class confusion matrix at one of the thresholds in `counts`."""
        negative, positive = self.dataset.target.classes
        tp, fn, fp, tn = (
            f"{by_threshold[threshold_index]:,.0f}"
            for by_threshold in (counts.tp, counts.fn, counts.fp, counts.tn)
        )
        return markup.table(
            ["", f"Predicted {positive}", f"Predicted {negative}"],
            [[f"Actual {positive}", tp, fn], [f"Actual {negative}", fp, tn]],
            "lr-matrix",
        )

    def _rate_tiles_html(self, counts: ConfusionCounts, threshold_index: int) -> str:
        """Return a tile each for the accuracy, precision, sensitivity, specificity and F1."""

        def tile(name: str, by_threshold: Array, caption: str) -> markup.Tile:
            return markup.Tile(name, format_percent(by_threshold[threshold_index]), caption)

        unit = self.dataset.cases.unit
        return markup.tiles(
            [
                tile("Accuracy", counts.accuracy, f"of all {unit}s are classed correctly"),
                tile("Precision", counts.precision, "of those called positive really are"),
                tile("Sensitivity", counts.sensitivity, "of the positives are found"),
                tile("Specificity", counts.specificity, "of the negatives are cleared"),
                tile("F1", counts.f1, "balances precision and sensitivity"),
            ]
        )


def _probability_of(class_indices: np.ndarray, predictions: Array) -> Array:
    """Return each row's predicted probability of the class that `class_indices` gives for it."""
    if predictions.shape[1] == 1:
        predictions = np.column_stack([1 - predictions, predictions])
    return np.asarray(predictions[np.arange(len(predictions)), class_indices])


def _add_feature_columns(columns: dict[str, object], dataset: Dataset) -> None:
    """Add the values of the first features to `columns`, each under a name that is still free."""
    features = dataset.features[:MAX_FEATURES_SHOWN]
    for feature, values in zip(features, dataset.values.T, strict=False):
        name = feature.name
        while name in columns:
            name += " (feature)"
        if feature.levels:
            columns[name] = np.array(feature.levels)[values.astype(np.intp)]
        else:
            columns[name] = values
