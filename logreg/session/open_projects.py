"""A visitor's projects, one for each file that they have opened."""

from dataclasses import replace

from logreg.common.formatting import quoted
from logreg.common.source import Source, total_size
from logreg.session.project import DATA, Project
from logreg.session.project_file import project_file_name

ProjectKey = tuple[str, str]  # SAMPLE or LESSON with a sample's name, or UPLOAD with a digest
SAMPLE, LESSON, UPLOAD = "sample", "lesson", "upload"
LINK_PREFIX = "link "  # before the digest of an upload that came in a link
AWAITING_UPLOAD: ProjectKey = (
    UPLOAD,
    "",
)  # a link's settings, until a file has been read with them
MAX_UPLOADS = 10


class OpenProjects(dict[ProjectKey, Project]):
    @property
    def upload_keys(self) -> list[ProjectKey]:
        """In the order in which they came."""
        return [key for key in self if key[0] == UPLOAD and key != AWAITING_UPLOAD]

    def uploaded_files(self, key: ProjectKey) -> dict[str, Source]:
        """By role, those that the visitor uploaded. The server has the samples."""
        files = self[key].files.items()
        return {role: each for role, each in files if role != DATA or key[0] == UPLOAD}

    def upload_name(self, key: ProjectKey, role: str) -> str:
        """Of the upload that brought this file, which for a project's table is the project."""
        files = (project := self[key]).files
        if role == DATA and key[1].startswith(LINK_PREFIX):
            origin = "for a lesson" if project.lesson.awaited_file else "from a link"
            return f"{files[DATA].name}, {origin}"
        is_packed = role == DATA and key[0] == UPLOAD and files[DATA].digest != key[1]
        return project_file_name(files[DATA]) if is_packed else files[role].name

    def copy_of_earlier_version(self, source: Source) -> Project | None:
        """For a corrected file, the work on its earlier version."""
        for earlier in (self[key] for key in reversed(self.upload_keys)):
            if DATA in earlier.files and source.is_version_of(earlier.files[DATA]):
                return replace(
                    earlier, files={**earlier.files}, pinned_runs=[], pinned_models=[*earlier.pinned_models],
                    typed_case={**earlier.typed_case}, settings_by_target={**earlier.settings_by_target},
                )  # fmt: skip
        return None

    def make_room(self, opened: ProjectKey, latest: ProjectKey, most_bytes: int) -> list[str]:
        """Other projects keep files up to `most_bytes`, and the latest always. Gives notes."""
        others = [key for key in reversed(self) if key != opened and self.uploaded_files(key)]
        others.sort(key=lambda key: key != latest)
        size, notes = 0, []
        for place, key in enumerate(others):
            own = self.uploaded_files(key)
            size += total_size(own.values())
            if place >= MAX_UPLOADS or (place and size > most_bytes):
                names = quoted([self.upload_name(key, role) for role in own])
                for role in own:
                    del self[key].files[role]
                notes.append(f"To make room, {names} must be uploaded again when needed.")
        for key in [key for key in self.upload_keys if key != opened][: -2 * MAX_UPLOADS]:
            del self[key]
        return notes
