"""Stage 3 scores the run, and compares it with scikit-learn and the null model."""

from dataclasses import dataclass, replace

from logreg.analysis import baseline_comparison, cross_validation, metrics
from logreg.analysis.baseline import Baseline, fit_baseline
from logreg.analysis.metrics import MetricValue
from logreg.common.cache import cached_property
from logreg.experiment.data import DataStages
from logreg.experiment.stages import Stages
from logreg.experiment.training import TrainingStages
from logreg.fitting.blocked_problem import BlockedProblem
from logreg.fitting.families import Metric
from logreg.model.fitted import Model
from logreg.settings import FinalSettings, ThresholdSettings


@dataclass(frozen=True, eq=False)
class EvaluationStages(Stages):
    """Score three models: the run, scikit-learn's fit, and the null model, which has no features.

    A model's score is its headline figure on both sets. Its metrics are all the figures, on
    `eval_set` only.
    """

    _data: DataStages
    _training: TrainingStages

    @cached_property
    def baseline(self) -> Baseline:
        """scikit-learn's fit to the same training problem as the run."""
        min_cost = self._training.optimum.min_cost
        train = self._training.problems.train
        return self._cached(fit_baseline, train, min_cost, doing="Running scikit-learn")

    @property
    def baseline_model(self) -> Model:
        """scikit-learn's fit as a model, whose family may differ from the run's."""
        model = self._training.model_with(self.baseline.theta)
        return replace(model, target=replace(model.target, family=self.baseline.family))

    @cached_property
    def threshold_settings(self) -> ThresholdSettings:
        return self._settings.subset(ThresholdSettings)

    @cached_property
    def run_score(self) -> baseline_comparison.ModelScore:
        """The run's accuracy, R² or D² on both sets, with its threshold."""
        training = self._training
        return self._cached(
            baseline_comparison.score_fit, training.run, *training.problems, self.threshold_settings
        )

    @cached_property
    def baseline_score(self) -> baseline_comparison.ModelScore:
        return self._cached(
            baseline_comparison.score_fit,
            self.baseline,
            *self._training.problems,
            self.threshold_settings,
        )

    @cached_property
    def null_score(self) -> baseline_comparison.ModelScore:
        """The score of always predicting the commonest class, the mean or the overall rate."""
        return self._cached(baseline_comparison.score_null_model, *self._training.problems)

    @property
    def eval_set(self) -> BlockedProblem:
        """The test problem, or the training problem if no rows are held out."""
        problems = self._training.problems
        return problems.test if self._data.has_test_rows else problems.train

    @property
    def run_metrics(self) -> dict[Metric, MetricValue]:
        threshold = self.run_score.threshold
        return self._cached(
            baseline_comparison.compute_fit_metrics, self._training.run, self.eval_set, threshold
        )

    @property
    def baseline_metrics(self) -> dict[Metric, MetricValue]:
        threshold = self.baseline_score.threshold
        return self._cached(
            baseline_comparison.compute_fit_metrics, self.baseline, self.eval_set, threshold
        )

    @property
    def null_metrics(self) -> dict[Metric, MetricValue]:
        return self._cached(
            metrics.compute_null_metrics, self._training.problems.train, self.eval_set
        )

    @property
    def cross_validation(self) -> cross_validation.CrossValidation:
        """The k-fold cross-validation of the final model's settings, on all the rows."""
        return self._cached(
            cross_validation.cross_validate,
            self._data.dataset,
            self._settings.subset(FinalSettings),
            self.threshold_settings,
            self._settings.folds,
            self._settings.seed,
            self._limits,
            doing="Cross-validating",
        )
