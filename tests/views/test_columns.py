import pytest

from logreg.errors import UserError
from logreg.views import columns
from tests.tables import customers, on_table

EXPERIMENT = on_table(customers().drop(columns=["tier", "spend"]).rename_axis("id").reset_index())
TABLE, SETTINGS = EXPERIMENT.table, EXPERIMENT.settings


def test_each_column_has_a_role_and_a_reason():
    lines = columns.column_lines(TABLE, SETTINGS, columns.profiles(TABLE))
    assert list(lines.Role) == ["left out", "feature", "feature", "feature", "target"]
    assert (bool(lines.Why[0]), lines.Why[4]) == (True, "guessed")
    assert {sum(bars) for bars in lines.Distribution[1:]} == {300}


@pytest.mark.parametrize(
    ("at", "edit", "changes"),
    [
        (0, {"Role": "feature"}, {"features": ["id", "age", "income", "city"]}),
        (2, {"Role": "left out"}, {"features": ["age", "city"]}),
        (3, {"Role": "target"}, {"target": "city"}),
        (1, {"Kind": "categories"}, {"categorical": ["age"]}),
    ],
)
def test_edits_become_settings(at, edit, changes):
    assert columns.edited(TABLE, SETTINGS, at, edit) == changes


@pytest.mark.parametrize(("at", "edit"), [(4, {"Role": "feature"}), (3, {"Kind": "number"})])
def test_an_impossible_edit_is_explained(at, edit):
    with pytest.raises(UserError, match=TABLE.names[at]):
        columns.edited(TABLE, SETTINGS, at, edit)
