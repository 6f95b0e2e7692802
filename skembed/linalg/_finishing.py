"""Label-free steps that turn a method's codes into the vectors that users get."""

import torch
from torch import Tensor

from skembed.linalg._dense import TINY, by_chunks, mean_square, spectrum, unit_rows_
from skembed.linalg._propagation import SparseOperator
from skembed.linalg._state import State

# At this length a default LogisticRegression is regularised about as well as a tuned one.
OUTPUT_LENGTH = 3.0
_BLOCK_COLUMNS = 64
_SAMPLE_ROWS = 16_384
K = dict(own=0.4, q=0.5, nproto=128, temp=0.1, off=0.2)


def smooth_(rows: Tensor, step: SparseOperator, n_hops: int, state: State) -> Tensor:
    """Add to each centred row its surroundings up to ``n_hops`` away, in place.

    Where neighbours differ, their mean is short, and the node's own row prevails. The
    gain makes up for only half of that shrinking, on a log scale.
    """

    def find_gain() -> Tensor:
        probe = rows @ state.normal(rows.shape[1], 16)
        around = step.hop_mean(probe, n_hops)
        kept = (mean_square(around - around.mean(dim=0)) + TINY) / (mean_square(probe) + TINY)
        return kept.clamp_min(1e-4) ** (-K["q"] / 2) / K["own"]

    gain = state.tensor("gain", find_gain)
    for block in rows.split(_BLOCK_COLUMNS, dim=1):
        block += step.hop_mean(block.contiguous(), n_hops).mul_(gain)
    return rows


def principal_axes(rows: Tensor, state: State) -> tuple[Tensor, Tensor]:
    """Return the variances and axes of centred rows, largest first."""
    sample = rows[state.sample(len(rows), 4 * _SAMPLE_ROWS)]
    variances, axes = spectrum(sample.T @ sample / len(sample))
    return variances.clamp_min(0), axes


def sharpen_(rows: Tensor, power: float, state: State) -> Tensor:
    """Scale each principal axis by its standard deviation to the given power, in place."""

    def find_filter() -> Tensor:
        variances, axes = principal_axes(rows, state)
        return axes * (variances / (variances[0] + TINY) + 1e-6) ** (power / 2) @ axes.T

    matrix = state.tensor("filter", find_filter)
    return by_chunks(len(rows), lambda chunk: rows[chunk] @ matrix, out=rows)


def denoise_(rows: Tensor, weight: float, state: State) -> Tensor:
    """Pull each unit row toward the soft k-means centres nearest to it, in place."""

    def memberships(points: Tensor, centres: Tensor) -> Tensor:
        return (points @ unit_rows_(centres.clone()).T / K["temp"]).softmax(dim=1)

    def find_centres() -> Tensor:
        points = rows[state.sample(len(rows), _SAMPLE_ROWS // 2)]
        centres = points[state.sample(len(points), K["nproto"])]
        for _ in range(4):
            shares = memberships(points, centres)
            centres = shares.T @ points / shares.sum(dim=0)[:, None]
        return centres

    centres = state.tensor("centres", find_centres)
    return by_chunks(
        len(rows),
        lambda chunk: rows[chunk].addmm(memberships(rows[chunk], centres), centres, alpha=weight),
        out=rows,
    )


def to_output_length_(rows: Tensor, state: State) -> Tensor:
    """Give every row the same length, in place.

    A small constant is added first. It gives an empty row a direction, and keeps a
    row's size readable from its direction when the rows span few dimensions.
    """

    def find_offset() -> Tensor:
        sample = rows[state.sample(len(rows), _SAMPLE_ROWS // 8)]
        covariance = sample.T @ sample / len(sample)
        typical_variance = covariance.square().sum() / (covariance.trace() + TINY)
        return K["off"] * (typical_variance / rows.shape[1]).sqrt() + 1e-5

    rows += state.tensor("offset", find_offset)
    return unit_rows_(rows).mul_(OUTPUT_LENGTH)


def widen(rows: Tensor, width: int) -> Tensor:
    """Pad with columns of zeros."""
    missing = width - rows.shape[1]
    return torch.nn.functional.pad(rows, (0, missing)) if missing else rows
