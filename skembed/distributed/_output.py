"""Write vectors with their ids, a band at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from skembed._numeric.tables import Table
from skembed._results import distinct
from skembed.distributed._tiles import Folder
from skembed.distributed._workers import DaskWorkers
from skembed.graph import Context


def id_columns(context: Context) -> pa.Table:
    """Return the ids as a column "id", or pairs as "type" and "id". Mixed kinds become text."""
    ids = context.schema.index
    columns = {"id": ids}
    if context.has_typed_ids:
        columns = {"type": pd.Index(context.node_types), "id": pd.Index([id_ for _, id_ in ids])}
    return pa.table({name: c.map(str) if c.dtype == object else c for name, c in columns.items()})


def write_parquet(
    path: Path, vectors: Table, names: list[str], ids: pa.Table, on: DaskWorkers
) -> None:
    path.mkdir()
    names = distinct(ids.column_names + names)[ids.num_columns :]
    folder = Folder(on.folder)
    for band, rows in enumerate(on.slices()):
        pq.write_table(ids[rows], folder.path / f"{band}.parquet")
    on.for_each(partial(_write_part, path, vectors, folder, names), list(enumerate(on.slices())))


def _write_part(
    path: Path, vectors: Table, ids: Folder, names: list[str], at: tuple[int, slice]
) -> None:
    band, rows = at
    table = pq.read_table(ids.path / f"{band}.parquet")
    for name, column in zip(names, _finite(vectors[rows]).T.contiguous().numpy(), strict=True):
        table = table.append_column(name, pa.array(column))
    # A task that died is run again, and writes over what it left.
    pq.write_table(table, path / f"part-{band:05}.parquet", use_dictionary=False)


def write_zarr(
    path: Path, vectors: Table, names: list[str], ids: pa.Table, on: DaskWorkers
) -> None:
    import zarr

    group, height = zarr.open_group(path, mode="w"), on.bands[1]
    for name, column in zip(ids.column_names, ids.columns, strict=True):
        values = column.to_numpy()
        kind = str if values.dtype == object else values.dtype
        group.create_array(name, shape=values.shape, chunks=(height,), dtype=kind)[:] = values
    shape, chunks = vectors.shape, (height, vectors.shape[1])
    target = group.create_array("embedding", shape=shape, chunks=chunks, dtype="float32")
    on.store(on.by_bands(_finite, [vectors]), target)


def _finite(vectors: Tensor) -> Tensor:
    if not torch.isfinite(vectors).all():
        raise FloatingPointError("Training diverged. Lower learning_rate.")
    return vectors


WRITERS: dict[str, Callable[..., None]] = {".parquet": write_parquet, ".zarr": write_zarr}
