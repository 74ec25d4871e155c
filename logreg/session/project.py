"""A project is one piece of work: its files, its settings, and what the user pinned and typed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from logreg.analysis.pinned_run import PinnedRun
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.session.guesses import Guesses
from logreg.session.lessons.custom import CustomLesson
from logreg.settings import RESET_WHEN_CHOSEN, ColumnSettings, Settings

# The roles that a file can have in a project.
DATA = "data"  # the table
TEST = "test"  # a second table that holds the test set
ROWS = "rows"  # the rows to predict
MODEL = "model"  # a model file that was loaded
FILE_ROLES = (DATA, TEST, ROWS, MODEL)

PAGES = ("train", "data", "evaluate", "explain", "predict", "export")
MAX_PINS = 5


class View(NamedTuple):
    """What is on the screen: a page, and the settings that it is shown with."""

    page: str
    settings: Settings


@dataclass(frozen=True)
class GuessNotice:
    """A note that saved guesses were restored or made again, and what it takes to undo that.

    Attributes:
        original_settings: The settings without the restored guesses, or None if none was restored.
        original_models: Each pinned model without them, keyed by the model with them.
    """

    note: Note
    original_settings: ColumnSettings | None = None
    original_models: dict[Settings, Settings] = field(default_factory=dict)


@dataclass(eq=False)
class Project:
    """Everything that the user has chosen for one table.

    Attributes:
        files: The files, by role. The table is absent while the project waits for an upload.
        settings: The settings as chosen, which may name columns that the table lacks.
        pinned_runs: The runs pinned on Train.
        typed_case: The values typed on Predict, by column.
        rows_settings: How the file of rows to predict is read.
        page: The open page, which is one of `PAGES`. In a new session it is "" until the
            dashboard has read the page from the URL.
        settings_by_target: For each target tried earlier, the settings when it was left.
        lesson: The lesson written for this project. It has no steps if there is none.
        pinned_models: The settings of each final fit pinned on Explain.
        guesses: What was guessed under the current settings and under those of the lesson's steps.
            None stands for guesses that an older logreg made and did not save.
        guess_notices: The notice to show while the project has these settings. It is not saved.
    """

    files: dict[str, Source] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    pinned_runs: list[PinnedRun] = field(default_factory=list)
    typed_case: dict[str, float | str] = field(default_factory=dict)
    rows_settings: Settings = field(default_factory=Settings)
    page: str = PAGES[0]
    settings_by_target: dict[str, Settings] = field(default_factory=dict)
    lesson: CustomLesson = field(default_factory=CustomLesson)
    pinned_models: list[Settings] = field(default_factory=list)
    # Shallow copies share these two, so they are replaced and never changed in place.
    guesses: Mapping[ColumnSettings, Guesses | None] = field(default_factory=dict)
    guess_notices: Mapping[ColumnSettings, GuessNotice | None] = field(default_factory=dict)

    @property
    def view(self) -> View:
        """The project's current page and settings."""
        return View(self.page, self.settings)

    @property
    def column_settings(self) -> ColumnSettings:
        """Those of the current settings that the guesses depend on."""
        return self.settings.subset(ColumnSettings)

    @property
    def settings_by_step(self) -> list[Settings]:
        """The current settings at index 0, followed by those of each step of the lesson."""
        return [self.settings, *(step.settings for step in self.lesson.steps)]

    @property
    def guess_notice(self) -> GuessNotice | None:
        """The notice about the guesses under the current settings, if there is one."""
        return self.guess_notices.get(self.column_settings)

    def set_guess_notice(self, notice: GuessNotice | None) -> None:
        """Set or remove (with None) the notice for the current settings."""
        self.guess_notices = {**self.guess_notices, self.column_settings: notice}

    @property
    def has_edits(self) -> bool:
        """Whether any points were changed by hand, in the settings or in a step of the lesson."""
        return bool(self.settings.edits) or any(step.settings.edits for step in self.lesson.steps)

    def without_edits(self) -> "Project":
        """Return a shallow copy in which no points are changed by hand."""
        return replace(
            self, settings=self.settings.without_edits(), lesson=self.lesson.without_edits()
        )

    def settings_after_changes(self, target: str | None, changes: dict[str, Any]) -> Settings:
        """Return the settings that result when the user makes `changes`.

        `target` is the current target, whether chosen or guessed. If the user leaves it, its
        settings are remembered, and the choices that depend on it return when it is chosen again.
        """
        remembered = None
        if "target" in changes:
            if target is not None:
                self.settings_by_target[target] = self.settings
            remembered = self.settings_by_target.get(changes["target"])
            if remembered:
                changes = remembered.values_of(RESET_WHEN_CHOSEN["target"]) | changes
        elif changes.get("features") and target in (self.settings.features or ()):
            # The control does not list the target. It must be a feature again if the target moves.
            changes = changes | {"features": [*changes["features"], target]}
        changes = self._add_feature_changes(changes, target or "", remembered)
        return self.settings.with_changes(**changes)

    def _add_feature_changes(
        self, changes: dict[str, Any], old_target: str, remembered: Settings | None
    ) -> dict[str, Any]:
        """Return `changes`, with the chosen features updated so that none leaks the target.

        A feature is removed if the changes relate it to the target through a formula. Features that
        were removed for `old_target` return, if they are in the new target's `remembered` settings.
        """
        old_features = self.settings.features
        if not old_features or "features" in changes:
            return changes
        old_formulas = self.settings.derive
        remembered_features = (remembered.features if remembered else None) or ()
        returning = columns_related_to_target(old_target, remembered_features, old_formulas)
        candidates = list(dict.fromkeys([*old_features, *returning]))

        new_target = changes.get("target", old_target) or ""
        new_formulas = changes.get("derive", old_formulas)
        leaking = set(columns_related_to_target(new_target, candidates, new_formulas))
        if "target" not in changes:  # the user chose these although they were already related
            leaking -= set(columns_related_to_target(old_target, old_features, old_formulas))

        features = [name for name in candidates if name not in leaking]
        if features == list(old_features):
            return changes
        # Choosing features would otherwise reset `excluded`.
        return {"excluded": self.settings.excluded} | changes | {"features": features or None}

    def is_waiting_for(self, source: Source) -> bool:
        """Return whether `source` should become the table of a lesson that came without its data.

        Such a lesson accepts any file at first, and after that only the file it was written for.
        """
        awaited = self.lesson.awaited_file
        return awaited is not None and (DATA not in self.files or awaited.matches(source))

    def at_lesson_step(self, number: int) -> "Project":
        """Return a shallow copy that shows a step of the lesson, counting from 1.

        With 0, the copy's lesson is closed, and its page and settings stay as they are.
        """
        lesson = self.lesson.at_step(number)
        if step := lesson.open_step:
            settings = step.settings_to_show(self.settings)
            return replace(self, lesson=lesson, page=step.page, settings=settings)
        return replace(self, lesson=lesson)

    def fingerprint(self, *ignored: str) -> str:
        """Return a hash of the table, the test file and all settings except the `ignored` ones."""
        digests = [self.files[role].digest for role in (DATA, TEST) if role in self.files]
        values = [value for name, value in vars(self.settings).items() if name not in ignored]
        return str(hash(repr((digests, values))))
