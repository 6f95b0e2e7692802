"""`as_published` has the papers' settings, reads any input, and learns on real graphs."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer

import skembed
from skembed import DANE, DMGI, MVCDNE, SANRL, Asp2Vec, Graph
from skembed.datasets import make_graph
from skembed.evaluation import classification_scores
from tests.helpers import real_graph, yardstick

NETWORKS = ["DANE", "SANRL", "MVCDNE", "DMGI"]
UNFINISHED = {"standardize": False, "smoothing": 0}
WHOLE_ROWS = UNFINISHED | {"sketch": False, "init": "random", "batches_per_epoch": None}
WHOLE_ROWS |= {"denoising": 0, "profile_weight": 0, "learning_rate_schedule": "constant"}
# From each paper or, where it is silent, from its authors' code. SANRL's is that of ANRL.
SETTINGS = {
    "DANE": WHOLE_ROWS
    | {"n_components": 200, "structure_hidden_layers": (200,), "attribute_hidden_layers": (200,)}
    | {"activation": "leaky_relu", "final_activation": False, "unit_halves": True}
    | {"proximity": "walks", "order": 10, "negatives": "most_negative", "batch_size": 100}
    | {"high_order_weight": 100, "attribute_weight": 100, "structure_weight": 1}
    | {"first_order_weight": 500, "agreement_weight": 50},
    "SANRL": WHOLE_ROWS
    | {"n_components": 128, "hidden_layers": (1000, 500), "activation": "tanh", "self_weight": 1}
    | {"window": 10, "n_negatives": 5, "shared_negatives": None, "alternate": True}
    | {"batch_size": 512, "learning_rate": 1e-4, "weight_decay": 10 / 512},
    "MVCDNE": WHOLE_ROWS
    | {"n_components": 200, "structure_hidden_layers": (), "attribute_hidden_layers": ()}
    | {"activation": "sigmoid", "final_activation": True, "cross_view_weight": 0.5}
    | {"structure_nonzero_weight": 7, "attribute_nonzero_weight": 5, "dropout": 0.5}
    | {"batch_size": 32, "pretrain_rate": 0.1, "learning_rate": 1e-3},
    "DMGI": WHOLE_ROWS
    | {"n_components": 64, "self_weight": 3, "order": 1, "consensus": "table", "scaling": "sum"}
    | {"consensus_weight": 1e-3, "corruption_weight": 1e-3, "weight_decay": 1e-4, "dropout": 0.5}
    | {"supervised_weight": 0.1, "batch_size": None, "learning_rate": 5e-4}
    | {"n_iter_no_change": 20, "max_epochs": 10_000},
    "Asp2Vec": UNFINISHED
    | {"n_components": 20, "n_aspects": 5, "selector": "gumbel", "temperature": 0.5}
    | {"separation": "sum", "separation_weight": 0.01, "separation_threshold": 0.5}
    | {"window": 3, "max_epochs": 10, "walk_length": 80, "n_negatives": 2, "noise_exponent": 0}
    | {"aspect_init": "copies", "clip_warm_up": True, "popularity": 0},
}


@pytest.mark.parametrize("name", SETTINGS)
def test_the_settings_are_the_papers(name):
    ours = getattr(skembed, name).as_published().get_params()
    assert {key: ours[key] for key in SETTINGS[name]} == SETTINGS[name]


def test_sanrl_sees_the_pairs_of_ten_walks_of_80_from_each_node():
    ours = SANRL.as_published()
    in_corpus = 10 * sum(2 * (80 - lag) for lag in range(1, 11))
    assert ours.max_epochs * ours.n_walks * ours.window == pytest.approx(in_corpus, rel=0.02)


@pytest.mark.parametrize("name", SETTINGS)
def test_the_repr_says_that_a_model_is_published(name):
    method = getattr(skembed, name)
    assert repr(clone(method.as_published())) == f"{name}.as_published()"
    assert repr(method.as_published(max_epochs=2)) == f"{name}.as_published(max_epochs=2)"
    assert repr(method(max_epochs=2)) == f"{name}(max_epochs=2)"


def read_by(name, attributes):
    graph = Graph(attributes=attributes)
    small = {"max_epochs": 0, "n_components": 2}
    step = getattr(skembed, name).as_published(**small).fit(graph).steps_["scaled"]
    return step.scale(graph.attributes).toarray()[:, np.argsort(step.columns)]


@pytest.mark.parametrize("name", NETWORKS)
def test_binary_and_tf_idf_stay_and_counts_of_words_become_binary(name):
    counts = np.random.default_rng(0).poisson(np.append(2, np.full(99, 0.4)), (60, 100))
    tf_idf = 3 * TfidfTransformer().fit_transform(counts).toarray()
    for given, expected in (counts, counts > 0), (counts > 0, counts > 0), (tf_idf, tf_idf):
        sums = expected.sum(axis=1, keepdims=True) if name == "DMGI" else 1
        assert_allclose(read_by(name, given), expected / sums, rtol=1e-5)


@pytest.mark.parametrize(("name", "least"), [("DANE", -1), ("SANRL", -1), ("MVCDNE", 0)])
def test_other_columns_fill_the_range_and_keep_their_order(name, least):
    rng = np.random.default_rng(0)
    table = {"income": rng.lognormal(10, 0.5, 80), "tiny": rng.normal(0, 1e-6, 80)}
    table = pd.DataFrame(table | {"refund": (rng.random(80) < 0.3) * rng.uniform(1, 900, 80)})
    rows = read_by(name, table)
    assert least <= rows.min() < least + 0.4
    assert ((rows.max(axis=0) > 0.6) & (rows.max(axis=0) <= 1)).all()
    assert (
        pd.DataFrame(rows, columns=table.columns).corrwith(table, method="spearman") > 0.99
    ).all()


def test_a_wide_matrix_of_sparse_amounts_is_not_taken_for_tf_idf():
    spending = 900 * sp.random_array((100, 80), density=0.2, random_state=0)
    assert 0.5 < read_by("SANRL", spending).max() <= 1


def test_mvcdne_reads_links_as_binary():
    edges = make_graph(40)[0].adjacency
    weighted = sp.csr_array(edges.multiply(np.add.outer(*[np.arange(1, 41)] * 2)))
    model = MVCDNE.as_published(n_components=8, max_epochs=1)
    assert_array_equal(model.fit_transform(Graph(weighted)), model.fit_transform(Graph(edges)))


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_an_ordinary_table_is_read(name):
    graph, y = make_graph(300, n_classes=2, homophily=0.5)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": 30 + 20 * y + rng.normal(0, 4, 300)})
    table["income"] = rng.lognormal(10.5, 0.5, 300)
    model = getattr(skembed, name).as_published()
    rows = model.set_params(max_epochs=min(model.max_epochs, 15)).fit_transform(
        Graph(graph.adjacency, table)
    )
    assert classification_scores(rows, y, train_sizes=[0.5]).micro_f1.item() > 0.8


def test_danes_walks_estimate_the_powers_and_a_new_node_has_its_neighbours_mean():
    graph = make_graph(30)[0]
    model = DANE.as_published(n_components=8, max_epochs=0, pretrain_epochs=0, order=3).fit(graph)
    walk = graph.adjacency.toarray() / graph.adjacency.sum(axis=1)[:, None]
    assert_allclose(
        model.steps_["structure"].matrix_.toarray(),
        sum(np.linalg.matrix_power(walk, k) for k in (1, 2, 3)),
        atol=0.1,
    )
    twin = model.transform(graph.add_nodes(graph.attributes[[4]]).add_edges([(30, 4)]))[30]
    assert_allclose(twin, model.embedding_[4], atol=1e-5)
    assert_allclose(np.linalg.norm(model.embedding_.reshape(-1, 4), axis=1), 1, rtol=1e-5)


def part_of(name, n_nodes):
    """Return some linked nodes of a real graph, since the published fits take quadratic time."""
    graph, data = real_graph(name)
    hub = np.argmax((data.adjacency + data.adjacency.T).sum(axis=1))
    nodes = np.sort(sp.csgraph.breadth_first_order(data.adjacency, hub, False)[0][:n_nodes])
    return graph[nodes].subgraph(), data.labels[nodes]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "name", "n_nodes", "least"),
    [(DANE, "cora", 1000, 0.8), (SANRL, "cora", 400, 0.855), (DMGI, "imdb", 600, 0.55)],
)
def test_a_published_fit_classifies_real_nodes(method, name, n_nodes, least):
    """Untrained, the three score 0.78, 0.84 and 0.34."""
    graph, y = part_of(name, n_nodes)
    assert yardstick().micro_f1(method.as_published().fit_transform(graph), y, 0.3) > least


@pytest.mark.slow
def test_mvcdnes_cosines_find_hidden_citations():
    graph, data = real_graph("citeseer-half")
    assert yardstick().cosine_auc(MVCDNE.as_published().fit_transform(graph), data) > 0.934 - 0.03


@pytest.mark.slow
def test_asp2vec_finds_hidden_interactions_of_proteins():
    graph, data = real_graph("ppi")
    assert yardstick().link_auc(Asp2Vec.as_published().fit_transform(graph), data) > 0.878 - 0.02
