import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.errors import UserError
from logreg.export.model_file import SavedModel, read_model, write_model
from logreg.export.predictions import predict_file
from logreg.limits import LOCAL
from logreg.settings import Settings
from tests.tables import customers, on_customers, on_table

# Written by the first release. It must open for good, so it is never written again.
VERSION_1 = (Path(__file__).parents[1] / "fixtures" / "model_version_1.json").read_bytes()
ROWS = b"age,income,city\n40,3500,Oslo\n"


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_a_loaded_model_predicts_identically(target):
    experiment = on_customers(target, degree=3, interactions=[("age", "city")], threshold_rule="f1")
    text = write_model(SavedModel.of(experiment))
    loaded, values = read_model(text.encode()), experiment.dataset.values
    assert np.array_equal(loaded.model.predict(values), experiment.final.model.predict(values))
    assert loaded.threshold == experiment.final_threshold
    assert write_model(loaded) == text


def test_the_file_does_not_grow_with_the_rows():
    sizes = [
        len(write_model(SavedModel.of(on_table(customers(rows), target="churn"))))
        for rows in (100, 3000)
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_version_1_still_opens_and_predicts_by_its_stated_coefficients():
    stated = json.loads(VERSION_1)["coefficients"]
    terms = {"intercept": 1, "age": 40, "income": 3500, "city=Oslo": 1, "age^2": 1600}
    terms |= {"age*income": 140_000, "income^2": 3500**2, "age*city=Oslo": 40}
    score = sum(stated[term] * value for term, value in terms.items())
    scored = predict_file(read_model(VERSION_1), ROWS, Settings(), LOCAL)
    assert scored.predictions[0, 0] == pytest.approx(1 / (1 + np.exp(-score)))


def changed(**changes):
    return json.dumps(json.loads(VERSION_1) | changes).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VERSION_1[:-40], "not valid JSON"),
        (b"\x80\x04pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"{}", "not a logreg model"),
        (changed(version=2), "newer logreg"),
        (changed(weights=[[1.0]]), "damaged"),
        (changed(weights=[[0.5]] * 10), "disagree"),
    ],
    ids=range(7),
)
def test_a_bad_file_gets_a_clear_message(data, cause):
    with pytest.raises(UserError, match=cause):
        read_model(data)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.randoms(),
    st.sampled_from([None, "x", -1, 0, 99, 1.5, 1e308, [], {}, [[]], True, float("nan")]),
)
def test_any_one_damaged_value_is_refused_or_harmless(random, junk):
    document = json.loads(VERSION_1)
    parent, key = document, random.choice(["target", "encoding", "encoding", *document])
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.9:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    parent[key] = junk
    try:
        scored = predict_file(read_model(json.dumps(document).encode()), ROWS, Settings(), LOCAL)
    except UserError:
        return
    expected = predict_file(read_model(VERSION_1), ROWS, Settings(), LOCAL).predictions
    assert scored.row_notes or scored.predictions == pytest.approx(expected)
