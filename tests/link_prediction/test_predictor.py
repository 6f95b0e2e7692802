"""PairFeatures, LinkPredictor and top_links."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skembed import DiffusionEmbedding, Graph, load, save
from skembed.datasets import make_graph
from skembed.graph import edge_matrix
from skembed.link_prediction import (
    EdgeEmbedder,
    LinkPredictor,
    NodePairs,
    PairFeatures,
    split_edges,
    top_links,
)
from tests.helpers import quick

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def few_examples(monkeypatch):
    monkeypatch.setattr("skembed.link_prediction._predictor._MOST_ROUNDS", 2)
    monkeypatch.setattr("skembed.link_prediction._predictor._N_HARD", 20_000)


def described(graph, pairs):
    return PairFeatures().set_output(transform="pandas").fit_transform(NodePairs(graph, pairs))


def orders(n_rows=12_000, n_items=1200, loyalty=0.9):
    """Each user mostly buys the items of one of twenty groups."""
    rng = np.random.default_rng(0)
    user, item = rng.integers(600, size=n_rows), rng.integers(n_items, size=n_rows)
    item = np.where(rng.random(n_rows) < loyalty, item - item % 20 + user % 20, item)
    return pd.DataFrame({"source": user, "target": item})


@given(st.integers(0, 99))
def test_features_match_the_dense_formulas(seed):
    D = nx.to_numpy_array(nx.gnp_random_graph(12, 0.2, seed, directed=True))
    A = np.maximum(D, D.T)
    pairs, W = np.argwhere((A == 0) & ~np.eye(12, dtype=bool)), np.diag(1 / A.sum(axis=1).clip(1))
    table = described(Graph(D, directed=True), pairs[::-1])[::-1]
    for name, matrix in {
        "common_neighbors": A @ A,
        "resource_allocation": A @ W @ A,
        "three_step_paths": A @ A @ A,
        "three_step_allocation": A @ W @ A @ W @ A,
        "paths_forward": D @ D,
        "paths_backward": D.T @ D.T,
        "common_successors": D @ D.T,
        "common_predecessors": D.T @ D,
        "target_in_degree": np.ones((12, 12)) @ D,
    }.items():
        assert_allclose(table[name], matrix[tuple(pairs.T)], rtol=1e-5, err_msg=name)


def test_the_reverse_edge_and_recency():
    edges = {"source": list("abc"), "target": list("bca"), "day": [1, 4, 10]}
    table = described(Graph.from_edges(edges, time="day", directed=True), [("b", "a"), ("b", "c")])
    assert table[["edge", "reverse_edge", "pair_age"]].to_numpy().tolist() == [[0, 1, 9], [1, 0, 6]]
    assert table["source_last_edge_age"].tolist() == [6, 6]


def test_a_hub_is_counted_exactly_as_a_common_neighbour():
    n = 100_000
    star = Graph(edge_matrix(np.zeros(n - 1, int), np.arange(1, n), n))
    assert (described(star, np.arange(1, 2001).reshape(-1, 2))["common_neighbors"] == 1).all()


@pytest.mark.parametrize("kind", ["undirected", "directed", "two-sided", "multiplex", "timed"])
def test_on_a_random_graph_it_scores_at_chance(kind):
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(1000, size=(8000, 3)), columns=["source", "target", "t"])
    if kind == "undirected":
        edges = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    edges = edges.assign(kind=edges.t % 2, target=edges.target + 1000 * (kind == "two-sided"))
    options = {"multiplex": {"layer": "kind"}, "timed": {"time": "t"}}.get(kind, {})
    split = {"after": 800} if kind == "timed" else {"test_size": 0.2}
    pairs, y = split_edges(Graph.from_edges(edges, **options), **split)
    assert (
        abs(LinkPredictor(quick("DiffusionEmbedding")).fit(pairs.graph).score(pairs, y) - 0.5)
        < 0.04
    )


@pytest.mark.parametrize(
    "parts", [{}, {"embedding": quick("Node2Vec"), "classifier": LogisticRegression(max_iter=999)}]
)
def test_it_finds_hidden_edges_whichever_end_comes_first(parts):
    pairs, y = split_edges(make_graph(400, n_classes=10, homophily=0.9)[0])
    model = LinkPredictor(**parts).fit(pairs, y)
    assert model.score(pairs, y) > 0.88
    assert np.mean(model.predict(pairs) == y) > 0.8
    turned = NodePairs(pairs.graph, pairs.indices[:, ::-1])
    assert_allclose(model.predict_proba(turned), model.predict_proba(pairs), atol=1e-4)


def test_direction_counts_and_a_return_is_suggested():
    rng = np.random.default_rng(0)
    fans, stars = rng.integers(300, size=3000), rng.integers(300, 400, size=3000)
    friends = rng.integers(300, size=(2, 1000))
    ends = np.hstack([[fans, stars], friends, friends[::-1, :900]])
    graph = Graph(edge_matrix(*ends, 400).sign())
    model, one_way = LinkPredictor().fit(graph), friends[:, 900:]
    best = top_links(model, graph, one_way[1], k=3)
    assert (
        len(set(zip(*one_way[::-1], strict=True)) & set(zip(best.source, best.target, strict=True)))
        > 80
    )
    pairs, y = split_edges(graph)
    true, model = pairs.indices[(y == 1) & (pairs.indices[:, 1] >= 300)], model.fit(pairs.graph)
    forward, backward = (
        model.decision_function(NodePairs(pairs.graph, p)) for p in (true, true[:, ::-1])
    )
    assert np.mean(forward > backward) > 0.95


def test_recent_partners_are_likelier_in_a_timed_graph():
    rng = np.random.default_rng(0)
    time = np.arange(9000)
    ends = (time[:, None] // 25 + rng.integers(60, size=(9000, 2))) % 500  # activity moves on
    graph = Graph.from_edges({"source": ends[:, 0], "target": ends[:, 1], "t": time}, time="t")
    pairs, y = split_edges(graph, after=8800)
    assert LinkPredictor().fit(pairs.graph).score(pairs, y) > 0.95


@pytest.mark.parametrize("is_typed", [True, False])
def test_users_are_offered_new_items_of_their_group(is_typed):
    rows = orders()
    if is_typed:
        graph = Graph.from_edges(rows, source_type="user", target_type="item")
        users, number = [("user", user) for user in range(600)], lambda ids: ids.str[1]
    else:
        graph = Graph.from_edges(rows.assign(target=rows.target + 1000))
        users, number = list(range(600)), lambda ids: ids % 1000 + 1000 * (ids >= 2000)
    model = LinkPredictor().fit(graph)
    best = top_links(model, graph, users[::-1], k=5)
    assert best.source.tolist() == [user for user in users[::-1] for _ in range(5)]
    assert not best.target.isin(users).any()
    assert (best.groupby("source", sort=False).score.diff().dropna() <= 0).all()
    found = pd.DataFrame({"source": number(best.source), "target": number(best.target)})
    assert found.merge(rows).empty
    assert np.mean(found.source % 20 == found.target % 20) > 0.95
    assert_allclose(
        best.score, model.decision_function(NodePairs(graph, best.iloc[:, :2])), atol=1e-4
    )
    assert not top_links(model.embedding_, graph, users, k=5).target.isin(users).any()


def test_top_links_embeds_another_graph_once_and_fills_up_a_node_without_edges(monkeypatch):
    graph = make_graph(1500, n_attributes=0)[0]
    steps = EdgeEmbedder(quick("DiffusionEmbedding")), StandardScaler(), LogisticRegression()
    model, calls = make_pipeline(*steps).fit(*split_edges(graph)), []
    transform = DiffusionEmbedding.transform
    monkeypatch.setattr(
        DiffusionEmbedding, "transform", lambda *a: calls.append(1) or transform(*a)
    )
    monkeypatch.setattr("skembed.link_prediction._ranking._PAIRS_PER_CALL", 100)
    best = top_links(model, graph.add_nodes(1), [0, 1, 2, 1500], k=30)
    assert (len(calls), best.groupby("source").size().tolist()) == (1, [30] * 4)


def test_it_is_saved_scores_a_grown_graph_and_refuses_another_split(planted, tmp_path):
    graph = planted[0]
    model = LinkPredictor().fit(graph)
    save(model, tmp_path / "file")
    grown = graph.add_nodes(graph[0].attributes).add_edges([(120, 0)])
    for other in graph, grown:
        found = top_links(load(tmp_path / "file"), other, other.node_ids[-1:], k=3)
        assert found.equals(top_links(model, other, other.node_ids[-1:], k=3))
    assert_array_equal(planted[1][found.target], planted[1][0])
    with pytest.raises(ValueError, match="leaks its label"):
        model.score(*split_edges(graph))
    with pytest.raises(ValueError, match="at least 4 edges"):
        model.fit(Graph(np.eye(3, k=1)))
    assert model.score(graph) > 0.6


@pytest.mark.parametrize("graph", [nx.path_graph(5), nx.complete_graph(6), nx.star_graph(8)])
def test_tiny_graphs(graph):
    best = top_links(LinkPredictor().fit(graph), graph, [1], k=9)
    assert sorted(best.target) == sorted(nx.non_neighbors(graph, 1))
