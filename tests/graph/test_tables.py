import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skembed import Graph
from tests.helpers import quick

EDGES = {"source": ["007", "NA", "7"], "target": ["7", "007", "Port Vale"], "w": [1.0, 2, 3]}
NODES = {
    "id": ["Port Vale", "7", "alone", "NA", "007"],
    "age": [30, None, 50, 60, 70],
    "city": ["b", "a", None, "b", "a"],
    "paid": [True, False, None, True, True],
    "label": [0, 1, 0, 1, 0],
}
COLUMNS = ["age", "city", "paid"]


@pytest.fixture(params=["pandas", "polars"])
def frame(request):
    return pytest.importorskip(request.param).DataFrame


def test_nodes_come_in_order_of_appearance(frame):
    graph = Graph.from_edges(frame(EDGES), weight="w")
    assert graph.node_ids.tolist() == ["007", "7", "NA", "Port Vale"]
    assert (graph.adjacency[2, 0], graph.adjacency[0, 2]) == (2, 0)


def test_gaps_make_no_phantom_nodes(frame):
    assert len(Graph.from_edges(frame({"source": [5], "target": [10**12]}))) == 2


def test_only_named_columns_are_encoded_and_every_node_stays(frame):
    graph = Graph.from_edges(frame(EDGES), frame(NODES), attributes=COLUMNS)
    assert graph.node_ids.tolist() == NODES["id"]
    assert graph.attribute_names == ["age", "city=a", "city=b", "paid"]
    expected = [[30, 0, 1, 1], [np.nan, 1, 0, 0], [50, 0, 0, np.nan]]
    assert_array_equal(graph[:3].attributes.toarray(), expected)
    assert Graph.from_edges(frame(EDGES), frame(NODES)).shape == (5, 0)


def test_a_shuffled_node_table_gives_each_id_the_same_row():
    nodes = pd.DataFrame(NODES)
    tables = nodes, nodes.sample(frac=1, random_state=0), nodes.set_index("id")[::-1]
    graphs = [
        Graph.from_edges(EDGES, t, attributes=COLUMNS).select(NODES["id"]).subgraph()
        for t in tables
    ]
    for graph in graphs[1:]:
        assert_array_equal(graph.attributes.toarray(), graphs[0].attributes.toarray())
        assert_array_equal(graph.adjacency.toarray(), graphs[0].adjacency.toarray())


def test_later_graphs_are_encoded_the_same_way():
    nodes = pd.DataFrame(NODES)
    fitted = quick("DiffusionEmbedding").fit(Graph.from_edges(EDGES, nodes, attributes=COLUMNS))
    later = pd.concat([nodes, pd.DataFrame({"id": ["new"], "city": ["A new one"], "age": [1]})])
    vectors = fitted.transform(Graph.from_edges(EDGES, later, attributes=COLUMNS[::-1]))
    assert_allclose(vectors[:5], fitted.embedding_, atol=1e-4)
    with pytest.raises(ValueError, match="'city' held text"):
        fitted.transform(Graph.from_edges(EDGES, nodes.assign(city=1), attributes=COLUMNS))


def test_repeats_add_up_and_both_directions_are_one_link():
    once = Graph.from_edges({"source": [0, 1, 1], "target": [1, 2, 2]})
    both_ways = once.add_edges([(1, 0), (2, 1)])
    assert once.adjacency[1, 2] == 2
    assert_array_equal(*(quick("Node2Vec").fit_transform(graph) for graph in (once, both_ways)))


def test_layers(frame):
    graph = Graph.from_edges(frame(EDGES | {"kind": ["mail", "call", "mail"]}), layer="kind")
    assert [(name, layer.nnz) for name, layer in graph.layers.items()] == [("mail", 2), ("call", 1)]


@pytest.mark.parametrize(
    ("edges", "nodes", "options", "message"),
    [
        (EDGES, {"id": ["007", "7", "NA"]}, {}, "'Port Vale' is not in the node table"),
        (EDGES, {"id": ["7", "7"]}, {}, "'7' occurs more than once"),
        (
            {"source": [1], "target": [2]},
            {"id": ["1", "2"]},
            {},
            "as numbers and the other as text",
        ),
        ({"source": [1], "target": ["1"]}, None, {}, "as numbers and the other as text"),
        ({"source": ["a", None], "target": ["b", "c"]}, None, {}, "'source'.*empty in row 1"),
        ({"source": [0], "target": [1]}, {"user": [1, 0]}, {}, "node_id="),
        (EDGES, None, {"source": "from"}, "no column 'from'"),
        (EDGES, NODES, {"attributes": ["height"]}, "no column 'height'"),
        (EDGES | {"w": [1, "heavy", 2]}, None, {"weight": "w"}, "'heavy'"),
        (EDGES | {"w": [1, None, 2]}, None, {"weight": "w"}, r"\('NA', '007'\).*nan"),
    ],
)
def test_errors_name_the_cause(edges, nodes, options, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_edges(edges, nodes, **options)
