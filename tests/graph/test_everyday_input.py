"""Input that could be misread without a word."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skembed import DiffusionEmbedding, Graph
from skembed.io import read_graph

EDGES = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
ROWS = st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(1, 3), st.booleans())


@given(st.lists(ROWS, min_size=1, max_size=12))
def test_the_order_of_undirected_ends_never_matters(rows):
    columns, nodes = ["source", "target", "size"], pd.DataFrame({"id": range(5)})
    given = pd.DataFrame([row[:3] for row in rows], columns=columns)
    turned = pd.DataFrame(
        [(b, a, w) if turn else (a, b, w) for a, b, w, turn in rows], None, columns
    )
    options = {"directed": False, "weight": "size", "time": "size"}
    for time in 3, 4:
        past = given[given["size"] < time]
        expected = np.zeros((5, 5))
        np.add.at(expected, (past.source, past.target), past["size"])
        expected += expected.T - np.diag(expected.diagonal())
        graph = Graph.from_edges(turned, nodes, **options)
        assert_array_equal((graph if time == 4 else graph.before(3)).adjacency.toarray(), expected)


def test_a_new_node_of_an_undirected_file_may_name_its_edges_either_way(tmp_path):
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    graph = read_graph(tmp_path / "edges.csv", directed=False)
    fitted, grown = DiffusionEmbedding().fit(graph), graph.add_nodes(node_ids=["d"])
    assert_array_equal(*(fitted.transform(grown.add_edges([e])) for e in (("a", "d"), ("d", "a"))))


def test_named_ends_are_read_by_name():
    grown = Graph.from_edges(EDGES).add_edges(pd.DataFrame({"target": ["a"], "source": ["c"]}))
    assert (grown.adjacency[2, 0], grown.adjacency[0, 2]) == (1, 0)


@pytest.mark.parametrize("unknown_nodes", ["error", "add", "drop"])
def test_a_node_table_that_matches_nothing_asks_for_its_id_column(unknown_nodes):
    nodes = pd.DataFrame({"id": list("xyz"), "name": list("abc")})
    with pytest.raises(ValueError, match=r"such as 'a'.*node_id="):
        Graph.from_edges(EDGES, nodes, unknown_nodes=unknown_nodes)


@pytest.mark.parametrize("rows", [{"age": 7}, {"age": [7]}, [{"age": 7}]])
def test_new_rows_can_be_dicts(rows):
    graph = Graph(attributes=pd.DataFrame({"age": [1, 2]})).add_nodes(rows)
    assert graph.attributes.toarray().tolist() == [[1], [2], [7]]


def test_a_dict_with_a_list_of_tags_is_one_row():
    graph = Graph(attributes=pd.DataFrame({"age": [1, 2], "tags": [["a"], ["b", "a"]]}))
    grown = graph.add_nodes({"age": 7, "tags": ["a", "b"]})
    assert grown.attributes.toarray()[2:].tolist() == [[7, 1, 1]]


def test_plain_ids_in_a_typed_graph():
    graph = Graph.from_edges(EDGES, source_type="user", target_type="item")
    assert graph.add_nodes(node_ids=["z"], node_types=["user"]).node_ids[-1] == ("user", "z")
    with pytest.raises(ValueError, match=r"list of pairs, such as \[\('user', 'a'\)\]"):
        graph.select(["a"])


def test_a_year_is_no_number_of_seconds():
    with pytest.raises(ValueError, match="times are numbers"):
        Graph.from_edges(EDGES.assign(when=[1.3e9, 1.4e9]), time="when").before("2013")


def test_json_is_named(tmp_path):
    with pytest.raises(ValueError, match="is JSON"):
        read_graph(tmp_path / "edges.json")
