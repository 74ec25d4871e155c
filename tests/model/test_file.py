"""A model file predicts as the model did, in every version, and damage to it is reported."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from logreg.common.errors import UserError
from logreg.model.file import read_model, write_model
from tests.reading.helpers import FormattedCell, xlsx_bytes
from tests.tables import (
    customers,
    experiment_on_customers,
    experiment_on_table,
    prediction_rows,
    score_file,
)

# Every later release must open each version, so these files must never be rewritten.
FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_1 = (FIXTURES / "model_version_1.json").read_bytes()
VERSION_3 = (FIXTURES / "model_version_3.json").read_bytes()
MODEL_WITH_POWERS = write_model(experiment_on_customers(degree=2).prediction.saved_model).encode()
ROWS = b"age,income,city\n40,3500,Oslo\n"


def predicted_probability(rows, saved):
    """Return the probability that the model gives to the first of these rows, as it is written."""
    _header, first_row, *_ = prediction_rows(rows, saved)
    return first_row[-2]


@pytest.mark.parametrize("target", ["churn", "tier", "spend"])
def test_a_loaded_model_predicts_identically(target):
    experiment = experiment_on_customers(
        target, degree=3, interactions=[("age", "city")], threshold_rule="f1"
    )
    text = write_model(experiment.prediction.saved_model)
    loaded = read_model(text.encode())
    values = experiment.data.dataset.values
    expected = experiment.final_model.fit.model.predict(values)
    assert np.array_equal(loaded.model.predict(values), expected)
    assert loaded.threshold == experiment.final_model.threshold
    assert loaded.column_formats == experiment.prediction.saved_model.column_formats
    assert write_model(loaded) == text


def test_the_file_does_not_grow_with_the_rows():
    def file_size(row_count):
        experiment = experiment_on_table(customers(row_count), target="churn")
        return len(write_model(experiment.prediction.saved_model))

    assert file_size(3000) == pytest.approx(file_size(100), rel=0.05)


def test_version_1_still_opens_and_predicts_by_its_stated_coefficients():
    stated = json.loads(VERSION_1)["coefficients"]
    terms = {"intercept": 1, "age": 40, "income": 3500, "city=Oslo": 1, "age^2": 1600}
    terms |= {"age*income": 140_000, "income^2": 3500**2, "age*city=Oslo": 40}
    score = sum(stated[term] * value for term, value in terms.items())
    assert float(predicted_probability(ROWS, read_model(VERSION_1))) == pytest.approx(expit(score))


@pytest.mark.parametrize(
    "rows",
    [
        "age;income;city\n40 years;3.500;OSLO\n41 years;0,5;Rome\n",
        xlsx_bytes([["age", "income", "city"], [FormattedCell(40, "0%", ""), 3500, "Oslo"]]),
    ],
    ids=["guessed marks and units", "stored value of a percentage"],
)
def test_version_1_reads_cells_as_it_did(rows):
    saved = read_model(VERSION_1)
    assert predicted_probability(rows, saved) == predicted_probability(ROWS, saved)


def test_version_2_still_opens_and_reads_rows_by_its_schema():
    data = (FIXTURES / "model_version_2.json").read_bytes()
    stated = json.loads(data)["coefficients"]
    terms = {"intercept": 1, "rate": 40, "size": 61.5, "visit": 18_720, "smoker=Yes": 1}
    score = sum(stated[term] * value for term, value in terms.items())
    rows = "rate;size;visit;smoker\n40%;61,500 kg;03/04/2021;Y\n40%;-999;03/04/2021;Y\n"
    _, first, second = prediction_rows(rows, read_model(data))
    assert float(first[-2]) == pytest.approx(expit(score))
    assert "“size” is missing" in second[-1]


def test_version_3_still_opens_with_its_formulas_and_its_spline():
    document = json.loads(VERSION_3)
    first, second, third, last = document["encoding"]["features"][0]["knots"]
    age = 70

    def cube_past(knot):
        return max(age - knot, 0) ** 3

    def spline_term(knot):
        """Return the term of a restricted cubic spline for this knot, in Harrell's form."""
        tail = cube_past(last) * (third - knot) - cube_past(third) * (last - knot)
        return (cube_past(knot) + tail / (last - third)) / (last - first) ** 2

    terms = {"intercept": 1, "age": age, "age'": spline_term(first), "age''": spline_term(second)}
    terms |= {"size": np.log(3500), "north": 1}
    score = sum(document["coefficients"][term] * value for term, value in terms.items())
    probability = predicted_probability("age,income,city\n70,3500,Oslo\n", read_model(VERSION_3))
    assert float(probability) == pytest.approx(expit(score))


def test_version_4_still_opens_with_its_codes_tick_box_suffixes_and_century():
    data = (FIXTURES / "model_version_4.json").read_bytes()
    stated = json.loads(data)["coefficients"]
    born = (date(1950, 5, 5) - date(1970, 1, 1)).days
    terms = {"intercept": 1, "plan=Gold": 1, "member=x": 0, "income": 1200, "born": born}
    score = sum(stated[term] * value for term, value in terms.items())
    rows = "plan,member,income,born\n2,,1.2K,5 May 50\n"
    assert float(predicted_probability(rows, read_model(data))) == pytest.approx(expit(score))


def test_version_3_matches_a_level_that_was_a_widened_32_bit_number():
    table = customers().assign(city=lambda table: np.float32(table.index % 3 / 10).astype(float))
    experiment = experiment_on_table(table, target="churn", features=["city"], categorical=["city"])
    document = json.loads(write_model(experiment.prediction.saved_model))
    stated = document["coefficients"]
    saved = read_model(json.dumps(document | {"version": 3}).encode())
    expected = expit(stated["intercept"] + stated["city=0.10000000149011612"])
    assert float(predicted_probability("city\n0.1\n", saved)) == pytest.approx(expected)


def version_1_with(**changes):
    """Return the version 1 file with these top-level keys replaced."""
    return json.dumps(json.loads(VERSION_1) | changes).encode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VERSION_1[:-40], "not valid JSON"),
        (b"\x80\x04pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"{}", "not a logreg model"),
        (version_1_with(version=5), "newer logreg"),
        (version_1_with(weights=[[1.0]]), "damaged"),
        (version_1_with(weights=[[0.5]] * 10), "disagree"),
        (version_1_with(weights=[[None]] * 10), "a number is missing"),
        (version_1_with(target={"name": "churn", "classes": []}), "it has no “task”"),
        (version_1_with(threshold=[0.5]), "of the wrong kind"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_a_clear_message(data, cause):
    with pytest.raises(UserError, match=cause):
        read_model(data)


def test_a_term_that_is_listed_twice_is_reported_as_damage():
    document = json.loads(VERSION_3)
    first_term, second_term, *_ = document["encoding"]["terms"]
    second_term["columns"] = first_term["columns"]
    with pytest.raises(UserError, match="damaged"):
        read_model(json.dumps(document).encode())


@settings(derandomize=True, deadline=None, max_examples=450)
@given(
    st.sampled_from([VERSION_1, MODEL_WITH_POWERS, VERSION_3]),
    st.randoms(),
    st.sampled_from([None, "x", -1, 0, 99, 1.5, 1e308, [], {}, [[]], True, float("nan")]),
)
def test_any_one_damaged_value_is_rejected_or_harmless(original, random, junk):
    document = json.loads(original)
    # Walk down to a random value. The encoding is the largest part, so it is chosen more often.
    parent, key = document, random.choice(["target", "encoding", "encoding", *document])
    while isinstance(parent[key], dict | list) and parent[key] and random.random() < 0.9:
        parent = parent[key]
        key = random.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    parent[key] = junk
    try:
        *_, probability, note = prediction_rows(ROWS, read_model(json.dumps(document).encode()))[1]
    except UserError:
        return
    expected = float(predicted_probability(ROWS, read_model(original)))
    assert note or float(probability) == pytest.approx(expected)


def test_version_1_of_one_class_against_the_rest_gives_no_prediction_metrics():
    rows = customers().to_csv(index=False)
    two_classes = read_model(VERSION_1)
    assert "300 rows" in str(score_file(rows, two_classes).prediction_metrics.introduction)
    one_against_rest = read_model(VERSION_1.replace(b'"no"', b'"not yes"'))
    assert score_file(rows, one_against_rest).prediction_metrics is None
