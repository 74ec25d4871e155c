"""Settings to the query of a URL, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from logreg.common.errors import UserError
from logreg.reading.labels import number_label
from logreg.session.lessons import LESSONS, lesson_step_settings
from logreg.session.samples import Sample
from logreg.settings import DEFAULTS, SPECS, Settings
from logreg.settings.spec import SettingSpec

Query = dict[str, list[str]]
SAMPLE_PARAMETER, UPLOAD_PARAMETER = "sample", "upload"
SHARED_PARAMETER, STEP_PARAMETER = (
    "shared",
    "step",
)  # a fragment holds the rest of the link; the step of its lesson
IFRAME_PARAMETER = "frame"  # Train stands alone


@dataclass(frozen=True)
class QueryLink:
    sample: str | None  # None asks for the visitor's own file
    settings: Settings
    notes: tuple[str, ...]


def write_query(sample: str | None, settings: Settings, samples: Mapping[str, Sample]) -> Query:
    """Only what differs from how the sample opens. For an upload, nothing about its contents.

    Edits would make an address too long for a server to take.
    """
    if sample is None:
        query, changes = (
            {UPLOAD_PARAMETER: ["1"]},
            settings.without_file_details().differences_from(Settings()),
        )
    else:
        query, changes = (
            {SAMPLE_PARAMETER: [sample]},
            settings.differences_from(samples[sample].settings),
        )
    changes.pop("edits", None)
    return query | {name: _spelled(value) or [""] for name, value in changes.items()}


def read_query(query: Mapping[str, Sequence[str]], samples: Mapping[str, Sample]) -> QueryLink:
    notes = []
    # A lesson's name alone opens it at its start.
    lesson = (
        query["lesson"][-1]
        if query.keys() & {"lesson", SAMPLE_PARAMETER, UPLOAD_PARAMETER} == {"lesson"}
        else ""
    )
    usual = LESSONS[lesson].sample if lesson in LESSONS else next(iter(samples))
    sample = query[SAMPLE_PARAMETER][-1] if SAMPLE_PARAMETER in query else usual
    if sample not in samples:
        notes.append("The link names a sample that this server does not have.")
        sample, query = next(iter(samples)), {}
    settings = Settings() if UPLOAD_PARAMETER in query else samples[sample].settings
    if lesson in LESSONS and query:
        settings = lesson_step_settings(lesson, 1, settings)
    for name, texts in query.items():
        if name in SPECS and name != "edits":
            try:
                settings = replace(settings, **{name: _parsed(name, texts)})
            except UserError as error:
                notes.append(f"A value in the link was replaced by the default. {error}")
    return QueryLink(None if UPLOAD_PARAMETER in query else sample, settings, tuple(notes))


def _spelled(value: Any) -> list[str]:
    if isinstance(value, tuple) and value and isinstance(value[0], float):
        return [",".join(map(number_label, value))]
    if isinstance(value, tuple):  # pairs are written one name after the other
        return [text for item in value for text in _spelled(item)]
    if isinstance(value, bool | int | float):
        return [number_label(value)]
    return [] if value is None else [value]


def _parsed(name: str, texts: Sequence[str]) -> Any:
    spec = SPECS[name]
    if spec.arity:
        items = [text for text in texts if text]
        groups = [items[at : at + spec.arity] for at in range(0, len(items), spec.arity)]
        return items if spec.arity == 1 else groups
    return _value(spec, texts[-1]) if texts[-1] else DEFAULTS[name]


def _value(spec: SettingSpec, text: str) -> Any:
    """Text that is not of the setting's type is left for `Settings` to refuse."""
    if spec.type is bool:
        return {"1": True, "true": True, "0": False, "false": False}.get(text.lower(), text)
    try:
        return text if spec.type in (str, tuple) else float(text)
    except ValueError:
        return text
