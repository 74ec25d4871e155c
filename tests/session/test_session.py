"""Which of a visitor's choices stay with a file, which follow them, and what the browser keeps."""

import json
from dataclasses import replace

import pytest

from logreg.common.cache import Cache
from logreg.common.limits import HOSTED
from logreg.common.source import Source
from logreg.session import events, persistence
from logreg.session.open_projects import SAMPLE
from logreg.session.project import DATA, MODEL, ROWS, TEST
from logreg.session.project_file import write_project
from logreg.session.query_link import read_query
from logreg.session.samples import find_samples
from logreg.session.session import Session
from tests.tables import customers

TABLE = customers().drop(columns=["tier"])


def file(table=TABLE, name="mine.csv"):
    return Source(name, table.to_csv(index=False).encode())


def arrive(limits=HOSTED, **query):
    visitor = Session(find_samples(), limits, Cache())
    visitor.open_query_link(
        read_query({name: [value] for name, value in query.items()}, visitor.samples)
    )
    return visitor


def shown(visitor):
    """As a page does."""
    experiment = visitor.make_experiment().without_invalid_settings()
    visitor.shown_target = experiment.data.roles.target
    return experiment


def reloaded(visitor, change=lambda kept: kept):
    kept = change(json.loads(json.dumps(persistence.save_for_browser(visitor))))
    new = arrive(**{name: values[0] for name, values in visitor.url_query.items()})
    persistence.restore_from_browser(new, kept, True)
    return new


def test_a_sample_comes_back_as_it_was_left():
    visitor = arrive(sample="penguins")
    visitor.update_settings(target="species", degree=2, l2=3)
    left = visitor.settings
    visitor.open_upload(file())
    assert (visitor.settings.degree, visitor.settings.l2) == (1, None)
    visitor.open_by_key((SAMPLE, "penguins"))
    assert visitor.settings == left


def test_habits_follow_to_samples_but_an_upload_comes_back_as_it_was():
    visitor = arrive()
    visitor.open_upload(file())
    visitor.update_settings(seed=3, solver="adam", learning_rate=0.2)
    mine, left = visitor.project_key, visitor.settings
    for name in ("exams", "breast_cancer"):
        visitor.open_by_key((SAMPLE, name))
        now = visitor.settings
        assert (now.seed, now.solver, now.learning_rate) == (3, "adam", None)
    visitor.update_settings(seed=9, scaling="none")
    visitor.open_by_key(mine)
    assert visitor.settings == left


def test_a_lesson_neither_takes_nor_leaves_anything():
    visitor = arrive(sample="exams", solver="adam", l2="2")
    before = visitor.settings
    visitor.open_lesson("small-rate")
    assert (visitor.settings.solver, visitor.settings.l2) == ("gd", None)
    visitor.update_settings(iterations=7)
    visitor.undo()
    assert visitor.preferences == {"solver": "adam"}
    visitor.close_lesson()
    assert visitor.settings == before


def test_trying_another_target_loses_nothing():
    visitor = arrive()
    visitor.open_upload(file())
    visitor.update_settings(
        target="churn", features=["age", "spend", "city"], interactions=[("spend", "age")]
    )
    visitor.update_settings(positive="no")
    visitor.update_settings(threshold=0.3)
    before = shown(visitor).settings
    visitor.update_settings(target="spend")
    tried = shown(visitor)
    assert (tried.data.roles.features, tried.settings.interactions) == (["age", "city"], ())
    assert (tried.settings.positive, tried.settings.threshold) == (None, 0.5)
    visitor = reloaded(visitor, lambda kept: kept | {"is_return": True})
    shown(visitor)
    visitor.update_settings(target="churn")
    assert shown(visitor).settings == before


def test_a_threshold_is_for_one_positive_class():
    visitor = arrive(sample="exams", threshold="0.2", false_negative_cost="5")
    visitor.update_settings(positive="no")
    assert (visitor.settings.threshold, visitor.settings.false_negative_cost) == (0.5, 1)
    visitor.undo()
    assert (visitor.settings.threshold, visitor.settings.positive) == (0.2, None)


def test_a_corrected_file_goes_on_from_the_last_but_another_of_that_name_does_not():
    visitor = arrive()
    visitor.open_upload(file())
    visitor.update_settings(target="churn", l2=2)
    visitor.set_file(TEST, file(TABLE[:20], "test.csv"))
    visitor.open_upload(Source("mine.csv", file(TABLE[1:]).read().replace(b"\n", b"\r\n")))
    assert (visitor.settings.l2, TEST in visitor.project.files) == (2, True)
    visitor.open_upload(file(TABLE.rename(columns={"age": "years"})))
    assert (visitor.settings.l2, TEST in visitor.project.files) == (None, False)


def test_rows_to_predict_go_with_their_model():
    visitor = arrive()
    visitor.set_file(ROWS, file())
    visitor.update_settings(target="exam_1")
    assert ROWS not in visitor.project.files
    visitor.set_file(ROWS, file())
    visitor.set_file(MODEL, file())
    assert ROWS not in visitor.project.files


def test_old_uploads_give_up_their_files_but_not_their_settings():
    visitor = arrive(replace(HOSTED, file_bytes=10_000))
    sources = [file(name=f"{at}.csv", table=TABLE[at:]) for at in range(4)]
    for at, source in enumerate(sources):
        visitor.open_upload(source)
        visitor.update_settings(degree=at + 2)
    assert [DATA in visitor.projects[key].files for key in visitor.projects.upload_keys] == [
        0,
        0,
        1,
        1,
    ]
    visitor.open_upload(sources[0])
    assert visitor.settings.degree == 2
    visitor.open_lesson("rings")
    visitor.close_lesson()
    assert visitor.source.name == "0.csv"


def test_a_file_goes_to_the_browser_once_and_comes_back_whole():
    visitor = arrive()
    visitor.open_upload(file())
    visitor.update_settings(target="spend", degree=2)
    new = reloaded(visitor)
    assert (new.source.read(), new.settings) == (visitor.source.read(), visitor.settings)
    assert not persistence.save_for_browser(visitor)["files"]
    assert not persistence.save_for_browser(new)["files"]


@pytest.mark.parametrize(
    "change",
    [
        lambda kept: None,
        lambda kept: kept | {"files": {"a": "not packed"}},
        lambda kept: kept | {"work": kept["work"] | {"shelf": []}},
        lambda kept: kept | {"work": kept["work"] | {"habits": {"seed": -1}}},
    ],
)
def test_damaged_storage_gets_a_message_and_leaves_the_link_in_force(change):
    visitor = arrive(sample="rings", degree="3")
    new = reloaded(visitor, change)
    assert "could not be read" in new.messages[0]
    assert new.settings == visitor.settings


def test_one_damaged_entry_costs_no_other():
    def damage(kept):
        kept["work"]["shelf"][1]["project"]["settings"]["degree"] = 0
        return kept

    visitor = arrive()
    visitor.open_upload(file())
    assert reloaded(visitor, damage).source.name == "mine.csv"


def test_the_bare_address_opens_the_first_sample_as_it_was_left():
    visitor = arrive()
    visitor.update_settings(degree=3)
    visitor.open_upload(file())
    new = arrive()
    persistence.restore_from_browser(
        new, json.loads(json.dumps(persistence.save_for_browser(visitor))), False
    )
    assert (new.sample_name, new.settings.degree, len(new.projects.upload_keys)) == ("exams", 3, 1)


def test_work_that_is_offered_twice_does_not_overwrite_what_was_done_in_between():
    kept, new = json.loads(json.dumps(persistence.save_for_browser(arrive()))), arrive()
    persistence.restore_from_browser(new, kept, False)
    new.update_settings(degree=3)
    persistence.restore_from_browser(new, kept, False)
    assert new.settings.degree == 3


def test_a_step_that_the_last_server_took_is_not_taken_again():
    visitor, step = arrive(), {"id": 1, "kind": "step"}
    events.apply_events(visitor, [step])
    new = reloaded(visitor)
    events.apply_events(new, [step])
    assert new.settings.start == visitor.settings.start is not None


def test_work_on_a_project_that_was_too_large_to_keep_goes_on_when_it_is_uploaded_again():
    visitor = arrive()
    visitor.open_lesson("rings")
    saved = Source("rings.logreg", write_project(visitor.project))
    visitor.open_upload(saved)
    visitor.close_lesson()
    visitor.update_settings(degree=4)
    new = reloaded(visitor, lambda kept: kept | {"files": {}})
    assert "“rings.logreg” was too large" in new.messages[0]
    new.open_upload(saved)
    assert (new.settings.degree, new.settings.lesson, new.source.name) == (4, None, "rings.csv")


def test_a_choice_about_an_absent_column_costs_no_second_reading():
    visitor = arrive()
    visitor.open_upload(file())
    visitor.update_settings(categorical=["absent"], interactions=[("absent", "age")])
    assert shown(visitor).training.run is shown(visitor).training.run


def test_forgetting_takes_every_file_but_not_the_work_on_samples():
    visitor = arrive(sample="rings")
    visitor.set_file(TEST, file(name="secret.csv"))
    visitor.open_upload(file(name="secret.csv"))
    visitor.open_by_key((SAMPLE, "penguins"))
    visitor.update_settings(degree=2)
    visitor.forget_files()
    assert (visitor.sample_name, visitor.settings.degree) == ("penguins", 2)
    assert "secret" not in json.dumps(persistence.save_for_browser(visitor))


def test_changes_are_undone_one_by_one():
    visitor = arrive()
    for degree in (10, 6):
        visitor.update_settings(degree=degree)
    visitor.undo()
    visitor.undo()
    assert (visitor.settings.degree, visitor.history) == (1, [])
