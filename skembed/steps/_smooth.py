"""Add each node's surroundings to its row."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import TINY, Sampler, SparseOperator, as_array, like, mean_square
from skembed.steps._step import Fitting, Propagation, fitted


class Smooth(Propagation):
    """Add the mean of the centred rows up to ``n_hops`` away.

    Where neighbours differ, their mean is short, and the node's own row prevails. The
    gain makes up for only half of that shrinking, on a log scale.
    """

    strength: float = 1.0

    kept_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, step: sp.csr_array) -> None:
        self.kept_ = as_array(share_kept(rows, step, self.n_hops, fitting))

    def apply(self, columns: Tensor, step: sp.csr_array) -> Tensor:
        around = SparseOperator(step, columns.device).hop_mean(columns, self.n_hops)
        return around.mul_(self._gain(columns)).add_(columns)

    def apply_at(self, nodes: np.ndarray, rows: Tensor, step: sp.csr_array) -> Tensor | None:
        """For a few nodes it is cheaper to find out how much each other node counts for them."""
        if len(nodes) >= rows.shape[1] / 2:
            return None
        starts = rows.new_zeros(len(rows), len(nodes))
        starts[nodes, np.arange(len(nodes))] = self._gain(rows)
        shares = SparseOperator(step.T.tocsr(), rows.device).hop_mean(starts, self.n_hops)
        return rows[nodes] + shares.T @ rows

    def _gain(self, rows: Tensor) -> Tensor:
        return 2 * self.strength / like(rows, self.kept_).sqrt()


def share_kept(rows: Tensor, step: sp.csr_array, n_hops: int, sampler: Sampler) -> Tensor:
    """Return about how long the rows' centred surroundings are, relative to the rows."""
    probe = rows @ sampler.normal(rows.shape[1], 16)
    around = SparseOperator(step, rows.device).hop_mean(probe, n_hops)
    ratio = (mean_square(around - around.mean(dim=0)) + TINY) / (mean_square(probe) + TINY)
    return ratio.sqrt().clamp_min(0.01)
