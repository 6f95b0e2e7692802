"""Edge tables with two id spaces, unknown ends, free text, lists, attributes and times."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from skembed import DiffusionEmbedding, Graph, load, save
from skembed.graph import context_of
from skembed.io import read_graph
from skembed.link_prediction import split_edges
from skembed.preprocessing import NeighborFeatures, NodeAttributes
from tests.helpers import quick

ORDERS = pd.DataFrame(
    {
        "source": [1, 2, 1, 3],
        "target": [1, 1, 2, 2],
        "kind": ["buy", "view", "buy", "buy"],
        "amount": [5.0, -2, None, 7],
        "note": ["Late again", None, "late", "fine"],
        "when": pd.to_datetime(["2026-01-04", "2026-01-01", "2026-01-03", "2026-01-02"]),
    }
)
USERS = pd.DataFrame({"id": [2, 1], "bio": ["Red red fox", "red hen"], "tags": [["a", "b"], []]})
ITEMS = pd.DataFrame({"id": [1, 2], "shape": [[0.5, 1.0], None]})
TYPES = {"source_type": "user", "target_type": "item"}
OPTIONS = TYPES | {
    "layer": "kind",
    "time": "when",
    "edge_attributes": ["amount", "note"],
    "attributes": ["bio", "tags", "shape"],
    "text": ["bio", "note"],
    "unknown_nodes": "add",
}


def everything():
    return Graph.from_edges(ORDERS, {"user": USERS, "item": ITEMS}, **OPTIONS)


def described(graph):
    return NeighborFeatures(cache=False).set_output(transform="pandas").fit_transform(graph)


def test_two_id_spaces_stay_apart():
    graph = Graph.from_edges(ORDERS, **TYPES)
    assert graph.node_ids.tolist()[:3] == [("user", 1), ("item", 1), ("user", 2)]
    assert graph.node_types.tolist() == ["user", "item", "user", "item", "user"]
    one_table = pd.DataFrame({"id": [1, 2, 3, 1, 2], "is": ["user"] * 3 + ["item"] * 2})
    assert Graph.from_edges(ORDERS, one_table, node_type="is", **TYPES).adjacency[2, 4] == 1


def test_text_tags_vectors_and_added_nodes():
    graph = everything()
    names = ["bio=fox", "bio=hen", "bio=red", "tags=a", "tags=b", "shape_0", "shape_1"]
    assert graph.attribute_names == names
    rows = graph.select([("user", 2), ("item", 1), ("user", 3)]).attributes.toarray()
    nan = np.nan
    assert_array_equal(rows, [[1, 0, 2, 1, 1, nan, nan], [0] * 5 + [0.5, 1], [0] * 5 + [nan] * 2])


def test_edges_to_unknown_nodes_can_be_dropped_with_their_rows():
    options = {"time": "when", "weight": "target", "layer": "kind", "unknown_nodes": "drop"}
    graph = Graph.from_edges(ORDERS, USERS, edge_attributes=["amount"], **options)
    assert (len(graph), graph.layers["buy"].sum()) == (2, 3)
    assert described(graph).filter(regex="amount.*_out_max").sum(axis=1).tolist() == [-2, 5]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "polars"])
def test_files_and_polars_give_the_same_graph(suffix, tmp_path):
    tables = {"orders": ORDERS, "user": USERS, "item": ITEMS}
    if suffix == "polars":
        parts, read = {name: pl.from_pandas(t) for name, t in tables.items()}, Graph.from_edges
    else:
        parts, read = {name: tmp_path / f"{name}.{suffix}" for name in tables}, read_graph
        for name, table in tables.items():
            getattr(table, f"to_{suffix}")(parts[name], index=False)
    graph = read(parts.pop("orders"), parts, **OPTIONS)
    assert described(graph.before("2026-01-04")).equals(
        described(everything().before("2026-01-04"))
    )


def test_a_files_ids_have_a_type_for_each_id_space(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nann,1\n1,2\n")
    ids = read_graph(tmp_path / "edges.csv", **TYPES).node_ids.tolist()
    assert ids == [("user", "ann"), ("item", 1), ("user", "1"), ("item", 2)]


EVENTS = st.lists(
    st.tuples(
        *[st.integers(0, 4)] * 2, st.integers(0, 9), st.integers(-5, 5), st.sampled_from("ab")
    ),
    min_size=1,
).map(lambda rows: pd.DataFrame(rows, columns=["source", "target", "t", "amount", "kind"]))
NODES = pd.DataFrame({"id": range(5)})
TIMED = {"time": "t", "edge_attributes": ["amount", "kind"]}


@pytest.mark.slow
@given(EVENTS, st.integers(0, 10))
def test_the_past_is_the_graph_of_the_earlier_rows_whatever_comes_later(events, time):
    events = pd.concat(
        [pd.DataFrame([[0, 1, -1, 1, kind] for kind in "ab"], columns=events.columns), events]
    )
    past = Graph.from_edges(events, NODES, **TIMED).before(time)
    assert described(past).equals(
        described(Graph.from_edges(events[events.t < time], NODES, **TIMED))
    )


@pytest.mark.slow
@given(EVENTS, EVENTS)
def test_growth_gives_the_graph_of_all_rows(first, second):
    grown = Graph.from_edges(first, NODES, **TIMED).add_edges(
        second[["source", "target"]], time=second.t, attributes=second[["kind", "amount"]]
    )
    whole = described(Graph.from_edges(pd.concat([first, second]), NODES, **TIMED).before(7))
    assert described(grown.before(7))[whole.columns].equals(whole)


def test_new_nodes_are_read_as_the_old_ones_and_everything_is_stored(tmp_path):
    new = pd.DataFrame({"bio": ["HEN, owl"], "tags": ["b"], "shape": [[3, 4]]})
    graph = everything().add_nodes(new, node_ids=[("user", 9)])
    graph = graph.add_edges([(("user", 9), ("item", 2))], layer="view", time="2026-02-01")
    rows = NodeAttributes().fit(everything()).transform(graph[-1])
    assert_array_equal(rows, [[0, 1, 0, 0, 1, 3, 4]])
    assert graph.before("2026-02-01").layers["view"].nnz == 1 == graph.layers["view"].nnz - 1
    save(graph, tmp_path / "graph")
    for copy in load(tmp_path / "graph"), pickle.loads(pickle.dumps(graph)):
        assert described(copy.before("2026-01-04")).equals(described(graph.before("2026-01-04")))


def test_times_are_exact_and_keep_their_zone():
    times = pd.Timestamp("2026-07-01 00:30", tz="Asia/Tokyo") + pd.to_timedelta(range(4), "ns")
    graph = Graph.from_edges(ORDERS.assign(when=times), time="when")
    counts = [
        graph.before(t).adjacency.sum() for t in (times[2], "2026-07-01", "2026-07-01T00:00Z")
    ]
    assert counts == [2, 0, 4]
    long = Graph.from_edges(ORDERS.assign(when=2**60 + np.arange(4)), time="when")
    assert long.before(2**60 + 3).adjacency.sum() == 3


def test_a_hidden_edge_a_dropped_layer_or_a_cut_node_leaves_no_trace():
    graph = everything()
    without = split_edges(graph, edges=[(("user", 2), ("item", 1))])[0].graph
    for other in without, graph.select_layers(["buy"]), graph[1:].subgraph():
        least = described(other).filter(regex="amount.*_all_min").to_numpy()
        assert least[least != 0].min() == 5


def test_signed_edge_attributes_reach_the_embedding_and_new_nodes_move_nothing():
    rng = np.random.default_rng(0)
    trust, (source, target) = rng.normal(size=300), rng.integers(300, size=(2, 3000))
    edges = pd.DataFrame({"source": source, "target": target, "rating": trust[target]})
    graph = Graph.from_edges(edges, pd.DataFrame({"id": range(300)}), edge_attributes=["rating"])
    fitted = DiffusionEmbedding().fit(graph)
    assert cross_val_score(Ridge(), fitted.embedding_, trust).mean() > 0.95
    grown = graph.add_nodes(node_ids=[300]).add_edges([(300, 0)], attributes={"rating": [-99]})
    assert_allclose(fitted.transform(grown)[:300], fitted.embedding_, atol=1e-3)
    with pytest.raises(ValueError, match="edge attribute column 'rating' is missing"):
        fitted.transform(Graph.from_edges(edges))


def test_every_method_reads_such_a_graph_and_its_past(make):
    fitted = make().fit(everything().before("2026-01-03"))
    assert np.isfinite(fitted.transform(everything())).all()


def test_a_plain_graph_keeps_no_rows():
    assert context_of(Graph.from_edges(ORDERS, **TYPES)).events is None


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: Graph.from_edges(ORDERS, source_type="user"), "target_type"),
        (lambda: Graph.from_edges(ORDERS, USERS, **TYPES), "a table for each type"),
        (lambda: Graph.from_edges(ORDERS, USERS), "3 is not in.*unknown_nodes"),
        (lambda: Graph.from_edges(ORDERS, time="amount"), "'amount' is empty in row 2"),
        (lambda: Graph.from_edges(ORDERS, time="kind"), "'kind' must hold dates or numbers"),
        (lambda: Graph.from_edges(ORDERS).before(3), "no times"),
        (lambda: everything().before(3), "times are dates"),
        (lambda: everything().add_edges([(("user", 1), ("item", 1))], layer="buy"), "need time="),
        (lambda: everything().select([("user", "1")]), "as numbers and the other as text"),
        (lambda: Graph(attributes=pd.DataFrame({"x": [[1, 2], [3, 4]]})), "tags or vectors"),
        (lambda: Graph(attributes=pd.DataFrame({"x": [[0.5], [3.0, 4]]})), "different lengths"),
        (
            lambda: (
                quick("SANRL")
                .fit(Graph.from_edges(ORDERS[:3], USERS, text=["bio"]))
                .transform(Graph.from_edges(ORDERS[:3], USERS, attributes=["bio"]))
            ),
            "'bio' held free text",
        ),
    ],
)
def test_errors_name_the_cause(job, message):
    with pytest.raises(ValueError, match=message):
        job()
