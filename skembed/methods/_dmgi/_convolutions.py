"""The product ``S_r^order X W_r`` of true and of shuffled rows, for a sketch or for whole rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skembed._numeric.dense import Sampler
from skembed._numeric.kept_rows import KeptRows
from skembed._numeric.layers import dropout
from skembed._numeric.tables import Table, hops, map_rows, mean_square, product
from skembed._numeric.wide import SparseRows

TRAINING_NODES = 16_384
_PROBES = 64


class Convolutions(ABC):
    """Each layer's ``S^order``, and the rows that it is applied to."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: Any) -> None:
        self.n_layers, self.n_nodes, self.device = len(steps), len(rows), rows.device
        self.rows, self._steps, self._order = rows, steps, order

    @abstractmethod
    def size(self, layer: int, sampler: Sampler) -> Tensor:
        """Return the mean squared length of the propagated rows."""

    @abstractmethod
    def map_products(
        self,
        function: Callable[..., Tensor],
        layer: int,
        weights: Tensor,
        *others: Table,
        spare: Any = (),
    ) -> Table:
        """Apply a function to blocks of rows of the product, and of other tables."""


class SketchConvolutions(Convolutions):
    """``(S X) W``. Unless it ``holds_all``, only one layer's ``S X`` is held at a time."""

    def __init__(
        self, steps: list[sp.csr_array], order: int, rows: Table, holds_all: bool, kept: KeptRows
    ) -> None:
        super().__init__(steps, order, rows)
        self._holds_all = holds_all or len(rows) <= TRAINING_NODES
        self._held: dict[int, Table] = {}
        self._kept = kept

    def true(self, layer: int) -> Table:
        if layer not in self._held:
            if not self._holds_all:
                self._held.clear()
            kept = self._kept.under(layer)
            self._held[layer] = hops(self.rows, self._steps[layer], self._order, kept)
        return self._held[layer]

    def at(self, nodes: np.ndarray, layer: int, rows: Table, shuffle: np.ndarray | None) -> Tensor:
        """Return some rows of the convolution of other rows, which may first be shuffled."""
        step, matrix = self._steps[layer], self._steps[layer]
        if shuffle is not None:  # reading from other places spares a shuffled copy
            places = shuffle.astype(step.indices.dtype)[step.indices]
            matrix = sp.csr_array((step.data, places, step.indptr), step.shape)
        for _ in range(self._order - 1):
            rows, matrix = hops(rows, matrix), step
        return product(matrix[nodes], rows)

    def size(self, layer: int, sampler: Sampler) -> Tensor:
        return mean_square(self.true(layer))

    def map_products(
        self,
        function: Callable[..., Tensor],
        layer: int,
        weights: Tensor,
        *others: Table,
        spare: Any = (),
    ) -> Table:
        def apply(rows: Tensor, *blocks: Tensor) -> Tensor:
            return function(rows @ weights, *blocks)

        return map_rows(apply, self.true(layer), *others, spare=spare)


class SparseConvolutions(Convolutions):
    """``S (X W)``, since ``S X`` would be dense."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: SparseRows) -> None:
        super().__init__([SparseRows(step, device=rows.device) for step in steps], order, rows)

    def of(self, rows: Tensor, layer: int) -> Tensor:
        for _ in range(self._order):
            rows = self._steps[layer] @ rows
        return rows

    def size(self, layer: int, sampler: Sampler) -> Tensor:
        probes = sampler.normal(self.rows.shape[1], _PROBES) / _PROBES**0.5
        return mean_square(self.of(self.rows @ probes, layer))

    def map_products(
        self,
        function: Callable[..., Tensor],
        layer: int,
        weights: Tensor,
        *others: Table,
        spare: Any = (),
    ) -> Table:
        return map_rows(function, self.of(self.rows @ weights, layer), *others, spare=spare)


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
