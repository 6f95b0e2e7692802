import numpy as np
import pytest
from numpy.testing import assert_array_equal

import skembed
from skembed import Graph
from skembed._engine.cache import FITS, FitCache
from skembed._engine.steps import Scale
from skembed.methods._dane import DANECodes
from tests.helpers import assert_same_state, quick


def misses(cache, keys, size=1):
    computed = []
    for key in keys:
        cache.get(key, lambda key=key: computed.append(key), lambda value: size)
    return computed


def test_a_cycle_one_entry_too_long_still_mostly_hits():
    assert len(misses(FitCache(3), "abcd" * 10)) == 4 + 9


def test_a_new_cycle_displaces_a_stale_one():
    cache = FitCache(2)
    misses(cache, "abab")
    assert misses(cache, "xy" * 5) == ["x", "y"]


def test_an_oversized_entry_evicts_nothing():
    cache = FitCache(2)
    misses(cache, "a")
    assert misses(cache, "bb", size=3) == ["b", "b"]
    assert misses(cache, "a") == []


def test_only_finished_fits_are_stored():
    cache = FitCache(2)
    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0, len)
    assert misses(cache, "a") == ["a"]


def test_entries_are_copied_in_and_out(planted):
    expected = quick("DANE", cache=False).fit_transform(planted[0])
    for _ in range(3):
        fitted = quick("DANE").fit(planted[0])
        assert_array_equal(fitted.embedding_, expected)
        fitted.embedding_[:] = 0


def test_the_key_is_the_content_of_the_graph(planted, trainings):
    edges, attributes = planted[0].adjacency, planted[0].attributes.toarray()
    for graph in planted[0], Graph(edges.toarray(), attributes, directed=False):
        quick("DiffusionEmbedding").fit(graph)
    assert len(trainings) == 1
    attributes[77, 5] += 1
    for graph in Graph(edges, attributes), Graph(edges * 2, attributes):
        quick("DiffusionEmbedding").fit(graph)
    assert len(trainings) == 3


@pytest.mark.parametrize(
    "parameters",
    [
        {"cache": False},
        {"random_state": None},
        {"random_state": np.random.RandomState(0)},
        {"inductive": True},
        {"semi_supervised": True},
    ],
)
def test_bypass(planted, trainings, parameters):
    for _ in range(2):
        quick("DMGI", **parameters).fit(*planted)
    assert len(trainings) == 2


def test_the_size_can_be_set(planted, trainings, monkeypatch):
    monkeypatch.setattr(FITS, "max_bytes", FITS.max_bytes)
    quick("DiffusionEmbedding").fit(planted[0])
    skembed.set_cache_size(0)
    quick("DiffusionEmbedding").fit(planted[0])
    assert len(trainings) == 2


@pytest.mark.parametrize(
    ("change", "n_trainings"),
    [({"smoothing": 3}, 1), ({"max_epochs": 2}, 2), ({"edge_focus": 1}, 2)],
)
def test_settings_share_their_early_steps_and_get_the_same_bits(
    planted, monkeypatch, change, n_trainings
):
    expected, calls = quick("DANE", cache=False, **change).fit(planted[0]), []
    for step in Scale, DANECodes:
        monkeypatch.setattr(step, "fit", counted(step.fit, calls))
    quick("DANE").fit(planted[0])
    assert_same_state(quick("DANE", **change).fit(planted[0]), expected)
    assert (calls.count("Scale"), calls.count("DANECodes")) == (1, n_trainings)


def counted(fit, calls):
    return lambda step, *args: calls.append(step.kind) or fit(step, *args)


@pytest.mark.slow
@pytest.mark.parametrize("n_bytes", [3000, 12_000, 40_000, 100_000])
def test_a_cache_that_holds_only_some_steps_changes_no_bit(make, planted, monkeypatch, n_bytes):
    monkeypatch.setattr(FITS, "max_bytes", n_bytes)
    expected = {n: make(smoothing=n, cache=False).fit(planted[0]) for n in (1, 2)}
    for smoothing in 1, 2, 1:
        assert_same_state(make(smoothing=smoothing).fit(planted[0]), expected[smoothing])
