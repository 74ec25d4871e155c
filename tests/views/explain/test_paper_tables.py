"""The tables for a paper: Table 1, and the unadjusted and adjusted effects."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.paper import PaperView
from tests.tables import (
    customers,
    experiment_on_table,
    frequency_table,
    villages,
)

TABLE = customers().assign(y=lambda table: (table.churn == "yes").astype(int))


def table_one_of(experiment):
    return PaperView(ExplanationView(experiment)).tables()["table-1"][1]


def test_table_one_describes_each_feature_by_outcome():
    table = TABLE.assign(age=TABLE.age.mask(TABLE.index < 9))
    experiment = experiment_on_table(table, target="churn", features=["age", "city"], fill=True)
    shown = table_one_of(experiment).set_index("Feature")["churn = yes"]
    churned = table[table.y == 1]
    assert shown["age, mean (SD)"] == f"{churned.age.mean():.2f} ({churned.age.std():.1f})"
    median, lower, upper = churned.age.quantile([0.5, 0.25, 0.75])
    assert shown["age, median (quartiles)"] == f"{median:g} ({lower:g} to {upper:g})"
    rows_by_label = {"age missing": churned.age.isna(), "city=Oslo": churned.city == "Oslo"}
    for label, rows in rows_by_label.items():
        assert shown[f"{label}, n (%)"] == f"{rows.sum()} ({rows.mean():.1%})"


def test_table_one_of_counts_is_that_of_repeated_rows():
    table = frequency_table().assign(dose=np.arange(12) % 5)
    repeated_rows = table.loc[table.index.repeat(table.Freq)].drop(columns="Freq")
    with_counts = experiment_on_table(table, target="ill", count="Freq")
    with_repeats = experiment_on_table(repeated_rows, target="ill", independent=True)
    assert table_one_of(with_counts).equals(table_one_of(with_repeats))


def test_table_one_does_not_name_the_levels_that_are_pooled():
    labels = table_one_of(experiment_on_table(villages(), target="y")).Feature
    assert list(labels[-3:]) == [f"town={town}, n (%)" for town in ("Capital", "Port", "(other)")]


def test_table_one_shows_the_decimal_of_a_mean_year():
    table = TABLE.assign(year=1965 + TABLE.index % 8)
    table["dose"] = np.where(table.y, 0.1, table.age)
    experiment = experiment_on_table(table, target="y", features=["year", "dose"])
    shown = table_one_of(experiment).set_index("Feature")
    assert shown["y = 1"]["dose, mean (SD)"] == "0.1000 (0)"
    assert shown.All["year, mean (SD)"] == f"{table.year.mean():.1f} ({table.year.std():.2f})"


def test_a_level_that_is_collinear_with_another_feature_still_has_a_row_of_effects():
    table = TABLE.assign(south=(TABLE.city == "Rome").astype(int))
    experiment = experiment_on_table(table, target="y", features=["south", "city"])
    paper = PaperView(ExplanationView(experiment))
    assert "drops “city=Rome”, which other terms repeat" in paper.effect_caption
    rome = paper.effect_table().set_index("Feature").loc["city=Rome"]
    assert rome.n == table.south.sum()
    assert rome["Adjusted OR (95% CI)"] == "not estimable"
    odds_ratio = np.exp(smf.logit("y ~ city", table).fit(disp=0).params["city[T.Rome]"])
    assert float(rome["Crude OR (95% CI)"].split()[0]) == pytest.approx(odds_ratio, rel=0.01)
