"""A narrow, dense stand-in for each node's place in the graph."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import pad

from skembed.linalg import (
    Sampler,
    SparseOperator,
    Table,
    as_array,
    empty,
    hop_mean,
    map_columns,
    map_rows,
    row_normalised,
    spectrum,
    unit_rows_,
)
from skembed.steps._links import Source
from skembed.steps._step import Fitting, Propagation, Step, fitted

# A walk forgets a little at each node of few edges, or every twig would claim a direction.
_DAMPING = 0.5
_SAMPLE_ROWS = 16_384
_LINE = 16  # floats
# So many rows miss the cache, and are read a third faster in half precision.
_MANY_ROWS = 2**18


class Directions(Step):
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

    def apply(self, columns: Tensor, step: sp.csr_array) -> Tensor:
        return hop_mean(columns, step, self.n_hops)


def smooth_directions(noise: Table, links: sp.csr_array, n_rounds: int, sampler: Sampler) -> Table:
    """Turn noise into white columns, by rounds of random-walk steps, unit rows and whitening.

    Unit rows keep a direction from settling on a few nodes, as an eigenvector can.
    """
    walk, rank = row_normalised(links, _DAMPING), noise.shape[1]
    dtype = torch.bfloat16 if len(noise) >= _MANY_ROWS else torch.float32
    # Rows that fill whole cache lines are read faster.
    rows = map_rows(lambda block: pad(block, (0, -rank % _LINE)).to(dtype), noise, spare=[noise])
    sample = sampler.sample(len(rows), _SAMPLE_ROWS)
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
