"""A lesson that a user has written for one project. It travels in the project's file and link."""

from dataclasses import dataclass, replace

from logreg.settings import DEFAULTS, HOMEWORK_SETTINGS, Settings

MAX_STEPS, MAX_TITLE_LENGTH, MAX_TEXT_LENGTH = 30, 100, 2000


@dataclass(frozen=True)
class CustomStep:
    settings: Settings
    page: str
    text: str = ""
    answer: str = ""

    def matches(self, settings: Settings) -> bool:
        return self.settings == settings_for_step(settings)

    def settings_to_show(self, now: Settings) -> Settings:
        """What is hidden is so in every step."""
        return replace(self.settings, **{name: getattr(now, name) for name in HOMEWORK_SETTINGS})


@dataclass(frozen=True)
class CustomLesson:
    title: str = ""
    steps: tuple[CustomStep, ...] = ()
    step_number: int = 0  # the number of the open step, or 0 if none is
    awaited_file: tuple[str, str] | None = (
        None  # the name and digest of a file that a link left out
    )

    @property
    def open_step(self) -> CustomStep | None:
        return self.steps[self.step_number - 1] if self.step_number else None

    def at_step(self, number: int) -> "CustomLesson":
        return replace(self, step_number=min(max(number, 0), len(self.steps)))

    def with_steps_replaced(self, start: int, end: int, *steps: CustomStep) -> "CustomLesson":
        """With these in place of `steps[start:end]`. Any but a change to one step closes it."""
        at = self.step_number if end - start == len(steps) == 1 else 0
        return replace(self, steps=(*self.steps[:start], *steps, *self.steps[end:]), step_number=at)

    def without_edits(self) -> "CustomLesson":
        bare = (replace(each, settings=each.settings.without_edits()) for each in self.steps)
        return replace(self, steps=tuple(bare))


def settings_for_step(settings: Settings) -> Settings:
    """The part of them that is a step's."""
    return replace(
        settings, **{name: DEFAULTS[name] for name in (*HOMEWORK_SETTINGS, "lesson", "lesson_step")}
    )
