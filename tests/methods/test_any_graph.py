"""The attribute methods' defaults on tables, unlike neighbours, roles and bare graphs."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize

import skembed
from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.graph import edge_matrix
from skembed.methods._layout import hop_widths
from tests.helpers import NAMES, accuracy

pytestmark = pytest.mark.slow

N = 900


@pytest.fixture(params=["DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI"])
def embed(request):
    return getattr(skembed, request.param)().fit_transform


def r2(vectors, y):
    return cross_val_score(Ridge(), vectors, y).mean()


def random_edges(rng, degree=3):
    return edge_matrix(*rng.integers(N, size=(2, degree * N)), N).sign()


def test_own_values_neighbours_and_degree_stay_readable_and_fill_the_width(embed):
    rng = np.random.default_rng(0)
    edges, values = make_graph(N, homophily=0)[0].adjacency, rng.normal(50, 9, (N, 6))
    vectors, mean = embed(Graph(edges, values)), normalize(edges, "l1")
    near = mean @ (values[:, 1] - 50)
    for target in values[:, 0], near, values[:, 1] - near, mean @ near, np.log1p(edges.sum(axis=1)):
        assert r2(vectors, target) > 0.95
    assert (vectors.std(axis=0) > 0.01).all()


def test_an_amount_keeps_its_size_beside_many_categories(embed):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"city": pd.Categorical(rng.integers(200, size=N))})
    table["spend"] = rng.uniform(10, 90, N) * (rng.random(N) < 0.3)
    table["age"] = rng.normal(40, 9, N)
    vectors = embed(Graph(make_graph(N)[0].adjacency, table))
    assert min(r2(vectors, table["spend"]), r2(vectors, table["age"])) > 0.95


def test_two_useless_columns_hide_no_community(embed):
    graph, y = make_graph(400, homophily=0.9)
    noise = np.random.default_rng(0).normal(20, 1, (400, 2))
    assert accuracy(embed(Graph(graph.adjacency, noise)), y) > 0.95


@pytest.mark.parametrize("n_attributes", [8, 150])
def test_unlike_neighbours_help(embed, n_attributes):
    graph, y = make_graph(N, homophily=-0.7, n_attributes=n_attributes, attribute_signal=0.12)
    assert accuracy(embed(graph), y) > 0.9 > 0.7 > accuracy(graph.attributes, y)


def test_friends_differ_from_foes(embed):
    rng = np.random.default_rng(0)
    camp, (a, b) = rng.random(200) < 0.5, rng.integers(200, size=(2, 1600))
    edges = {"source": a, "target": b, "sign": np.where(camp[a] == camp[b], "friend", "foe")}
    graph = Graph.from_edges(edges, pd.DataFrame({"id": range(200)}), layer="sign")
    assert accuracy(embed(graph), camp) > 0.95


def test_in_differs_from_out_and_weights_count(embed):
    rng = np.random.default_rng(0)
    edges, values = random_edges(rng), rng.normal(size=(N, 3))
    edges.data = rng.lognormal(14, 0.5, edges.nnz)
    edges = sp.triu(edges, 1) + sp.tril(edges, -1)
    vectors = embed(Graph(edges, values))
    for way in edges, edges.T:
        assert r2(vectors, normalize(way, "l1") @ values[:, 0]) > 0.9
        assert r2(vectors, np.log1p(way.sum(axis=1) / edges.data.mean())) > 0.9


def test_roles_carry_over_to_other_components(embed):
    graph = nx.disjoint_union_all([nx.balanced_tree(3, 3)] * 15)
    depth = np.tile(np.repeat(range(4), [1, 3, 9, 27]), 15)
    assert accuracy(embed(graph), depth) > 0.97


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("seed", [0, 1])
def test_tiny_graphs_have_sensible_cosines_in_any_order(name, seed):
    order = np.random.default_rng(seed).permutation(100) if seed else np.arange(100)
    edges = nx.to_scipy_sparse_array(nx.ring_of_cliques(10, 10))[order][:, order]
    rows, clique = normalize(getattr(skembed, name)().fit_transform(edges)), order // 10
    cosines, is_same = rows @ rows.T, clique == clique[:, None]
    assert np.quantile(cosines[is_same], 0.05) > 0.5 > np.quantile(cosines[~is_same], 0.95)


def test_a_heavy_new_edge_moves_no_old_vector():
    edges = random_edges(np.random.default_rng(0))
    edges.data *= np.linspace(1e7, 2e7, edges.nnz)
    graph = Graph(edges.maximum(edges.T))
    fitted = DiffusionEmbedding(n_components=32).fit(graph)
    grown = graph.add_nodes(1).add_edges([(N, 0)], weights=[1e9])
    np.testing.assert_allclose(fitted.transform(grown[:N]), fitted.embedding_, atol=1e-3)


@settings(max_examples=60)
@given(st.integers(1, 300), st.sampled_from([0, 1, 5, 40, 110]), st.sampled_from([1, 2, 30]))
def test_the_blocks_always_add_up_to_the_width(width, n_columns, n_layers):
    rng = np.random.default_rng(0)
    layers = list(rng.random((n_layers, 20, 20)) * (rng.random((n_layers, 20, 20)) < 0.1))
    graph = Graph(None, rng.normal(size=(20, n_columns)), layers)
    assert DiffusionEmbedding(n_components=width).fit_transform(graph).shape == (20, width)


@given(st.lists(st.integers(1, 3), min_size=1), st.integers(1, 99), st.integers(0, 200))
def test_hops_fit_their_room_and_never_widen(n_hops, n_columns, room):
    widths = hop_widths(n_hops, n_columns, room)
    assert sum(map(sum, widths)) <= room
    assert all(list(hops) == sorted(hops, reverse=True) for hops in widths)
