import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from skembed.preprocessing import KNeighborsGraph, NodeAttributes, metapath_layers
from tests.helpers import real_graph


def test_seen_rows_are_their_nodes_and_new_ones_attach_one_way():
    graph = KNeighborsGraph(n_neighbors=1).fit([[0], [1], [5]]).transform([[5], [4.5], [0]])
    assert graph.indices.tolist() == [2, 3, 0]
    assert_array_equal(graph.adjacency.toarray()[3], [0, 0, 1, 0])
    assert graph.adjacency[:, [3]].nnz == 0


@pytest.mark.slow
def test_a_feature_table_goes_through_a_pandas_pipeline():
    model = make_pipeline(
        KNeighborsGraph(), DiffusionEmbedding(n_components=32), LogisticRegression()
    )
    X, y = load_digits(return_X_y=True, as_frame=True)
    assert cross_val_score(model.set_output(transform="pandas"), X, y).mean() > 0.9


def test_pandas_output_lines_up_with_a_shuffled_table():
    table = load_digits(as_frame=True).data[:100].sample(frac=1, random_state=0)
    model = make_pipeline(KNeighborsGraph(), DiffusionEmbedding(n_components=4))
    model.set_output(transform="pandas").fit(table[:80])
    assert model.transform(table).index.equals(table.index)


def test_node_attributes():
    graph = Graph(attributes=pd.DataFrame({"age": [1, 2], "city": ["a", "b"]}), node_ids=["x", "y"])
    frame = NodeAttributes().set_output(transform="pandas").fit_transform(graph[[1]])
    assert frame.to_dict("index") == {"y": {"age": 2, "city=a": 0, "city=b": 1}}
    assert sp.issparse(NodeAttributes().fit_transform(Graph(attributes=np.eye(200))))


@pytest.mark.parametrize("weighted", [False, True])
def test_metapath_layers_are_the_matrix_products(weighted):
    graph, _ = make_graph(60, node_types=["p", "a", "s"])
    result = metapath_layers(graph, ["p-a-p", ["p", "s", "p", "a", "p"]], weighted=weighted)
    PA, PS = np.split(graph.adjacency.toarray()[:20, 20:], 2, axis=1)
    for name, paths in ("p-a-p", PA @ PA.T), ("p-s-p-a-p", PS @ PS.T @ PA @ PA.T):
        np.fill_diagonal(paths, 0)
        assert_array_equal(result.layers[name].toarray(), paths if weighted else paths > 0)
    assert_array_equal(result.attributes.toarray(), graph[:20].attributes.toarray())


def test_a_hub_is_refused_by_name():
    n = 300_000
    star = sp.csr_array((np.ones(n), (np.arange(n), np.full(n, n))), shape=(n + 1, n + 1))
    with pytest.raises(ValueError, match=f"venue node {n}"):
        metapath_layers(Graph(star, node_types=["paper"] * n + ["venue"]), "paper-venue-paper")


def test_metapath_layers_on_acm():
    graph = metapath_layers(real_graph("acm-hetero")[0], {"PAP": "paper-author-paper"})
    assert graph.shape == (4019, 1902)
    assert graph.layers["PAP"].nnz > 50_000
