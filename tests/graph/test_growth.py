"""A grown graph equals the one built from the same rows."""

import datetime
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skembed import Graph, load, save
from skembed.graph import context_of
from skembed.io import read_graph
from skembed.preprocessing import NodeAttributes
from tests.helpers import quick

LONG = 1_500_000_000_000_000_001
SIZES = pd.CategoricalDtype(["small", "medium", "large"])
# For each column: a first cell that settles how it is written, any other cell, and its dtype.
COLUMNS = {
    "count": (3, st.integers(-5, 5), object),
    "share": (None, st.floats(-1, 1, width=16), float),
    "price": ("1.200,5 €", st.sampled_from(["1.200 €", "3,25 €", "7 €", "n/a"]), object),
    "paid": (None, st.booleans(), object),
    "member": ("yes", st.sampled_from(["yes", "no", ""]), object),
    "wait": ("10:30", st.sampled_from(["0:05", "01:00:30"]), object),
    "born": ("25/12/1990", st.sampled_from(["01/02/2001", "11/03/1999", "2000-01-05"]), object),
    "seen": (None, st.integers(0, 10**6).map(lambda s: pd.Timestamp(1.7e18 + s * 1e9)), "M8[ns]"),
    "city": (None, st.sampled_from(["Oslo", " Rome", "Lima"]), object),
    "zip": ("0150", st.sampled_from(["5003", "0042"]), object),
    "shop": (9, st.sampled_from([2, 10, LONG, LONG + 1]), "numbers"),
    "size": ("medium", st.sampled_from(SIZES.categories.tolist()), SIZES),
    "tags": (None, st.lists(st.sampled_from("abc"), max_size=3), object),
    "shape": (None, st.lists(st.floats(-1, 1, width=16), min_size=2, max_size=2), object),
    "bio": (None, st.lists(st.sampled_from(["Red", "fox", "hen"])).map(" ".join), object),
}


@st.composite
def tables(draw, n_rows):
    names = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=5, unique=True))
    table = {}
    for name in names:
        first, cell, dtype = COLUMNS[name]
        cells = [first, *draw(st.lists(st.none() | cell, min_size=n_rows - 1, max_size=n_rows - 1))]
        cells = pd.Series(cells, dtype=object)
        table[name] = cells.astype(
            "category" if isinstance(dtype, str) and dtype == "numbers" else dtype
        )
    return pd.DataFrame(table)


@st.composite
def histories(draw):
    """Return nodes, edges, options, and where each of three batches of rows ends."""
    nodes, edges, is_typed = draw(tables(6)), draw(tables(8)), draw(st.booleans())
    options = {"attributes": list(nodes), "source": "payer", "target": "payee", "node_id": "key"}
    optional = {"weight": "w", "layer": "how", "time": "when", "edge_attributes": list(edges)}
    options |= {name: value for name, value in optional.items() if draw(st.booleans())}
    options["text"] = ["bio"] * ("bio" in [*nodes, *options.get("edge_attributes", ())])
    options["directed"] = draw(st.sampled_from([None, True, False]))
    nodes["key"] = [f"n{i}" for i in range(6)]
    if is_typed:
        nodes["kind"] = ["user", "item"] * 3
        options |= {"node_type": "kind", "source_type": "user", "target_type": "item"}
    stops = [(2, 2), (4, 5), (6, 8)]
    for end, first in ("payer", 0), ("payee", 1):
        most = [next(n for n, stop in stops if row < stop) for row in range(8)]
        choices = [range(first, n, 2) if is_typed else range(n) for n in most]
        edges[end] = [f"n{draw(st.sampled_from(c))}" for c in choices]
    for name, cells in (
        ("w", [0, 1, 2.5]),
        ("how", ["buy", "view"]),
        ("when", ["01/02/2026", "03/01/2026"]),
    ):
        edges[name] = draw(st.lists(st.sampled_from(cells), min_size=8, max_size=8))
    edges.loc[0, "when"] = "31/01/2026"
    return nodes, edges, options, stops


def assert_equal_graphs(first, second):
    assert first.shape == second.shape
    first, second = context_of(first).schema, context_of(second).schema
    assert first.fingerprint == second.fingerprint
    assert first.directed == second.directed
    for own, other in (first.columns, second.columns), (first.edge_columns, second.edge_columns):
        assert own == other
        assert [g.applies_to for g in own.groups] == [g.applies_to for g in other.groups]


@pytest.mark.slow
@settings(max_examples=60, phases=[Phase.generate])  # shrinking such tables takes minutes
@given(history=histories(), is_stored=st.booleans())
def test_grown_equals_rebuilt(history, is_stored, tmp_path_factory):
    nodes, edges, options, stops = history
    graph = Graph.from_edges(edges[:2], nodes[:2], **options)
    for (node_start, edge_start), (node_stop, edge_stop) in pairwise(stops):
        if is_stored:
            save(graph, path := tmp_path_factory.getbasetemp() / "graph")
            graph = load(path)
        for row in range(node_start, node_stop):
            graph = graph.add_nodes(nodes[row : row + 1])
        graph = graph.add_edges(edges[edge_start:edge_stop])
    assert_equal_graphs(graph, Graph.from_edges(edges, nodes, **options))


@pytest.mark.slow
@settings(max_examples=15)
@given(table=tables(8))
def test_a_new_node_is_served_as_in_the_rebuilt_graph(table):
    edges = pd.DataFrame({"source": [0, 1, 2, 3, 4, 6, 7], "target": [1, 2, 3, 4, 5, 0, 2]})
    options = {"attributes": list(table), "text": ["bio"] * ("bio" in table)}
    nodes = table.assign(id=range(8))
    first = Graph.from_edges(edges[:5], nodes[:6], **options)
    model = quick("DiffusionEmbedding").fit(first)
    grown = first.add_nodes(nodes[6:7]).add_nodes(nodes[7:]).add_edges(edges[5:])
    served = model.transform(grown[6:])
    expected = model.transform(Graph.from_edges(edges, nodes, **options)[6:])
    assert_allclose(served, expected, atol=1e-3)


def path_with(cells, **options):
    edges = {"source": [0, 1], "target": [1, 2]}
    return Graph.from_edges(edges, {"id": range(3), "x": cells}, **{"attributes": ["x"]} | options)


@pytest.mark.parametrize(
    ("first", "cell", "message"),
    [
        (["1,5", "2", "3"], "2.5", "'2.5' as its first cells"),
        (["1.200", "2", "3"], "2,5", "'2,5' as its first cells"),
        (["5%", "2%", "3%"], "20", "'20' as its first cells"),
        (["25/12/2020", None, None], "12/25/2020", "'12/25/2020' as its first cells"),
        (["yes", "no", None], "maybe", "held flags"),
        (["yes", "no", None], 7, "held flags"),
        ([1, 2, 3], datetime.date(2020, 1, 1), "held numbers, and now holds dates"),
        (["Oslo", "Rome", None], "OSLO", "one category"),
        ([[0.5, 1], None, None], [1.0], "different lengths"),
        ([1, 2, 3], np.inf, "node 9 in column 'x' is infinite"),
    ],
)
def test_a_cell_that_is_written_otherwise_is_refused_when_it_is_added(first, cell, message):
    with pytest.raises(ValueError, match=message):
        path_with(first).add_nodes([{"x": cell}], node_ids=[9])


def test_a_number_beside_text_keeps_its_value():
    grown = path_with(["1,5", "2", "3"]).add_nodes([{"x": 1.125}, {"x": "1.125"}], node_ids=[8, 9])
    assert grown.attributes.toarray()[3:, 0].tolist() == [1.125, 1125]


def test_a_later_graph_that_took_thousands_for_fractions_is_refused():
    fitted = NodeAttributes().fit(path_with(["1.200", "2,5", "3"]))
    with pytest.raises(ValueError, match="'x' had decimal commas"):
        fitted.transform(path_with(["1.200", "2", "3"]))


def test_many_new_nodes_may_share_a_new_category_or_have_only_new_words():
    for options in {}, {"text": ["x"]}:
        graph = path_with(["aa", "bb", "aa"], **options)
        grown = graph.add_nodes({"id": range(3, 33), "x": ["cc"] * 30})
        assert grown.attribute_names == ["x=aa", "x=bb", "x=cc"]
        assert not NodeAttributes().fit(graph).transform(grown[3:]).any()


def test_rows_are_joined_to_the_given_ids_by_their_id_column():
    grown = path_with([1, 2, 3]).add_nodes({"ID": [8, 9], "X": [80, 90]}, node_ids=[9, 8])
    assert grown.select([9, 8]).attributes.toarray().ravel().tolist() == [90, 80]
    with pytest.raises(ValueError, match="7 is not in"):
        grown.add_nodes({"id": [6], "x": [1]}, node_ids=[7])


def test_each_node_type_and_layer_needs_only_its_own_columns():
    nodes = {
        "user": pd.DataFrame({"id": [1], "age": [30]}),
        "item": pd.DataFrame({"id": [1], "price": [2.5]}),
    }
    edges = {
        "source": [1, 1],
        "target": [1, 1],
        "how": ["buy", "view"],
        "sum": [5, None],
        "stay": [None, 9],
    }
    options = {"layer": "how", "edge_attributes": ["sum", "stay"], "attributes": ["age", "price"]}
    graph = Graph.from_edges(edges, nodes, source_type="user", target_type="item", **options)
    grown = graph.add_nodes({"age": 41}, node_ids=[("user", 2)])
    grown = grown.add_nodes({"item": pd.DataFrame({"id": [2], "price": [4]})})
    assert_array_equal(grown[2:].attributes.toarray(), [[41, np.nan], [np.nan, 4]])
    grown = grown.add_edges({"source": 2, "target": 2, "how": "view", "stay": 3})
    assert grown.layers["view"][2, 3] == 1
    with pytest.raises(ValueError, match="'age' is missing"):
        graph.add_nodes({"price": 1}, node_ids=[("user", 2)])
    with pytest.raises(ValueError, match="'sum' is missing"):
        graph.add_edges({"source": 1, "target": 1, "how": "buy", "stay": 3})


def test_a_files_way_of_writing_holds_for_added_rows(tmp_path):
    (tmp_path / "e.csv").write_text("Payer;Payee;Sum;Day\na;b;1.000,5;25.01.2026\n")
    graph = read_graph(tmp_path / "e.csv", source="payer", target="payee", weight="sum", time="day")
    grown = graph.add_edges([{"payee": "a", "payer": "b", "sum": "2.000", "day": "01.02.2026"}])
    assert grown.adjacency.toarray().tolist() == [[0, 1000.5], [2000, 0]]
    assert [grown.before(day).adjacency.nnz for day in ("01.02.2026", "02.02.2026")] == [1, 2]


@pytest.mark.parametrize("make", [dict, pl.DataFrame, lambda t: pl.DataFrame(t).to_arrow()])
def test_long_integers_stay_exact_beside_a_missing_one(make):
    edges = {"source": [LONG], "target": [LONG + 1]}
    nodes = {"id": [LONG, LONG + 1], "firms": [[LONG, None], [LONG + 1]]}
    graph = Graph.from_edges(make(edges), make(nodes), attributes=["firms"])
    assert graph.attribute_names == [f"firms={LONG}", f"firms={LONG + 1}"]
    graph = Graph(attributes=pd.DataFrame({"firm": pd.Categorical([LONG])}))
    grown = graph.add_nodes(make({"firm": [LONG + 1, None, LONG]}))
    assert grown.attributes.toarray().tolist() == [[1, 0], [0, 1], [0, 0], [1, 0]]


def test_what_left_a_graph_leaves_no_word_or_category(tmp_path):
    nodes = {
        "id": [0, 1, 2],
        "bio": ["zzyzx fox", "red fox", "red"],
        "tags": [["zzyzx"], ["a"], []],
    }
    nodes["plan"] = pd.Categorical(["zzyzx", "b", "a"], ["zzyzx", "b", "a"])
    edges = {"source": [0, 1], "target": [1, 2], "note": ["zzyzx", "fine"], "day": [2, 1]}
    options = {"attributes": ["tags", "plan"], "text": ["bio"], "edge_attributes": ["note"]}
    graph = Graph.from_edges(edges, nodes, time="day", **options)
    save(rest := graph[1:].subgraph(), tmp_path / "rest")
    assert rest.attribute_names == ["tags=a", "plan=b", "plan=a", "bio=fox", "bio=red"]
    assert b"zzyzx" not in (tmp_path / "rest").read_bytes()
    assert context_of(graph.before(2)).schema.edge_columns.names == ["note=fine"]


def test_a_column_called_id_serves_a_graph_from_matrices_unless_it_is_of_something_else():
    graph = Graph(attributes=pd.DataFrame({"x": [1]}), node_ids=["a"])
    for listed, given_ids in (["c", "b"], ["b", "c"]), (["c", "b"], None), ([7, 8], ["c", "b"]):
        grown = graph.add_nodes({"id": listed, "x": [3, 2]}, node_ids=given_ids)
        assert grown.select(["b", "c"]).attributes.toarray().ravel().tolist() == [2, 3]


@pytest.mark.parametrize("rows", [None, 0, pd.DataFrame({"x": []})], ids=["none", "zero", "empty"])
def test_no_rows_add_no_node(rows):
    with pytest.raises(ValueError, match="at least one new node"):
        Graph(attributes=pd.DataFrame({"x": [1]})).add_nodes(rows)
