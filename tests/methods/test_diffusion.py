import numpy as np

from skembed import DiffusionEmbedding, Graph
from skembed.datasets import make_graph
from tests.helpers import accuracy


def test_smoothing_beats_the_attributes_alone():
    graph, y = make_graph(600)
    assert (
        accuracy(DiffusionEmbedding().fit_transform(graph), y) > accuracy(graph.attributes, y) + 0.1
    )


def test_own_attributes_survive_random_edges():
    graph, y = make_graph(1000, homophily=0, mean_degree=40, attribute_signal=0.4)
    assert (
        accuracy(DiffusionEmbedding().fit_transform(graph), y)
        > accuracy(graph.attributes, y) - 0.03
    )


def test_layers_are_weighed_without_labels():
    graph, _ = make_graph(1000, homophily={"random": 0.0, "good": 0.8})
    assert DiffusionEmbedding().fit(graph).layer_weights_["good"] > 0.75


def test_the_structure_can_join_useless_attributes():
    graph, y = make_graph(600, homophily=0.8, n_attributes=1, attribute_signal=0)
    assert accuracy(DiffusionEmbedding(structure_weight=1).fit_transform(graph), y) > 0.9


def test_a_single_column_keeps_more_than_its_sign():
    values = np.random.default_rng(0).uniform(1, 100, 200)
    vectors = DiffusionEmbedding(n_components=8).fit_transform(Graph(attributes=values[:, None]))
    assert accuracy(vectors, values > 75) > 0.9
