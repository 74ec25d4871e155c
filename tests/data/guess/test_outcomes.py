"""The target, its event and its family are guessed in several languages and from the data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from logreg.common.errors import UserError
from tests.tables import customers, dataset_of, experiment_on_table, notes_text, take_action

TABLE = customers()[["age", "income", "churn"]]
IS_EVENT = TABLE.churn == "yes"


@pytest.mark.parametrize(
    ("event", "other"),
    [
        ("阳性", "阴性"),
        ("流失", "非流失"),
        ("bestanden", "nicht bestanden"),
        ("bad", "good"),
        ("malo", "bueno"),
        ("sim", "não"),
        ("oui", "non"),
        ("陽性", "陰性"),
        ("양성", "음성"),
        ("да", "нет"),
        ("unpaid", "paid"),
        ("Did not pay", "Paid"),
        ("Current smoker", "Not current smoker"),
    ],
)
def test_words_decide_the_event_even_if_it_is_common(event, other):
    table = TABLE.assign(churn=np.where(TABLE.index % 4 > 0, event, other))
    assert dataset_of(table).target.positive == event


@pytest.mark.parametrize(("share", "positive"), [(0.3, "apple"), (0.45, "pear")])
def test_without_words_a_class_under_two_fifths_is_the_event(share, positive):
    table = TABLE.assign(churn=np.where(TABLE.index < share * len(TABLE), "apple", "pear"))
    assert dataset_of(table).target.positive == positive


@pytest.mark.parametrize(
    ("name", "rare", "common", "positive"),
    [("ill", 1, 2, "1"), ("status", 1, 2, "2"), ("ill", 0, 1, "1"), ("ill", -1, 1, "1")],
)
def test_of_numbers_only_one_and_two_go_by_rarity(name, rare, common, positive):
    table = TABLE[["age"]].assign(**{name: np.where(TABLE.index % 4 == 0, rare, common)})
    assert dataset_of(table).target.positive == positive


def test_a_status_of_alive_or_dead_beats_the_last_column():
    status = np.where(IS_EVENT, "dead", "alive")
    table = pd.DataFrame(
        {"age": TABLE.age, "status": status, "x": TABLE.income, "v": TABLE.age % 2}
    )
    assert dataset_of(table).target.name == "status"


def test_a_filter_does_not_swap_the_classes():
    table = TABLE.assign(churn=np.where(TABLE.index % 5 == 0, "apple", "pear"))
    table.loc[table.churn == "apple", "age"] += 60
    assert dataset_of(table, where="age > 74").target.positive == "apple"


@pytest.mark.parametrize(
    "names",
    [
        ["病历号", "年龄", "是否复发", "性别"],
        ["Kundennummer", "Alter", "gekündigt", "Geschlecht"],
        ["número de paciente", "edad", "diagnóstico", "sexo"],
    ],
)
def test_the_outcome_beats_a_trait_and_a_record_number_is_no_feature(names):
    record, age, outcome, sex = names
    numbers = np.random.default_rng(0).permutation(9000)[: len(TABLE)] + 1000
    columns = {record: numbers, age: TABLE.age, outcome: 1 * IS_EVENT, sex: TABLE.index % 2}
    dataset = dataset_of(pd.DataFrame(columns))
    assert dataset.target.name == outcome
    assert [feature.name for feature in dataset.features] == [age, sex]


def test_digits_are_classes_under_any_name_until_one_click_undoes_that():
    pixels, digits = load_digits(return_X_y=True)
    experiment = experiment_on_table(pd.DataFrame(pixels).add_prefix("p").assign(v=digits))
    assert experiment.data.dataset.target.classes == tuple("0123456789")
    assert take_action(experiment, "taken as classes").data.dataset.target.family.name == "linear"


@pytest.mark.parametrize(("name", "family"), [("stars", "linear"), ("species", "multinomial")])
def test_ordered_numbers_are_classes_only_by_their_name(name, family):
    table = customers()
    table = table[["age", "income"]].assign(**{name: pd.qcut(table.spend, 5, labels=False)})
    assert dataset_of(table).target.family.name == family


def test_a_column_with_a_class_of_one_row_is_passed_over():
    dataset = dataset_of(TABLE.rename(columns={"churn": "v"}).assign(w=["a"] + ["b"] * 299))
    assert dataset.target.name == "v"
    assert "“w” was not taken as the target" in notes_text(dataset.notes)


def test_a_recurring_remark_is_not_the_target():
    table = TABLE.rename(columns={"churn": "v"}).assign(w=["see below", "", ""] * 100)
    assert dataset_of(table).target.name == "v"


def test_a_named_target_with_one_value_is_reported_and_not_replaced():
    with pytest.raises(UserError, match="“churn” has only one value"):
        dataset_of(TABLE.assign(churn="no"))


def test_a_feature_that_is_missing_for_a_whole_class_is_left_out():
    died = TABLE.index % 10 == 0
    table = TABLE.assign(income=TABLE.income.mask(died), churn=1 * died)
    assert [feature.name for feature in dataset_of(table).features] == ["age"]
