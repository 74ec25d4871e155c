"""A custom lesson is one that a user writes for a project. Its file and its link carry it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from logreg.common.source import Source
from logreg.settings import HOMEWORK_SETTINGS, Settings

MAX_STEPS = 30
MAX_TITLE_LENGTH = 100
MAX_TEXT_LENGTH = 2000


class AwaitedFile(NamedTuple):
    """The file that a lesson was written for, when the lesson's link left the data out."""

    name: str
    digest_prefix: str

    def matches(self, source: Source) -> bool:
        """Return whether `source` has this file's contents."""
        return source.digest.startswith(self.digest_prefix)


@dataclass(frozen=True)
class CustomStep:
    """A page and its settings, with a text to read and an optional answer to reveal."""

    settings: Settings
    page: str
    text: str = ""
    answer: str = ""

    def matches(self, settings: Settings) -> bool:
        """Return whether a step made from `settings` would have this step's settings."""
        return self.settings == settings_for_step(settings)

    def settings_to_show(self, current: Settings) -> Settings:
        """Return this step's settings with the `current` homework switches, which steps share."""
        return replace(self.settings, **current.values_of(HOMEWORK_SETTINGS))


@dataclass(frozen=True)
class CustomLesson:
    """A title and some steps. `step_number` counts from 1, and is 0 while no step is open."""

    title: str = ""
    steps: tuple[CustomStep, ...] = ()
    step_number: int = 0
    awaited_file: AwaitedFile | None = None

    @property
    def open_step(self) -> CustomStep | None:
        """The step that is being shown, if any."""
        return self.steps[self.step_number - 1] if self.step_number else None

    def at_step(self, number: int) -> "CustomLesson":
        """Return a copy that is open at this step, or at the nearest one. 0 closes the lesson."""
        return replace(self, step_number=min(max(number, 0), len(self.steps)))

    def with_steps_replaced(self, start: int, end: int, *new_steps: CustomStep) -> "CustomLesson":
        """Return a copy with `new_steps` in place of `steps[start:end]`.

        The copy is closed, unless exactly one step was replaced by one other.
        """
        is_one_for_one = end - start == len(new_steps) == 1
        return replace(
            self,
            steps=(*self.steps[:start], *new_steps, *self.steps[end:]),
            step_number=self.step_number if is_one_for_one else 0,
        )

    def without_edits(self) -> "CustomLesson":
        """Return a copy in which no step has points that were changed by hand."""
        steps = (replace(step, settings=step.settings.without_edits()) for step in self.steps)
        return replace(self, steps=tuple(steps))


def settings_for_step(settings: Settings) -> Settings:
    """Return what a step stores of `settings`: not the homework switches or a built-in lesson."""
    return settings.with_defaults_for([*HOMEWORK_SETTINGS, "lesson", "lesson_step"])
