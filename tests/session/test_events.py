"""Events from the browser change the settings once, however often they are repeated."""

import pytest

from logreg.common.source import Source
from logreg.session import events
from logreg.session.project_file import write_project
from logreg.session.query_link import read_query
from logreg.session.samples import find_samples
from tests.session.helpers import new_session


def move_point(event_id, value, line="2"):
    """Return the event that sets the first exam score of the row on `line` to `value`."""
    return {"id": event_id, "kind": "points", "edits": [[line, "exam_1", str(value)]]}


def test_a_gesture_is_undone_whole_and_a_repeated_event_counts_once():
    session = new_session()
    events.apply_events(session, [move_point(1, 50)])
    events.apply_events(session, [move_point(1, 51), move_point(2, 60, "3")])
    events.apply_events(session, [move_point(1, 51), move_point(2, 61, "3")])
    session.update_settings(degree=2)
    for _ in range(2):
        events.apply_events(session, [move_point(2, 61, "3"), {"id": 3, "kind": "undo"}])
    assert (session.settings.edits, session.settings.degree) == ((("2", "exam_1", "51"),), 2)


def test_steps_by_hand_are_those_of_the_run():
    session = new_session(iterations="2", start="1,2,3")
    expected = session.make_experiment().training.run.theta.ravel()
    events.apply_events(session, [{"id": 1, "kind": "step"}, {"id": 2, "kind": "step"}])
    assert session.settings.start == pytest.approx(expected)
    assert session.make_experiment().training.run.iterations == 0


def test_a_mistyped_theta_gets_a_message_and_changes_nothing():
    session = new_session()
    events.apply_events(session, [{"id": 1, "kind": "theta", "text": "1, 2"}])
    assert "θ needs 3" in session.browser.theta_error.message
    assert session.settings.start is None


def test_edits_travel_in_the_project_and_outlast_a_link_but_are_not_in_it():
    session = new_session(sample="draw", shape="xor", noise="0.1")
    session.update_settings(edits=[("2", "", "")])
    assert session.url_query == {"sample": ["draw"], "shape": ["xor"], "noise": ["0.1"]}
    session.open_query_link(read_query(session.url_query | {"degree": ["2"]}, session.samples))
    other = new_session()
    other.open_upload(Source("drawing.logreg", write_project(session.project)))
    assert len(other.make_experiment().data.dataset.y) == 149
    assert other.make_experiment().training.run.cost == session.make_experiment().training.run.cost


def test_new_rows_end_the_edits_and_undo_brings_both_back():
    session = new_session(sample="draw", shape="xor")
    session.update_settings(edits=[("2", "", "")])
    before = session.settings
    session.update_settings(shape="moons")
    assert not session.settings.edits
    assert "Undo" in str(session.messages[0])
    session.undo_by_hand()
    assert session.settings == before


def test_a_corrected_file_does_not_inherit_edits_by_line():
    session = new_session()
    data = find_samples()["exams"].load().read()
    session.open_upload(Source("a.csv", data))
    session.update_settings(edits=[("2", "", "")], degree=2)
    session.open_upload(Source("a.csv", data + b"1,1,no\n"))
    assert (session.settings.edits, session.settings.degree) == ((), 2)
    assert "stay with the earlier file" in str(session.messages[0])


def test_a_link_to_a_lesson_has_its_steps_points():
    session = new_session()
    session.open_lesson("outlier", 2)
    other = new_session(**{name: values[0] for name, values in session.url_query.items()})
    assert other.settings == session.settings


def test_undo_of_a_start_leaves_later_choices_and_covers_a_return_to_zero():
    session = new_session(sample="draw", shape="blobs")
    events.apply_events(session, [{"id": 1, "kind": "theta", "text": "1 2 3"}])
    events.apply_events(
        session, [{"id": 2, "kind": "set", "changes": {"start": None, "by_hand": False}}]
    )
    session.update_settings(size=500)
    session.undo_by_hand()
    assert (session.settings.start, session.settings.size) == ((1, 2, 3), 500)


def test_a_gesture_that_is_sent_again_does_not_override_a_later_button():
    session = new_session()
    remove = {"id": 2, "kind": "set", "changes": {"edits": []}}
    events.apply_events(session, [move_point(1, 50)])
    for _ in range(2):
        events.apply_events(session, [move_point(1, 50), remove])
    assert not session.settings.edits


def test_a_gesture_that_starts_by_changing_nothing_is_undone_alone():
    session = new_session(start="1,2,3", by_hand="1")
    events.apply_events(
        session, [move_point(1, 50), move_point(2, 50), {"id": 3, "kind": "undo", "of": 2}]
    )
    for value in (50, 70):
        events.apply_events(session, [move_point(4, value)])
    session.undo_by_hand()
    assert session.settings.edits == (("2", "exam_1", "50"),)
    session.undo_by_hand()
    assert (session.settings.edits, session.settings.by_hand) == ((), True)
