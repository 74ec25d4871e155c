"""The tab of the Share dialog in which a user writes a custom lesson."""

from functools import partial

import streamlit as st

from logreg.fitting.solver_registry import SOLVERS
from logreg.session import lesson_editing
from logreg.session.lessons.custom import MAX_STEPS, MAX_TEXT_LENGTH, MAX_TITLE_LENGTH, CustomStep
from logreg.session.session import Session
from logreg.settings import HOMEWORK_SETTINGS
from logreg.ui import controls, show


def show_editor(session: Session) -> None:
    """Show the editor. For someone else's lesson, first warn that it reveals the answers."""
    if session.is_in_built_in_lesson:
        show.caption("Close the lesson that is open, to write one of your own.")
        return
    editable_keys = session.browser.editable_lesson_keys
    if not session.project.lesson.steps:
        editable_keys.add(session.project_key)
    if session.project_key in editable_keys:
        _show_form(session)
    else:
        show.caption("This work has a lesson. Editing it shows all of its answers.")
        st.button("Edit the lesson", on_click=editable_keys.add, args=(session.project_key,))


def _show_form(session: Session) -> None:
    """Show the lesson's title, its steps, the buttons that add one, and the homework switches."""
    project = session.project
    dialog = session.browser.share_dialog
    show.caption(
        "A step is a text with a view: the page, its settings and any edits. Set the view up, add "
        "it here, and close this dialog to set up the next. The link and the project carry them."
    )
    set_title = partial(lesson_editing.set_title, project)
    binding = controls.bind("lesson-title", project.lesson.title, set_title)
    st.text_input("Title", max_chars=MAX_TITLE_LENGTH, **binding)
    with st.container(key="steps"):
        for index, step in enumerate(project.lesson.steps):
            with st.container(border=True, gap="xsmall"):
                _show_step_texts(session, index, step)
                _show_step_buttons(session, index, step)
                _show_step_warnings(session, step)

    is_full = len(project.lesson.steps) == MAX_STEPS
    with st.container(horizontal=True):
        add_step = partial(lesson_editing.add_step, project)
        st.button("Add this view as a step", type="primary", disabled=is_full, on_click=add_step)
        if dialog.removed_step:
            put_back = partial(lesson_editing.put_back_step, project, dialog)
            st.button("Put the removed step back", disabled=is_full, on_click=put_back)
    with st.container(horizontal=True):
        for name in HOMEWORK_SETTINGS:
            controls.control(name)
    show.caption("What is hidden is hidden from you too. It is no lock: anyone can edit it.")


def _show_step_texts(session: Session, index: int, step: CustomStep) -> None:
    """Show the boxes for a step's text and its answer."""
    set_text = partial(lesson_editing.set_step_text, session.project, index)
    st.text_area(
        f"Step {index + 1}, on {step.page.title()}",
        height=68,
        placeholder="What to do, or to look for",
        **controls.bind(f"step-text-{index}", step.text, set_text),
    )
    set_answer = partial(lesson_editing.set_step_answer, session.project, index)
    st.text_input(
        f"Answer {index + 1}",
        placeholder="An answer to reveal, if there is one",
        label_visibility="collapsed",
        **controls.bind(f"step-answer-{index}", step.answer, set_answer),
    )


def _show_step_buttons(session: Session, index: int, step: CustomStep) -> None:
    """Show the buttons that give a step the current view, move it up and remove it."""
    project = session.project
    has_current_view = step.matches(project.settings) and step.page == project.page
    with st.container(horizontal=True):
        st.button(
            "Use this view",
            key=f"step-view-{index}",
            type="tertiary",
            disabled=has_current_view,
            on_click=partial(lesson_editing.use_current_view, project, index),
        )
        st.button(
            "Move up",
            key=f"step-up-{index}",
            type="tertiary",
            disabled=index == 0,
            on_click=partial(lesson_editing.move_step_up, project, index),
        )
        st.button(
            "Remove",
            key=f"step-remove-{index}",
            type="tertiary",
            on_click=partial(
                lesson_editing.remove_step, project, session.browser.share_dialog, index
            ),
        )


def _show_step_warnings(session: Session, step: CustomStep) -> None:
    """Warn if a step's text has been cut short, or if it reveals a learning rate that is hidden."""
    if MAX_TEXT_LENGTH in (len(step.text), len(step.answer)):
        show.banner(f"A text is cut at {MAX_TEXT_LENGTH:,} characters.", "warning")
    solver = SOLVERS[step.settings.solver]
    uses_automatic_rate = step.settings.learning_rate is None and solver.uses_learning_rate
    if uses_automatic_rate and session.settings.hide_auto:
        show.banner("This step uses the automatic rate, so its slider gives that away.", "warning")
