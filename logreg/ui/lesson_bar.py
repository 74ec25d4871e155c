"""The menu of lessons, and the bar above every page that shows the open lesson's step."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from logreg.common.notes import Count
from logreg.session.browser_state import ShareTab
from logreg.session.lessons import LESSONS
from logreg.session.session import Session
from logreg.views import markup

# The menu's option for writing a lesson. No lesson's file can have this name.
WRITE_OPTION = "/write"
BYLINE = "Written by whoever made this lesson, not by logreg"


def show_menu(session: Session) -> None:
    """Show the menu that opens a built-in lesson, or the editor for a custom one."""
    labels = {
        name: lesson.title for name, lesson in LESSONS.items() if lesson.sample in session.samples
    }
    labels[WRITE_OPTION] = "Write your own…"
    chosen = st.menu_button(
        "Lessons", list(labels), format_func=labels.__getitem__, icon=":material/school:"
    )
    if chosen is None:
        return
    if chosen == WRITE_OPTION:
        session.browser.share_dialog.tab = ShareTab.LESSON
    else:
        session.open_lesson(chosen)
    st.rerun()


def show_open_step(session: Session) -> None:
    """Show the current step of a built-in lesson, or else of the project's custom lesson."""
    name = session.settings.lesson or ""
    if name in LESSONS and LESSONS[name].sample in session.samples:
        _show_built_in_step(session, name)
    else:
        _show_custom_step(session)


def _show_built_in_step(session: Session, name: str) -> None:
    """Show the current step of the named built-in lesson, and its buttons."""
    lesson = LESSONS[name]
    step_count = len(lesson.steps)
    number = min(session.settings.lesson_step, step_count)
    step = lesson.step(number)
    _show_text(f"{lesson.title}, {number} of {step_count}. {step.text}", step.answer)
    go_to = partial(session.open_lesson, name)
    _show_buttons(number, step_count, go_to, close=session.close_lesson)


def _show_custom_step(session: Session) -> None:
    """Show the open step of the project's lesson, or a Start button if that lesson is closed."""
    lesson = session.project.lesson
    title = lesson.title.strip() or "Lesson"
    step_count = len(lesson.steps)
    go_to = session.go_to_lesson_step
    if step := lesson.open_step:
        text = f"{title} ({lesson.step_number} of {step_count}): {step.text}"
        _show_text(text, step.answer, byline=_format_byline(session, step.page))
        _show_buttons(lesson.step_number, step_count, go_to, close=partial(go_to, 0))
    elif lesson.steps:
        _show_text(f"{title} ({Count(step_count):# step|# steps})", answer="", byline=BYLINE)
        st.button("Start", on_click=go_to, args=(1,), type="primary")


def _format_byline(session: Session, step_page: str) -> str:
    """Return the line under a custom step, which also names its page if that is not open."""
    if step_page == session.project.page:
        return BYLINE
    if session.browser.is_in_iframe:
        return f"{BYLINE}. This step is on {step_page.title()}: open it in its own tab"
    return f"{BYLINE}. This step is on {step_page.title()}"


def _show_text(text: str, answer: str, byline: str = "") -> None:
    """Show a step's text with its hidden answer. With a `byline`, show it as a quotation."""
    hidden_answer = markup.disclosure("Answer", answer) if answer.strip() else ""
    banner = markup.banner(text, "info", hidden_answer)
    st.html(markup.quotation(banner, byline) if byline else banner)


def _show_buttons(
    number: int, step_count: int, go_to: Callable[[int], None], close: Callable[[], None]
) -> None:
    """Show Back, Next and Close for step `number`, which counts from 1."""
    with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
        st.button("Back", on_click=go_to, args=(number - 1,), disabled=number == 1)
        is_last = number == step_count
        st.button("Next", on_click=go_to, args=(number + 1,), disabled=is_last, type="primary")
        st.button("Close", type="tertiary", on_click=close)
