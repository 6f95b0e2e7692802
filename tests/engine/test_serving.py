"""New nodes are embedded from their own edges, and get the vectors of the full path."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skembed import Graph
from skembed.datasets import make_graph
from skembed.graph import Context
from skembed.preprocessing import NodeEncoder
from tests.helpers import NAMES, quick

N = 90
VARIANTS = [(name, {}) for name in NAMES] + [
    ("DMGI", {"aggregation": "attention"}),
    ("MVCDNE", {"variant": "encoder"}),
    ("Node2Vec", {"directed": True}),
]


@cache
def base(kind):
    rng, ids = np.random.default_rng(0), [f"n{i}" for i in range(N)]
    graph, y = make_graph(N, n_attributes=6, homophily={"a": 0.8, "b": 0.5}, mean_degree=4)
    edges = sp.triu(graph.layers["a"]).tocsr()
    edges.data = rng.uniform(0.5, 3, edges.nnz)
    if kind == "events":
        table = pd.DataFrame(
            np.array(ids)[np.transpose(edges.nonzero())], columns=["source", "target"]
        )
        table = table.assign(when=np.arange(len(table)), amount=rng.normal(size=len(table)))
        nodes = pd.DataFrame({"id": ids, "age": rng.normal(y), "city": np.array(list("wxyz"))[y]})
        options = {"attributes": ["age", "city"], "time": "when", "edge_attributes": ["amount"]}
        return Graph.from_edges(table, nodes, **options)
    if kind == "layers":
        return Graph(None, graph.attributes, {"a": edges, "b": graph.layers["b"]}, node_ids=ids)
    scale = 1e9 if kind == "heavy" else 1
    return Graph(edges * scale, None if kind == "bare" else graph.attributes, node_ids=ids)


def add(graph, kind, name, neighbours, rng):
    """Return the graph with one more node, and edges to and from it."""
    rows, options = None if kind == "bare" else rng.normal(size=(1, 6)), {}
    pairs = [(name, other)[:: rng.choice([1, -1])] for other in neighbours]
    if kind == "events":
        rows = pd.DataFrame({"age": [rng.normal()], "city": [rng.choice(["x", "unseen"])]})
        options = {"time": 999, "attributes": pd.DataFrame({"amount": rng.normal(size=len(pairs))})}
    elif kind == "layers":
        options = {"layer": rng.choice(["a", "b"])}
    weights = rng.choice([0, 1, 1, 2.5], len(pairs))
    return graph.add_nodes(rows, node_ids=[name]).add_edges(pairs, weights=weights, **options)


def grown(kind, neighbours):
    """Add a node for each list of positions, which wrap around among the nodes so far."""
    graph, ids, rng = base(kind), list(base(kind).node_ids), np.random.default_rng(0)
    for positions in neighbours:
        ids.append(f"n{len(ids)}")
        graph = add(graph, kind, ids[-1], [ids[p % len(ids)] for p in positions], rng)
    return graph


def full_path(model, graph):
    return model.transform(pickle.loads(pickle.dumps(graph)))


@pytest.fixture
def no_whole_graph(monkeypatch):
    """Return a function after which building any graph of more than a few nodes fails."""
    create = Context.create

    def small_only(adjacency, layers, attributes, *parts, **named):
        assert attributes.shape[0] < N
        return create(adjacency, layers, attributes, *parts, **named)

    return lambda: monkeypatch.setattr(Context, "create", staticmethod(small_only))


NEIGHBOURS = [[3, 7, 7], [], [-2, 5], [-2], [-1, -2], [0, 1, 2, 3], [-7, 3]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "layers", "bare", "events", "heavy"])
@pytest.mark.parametrize(("name", "parameters"), VARIANTS, ids=str)
def test_each_new_node_gets_the_vector_of_the_full_path(name, parameters, kind, no_whole_graph):
    model = quick(name, n_components=48, **parameters).fit(base(kind))
    expected = full_path(model, grown(kind, NEIGHBOURS))
    no_whole_graph()
    graph = grown(kind, NEIGHBOURS)
    for node in range(N - 1, len(graph)):
        assert_allclose(model.transform(graph[[node]])[0], expected[node], atol=2e-4)
    assert_allclose(model.transform(graph), expected, atol=2e-4)


@cache
def fitted(kind):
    return quick("DiffusionEmbedding", n_components=48, smoothing=2).fit(base(kind))


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(-6, 3), max_size=3), min_size=1, max_size=12))
def test_new_nodes_may_link_to_each_other(neighbours):
    graph = grown("plain", neighbours)
    vectors = fitted("plain").transform(graph[-1:])
    assert_allclose(vectors, full_path(fitted("plain"), graph)[-1:], atol=2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("links", [[-2], [-2, 5]])
def test_a_chain_that_is_longer_than_any_step_reaches(links):
    graph = grown("bare", [[4]] + [links] * 60)
    vectors = fitted("bare").transform(graph[-1:])
    assert_allclose(vectors, full_path(fitted("bare"), graph)[-1:], atol=2e-4)


def test_an_edge_between_old_nodes_moves_them():
    graph = grown("plain", [[3]]).add_edges([("n3", "n50")])
    vectors = fitted("plain").transform(graph)
    assert_array_equal(vectors, full_path(fitted("plain"), graph))
    assert not np.allclose(vectors[3], fitted("plain").embedding_[3], atol=1e-3)


def test_models_of_different_stages_serve_one_growing_graph(no_whole_graph):
    middle = grown("plain", [[3], [4, -2]])
    later = quick("SANRL").fit(middle)
    graph = add(middle, "plain", "last", ["n2", f"n{N}"], np.random.default_rng(1))
    expected = [full_path(model, graph[-1:]) for model in (fitted("plain"), later)]
    later.transform(graph[-1:])
    no_whole_graph()
    for model, vector in zip((fitted("plain"), later), expected, strict=True):
        assert_allclose(model.transform(graph[-1:]), vector, atol=2e-4)


def test_a_refit_serves_its_own_vectors_and_pickles_no_tables():
    model, graph = quick("DANE").fit(base("plain")), grown("plain", [[3, 9]])
    size, before = len(pickle.dumps(model)), model.transform(graph[-1:])
    assert len(pickle.dumps(model)) == size
    after = model.set_params(warm_start=True).fit(base("plain")).transform(graph[-1:])
    assert not np.allclose(before, after, atol=1e-4)
    assert_allclose(after, full_path(model, graph[-1:]), atol=2e-4)


def test_tables_that_do_not_fit_leave_the_full_path(monkeypatch):
    monkeypatch.setattr("skembed._engine.serving.total_memory", lambda: 1000)
    model, graph = quick("SANRL").fit(base("plain")), grown("plain", [[3, 9]])
    assert_array_equal(model.transform(graph[-1:]), full_path(model, graph[-1:]))


@pytest.mark.slow
def test_threads_grow_and_serve_their_own_branches():
    model, trunk = quick("DANE").fit(base("plain")), grown("plain", [[3], [4]])

    def branch(seed):
        graph, rng = trunk, np.random.default_rng(seed)
        for name in "xyz":
            graph = add(graph, "plain", name, [f"n{i}" for i in rng.integers(N + 2, size=3)], rng)
            vector = model.transform(graph.select([name]))
        return graph, vector

    with ThreadPoolExecutor(4) as pool:
        for graph, vector in list(pool.map(branch, range(8))):
            assert len(graph) == N + 5
            assert_allclose(vector, full_path(model, graph[-1:]), atol=2e-4)


def test_an_encoder_serves_a_grown_graph(no_whole_graph):
    encoder = NodeEncoder(quick("DANE"), base("plain")).fit([["n0"]])
    expected = full_path(encoder.embedding_, grown("plain", NEIGHBOURS)[[N + 2, 4]])
    no_whole_graph()
    encoder.set_params(graph=grown("plain", NEIGHBOURS))
    vectors = encoder.transform([[f"n{N + 2}"], ["n4"], ["unknown"]])
    assert_allclose(vectors, [*expected, encoder.means_[0]], atol=2e-4)


@pytest.mark.slow
def test_many_additions_give_the_graph_that_is_built_at_once():
    rng, graph = (
        np.random.default_rng(0),
        Graph(sp.eye_array(3, k=1), np.ones((3, 2)), node_ids=[5, 6, 7]),
    )
    values, ends = rng.normal(size=(300, 2)), rng.integers(3 + np.arange(300))
    for node, (row, end) in enumerate(zip(values, ends, strict=True), 8):
        graph = graph.add_nodes(row[None], node_ids=[node]).add_edges([(node, 5 + end)])
    edges = sp.coo_array((np.ones(302), ([0, 1, *range(3, 303)], [1, 2, *ends])), (303, 303))
    built = Graph(edges, np.vstack([np.ones((3, 2)), values]), node_ids=range(5, 308))
    assert graph._whole.schema.fingerprint == built._whole.schema.fingerprint
    with pytest.raises(ValueError, match="200 occurs more than once"):
        graph.add_nodes(1, node_ids=[200])


def test_an_added_id_in_another_spelling_is_refused():
    graph = base("bare").add_nodes(1, node_ids=["7"])
    with pytest.raises(ValueError, match="may be one node"):
        graph.add_nodes(1, node_ids=[7])
    with pytest.raises(ValueError, match="as numbers and the other as text"):
        graph.add_edges([(7, "n1")])
