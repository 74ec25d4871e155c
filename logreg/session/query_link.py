"""Writes settings as the query of a URL, such as ?sample=exams&degree=2, and reads them back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from logreg.common.errors import UserError
from logreg.common.notes import Note
from logreg.reading.labels import number_label
from logreg.session.lessons import LESSONS, lesson_step_settings
from logreg.session.samples import UNKNOWN_SAMPLE, Sample
from logreg.settings import DEFAULTS, SPECS, Settings
from logreg.settings.spec import SettingSpec

# The values of each parameter of a URL.
Query = dict[str, list[str]]

# The parameters that are not settings.
SAMPLE_PARAMETER = "sample"  # the name of the sample to open
UPLOAD_PARAMETER = "upload"  # the settings are for the user's own file
SHARED_PARAMETER = "shared"  # the URL's fragment holds a project: see shared_link.py
STEP_PARAMETER = "step"  # the step at which to open that project's lesson
IFRAME_PARAMETER = "frame"  # show only Train, for embedding in another page

BOOLEAN_BY_TEXT = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class QueryLink:
    """What a URL's query asks for, with notes on any parts of it that could not be used.

    `sample` is None if the link is for the user's own file.
    """

    sample: str | None
    settings: Settings
    notes: tuple[Note, ...]


def write_query(sample: str | None, settings: Settings, samples: Mapping[str, Sample]) -> Query:
    """Return a query with the settings that differ from those that the sample opens with.

    If `sample` is None, the query is for an upload, and reveals nothing about that file.
    """
    if sample is None:
        query = {UPLOAD_PARAMETER: ["1"]}
        changes = settings.without_file_details().differences_from(Settings())
    else:
        query = {SAMPLE_PARAMETER: [sample]}
        changes = settings.differences_from(samples[sample].settings)
    for name, value in changes.items():
        if SPECS[name].fits_in_url:
            query[name] = _format_value(value) or [""]
    return query


def read_query(query: Mapping[str, Sequence[str]], samples: Mapping[str, Sample]) -> QueryLink:
    """Return what a URL's query asks for. An invalid value is skipped, with a note."""
    first_sample = next(iter(samples))
    lesson = _lesson_to_start(query)
    if SAMPLE_PARAMETER in query:
        sample = query[SAMPLE_PARAMETER][-1]
    else:
        sample = LESSONS[lesson].sample if lesson else first_sample
    if sample not in samples:
        return QueryLink(first_sample, samples[first_sample].settings, (UNKNOWN_SAMPLE,))

    is_for_upload = UPLOAD_PARAMETER in query
    settings = Settings() if is_for_upload else samples[sample].settings
    if lesson:
        settings = lesson_step_settings(lesson, 1, settings)
    notes = []
    for name, texts in query.items():
        if name in SPECS and SPECS[name].fits_in_url:
            try:
                settings = replace(settings, **{name: _parse_setting(name, texts)})
            except UserError as error:
                template = "A value in the link was replaced by the default. {reason}"
                notes.append(Note(template, reason=error.message))
    return QueryLink(None if is_for_upload else sample, settings, tuple(notes))


def _lesson_to_start(query: Mapping[str, Sequence[str]]) -> str | None:
    """Return the built-in lesson that the query names, if it names no sample or upload as well."""
    if "lesson" not in query or SAMPLE_PARAMETER in query or UPLOAD_PARAMETER in query:
        return None
    name = query["lesson"][-1]
    return name if name in LESSONS else None


def _format_value(value: Any) -> list[str]:
    """Return a setting's value as the texts of a URL parameter. Pairs are flattened."""
    if isinstance(value, tuple) and value and isinstance(value[0], float):
        return [",".join(map(number_label, value))]
    if isinstance(value, tuple):
        return [text for item in value for text in _format_value(item)]
    if isinstance(value, bool | int | float):
        return [number_label(value)]
    return [] if value is None else [value]


def _parse_setting(name: str, texts: Sequence[str]) -> Any:
    """Return the unchecked value that the texts of a URL parameter give to the named setting."""
    spec = SPECS[name]
    if not spec.arity:
        return _parse_single_value(spec, texts[-1]) if texts[-1] else DEFAULTS[name]
    items = [text for text in texts if text]
    if spec.arity == 1:
        return items
    return [items[start : start + spec.arity] for start in range(0, len(items), spec.arity)]


def _parse_single_value(spec: SettingSpec, text: str) -> Any:
    """Convert `text` to the setting's type. If that fails, return it for `Settings` to reject."""
    if spec.type is bool:
        return BOOLEAN_BY_TEXT.get(text.lower(), text)
    if spec.type in (str, tuple):
        return text
    try:
        return float(text)
    except ValueError:
        return text
