"""The one rule for which rows and ids are which node."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from skembed import DiffusionEmbedding, Graph
from skembed.evaluation import (
    classification_scores,
    clustering_scores,
    compare,
    most_similar,
    similarity_score,
)
from skembed.io import write_word2vec
from skembed.plot import EmbeddingDisplay
from skembed.preprocessing import NodeAttributes
from tests.helpers import quick, with_classifier

N = 5
ORDERS = st.permutations(range(N)).map(np.array)
ID_KINDS = {
    "text": np.array(list("vwxyz")),
    "from zero": np.arange(N),
    "from one": np.arange(N) + 1,
    "long": np.arange(N) + 2**60,
    "dates": pd.date_range("2024-01-01", periods=N).to_numpy(),
}
IDS = st.builds(lambda kind, order: ID_KINDS[kind][order], st.sampled_from(list(ID_KINDS)), ORDERS)
PATH = np.eye(N, k=1) * np.arange(N)


def column_of(graph):
    return graph.attributes.toarray()[:, 0].tolist()


@pytest.mark.slow
@settings(max_examples=200)
@given(ids=IDS, order=ORDERS, name=st.sampled_from([None, "id"]))
def test_a_table_labelled_by_id_is_joined_or_refused(ids, order, name):
    table = pd.DataFrame({"x": range(N), "kind": list("abcde")}, pd.Index(ids, name=name))
    table = table.take(order).set_axis(pd.Index(ids[order], name=name))
    try:
        graph = Graph(PATH, table[["x"]], node_ids=ids, node_types=table["kind"])
    except ValueError as error:
        assert (name, sorted(ids)) == (None, list(range(N)))
        assert "rename_axis" in str(error)  # noqa: PT017
    else:
        assert (column_of(graph), graph.node_types.tolist()) == (list(range(N)), list("abcde"))


@pytest.mark.slow
@settings(max_examples=100)
@given(ids=IDS, order=ORDERS)
def test_row_numbers_are_never_taken_for_ids(ids, order):
    nodes = pd.DataFrame({"id": ids, "x": range(N), "kind": list("abcde")}).take(order)
    edges = {"source": ids[:1], "target": ids[1:2]}
    for graph in (
        Graph(PATH, nodes[["x"]], node_ids=nodes["id"], node_types=nodes["kind"]),
        Graph(PATH, nodes[["x"]].reset_index(drop=True), node_ids=ids[order]),
        Graph.from_edges(edges, nodes, attributes=["x"], node_type="kind"),
    ):
        assert column_of(graph.select(ids)) == list(range(N))


@given(ids=IDS, rows=ORDERS, columns=ORDERS, are_given=st.booleans())
def test_a_labelled_matrix_is_joined_on_both_axes(ids, rows, columns, are_given):
    table = pd.DataFrame(PATH[rows][:, columns], ids[rows], ids[columns])
    attributes = pd.DataFrame({"x": range(N)}, pd.Index(ids, name="id"))
    graph = Graph(table, attributes, {"a": table.T}, node_ids=ids if are_given else None)
    graph = graph.select(ids).subgraph()
    assert_array_equal(graph.adjacency.toarray(), PATH)
    assert_array_equal(graph.layers["a"].toarray(), PATH.T)
    assert column_of(graph) == list(range(N))


def test_a_matrix_from_a_file_has_text_columns_and_a_crosstab_may_have_others():
    assert Graph(pd.DataFrame([[1, 0], [0, 0]], [7, 8], ["8", "7"])).adjacency[0, 1] == 1
    with pytest.raises(ValueError, match="'a' is not in the columns of adjacency"):
        Graph(pd.crosstab(["a", "b"], ["b", "c"]))


SPELLINGS = st.sampled_from([int, float, np.uint64, np.float32, str, "{}.0".format])


@pytest.mark.slow
@settings(max_examples=150)
@given(spell=st.lists(SPELLINGS, min_size=6, max_size=6))
def test_a_triangle_in_any_spelling_is_three_nodes_or_a_question(spell):
    cells = [write(node) for write, node in zip(spell, [1, 2, 3, 2, 3, 1], strict=True)]
    try:
        graph = Graph.from_edges(pd.DataFrame({"source": cells[:3], "target": cells[3:]}))
    except ValueError as error:
        assert "may be one node" in str(error)  # noqa: PT017
        assert any(isinstance(cell, str) for cell in cells)
    else:
        assert (len(graph), graph.adjacency.nnz) == (3, 3)


@pytest.mark.parametrize("dtype", ["u8", "Int64", "uint64[pyarrow]", object, "category"])
def test_long_ids_never_pass_through_floats(dtype):
    ids = [2**60 + i for i in range(5)]
    edges = pd.DataFrame({"source": ids[:2], "target": pd.Series(ids[2:4], dtype=dtype)})
    graph = Graph.from_edges(edges).add_nodes(node_ids=pd.Series(ids[4:], dtype=dtype))
    assert graph.select(pd.Series(ids, dtype=dtype)).indices.tolist() == [0, 2, 1, 3, 4]
    assert graph.add_nodes(node_ids=[0.5]).node_ids.tolist()[-2:] == [ids[4], 0.5]


@pytest.mark.parametrize("ids", [[2.0**60, 1.0], np.float32([2**25, 1])])
def test_ids_that_floats_have_rounded_are_refused(ids):
    with pytest.raises(ValueError, match="too large to have kept all its digits"):
        Graph(node_ids=ids)


def test_a_later_graph_with_its_ids_as_text_is_a_question():
    fitted = quick("Node2Vec").fit(Graph(PATH, node_ids=[1, 2, 3, 4, "guest"]))
    with pytest.raises(ValueError, match="as numbers and the other as text"):
        fitted.transform(Graph(PATH, node_ids=["1", "2", "3", "4", "guest"]))


def test_align_takes_no_row_numbers():
    graph, labels = Graph(node_ids=[2, 0, 1]), pd.Series([5, 6, 7])
    with pytest.raises(ValueError, match="row numbers"):
        graph.align(labels)
    for by_id in labels.rename_axis("id"), labels.to_dict():
        assert graph.align(by_id).tolist() == [7, 5, 6]
    assert Graph(np.eye(3))[[2, 0]].align(labels).tolist() == [7, 5]


@pytest.fixture(params=["text", "integers"])
def named(planted, request):
    order = np.random.default_rng(0).permutation(120)
    ids = order + 1000 if request.param == "integers" else [f"u{i}" for i in order]
    graph = Graph(planted[0].adjacency, planted[0].attributes, node_ids=ids)
    return graph, pd.Series(planted[1], graph.node_ids)


@pytest.mark.slow
@pytest.mark.parametrize("step", [DiffusionEmbedding(), NodeAttributes()])
def test_a_pipeline_refuses_labels_in_another_order(named, step):
    graph, y = named
    with pytest.raises(ValueError, match=r"graph\.align"):
        cross_val_score(with_classifier(step), graph, y.sort_index(), error_score="raise")
    for labels in y, graph.align(y.sort_index()), y.reset_index(drop=True):
        assert cross_val_score(with_classifier(step), graph, labels).mean() > 0.7


@pytest.mark.slow
def test_scores_plots_and_files_join_by_id(named, tmp_path):
    graph, y = named
    fitted = quick("DiffusionEmbedding").fit(graph)
    table, shuffled = pd.DataFrame(fitted.embedding_, graph.node_ids), y.sort_index()
    assert compare([fitted], graph, shuffled).iloc[0, 0] > 0.8
    assert classification_scores(table, shuffled).equals(classification_scores(table, y))
    for score in clustering_scores, similarity_score:
        assert score(table, shuffled) == score(table, y)
    for display in (
        EmbeddingDisplay.from_estimator(fitted, graph, shuffled, method="pca"),
        EmbeddingDisplay.from_embedding(table, shuffled, method="pca"),
    ):
        assert display.labels.tolist() == y.tolist()
    first = graph.node_ids[:1]
    assert most_similar(table.sort_index(), graph, first).equals(most_similar(fitted, graph, first))
    for name, vectors in ("a", fitted), ("b", table.sort_index()):
        write_word2vec(vectors, graph[:9], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first_id", "name"), [(None, "id"), (0, "id"), (0, None), (1, "id"), (1, None)]
)
def test_every_fold_refuses_labels_by_id_in_another_order(planted, first_id, name):
    ids = np.arange(120) + (first_id or 0)
    graph = Graph(
        planted[0].adjacency, planted[0].attributes, node_ids=None if first_id is None else ids
    )
    y = pd.Series(planted[1], pd.Index(ids, name=name)).sample(frac=1, random_state=0)
    for train, _ in KFold(3, shuffle=True, random_state=0).split(y):
        with pytest.raises(ValueError, match=r"graph\.align"):
            NodeAttributes().fit(graph[train], y.iloc[train])
    try:
        scores = classification_scores(graph, y, classifier=with_classifier(NodeAttributes()))
    except ValueError as error:
        assert "align" in str(error)  # noqa: PT017
    else:
        assert scores.micro_f1.min() > 0.7


def test_row_numbers_pass_in_nested_folds_of_a_part_of_the_graph(planted):
    ids = np.random.default_rng(0).permutation(120)
    graph = Graph(planted[0].adjacency, planted[0].attributes, node_ids=ids)
    search = GridSearchCV(
        with_classifier(NodeAttributes()), {"clf__tol": [0.1]}, cv=2, error_score="raise"
    )
    folds, rows = KFold(2, shuffle=True, random_state=0), np.arange(20, 120)
    for y in pd.Series(planted[1])[rows], pd.Series(planted[1][rows]):
        assert cross_val_score(search, graph[rows], y, cv=folds, error_score="raise").mean() > 0.7


def test_ids_of_the_users_own_pass_beside_a_graph_without_ids(planted):
    y = pd.Series(planted[1], pd.RangeIndex(1, 121, name="customer"))
    model = with_classifier(NodeAttributes())
    assert cross_val_score(model, planted[0], y, error_score="raise").mean() > 0.7
