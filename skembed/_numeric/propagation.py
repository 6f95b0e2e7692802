"""Sparse products, and the operators that move values along edges."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._numeric.dense import Sampler, dominant_subspace, view_as_tensor
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.memory import empty
from skembed.graph import row_blocks, row_sums, with_values

_BLOCK_ROWS = 8192


class SparseOperator:
    """A sparse matrix on a device, to multiply dense ones by."""

    def __init__(
        self, matrix: sp.csr_array, device: torch.device, dtype: torch.dtype = torch.float32
    ) -> None:
        def share(array: np.ndarray, dtype: np.dtype | type) -> Tensor:
            return view_as_tensor(np.ascontiguousarray(array, dtype)).to(device)

        self._values = share(matrix.data, np.float32).to(dtype)
        self._columns = share(matrix.indices, matrix.indices.dtype)
        self._starts = share(matrix.indptr, matrix.indices.dtype)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense, empty(dense, len(self._starts) - 1, dense.shape[1]))

    def times(self, dense: Tensor, out: Tensor) -> Tensor:
        """Write the product into ``out``, which must not be ``dense``."""
        if dense.numel() == 0:
            return out.zero_()
        dense = dense if dense.is_contiguous() else empty(dense, *dense.shape).copy_(dense)
        for row in range(0, len(out), _BLOCK_ROWS):
            starts = self._starts[row : row + _BLOCK_ROWS + 1]
            entries = slice(int(starts[0]), int(starts[-1]))
            # Several times faster than torch.sparse and SciPy, and it uses every thread.
            out[row : row + _BLOCK_ROWS] = torch.nn.functional.embedding_bag(
                self._columns[entries],
                dense,
                starts - entries.start,
                mode="sum",
                per_sample_weights=self._values[entries],
                include_last_offset=True,
            )
        return out

    def hop_mean(self, dense: Tensor, n_hops: int, kept: KeptRows = NOTHING_KEPT) -> Tensor:
        """Return ``(S + S^2 + ... + S^n_hops) @ dense / n_hops``, by Horner's rule."""
        total = self @ kept.rows(0, dense)
        if n_hops == 1:
            return total
        spare = empty(dense, *dense.shape)
        for hop in range(1, n_hops):
            total, spare = self.times(kept.rows(hop, total.add_(dense)), spare), total
        return total.div_(n_hops)


def power(dense: Tensor, step: sp.csr_array, n_hops: int, kept: KeptRows = NOTHING_KEPT) -> Tensor:
    """Return ``step^n_hops @ dense``."""
    operator = SparseOperator(step, dense.device)
    rows, spare = (
        operator @ kept.rows(0, dense),
        empty(dense, *dense.shape) if n_hops > 1 else dense,
    )
    for hop in range(1, n_hops):
        rows, spare = operator.times(kept.rows(hop, rows), out=spare), rows
    return rows


def hop_mean(
    dense: Tensor, step: sp.csr_array, n_hops: int, kept: KeptRows = NOTHING_KEPT
) -> Tensor:
    return SparseOperator(step, dense.device).hop_mean(dense, n_hops, kept)


def with_self_loops(links: sp.csr_array, self_weight: float | np.ndarray) -> sp.csr_array:
    """Add a loop of ``self_weight`` times each node's mean edge weight.

    The weights' unit then does not matter. An isolated node always gets a loop.
    """
    degrees = np.diff(links.indptr)
    loops = np.where(degrees > 0, self_weight * row_sums(links) / np.maximum(degrees, 1), 1)
    nodes = np.arange(len(loops) + 1, dtype=links.indices.dtype)
    return links + sp.csr_array((loops.astype(np.float32), nodes[:-1], nodes), links.shape)


def row_normalised(matrix: sp.csr_array, damping: float = 0.0) -> sp.csr_array:
    """Return ``D^-1 A``, the step of a random walk, with ``damping`` times the mean added to D."""
    sums = row_sums(matrix)
    sums += damping * sums.mean() if damping else 0
    values = np.empty(matrix.nnz, np.float32)
    for rows, block in row_blocks(matrix):
        start = matrix.indptr[rows.start or 0]
        values[start : start + block.nnz] = block.data / np.repeat(
            sums[rows], np.diff(block.indptr)
        )
    return with_values(matrix, values)


def diffusion_step(
    links: sp.csr_array, self_weight: float | np.ndarray = 1.0, kept: KeptRows = NOTHING_KEPT
) -> sp.csr_array:
    """Return the graph convolution ``D^-1/2 (A + w I) D^-1/2``."""
    matrix = with_self_loops(links, self_weight)
    degrees = row_sums(matrix)
    scale = kept.rows("scale", (np.where(degrees > 0, degrees, 1) ** -0.5).astype(np.float32))
    start = 0
    for rows, block in row_blocks(matrix):
        values = matrix.data[start : start + block.nnz]
        values *= np.repeat(scale[rows], np.diff(block.indptr))
        values *= scale.take(block.indices)
        start += block.nnz
    return matrix


def leading_directions(factors: Sequence[sp.csr_array], rank: int, sampler: Sampler) -> Tensor:
    """Return an orthonormal basis near a product's leading right singular vectors.

    This is a randomised SVD, which never forms the product.
    """
    n_rows, n_columns = factors[0].shape[0], factors[-1].shape[1]
    if n_columns <= rank:
        return sampler.identity(n_columns)
    there_and_back = [*reversed(factors), *(factor.T.tocsr() for factor in factors)]
    operators = [SparseOperator(matrix, sampler.device) for matrix in there_and_back]

    def multiply(basis: Tensor) -> Tensor:
        for operator in operators:
            basis = operator @ basis
        return basis

    return dominant_subspace(sampler.normal(n_columns, min(rank, n_rows)), multiply, 3)
