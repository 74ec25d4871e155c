"""The pages, without a browser. What the browser draws is tested in tests/browser."""

import gc
import weakref

import pandas as pd
import pytest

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
from tests.ui.helpers import (
    TABS,
    assert_no_exception,
    click,
    error_banners,
    open_app,
    page_text,
    sent_scene,
    session_of,
    settings_of,
    switch_page,
    upload,
)

CUSTOMERS = customers().drop(columns=["tier", "spend"]).to_csv(index=False).encode()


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
        app = open_app(page, tab=tab, **query)
        assert not error_banners(app)
        assert settings_of(app).tab == (tab or None)


@pytest.mark.parametrize("shape", ["empty", "empty_line"])
@pytest.mark.parametrize("page", TABS)
def test_an_empty_plane_asks_for_points_on_every_page(page, shape):
    app = open_app(page, sample="draw", shape=shape)
    expected = sent_scene(app)["readouts"]["status"] if page == "train" else error_banners(app)[0]
    assert "Nothing to learn yet" in expected


@pytest.mark.parametrize("page", TABS)
def test_every_page_says_that_the_data_is_edited(page):
    app = open_app(page)
    session_of(app).update_settings(edits=[("2", "", ""), ("-1", "admitted", "no")])
    assert "The data is edited: 1 point added and 1 point erased." in page_text(
        assert_no_exception(app.run())
    )
    if page != "train":  # there, the button is among the tools
        assert "edited" not in page_text(click(app, "Remove edits"))


def test_predict_can_use_the_run():
    app = open_app("predict", sample="food_spending", start="100,0", by_hand="1", use_run="1")
    assert "The run, set by hand, on 157 training rows" in page_text(app)
    assert "100.00" in page_text(app)


def test_the_train_page_opens_with_its_charts_and_baseline_comparison():
    sent = sent_scene(open_app())
    assert set(sent["figures"]) == {"scatter", "cost"}
    assert "scikit-learn" in sent["readouts"]["scores"]


def test_the_file_and_settings_survive_a_page_switch():
    app = upload(open_app(), CUSTOMERS)
    app.number_input("degree").set_value(2).run()
    app.selectbox("positive").set_value("no").run()
    assert_no_exception(switch_page(app, "explain").run())
    assert "“churn”, with “no” as the positive" in page_text(app)
    assert "age^2" in page_text(app)


def test_a_new_file_resets_columns_and_a_samples_own_settings_but_not_the_users():
    app = open_app(sample="breast_cancer", seed="3")
    upload(app, CUSTOMERS)
    assert (settings_of(app).target, settings_of(app).l2, settings_of(app).seed) == (None, None, 3)
    assert "churn" not in str(dict(app.query_params))


@pytest.mark.parametrize(
    "bad", [b"", b"\x89PNG\r\n\x1a\n" + bytes(300), b"x,y\n1,a\n2,b\n4,a\n"], ids=range(3)
)
def test_bad_input_gets_one_message_and_loses_no_settings(bad):
    app = upload(open_app(), CUSTOMERS)
    app.multiselect("features").set_value(["age"]).run()
    before = settings_of(app)
    assert len(error_banners(upload(app, bad, "bad.csv"))) == 1
    assert not error_banners(upload(app, CUSTOMERS))
    assert settings_of(app) == before


def test_nothing_of_an_upload_is_left_once_its_session_has_ended():
    app = upload(open_app(), CUSTOMERS)
    experiment = session_of(app).make_experiment()
    references = [
        weakref.ref(result)
        for result in (experiment.source, experiment.data.table, experiment.data.dataset)
    ]
    del experiment
    gc.disable()  # the server may not collect for a long time
    try:
        for page in ("explain", "predict", "evaluate", "train", "data"):
            assert_no_exception(switch_page(app, page).run())
        session_store.release_session(app.session_state.token, "")
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


def test_a_link_for_an_upload_asks_for_the_file_and_keeps_its_settings():
    app = open_app(upload="1", degree="2")
    assert "Upload the file" in page_text(app)
    assert settings_of(upload(app, CUSTOMERS)).degree == 2


def test_bad_values_in_a_link_fall_back_with_a_note():
    app = open_app(degree="999", target="nothing")
    assert "Degree must be" in page_text(app)
    assert "do not fit these columns or this task: target “nothing”" in page_text(app)
    assert not error_banners(app)


def test_a_solver_that_cannot_take_the_penalty_says_so_and_can_be_changed():
    app = open_app(solver="adam", l1="1")
    assert "cannot take an L1 penalty" in error_banners(app)[0]
    assert not error_banners(app.selectbox("solver").set_value("newton").run())


def test_taking_the_best_rate_pinning_and_restoring():
    app = click(open_app(tab="compare", learning_rate="0.01"), "Pin")
    session_of(app).update_settings(tab="rates")
    click(app.run(), "Take the best")
    assert settings_of(app).learning_rate > 1
    session_of(app).update_settings(tab="compare")
    click(app.run(), "Restore 1")
    assert settings_of(app).learning_rate == 0.01


def test_one_click_chooses_the_penalty():
    app = click(open_app("evaluate", tab="folds", sample="rings", degree="5"), "Choose λ")
    assert f"lowest at λ = {settings_of(app).l2:g}" in page_text(app)
    assert settings_of(app).l2 > 0


def test_an_interaction_can_be_added():
    assert "exam_1*exam_2" in page_text(click(open_app("explain"), "Add the interaction"))


def test_a_model_file_predicts_with_no_training_data():
    model = write_model(experiment_on_customers().prediction.saved_model).encode()
    app = upload(open_app("predict", upload="1", tab="rows"), model, "model.json", "A model")
    upload(app, b"city,age,income\nOslo,70,3000\nBern,20,3000\n", "new.csv", "Rows")
    assert "1 of 2 rows could not be scored" in page_text(app)
    assert not error_banners(app)


@pytest.mark.parametrize(
    ("table", "changes", "expected"),
    [
        (frequency_table(), {}, "counts as “Freq” cases"),
        (doses(), {}, "events out of “n”"),
        (visits(), {"target": "amount", "weight": "id"}, "weighted by “id”"),
        (villages().assign(day=range(600)), {"target": "y", "time": "day"}, "in order of time"),
        (pd.concat([customers(60)] * 3), {"target": "tier"}, "exact copies"),
    ],
)
def test_every_page_follows_the_roles(table, changes, expected):
    app = upload(open_app(), table.to_csv(index=False).encode())
    session_of(app).update_settings(**changes)
    for page, tabs in TABS.items():
        assert_no_exception(switch_page(app, page).run())
        for tab in tabs[: 1 if page == "train" else None]:
            session_of(app).update_settings(tab=tab or None)
            assert not error_banners(assert_no_exception(app.run()))
            assert page in ("predict", "export") or expected in page_text(app)


def test_an_error_offers_to_undo_its_cause_and_names_no_option():
    app = upload(open_app(), CUSTOMERS)
    (error,) = error_banners(app.number_input("test_size").set_value(0.001).run())
    assert "--" not in error
    assert not error_banners(click(app, "Undo the last change"))
    assert settings_of(app).test_size == 0.33
    (error,) = error_banners(upload(app, b"a,b\n"))
    assert "set the header row to 0. See the Data page." in error


def test_explain_shows_only_controls_that_are_true_of_its_fit():
    app = open_app("explain")
    assert {widget.key for widget in app.number_input}.isdisjoint({"seed", "test_size"})
    separated = pd.DataFrame({"x": range(20), "z": [0, 3, 1, 1] * 5, "y": [0] * 10 + [1] * 10})
    upload(app, separated.assign(x=separated.x * 1.5).to_csv(index=False).encode())
    assert "Final fit: Firth's method" in page_text(app)
    assert (app.toggle("firth").value, app.toggle("firth").disabled) == (True, True)
