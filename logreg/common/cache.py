"""This module caches the results of pure functions, and tracks which were made from which.

The functions are called stages. An argument of a stage is either an earlier result of the same
cache, which is recognised by its identity, or a plain choice such as a group of settings, which is
compared with `==`. The cache holds one result for each stage and combination of earlier results.
Calling the stage with other choices replaces that result, and drops all that were made from it.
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
# A stage, and then for each argument its token if it is an earlier result, or else None.
_Key = tuple[object, ...]

MAX_MEASURED_ITEMS = 5000  # the size of a longer collection is estimated from its length
ESTIMATED_BYTES_PER_ITEM = 70  # a short Python string and the pointer to it
MAX_WAIT_SECONDS = 0.5  # between a waiting thread's chances to show progress or to stop
MAX_RETAINED_SHARED_CACHES = 50

_limited_caches: weakref.WeakSet["Cache"] = weakref.WeakSet()
_shared_caches: weakref.WeakValueDictionary[str, "Cache"] = weakref.WeakValueDictionary()
_retained_shared_caches: deque["Cache"] = deque(maxlen=MAX_RETAINED_SHARED_CACHES)
_lock = threading.RLock()


class cached_property(Generic[T]):
    """`functools.cached_property` without the lock that all sessions would share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute

    def __get__(self, instance: object, _owner: type) -> T:
        result = self.compute(instance)
        vars(instance)[self.compute.__name__] = result
        return result


@dataclass(frozen=True, eq=False)
class _Entry:
    choices: list[Any]  # the arguments that were not earlier results
    result: Any
    result_ids: list[int]  # the `id` of the result, or of its items if it is a tuple
    sizes: dict[int, int]  # in bytes and by `id`, so that a shared array is counted once


class Cache:
    """The results of one session, or of one view that several sessions have open.

    `shared_bytes` limits the total size of all the caches in this process that have such a limit.
    """

    def __init__(self, shared_bytes: int | None = None) -> None:
        self._shared_bytes = shared_bytes
        self._entries: dict[_Key, _Entry] = {}
        # Keys hold a token for each result instead of its `id`, which a later object may reuse.
        self._tokens: dict[int, object] = {}
        self._stage_locks: dict[Stage, threading.RLock] = {}
        self._sizes: dict[int, int] = {}
        self._last_used = time.monotonic()
        self.size_bytes = 0
        if shared_bytes is not None:
            with _lock:
                _limited_caches.add(self)

    def contains(self, stage: Stage, arguments: tuple[Any, ...]) -> bool:
        """Return whether a result or an error is stored for this call."""
        return self._find(stage, arguments) is not None

    def get_or_compute(
        self,
        stage: Stage,
        arguments: tuple[Any, ...],
        compute: Callable[[], T],
        waiting: Callable[[], AbstractContextManager[None]],
    ) -> T:
        """Return the result that is stored for these arguments, or call `compute` and store that.

        A `UserError` is stored like a result, and raised again each time. If another thread is
        computing the same stage, this one waits for it inside the context `waiting()`. That thread
        may be another session, or a cancelled script in a call that cannot be interrupted.
        """
        self._last_used = time.monotonic()
        stage_lock = self._stage_locks.setdefault(stage, threading.RLock())
        while (entry := self._find(stage, arguments)) is None:
            if stage_lock.acquire(blocking=False):
                try:
                    entry = self._compute_entry(stage, arguments, compute)
                finally:
                    stage_lock.release()
                break
            with waiting():
                if stage_lock.acquire(timeout=MAX_WAIT_SECONDS):
                    stage_lock.release()
        if isinstance(entry.result, UserError):
            raise type(entry.result)(entry.result.message)
        result: T = entry.result
        return result

    def put(self, stage: Stage, arguments: tuple[Any, ...], result: object) -> None:
        """Store a result that another cache computed."""
        self._last_used = time.monotonic()
        entry = self._find(stage, arguments)
        if entry is None or entry.result is not result:
            self._add(stage, arguments, result)

    def drop_errors(self) -> None:
        """Forget the stored errors, so that the stages that raised them are tried again."""
        for key, entry in list(self._entries.items()):
            if isinstance(entry.result, UserError):
                self._remove_with_dependents(key)

    def release(self, result: object) -> None:
        """Free one result, but keep those that were made from it."""
        for key, entry in list(self._entries.items()):
            if entry.result is result:
                self._remove(key)

    def clear(self) -> None:
        with _lock:
            self._entries = {}
            self._tokens = {}
            self._sizes = {}
            self.size_bytes = 0

    def _key_and_choices(self, stage: Stage, arguments: tuple[Any, ...]) -> tuple[_Key, list[Any]]:
        """Return the key of a call, and those of its arguments that are not earlier results."""
        tokens = [self._tokens.get(id(argument)) for argument in arguments]
        pairs = zip(arguments, tokens, strict=True)
        return (stage, *tokens), [argument for argument, token in pairs if token is None]

    def _find(self, stage: Stage, arguments: tuple[Any, ...]) -> _Entry | None:
        """Return the entry for this call, or None if there is none with the same choices."""
        key, choices = self._key_and_choices(stage, arguments)
        entry = self._entries.get(key)
        return entry if entry is not None and entry.choices == choices else None

    def _compute_entry(
        self, stage: Stage, arguments: tuple[Any, ...], compute: Callable[[], Any]
    ) -> _Entry:
        """Compute and store a result, unless another thread has just done so."""
        if (entry := self._find(stage, arguments)) is not None:
            return entry
        key, _ = self._key_and_choices(stage, arguments)
        self._remove_with_dependents(key)  # free the old result before the new one takes memory
        return self._add(stage, arguments, _result_or_error(compute))

    def _add(self, stage: Stage, arguments: tuple[Any, ...], result: Any) -> _Entry:
        """Store a result in place of any other at its key, and keep within the memory limit."""
        sizes: dict[int, int] = {}
        if self._shared_bytes is not None:
            _record_sizes(result, sizes)
        parts = result if isinstance(result, tuple) else (result,)
        with _lock:
            key, choices = self._key_and_choices(stage, arguments)
            self._remove_with_dependents(key)
            new_ids = {
                id(part) for part in parts if not _is_plain_value(part)
            } - self._tokens.keys()
            self._tokens |= {result_id: object() for result_id in new_ids}
            entry = _Entry(choices, result, list(new_ids), sizes)
            self._entries[key] = entry
            if self._shared_bytes is not None:
                self._update_size()
                self._evict_idle_caches(self._shared_bytes)
        return entry

    def _remove(self, key: _Key) -> set[object]:
        """Remove the entry at `key`, if there is one, and return the tokens of its result."""
        entry = self._entries.pop(key, None)
        if entry is None:
            return set()
        return {self._tokens.pop(result_id) for result_id in entry.result_ids}

    def _remove_with_dependents(self, key: _Key) -> None:
        """Remove the entry at `key`, and every entry that was made from it, directly or not."""
        with _lock:
            tokens = self._remove(key)
            for dependent in [other for other in self._entries if not tokens.isdisjoint(other)]:
                self._remove_with_dependents(dependent)

    def _update_size(self) -> None:
        """Recompute `size_bytes`, counting once any object that several results share."""
        self._sizes = {}
        for entry in self._entries.values():
            self._sizes |= entry.sizes
        self.size_bytes = sum(self._sizes.values())

    def _evict_idle_caches(self, shared_bytes: int) -> None:
        """Clear the least recently used of the other caches, until all fit in `shared_bytes`."""
        if sum(cache.size_bytes for cache in _limited_caches) <= shared_bytes:
            return
        counted_ids = set(self._sizes)  # an object that several caches hold is counted once
        total_bytes = self.size_bytes
        for cache in sorted(_limited_caches, key=lambda cache: -cache._last_used):
            uncounted_ids = cache._sizes.keys() - counted_ids
            extra_bytes = sum(cache._sizes[object_id] for object_id in uncounted_ids)
            if extra_bytes and total_bytes + extra_bytes > shared_bytes:
                cache.clear()
            else:
                counted_ids.update(cache._sizes)
                total_bytes += extra_bytes


def get_shared_cache(view: str, shared_bytes: int, retain: bool) -> Cache:
    """Return the cache for all the sessions that open the view of public data named `view`.

    The cache is freed when the last of them lets go of it, unless `retain` is true.
    """
    with _lock:
        cache = _shared_caches.setdefault(view, Cache(shared_bytes))
        if retain and cache not in _retained_shared_caches:
            _retained_shared_caches.append(cache)
    return cache


def _result_or_error(compute: Callable[[], Any]) -> Any:
    """Return what `compute` returns, or the `UserError` that it raises unless that cancels it."""
    try:
        return compute()
    except Cancelled:
        raise
    except UserError as error:
        # A copy has no traceback, which would keep every local variable alive.
        return type(error)(error.message)


def _is_plain_value(value: Any) -> bool:
    """Return whether this value, as an argument, must be compared by `==` and not by identity."""
    return value is None or isinstance(value, str | int | float | tuple)


def _record_sizes(value: Any, sizes: dict[int, int]) -> None:
    """Add to `sizes` the approximate bytes of `value` and of each object within it, by `id`."""
    if id(value) in sizes or value is None or isinstance(value, int | float):
        return
    size = 0
    parts: Any = ()
    if isinstance(value, np.ndarray):
        size = value.nbytes
    elif isinstance(value, str | bytes):
        size = len(value)
    elif hasattr(value, "memory_usage"):  # a pandas DataFrame
        size = int(value.memory_usage().sum())
    elif is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, dict):
        parts = list(value.values())
    elif isinstance(value, tuple | list):
        parts = value
    if len(parts) > MAX_MEASURED_ITEMS:  # the levels of a category, or rows of cells
        width = len(parts[0]) if isinstance(parts[0], tuple) else 1
        size = len(parts) * width * ESTIMATED_BYTES_PER_ITEM
        parts = ()
    sizes[id(value)] = size
    for part in parts:
        _record_sizes(part, sizes)
