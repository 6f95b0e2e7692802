"""Steps that multiply the rows by one fitted matrix."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._engine.step import Fitting, RowStep, fitted
from skembed._engine.steps.homophily import edge_covariance, telling_edges
from skembed._numeric.dense import TINY, Sampler, as_array, on_device_of, spectrum
from skembed._numeric.tables import gram

_SAMPLE_ROWS = 65_536


class LinearMap(RowStep):
    """Return ``rows @ matrix_``."""

    matrix_: np.ndarray = fitted()

    def apply(self, rows: Tensor) -> Tensor:
        return rows @ on_device_of(rows, self.matrix_)


class EdgeFocus(LinearMap):
    """Turn rows to the directions that neighbours share most, and scale those up.

    A direction in which neighbours consistently differ counts as shared too.
    """

    power: float
    relevance: float = 1.0

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        values, vectors = spectrum(edge_covariance(rows, links, fitting))
        # Few or unrelated edges cannot rank the directions, so the rows' own variance takes over.
        plenty = telling_edges(rows, links).sum(dtype=float) / (8 * rows.shape[1])
        if (doubt := 1 - min(plenty, self.relevance)) > 0:
            shared = vectors * values.abs() @ vectors.T  # or the sum would cancel opposed ones
            values, vectors = spectrum(shared + doubt * gram(rows) / len(rows))
        sizes, order = values.abs().sort(descending=True, stable=True)
        sizes = sizes + 0.05 * sizes.mean() + TINY
        self.matrix_ = as_array(
            vectors[:, order] * (sizes / sizes[0]) ** (self.power * self.relevance)
        )


class Reduce(LinearMap):
    """Keep the leading principal axes of centred rows."""

    width: int

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        self.matrix_ = as_array(principal_axes(rows, fitting)[1][:, : self.width])


class Sharpen(LinearMap):
    """Damp the principal axes whose variance is below ``noise`` times the mean."""

    noise: float

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        variances, axes = principal_axes(rows, fitting)
        gains = (variances / (variances + self.noise * variances.mean() + TINY)).sqrt()
        self.matrix_ = as_array(axes * gains @ axes.T)


def principal_axes(rows: Tensor, sampler: Sampler) -> tuple[Tensor, Tensor]:
    """Return the variances and axes of centred rows, largest first."""
    sample = rows[sampler.sample(len(rows), _SAMPLE_ROWS)]
    variances, axes = spectrum(sample.T @ sample / len(sample))
    return variances.clamp_min(0), axes


class Align(LinearMap):
    """The rotation that brings the rows closest to the ``goals``, and keeps their cosines."""

    def fit(self, fitting: Fitting, rows: Tensor, goals: Tensor) -> None:
        left, _, right = torch.linalg.svd(rows.double().T @ goals.double())
        self.matrix_ = as_array((left @ right).float())
