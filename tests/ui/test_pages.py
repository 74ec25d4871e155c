"""The pages, without a browser. What the browser draws is tested in tests/browser."""

import gc
import html
import json
import re
import weakref

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from logreg.common.paths import DASHBOARD_DIR
from logreg.model.file import write_model
from logreg.ui.hosting import session_store
from tests.tables import (
    customers,
    doses,
    experiment_on_customers,
    frequency_table,
    villages,
    visits,
)

TABS = {
    "train": ["cost", "landscape", "maths", "check", "rates", "race", "compare", "bias", "path"],
    "data": ["columns", "formulas", "table", "charts"],
    "evaluate": ["scores", "mistakes", "folds"],
    "explain": ["effects", "paper", "curves", "checks", "models"],
    "predict": ["case", "rows"],
    "export": ["files", "formula", "call"],
}
SCRIPT = "from logreg.ui.page import navigate; navigate()"
CUSTOMERS = customers().drop(columns=["tier", "spend"]).to_csv(index=False).encode()


def opened(page="train", **query):
    app = AppTest.from_string(SCRIPT, default_timeout=120)
    app.query_params.update({"iterations": "50"} | query)
    return checked(switch(app, page).run())


def switch(app, page):
    return app.switch_page(DASHBOARD_DIR / "pages" / f"{page}.py")


def checked(app):
    assert not app.exception
    return app


def text(app):
    bodies = (element.proto.body for element in app.get("html"))
    return html.unescape(re.sub("<[^>]+>", " ", " ".join(b for b in bodies if "<style>" not in b)))


def errors(app):
    return [
        element.proto.body for element in app.get("html") if 'role="alert"' in element.proto.body
    ]


def scene(app):
    parts = [json.loads(element.proto.json) for element in app.get("bidi_component")]
    return next(
        m for part in parts if "json" in part and "serial" in (m := json.loads(part["json"]))
    )


def upload(app, data, name="mine.csv", label="Upload"):
    (uploader,) = (each for each in app.file_uploader if each.label.startswith(label))
    return checked(uploader.set_value((name, data, "text/csv")).run())


def click(app, label):
    return checked(next(each for each in app.button if each.label.startswith(label)).click().run())


def visitor(app):
    return session_store.sessions[app.session_state.token]


def settings(app):
    return visitor(app).settings


@pytest.mark.parametrize(
    "query",
    [
        {"sample": "penguins"},
        {"sample": "penguins", "target": "species"},
        {"sample": "food_spending", "start": "600,0", "by_hand": "1", "use_run": "1"},
        {"sample": "draw", "shape": "moons", "train_rows": "40", "against": "train_rows"},
    ],
    ids=str,
)
@pytest.mark.parametrize("page", TABS)
def test_every_tab_opens_from_a_link(page, query):
    for tab in TABS[page]:
        app = opened(page, tab=tab, **query)
        assert not errors(app)
        assert settings(app).tab == (tab or None)


@pytest.mark.parametrize("shape", ["empty", "empty_line"])
@pytest.mark.parametrize("page", TABS)
def test_an_empty_plane_asks_for_points_on_every_page(page, shape):
    app = opened(page, sample="draw", shape=shape)
    said = scene(app)["readouts"]["status"] if page == "train" else errors(app)[0]
    assert "Nothing to learn yet" in said


@pytest.mark.parametrize("page", TABS)
def test_every_page_says_that_the_data_is_edited(page):
    app = opened(page)
    visitor(app).update_settings(edits=[("2", "", ""), ("-1", "admitted", "no")])
    assert "The data is edited: 1 point added and 1 point erased." in text(checked(app.run()))
    if page != "train":  # there, the button is among the tools
        assert "edited" not in text(click(app, "Remove edits"))


def test_predict_can_use_the_run():
    app = opened("predict", sample="food_spending", start="100,0", by_hand="1", use_run="1")
    assert "The run, set by hand, on 157 training rows" in text(app)
    assert "100.00" in text(app)


def test_the_train_page_opens_with_its_charts_and_contest():
    sent = scene(opened())
    assert set(sent["figures"]) == {"scatter", "cost"}
    assert "scikit-learn" in sent["readouts"]["contest"]


def test_the_file_and_settings_survive_a_page_switch():
    app = upload(opened(), CUSTOMERS)
    app.number_input("degree").set_value(2).run()
    app.selectbox("positive").set_value("no").run()
    checked(switch(app, "explain").run())
    assert "“churn”, with “no” as the positive" in text(app)
    assert "age^2" in text(app)


def test_a_new_file_resets_columns_and_a_samples_own_settings_but_not_the_users():
    app = opened(sample="breast_cancer", seed="3")
    upload(app, CUSTOMERS)
    assert (settings(app).target, settings(app).l2, settings(app).seed) == (None, None, 3)
    assert "churn" not in str(dict(app.query_params))


@pytest.mark.parametrize(
    "bad", [b"", b"\x89PNG\r\n\x1a\n" + bytes(300), b"x,y\n1,a\n2,b\n4,a\n"], ids=range(3)
)
def test_bad_input_gets_one_message_and_loses_no_settings(bad):
    app = upload(opened(), CUSTOMERS)
    app.multiselect("features").set_value(["age"]).run()
    before = settings(app)
    assert len(errors(upload(app, bad, "bad.csv"))) == 1
    assert not errors(upload(app, CUSTOMERS))
    assert settings(app) == before


def test_nothing_of_an_upload_is_left_once_its_visitor_has_gone():
    app = upload(opened(), CUSTOMERS)
    experiment = visitor(app).make_experiment()
    held = [
        weakref.ref(each)
        for each in (experiment.source, experiment.data.table, experiment.data.dataset)
    ]
    del experiment
    gc.disable()  # the server may not collect for a long time
    try:
        for page in ("explain", "predict", "evaluate", "train", "data"):
            checked(switch(app, page).run())
        session_store.release_session(app.session_state.token, "")
        assert [each() for each in held] == [None] * 3
    finally:
        gc.enable()


def test_a_link_for_an_upload_asks_for_the_file_and_keeps_its_settings():
    app = opened(upload="1", degree="2")
    assert "Upload the file" in text(app)
    assert settings(upload(app, CUSTOMERS)).degree == 2


def test_bad_values_in_a_link_fall_back_with_a_note():
    app = opened(degree="999", target="nothing")
    assert "Degree must be" in text(app)
    assert "do not fit these columns: target “nothing”" in text(app)
    assert not errors(app)


def test_a_solver_that_cannot_take_the_penalty_says_so_and_can_be_changed():
    app = opened(solver="adam", l1="1")
    assert "cannot take an L1 penalty" in errors(app)[0]
    assert not errors(app.selectbox("solver").set_value("newton").run())


def test_taking_the_best_rate_pinning_and_restoring():
    app = click(opened(tab="compare", learning_rate="0.01"), "Pin")
    visitor(app).update_settings(tab="rates")
    click(app.run(), "Take the best")
    assert settings(app).learning_rate > 1
    visitor(app).update_settings(tab="compare")
    click(app.run(), "Restore 1")
    assert settings(app).learning_rate == 0.01


def test_one_click_chooses_the_penalty():
    app = click(opened("evaluate", tab="folds", sample="rings", degree="5"), "Choose λ")
    assert f"lowest at λ = {settings(app).l2:g}" in text(app)
    assert settings(app).l2 > 0


def test_an_interaction_can_be_added():
    assert "exam_1*exam_2" in text(click(opened("explain"), "Add the interaction"))


def test_a_model_file_predicts_with_no_training_data():
    model = write_model(experiment_on_customers().prediction.saved_model).encode()
    app = upload(opened("predict", upload="1", tab="rows"), model, "model.json", "A model")
    upload(app, b"city,age,income\nOslo,70,3000\nBern,20,3000\n", "new.csv", "Rows")
    assert "1 of 2 rows could not be scored" in text(app)
    assert not errors(app)


@pytest.mark.parametrize(
    ("table", "changes", "said"),
    [
        (frequency_table(), {}, "counts as “Freq” cases"),
        (doses(), {}, "events out of “n”"),
        (visits(), {"target": "amount", "weight": "id"}, "weighted by “id”"),
        (villages().assign(day=range(600)), {"target": "y", "time": "day"}, "in order of time"),
        (pd.concat([customers(60)] * 3), {"target": "tier"}, "exact copies"),
    ],
)
def test_every_page_follows_the_roles(table, changes, said):
    app = upload(opened(), table.to_csv(index=False).encode())
    visitor(app).update_settings(**changes)
    for page, tabs in TABS.items():
        checked(switch(app, page).run())
        for tab in tabs[: 1 if page == "train" else None]:
            visitor(app).update_settings(tab=tab or None)
            assert not errors(checked(app.run()))
            assert page in ("predict", "export") or said in text(app)


def test_an_error_offers_to_undo_its_cause_and_names_no_option():
    app = upload(opened(), CUSTOMERS)
    (error,) = errors(app.number_input("test_size").set_value(0.001).run())
    assert "--" not in error
    assert not errors(click(app, "Undo the last change"))
    assert settings(app).test_size == 0.33
    (error,) = errors(upload(app, b"a,b\n"))
    assert "set the header row to 0. See the Data page." in error


def test_explain_shows_only_controls_that_are_true_of_its_fit():
    app = opened("explain")
    assert {each.key for each in app.number_input}.isdisjoint({"seed", "test_size"})
    separated = pd.DataFrame({"x": range(20), "z": [0, 3, 1, 1] * 5, "y": [0] * 10 + [1] * 10})
    upload(app, separated.assign(x=separated.x * 1.5).to_csv(index=False).encode())
    assert "Final fit: Firth's method" in text(app)
    assert (app.toggle("firth").value, app.toggle("firth").disabled) == (True, True)
