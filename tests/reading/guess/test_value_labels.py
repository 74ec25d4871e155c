"""An SPSS or Stata file gives the model that its labels and declarations describe."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf

from logreg.common.source import Source
from logreg.experiment import Experiment
from tests.reading.helpers import column_values, printed_notes, read_file, spss_or_stata_bytes
from tests.tables import (
    experiment_on_bytes,
    final_coefficients,
    notes_text,
    prediction_rows,
    reloaded_model,
)

RANDOM = np.random.default_rng(0)
SURVEY = pd.DataFrame(
    {
        "trust": RANDOM.choice([*range(11), 12, 13], 400),
        "school": RANDOM.choice([1, 2, 3], 400),
        "vote": RANDOM.choice([1, 2, 3], 400, p=[0.2, 0.7, 0.1]),
    }
)
LABELS = {
    "trust": {0: "None at all", 10: "Complete", 12: "Refusal", 13: "Don't know"},
    "school": {1: "Primary", 2: "Middle", 3: "College"},
    "vote": {1: "Union", 2: "League", 3: "No answer"},
}


def survey_bytes(table=SURVEY, labels=LABELS, write=pyreadstat.write_sav, **details):
    return spss_or_stata_bytes(write, table, variable_value_labels=labels, **details)


def read_labelled(codes, labels, **details):
    """Return the column `q` of an SPSS file that has these codes, ten times over."""
    table = pd.DataFrame({"q": codes * 10, "y": np.arange(10 * len(codes)) % 2})
    return read_file(survey_bytes(table, {"q": labels}, **details)).column("q")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_the_model_is_that_of_the_answers_in_the_order_of_their_codes(write):
    experiment = experiment_on_bytes(survey_bytes(write=write), target="vote")
    answered = SURVEY.query("trust <= 10 and vote < 3").eval("league = vote - 1")
    expected = smf.logit("league ~ C(school) + trust", answered).fit(disp=0).params
    terms = ["intercept", "school=Middle", "school=College", "trust"]
    assert experiment.data.dataset.target.classes == ("Union", "League")
    assert final_coefficients(experiment) == pytest.approx(dict(zip(terms, expected, strict=True)))


@pytest.mark.parametrize(
    "label",
    [
        "-9. Refused",
        "DK/NA",
        "Inapplicable; no job",
        "Weiß nicht",
        "No sabe",
        "拒绝回答",
        "わからない",
    ],
)
def test_a_label_for_no_answer_is_missing(label):
    column = read_labelled([1, 2, 3], {1: "Low", 2: "High", 3: label})
    assert column_values(column)[:3] == ["Low", "High", None]


@pytest.mark.parametrize(
    "label",
    ["Missing teeth", "Refused treatment", "Refused to pay", "Does not apply at all", "None"],
)
def test_an_answer_that_resembles_a_refusal_stays(label):
    assert label in read_labelled([1, 2, 3], {1: "Low", 2: "High", 3: label}).levels


@pytest.mark.parametrize(("code", "is_level"), [(0, True), (9, False)])
def test_no_response_is_an_answer_at_the_start_of_a_scale(code, is_level):
    column = read_labelled([code, 1, 2], {code: "No response", 1: "Partial", 2: "Complete"})
    assert ("No response" in column.levels) == is_level


def test_a_refusal_is_an_outcome_if_there_is_only_one_other():
    assert read_labelled([1, 2], {1: "Granted", 2: "Refused"}).levels == ("Granted", "Refused")


def test_the_higher_of_two_codes_is_the_event_without_labels_too():
    data = survey_bytes(SURVEY.query("vote < 3"), labels={})
    assert experiment_on_bytes(data, target="vote").data.dataset.target.positive == "2"


def test_a_labelled_top_code_stays():
    column = read_labelled([18, 19, 20, 21, 22, 99], {99: "99 or older"})
    assert column_values(column)[:6] == [18, 19, 20, 21, 22, 99]


@pytest.mark.parametrize("filler", [".", "-"])
def test_a_scale_point_with_a_placeholder_for_a_label_stays(filler):
    labels = {1: "Left", 2: filler, 3: filler, 4: filler, 5: "Right"}
    assert column_values(read_labelled([1, 2, 3, 4, 5], labels))[:5] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("measure", "kind"), [("nominal", "category"), ("scale", "number")])
def test_a_few_whole_numbers_that_are_declared_nominal_are_categories(measure, kind):
    assert read_labelled([1, 2, 3], {}, variable_measure={"q": measure}).kind == kind


def test_the_note_names_the_labels_and_its_action_keeps_them():
    table = read_file(survey_bytes())
    assert "“Refusal” and “Don't know” are taken as missing" in printed_notes(table)
    action = next(action for action in table.actions if action.column == "vote")
    kept = read_file(survey_bytes(), **action.changes).column("vote")
    assert kept.levels == ("Union", "League", "No answer")


def test_variable_labels_show_an_identifier_and_a_sampling_weight():
    table = SURVEY.assign(a=RANDOM.integers(1, 300, 400), b=RANDOM.uniform(0.5, 2, 400))
    descriptions = {"a": "Respondent number", "b": "Design weight (trimmed)"}
    data = experiment_on_bytes(survey_bytes(table, column_labels=descriptions), target="vote").data
    assert "a" not in data.roles.features
    assert "“b” may be a sampling weight" in notes_text(data.dataset.notes)


def test_a_saved_model_scores_codes_and_labels_alike():
    saved = reloaded_model(experiment_on_bytes(survey_bytes(), target="vote"))
    rows = "trust,school\n4,College\n4,3\n4,3.0\n4,1\n13,3\n"
    by_label, by_code, by_decimal, other, refused = (
        row[-2] for row in prediction_rows(rows, saved)[1:]
    )
    assert by_label == by_code == by_decimal != other
    assert refused == ""


def test_a_test_file_with_other_codes_is_read_by_its_labels():
    recoded = SURVEY.assign(school=4 - SURVEY.school)
    labels = LABELS | {"school": {4 - code: text for code, text in LABELS["school"].items()}}
    trained = experiment_on_bytes(survey_bytes(), target="vote")
    test_source = Source("test.sav", survey_bytes(recoded, labels))
    split = Experiment(trained.source, trained.settings, test_source=test_source).data.split
    assert np.array_equal(split.test.values, split.train.values)
