"""All that a `LinkPredictor` knows of a pair, in columns that mean the same in any graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize

from skembed._numeric.dense import Sampler, as_array, spectrum
from skembed._numeric.kernels import kernel
from skembed._numeric.propagation import SparseOperator
from skembed.graph import number_types, with_values
from skembed.link_prediction._network import Network, Wiring

_RANKS = (8, 32, 96, 256)
_ROUNDS = 6
# Added to each degree, so that tiny components claim no direction.
_DAMPING = 2


@dataclass
class PairInputs:
    """A graph, its nodes' vectors, and the factors of a low-pass filter of its edges."""

    network: Wiring
    vectors: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def gather(cls, network: Network, vectors: np.ndarray, seed: int) -> "PairInputs":
        sampler = Sampler(np.random.default_rng(seed), torch.device("cpu"))
        return cls(network, unit_rows(vectors), *low_pass(network, sampler))

    def columns(self, pairs: np.ndarray, *, directed: bool, timed: bool) -> np.ndarray:
        network = self.network
        named = network.features(pairs, directed=directed, timed=timed)
        degrees, kinds = network.degrees[pairs], network.kinds[pairs]
        if not directed:  # the order of a pair must not matter
            is_turned = (kinds[:, 0] > kinds[:, 1]) | (
                (kinds[:, 0] == kinds[:, 1]) & (degrees[:, 0] > degrees[:, 1])
            )
            is_tied = (kinds[:, 0] == kinds[:, 1]) & (degrees[:, 0] == degrees[:, 1])
            is_turned |= is_tied & (pairs[:, 0] > pairs[:, 1])
            for name in [name for name in named if name.startswith("source_")]:
                other = name.replace("source_", "target_")
                ends = named[name], named[other]
                named[name], named[other] = np.where(is_turned, ends[::-1], ends)
        for name in "resource_allocation", "three_step_allocation", "jaccard":
            named[name] = 100 * named[name]  # small shares matter, and the logarithm must see them
        named["three_step_adamic_adar"] = 10 * named["three_step_adamic_adar"]
        cosines = _products(self.vectors, self.vectors, pairs, np.array([self.vectors.shape[1]]))
        ranks = np.minimum(_RANKS, self.left.shape[1])
        filtered = _products(self.left, self.right, pairs, ranks)
        filtered += _products(self.right, self.left, pairs, ranks)
        counts = np.log1p(np.array(list(named.values()))).T
        return np.hstack([counts, cosines, np.arcsinh(100 * filtered)])


@dataclass
class FoldIn:
    """Gives new nodes factors and kinds from their edges to the nodes of a fitted graph."""

    old: Network
    left: np.ndarray
    right: np.ndarray

    def is_start_of(self, network: Network) -> bool:
        """Whether a graph is the fitted one followed by new nodes and their edges."""
        old, n_old = self.old, self.old.n_nodes
        if (old.context.node_types is None) != (network.context.node_types is None):
            return False
        known = old.context.schema.locate(network.context.schema)
        is_alike = np.array_equal(known[:n_old], np.arange(n_old))
        return is_alike and not (network.links[:n_old, :n_old] != old.links).nnz

    def rows(
        self, old: np.ndarray, edges: sp.csr_array, types: np.ndarray | None
    ) -> list[np.ndarray]:
        """Return kinds and both factors: of some old nodes, and then for each row of ``edges``.

        These are the singular vectors' own equations, so an old node's edges would give it
        about the factors that it has.
        """
        shares = 1 / (self.old.degrees[edges.indices] + _DAMPING)
        mean = with_values(edges, shares.astype(np.float32))
        new = self._kinds(edges, types), mean @ self.right, mean @ self.left / self._squares
        tables = self.old.kinds, self.left, self.right
        return [np.concatenate([table[old], rows]) for table, rows in zip(tables, new, strict=True)]

    def _kinds(self, edges: sp.csr_array, types: np.ndarray | None) -> np.ndarray:
        if types is not None:
            return np.array([self._numbers.get(name, len(self._numbers)) for name in types], int)
        if len(self.old.joins) == 1:
            return np.zeros(edges.shape[0], int)
        # Of two sides, the one that fewer neighbours are on; 2 stands for an unknown one.
        signs = np.array([1, -1, 0])[self.old.kinds[edges.indices]]
        votes = with_values(edges, signs).sum(axis=1)
        return np.where(votes == 0, 2, votes > 0)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(number_types(self.old.context)[0])}

    @cached_property
    def _squares(self) -> np.ndarray:
        """The squared singular values."""
        shares = (1 / (self.old.degrees + _DAMPING)).astype(np.float32)
        return np.einsum("ij,ij,i->j", self.left, self.left, shares) + np.float32(1e-6)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return normalize(np.nan_to_num(vectors)).astype(np.float32, order="C")


def low_pass(network: Network, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
    """Return factors of the edges from their leading singular vectors, after normalising degrees.

    Unlike rows of one length, they keep each node's popularity.
    """
    rows = columns = np.flatnonzero(network.degrees)
    if network.is_two_sided:
        is_first = network.kinds[rows] == network.kinds[rows].min()
        rows, columns = rows[is_first], rows[~is_first]
    rank = min(_RANKS[-1], len(rows), len(columns))
    left, right = np.zeros((2, network.n_nodes, max(rank, 1)), np.float32)
    if not rank:
        return left, right
    sizes = np.sqrt(network.degrees + _DAMPING, dtype=np.float32)
    scale = sp.diags_array(1 / sizes)
    matrix = sp.csr_array(scale @ network.links.sign() @ scale)[rows][:, columns]
    forward, backward = (SparseOperator(m, sampler.device) for m in (matrix, matrix.T.tocsr()))
    basis = sampler.noise(len(columns), rank)
    for _ in range(_ROUNDS):
        basis = backward @ (forward @ (backward @ (forward @ basis)))
        values, axes = spectrum(basis.T @ basis)
        basis = basis @ (axes * (values.clamp_min(0) + 1e-6 * values[0]).rsqrt())
    left[rows] = as_array(forward @ basis) * sizes[rows, None]
    right[columns] = as_array(basis) * sizes[columns, None]
    return left, right


@kernel
def _products(
    left: np.ndarray, right: np.ndarray, pairs: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """Return each pair's dot product over the first columns, for each of the rising widths."""
    out = np.empty((len(pairs), len(widths)), np.float32)
    for row in range(len(pairs)):
        total, start = np.float32(0), 0
        for slot, width in enumerate(widths):
            first, second = left[pairs[row, 0], start:width], right[pairs[row, 1], start:width]
            for k in range(len(first)):
                total += first[k] * second[k]
            out[row, slot], start = total, width
    return out
