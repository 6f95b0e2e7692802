"""Edge matrices in the forms that estimators read."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

_LARGE = 2**17
_BLOCK_ROWS = 2**15
_FIRST_EDGES = 1000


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


def is_listed_once(matrix: sp.csr_array) -> bool:
    """Return whether no edge has its reverse, and the edges do not just run between two sides."""
    n_first = np.searchsorted(matrix.indptr, min(matrix.nnz, _FIRST_EDGES))
    rows, columns = matrix[:n_first].nonzero()
    if len(rows) and matrix[columns, rows][rows != columns].any():
        return False  # which settles most graphs without a transpose
    edges = links(matrix, directed=True)
    has_middle_node = np.diff(edges.indptr)[edges.indices].any()
    return bool(has_middle_node) and not edges.astype(bool).multiply(edges.T).nnz


def both_ways(matrix: sp.csr_array) -> sp.csr_array:
    """Return the edges with their reverses, each at the larger of the two weights."""
    return matrix if _is_large_and_symmetric(matrix) else matrix.maximum(matrix.T)


def links(
    matrix: sp.csr_array, *, directed: bool = False, is_new: np.ndarray | None = None
) -> sp.csr_array:
    """Return the edges without self-loops, read both ways unless ``directed``.

    Nodes marked ``is_new`` attach one way: they see their neighbours, but the other
    nodes do not see them. So a new node moves no fitted one, and no other new node
    except through links among new nodes. The result may be the matrix itself.
    """
    matrix = matrix if directed else both_ways(matrix)
    if is_new is None and not matrix.diagonal().any():
        return matrix
    rows = entry_rows(matrix)
    keep = rows != matrix.indices
    if is_new is not None:
        keep &= is_new[rows] | ~is_new[matrix.indices]
    del rows
    kept = keep_entries(matrix, keep)
    if not matrix.data.flags.writeable and _has_equal_weights(matrix):
        return with_values(kept, matrix.data[: kept.nnz])  # they need no copy
    return kept


def _has_equal_weights(matrix: sp.csr_array) -> bool:
    """Of a small matrix this is not worth knowing."""
    return matrix.nnz >= _LARGE and matrix.data.min() == matrix.data.max()


def _is_large_and_symmetric(matrix: sp.csr_array) -> bool:
    """Compare ``x' A y`` with ``y' A x`` in wrapping integers, far faster than a transpose."""
    if matrix.nnz < _LARGE or matrix.dtype != np.float32:
        return False
    probes = np.random.default_rng(0).integers(2**64, size=(2, matrix.shape[0]), dtype=np.uint64)
    sums = np.zeros(2, np.uint64)
    for rows, block in row_blocks(matrix):
        bits = with_values(block, block.data.view(np.uint32).astype(np.uint64))
        sums += np.array([x[rows] @ (bits @ y) for x, y in (probes, probes[::-1])])
    return bool(sums[0] == sums[1])


def row_blocks(matrix: sp.csr_array) -> Iterator[tuple[slice, sp.csr_array]]:
    """Yield blocks of rows, so that what is computed for each entry stays small."""
    if matrix.shape[0] <= _BLOCK_ROWS:
        yield slice(None), matrix
        return
    for start in range(0, matrix.shape[0], _BLOCK_ROWS):
        bounds = matrix.indptr[start : start + _BLOCK_ROWS + 1]
        entries = slice(bounds[0], bounds[-1])
        parts = matrix.data[entries], matrix.indices[entries], bounds - bounds[0]
        yield (
            slice(start, start + _BLOCK_ROWS),
            sp.csr_array(parts, (len(bounds) - 1, matrix.shape[1])),
        )


def row_sums(matrix: sp.csr_array) -> np.ndarray:
    """Return the sum of each row, in double precision."""
    if _has_equal_weights(matrix):
        return np.diff(matrix.indptr) * float(matrix.data[0])
    sums = np.zeros(matrix.shape[0])
    for rows, block in row_blocks(matrix):
        filled = block.indptr[1:] > block.indptr[:-1]
        sums[rows][filled] = np.add.reduceat(block.data, block.indptr[:-1][filled], dtype=float)
    return sums
