"""Checks metrics, thresholds and the comparison of models against scikit-learn and statsmodels."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn_metrics
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from logreg.analysis import metrics
from logreg.analysis.baseline_comparison import ModelScore, TrainAndTest, compare_scores
from logreg.analysis.metrics import RankingCurve
from logreg.analysis.threshold import best_threshold, confusion_counts
from logreg.core.losses import sigmoid, softmax
from logreg.fitting.families import Metric
from logreg.settings import Settings
from tests.problems import problem_from_arrays

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(0, 1.5, 240).round(1)  # scores, rounded so that some are tied
Y = 1.0 * (Z + RANDOM.logistic(size=240) > 0.8)
P = sigmoid(Z)
WEIGHTS = np.ones(240)


def problem_with_outcomes(y, family="logistic"):
    """Return a problem with no features, since metrics are computed from given scores."""
    return problem_from_arrays(np.empty((len(y), 0)), y, family)


def values_of(metric_values):
    return [metric_value.value for metric_value in metric_values.values()]


def score_with_errors(errors):
    """Return the score of a model that misclassifies the rows where `errors` is 1."""
    return ModelScore(
        train=0,
        test=0,
        rmses=TrainAndTest(),
        aucs=TrainAndTest(),
        threshold=0.5,
        errors=errors,
        predictions=errors,
    )


def test_two_class_metrics():
    ours = metrics.compute_metrics(problem_with_outcomes(Y), Z[:, None], threshold=0.3)
    expected = [
        sklearn_metrics.accuracy_score(Y, P > 0.3),
        sklearn_metrics.roc_auc_score(Y, P),
        sklearn_metrics.log_loss(Y, P),
        sklearn_metrics.brier_score_loss(Y, P),
    ]
    assert values_of(ours) == pytest.approx(expected)
    interval = proportion_confint(np.sum((P > 0.3) == Y), len(Y), method="wilson")
    accuracy = ours[Metric.ACCURACY]
    assert (accuracy.low, accuracy.high) == pytest.approx(interval)


def test_multinomial_and_linear_metrics():
    z = np.random.default_rng(1).normal(size=(90, 3))
    y = np.arange(90.0) % 3
    multinomial = metrics.compute_metrics(problem_with_outcomes(y, "multinomial"), z, threshold=0.5)
    expected = [
        sklearn_metrics.accuracy_score(y, z.argmax(axis=1)),
        sklearn_metrics.log_loss(y, softmax(z)),
        sklearn_metrics.brier_score_loss(y, softmax(z)),
    ]
    assert values_of(multinomial) == pytest.approx(expected)

    linear = metrics.compute_metrics(problem_with_outcomes(y, "linear"), z[:, :1], threshold=0.5)
    expected = [
        sklearn_metrics.r2_score(y, z[:, 0]),
        sklearn_metrics.root_mean_squared_error(y, z[:, 0]),
        sklearn_metrics.mean_absolute_error(y, z[:, 0]),
    ]
    assert values_of(linear) == pytest.approx(expected)


def test_the_null_models_metrics_follow_from_the_class_proportions():
    problem = problem_with_outcomes(Y)
    accuracy, auc, log_loss, _ = values_of(metrics.compute_null_metrics(problem, problem))
    entropy = stats.entropy([Y.mean(), 1 - Y.mean()])
    assert [accuracy, auc, log_loss] == pytest.approx([1 - Y.mean(), 0.5, entropy])


def test_the_interval_of_the_auc_is_delongs():
    wins = np.sign(Z[Y == 1][:, None] - Z[Y == 0]) / 2 + 0.5  # for each positive-negative pair
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    ours = metrics.auc(Y, Z, WEIGHTS)
    assert (ours.low, ours.high) == pytest.approx(stats.norm.interval(0.95, wins.mean(), error))


def test_rounding_errors_do_not_break_tied_scores():
    noisy = Z * (1 + np.random.default_rng(2).integers(-2, 3, len(Z)) * 2e-16)
    assert metrics.auc(Y, noisy, WEIGHTS).value == metrics.auc(Y, Z, WEIGHTS).value


def test_roc_precision_recall_and_gains_curves():
    curves = metrics.ranking_curves(Y, Z, WEIGHTS)
    recall, precision = curves[RankingCurve.PRECISION_RECALL]
    average_precision = np.diff(recall) @ precision[1:]
    assert average_precision == pytest.approx(sklearn_metrics.average_precision_score(Y, Z))
    area_under_roc = sklearn_metrics.auc(*curves[RankingCurve.ROC])
    assert area_under_roc == pytest.approx(sklearn_metrics.roc_auc_score(Y, Z))
    gain = np.interp(np.mean(Z >= 1), *curves[RankingCurve.GAINS])
    assert gain == pytest.approx(Y[Z >= 1].sum() / Y.sum())


def test_binned_means_give_the_calibration_curve():
    untied = P + np.arange(len(P)) * 1e-9
    observed, predicted = calibration_curve(Y, untied, n_bins=10, strategy="quantile")
    bins = metrics.binned_means(untied, Y, WEIGHTS)
    assert bins.means == pytest.approx(observed)
    assert bins.centres == pytest.approx(predicted)


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.77])
def test_confusion_counts_and_their_rates(threshold):
    counts = confusion_counts(Y, P, WEIGHTS, np.array(threshold))
    predicted = threshold < P
    expected = sklearn_metrics.confusion_matrix(Y, predicted).ravel()
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == list(expected)
    precision, recall, f1, _ = sklearn_metrics.precision_recall_fscore_support(
        Y, predicted, average=None
    )
    assert (counts.precision, counts.sensitivity, counts.specificity, counts.f1) == pytest.approx(
        (precision[1], recall[1], recall[0], f1[1])
    )


@pytest.mark.parametrize(
    ("rule", "merit"),
    [
        ("youden", lambda predicted: sklearn_metrics.balanced_accuracy_score(Y, predicted)),
        ("f1", lambda predicted: sklearn_metrics.f1_score(Y, predicted)),
        ("cost", lambda predicted: -np.sum(predicted > Y) - 6 * np.sum(predicted < Y)),
    ],
)
def test_no_threshold_is_better_than_the_one_that_a_rule_chooses(rule, merit):
    chosen = best_threshold(Y, P, WEIGHTS, Settings(threshold_rule=rule, false_negative_cost=6))
    best_merit = max(merit(threshold <= P) for threshold in np.unique(P))
    assert merit(chosen < P) == pytest.approx(best_merit)


@pytest.mark.parametrize(("wins", "losses"), [(3, 3), (5, 0), (6, 0), (2, 9), (2, 10), (30, 15)])
def test_two_classifiers_are_compared_by_mcnemars_test(wins, losses):
    our_errors = np.repeat([0.0, 1.0, 0.0], [wins, losses, 20])
    their_errors = np.repeat([1.0, 0.0, 0.0], [wins, losses, 20])
    difference = compare_scores(
        problem_with_outcomes(our_errors),
        score_with_errors(our_errors),
        score_with_errors(their_errors),
    )
    assert difference.lead == wins - losses
    assert min(difference.p_value, 1) == pytest.approx(mcnemar([[20, wins], [losses, 0]]).pvalue)
