"""Every choice that a user can make, with its range, its control and what it resets.

Each setting is declared once, as a field of the group for the stage that uses it:

    table.py      ShapeSettings, ReadSettings, FormulaSettings
    model.py      ColumnSettings, TermSettings, PenaltySettings, FinalSettings
    training.py   SplitSettings, RunSettings
    threshold.py  ThresholdSettings
    view.py       ViewSettings

`Settings` combines all the groups. Validation, sidebar controls, URL parameters, command-line
options, project files and undo are all derived from the declarations. So to add a setting with a
control, add one field to a group, and read it in the stage that is given that group:

    patience: int = setting(
        default=10,
        label="Patience",
        help="How many iterations to wait for an improvement.",
        is_about_file=False,
        type=int,
        low=1,
        high=1000,
        sidebar=Sidebar.MORE,
    )

`SettingSpec`, in spec.py, lists the other properties that a setting can have.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from logreg.common.notes import Note
from logreg.settings.model import ColumnSettings, FinalSettings, PenaltySettings, TermSettings
from logreg.settings.spec import (
    GroupClass,
    Pairs,
    SettingsGroup,
    SettingSpec,
    Sidebar,
    Triples,
    check_value,
    setting,
)
from logreg.settings.table import (
    COLUMN_FORMAT_SETTINGS,
    DECIMAL_MARKS,
    FormulaSettings,
    ReadSettings,
    ShapeSettings,
    column_of_item,
)
from logreg.settings.threshold import ThresholdSettings
from logreg.settings.training import RunSettings, SplitSettings
from logreg.settings.view import ViewSettings

__all__ = [
    "COLUMN_FORMAT_SETTINGS",
    "DECIMAL_MARKS",
    "ColumnSettings",
    "FinalSettings",
    "FormulaSettings",
    "Pairs",
    "PenaltySettings",
    "ReadSettings",
    "RunSettings",
    "Settings",
    "SettingsGroup",
    "ShapeSettings",
    "Sidebar",
    "SplitSettings",
    "TermSettings",
    "ThresholdSettings",
    "Triples",
    "ViewSettings",
    "column_of_item",
]


@dataclass(frozen=True)
class Settings(ViewSettings, ThresholdSettings, RunSettings, FinalSettings, ShapeSettings):
    """A value for every setting. Creating one raises a `UserError` if any value is invalid."""

    folds: int = setting(
        default=5,
        label="Folds",
        help="The number of parts that cross-validation cuts the rows into.",
        is_about_file=False,
        type=int,
        low=2,
        high=20,
        is_preference=True,
    )
    by_hand: bool = setting(
        default=False,
        label="By hand",
        help="The run stays at its start, whatever the iterations.",
        is_about_file=True,
        type=bool,
        is_set_by_hand=True,
        is_about_start=True,
        affects_only_run=True,
        keeps_zoom=True,
    )
    edits: Triples = setting(
        default=(),
        label="Edits",
        help="Points added, moved or erased by hand: see data/edits.py.",
        is_about_file=True,
        arity=3,
        resets_if_changed=("by_hand",),
        is_set_by_hand=True,
        fits_in_url=False,
        affects_only_run=True,
        keeps_zoom=True,
    )

    def __post_init__(self) -> None:
        for name, spec in SPECS.items():
            value = getattr(self, name)
            if value is not None or DEFAULTS[name] is not None:
                object.__setattr__(self, name, check_value(spec, value))

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy with these changes, and with the choices that they outdate reset."""
        outdated: set[str] = set()
        for name in changes.keys() & SPECS.keys():
            outdated.update(RESET_WHEN_CHOSEN[name])
            if changes[name] != getattr(self, name):
                outdated.update(RESET_WHEN_CHANGED[name])
        if self.hide_auto:  # a reset would reveal the automatic rate
            outdated.discard("learning_rate")
        defaults = {name: DEFAULTS[name] for name in outdated}
        return replace(self, **(defaults | changes))

    def with_defaults_for(self, names: Iterable[str]) -> Self:
        """Return a copy in which the named settings have their default values."""
        return replace(self, **{name: DEFAULTS[name] for name in names})

    def without_file_details(self) -> Self:
        """Return a copy that reveals nothing about the file, such as the names of its columns."""
        return self.with_defaults_for(FILE_SETTINGS)

    def without_edits(self) -> Self:
        """Return a copy without the points that were added, moved or erased by hand."""
        return replace(self, edits=())

    def values_of(self, names: Iterable[str]) -> dict[str, Any]:
        """Return the values of the named settings, by name."""
        return {name: getattr(self, name) for name in names}

    def differences_from(self, other: "Settings") -> dict[str, Any]:
        """Return, by name, those of these values that differ from the values in `other`."""
        return self.values_of(name for name in SPECS if getattr(self, name) != getattr(other, name))


SPECS: dict[str, SettingSpec] = {field.name: field.metadata["spec"] for field in fields(Settings)}
DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Settings)}


def setting_names(*groups_or_names: GroupClass | str) -> tuple[str, ...]:
    """Return the names of the settings in these groups, and any single names, each once."""
    names: list[str] = []
    for entry in groups_or_names:
        if not isinstance(entry, str):
            names.extend(entry.__dataclass_fields__)
        elif entry in SPECS:
            names.append(entry)
        else:
            raise ValueError(f"There is no setting called {entry!r}")
    return tuple(dict.fromkeys(names))


def option_name(name: str) -> str:
    """Return the command-line option, without its "--", for a setting or for "test_file"."""
    option = SPECS[name].option if name in SPECS else None
    return (option or name).replace("_", "-")


def format_with_options(note: Note) -> str:
    """Return a note's text for a terminal, followed by the options that it refers to."""
    options = ", ".join(f"--{option_name(name)}" for name in note.controls)
    return f"{note} ({options})" if options else str(note)


def _names_where(has_property: Callable[[SettingSpec], bool]) -> tuple[str, ...]:
    """Return the names of the settings that have a property, in order of declaration."""
    return tuple(name for name, spec in SPECS.items() if has_property(spec))


# Everything below is derived from the declarations. `SettingSpec` explains each property.
BY_HAND_SETTINGS = _names_where(lambda spec: spec.is_set_by_hand)
FILE_SETTINGS = _names_where(lambda spec: spec.is_about_file)
HOMEWORK_SETTINGS = _names_where(lambda spec: spec.is_for_homework)
KEEP_ZOOM_SETTINGS = _names_where(lambda spec: spec.keeps_zoom)
NEW_COLUMN_SETTINGS = _names_where(lambda spec: spec.describes_new_column)
PER_FEATURE_SETTINGS = _names_where(lambda spec: spec.is_per_feature)
PREFERENCES = _names_where(lambda spec: spec.is_preference)
ROW_ROLES = _names_where(lambda spec: spec.is_row_role)
ROW_SOURCE_SETTINGS = _names_where(lambda spec: spec.is_row_source)
RUN_ONLY_SETTINGS = _names_where(lambda spec: spec.affects_only_run)
SHARED_MODEL_SETTINGS = _names_where(lambda spec: spec.is_shared_by_models)
START_SETTINGS = _names_where(lambda spec: spec.is_about_start)
DATA_PAGE_SETTINGS = setting_names(ReadSettings, *_names_where(lambda spec: spec.is_on_data_page))
SETTING_BY_COLUMN_KIND = {
    spec.column_kind: name for name, spec in SPECS.items() if spec.column_kind is not None
}
# The choices for a whole file that are guessed unless the user makes them.
GUESSED_FILE_SETTINGS = tuple(
    name for name in setting_names(ReadSettings) if DEFAULTS[name] is None
)
# How rows to predict are read. The model has already fixed the kind of each column.
SCORING_SETTINGS = tuple(
    name for name in setting_names(ReadSettings) if SPECS[name].column_kind is None
)
# What a pinned final fit stores.
PINNED_MODEL_SETTINGS = tuple(
    name for name in setting_names(FinalSettings) if name not in SHARED_MODEL_SETTINGS
)
# What a pinned run stores, in the order in which pinned runs are compared: the edits to the data
# come before whether the weights were set by hand.
PINNED_RUN_SETTINGS = setting_names(
    ShapeSettings, PenaltySettings, RunSettings, ThresholdSettings, *reversed(BY_HAND_SETTINGS)
)


def _reset_when_changed(name: str) -> tuple[str, ...]:
    """Return the settings that lose their meaning when the value of the named setting changes."""
    outdated = list(SPECS[name].resets_if_changed)
    if SPECS[name].is_row_source:  # edits name rows by line number
        outdated += BY_HAND_SETTINGS
    if name in setting_names(TermSettings):  # starting weights belong to one set of terms
        outdated += START_SETTINGS
    return setting_names(*outdated)


RESET_WHEN_CHOSEN = {name: setting_names(*spec.resets) for name, spec in SPECS.items()}
RESET_WHEN_CHANGED = {name: _reset_when_changed(name) for name in SPECS}
