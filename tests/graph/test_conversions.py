import networkx as nx
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from skembed import Graph


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (nx.Graph, [[0, 3], [3, 1]]),
        (nx.DiGraph, [[0, 3], [0, 1]]),
        (nx.MultiGraph, [[0, 5], [5, 1]]),
        (nx.MultiDiGraph, [[0, 5], [0, 1]]),
    ],
)
def test_all_networkx_kinds(kind, expected):
    source = kind([((0, 0), "b", {"weight": 2}), ((0, 0), "b", {"weight": 3}), ("b", "b", {})])
    graph = Graph.from_networkx(source)
    assert graph.node_ids.tolist() == [(0, 0), "b"]
    assert_array_equal(graph.adjacency.toarray(), expected)


def test_networkx_fields_are_named_and_survive_a_round_trip():
    source = nx.MultiDiGraph([("a", "b", {"layer": "mail"}), ("b", "a", {"layer": "call"})])
    source.add_node("a", age=3, club="x", vector=[1, 2], label=1, node_type="p")
    source.add_node("b", club="y", label=0, node_type="q")
    options = {"layer": "layer", "node_type": "node_type"}
    graph = Graph.from_networkx(source, attributes=["age", "club", "vector"], **options)
    assert_array_equal(
        graph.attributes.toarray(), [[3, 1, 0, 1, 2], [np.nan, 0, 1, np.nan, np.nan]]
    )
    again = Graph.from_networkx(
        graph.to_networkx(), attributes=["age", "club", "vector_0", "vector_1"], **options
    )
    assert repr(again) == repr(graph)
    assert_array_equal(again.attributes.toarray(), graph.attributes.toarray())
    with pytest.raises(ValueError, match="No node has the field 'height'"):
        Graph.from_networkx(source, attributes=["height"])


def test_to_networkx_keeps_an_undirected_graph():
    source = nx.karate_club_graph()
    result = Graph.from_networkx(source).to_networkx()
    assert type(result) is nx.Graph
    assert nx.utils.edges_equal(result.edges(data="weight"), source.edges(data="weight"))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pyg():
    pyg = pytest.importorskip("torch_geometric.data")
    edges = torch.tensor([[0, 1], [1, 0]])
    graph = Graph.from_pyg(
        pyg.Data(torch.eye(3), edges, y=torch.ones(3), edge_weight=torch.tensor([2.0, 3]))
    )
    assert_array_equal(graph.adjacency.toarray(), [[0, 2, 0], [3, 0, 0], [0, 0, 0]])
    assert_array_equal(graph.attributes.toarray(), np.eye(3))

    data = pyg.HeteroData()
    data["paper"].x, data["author"].num_nodes, data["venue"].x = (
        torch.ones(2, 2),
        2,
        torch.ones(1, 1),
    )
    data["author", "writes", "paper"].edge_index = edges
    graph = Graph.from_pyg(data)
    assert graph.node_ids.tolist() == ["paper:0", "paper:1", "author:0", "author:1", "venue:0"]
    assert np.transpose(graph.layers["author-writes-paper"].nonzero()).tolist() == [[2, 1], [3, 0]]
    assert_array_equal(graph[[0, 2, 4]].attributes.toarray(), [[1, 1, 0], [0, 0, 0], [0, 0, 1]])
