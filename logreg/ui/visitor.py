"""One visitor's work: a project for each file that they have opened, and how they move between."""

import secrets
from dataclasses import dataclass, field, replace
from typing import Any

from logreg.cache import Cache
from logreg.errors import UserError
from logreg.experiment import Experiment
from logreg.export.project_file import is_project, read_project
from logreg.jobs import Workspace
from logreg.lessons import LESSONS
from logreg.limits import Limits
from logreg.links import Link, Query, write_link
from logreg.project import DATA, MODEL, ROWS, TEST, Project
from logreg.samples import Sample
from logreg.settings import DEFAULTS, RESETS, SPECS, Settings
from logreg.source import Source

Key = tuple[str, str]  # SAMPLE or LESSON with a sample's name, or UPLOAD with a digest
SAMPLE, LESSON, UPLOAD = "sample", "lesson", "upload"
AWAITED: Key = (UPLOAD, "")  # a link's settings, until a file has been read with them
# How someone likes to work. These follow them from file to file; all others suit one file alone.
HABITS = ("solver", "iterations", "batch_size", "scaling", "test_size", "seed", "folds", "surface")
MOST_UPLOADS = 10


@dataclass(eq=False)
class Visitor:
    samples: dict[str, Sample]
    limits: Limits
    cache: Cache
    shelf: dict[Key, Project] = field(default_factory=lambda: {AWAITED: Project()})
    key: Key = AWAITED  # of the open project
    last_key: Key = AWAITED  # of the last that was no lesson
    habits: dict[str, Any] = field(default_factory=dict)
    tabs: dict[str, str | None] = field(default_factory=dict)  # as each page was left
    messages: list[str] = field(default_factory=list)  # shown until the next change
    before: Settings | None = None  # as they were before the last change
    target: str | None = None  # as the page last showed it, chosen or guessed
    by_target: dict[tuple[Key, str | None], dict[str, Any]] = field(default_factory=dict)
    is_turning: bool = False  # to the page that a project file was saved on
    # Between this visitor and the browser: see live.py, broadcast.py and keeping.py.
    id: str = field(default_factory=secrets.token_hex)
    request: dict[str, Any] = field(default_factory=dict)
    wants_replay: bool = False
    on_screen: Settings | None = None
    resumed: str = ""
    files_sent: set[str] = field(default_factory=set)

    @property
    def uploads(self) -> list[Key]:
        """In the order in which they came."""
        return [key for key in self.shelf if key[0] == UPLOAD and key != AWAITED]

    @property
    def project(self) -> Project:
        return self.shelf[self.key]

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def source(self) -> Source | None:
        return self.project.files.get(DATA)

    @property
    def sample(self) -> str | None:
        return None if self.key[0] == UPLOAD else self.key[1]

    @property
    def query(self) -> Query:
        return write_link(self.sample, self.settings, self.samples)

    def experiment(self, workspace: Workspace | None = None) -> Experiment:
        """With the settings as chosen, whether or not they fit the table."""
        if self.source is None:
            raise UserError(
                "Upload the file in the sidebar. The address keeps the settings, but never your "
                "data or your choices of columns."
                if self.key == AWAITED
                else "Upload the file again, and your choices for it come back."
            )
        workspace = workspace or Workspace(self.limits, self.cache)
        return Experiment(self.source, self.settings, workspace, self.project.files.get(TEST))

    def update(self, **changes: Any) -> None:
        """The user's own choice."""
        settings = self.settings
        if "target" in changes:  # what was chosen for a target comes back with it
            self.by_target[self.key, self.target] = {
                name: getattr(settings, name) for name in RESETS["target"]
            }
            changes = self.by_target.get((self.key, changes["target"]), {}) | changes
        elif changes.get("features") and self.target in (settings.features or ()):
            changes["features"] = [*changes["features"], self.target]  # for when it is no target
        try:
            self.adopt(settings.updated(**changes))
        except UserError as error:
            self.messages = [error.message]
        else:
            if self.key[0] != LESSON:
                self.habits |= {n: getattr(self.settings, n) for n in HABITS if n in changes}

    def adopt(self, settings: Settings) -> None:
        if settings.differences(self.settings).keys() - {"tab"}:
            self.before = self.settings
        self.project.settings, self.messages = settings, []

    def undo(self) -> None:
        if self.before is not None:
            before = replace(self.before, tab=self.settings.tab)
            self.update(**before.differences(self.settings))  # so that habits follow
            self.project.settings, self.before = before, None

    def turn_to(self, page: str) -> None:
        """Each page opens on the tab that it was left on."""
        self.tabs[self.project.page] = self.settings.tab
        self.project.page, self.on_screen = page, None
        self.adopt(replace(self.settings, tab=self.tabs.get(page)))

    def follow(self, link: Link) -> None:
        """Its settings replace those of the sample that it names, or of an open upload."""
        settings = link.settings
        if link.sample is not None:
            key = (LESSON if settings.lesson else SAMPLE, link.sample)
            self._open(key, self.shelf.get(key) or self._sample_project(link.sample))
        elif self.key in self.uploads:
            named = {n: getattr(self.settings, n) for n, spec in SPECS.items() if spec.about_file}
            settings = replace(settings, **named)
        else:
            self._open(AWAITED, Project())
        self.project.settings, self.messages = settings, list(link.notes)
        if not settings.lesson:
            opening = self.samples[link.sample].settings if link.sample else Settings()
            self.habits |= {n: v for n, v in settings.differences(opening).items() if n in HABITS}

    def open(self, key: Key) -> None:
        """As it was left, but for habits in what was never chosen for it."""
        project = self.shelf.get(key) or self._sample_project(key[1])
        self._open(key, project)
        habits = {
            n: v for n, v in self.habits.items() if getattr(self.settings, n) == DEFAULTS[n] != v
        }
        project.settings = project.settings.updated(**habits)

    def open_lesson(self, name: str) -> None:
        lesson = LESSONS[name]
        self._open((LESSON, lesson.sample), self._sample_project(lesson.sample))
        changes = lesson.settings | next(iter(lesson.variants.values()))
        self.project.settings = replace(
            self.samples[lesson.sample].settings, lesson=name, **changes
        )

    def close_lesson(self) -> None:
        """Back to what was open before it, or else to its sample."""
        has_earlier = self.shelf.get(self.last_key, Project()).files
        self.open(self.last_key if has_earlier else (SAMPLE, self.key[1]))

    def upload(self, source: Source) -> None:
        """A table, or a project file."""
        key = (UPLOAD, source.digest)
        if not is_project(source):
            project = self.shelf.get(key) or self._first_project(source)
            project.files[DATA], self.shelf[key] = source, project
            return self.open(key)
        try:
            project = read_project(source, self.limits)
        except UserError as error:
            self.messages = [error.message]
        else:
            saved = project.page, project.settings
            self._open(key, project)
            (project.page, project.settings), self.is_turning = saved, True
        return None

    def use(self, role: str, source: Source | None) -> None:
        """Takes or drops one of the project's further files, and what went with the last."""
        project, self.messages = self.project, []
        project.files.pop(role, None)
        if source is not None:
            project.files[role] = source
        if role == TEST:  # pinned runs were judged on other rows
            project.pins, self.on_screen = [], None
        elif role == MODEL:
            self.use(ROWS, None)
        elif role == ROWS:
            project.rows_settings = Settings()

    def forget(self) -> None:
        """All files, and all that was worked out from them or typed."""
        self.cache.clear()
        self.shelf, self.key = {AWAITED: Project(page=self.project.page)}, AWAITED
        self.by_target, self.files_sent, self.messages = {}, set(), []
        self.before = self.target = self.on_screen = None

    def _open(self, key: Key, project: Project) -> None:
        """The page and its tab stay as they are."""
        project.page = self.project.page
        project.settings = replace(project.settings, tab=self.settings.tab)
        self.shelf = {own: each for own, each in self.shelf.items() if own[0] != LESSON}
        self.shelf[key], self.key = project, key
        self.last_key = self.last_key if key[0] == LESSON else key
        self.messages, self.before, self.target, self.on_screen = [], None, None, None
        self._make_room()

    def _make_room(self) -> None:
        """Other uploads keep their files as far as one file's limit, but the latest always does."""
        others, size = [key for key in reversed(self.uploads) if key != self.key], 0
        for place, key in enumerate(others):
            size += sum(len(each.read()) for each in self.shelf[key].files.values())
            if place >= MOST_UPLOADS:
                del self.shelf[key]
            elif place and size > self.limits.file_bytes:
                self.shelf[key].files = {}

    def _sample_project(self, name: str) -> Project:
        return Project({DATA: self.samples[name].load()}, self.samples[name].settings)

    def _first_project(self, source: Source) -> Project:
        """A corrected file goes on from its earlier version, and the first from a link."""
        for earlier in (self.shelf[key] for key in reversed(self.uploads)):
            if DATA in earlier.files and source.is_version_of(earlier.files[DATA]):
                return replace(earlier, files={**earlier.files}, pins=[], case={**earlier.case})
        return Project(settings=self.shelf.get(AWAITED, Project()).settings)
