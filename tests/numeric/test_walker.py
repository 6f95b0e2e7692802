import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skembed._numeric.walks import alias_tables, make_noise, make_walker, noise_nodes, random_walks

WEIGHTS = np.array(
    [[0, 1, 2, 0, 0], [1, 0, 3, 1, 0.5], [2, 3, 0, 0, 1], [0, 1, 0, 0, 4], [1, 0, 1, 4, 0]], "f"
)


def walks(weights, length, cycle=None, start=0, **options):
    walker = make_walker(sp.csr_array(weights, dtype="f"), **options)
    return random_walks(walker, np.full(40_000, start), length, np.random.default_rng(0), cycle)


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (3, 0.5), (1e4, 1e-4), (1e4, 1e4)])
@pytest.mark.parametrize("weights", [WEIGHTS, np.sign(WEIGHTS)])
def test_frequencies_match_the_transition_probabilities(weights, p, q):
    paths = walks(weights, 3, p=p, q=q)
    bias = np.where(np.arange(5) == 0, 1 / p, np.where(weights[0] > 0, 1, 1 / q))
    second = weights * bias / (weights * bias).sum(axis=1, keepdims=True)
    expected = (weights[0] / weights[0].sum())[:, None] * second
    observed = np.bincount(paths[:, 1] * 5 + paths[:, 2], minlength=25) / len(paths)
    assert_allclose(observed, expected.ravel(), atol=0.01)


def test_a_walk_ends_at_a_sink():
    assert_array_equal(walks(np.eye(3, k=1), 5)[0], [0, 1, 2, -1, -1])


def test_metapath_walks_keep_to_their_types_and_weights():
    types = np.array([0, 1, 1, 2, 0])
    paths = walks(WEIGHTS, 6, cycle=np.array([0, 1]), types=types)
    assert (types[paths] == [0, 1] * 3).all()
    assert np.mean(paths[:, 1] == 2) == pytest.approx(2 / 3, abs=0.01)


def test_noise_follows_degree_within_a_type():
    noise = make_noise(make_walker(sp.csr_array(WEIGHTS), types=np.array([0, 1, 1, 0, 1])))
    drawn = noise_nodes(noise, np.ones(40_000), np.random.default_rng(0))
    odds = WEIGHTS.sum(axis=0) ** 0.75 * [0, 1, 1, 0, 1]
    assert_allclose(np.bincount(drawn) / len(drawn), odds / odds.sum(), atol=0.01)


@given(st.lists(st.sampled_from([0, 1e-6, 0.3, 1, 7, 1e6]), min_size=1).filter(any))
def test_alias_tables_hold_the_exact_distribution(weights):
    accept, alias = alias_tables(np.array(weights, "f"), np.array([0, len(weights)]))
    mass = accept + np.bincount(alias, 1 - accept, len(weights))
    assert_allclose(mass / len(weights), np.divide(weights, sum(weights)), atol=1e-6)
