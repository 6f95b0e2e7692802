import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import shortest_path
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.evaluation import link_scores
from skembed.evaluation._suggestions import rank_metrics
from skembed.graph import context_of
from skembed.link_prediction import EdgeEmbedder, NodePairs, split_edges
from skembed.link_prediction._network import node_kinds

NEGATIVES = ["uniform", "degree", "hard"]


def embedding():
    return DiffusionEmbedding(n_components=8)


def linked(matrix, pairs):
    return (matrix + matrix.T).toarray()[tuple(pairs.indices.T)] > 0


def two_sided(n_left=200, n_right=100, density=0.1, symmetric=True):
    block = sp.random_array((n_left, n_right), density=density, random_state=0).sign()
    return sp.block_array([[None, block], [block.T * symmetric, None]], format="csr")


def events(seed=0, n_nodes=40, n_rows=400):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(n_nodes, size=(n_rows, 2)), columns=["source", "target"])
    return rows.assign(when=rng.integers(-8, 2, n_rows), how=rng.choice(["a", "b"], n_rows))


@pytest.mark.parametrize("symmetric", [True, False])
def test_sides_are_found(symmetric):
    edges = sp.block_diag([two_sided(symmetric=symmetric), np.zeros((1, 1))])
    kinds = node_kinds(context_of(Graph(edges)))
    assert_array_equal(kinds, [0] * 200 + [1] * 100 + [-1])


def test_the_sides_of_another_component_are_unknown():
    context = context_of(Graph(sp.block_diag([two_sided(), [[0, 1], [1, 0]]])))
    assert node_kinds(context)[-2:].tolist() == [-1, -1]
    assert sorted(node_kinds(context, guess=True)[-2:]) == [0, 1]


def test_a_path_and_an_odd_cycle_have_no_sides():
    path = np.eye(50, k=1) + np.eye(50, k=-1)
    triangle = sp.block_diag([two_sided(), 1 - np.eye(3)])
    for edges in path, triangle:
        assert not node_kinds(context_of(Graph(edges))).any()


@pytest.mark.slow
@pytest.mark.parametrize("negatives", NEGATIVES)
@pytest.mark.parametrize("symmetric", [True, False])
def test_a_random_two_sided_graph_scores_at_chance(symmetric, negatives):
    graph = Graph(two_sided(symmetric=symmetric))
    pairs, y = split_edges(graph, test_size=0.3, negatives=negatives)
    assert ((pairs.indices < 200).sum(axis=1) == 1).all()
    assert link_scores(embedding(), pairs, y, max_queries=5)["auc"] == pytest.approx(0.5, abs=0.06)


@given(
    seed=st.integers(0, 1000),
    negatives=st.sampled_from(NEGATIVES),
    layer=st.sampled_from([None, "a"]),
)
def test_the_future_is_hidden_and_the_past_kept(seed, negatives, layer):
    rows = events(seed)
    graph = Graph.from_edges(rows, time="when", layer="how")
    pairs, y = split_edges(graph, after=0, layer=layer, negatives=negatives, random_state=seed)
    rows = rows[(rows.when >= 0) & (rows.source != rows.target) & (rows.how == (layer or rows.how))]
    future = set(map(frozenset, zip(rows.source, rows.target, strict=True)))
    assert [frozenset(pair) in future for pair in pairs.node_ids] == y.tolist()
    assert y.sum() == len(future)
    for name, matrix in graph.before(0).layers.items():
        assert_array_equal(pairs.graph.layers[name].toarray(), matrix.toarray())


def test_repeated_edges_pass_the_guard_and_meet_lapsed_ones():
    pairs, y = split_edges(Graph.from_edges(events(), time="when"), after=0, negatives="hard")
    was_linked = linked(pairs.graph.adjacency, pairs)
    assert was_linked[y == 1].sum() == was_linked[y == 0].sum() > 10
    EdgeEmbedder(embedding()).fit(pickle.loads(pickle.dumps(pairs[::2])), y[::2])


def test_a_model_that_saw_the_future_is_refused():
    graph = Graph.from_edges(events(), time="when")
    late = EdgeEmbedder(embedding()).fit(*split_edges(graph, after=1))
    with pytest.raises(ValueError, match="leaks its label"):
        late.transform(split_edges(graph, after=-3)[0])


@pytest.mark.parametrize("negatives", NEGATIVES)
def test_only_the_target_layer_loses_edges(negatives):
    graph = Graph.from_edges(events(), layer="how")
    pairs, y = split_edges(graph, layer="a", test_size=0.4, negatives=negatives)
    assert_array_equal(linked(graph.layers["a"], pairs), y)
    assert not linked(pairs.graph.layers["a"], pairs).any()
    assert_array_equal(pairs.graph.layers["b"].toarray(), graph.layers["b"].toarray())
    assert set(y[linked(graph.layers["b"], pairs)]) == {0, 1}
    embedder = EdgeEmbedder(embedding()).fit(pairs, y)
    with pytest.raises(ValueError, match="leaks its label"):
        embedder.transform(split_edges(graph, layer="a", random_state=1)[0])


def test_an_adjacency_beside_the_layers_does_not_keep_the_hidden_edges():
    edges = two_sided()
    pairs, _ = split_edges(Graph(edges, layers={"a": edges}), layer="a")
    assert not linked(pairs.graph.adjacency, pairs).any()


@pytest.mark.parametrize(("is_two_sided", "steps"), [(False, 2), (True, 3)])
def test_hard_negatives_are_near_yet_bear_no_mark(is_two_sided, steps):
    edges = sp.random_array((900, 900), density=0.004, random_state=0).sign()
    edges = two_sided(600, 400, 0.01) if is_two_sided else edges + edges.T
    pairs, y = split_edges(Graph(edges), test_size=0.2, negatives="hard")
    assert np.isin(pairs.indices[y == 0], pairs.indices[y == 1]).any(axis=1).all()
    whole, visible = (
        shortest_path(matrix, unweighted=True)[tuple(pairs.indices.T)].clip(max=99)
        for matrix in (Graph(edges).adjacency, pairs.graph.adjacency)
    )
    assert (whole[y == 0] == steps).mean() > 0.98
    assert roc_auc_score(y, visible) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": 5}, "after=5 leaves no edge to hide"),
        ({"after": -50}, "after=-50 leaves no edge to learn from"),
        ({"after": "2026-07-01"}, "after='2026-07-01'.*numbers"),
        ({"after": 0, "edges": [(0, 1)]}, "edges and after"),
        ({"after": 0, "keep_connected": True}, "with after"),
        ({"layer": "c"}, "layer must be one of"),
        ({"negatives": "near"}, "negatives"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        split_edges(Graph.from_edges(events(), time="when", layer="how"), **options)


def test_after_needs_times():
    with pytest.raises(ValueError, match="after needs a graph with times"):
        split_edges(Graph(two_sided()), after=0)


def test_existing_edges_can_be_classified():
    graph, groups = make_graph(200, n_classes=2, homophily=0.85)
    ends = np.column_stack(graph.adjacency.nonzero())
    pairs, y = NodePairs(graph, ends), (groups[ends[:, 0]] == groups[ends[:, 1]]) * 1
    with pytest.raises(ValueError, match="task='classify'"):
        EdgeEmbedder(embedding()).fit(pairs, y)
    features = EdgeEmbedder(embedding(), task="classify").fit_transform(pairs, y)
    assert roc_auc_score(y, LogisticRegression().fit(features, y).decision_function(features)) > 0.8


def test_an_embedder_stored_without_a_task_keeps_its_guard():
    embedder = EdgeEmbedder(embedding())
    del embedder.task
    assert pickle.loads(pickle.dumps(embedder)).task == "predict"


def test_rank_metrics_by_hand():
    scores = rank_metrics(np.array([0]), np.array([1]), np.array([2, 5]), k=3)
    ndcg = (1 / np.log2(3)) / (1 + 1 / np.log2(3))
    assert list(scores.values()) == pytest.approx([0.25, ndcg / 2, 0.25])


class Oracle(BaseEstimator):
    classes_ = np.array([0, 1])

    def __init__(self, whole):
        self.whole = whole

    def fit(self, graph):
        return self

    def decision_function(self, pairs):
        return linked(self.whole.adjacency, pairs) * 1.0


def test_a_perfect_predictor_scores_one():
    graph = Graph(two_sided(30, 20, 0.3), node_types=["user"] * 30 + ["item"] * 20)
    scores = link_scores(Oracle(graph), *split_edges(graph, test_size=0.2))
    assert [scores[name] for name in ("auc", "recall", "ndcg", "mrr")] == pytest.approx([1] * 4)
    assert scores["popularity_ndcg"] < 0.7


def test_rankings_beat_popularity_in_communities():
    graph, _ = make_graph(400, n_classes=8, homophily=0.95)
    scores = link_scores(embedding(), *split_edges(graph, test_size=0.2))
    assert scores["recall"] > scores["popularity_recall"] + 0.1


def test_typed_ids_and_repeats_are_ranked():
    graph = Graph.from_edges(events(), time="when", source_type="user", target_type="item")
    scores = link_scores(embedding(), *split_edges(graph, after=0), k=1000)
    assert scores["recall"] == scores["popularity_recall"] == 1
