import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as theirs
from sklearn.calibration import calibration_curve
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

from logreg.analysis import metrics
from logreg.analysis.baseline_comparison import ModelScore, compare_scores
from logreg.analysis.threshold import best_threshold, confusion_counts
from logreg.core.losses import sigmoid, softmax
from logreg.settings import Settings
from tests.problems import problem_from_arrays

RANDOM = np.random.default_rng(0)
Z = RANDOM.normal(0, 1.5, 240).round(1)  # with ties
Y = 1.0 * (Z + RANDOM.logistic(size=240) > 0.8)
P, W = sigmoid(Z), np.ones(240)


def rows(y, task="logistic"):
    return problem_from_arrays(np.empty((len(y), 0)), y, task)


def values(figures):
    return [figure.value for figure in figures.values()]


def test_two_class_measures():
    ours = metrics.compute_metrics(rows(Y), Z[:, None], 0.3)
    expected = [
        theirs.accuracy_score(Y, P > 0.3),
        theirs.roc_auc_score(Y, P),
        theirs.log_loss(Y, P),
        theirs.brier_score_loss(Y, P),
    ]
    assert values(ours) == pytest.approx(expected)
    interval = proportion_confint(np.sum((P > 0.3) == Y), len(Y), method="wilson")
    assert (ours["Accuracy"].low, ours["Accuracy"].high) == pytest.approx(interval)


def test_measures_for_several_classes_and_for_numbers():
    z, y = np.random.default_rng(1).normal(size=(90, 3)), np.arange(90.0) % 3
    p = softmax(z)
    expected = [
        theirs.accuracy_score(y, z.argmax(axis=1)),
        theirs.log_loss(y, p),
        theirs.brier_score_loss(y, p),
    ]
    assert values(metrics.compute_metrics(rows(y, "multinomial"), z, 0.5)) == pytest.approx(
        expected
    )
    expected = [
        each(y, z[:, 0])
        for each in (theirs.r2_score, theirs.root_mean_squared_error, theirs.mean_absolute_error)
    ]
    assert values(metrics.compute_metrics(rows(y, "linear"), z[:, :1], 0.5)) == pytest.approx(
        expected
    )


def test_guessing():
    guess = metrics.compute_null_metrics(rows(Y), rows(Y))
    assert values(guess)[:3] == pytest.approx(
        [1 - Y.mean(), 0.5, stats.entropy([Y.mean(), 1 - Y.mean()])]
    )


def test_the_interval_of_the_auc_is_delongs():
    wins = np.sign(Z[Y == 1][:, None] - Z[Y == 0]) / 2 + 0.5
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    ours = metrics.auc(Y, Z, W)
    assert (ours.low, ours.high) == pytest.approx(stats.norm.interval(0.95, wins.mean(), error))


def test_rounding_errors_do_not_break_ties():
    noisy = Z * (1 + np.random.default_rng(2).integers(-2, 3, len(Z)) * 2e-16)
    assert metrics.auc(Y, noisy, W).value == metrics.auc(Y, Z, W).value


def test_curves():
    curves = metrics.ranking_curves(Y, Z, W)
    recall, precision = curves["precision"]
    assert np.diff(recall) @ precision[1:] == pytest.approx(theirs.average_precision_score(Y, Z))
    assert theirs.auc(*curves["roc"]) == pytest.approx(theirs.roc_auc_score(Y, Z))
    assert np.interp(np.mean(Z >= 1), *curves["gains"]) == pytest.approx(Y[Z >= 1].sum() / Y.sum())


def test_calibration():
    p = P + np.arange(len(P)) * 1e-9
    observed, predicted = calibration_curve(Y, p, n_bins=10, strategy="quantile")
    groups = metrics.binned_means(p, Y, W)
    assert groups.means == pytest.approx(observed)
    assert groups.centres == pytest.approx(predicted)


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.77])
def test_the_confusion_matrix_and_its_shares(threshold):
    counts, called = confusion_counts(Y, P, W, np.array(threshold)), threshold < P
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == list(
        theirs.confusion_matrix(Y, called).ravel()
    )
    precision, recall, f1, _ = theirs.precision_recall_fscore_support(Y, called, average=None)
    assert (counts.precision, counts.sensitivity, counts.specificity, counts.f1) == pytest.approx(
        (precision[1], recall[1], recall[0], f1[1])
    )


@pytest.mark.parametrize(
    ("rule", "merit"),
    [
        ("youden", lambda called: theirs.balanced_accuracy_score(Y, called)),
        ("f1", lambda called: theirs.f1_score(Y, called)),
        ("cost", lambda called: -np.sum(called > Y) - 6 * np.sum(called < Y)),
    ],
)
def test_no_threshold_beats_the_rules_own(rule, merit):
    chosen = best_threshold(Y, P, W, Settings(threshold_rule=rule, false_negative_cost=6))
    assert merit(chosen < P) == pytest.approx(max(merit(each <= P) for each in np.unique(P)))


@pytest.mark.parametrize(("wins", "losses"), [(3, 3), (5, 0), (6, 0), (2, 9), (2, 10), (30, 15)])
def test_the_contest_is_judged_by_mcnemars_test(wins, losses):
    ours = np.array([0.0] * wins + [1.0] * losses + [0.0] * 20)
    rival = np.array([1.0] * wins + [0.0] * losses + [0.0] * 20)
    found = compare_scores(
        rows(ours), *(ModelScore(0, 0, 0, 0, 0.5, each, each) for each in (ours, rival))
    )
    assert found.lead == wins - losses
    assert min(found.p, 1) == pytest.approx(mcnemar([[20, wins], [losses, 0]]).pvalue)
