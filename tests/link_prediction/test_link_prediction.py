import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score

from skembed import Asp2Vec, Graph
from skembed.datasets import make_graph
from skembed.link_prediction import EdgeEmbedder, NodePairs, degree_features, split_edges, top_links
from skembed.preprocessing import NodeAttributes
from tests.helpers import quick, with_classifier


def linked(graph):
    edges = sum(graph.layers.values()).toarray()
    return edges + edges.T > 0


@given(
    seed=st.integers(0, 1000), negatives=st.sampled_from(["uniform", "degree"]), keep=st.booleans()
)
def test_a_split_hides_exactly_its_edges(seed, negatives, keep):
    graph, _ = make_graph(
        90,
        homophily={"a": 0.5, "b": 0.5},
        mean_degree=3,
        node_types=["p", "q", "r"],
        random_state=seed,
    )
    graph = Graph(
        layers=[graph.layers["a"], sp.tril(graph.layers["b"])], node_types=graph.node_types
    )
    pairs, y = split_edges(graph, negatives=negatives, keep_connected=keep, random_state=seed)
    sources, targets = pairs.indices.T
    assert_array_equal(linked(graph)[sources, targets], y)
    assert not linked(pairs.graph)[sources, targets].any()
    assert linked(graph).sum() - linked(pairs.graph).sum() == 2 * y.sum() == len(y)
    assert len({frozenset(pair) for pair in pairs.indices.tolist() if pair[0] != pair[1]}) == len(y)
    types = graph.node_types[pairs.indices]
    assert sorted(types[y == 0].tolist()) == sorted(types[y == 1].tolist())
    if keep:
        assert_array_equal(linked(pairs.graph).any(axis=1), linked(graph).any(axis=1))


def test_named_edges():
    graph = Graph.from_edges({"source": list("abcd"), "target": list("bcde")})
    pairs, y = split_edges(graph, edges=[("c", "b"), ("b", "c")], negative_ratio=2)
    assert (pairs.node_ids[y == 1].tolist(), len(y)) == ([("c", "b")], 3)
    with pytest.raises(ValueError, match=r"\('a', 'e'\) in edges is not an edge"):
        split_edges(graph, edges=[("a", "e")])


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        (np.ones((5, 5)), {}, "too dense"),
        (np.eye(5), {}, "no edge to hide"),
        (np.eye(5, k=1), {"keep_connected": True}, "Only 0 edges"),
        (np.eye(5, k=1), {"test_size": 1.5}, "test_size"),
    ],
)
def test_impossible_splits(edges, options, message):
    with pytest.raises(ValueError, match=message):
        split_edges(Graph(edges), **options)


def test_degree_matched_negatives_cancel_popularity():
    graph, _ = make_graph(3000)
    scores = {}
    for negatives in "uniform", "degree":
        pairs, y = split_edges(graph, negatives=negatives)
        scores[negatives] = cross_val_score(
            LogisticRegression(), degree_features(pairs), y, scoring="roc_auc"
        ).mean()
    assert scores["degree"] < 0.53 < 0.57 < scores["uniform"]


def test_a_random_graph_scores_at_chance():
    pairs, y = split_edges(
        Graph(sp.random_array((600, 600), density=0.01, random_state=0).sign()), test_size=0.3
    )
    auc = cross_val_score(
        with_classifier(EdgeEmbedder(Asp2Vec())), pairs, y, scoring="roc_auc"
    ).mean()
    assert auc == pytest.approx(0.5, abs=0.04)


def test_a_positive_pair_in_the_context_raises():
    pairs = NodePairs(Graph(np.eye(4, k=1)), [(0, 2), (2, 1)])
    for y in [0, 1], [False, True], None:
        with pytest.raises(ValueError, match=r"\(2, 1\) is an edge"):
            EdgeEmbedder(Asp2Vec()).fit(pairs, y)


def test_pairs_from_another_split_raise(planted):
    first, second = (split_edges(planted[0], random_state=seed) for seed in (0, 1))
    with pytest.raises(ValueError, match="leaks its label"):
        EdgeEmbedder(quick("Node2Vec")).fit(*first).transform(second[0])


def test_a_search_trains_each_setting_once(make, planted, trainings):
    pairs, y = split_edges(planted[0], test_size=0.3)
    grid = {"emb__estimator__n_components": [8, 16], "emb__operator": ["hadamard", "cosine"]}
    search = GridSearchCV(with_classifier(EdgeEmbedder(make())), grid, scoring="roc_auc", cv=2)
    assert search.fit(pairs, y).best_score_ > 0.65
    assert len(trainings) == 2


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("hadamard", [12, 0]),
        ("mean", [3.5, 2]),
        ("l1", [1, 4]),
        ("l2", [1, 16]),
        ("cosine", [0.6]),
        ("concatenate", [3, 4, 4, 0]),
    ],
)
def test_operators(operator, expected):
    pairs = NodePairs(Graph(attributes=[[3, 4], [4, 0]], node_ids=["a", "b"]), [("a", "b")])
    embedder = EdgeEmbedder(NodeAttributes(), operator=operator).set_output(transform="pandas")
    assert_allclose(embedder.fit_transform(pairs).loc["a", "b"], expected, rtol=1e-6)


@pytest.mark.parametrize("kind", ["embedding", "classifier"])
def test_top_links_match_a_full_ranking(kind, planted):
    pairs, y = split_edges(planted[0])
    graph, model = pairs.graph, quick("Node2Vec").fit(pairs.graph)
    scores = model.embedding_ @ model.embedding_[7]
    if kind == "classifier":
        model = with_classifier(EdgeEmbedder(model)).fit(pairs, y)
        scores = model.decision_function(NodePairs(graph, [(7, node) for node in range(120)]))
    allowed = [node for node in np.argsort(-scores) if node != 7 and not linked(graph)[7, node]]
    result = top_links(model, graph, [7, 3], k=4)
    assert result.source.tolist() == [7] * 4 + [3] * 4
    assert result.target.tolist()[:4] == allowed[:4]
    assert top_links(model, graph[:50], [7], k=1000).target.tolist() == [
        n for n in allowed if n < 50
    ]
