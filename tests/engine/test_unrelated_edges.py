"""Attribute methods on graphs whose edges and attributes have nothing in common."""

import numpy as np
import pytest
import scipy.sparse as sp

import skembed
from skembed import Graph
from skembed.datasets import make_graph
from tests.helpers import accuracy, assert_ordinary, quick

SINGLE_VIEW = ["DiffusionEmbedding", "SANRL", "DMGI"]
METHODS = [*SINGLE_VIEW, "DANE", "MVCDNE"]


@pytest.fixture(scope="module")
def unrelated():
    """Return a graph, the classes of its edges, and those of its attributes."""
    edges, by_edges = make_graph(2000, mean_degree=5, homophily=0.9)
    attributes, by_attributes = make_graph(2000, attribute_signal=0.35, random_state=1)
    return Graph(edges.adjacency, attributes.attributes), by_edges, by_attributes


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_both_sides_stay_readable(name, unrelated):
    graph, by_edges, by_attributes = unrelated
    vectors = getattr(skembed, name)(n_components=128).fit_transform(graph)
    assert accuracy(vectors, by_attributes) > accuracy(graph.attributes, by_attributes) - 0.04
    assert accuracy(vectors, by_edges) > 0.85


@pytest.mark.parametrize("name", METHODS)
def test_adding_a_node_moves_no_old_vector(name, unrelated):
    fitted = quick(name).fit(unrelated[0])
    assert fitted.steps_["relevance"].value_ < 1
    grown = unrelated[0].add_nodes(np.ones((1, 32))).add_edges([(2000, 5)])
    vectors = fitted.transform(grown)
    assert_ordinary(vectors, 2001)
    np.testing.assert_allclose(vectors[:-1], fitted.embedding_, atol=1e-3)


@pytest.mark.parametrize("name", SINGLE_VIEW)
def test_a_graph_of_unknown_nodes_is_still_encoded(name, unrelated):
    other, y = make_graph(300, attribute_signal=1, random_state=2)
    fitted = getattr(skembed, name)(n_components=64).fit(unrelated[0])
    assert accuracy(fitted.transform(other), y) > 0.95


def test_neighbours_without_attributes_do_not_distort_them():
    graph, y = make_graph(2000, node_types=["author", "paper"], attribute_signal=0.35)
    authors = graph.attributes[:1000]
    bipartite = Graph(graph.adjacency, sp.vstack([authors, sp.csr_array((1000, 32))]).maximum(0))
    vectors = skembed.DiffusionEmbedding(smoothing=0).fit_transform(bipartite)[:1000]
    assert accuracy(vectors, y[:1000]) > accuracy(authors.maximum(0), y[:1000]) - 0.04
