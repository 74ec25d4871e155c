"""Edits give the same fit as the same changes to the file, and leave the split alone."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.data.edits import MAX_EDITED_POINTS, merge_edits
from logreg.export.safe_csv import dataframe_to_csv
from logreg.views.data.columns import points_table
from logreg.views.summary import summary_as_json
from tests.tables import (
    CUSTOMER_FEATURES,
    coefficients,
    customers,
    experiment_on_bytes,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
    final_coefficients,
)


def cell_edits(line, **cells):
    """Return the edits that set these cells on a line. A negative line is an added point."""
    return [(str(line), name, str(value)) for name, value in cells.items()]


@pytest.mark.parametrize(("target", "outcome"), [("churn", "yes"), ("spend", 999.0)])
def test_the_final_fit_is_that_of_the_file_changed_in_the_same_way(target, outcome):
    table = customers()
    new = {"age": 90, "income": 100, "city": "Rome", target: outcome}
    moved = {"age": 21, "city": "Oslo"}
    if target == "spend":
        moved[target] = -5.0
    edited = experiment_on_customers(
        target, edits=[*cell_edits(-1, **new), *cell_edits(5, **moved), ("9", "", "")]
    )
    table.loc[3, list(moved)] = list(moved.values())
    table = pd.concat([table.drop(7), pd.DataFrame([new])])
    expected = experiment_on_table(
        table, target=target, features=CUSTOMER_FEATURES
    ).final_model.fit.model
    assert final_coefficients(edited) == pytest.approx(coefficients(expected))
    assert str(edited.data.dataset.edit_note).endswith(
        "1 point added, 1 point moved and 1 point erased."
    )
    exported = experiment_on_bytes(
        dataframe_to_csv(points_table(edited.data.dataset)).encode(), target=target
    )
    assert final_coefficients(exported) == pytest.approx(coefficients(expected))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.sets(st.integers(2, 60), max_size=8),
    st.sets(st.integers(2, 60), max_size=8),
    st.sampled_from([{}, {"count": "n"}, {"weight": "n"}, {"group": "g"}, {"time": "g"}]),
)
def test_other_rows_keep_their_side_of_the_split(erased, moved, roles):
    table = customers(120).assign(n=lambda rows: rows.index % 3 + 1, g=lambda rows: rows.index // 4)
    original = experiment_on_table(table, target="churn", features=CUSTOMER_FEATURES, **roles)
    edits = [*((str(line), "age", "50") for line in moved), *cell_edits(-1, churn="no", age=30)]
    edited = original.with_settings(edits=[*edits, *((str(line), "", "") for line in erased)])
    for before, after, new in zip(original.data.split, edited.data.split, ([-1], []), strict=True):
        assert list(after.lines) == [line for line in before.lines if line not in erased] + new
    assert summary_as_json(edited)["notes"][0].startswith("The data is edited: 1 point added")


def test_an_added_point_has_typical_values_and_is_unused_under_another_target():
    experiment = experiment_on_customers(edits=cell_edits(-1, age=30, churn="yes"))
    assert experiment.data.dataset.values[-1, 1] == customers().income.median()
    other = experiment.with_settings(target="spend").data.dataset
    assert len(other.y) == len(customers())
    assert "1 point set aside" in str(other.edit_note)


def test_a_point_that_is_added_and_erased_leaves_no_trace():
    earlier = tuple(cell_edits(-1, x=1, y=2))
    later = (("-1", "", ""), ("4", "x", "1"), ("4", "x", "2"))
    assert merge_edits(earlier, later) == (("4", "x", "2"),)


@pytest.mark.parametrize(
    "edits", [[("x", "a", "1")], [(str(line), "", "") for line in range(1, MAX_EDITED_POINTS + 2)]]
)
def test_bad_edits_are_refused(edits):
    with pytest.raises(UserError, match=r"edit|At most"):
        _ = experiment_on_customers(edits=edits).data.dataset


def test_an_empty_plane_is_fitted_once_it_has_both_classes():
    points = [*cell_edits(-1, x1=0, x2=0, y=0), *cell_edits(-2, x1=0.5, x2=0.1, y=0)]
    with pytest.raises(UserError, match="needs points of “1”"):
        _ = experiment_on_sample("draw", edits=points).training.run
    experiment = experiment_on_sample("draw", edits=[*points, *cell_edits(-3, x1=0.2, x2=0.9, y=1)])
    assert (experiment.evaluation.run_score.train, experiment.data.has_test_rows) == (1, False)


def test_two_points_make_a_line():
    edits = [*cell_edits(-1, x=0, y=1), *cell_edits(-2, x=0.5, y=0)]
    model = experiment_on_sample("draw", shape="empty_line", edits=edits).final_model.fit.model
    assert coefficients(model) == pytest.approx({"intercept": 1, "x": -2})
