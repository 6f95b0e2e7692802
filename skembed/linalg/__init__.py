"""Dense and sparse numerics."""

from skembed.linalg._dense import (
    CHUNK_ROWS,
    TINY,
    as_array,
    by_chunks,
    dominant_subspace,
    empty,
    lengths,
    like,
    mean_square,
    spectrum,
    telling_length,
    thinned,
    unit_rows_,
)
from skembed.linalg._propagation import (
    SparseOperator,
    column_blocks,
    diffusion_step,
    leading_directions,
    row_normalised,
    symmetrically_normalised,
    with_self_loops,
)
from skembed.linalg._sampler import Sampler
from skembed.linalg._wide import ReachedRows, Rows, SparseRows, WideRows

__all__ = [
    "CHUNK_ROWS",
    "TINY",
    "ReachedRows",
    "Rows",
    "Sampler",
    "SparseOperator",
    "SparseRows",
    "WideRows",
    "as_array",
    "by_chunks",
    "column_blocks",
    "diffusion_step",
    "dominant_subspace",
    "empty",
    "leading_directions",
    "lengths",
    "like",
    "mean_square",
    "row_normalised",
    "spectrum",
    "symmetrically_normalised",
    "telling_length",
    "thinned",
    "unit_rows_",
    "with_self_loops",
]
