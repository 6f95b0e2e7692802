"""Operations on tall dense matrices that need little memory beyond the result."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

CHUNK_ROWS = 4096
TINY = 1e-12
_LARGE = 2**21
_ALIGNMENT = 16  # in floats, as torch aligns its own memory


def empty(rows: Tensor, *shape: int) -> Tensor:
    """Return a new float32 tensor on the device of the rows."""
    size = math.prod(shape)
    if rows.device.type != "cpu" or size < _LARGE:
        return rows.new_empty(shape)
    # NumPy asks for huge pages, which makes first writes and random reads up to twice as fast.
    memory = np.empty(size + _ALIGNMENT, np.float32)
    start = -(memory.ctypes.data // 4) % _ALIGNMENT
    return torch.from_numpy(memory[start : start + size]).view(shape)


def like(rows: Tensor, array: np.ndarray) -> Tensor:
    """Return a fitted array on the device of the rows."""
    # Always a copy: torch aligns its own memory, and BLAS rounds by alignment.
    return torch.tensor(array, device=rows.device)


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy(force=True)


def by_chunks(
    n_rows: int, compute: Callable[[slice], Tensor], spare: Tensor | None = None
) -> Tensor:
    """Return ``compute(rows)`` for one block of rows after another, in ``spare`` if that fits."""
    first = compute(slice(0, CHUNK_ROWS))
    shape = (n_rows, *first.shape[1:])
    out = spare if spare is not None and spare.shape == shape else empty(first, *shape)
    for start in range(0, n_rows, CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        out[rows] = compute(rows) if start else first
    return out


def thinned(rows: Tensor) -> Tensor:
    """Return about a thousand evenly spaced rows."""
    return rows if len(rows) <= 1024 else rows[:: 1 + len(rows) // 1024]


def lengths(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True)


def mean_square(rows: Tensor) -> Tensor:
    """Return the mean squared length of the rows."""
    return lengths(rows).square().mean()


def unit_rows_(rows: Tensor, floor: Tensor | float = 0.0) -> Tensor:
    """Scale rows to unit length, in place. Rows shorter than ``sqrt(floor)`` stay short."""
    return rows.div_((lengths(rows).square() + floor).sqrt().clamp_min(TINY))


def telling_length(rows: Tensor) -> Tensor:
    """Return the length below which a row's size says more than its direction.

    It falls as the rows span more dimensions. In one, the size is all that there is to
    know, and this is three times the typical length.
    """
    sample = thinned(rows)
    covariance = sample.T @ sample / len(sample)
    total = covariance.trace() + TINY
    concentration = (covariance / total).square().sum()  # one over the effective dimension
    return total.sqrt() * (concentration + 2 * concentration**2) + 1e-5


def spectrum(symmetric: Tensor) -> tuple[Tensor, Tensor]:
    """Return eigenvalues and eigenvectors, largest first."""
    values, vectors = torch.linalg.eigh(symmetric.double())
    return values.flip(0).float(), vectors.flip(1).float()


def dominant_subspace(start: Tensor, multiply: Callable[[Tensor], Tensor], n_rounds: int) -> Tensor:
    """Return orthonormal columns near an operator's leading ones, by subspace iteration."""
    basis = start
    for _ in range(n_rounds):
        basis = torch.linalg.qr(multiply(basis)).Q.contiguous()
    return basis
