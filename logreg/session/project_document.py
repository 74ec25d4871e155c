"""Declares the JSON document that describes a project, and converts projects to and from it.

Project files, shared links and the browser's storage all use this document. It holds everything
except the contents of the files. docs/project-file.md describes each key. Earlier versions differ
only in lacking some keys and settings, which then take their defaults.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from logreg.analysis.pinned_run import PinnedRun
from logreg.common.errors import UserError, error_context
from logreg.common.notes import Note
from logreg.common.source import Source
from logreg.data.edits import group_edits_by_line
from logreg.session.guesses import Guesses
from logreg.session.lessons.custom import (
    MAX_STEPS,
    MAX_TEXT_LENGTH,
    MAX_TITLE_LENGTH,
    AwaitedFile,
    CustomLesson,
    CustomStep,
    settings_for_step,
)
from logreg.session.project import FILE_ROLES, MAX_PINS, PAGES, Project
from logreg.settings import (
    PINNED_RUN_SETTINGS,
    RESET_WHEN_CHOSEN,
    SCORING_SETTINGS,
    SPECS,
    ColumnSettings,
    FinalSettings,
    Settings,
    setting_names,
)

FORMAT = "logreg-project"
VERSION = 5
MAX_CURVE_POINTS = 1000

DAMAGED = Note("The project file is damaged.")
INVALID_PART = Note.join(DAMAGED, Note("A part of it is missing, or of the wrong kind."))

Schema = TypeVar("Schema", bound=Struct)
# The values of some settings, by name. `Settings` checks them, and gives the better message.
SettingValues = dict[str, Any]
# By the number of a lesson's step, or "0" for the project's own settings.
GuessesByStep = dict[str, Guesses | None]
PageName = Annotated[str, Meta(pattern=rf"\A({'|'.join(PAGES)})\Z")]
StepText = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Int64 = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class PinnedRunRecord(Struct):
    """A `PinnedRun` as it is stored."""

    settings: SettingValues
    resolved_settings: SettingValues = msgspec.field(name="used")
    ending: str
    test_score: str
    iterations: list[Int64] = msgspec.field(name="steps")
    costs: Annotated[list[float], Meta(min_length=1, max_length=MAX_CURVE_POINTS)]

    def __post_init__(self) -> None:
        if len(self.iterations) != len(self.costs):
            raise ValueError("Each cost needs an iteration")


class StepRecord(Struct):
    """A `CustomStep` as it is stored.

    So that edits are not repeated, it has only the settings that differ from the previous step's,
    or for the first step from the project's.
    """

    settings: SettingValues
    page: PageName
    text: StepText
    answer: StepText


class LessonRecord(Struct):
    """A `CustomLesson` as it is stored."""

    title: Annotated[str, Meta(max_length=MAX_TITLE_LENGTH)]
    steps: Annotated[list[StepRecord], Meta(max_length=MAX_STEPS)]
    step_number: int = msgspec.field(name="at")
    awaited_file: AwaitedFile | None = msgspec.field(name="awaited")

    def __post_init__(self) -> None:
        if not 0 <= self.step_number <= len(self.steps):
            raise ValueError("The open step does not exist")

    @staticmethod
    def empty() -> "LessonRecord":
        """Return the record for a project that has no lesson."""
        return LessonRecord(title="", steps=[], step_number=0, awaited_file=None)


class DocumentHeader(Struct):
    """The keys that every version of the document has, including future ones."""

    format: Annotated[str, Meta(pattern=rf"\A{FORMAT}\Z")]
    version: Annotated[int, Meta(ge=1)]


class ProjectDocument(DocumentHeader):
    """A `Project` as it is stored. `files` gives the name of the file in each role."""

    files: dict[str, str]
    page: PageName
    settings: SettingValues
    rows_settings: SettingValues
    settings_by_target: dict[str, SettingValues] = msgspec.field(name="by_target")
    typed_case: dict[str, float | str] = msgspec.field(name="case")
    pins: Annotated[list[PinnedRunRecord], Meta(max_length=MAX_PINS)]
    lesson: LessonRecord = msgspec.field(default_factory=LessonRecord.empty)  # since version 3
    models: Annotated[list[SettingValues], Meta(max_length=MAX_PINS)] = []  # since version 4
    guesses: GuessesByStep | None = None  # since version 5


def project_to_document(project: Project) -> ProjectDocument:
    """Describe a project. Default values are included, since a later release may change them."""
    return ProjectDocument(
        format=FORMAT,
        version=VERSION,
        files={role: source.name for role, source in project.files.items()},
        page=project.page,
        settings=project.settings.values_of(SPECS),
        rows_settings=project.rows_settings.values_of(SCORING_SETTINGS),
        settings_by_target={
            target: settings.values_of(RESET_WHEN_CHOSEN["target"])
            for target, settings in project.settings_by_target.items()
        },
        typed_case=project.typed_case,
        pins=[_pinned_run_to_record(run) for run in project.pinned_runs],
        lesson=_lesson_to_record(project.lesson, project.settings),
        models=[model.values_of(setting_names(FinalSettings)) for model in project.pinned_models],
        guesses=_guesses_to_record(project),
    )


def project_from_document(document: ProjectDocument, contents: Mapping[str, bytes]) -> Project:
    """Rebuild a project. It gets only the files whose bytes are in `contents`, by role."""
    settings = settings_from_values(document.settings)
    roles = [role for role in FILE_ROLES if role in contents]
    if any(role not in document.files for role in roles):
        raise UserError(INVALID_PART)
    project = Project(
        files={role: Source(document.files[role], contents[role]) for role in roles},
        settings=settings,
        pinned_runs=[_pinned_run_from_record(record) for record in document.pins],
        typed_case=document.typed_case,
        rows_settings=settings_from_values(document.rows_settings),
        page=document.page,
        settings_by_target={
            target: settings_from_values(values)
            for target, values in document.settings_by_target.items()
        },
        lesson=_lesson_from_record(document.lesson, settings),
        pinned_models=[settings_from_values(values) for values in document.models],
    )
    project.guesses = _guesses_from_record(document.guesses, project)
    return project


def parse_document(data: Any) -> ProjectDocument:
    """Check parsed JSON as a project document, and raise a `UserError` if it is not one."""
    version = validate(data, DocumentHeader).version
    if version > VERSION:
        raise UserError(
            "This project file is of version {version}, from a newer logreg; this one reads up to "
            "version {supported}. Upgrade logreg to open it.",
            version=version,
            supported=VERSION,
        )
    check_is_strict_json(data)
    return validate(data, ProjectDocument)


def validate(data: Any, schema: type[Schema]) -> Schema:
    """Convert parsed JSON to an instance of `schema`, or raise a `UserError` if it does not fit."""
    try:
        return msgspec.convert(data, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UserError(INVALID_PART) from error


def check_is_strict_json(data: Any) -> None:
    """Raise a `UserError` if `data` holds NaN, infinity or text that is not valid Unicode.

    Python's parser accepts these, but they could not be saved again or sent to the browser.
    """
    try:
        json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError) as error:
        raise UserError(INVALID_PART) from error


def to_json_data(record: Struct) -> dict[str, Any]:
    """Return a record as plain dictionaries and lists, ready for `json.dumps`."""
    data: dict[str, Any] = msgspec.to_builtins(record, enc_hook=_to_base_type)
    return data


def settings_from_values(values: SettingValues) -> Settings:
    """Return stored values as `Settings`, or raise a `UserError` that names what is invalid."""
    with error_context(DAMAGED):
        if not values.keys() <= SPECS.keys():
            raise UserError("It has a setting that logreg does not know.")
        settings = Settings(**values)
        group_edits_by_line(settings.edits)  # only to check them
        return settings


def _to_base_type(value: object) -> str | float:
    """Convert a subclass of str or float, such as a NumPy scalar, which msgspec cannot write."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float):
        return float(value)
    raise NotImplementedError(f"Cannot store a {type(value).__name__}")


def _pinned_run_to_record(run: PinnedRun) -> PinnedRunRecord:
    """Return a pinned run in the form in which it is stored."""
    return PinnedRunRecord(
        settings=run.settings.values_of(PINNED_RUN_SETTINGS),
        resolved_settings=run.resolved_settings.values_of(PINNED_RUN_SETTINGS),
        ending=run.ending,
        test_score=run.test_score,
        iterations=run.iterations.tolist(),
        costs=run.costs.tolist(),
    )


def _pinned_run_from_record(record: PinnedRunRecord) -> PinnedRun:
    """Rebuild a pinned run from its stored form."""
    return PinnedRun(
        settings=settings_from_values(record.settings),
        resolved_settings=settings_from_values(record.resolved_settings),
        ending=record.ending,
        test_score=record.test_score,
        iterations=np.array(record.iterations, np.int64),
        costs=np.array(record.costs, np.float64),
    )


def _guesses_to_record(project: Project) -> GuessesByStep:
    """Return a project's guesses by step. Steps that share a record are listed only once."""
    unlisted = dict(project.guesses)
    record = {}
    for number, settings in enumerate(project.settings_by_step):
        key = settings.subset(ColumnSettings)
        if key in unlisted:
            record[str(number)] = unlisted.pop(key)
    return record


def _guesses_from_record(
    record: GuessesByStep | None, project: Project
) -> dict[ColumnSettings, Guesses | None]:
    """Return stored guesses by the settings that they were made under."""
    keys = [settings.subset(ColumnSettings) for settings in project.settings_by_step]
    if record is None:
        return dict.fromkeys(keys)
    return {key: record[str(number)] for number, key in enumerate(keys) if str(number) in record}


def _lesson_to_record(lesson: CustomLesson, project_settings: Settings) -> LessonRecord:
    """Return a lesson in its stored form, where each step has only the settings that it changes."""
    records = []
    previous = settings_for_step(project_settings) if lesson.steps else project_settings
    for step in lesson.steps:
        changes = step.settings.differences_from(previous)
        records.append(StepRecord(changes, page=step.page, text=step.text, answer=step.answer))
        previous = step.settings
    return LessonRecord(lesson.title, records, lesson.step_number, lesson.awaited_file)


def _lesson_from_record(record: LessonRecord, project_settings: Settings) -> CustomLesson:
    """Rebuild a lesson, by applying each step's changes to the settings of the step before."""
    steps = []
    settings = project_settings
    for step in record.steps:
        values = settings.values_of(SPECS) | step.settings
        settings = settings_for_step(settings_from_values(values))
        steps.append(CustomStep(settings, page=step.page, text=step.text, answer=step.answer))
    lesson = CustomLesson(record.title, tuple(steps), record.step_number)
    if record.awaited_file and record.awaited_file.digest_prefix:
        return replace(lesson, awaited_file=record.awaited_file)
    return lesson
