"""The changes that the lesson editor can make to the open project's custom lesson.

Steps are identified by their index, which counts from 0.
"""

from dataclasses import replace
from typing import Any

from logreg.session.browser_state import RemovedStep, ShareDialogState
from logreg.session.lessons.custom import (
    MAX_STEPS,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    CustomStep,
    settings_for_step,
)
from logreg.session.project import Project


def set_title(project: Project, title: str) -> None:
    """Set the lesson's title, cut to the length limit."""
    project.lesson = replace(project.lesson, title=title[:MAX_TITLE_LENGTH])


def add_step(project: Project) -> None:
    """Add the current page and settings as the last step, unless the lesson is full."""
    count = len(project.lesson.steps)
    if count < MAX_STEPS:
        step = CustomStep(settings_for_step(project.settings), project.page)
        project.lesson = project.lesson.with_steps_replaced(count, count, step)


def set_step_text(project: Project, index: int, text: str) -> None:
    """Set a step's text, cut to the length limit."""
    _change_step(project, index, text=text[:MAX_TEXT_LENGTH])


def set_step_answer(project: Project, index: int, answer: str) -> None:
    """Set a step's answer, cut to the length limit."""
    _change_step(project, index, answer=answer[:MAX_TEXT_LENGTH])


def use_current_view(project: Project, index: int) -> None:
    """Give a step the current page and settings, and keep its text and answer."""
    _change_step(project, index, settings=settings_for_step(project.settings), page=project.page)


def move_step_up(project: Project, index: int) -> None:
    """Swap a step with the one before it."""
    swapped = reversed(project.lesson.steps[index - 1 : index + 1])
    project.lesson = project.lesson.with_steps_replaced(index - 1, index + 1, *swapped)


def remove_step(project: Project, dialog: ShareDialogState, index: int) -> None:
    """Remove a step, and remember it in `dialog` so that it can be put back."""
    dialog.removed_step = RemovedStep(index, project.lesson.steps[index])
    project.lesson = project.lesson.with_steps_replaced(index, index + 1)


def put_back_step(project: Project, dialog: ShareDialogState) -> None:
    """Put the last step that was removed back in its place, unless the lesson is full."""
    if dialog.removed_step and len(project.lesson.steps) < MAX_STEPS:
        index, step = dialog.removed_step
        dialog.removed_step = None
        project.lesson = project.lesson.with_steps_replaced(index, index, step)


def _change_step(project: Project, index: int, **changes: Any) -> None:
    """Change some fields of a step. A late change to a step that has been removed is ignored."""
    if index < len(project.lesson.steps):
        step = replace(project.lesson.steps[index], **changes)
        project.lesson = project.lesson.with_steps_replaced(index, index + 1, step)
