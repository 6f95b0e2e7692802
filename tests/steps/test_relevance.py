import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from skembed._engine.steps.homophily import edge_relevance
from skembed.datasets import make_graph
from skembed.graph import edge_matrix, links
from tests.helpers import new_fitting

N = 4000


def relevance(attributes, adjacency):
    rows = torch.tensor(attributes - attributes.mean(axis=0), dtype=torch.float32)
    return edge_relevance(rows, links(adjacency), new_fitting())


def random_edges(rng):
    return edge_matrix(*rng.integers(N, size=(2, 2 * N)), N)


def test_random_edges_are_unrelated():
    rng = np.random.default_rng(0)
    values = [relevance(rng.normal(size=(N, 32)), random_edges(rng)) for _ in range(20)]
    assert np.mean(values) < 0.1


@given(st.integers(0, 1000))
def test_weak_attributes_along_few_edges_are_related(seed):
    graph, _ = make_graph(N, mean_degree=3, random_state=seed)
    assert relevance(graph.attributes.toarray(), graph.adjacency) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_one_column_that_follows_or_opposes_its_neighbours_is_enough(sign):
    rng = np.random.default_rng(0)
    attributes = rng.normal(size=(N, 100))
    attributes[1::2, -1] = sign * attributes[::2, -1]
    pairs = edge_matrix(np.arange(0, N, 2), np.arange(1, N, 2), N)
    assert relevance(attributes[:, :-1], pairs) < 0.5
    assert relevance(attributes, pairs) == 1


def test_likeness_two_hops_away_counts():
    rng = np.random.default_rng(0)
    hubs = rng.integers(100, size=N - 100)
    attributes = np.zeros((N, 16))
    attributes[100:] = rng.normal(size=(100, 16))[hubs] + rng.normal(size=(N - 100, 16))
    attributes[:100] = rng.normal(size=(100, 16))
    assert relevance(attributes, edge_matrix(np.arange(100, N), hubs, N)) == 1


@pytest.mark.parametrize("adjacency", [sp.csr_array((20, 20)), sp.eye_array(20, k=1, format="csr")])
def test_a_small_graph_has_the_benefit_of_the_doubt(adjacency):
    assert relevance(np.random.default_rng(0).normal(size=(20, 4)), adjacency) == 1
