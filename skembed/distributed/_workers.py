"""Map functions over tiled tables with ``dask.array``, by bands of rows or strips of columns."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed._engine.devices import torch_scope
from skembed._numeric.tables import CHUNK_ROWS, Table, collect_rows, map_rows
from skembed.distributed._tiles import Folder, TensorTiles, Tiles

# Bands are whole chunks, so that every sum rounds as in a local fit.
_BAND_ROWS, _MOST_BANDS = 8 * CHUNK_ROWS, 512
# A task that propagates holds up to four strips.
_STRIP_BYTES, _STRIP_WIDTHS = 2**27, (64, 32, 16, 8, 4)


class DaskWorkers:
    """Every result is written to the shared folder, so a worker that dies costs only its task."""

    def __init__(self, scheduler: Any, folder: Path, n_nodes: int) -> None:
        self._scheduler, self.folder = scheduler, folder
        height = _BAND_ROWS * -(-n_nodes // (_BAND_ROWS * _MOST_BANDS))
        self.bands = (*range(0, n_nodes, height), n_nodes)
        fitting = (width for width in _STRIP_WIDTHS if 4 * width * n_nodes <= _STRIP_BYTES)
        self.strip_width = next(fitting, _STRIP_WIDTHS[-1])
        self._matrices: dict[int, Callable[[], sp.csr_array]] = {}

    def new_table(self, width: int) -> TensorTiles:
        strips = (*range(0, width, self.strip_width), width)
        return TensorTiles(Folder(self.folder), self.bands, strips, workers=self)

    def new_attributes(self) -> Tiles:
        return Tiles(Folder(self.folder), self.bands, (0,), workers=self)

    def fill(self, width: int, rows_of: Callable[[slice], Any]) -> TensorTiles:
        """Write a table from this process, one band after another."""
        table = self.new_table(width)
        for rows in self.slices():
            table[rows, :] = np.asarray(rows_of(rows))
        return table

    def slices(self) -> list[slice]:
        return [slice(*bounds) for bounds in pairwise(self.bands)]

    def by_bands(self, function: Callable[..., Tensor], tables: Sequence[Table]) -> da.Array:
        """Return the function's rows, yet to be computed."""
        width = function(*(table[:1] for table in tables)).shape[1]
        task = partial(_map_band, function, self._reachable(tables))
        return _lazy(task, self.bands, (0, width))

    def map_rows(self, function: Callable[..., Tensor], tables: Sequence[Table]) -> TensorTiles:
        tables = self._reachable(tables)  # which must live until the tasks have run
        rows = self.by_bands(function, tables)
        return self.store(rows, self.new_table(rows.shape[1]))

    def collect_rows(self, function: Callable[..., Any], tables: Sequence[Table]) -> list[Any]:
        task = partial(_collect_band, function, self._reachable(tables))
        return list(chain.from_iterable(self.for_each(task, self.slices())))

    def map_columns(
        self, function: Callable[..., Tensor], table: Table, matrices: Sequence[sp.csr_array]
    ) -> TensorTiles:
        out = self.new_table(table.shape[1])
        task = partial(_map_strip, function, table, list(map(self._stored, matrices)))
        return self.store(_lazy(task, (0, len(table)), out.strips), out)

    def store(self, array: da.Array, target: Any) -> Any:
        da.store(array, target, lock=False, scheduler=self._scheduler)
        return target

    def for_each(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Sequence[Any]:
        return dask.compute(*map(dask.delayed(task), items), scheduler=self._scheduler)

    def _reachable(self, tables: Sequence[Table]) -> list[Table]:
        """Put the narrow tables that are here where the workers can read them."""
        return [
            self.fill(t.shape[1], t.__getitem__) if isinstance(t, Tensor) else t for t in tables
        ]

    def _stored(self, matrix: sp.csr_array) -> Callable[[], sp.csr_array]:
        if id(matrix) not in self._matrices:
            folder = Folder(self.folder)
            folder.write("matrix", matrix)
            self._matrices[id(matrix)] = partial(folder.read, "matrix", matrix.shape)
            weakref.finalize(matrix, self._matrices.pop, id(matrix))
        return self._matrices[id(matrix)]


def _lazy(task: Callable[..., np.ndarray], rows: Sequence[int], columns: Sequence[int]) -> da.Array:
    """Return the array whose blocks, between these bounds, the task makes from their slices."""

    def block(block_info: Any = None) -> np.ndarray:
        with torch_scope():
            return task(*(slice(*bounds) for bounds in block_info[None]["array-location"]))

    chunks = tuple(tuple(np.diff(bounds).tolist()) for bounds in (rows, columns))
    return da.map_blocks(block, chunks=chunks, meta=np.empty((0, 0), np.float32))


def _map_band(function: Any, tables: Sequence[Table], rows: slice, _: slice) -> np.ndarray:
    return map_rows(function, *(table[rows] for table in tables)).float().numpy()


def _collect_band(function: Any, tables: Sequence[Table], rows: slice) -> list[Any]:
    with torch_scope():
        return collect_rows(function, *(table[rows] for table in tables))


def _map_strip(function: Any, table: Table, matrices: Any, _: slice, columns: slice) -> np.ndarray:
    return function(table[:, columns][:], *(read() for read in matrices)).float().numpy()
