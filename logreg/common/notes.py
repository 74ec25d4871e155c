"""Messages for the user: `Note`, the values that it can hold, and the actions that it can offer.

A note keeps its template apart from its values until it is shown, so that it can be translated:

    >>> note = Note(
    ...     "{rows:# row has|# rows have} no value in {columns}.",
    ...     rows=Count(1200),
    ...     columns=Listing.quoted(["age", "fare"]),
    ... )
    >>> str(note)
    '1,200 rows have no value in “age” and “fare”.'

Write a template as a string literal of whole sentences. Text from the user goes in as a value,
where its braces have no special meaning.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

MAX_LISTED_ITEMS = 8
MAX_LISTED_LINES = 4


@dataclass(frozen=True)
class Action:
    """A button that changes some settings in one click, for example to undo a guess.

    `changes` maps the names of settings to their new values. Where a setting is a list, the items
    given are added to it, and an empty value clears it.

    The label holds no text from the user. If the action is about one column, `column` names it, and
    the button shows that name before the label.
    """

    label: "Note"
    changes: Mapping[str, Any] = field(hash=False)
    column: str = ""


@dataclass(frozen=True, init=False)
class Note:
    """One or more whole sentences for the user. `str(note)` gives the text.

    Attributes:
        template: The sentences, with a `str.format` field for each value.
        values: The value of each field, given to the constructor by keyword.
        controls: The names of the settings that the note tells the user to change. The command
            line adds their options to the text, and the dashboard says where they are.
        actions: The buttons to show with the note.
        summary: A short form to show under the heading of every page. Only a note about something
            that affects all the results has one.
    """

    template: str
    values: Mapping[str, object] = field(hash=False)
    controls: tuple[str, ...]
    actions: tuple[Action, ...]
    summary: "Note | None"

    def __init__(
        self,
        template: str,
        /,
        *,
        controls: Sequence[str] = (),
        actions: Sequence[Action] = (),
        summary: "Note | None" = None,
        **values: object,
    ) -> None:
        vars(self).update(
            template=template,
            values=values,
            controls=tuple(dict.fromkeys(controls)),
            actions=tuple(actions),
            summary=summary,
        )

    @staticmethod
    def verbatim(text: str) -> "Note":
        """Wrap text that is already complete, such as a note that was stored in a model file."""
        return Note("{text}", text=text)

    @staticmethod
    def join(
        *notes: "Note", actions: Sequence[Action] = (), summary: "Note | None" = None
    ) -> "Note":
        """Return one note with these notes' sentences, controls and actions, then `actions`."""
        parts: dict[str, Any] = {f"part{index}": note for index, note in enumerate(notes)}
        return Note(
            " ".join(f"{{{name}}}" for name in parts),
            controls=[control for note in notes for control in note.controls],
            actions=[*(action for note in notes for action in note.actions), *actions],
            summary=summary,
            **parts,
        )

    def as_headline(self) -> "Note":
        """Return this note as its own summary, so that every page shows it in full."""
        return Note.join(self, summary=self)

    def __str__(self) -> str:
        return self.template.format_map(self.values)


@dataclass(frozen=True)
class Count:
    """A whole number that chooses between the singular and the plural wording of a phrase.

    The template gives both, with `#` where the number goes: `{rows:# row is|# rows are}`.
    """

    number: int

    def __format__(self, wordings: str) -> str:
        singular, plural = wordings.split("|")
        wording = singular if self.number == 1 else plural
        return wording.replace("#", f"{self.number:,}")


@dataclass(frozen=True, init=False)
class Listing:
    """Items shown as "a, b and c", or as "a, b and 12 more" if there are more than `limit`."""

    items: tuple[object, ...]
    omitted: int

    def __init__(self, items: Iterable[object], limit: int = MAX_LISTED_ITEMS) -> None:
        all_items = tuple(items)
        shown = all_items if len(all_items) <= limit else all_items[: limit - 1]
        vars(self).update(items=shown, omitted=len(all_items) - len(shown))

    @classmethod
    def quoted(cls, names: Iterable[str], limit: int = MAX_LISTED_ITEMS) -> Self:
        """List these names, each in quotation marks."""
        return cls((f"“{name}”" for name in names), limit)

    def __bool__(self) -> bool:
        return bool(self.items or self.omitted)

    def __str__(self) -> str:
        return _format_list(self.items, self.omitted)


@dataclass(frozen=True, init=False)
class LineNumbers:
    """Lines of a file, shown as "line 4" or as "lines 4, 7, 8, 9 and 12 more"."""

    first: tuple[int, ...]
    omitted: int

    def __init__(self, lines: Any) -> None:
        """Keep only the first few of `lines`, which is a sequence or an array and may be huge."""
        first = tuple(int(line) for line in lines[:MAX_LISTED_LINES])
        vars(self).update(first=first, omitted=len(lines) - len(first))

    def __str__(self) -> str:
        numbers = _format_list(self.first, self.omitted)
        return f"line {numbers}" if len(self.first) == 1 else f"lines {numbers}"


def _format_list(items: Iterable[object], omitted: int) -> str:
    """Join items with commas and a final "and", ending with the number omitted if there is one."""
    parts = [str(item) for item in items]
    if omitted:
        parts.append(f"{omitted:,} more")
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
