"""A project as one zip file. docs/project-file.md describes the format."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import numpy as np

from logreg.analysis.pinned_run import PinnedRun
from logreg.common.errors import UserError, error_context
from logreg.common.limits import MB, Limits
from logreg.common.source import Source
from logreg.data.edits import group_edits_by_line
from logreg.session.lessons.custom import (
    MAX_STEPS,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    CustomLesson,
    CustomStep,
    settings_for_step,
)
from logreg.session.project import DATA, FILE_ROLES, MAX_PINS, PAGES, PINNED, Project
from logreg.settings import (
    RESET_WHEN_CHOSEN,
    SCORING_SETTINGS,
    SPECS,
    FinalSettings,
    Settings,
    setting_names,
)

FORMAT, VERSION = "logreg-project", 4
SUFFIX, DOCUMENT_NAME = ".logreg", "logreg-project.json"
LARGEST_DOCUMENT = 5 * MB
MOST_POINTS = 1000
DAMAGED = "The project file is damaged."


def write_project(project: Project) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            DOCUMENT_NAME, json.dumps(project_to_document(project), indent=1, ensure_ascii=False)
        )
        for role, source in project.files.items():
            archive.writestr(role, source.read())
    return stream.getvalue()


def project_to_document(project: Project) -> dict[str, Any]:
    """All but the files' bytes. Defaults are written too, as a later release may have others."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "files": {role: source.name for role, source in project.files.items()},
        "page": project.page,
        "settings": vars(project.settings),
        "rows_settings": _values(project.rows_settings, SCORING_SETTINGS),
        "by_target": {
            n: _values(each, RESET_WHEN_CHOSEN["target"])
            for n, each in project.settings_by_target.items()
        },
        "case": project.typed_case,
        "pins": [
            {
                "settings": _values(pin.settings, PINNED),
                "used": _values(pin.resolved_settings, PINNED),
            }
            | {"ending": pin.ending, "test_score": pin.test_score}
            | {"steps": pin.iterations.tolist(), "costs": pin.costs.tolist()}
            for pin in project.pinned_runs
        ],
        "lesson": _lesson_parts(project.lesson, project.settings),
        "models": [_values(each, setting_names(FinalSettings)) for each in project.pinned_models],
    }


def project_file_name(data: Source) -> str:
    return PurePath(data.name).stem + SUFFIX


def is_project_file(source: Source) -> bool:
    """By its name or by its first entry's, so that one cut short is still known for what it is."""
    with source.open() as stream:
        start = stream.read(30 + len(DOCUMENT_NAME))
    is_named = source.name.lower().endswith(SUFFIX)
    return is_named or (start.startswith(b"PK") and start.endswith(DOCUMENT_NAME.encode()))


def read_project(source: Source, limits: Limits) -> Project:
    with source.open() as stream, _damage_reported():
        archive = zipfile.ZipFile(stream)
        document = json.loads(_unpacked(archive, DOCUMENT_NAME, LARGEST_DOCUMENT))
        _check_version(document)
        roles = [role for role in FILE_ROLES if role == DATA or role in document["files"]]
        if sum(archive.getinfo(role).file_size for role in roles) > limits.unpacked_bytes:
            raise _past_limit(limits.unpacked_bytes)
        return project_from_document(
            document, {r: _unpacked(archive, r, limits.file_bytes) for r in roles}
        )


def project_from_document(document: Any, files: Mapping[str, bytes]) -> Project:
    """The inverse of `describe`, with those of its files that are given, by role."""
    with _damage_reported():
        _check_version(document)
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()  # sound text and numbers
        models = document.get("models", [])
        if document["page"] not in PAGES or max(len(document["pins"]), len(models)) > MAX_PINS:
            raise ValueError
        settings = _settings(document["settings"])
        return Project(
            {r: Source(_text(document["files"][r]), files[r]) for r in FILE_ROLES if r in files},
            settings,
            [_pin(each) for each in document["pins"]],
            {name: v if isinstance(v, str) else float(v) for name, v in document["case"].items()},
            _settings(document["rows_settings"]),
            document["page"],
            {name: _settings(each) for name, each in document["by_target"].items()},
            _lesson(document["lesson"], settings) if "lesson" in document else CustomLesson(),
            [_settings(each) for each in models],
        )


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise UserError(f"{DAMAGED} It cannot be unpacked, and may be cut short.") from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise UserError(f"{DAMAGED} A part of it is missing, or of the wrong kind.") from error


def _unpacked(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.file_size > most:
        raise _past_limit(most)
    # Other methods, or a read with no size, would unpack it all before its stated size is checked.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _past_limit(most: int) -> UserError:
    return UserError(f"What this project holds is over the limit of {most / MB:,g} MB.")


def _check_version(document: Any) -> None:
    if document["format"] != FORMAT or document["version"] < 1:
        raise ValueError
    if document["version"] > VERSION:
        raise UserError(
            f"This project file is of version {document['version']}, from a newer logreg; this one "
            f"reads up to version {VERSION}. Upgrade logreg to open it."
        )


def _values(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(settings, name) for name in names}


def _settings(values: dict[str, Any]) -> Settings:
    with error_context(DAMAGED):
        if not values.keys() <= SPECS.keys():
            raise UserError("It has a setting that logreg does not know.")
        settings = Settings(**values)
        group_edits_by_line(settings.edits)
        return settings


def _pin(part: dict[str, Any]) -> PinnedRun:
    steps, costs = np.array(part["steps"], np.int64), np.array(part["costs"], np.float64)
    is_curve = steps.ndim == 1 and steps.shape == costs.shape and 0 < len(steps) <= MOST_POINTS
    if not is_curve or not np.isfinite(costs).all():
        raise ValueError
    texts = _text(part["ending"]), _text(part["test_score"])
    return PinnedRun(_settings(part["settings"]), _settings(part["used"]), *texts, steps, costs)


def _lesson_parts(lesson: CustomLesson, settings: Settings) -> dict[str, Any]:
    """A step has the settings in which it differs from the last, so edits are not repeated."""
    befores = (
        [settings_for_step(settings), *(step.settings for step in lesson.steps)]
        if lesson.steps
        else []
    )
    steps = [
        vars(step) | {"settings": step.settings.differences_from(before)}
        for step, before in zip(lesson.steps, befores, strict=False)
    ]
    return {
        "title": lesson.title,
        "steps": steps,
        "at": lesson.step_number,
        "awaited": lesson.awaited_file,
    }


def _lesson(parts: dict[str, Any], settings: Settings) -> CustomLesson:
    steps = []
    if not 0 <= int(parts["at"]) <= len(parts["steps"]) <= MAX_STEPS:
        raise ValueError
    for each in parts["steps"]:
        settings = settings_for_step(_settings(vars(settings) | each["settings"]))
        texts = (_text(each[name], MAX_TEXT_LENGTH) for name in ("text", "answer"))
        steps.append(CustomStep(settings, PAGES[PAGES.index(each["page"])], *texts))
    name, digest = map(_text, parts["awaited"] or ("", ""))
    title, awaited = _text(parts["title"], MAX_TITLE_LENGTH), (name, digest) if digest else None
    return CustomLesson(title, tuple(steps), int(parts["at"]), awaited)


def _text(value: Any, longest: int = LARGEST_DOCUMENT) -> str:
    if not isinstance(value, str) or len(value) > longest:
        raise TypeError
    return value
