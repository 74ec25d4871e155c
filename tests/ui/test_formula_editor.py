"""A user adds, edits and removes derived columns, filters, splines and pinned models."""

import numpy as np
import pytest

from logreg.common.source import Source
from logreg.model.file import write_model
from logreg.session.project import MODEL, PAGES
from logreg.session.project import ROWS as ROWS_TO_PREDICT
from tests.tables import nonlinear_table
from tests.ui.helpers import (
    assert_no_exception,
    click,
    error_banners,
    open_app,
    page_text,
    session_of,
    settings_of,
    switch_page,
    upload,
)

ROWS = (
    nonlinear_table()
    .assign(income=lambda rows: (rows.x * 500 + 3000).round())
    .drop(columns="x")[["age", "income", "city", "y"]]
)


def open_editor(**chosen):
    """Upload `ROWS`, apply these settings, and return the app on the formula editor's tab."""
    app = upload(open_app("data"), ROWS.to_csv(index=False).encode())
    session_of(app).update_settings(tab="formulas", **chosen)
    return assert_no_exception(app.run())


def find_widget(elements, label):
    """Return the first of these widgets whose label starts with `label`."""
    return next(element for element in elements if element.label.startswith(label))


def labels_of(elements):
    return [element.label for element in elements]


def apply_recipe(app, column, recipe, levels=()):
    """Choose a column and some of its levels, and click the button of a ready-made formula."""
    assert_no_exception(find_widget(app.selectbox, "Start from a column").set_value(column).run())
    if levels:
        assert_no_exception(find_widget(app.multiselect, "Its levels").set_value(levels).run())
    return click(app, recipe)


def type_formula(app, formula, name=""):
    """Type in the editor's text boxes. The next click sends the text."""
    find_widget(app.text_input, "Formula").set_value(formula)
    if name:
        find_widget(app.text_input, "Name").set_value(name)
    return app


def feature_names(app):
    """Return the names of the features that the model now uses."""
    return session_of(app).make_experiment().without_invalid_settings().data.roles.features


def go_to(app, page, tab=None):
    """Open a tab of another page."""
    assert_no_exception(switch_page(app, page).run())
    session_of(app).update_settings(tab=tab)
    return assert_no_exception(app.run())


@pytest.mark.parametrize("chosen", [{}, {"features": ["income", "age", "city"]}])
def test_a_logarithm_takes_its_sources_place_until_it_is_removed(chosen):
    app = click(apply_recipe(open_editor(**chosen), "income", "Logarithm"), "Add as a feature")
    assert settings_of(app).derive == (("log_income", "log(income)"),)
    assert sorted(feature_names(app)) == ["age", "city", "log_income"]
    session_of(app).update_settings(splines=["log_income"], interactions=[("age", "log_income")])
    app = click(assert_no_exception(app.run()), "Remove")
    assert sorted(feature_names(app)) == ["age", "city", "income"]
    assert "Set aside" not in page_text(app)


def test_levels_are_merged_and_kept_from_the_menu():
    app = click(
        apply_recipe(open_editor(), "city", "Merged levels", ["Lyon", "Rome"]), "Add as a feature"
    )
    assert session_of(app).make_experiment().data.table.column("city_merged").levels == (
        "Lyon or Rome",
        "Oslo",
    )
    app = click(apply_recipe(app, "city", "One of these", ["Oslo", "Rome"]), "Keep only")
    app = click(type_formula(app, "age > 30"), "Keep only")
    expected_text = f"leaves out {((ROWS.city == 'Lyon') | (ROWS.age <= 30)).sum()} of 500 rows"
    for page in PAGES:
        assert expected_text in page_text(go_to(app, page))


def test_a_cut_off_is_offered_and_its_source_leaves_chosen_features_while_it_is_the_target():
    app = open_editor(features=["age", "income"])
    session_of(app).update_settings(target="income")
    session_of(app).shown_target = "income"
    session_of(app).update_settings(task="logistic")
    find_widget(assert_no_exception(app.run()).number_input, "Cut-off").set_value(32005.0)
    assert "would leave one class" in page_text(click(app, "Use this cut-off"))
    assert not settings_of(app).derive
    find_widget(app.number_input, "Cut-off").set_value(3200.0)
    app = click(app, "Use this cut-off")
    assert (settings_of(app).derive, feature_names(app)) == (
        (("high_income", "income >= 3200"),),
        ["age"],
    )
    assert not error_banners(app)
    session_of(app).update_settings(target="y")
    assert feature_names(assert_no_exception(app.run())) == ["age", "income"]


def test_a_mistake_changes_nothing_and_a_column_in_use_stays():
    app = click(type_formula(open_editor(), "log(incom)", "size"), "Add as a feature")
    assert "Did you mean “income”?" in error_banners(app)[0]
    assert not settings_of(app).derive
    app = click(type_formula(app, "log(income)"), "Add as a feature")
    app = click(type_formula(app, "size"), "Keep only")
    assert "must be a test" in page_text(app)
    app = click(type_formula(app, "size > 7.9"), "Keep only")
    assert find_widget(app.button, "Remove").disabled
    app = click(type_formula(click(app, "Edit"), "log10(income) + 5"), "Save the change")
    assert settings_of(app).derive == (("size", "log10(income) + 5"),)


def test_a_wrong_formula_in_a_link_is_pointed_at_and_can_be_removed():
    app = open_app("data", sample="exams", derive=["z", "exam_1.__class__"])
    assert "At character 7" in error_banners(app)[0]
    assert not error_banners(click(app, "Remove"))


def test_the_what_if_form_asks_for_the_original_columns():
    derive = [("size", "log(income)"), ("unknown", "is_missing(age) or age > 70")]
    app = go_to(open_editor(derive=derive, features=["size", "unknown"]), "predict")
    assert labels_of(app.main.number_input) == ["income", "age"]
    old = page_text(assert_no_exception(find_widget(app.number_input, "age").set_value(75.0).run()))
    assert (
        page_text(assert_no_exception(find_widget(app.checkbox, "age is missing").check().run()))
        == old
    )
    assert_no_exception(find_widget(app.number_input, "income").set_value(-1.0).run())
    assert "“size” is missing, not defined" in error_banners(app)[0]
    assert "Undo the last change" not in labels_of(app.button)
    session_of(app).update_settings(fill=True)
    filling = np.log(ROWS.income).median()
    assert f"“size” is missing or not defined, and is filled with {filling:g}" in page_text(
        app.run()
    )


def test_a_source_comes_back_when_its_formula_is_given_another():
    app = click(apply_recipe(open_editor(), "income", "Logarithm"), "Add as a feature")
    app = click(type_formula(click(app, "Edit"), "log(age)"), "Save the change")
    assert feature_names(app) == ["age", "income", "city", "log_income"]


def test_the_targets_source_is_not_offered_as_the_rows_identifier():
    app = open_editor(derive=[("size", "log(age)")], target="size")
    session_of(app).set_file(ROWS_TO_PREDICT, Source("new.csv", ROWS.to_csv(index=False).encode()))
    labels = labels_of(go_to(app, "predict", "rows").button)
    assert any("new" in label for label in labels)
    assert not any(label.startswith("Only") for label in labels)


def test_a_nonlinearity_is_mended_in_one_click_and_the_models_are_compared():
    app = click(go_to(open_editor(), "explain", "models"), "Pin this model")
    app = click(go_to(app, "explain", "curves"), "Give it a spline")
    assert settings_of(app).splines == ("age",)
    assert_no_exception(find_widget(app.main.text_input, "Compare these").set_value("old").run())
    assert "“old” is not a number" in page_text(app)
    assert_no_exception(find_widget(app.main.text_input, "Compare these").set_value("45, 70").run())
    shown_text = page_text(go_to(app, "explain", "models"))
    assert "Current against Model 1" in shown_text
    assert "age=70 against 45" in shown_text
    session_of(app).update_settings(derive=[("size", "log(income)")], where="size > 7")
    app = click(assert_no_exception(app.run()), "Restore 1")
    assert (settings_of(app).splines, feature_names(app)) == ((), ["age", "income", "city"])
    assert (len(settings_of(app).derive), settings_of(app).where) == (1, "size > 7")
    assert find_widget(app.button, "This is model 1").disabled
    assert settings_of(click(app, "Undo")).splines


def test_a_pin_follows_its_targets_formula_when_it_is_restored_too():
    size, old = ("size", "log(income)"), ("old", "age >= 40")
    app = open_editor(derive=[size, old], target="old", features=["size"])
    app = click(go_to(app, "explain", "models"), "Pin this model")
    session_of(app).update_settings(derive=[size, ("months", "12 * age"), ("old", "months >= 720")])
    assert find_widget(assert_no_exception(app.run()).button, "This is model 1").disabled
    session_of(app).update_settings(features=["size", "city"])
    app = click(assert_no_exception(app.run()), "Restore 1")
    assert feature_names(app) == ["size"]
    assert session_of(app).make_experiment().data.dataset.y.sum() == (ROWS.age >= 60).sum()
    assert find_widget(app.button, "This is model 1").disabled
    assert not session_of(click(app, "Remove 1")).project.pinned_models


def test_restoring_another_targets_pin_brings_back_its_features_alone():
    app = click(
        go_to(open_editor(target="y", features=["age"]), "explain", "models"), "Pin this model"
    )
    session_of(app).update_settings(features=["age", "income"])
    session_of(assert_no_exception(app.run())).update_settings(
        derive=[("high", "income >= 3200")], target="high"
    )
    assert feature_names(click(assert_no_exception(app.run()), "Restore 1")) == ["age"]


def test_a_pin_for_another_target_keeps_an_edit_to_its_formula():
    app = open_editor(derive=[("old", "age >= 40")], target="old", features=["income"])
    app = click(go_to(app, "explain", "models"), "Pin this model")
    session_of(app).update_settings(derive=[("old", "age < 40")])
    session_of(assert_no_exception(app.run())).update_settings(target="y")
    app = click(assert_no_exception(app.run()), "Restore 1")
    assert session_of(app).make_experiment().data.dataset.y.sum() == (ROWS.age < 40).sum()


def test_a_chosen_feature_leaves_when_the_targets_formula_takes_it():
    high = [("high", "income >= 3200")]
    app = open_editor(features=["age", "city", "income"], derive=high, target="high")
    app = click(type_formula(click(app, "Edit"), "income >= 3200 and age > 50"), "Save the change")
    assert feature_names(app) == ["city", "income"]  # the last was chosen though it was tied


def test_a_pin_whose_feature_the_target_has_since_taken_is_not_compared():
    size = ("size", "log(part)")
    derive = [("part", "income / 1000"), size, ("old", "age >= 40")]
    app = open_editor(derive=derive, target="old", features=["size"])
    app = click(go_to(app, "explain", "models"), "Pin this model")
    session_of(app).update_settings(derive=[("part", "12 * age"), size, ("old", "part >= 720")])
    session_of(app).update_settings(features=["city"])
    assert "not compared here: 1" in page_text(assert_no_exception(app.run()))


def test_a_pin_reads_its_targets_source_as_it_is_now_read():
    rows = ROWS.assign(day=20190615 + ROWS.index % 4 * 10_000)
    app = upload(open_app("data"), rows.to_csv(index=False).encode())
    session_of(app).update_settings(numeric=["day"], derive=[("late", "day > 20210000")])
    session_of(app).update_settings(target="late", features=["age"])
    app = click(go_to(app, "explain", "models"), "Pin this model")
    session_of(app).update_settings(
        numeric=[], dates=["day"], derive=[("late", "year(day) >= 2021")]
    )
    session_of(app).update_settings(features=["age", "city"])
    assert "Current against Model 1" in page_text(assert_no_exception(app.run()))
    assert not error_banners(click(app, "Restore 1"))


@pytest.mark.parametrize(("where", "offers"), [("income > 3200", 1), ("age > 200", 0)])
def test_a_cut_off_is_offered_for_the_rows_that_are_kept(where, offers):
    app = open_editor(target="income", where=where)
    session_of(app).update_settings(task="logistic")
    cuts = [
        field.value
        for field in assert_no_exception(app.run()).number_input
        if field.label == "Cut-off"
    ]
    assert [cut > 3200 for cut in cuts] == [True] * offers


def test_a_menus_button_for_a_column_that_has_gone_does_nothing():
    app = open_editor(derive=[("size", "log(income)")])
    assert_no_exception(find_widget(app.selectbox, "Start from a column").set_value("size").run())
    session_of(app).update_settings(derive=[])
    assert not session_of(click(app, "Logarithm")).browser.draft.formula


def test_the_offer_of_a_cut_off_hides_no_other_error():
    app = go_to(open_editor(target="income"), "predict", "rows")
    model = write_model(session_of(app).make_experiment().prediction.saved_model).encode()
    session_of(app).set_file(MODEL, Source("model.json", model))
    session_of(app).set_file(ROWS_TO_PREDICT, Source("few.csv", b"age\n40\n"))
    session_of(app).update_settings(task="logistic")
    assert "Use this cut-off" in labels_of(assert_no_exception(app.run()).button)
    assert "The model needs" in error_banners(app)[0]
