"""Stage 3: score the run, and compare it with scikit-learn and with guessing."""

from dataclasses import dataclass

from logreg.analysis import contest, metrics, validation
from logreg.analysis.baseline import Baseline, fit_baseline
from logreg.analysis.metrics import Measure, Metric
from logreg.cache import kept
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.experiment.training import TrainingStages
from logreg.fitting.blocks import BlockedProblem
from logreg.settings import FinalSettings, ThresholdSettings


@dataclass(frozen=True, eq=False)
class EvaluationStages(Stages):
    """Score three models: the run, scikit-learn's fit, and a guess that uses no features.

    A `_score` is the headline figure on both sets. `_metrics` are all the metrics on `eval_set`.
    """

    _data: DataStages
    _training: TrainingStages

    @kept
    def baseline(self) -> Baseline:
        """scikit-learn's fit to the same training problem as the run."""
        min_cost = self._training.optimum.min_cost
        train = self._training.problems.train
        return self._cached(fit_baseline, train, min_cost, doing="Running scikit-learn")

    @kept
    def threshold_settings(self) -> ThresholdSettings:
        return self._settings.subset(ThresholdSettings)

    @kept
    def run_score(self) -> contest.Entry:
        training = self._training
        return self._cached(
            contest.enter_fit, training.run, *training.problems, self.threshold_settings
        )

    @kept
    def baseline_score(self) -> contest.Entry:
        return self._cached(
            contest.enter_fit, self.baseline, *self._training.problems, self.threshold_settings
        )

    @kept
    def guess_score(self) -> contest.Entry:
        return self._cached(contest.enter_guess, *self._training.problems)

    @property
    def eval_set(self) -> BlockedProblem:
        """The test problem, or the training problem if no rows are held out."""
        problems = self._training.problems
        return problems.test if self._data.has_test_rows else problems.train

    @property
    def run_metrics(self) -> dict[Metric, Measure]:
        threshold = self.run_score.threshold
        return self._cached(contest.measure_fit, self._training.run, self.eval_set, threshold)

    @property
    def baseline_metrics(self) -> dict[Metric, Measure]:
        threshold = self.baseline_score.threshold
        return self._cached(contest.measure_fit, self.baseline, self.eval_set, threshold)

    @property
    def guess_metrics(self) -> dict[Metric, Measure]:
        return self._cached(metrics.measure_guess, self._training.problems.train, self.eval_set)

    @property
    def cross_validation(self) -> validation.CrossValidation:
        """The k-fold cross-validation of the final model's settings, on all the rows."""
        return self._cached(
            validation.cross_validate,
            self._data.dataset,
            self._settings.subset(FinalSettings),
            self.threshold_settings,
            self._settings.folds,
            self._settings.seed,
            self._limits,
            doing="Cross-validating",
        )
