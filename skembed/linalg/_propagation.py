"""Sparse products, and the operators that move values along edges."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.graph import row_sums, with_values
from skembed.linalg._dense import dominant_subspace
from skembed.linalg._sampler import Sampler


class SparseOperator:
    """A sparse matrix on a device, to multiply dense ones by."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        def share(array: np.ndarray, dtype: np.dtype | type) -> Tensor:
            return torch.from_numpy(np.require(array, dtype, ["C", "W"])).to(device)

        self._values = share(matrix.data, np.float32)
        self._columns = share(matrix.indices, matrix.indices.dtype)
        self._starts = share(matrix.indptr, matrix.indices.dtype)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if dense.numel() == 0:
            return dense.new_zeros(len(self._starts) - 1, dense.shape[1])
        # Several times faster than torch.sparse and SciPy, and it uses every thread.
        return torch.nn.functional.embedding_bag(
            self._columns,
            dense.contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=self._values,
            include_last_offset=True,
        )

    def hop_mean(self, dense: Tensor, n_hops: int) -> Tensor:
        """Return ``(S + S^2 + ... + S^n_hops) @ dense / n_hops``, by Horner's rule."""
        result = torch.empty_like(dense)
        for block, out in zip(column_blocks(dense), column_blocks(result), strict=True):
            block = block.contiguous()
            total = self @ block
            for _ in range(n_hops - 1):
                total = self @ total.add_(block)
            torch.div(total, n_hops, out=out)
        return result


def column_blocks(dense: Tensor) -> tuple[Tensor, ...]:
    """Split into views so narrow that a product's random reads stay fast, and its copies small."""
    return dense.split(64, dim=1)


def with_self_loops(links: sp.csr_array, self_weight: float | np.ndarray) -> sp.csr_array:
    """Add a loop of ``self_weight`` times each node's mean edge weight.

    The weights' unit then does not matter. An isolated node always gets a loop.
    """
    degrees = np.diff(links.indptr)
    loops = np.where(degrees > 0, self_weight * row_sums(links) / np.maximum(degrees, 1), 1)
    return links + sp.diags_array(loops.astype(np.float32), format="csr")


def row_normalised(matrix: sp.csr_array) -> sp.csr_array:
    """Return ``D^-1 A``, the step of a random walk."""
    sums = np.repeat(row_sums(matrix), np.diff(matrix.indptr))
    return with_values(matrix, (matrix.data / sums).astype(np.float32))


def symmetrically_normalised(matrix: sp.csr_array, damping: float = 0.0) -> sp.csr_array:
    """Return ``D^-1/2 A D^-1/2``, with ``damping`` times the mean degree added to D."""
    degrees = row_sums(matrix)
    degrees += damping * degrees.mean()
    scale = (np.where(degrees > 0, degrees, 1) ** -0.5).astype(np.float32)
    values = matrix.data * np.repeat(scale, np.diff(matrix.indptr))
    values *= scale[matrix.indices]
    return with_values(matrix, values)


def diffusion_step(links: sp.csr_array, self_weight: float | np.ndarray = 1.0) -> sp.csr_array:
    """Return the graph convolution ``D^-1/2 (A + w I) D^-1/2``."""
    return symmetrically_normalised(with_self_loops(links, self_weight))


def leading_directions(rows: sp.csr_array, rank: int, sampler: Sampler) -> Tensor:
    """Return an orthonormal basis near the leading right singular vectors, by a randomised SVD."""
    if rows.shape[1] <= rank:
        return sampler.identity(rows.shape[1])
    forward = SparseOperator(rows, sampler.device)
    backward = SparseOperator(rows.T.tocsr(), sampler.device)
    start = sampler.normal(rows.shape[1], min(rank, rows.shape[0]))
    return dominant_subspace(start, lambda basis: backward @ (forward @ basis), 3)
