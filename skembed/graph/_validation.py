"""Turn what users pass to ``Graph`` into checked, canonical copies."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

NameOf = Callable[[int], Any]


def as_csr(matrix: Any, what: str) -> sp.csr_array:
    """Return a float32 copy with sorted indices and neither duplicates nor stored zeros."""
    matrix = as_real_matrix(matrix, what)
    with np.errstate(over="ignore"):  # what overflows is reported as infinite, by name
        if sp.issparse(matrix):
            result = sp.csr_array(matrix.astype(np.float32))
            result.check_format(full_check=True)
            result.sum_duplicates()
            result.eliminate_zeros()
        else:
            result = _compress(matrix.astype(np.float32, copy=False))
    index_type = np.int32 if max(result.nnz, *result.shape) < 2**31 else np.int64
    result.indices = result.indices.astype(index_type, copy=False)
    result.indptr = result.indptr.astype(index_type, copy=False)
    return result


def as_real_matrix(matrix: Any, what: str) -> Any:
    """Return a sparse matrix or an array, with two dimensions of real numbers."""
    if not sp.issparse(matrix):
        matrix = _as_array(matrix, what)
    if matrix.ndim != 2:
        raise ValueError(f"{what} must have two dimensions. Got shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{what} must hold real numbers. Got dtype {matrix.dtype}.")
    return matrix


def _as_array(matrix: Any, what: str) -> np.ndarray:
    try:
        array = np.ma.filled(matrix.astype(float), np.nan) if np.ma.isMA(matrix) else matrix
        array = np.asarray(array)
        return array.astype(float) if array.dtype.kind in "OU" else array
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{what} must be a matrix of numbers ({error}). For tables, use Graph.from_edges."
        ) from error


def _compress(dense: np.ndarray) -> sp.csr_array:
    # SciPy's own conversion goes through 64-bit coordinates, at three times the memory.
    stored = dense != 0
    index_type = np.int32 if dense.size < 2**31 else np.int64
    indptr = np.concatenate([[0], np.cumsum(stored.sum(axis=1))]).astype(index_type)
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=index_type), dense.shape)
    return sp.csr_array((dense[stored], columns[stored], indptr), shape=dense.shape)


def check_edges(matrix: sp.csr_array, what: str, n_nodes: int, node_name: NameOf) -> None:
    """Require a square matrix of finite, non-negative weights."""
    if matrix.shape != (n_nodes, n_nodes):
        raise ValueError(
            f"{what} must be square, with a row for each of the {n_nodes} nodes. "
            f"Got shape {matrix.shape}."
        )
    check_weights(matrix.data, lambda entry: map(node_name, _locate(matrix, entry)), what)


def check_weights(weights: np.ndarray, ends: Callable[[int], Iterable[Any]], what: str) -> None:
    """Require finite, non-negative weights; ``ends`` names the nodes of an edge."""
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        entry = int(valid.argmin())
        source, target = ends(entry)
        raise ValueError(
            f"The edge ({source!r}, {target!r}) in {what} has weight {weights[entry]}. "
            "Weights must be finite and not negative. Signed values can be edge_attributes."
        )


def _locate(matrix: sp.csr_array, entry: int) -> tuple[int, int]:
    return int(np.searchsorted(matrix.indptr, entry, side="right")) - 1, int(matrix.indices[entry])


def as_node_types(values: Any) -> np.ndarray:
    """Return a type for each node, as text."""
    types = np.asarray(values)
    if pd.isna(types).any():
        raise ValueError(f"node_types is missing in row {pd.isna(types).argmax()}.")
    return types.astype(str)


def plain(value: Any) -> Any:
    """Return a NumPy scalar as the Python value, which prints better."""
    return value.item() if isinstance(value, np.generic) else value


def select_rows(key: Any, n_rows: int) -> np.ndarray:
    """Return the rows that an index, slice or mask selects, as ``X[key]`` or ``X[key, ...]``."""
    if isinstance(key, tuple):
        if len(key) != 2 or not (key[1] is ... or np.array_equal(key[1], slice(None))):  # type: ignore[arg-type]
            raise IndexError("Only rows can be selected, as in X[rows].")
        key = key[0]
    if isinstance(key, slice):
        return np.arange(*key.indices(n_rows))
    rows = np.atleast_1d(key)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise IndexError(
            f"Select rows by positions, a slice or a mask of length {n_rows}. "
            "To select nodes by id, use graph.select(ids)."
        )
    rows = rows.astype(np.intp)
    outside = (rows < -n_rows) | (rows >= n_rows)
    if outside.any():
        raise IndexError(f"Position {rows[outside][0]} is out of range for {n_rows} rows.")
    return np.where(rows < 0, rows + n_rows, rows)
