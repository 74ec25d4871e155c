"""One visitor's work: a project for each file that they have opened, and how they move between."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from logreg.common.cache import Cache
from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.experiment import Experiment
from logreg.experiment.workspace import Workspace
from logreg.model.file import is_model_file
from logreg.session.browser_state import BrowserState, FormulaDraft, ShareDialogState
from logreg.session.lessons import LESSONS, lesson_step_settings
from logreg.session.open_projects import (
    AWAITING_UPLOAD,
    LESSON,
    LINK_PREFIX,
    SAMPLE,
    UPLOAD,
    OpenProjects,
    ProjectKey,
)
from logreg.session.project import DATA, MODEL, ROWS, TEST, Project
from logreg.session.project_file import is_project_file, read_project
from logreg.session.query_link import Query, QueryLink, write_query
from logreg.session.samples import Sample
from logreg.settings import (
    BY_HAND_SETTINGS,
    DEFAULTS,
    ROW_SOURCE_SETTINGS,
    SPECS,
    Settings,
    TermSettings,
)

# How someone likes to work. These follow them from file to file; all others suit one file alone.
HABITS = ("solver", "iterations", "batch_size", "test_size", "seed", "folds", "surface")
MOST_UNDOS = 50
EDITS_GONE = "Your edits are removed. Undo, on Train, brings them back."
NO_ROOM = (
    "This server has no room for another large file just now. Try again in a few minutes, use "
    "fewer rows, or run logreg on your own computer."
)


@dataclass(eq=False)
class Session:
    samples: dict[str, Sample]
    limits: Limits
    cache: Cache
    has_room: Callable[[Iterable[Source]], bool] = lambda _: True  # beside all visitors' files
    projects: OpenProjects = field(
        default_factory=lambda: OpenProjects({AWAITING_UPLOAD: Project()})
    )
    project_key: ProjectKey = AWAITING_UPLOAD  # of the open project
    last_non_lesson_key: ProjectKey = AWAITING_UPLOAD  # of the last that was no lesson
    preferences: dict[str, Any] = field(default_factory=dict)
    tab_by_page: dict[str, str | None] = field(default_factory=dict)  # as each page was left
    messages: list[str] = field(default_factory=list)  # shown until the next change
    history: list[Settings] = field(default_factory=list)  # of the open project, to undo changes
    # For the Undo tool: the settings before each thing done by hand, and those that it changed.
    before_hands: list[tuple[Settings, tuple[str, ...]]] = field(default_factory=list)
    shown_target: str | None = None  # as the page last showed it, chosen or guessed
    needs_page_switch: bool = False  # to the page that a project file was saved on
    browser: BrowserState = field(default_factory=BrowserState)
    shared_caches: set[Cache] = field(
        default_factory=set
    )  # held for those who open the same view later

    @property
    def project(self) -> Project:
        return self.projects[self.project_key]

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def source(self) -> Source | None:
        return self.project.files.get(DATA)

    @property
    def sample_name(self) -> str | None:
        return None if self.project_key[0] == UPLOAD else self.project_key[1]

    @property
    def url_query(self) -> Query:
        return write_query(self.sample_name, self.settings, self.samples)

    @property
    def is_share_dialog_open(self) -> bool:
        return self.browser.share_dialog.tab is not None and self.source is not None

    def make_experiment(self, workspace: Workspace | None = None) -> Experiment:
        """With the settings as chosen, whether or not they fit the table."""
        if self.source is None:
            raise UserError(self._ask_for_file())
        workspace = workspace or Workspace(self.limits, self.cache)
        return Experiment(self.source, self.settings, workspace, self.project.files.get(TEST))

    def update_settings(self, **changes: Any) -> None:
        """The user's own choice."""
        try:
            self.replace_settings(self.project.settings_after_changes(self.shown_target, changes))
        except UserError as error:
            self.messages = [error.message]

    def replace_settings(self, settings: Settings, goes_on: bool = False) -> None:
        """A change that `goes_on` from the last is undone together with it."""
        changes, files = settings.differences_from(self.settings), self.project.files
        if changes.keys() - {"tab"} and not goes_on:
            self.history = [*self.history[-MOST_UNDOS:], self.settings]
            self._note_hands(settings)
        if self.project_key[0] != LESSON:
            self.preferences |= {name: value for name, value in changes.items() if name in HABITS}
        self.project.settings, self.messages = settings, []
        if changes.get("edits") == () and changes.keys() - BY_HAND_SETTINGS:
            self.messages.append(EDITS_GONE)
        is_new_target = changes.get("target") not in (None, self.shown_target)
        if is_new_target and MODEL not in files and (rows := files.pop(ROWS, None)):
            self.messages.append(f"“{rows.name}” is removed: its rows were for the last target.")

    def undo(self) -> None:
        if self.history:
            *history, before = self.history
            self.replace_settings(replace(before, tab=self.settings.tab))
            self.history = history

    def _note_hands(self, after: Settings) -> None:
        before, names = self.settings, tuple[str, ...]()
        if after.subset(TermSettings) != before.subset(
            TermSettings
        ):  # a start is for its own terms
            self.before_hands = [
                (replace(each, start=None, by_hand=False), own)
                for each, own in self.before_hands
                if "edits" in own
            ]
        elif after.start != before.start:
            names = "start", "by_hand"
        if after.edits != before.edits:
            names += "edits", "by_hand", "header_row", *ROW_SOURCE_SETTINGS
        if names:
            self.before_hands = [*self.before_hands[1 - MOST_UNDOS :], (before, names)]

    def undo_by_hand(self) -> None:
        """Other settings stay as they are now."""
        if self.before_hands:
            *earlier, (before, names) = self.before_hands
            self.replace_settings(
                replace(self.settings, **{name: getattr(before, name) for name in names})
            )
            self.before_hands, self.messages = earlier, []

    def switch_page(self, page: str) -> None:
        """Each page opens on the tab that it was left on."""
        self.tab_by_page[self.project.page] = self.settings.tab
        self.project.page, self.browser.shown_fingerprints = page, ("", "")
        self.replace_settings(replace(self.settings, tab=self.tab_by_page.get(page)))

    def open_query_link(self, link: QueryLink) -> None:
        """Its settings replace those of the sample that it names, or of an open upload."""
        settings = link.settings
        if link.sample is not None:
            key = (LESSON if settings.lesson else SAMPLE, link.sample)
            self.open_project(key, self.projects.get(key) or self._sample_project(link.sample))
            settings = self._with_edits(settings)
        elif self.project_key in self.projects.upload_keys:
            named = {
                n: getattr(self.settings, n) for n, spec in SPECS.items() if spec.is_about_file
            }
            is_bare = not settings.differences_from(Settings()).keys() - {"tab"}
            settings = (
                replace(self.settings, tab=settings.tab) if is_bare else replace(settings, **named)
            )
        else:
            self.open_project(AWAITING_UPLOAD, Project())
        gone = [EDITS_GONE] * bool(
            self.settings.edits and not settings.edits and not settings.lesson
        )
        self.project.settings, self.messages = settings, [*link.notes, *gone]
        if not settings.lesson:
            opening = self.samples[link.sample].settings if link.sample else Settings()
            self.preferences |= {
                n: v for n, v in settings.differences_from(opening).items() if n in HABITS
            }

    def open_by_key(self, key: ProjectKey) -> None:
        """As it was left. A sample with no pinned runs takes any habits that it lacks."""
        self.open_project(key, self.projects.get(key) or self._sample_project(key[1]))
        if key[0] == SAMPLE and not self.project.pinned_runs:
            self.project.settings = self._with_habits(self.settings)

    def open_lesson(self, name: str, step: int = 1) -> None:
        sample = LESSONS[name].sample
        self.open_project((LESSON, sample), self._sample_project(sample))
        self.project.settings = lesson_step_settings(name, step, self.samples[sample].settings)
        self.project.page, self.needs_page_switch = LESSONS[name].step(step).page, True

    def close_lesson(self) -> None:
        """Back to what was open before it, or else to its sample."""
        if self.project_key[0] != LESSON:  # it came in a project file
            return self.update_settings(lesson=None)
        has_earlier = self.projects.get(self.last_non_lesson_key, Project()).files
        return self.open_by_key(
            self.last_non_lesson_key if has_earlier else (SAMPLE, self.project_key[1])
        )

    def go_to_lesson_step(self, number: int) -> None:
        """The project's own. What was changed since the last step can be undone."""
        project, before, left = self.project, self.settings, self.project.lesson.open_step
        project.go_to_lesson_step(number)
        shown, project.settings, self.needs_page_switch = project.settings, before, True
        self.replace_settings(shown)
        if left and left.settings.edits == before.edits:
            self.messages = [each for each in self.messages if each != EDITS_GONE]

    def open_upload(self, source: Source) -> None:
        """A table, or a project file. If its work is waiting for it, that goes on."""
        key = (UPLOAD, source.digest)
        earlier = self.projects.get(key)
        try:
            if is_model_file(source):
                raise UserError("That is a model file. Load it on the Predict page.")
            saved = read_project(source, self.limits) if is_project_file(source) else None
            self.check_room(saved.files.values() if saved else [source])
        except UserError as error:
            self.messages = [error.message]
            return
        if saved and (earlier is None or DATA in earlier.files):
            view = saved.page, saved.settings
            self.open_project(key, saved)
            (saved.page, saved.settings), self.needs_page_switch = view, True
        elif not saved and self.project.is_waiting_for(source):
            self._give_to_lesson(source)
        else:
            project = earlier or self._first_project(source)
            project.files = saved.files | project.files if saved else project.files | {DATA: source}
            self.open_project(key, project)
            if earlier is None and project.has_edits:  # its lines may now be other rows
                self.projects[key] = project.without_edits()
                self.messages.append("Your edits stay with the earlier file, in the Data box.")

    def set_file(self, role: str, source: Source | None) -> None:
        """Takes or drops one of the project's further files, and what went with the last."""
        project, self.messages = self.project, []
        if source is not None and not self.has_room([source]):
            self.messages = [NO_ROOM]
            return
        project.files.pop(role, None)
        if source is not None:
            project.files[role] = source
        if role == MODEL:
            self.set_file(ROWS, None)
        elif role == ROWS:
            project.rows_settings = Settings()

    def forget_files(self) -> None:
        """All results, and every project that holds a file of the visitor's."""
        page, private = (
            self.project.page,
            {*self.projects.upload_keys, *filter(self.projects.uploaded_files, self.projects)},
        )
        self.projects = OpenProjects(
            {key: each for key, each in self.projects.items() if key not in private}
        )
        self.browser.sent_file_digests, self.messages = set(), []
        self.cache.clear()
        self.shared_caches.clear()
        if self.project_key in private:
            self.projects[AWAITING_UPLOAD], self.project_key = Project(page=page), AWAITING_UPLOAD
            self.open_by_key((SAMPLE, next(iter(self.samples))))
        self.last_non_lesson_key = (
            self.last_non_lesson_key
            if self.last_non_lesson_key in self.projects
            else AWAITING_UPLOAD
        )

    def open_project(self, key: ProjectKey, project: Project) -> None:
        """Makes it the open one. The page and its tab stay as they are."""
        if key != self.project_key:
            self.cache.clear()
            self.shared_caches.clear()
            self.browser.pasted_texts.clear()
            self.browser.share_dialog, self.browser.draft = ShareDialogState(), FormulaDraft()
        project.page = self.project.page
        project.settings = replace(project.settings, tab=self.settings.tab)
        self.projects = OpenProjects(
            {own: each for own, each in self.projects.items() if own[0] != LESSON}
        )
        self.projects[key], self.project_key = project, key
        latest, self.last_non_lesson_key = (
            self.last_non_lesson_key,
            self.last_non_lesson_key if key[0] == LESSON else key,
        )
        self.messages, self.history, self.before_hands, self.shown_target = [], [], [], None
        self.messages += self.projects.make_room(key, latest, self.limits.file_bytes)

    def _ask_for_file(self) -> str:
        where = " in the sidebar" * (not self.browser.is_in_iframe)
        if awaited := self.project.lesson.awaited_file:
            return f"Upload “{awaited[0]}”{where}. The lesson was written for that file."
        if self.project_key == AWAITING_UPLOAD:
            return (
                f"Upload the file{where}. This address keeps the settings, but never the data or "
                "the choices of columns. If they came in a shared link, open that link again."
            )
        again = (
            "Open the link"
            if self.project_key[1].startswith(LINK_PREFIX)
            else "Upload the same file"
        )
        return f"{again} again, and your choices for it come back."

    def _give_to_lesson(self, source: Source) -> None:
        project, (name, digest) = self.project, self.project.lesson.awaited_file or ("", "")
        if self.source and self.source.digest != source.digest:
            project = project.without_edits()
        project.files[DATA] = source
        self.open_project(self.project_key, project)
        if not source.digest.startswith(digest):
            self.messages.append(
                f"This file differs from the “{name}” that the lesson was written for, so results "
                "may differ. If you upload that one, it takes this one's place."
            )

    def check_room(self, files: Iterable[Source]) -> None:
        if not self.has_room(files):
            raise UserError(NO_ROOM)

    def _with_edits(self, linked: Settings) -> Settings:
        """No link holds edits. A lesson's step has its own; the visitor's stay on their rows."""
        if lesson := LESSONS.get(linked.lesson or ""):
            return replace(linked, edits=lesson.step(linked.lesson_step).settings.get("edits", ()))
        if not linked.differences_from(self.settings).keys() & ROW_SOURCE_SETTINGS:
            return replace(linked, edits=self.settings.edits)
        self._note_hands(linked)
        return linked

    def _with_habits(self, settings: Settings) -> Settings:
        lacking = {
            n: v for n, v in self.preferences.items() if getattr(settings, n) == DEFAULTS[n] != v
        }
        if settings.learning_rate is not None:  # it suits its solver alone
            lacking.pop("solver", None)
        return replace(settings, **lacking)

    def _sample_project(self, name: str) -> Project:
        return Project({DATA: self.samples[name].load()}, self.samples[name].settings)

    def _first_project(self, source: Source) -> Project:
        """A corrected file goes on from its earlier version, and the first from a link."""
        linked = self.projects.get(AWAITING_UPLOAD, Project()).settings
        return self.projects.copy_of_earlier_version(source) or Project(
            settings=self._with_habits(linked)
        )
