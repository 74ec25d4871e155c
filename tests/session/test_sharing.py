"""From one visitor's Share dialog to another's screen, and what the two then have in common."""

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

from logreg.common.cache import Cache
from logreg.common.errors import UserError
from logreg.common.limits import HOSTED, MB
from logreg.common.source import Source
from logreg.experiment.workspace import Workspace
from logreg.reading import from_source
from logreg.session import incoming_link, persistence
from logreg.session.browser_state import IncomingLink
from logreg.session.lessons.custom import CustomLesson, CustomStep, settings_for_step
from logreg.session.outgoing_link import (
    ELSEWHERE,
    INSIDE,
    NOTHING,
    describe_link_content,
    link_content_options,
    make_link,
)
from logreg.session.project import DATA, TEST, Project
from logreg.session.project_file import write_project
from logreg.session.query_link import read_query
from logreg.session.samples import find_samples
from logreg.session.session import NO_ROOM, Session
from logreg.session.shared_link import SharedLink, read_fragment, write_fragment
from logreg.settings import Settings
from logreg.ui.hosting import session_store
from logreg.ui.hosting.workspaces import shared_cache_for
from logreg.views.train.training import TrainingView
from tests.tables import customers

FIXTURES = Path(__file__).parents[1] / "fixtures"
ADDRESS = "https://files.example/week%203.csv"
EDITS = (("2", "age", "99"), ("3", "", ""))


def file(table, name="mine.csv"):
    return Source(name, table.to_csv(index=False).encode())


MINE = file(customers().drop(columns=["tier", "spend"]))


def arrive(**query):
    visitor = Session(find_samples(), HOSTED, Cache())
    visitor.open_query_link(
        read_query({name: [value] for name, value in query.items()}, visitor.samples)
    )
    return visitor


def teacher(source=MINE, **changes):
    visitor = arrive()
    visitor.open_upload(source)
    visitor.update_settings(**changes)
    return visitor


def with_lesson(visitor):
    first = settings_for_step(visitor.settings)
    second = CustomStep(replace(first, l2=7, edits=()), "explain", "Why <b>?", "Because.")
    visitor.project.lesson = CustomLesson("Week 3", (CustomStep(first, "train", "Look."), second))
    return visitor


def follower(fragment, fetched=None, visitor=None):
    visitor = visitor or arrive()
    link = visitor.browser.incoming = IncomingLink()
    incoming_link.receive_fragment(visitor, fragment)
    if fetched is not None:
        link = visitor.browser.incoming
        assert link.shared_link.address == ADDRESS
        link.fetched_file = fetched
        incoming_link.receive_fetched_file(visitor)
    return visitor


def packed(head, rest=b""):
    """By the format's description."""
    return base64.urlsafe_b64encode(
        zlib.compress(json.dumps(head).encode() + b"\n" + rest)
    ).decode()


def unpacked(fragment):
    return zlib.decompressobj().decompress(
        base64.urlsafe_b64decode(fragment + "AAAA"[len(fragment) % 4 :])
    )


def shown(visitor):
    return visitor.make_experiment(Workspace(HOSTED, visitor.cache, shared_cache_for(visitor)))


def test_data_edits_a_test_file_and_a_lesson_arrive_whole():
    sender = with_lesson(teacher(positive="no", edits=EDITS, hide_advice=True))
    sender.set_file(TEST, file(customers(40, 1), "later.csv"))
    first = sender.settings
    sender.update_settings(degree=3)
    got = follower(make_link(sender, INSIDE).fragment)
    assert (got.browser.incoming, got.settings) == (None, first)
    assert {role: (each.name, each.data) for role, each in got.project.files.items()} == {
        role: (each.name, each.data) for role, each in sender.project.files.items()
    }
    assert got.project.lesson == replace(sender.project.lesson, step_number=1)
    assert got.url_query == {"upload": ["1"], "hide_advice": ["1"]}
    got.go_to_lesson_step(2)
    assert (got.settings.l2, got.settings.hide_advice, got.project.page) == (7, True, "explain")
    assert (got.settings.edits, got.messages) == ((), [])


def test_the_default_gives_nothing_of_an_upload_away():
    sender = teacher(positive="no", edits=EDITS, l2=3)
    assert link_content_options(sender)[0] == NOTHING
    link = make_link(sender, NOTHING)
    assert (parse_qs(link.query), link.fragment) == ({"upload": ["1"], "l2": ["3"]}, "")
    assert "Whoever has this link has the data" in describe_link_content(sender, INSIDE)


def test_the_dialog_says_what_is_in_the_link_and_what_is_not():
    sender = with_lesson(arrive())
    assert "in no step" not in describe_link_content(sender, NOTHING)
    sender.update_settings(edits=[("2", "", "")])
    assert link_content_options(sender) == [NOTHING]
    assert "in no step" in describe_link_content(sender, NOTHING)
    customers(9).to_excel(workbook := io.BytesIO())
    assert "all of its sheets" in describe_link_content(
        teacher(Source("a", workbook.getvalue())), INSIDE
    )
    assert "sheets" not in describe_link_content(teacher(), INSIDE)


def test_a_lesson_without_data_holds_no_cell_and_waits_for_the_file():
    fragment = make_link(with_lesson(teacher(positive="no", edits=EDITS)), NOTHING).fragment
    assert not any(text in unpacked(fragment) for text in (b'"99"', b"Oslo"))
    got = follower(fragment)
    with pytest.raises(UserError, match=r"Upload “mine\.csv”"):
        got.make_experiment()
    got.open_upload(file(customers(9), "other.csv"))
    assert "differs from the “mine.csv”" in got.messages[0]
    got.open_upload(MINE)
    assert (got.messages, got.source, len(got.projects.upload_keys)) == ([], MINE, 1)
    assert (got.settings.positive, got.project.lesson.open_step.text) == ("no", "Look.")
    got.open_upload(file(customers(9), "other.csv"))
    assert (got.project.lesson.steps, got.settings.positive) == ((), None)


def test_a_hundred_rows_of_long_decimals_and_drawn_points_fit_a_chat():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(30, 100, (100, 2))).assign(y=random.integers(2, size=100))
    assert len(make_link(teacher(file(table)), INSIDE).url("https://a.example")) < 3000
    drawer, points = arrive(sample="draw"), random.normal(size=(60, 2)).round(2)
    cells = ({"x1": a, "x2": b, "y": int(a > 0)} for a, b in points)
    drawer.update_settings(
        edits=[(str(-at), n, str(v)) for at, row in enumerate(cells, 1) for n, v in row.items()]
    )
    link = make_link(drawer, link_content_options(drawer)[0])
    assert len(link.url("https://a.example")) < 2000
    assert len(shown(follower(link.fragment)).data.dataset.y) == 60


def test_a_link_leaves_the_visitors_own_work_on_its_sample_and_can_be_followed_again():
    sender, own = arrive(), arrive()
    sender.update_settings(edits=[("2", "", "")])
    own.update_settings(edits=[("5", "", "")])
    follower(fragment := make_link(sender, INSIDE).fragment, visitor=own)
    assert own.projects["sample", "exams"].settings.edits == (("5", "", ""),)
    own.update_settings(edits=[("7", "", "")], degree=2)
    assert follower(fragment, visitor=own).settings == sender.settings
    own.undo()
    assert own.settings.edits == (("7", "", ""),)


def test_too_much_data_is_sent_to_an_address():
    with pytest.raises(UserError, match="Put the file on the web"):
        make_link(teacher(file(customers(20_000))), INSIDE)
    for address in (
        "files.example/a.csv",
        "javascript:alert(1)",
        "https://good.example@b.example/",
    ):
        with pytest.raises(UserError, match="must start with"):
            make_link(teacher(), ELSEWHERE, address)


def test_fetched_data_gets_the_links_edits_only_if_it_is_unchanged():
    sender = teacher(positive="no", edits=EDITS)
    fragment = make_link(sender, ELSEWHERE, ADDRESS).fragment
    same = follower(fragment, MINE.data)
    assert (same.settings, same.source.name, same.messages) == (sender.settings, "week 3.csv", [])
    other = follower(fragment, file(customers(50)).data)
    assert (other.settings.edits, other.settings.positive) == ((), "no")
    assert "has changed" in other.messages[0]


def test_a_fetched_project_brings_its_lesson_and_for_other_data_its_settings():
    fragment = make_link(teacher(l2=3), ELSEWHERE, ADDRESS).fragment
    same = follower(fragment, write_project(with_lesson(teacher(l2=5)).project))
    assert (same.settings.l2, same.project.lesson.title) == (3, "Week 3")
    saved = write_project(teacher(file(customers(50)), l2=5).project)
    assert follower(fragment, saved).settings.l2 == 5
    assert "cut short" in follower(fragment, saved[:200]).browser.incoming.error


def test_an_address_that_is_followed_again_gives_the_data_that_is_there_now():
    fragment, newer = make_link(teacher(), ELSEWHERE, ADDRESS).fragment, file(customers(50))
    got = follower(fragment, MINE.data)
    assert follower(fragment, newer.data, got).source.data == newer.data


def test_work_on_data_that_was_not_kept_goes_on_when_its_link_is_opened_again():
    got = follower(fragment := make_link(teacher(), ELSEWHERE, ADDRESS).fragment, MINE.data)
    got.update_settings(degree=2)
    persistence.restore_from_browser(
        back := arrive(), persistence.save_for_browser(got) | {"files": {}, "is_return": True}, True
    )
    with pytest.raises(UserError, match="Open the link again"):
        back.make_experiment()
    assert follower(fragment, MINE.data, back).make_experiment().settings.degree == 2


def test_a_lesson_without_data_opens_beside_earlier_work_on_that_file():
    got = teacher()
    for week in (2, 3):
        follower(make_link(with_lesson(teacher(degree=week)), NOTHING).fragment, visitor=got)
        got.open_upload(MINE)
    assert [got.projects[key].settings.degree for key in got.projects.upload_keys] == [1, 2, 3]
    got.update_settings(l2=5)
    persistence.restore_from_browser(
        back := arrive(), persistence.save_for_browser(got) | {"files": {}, "is_return": True}, True
    )
    back.open_upload(MINE)
    assert (back.settings.l2, back.project.lesson.open_step.text) == (5, "Look.")


def test_a_stream_that_ends_in_zeros_is_read_back():
    sender = teacher(Source("a.csv", b""))
    for size in range(1000):  # its checksum ends in a zero byte once in 256 times
        sender.project.files[DATA] = source = Source("a.csv", b"\1" * size)
        assert (
            read_fragment(make_link(sender, INSIDE).fragment).project.files[DATA].data
            == source.data
        )


def test_a_link_that_is_cut_or_changed_anywhere_gets_one_message():
    sender = teacher(file(customers(20)))
    fragment = make_link(sender, INSIDE).fragment
    for at in range(0, len(fragment) - 3, 7):
        changed = fragment[:at] + "QR"[fragment[at] == "Q"] + fragment[at + 1 :]
        for bad in (fragment[:at], changed):
            assert "cut short or damaged" in follower(bad).browser.incoming.error
    for fine in (fragment + ").", f"{fragment[:70]}%0D%0A{fragment[70:]}"):
        assert follower(fine).source.data == sender.source.data


def lesson(count=1, **parts):
    step = {"settings": {}, "page": "train", "text": "", "answer": ""} | parts
    return {
        "sample": "exams",
        "lesson": {"title": "", "at": 1, "awaited": None, "steps": [step] * count},
    }


@pytest.mark.parametrize(
    ("fragment", "said"),
    [
        (packed({"sizes": {"data": 40 * MB}}, bytes(40 * MB)), "more than the limit of 1 MB"),
        ("A" * 200_000, "more than the limit"),
        (packed({"version": 5}), "link is from a newer logreg"),
        (packed({"sample": "gone"}), "does not have"),
        (packed([]), "damaged"),
        (packed({"version": 0}), "damaged"),
        (packed({"version": "3"}), "damaged"),
        (packed({"settings": {"degree": 99}}), "damaged"),
        (packed({"sizes": {"data": "all"}}), "damaged"),
        (packed({"address": "file:///etc/hosts"}), "damaged"),
        (packed(lesson(30) | {"settings": {"start": [1] * 20_001}}), "damaged"),
        (packed(lesson(31)), "damaged"),
        (packed(lesson(page="../app")), "damaged"),
        (packed(lesson(text="x" * 2001)), "damaged"),
        (packed(lesson(settings={"__class__": 1})), "damaged"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_strangers_link_is_checked_and_changes_nothing(fragment, said):
    got = follower(fragment, visitor=teacher())
    assert said in got.browser.incoming.error
    assert got.source is MINE


def test_pinned_models_travel_in_a_link():
    project = Project(
        {DATA: Source("a.csv", b"x,y\n1,0\n2,1\n")}, pinned_models=[Settings(target="y")]
    )
    assert (
        read_fragment(write_fragment(SharedLink(project))).project.pinned_models
        == project.pinned_models
    )


def test_a_link_of_version_3_still_opens_whole():
    got = follower((FIXTURES / "link_version_3.txt").read_text())
    assert (got.source.name, len(got.make_experiment().data.table.names)) == ("mine.csv", 4)
    assert (got.settings.edits, got.settings.hide_auto) == (EDITS, True)
    assert [(step.text, step.answer, step.settings.l2) for step in got.project.lesson.steps] == [
        ("Look.", "", None),
        ("Why <b>?", "Because.", 7),
    ]


def test_what_is_hidden_is_not_given_away_by_the_run_or_another_solver():
    visitor = arrive(learning_rate="500", hide_auto="1")
    before = TrainingView(shown(visitor)).status_banner(shown(visitor).training.run)
    assert all(words in before for words in ("are safe", "Try a smaller", "<button"))
    visitor.update_settings(hide_advice=True)
    after = TrainingView(shown(visitor)).status_banner(shown(visitor).training.run)
    assert not any(words in after for words in ("safe", "Try", "<button"))
    visitor.update_settings(solver="momentum")
    assert visitor.settings.learning_rate == 500


def test_one_link_is_worked_out_once_and_each_goes_on_from_there_alone(monkeypatch):
    reads, read_table = [], from_source.read_table
    monkeypatch.setattr(from_source, "read_table", lambda *a: reads.append(1) or read_table(*a))
    fragment = make_link(with_lesson(teacher(file(customers(77)))), INSIDE).fragment
    first, second = follower(fragment), follower(fragment)
    run = shown(first).training.run
    first.update_settings(learning_rate=0.01)
    assert shown(first).training.run.learning_rate == 0.01
    assert shown(second).training.run is run
    second.update_settings(learning_rate=0.01)
    assert shown(second).training.run is not shown(first).training.run
    for each in (first, second):
        each.go_to_lesson_step(2)
    assert shown(first).final_model.fit is shown(second).final_model.fit
    assert len(reads) == 1
    held = [weakref.ref(each) for each in (first.source, run)]
    del run, first, second, each
    assert [each() for each in held] == [None, None]


def test_an_upload_is_never_worked_on_in_common_even_if_a_link_holds_the_same():
    sender, other = teacher(), teacher()
    linked = follower(make_link(sender, INSIDE).fragment)
    assert len({id(shown(each).data.table) for each in (sender, other, linked)}) == 3
    sample = arrive()
    assert shown(sample).training.run is shown(arrive()).training.run
    sample.browser.pasted_texts["costs"] = "0.69"
    assert shared_cache_for(sample) is None
    sample.browser.pasted_texts.clear()
    sample.set_file(TEST, MINE)
    assert shared_cache_for(sample) is None


def test_a_full_server_refuses_large_files_and_still_takes_small_ones(monkeypatch):
    monkeypatch.setattr(
        session_store, "dashboard_limits", lambda: replace(HOSTED, stored_file_bytes=3_500_000)
    )
    monkeypatch.setattr(session_store, "sessions", {name: teacher() for name in "abc"})
    for at, visitor in enumerate(session_store.sessions.values()):
        visitor.has_room = session_store.has_room
        visitor.open_upload(Source("large.csv", bytes([at]) * 1_400_000))
    assert [each.source.name for each in session_store.sessions.values()] == [
        *["large.csv"] * 2,
        "mine.csv",
    ]
    assert visitor.messages == [NO_ROOM]
    visitor.open_upload(Source("small.csv", bytes(400_000)))
    assert visitor.project.files[DATA].name == "small.csv"
    visitor.browser.visit_id = "a new one"
    kept = persistence.save_for_browser(session_store.sessions["a"]) | {"is_return": True}
    persistence.restore_from_browser(visitor, kept, True)
    assert (visitor.source, visitor.messages[-1]) == (None, NO_ROOM)
    monkeypatch.setattr(session_store, "_leaving", {"a": None})  # as after a reload
    visitor.browser.resumed_visit_id = ""
    persistence.restore_from_browser(visitor, kept, True)
    assert visitor.source.name == "large.csv"
