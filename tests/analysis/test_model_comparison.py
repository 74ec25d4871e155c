import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

from logreg.analysis.marginal_effects import average_marginal_effects
from logreg.common.errors import UserError
from logreg.data.synthetic import SYNTHETIC_SOURCE
from logreg.experiment import Experiment
from logreg.settings import Settings
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.model_comparison import ModelComparisonView, pin_model
from logreg.views.explain.paper import PaperView
from tests.tables import (
    customers,
    experiment_on_table,
    frequency_table,
    nonlinear_table,
    villages,
    visits,
)

TABLE = customers().assign(y=lambda t: 1 * (t.churn == "yes"))
PAIR = "Model 1", "Current"


def side_by_side(table, first, second, **shared):
    return ModelComparisonView(
        experiment_on_table(table, **shared | second),
        [pin_model(experiment_on_table(table, **shared | first))],
    )


def test_nested_models_are_compared_on_the_rows_that_both_can_use():
    table = TABLE.assign(income=TABLE.income.mask(TABLE.index % 7 == 0))
    both = side_by_side(table, {"features": ["age"]}, {"features": ["age", "income"]}, target="y")
    rows = table.dropna()
    small, large = (smf.logit(f, rows).fit(disp=0) for f in ("y ~ age", "y ~ age + income"))
    rivals, gain = both.result.models, 2 * (large.llf - small.llf)
    assert [each.statistics.aic for each in rivals.values()] == pytest.approx(
        [small.aic, large.aic]
    )
    kind, test = both.result.tests[PAIR]
    assert (kind, test.degrees_of_freedom) == ("Likelihood-ratio", 1)
    assert [test.statistic, test.p_value] == pytest.approx([gain, stats.chi2.sf(gain, 1)])
    assert rivals["Model 1"].effects[0].low == pytest.approx(small.conf_int()[0]["age"])
    assert both.rows_note.startswith("Missing values give these models different rows")
    assert both.rows_note.endswith("257 rows that all can use. Alone, Model 1 has 300.")
    folds, peer = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        LogisticRegression(C=np.inf, tol=1e-10),
    )
    loss = -cross_val_score(peer, rows[["age"]], rows.y, cv=folds, scoring="neg_log_loss").mean()
    assert rivals["Model 1"].cross_validated_loss == pytest.approx(loss, rel=1e-5)


@pytest.mark.parametrize(
    ("first", "second", "freedom"),
    [
        ({"features": ["age"]}, {"features": ["age"], "splines": ["age"]}, 2),
        (
            {"features": ["north"], "derive": [("north", "city == 'Oslo'")]},
            {"features": ["city"]},
            1,
        ),
        ({"features": ["rank"]}, {"features": ["rank"], "categorical": ["rank"]}, 2),
        ({"features": ["age"], "scaling": "none", "intercept": False}, {"features": ["age"]}, 1),
        ({"features": ["income"]}, {"features": ["age", "city"]}, None),
        ({"features": ["age"], "degree": 2}, {"features": ["age"], "splines": ["age"]}, None),
        ({"features": ["age"]}, {"features": ["age", "city"], "l2": 1}, None),
    ],
)
def test_nesting_is_a_matter_of_columns_and_not_of_names(first, second, freedom):
    both = side_by_side(TABLE.assign(rank=TABLE.index % 4), first, second, target="y")
    assert [test.degrees_of_freedom for _, test in both.result.tests.values()] == [freedom] * bool(
        freedom
    )
    assert not both.rows_note
    assert ("model-tests" in both.tables()) == bool(freedom)


def test_lines_have_an_f_test_and_several_classes_a_likelihood_ratio():
    models = {"features": ["age"]}, {"features": ["age", "city"]}
    small, large = (smf.ols(f, TABLE).fit() for f in ("spend ~ age", "spend ~ age + city"))
    _, test = side_by_side(TABLE, *models, target="spend").result.tests[PAIR]
    assert [test.statistic, test.p_value, test.degrees_of_freedom] == pytest.approx(
        large.compare_f_test(small)
    )
    coded = TABLE.assign(t=pd.Categorical(TABLE.tier).codes)
    small, large = (smf.mnlogit(f, coded).fit(disp=0) for f in ("t ~ age", "t ~ age + city"))
    _, test = side_by_side(TABLE, *models, target="tier").result.tests[PAIR]
    assert [test.statistic, test.degrees_of_freedom] == pytest.approx(
        [2 * (large.llf - small.llf), 4]
    )


def test_groups_make_it_walds_test():
    table = visits().assign(z=lambda t: np.sin(t.index))
    both = side_by_side(
        table, {"features": ["x"]}, {"features": ["z", "x", "amount"]}, target="y", group="id"
    )
    errors = {"groups": table.id, "use_correction": False}
    large = smf.logit("y ~ z + x + amount", table).fit(disp=0, cov_type="cluster", cov_kwds=errors)
    wanted = large.wald_test("z = 0, amount = 0", scalar=True).statistic * 59 / 60
    kind, test = both.result.tests[PAIR]
    assert (kind, test.statistic) == ("Wald", pytest.approx(wanted))


def test_all_take_the_current_filter_and_cut_off_but_no_other_target():
    first = {"features": ["age"], "derive": [("rich", "income > 3000")]}
    second = {
        "features": ["age", "city"],
        "derive": [("rich", "income > 4000")],
        "where": "age > 30",
    }
    rivals = side_by_side(TABLE, first, second, target="rich").result.models
    rows = TABLE[TABLE.age > 30].assign(rich=lambda t: 1 * (t.income > 4000))
    assert rivals["Model 1"].statistics.aic == pytest.approx(
        smf.logit("rich ~ age", rows).fit(disp=0).aic
    )
    assert list(side_by_side(TABLE, {"target": "y"}, {"target": "spend"}).models) == ["Current"]
    leaking = second | {"features": ["city"], "derive": [("rich", "age > 50")]}
    assert list(side_by_side(TABLE, first, leaking, target="rich").models) == ["Current"]


def margins_of(table, **settings):
    own = ExplanationView(experiment_on_table(table, **settings))
    return average_marginal_effects(
        own.fit, own.covariance, own.experiment.data.dataset, own.moves
    )[0]


def test_a_difference_in_probability_is_the_mean_over_the_rows():
    table = nonlinear_table().assign(old=lambda t: 1 * (t.age > 50), x=lambda t: t.x.round())
    x, old = margins_of(table, target="y", features=["x", "old"], odds_steps=[("x", "2")])
    fit = smf.logit("y ~ x + old", table).fit(disp=0)
    assert (x.after - x.before)[0] == pytest.approx(
        (fit.predict(table.assign(x=table.x + 2)) - fit.predict()).mean()
    )
    theirs = fit.get_margeff(dummy=True)
    wanted = [theirs.margeff[1], theirs.margeff_se[1] * stats.norm.ppf(0.975)]
    assert [(old.after - old.before)[0], old.half_width[0]] == pytest.approx(wanted)


def test_with_one_category_those_differences_are_between_plain_shares():
    oslo, _ = margins_of(TABLE, target="tier", features=["city"])
    counts = pd.crosstab(TABLE.city, TABLE.tier).loc[["Lyon", "Oslo"]].to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True)
    errors = np.sqrt((shares * (1 - shares) / counts.sum(axis=1, keepdims=True)).sum(axis=0))
    assert [*oslo.before, *oslo.after] == pytest.approx(shares.ravel())
    assert oslo.half_width == pytest.approx(stats.norm.ppf(0.975) * errors)


def described(experiment):
    return PaperView(ExplanationView(experiment)).tables()["table-1"][1]


def test_table_one_describes_each_feature_by_outcome():
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index < 9))
    experiment = experiment_on_table(table, target="churn", features=["age", "city"], fill=True)
    ours, own = (
        described(experiment).set_index("Feature")["churn = yes"],
        table[table.y == 1],
    )
    assert ours["age, mean (SD)"] == f"{own.age.mean():.2f} ({own.age.std():.1f})"
    assert ours["age, median (quartiles)"] == "{:g} ({:g} to {:g})".format(
        *own.age.quantile([0.5, 0.25, 0.75])
    )
    for label, among in {"age missing": own.age.isna(), "city=Oslo": own.city == "Oslo"}.items():
        assert ours[f"{label}, n (%)"] == f"{among.sum()} ({among.mean():.1%})"


def test_table_one_of_counts_is_that_of_repeated_rows():
    table = frequency_table().assign(dose=np.arange(12) % 5)
    repeated = table.loc[table.index.repeat(table.Freq)].drop(columns="Freq")
    counted = experiment_on_table(table, target="ill", count="Freq")
    assert described(counted).equals(
        described(experiment_on_table(repeated, target="ill", independent=True))
    )


def test_table_one_does_not_name_the_levels_that_are_pooled():
    lines = described(experiment_on_table(villages(), target="y")).Feature
    assert list(lines[-3:]) == [f"town={each}, n (%)" for each in ("Capital", "Port", "(other)")]


def test_a_column_that_was_made_in_two_ways_has_two_lines():
    cuts = ({"derive": [("old", f"age > {cut}")]} for cut in (50, 30))
    effects = side_by_side(TABLE, *cuts, target="y", features=["old"]).tables()["model-effects"][1]
    assert list(effects.Effect) == ["old (per 1) [age > 50]", "old (per 1) [age > 30]"]


def test_effects_are_named_by_the_classes_and_levels_of_the_shared_rows():
    first = min(TABLE.tier)
    table = TABLE.assign(income=TABLE.income.mask((TABLE.tier == first) | (TABLE.city == "Lyon")))
    models = {"features": ["city", "income"]}, {"features": ["city"]}
    both = side_by_side(table, *models, target="tier")
    _, effects, reading = both.tables()["model-effects"]
    rows, event = table.dropna(), both.result.target.positive
    odds = (rows.tier == event).groupby(rows.city).agg(lambda y: y.mean() / (1 - y.mean()))
    shown = effects.set_index("Effect").Current["city=Rome against Oslo"]
    assert float(shown.split()[0]) == pytest.approx(odds["Rome"] / odds["Oslo"], rel=0.01)
    assert f"odds ratio for tier = {event}" in reading
    assert both.rows_note.endswith(f"No row of “{first}” is left.")


def test_an_empty_plane_has_only_the_points_that_were_drawn():
    points = nonlinear_table().head(40).assign(x1=lambda t: t.x, x2=lambda t: t.age / 100)
    edits = [
        (str(-1 - at), name, str(points[name][at]))
        for at in points.index
        for name in ("x1", "x2", "y")
    ]
    drawn = Experiment(SYNTHETIC_SOURCE, Settings(shape="empty", edits=edits))
    both = ModelComparisonView(drawn, [pin_model(drawn.with_settings(features=["x1"]))])
    assert [each.statistics.aic for each in both.result.models.values()] == pytest.approx(
        [smf.logit(f, points).fit(disp=0).aic for f in ("y ~ x1", "y ~ x1 + x2")]
    )
    assert not both.rows_note


def test_a_shape_is_read_again_for_a_pin_that_read_it_otherwise():
    drawn = Experiment(SYNTHETIC_SOURCE, Settings(shape="moons", size=60))
    both = ModelComparisonView(drawn, [pin_model(drawn.with_settings(missing_in=[("x1", "99")]))])
    assert both.result.cases.row_count == 60


def test_moved_points_reach_every_model_or_none_is_compared():
    shared = {"target": "y", "derive": [("size", "log(income)")], "edits": [("2", "income", "9e4")]}
    first = {"features": ["age", "income"]}
    with pytest.raises(UserError, match="Current has “size” in its place"):
        side_by_side(TABLE, first, {"features": ["age", "size"]}, **shared).tables()
    moved = TABLE.assign(income=TABLE.income.mask(TABLE.index == 0, 9e4))
    rivals = side_by_side(TABLE, first, {"features": ["age"]}, **shared).result.models
    assert [each.statistics.aic for each in rivals.values()] == pytest.approx(
        [smf.logit(f, moved).fit(disp=0).aic for f in ("y ~ age + income", "y ~ age")]
    )


def test_table_one_keeps_the_decimal_of_a_mean_year():
    table = TABLE.assign(year=1965 + TABLE.index % 8)
    table["dose"] = np.where(table.y, 0.1, table.age)
    lines = described(experiment_on_table(table, target="y", features=["year", "dose"])).set_index(
        "Feature"
    )
    assert lines["y = 1"]["dose, mean (SD)"] == "0.1000 (0)"
    assert lines.All["year, mean (SD)"] == f"{table.year.mean():.1f} ({table.year.std():.2f})"


def test_a_level_that_repeats_another_feature_keeps_its_line_in_the_paper_table():
    table = TABLE.assign(south=1 * (TABLE.city == "Rome"))
    paper = PaperView(
        ExplanationView(experiment_on_table(table, target="y", features=["south", "city"]))
    )
    assert "drops “city=Rome”, which other terms repeat" in paper.effect_caption
    rome = paper.effect_table().set_index("Feature").loc["city=Rome"]
    crude = np.exp(smf.logit("y ~ city", table).fit(disp=0).params["city[T.Rome]"])
    assert (rome.n, rome["Adjusted OR (95% CI)"]) == (table.south.sum(), "not estimable")
    assert float(rome["Crude OR (95% CI)"].split()[0]) == pytest.approx(crude, rel=0.01)


def test_no_reference_is_named_for_a_feature_that_has_lost_a_level():
    models = {"features": ["city"]}, {"features": ["away", "city"]}
    both = side_by_side(TABLE.assign(away=1 * (TABLE.city != "Lyon")), *models, target="y")
    _, effects, reading = both.tables()["model-effects"]
    assert effects.set_index("Effect").Current["city=Oslo against Lyon"] == "–"
    assert "drops “city=Rome”" in reading
