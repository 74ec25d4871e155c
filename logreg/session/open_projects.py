"""The projects that a session holds, one for each file opened, and the limits on their size."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from logreg.common.notes import Listing, Note
from logreg.common.source import Source, total_size
from logreg.session.project import DATA, Project
from logreg.session.project_file import project_file_name

# Apart from the open one, this many projects keep their uploaded files,
MAX_PROJECTS_WITH_FILES = 10
# and this many uploads keep their settings, in case their files are uploaded again.
MAX_REMEMBERED_UPLOADS = 20
LINK_PREFIX = "link "


class ProjectKind(StrEnum):
    """Where a project's table comes from."""

    SAMPLE = "sample"
    LESSON = "lesson"  # a sample that is open for a built-in lesson
    UPLOAD = "upload"  # a table or a project file from the user, or a shared link


class ProjectKey(NamedTuple):
    """Identifies a project within a session.

    `name` is the name of a sample, the digest of an uploaded file, or `LINK_PREFIX` and the digest
    of a shared link.
    """

    kind: ProjectKind
    name: str

    @property
    def is_from_link(self) -> bool:
        """Whether the project came in a shared link."""
        return self.name.startswith(LINK_PREFIX)


# The project that holds a link's settings until a file has been read with them.
AWAITING_UPLOAD = ProjectKey(ProjectKind.UPLOAD, "")


class OpenProjects(dict[ProjectKey, Project]):
    """A session's projects by key, in the order in which they were first opened."""

    @property
    def upload_keys(self) -> list[ProjectKey]:
        """The keys of the projects whose table came from the user or from a shared link."""
        return [key for key in self if key.kind is ProjectKind.UPLOAD and key != AWAITING_UPLOAD]

    @property
    def private_keys(self) -> set[ProjectKey]:
        """The keys of all uploads, and of the samples to which the user has added a file."""
        return {*self.upload_keys, *(key for key in self if self.uploaded_files(key))}

    def without(self, keys: set[ProjectKey]) -> "OpenProjects":
        """Return a copy that lacks the projects with these keys."""
        return OpenProjects({key: project for key, project in self.items() if key not in keys})

    def uploaded_files(self, key: ProjectKey) -> dict[str, Source]:
        """Return a project's files by role, except a sample's table, which the server has."""
        files = dict(self[key].files)
        if key.kind is not ProjectKind.UPLOAD:
            files.pop(DATA, None)
        return files

    def upload_name(self, key: ProjectKey, role: str) -> str:
        """Return the name by which the user knows the upload that brought a project's file.

        For a table that came inside a project file, that is the name of the project file.
        """
        project = self[key]
        source = project.files[role]
        if role != DATA or key.kind is not ProjectKind.UPLOAD:
            return source.name
        if key.is_from_link and project.lesson.awaited_file:
            return f"{source.name}, for a lesson"
        if key.is_from_link:
            return f"{source.name}, from a link"
        was_uploaded_alone = source.digest == key.name
        return source.name if was_uploaded_alone else project_file_name(source)

    def copy_of_earlier_version(self, source: Source) -> Project | None:
        """If `source` is a corrected version of an upload, return a copy of the work on that.

        The copy has no pinned runs and no guesses, since those came from the earlier data.
        """
        for key in reversed(self.upload_keys):
            earlier = self[key]
            if DATA in earlier.files and source.is_version_of(earlier.files[DATA]):
                return replace(
                    earlier,
                    files=dict(earlier.files),
                    pinned_runs=[],
                    pinned_models=list(earlier.pinned_models),
                    typed_case=dict(earlier.typed_case),
                    settings_by_target=dict(earlier.settings_by_target),
                    guesses={},
                    guess_notices={},
                )
        return None

    def make_room(
        self, open_key: ProjectKey, previous_key: ProjectKey, max_bytes: int
    ) -> list[Note]:
        """Drop the files of the oldest projects, and return notes that name what was dropped.

        The open project and the previous one always keep their files. Others keep theirs, newest
        first, while the total for all but the open project is within `max_bytes`.
        """
        other_keys = [key for key in reversed(self) if key != open_key and self.uploaded_files(key)]
        other_keys.sort(key=lambda key: key != previous_key)
        total_bytes = 0
        notes = []
        for rank, key in enumerate(other_keys):
            total_bytes += total_size(self.uploaded_files(key).values())
            if rank >= MAX_PROJECTS_WITH_FILES or (rank > 0 and total_bytes > max_bytes):
                notes.append(self._drop_uploaded_files(key))
        other_upload_keys = [key for key in self.upload_keys if key != open_key]
        for key in other_upload_keys[:-MAX_REMEMBERED_UPLOADS]:
            del self[key]
        return notes

    def _drop_uploaded_files(self, key: ProjectKey) -> Note:
        """Remove a project's uploaded files but keep its settings. Return a note that says so."""
        roles = list(self.uploaded_files(key))
        names = Listing.quoted(self.upload_name(key, role) for role in roles)
        for role in roles:
            del self[key].files[role]
        return Note("To make room, {names} must be uploaded again when needed.", names=names)
