"""The rules for direction, and for the order of the nodes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from skembed import Graph, load, save
from skembed.evaluation import link_scores
from skembed.io import read_graph
from skembed.link_prediction import LinkPredictor, NodePairs, PairFeatures, split_edges
from skembed.preprocessing import NeighborFeatures
from tests.helpers import quick


def sorted_links(n_nodes=60, n_edges=300):
    ends = np.sort(np.random.default_rng(0).integers(n_nodes, size=(n_edges, 2)), axis=1)
    links = pd.DataFrame(ends[ends[:, 0] != ends[:, 1]], columns=["source", "target"])
    return links.assign(amount=links.index % 7, day=links.index)


LINKS, EVENTS = sorted_links(), {"edge_attributes": ["amount"], "time": "day"}
TURNED = LINKS.rename(columns={"source": "target", "target": "source"})


@pytest.mark.parametrize(
    ("pairs", "directed", "words"),
    [
        (["ab", "bc"], None, "2 edges read as undirected"),
        (["ab", "bc", "cc"], None, "3 edges read as undirected"),
        (["ab", "bc", "ba"], None, "3 directed edges"),
        (["ax", "bx", "by"], None, "3 directed edges"),
        (["ab", "ba"], None, "1 edges,"),
        (["ab", "bc"], True, "2 directed edges"),
        (["ab", "ba"], True, "2 directed edges"),
        (["ab", "bc"], False, "2 edges,"),
    ],
)
def test_the_repr_says_how_the_edges_are_read(pairs, directed, words):
    graph = Graph.from_edges(
        pd.DataFrame(map(list, pairs), columns=["source", "target"]), directed=directed
    )
    assert words in repr(graph)
    assert graph.adjacency.nnz == len(pairs) * (2 if directed is False else 1)


@pytest.mark.parametrize("options", [{}, EVENTS], ids=["plain", "events"])
def test_links_listed_once_are_read_as_undirected_by_every_estimator(make, options):
    expected = make().fit_transform(Graph.from_edges(LINKS, directed=False, **options))
    assert_allclose(make().fit_transform(Graph.from_edges(LINKS, **options)), expected, atol=1e-4)


def test_the_cache_tells_a_said_direction_from_none():
    widths = [
        NeighborFeatures().fit_transform(Graph.from_edges(LINKS, directed=said)).shape[1]
        for said in (True, None, False)
    ]
    assert widths[0] > widths[1] == widths[2]


def test_each_layer_is_judged_on_its_own():
    rows = pd.concat(
        [LINKS.assign(how="knows"), LINKS.assign(how="pays"), TURNED[:9].assign(how="pays")]
    )
    names = NeighborFeatures().fit(Graph.from_edges(rows, layer="how")).get_feature_names_out()
    assert ("degree_pays_in" in names, "degree_knows_in" in names) == (True, False)


def test_an_undirected_edge_counts_once_in_a_sum():
    graph = Graph.from_edges(LINKS, directed=False, **EVENTS)
    table = NeighborFeatures().set_output(transform="pandas").fit_transform(graph)
    assert (
        table.edge_amount_all_sum[5]
        == LINKS.amount[(LINKS.source == 5) | (LINKS.target == 5)].sum()
    )


def test_a_model_reads_a_later_graph_in_the_direction_of_its_fit(tmp_path):
    graph = Graph.from_edges(LINKS, **EVENTS)
    save(quick("DiffusionEmbedding", n_components=64).fit(graph), tmp_path / "model")
    for model in load(tmp_path / "model"), NeighborFeatures().fit(graph):
        grown = (
            graph.add_nodes(node_ids=[60]).add_edges([edge], time=400, attributes={"amount": 9})
            for edge in [(60, 3), (3, 60)]
        )
        assert_allclose(*map(model.transform, grown), atol=1e-5)
        assert_allclose(
            model.transform(Graph.from_edges(TURNED, **EVENTS)), model.embedding_, atol=1e-3
        )


def test_a_walk_that_is_told_to_follow_directions_follows_the_listing():
    graphs = Graph.from_edges(LINKS), Graph.from_edges(LINKS, directed=True)
    assert_array_equal(*map(quick("Node2Vec", directed=True).fit_transform, graphs))


def test_random_links_cannot_be_predicted_from_their_order():
    pairs, y = split_edges(Graph.from_edges(sorted_links(600, 4000)), test_size=0.2)
    columns = np.log1p(PairFeatures().fit_transform(pairs, y))
    assert cross_val_score(LogisticRegression(), columns, y, scoring="roc_auc").mean() < 0.56


@pytest.mark.slow
def test_link_prediction_reads_links_listed_once_as_undirected():
    graphs = Graph.from_edges(LINKS), Graph.from_edges(LINKS, directed=False)
    scores = [link_scores(quick("DiffusionEmbedding"), *split_edges(graph)) for graph in graphs]
    assert scores[0] == pytest.approx(scores[1])
    model, grown = (
        LinkPredictor(quick("DiffusionEmbedding")).fit(graphs[0]),
        graphs[0].add_nodes(node_ids=[60]),
    )
    asked = [NodePairs(grown.add_edges([e]), [(60, 9), (9, 60)]) for e in [(60, 3), (3, 60)]]
    assert np.ptp(list(map(model.decision_function, asked))) < 1e-4


def test_every_constructor_remembers_that_edges_have_no_direction(tmp_path):
    from torch import tensor
    from torch_geometric.data import Data

    (tmp_path / "edges.csv").write_text("source,target\n0,1\n1,2\n")
    save(Graph(np.eye(3, k=1), directed=False), tmp_path / "saved")
    for graph in (
        load(tmp_path / "saved"),
        read_graph(tmp_path / "edges.csv", directed=False),
        Graph.from_networkx(nx.path_graph(3)),
        Graph.from_networkx(nx.path_graph(3, nx.DiGraph), directed=False),
        Graph.from_pyg(Data(edge_index=tensor([[0, 1], [1, 2]]), num_nodes=3), directed=False),
        Graph(layers={"a": np.eye(3, k=1), "b": np.eye(3)}, directed=False).select_layers("a"),
    ):
        assert_array_equal(
            graph[:].subgraph().add_edges([(0, 2)]).adjacency.toarray(), 1 - np.eye(3)
        )
    assert "2 directed edges" in repr(Graph.from_networkx(nx.path_graph(3, nx.DiGraph)))


@pytest.mark.slow
@given(order=st.permutations(range(5)), first=st.sampled_from([0, 1]))
def test_ids_from_zero_are_in_their_own_order(order, first, tmp_path_factory):
    ids, path = np.array(order) + first, tmp_path_factory.getbasetemp() / "ring.csv"
    edges = pd.DataFrame({"source": ids, "target": np.roll(ids, -1)})
    edges.to_csv(path, index=False)
    for graph in Graph.from_edges(edges), read_graph(path), read_graph(path, missing=[""]):
        assert graph.node_ids.tolist() == (ids.tolist() if first else list(range(5)))
        assert graph.adjacency[
            graph.select(edges.source).indices, graph.select(edges.target).indices
        ].all()
