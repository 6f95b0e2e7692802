"""One pair is scored from the edges around it, and gets the score of the full path."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from skembed import Graph, load, save
from skembed.graph import Grown
from skembed.link_prediction import EdgeEmbedder, LinkPredictor, NodePairs, PairFeatures
from skembed.link_prediction._network import Network
from tests.engine.test_serving import NEIGHBOURS, N, add, base, grown
from tests.helpers import quick

pytestmark = pytest.mark.slow

OLD = [("n3", "n7"), ("n0", "n1"), ("n5", "n5"), ("n40", "n2")]
NEW = [(f"n{N + a}", f"n{b}") for a in range(7) for b in (0, 3, 7, N, N + 2)]
PAIRS = OLD + NEW + [pair[::-1] for pair in NEW[::3]]


def scores(model, graph, pairs):
    score = getattr(model, "decision_function", None) or model.transform
    return score(NodePairs(graph, pairs))


def assert_served(model, graph, pairs, monkeypatch, atol=2e-3):
    """``graph`` makes the graph, since pickling one joins its parts."""
    many = pairs * 5
    expected = scores(model, pickle.loads(pickle.dumps(graph())), many)[: len(pairs)]
    size, served = len(pickle.dumps(model)), graph()
    scores(model, served, pairs[-1:])
    with monkeypatch.context() as patch:
        patch.delattr(Network, "paths")
        patch.setattr(Network, "__init__", None)
        patch.setattr(Grown, "whole", None)
        with ThreadPoolExecutor(3) as pool:
            found = list(pool.map(lambda pair: scores(model, served, [pair])[0], pairs))
        assert_allclose(found, expected, rtol=1e-5, atol=atol)
        assert_allclose(scores(model, served, pairs[-4:]), expected[-4:], rtol=1e-5, atol=atol)
    assert len(pickle.dumps(model)) == size


def predictor(graph):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("skembed.link_prediction._predictor._MOST_ROUNDS", 1)
        return LinkPredictor(quick("DiffusionEmbedding")).fit(graph)


@cache
def fitted(name, kind):
    if name == "predictor":
        return predictor(base(kind))
    model = PairFeatures() if name == "features" else EdgeEmbedder(quick("DiffusionEmbedding"))
    return model.fit(NodePairs(base(kind), OLD), [0] * len(OLD))


@pytest.mark.parametrize("kind", ["plain", "layers", "events"])
@pytest.mark.parametrize("name", ["features", "embedder", "predictor"])
def test_one_pair_gets_the_score_of_the_full_path(name, kind, monkeypatch):
    assert_served(fitted(name, kind), lambda: base(kind), OLD, monkeypatch)
    assert_served(fitted(name, kind), lambda: grown(kind, NEIGHBOURS), PAIRS, monkeypatch)


def test_a_model_that_was_fitted_on_a_grown_graph(monkeypatch):
    middle = grown("events", NEIGHBOURS)
    model = predictor(middle)

    def later():
        return add(middle, "events", "z", ["n3", f"n{N}"], np.random.default_rng(1))

    assert_served(model, later, [*PAIRS[:12], ("z", "n7"), ("n3", "z")], monkeypatch)


@pytest.mark.parametrize("typed", [False, True])
def test_new_nodes_take_their_side(typed, monkeypatch):
    block = sp.random_array((40, 30), density=0.15, random_state=0)
    types = ["user"] * 40 + ["item"] * 30
    graph = Graph(
        sp.block_array([[None, block], [block.T, None]]), node_types=types if typed else None
    )

    def later():
        more = graph.add_nodes(3, node_types=["user", "item", "new"] if typed else None)
        return more.add_edges([(70, 45), (70, 50), (71, 2), (71, 70)])

    pairs = [(70, 41), (3, 71), (72, 1), (71, 70), (60, 70)]
    assert_served(predictor(graph), later, pairs, monkeypatch)


def test_hubs_are_sampled_alike(monkeypatch):
    edges = sp.random_array((5000, 5000), density=0.0005, random_state=0).tolil()
    edges[0, 1:4096], edges[2000:, 1] = 1, 1
    graph = Graph(edges.tocsr())
    model = PairFeatures().fit(NodePairs(graph, [(0, 1)]))

    def later():
        return graph.add_nodes(2).add_edges([(5000, 0), (1, 5000), (5001, 0), (5001, 9)])

    pairs = [(0, 1), (1, 0), (7, 0), (2500, 3000), (5000, 1), (1, 5001), (5001, 5000)]
    assert_served(model, later, pairs, monkeypatch, atol=1e-4)


def test_an_edge_between_old_nodes_is_seen():
    graph = grown("plain", [[3]]).add_edges([("n40", "n2")])
    for name in "features", "predictor":
        model = fitted(name, "plain")
        assert_allclose(scores(model, graph, OLD[-1:])[0], scores(model, graph, OLD * 2)[-1], 1e-4)


def test_the_guard_holds_on_a_graph_that_grew_from_another_split():
    edges = base("plain").adjacency.tolil()
    a, b = (ends[0] for ends in edges.nonzero())
    edges[a, b] = 0
    other = Graph(edges.tocsr(), base("plain").attributes, node_ids=base("plain").node_ids)
    for name in "embedder", "predictor":
        with pytest.raises(ValueError, match="leaks"):
            scores(fitted(name, "plain"), other.add_nodes(1, node_ids=["z"]), [(f"n{a}", f"n{b}")])


def test_a_refit_drops_what_was_prepared():
    model, graph = predictor(base("plain")), grown("plain", NEIGHBOURS)
    before = scores(model, graph, NEW[:1])
    after = scores(model.set_params(random_state=1).fit(base("plain")), graph, NEW[:1])
    assert not np.allclose(before, after)
    assert_allclose(after, scores(pickle.loads(pickle.dumps(model)), graph, NEW[:1]))


@pytest.mark.filterwarnings("error")
def test_a_mapped_predictor_serves(tmp_path):
    model = fitted("predictor", "events")
    save(model, tmp_path / "model")
    twin = load(tmp_path / "model", mmap_mode="r")
    for pairs in NEW[:1], PAIRS:
        graph = grown("events", NEIGHBOURS)
        assert_allclose(scores(twin, graph, pairs), scores(model, graph, pairs), rtol=0)
