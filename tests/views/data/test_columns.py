"""The column editor: what it says of each column, and what an edit in it changes."""

import pytest

from logreg.common.errors import UserError
from logreg.views.data import columns
from tests.tables import customers, experiment_on_table, frequency_table

EXPERIMENT = experiment_on_table(
    customers().drop(columns=["tier", "spend"]).rename_axis("id").reset_index()
)


def editor_table(experiment):
    data = experiment.data
    summaries = columns.summarise_columns(data.table)
    return columns.column_editor_table(data.table, data.roles, experiment.settings, summaries)


def changes_for_edit(experiment, column_index, edit):
    data = experiment.data
    return columns.changes_for_edit(data.table, data.roles, experiment.settings, column_index, edit)


def test_each_column_has_a_role_and_a_reason():
    lines = editor_table(EXPERIMENT)
    assert list(lines.Role) == ["left out", "feature", "feature", "feature", "target"]
    assert lines.Why[0]
    assert lines.Why[4] == "guessed"
    assert {sum(bars) for bars in lines.Distribution[1:]} == {300}


@pytest.mark.parametrize(
    ("column_index", "edit", "changes"),
    [
        (0, {"Role": "feature"}, {"features": ["id", "age", "income", "city"]}),
        (2, {"Role": "left out"}, {"features": ["age", "city"]}),
        (3, {"Role": "target"}, {"target": "city"}),
        (1, {"Kind": "categories"}, {"categorical": ["age"], "numeric": [], "dates": []}),
    ],
)
def test_edits_become_settings(column_index, edit, changes):
    assert changes_for_edit(EXPERIMENT, column_index, edit) == changes


def test_each_column_has_its_range_and_mean_or_its_levels():
    lines = editor_table(EXPERIMENT)
    assert lines.Values[1] == f"18 to 79, mean {customers().age.mean():.1f}"
    assert lines.Values[3] == "3 levels"


def test_counted_rows_are_described_as_if_repeated():
    table = frequency_table().assign(
        age=range(20, 80, 5), Freq=lambda rows: rows.Freq.where(rows.index > 0, 0)
    )
    repeated = table.loc[table.index.repeat(table.Freq)]
    summaries = columns.summarise_columns(experiment_on_table(table).data.table, "Freq")
    assert summaries[4].description == f"25 to 75, mean {repeated.age.mean():.1f}"
    assert summaries[2].histogram == list(repeated.ill.value_counts().sort_index())
    assert summaries[3].description == f"0 to 75, mean {table.Freq.mean():.1f}"


@pytest.mark.parametrize("role", columns.ROLE_LABELS.values())
def test_a_guessed_count_can_take_any_other_role(role):
    before = experiment_on_table(
        frequency_table().assign(Freq=lambda rows: rows.Freq + 1), features=["arm"]
    )
    changes = changes_for_edit(before, 3, {"Role": role})
    after = before.with_settings(**changes)
    lines = editor_table(after)
    assert lines.Role[3] == role


def test_the_target_cannot_become_a_feature_until_there_is_another_target():
    with pytest.raises(UserError, match="churn"):
        changes_for_edit(EXPERIMENT, 4, {"Role": "feature"})


def test_a_count_that_became_a_feature_can_be_left_out():
    before = experiment_on_table(frequency_table(), features=["arm", "Freq"])
    changes = changes_for_edit(before, 3, {"Role": "left out"})
    after = before.with_settings(**changes).data.roles
    assert (after.row_roles, after.features) == ({}, ["arm"])


def test_rewording_a_role_changes_only_its_label(monkeypatch):
    monkeypatch.setitem(columns.ROLE_LABELS, columns.TARGET, "outcome")
    assert editor_table(EXPERIMENT).Role[4] == "outcome"
    assert changes_for_edit(EXPERIMENT, 3, {"Role": "outcome"}) == {"target": "city"}
