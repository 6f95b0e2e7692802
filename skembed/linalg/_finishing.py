"""Label-free steps that turn a method's codes into the vectors that users get."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.linalg._dense import TINY, by_chunks, mean_square, spectrum, telling_length, unit_rows_
from skembed.linalg._propagation import SparseOperator, column_blocks
from skembed.linalg._state import State

# At this length a default LogisticRegression is regularised about as well as a tuned one.
OUTPUT_LENGTH = 4.0


def share_kept(rows: Tensor, step: SparseOperator, n_hops: int, state: State) -> Tensor:
    """Return about how long the rows' centred surroundings are, relative to the rows."""
    probe = rows @ state.normal(rows.shape[1], 16)
    around = step.hop_mean(probe, n_hops)
    ratio = (mean_square(around - around.mean(dim=0)) + TINY) / (mean_square(probe) + TINY)
    return ratio.sqrt().clamp_min(0.01)


def smooth_(
    rows: Tensor,
    step: sp.csr_array,
    n_hops: int,
    wanted: np.ndarray | slice,
    state: State,
    strength: float = 1.0,
) -> Tensor:
    """Return the wanted rows plus their surroundings up to ``n_hops`` away. May overwrite rows.

    The rows are centred. So where neighbours differ, their mean is short, and the node's
    own row prevails. The gain makes up for only half of that shrinking, on a log scale.
    """
    if not n_hops:
        return rows[wanted]
    operator = SparseOperator(step, state.device)
    kept = state.tensor("kept", lambda: share_kept(rows, operator, n_hops, state))
    gain = 2 * strength / kept.sqrt()
    if isinstance(wanted, np.ndarray) and len(wanted) < rows.shape[1] / 2:
        # For a few nodes it is cheaper to find out how much each other node counts for them.
        starts = rows.new_zeros(len(rows), len(wanted))
        starts[wanted, np.arange(len(wanted))] = gain
        shares = SparseOperator(step.T.tocsr(), state.device).hop_mean(starts, n_hops)
        return rows[wanted] + shares.T @ rows
    for block in column_blocks(rows):
        block += operator.hop_mean(block, n_hops).mul_(gain)
    return rows[wanted]


def principal_axes(rows: Tensor, state: State) -> tuple[Tensor, Tensor]:
    """Return the variances and axes of centred rows, largest first."""
    sample = rows[state.sample(len(rows), 65_536)]
    variances, axes = spectrum(sample.T @ sample / len(sample))
    return variances.clamp_min(0), axes


def sharpen_(rows: Tensor, noise: float, state: State) -> Tensor:
    """Damp the principal axes whose variance is below ``noise`` times the mean, in place."""

    def find_filter() -> Tensor:
        variances, axes = principal_axes(rows, state)
        return axes * (variances / (variances + noise * variances.mean() + TINY)).sqrt() @ axes.T

    matrix = state.tensor("filter", find_filter)
    return by_chunks(len(rows), lambda chunk: rows[chunk] @ matrix, out=rows)


def to_output_length_(rows: Tensor, state: State) -> Tensor:
    """Give every row the same length, in place.

    A small constant is added first. It gives an empty row a direction, and keeps a
    row's size readable from its direction when the rows span few dimensions.
    """
    rows += state.tensor("offset", lambda: telling_length(rows) / rows.shape[1] ** 0.5)
    return unit_rows_(rows).mul_(OUTPUT_LENGTH)


def widen(rows: Tensor, width: int) -> Tensor:
    """Pad with columns of zeros."""
    missing = width - rows.shape[1]
    return torch.nn.functional.pad(rows, (0, missing)) if missing else rows
