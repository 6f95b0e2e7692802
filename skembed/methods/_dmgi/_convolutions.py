"""The product ``S_r^order X W_r``, in the order that suits a sketch or whole sparse rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import CHUNK_ROWS, Rows, Sampler, SparseRows, mean_square

TRAINING_NODES = 16_384
_PROBES = 64


class Convolutions(ABC):
    """Each layer's ``S^order``, and the rows that it is applied to."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: Rows) -> None:
        self.n_layers, self.n_nodes, self.device = len(steps), len(rows), rows.device
        self._steps, self._order = [SparseRows(step, device=rows.device) for step in steps], order

    def of(self, rows: Tensor, layer: int) -> Tensor:
        for _ in range(self._order):
            rows = self._steps[layer] @ rows
        return rows

    @abstractmethod
    def size(self, layer: int, sampler: Sampler) -> Tensor:
        """Return the mean squared length of the propagated rows."""

    @abstractmethod
    def products(self, layer: int, weights: Tensor, nodes: np.ndarray | slice) -> Iterator[Tensor]:
        """Yield the product at some nodes, for one chunk of them after another."""


class SketchConvolutions(Convolutions):
    """``(S X) W``. Of a large graph, only one layer's ``S X`` is held at a time."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: Tensor) -> None:
        super().__init__(steps, order, rows)
        self.rows = rows
        self._n_held = len(steps) if len(rows) <= TRAINING_NODES else 1
        self._held: dict[int, Tensor] = {}

    def true(self, layer: int) -> Tensor:
        if layer not in self._held:
            if len(self._held) == self._n_held:
                self._held.clear()
            self._held[layer] = self.of(self.rows, layer)
        return self._held[layer]

    def size(self, layer: int, sampler: Sampler) -> Tensor:
        return mean_square(self.true(layer))

    def products(self, layer: int, weights: Tensor, nodes: np.ndarray | slice) -> Iterator[Tensor]:
        return (rows @ weights for rows in self.true(layer)[nodes].split(CHUNK_ROWS))


class SparseConvolutions(Convolutions):
    """``S (X W)``, since ``S X`` would be dense."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: SparseRows) -> None:
        super().__init__(steps, order, rows)
        self.rows = rows

    def size(self, layer: int, sampler: Sampler) -> Tensor:
        probes = sampler.normal(self.rows.shape[1], _PROBES) / _PROBES**0.5
        return mean_square(self._whole(layer, probes))

    def products(self, layer: int, weights: Tensor, nodes: np.ndarray | slice) -> Iterator[Tensor]:
        return iter(self._whole(layer, weights)[nodes].split(CHUNK_ROWS))

    def _whole(self, layer: int, weights: Tensor) -> Tensor:
        return self.of(self.rows @ weights, layer)
