"""The family of model, its exposure and its order of levels can be changed from the page."""

import pytest

from logreg.views.data.columns import EditorColumn, changes_for_edit
from tests.data.guess.test_families import LEVELS, claims, ratings, with_stray_level
from tests.tables import experiment_on_table
from tests.ui.helpers import click, error_banners, open_app, session_of, settings_of, upload


def open_table(table, **settings):
    """Return the Data page for a table, with its last column as the target."""
    app = upload(open_app("data"), table.to_csv(index=False).encode())
    session_of(app).update_settings(target=table.columns[-1], **settings)
    return app.run()


def has_order_control(app):
    return any(button.label == "Reverse" for button in app.button)


def test_levels_are_moved_and_reversed():
    app = open_table(ratings())
    app.button(key="order-Down-0").click().run()
    assert settings_of(app).order == ("Fair", "Poor", "Good", "Very good")
    assert settings_of(click(app, "Reverse")).order == ("Very good", "Good", "Poor", "Fair")


def test_the_order_can_be_set_while_its_lack_is_an_error():
    app = open_table(with_stray_level(), task="ordinal")
    assert error_banners(app)
    click(app, "Keep this order")
    assert (settings_of(app).order, error_banners(app)) == ((*LEVELS, "Don't know"), [])


@pytest.mark.parametrize("change", [{"task": "multinomial"}, {"target": "x"}])
def test_another_task_or_target_leaves_no_order_behind(change):
    app = open_table(ratings(), order=LEVELS)
    assert has_order_control(app)
    session_of(app).update_settings(**change)
    assert not error_banners(app.run())
    assert not has_order_control(app)


@pytest.mark.parametrize("change", [{"task": "linear"}, {"target": "area"}, {"target": "holders"}])
def test_another_task_or_target_leaves_no_exposure_behind(change):
    app = open_table(claims(), exposure="holders", tab="charts")
    session_of(app).update_settings(**change)
    assert not error_banners(app.run())
    assert session_of(app).make_experiment().without_invalid_settings().settings.exposure is None


@pytest.mark.parametrize(
    ("table", "task", "choice"),
    [
        (ratings(), "ordinal", {"order": LEVELS[::-1]}),
        (claims(), "poisson", {"exposure": "holders"}),
    ],
)
def test_an_order_or_an_exposure_returns_with_its_task(table, task, choice):
    app = open_table(table, **choice)
    for chosen_task in ("logistic", task):
        session_of(app).update_settings(task=chosen_task)
        app.run()
    assert not error_banners(app)
    assert settings_of(app).values_of(choice) == choice


def test_the_exposure_is_chosen_beside_the_task():
    table = claims().assign(months=lambda table: table.index % 12 + 1)
    app = open_table(table[["x", "months", "holders", "claims"]], features=["x", "months"])
    (control,) = (box for box in app.selectbox if box.label == "Exposure")
    assert control.value == "holders"
    settings = settings_of(control.select("months").run())
    assert (settings.exposure, settings.features) == ("months", ("x",))


@pytest.mark.parametrize(("role", "features"), [("feature", 3), ("left out", 2)])
def test_a_guessed_exposure_takes_another_role_and_the_task_stays(role, features):
    experiment = experiment_on_table(claims(), task="poisson")
    data = experiment.data
    edit = {EditorColumn.ROLE: role}
    changes = changes_for_edit(data.table, data.roles, experiment.settings, 2, edit)
    edited = experiment.with_settings(**changes)
    assert (edited.settings.task, edited.data.roles.row_roles) == ("poisson", {})
    assert len(edited.data.roles.features) == features
