"""The benchmarks are too slow to run here, but their baseline page must keep working."""

import gc

from streamlit.testing.v1 import AppTest

from benchmarks.servers import ROOT


def test_the_plain_page_draws_both_charts(monkeypatch):
    monkeypatch.setattr(gc, "freeze", lambda: None)  # it would affect all later tests
    app = AppTest.from_file(ROOT / "benchmarks" / "plain_page.py", default_timeout=60).run()
    assert not app.exception
    assert len(app.get("plotly_chart")) == 2
