import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.common.errors import UserError
from logreg.model.file import read_model, write_model
from tests.reading.helpers import Shown, xlsx
from tests.tables import (
    customers,
    experiment_on_customers,
    experiment_on_table,
    prediction_rows,
    score_file,
)

# Each version must open for good, so these files are never written again.
FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = (FIXTURES / "model_version_1.json").read_bytes()
VERSION_3 = (FIXTURES / "model_version_3.json").read_bytes()
WITH_POWERS = write_model(experiment_on_customers(degree=2).prediction.saved_model).encode()
ROWS = b"age,income,city\n40,3500,Oslo\n"


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_a_loaded_model_predicts_identically(target):
    experiment = experiment_on_customers(
        target, degree=3, interactions=[("age", "city")], threshold_rule="f1"
    )
    text = write_model(experiment.prediction.saved_model)
    loaded, values = read_model(text.encode()), experiment.data.dataset.values
    assert np.array_equal(
        loaded.model.predict(values), experiment.final_model.fit.model.predict(values)
    )
    assert loaded.threshold == experiment.final_model.threshold
    assert loaded.column_formats == experiment.prediction.saved_model.column_formats
    assert write_model(loaded) == text


def test_the_file_does_not_grow_with_the_rows():
    sizes = [
        len(
            write_model(experiment_on_table(customers(rows), target="churn").prediction.saved_model)
        )
        for rows in (100, 3000)
    ]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_version_1_still_opens_and_predicts_by_its_stated_coefficients():
    stated = json.loads(VERSION_1)["coefficients"]
    terms = {"intercept": 1, "age": 40, "income": 3500, "city=Oslo": 1, "age^2": 1600}
    terms |= {"age*income": 140_000, "income^2": 3500**2, "age*city=Oslo": 40}
    score = sum(stated[term] * value for term, value in terms.items())
    assert float(prediction_rows(ROWS, read_model(VERSION_1))[1][-2]) == pytest.approx(
        1 / (1 + np.exp(-score))
    )


@pytest.mark.parametrize(
    "rows",
    [
        "age;income;city\n40 years;3.500;OSLO\n41 years;0,5;Rome\n",
        xlsx([["age", "income", "city"], [Shown(40, "0%", ""), 3500, "Oslo"]]),
    ],
    ids=["guessed marks and units", "stored value of a percentage"],
)
def test_version_1_reads_cells_as_it_did(rows):
    saved = read_model(VERSION_1)
    assert prediction_rows(rows, saved)[1][-2] == prediction_rows(ROWS, saved)[1][-2]


def test_version_2_still_opens_and_reads_rows_by_its_schema():
    data = (FIXTURES / "model_version_2.json").read_bytes()
    stated = json.loads(data)["coefficients"]
    terms = {"intercept": 1, "rate": 40, "size": 61.5, "visit": 18_720, "smoker=Yes": 1}
    score = sum(stated[term] * value for term, value in terms.items())
    rows = "rate;size;visit;smoker\n40%;61,500 kg;03/04/2021;Y\n40%;-999;03/04/2021;Y\n"
    _, first, second = prediction_rows(rows, read_model(data))
    assert float(first[-2]) == pytest.approx(1 / (1 + np.exp(-score)))
    assert "“size” is missing" in second[-1]


def test_version_3_still_opens_with_its_formulas_and_its_spline():
    document = json.loads(VERSION_3)
    first, second, third, last = document["encoding"]["features"][0]["knots"]

    def bend(knot):
        own, before, after = (max(70 - each, 0) ** 3 for each in (knot, third, last))
        tail = (after * (third - knot) - before * (last - knot)) / (last - third)
        return (own + tail) / (last - first) ** 2

    terms = {"intercept": 1, "age": 70, "age'": bend(first), "age''": bend(second)}
    terms |= {"size": np.log(3500), "north": 1}
    score = sum(document["coefficients"][term] * value for term, value in terms.items())
    found = prediction_rows("age,income,city\n70,3500,Oslo\n", read_model(VERSION_3))[1][-2]
    assert float(found) == pytest.approx(1 / (1 + np.exp(-score)))


def changed(**changes):
    return json.dumps(json.loads(VERSION_1) | changes).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VERSION_1[:-40], "not valid JSON"),
        (b"\x80\x04pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"{}", "not a logreg model"),
        (changed(version=4), "newer logreg"),
        (changed(weights=[[1.0]]), "damaged"),
        (changed(weights=[[0.5]] * 10), "disagree"),
    ],
    ids=range(7),
)
def test_a_bad_file_gets_a_clear_message(data, cause):
    with pytest.raises(UserError, match=cause):
        read_model(data)


@settings(derandomize=True, deadline=None, max_examples=450)
@given(
    st.sampled_from([VERSION_1, WITH_POWERS, VERSION_3]),
    st.randoms(),
    st.sampled_from([None, "x", -1, 0, 99, 1.5, 1e308, [], {}, [[]], True, float("nan")]),
)
def test_any_one_damaged_value_is_refused_or_harmless(whole, random, junk):
    document = json.loads(whole)
    parent, key = document, random.choice(["target", "encoding", "encoding", *document])
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.9:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    parent[key] = junk
    try:
        *_, probability, note = prediction_rows(ROWS, read_model(json.dumps(document).encode()))[1]
    except UserError:
        return
    assert note or float(probability) == pytest.approx(
        float(prediction_rows(ROWS, read_model(whole))[1][-2])
    )


def test_version_1_of_one_class_against_the_rest_is_not_judged_on_that_class_alone():
    rows = customers().to_csv(index=False)
    assert "300 rows" in score_file(rows, read_model(VERSION_1)).prediction_metrics.introduction
    assert (
        score_file(rows, read_model(VERSION_1.replace(b'"no"', b'"not yes"'))).prediction_metrics
        is None
    )
