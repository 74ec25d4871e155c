import pytest

from logreg.common.errors import UserError
from logreg.views.data import columns
from tests.tables import customers, experiment_on_table, frequency_table

EXPERIMENT = experiment_on_table(
    customers().drop(columns=["tier", "spend"]).rename_axis("id").reset_index()
)
TABLE, SETTINGS = EXPERIMENT.data.table, EXPERIMENT.settings


def test_each_column_has_a_role_and_a_reason():
    lines = columns.column_editor_table(
        TABLE, EXPERIMENT.data.roles, SETTINGS, columns.summarise_columns(TABLE)
    )
    assert list(lines.Role) == ["left out", "feature", "feature", "feature", "target"]
    assert (bool(lines.Why[0]), lines.Why[4]) == (True, "guessed")
    assert {sum(bars) for bars in lines.Distribution[1:]} == {300}


@pytest.mark.parametrize(
    ("at", "edit", "changes"),
    [
        (0, {"Role": "feature"}, {"features": ["id", "age", "income", "city"]}),
        (2, {"Role": "left out"}, {"features": ["age", "city"]}),
        (3, {"Role": "target"}, {"target": "city"}),
        (1, {"Kind": "categories"}, {"categorical": ["age"], "numeric": [], "dates": []}),
    ],
)
def test_edits_become_settings(at, edit, changes):
    assert columns.changes_for_edit(TABLE, EXPERIMENT.data.roles, SETTINGS, at, edit) == changes


def test_each_column_has_its_range_and_mean_or_its_levels():
    lines = columns.column_editor_table(
        TABLE, EXPERIMENT.data.roles, SETTINGS, columns.summarise_columns(TABLE)
    )
    assert lines.Values[1] == f"18 to 79, mean {customers().age.mean():.1f}"
    assert lines.Values[3] == "3 levels"


def test_counted_rows_are_described_as_if_repeated():
    table = frequency_table().assign(age=range(20, 80, 5), Freq=lambda t: t.Freq * (t.index > 0))
    repeated = table.loc[table.index.repeat(table.Freq)]
    found = columns.summarise_columns(experiment_on_table(table).data.table, "Freq")
    assert found[4].description == f"25 to 75, mean {repeated.age.mean():.1f}"
    assert found[2].histogram == list(repeated.ill.value_counts().sort_index())
    assert found[3].description == f"0 to 75, mean {table.Freq.mean():.1f}"


@pytest.mark.parametrize("role", columns.ROLES)
def test_a_guessed_count_can_take_any_other_role(role):
    before = experiment_on_table(
        frequency_table().assign(Freq=lambda t: t.Freq + 1), features=["arm"]
    )
    edit = columns.changes_for_edit(
        before.data.table, before.data.roles, before.settings, 3, {"Role": role}
    )
    after = before.with_settings(**edit)
    lines = columns.column_editor_table(
        after.data.table,
        after.data.roles,
        after.settings,
        columns.summarise_columns(after.data.table),
    )
    assert lines.Role[3] == role


def test_the_target_cannot_be_left_without_a_successor():
    with pytest.raises(UserError, match="churn"):
        columns.changes_for_edit(TABLE, EXPERIMENT.data.roles, SETTINGS, 4, {"Role": "feature"})


def test_a_count_that_became_a_feature_can_be_left_out():
    before = experiment_on_table(frequency_table(), features=["arm", "Freq"])
    edit = columns.changes_for_edit(
        before.data.table, before.data.roles, before.settings, 3, {"Role": "left out"}
    )
    after = before.with_settings(**edit).data.roles
    assert (after.row_roles, after.features) == ({}, ["arm"])
