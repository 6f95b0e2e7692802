"""Every estimator on every kind of graph."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from skembed import Graph
from tests.helpers import accuracy, assert_ordinary

pytestmark = pytest.mark.slow

PATH = np.eye(6, k=1)
NOISE = np.random.default_rng(0).normal(size=(6, 3))
AWKWARD = {
    "one node": Graph([[0]], [[1.0, 2.0]]),
    "one bare node": Graph([[0]]),
    "one node with a loop": Graph([[1]], [[1.0]]),
    "two nodes": Graph([[0, 1], [1, 0]], [[1.0], [2.0]]),
    "no edges": Graph(attributes=NOISE),
    "nothing at all": Graph(np.zeros((6, 6))),
    "only loops": Graph(np.eye(6), NOISE),
    "sink": Graph(PATH, NOISE),
    "isolated nodes and components": Graph(PATH * [[1], [0], [1], [0], [0], [0]], NOISE),
    "complete": Graph(np.ones((6, 6)), NOISE),
    "constant attributes": Graph(PATH, np.ones((6, 3))),
    "all attributes missing": Graph(PATH, np.full((6, 3), np.nan)),
    "absent from a layer": Graph(None, NOISE, {"a": PATH, "b": np.eye(6, k=5), "c": PATH * 0}),
    "huge values": Graph(PATH * 3e38, NOISE * 1e38),
    "tiny values": Graph(PATH * 1e-40, NOISE * 1e-40),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_every_node_gets_an_ordinary_row(make, name):
    graph = AWKWARD[name]
    fitted = make().fit(graph)
    assert_ordinary(fitted.embedding_, len(graph))
    assert_ordinary(fitted.transform(graph.add_nodes(2)), len(graph) + 2)


@pytest.mark.parametrize("width", [1, 2, 3, 200])
def test_any_width(make, width):
    assert_ordinary(make(n_components=width).fit_transform(AWKWARD["sink"]), 6, width)


def test_directed_edges_are_read_both_ways(make, planted):
    graph = planted[0]
    one_way = Graph(sp.triu(graph.adjacency), graph.attributes)
    assert_array_equal(make().fit_transform(one_way), make().fit_transform(graph))


def test_weights_are_used_and_their_unit_is_not(make, planted):
    y = planted[1]
    noise = np.random.default_rng(0).normal(size=(120, 64))
    weights = np.where(y[:, None] == y, 1.0, 1e-3)
    embedding = make().fit_transform(Graph(weights, noise))
    assert accuracy(embedding, y) > 0.9
    assert_allclose(make().fit_transform(Graph(weights * 1024, noise)), embedding, atol=0.02)


def test_sparse_and_dense_attributes_agree(make, planted):
    graph = planted[0]
    dense = Graph(graph.adjacency.toarray(), graph.attributes.toarray().astype(float))
    assert_array_equal(
        make(cache=False).fit_transform(dense), make(cache=False).fit_transform(graph)
    )


@pytest.mark.parametrize("kind", ["counts", "signed", "table", "holes", "none"])
def test_attributes_of_any_kind(make, planted, kind):
    graph, y = planted
    rng, signed = np.random.default_rng(0), graph.attributes.toarray()
    table = {
        "age": 30 + 8 * y + rng.normal(0, 5, 120),
        "income": rng.lognormal(11, 2, 120),
        "city": np.where(rng.random(120) < 0.7, np.array(["a", "b", "c"])[y], "d"),
    }
    attributes = {
        "counts": rng.poisson(0.1 + (np.arange(60) % 3 == y[:, None]) * 0.3),
        "signed": signed,
        "table": pd.DataFrame(table),
        "holes": np.where(rng.random(signed.shape) < 0.3, np.nan, signed),
        "none": None,
    }[kind]
    assert accuracy(make().fit_transform(Graph(graph.adjacency, attributes)), y) > 0.85


@pytest.mark.parametrize("density", [0.2, 1])
def test_a_columns_unit_changes_nothing(make, planted, density):
    graph = planted[0]
    attributes = graph.attributes.toarray() * (np.random.default_rng(0).random((120, 12)) < density)
    rescaled = attributes * np.where(np.arange(12) == 0, 2.0**20, 1)
    first, second = (
        make().fit_transform(Graph(graph.adjacency, x)) for x in (attributes, rescaled)
    )
    assert_allclose(first, second, atol=1e-3)


@st.composite
def graphs(draw):
    n_nodes = draw(st.integers(1, 12))
    layer = arrays(float, (n_nodes, n_nodes), elements=st.sampled_from([0, 0, 0, 1, 1e-6, 250]))
    values = st.sampled_from([0, 0, 1, -3, 1e9, np.nan])
    attributes = draw(arrays(float, (n_nodes, draw(st.integers(0, 4))), elements=values))
    return Graph(None, attributes, draw(st.lists(layer, min_size=1, max_size=3)))


@settings(max_examples=15)
@given(graph=graphs(), data=st.data())
def test_random_graphs_views_and_parameters(make, graph, data):
    choices = {
        "n_components": [1, 2, 7],
        "inductive": [False, True],
        "smoothing": [0, 3],
        "rank": [1, 3, 40],
        "sharpening": [0, 5],
        "denoising": [0, 2],
        "batch_size": [1, 5],
        "directed": [False, True],
        "self_weight": [0, 3, "auto"],
        "aggregation": ["mean", "attention"],
        "negatives": ["importance", "all"],
        "selector": ["hard", "softmax", "uniform"],
        "q": [1e-6, 1e6],
    }
    known = make().get_params()
    parameters = {k: data.draw(st.sampled_from(v)) for k, v in choices.items() if k in known}
    rows = data.draw(st.lists(st.integers(0, len(graph) - 1), min_size=1))
    fitted = make(**parameters).fit(graph[rows])
    everything = fitted.transform(graph)
    assert_ordinary(everything, len(graph), parameters["n_components"])
    assert_array_equal(fitted.transform(graph[rows]), everything[rows])


def test_without_edges_a_narrow_output_keeps_the_leading_directions(make):
    if "rank" not in make().get_params():
        pytest.skip("reads no attributes")
    y = np.arange(300) % 3
    counts = np.random.default_rng(0).poisson(0.1 + 0.3 * (np.arange(90) % 3 == y[:, None]))
    estimator = make(n_components=8)
    if "batches_per_epoch" in estimator.get_params():
        estimator.set_params(batches_per_epoch=10)
    assert accuracy(estimator.fit_transform(Graph(attributes=counts)), y) > 0.9
