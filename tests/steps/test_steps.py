import numpy as np
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from sklearn.preprocessing import normalize

from skembed.linalg import hop_mean
from skembed.steps import Denoise, Sharpen, Sketch
from tests.helpers import fitted_step, quick, scaled


@given(arrays("f", (6, 6), elements=st.sampled_from([0, 0, 0.5, 1])), st.integers(1, 4))
def test_hop_mean_is_the_mean_of_the_powers(matrix, n_hops):
    expected = np.mean([np.linalg.matrix_power(matrix, k + 1) for k in range(n_hops)], axis=0)
    assert_allclose(hop_mean(torch.eye(6), sp.csr_array(matrix), n_hops), expected, rtol=1e-5)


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
    basis, dense = fitted_step(Sketch(rank=20), rows).basis_, rows.matrix().toarray()
    assert_allclose(basis.T @ basis, np.eye(20), atol=1e-5)
    assert np.linalg.norm(dense @ basis) > 0.95 * np.linalg.norm(np.linalg.svd(dense)[1][:20])


def test_chunks_change_nothing(planted, monkeypatch):
    whole = quick("DiffusionEmbedding", cache=False).fit_transform(planted[0])
    for name, value in ("CHUNK_ROWS", 17), ("WIDEST_BLOCK", 6), ("_FEW_ROWS", 1):
        monkeypatch.setattr(f"skembed.linalg._tables.{name}", value)
    monkeypatch.setattr("skembed.graph._edges._BLOCK_ROWS", 13)
    assert_allclose(
        quick("DiffusionEmbedding", cache=False).fit_transform(planted[0]), whole, atol=1e-3
    )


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
