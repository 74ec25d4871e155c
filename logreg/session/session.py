"""`Session` holds one user's projects, and applies every change that the user makes to them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from logreg.common.cache import Cache
from logreg.common.errors import UserError
from logreg.common.limits import Limits
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.common.workspace import Workspace
from logreg.experiment import Experiment
from logreg.model.file import is_model_file
from logreg.session.browser_state import BrowserState, Fingerprints
from logreg.session.lessons import LESSONS, lesson_step_settings
from logreg.session.lessons.custom import AwaitedFile
from logreg.session.open_projects import AWAITING_UPLOAD, OpenProjects, ProjectKey, ProjectKind
from logreg.session.project import DATA, MODEL, ROWS, TEST, Project, View
from logreg.session.project_file import is_project_file, read_project
from logreg.session.query_link import Query, QueryLink, write_query
from logreg.session.samples import Sample
from logreg.session.undo import UndoStack
from logreg.settings import (
    BY_HAND_SETTINGS,
    DEFAULTS,
    FILE_SETTINGS,
    PREFERENCES,
    ROW_SOURCE_SETTINGS,
    Settings,
)

EDITS_REMOVED = Note("Your edits are removed. Undo, on Train, brings them back.")
NO_ROOM = Note(
    "This server has no room for another large file just now. Try again in a few minutes, use "
    "fewer rows, or run logreg on your own computer."
)


@dataclass(eq=False)
class Session:
    """The work in one browser tab: a project for each file opened, of which one is shown.

    Attributes:
        has_room: Says whether the server can hold some files as well as those of all sessions.
        project_key: The key of the open project.
        last_non_lesson_key: The key of the project to return to when a built-in lesson closes.
        preferences: The values that the user last chose for the settings in `PREFERENCES`.
        tab_by_page: The tab that was open when each page was left.
        messages: The warnings to show until the next change.
        shown_target: The target that the page last showed, whether chosen or guessed.
        needs_page_switch: Whether the browser must be sent to the open project's page.
        shared_caches: Caches of results on public data. Holding them here keeps them alive for
            other sessions that open the same view.
    """

    samples: dict[str, Sample]
    limits: Limits
    cache: Cache
    has_room: Callable[[Iterable[Source]], bool] = lambda _: True
    projects: OpenProjects = field(
        default_factory=lambda: OpenProjects({AWAITING_UPLOAD: Project()})
    )
    project_key: ProjectKey = AWAITING_UPLOAD
    last_non_lesson_key: ProjectKey = AWAITING_UPLOAD
    preferences: dict[str, Any] = field(default_factory=dict)
    tab_by_page: dict[str, str | None] = field(default_factory=dict)
    messages: list[Note] = field(default_factory=list)
    undo_stack: UndoStack = field(default_factory=UndoStack)
    shown_target: str | None = None
    needs_page_switch: bool = False
    browser: BrowserState = field(default_factory=BrowserState)
    shared_caches: set[Cache] = field(default_factory=set)

    @property
    def project(self) -> Project:
        """The open project."""
        return self.projects[self.project_key]

    @property
    def settings(self) -> Settings:
        """The open project's settings."""
        return self.project.settings

    @property
    def source(self) -> Source | None:
        """The open project's table, or None while it waits for an upload."""
        return self.project.files.get(DATA)

    @property
    def sample_name(self) -> str | None:
        """The name of the open sample, or None if the open project is an upload."""
        return None if self.project_key.kind is ProjectKind.UPLOAD else self.project_key.name

    @property
    def url_query(self) -> Query:
        """The query that the address bar should show for the open project."""
        return write_query(self.sample_name, self.settings, self.samples)

    @property
    def is_share_dialog_open(self) -> bool:
        return self.browser.share_dialog.tab is not None and self.source is not None

    @property
    def is_in_built_in_lesson(self) -> bool:
        """Whether the open project is the temporary one of a built-in lesson."""
        return self.project_key.kind is ProjectKind.LESSON

    def make_experiment(self, workspace: Workspace | None = None) -> Experiment:
        """Return an experiment with the settings as chosen, whether or not they fit the table."""
        if self.source is None:
            raise UserError(self._ask_for_file())
        workspace = workspace or Workspace(self.limits, self.cache)
        return Experiment(self.source, self.settings, workspace, self.project.files.get(TEST))

    # Changing the open project.

    def update_settings(self, **changes: Any) -> None:
        """Apply the user's choices and reset what they outdate. If one is invalid, say so."""
        try:
            self.replace_settings(self.project.settings_after_changes(self.shown_target, changes))
        except UserError as error:
            self.messages = [error.message]

    def update_without_preferences(self, values: Mapping[str, Any]) -> None:
        """Apply these values for one exercise, without making them preferences for other files."""
        preferences = dict(self.preferences)
        changes = {
            name: value for name, value in values.items() if getattr(self.settings, name) != value
        }
        self.update_settings(**changes)
        self.preferences = preferences

    def replace_settings(self, settings: Settings, continues_last_change: bool = False) -> None:
        """Use exactly these settings, as a change that can be undone.

        A change that continues the last one, as in a drag, is undone together with it.
        """
        if not continues_last_change:
            self.undo_stack.record(self.settings, settings)
        self._apply_settings(settings)

    def undo(self) -> None:
        """Reverse the last change to the settings."""
        if self.undo_stack.can_undo:
            self._apply_settings(self.undo_stack.undo(self.settings))

    def undo_by_hand(self) -> None:
        """Reverse the last thing done by hand on the chart, and keep the other settings."""
        if self.undo_stack.can_undo_by_hand:
            self._apply_settings(self.undo_stack.undo_by_hand(self.settings))
            self.messages = []

    def switch_page(self, page: str) -> None:
        """Record that the user has gone to `page`, and open the tab that it was left on."""
        self.tab_by_page[self.project.page] = self.settings.tab
        self.project.page = page
        self.browser.shown_fingerprints = Fingerprints()
        self.replace_settings(replace(self.settings, tab=self.tab_by_page.get(page)))

    def go_to_lesson_step(self, number: int) -> None:
        """Show a step of the project's custom lesson, as a change that can be undone."""
        previous_step = self.project.lesson.open_step
        had_user_edits = not previous_step or previous_step.settings.edits != self.settings.edits
        at_step = self.project.at_lesson_step(number)
        self.project.lesson = at_step.lesson
        self.project.page = at_step.page
        self.needs_page_switch = True
        self.replace_settings(at_step.settings)
        if not had_user_edits:  # losing a step's own edits needs no warning
            self.messages = [note for note in self.messages if note is not EDITS_REMOVED]

    def set_file(self, role: str, source: Source | None) -> None:
        """Set or remove (with None) the test file, the rows to predict or the loaded model."""
        if source is not None and not self.has_room([source]):
            self.messages = [NO_ROOM]
            return
        self.messages = []
        self.project.files.pop(role, None)
        if source is not None:
            self.project.files[role] = source
        if role == MODEL:  # the rows were for the previous model
            self.set_file(ROWS, None)
        elif role == ROWS:
            self.project.rows_settings = Settings()

    # Opening a project. Every way to open a single one ends in `open_project`.

    def open_project(self, key: ProjectKey, project: Project, view: View | None = None) -> None:
        """Store `project` under `key`, and make it the open project, with nothing to undo.

        With a `view`, the browser is sent to that page with those settings. Without one, the
        current page and tab stay open. Any built-in lesson closes, and old uploads may be dropped.
        """
        if view is None:
            view = View(self.project.page, replace(project.settings, tab=self.settings.tab))
        else:
            self.needs_page_switch = True
        project.page, project.settings = view

        lesson_keys = {other for other in self.projects if other.kind is ProjectKind.LESSON}
        self.projects = self.projects.without(lesson_keys)
        self.projects[key] = project
        self._switch_to(key)
        previous_key = self.last_non_lesson_key
        if not self.is_in_built_in_lesson:
            self.last_non_lesson_key = key
        self.messages = self.projects.make_room(key, previous_key, self.limits.file_bytes)

    def open_by_key(self, key: ProjectKey) -> None:
        """Open a sample or an earlier upload as it was left.

        A sample also takes the user's preferences, unless it has pinned runs to compare with.
        """
        self.open_project(key, self.projects.get(key) or self._new_sample_project(key.name))
        if key.kind is ProjectKind.SAMPLE and not self.project.pinned_runs:
            self.project.settings = self._with_preferences(self.settings)

    def open_upload(self, source: Source) -> None:
        """Open an uploaded table or project file. If it cannot be opened, say why."""
        try:
            if is_model_file(source):
                raise UserError("That is a model file. Load it on the Predict page.")
            saved = read_project(source, self.limits) if is_project_file(source) else None
            self.check_room(saved.files.values() if saved else [source])
        except UserError as error:
            self.messages = [error.message]
            return
        key = ProjectKey(ProjectKind.UPLOAD, source.digest)
        awaited_file = self.project.lesson.awaited_file
        if saved:
            self._open_saved_project(key, saved)
        elif awaited_file and self.project.is_waiting_for(source):
            self._give_table_to_lesson(source, awaited_file)
        else:
            self._open_table(key, source)

    def open_query_link(self, link: QueryLink) -> None:
        """Apply a URL's settings to the sample that it names, or else to the user's own file."""
        if link.sample is not None:
            kind = ProjectKind.LESSON if link.settings.lesson else ProjectKind.SAMPLE
            key = ProjectKey(kind, link.sample)
            self.open_project(key, self.projects.get(key) or self._new_sample_project(link.sample))
            settings = self._add_edits_to_link(link.settings)
        elif self.project_key in self.projects.upload_keys:
            settings = self._add_file_details_to_link(link.settings)
        else:
            self.open_project(AWAITING_UPLOAD, Project())
            settings = link.settings

        self.messages = list(link.notes)
        if not settings.lesson:
            if self.settings.edits and not settings.edits:
                self.messages.append(EDITS_REMOVED)
            baseline = self.samples[link.sample].settings if link.sample else Settings()
            self._remember_preferences(settings.differences_from(baseline))
        self.project.settings = settings

    def open_lesson(self, name: str, step_number: int = 1) -> None:
        """Open a step of a built-in lesson, on a fresh copy of its sample."""
        lesson = LESSONS[name]
        project = self._new_sample_project(lesson.sample)
        settings = lesson_step_settings(name, step_number, project.settings)
        view = View(lesson.step(step_number).page, settings)
        self.open_project(ProjectKey(ProjectKind.LESSON, lesson.sample), project, view)

    def close_lesson(self) -> None:
        """Leave a built-in lesson, for the project that was open before it or else its sample."""
        if not self.is_in_built_in_lesson:  # a project file was saved during the lesson
            self.update_settings(lesson=None)
        elif self.projects.get(self.last_non_lesson_key, Project()).files:
            self.open_by_key(self.last_non_lesson_key)
        else:
            self.open_by_key(ProjectKey(ProjectKind.SAMPLE, self.project_key.name))

    def restore_projects(
        self, projects: OpenProjects, open_key: ProjectKey, last_non_lesson_key: ProjectKey
    ) -> None:
        """Replace all projects with those of an earlier visit, and open the one at `open_key`."""
        self.projects = projects
        self.last_non_lesson_key = last_non_lesson_key
        self._switch_to(open_key)

    def forget_files(self) -> None:
        """Remove all cached results, and every project that holds one of the user's files."""
        page = self.project.page
        private_keys = self.projects.private_keys
        self.projects = self.projects.without(private_keys)
        self.browser.sent_file_digests = set()
        self.messages = []
        self._clear_results()
        if self.project_key in private_keys:
            # An empty project stands in for the removed one, so the sample opens on the same page.
            self.projects[AWAITING_UPLOAD] = Project(page=page)
            self.project_key = AWAITING_UPLOAD
            self.open_by_key(ProjectKey(ProjectKind.SAMPLE, next(iter(self.samples))))
        if self.last_non_lesson_key not in self.projects:
            self.last_non_lesson_key = AWAITING_UPLOAD

    def check_room(self, files: Iterable[Source]) -> None:
        """Raise a `UserError` if the server has no memory to spare for these files."""
        if not self.has_room(files):
            raise UserError(NO_ROOM)

    def _switch_to(self, key: ProjectKey) -> None:
        """Make the project at `key` the open one, and drop what belonged to the previous one."""
        if key != self.project_key:
            self._clear_results()
            self.browser.clear_forms()
        self.project_key = key
        self.undo_stack = UndoStack()
        self.shown_target = None

    def _apply_settings(self, settings: Settings) -> None:
        """Store new settings, learn preferences from them, and warn of anything that is lost."""
        changes = settings.differences_from(self.settings)
        if not self.is_in_built_in_lesson:
            self._remember_preferences(changes)
        self.project.settings = settings
        self.messages = []
        if changes.get("edits") == () and changes.keys() - BY_HAND_SETTINGS:
            self.messages.append(EDITS_REMOVED)
        files = self.project.files
        has_new_target = changes.get("target") not in (None, self.shown_target)
        if has_new_target and ROWS in files and MODEL not in files:
            template = "“{name}” is removed: its rows were for the last target."
            self.messages.append(Note(template, name=files.pop(ROWS).name))

    def _remember_preferences(self, changes: dict[str, Any]) -> None:
        """Store those of the changed settings that should follow the user to other files."""
        self.preferences |= {name: value for name, value in changes.items() if name in PREFERENCES}

    def _with_preferences(self, settings: Settings) -> Settings:
        """Return `settings` with the user's preferences in place of any default values."""
        changes = {
            name: value
            for name, value in self.preferences.items()
            if getattr(settings, name) == DEFAULTS[name]
        }
        if settings.learning_rate is not None:  # a chosen rate suits only its own solver
            changes.pop("solver", None)
        return replace(settings, **changes)

    def _clear_results(self) -> None:
        """Empty this session's cache, and let go of the caches that it shares with others."""
        self.cache.clear()
        self.shared_caches.clear()

    def _new_sample_project(self, name: str) -> Project:
        """Return a project with the named sample and the settings that it opens with."""
        sample = self.samples[name]
        return Project(files={DATA: sample.load()}, settings=sample.settings)

    def _open_saved_project(self, key: ProjectKey, saved: Project) -> None:
        """Open a project file. If later work on it has lost its files, resume that work instead."""
        earlier = self.projects.get(key)
        if earlier is None or DATA in earlier.files:
            self.open_project(key, saved, saved.view)
        else:
            earlier.files = saved.files | earlier.files
            self.open_project(key, earlier)

    def _open_table(self, key: ProjectKey, source: Source) -> None:
        """Open an uploaded table, with any earlier work on that file or on a version of it."""
        earlier = self.projects.get(key)
        project = earlier or self.projects.copy_of_earlier_version(source)
        if project is None:
            link_settings = self.projects.get(AWAITING_UPLOAD, Project()).settings
            project = Project(settings=self._with_preferences(link_settings))
        project.files = project.files | {DATA: source}
        # In a new version of a file, the same line numbers may be other rows.
        drops_edits = earlier is None and project.has_edits
        self.open_project(key, project.without_edits() if drops_edits else project)
        if drops_edits:
            self.messages.append(Note("Your edits stay with the earlier file, in the Data box."))

    def _give_table_to_lesson(self, source: Source, awaited_file: AwaitedFile) -> None:
        """Make `source` the table of the open lesson, and warn if it is not the awaited file."""
        project = self.project
        if self.source and self.source.digest != source.digest:
            project = project.without_edits()
        project.files[DATA] = source
        self.open_project(self.project_key, project)
        if not awaited_file.matches(source):
            template = (
                "This file differs from the “{name}” that the lesson was written for, so results "
                "may differ. If you upload that one, it takes this one's place."
            )
            self.messages.append(Note(template, name=awaited_file.name))

    def _add_edits_to_link(self, link_settings: Settings) -> Settings:
        """Return a URL's settings with the edits that go with them, since no URL holds edits.

        A built-in lesson's step has its own edits. Otherwise the user's edits stay if the rows are
        the same, and are recorded for undo if they are not.
        """
        if lesson := LESSONS.get(link_settings.lesson or ""):
            step = lesson.step(link_settings.lesson_step)
            return replace(link_settings, edits=step.settings.get("edits", ()))
        if link_settings.differences_from(self.settings).keys() & ROW_SOURCE_SETTINGS:
            self.undo_stack.record_by_hand(self.settings, link_settings)
            return link_settings
        return replace(link_settings, edits=self.settings.edits)

    def _add_file_details_to_link(self, link_settings: Settings) -> Settings:
        """Return a URL's settings with the open upload's choices of columns, which no URL holds.

        A URL that sets nothing but the tab leaves all other settings as they are.
        """
        if link_settings.differences_from(Settings()).keys() <= {"tab"}:
            return replace(self.settings, tab=link_settings.tab)
        return replace(link_settings, **self.settings.values_of(FILE_SETTINGS))

    def _ask_for_file(self) -> Note:
        """Return the message that says how to supply the open project's missing table."""
        has_sidebar = not self.browser.is_in_iframe
        if awaited_file := self.project.lesson.awaited_file:
            if has_sidebar:
                template = "Upload “{name}” in the sidebar. The lesson was written for that file."
            else:
                template = "Upload “{name}”. The lesson was written for that file."
            return Note(template, name=awaited_file.name)
        if self.project_key == AWAITING_UPLOAD:
            return Note.join(
                Note("Upload the file in the sidebar." if has_sidebar else "Upload the file."),
                Note(
                    "This address keeps the settings, but never the data or the choices of "
                    "columns. If they came in a shared link, open that link again."
                ),
            )
        if self.project_key.is_from_link:
            return Note("Open the link again, and your choices for it come back.")
        return Note("Upload the same file again, and your choices for it come back.")
