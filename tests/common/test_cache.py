"""Results are found by their arguments, and last no longer than what they were made from."""

import weakref

import numpy as np
import pytest

from logreg.common.cache import Cache
from logreg.common.errors import UserError
from logreg.experiment.workspace import Workspace
from logreg.reading import from_source
from logreg.views.train.comparisons import regularization_path_figure
from tests.tables import experiment_on_bytes, experiment_on_customers


def in_a_dict(size):
    return {"values": np.zeros(size)}


def test_the_same_arguments_give_the_same_result_but_only_to_its_owner():
    mine, theirs = Workspace(), Workspace()
    assert mine.work(np.ones, 3) is mine.work(np.ones, 3)
    assert theirs.work(np.ones, 3) is not mine.work(np.ones, 3)


def test_a_stage_keeps_a_result_for_each_input_until_that_input_goes():
    work = Workspace().work
    ones, zeros = work(np.ones, 3), work(np.zeros, 3)
    first, second = (weakref.ref(work(np.cumsum, each)) for each in (ones, zeros))
    assert work(np.cumsum, ones) is first()
    work(np.ones, 4)
    assert (first(), work(np.cumsum, zeros) is second()) == (None, True)


def test_other_choices_replace_a_result():
    work = Workspace().work
    old = weakref.ref(work(np.repeat, work(np.ones, 3), 2))
    assert len(work(np.repeat, work(np.ones, 3), 3)) == 9
    assert old() is None


def test_the_longest_idle_visitor_loses_results_when_memory_is_short():
    caches = [Cache(2_500_000) for _ in range(3)]
    for cache in caches:
        Workspace(cache=cache).work(in_a_dict, 125_000)
    assert [cache.contains(in_a_dict, (125_000,)) for cache in caches] == [False, True, True]


def test_a_result_that_many_hold_counts_once():
    common = Cache(2_500_000)
    caches = [Cache(2_500_000) for _ in range(5)]
    for cache in caches:
        Workspace(cache=cache, shared_cache=common).work(in_a_dict, 125_000)
    assert all(cache.contains(in_a_dict, (125_000,)) for cache in (common, *caches))


def test_a_file_that_cannot_be_read_is_read_once(monkeypatch):
    reads, read_table = [], from_source.read_table
    monkeypatch.setattr(from_source, "read_table", lambda *a: reads.append(1) or read_table(*a))
    experiment = experiment_on_bytes(b"a,b\n")
    for each in (experiment, experiment.with_settings(degree=2)):
        with pytest.raises(UserError, match="no rows") as caught:
            _ = each.data.dataset
        assert caught.value.message.controls == ("header_row",)
    assert len(reads) == 1


def test_the_effect_of_the_penalty_leaves_the_run_alone():
    experiment = experiment_on_customers()
    assert not experiment.is_cached(lambda each: each.training.run)
    run = experiment.training.run
    regularization_path_figure(experiment)
    assert experiment.is_cached(lambda each: each.training.run)
    assert experiment.with_settings().training.run is run
