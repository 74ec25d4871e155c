"""Tests the HTML report."""

import json
import re
from html.parser import HTMLParser
from itertools import pairwise

import pandas as pd
import plotly.graph_objects as go
import pytest
import statsmodels.api as sm

from logreg.export.report import draft_report
from tests.export.helpers import (
    AGE,
    GRADES,
    ORDINAL_SETTINGS,
    POISSON_SETTINGS,
    TOWN,
    YEARS,
    awkward_counts,
    awkward_ratings,
)
from tests.tables import (
    AWKWARD_NAMES,
    awkward_names_table,
    experiment_on_customers,
    experiment_on_table,
    nonlinear_table,
)


class ParsedPage(HTMLParser):
    """An HTML page as its (tag, attributes) pairs and its pieces of text."""

    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.text = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def embedded_figures(html):
    """Return the Plotly figures that the report's script draws."""
    return json.loads(re.search(r"const figures = (.*);\n", html)[1])


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_the_report_is_complete_and_loads_nothing_from_elsewhere(target):
    html = draft_report(experiment_on_customers(target), with_rows=True).to_html()
    page = ParsedPage(html)
    assert not [tag for tag, attributes in page.tags if {"src", "href"} & set(attributes)]
    assert {"Settings", "Crude and adjusted", "Influential rows", "city=Oslo"} <= set(page.text)
    validated_figures = [go.Figure(figure) for figure in embedded_figures(html)]
    assert len(validated_figures) == html.count('class="chart"')


def test_the_report_without_rows_shows_no_single_row():
    html = draft_report(experiment_on_customers("spend"), with_rows=False).to_html()
    uids = {trace["uid"] for figure in embedded_figures(html) for trace in figure["data"]}
    assert not uids & {"train0", "test0", "rows"}
    assert "Line in file" not in html


def test_text_from_the_file_is_escaped():
    experiment = experiment_on_table(awkward_names_table(), target="**t**")
    page = ParsedPage(draft_report(experiment, with_rows=True).to_html())
    assert set(AWKWARD_NAMES) <= set(page.text)
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 2
    assert not {"img", "i", "b", "a"} & set(tags)


def test_the_report_counts_the_rows_that_a_filter_leaves_out_and_draws_each_spline():
    table = nonlinear_table()
    experiment = experiment_on_table(table, target="y", where="x > -1", splines=["age"])
    body = draft_report(experiment, with_rows=False).body
    assert f"leaves out {(table.x <= -1).sum()} of 500 rows" in body
    assert "knots are at" in body


def test_the_report_of_counts_gives_the_exposure_and_the_dispersion():
    table = awkward_counts()
    X = sm.add_constant(pd.get_dummies(table[[AGE, TOWN]], drop_first=True, dtype=float))
    fit = sm.GLM(table.crashes, X, sm.families.Poisson(), exposure=table[YEARS]).fit(scale="X2")
    draft = draft_report(experiment_on_table(table, **POISSON_SETTINGS), with_rows=True)
    text = " ".join(ParsedPage(draft.body).text)
    assert f"with “{YEARS}” as the exposure" in text
    assert "Rate ratio" in text
    assert re.search(f"[Dd]ispersion[^.]*{fit.scale:.3g}", text)


def test_the_report_of_ordered_levels_gives_the_cutpoints_and_tests_proportional_odds():
    draft = draft_report(experiment_on_table(awkward_ratings(), **ORDINAL_SETTINGS), with_rows=True)
    page = ParsedPage(draft.body)
    assert {f"{lower}|{upper}" for lower, upper in pairwise(GRADES)} <= set(page.text)
    assert "Proportional odds (Brant's test)" in page.text
    assert "b" not in [tag for tag, _ in page.tags]


@pytest.mark.parametrize(
    ("table", "settings"),
    [(awkward_counts(), POISSON_SETTINGS), (awkward_ratings(), ORDINAL_SETTINGS)],
)
def test_poisson_and_ordinal_reports_can_leave_out_single_rows(table, settings):
    draft = draft_report(experiment_on_table(table, **settings), with_rows=False)
    uids = {trace["uid"] for figure in json.loads(draft.figures) for trace in figure["data"]}
    assert uids
    assert not uids & {"train0", "test0", "rows"}
    assert "Line in file" not in draft.body
