"""The Evaluate page for Poisson and ordinal models, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from logreg.analysis.count_distribution import MAX_BINS, count_frequencies
from logreg.common.formatting import format_number
from logreg.export.report import draft_report
from logreg.views.evaluate.cross_validation import cross_validation_table
from logreg.views.evaluate.evaluation import EvaluationView
from tests.tables import (
    RATING_LEVELS,
    accidents,
    decode_chart_array,
    experiment_on_table,
    notes_text,
    ratings,
)

ACCIDENTS = accidents()


def poisson_view(table=ACCIDENTS, **settings):
    experiment = experiment_on_table(table, target="crashes", exposure="years", **settings)
    return EvaluationView(experiment)


def ordinal_view():
    return EvaluationView(experiment_on_table(ratings(), target="rating", order=RATING_LEVELS))


def plotted(figure, uid, axis):
    return decode_chart_array(next(trace for trace in figure["data"] if trace["uid"] == uid)[axis])


def expected_crashes(view):
    """Return the evaluated rows of the table, and their counts under the run's coefficients."""
    rows = ACCIDENTS.iloc[view.dataset.cases.rows]
    model = view.experiment.training.model_with(view.experiment.training.run.theta)
    beta = model.label_by_term(model.coefficients)
    road = rows.road.map(lambda level: beta.get(f"road={level}", 0))
    return rows, (rows.years * np.exp(beta["intercept"] + beta["speed"] * rows.speed + road))


def test_the_measures_and_charts_of_counts_include_the_exposure():
    view = poisson_view()
    rows, expected = expected_crashes(view)
    deviance = metrics.mean_poisson_deviance(rows.crashes, expected)
    ours = view.metric_table().set_index("Measure").Ours
    assert ours["Mean Poisson deviance"] == format_number(deviance)
    figures = view.figures()
    assert list(figures) == ["predicted-counts", "pearson-residuals", "count-frequencies"]
    assert plotted(figures["predicted-counts"], "rows", "x") == pytest.approx(list(expected))
    residuals = (rows.crashes - expected) / np.sqrt(expected)
    assert plotted(figures["pearson-residuals"], "rows", "y") == pytest.approx(list(residuals))
    zeros = [plotted(figures["count-frequencies"], uid, "y")[0] for uid in ("observed", "expected")]
    assert zeros == pytest.approx([(rows.crashes == 0).sum(), np.exp(-expected).sum()])


@pytest.mark.parametrize("scale", [0.001, 2, 40, 1e6])
def test_count_frequencies_are_sums_of_poisson_probabilities(scale):
    random = np.random.default_rng(0)
    means = scale * random.gamma(2, 1, 300)
    counts, weights = 1.0 * random.poisson(means), random.uniform(1, 3, 300)
    starts, observed, expected = count_frequencies(counts, means, weights)
    assert list(starts[:2]) == [0, 1]
    assert len(starts) <= MAX_BINS + 2
    edges = np.append(starts, np.inf)
    assert observed == pytest.approx(np.histogram(counts, edges, weights=weights)[0])
    assert expected == pytest.approx(
        np.diff(stats.poisson.cdf(edges[:, None] - 1, means) @ weights)
    )


def test_the_worst_count_is_the_one_with_the_largest_deviance():
    view = poisson_view()
    rows, expected = expected_crashes(view)
    deviances = stats.poisson.logpmf(rows.crashes, rows.crashes)
    deviances -= stats.poisson.logpmf(rows.crashes, expected)
    worst = rows.iloc[deviances.argmax()]
    shown = view.mistake_table().iloc[0]
    assert (shown["Line in file"], shown.Exposure) == (worst.name + 2, worst.years)


def test_a_report_without_rows_has_only_the_chart_of_frequencies():
    figures = draft_report(poisson_view().experiment, with_rows=False).figures
    assert '"uid": "expected"' in figures
    assert '"uid": "rows"' not in figures


def test_a_level_with_only_zero_counts_is_not_called_a_separation_of_classes():
    view = poisson_view(ACCIDENTS.assign(crashes=ACCIDENTS.crashes * (ACCIDENTS.road != "rural")))
    for text in (notes_text(view.warnings), cross_validation_table(view.experiment).caption):
        assert "all 0" in text
        assert "classes" not in text


def test_a_test_set_with_few_events_gets_a_warning():
    view = poisson_view(ACCIDENTS.assign(crashes=1 * (ACCIDENTS.index % 15 == 0)))
    assert f"{view.dataset.y.sum():.0f} events). Report the cross" in notes_text(view.warnings)


def test_a_substitute_baseline_is_named():
    assert "scikit-learn (multinomial)" in ordinal_view().metric_table()
    assert "no ordinal" in ordinal_view().metric_caption
    assert "scikit-learn (no L1)" in poisson_view(l1=1.0).metric_table()
    assert "scikit-learn" in poisson_view().metric_table()


def test_the_confusion_matrix_is_in_the_order_of_the_levels():
    view = ordinal_view()
    actual = ratings().rating.iloc[view.dataset.cases.rows]
    predicted = np.take(RATING_LEVELS, view.predictions.argmax(axis=1))
    expected = metrics.confusion_matrix(actual, predicted, labels=RATING_LEVELS)
    figure = view.figures()["ordered-confusion"]
    assert figure["data"][0]["text"] == expected.tolist()
    assert tuple(figure["layout"]["yaxis"]["ticktext"]) == RATING_LEVELS


def test_calibration_is_of_the_probability_of_being_above_each_cutpoint():
    view = ordinal_view()
    figure = view.figures()["cutpoint-calibration"]
    for cutpoint in range(len(RATING_LEVELS) - 1):
        shares = plotted(figure, f"above{cutpoint}", "y")
        expected, _ = calibration_curve(
            view.dataset.y > cutpoint,
            view.predictions[:, cutpoint + 1 :].sum(axis=1),
            n_bins=len(shares),
            strategy="quantile",
        )
        assert shares == pytest.approx(expected)
