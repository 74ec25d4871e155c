"""Results are found by their arguments, and last no longer than what they were made from."""

import weakref
from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

from logreg.common.cache import Cache
from logreg.common.errors import UserError
from logreg.common.workspace import Workspace
from logreg.reading import from_source
from tests.tables import experiment_on_bytes, experiment_on_customers

ONE_MEGABYTE_OF_FLOATS = 125_000
ROOM_FOR_TWO_RESULTS = 2_500_000


def cached_call(workspace, stage, *arguments):
    """Return `stage(*arguments)` through the workspace's cache."""
    return workspace.get_or_compute(stage, arguments, lambda: stage(*arguments), "Working")


def zeros_in_a_dict(size):
    """Return a result whose size the cache can only find by looking inside it."""
    return {"values": np.zeros(size)}


def test_the_same_arguments_give_the_same_result_but_only_in_the_same_workspace():
    first, second = Workspace(), Workspace()
    assert cached_call(first, np.ones, 3) is cached_call(first, np.ones, 3)
    assert cached_call(second, np.ones, 3) is not cached_call(first, np.ones, 3)


def test_a_stage_has_a_result_for_each_input_until_that_input_is_replaced():
    call = partial(cached_call, Workspace())
    ones = call(np.ones, 3)
    zeros = call(np.zeros, 3)
    from_ones = weakref.ref(call(np.cumsum, ones))
    from_zeros = weakref.ref(call(np.cumsum, zeros))
    assert call(np.cumsum, ones) is from_ones()
    call(np.ones, 4)
    assert from_ones() is None
    assert call(np.cumsum, zeros) is from_zeros()


def test_other_choices_replace_a_result():
    call = partial(cached_call, Workspace())
    old_result = weakref.ref(call(np.repeat, call(np.ones, 3), 2))
    assert len(call(np.repeat, call(np.ones, 3), 3)) == 9
    assert old_result() is None


def test_the_least_recently_used_cache_is_cleared_when_memory_is_short():
    caches = [Cache(ROOM_FOR_TWO_RESULTS) for _ in range(3)]
    for cache in caches:
        cached_call(Workspace(cache=cache), zeros_in_a_dict, ONE_MEGABYTE_OF_FLOATS)
    has_result = [cache.contains(zeros_in_a_dict, (ONE_MEGABYTE_OF_FLOATS,)) for cache in caches]
    assert has_result == [False, True, True]


def test_a_result_that_many_caches_hold_counts_once():
    shared_cache = Cache(ROOM_FOR_TWO_RESULTS)
    caches = [Cache(ROOM_FOR_TWO_RESULTS) for _ in range(5)]
    for cache in caches:
        workspace = Workspace(cache=cache, shared_cache=shared_cache)
        cached_call(workspace, zeros_in_a_dict, ONE_MEGABYTE_OF_FLOATS)
    for cache in (shared_cache, *caches):
        assert cache.contains(zeros_in_a_dict, (ONE_MEGABYTE_OF_FLOATS,))


def test_a_file_that_cannot_be_read_is_read_once(monkeypatch):
    read_table = Mock(wraps=from_source.read_table)
    monkeypatch.setattr(from_source, "read_table", read_table)
    original = experiment_on_bytes(b"a,b\n")
    for experiment in (original, original.with_settings(degree=2)):
        with pytest.raises(UserError, match="no rows") as caught:
            _ = experiment.data.dataset
        assert caught.value.message.controls == ("header_row",)
    assert read_table.call_count == 1


def test_the_regularization_path_does_not_replace_the_cached_run():
    def get_run(experiment):
        return experiment.training.run

    experiment = experiment_on_customers()
    assert not experiment.is_cached(get_run)
    run = get_run(experiment)
    _ = experiment.tuning.regularization_path
    assert experiment.is_cached(get_run)
    assert get_run(experiment.with_settings()) is run
