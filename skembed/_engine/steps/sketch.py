"""Reduce scaled attributes to a few dense columns."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed._engine.step import Fitting, RowStep, fitted
from skembed._engine.steps.sampling import sample_nodes
from skembed._engine.steps.scale import ScaledRows
from skembed._numeric.dense import TINY, Sampler, as_array
from skembed._numeric.propagation import leading_directions
from skembed._numeric.tables import product, table_on_device
from skembed.graph import n_filled

_N_NEIGHBOURS = 4
# The sampled nodes' own rows hold about so many entries at most, before their neighbours' are read.
_MOST_ENTRIES = 2**23
# A part of which the sketch holds next to nothing must not be blown up.
_MOST_GAIN = 4.0


class Sketch(RowStep):
    """Project scaled attributes on the leading singular vectors of their local means.

    In those means, words come together that linked nodes use. A short text alone has too
    few words to show which of a large vocabulary belong together. Each part of the
    rows gets directions of its own, and keeps its share however much of it they miss.
    """

    rank: int
    #: Of a local mean. With 0, this is a plain truncated SVD.
    neighbours_share: float = 0.0

    basis_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, scaled: ScaledRows, links: sp.csr_array) -> None:
        if scaled.shape[1] <= self.rank:
            self.basis_ = np.eye(scaled.shape[1], dtype=np.float32)
            return
        nodes = sample_nodes(scaled.raw, fitting)
        nodes = nodes[:: 1 + n_filled(scaled.raw[nodes]) // _MOST_ENTRIES]
        means, members = _local_means(nodes, links, self.neighbours_share, fitting)
        rows, parts = scaled[members].matrix(), scaled.step.parts_
        ranks = _share(self.rank, np.bincount(parts))
        if np.count_nonzero(ranks) == 1:
            self.basis_ = as_array(leading_directions([means, rows], self.rank, fitting))
            return
        blocks = []
        for part in np.flatnonzero(ranks):
            own = rows[:, parts == part]
            basis = leading_directions([means, own], ranks[part], fitting)
            blocks.append(np.zeros((len(parts), basis.shape[1]), np.float32))
            blocks[-1][parts == part] = as_array(basis) * _restoring_gain(own, basis)
        self.basis_ = np.hstack(blocks)

    def apply(self, scaled: ScaledRows) -> Tensor:
        basis = table_on_device(self.basis_, scaled.device)  # not a copy: it can take gigabytes
        return scaled.times(basis)


def _share(rank: int, widths: np.ndarray) -> np.ndarray:
    """Give the parts equal shares of the rank. A narrow one leaves its rest to the others."""
    ranks = np.zeros_like(widths)
    for n_done, part in enumerate(np.argsort(widths)):
        ranks[part] = min(widths[part], max((rank - ranks.sum()) // (len(widths) - n_done), 1))
    return ranks


def _restoring_gain(rows: sp.csr_array, basis: Tensor) -> float:
    """Return the factor at which the projected rows vary as much as the rows are long."""
    kept = product(rows, basis).var(dim=0, correction=0).sum().item() * rows.shape[0]
    return min(float(np.square(rows.data).sum() / (kept + TINY)) ** 0.5, _MOST_GAIN)


def _local_means(
    nodes: np.ndarray, links: sp.csr_array, share: float, sampler: Sampler
) -> tuple[sp.csr_array, np.ndarray]:
    """Return the matrix that mixes each node with a few neighbours, and its columns' nodes."""
    if not share:
        return sp.csr_array(sp.identity(len(nodes))), nodes
    starts, degrees = links.indptr[nodes, None], np.diff(links.indptr)[nodes, None]
    spread = (np.arange(_N_NEIGHBOURS) + sampler.rng.random(starts.shape)) / _N_NEIGHBOURS
    is_linked, entries = degrees[:, 0] > 0, starts + (spread * degrees).astype(int)
    mixed = np.tile(nodes[:, None], 1 + _N_NEIGHBOURS)
    mixed[is_linked, 1:] = links.indices[entries[is_linked]]
    members, columns = np.unique(mixed.ravel(), return_inverse=True)
    weights = np.tile([1 - share, *[share / _N_NEIGHBOURS] * _N_NEIGHBOURS], len(nodes))
    rows = np.repeat(np.arange(len(nodes)), mixed.shape[1])
    return sp.csr_array((weights, (rows, columns)), (len(nodes), len(members))), members
