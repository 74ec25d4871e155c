"""The menu of lessons, and the open one's step, which stands above every page."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from logreg.common.formatting import counted
from logreg.session.lessons import LESSONS
from logreg.session.session import Session
from logreg.views import markup

WRITE = "Write your own…"
BYLINE = "Written by whoever made this lesson, not by logreg"


def show_menu(visitor: Session) -> None:
    names = {each.title: name for name, each in LESSONS.items() if each.sample in visitor.samples}
    if chosen := st.menu_button("Lessons", [*names, WRITE], icon=":material/school:"):
        if chosen == WRITE:
            visitor.browser.share_dialog.tab = "lesson"
        else:
            visitor.open_lesson(names[chosen])
        st.rerun()


def show_open_step(visitor: Session) -> None:
    name = visitor.settings.lesson or ""
    if (lesson := LESSONS.get(name)) is None or lesson.sample not in visitor.samples:
        return _own_step(visitor)
    last = len(lesson.steps)
    number = min(visitor.settings.lesson_step, last)
    step = lesson.step(number)
    _text(f"{lesson.title}, {number} of {last}. {step.text}", step.answer)
    return _buttons(number, last, partial(visitor.open_lesson, name), visitor.close_lesson)


def _own_step(visitor: Session) -> None:
    lesson, turn = visitor.project.lesson, visitor.go_to_lesson_step
    title, last = lesson.title.strip() or "Lesson", len(lesson.steps)
    if step := lesson.open_step:
        away = f". This step is on {step.page.title()}" * (step.page != visitor.project.page)
        away += ": open it in its own tab" * bool(away and visitor.browser.is_in_iframe)
        _text(f"{title} ({lesson.step_number} of {last}): {step.text}", step.answer, BYLINE + away)
        _buttons(lesson.step_number, last, turn, partial(turn, 0))
    elif last:
        _text(f"{title} ({counted(last, 'step')})", "", BYLINE)
        st.button("Start", on_click=turn, args=(1,), type="primary")


def _text(text: str, answer: str, byline: str = "") -> None:
    banner = markup.banner(
        text, "info", markup.disclosure("Answer", answer) if answer.strip() else ""
    )
    st.html(markup.quotation(banner, byline) if byline else banner)


def _buttons(
    number: int, last: int, turn: Callable[[int], None], close: Callable[[], None]
) -> None:
    with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
        st.button("Back", on_click=turn, args=(number - 1,), disabled=number == 1)
        st.button(
            "Next", on_click=turn, args=(number + 1,), disabled=number == last, type="primary"
        )
        st.button("Close", type="tertiary", on_click=close)
