"""Operations on tall dense matrices that need little memory beyond the result."""

from collections.abc import Callable

import torch
from torch import Tensor

CHUNK_ROWS = 16_384
TINY = 1e-12


def by_chunks(n_rows: int, compute: Callable[[slice], Tensor], out: Tensor | None = None) -> Tensor:
    """Fill a matrix with ``compute(rows)``, a block of rows at a time."""
    for start in range(0, n_rows, CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        block = compute(rows)
        out = block.new_empty(n_rows, *block.shape[1:]) if out is None else out
        out[rows] = block
    assert out is not None
    return out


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
    sample = rows[:: 1 + len(rows) // 1024]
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
