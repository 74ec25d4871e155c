"""The undo stack of the open project, which both of the dashboard's undo buttons use."""

from dataclasses import dataclass, replace
from typing import Any

from logreg.settings import DEFAULTS, ROW_SOURCE_SETTINGS, START_SETTINGS, Settings, TermSettings

# How many times in a row each kind of undo can be used.
MAX_UNDOS = 51  # the last change and the 50 before it
MAX_UNDOS_BY_HAND = 50


@dataclass
class _Change:
    """What each kind of undo restores to reverse one change.

    Attributes:
        settings_before: All the earlier settings, or None if `undo` skips this change.
        values_by_hand: The earlier values of what was changed by hand. If it is empty,
            `undo_by_hand` skips this change.
    """

    settings_before: Settings | None
    values_by_hand: dict[str, Any]


class UndoStack:
    """The changes that were made to the settings, oldest first.

    There are two ways to go back. `undo` reverses the last change of any kind. `undo_by_hand`
    reverses the last thing done by hand on Train's chart, and keeps all other settings as they are.
    Each can be reversed by the other.
    """

    def __init__(self) -> None:
        self._changes: list[_Change] = []

    @property
    def earlier_settings(self) -> list[Settings]:
        """The settings that `undo` can return to, oldest first."""
        return [change.settings_before for change in self._changes if change.settings_before]

    @property
    def can_undo(self) -> bool:
        return any(change.settings_before for change in self._changes)

    @property
    def can_undo_by_hand(self) -> bool:
        return any(change.values_by_hand for change in self._changes)

    def record(self, before: Settings, after: Settings) -> None:
        """Record a change for both kinds of undo, unless it only opens another tab."""
        if after.differences_from(before).keys() - {"tab"}:
            self._record(before, after, settings_before=before)

    def record_by_hand(self, before: Settings, after: Settings) -> None:
        """Record a change for `undo_by_hand` only."""
        self._record(before, after, settings_before=None)

    def undo(self, current: Settings) -> Settings:
        """Remove the last change, and return the settings from before it, on the current tab."""
        for change in reversed(self._changes):
            if change.settings_before:
                restored = replace(change.settings_before, tab=current.tab)
                change.settings_before = None
                self.record_by_hand(current, restored)
                return restored
        return current

    def undo_by_hand(self, current: Settings) -> Settings:
        """Remove the last change made by hand, and return `current` with that change reversed."""
        for change in reversed(self._changes):
            if change.values_by_hand:
                restored = replace(current, **change.values_by_hand)
                change.values_by_hand = {}
                if restored != current:
                    self._push(current, {})
                return restored
        return current

    def _record(self, before: Settings, after: Settings, settings_before: Settings | None) -> None:
        """Add a change, with the values that reverse what it did to the edits or start weights.

        If the model's terms have changed, first forget all earlier start weights.
        """
        names: list[str] = []
        if after.subset(TermSettings) != before.subset(TermSettings):
            self._forget_start_weights()
        elif after.start != before.start:
            names += START_SETTINGS
        if after.edits != before.edits:
            # Edits name rows by line number, so the settings that number the rows come back too.
            names += ["edits", "by_hand", "header_row", *ROW_SOURCE_SETTINGS]
        self._push(settings_before, before.values_of(names))

    def _forget_start_weights(self) -> None:
        """Stop `undo_by_hand` from restoring weights, which fit only their own terms."""
        for change in self._changes:
            if "edits" not in change.values_by_hand:
                change.values_by_hand = {}
            for name in change.values_by_hand.keys() & START_SETTINGS:
                change.values_by_hand[name] = DEFAULTS[name]

    def _push(self, settings_before: Settings | None, values_by_hand: dict[str, Any]) -> None:
        """Add a change, and drop those that are too old for both kinds of undo."""
        changes = [*self._changes, _Change(settings_before, values_by_hand)]
        undoable = [change for change in changes if change.settings_before]
        undoable_by_hand = [change for change in changes if change.values_by_hand]
        for change in undoable[:-MAX_UNDOS]:
            change.settings_before = None
        for change in undoable_by_hand[:-MAX_UNDOS_BY_HAND]:
            change.values_by_hand = {}
        self._changes = [
            change for change in changes if change.settings_before or change.values_by_hand
        ]
