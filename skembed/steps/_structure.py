"""A narrow, dense stand-in for each node's proximity to all others."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import (
    Sampler,
    SparseOperator,
    as_array,
    dominant_subspace,
    symmetrically_normalised,
)
from skembed.steps._links import Source
from skembed.steps._step import Fitting, Propagation, Step, fitted

_ROUNDS = 3


class Directions(Step):
    """Orthonormal columns that change little along edges.

    If they are ``optional``, a graph of unknown nodes is embedded without them.
    """

    rank: int
    optional: bool = False

    basis_: np.ndarray = fitted(by_node=True)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        self.basis_ = as_array(smooth_directions(links, self.rank, fitting))

    def apply(self, graph: Source) -> Tensor:
        return graph.on_device(self.basis_)


class HopMean(Propagation):
    """Return ``(S + ... + S^n_hops) X / n_hops``."""

    is_costly = True

    def apply(self, columns: Tensor, step: sp.csr_array) -> Tensor:
        return SparseOperator(step, columns.device).hop_mean(columns, self.n_hops)


def smooth_directions(
    links: sp.csr_array, rank: int, sampler: Sampler, *, converged: bool = False
) -> Tensor:
    """Return orthonormal columns that change little along edges.

    A sketch needs only to lean toward the leading eigenvectors. With ``converged``,
    three times the work finds them even in a large, noisy graph.
    """
    n_nodes = links.shape[0]
    if n_nodes <= rank:
        return sampler.identity(n_nodes)
    # Without damping, every tiny component would claim a direction of its own.
    step = SparseOperator(symmetrically_normalised(links, damping=1.0), sampler.device)
    start = sampler.normal(n_nodes, rank)
    if converged:
        return dominant_subspace(start, lambda basis: step @ (step @ (step @ basis)), 3 * _ROUNDS)
    return dominant_subspace(start, lambda basis: step.hop_mean(basis, 3), _ROUNDS)
