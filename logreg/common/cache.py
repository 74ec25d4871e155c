"""The results of pure functions, found again by their arguments.

An argument is either an earlier result or a choice, such as a record of settings. A result lasts
as long as those that it was made from, or until other choices are tried on them.
"""

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from logreg.common.errors import Cancelled, UserError

T = TypeVar("T")
Stage = Callable[..., Any]
Shelf = tuple[object, ...]  # a function, and the marks of the results that it was given
MOST_ITEMS_MEASURED = 5000
BYTES_PER_ITEM = 70
LONGEST_WAIT = 0.5  # seconds, between chances to show progress or to stop

_caches: weakref.WeakSet["Cache"] = weakref.WeakSet()
_common: weakref.WeakValueDictionary[str, "Cache"] = weakref.WeakValueDictionary()
_lasting: deque["Cache"] = deque(maxlen=50)
_lock = threading.RLock()


class cached_property(Generic[T]):
    """A `cached_property` without its lock, on which all visitors would wait in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, owner: object, _: type) -> T:
        result = vars(owner)[self.compute.__name__] = self.compute(owner)
        return result


@dataclass(frozen=True, eq=False)
class _Entry:
    choices: list[Any]
    result: Any
    made: list[int]  # the identities of the result and its parts
    sizes: dict[int, int]  # in bytes, by identity, since results share arrays


class Cache:
    """All caches that have `shared_bytes` keep within that together."""

    def __init__(self, shared_bytes: int | None = None) -> None:
        self._shared_bytes = shared_bytes
        self._entries: dict[Shelf, _Entry] = {}
        self._marks: dict[int, object] = {}  # by identity, which a later object may inherit
        self._working: dict[Stage, threading.RLock] = {}
        self._sizes: dict[int, int] = {}
        self.size_bytes, self._used = 0, time.monotonic()
        if shared_bytes is not None:
            with _lock:
                _caches.add(self)

    def contains(self, stage: Stage, arguments: tuple[Any, ...]) -> bool:
        return self._find(stage, arguments) is not None

    def get_or_compute(
        self,
        stage: Stage,
        arguments: tuple[Any, ...],
        compute: Callable[[], T],
        waiting: Callable[[], AbstractContextManager[None]],
    ) -> T:
        """A refusal is a result too. It is `waiting` while another thread is at this stage."""
        self._used = time.monotonic()
        # That may be another visitor, or a cancelled script in a step that cannot be interrupted.
        working = self._working.setdefault(stage, threading.RLock())
        while (entry := self._find(stage, arguments)) is None and not working.acquire(False):
            with waiting():
                if working.acquire(timeout=LONGEST_WAIT):
                    working.release()
        if entry is None:
            try:
                if (entry := self._find(stage, arguments)) is None:
                    self._drop(self._place(stage, arguments)[0])  # before the new one takes memory
                    entry = self._add(stage, arguments, _attempt(compute))
            finally:
                working.release()
        if isinstance(entry.result, UserError):
            raise type(entry.result)(entry.result.message)
        found: T = entry.result
        return found

    def put(self, stage: Stage, arguments: tuple[Any, ...], result: object) -> None:
        """One that was found elsewhere."""
        self._used, entry = time.monotonic(), self._find(stage, arguments)
        if entry is None or entry.result is not result:
            self._add(stage, arguments, result)

    def drop_errors(self) -> None:
        for shelf, entry in list(self._entries.items()):
            if isinstance(entry.result, UserError):
                self._drop(shelf)

    def release(self, result: object) -> None:
        """Frees one result, and keeps those that were made from it."""
        for shelf, entry in list(self._entries.items()):
            if entry.result is result:
                self._remove(shelf)

    def clear(self) -> None:
        with _lock:
            self._entries, self._marks, self._sizes, self.size_bytes = {}, {}, {}, 0

    def _place(self, stage: Stage, arguments: tuple[Any, ...]) -> tuple[Shelf, list[Any]]:
        marks = [self._marks.get(id(each)) for each in arguments]
        choices = [each for each, mark in zip(arguments, marks, strict=True) if mark is None]
        return (stage, *marks), choices

    def _find(self, stage: Stage, arguments: tuple[Any, ...]) -> _Entry | None:
        shelf, choices = self._place(stage, arguments)
        entry = self._entries.get(shelf)
        return entry if entry is not None and entry.choices == choices else None

    def _add(self, stage: Stage, arguments: tuple[Any, ...], result: Any) -> _Entry:
        sizes = {} if self._shared_bytes is None else _sizes(result, {})
        parts = result if isinstance(result, tuple) else (result,)
        with _lock:
            shelf, choices = self._place(stage, arguments)
            self._drop(shelf)
            made = {id(each) for each in parts if not _is_plain(each)} - self._marks.keys()
            self._marks |= {at: object() for at in made}
            entry = self._entries[shelf] = _Entry(choices, result, list(made), sizes)
            if self._shared_bytes is not None:
                self._make_room(self._shared_bytes)
        return entry

    def _remove(self, shelf: Shelf) -> set[object]:
        entry = self._entries.pop(shelf, None)
        return {self._marks.pop(at) for at in entry.made} if entry else set()

    def _drop(self, shelf: Shelf) -> None:
        with _lock:
            gone = self._remove(shelf)
            for other in [each for each in self._entries if not gone.isdisjoint(each)]:
                self._drop(other)

    def _make_room(self, shared_bytes: int) -> None:
        """Drops the results of the visitors who have been idle longest. Their files stay."""
        self._sizes = {}
        for entry in self._entries.values():
            self._sizes |= entry.sizes
        self.size_bytes = sum(self._sizes.values())
        if sum(each.size_bytes for each in _caches) <= shared_bytes:
            return
        counted, total = set(self._sizes), self.size_bytes  # what several caches hold counts once
        for other in sorted(_caches, key=lambda each: -each._used):
            more = sum(other._sizes[at] for at in other._sizes.keys() - counted)
            if more and total + more > shared_bytes:
                other.clear()
            else:
                counted.update(other._sizes)
                total += more


def get_shared_cache(view: str, shared_bytes: int, lasts: bool) -> Cache:
    """That of all who open this view of public data. Unless it `lasts`, it goes with the last."""
    with _lock:
        found = _common.setdefault(view, Cache(shared_bytes))
        if lasts and found not in _lasting:
            _lasting.append(found)
    return found


def _attempt(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except Cancelled:
        raise
    except UserError as error:
        return type(error)(error.message)  # without the traceback, which holds all that was in use


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float | tuple)


def _sizes(value: Any, found: dict[int, int]) -> dict[int, int]:
    if id(value) in found or value is None or isinstance(value, int | float):
        return found
    parts: Any = ()
    found[id(value)] = 0
    if isinstance(value, np.ndarray):
        found[id(value)] = value.nbytes
    elif isinstance(value, str | bytes):
        found[id(value)] = len(value)
    elif hasattr(value, "memory_usage"):  # a table of pandas
        found[id(value)] = int(value.memory_usage().sum())
    elif is_dataclass(value):
        parts = [getattr(value, each.name) for each in fields(value)]
    elif isinstance(value, dict | tuple | list):
        parts = list(value.values()) if isinstance(value, dict) else value
    if len(parts) > MOST_ITEMS_MEASURED:  # levels, or rows of cells
        width = len(parts[0]) if isinstance(parts[0], tuple) else 1
        found[id(value)], parts = len(parts) * width * BYTES_PER_ITEM, ()
    for part in parts:
        _sizes(part, found)
    return found
