"""A survey's labels are shown, and the guesses about it can be undone from the page."""

import pytest

from tests.data.guess.test_study_designs import matched_table
from tests.reading.guess.test_value_labels import SURVEY, survey_bytes
from tests.ui.helpers import (
    click,
    error_banners,
    open_app,
    page_text,
    session_of,
    settings_of,
    upload,
)


@pytest.mark.parametrize("tab", ["coefficients", "paper"])
def test_variable_labels_stand_beside_the_names_as_text(tab):
    data = survey_bytes(column_labels={"school": "Highest <b>school</b>"})
    app = upload(open_app("explain"), data, "mine.sav")
    session_of(app).update_settings(target="vote", tab=tab)
    assert "Highest <b>school</b>" in page_text(app.run())


def test_the_tables_for_a_paper_offer_to_read_codes_as_categories():
    app = upload(open_app("explain"), SURVEY.query("vote < 3").to_csv(index=False).encode())
    session_of(app).update_settings(target="vote", tab="paper")
    button = next(button for button in app.run().button if "school" in button.label)
    button.click().run()
    assert settings_of(app).categorical == ("school",)


def test_one_click_fits_matched_sets_as_unmatched():
    app = upload(open_app("train"), matched_table("pair", "case").to_csv(index=False).encode())
    assert "conditional logistic regression" in error_banners(app)[0]
    click(app, "Fit the rows as unmatched")
    assert not error_banners(app)
    assert settings_of(app).independent
