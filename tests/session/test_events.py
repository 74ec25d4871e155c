"""What the browser asks for by hand, which it repeats until it is heard."""

import pytest

from logreg.common.cache import Cache
from logreg.common.limits import LOCAL
from logreg.common.source import Source
from logreg.session import events
from logreg.session.project_file import write_project
from logreg.session.query_link import read_query
from logreg.session.samples import find_samples
from logreg.session.session import Session


def arrived(**query):
    visitor = Session(find_samples(), LOCAL, Cache())
    visitor.open_query_link(
        read_query({name: [value] for name, value in query.items()}, visitor.samples)
    )
    return visitor


def move(number, value, line="2"):
    return {"id": number, "kind": "points", "edits": [[line, "exam_1", str(value)]]}


def test_a_gesture_is_undone_whole_and_a_repeated_act_counts_once():
    visitor = arrived()
    events.apply_events(visitor, [move(1, 50)])
    events.apply_events(visitor, [move(1, 51), move(2, 60, "3")])
    events.apply_events(visitor, [move(1, 51), move(2, 61, "3")])
    visitor.update_settings(degree=2)
    for _ in range(2):
        events.apply_events(visitor, [move(2, 61, "3"), {"id": 3, "kind": "undo"}])
    assert (visitor.settings.edits, visitor.settings.degree) == ((("2", "exam_1", "51"),), 2)


def test_steps_by_hand_are_those_of_the_run():
    visitor = arrived(iterations="2", start="1,2,3")
    expected = visitor.make_experiment().training.run.theta.ravel()
    events.apply_events(visitor, [{"id": 1, "kind": "step"}, {"id": 2, "kind": "step"}])
    assert visitor.settings.start == pytest.approx(expected)
    assert visitor.make_experiment().training.run.iterations == 0


def test_a_mistyped_theta_gets_a_message_and_changes_nothing():
    visitor = arrived()
    events.apply_events(visitor, [{"id": 1, "kind": "theta", "text": "1, 2"}])
    assert "θ needs 3" in visitor.browser.theta_error[1]
    assert visitor.settings.start is None


def test_edits_travel_in_the_project_and_outlast_a_link_but_are_not_in_it():
    visitor = arrived(sample="draw", shape="xor", noise="0.1")
    visitor.update_settings(edits=[("2", "", "")])
    assert visitor.url_query == {"sample": ["draw"], "shape": ["xor"], "noise": ["0.1"]}
    visitor.open_query_link(read_query(visitor.url_query | {"degree": ["2"]}, visitor.samples))
    other = arrived()
    other.open_upload(Source("drawing.logreg", write_project(visitor.project)))
    assert len(other.make_experiment().data.dataset.y) == 149
    assert other.make_experiment().training.run.cost == visitor.make_experiment().training.run.cost


def test_new_rows_end_the_edits_and_undo_brings_both_back():
    visitor = arrived(sample="draw", shape="xor")
    visitor.update_settings(edits=[("2", "", "")])
    before = visitor.settings
    visitor.update_settings(shape="moons")
    assert not visitor.settings.edits
    assert "Undo" in visitor.messages[0]
    visitor.undo_by_hand()
    assert visitor.settings == before


def test_a_corrected_file_does_not_inherit_edits_by_line():
    visitor, data = arrived(), find_samples()["exams"].load().read()
    visitor.open_upload(Source("a.csv", data))
    visitor.update_settings(edits=[("2", "", "")], degree=2)
    visitor.open_upload(Source("a.csv", data + b"1,1,no\n"))
    assert (visitor.settings.edits, visitor.settings.degree) == ((), 2)
    assert "stay with the earlier file" in visitor.messages[0]


def test_a_link_to_a_lesson_has_its_steps_points():
    visitor = arrived()
    visitor.open_lesson("outlier", 2)
    other = arrived(**{name: values[0] for name, values in visitor.url_query.items()})
    assert other.settings == visitor.settings


def test_undo_of_a_start_leaves_later_choices_and_covers_a_return_to_zero():
    visitor = arrived(sample="draw", shape="blobs")
    events.apply_events(visitor, [{"id": 1, "kind": "theta", "text": "1 2 3"}])
    events.apply_events(
        visitor, [{"id": 2, "kind": "set", "changes": {"start": None, "by_hand": False}}]
    )
    visitor.update_settings(size=500)
    visitor.undo_by_hand()
    assert (visitor.settings.start, visitor.settings.size) == ((1, 2, 3), 500)


def test_a_gesture_that_is_sent_again_does_not_override_a_later_button():
    visitor, remove = arrived(), {"id": 2, "kind": "set", "changes": {"edits": []}}
    events.apply_events(visitor, [move(1, 50)])
    for _ in range(2):
        events.apply_events(visitor, [move(1, 50), remove])
    assert not visitor.settings.edits


def test_a_gesture_that_starts_by_changing_nothing_is_undone_alone():
    visitor = arrived(start="1,2,3", by_hand="1")
    events.apply_events(visitor, [move(1, 50), move(2, 50), {"id": 3, "kind": "undo", "of": 2}])
    for value in (50, 70):
        events.apply_events(visitor, [move(4, value)])
    visitor.undo_by_hand()
    assert visitor.settings.edits == (("2", "exam_1", "50"),)
    visitor.undo_by_hand()
    assert (visitor.settings.edits, visitor.settings.by_hand) == ((), True)
