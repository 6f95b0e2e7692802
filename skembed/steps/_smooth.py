"""Add each node's surroundings to its row."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import (
    TINY,
    WIDEST_BLOCK,
    Sampler,
    Table,
    as_array,
    hop_mean,
    like,
    map_columns,
    map_rows,
    mean_square,
    thinned,
)
from skembed.steps._step import Fitting, Propagation, fitted

_PROBES = 16
_SAMPLE_ROWS = 65_536


class Smooth(Propagation):
    """Add the mean of the centred rows up to ``n_hops`` away.

    Where neighbours differ, their mean is short, and the node's own row prevails. The
    gain makes up for only half of that shrinking, on a log scale.
    """

    strength: float = 1.0

    kept_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Table, step: sp.csr_array) -> Table | None:
        if rows.shape[1] > WIDEST_BLOCK:  # a probe spares a second table of this width
            self.kept_ = as_array(share_kept(rows, step, self.n_hops, fitting))
            return None
        around = map_columns(partial(hop_mean, n_hops=self.n_hops), rows, step)
        mix = fitting.normal(rows.shape[1], _PROBES)
        probes = (thinned(table, _SAMPLE_ROWS) @ mix for table in (around, rows))
        self.kept_ = as_array(_length_ratio(*probes))
        return map_rows(self._add_, around, rows, spare=[around])

    def apply(self, columns: Tensor, step: sp.csr_array) -> Tensor:
        return self._add_(hop_mean(columns, step, self.n_hops), columns)

    def _add_(self, around: Tensor, own: Tensor) -> Tensor:
        return around.mul_(2 * self.strength / like(own, self.kept_).sqrt()).add_(own)


def share_kept(rows: Table, step: sp.csr_array, n_hops: int, sampler: Sampler) -> Tensor:
    """Return about how long the rows' centred surroundings are, relative to the rows."""
    mix = sampler.normal(rows.shape[1], _PROBES)
    probe = map_rows(lambda block: block @ mix, rows)
    around = map_columns(partial(hop_mean, n_hops=n_hops), probe, step)
    return _length_ratio(thinned(around, _SAMPLE_ROWS), thinned(probe, _SAMPLE_ROWS))


def _length_ratio(around: Tensor, rows: Tensor) -> Tensor:
    ratio = (mean_square(around - around.mean(dim=0)) + TINY) / (mean_square(rows) + TINY)
    return ratio.sqrt().clamp_min(0.01)
