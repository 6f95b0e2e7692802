"""The attribute matrix, which is held dense if most entries are filled, and otherwise sparse."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed.graph._columns import Columns
from skembed.graph._validation import NameOf, as_csr, as_real_matrix

#: Either form. Both can be indexed by rows and columns.
Attributes = Any
_BLOCK_ENTRIES = 2**18


def as_attributes(matrix: Any, *, copy: bool = True) -> Attributes:
    """Return float32 attributes in the form that suits them."""
    if sp.issparse(matrix):
        matrix = as_csr(matrix, "attributes") if copy else matrix
        return matrix.toarray() if is_mostly_filled(matrix.nnz, matrix.shape) else matrix
    matrix = as_real_matrix(matrix, "attributes")
    if not is_mostly_filled(n_filled(matrix), matrix.shape):
        return as_csr(matrix, "attributes")
    with np.errstate(over="ignore"):  # what overflows is reported as infinite, by name
        return matrix.astype(np.float32, order="C", copy=copy)


def as_sparse(attributes: Attributes) -> sp.csr_array:
    return attributes if sp.issparse(attributes) else as_csr(attributes, "attributes")


def as_dense(attributes: Attributes) -> np.ndarray:
    return attributes.toarray() if sp.issparse(attributes) else attributes


def side_by_side(blocks: Sequence[Attributes], is_sparse: bool) -> Attributes:
    """Return blocks of columns as one matrix. A single block is not copied."""
    blocks = [block for block in blocks if block.shape[1]] or blocks[:1]
    blocks = list(map(as_sparse if is_sparse else as_dense, blocks))
    if len(blocks) == 1:
        return blocks[0]
    return sp.hstack(blocks, format="csr") if is_sparse else np.hstack(blocks)


def from_blocks(blocks: Sequence[Attributes], n_rows: int) -> Attributes:
    """Return blocks of columns, in either form, as float32 attributes in the form that suits."""
    stops = np.cumsum([0, *(block.shape[1] for block in blocks)])
    if not is_mostly_filled(sum(map(n_filled, blocks)), (n_rows, stops[-1])):
        return as_attributes(sp.hstack([sp.csc_array((n_rows, 0)), *map(sp.csc_array, blocks)]))
    by_column = np.empty((n_rows, stops[-1]), np.float32, order="F")
    with np.errstate(over="ignore"):  # what overflows is reported as infinite, by name
        for block, start, stop in zip(blocks, stops, stops[1:], strict=False):
            by_column[:, start:stop] = as_dense(block)
    return np.ascontiguousarray(by_column)


def indicators(codes: np.ndarray, width: int) -> sp.csr_array:
    """Return a one-hot row for each code, and an empty one for -1."""
    is_filled = codes >= 0
    parts = np.ones(is_filled.sum(), np.float32), codes[is_filled], np.append(0, is_filled.cumsum())
    return sp.csr_array(parts, shape=(len(codes), width))


def is_mostly_filled(count: int, shape: tuple[int, ...]) -> bool:
    return 2 * count > shape[0] * shape[1]


def n_filled(attributes: Attributes) -> int:
    """Return the number of entries that are not zero."""
    if sp.issparse(attributes):
        return attributes.nnz
    return sum(int(np.count_nonzero(block != 0)) for block in dense_blocks(attributes))


def filled_by_column(attributes: Attributes) -> np.ndarray:
    if sp.issparse(attributes):
        return np.bincount(attributes.indices, minlength=attributes.shape[1])
    return np.sum([(block != 0).sum(axis=0) for block in dense_blocks(attributes)], axis=0)


def check_attributes(attributes: Attributes, columns: Columns | None, owner: NameOf) -> None:
    """Require that no value is infinite. ``owner`` words a row, as in "node 'ann'"."""
    blocks = [attributes.data] if sp.issparse(attributes) else dense_blocks(attributes)
    if any(np.isinf(block).any() for block in blocks):
        row, column = (int(places[0]) for places in (abs(attributes) == np.inf).nonzero())
        raise ValueError(
            f"The attribute of {owner(row)} in column "
            f"{column if columns is None else columns.names[column]!r} is infinite, or too large "
            "for float32. Use NaN for a missing value."
        )


def dense_blocks(dense: np.ndarray) -> Iterator[np.ndarray]:
    step = max(_BLOCK_ENTRIES // max(dense.shape[1], 1), 1)
    return (dense[start : start + step] for start in range(0, len(dense), step))
