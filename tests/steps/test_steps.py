import mmap
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.preprocessing import normalize

from skembed import Graph
from skembed._engine.steps import Denoise, Sharpen, Sketch
from skembed._numeric.propagation import hop_mean
from skembed.datasets import make_graph
from tests.helpers import fitted_step, quick, scaled


@given(arrays("f", (6, 6), elements=st.sampled_from([0, 0, 0.5, 1])), st.integers(1, 4))
def test_hop_mean_is_the_mean_of_the_powers(matrix, n_hops):
    expected = np.mean([np.linalg.matrix_power(matrix, k + 1) for k in range(n_hops)], axis=0)
    assert_allclose(hop_mean(torch.eye(6), sp.csr_array(matrix), n_hops), expected, rtol=1e-5)


@pytest.mark.parametrize("n_nodes", [500, 9000])
def test_half_precision_gives_nearly_the_same_structure(n_nodes, monkeypatch):
    graph, estimator = (
        make_graph(n_nodes, n_attributes=0)[0],
        quick("DiffusionEmbedding", cache=False),
    )
    rounded = normalize(estimator.fit_transform(graph)[:300])
    monkeypatch.setattr("skembed._engine.steps.propagation._PRECISION", torch.float32)
    exact = normalize(estimator.fit_transform(graph)[:300])
    assert 0 < np.abs(rounded @ rounded.T - exact @ exact.T).mean() < 0.02


def test_the_scaler_sorts_columns_by_kind():
    rng = np.random.default_rng(0)
    columns = [
        rng.normal(1e4, 5, 200),
        np.ones(200),
        rng.poisson(0.2, 200),
        np.zeros(200),
        rng.random(200) < 0.8,
    ]
    rows = scaled(np.column_stack(columns))
    assert rows.step.columns.tolist() == [2, 4, 0]
    spreads = rows.matrix().toarray().std(axis=0)
    assert spreads.max() < 5 * spreads.min()


def test_the_sketch_keeps_nearly_as_much_as_the_exact_svd():
    rows = scaled(sp.random_array((300, 200), density=0.05, random_state=0))
    no_edges, dense = sp.csr_array((300, 300)), rows.matrix().toarray()
    basis = fitted_step(Sketch(rank=20), rows, no_edges).basis_
    assert_allclose(basis.T @ basis, np.eye(20), atol=1e-5)
    assert np.linalg.norm(dense @ basis) > 0.95 * np.linalg.norm(np.linalg.svd(dense)[1][:20])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI"])
def test_what_saves_memory_on_a_large_graph_changes_nothing(name, monkeypatch):
    graph, estimator = make_graph(300, n_attributes=12)[0], quick(name, n_components=48)
    grown = Graph(graph.adjacency, graph.attributes).add_nodes(1).add_edges([(300, 0), (0, 1)])
    whole = clone(estimator).set_params(cache=False).fit(graph).transform(grown)
    monkeypatch.setattr("skembed._numeric.memory._LARGE", 1)
    monkeypatch.setattr("skembed._numeric.memory._HUGE_PAGE", mmap.PAGESIZE)
    monkeypatch.setattr("skembed._numeric.layers._SMALL_TABLE", 1)
    monkeypatch.setattr("skembed.graph._edges._LARGE", 1)
    for name, value in ("CHUNK_ROWS", 17), ("_WIDEST_BLOCK", 6), ("_FEW_ROWS", 1):
        monkeypatch.setattr(f"skembed._numeric.tables.{name}", value)
    monkeypatch.setattr("skembed.graph._edges._BLOCK_ROWS", 13)
    assert_allclose(estimator.fit(graph).transform(grown), whole, atol=5e-3)
    copy = Graph(graph.adjacency * 1, graph.attributes).add_nodes(1)
    assert_allclose(
        estimator.transform(pickle.loads(pickle.dumps(copy)))[:-1], estimator.embedding_, atol=1e-4
    )


def test_the_vectors_that_fit_transform_returns_are_the_callers_own(planted, monkeypatch):
    monkeypatch.setattr("skembed._numeric.memory._SHARED_BYTES", 1)
    estimator = quick("DiffusionEmbedding")
    vectors, expected = estimator.fit_transform(planted[0]), clone(estimator).fit(planted[0])
    assert_array_equal(vectors, expected.embedding_)
    vectors[:5] = 0
    estimator.embedding_[5:] = 0
    assert_array_equal(estimator.embedding_[:5], expected.embedding_[:5])
    assert_array_equal(vectors[5:], expected.embedding_[5:])


def test_denoising_draws_rows_toward_their_group():
    rng = np.random.default_rng(0)
    means = np.repeat(normalize(rng.normal(size=(5, 64))), 100, axis=0)
    rows = normalize(means + 0.15 * rng.normal(size=means.shape))
    table = torch.tensor(rows, dtype=torch.float32)
    denoised = fitted_step(Denoise(weight=1.0), table).apply(table)
    before, after = (np.sum(normalize(r) * means, axis=1).mean() for r in (rows, denoised))
    assert after > before + 0.1


def test_sharpening_damps_weak_axes_and_leaves_strong_ones():
    rows = torch.diag(torch.tensor([10.0, 3, 0.1]))
    variances = np.array([100, 9, 0.01])
    gains = np.sqrt(variances / (variances + 0.5 * variances.mean()))
    assert_allclose(fitted_step(Sharpen(noise=0.5), rows).matrix_, np.diag(gains), atol=1e-6)
