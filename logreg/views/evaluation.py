"""The run on held-out rows, beside scikit-learn and guessing; and cross-validation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from logreg import validation
from logreg.analysis import metrics
from logreg.analysis.contest import is_same_fit
from logreg.analysis.outcome import CLOSE
from logreg.analysis.threshold import Confusion, confusion
from logreg.charts import evaluation as charts
from logreg.charts.figure import Figure, patched
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.experiment import FINAL, PROBLEM, RUN, Experiment
from logreg.fitting.blocks import BlockedProblem
from logreg.settings import Settings, Stage
from logreg.views import markup
from logreg.views.doubts import FEWEST_GROUPS
from logreg.views.scene import Frame, Scene
from logreg.wording import counted, measured, percent

THRESHOLDS = [at / 100 for at in range(101)]
FEWEST_TEST_ROWS = 50
FEWEST_OF_A_CLASS = 10
FEWEST_TEST_GROUPS = 20
MOST_WRONG = 20
MOST_FEATURES_SHOWN = 30
READINGS = {
    "Accuracy": "The share of rows classed correctly. It must beat guessing to mean anything.",
    "AUC": "The chance that a positive row outscores a negative one; 0.5 is a coin toss.",
    "Log loss": "Punishes confident mistakes hardest. Lower is better.",
    "Brier score": "The mean squared error of the probabilities. Lower is better.",
    "R²": "The share of the target's variance that is explained; 1 is perfect.",
    "RMSE": "The typical error in the target's units, with large errors counting more.",
    "MAE": "The mean size of the errors, in the target's units.",
}
CAPTIONS = {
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
class Evaluation:
    experiment: Experiment

    @property
    def dataset(self) -> Dataset:
        """The cases that are judged."""
        return self.experiment.halves[self.experiment.holds_out]

    @property
    def judged(self) -> BlockedProblem:
        return self.experiment.judged

    @property
    def description(self) -> str:
        kind = "held-out" if self.experiment.holds_out else "training"
        weighted = ", weighted" * (self.dataset.cases.sampling_weights is not None)
        return f"The run, on {self.dataset.cases.in_words(kind)}{weighted}"

    @cached_property
    def scores(self) -> Array:
        return self.judged.scores(self.experiment.run.theta)

    @property
    def predictions(self) -> Array:
        return self.experiment.run_entry.predictions

    @property
    def answers(self) -> Array:
        return self.experiment.task.decide(self.predictions, self.experiment.run_entry.threshold)

    @property
    def warnings(self) -> list[str]:
        run, cases, classes = self.experiment.run, self.dataset.cases, self.dataset.target.classes
        found = []
        best = self.experiment.optimum.cost
        if best is None:
            found.append(
                "The training rows separate, so the run has no optimum to reach and grows too "
                "sure of itself. Cross-validation judges the final fit instead."
            )
        elif run.status != "converged" and run.cost > (1 + CLOSE) * best:
            state = "diverged" if run.status == "diverged" else "is unfinished"
            found.append(
                f"The run {state}, so these figures are not the best that this model can do. "
                "Cross-validation uses the optimum."
            )
        rarest = round(cases.class_sizes(len(classes)).min()) if classes else cases.size
        if not self.experiment.holds_out:
            found.append(
                "No rows are held out, so these figures flatter the model. Use cross-validation."
            )
        elif classes and np.ptp(cases.y) == 0:
            found.append(
                f"The test rows hold only “{classes[int(cases.y[0])]}”, so they say little."
            )
        elif cases.size < FEWEST_TEST_ROWS or rarest < FEWEST_OF_A_CLASS:
            detail = f", {rarest} of the rarest class" if classes else ""
            size = counted(cases.size, cases.unit)
            found.append(
                f"The test set is too small to say much ({size}{detail}). "
                "Report the cross-validated figures."
            )
        elif (
            cases.groups is not None
            and (groups := len(np.unique(cases.groups))) < FEWEST_TEST_GROUPS
        ):
            found.append(
                f"The test set has only {counted(groups, 'group')}, so its intervals may be too "
                "narrow."
            )
        return found

    def measure_table(self) -> pd.DataFrame:
        experiment, judged = self.experiment, self.judged

        def compute() -> pd.DataFrame:
            theirs = judged.scores(experiment.baseline.theta)
            columns = {
                "Ours": metrics.measure(judged, self.scores, experiment.run_entry.threshold),
                "scikit-learn": metrics.measure(
                    judged, theirs, experiment.baseline_entry.threshold
                ),
                "Guessing": metrics.measure_guess(experiment.problems[0], judged),
            }
            rows = [
                [name, *(_spelled(name, each[name]) for each in columns.values()), READINGS[name]]
                for name in columns["Ours"]
            ]
            return pd.DataFrame(rows, columns=["Measure", *columns, "How to read it"])

        return experiment.stage("measures", (*RUN, "threshold"), lambda _: compute())

    def figures(self) -> dict[str, Figure]:
        return self.experiment.stage("evaluation figures", RUN, lambda _: self._figures())

    def scene(self) -> Scene:
        """For two classes: the figures and the confusion matrix at the run's threshold."""
        (frame,) = self.threshold_frames([self.experiment.run_entry.threshold])
        bases = self.figures().items()
        figures = {name: patched(base, frame.patches.get(name, {})) for name, base in bases}
        return Scene(figures, frame.readouts)

    def threshold_frames(self, thresholds: list[float]) -> Iterator[Frame]:
        counts = confusion(
            self.judged.labels, self.predictions[:, 0], self.judged.weights, np.array(thresholds)
        )
        for at, threshold in enumerate(thresholds):
            patches = charts.threshold_patches(counts, at, threshold)
            yield Frame(threshold, patches, self._confusion_readouts(counts, at))

    def confusion_table(self) -> pd.DataFrame:
        classes = self.experiment.dataset.target.classes
        counts = self._confusion.round().astype(int)
        table = pd.DataFrame(counts, columns=[f"Predicted {label}" for label in classes])
        table.insert(0, "Actual", list(classes))
        return table

    def class_table(self) -> pd.DataFrame:
        classes = self.experiment.dataset.target.classes
        return pd.DataFrame({"Class": classes} | metrics.per_class(self._confusion, self._unit))

    def mistake_table(self) -> pd.DataFrame:
        dataset, y = self.dataset, self.judged.labels
        worst = metrics.worst_rows(self.judged, self.scores, MOST_WRONG)
        classes, answers = np.array(dataset.target.classes), self.answers
        if len(classes):
            worst = worst[answers[worst] != y[worst]]
        dataset = dataset.take(worst)
        columns: dict[str, object] = {"Line in file": dataset.lines}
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
            dataset.features[:MOST_FEATURES_SHOWN], dataset.values.T, strict=False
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
        experiment = self.experiment

        def compute(settings: Settings) -> validation.CrossValidation:
            return validation.cross_validate(experiment.dataset, settings, experiment.limits)

        uses: tuple[Stage, ...] = (*FINAL, "split", "threshold", "validation")
        result = experiment.stage("folds", uses, compute, doing="Cross-validating")
        rows = []
        for name, values in result.model.items():
            if len(values) < 2:
                continue
            mean = metrics.Figure(values.mean(), *result.intervals.get(name, ()))
            others = measured(name, values.std(ddof=1)), measured(name, result.guess[name].mean())
            rows.append([name, _spelled(name, mean), *others, READINGS[name]])
        header = ["Measure", "Mean", "SD between folds", "Guessing", "How to read it"]
        cases, count = experiment.dataset.cases, experiment.settings.folds
        kind, teachers = f"{'stratified ' * experiment.task.has_classes}folds", "the others"
        if cases.times is not None:
            kind, teachers = "folds that run forward in time", "earlier rows"
        elif cases.groups is not None:
            kind = "folds of whole groups"
        sentence = (
            f"The final fit's recipe on all {cases.in_words('usable')}, in {count} {kind}. Each "
            f"is predicted with nothing but what was learned from {teachers}."
        )
        sentence += " Brackets hold approximate 95% intervals." * bool(result.intervals)
        if cases.groups is not None and cases.clusters and cases.clusters.count < FEWEST_GROUPS:
            sentence += f" With only {cases.clusters.count} groups, these figures are rough."
        if lacking := count - len(result.model.get("AUC", range(count))):
            sentence += f" AUC leaves out {counted(lacking, 'fold')} with one class alone."
        for what, folds in result.stand_ins.items():
            sentence += f" In {counted(folds, 'fold')} {what}."
        return pd.DataFrame(rows, columns=header), sentence

    @property
    def has_l2_search(self) -> bool:
        return self.experiment.changed(l2=0).holds("λ search", (*PROBLEM, "validation"))

    def l2_search(self) -> validation.L2Search:
        experiment = self.experiment

        def compute(settings: Settings) -> validation.L2Search:
            return validation.choose_l2(experiment.halves[0], settings, experiment.limits)

        return experiment.changed(l2=0).stage(
            "λ search", (*PROBLEM, "validation"), compute, doing="Trying each λ"
        )

    @property
    def _unit(self) -> str:
        return self.dataset.cases.unit

    @property
    def _confusion(self) -> Array:
        judged, classes = self.judged, self.experiment.dataset.target.classes
        return metrics.confusion_matrix(judged.labels, self.answers, judged.weights, len(classes))

    def _figures(self) -> dict[str, Figure]:
        experiment, judged = self.experiment, self.judged
        y, weights, target = judged.labels, judged.weights, experiment.dataset.target
        if not target.classes:
            predicted = self.predictions[:, 0]
            return {
                "residuals": charts.residual_figure(predicted, y - predicted, weights),
                "quantiles": charts.quantile_figure(y - predicted, weights),
            }
        if target.outputs > 1:
            return {"confusion": charts.confusion_figure(self._confusion, target.classes)}
        figures = {}
        if np.ptp(y):
            ours, rival = metrics.ranking_curves(y, self.scores[:, 0], weights), None
            if not is_same_fit(judged, experiment.run_entry, experiment.baseline_entry):
                theirs = judged.scores(experiment.baseline.theta)
                rival = metrics.ranking_curves(y, theirs[:, 0], weights)
            figures = charts.ranking_figures(ours, rival, float(judged.mean_y[0]))
        p, groups = self.predictions[:, 0], int(np.clip(judged.m // 12, 3, 10))
        return figures | {
            "distribution": charts.distribution_figure(y, p, weights, target.classes, self._unit),
            "calibration": charts.calibration_figure(
                metrics.grouped(p, y, weights, groups, clusters=judged.clusters)
            ),
        }

    def _confusion_readouts(self, counts: Confusion, at: int) -> dict[str, str]:
        negative, positive = self.experiment.dataset.target.classes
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
        rates = markup.tiles((name, percent(values[at]), note) for name, values, note in shares)
        return {"matrix": matrix, "shares": rates}


def _spelled(name: str, figure: metrics.Figure) -> str:
    spell = partial(measured, name)
    has_interval = not np.isnan(figure.low)
    return spell(figure.value) + f" ({spell(figure.low)} to {spell(figure.high)})" * has_interval
