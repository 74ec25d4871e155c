"""The browser tab stores a session's work, and a new session restores it."""

import pytest

from logreg.common.source import Source
from logreg.session import events, persistence
from logreg.session.project_file import write_project
from tests.session.helpers import (
    csv_file,
    new_session,
    reload_tab,
    stored_in_browser,
)


def test_a_file_goes_to_the_browser_once_and_comes_back_whole():
    session = new_session()
    session.open_upload(csv_file())
    session.update_settings(target="spend", degree=2)
    restored = reload_tab(session)
    assert (restored.source.read(), restored.settings) == (session.source.read(), session.settings)
    assert not persistence.save_for_browser(session)["files"]
    assert not persistence.save_for_browser(restored)["files"]


@pytest.mark.parametrize(
    "change",
    [
        lambda stored: None,
        lambda stored: stored | {"files": {"a": "not packed"}},
        lambda stored: stored | {"work": stored["work"] | {"shelf": []}},
        lambda stored: stored | {"work": stored["work"] | {"habits": {"seed": -1}}},
    ],
)
def test_damaged_storage_gets_a_message_and_leaves_the_link_in_force(change):
    session = new_session(sample="rings", degree="3")
    restored = reload_tab(session, change)
    assert "could not be read" in str(restored.messages[0])
    assert restored.settings == session.settings


def test_one_damaged_project_does_not_lose_the_others():
    def damage_second_project(stored):
        stored["work"]["shelf"][1]["project"]["settings"]["degree"] = 0
        return stored

    session = new_session()
    session.open_upload(csv_file())
    assert reload_tab(session, damage_second_project).source.name == "mine.csv"


def test_the_bare_address_opens_the_first_sample_as_it_was_left():
    session = new_session()
    session.update_settings(degree=3)
    session.open_upload(csv_file())
    restored = new_session()
    persistence.restore_from_browser(restored, stored_in_browser(session), False)
    assert (restored.sample_name, restored.settings.degree, len(restored.projects.upload_keys)) == (
        "exams",
        3,
        1,
    )


def test_work_that_is_offered_twice_does_not_overwrite_what_was_done_in_between():
    stored = stored_in_browser(new_session())
    restored = new_session()
    persistence.restore_from_browser(restored, stored, has_query=False)
    restored.update_settings(degree=3)
    persistence.restore_from_browser(restored, stored, has_query=False)
    assert restored.settings.degree == 3


def test_a_step_that_the_last_server_took_is_not_taken_again():
    session = new_session()
    step = {"id": 1, "kind": "step"}
    events.apply_events(session, [step])
    restored = reload_tab(session)
    events.apply_events(restored, [step])
    assert restored.settings.start == session.settings.start is not None


def test_work_on_a_project_that_was_too_large_to_store_resumes_when_it_is_uploaded_again():
    session = new_session()
    session.open_lesson("rings")
    saved = Source("rings.logreg", write_project(session.project))
    session.open_upload(saved)
    session.close_lesson()
    session.update_settings(degree=4)
    restored = reload_tab(session, lambda stored: stored | {"files": {}})
    assert "“rings.logreg” was too large" in str(restored.messages[0])
    restored.open_upload(saved)
    assert (restored.settings.degree, restored.settings.lesson, restored.source.name) == (
        4,
        None,
        "rings.csv",
    )
