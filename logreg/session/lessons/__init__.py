"""The lessons in this folder. docs/lessons.md describes their files."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from logreg.common.errors import UserError
from logreg.settings import Settings


@dataclass(frozen=True)
class LessonStep:
    text: str
    settings: dict[str, Any] = field(default_factory=dict)
    answer: str = ""  # hidden until it is asked for
    page: str = "train"


@dataclass(frozen=True)
class Lesson:
    title: str
    sample: str
    steps: tuple[LessonStep, ...]

    def step(self, number: int) -> LessonStep:
        """From 1. Any beyond the last is the last."""
        return self.steps[min(number, len(self.steps)) - 1]


def read_lesson(path: Path) -> Lesson:
    try:
        parts = tomllib.loads(path.read_text(encoding="utf-8"))
        shared, steps = parts.get("settings", {}), [LessonStep(**each) for each in parts["steps"]]
        whole = tuple(replace(step, settings=shared | step.settings) for step in steps)
        for step in whole:
            Settings(**step.settings)
        return Lesson(parts["title"], parts["sample"], whole)
    except (UserError, ValueError, TypeError, KeyError) as error:
        raise UserError(f"The lesson “{path.name}” has a mistake: {error}") from error


def lesson_step_settings(name: str, number: int, opening: Settings) -> Settings:
    """`opening` are those of the lesson's sample."""
    return replace(opening, lesson=name, lesson_step=number, **LESSONS[name].step(number).settings)


# A file is named 01-NAME.toml: the number orders the menu, and links use the name.
LESSONS = {
    path.stem.partition("-")[2]: read_lesson(path)
    for path in sorted(Path(__file__).parent.glob("*.toml"))
}
