"""The built-in lessons, read from the TOML files in this folder. See docs/lessons.md."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from logreg.common.errors import UserError
from logreg.settings import Settings


@dataclass(frozen=True)
class LessonStep:
    """A text, the settings and page to show with it, and an answer that is hidden at first."""

    text: str
    settings: dict[str, Any] = field(default_factory=dict)
    answer: str = ""
    page: str = "train"


@dataclass(frozen=True)
class Lesson:
    """A built-in lesson, whose steps all use the sample named `sample`."""

    title: str
    sample: str
    steps: tuple[LessonStep, ...]

    def step(self, number: int) -> LessonStep:
        """Return a step by its number, counting from 1. A number past the end gives the last."""
        return self.steps[min(number, len(self.steps)) - 1]


def read_lesson(path: Path) -> Lesson:
    """Read a lesson's TOML file, and raise a `UserError` if it is invalid."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8"))
        shared_settings = document.get("settings", {})
        steps = [LessonStep(**entry) for entry in document["steps"]]
        steps = [replace(step, settings=shared_settings | step.settings) for step in steps]
        for step in steps:
            Settings(**step.settings)  # only to check them
        return Lesson(document["title"], document["sample"], tuple(steps))
    except (UserError, ValueError, TypeError, KeyError) as error:
        raise UserError(
            "The lesson “{name}” has a mistake: {error}", name=path.name, error=str(error)
        ) from error


def lesson_step_settings(name: str, number: int, sample_settings: Settings) -> Settings:
    """Return the settings for a step of the named lesson, on top of those of its sample."""
    step = LESSONS[name].step(number)
    return replace(sample_settings, lesson=name, lesson_step=number, **step.settings)


# A file is named like 01-NAME.toml. The number orders the menu, and links use the name.
LESSONS = {
    path.stem.partition("-")[2]: read_lesson(path)
    for path in sorted(Path(__file__).parent.glob("*.toml"))
}
