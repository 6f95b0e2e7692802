"""The reconstruction losses of autoencoders, and their layer-wise pre-training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._numeric.dense import Sampler
from skembed._numeric.layers import Perceptron, dropout, squared_error
from skembed._numeric.tables import Table, gram, product
from skembed._numeric.trainer import Model, train
from skembed._numeric.wide import Rows
from skembed._utils.training import Schedule
from skembed.graph import row_sums, with_values


def stressed_error(predicted: Tensor, target: Tensor, nonzero_weight: float) -> Tensor:
    """Return the mean over rows of ``|(predicted - target) * w|^2``, for each leading index.

    ``w`` is ``nonzero_weight`` where the target is not zero, 0 where it is NaN, and 1 elsewhere.
    """
    weights = (1 + (nonzero_weight - 1) * (target != 0).float()).masked_fill_(target.isnan(), 0)
    return ((predicted - target.nan_to_num()) * weights).square().sum(dim=(-2, -1)) / len(target)


@dataclass
class WholeTarget:
    """Rows for a decoder to rebuild entry by entry."""

    rows: Callable[[np.ndarray], sp.csr_array]
    nonzero_weight: float

    def errors(self, nodes: np.ndarray, rebuilt: Tensor) -> Tensor:
        """Return each decoder's mean error, for rows of shape (node, decoder, column)."""
        target = torch.tensor(self.rows(nodes).toarray(), device=rebuilt.device)
        return stressed_error(rebuilt.transpose(0, 1), target, self.nonzero_weight)


@dataclass
class SparseTarget:
    """Rows for a decoder to rebuild, as coordinates ``c`` in a basis: ``x_hat = basis @ c``.

    The `stressed_error` is the plain squared error, which the basis gives exactly, plus a
    correction on the stored entries. Of those, a row with more than ``n_samples``
    contributes an unbiased sample.
    """

    rows: Callable[[np.ndarray], sp.csr_array]
    basis: Table
    nonzero_weight: float
    sampler: Sampler
    n_samples: int = 8

    def __post_init__(self) -> None:
        self._gram = gram(self.basis)

    def errors(self, nodes: np.ndarray, coordinates: Tensor) -> Tensor:
        """Return each decoder's mean error, for coordinates of shape (node, decoder, rank)."""
        rows, stress = self.rows(nodes), self.nonzero_weight**2
        observed = with_values(rows, np.nan_to_num(rows.data))
        projected = product(observed, self.basis)
        target_size = float(row_sums(with_values(rows, observed.data**2)).sum())
        quadratic = (coordinates @ self._gram - 2 * stress * projected[:, None]) * coordinates
        total = quadratic.sum(dim=(0, 2)) + stress * target_size
        if rows.nnz:
            entries, counts = self._sample_entries(rows)
            extra = np.where(np.isnan(rows.data[entries]), -1, stress - 1) * counts
            vectors = self.basis[rows.indices[entries].ravel()].unflatten(0, entries.shape)
            predicted = vectors @ coordinates.transpose(1, 2)
            weights = self.sampler.on_device(extra.astype(np.float32))[:, :, None]
            total = total + (weights * predicted.square()).sum(dim=(0, 1))
        return total / len(nodes)

    def _sample_entries(self, rows: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return evenly spaced entries of each row, and how many entries each stands for."""
        sizes, slots = np.diff(rows.indptr)[:, None], np.arange(self.n_samples)
        spacing = np.maximum(sizes / self.n_samples, 1)
        offsets = ((slots + self.sampler.rng.random(sizes.shape)) * spacing).astype(int)
        entries = np.minimum(rows.indptr[:-1, None] + offsets, rows.nnz - 1)
        return entries, spacing * (offsets < sizes)


@dataclass(frozen=True)
class Pretraining:
    """A paper's way to pre-train."""

    optimizer: type[torch.optim.Optimizer]
    #: The share of a layer's input and code that is dropped.
    noise: float = 0.0
    #: The error of rebuilt input rows. Deeper layers have the plain squared error.
    error: Callable[[Tensor, Tensor], Tensor] = squared_error

    def run(
        self,
        encoder: Perceptron,
        decoder: Perceptron,
        rows: Rows,
        sampler: Sampler,
        schedule: Schedule,
    ) -> None:
        """Train each layer of the encoder with its mirror, in place, from the outside in."""
        epochs, rate = schedule.pretrain_epochs, schedule.pretrain_rate
        own = replace(schedule, max_epochs=epochs, learning_rate=rate, tol=None, callbacks=None)
        for depth in range(len(encoder.layers)):
            model = partial(PretrainingModel, self, encoder, decoder, depth, rows, sampler)
            train(model, sampler, own, optimizer=self.optimizer)


class PretrainingModel(Model):
    """One layer and its mirror rebuild the output of the layers before them, which stay fixed."""

    def __init__(
        self,
        way: Pretraining,
        encoder: Perceptron,
        decoder: Perceptron,
        depth: int,
        rows: Rows,
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.way, self.encoder, self.decoder, self.depth = way, encoder, decoder, depth
        self.rows, self.sampler, self.n_nodes = rows, sampler, len(rows)
        self.weights = {"reconstruction": 1.0}

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        rows, noise = self.rows[nodes], self.way.noise
        with torch.no_grad():
            for depth in range(self.depth):
                rows = self.encoder.through(depth, rows)
        target = rows.to_dense()
        codes = self.encoder.through(self.depth, dropout(target, noise, self.sampler))
        mirror = len(self.decoder.layers) - 1 - self.depth
        rebuilt = self.decoder.through(mirror, dropout(codes, noise, self.sampler))
        error = squared_error if self.depth else self.way.error
        return {"reconstruction": error(rebuilt, target)}
