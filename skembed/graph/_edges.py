"""Edge matrices in the forms that estimators read."""

import numpy as np
import scipy.sparse as sp


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def keep_entries(matrix: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    """Return a copy with only the stored entries that ``keep`` marks."""
    dropped_before = np.searchsorted(np.flatnonzero(~keep), matrix.indptr)
    indptr = (matrix.indptr - dropped_before).astype(matrix.indptr.dtype)
    return sp.csr_array((matrix.data[keep], matrix.indices[keep], indptr), shape=matrix.shape)


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return a matrix of the same pattern, whose index arrays it shares."""
    return sp.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def edge_matrix(
    sources: np.ndarray, targets: np.ndarray, n_nodes: int, weights: np.ndarray | None = None
) -> sp.csr_array:
    """Return the matrix of an edge list, in which repeated edges add up."""
    weights = np.ones(len(sources), np.float32) if weights is None else weights
    ends = (sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False))
    return sp.csr_array((weights, ends), shape=(n_nodes, n_nodes))


def links(
    matrix: sp.csr_array, *, directed: bool = False, is_new: np.ndarray | None = None
) -> sp.csr_array:
    """Return the edges without self-loops, read both ways unless ``directed``.

    Nodes marked ``is_new`` attach one way: they see their neighbours, but the other
    nodes do not see them. So a new node moves no fitted one, and no other new node
    except through links among new nodes.
    """
    if not directed:
        matrix = matrix.maximum(matrix.T)
    rows = entry_rows(matrix)
    keep = rows != matrix.indices
    if is_new is not None:
        keep &= is_new[rows] | ~is_new[matrix.indices]
    return keep_entries(matrix, keep)


def row_sums(matrix: sp.csr_array) -> np.ndarray:
    """Return the sum of each row, in double precision."""
    sums = np.zeros(matrix.shape[0])
    filled = np.diff(matrix.indptr) > 0
    sums[filled] = np.add.reduceat(matrix.data, matrix.indptr[:-1][filled], dtype=float)
    return sums


def in_safe_range_(matrix: sp.csr_array) -> sp.csr_array:
    """Rescale extreme weights in place, so that float32 can hold their sums and squares."""
    if matrix.nnz:
        _, exponent = np.frexp(matrix.data.max())
        if abs(exponent) > 20:
            matrix.data = np.ldexp(matrix.data, -exponent)
        np.maximum(matrix.data, 1e-30, out=matrix.data)
    return matrix
