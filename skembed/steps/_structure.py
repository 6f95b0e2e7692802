"""A narrow, dense stand-in for each node's place in the graph."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.graph import row_sums, with_values
from skembed.linalg import (
    Sampler,
    SparseOperator,
    as_array,
    by_chunks,
    empty,
    spectrum,
    unit_rows_,
)
from skembed.steps._links import Source
from skembed.steps._step import Fitting, Propagation, Step, fitted

# A walk forgets a little at each node of few edges, or every twig would claim a direction.
_DAMPING = 0.5
_SAMPLE_ROWS = 16_384


class Directions(Step):
    """Columns of about unit length that change little along edges, the smoothest first.

    If they are ``optional``, a graph of unknown nodes is embedded without them.
    """

    rank: int
    n_rounds: int
    optional: bool = False

    basis_: np.ndarray = fitted(by_node=True)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        basis = smooth_directions(links, self.rank, self.n_rounds, fitting)
        self.basis_ = as_array(basis.div_(len(basis) ** 0.5))

    def apply(self, graph: Source) -> Tensor:
        return graph.on_device(self.basis_)


class HopMean(Propagation):
    """Return ``(S + ... + S^n_hops) X / n_hops``."""

    def apply(self, columns: Tensor, step: sp.csr_array) -> Tensor:
        return SparseOperator(step, columns.device).hop_mean(columns, self.n_hops)


def smooth_directions(links: sp.csr_array, rank: int, n_rounds: int, sampler: Sampler) -> Tensor:
    """Return white columns, by rounds of random-walk steps, unit rows and whitening.

    Unit rows keep a direction from settling on a few nodes, as an eigenvector can.
    """
    totals = row_sums(links)
    shares = links.data / np.repeat(totals + _DAMPING * totals.mean(), np.diff(links.indptr))
    walk = SparseOperator(with_values(links, shares.astype(np.float32)), sampler.device)
    rows = sampler.noise(len(totals), rank)
    spare, sample = empty(rows, *rows.shape), sampler.sample(len(rows), _SAMPLE_ROWS)
    for rounds_left in reversed(range(n_rounds)):
        # Long rounds converge cheaply, and short ones bring back the weak directions.
        for _ in range(4 if rounds_left >= 2 else 2):
            rows, spare = walk.times(rows, out=spare), rows
        _whiten_(unit_rows_(rows), sample)
    return rows


def _whiten_(rows: Tensor, sample: np.ndarray) -> None:
    centre = rows[sample].mean(dim=0)
    centred = rows[sample] - centre
    variances, axes = spectrum(centred.T @ centred / len(sample))
    axes *= (variances.clamp_min(0) + 1e-6 * variances[0].abs() + 1e-8).rsqrt()
    shift = -centre @ axes
    by_chunks(len(rows), lambda chunk: shift.addmm(rows[chunk], axes), rows)
