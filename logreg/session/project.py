"""A piece of work: its files, its settings, and what was pinned and typed."""

from dataclasses import dataclass, field, replace
from typing import Any

from logreg.analysis.pinned_run import PinnedRun
from logreg.common.source import Source
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.session.lessons.custom import CustomLesson
from logreg.settings import (
    RESET_WHEN_CHOSEN,
    PenaltySettings,
    RunSettings,
    Settings,
    ShapeSettings,
    ThresholdSettings,
    setting_names,
)

# The table; the test rows, if a second file holds them; rows to predict; and a loaded model.
FILE_ROLES = DATA, TEST, ROWS, MODEL = "data", "test", "rows", "model"
PAGES = ("train", "data", "evaluate", "explain", "predict", "export")
PINNED = (
    *setting_names(ShapeSettings, PenaltySettings, RunSettings, ThresholdSettings),
    "edits",
    "by_hand",
)
MAX_PINS = 5


@dataclass(eq=False)
class Project:
    files: dict[str, Source] = field(default_factory=dict)  # by role
    settings: Settings = field(default_factory=Settings)
    pinned_runs: list[PinnedRun] = field(default_factory=list)
    typed_case: dict[str, float | str] = field(
        default_factory=dict
    )  # as typed on Predict, by column
    rows_settings: Settings = field(default_factory=Settings)  # how the rows to predict are read
    page: str = PAGES[0]
    settings_by_target: dict[str, Settings] = field(default_factory=dict)  # as each target was left
    lesson: CustomLesson = field(default_factory=CustomLesson)
    pinned_models: list[Settings] = field(default_factory=list)  # final fits, pinned on Explain

    @property
    def has_edits(self) -> bool:
        return bool(self.settings.edits) or any(each.settings.edits for each in self.lesson.steps)

    def settings_after_changes(self, target: str | None, changes: dict[str, Any]) -> Settings:
        """Its settings with a user's changes. `target` is the present one, chosen or guessed."""
        settings, earlier = self.settings, None
        if "target" in changes:  # what was chosen for a target comes back with it
            if target is not None:
                self.settings_by_target[target] = settings
            earlier = self.settings_by_target.get(changes["target"])
            if earlier:
                changes = {
                    name: getattr(earlier, name) for name in RESET_WHEN_CHOSEN["target"]
                } | changes
        elif changes.get("features") and target in (settings.features or ()):
            changes["features"] = [*changes["features"], target]  # for when it is no target
        return settings.with_changes(**self._untied(target or "", earlier, changes))

    def _untied(
        self, target: str, earlier: Settings | None, changes: dict[str, Any]
    ) -> dict[str, Any]:
        """Chosen features that a formula now ties to the target leave; the last target's return."""
        before, formulas = self.settings.features, self.settings.derive
        if not before or "features" in changes:
            return changes
        back = columns_related_to_target(target, (earlier and earlier.features) or (), formulas)
        wanted = () if "target" in changes else columns_related_to_target(target, before, formulas)
        features = list(dict.fromkeys([*before, *back]))
        now = changes.get("target", target) or ""
        tied = set(columns_related_to_target(now, features, changes.get("derive", formulas))) - set(
            wanted
        )
        if (features := [name for name in features if name not in tied]) == list(before):
            return changes
        return {"excluded": self.settings.excluded} | changes | {"features": features or None}

    def is_waiting_for(self, source: Source) -> bool:
        """A lesson that came without its data takes any file first, and later only its own."""
        awaited = self.lesson.awaited_file
        return bool(awaited and (DATA not in self.files or source.digest.startswith(awaited[1])))

    def without_edits(self) -> "Project":
        settings, lesson = self.settings.without_edits(), self.lesson.without_edits()
        return replace(self, settings=settings, lesson=lesson)

    def go_to_lesson_step(self, number: int) -> None:
        """To that step's view. 0 closes it, and leaves the view as it is."""
        self.lesson = self.lesson.at_step(number)
        if step := self.lesson.open_step:
            self.settings, self.page = step.settings_to_show(self.settings), step.page

    def fingerprint(self, *ignored: str) -> str:
        """Equal where the table, the test file and all other settings are."""
        files = [self.files[role].digest for role in (DATA, TEST) if role in self.files]
        values = [value for name, value in vars(self.settings).items() if name not in ignored]
        return str(hash(repr((files, values))))
