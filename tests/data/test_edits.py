"""Edits give what the same changes to the file would, but for the split, which they leave alone."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.data.edits import MAX_EDITED_POINTS, merge_edits
from logreg.data.synthetic import generate_synthetic_csv
from logreg.export.safe_csv import dataframe_to_csv
from logreg.settings import SPECS, ShapeSettings
from logreg.views.data.columns import points_table
from logreg.views.summary import summary_as_json
from tests.tables import (
    coefficients,
    customers,
    experiment_on_bytes,
    experiment_on_customers,
    experiment_on_sample,
    experiment_on_table,
)

FEATURES = ("age", "income", "city")
SUMS = [165.154, 214.978, 183.213, 182.553, 180.589, 122.442, 131.294]


def added(line, **cells):
    return [(str(line), name, str(value)) for name, value in cells.items()]


@pytest.mark.parametrize(("target", "outcome"), [("churn", "yes"), ("spend", 999.0)])
def test_the_final_fit_is_that_of_the_file_changed_in_the_same_way(target, outcome):
    table, new = customers(), {"age": 90, "income": 100, "city": "Rome", target: outcome}
    moved = {"age": 21, "city": "Oslo"} | ({target: -5.0} if target == "spend" else {})
    edited = experiment_on_customers(
        target, edits=[*added(-1, **new), *added(5, **moved), ("9", "", "")]
    )
    table.loc[3, list(moved)] = list(moved.values())
    table = pd.concat([table.drop(7), pd.DataFrame([new])])
    expected = experiment_on_table(table, target=target, features=FEATURES).final_model.fit.model
    assert coefficients(edited.final_model.fit.model) == pytest.approx(coefficients(expected))
    assert edited.data.dataset.edit_note.endswith(
        "1 point added, 1 point moved and 1 point erased."
    )
    again = experiment_on_bytes(
        dataframe_to_csv(points_table(edited.data.dataset)).encode(), target=target
    )
    assert coefficients(again.final_model.fit.model) == pytest.approx(coefficients(expected))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.sets(st.integers(2, 60), max_size=8),
    st.sets(st.integers(2, 60), max_size=8),
    st.sampled_from([{}, {"count": "n"}, {"weight": "n"}, {"group": "g"}, {"time": "g"}]),
)
def test_other_rows_keep_their_side_of_the_split(erased, moved, roles):
    table = customers(120).assign(n=lambda t: t.index % 3 + 1, g=lambda t: t.index // 4)
    file = experiment_on_table(table, target="churn", features=FEATURES, **roles)
    edits = [*((str(line), "age", "50") for line in moved), *added(-1, churn="no", age=30)]
    edited = file.with_settings(edits=[*edits, *((str(line), "", "") for line in erased)])
    for before, after, new in zip(file.data.split, edited.data.split, ([-1], []), strict=True):
        assert list(after.lines) == [line for line in before.lines if line not in erased] + new
    assert summary_as_json(edited)["notes"][0].startswith("The data is edited: 1 point added")


def test_an_added_point_is_typical_elsewhere_and_waits_while_another_column_is_the_target():
    experiment = experiment_on_customers(edits=added(-1, age=30, churn="yes"))
    assert experiment.data.dataset.values[-1, 1] == customers().income.median()
    other = experiment.with_settings(target="spend").data.dataset
    assert len(other.y) == len(customers())
    assert "1 point set aside" in other.edit_note


def test_a_point_that_is_added_and_erased_leaves_no_trace():
    assert merge_edits(
        tuple(added(-1, x=1, y=2)), (("-1", "", ""), ("4", "x", "1"), ("4", "x", "2"))
    ) == (("4", "x", "2"),)


@pytest.mark.parametrize(
    "edits", [[("x", "a", "1")], [(str(line), "", "") for line in range(1, MAX_EDITED_POINTS + 2)]]
)
def test_bad_edits_are_refused(edits):
    with pytest.raises(UserError, match=r"edit|At most"):
        _ = experiment_on_customers(edits=edits).data.dataset


def test_an_empty_plane_is_fitted_once_it_has_both_classes():
    points = [*added(-1, x1=0, x2=0, y=0), *added(-2, x1=0.5, x2=0.1, y=0)]
    with pytest.raises(UserError, match="needs points of “1”"):
        _ = experiment_on_sample("draw", edits=points).training.run
    experiment = experiment_on_sample("draw", edits=[*points, *added(-3, x1=0.2, x2=0.9, y=1)])
    assert (experiment.evaluation.run_score.train, experiment.data.has_test_rows) == (1, False)


def test_two_points_make_a_line():
    edits = [*added(-1, x=0, y=1), *added(-2, x=0.5, y=0)]
    model = experiment_on_sample("draw", shape="empty_line", edits=edits).final_model.fit.model
    assert coefficients(model) == pytest.approx({"intercept": 1, "x": -2})


@pytest.mark.parametrize(
    ("shape", "degree"), [("blobs", 1), ("xor", 2), ("rings", 2), ("moons", 3), ("spiral", 7)]
)
def test_a_shape_has_its_size_and_balance_and_needs_its_degree(shape, degree):
    experiment = experiment_on_sample(
        "draw", shape=shape, size=200, noise=0, balance=0.3, solver="newton"
    )
    assert (len(experiment.data.dataset.y), experiment.data.dataset.y.sum()) == (200, 60)
    assert experiment.with_settings(degree=degree).evaluation.run_score.train == 1
    assert degree == 1 or experiment.evaluation.run_score.train < 0.95


def test_made_up_rows_never_change():
    """Links and projects hold only the settings."""
    shapes = [each for each in SPECS["shape"].choices if "empty" not in each]
    tables = (
        pd.read_csv(io.BytesIO(generate_synthetic_csv(ShapeSettings(each)).data)) for each in shapes
    )
    assert [np.abs(each.to_numpy()).sum() for each in tables] == pytest.approx(SUMS, abs=0.01)


@pytest.mark.parametrize("roles", [{}, {"count": "n"}])
def test_fewer_training_rows_leave_the_test_rows_alone(roles):
    file = experiment_on_table(customers().assign(n=7), target="churn", features=FEATURES, **roles)
    few, more = (file.with_settings(train_rows=size).data.split for size in (20, 50))
    assert (few[0].cases.case_count, more[0].cases.case_count) == (20, 50)
    assert np.array_equal(few[1].lines, file.data.split[1].lines)
    assert set(few[0].lines) <= set((file.data.split if roles else more)[0].lines)
