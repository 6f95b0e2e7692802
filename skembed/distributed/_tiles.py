"""Tables in a folder that every process can reach, cut so that rows and columns both read fast."""

import os
import secrets
import shutil
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch

from skembed.graph import Attributes, as_sparse, side_by_side

_SPARSE_PARTS = ("data", "indices", "indptr")


class Folder:
    """A new folder, which goes when its maker lets go. Copies elsewhere only refer to it."""

    def __init__(self, parent: Path) -> None:
        self.path = parent / secrets.token_hex(8)
        self.path.mkdir()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def write(self, name: str, block: np.ndarray | sp.csr_array) -> None:
        """Store a block whole or not at all, since a task may die, or run twice."""
        arrays = {name: block}
        if sp.issparse(block):
            arrays = {f"{name}-{part}": getattr(block, part) for part in _SPARSE_PARTS}
        for stem, array in arrays.items():
            draft = self.path / f"draft-{secrets.token_hex(8)}.npy"
            np.save(draft, array, allow_pickle=False)
            os.replace(draft, self.path / f"{stem}.npy")

    def read(self, name: str, sparse_shape: tuple[int, int] | None = None) -> Any:
        """Map a block, which is dense unless it is given a shape."""
        if sparse_shape is None:
            return np.asarray(np.load(self.path / f"{name}.npy", mmap_mode="r"))
        parts = tuple(self.read(f"{name}-{part}") for part in _SPARSE_PARTS)
        return sp.csr_array(parts, shape=sparse_shape)


@dataclass(frozen=True, eq=False)
class Tiles:
    """A file for each band of rows and strip of columns. ``tiles[rows]`` reads those rows."""

    folder: Folder
    bands: tuple[int, ...]
    strips: tuple[int, ...]
    #: The strips that are sparse.
    sparse: frozenset[int] = frozenset()
    #: Of a view, the columns that it shows.
    columns: range | None = None
    workers: Any = field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bands[-1], len(self._shown)

    def __len__(self) -> int:
        return self.bands[-1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"workers": None}

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            return self._read(key)
        columns: slice = key[1]
        view = replace(self, columns=self._shown[columns])
        return view if isinstance(key[0], slice) and key[0] == slice(None) else view._read(key[0])

    def __setitem__(self, key: tuple[slice, slice], block: Attributes) -> None:
        """Write the tiles that a block covers, which it must do exactly."""
        top, left = (part.start or 0 for part in key)
        for band, rows in _overlaps(self.bands, range(top, top + block.shape[0])):
            for strip, columns in _overlaps(self.strips, range(left, left + block.shape[1])):
                tile = block[rows.start - top : rows.stop - top]
                tile = tile[:, columns.start - left : columns.stop - left]
                self.folder.write(
                    f"{band}-{strip}", as_sparse(tile) if strip in self.sparse else tile
                )

    def with_strip(self, block: Attributes) -> Self:
        """Return the table with more columns, which this writes."""
        left, number = self.strips[-1], len(self.strips) - 1
        sparse = self.sparse | ({number} if sp.issparse(block) else set())
        wider = replace(self, strips=(*self.strips, left + block.shape[1]), sparse=sparse)
        wider[:, left:] = block
        return wider

    @property
    def _shown(self) -> range:
        return range(self.strips[-1]) if self.columns is None else self.columns

    def _read(self, rows: Any) -> Any:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        order = None if (rows[1:] >= rows[:-1]).all() else np.argsort(rows, kind="stable")
        rising = rows if order is None else rows[order]
        parts = np.split(rising, rising.searchsorted(self.bands[1:-1]))
        filled = [(band, part) for band, part in enumerate(parts) if len(part)] or [(0, rising)]
        blocks = (self._read_band(band, part - self.bands[band]) for band, part in filled)
        if self.sparse:
            found = sp.vstack(list(blocks), format="csr")
        else:  # filled in place, as a strip of all rows is large
            found, start = np.empty((len(rows), self.shape[1]), np.float32), 0
            for block in blocks:
                found[start : (start := start + len(block))] = block
        return found if order is None else found[np.argsort(order)]

    def _read_band(self, band: int, rows: np.ndarray) -> Attributes:
        height, blocks = self.bands[band + 1] - self.bands[band], []
        is_run = len(rows) and np.array_equal(rows, np.arange(rows[0], rows[0] + len(rows)))
        for strip, columns in _overlaps(self.strips, self._shown):
            left, right = self.strips[strip : strip + 2]
            shape = (height, right - left) if strip in self.sparse else None
            tile = self.folder.read(f"{band}-{strip}", shape)
            tile = tile[rows[0] : rows[-1] + 1] if is_run else tile[rows]
            blocks.append(tile[:, columns.start - left : columns.stop - left])
        return side_by_side([np.empty((len(rows), 0), np.float32), *blocks], bool(self.sparse))


class TensorTiles(Tiles):
    """Dense tiles that read as tensors."""

    device = torch.device("cpu")

    def _read(self, rows: Any) -> torch.Tensor:
        return torch.from_numpy(super()._read(rows))


def _overlaps(bounds: tuple[int, ...], wanted: range) -> Iterator[tuple[int, range]]:
    for number, (start, stop) in enumerate(pairwise(bounds)):
        if shared := range(max(start, wanted.start), min(stop, wanted.stop)):
            yield number, shared
