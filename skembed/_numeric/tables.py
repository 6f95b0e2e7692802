"""Work on tables with a row for each node, whether they are here or on a cluster.

Steps reach a whole table only through these functions. ``table[rows]`` is a tensor either
way, and ``table[:, a:b]`` a table. On a cluster the functions are sent to the workers, so
they must not hold on to anything large.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._numeric.dense import view_as_tensor
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.memory import empty, release_rows
from skembed._numeric.propagation import SparseOperator, power

#: A tensor, or anything else with ``shape`` whose rows can be selected.
Table = Any
CHUNK_ROWS = 8192
#: Up to so many columns are propagated at once. A wider large table goes in narrower blocks.
_WIDEST_BLOCK = 96
_FEW_ROWS = 2**17


class Workers(Protocol):
    """Where a table is, if it has an attribute ``workers``."""

    def map_rows(self, function: Callable[..., Tensor], tables: Sequence[Table]) -> Table: ...

    def collect_rows(self, function: Callable[..., Any], tables: Sequence[Table]) -> list[Any]: ...

    def map_columns(
        self, function: Callable[..., Tensor], table: Table, matrices: Sequence[sp.csr_array]
    ) -> Table: ...


def map_rows(function: Callable[..., Tensor], *tables: Table, spare: Sequence[Table] = ()) -> Table:
    """Apply a function to one block of rows after another. The ``spare`` tables are used up."""
    if workers := _workers(tables):
        return workers.map_rows(function, tables)
    n_rows = tables[0].shape[0]
    if n_rows <= CHUNK_ROWS:
        return function(*tables)
    spare, out = [table for table in spare if isinstance(table, Tensor)], None
    for rows in _chunks(n_rows):
        block = function(*(table[rows] for table in tables))
        if out is None:
            shape = (n_rows, *block.shape[1:])
            out = next((t for t in spare if (t.shape, t.dtype) == (shape, block.dtype)), None)
            out = empty(block, *shape, dtype=block.dtype) if out is None else out
        out[rows] = block
        for table in spare:
            if table is not out:
                release_rows(table, rows)
    return out


def collect_rows(function: Callable[..., Any], *tables: Table) -> list[Any]:
    """Return the function's result for each block of rows, which should be small."""
    if workers := _workers(tables):
        return workers.collect_rows(function, tables)
    return [function(*(table[rows] for table in tables)) for rows in _chunks(tables[0].shape[0])]


def sum_rows(function: Callable[..., Tensor], *tables: Table) -> Tensor:
    """Return the sum of the function's results for the blocks of rows."""
    parts = collect_rows(function, *tables)
    return sum((part.double() for part in parts[1:]), parts[0].double()).float()


def map_columns(
    function: Callable[..., Tensor], table: Table, *matrices: sp.csr_array, is_spare: bool = False
) -> Table:
    """Apply a function of some columns and the matrices, which gives as many columns."""
    if workers := _workers([table]):
        return workers.map_columns(function, table, matrices)
    if table.shape[1] <= _WIDEST_BLOCK or len(table) < _FEW_ROWS:
        return function(table, *matrices)
    out = table if is_spare else empty(table, *table.shape)
    width = 2 * _WIDEST_BLOCK // 3
    for columns, into in zip(table.split(width, dim=1), out.split(width, dim=1), strict=True):
        into.copy_(function(columns, *matrices))
    return out


def hops(table: Table, step: sp.csr_array, n_hops: int = 1, kept: KeptRows = NOTHING_KEPT) -> Table:
    """Return ``step^n_hops @ table``."""
    if kept is not NOTHING_KEPT:  # rows are kept with all their columns
        return power(table, step, n_hops, kept)
    return map_columns(partial(power, n_hops=n_hops), table, step)


def product(matrix: sp.csr_array, table: Table) -> Tensor:
    """Return ``matrix @ table`` for a matrix of few rows."""
    if isinstance(table, Tensor):
        return SparseOperator(matrix, table.device) @ table
    parts = []
    for rows in _chunks(matrix.shape[0]):
        block = matrix[rows]
        read, columns = np.unique(block.indices, return_inverse=True)
        block = sp.csr_array((block.data, columns, block.indptr), (block.shape[0], len(read)))
        parts.append(product(block, table[read]))
    return torch.vstack(parts)


def gram(table: Table) -> Tensor:
    return sum_rows(lambda rows: rows.T @ rows, table)


def column_means(table: Table) -> Tensor:
    return sum_rows(lambda rows: rows.sum(dim=0), table) / table.shape[0]


def mean_square(table: Table) -> Tensor:
    """Return the mean squared length of the rows."""
    return sum_rows(lambda rows: rows.square().sum(), table) / table.shape[0]


def table_on_device(array: Any, device: torch.device) -> Table:
    """Return a fitted table for reading, without a copy where that is possible."""
    if not isinstance(array, np.ndarray):
        return array
    return view_as_tensor(np.ascontiguousarray(array)).to(device, torch.float32)


def _workers(tables: Sequence[Table]) -> Workers | None:
    return next(filter(None, (getattr(table, "workers", None) for table in tables)), None)


def _chunks(n_rows: int) -> list[slice]:
    return [slice(start, start + CHUNK_ROWS) for start in range(0, max(n_rows, 1), CHUNK_ROWS)]
