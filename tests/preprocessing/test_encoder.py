import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.utils import estimator_checks

from skembed import Graph, load, save
from skembed.datasets import make_graph
from skembed.preprocessing import NeighborFeatures, NodeAttributes, NodeEncoder
from tests.helpers import quick

PLANTED, CLASSES = make_graph(120, n_classes=2, homophily=0.9)
IDS = np.array([f"u{i}" for i in range(120)])
GRAPH = Graph(PLANTED.adjacency, PLANTED.attributes, node_ids=IDS)
PAYER, PAYEE = np.random.default_rng(0).integers(120, size=(2, 300))
ROWS = pd.DataFrame({"payer": IDS[PAYER], "payee": IDS[PAYEE], "amount": PAYER / 500}, -PAYEE)


def encoder(graph=GRAPH, **options):
    return NodeEncoder(quick("DiffusionEmbedding"), graph, **options)


def in_columns(step):
    return ColumnTransformer([("who", step, ["payer", "payee"])], remainder="passthrough")


@pytest.mark.parametrize("kind", ["pandas", "polars"])
def test_rows_get_their_vectors_under_their_own_index(kind):
    rows = ROWS if kind == "pandas" else pl.from_pandas(ROWS)
    table = in_columns(encoder()).set_output(transform=kind).fit_transform(rows)
    vectors = quick("DiffusionEmbedding").fit_transform(GRAPH)
    assert_array_equal(table.to_numpy(), np.c_[vectors[PAYER], vectors[PAYEE], ROWS.amount])
    assert table.columns[16] == "who__payee_diffusionembedding0"
    assert kind == "polars" or table.index.equals(ROWS.index)


def test_a_search_trains_each_setting_once_and_copies_no_graph(trainings):
    pipeline = make_pipeline(in_columns(encoder()), LogisticRegression())
    grid = {"columntransformer__who__embedding__smoothing": [1, 4]}
    assert GridSearchCV(pipeline, grid).fit(ROWS, CLASSES[PAYEE]).best_score_ > 0.95
    assert len(trainings) == 2
    assert clone(encoder()).graph is GRAPH


def test_unknown_and_missing_ids():
    rows = pd.DataFrame({"id": ["u3", "nobody", None]})
    fitted = encoder().fit(rows)
    vectors = fitted.embedding_.embedding_
    assert_allclose(fitted.transform(rows), [vectors[3], *[vectors.mean(axis=0)] * 2], atol=1e-5)
    assert np.isnan(encoder(handle_unknown="nan").fit_transform(rows)).sum(axis=1).tolist() == [
        0,
        16,
        16,
    ]
    with pytest.raises(ValueError, match="'nobody' in the column 'id'"):
        encoder(handle_unknown="error").fit(rows)


def test_integer_ids_are_found_among_gaps_and_their_text_is_a_question():
    fitted = encoder(PLANTED).fit(pd.DataFrame({"id": [5]}))
    assert_array_equal(
        *(fitted.transform(pd.DataFrame({"id": ids}))[0] for ids in ([5], [5, None]))
    )
    with pytest.raises(ValueError, match="as numbers and the other as text"):
        fitted.transform(pd.DataFrame({"id": ["5"]}))


def test_a_newer_graph_is_served_without_a_refit(trainings):
    fitted, rows = encoder().fit(ROWS[["payer"]]), pd.DataFrame({"payer": ["new", "u0", "new"]})
    grown = GRAPH.add_nodes(np.ones((1, 32)), node_ids=["new"]).add_edges([("new", "u0")])
    one_way = fitted.embedding_.transform(grown[[120, 0, 120]])
    vectors = fitted.set_params(graph=grown).transform(rows)
    assert_array_equal(vectors[::2], one_way[::2])
    assert 0.01 < abs(vectors[1] - one_way[1]).max() < 1  # u0 has gained an edge
    assert len(trainings) == 1


@pytest.mark.parametrize("types", [["user", "item"], {"target": "item", "source": "user"}])
def test_columns_of_two_node_types(types):
    orders = pd.DataFrame({"source": [1, 1, 2], "target": [1, 2, 3]})
    graph = Graph.from_edges(orders, source_type="user", target_type="item")
    fitted = NodeEncoder(NeighborFeatures(), graph, node_type=types).set_output(transform="pandas")
    table = fitted.fit(orders).transform(pd.DataFrame({"source": [1, 3], "target": [1, 9]}))
    assert table[["source_degree", "target_degree"]].to_numpy().tolist() == [[2, 1], [1.5, 1]]
    for bad in None, "film":
        with pytest.raises(ValueError, match="node_type"):
            encoder(graph, node_type=bad).fit(orders)


def test_any_transformer_of_graphs():
    union = make_union(quick("DANE"), NodeAttributes(sparse_output=True))
    rows = NodeEncoder(union, GRAPH).fit_transform([["u7"]])
    assert_array_equal(rows[:, 16:], GRAPH[7].attributes.toarray())


def test_saving(tmp_path):
    rows = ROWS[["payer", "payee"]]
    fitted = encoder().set_output(transform="pandas").fit(rows)
    save(fitted, tmp_path / "file")
    assert load(tmp_path / "file").transform(rows).equals(fitted.transform(rows))


def test_scikit_learns_checks():
    results = estimator_checks.check_estimator(encoder(PLANTED), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    for check in (
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform_pandas",
    ):
        getattr(estimator_checks, check)("NodeEncoder", encoder(PLANTED))
