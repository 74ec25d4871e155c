"""The Explain page for a Poisson model, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from logreg.common.formatting import format_number
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.model_comparison import ModelComparisonView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.explain.pinned_models import pin_model
from tests.tables import accidents, decode_chart_array, experiment_on_table, notes_text

ACCIDENTS = accidents()


def experiment_on(table=ACCIDENTS, **settings):
    settings.setdefault("features", ("speed", "road"))
    return experiment_on_table(table, target="crashes", exposure="years", **settings)


def quasi_poisson(terms="speed + road"):
    model = smf.glm(
        f"crashes ~ {terms}", ACCIDENTS, family=sm.families.Poisson(), exposure=ACCIDENTS.years
    )
    return model.fit(scale="X2", use_t=True, tol=1e-12)


def test_effects_are_rate_ratios_whose_intervals_allow_for_overdispersion():
    reference = quasi_poisson()
    term = "road[T.motorway]"
    ratio, low, high = np.exp([reference.params[term], *reference.conf_int().loc[term]])
    explanation = ExplanationView(experiment_on())
    row = explanation.coefficient_table().set_index("Term").loc["road=motorway"]
    assert list(row[["Rate ratio", "95% low", "95% high"]]) == pytest.approx([ratio, low, high])
    assert row.t == pytest.approx(reference.tvalues[term])
    assert (
        f"road = motorway, compared with city, goes with the rate of crashes being {1 - ratio:.0%} "
        f"lower (95% interval {1 - high:.0%} to {1 - low:.0%}): a rate ratio of {ratio:.3f}."
    ) in [str(statement.sentence) for statement in explanation.statements]
    axis = explanation.forest_figure["layout"]["xaxis"]
    assert (axis["title"]["text"], axis["type"]) == ("Rate ratio", "log")


def test_the_dispersion_is_given_wherever_the_errors_are_described():
    dispersion = quasi_poisson().scale
    explanation = ExplanationView(experiment_on())
    checks = ChecksView(explanation.experiment).tables()
    for caption in (
        explanation.coefficient_caption,
        PaperView(explanation).effect_caption,
        NonlinearityView(explanation).curve_chart(0).caption,
        checks["tests"].caption,
    ):
        assert f"The dispersion is {dispersion:.2f}" in caption
        assert f"multiplied by its square root, {dispersion**0.5:.2f}" in caption
    assert checks["fit"].data.set_index("Measure").Value["Dispersion"] == f"{dispersion:.4f}"
    assert "plain Poisson" in checks["fit"].caption


def test_counts_that_are_not_overdispersed_keep_the_plain_errors_and_aic():
    steady = ACCIDENTS.assign(crashes=(ACCIDENTS.years * ACCIDENTS.speed / 30).round())
    experiment = experiment_on(steady)
    assert "not overdispersed" in ExplanationView(experiment).coefficient_caption
    assert ChecksView(experiment).tables()["fit"].caption == ""


def test_clustered_errors_are_not_said_to_be_scaled():
    grouped = experiment_on(ACCIDENTS.assign(site=ACCIDENTS.index // 4), group="site")
    caption = ExplanationView(grouped).coefficient_caption
    assert "not scaled by it" in caption
    assert "multiplied" not in caption


def test_a_saturated_model_warns_that_its_dispersion_is_unknown():
    table = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [12, 30, 25, 41]})
    experiment = experiment_on_table(
        table, target="y", task="poisson", features=("a", "b"), interactions=[("a", "b")]
    )
    warnings = ExplanationView(experiment).standard_error_warnings
    assert "dispersion cannot be estimated" in notes_text(warnings)


def test_the_equation_gives_the_expected_counts():
    left, right = ExplanationView(experiment_on(features=("speed",))).equation.split(" = ")
    scores = eval(right.replace("×", "*"), {"log": np.log, **ACCIDENTS})
    assert left == "log(expected crashes)"
    assert np.exp(scores).to_numpy() == pytest.approx(quasi_poisson("speed").mu, rel=2e-3)


def test_the_paper_gives_each_levels_events_exposure_and_crude_rate_ratio():
    totals = ACCIDENTS.groupby("road")[["crashes", "years"]].sum()
    rates = totals.crashes / totals.years
    tables = PaperView(ExplanationView(experiment_on())).tables()
    rural = tables["paper"].data.set_index("Feature").loc["road=rural"]
    assert [rural.Events, rural.Exposure] == pytest.approx(list(totals.loc["rural"]))
    assert rural["Crude rate ratio (95% CI)"].startswith(format_number(rates.rural / rates.city))
    years = tables["table-1"].data.set_index("Feature").All["years, mean (SD)"]
    assert years == f"{ACCIDENTS.years.mean():.3f} ({ACCIDENTS.years.std():.2f})"


def test_marginal_effects_are_differences_in_the_mean_count():
    reference = quasi_poisson()
    city, rural = (
        reference.predict(ACCIDENTS.assign(road=road), exposure=ACCIDENTS.years).mean()
        for road in ("city", "rural")
    )
    table = PaperView(ExplanationView(experiment_on())).tables()["differences"].data
    row = table.set_index("Feature").loc["road=rural"]
    assert [row.From, row.To] == [format_number(city), format_number(rural)]
    assert row["Difference (95% CI)"].startswith(format_number(rural - city))


def test_a_curve_shows_rates():
    totals = ACCIDENTS.groupby("road")[["crashes", "years"]].sum()
    figure = NonlinearityView(ExplanationView(experiment_on())).curve_chart(1).figure
    observed = next(trace for trace in figure["data"] if trace.get("name") == "Observed")
    assert decode_chart_array(observed["y"]) == pytest.approx(list(totals.crashes / totals.years))
    assert figure["layout"]["yaxis"]["title"]["text"] == "crashes per unit of years"


def test_few_events_get_a_warning_however_many_rows_there_are():
    sparse = ACCIDENTS.assign(crashes=2 * (ACCIDENTS.index % 20 == 0))
    events = sparse.crashes.sum()
    warnings = ExplanationView(experiment_on(sparse)).warnings
    assert f"only {events / 3:.1f} events per term" in notes_text(warnings)
    assert ExplanationView(experiment_on(ACCIDENTS[:20])).warnings == []


def test_models_are_compared_by_an_f_test_and_aic_is_called_the_plain_poissons():
    small, large = quasi_poisson("speed"), quasi_poisson()
    pin = pin_model(experiment_on(features=("speed",)))
    tables = ModelComparisonView(experiment_on(), [pin]).tables()
    expected_f = (small.deviance - large.deviance) / 2 / large.scale
    assert tables["model-tests"].data.F[0] == pytest.approx(expected_f)
    fits = tables["models"].data.set_index("")
    assert list(fits.loc["Dispersion"]) == [f"{small.scale:.2f}", f"{large.scale:.2f}"]
    assert "Cross-validated mean Poisson deviance" in fits.index
    assert "plain Poisson" in tables["models"].caption
    assert "Each is the rate ratio" in tables["model-effects"].caption


def test_a_pinned_model_keeps_its_exposure_when_that_becomes_a_feature():
    rate_model = experiment_on_table(accidents(), target="crashes", exposure="years")
    current = rate_model.with_settings(exposure=None, features=("speed", "road", "years"))
    result = ModelComparisonView(current, [pin_model(rate_model)]).result
    pinned, other = (compared.model for compared in result.models.values())
    assert (pinned.target.exposure, other.target.exposure) == ("years", None)
    assert pinned.coefficients == pytest.approx(rate_model.final_model.fit.model.coefficients)
    assert not result.nested_tests  # more terms do not make it a special case of the other
    linear = current.with_settings(task="linear")
    assert not ModelComparisonView(linear, [pin_model(rate_model)]).comparable_pins
