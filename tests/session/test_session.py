"""Which of a user's choices stay with a file, which carry over to others, and undo."""

import json
from dataclasses import replace

from logreg.common.limits import HOSTED
from logreg.common.source import Source
from logreg.session import persistence
from logreg.session.open_projects import ProjectKey, ProjectKind
from logreg.session.project import DATA, MODEL, ROWS, TEST
from tests.session.helpers import (
    TABLE,
    csv_file,
    new_session,
    reload_tab,
    show_page,
)


def test_a_sample_comes_back_as_it_was_left():
    session = new_session(sample="penguins")
    session.update_settings(target="species", degree=2, l2=3)
    settings_when_left = session.settings
    session.open_upload(csv_file())
    assert (session.settings.degree, session.settings.l2) == (1, None)
    session.open_by_key(ProjectKey(ProjectKind.SAMPLE, "penguins"))
    assert session.settings == settings_when_left


def test_preferences_carry_over_to_samples_but_an_upload_comes_back_as_it_was():
    session = new_session()
    session.open_upload(csv_file())
    session.update_settings(seed=3, solver="adam", learning_rate=0.2)
    upload_key = session.project_key
    settings_when_left = session.settings
    for name in ("exams", "breast_cancer"):
        session.open_by_key(ProjectKey(ProjectKind.SAMPLE, name))
        settings = session.settings
        assert (settings.seed, settings.solver, settings.learning_rate) == (3, "adam", None)
    session.update_settings(seed=9, scaling="none")
    session.open_by_key(upload_key)
    assert session.settings == settings_when_left


def test_a_lesson_neither_uses_nor_changes_the_users_settings():
    session = new_session(sample="exams", solver="adam", l2="2")
    before = session.settings
    session.open_lesson("small-rate")
    assert (session.settings.solver, session.settings.l2) == ("gd", None)
    session.update_settings(iterations=7)
    session.undo()
    assert session.preferences == {"solver": "adam"}
    session.close_lesson()
    assert session.settings == before


def test_trying_another_target_loses_nothing():
    session = new_session()
    session.open_upload(csv_file())
    session.update_settings(
        target="churn", features=["age", "spend", "city"], interactions=[("spend", "age")]
    )
    session.update_settings(positive="no")
    session.update_settings(threshold=0.3)
    before = show_page(session).settings
    session.update_settings(target="spend")
    experiment = show_page(session)
    assert (experiment.data.roles.features, experiment.settings.interactions) == (
        ["age", "city"],
        (),
    )
    assert (experiment.settings.positive, experiment.settings.threshold) == (None, 0.5)
    session = reload_tab(session, lambda stored: stored | {"is_return": True})
    show_page(session)
    session.update_settings(target="churn")
    assert show_page(session).settings == before


def test_a_threshold_is_for_one_positive_class():
    session = new_session(sample="exams", threshold="0.2", false_negative_cost="5")
    session.update_settings(positive="no")
    assert (session.settings.threshold, session.settings.false_negative_cost) == (0.5, 1)
    session.undo()
    assert (session.settings.threshold, session.settings.positive) == (0.2, None)


def test_a_corrected_file_keeps_earlier_work_but_another_of_that_name_does_not():
    session = new_session()
    session.open_upload(csv_file())
    session.update_settings(target="churn", l2=2)
    session.set_file(TEST, csv_file(TABLE[:20], "test.csv"))
    session.open_upload(Source("mine.csv", csv_file(TABLE[1:]).read().replace(b"\n", b"\r\n")))
    assert (session.settings.l2, TEST in session.project.files) == (2, True)
    session.open_upload(csv_file(TABLE.rename(columns={"age": "years"})))
    assert (session.settings.l2, TEST in session.project.files) == (None, False)


def test_rows_to_predict_are_removed_when_their_model_changes():
    session = new_session()
    session.set_file(ROWS, csv_file())
    session.update_settings(target="exam_1")
    assert ROWS not in session.project.files
    session.set_file(ROWS, csv_file())
    session.set_file(MODEL, csv_file())
    assert ROWS not in session.project.files


def test_old_uploads_give_up_their_files_but_not_their_settings():
    session = new_session(replace(HOSTED, file_bytes=10_000))
    sources = [csv_file(name=f"{index}.csv", table=TABLE[index:]) for index in range(4)]
    for index, source in enumerate(sources):
        session.open_upload(source)
        session.update_settings(degree=index + 2)
    assert [DATA in session.projects[key].files for key in session.projects.upload_keys] == [
        0,
        0,
        1,
        1,
    ]
    session.open_upload(sources[0])
    assert session.settings.degree == 2
    session.open_lesson("rings")
    session.close_lesson()
    assert session.source.name == "0.csv"


def test_a_choice_about_an_absent_column_does_not_defeat_the_cache():
    session = new_session()
    session.open_upload(csv_file())
    session.update_settings(categorical=["absent"], interactions=[("absent", "age")])
    assert show_page(session).training.run is show_page(session).training.run


def test_forgetting_takes_every_file_but_not_the_work_on_samples():
    session = new_session(sample="rings")
    session.set_file(TEST, csv_file(name="secret.csv"))
    session.open_upload(csv_file(name="secret.csv"))
    session.open_by_key(ProjectKey(ProjectKind.SAMPLE, "penguins"))
    session.update_settings(degree=2)
    session.forget_files()
    assert (session.sample_name, session.settings.degree) == ("penguins", 2)
    assert "secret" not in json.dumps(persistence.save_for_browser(session))


def test_changes_are_undone_one_by_one():
    session = new_session()
    for degree in (10, 6):
        session.update_settings(degree=degree)
    session.undo()
    session.undo()
    assert (session.settings.degree, session.undo_stack.earlier_settings) == (1, [])


def test_undo_by_hand_keeps_later_settings_and_can_itself_be_undone():
    session = new_session()
    edits = (("2", "", ""),)
    session.update_settings(edits=edits)
    session.update_settings(l2=3)
    session.undo_by_hand()
    assert (session.settings.edits, session.settings.l2) == ((), 3)
    assert not session.undo_stack.can_undo_by_hand
    session.undo()
    assert (session.settings.edits, session.settings.l2) == (edits, 3)
