"""Tests the HTML report."""

import json
import re
from html.parser import HTMLParser

import plotly.graph_objects as go
import pytest

from logreg.export.report import draft_report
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
