"""The product ``S_r^order X W_r``, in the order that suits a sketch or whole sparse rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import (
    Sampler,
    SparseRows,
    Table,
    hops,
    map_columns,
    map_rows,
    mean_square,
    product,
)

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

    def __init__(self, steps: list[sp.csr_array], order: int, rows: Table, holds_all: bool) -> None:
        super().__init__(steps, order, rows)
        self._holds_all = holds_all or len(rows) <= TRAINING_NODES
        self._held: dict[int, Table] = {}

    def true(self, layer: int) -> Table:
        if layer not in self._held:
            if not self._holds_all:
                self._held.clear()
            convolve = partial(hops, n_hops=self._order)
            self._held[layer] = map_columns(convolve, self.rows, self._steps[layer])
        return self._held[layer]

    def at(self, nodes: np.ndarray, layer: int, rows: Table, shuffle: np.ndarray | None) -> Tensor:
        """Return some rows of the convolution of other rows, which may first be shuffled."""
        step, matrix = self._steps[layer], self._steps[layer]
        if shuffle is not None:  # reading from other places spares a shuffled copy
            places = shuffle.astype(step.indices.dtype)[step.indices]
            matrix = sp.csr_array((step.data, places, step.indptr), step.shape)
        for _ in range(self._order - 1):
            rows, matrix = map_columns(hops, rows, matrix), step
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
