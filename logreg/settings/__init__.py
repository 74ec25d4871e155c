"""Every choice a user can make. Controls, links, options and model files derive from this table."""

# ruff: noqa: RUF009

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar

from logreg.common.formatting import controls_of
from logreg.fitting.families import FAMILIES
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings.spec import SettingSpec, check_value

R = TypeVar("R", bound="SettingsGroup")
Pairs = tuple[tuple[str, str], ...]
Triples = tuple[tuple[str, str, str], ...]


def _setting(default: Any, label: str, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"spec": SettingSpec(label, help, **details)})


def _file_setting(default: Any, label: str, help: str, **details: Any) -> Any:
    return _setting(default, label, help, about_file=True, **details)


def _column_setting(label: str, help: str, *more: str, **details: Any) -> Any:
    """How single columns are read."""
    parts = ("COLUMN", *more)
    return _file_setting((), label, help, arity=len(parts), parts=parts, **details)


DECIMAL_MARKS = {".": "Point (1.5)", ",": "Comma (1,5)"}


@dataclass(frozen=True)
class SettingsGroup:
    """The settings that one stage uses. None means "work it out from the data"."""

    def subset(self, kind: type[R]) -> R:
        return kind(**{name: getattr(self, name) for name in kind.__dataclass_fields__})


# fmt: off
@dataclass(frozen=True)
class ShapeSettings(SettingsGroup):
    """For "Draw your own", which has no file."""

    shape: str = _file_setting(
        "empty", "Start from", "An empty plane, or made-up points to change by hand.",
        choices={
            "empty": "Empty, for two classes", "empty_line": "Empty, for a line", "blobs": "Blobs",
            "xor": "XOR", "moons": "Moons", "rings": "Rings", "spiral": "Spiral",
            "line": "A noisy line", "curve": "A noisy curve",
        })
    size: int = _file_setting(
        150, "Size", "The number of points.", type=int, low=10, high=1000)
    noise: float = _file_setting(
        0.3, "Noise", "How far the points stray from the shape.", type=float, low=0, high=1)
    balance: float = _file_setting(
        0.5, "Balance", "The share of points in class 1.", type=float, low=0.02, high=0.98)


@dataclass(frozen=True)
class ReadSettings(SettingsGroup):
    encoding: str | None = _file_setting(
        None, "Encoding", "How the file's bytes become letters, such as utf-8 or cp1252.")
    separator: str | None = _file_setting(
        None, "Separator", "The character between cells.")
    header_row: int | None = _file_setting(
        None, "Header row", "The line that names the columns, or 0 if none does.",
        type=int, low=0, high=10_000)
    decimal: str | None = _file_setting(
        None, "Decimal mark", "Whether one and a half is written 1.5 or 1,5.",
        choices=DECIMAL_MARKS)
    sheet: str | None = _file_setting(
        None, "Sheet", "The sheet of a workbook that holds the table.")
    missing: tuple[str, ...] = _file_setting(
        (), "Missing markers", "Further values that mean “missing”, such as -999.", arity=1)
    not_missing: tuple[str, ...] = _file_setting(
        (), "Not missing",
        "Usual markers that are real values in this file, such as NA for Namibia.", arity=1)
    categorical: tuple[str, ...] = _column_setting(
        "Categories", "A column whose values are codes, not amounts.")
    numeric: tuple[str, ...] = _column_setting(
        "Numbers", "A column whose values are amounts, whatever they look like.")
    dates: tuple[str, ...] = _column_setting(
        "Dates", "A column whose values are dates, such as 20240229.", option="date")
    decimals: Pairs = _column_setting(
        "Decimal mark", "The decimal mark of one column.", "MARK",
        choices=DECIMAL_MARKS, option="decimal-in")
    units: Pairs = _column_setting(
        "Unit",
        "A column's unit, such as kg, or none. With “fraction”, a percentage is divided by 100.",
        "UNIT", option="unit")
    date_orders: Pairs = _column_setting(
        "Date order", "Which comes first in a column's dates: day or month.", "ORDER",
        choices={"day": "Day first", "month": "Month first"}, option="date-order")
    missing_in: Pairs = _column_setting(
        "Missing markers", "A value that means “missing” in one column, such as 0.", "VALUE")
    not_missing_in: Pairs = _column_setting(
        "Not missing", "A marker or a code that is a real value in one column.", "VALUE")
    spellings: Triples = _column_setting(
        "Spellings", "What a cell is read as: another level, itself, or a number.", "CELL", "VALUE",
        option="read-as")

    @property
    def columns_with_choices(self) -> list[str]:
        """The columns whose reading has been chosen."""
        return [column_of_item(i) for n in COLUMN_FORMAT_SETTINGS for i in getattr(self, n)]


@dataclass(frozen=True)
class FormulaSettings(ReadSettings):
    derive: Pairs = _file_setting(
        (), "New columns", "A new column's name, and its formula, such as “log(income)”.",
        arity=2, parts=("NAME", "FORMULA"))
    where: str | None = _file_setting(
        None, "Filter", "A formula that keeps the rows for which it is true, such as “age >= 18”.")


@dataclass(frozen=True)
class ColumnSettings(FormulaSettings):
    target: str | None = _file_setting(None, "Target", "The column to predict.")
    task: str | None = _file_setting(
        None, "Task", "Whether the target is two classes, several classes or a number.",
        choices={name: name.title() for name in FAMILIES})
    positive: str | None = _file_setting(
        None, "Positive class",
        "The class whose probability is predicted, against all the others.")
    features: tuple[str, ...] | None = _file_setting(
        None, "Features",
        "The columns to predict from. Leave out whatever is not known at prediction time.",
        arity=1, option="feature")
    excluded: tuple[str, ...] = _file_setting(
        (), "Left out", "A column to leave out of the features.",
        arity=1, option="without")
    count: str | None = _file_setting(
        None, "Count", "A column that says how many cases each row stands for.")
    trials: str | None = _file_setting(
        None, "Trials", "A column with the total that the target counts events out of.")
    weight: str | None = _file_setting(
        None, "Weight", "A column of sampling weights, as in a survey.")
    group: str | None = _file_setting(
        None, "Group",
        "A column that tells which rows belong together, as the visits of one patient do.")
    time: str | None = _file_setting(
        None, "Time", "A column of dates or numbers. The latest rows are the test rows.")
    group_copies: bool = _file_setting(
        False, "Group the copies",
        "Rows that are exact copies of each other form a group, however few they are.", type=bool)
    independent: bool = _file_setting(
        False, "Each row is one case",
        "Guess no count, trials or group.", type=bool)
    unpooled: tuple[str, ...] = _file_setting(
        (), "Keep every level",
        "A column of more than 20 levels whose rare ones are not to be pooled as “(other)”.",
        arity=1, option="no-pooling")
    references: Pairs = _file_setting(
        (), "Reference level",
        "A column, and the level that its other levels are compared with.",
        arity=2, option="reference")
    fill: bool = _setting(
        False, "Fill missing values",
        "Keep incomplete rows: a number becomes the training rows' median, and a category gets "
        "a “missing” level, or its commonest if the gaps are few.", type=bool)


@dataclass(frozen=True)
class TermSettings(ColumnSettings):
    degree: int = _setting(
        1, "Degree",
        "Adds powers and products of the number features, so that the boundary can bend.",
        type=int, low=1, high=10)
    interactions: Pairs = _file_setting(
        (), "Interactions", "Two features, each of whose effect may depend on the other.",
        arity=2, option="interaction")
    splines: tuple[str, ...] = _file_setting(
        (), "Splines", "A number feature whose effect may bend, as a natural cubic spline.",
        arity=1, option="spline")
    scaling: str = _setting(
        "standard", "Scaling",
        "Puts the terms on one scale, so that one learning rate suits them all.",
        choices={"standard": "Standard", "minmax": "Min-max", "none": "None"})
    intercept: bool = _setting(
        True, "Intercept",
        "Without one, the boundary must pass through the origin of the scaled terms.", type=bool)


@dataclass(frozen=True)
class PenaltySettings(TermSettings):
    l2: float | None = _setting(
        None, "λ (L2)",
        "Shrinks every weight toward zero, against overfitting. It is scikit-learn's 1/C, so a "
        "bare LogisticRegression() has λ = 1. Left alone, it is 0, or 1 where terms outnumber "
        "rows.",
        type=float, low=0, high=1e9)
    l1: float = _setting(
        0.0, "L1 penalty",
        "Sets the least useful weights to exactly zero. Together with λ it is the elastic net.",
        type=float, low=0, high=1e9)

    @property
    def is_penalised(self) -> bool:
        return bool(self.l2 or self.l1)


@dataclass(frozen=True)
class FinalSettings(PenaltySettings):
    firth: bool = _setting(
        False, "Firth's method",
        "Reduces the bias of the final fit where rows or events are few. It is used anyway when "
        "two classes separate, if it has one optimum.", type=bool)


@dataclass(frozen=True)
class SplitSettings(SettingsGroup):
    test_size: float = _setting(
        0.33, "Test share",
        "The share of rows kept out of training, to see how the model does on new rows.",
        type=float, low=0, high=0.9)
    seed: int = _setting(
        0, "Seed", "Decides which are the test rows, and the order of mini-batches.",
        type=int, low=0, high=2**32 - 1)
    train_rows: int | None = _file_setting(
        None, "Training rows", "Trains on only this many of the training rows.",
        type=int, low=2, high=10**15)


@dataclass(frozen=True)
class RunSettings(SplitSettings):
    solver: str = _setting(
        "gd", "Solver", "The method that walks downhill on the cost.",
        choices={name: solver.label for name, solver in SOLVERS.items()})
    learning_rate: float | None = _setting(
        None, "Learning rate",
        "The size of each step downhill: too small crawls, too large overshoots. Left alone, it "
        "is chosen from the data.", type=float, low=1e-300, high=1e300)
    iterations: int = _setting(
        1000, "Iterations", "The most steps to take. A run stops sooner if it converges.",
        type=int, low=0, high=1_000_000)
    start: tuple[float, ...] | None = _file_setting(
        None, "Start",
        "Where descent starts, in place of zero: θ of the scaled terms, the intercept first. With "
        "several classes, each one's θ follows the last. With 0 iterations it is only measured.",
        type=tuple)
    batch_size: int = _setting(
        32, "Batch size", "The rows behind each step of stochastic descent.",
        type=int, low=1, high=1_000_000)


@dataclass(frozen=True)
class ThresholdSettings(SettingsGroup):
    threshold: float = _setting(
        0.5, "Threshold", "A row is called positive above this probability.",
        type=float, low=0, high=1)
    threshold_rule: str = _setting(
        "typed", "Threshold rule",
        "Takes the threshold as typed, or works it out on the rows that a model was fitted to.",
        choices={"typed": "As typed", "youden": "Youden", "f1": "Best F1", "cost": "Least cost"})
    false_positive_cost: float = _setting(
        1.0, "Cost of a false positive",
        "What a false alarm costs, for the least-cost rule.", type=float, low=1e-6, high=1e12)
    false_negative_cost: float = _setting(
        1.0, "Cost of a false negative",
        "What a missed case costs, for the least-cost rule.", type=float, low=1e-6, high=1e12)


@dataclass(frozen=True)
class ViewSettings(SettingsGroup):
    lesson: str | None = _file_setting(None, "Lesson", "The lesson that is open.")
    lesson_step: int = _file_setting(
        1, "Lesson step", "The step of the lesson that is open.", type=int, low=1, high=100)
    hide_auto: bool = _setting(False, "Hide auto", "For homework: no automatic rate.", type=bool)
    hide_advice: bool = _setting(
        False, "Hide the advice", "For homework: nothing on what to try next.", type=bool)
    hide_rates: bool = _setting(
        False, "Hide “Which rate?”", "For homework: no search for the best rate.", type=bool)
    tab: str | None = _setting(None, "Tab", "The part of the page that is open.")
    slice: bool = _setting(
        False, "Show a slice",
        "Draws the boundary through two features, with the others held at typical values.",
        type=bool)
    across: str | None = _file_setting(None, "Across", "The slice's horizontal feature.")
    up: str | None = _file_setting(None, "Up", "The slice's vertical feature.")
    surface: bool = _setting(
        False, "3-D surface", "Draws the cost landscape in three dimensions.", type=bool)
    against: str = _setting(
        "train_rows", "Against", "What the training and test errors are drawn against.",
        choices={"train_rows": "Rows", "degree": "Degree", "l2": "λ"})
    use_run: bool = _setting(
        False, "Use the run",
        "Predicts with the weights that the run on Train ended at, and not with the final fit.",
        type=bool)
    shown: str | None = _file_setting(None, "Feature", "The feature to look at.")
    odds_steps: Pairs = _file_setting(
        (), "Step", "A feature, and the change in it that its odds ratio is for.", arity=2)
    compared: Pairs = _file_setting(
        (), "Values to compare",
        "A feature with a spline, and some of its values. The first is the reference.", arity=2)
    download: tuple[str, ...] = _file_setting(
        (), "Columns to download",
        "A column to give, in place of them all. The target's name gives the prediction.",
        arity=1, option="column")


@dataclass(frozen=True)
class Settings(ViewSettings, ThresholdSettings, RunSettings, FinalSettings, ShapeSettings):
    folds: int = _setting(
        5, "Folds", "The number of parts that cross-validation cuts the rows into.",
        type=int, low=2, high=20)
    by_hand: bool = _file_setting(
        False, "By hand", "The run stays at its start, whatever the iterations.", type=bool)
    edits: Triples = _file_setting(
        (), "Edits", "Points added, moved or erased by hand: see data/edits.py.", arity=3)
    # fmt: on

    def __post_init__(self) -> None:
        for name, spec in SPECS.items():
            value = getattr(self, name)
            if value is not None or DEFAULTS[name] is not None:
                object.__setattr__(self, name, check_value(spec, value))

    def with_changes(self, **changes: Any) -> Self:
        """With these changes, and without the choices that they make meaningless."""
        resets = {other: DEFAULTS[other] for name in changes for other in RESETS.get(name, ())}
        if self.hide_auto:
            resets.pop("learning_rate", None)
        for causes, effects in LAPSES:
            if any(changes[name] != getattr(self, name) for name in changes.keys() & causes):
                resets |= {other: DEFAULTS[other] for other in effects}
        return replace(self, **resets | changes)

    def without_file_details(self) -> Self:
        return replace(self, **{n: DEFAULTS[n] for n, s in SPECS.items() if s.about_file})

    def without_edits(self) -> Self:
        return replace(self, edits=())

    def differences_from(self, other: "Settings") -> dict[str, Any]:
        """The values in which these settings differ from `other`."""
        return {n: getattr(self, n) for n in SPECS if getattr(self, n) != getattr(other, n)}


def setting_names(*kinds: type[SettingsGroup]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for kind in kinds for name in kind.__dataclass_fields__))


SPECS: dict[str, SettingSpec] = {each.name: each.metadata["spec"] for each in fields(Settings)}
DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(Settings)}
HOMEWORK_SETTINGS = ("hide_auto", "hide_advice", "hide_rates")
ROW_ROLES = ("count", "trials", "weight", "group", "time")
COLUMN_FORMAT_SETTINGS = [name for name in setting_names(ReadSettings) if SPECS[name].parts]
# Those whose items start with the name of a column that may be a new one, and describe it.
NEW_COLUMN_SETTINGS = ("derive", "categorical", "numeric", "references", "unpooled")
SETTING_BY_COLUMN_KIND = {"category": "categorical", "number": "numeric", "date": "dates"}
# For rows to predict, the model has settled each column's kind.
SCORING_SETTINGS = [n for n in setting_names(ReadSettings) if n not in SETTING_BY_COLUMN_KIND.values()]
# A change to the first makes a choice for the others meaningless.
RESETS = {
    "target": ("task", "positive", "trials", *setting_names(ThresholdSettings)),
    "trials": ("task", "positive"),
    "task": ("positive", *setting_names(ThresholdSettings)),
    "positive": setting_names(ThresholdSettings),
    "features": ("excluded",),
    "solver": ("learning_rate",),
    "sheet": ("header_row",),
    "threshold": ("threshold_rule",),
}
# The same for what was done by hand. A line's number names a row only while these stay as they are,
# and a start is for one set of terms.
ROW_SOURCE_SETTINGS = (*setting_names(ShapeSettings), "sheet")
BY_HAND_SETTINGS = ("edits", "start", "by_hand")
LAPSES = (
    (ROW_SOURCE_SETTINGS, BY_HAND_SETTINGS),
    (setting_names(TermSettings), ("start", "by_hand")),
    (("edits", "iterations"), ("by_hand",)),
)


def option_name(name: str) -> str:
    """For a setting, or for "test_file"."""
    return ((name in SPECS and SPECS[name].option) or name).replace("_", "-")


def format_with_options(sentence: str) -> str:
    """For a terminal: followed by the options for the controls that it speaks of."""
    options = ", ".join(f"--{option_name(name)}" for name in controls_of(sentence))
    return f"{sentence} ({options})" if options else str(sentence)


def column_of_item(item: str | tuple[str, ...]) -> str:
    """The column that an item of one of OF_COLUMNS is about."""
    return item if isinstance(item, str) else item[0]
