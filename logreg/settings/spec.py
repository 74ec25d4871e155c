"""`SettingSpec` declares the properties of one setting, and `check_value` enforces its range."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, TypeVar

from logreg.common.errors import UserError, error_context
from logreg.common.notes import Note
from logreg.common.number_input import parse_number_list

Pairs = tuple[tuple[str, str], ...]
Triples = tuple[tuple[str, str, str], ...]

MAX_LIST_LENGTH = 20_000
MAX_WEIGHT_SIZE = 1e100
# A positive lower bound below this stands for "anything above 0".
NEGLIGIBLE_BOUND = 1e-9


class Sidebar(Enum):
    """The parts of the sidebar that make a setting's control automatically."""

    MAIN = auto()
    MORE = auto()  # inside the "More settings" expander


@dataclass(frozen=True)
class SettingsGroup:
    """The settings that one stage uses. A value of None means "work it out from the data".

    A stage is given only its own group, so its cached result outlasts changes to other settings.
    """

    def subset(self, group: "type[Group]") -> "Group":
        """Return the values of the settings in `group`, as an instance of that class."""
        return group(**{name: getattr(self, name) for name in group.__dataclass_fields__})


Group = TypeVar("Group", bound=SettingsGroup)


@dataclass(frozen=True, kw_only=True)
class SettingSpec:
    """The properties of one setting.

    Only the first three are required. Each of the others has a default that suits an ordinary
    setting, and that is safe if it is forgotten.
    """

    label: str
    help: str
    # True if the value makes sense for one file only, such as the name of a column. Such a value
    # may be private, so it is left out of the URL while an uploaded file is open.
    is_about_file: bool

    # The values that it accepts.

    # One of str, bool, int, float or tuple. A tuple holds numbers, and is typed as "1,2,3".
    type: type = str
    # The inclusive range, which an int or a float must have.
    low: float | None = None
    high: float | None = None
    # The label of each allowed value. In a list of pairs, this restricts the second part.
    choices: Mapping[str, str] | None = None
    # 0 for one value, 1 for a list of strings, and 2 or 3 for a list of pairs or triples.
    arity: int = 0

    # Its control and its command-line option.

    # Where the sidebar shows its control. With None, a page calls `controls.control(name)`.
    sidebar: Sidebar | None = None
    # Controls are in increasing order of this within their part of the sidebar.
    sidebar_position: int = 100
    # How much the + and - buttons of a number's control change it.
    increment: float | None = None
    # True if Train has a live slider for it, which replaces its sidebar control on that page.
    has_train_slider: bool = False
    # True if its control is on the Data page, so that messages about it can point there.
    is_on_data_page: bool = False
    # The command-line option, if that is not the setting's name.
    option: str | None = None
    # What `--help` calls the parts of each item of a list. In `ReadSettings`, having parts also
    # marks a setting as one that chooses the format of single columns.
    parts: tuple[str, ...] = ()

    # What it resets. Each entry is the name of a setting, or a whole group.

    # The settings that go back to their defaults whenever the user chooses a value for this one.
    resets: "tuple[str | GroupClass, ...]" = ()
    # The same, but only if the value differs from the current one.
    resets_if_changed: "tuple[str | GroupClass, ...]" = ()
    # True if a change replaces the table's rows, which resets everything that was done by hand.
    is_row_source: bool = False
    # True if it records what the user did by hand on Train's chart.
    is_set_by_hand: bool = False
    # True if it is about the weights that the run starts from. A change of the terms resets it.
    is_about_start: bool = False

    # Where its value goes.

    # True if it is how someone likes to work, and so follows them from file to file.
    is_preference: bool = False
    # False if its value can be too long for a URL.
    fits_in_url: bool = True
    # True for a switch that hides help during homework. It applies to every step of a lesson.
    is_for_homework: bool = False
    # True if pinned models are compared on the current value, and do not store their own.
    is_shared_by_models: bool = False

    # How Train is redrawn after a change.

    # True if only the run or the points change, so that the charts can be sent ahead of the page.
    affects_only_run: bool = False
    # True if charts stay zoomed in.
    keeps_zoom: bool = False

    # For settings that name columns.

    # True if it names the column that gives each row a role, such as its weight.
    is_row_role: bool = False
    # The kind that it gives to the columns that it lists: "category", "number" or "date".
    column_kind: str | None = None
    # True if each item starts with a column's name, and can describe a column made by a formula.
    describes_new_column: bool = False
    # True if each item starts with a feature's name, and says how to fit or show that feature.
    is_per_feature: bool = False

    def __post_init__(self) -> None:
        is_number = self.type in (int, float)
        if is_number != (self.low is not None and self.high is not None):
            raise TypeError(f"{self.label}: give type=int or type=float together with low and high")
        has_automatic_control = is_number or self.type is bool or self.choices
        if self.sidebar and (self.arity or not has_automatic_control):
            raise TypeError(f"{self.label}: the sidebar shows only numbers, switches and choices")


GroupClass = type[SettingsGroup]


def setting(*, default: Any, **properties: Any) -> Any:
    """Declare a field of a `SettingsGroup`. The `properties` are the fields of `SettingSpec`."""
    spec = SettingSpec(**properties)
    if isinstance(default, bool) and spec.type is not bool:
        raise TypeError(f"{spec.label}: a switch needs type=bool")
    return field(default=default, metadata={"spec": spec})


def check_value(spec: SettingSpec, value: Any) -> Any:
    """Return `value` in its canonical hashable form, or raise a `UserError` if it is invalid."""
    if spec.arity:
        return _check_list(spec, value)
    if spec.type is tuple:
        return _check_number_list(spec, value)
    if spec.low is not None and spec.high is not None:
        is_in_range = isinstance(value, int | float) and spec.low <= value <= spec.high
        if not is_in_range or (spec.type is int and value != int(value)):
            raise UserError(describe_allowed_numbers(spec))
        return spec.type(value)
    if not isinstance(value, spec.type):
        raise UserError("{label} cannot be “{value}”.", label=spec.label, value=value)
    if spec.choices:
        _check_choice(spec.label, value, spec.choices)
    return value


def describe_allowed_numbers(spec: SettingSpec) -> Note:
    """Return the sentence that gives the range of a numeric setting."""
    if spec.type is int:
        template = "{label} must be a whole number from {low:g} to {high:,.13g}."
    elif spec.low and spec.low < NEGLIGIBLE_BOUND:
        template = "{label} must be a number above 0, up to {high:,.13g}."
    else:
        template = "{label} must be a number from {low:g} to {high:,.13g}."
    return Note(template, label=spec.label, low=spec.low, high=spec.high)


def _check_choice(label: str, value: Any, choices: Mapping[str, str]) -> None:
    """Raise a `UserError` unless `value` is one of the keys of `choices`."""
    if value not in choices:
        raise UserError(
            "{label} must be one of: {choices}.", label=label, choices=", ".join(choices)
        )


def _check_list(spec: SettingSpec, value: Any) -> tuple[Any, ...]:
    """Return a valid list of strings, pairs or triples as a tuple, without repeated items."""
    if not isinstance(value, list | tuple) or len(value) > MAX_LIST_LENGTH:
        raise UserError(
            "{label} must be a list, of {limit:,} items at most.",
            label=spec.label,
            limit=MAX_LIST_LENGTH,
        )
    items = [tuple(item) if isinstance(item, list) else item for item in value]
    if not all(_is_valid_item(item, spec.arity) for item in items):
        template_by_arity = {
            1: "{label} must list names.",
            2: "{label} must list pairs.",
            3: "{label} must list triples.",
        }
        raise UserError(template_by_arity[spec.arity], label=spec.label)
    if spec.choices:
        for item in items:
            _check_choice(spec.label, item[1], spec.choices)
    return tuple(dict.fromkeys(items))


def _is_valid_item(item: Any, arity: int) -> bool:
    """Return whether `item` is a string (for arity 1), or else a tuple of `arity` strings."""
    if arity == 1:
        return isinstance(item, str)
    has_right_length = isinstance(item, tuple) and len(item) == arity
    return has_right_length and all(isinstance(part, str) for part in item)


def _check_number_list(spec: SettingSpec, value: Any) -> tuple[float, ...]:
    """Return a valid list of numbers, or a text such as "1,2,3", as a tuple of floats."""
    numbers = value
    if isinstance(value, str):
        with error_context(Note("{label} cannot be used.", label=spec.label)):
            numbers = parse_number_list(value)
    is_list = isinstance(numbers, list | tuple) and 0 < len(numbers) <= MAX_LIST_LENGTH
    if not is_list or not all(
        isinstance(number, int | float) and abs(number) <= MAX_WEIGHT_SIZE for number in numbers
    ):
        raise UserError(
            "{label} must list numbers, each of size {size:g} at most, and no more than {limit:,}.",
            label=spec.label,
            size=MAX_WEIGHT_SIZE,
            limit=MAX_LIST_LENGTH,
        )
    return tuple(map(float, numbers))
