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
        (1, {"Kind": "categories"}, {"categorical": ["age"], "numeric": [], "dates": []}),
    ],
)
def test_edits_become_settings(at, edit, changes):
    assert columns.edited(TABLE, SETTINGS, at, edit) == changes


def test_the_target_cannot_be_left_without_a_successor():
    with pytest.raises(UserError, match="churn"):
        columns.edited(TABLE, SETTINGS, 4, {"Role": "feature"})
