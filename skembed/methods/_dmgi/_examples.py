"""The true and shuffled inputs of DMGI's training steps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skembed.linalg import Sampler, SparseRows
from skembed.methods._dmgi._convolutions import Convolutions, SketchConvolutions, SparseConvolutions
from skembed.nn import dropout


@dataclass
class Examples(ABC):
    """Batches are positions in ``nodes``. One shuffle serves all layers."""

    inputs: Convolutions
    nodes: np.ndarray
    sampler: Sampler
    reshuffle: bool
    dropout: float

    def __post_init__(self) -> None:
        self.shuffle = self.sampler.rng.permutation(self.inputs.n_nodes)

    @abstractmethod
    def products(self, weights: Tensor, batch: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return ``S_r X W_r`` for true and for shuffled X, each of shape (layer, node, column)."""

    def _next_shuffle(self) -> np.ndarray:
        if self.reshuffle:
            self.sampler.rng.shuffle(self.shuffle)
        return self.shuffle


@dataclass
class SketchExamples(Examples):
    """Without fresh noise the sketch is propagated once, and a step costs the same on any graph."""

    inputs: SketchConvolutions
    #: At one length, or the discriminator would need to look at nothing else.
    at_unit_length: bool

    _held: tuple[Tensor, Tensor] | None = field(default=None, init=False)

    def products(self, weights: Tensor, batch: np.ndarray) -> tuple[Tensor, Tensor]:
        true, shuffled = self.propagated()
        return true[:, batch] @ weights, shuffled[:, batch] @ weights

    def propagated(self) -> tuple[Tensor, Tensor]:
        if self._held is None or self.reshuffle or self.dropout:
            self._held = self._stack(None), self._stack(self._next_shuffle())
        return self._held

    def _stack(self, shuffle: np.ndarray | None) -> Tensor:
        layers = range(self.inputs.n_layers)
        stacked = torch.stack([self._convolved(layer, shuffle) for layer in layers])
        return normalize(stacked, dim=2) if self.at_unit_length else stacked

    def _convolved(self, layer: int, shuffle: np.ndarray | None) -> Tensor:
        if shuffle is None and not self.dropout:
            return self.inputs.true(layer)[self.nodes]
        rows = dropout(self.inputs.rows, self.dropout, self.sampler)
        return self.inputs.at(self.nodes, layer, rows, shuffle)


@dataclass
class SparseExamples(Examples):
    """Whole rows are propagated after the weights, so every step reads the whole graph."""

    inputs: SparseConvolutions
    #: Each layer's factor.
    scales: Tensor

    def products(self, weights: Tensor, batch: np.ndarray) -> tuple[Tensor, Tensor]:
        shuffle = self.sampler.on_device(self._next_shuffle())
        nodes, products = self.sampler.on_device(self.nodes[batch]), []
        for layer, matrix in enumerate(weights * self.scales[:, None, None]):
            true = self._thinned_times(matrix)
            other = self._thinned_times(matrix) if self.dropout else true
            # Side by side, so that the edges are read once.
            both = torch.hstack([true, other.index_select(0, shuffle)])
            products.append(self.inputs.of(both, layer).index_select(0, nodes))
        true, shuffled = torch.stack(products).chunk(2, dim=2)
        return true, shuffled

    def _thinned_times(self, weights: Tensor) -> Tensor:
        if not self.dropout:
            return self.inputs.rows @ weights
        (rows,) = self.inputs.rows.factors
        # By index: a boolean mask that is this irregular is much slower to apply.
        kept = np.flatnonzero(self.sampler.rng.random(rows.nnz, np.float32) >= self.dropout)
        starts = np.searchsorted(kept, rows.indptr).astype(rows.indptr.dtype)
        parts = rows.data[kept], rows.indices[kept], starts
        thinned = SparseRows(sp.csr_array(parts, shape=rows.shape), device=weights.device)
        return thinned @ (weights / (1 - self.dropout))
