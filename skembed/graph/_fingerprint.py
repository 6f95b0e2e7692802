"""A digest of a graph's content. Stored models know their graph by it, so it must not change."""

import hashlib
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import dense_blocks
from skembed.graph._columns import Columns
from skembed.graph._encoded import EncodedTable
from skembed.graph._events import Events
from skembed.graph._validation import plain


def fingerprint(
    adjacency: sp.csr_array | None,
    layers: dict[Hashable, sp.csr_array],
    nodes: EncodedTable,
    node_types: np.ndarray | None,
    node_ids: pd.Index | None,
    events: Events | None,
    edge_columns: Columns,
) -> bytes:
    meanings = None
    if nodes.columns is not None:
        meanings = tuple(c[: 4 if c.origin else 2] for c in nodes.columns.flat())
    digest = hashlib.sha256(repr((nodes.matrix.shape, list(layers), meanings)).encode())
    parts = (adjacency, nodes.matrix, node_types, _hash_ids(node_ids), *layers.values())
    if events is not None:
        digest.update(repr((events.layer_names, events.zone, edge_columns.flat())).encode())
        parts += events.parts()
    digest.update(bytes(part is None for part in parts))
    for array in arrays_of(*parts):
        described: Any = [(array.dtype, array.shape, [array])]
        for kind, shape, pieces in _as_if_sparse(array) if array is nodes.matrix else described:
            digest.update(f"{kind}{shape}".encode())
            for piece in pieces:
                digest.update(np.ascontiguousarray(piece).view(np.uint8).data)
    return digest.digest()


def arrays_of(*parts: Any) -> list[np.ndarray]:
    nested = ([p.data, p.indices, p.indptr] if sp.issparse(p) else [p] for p in parts)
    return [array for arrays in nested for array in arrays if array is not None]


def _hash_ids(ids: pd.Index | None) -> np.ndarray | None:
    if ids is None:
        return None
    if ids.inferred_type not in ("string", "integer"):
        ids = pd.Index([repr(plain(node)) for node in ids])  # tells 7 from "7"
    return pd.util.hash_pandas_object(ids, categorize=False).to_numpy()


def _as_if_sparse(dense: np.ndarray) -> Iterator[tuple[np.dtype, tuple[int], Iterator[np.ndarray]]]:
    """Yield the type, shape and pieces of each array that the sparse form would have."""
    blocks, width = list(dense_blocks(dense)), dense.shape[1]
    counts = [_row_counts(block) for block in blocks]
    ends = np.cumsum(np.concatenate([[0], *counts]))
    index_type = np.dtype(np.int32 if max(ends[-1], *dense.shape) < 2**31 else np.int64)
    columns = np.tile(np.arange(width, dtype=index_type), (len(blocks[0]), 1))

    def filled(of_columns: bool) -> Iterator[np.ndarray]:
        for block, count in zip(blocks, counts, strict=True):
            values = columns[: len(block)] if of_columns else block
            yield values if count.min() == width else values[block != 0]

    yield dense.dtype, (int(ends[-1]),), filled(False)
    yield index_type, (int(ends[-1]),), filled(True)
    yield index_type, (len(ends),), iter([ends.astype(index_type)])


def _row_counts(block: np.ndarray) -> np.ndarray:
    is_filled = block != 0
    return np.full(len(block), block.shape[1]) if is_filled.all() else is_filled.sum(axis=1)
