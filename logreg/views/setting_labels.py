"""Show the values of settings as text."""

from typing import Any

from logreg.common.notes import Count, Listing, Note
from logreg.settings import SPECS, Settings

MAX_IGNORED_ITEMS_SHOWN = 6


def format_setting(name: str, value: Any, limit: int = 3) -> str:
    """Return a setting's value as text. Of a list, no more than `limit` items are shown."""
    if name == "edits":
        edited_lines = {line for line, _column, _value in value}
        return f"{Count(len(edited_lines)):# point|# points}"
    if name == "start":
        weights = [f"{weight:.6g}" for weight in value[:limit]]
        if len(value) > limit:
            weights.append("…")
        return ", ".join(weights)
    if isinstance(value, tuple):
        return str(Listing((_format_item(name, item) for item in value), limit))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if choices := SPECS[name].choices:
        return choices[value]
    return f"{value:g}" if isinstance(value, float) else str(value)


def describe_ignored_settings(chosen: Settings, used: Settings, target: str) -> Note | None:
    """Name the choices that do not suit the table's columns, or return None if all of them do.

    `chosen` are the user's settings, and `used` are those settings without the unsuitable choices.
    """
    ignored = []
    for name, value in chosen.differences_from(used).items():
        if isinstance(value, tuple):
            unremarkable = list(getattr(used, name) or ())
            if name == "features":  # nobody needs telling that the target is not a feature
                unremarkable.append(target)
            value = tuple(item for item in value if item not in unremarkable)
        if value:
            value_label = format_setting(name, value, MAX_IGNORED_ITEMS_SHOWN)
            ignored.append(f"{SPECS[name].label.lower()} “{value_label}”")
    if not ignored:
        return None
    return Note(
        "Set aside, as they do not fit these columns or this task: {choices}.",
        choices=Listing(ignored),
    )


def _format_item(setting: str, item: str | tuple[str, ...]) -> str:
    """Return one item of a list setting as text, such as "age × sex" or "weight = kg"."""
    if isinstance(item, str):
        return item
    if setting == "spellings":
        column, cell, meaning = item
        return f"{cell} = {meaning} in {column}"
    if setting == "interactions":
        return " × ".join(item)
    return " = ".join(item)
