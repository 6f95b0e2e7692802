"""The attribute matrix, which is held dense if most entries are filled, and otherwise sparse."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed.graph._validation import as_csr, as_numbers

#: Either form. Both can be indexed by rows and columns.
Attributes = Any
_BLOCK_ENTRIES = 2**18


def as_attributes(matrix: Any, *, copy: bool = True) -> Attributes:
    """Return float32 attributes in the form that suits them."""
    if sp.issparse(matrix):
        matrix = as_csr(matrix, "attributes") if copy else matrix
        return matrix.toarray() if is_mostly_filled(matrix.nnz, matrix.shape) else matrix
    matrix = as_numbers(matrix, "attributes")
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


def is_mostly_filled(count: int, shape: tuple[int, ...]) -> bool:
    return 2 * count > shape[0] * shape[1]


def n_filled(attributes: Attributes) -> int:
    """Return the number of entries that are not zero."""
    if sp.issparse(attributes):
        return attributes.nnz
    return sum(int(np.count_nonzero(block != 0)) for block in _blocks(attributes))


def filled_by_column(attributes: Attributes) -> np.ndarray:
    if sp.issparse(attributes):
        return np.bincount(attributes.indices, minlength=attributes.shape[1])
    return np.sum([(block != 0).sum(axis=0) for block in _blocks(attributes)], axis=0)


def check_attributes(attributes: Attributes, node_name: Any, column_name: Any) -> None:
    """Require that no value is infinite."""
    blocks = [attributes.data] if sp.issparse(attributes) else _blocks(attributes)
    if any(np.isinf(block).any() for block in blocks):
        nodes, columns = (abs(attributes) == np.inf).nonzero()
        raise ValueError(
            f"The attribute of node {node_name(nodes[0])!r} in column "
            f"{column_name(int(columns[0]))!r} is infinite, or too large for float32. "
            "Use NaN for a missing value."
        )


def sparse_arrays(dense: np.ndarray) -> Iterator[tuple[np.dtype, int, Iterator[np.ndarray]]]:
    """Yield the type, length and pieces of each array that the sparse form would have."""
    blocks, width = list(_blocks(dense)), dense.shape[1]
    counts = [_row_counts(block) for block in blocks]
    ends = np.cumsum(np.concatenate([[0], *counts]))
    index_type = np.dtype(np.int32 if max(ends[-1], *dense.shape) < 2**31 else np.int64)
    columns = np.tile(np.arange(width, dtype=index_type), (len(blocks[0]), 1))

    def filled(of_columns: bool) -> Iterator[np.ndarray]:
        for block, count in zip(blocks, counts, strict=True):
            values = columns[: len(block)] if of_columns else block
            yield values if count.min() == width else values[block != 0]

    yield dense.dtype, int(ends[-1]), filled(False)
    yield index_type, int(ends[-1]), filled(True)
    yield index_type, len(ends), iter([ends.astype(index_type)])


def _row_counts(block: np.ndarray) -> np.ndarray:
    is_filled = block != 0
    return np.full(len(block), block.shape[1]) if is_filled.all() else is_filled.sum(axis=1)


def _blocks(dense: np.ndarray) -> Iterator[np.ndarray]:
    step = max(_BLOCK_ENTRIES // max(dense.shape[1], 1), 1)
    return (dense[start : start + step] for start in range(0, len(dense), step))
