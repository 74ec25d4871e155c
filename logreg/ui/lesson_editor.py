"""Writing a lesson of one's own, in the Share dialog."""

from dataclasses import replace
from functools import partial

import streamlit as st

from logreg.fitting.solver_registry import SOLVERS
from logreg.session.lessons.custom import (
    MAX_STEPS,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    CustomStep,
    settings_for_step,
)
from logreg.session.open_projects import LESSON
from logreg.session.session import Session
from logreg.settings import HOMEWORK_SETTINGS
from logreg.ui import controls, show


def show_editor(visitor: Session) -> None:
    project, sharing = visitor.project, visitor.browser.share_dialog
    if visitor.project_key[0] == LESSON:
        return show.caption("Close the lesson that is open, to write one of your own.")
    if not project.lesson.steps:
        visitor.browser.editable_lesson_keys.add(visitor.project_key)
    if visitor.project_key not in visitor.browser.editable_lesson_keys:
        show.caption("This work has a lesson. Editing it shows all of its answers.")
        st.button(
            "Edit the lesson",
            on_click=visitor.browser.editable_lesson_keys.add,
            args=(visitor.project_key,),
        )
        return None

    def retitle(title: str) -> None:
        project.lesson = replace(project.lesson, title=title[:MAX_TITLE_LENGTH])

    def add(at: int, step: CustomStep | None = None) -> None:
        if len(project.lesson.steps) < MAX_STEPS:
            sharing.removed_step = None if step else sharing.removed_step
            step = step or CustomStep(settings_for_step(project.settings), project.page)
            project.lesson = project.lesson.with_steps_replaced(at, at, step)

    show.caption(
        "A step is a text with a view: the page, its settings and any edits. Set the view up, add "
        "it here, and close this dialog to set up the next. The link and the project carry them."
    )
    binding = controls.bind("lesson-title", project.lesson.title, retitle)
    st.text_input("Title", max_chars=MAX_TITLE_LENGTH, **binding)
    with st.container(key="steps"):
        for at in range(len(project.lesson.steps)):
            with st.container(border=True, gap="xsmall"):
                _step(visitor, at)
    is_full = len(project.lesson.steps) == MAX_STEPS
    with st.container(horizontal=True):
        label = "Add this view as a step"
        st.button(label, type="primary", disabled=is_full, on_click=add, args=(MAX_STEPS,))
        if sharing.removed_step:
            st.button(
                "Put the removed step back",
                disabled=is_full,
                on_click=add,
                args=sharing.removed_step,
            )
    with st.container(horizontal=True):
        for name in HOMEWORK_SETTINGS:
            controls.control(name)
    return show.caption("What is hidden is hidden from you too. It is no lock: anyone can edit it.")


def _step(visitor: Session, at: int) -> None:
    project, step = visitor.project, visitor.project.lesson.steps[at]

    def splice(start: int, *steps: CustomStep) -> None:
        project.lesson = project.lesson.with_steps_replaced(start, at + 1, *steps)

    def write(part: str, text: str) -> None:
        for own in project.lesson.steps[at : at + 1]:
            texts = {"text": own.text, "answer": own.answer, part: text[:MAX_TEXT_LENGTH]}
            splice(at, CustomStep(own.settings, own.page, **texts))

    def take_view() -> None:
        own = project.lesson.steps[at]
        splice(at, replace(own, settings=settings_for_step(project.settings), page=project.page))

    def remove() -> None:
        visitor.browser.share_dialog.removed_step = at, project.lesson.steps[at]
        splice(at)

    def move_up() -> None:
        splice(at - 1, *reversed(project.lesson.steps[at - 1 : at + 1]))

    label = f"Step {at + 1}, on {step.page.title()}"
    binding = controls.bind(f"step-text-{at}", step.text, partial(write, "text"))
    st.text_area(label, height=68, placeholder="What to do, or to look for", **binding)
    binding = controls.bind(f"step-answer-{at}", step.answer, partial(write, "answer"))
    st.text_input(
        f"Answer {at + 1}", placeholder="An answer to reveal, if there is one",
        label_visibility="collapsed", **binding,
    )  # fmt: skip
    with st.container(horizontal=True):
        is_shown = step.matches(project.settings) and step.page == project.page
        button = partial(st.button, type="tertiary")
        button("Use this view", key=f"step-view-{at}", disabled=is_shown, on_click=take_view)
        button("Move up", key=f"step-up-{at}", disabled=not at, on_click=move_up)
        button("Remove", key=f"step-remove-{at}", on_click=remove)
    if MAX_TEXT_LENGTH in (len(step.text), len(step.answer)):
        show.banner(f"A text is cut at {MAX_TEXT_LENGTH:,} characters.", "warning")
    is_automatic = (
        step.settings.learning_rate is None and SOLVERS[step.settings.solver].uses_learning_rate
    )
    if is_automatic and project.settings.hide_auto:
        show.banner("This step uses the automatic rate, so its slider gives that away.", "warning")
