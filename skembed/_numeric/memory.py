"""Large tables, in memory that can be given back a part at a time."""

import math
import mmap
import os
import weakref
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

_LARGE = 2**21  # in floats
_HUGE_PAGE = 2**21
_SHARED_BYTES = 2**28
_MAPS: weakref.WeakValueDictionary[int, mmap.mmap] = weakref.WeakValueDictionary()


def empty(rows: Tensor, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return a new tensor on the device of the rows."""
    size = math.prod(shape)
    if rows.device.type != "cpu" or size < _LARGE or not hasattr(mmap, "MADV_HUGEPAGE"):
        return torch.empty(shape, dtype=dtype, device=rows.device)
    n_bytes = dtype.itemsize * size
    memory = mmap.mmap(-1, n_bytes + -n_bytes % _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # huge pages make first writes and random reads up to twice as fast
        memory.madvise(mmap.MADV_HUGEPAGE)
    table = torch.frombuffer(memory, dtype=dtype, count=size).view(shape)
    _MAPS[table.data_ptr()] = memory
    return table


def release_rows(table: Tensor, rows: slice) -> None:
    """Give back the memory of a table's rows up to these, of which the earlier ones are gone."""
    if (memory := _MAPS.get(table.data_ptr())) is not None and table.is_contiguous():
        bounds = (table[0].nbytes * min(row, len(table)) for row in (rows.start, rows.stop))
        start, stop = (bound - bound % _HUGE_PAGE for bound in bounds)
        if stop > start:
            memory.madvise(mmap.MADV_DONTNEED, start, stop - start)


def copy_on_write(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two independent arrays of these float32 rows, which are used up.

    Large ones share their memory, until one of them is written to.
    """
    if vectors.nbytes < _SHARED_BYTES or not hasattr(os, "memfd_create"):
        return vectors, vectors.copy()
    table, step = torch.from_numpy(vectors), 1 + 4 * _HUGE_PAGE // vectors[0].nbytes
    with open(os.memfd_create("skembed"), "r+b") as file:
        for start in range(0, len(vectors), step):
            file.write(vectors[start : start + step].data)
            release_rows(table, slice(start, start + step))
        file.flush()
        maps = [mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) for _ in range(2)]
    first, second = (torch.frombuffer(m, dtype=torch.float32).view(table.shape) for m in maps)
    return first.numpy(), second.numpy()
