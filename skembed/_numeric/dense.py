"""Seeded draws, and operations on tall dense matrices that need little memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skembed._numeric.memory import empty

TINY = 1e-12


def on_device_of(rows: Tensor, array: np.ndarray) -> Tensor:
    """Return a fitted array on the device of the rows."""
    # Always a copy: torch aligns its own memory, and BLAS rounds by alignment.
    return torch.tensor(array, device=rows.device)


def view_as_tensor(array: np.ndarray) -> Tensor:
    """Return an array as a tensor to read, without a copy if that is possible."""
    if array.flags.writeable:
        return torch.from_numpy(array)
    try:
        return torch.from_dlpack(np.ascontiguousarray(array))
    except BufferError:  # older releases of NumPy and torch exchange no read-only array
        return torch.tensor(array)


def as_array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy(force=True)


def thinned(rows: Tensor, most: int = 1024) -> Tensor:
    """Return evenly spaced rows."""
    return rows[:: 1 if len(rows) <= most else 1 + len(rows) // most]


def lengths(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1, keepdim=True)


def unit_rows_(rows: Tensor, floor: Tensor | float = 0.0) -> Tensor:
    """Scale rows to unit length, in place. Rows shorter than ``sqrt(floor)`` stay short."""
    return rows.div_((lengths(rows).square() + floor).sqrt().clamp_min(TINY))


def asinh_(values: Tensor) -> Tensor:
    """Apply asinh in place, several times faster than torch does. Squares must be finite."""
    size = values.square().add_(1).sqrt_().add_(values.abs()).log_()
    return torch.copysign(size, values, out=values)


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


@dataclass
class Sampler:
    """The only source of randomness in a fit."""

    rng: np.random.Generator
    device: torch.device

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def identity(self, size: int) -> Tensor:
        return torch.eye(size, dtype=torch.float32, device=self.device)

    def normal(self, *shape: int) -> Tensor:
        return self.on_device(self.rng.standard_normal(shape, np.float32))

    def noise(self, n_rows: int, width: int) -> Tensor:
        """Return centred uniform numbers, which are cheaper than normal ones."""
        rows = empty(torch.zeros(0, dtype=torch.float32), n_rows, width)
        self.rng.random(dtype=np.float32, out=rows.numpy())
        return rows.sub_(0.5).to(self.device)

    def sample(self, n_rows: int, size: int) -> np.ndarray:
        """Return at most ``size`` distinct rows, in order."""
        if n_rows <= size:
            return np.arange(n_rows)
        return np.sort(self.rng.choice(n_rows, size, replace=False))
