"""Steps that move rows along edges: the structural embedding, and smoothing."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import pad

from skembed._engine.step import Fitting, Propagation, Step, fitted
from skembed._engine.steps.edges import Source
from skembed._numeric.dense import (
    TINY,
    Sampler,
    as_array,
    on_device_of,
    spectrum,
    thinned,
    unit_rows_,
)
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.memory import empty
from skembed._numeric.propagation import SparseOperator, hop_mean, row_normalised
from skembed._numeric.tables import Table, map_columns, map_rows, mean_square

# A walk forgets a little at each node of few edges, or every twig would claim a direction.
_DAMPING = 0.5
_WHITENING_ROWS = 16_384
_LINE = 16  # floats
# Rows are read a third faster in half precision, once they miss the cache.
_PRECISION = torch.bfloat16

_PROBES = 16
_PROBE_ROWS = 65_536


class StructuralBasis(Step):
    """Columns of about unit length that change little along edges, the smoothest first.

    If they are ``optional``, a graph of unknown nodes is embedded without them.
    """

    rank: int
    n_rounds: int
    optional: bool = False

    #: In half precision, as it takes as much memory as a part of the embedding.
    basis_: np.ndarray = fitted(by_node=True)

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> Table:
        basis = smooth_directions(graph.noise(fitting, self.rank), links, self.n_rounds, fitting)
        size = len(basis) ** -0.5
        basis = map_rows(lambda rows: (rows * size).half().float(), basis, spare=[basis])
        self.basis_ = as_array(basis.half()) if isinstance(basis, Tensor) else basis
        return basis

    def apply(self, graph: Source) -> Table:
        return graph.on_device(self.basis_) if isinstance(self.basis_, np.ndarray) else self.basis_


class HopMean(Propagation):
    """Return ``(S + ... + S^n_hops) X / n_hops``."""

    def apply(self, columns: Tensor, step: sp.csr_array, kept: KeptRows = NOTHING_KEPT) -> Tensor:
        return hop_mean(columns, step, self.n_hops, kept)


def smooth_directions(noise: Table, links: sp.csr_array, n_rounds: int, sampler: Sampler) -> Table:
    """Turn noise into white columns, by rounds of random-walk steps, unit rows and whitening.

    Unit rows keep a direction from settling on a few nodes, as an eigenvector can.
    """
    walk, rank = row_normalised(links, _DAMPING), noise.shape[1]
    dtype = _PRECISION
    # Rows that fill whole cache lines are read faster.
    rows = map_rows(lambda block: pad(block, (0, -rank % _LINE)).to(dtype), noise, spare=[noise])
    sample = sampler.sample(len(rows), _WHITENING_ROWS)
    for rounds_left in reversed(range(n_rounds)):
        # Long rounds converge cheaply, and short ones bring back the weak directions.
        steps = partial(_there_and_back_, n_times=2 if rounds_left >= 2 else 1, dtype=dtype)
        rows = map_columns(steps, rows, walk, is_spare=True)
        width, dtype = (rows.shape[1], dtype) if rounds_left else (rank, torch.float32)
        whiten = _whitening(unit_rows_(rows[sample, :rank].float()), width, dtype)
        rows = map_rows(whiten, rows, spare=[rows])
    return rows


def _there_and_back_(
    columns: Tensor, walk: sp.csr_array, n_times: int, dtype: torch.dtype
) -> Tensor:
    """Take pairs of steps between the columns and one more buffer."""
    operator = SparseOperator(walk, columns.device, dtype)
    spare = empty(columns, *columns.shape, dtype=dtype)
    if columns.dtype != dtype or not columns.is_contiguous():
        columns = empty(spare, *spare.shape, dtype=dtype).copy_(columns)
    for _ in range(n_times):
        operator.times(operator.times(columns, out=spare), out=columns)
    return columns


def _whitening(sample: Tensor, width: int, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
    """Return the map from padded rows to white ones, padded to ``width``."""
    centre = sample.mean(dim=0)
    centred = sample - centre
    variances, axes = spectrum(centred.T @ centred / len(sample))
    axes *= (variances.clamp_min(0) + 1e-6 * variances[0].abs() + 1e-8).rsqrt()
    axes = pad(axes, (0, width - len(axes)))
    shift = -centre @ axes
    return lambda rows: shift.addmm(unit_rows_(rows.float())[:, : len(axes)], axes).to(dtype)


class Smooth(Propagation):
    """Add the mean of the centred rows up to ``n_hops`` away.

    Where neighbours differ, their mean is short, and the node's own row prevails. The
    gain makes up for only half of that shrinking, on a log scale.
    """

    strength: float = 1.0

    #: How long the neighbours' centred mean is, relative to the rows.
    kept_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Table, step: sp.csr_array) -> Table:
        around = map_columns(partial(hop_mean, n_hops=self.n_hops), rows, step)
        mix = fitting.normal(rows.shape[1], _PROBES)
        probes = (thinned(table, _PROBE_ROWS) @ mix for table in (around, rows))
        self.kept_ = as_array(_length_ratio(*probes))
        return map_rows(self._add_, around, rows, spare=[around])

    def apply(self, columns: Tensor, step: sp.csr_array, kept: KeptRows = NOTHING_KEPT) -> Tensor:
        return self._add_(hop_mean(columns, step, self.n_hops, kept), columns)

    def _add_(self, around: Tensor, own: Tensor) -> Tensor:
        return around.mul_(2 * self.strength / on_device_of(own, self.kept_).sqrt()).add_(own)


def share_kept(rows: Table, step: sp.csr_array, n_hops: int, sampler: Sampler) -> Tensor:
    """Return about how long the rows' centred surroundings are, relative to the rows."""
    mix = sampler.normal(rows.shape[1], _PROBES)
    probe = map_rows(lambda block: block @ mix, rows)
    around = map_columns(partial(hop_mean, n_hops=n_hops), probe, step)
    return _length_ratio(thinned(around, _PROBE_ROWS), thinned(probe, _PROBE_ROWS))


def _length_ratio(around: Tensor, rows: Tensor) -> Tensor:
    ratio = (mean_square(around - around.mean(dim=0)) + TINY) / (mean_square(rows) + TINY)
    return ratio.sqrt().clamp_min(0.01)
