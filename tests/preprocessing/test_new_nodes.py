"""New nodes get their features from their own edges, as on the full path."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.model_selection import KFold

from skembed import load, save
from skembed.datasets import make_graph
from skembed.evaluation import most_similar
from skembed.preprocessing import NeighborFeatures, NeighborTargetEncoder
from tests.engine.test_serving import NEIGHBOURS, N, base, full_path, grown, no_whole_graph  # noqa: F401
from tests.helpers import quick

TANGLED = [*NEIGHBOURS, list(range(30)), [-2, -3, -4, 1, 2], [-2, -3, -4, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "layers", "bare", "events"])
@pytest.mark.parametrize("cv", [3, KFold(3)], ids=str)
def test_each_new_node_gets_the_row_of_the_full_path(cv, kind, no_whole_graph):  # noqa: F811
    model = NeighborTargetEncoder(cv=cv).fit(base(kind)[:60], np.arange(60) % 3)
    expected = full_path(model, grown(kind, TANGLED))
    no_whole_graph()
    graph = grown(kind, TANGLED)
    for node in range(N - 1, len(graph)):
        assert_allclose(model.transform(graph[[node]])[0], expected[node], rtol=1e-4, atol=1e-6)
    assert_allclose(model.transform(graph), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("kind", ["plain", "bare", "events"])
def test_features_of_a_later_graph_are_those_of_a_fit_on_it(kind, monkeypatch):
    model, later = NeighborFeatures().fit(base(kind)), grown(kind, TANGLED)
    rows = model.set_output(transform="pandas").transform(later)
    expected = NeighborFeatures().set_output(transform="pandas").fit_transform(later)
    # For a blank cell, each has the mean of its own fit.
    is_measured = rows != np.concatenate(
        [s.fills_ for s in model.steps_.values() if "fills_" in s.arrays]
    )
    assert_frame_equal(rows[is_measured], expected[rows.columns][is_measured], rtol=1e-4)
    monkeypatch.setattr(NeighborFeatures, "_steps_on", None)  # the second call is a look-up
    assert_frame_equal(model.transform(later[3:9]), rows[3:9])


def test_the_nearest_nodes_in_a_grown_graph(no_whole_graph):  # noqa: F811
    model, nodes = quick("DiffusionEmbedding").fit(base("plain")), ["n4", f"n{N + 2}"]
    whole = grown("plain", NEIGHBOURS)
    expected = most_similar(full_path(model, whole), whole, nodes)
    no_whole_graph()
    assert_frame_equal(most_similar(model, grown("plain", NEIGHBOURS), nodes), expected, atol=1e-4)


def test_the_nearest_nodes_need_no_copy_of_the_vectors():
    graph = make_graph(3000, n_attributes=0)[0]
    model = quick("DiffusionEmbedding", n_components=128).fit(graph)
    tracemalloc.start()
    most_similar(model, graph, [7])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < model.embedding_.nbytes / 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [NeighborFeatures(), NeighborTargetEncoder(cv=3)], ids=str)
def test_a_mapped_model_serves_threads(model, tmp_path):
    save(model.fit(base("events")[:60], np.arange(60) % 3), tmp_path / "model")
    twin, graph = load(tmp_path / "model", mmap_mode="r"), grown("events", TANGLED)
    with ThreadPoolExecutor(3) as pool:
        rows = list(pool.map(lambda node: twin.transform(graph[[node]])[0], range(N, len(graph))))
    assert_allclose(rows, full_path(model, graph)[N:], rtol=1e-4, atol=1e-6)
