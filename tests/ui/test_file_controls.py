"""These tests check the controls and the buttons that the Data page shows for each kind of file."""

import pytest

from tests.reading.helpers import CSV_BODY, FILE_WRITERS, NAMES, ROWS
from tests.ui.helpers import (
    click,
    error_banners,
    open_app,
    page_text,
    session_of,
    settings_of,
    upload,
)


def open_table_tab(data):
    """Upload a file, and return the app on the tab that has the file's controls."""
    app = upload(open_app("data"), data)
    session_of(app).update_settings(tab="table")
    return app.run()


@pytest.mark.parametrize(
    ("file_format", "has_encoding"),
    [("spss", True), ("sas", True), ("arff", True), ("json", True), ("parquet", False)],
)
def test_the_encoding_control_is_shown_where_it_applies(file_format, has_encoding):
    app = open_table_tab(FILE_WRITERS[file_format]([NAMES, *ROWS]))
    labels = [widget.label for widget in app.selectbox]
    assert not error_banners(app)
    assert "Decimal mark" in labels
    assert "Separator" not in labels
    assert ("Encoding" in labels) == has_encoding


def test_one_click_uses_a_single_header_row():
    app = upload(open_app("data"), f"age,Account,,churn\n,income,city,\n{CSV_BODY}".encode())
    assert "header on two lines" in page_text(app)
    click(app, "Use only line 2")
    assert settings_of(app).header_row == 2
    assert "header on line 2" in page_text(app)
