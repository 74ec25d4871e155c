"""All that the dashboard keeps for one visitor, and the ways in which it changes."""

from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from logreg.errors import UserError
from logreg.launcher import dashboard_limits
from logreg.lessons import LESSONS
from logreg.links import read_link
from logreg.model.file import SavedModel
from logreg.samples import Sample, find_samples
from logreg.settings import DEFAULTS, SPECS, Settings
from logreg.source import Source
from logreg.ui import departures
from logreg.ui.cache import Cache
from logreg.views.comparisons import Pin

MOST_FILES_REMEMBERED = 20
# A change to the first makes a choice for the others meaningless.
RESETS = {
    "target": ("task", "positive", "threshold", "trials"),
    "features": ("excluded",),
    "trials": ("task", "positive"),
    "task": ("positive",),
    "solver": ("learning_rate",),
    "sheet": ("header_row",),
    "threshold": ("threshold_rule",),
}


@dataclass(eq=False)
class Visitor:
    samples: dict[str, Sample]
    settings: Settings
    cache: Cache
    sample: str | None = None  # None while an upload is in use, or awaited
    source: Source | None = None
    test_source: Source | None = None  # a second file, with the test rows
    # The newest, and until that one has been read, the last that could be.
    uploads: list[Source] = field(default_factory=list)
    suggested: dict[str, Any] = field(
        default_factory=dict
    )  # by a sample or lesson, not by the user
    by_file: dict[str, Settings] = field(default_factory=dict)  # as each upload was left
    messages: list[str] = field(default_factory=list)  # shown until the next change
    pins: list[Pin] = field(default_factory=list)
    loaded_model: SavedModel | None = None
    new_rows: Source | None = None
    new_rows_reading: Settings = field(default_factory=Settings)
    on_screen: Settings | None = None  # what the Train page last showed of this file
    request: dict[str, Any] = field(default_factory=dict)  # the browser's last; see live.py

    def update(self, **changes: Any) -> None:
        self.messages = []
        moved = [name for name, value in changes.items() if value != getattr(self.settings, name)]
        resets = {other: DEFAULTS[other] for name in moved for other in RESETS.get(name, ())}
        try:
            self.settings = replace(self.settings, **resets | changes)
        except UserError as error:
            self.messages.append(str(error))

    def open_sample(self, name: str, **changes: Any) -> None:
        self._switch(self.samples[name].load())
        self.sample, self.settings = name, replace(self.samples[name].settings, **changes)
        self.suggested = self.settings.differences(Settings())

    def open_lesson(self, name: str) -> None:
        lesson = LESSONS[name]
        first = next(iter(lesson.variants.values()))
        self.open_sample(lesson.sample, lesson=name, **lesson.settings | first)

    def try_variant(self, changes: dict[str, Any]) -> None:
        self.update(**changes)
        self.suggested |= changes

    def open_upload(self, source: Source) -> None:
        """A new file keeps the user's own settings, except those that were about the last file."""
        if source not in self.uploads:
            self.uploads = [source, *(e for e in self.uploads[-1:] if e.digest != source.digest)]
        unwanted = {n for n, value in self.suggested.items() if getattr(self.settings, n) == value}
        if (
            self.source is not None
        ):  # a threshold suits one outcome, unless a link has just brought it
            unwanted |= {name for name, spec in SPECS.items() if spec.stage == "threshold"}
        if not self.settings.l2:  # a 0 that was typed is no decision about a file that needs more
            unwanted.add("l2")
        fresh = replace(self.settings.for_new_file(), **{name: DEFAULTS[name] for name in unwanted})
        self._switch(source)
        self.settings = self.by_file.get(source.digest, fresh)
        self.sample, self.suggested = None, {}

    def use_test_file(self, source: Source | None) -> None:
        """Pinned runs were judged on other rows."""
        self.test_source, self.messages, self.pins, self.on_screen = source, [], [], None

    def forget(self) -> None:
        self.cache.clear()
        self.source = self.test_source = self.new_rows = self.loaded_model = None
        self.sample, self.uploads, self.pins, self.by_file = None, [], [], {}

    def _switch(self, source: Source) -> None:
        self.messages = []
        if self.source is not None and self.sample is None:
            self.by_file[self.source.digest] = self.settings
            self.by_file = dict(list(self.by_file.items())[-MOST_FILES_REMEMBERED:])
        if self.source is None or self.source.digest != source.digest:
            self.cache.clear()
            self.use_test_file(None)
        self.source = source


def visitor() -> Visitor:
    """The current one. A new visitor starts from the link that they came by."""
    if "visitor" not in st.session_state:
        samples = find_samples()
        link = read_link({name: st.query_params.get_all(name) for name in st.query_params}, samples)
        new = Visitor(samples, link.settings, Cache(dashboard_limits().cache_bytes))
        if link.sample is not None:
            new.open_sample(link.sample)
        new.settings, new.messages = link.settings, list(link.notes)
        departures.watch(new.forget)
        st.session_state.visitor = new
    found: Visitor = st.session_state.visitor
    return found
