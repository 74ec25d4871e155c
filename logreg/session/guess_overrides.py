"""Finds the explicit settings that make today's rules arrive at the guesses that were saved.

Each guess rests on earlier ones: a column's format on the layout, the features on the target, and
so on. So the earliest difference is overridden first, and then everything is guessed again. That
leaves automatic every guess that differed only because an earlier one did.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from logreg.common.errors import ignoring_user_errors
from logreg.experiment import Experiment
from logreg.fitting.families import FAMILIES
from logreg.session.guesses import (
    LAYOUT_SETTINGS,
    SETTING_BY_FORMAT_FIELD,
    ColumnGuesses,
    Guesses,
    find_guesses,
)
from logreg.settings import DEFAULTS, ROW_ROLES, SETTING_BY_COLUMN_KIND, Settings

# A setting's name, and its new value. For a list that starts empty, it is one item to add.
Override = tuple[str, Any]
Comparison = Callable[[Guesses, Guesses], Iterator[Override]]

MAX_ROUNDS = 20  # about twice the number of comparisons, since one can take two rounds


class Restoration(NamedTuple):
    """The settings with their overrides, and whether they give all the saved guesses."""

    settings: Settings
    is_exact: bool


def restore_guesses(experiment: Experiment, saved: Guesses) -> Restoration:
    """Return the experiment's settings, with an override wherever today's guess is not `saved`."""
    settings = experiment.settings

    def guess_with(settings: Settings) -> Guesses:
        """Return today's guesses under these settings."""
        return find_guesses(replace(experiment, settings=settings), saved.all_columns)

    today = guess_with(settings)
    if saved.checksum:
        return Restoration(settings, today.as_checksum(experiment.source) == saved)

    has_met_error = False
    for _ in range(MAX_ROUNDS):
        overridden = _override_first_difference(settings, saved, today)
        if overridden is None:
            break
        has_met_error |= not today.is_complete
        settings = overridden
        today = guess_with(settings)
    if not today.is_complete:
        return Restoration(experiment.settings, is_exact=False)

    if has_met_error:
        # An error does not say which guess caused it, so some of the overrides may be needless.
        for name in settings.differences_from(experiment.settings):
            without = replace(settings, **experiment.settings.values_of([name]))
            if guess_with(without) == today:
                settings = without
    return Restoration(settings, _are_same(saved, today))


def _override_first_difference(
    settings: Settings, saved: Guesses, today: Guesses
) -> Settings | None:
    """Return the settings with the first comparison's overrides that are new, or None."""
    for compare in COMPARISONS:
        changes: dict[str, Any] = {}
        for name, value in compare(saved, today):
            if DEFAULTS[name] == ():
                changes.setdefault(name, list(getattr(settings, name))).append(value)
            else:
                changes[name] = value
        with ignoring_user_errors():  # a damaged record may hold a value that no setting accepts
            if changes and (overridden := replace(settings, **changes)) != settings:
                return overridden
    return None


def _are_same(saved: Guesses, today: Guesses) -> bool:
    """Return whether today's guesses give the dataset that the saved ones did."""
    has_difference = any(any(compare(saved, today)) for compare in COMPARISONS)
    return not has_difference and saved.rows == today.rows


def _compare_layout(saved: Guesses, today: Guesses) -> Iterator[Override]:
    for name in LAYOUT_SETTINGS:
        if name in saved.layout and saved.layout[name] != today.layout.get(name):
            yield name, saved.layout[name]


def _paired_columns(
    saved: Guesses, today: Guesses
) -> Iterator[tuple[str, ColumnGuesses, ColumnGuesses | None]]:
    """Yield each saved column's name and guesses, and today's unless the file cannot be read."""
    columns_today = today.all_columns
    for name, column in saved.all_columns.items():
        if name in columns_today or not today.layout:
            yield name, column, columns_today.get(name)


def _compare_kinds(saved: Guesses, today: Guesses) -> Iterator[Override]:
    for name, old, new in _paired_columns(saved, today):
        if new is None or new.kind != old.kind:
            yield SETTING_BY_COLUMN_KIND[old.kind], name


def _compare_format_fields(saved: Guesses, today: Guesses) -> Iterator[Override]:
    for name, old, new in _paired_columns(saved, today):
        for field, setting in SETTING_BY_FORMAT_FIELD.items():
            is_same = old.format.get(field) == (new.format.get(field) if new else None)
            value = old.format.get(field, setting.when_default)
            if not is_same and value is not None:
                yield setting.name, (name, value)


def _compare_cell_meanings(saved: Guesses, today: Guesses) -> Iterator[Override]:
    """Compare which cells are missing, and which are read as other text."""
    for name, old, new in _paired_columns(saved, today):
        if new is None:
            continue
        for marker in sorted({*old.missing} - {*new.missing}):
            yield "missing_in", (name, marker)
        real_values = ({*new.missing} - {*old.missing}) | ({*old.not_missing} - {*new.not_missing})
        for marker in sorted(real_values):
            yield "not_missing_in", (name, marker)
        if old.spellings is not None and new.spellings is not None:
            for cell in old.spellings | new.spellings:
                meaning = old.spellings.get(cell, cell)
                if meaning != new.spellings.get(cell, cell):
                    yield "spellings", (name, cell, meaning)


def _compare_target(saved: Guesses, today: Guesses) -> Iterator[Override]:
    if saved.target != today.target:
        yield "target", saved.target


def _compare_row_roles(saved: Guesses, today: Guesses) -> Iterator[Override]:
    """Compare the row roles and the grouping of duplicates."""
    if "exposure" in today.roles.keys() - saved.roles.keys() and saved.task != today.task:
        yield "task", saved.task  # which is enough, as only a Poisson model has an exposure
        return
    for role in ROW_ROLES:
        if role in saved.roles and saved.roles[role] != today.roles.get(role):
            yield role, saved.roles[role]
    if saved.group_copies and not today.group_copies:
        yield "group_copies", True
    has_new_role = not today.roles.keys() <= saved.roles.keys()
    has_new_grouping = today.group_copies and not saved.group_copies
    # An error may come from a guess about what the rows are, which this switch turns off.
    if has_new_role or has_new_grouping or not today.is_complete:
        yield "independent", True


def _compare_features(saved: Guesses, today: Guesses) -> Iterator[Override]:
    if saved.features != today.features:
        yield "features", saved.features


def _compare_task(saved: Guesses, today: Guesses) -> Iterator[Override]:
    if saved.task != today.task:
        yield "task", saved.task


def _compare_levels(saved: Guesses, today: Guesses) -> Iterator[Override]:
    """Compare the positive class, the order and the reference levels, which only a dataset has."""
    if not today.is_complete:
        return
    if saved.positive != today.positive:
        yield "positive", saved.positive
    if saved.order != today.order and FAMILIES[today.task or ""].has_ordered_classes:
        for level in saved.order:
            yield "order", level
    elif saved.order != today.order:  # unordered classes can only be sorted by name instead
        yield "alphabetical", True
    for name, level in saved.references.items():
        if level != today.references.get(name, level):
            yield "references", (name, level)


# In the order in which the guesses depend on each other.
COMPARISONS: tuple[Comparison, ...] = (
    _compare_layout,
    _compare_kinds,
    _compare_format_fields,
    _compare_cell_meanings,
    _compare_target,
    _compare_row_roles,
    _compare_features,
    _compare_task,
    _compare_levels,
)
