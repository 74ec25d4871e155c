"""These tests check that a header of two rows gives joined names, in training and in new rows."""

import io
import random

import pandas as pd
import pytest

from tests.reading.helpers import (
    CSV_BODY,
    EXPECTED,
    ROWS,
    printed_notes,
    raises_user_error,
    read_file,
    table_values,
    workbook_bytes,
)
from tests.tables import experiment_on_bytes, prediction_rows

_random = random.Random(0)


def draw_rows(*choices):
    """Return 60 lines of CSV, with a random one of each column's choices."""
    rows = ([str(_random.choice(cells)) for cells in choices] for _ in range(60))
    return "".join(",".join(row) + "\n" for row in rows)


PULSE_HEADER = "age,Before,,After,,\n,Pulse,BP,Pulse,BP,ill\n"
PULSE_BODY = draw_rows(range(20, 70), *[range(60, 140)] * 4, ["yes", "no"])
PULSE_NAMES = ["age", "Before Pulse", "Before BP", "After Pulse", "After BP", "ill"]
SURVEY_HEADER = (
    "Own a car?,Which do you use?,,Why?,Renew?\nResponse,Bus,Train,Open-Ended Response,Response\n"
)
SURVEY_BODY = draw_rows(["Yes", "No"], ["Bus", ""], ["Train", ""], ["cost", "time"], ["Yes", "No"])
SURVEY_NAMES = ["Own a car?", "Which do you use? Bus", "Which do you use? Train", "Why?", "Renew?"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (PULSE_HEADER, PULSE_NAMES),
        (",Before,,After,,\nage,Pulse,BP,Pulse,BP,ill\n", PULSE_NAMES),
        ("age,Before,Before,After,After,ill\n,Pulse,BP,Pulse,BP,\n", PULSE_NAMES),
        ("A study,,,,,\n" + PULSE_HEADER, PULSE_NAMES),
        ("Exported by,Ann,,,,\n" + PULSE_HEADER, PULSE_NAMES),
        (PULSE_HEADER + "years,bpm,mmHg,bpm,mmHg,\n", PULSE_NAMES),
        (
            'age,"Heart\nrate",,BP,,ill\n,2019,2020,2019,2020,\n',
            ["age", "Heart rate 2019", "Heart rate 2020", "BP 2019", "BP 2020", "ill"],
        ),
        (
            ",2019,,2020,,\nage,Dose,Response,Dose,Response,ill\n",
            ["age", "2019 Dose", "2019 Response", "2020 Dose", "2020 Response", "ill"],
        ),
        ("A,,,B,,\nu,v,w,x,y,z\n", ["A u", "A v", "A w", "B x", "B y", "B z"]),
        ("A,B,,,,C\nu,v,w,x,y,z\n", ["A u", "B v", "B w", "B x", "B y", "C z"]),
        ("A,A,A,A,A,B\nu,v,w,x,y,z\n", ["A u", "A v", "A w", "A x", "A y", "B z"]),
        ("a,b,c,d,e,f\n,Response,Response,,,Response\n", list("abcdef")),
    ],
)
def test_names_are_joined(header, names):
    table = read_file(header + PULSE_BODY)
    assert (table.names, table.row_count) == (names, 60)
    assert "are joined" in printed_notes(table)


def test_a_survey_without_numbers():
    table = read_file(SURVEY_HEADER + SURVEY_BODY)
    assert (table.names, table.row_count) == (SURVEY_NAMES, 60)


def test_merged_cells():
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "D1:D2"):
            book["Data"].merge_cells(cells)

    rows = [["age", "Account", None, "churn"], [None, "income", "city"], *ROWS]
    table = read_file(workbook_bytes(("Data", rows), change=merge))
    assert table.names == ["age", "Account income", "Account city", "churn"]


@pytest.mark.parametrize("index_name", [None, "patient"])
@pytest.mark.parametrize("writer", ["to_csv", "to_excel"])
def test_pandas_multi_index(writer, index_name):
    frame = pd.read_csv(io.StringIO(PULSE_BODY), header=None).iloc[:, 1:5].rename_axis(index_name)
    frame.columns = pd.MultiIndex.from_product([["Before", "After"], ["Pulse", "BP"]])
    getattr(frame, writer)(stream := io.BytesIO())
    table = read_file(stream.getvalue())
    assert (table.names, table.row_count) == ([index_name or "column 1", *PULSE_NAMES[1:5]], 60)


def test_the_resolved_settings_keep_the_joined_names():
    text = PULSE_HEADER + PULSE_BODY
    settings = experiment_on_bytes(text.encode()).resolved_settings
    assert read_file(text, header_row=settings.header_row).names == PULSE_NAMES


def test_files_joined_end_to_end():
    assert read_file((PULSE_HEADER + PULSE_BODY) * 2).row_count == 120


@pytest.mark.parametrize(
    "header",
    [
        "Q1,Q1,Q2,Q3\nAge?,Income?,City?,Left?\n" + ",".join(['"{""ImportId"":""Q""}"'] * 4) + "\n",
        "size,size,city,churn\n(cm),(kg),,\n",
    ],
)
def test_descriptions_and_units_below_repeated_names_are_skipped(header):
    table = read_file(header + CSV_BODY)
    assert list(table_values(table).values()) == list(EXPECTED.values())
    assert "joined" not in printed_notes(table)


@pytest.mark.parametrize("first", ["Response,a,rare", "rare,odd,new"])
def test_a_record_below_a_header_with_a_gap_is_kept(first):
    body = draw_rows(["Response", "None"], "ab", "cd")
    assert read_file(f"result,,arm\n{first}\n{body}").row_count == 61


def test_an_action_gives_each_single_row():
    text = PULSE_HEADER + PULSE_BODY
    upper, lower = (action for note in read_file(text).notes for action in note.actions)
    assert read_file(text, **upper.changes).names[:3] == ["age", "Before", "column 3"]
    names = ["age", "Pulse", "BP", "Pulse (2)", "BP (2)", "ill"]
    assert read_file(text, **lower.changes).names == names


@pytest.mark.parametrize("row_count", [1, 60])
@pytest.mark.parametrize(
    ("header", "body", "options"),
    [
        (PULSE_HEADER, PULSE_BODY, {}),
        (PULSE_HEADER, PULSE_BODY, {"features": ["age"]}),
        (PULSE_HEADER, PULSE_BODY, {"header_row": 2}),
        (PULSE_HEADER, PULSE_BODY, {"header_row": 2, "features": ["age", "Pulse (2)"]}),
        (SURVEY_HEADER, SURVEY_BODY, {"target": "Renew?", "features": ["Own a car?", "Why?"]}),
    ],
    ids=["joined", "upper names only", "lower row", "names from both rows", "survey"],
)
def test_new_rows_match_the_names_of_the_model(header, body, options, row_count):
    model = experiment_on_bytes((header + body).encode(), **options).prediction.saved_model
    new_rows = header + "".join(body.splitlines(keepends=True)[:row_count])
    names, *rows = prediction_rows(new_rows, model)
    assert len(rows) == row_count
    assert all(row[names.index("prediction")] for row in rows)


def test_a_model_with_the_names_of_the_upper_row_scores_every_record():
    text = PULSE_HEADER + PULSE_BODY
    experiment = experiment_on_bytes(text.encode(), header_row=1, features=["Before", "column 3"])
    names, _, *rows = prediction_rows(text, experiment.prediction.saved_model)
    assert [bool(row[names.index("prediction")]) for row in rows] == [True] * 60


def test_only_the_absent_column_is_named():
    model = experiment_on_bytes((PULSE_HEADER + PULSE_BODY).encode()).prediction.saved_model
    with raises_user_error("needs “age”, which"):
        prediction_rows(PULSE_HEADER.replace("age", "years") + PULSE_BODY, model)
