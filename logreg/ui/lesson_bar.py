"""The menu of lessons, and the open one's step, which stands above every page."""

import streamlit as st

from logreg.lessons import LESSONS
from logreg.ui.visitor import Visitor
from logreg.views import markup


def menu(visitor: Visitor) -> None:
    lessons = {name: each for name, each in LESSONS.items() if each.sample in visitor.samples}
    names = {lesson.title: name for name, lesson in lessons.items()}
    if names and (chosen := st.menu_button("Lessons", list(names), icon=":material/school:")):
        visitor.open_lesson(names[chosen])
        st.rerun()


def open_step(visitor: Visitor) -> None:
    name = visitor.settings.lesson or ""
    if (lesson := LESSONS.get(name)) is None or lesson.sample not in visitor.samples:
        return
    last = len(lesson.steps)
    number = min(visitor.settings.lesson_step, last)
    step = lesson.step(number)
    answer = markup.reveal("Answer", step.answer) if step.answer else ""
    st.html(markup.banner(f"{lesson.title}, {number} of {last}. {step.text}", "info", answer))
    with st.container(horizontal=True, gap="xsmall", width="content", wrap=False):
        turn = visitor.open_lesson
        st.button("Back", on_click=turn, args=(name, number - 1), disabled=number == 1)
        st.button(
            "Next", on_click=turn, args=(name, number + 1), disabled=number == last, type="primary"
        )
        st.button("Close", type="tertiary", on_click=visitor.close_lesson)
