import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from skembed import DiffusionEmbedding, Graph
from skembed._engine.steps.homophily import relative_likeness
from skembed.datasets import make_graph
from tests.helpers import accuracy


@pytest.fixture(scope="module")
def documents():
    """The first 20 words mark a class. The other 400 are as frequent, and mean nothing."""
    graph, y = make_graph(1500, homophily=0.8)
    rates = np.full((1500, 420), 0.02)
    rates[:, :20] = np.where(np.arange(20) % 4 == y[:, None], 0.09, 0.005)
    words = np.random.default_rng(0).random(rates.shape) < rates
    return Graph(graph.adjacency, words), y


def word_weights(graph, **parameters):
    return DiffusionEmbedding(**parameters).fit(graph).steps_["scaled"].count_weights_


def test_likeness_matches_a_sum_over_pairs():
    rng = np.random.default_rng(0)
    counts, vectors = rng.poisson(1.0, (12, 5)).astype(float), rng.normal(size=(12, 2))
    vectors[:, 0] += 3 * counts[:, 0]
    vectors -= vectors.mean(axis=0)
    others = 1 - np.eye(12)
    energies = (counts**2).sum(axis=0)
    alike, n_others = (
        np.einsum("ic,ij,jc->c", counts, pairs, counts) / energies
        for pairs in (others * (vectors @ vectors.T), others)
    )
    typical = np.average((alike / (n_others + 1)).clip(0), weights=energies)
    expected = ((alike / typical + 10) / (n_others + 10)).clip(0)
    assert expected.any()
    assert_allclose(relative_likeness(sp.csr_array(counts), vectors), expected, rtol=1e-3)


def test_telling_words_gain_weight(documents):
    gains = word_weights(documents[0], column_focus=0.5) / word_weights(
        documents[0], column_focus=0
    )
    assert np.median(gains[:20]) > 1.5 * np.median(gains[20:])


def test_a_narrow_sketch_keeps_more_of_the_classes(documents):
    graph, y = documents
    narrow = DiffusionEmbedding(n_components=3, rank=4, smoothing=0)
    plain, focused = (
        accuracy(narrow.set_params(column_focus=power).fit_transform(graph), y)
        for power in (0, 0.5)
    )
    assert focused > plain + 0.02


def test_without_edges_no_word_gains(documents):
    graph = Graph(sp.csr_array((1500, 1500)), documents[0].attributes)
    assert_array_equal(word_weights(graph), word_weights(graph, column_focus=0))
