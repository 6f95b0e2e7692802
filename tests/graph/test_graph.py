import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skembed import Graph

IDS = ["a", "b", "c", "d"]
PATH = np.eye(4, k=1)
GRAPH = Graph(PATH, np.arange(8).reshape(4, 2), node_ids=IDS, node_types=list("xxyy"))
KEYS = st.slices(4) | st.lists(st.integers(-4, 3)) | st.lists(st.booleans(), min_size=4, max_size=4)


@given(KEYS)
def test_views_select_like_arrays_and_keep_the_context(key):
    expected = np.arange(4)[key if isinstance(key, slice) or key else []]
    for selected in GRAPH[key], GRAPH[key, ...], GRAPH[key, :], GRAPH[::-1][::-1][key]:
        assert selected.shape == (len(expected), 2)
        assert selected.node_ids.tolist() == [IDS[i] for i in expected]
        assert_array_equal(selected.attributes.toarray()[:, 0], 2 * expected)
        assert selected.adjacency.shape == (4, 4)


@pytest.mark.parametrize("key", [4, [True], "a", [0.5], (0, 1)])
def test_bad_keys(key):
    with pytest.raises(IndexError):
        GRAPH[key]


def test_subgraph_cuts():
    cut = GRAPH.select(["c", "b"]).subgraph()
    assert_array_equal(cut.adjacency.toarray(), [[0, 0], [1, 0]])
    assert cut.node_types.tolist() == ["y", "x"]


def test_a_graph_is_a_copy_that_cannot_change():
    matrix = sp.csr_array(PATH, dtype=np.float32)
    graph = Graph(matrix, matrix)
    matrix.data[:] = 5
    graph.adjacency.data = matrix.data
    for copy in graph, pickle.loads(pickle.dumps(graph)):
        assert_array_equal(copy.adjacency.toarray(), PATH)
        with pytest.raises(ValueError, match="read-only"):
            copy.attributes.data[0] = 2


def test_a_stored_zero_is_no_edge():
    assert Graph(sp.csr_array(([0.0, 1], ([0, 1], [1, 0])))).adjacency.nnz == 1


def test_a_dense_layer_does_not_drown_a_sparse_one():
    graph = Graph(layers=[PATH, 1 - np.eye(4)])
    sparse_share = graph.adjacency.toarray() - graph.adjacency[3, 0] * (1 - np.eye(4))
    assert sparse_share.sum() == pytest.approx(graph.adjacency.sum() / 2)
    assert_array_equal(graph.select_layers([0]).adjacency.toarray(), PATH)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "at least one node"),
        ({"adjacency": np.ones((2, 3))}, "square"),
        ({"adjacency": -PATH, "node_ids": IDS}, r"\('a', 'b'\).*-1"),
        ({"layers": {"mail": PATH * np.nan}}, r"\(0, 0\) in layer 'mail'"),
        ({"adjacency": [[0, np.inf], [0, 0]]}, r"\(0, 1\).*inf"),
        ({"adjacency": PATH * 1j}, "real numbers"),
        ({"adjacency": PATH, "attributes": np.ones((3, 1))}, "3 rows for 4"),
        ({"attributes": pd.DataFrame({"age": [1, np.inf]}), "node_ids": ["x", "y"]}, "'y'.*'age'"),
        ({"attributes": [[1e39]]}, "too large"),
        ({"attributes": pd.DataFrame({"age": [1, "two"]})}, "'age'.*int and str"),
        ({"adjacency": PATH, "node_ids": list("abca")}, "'a' occurs more than once"),
        ({"adjacency": PATH, "node_ids": ["a", None, "c", "d"]}, "row 1 is missing"),
        ({"adjacency": PATH, "node_ids": ["a"]}, "1 entries for 4"),
        ({"adjacency": PATH, "node_types": ["a"]}, "node_types"),
    ],
)
def test_errors_name_the_cause(parts, message):
    with pytest.raises(ValueError, match=message):
        Graph(**parts)


def test_ids_can_be_any_hashable():
    graph = Graph(PATH, node_ids=[(0, 1), 7, "07", frozenset()])
    assert graph.select(["07", (0, 1), 7]).indices.tolist() == [2, 0, 1]


def test_a_table_indexed_by_id_is_joined_by_id():
    table = pd.DataFrame({"x": [4, 3, 2, 1]}, IDS[::-1])
    assert Graph(PATH, table, node_ids=IDS).attributes.toarray().ravel().tolist() == [1, 2, 3, 4]


def test_align():
    labels = pd.Series({"d": 3, "a": 0, "b": None, "z": 9})
    assert GRAPH.select(["a", "d"]).align(labels).tolist() == [0, 3]
    with pytest.raises(ValueError, match="'b' is not in the index of the labels"):
        GRAPH.align(labels)


def test_growth():
    graph = Graph(PATH, pd.DataFrame({"age": [1, 2, 3, 4], "city": list("ppqq")}), node_ids=IDS)
    grown = graph.add_nodes(pd.DataFrame({"city": ["r"], "age": [5]}), node_ids=["e"])
    grown = grown.add_nodes(node_ids=["f"]).add_edges([("e", "a"), ("a", "b")], weights=[3, 1])
    assert grown.attribute_names == ["age", "city=p", "city=q", "city=r"]
    assert_array_equal(grown[4:].attributes.toarray(), [[5, 0, 0, 1], [np.nan, 0, 0, 0]])
    assert (grown.adjacency[4, 0], grown.adjacency[0, 1], len(graph)) == (3, 2, 4)


@pytest.mark.parametrize(
    ("grow", "message"),
    [
        (lambda: GRAPH.add_nodes(1), "needs node_ids"),
        (lambda: GRAPH.add_nodes(node_ids=["a"], node_types=["x"]), "'a' occurs more than once"),
        (lambda: Graph(PATH, PATH).add_nodes([[1]]), "Expected 4 attribute columns"),
        (lambda: GRAPH.add_edges([("a", "z")]), "'z' is not in the graph"),
        (lambda: GRAPH.add_edges([("a", "c")], weights=[-1]), r"\('a', 'c'\)"),
        (lambda: Graph(layers=[PATH, PATH]).add_edges([(0, 2)]), "Name the edges' layer"),
    ],
)
def test_bad_growth(grow, message):
    with pytest.raises(ValueError, match=message):
        grow()


def test_repr():
    assert (
        repr(GRAPH[:1])
        == "Graph(1 of 4 nodes, 3 edges read as undirected, 2 attributes, node types ['x', 'y'])"
    )
