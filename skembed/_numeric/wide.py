"""Rows too wide to form, which a network's first layer can still multiply."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property, reduce
from operator import matmul
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._numeric.propagation import SparseOperator


class WideRows(ABC):
    """A matrix known by its products. ``rows @ weights`` passes gradients to the weights."""

    shape: tuple[int, int]
    device: torch.device

    @abstractmethod
    def __getitem__(self, rows: Any) -> Self: ...

    @abstractmethod
    def times(self, dense: Tensor) -> Tensor: ...

    @abstractmethod
    def transposed_times(self, dense: Tensor) -> Tensor: ...

    def to_dense(self) -> Tensor:
        """Return the rows, which should be few."""
        identity = torch.eye(len(self), dtype=torch.float32, device=self.device)
        return self.transposed_times(identity).T.contiguous()

    def __matmul__(self, weights: Tensor) -> Tensor:
        return _Product.apply(weights, self)

    def __len__(self) -> int:
        return self.shape[0]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weights: Tensor, rows: WideRows) -> Tensor:
        context.rows = rows
        return rows.times(weights).detach()  # autograd must not see a view of a buffer

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.rows.transposed_times(gradient), None


class SparseRows(WideRows):
    """The product of some sparse matrices, which is multiplied out only for a selection of rows."""

    def __init__(self, *factors: sp.csr_array, device: torch.device) -> None:
        self.factors, self.device = factors, device
        self.shape = factors[0].shape[0], factors[-1].shape[1]

    def __getitem__(self, rows: Any) -> Self:
        first, *others = self.factors
        return type(self)(reduce(matmul, others, first[rows]), device=self.device)

    def times(self, dense: Tensor) -> Tensor:
        for factor in self._forward:
            dense = factor @ dense
        return dense

    def transposed_times(self, dense: Tensor) -> Tensor:
        for factor in self._backward:
            dense = factor @ dense
        return dense

    def to_dense(self) -> Tensor:
        rows = reduce(matmul, self.factors).toarray()
        return torch.tensor(rows, dtype=torch.float32, device=self.device)

    @cached_property
    def _forward(self) -> list[SparseOperator]:
        return [SparseOperator(factor, self.device) for factor in reversed(self.factors)]

    @cached_property
    def _backward(self) -> list[SparseOperator]:
        return [SparseOperator(factor.T.tocsr(), self.device) for factor in self.factors]


class ReachedRows(WideRows):
    """``(I + T + ... + T^n_hops) @ base``, whose rows are dense after a few hops."""

    def __init__(self, base: WideRows, walk: sp.csr_array, n_hops: int) -> None:
        self.base, self.n_hops, self.shape, self.device = base, n_hops, base.shape, base.device
        self._forward = SparseOperator(walk, self.device)
        self._backward = SparseOperator(walk.T.tocsr(), self.device)
        self._nodes = np.arange(len(base))

    def __getitem__(self, rows: Any) -> Self:
        selected = copy.copy(self)
        selected._nodes = self._nodes[rows]
        selected.shape = len(selected._nodes), self.shape[1]
        return selected

    def times(self, dense: Tensor) -> Tensor:
        return self._reach(self._forward, self.base.times(dense))[self._nodes]

    def transposed_times(self, dense: Tensor) -> Tensor:
        spread = dense.new_zeros(len(self.base), dense.shape[1])
        spread.index_add_(0, torch.tensor(self._nodes, device=self.device), dense)
        return self.base.transposed_times(self._reach(self._backward, spread))

    def _reach(self, walk: SparseOperator, dense: Tensor) -> Tensor:
        return dense.add_(walk.hop_mean(dense, self.n_hops), alpha=self.n_hops)


#: What an encoder reads: a sketch, or whole rows. Both have ``to_dense``.
Rows = Tensor | WideRows
