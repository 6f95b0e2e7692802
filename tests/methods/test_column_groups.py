"""Text, vectors and table columns side by side, and the names of the output."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import skembed
from skembed import DiffusionEmbedding, Graph
from skembed._results import distinct
from skembed.datasets import make_graph
from skembed.preprocessing import NeighborFeatures
from tests.helpers import accuracy, quick, scaled

METHODS = ["DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI"]
N = 900
SIDES = {"source_type": "user", "target_type": "item"}


def texts(topics, rng, n_marked=4):
    """Return texts with a few words of their topic, among many of any topic."""
    marked = 50 * topics[:, None] + rng.integers(50, size=(len(topics), n_marked))
    words = np.hstack([marked, rng.integers(1000, size=(len(topics), 12))])
    return [" ".join(f"w{word}" for word in row) for row in words]


@pytest.fixture(scope="module")
def tables():
    graph, y = make_graph(N, homophily=0.7, n_attributes=0)
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(np.column_stack(graph.adjacency.nonzero()), columns=["source", "target"])
    nodes = pd.DataFrame({"id": range(N), "group": y, "topic": rng.integers(3, size=N)})
    filler = ["".join(f" the{i}" * rng.poisson(4) for i in range(20)) for _ in y]
    return edges, nodes.assign(
        age=rng.integers(18, 80, N),
        plan=rng.choice(list("abcde"), N),
        city=rng.choice([f"c{i}" for i in range(150)], N),
        vector=list(rng.normal(size=(N, 300)) + 0.4 * rng.normal(size=(4, 300))[y]),
        bio=texts(y, rng),
        wordy=np.char.add(texts(y, rng), filler),
        notes=texts(nodes.topic.to_numpy(), rng, n_marked=10),
    )


def graph_of(tables, *columns):
    text = [name for name in columns if name in ("bio", "wordy", "notes")]
    return Graph.from_edges(*tables, attributes=list(columns), text=text)


def frame(estimator, graph):
    return estimator.set_output(transform="pandas").fit_transform(graph)


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("wide", ["vector", "bio"])
def test_numbers_and_categories_survive_beside_a_wide_column(tables, name, wide):
    nodes = tables[1]
    rows = getattr(skembed, name)().fit_transform(graph_of(tables, "age", "plan", "city", wide))
    assert cross_val_score(Ridge(), rows, nodes.age, cv=2).mean() > 0.95
    assert accuracy(rows, nodes.plan) > 0.95
    assert accuracy(rows, nodes.group) > 0.9


def test_a_text_survives_beside_a_vector_that_the_edges_favour(tables):
    rows = DiffusionEmbedding().fit_transform(graph_of(tables, "vector", "notes"))
    assert accuracy(rows, tables[1].topic) > 0.9
    assert accuracy(rows, tables[1].group) > 0.9


def test_each_part_has_its_share_of_a_row(tables):
    model = quick("DiffusionEmbedding").fit(graph := graph_of(tables, "age", "vector", "wordy"))
    step = model.steps_["scaled"]
    squares = step.scale(graph.attributes).power(2).mean(axis=0)
    assert_allclose(np.bincount(step.parts_, squares), np.array([1, 16, 16]) / 33, rtol=0.3)


def test_frequent_words_are_words_in_a_text_and_in_a_bare_matrix(tables):
    graph, nodes = graph_of(tables, "wordy"), tables[1]
    expected = quick("DiffusionEmbedding").fit(graph)
    assert not len(expected.steps_["scaled"].measurement_columns_)
    counts = Graph(graph.adjacency, CountVectorizer().fit_transform(nodes.wordy))
    assert_allclose(quick("DiffusionEmbedding").fit_transform(counts), expected.embedding_)
    assert not len(scaled(TfidfVectorizer().fit_transform(nodes.wordy)).step.measurement_columns_)


def test_in_a_bare_matrix_an_age_is_no_word_but_the_of_long_texts_is():
    rng = np.random.default_rng(0)
    lengths = rng.uniform(0.1, 0.5, (300, 1))
    columns = rng.integers(18, 80, (300, 1)), rng.poisson(200 * lengths)
    matrix = sp.hstack([*map(sp.csr_array, columns), rng.poisson(lengths, (300, 400))])
    assert scaled(matrix).step.measurement_columns_.tolist() == [0]


def test_a_text_and_tags_with_the_same_counts_do_not_share_a_cached_fit():
    edges, words = {"source": [0, 1, 2], "target": [1, 2, 3]}, ["aa bb", "aa cc", "dd cc", "aa"]
    text = Graph.from_edges(edges, {"id": range(4), "x": words}, text=["x"])
    tags = Graph.from_edges(
        edges, {"id": range(4), "x": [w.split() for w in words]}, attributes=["x"]
    )
    widths = [len(DiffusionEmbedding().fit(g).steps_["scaled"].columns) for g in (text, tags)]
    assert widths == [2, 4]  # a word that one node has is dropped


@pytest.mark.parametrize("name", METHODS)
def test_output_columns_hold_what_their_names_say(tables, name):
    graph, nodes = graph_of(tables, "age", "plan"), tables[1]
    table = frame(quick(name, n_components=128), graph)
    degrees = graph.adjacency.sum(axis=1)
    walk = sp.diags_array(1 / np.maximum(degrees, 1)) @ graph.adjacency
    age, is_b = nodes.age - nodes.age.median(), (nodes.plan == "b") - (nodes.plan == "b").mean()
    expected = {"age": age, "age_mean_1": walk @ age, "age_mean_2": walk @ walk @ age}
    expected |= {"plan=b": is_b, "plan=b_mean_1": walk @ is_b, "log_degree": np.log1p(degrees)}
    for column, values in expected.items():
        assert np.corrcoef(table[column], values)[0, 1] > 0.99, column
    assert table.columns[0] == f"{name.lower()}0"


def test_names_tell_layers_and_directions_apart():
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(60, size=(900, 2)), columns=["source", "target"])
    edges = edges.assign(how=rng.choice(["call", "mail"], 900))
    nodes = {"id": range(60), "age": rng.normal(size=60)}
    graph = Graph.from_edges(edges, nodes, attributes=["age"], layer="how", directed=True)
    table = frame(DiffusionEmbedding(), graph)
    received = graph.layers["mail"].T.toarray() * (1 - np.eye(60))
    means = received @ nodes["age"] / received.sum(axis=1)
    assert np.corrcoef(table["age_mail_in_mean_1"], means)[0, 1] > 0.98
    degrees = np.log1p((received > 0).sum(axis=1))
    assert np.corrcoef(table["log_degree_mail_in"], degrees)[0, 1] > 0.98
    assert "structure_call_0" in table


def test_names_outlast_saving_and_follow_an_alignment(tables, tmp_path):
    first = quick("SANRL", n_components=64).fit(graph_of(tables, "age"))
    skembed.save(first, tmp_path / "model")
    later = quick("SANRL", n_components=64).fit(graph_of(tables, "age", "plan")).align_to(first)
    for model in skembed.load(tmp_path / "model"), later:
        assert model.get_feature_names_out().tolist() == first.get_feature_names_out().tolist()


@settings(max_examples=50)
@given(st.lists(st.sampled_from(["a", "a_1", "a_2", "a_1_1", "b"])))
def test_repeated_names_are_numbered_and_first_ones_stay(names):
    result = distinct(names)
    assert len(set(result)) == len(names)
    assert all(result[names.index(name)] == name for name in names)


def shop():
    """Users and items both have an age: in years, and in days."""
    rng = np.random.default_rng(0)
    users = pd.DataFrame(
        {"id": range(60), "age": rng.integers(18, 80, 60), "tier": ["a", "b"] * 30}
    )
    items = pd.DataFrame({"id": range(20), "age": rng.integers(9000, size=20), "tier": "a"})
    items["price"] = [np.nan, *range(11, 30)]
    orders = pd.DataFrame({"source": np.repeat(range(60), 4), "target": rng.integers(20, size=240)})
    orders = orders.assign(how=["buy", "buy", "buy", "refund"] * 60, paid=rng.random(240))
    options = {"attributes": ["age", "tier", "price"], "layer": "how", "edge_attributes": ["paid"]}
    graph = Graph.from_edges(orders, {"user": users, "item": items}, **options, **SIDES)
    return graph, users, orders


def test_node_types_and_layers_stay_apart_in_an_embedding():
    graph, users, orders = shop()
    table = frame(DiffusionEmbedding(), graph)[:60]
    assert np.corrcoef(table["user_age"], users.age)[0, 1] > 0.99
    assert table["user_age"].std() > 0.05
    assert table["item_age"].std() < 1e-6
    refunds = orders[orders.how == "refund"].paid
    assert np.corrcoef(table["paid_refund_out_mean"], refunds)[0, 1] > 0.99


def test_a_served_node_is_read_by_its_type(monkeypatch):
    graph = shop()[0]
    model, ids = DiffusionEmbedding().fit(graph), [("user", 60), ("item", 20)]
    grown = graph.add_nodes([{"age": 30, "tier": "b"}, {"age": 30, "price": 9}], node_ids=ids)
    grown = grown.add_edges({"source": [60], "target": [3], "how": ["refund"], "paid": [0.9]})
    expected = model.transform(grown.subgraph())[-2:]
    monkeypatch.setattr(DiffusionEmbedding, "_embed", None)
    assert_allclose(model.transform(grown[-2:]), expected, atol=1e-3)


def test_a_value_that_does_not_apply_is_zero_and_a_blank_one_the_mean():
    graph, users, _ = shop()
    table = frame(NeighborFeatures(), graph)
    assert table["user_age"].tolist() == [*users.age, *[0] * 20]
    assert table["price"].tolist() == [*[0] * 60, 20, *range(11, 30)]
    assert not table[:60][["price_above_mean", "user_age_mean", "edge_paid_buy_in_max"]].any(
        axis=None
    )


def test_an_attribute_of_very_many_layers_is_pooled_beyond_the_first():
    rows = {"source": [0] * 20, "target": range(1, 21), "how": range(20), "paid": np.ones(20)}
    table = frame(NeighborFeatures(), Graph.from_edges(rows, layer="how", edge_attributes=["paid"]))
    assert table.filter(regex="paid.*_out_sum").loc[0].tolist() == [*[1] * 12, 8]
