"""Shared links, from the sender's Share dialog to the recipient's screen."""

import base64
import io
import json
import weakref
import zlib
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest

from logreg.common.errors import UserError
from logreg.common.limits import HOSTED, MB
from logreg.common.source import Source
from logreg.common.workspace import Workspace
from logreg.reading import from_source
from logreg.session import incoming_link, persistence
from logreg.session.browser_state import IncomingLink, LinkContent
from logreg.session.lessons.custom import CustomLesson, CustomStep, settings_for_step
from logreg.session.outgoing_link import (
    describe_link_content,
    link_content_options,
    make_link,
)
from logreg.session.project import DATA, TEST, Project
from logreg.session.project_file import write_project
from logreg.session.session import NO_ROOM
from logreg.session.shared_link import SharedLink, read_fragment, write_fragment
from logreg.settings import Settings
from logreg.ui.hosting import session_store
from logreg.ui.hosting.workspaces import shared_cache_for
from logreg.views.train.training import TrainingView
from tests.session.helpers import (
    csv_file,
    new_session,
)
from tests.tables import customers

FIXTURES = Path(__file__).parents[1] / "fixtures"
ADDRESS = "https://files.example/week%203.csv"
EDITS = (("2", "age", "99"), ("3", "", ""))
UPLOAD = csv_file(customers().drop(columns=["tier", "spend"]))


def session_with_upload(source=UPLOAD, **changes):
    """Return a session that has uploaded `source` and then made these changes."""
    session = new_session()
    session.open_upload(source)
    session.update_settings(**changes)
    return session


def with_lesson(session):
    """Give the open project a lesson of two steps, and return the session."""
    first = settings_for_step(session.settings)
    second = CustomStep(replace(first, l2=7, edits=()), "explain", "Why <b>?", "Because.")
    session.project.lesson = CustomLesson("Week 3", (CustomStep(first, "train", "Look."), second))
    return session


def follow_link(fragment, fetched=None, session=None):
    """Open a link, in a new session by default. `fetched` is what the browser finds at ADDRESS."""
    session = session or new_session()
    link = session.browser.incoming = IncomingLink()
    incoming_link.receive_fragment(session, fragment)
    if fetched is not None:
        link = session.browser.incoming
        assert link.shared_link.address == ADDRESS
        link.fetched_file = fetched
        incoming_link.receive_fetched_file(session)
    return session


def reload_without_files(session):
    """Return the new session after a reload, in a browser that had no room for the files."""
    stored = persistence.save_for_browser(session) | {"files": {}, "is_return": True}
    restored = new_session()
    persistence.restore_from_browser(restored, stored, has_query=True)
    return restored


def link_description(session, content):
    """Return the text that the Share dialog shows about a link."""
    return str(describe_link_content(session, content))


def link_error(session):
    """Return the text that says why the session's link could not be opened."""
    return str(session.browser.incoming.error)


def make_fragment(document, file_bytes=b""):
    """Return a fragment built as docs/project-file.md describes, without logreg's own code."""
    payload = json.dumps(document).encode() + b"\n" + file_bytes
    return base64.urlsafe_b64encode(zlib.compress(payload)).decode()


def unpack_fragment(fragment):
    """Return the payload of a fragment."""
    return zlib.decompressobj().decompress(
        base64.urlsafe_b64decode(fragment + "AAAA"[len(fragment) % 4 :])
    )


def shown_experiment(session):
    """Return the experiment of a session, using the shared cache wherever a page would."""
    return session.make_experiment(Workspace(HOSTED, session.cache, shared_cache_for(session)))


def test_data_edits_a_test_file_and_a_lesson_arrive_whole():
    sender = with_lesson(session_with_upload(positive="no", edits=EDITS, hide_advice=True))
    sender.set_file(TEST, csv_file(customers(40, 1), "later.csv"))
    first = sender.settings
    sender.update_settings(degree=3)
    recipient = follow_link(make_link(sender, LinkContent.DATA).fragment)
    assert (recipient.browser.incoming, recipient.settings) == (None, first)
    assert {
        role: (source.name, source.data) for role, source in recipient.project.files.items()
    } == {role: (source.name, source.data) for role, source in sender.project.files.items()}
    assert recipient.project.lesson == replace(sender.project.lesson, step_number=1)
    assert recipient.url_query == {"upload": ["1"], "hide_advice": ["1"]}
    recipient.go_to_lesson_step(2)
    assert (recipient.settings.l2, recipient.settings.hide_advice, recipient.project.page) == (
        7,
        True,
        "explain",
    )
    assert (recipient.settings.edits, recipient.messages) == ((), [])


def test_the_default_link_reveals_nothing_of_an_upload():
    sender = session_with_upload(positive="no", edits=EDITS, l2=3)
    assert link_content_options(sender)[0] == LinkContent.NO_DATA
    link = make_link(sender, LinkContent.NO_DATA)
    assert (parse_qs(link.query), link.fragment) == ({"upload": ["1"], "l2": ["3"]}, "")
    assert "Whoever has this link has the data" in link_description(sender, LinkContent.DATA)


def test_the_dialog_says_what_is_in_the_link_and_what_is_not():
    sender = with_lesson(new_session())
    assert "in no step" not in link_description(sender, LinkContent.NO_DATA)
    sender.update_settings(edits=[("2", "", "")])
    assert link_content_options(sender) == [LinkContent.NO_DATA]
    assert "in no step" in link_description(sender, LinkContent.NO_DATA)
    customers(9).to_excel(workbook := io.BytesIO())
    assert "all of its sheets" in link_description(
        session_with_upload(Source("a", workbook.getvalue())), LinkContent.DATA
    )
    assert "sheets" not in link_description(session_with_upload(), LinkContent.DATA)


def test_a_lesson_without_data_holds_no_cell_and_waits_for_the_file():
    fragment = make_link(
        with_lesson(session_with_upload(positive="no", edits=EDITS)), LinkContent.NO_DATA
    ).fragment
    assert not any(text in unpack_fragment(fragment) for text in (b'"99"', b"Oslo"))
    recipient = follow_link(fragment)
    with pytest.raises(UserError, match=r"Upload “mine\.csv”"):
        recipient.make_experiment()
    recipient.open_upload(csv_file(customers(9), "other.csv"))
    assert "differs from the “mine.csv”" in str(recipient.messages[0])
    recipient.open_upload(UPLOAD)
    assert (recipient.messages, recipient.source, len(recipient.projects.upload_keys)) == (
        [],
        UPLOAD,
        1,
    )
    assert (recipient.settings.positive, recipient.project.lesson.open_step.text) == ("no", "Look.")
    recipient.open_upload(csv_file(customers(9), "other.csv"))
    assert (recipient.project.lesson.steps, recipient.settings.positive) == ((), None)


def test_a_hundred_rows_of_long_decimals_and_drawn_points_fit_a_chat():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(30, 100, (100, 2))).assign(y=random.integers(2, size=100))
    assert (
        len(
            make_link(session_with_upload(csv_file(table)), LinkContent.DATA).url(
                "https://a.example"
            )
        )
        < 3000
    )
    drawer = new_session(sample="draw")
    points = random.normal(size=(60, 2)).round(2)
    cells = ({"x1": a, "x2": b, "y": int(a > 0)} for a, b in points)
    drawer.update_settings(
        edits=[
            (str(-number), column, str(value))
            for number, row in enumerate(cells, 1)
            for column, value in row.items()
        ]
    )
    link = make_link(drawer, link_content_options(drawer)[0])
    assert len(link.url("https://a.example")) < 2000
    assert len(shown_experiment(follow_link(link.fragment)).data.dataset.y) == 60


def test_a_link_leaves_the_recipients_own_work_on_its_sample_and_can_be_followed_again():
    sender = new_session()
    recipient = new_session()
    sender.update_settings(edits=[("2", "", "")])
    recipient.update_settings(edits=[("5", "", "")])
    follow_link(fragment := make_link(sender, LinkContent.DATA).fragment, session=recipient)
    assert recipient.projects["sample", "exams"].settings.edits == (("5", "", ""),)
    recipient.update_settings(edits=[("7", "", "")], degree=2)
    assert follow_link(fragment, session=recipient).settings == sender.settings
    recipient.undo()
    assert recipient.settings.edits == (("7", "", ""),)


def test_too_much_data_is_sent_to_an_address():
    with pytest.raises(UserError, match="Put the file on the web"):
        make_link(session_with_upload(csv_file(customers(20_000))), LinkContent.DATA)
    for address in (
        "files.example/a.csv",
        "javascript:alert(1)",
        "https://good.example@b.example/",
    ):
        with pytest.raises(UserError, match="must start with"):
            make_link(session_with_upload(), LinkContent.ADDRESS, address)


def test_fetched_data_gets_the_links_edits_only_if_it_is_unchanged():
    sender = session_with_upload(positive="no", edits=EDITS)
    fragment = make_link(sender, LinkContent.ADDRESS, ADDRESS).fragment
    same = follow_link(fragment, UPLOAD.data)
    assert (same.settings, same.source.name, same.messages) == (sender.settings, "week 3.csv", [])
    other = follow_link(fragment, csv_file(customers(50)).data)
    assert (other.settings.edits, other.settings.positive) == ((), "no")
    assert "has changed" in str(other.messages[0])


def test_a_fetched_project_brings_its_lesson_and_for_other_data_its_settings():
    fragment = make_link(session_with_upload(l2=3), LinkContent.ADDRESS, ADDRESS).fragment
    same = follow_link(fragment, write_project(with_lesson(session_with_upload(l2=5)).project))
    assert (same.settings.l2, same.project.lesson.title) == (3, "Week 3")
    saved = write_project(session_with_upload(csv_file(customers(50)), l2=5).project)
    assert follow_link(fragment, saved).settings.l2 == 5
    assert "cut short" in link_error(follow_link(fragment, saved[:200]))


def test_an_address_that_is_followed_again_gives_the_data_that_is_there_now():
    fragment = make_link(session_with_upload(), LinkContent.ADDRESS, ADDRESS).fragment
    newer = csv_file(customers(50))
    recipient = follow_link(fragment, UPLOAD.data)
    assert follow_link(fragment, newer.data, recipient).source.data == newer.data


def test_work_on_data_that_was_not_stored_resumes_when_its_link_is_opened_again():
    recipient = follow_link(
        fragment := make_link(session_with_upload(), LinkContent.ADDRESS, ADDRESS).fragment,
        UPLOAD.data,
    )
    recipient.update_settings(degree=2)
    restored = reload_without_files(recipient)
    with pytest.raises(UserError, match="Open the link again"):
        restored.make_experiment()
    assert follow_link(fragment, UPLOAD.data, restored).make_experiment().settings.degree == 2


def test_a_lesson_without_data_opens_beside_earlier_work_on_that_file():
    recipient = session_with_upload()
    for week in (2, 3):
        follow_link(
            make_link(with_lesson(session_with_upload(degree=week)), LinkContent.NO_DATA).fragment,
            session=recipient,
        )
        recipient.open_upload(UPLOAD)
    assert [recipient.projects[key].settings.degree for key in recipient.projects.upload_keys] == [
        1,
        2,
        3,
    ]
    recipient.update_settings(l2=5)
    restored = reload_without_files(recipient)
    restored.open_upload(UPLOAD)
    assert (restored.settings.l2, restored.project.lesson.open_step.text) == (5, "Look.")


def test_a_stream_that_ends_in_zeros_is_read_back():
    sender = session_with_upload(Source("a.csv", b""))
    for size in range(1000):  # its checksum ends in a zero byte once in 256 times
        sender.project.files[DATA] = source = Source("a.csv", b"\1" * size)
        assert (
            read_fragment(make_link(sender, LinkContent.DATA).fragment).project.files[DATA].data
            == source.data
        )


def test_a_link_that_is_cut_or_changed_anywhere_gets_one_message():
    sender = session_with_upload(csv_file(customers(20)))
    fragment = make_link(sender, LinkContent.DATA).fragment
    for index in range(0, len(fragment) - 3, 7):
        other_letter = "R" if fragment[index] == "Q" else "Q"
        changed = fragment[:index] + other_letter + fragment[index + 1 :]
        for damaged in (fragment[:index], changed):
            assert "cut short or damaged" in link_error(follow_link(damaged))
    for harmless in (fragment + ").", f"{fragment[:70]}%0D%0A{fragment[70:]}"):
        assert follow_link(harmless).source.data == sender.source.data


def lesson_document(count=1, **parts):
    """Return a link's JSON for a lesson of `count` equal steps, each with these `parts`."""
    step = {"settings": {}, "page": "train", "text": "", "answer": ""} | parts
    return {
        "sample": "exams",
        "lesson": {"title": "", "at": 1, "awaited": None, "steps": [step] * count},
    }


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        (
            make_fragment({"sizes": {"data": 40 * MB}}, bytes(40 * MB)),
            "more than the limit of 1 MB",
        ),
        ("A" * 200_000, "more than the limit"),
        (make_fragment({"version": 6}), "link is from a newer logreg"),
        (make_fragment({"sample": "gone"}), "does not have"),
        (make_fragment([]), "damaged"),
        (make_fragment({"version": 0}), "damaged"),
        (make_fragment({"version": "3"}), "damaged"),
        (make_fragment({"settings": {"degree": 99}}), "damaged"),
        (make_fragment({"sizes": {"data": "all"}}), "damaged"),
        (make_fragment({"address": "file:///etc/hosts"}), "damaged"),
        (make_fragment(lesson_document(30) | {"settings": {"start": [1] * 20_001}}), "damaged"),
        (make_fragment(lesson_document(31)), "damaged"),
        (make_fragment(lesson_document(page="../app")), "damaged"),
        (make_fragment(lesson_document(text="x" * 2001)), "damaged"),
        (make_fragment(lesson_document(settings={"__class__": 1})), "damaged"),
    ],
    ids=lambda value: value[-30:],
)
def test_an_invalid_link_gets_a_message_and_changes_nothing(fragment, message):
    recipient = follow_link(fragment, session=session_with_upload())
    assert message in link_error(recipient)
    assert recipient.source is UPLOAD


def test_pinned_models_travel_in_a_link():
    project = Project(
        {DATA: Source("a.csv", b"x,y\n1,0\n2,1\n")}, pinned_models=[Settings(target="y")]
    )
    assert (
        read_fragment(write_fragment(SharedLink(project))).project.pinned_models
        == project.pinned_models
    )


def test_a_link_of_version_3_still_opens_whole():
    recipient = follow_link((FIXTURES / "link_version_3.txt").read_text())
    assert (recipient.source.name, len(recipient.make_experiment().data.table.names)) == (
        "mine.csv",
        4,
    )
    assert (recipient.settings.edits, recipient.settings.hide_auto) == (EDITS, True)
    assert [
        (step.text, step.answer, step.settings.l2) for step in recipient.project.lesson.steps
    ] == [
        ("Look.", "", None),
        ("Why <b>?", "Because.", 7),
    ]


def test_what_is_hidden_is_not_revealed_by_the_run_or_another_solver():
    session = new_session(learning_rate="500", hide_auto="1")
    before = TrainingView(shown_experiment(session)).status_banner(
        shown_experiment(session).training.run
    )
    assert all(words in before for words in ("are safe", "Try a smaller", "<button"))
    session.update_settings(hide_advice=True)
    after = TrainingView(shown_experiment(session)).status_banner(
        shown_experiment(session).training.run
    )
    assert not any(words in after for words in ("safe", "Try", "<button"))
    session.update_settings(solver="momentum")
    assert session.settings.learning_rate == 500


def test_a_links_results_are_computed_once_and_shared_until_a_recipient_changes_them(monkeypatch):
    reads = []
    read_table = from_source.read_table

    def counting_read_table(*arguments):
        reads.append(1)
        return read_table(*arguments)

    monkeypatch.setattr(from_source, "read_table", counting_read_table)
    fragment = make_link(
        with_lesson(session_with_upload(csv_file(customers(77)))), LinkContent.DATA
    ).fragment
    first, second = follow_link(fragment), follow_link(fragment)
    run = shown_experiment(first).training.run
    first.update_settings(learning_rate=0.01)
    assert shown_experiment(first).training.run.learning_rate == 0.01
    assert shown_experiment(second).training.run is run
    second.update_settings(learning_rate=0.01)
    assert shown_experiment(second).training.run is not shown_experiment(first).training.run
    for session in (first, second):
        session.go_to_lesson_step(2)
    assert shown_experiment(first).final_model.fit is shown_experiment(second).final_model.fit
    assert len(reads) == 1
    references = [weakref.ref(first.source), weakref.ref(run)]
    del run, first, second, session
    assert [reference() for reference in references] == [None, None]


def test_an_upload_never_uses_a_shared_cache_even_if_a_link_holds_the_same_data():
    sender, other = session_with_upload(), session_with_upload()
    linked = follow_link(make_link(sender, LinkContent.DATA).fragment)
    assert (
        len({id(shown_experiment(session).data.table) for session in (sender, other, linked)}) == 3
    )
    sample = new_session()
    assert shown_experiment(sample).training.run is shown_experiment(new_session()).training.run
    sample.browser.pasted_texts["costs"] = "0.69"
    assert shared_cache_for(sample) is None
    sample.browser.pasted_texts.clear()
    sample.set_file(TEST, UPLOAD)
    assert shared_cache_for(sample) is None


def test_a_full_server_refuses_large_files_and_still_takes_small_ones(monkeypatch):
    monkeypatch.setattr(
        session_store, "dashboard_limits", lambda: replace(HOSTED, stored_file_bytes=3_500_000)
    )
    monkeypatch.setattr(session_store, "sessions", {name: session_with_upload() for name in "abc"})
    for index, session in enumerate(session_store.sessions.values()):
        session.has_room = session_store.has_room
        session.open_upload(Source("large.csv", bytes([index]) * 1_400_000))
    assert [other.source.name for other in session_store.sessions.values()] == [
        "large.csv",
        "large.csv",
        "mine.csv",
    ]
    assert session.messages == [NO_ROOM]
    session.open_upload(Source("small.csv", bytes(400_000)))
    assert session.project.files[DATA].name == "small.csv"
    session.browser.visit_id = "a new one"
    stored = persistence.save_for_browser(session_store.sessions["a"]) | {"is_return": True}
    persistence.restore_from_browser(session, stored, has_query=True)
    assert (session.source, session.messages[-1]) == (None, NO_ROOM)
    monkeypatch.setattr(session_store, "_release_timers", {"a": None})  # as after a reload
    session.browser.resumed_visit_id = ""
    persistence.restore_from_browser(session, stored, has_query=True)
    assert session.source.name == "large.csv"
