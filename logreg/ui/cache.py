"""One visitor's results: the latest of each stage, within a budget that all visitors share."""

import threading
import time
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
MOST_ITEMS_MEASURED = 5000
BYTES_PER_TEXT = 70

_caches: weakref.WeakSet["Cache"] = weakref.WeakSet()
_caches_lock = threading.Lock()


@dataclass(frozen=True)
class _Entry:
    key: Hashable
    result: Any
    sizes: dict[int, int]  # of its arrays and texts, by identity, since stages share them


class Cache:
    def __init__(self, shared_bytes: int) -> None:
        self._shared_bytes = shared_bytes
        self._entries: dict[str, _Entry] = {}
        self._locks: dict[str, threading.RLock] = {}
        self._size = 0
        self._used = time.monotonic()
        with _caches_lock:
            _caches.add(self)

    def holds(self, name: str, key: Hashable) -> bool:
        entry = self._entries.get(name)
        return entry is not None and entry.key == key

    def remember(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        self._used = time.monotonic()
        # A cancelled script may still be inside a step that cannot be interrupted: wait for it.
        with self._locks.setdefault(name, threading.RLock()):
            entry = self._entries.get(name)
            if entry is None or entry.key != key:
                entry = None
                self._entries.pop(name, None)  # before the new result takes its memory
                result = compute()
                entry = self._entries[name] = _Entry(key, result, _sizes(result))
                self._make_room()
        found: T = entry.result
        return found

    def clear(self) -> None:
        self._entries, self._size = {}, 0

    def _make_room(self) -> None:
        """Drops the results of the visitors who have been idle longest. Their files stay."""
        sizes = {
            at: size for each in list(self._entries.values()) for at, size in each.sizes.items()
        }
        self._size = sum(sizes.values())
        with _caches_lock:
            others = sorted((each for each in _caches if each is not self), key=lambda c: c._used)
        total = self._size + sum(each._size for each in others)
        for other in others:
            if total <= self._shared_bytes:
                break
            total -= other._size
            other.clear()


def _sizes(value: Any) -> dict[int, int]:
    if isinstance(value, np.ndarray):
        return {id(value): value.nbytes}
    if isinstance(value, str):
        return {id(value): len(value)}
    if is_dataclass(value):
        value = [getattr(value, each.name) for each in fields(value)]
    if not isinstance(value, tuple | list):
        return {}
    if len(value) > MOST_ITEMS_MEASURED:  # levels, or rows of cells
        cells = len(value) * (len(value[0]) if isinstance(value[0], tuple) else 1)
        return {id(value): cells * BYTES_PER_TEXT}
    return {at: size for part in value for at, size in _sizes(part).items()}
