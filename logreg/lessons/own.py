"""A lesson that a user has written for one project. It travels in the project's file and link."""

from dataclasses import dataclass, replace

from logreg.settings import DEFAULTS, HIDES, Settings

MOST_STEPS, LONGEST_TITLE, LONGEST_TEXT = 30, 100, 2000


@dataclass(frozen=True)
class OwnStep:
    settings: Settings
    page: str
    text: str = ""
    answer: str = ""

    def has(self, settings: Settings) -> bool:
        return self.settings == snapshot(settings)

    def shown(self, now: Settings) -> Settings:
        """What is hidden is so in every step."""
        return replace(self.settings, **{name: getattr(now, name) for name in HIDES})


@dataclass(frozen=True)
class OwnLesson:
    title: str = ""
    steps: tuple[OwnStep, ...] = ()
    at: int = 0  # the number of the open step, or 0 if none is
    awaited: tuple[str, str] | None = None  # the name and digest of a file that a link left out

    @property
    def step(self) -> OwnStep | None:
        return self.steps[self.at - 1] if self.at else None

    def turned_to(self, number: int) -> "OwnLesson":
        return replace(self, at=min(max(number, 0), len(self.steps)))

    def spliced(self, start: int, end: int, *steps: OwnStep) -> "OwnLesson":
        """With these in place of `steps[start:end]`. Any but a change to one step closes it."""
        at = self.at if end - start == len(steps) == 1 else 0
        return replace(self, steps=(*self.steps[:start], *steps, *self.steps[end:]), at=at)

    def without_edits(self) -> "OwnLesson":
        bare = (replace(each, settings=each.settings.without_edits()) for each in self.steps)
        return replace(self, steps=tuple(bare))


def snapshot(settings: Settings) -> Settings:
    """The part of them that is a step's."""
    return replace(settings, **{name: DEFAULTS[name] for name in (*HIDES, "lesson", "lesson_step")})
