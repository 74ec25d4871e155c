"""A new row's score depends on that row and the model alone."""

import csv
import io
import json
import random

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from logreg.common.limits import LOCAL
from logreg.model.file import read_model, write_model
from logreg.model.scoring import FileScorer
from logreg.reading.formats import text
from logreg.settings import Settings
from tests.reading.helpers import (
    FILE_WRITERS,
    FormattedCell,
    csv_bytes,
    raises_user_error,
    spss_or_stata_bytes,
    workbook_bytes,
)
from tests.tables import (
    customers,
    experiment_on_bytes,
    experiment_on_customers,
    experiment_on_table,
    prediction_rows,
)

CUSTOMERS = experiment_on_customers().prediction.saved_model


def train_model(columns, separator=",", **options):
    """Fit a model to random draws from these columns' cells, and read it back from its file."""
    generator = random.Random(0)
    rows = [[*map(generator.choice, columns.values()), generator.randint(0, 1)] for _ in range(400)]
    data = csv_bytes([[*columns, "y"], *rows], separator)
    experiment = experiment_on_bytes(data, target="y", features=list(columns), **options)
    return read_model(write_model(experiment.prediction.saved_model).encode())


def percent_cell(value):
    """Return a cell that a workbook stores as a fraction and displays as a percentage."""
    return FormattedCell(value / 100, "0%", f"{value}%")


TRAINING = {
    "rate": [f"{n}%" for n in range(5, 95)],
    "size": [f"{n} kg" for n in range(50, 110)],
    "income": [n * 37.125 for n in range(1, 90)],
    "visit": [f"{day:02}/03/2021" for day in range(1, 29)],
    "kind": ["Total", "Partial", "AA", "Aa"],
    "test": ["+", "-"],
    "area": ["01", "06", "36"],
    "smoker": ["True", "False"],
}
MODEL = train_model(TRAINING)
# For each column, cells that can be scored and what they mean, and then cells that cannot.
CELLS = {
    "rate": ({percent_cell(90): 90, percent_cell(7): 7, "45 %": 45}, [0.5, "much"]),
    "size": ({"90 kg": 90, "61,5 KG": 61.5, 70: 70}, ["90 lb"]),
    "income": ({1200: 1200, 880.25: 880.25, "$1,200.50": 1200.5}, ["1,200", -999, "(5)"]),
    "visit": ({"03/04/2021": 18_720, "2021-03-04": 18_690}, ["03/13/2021"]),
    "kind": ({"Total": "Total", "partial": "Partial", "Aa": "Aa"}, ["aa", "Sum"]),
    "test": ({"-": "-", "+": "+"}, ["NA"]),
    "area": ({FormattedCell(6, "00", "06"): "06", 1: "01"}, [7]),
    "smoker": ({"1.0": "True", 0: "False", "TRUE": "True"}, [2]),
}


def probability_by_hand(row):
    """Compute a row's probability from the coefficients that the model file states."""
    stated = json.loads(write_model(MODEL))["coefficients"]
    score = stated["intercept"]
    for name, cell in row.items():
        meanings, _ = CELLS[name]
        meaning = meanings.get(cell, np.nan)
        if isinstance(meaning, str):
            score += stated.get(f"{name}={meaning}", 0)
        else:
            score += stated.get(name, 1) * meaning
    return expit(score)


def probabilities(data, saved=MODEL, **options):
    """Return the predicted probability of each row of a file, or NaN where there is none."""
    return [float(row[-2] or "nan") for row in prediction_rows(data, saved, **options)[1:]]


@settings(derandomize=True, deadline=None, database=None, max_examples=80)
@given(st.integers(0, 2**32), st.sampled_from(sorted(FILE_WRITERS)), st.integers(1, 12))
def test_any_subset_order_or_form_of_the_rows_gives_the_same_probabilities(seed, form, count):
    generator = random.Random(seed)

    def random_cell(readable, unreadable):
        return generator.choice(list(unreadable if generator.random() < 0.06 else readable))

    rows = [{name: random_cell(*cells) for name, cells in CELLS.items()} for _ in range(12)]
    expected = probabilities(csv_bytes([list(CELLS), *(row.values() for row in rows)]))
    assert expected == pytest.approx(list(map(probability_by_hand, rows)), nan_ok=True)

    names = generator.sample(list(CELLS), len(CELLS))
    indices = generator.sample(range(12), count)
    subset = FILE_WRITERS[form](
        [names, *([rows[index][name] for name in names] for index in indices)]
    )
    np.testing.assert_array_equal(probabilities(subset), [expected[index] for index in indices])


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize(
    ("cells", "cell", "reason"),
    [
        (TRAINING["rate"], "0.5", "“0.5”, which could mean two things"),
        (TRAINING["size"], "90 lb", "“90 lb”, but training had “kg”"),
        ([0.25, 0.5, 0.75], "40%", "training had no unit"),
        ([1, 2, 3], "2-", "two things"),
        (["2021-03-04", "2021-07-01"], "03/04/2021", "its day or its month"),
        (["A", "a", "250.1"], "250.10", "not seen in training"),
        ([*range(1, 30), "<0.5"], "<0.3", "a limit"),
        (range(20, 80), "-999", "a code for missing"),
    ],
)
def test_a_doubtful_cell_leaves_its_row_unscored_with_the_reason(cells, cell, reason, fill):
    _, row = prediction_rows(f"v\n{cell}\n", train_model({"v": cells}, fill=fill))
    assert row[1:3] == ["", ""]
    assert reason in row[-1]


def test_the_decimal_mark_is_that_of_training_unless_the_row_itself_has_the_other():
    commas = train_model({"v": ["8.500", "1.250", "3.000"]}, "\t", decimal=",")
    assert len(set(probabilities("v\n8.500\n8500\n", commas))) == 1
    data = "age;income;city\n40,5;3.500;Oslo\n"
    assert np.isnan(probabilities(data, CUSTOMERS)).all()
    assert probabilities(data, CUSTOMERS, decimal=",") == probabilities(
        "age,income,city\n40.5,3500,Oslo\n", CUSTOMERS
    )


def test_yes_and_no_match_in_any_of_their_spellings():
    words, digits = train_model({"v": ["Yes", "No"]}), train_model({"v": [0, 1]})
    assert probabilities("v\nY\nn\n", words) == probabilities("v\nYes\nNo\n", words)
    assert probabilities("v\nTrue\nFALSE\n", digits) == probabilities("v\n1\n0\n", digits)


@pytest.mark.parametrize(
    ("rows", "scored"),
    [
        ("old,much,Oslo\n30,1.5,Lyon\n", [False, True]),
        ("30,1.5,Oslo\n40,2.5,Oslo\nTotal,4,\n", [True, True, False]),
        ("NA,NA,NA\n,,\n30,1.5,Oslo\n,,\n\n", [False, False, True]),
        ("30,1.5,Oslo\n40,1,200,Oslo\n50\n", [True, False, False]),
    ],
)
def test_every_record_comes_back(rows, scored):
    _, *output_rows = prediction_rows("Customers\n\nage,income,city\n" + rows, CUSTOMERS)
    assert [bool(row[3]) for row in output_rows] == scored
    assert all(row[3] or row[-1] for row in output_rows)


def test_cells_come_back_as_typed_and_extra_ones_in_the_note():
    data = ' Age ,,income,city,city,\n 045,a,"$1,200.50", OSLO ,x,\n40,b,1,200,Oslo,y,z\n'
    header, first, second = prediction_rows(data, CUSTOMERS)
    assert header[:5] == [" Age ", "", "income", "city", "city"]
    assert (first[:5], first[-1]) == ([" 045", "a", "$1,200.50", " OSLO ", "x"], "")
    assert "“z”" in second[-1]


def test_a_single_column_keeps_its_spaces_commas_and_blank_lines():
    towns = train_model({"home town": ["New York", "Oslo"]})
    assert np.isnan(probabilities("home town\nNew York\n\nOslo\n", towns)).tolist() == [
        False,
        True,
        False,
    ]
    assert len(set(probabilities("v\n1,5\n1.5\n", train_model({"v": [1, 2.5]})))) == 1


@pytest.mark.parametrize(
    "columns", [{"x1": [0, 2.5], "x2": ["a", "b"]}, {"x1": ["c", "d"], "x2": ["a", "b"]}]
)
def test_a_file_without_a_header_gives_the_same_probabilities(columns):
    saved, rows = train_model(columns), csv_bytes(zip(*columns.values(), strict=True))
    assert probabilities(rows, saved) == probabilities(b"x1,x2\r\n" + rows, saved)


def test_the_sheet_with_the_features_is_found():
    other = ("Old", [["a", "b"], *[[1, 2]] * 50])
    data = workbook_bytes(other, ("New", [["age", "income", "city"], [40, 3500, "Oslo"]]))
    assert probabilities(data, CUSTOMERS) == probabilities(
        "age,income,city\n40,3500,Oslo\n", CUSTOMERS
    )
    with raises_user_error(r"needs “age”.*--sheet"):
        probabilities(data, CUSTOMERS, sheet="Old")


def test_where_blocks_end_makes_no_difference(monkeypatch):
    def make_row(number):
        if number % 5 == 0:
            return [""] * 4
        remark = "a\nb" if number % 9 == 0 else ""
        return [number % 60 + 20, number * 7.5, "Oslo", remark]

    rows = map(make_row, range(899))
    data = csv_bytes([["age", "income", "city", "remark"], *rows])
    in_one_block = prediction_rows(data, CUSTOMERS)
    for name in ("HEAD_CHARACTERS", "BLOCK_CHARACTERS", "BLOCK_CHARACTERS_PER_COLUMN"):
        monkeypatch.setattr(text, name, 100)
    assert prediction_rows(data, CUSTOMERS) == in_one_block
    assert [row[:4] for row in in_one_block] == list(csv.reader(io.StringIO(data.decode())))


def test_a_unit_given_for_new_rows_is_converted_or_refused():
    rates, sizes = (train_model({"v": TRAINING[name]}) for name in ("rate", "size"))
    expected = probabilities("v\n90%\n90%\n", rates)
    assert probabilities("v\n0.9\n90%\n", rates, units=[("v", "fraction")]) == pytest.approx(
        expected
    )
    assert probabilities("v\n0.5\n", rates, units=[("v", "percent")]) == probabilities(
        "v\n0.5%\n", rates
    )
    with raises_user_error("cannot convert"):
        probabilities("v\n176 lb\n", sizes, units=[("v", "lb")])


def test_a_row_that_has_shifted_into_an_empty_last_cell_is_not_scored():
    saved = train_model({"v": [500, 1200], "z": [35, 200]})
    assert np.isnan(probabilities("v,z,y\n1,200,35,\n500,35,\n", saved)).tolist() == [True, False]


@pytest.mark.parametrize("levels", [["Low", "2", "High"], ["1", "2", "5"]])
def test_a_labelled_value_is_its_label_or_its_code_as_the_model_knows_it(levels):
    saved, labels = train_model({"v": levels}, categorical=["v"]), {"v": {1: "Low", 5: "High"}}
    data = spss_or_stata_bytes(
        pyreadstat.write_sav, pd.DataFrame({"v": [1, 2]}), variable_value_labels=labels
    )
    assert probabilities(data, saved) == probabilities(csv_bytes([["v"], *zip(levels[:2])]), saved)


def test_empty_records_at_the_end_of_a_stored_table_come_back():
    data = pd.DataFrame({"v": [1.5, None]}).to_parquet()
    assert len(probabilities(data, train_model({"v": [1, 2.5]}))) == 2


@pytest.mark.parametrize(("mark", "known_count"), [("x", 2), ("", 0)])
def test_a_tick_box_target_that_is_wholly_empty_is_not_a_known_outcome(mark, known_count):
    table = customers()[["age", "churn"]].replace({"yes": "x", "no": ""})
    saved = experiment_on_table(table, target="churn").prediction.saved_model
    rows = io.BytesIO(f"age,churn\n30,{mark}\n60,\n".encode())
    scorer = FileScorer(saved, rows, Settings(), LOCAL)
    list(scorer.blocks())
    _, scores = scorer.known_outcomes.cases_and_scores()
    assert len(scores) == known_count
