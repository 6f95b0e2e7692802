"""A graph whose edges are here, and whose attributes are where the workers can read them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

import skembed
from skembed._engine.steps.edges import Source
from skembed._numeric.dense import Sampler
from skembed._numeric.tables import Table
from skembed.distributed._workers import DaskWorkers
from skembed.graph import (
    Attributes,
    ColumnGroup,
    Columns,
    Context,
    EncodedTable,
    Graph,
    apart_by_type,
    as_graph,
    context_of,
    node_features,
    side_by_side,
)
from skembed.io import read_in_columns

_LEAST_STRIP = 8


@dataclass(frozen=True, kw_only=True)
class TiledSource(Source):
    """Every table that starts from this graph is on the workers."""

    workers: DaskWorkers
    tiles: Table

    @classmethod
    def of(
        cls, context: Context, columns: Iterable[EncodedTable] | None, workers: DaskWorkers
    ) -> "Source":
        """Write the attributes, which may come as separate ``columns``, and keep only the edges."""
        tiles, schema = workers.new_attributes(), context.schema
        groups: list[ColumnGroup] = []

        def noting_groups(table: EncodedTable) -> tuple[ColumnGroup, Attributes]:
            groups.extend((table.by_type(context.node_types).columns or Columns()).groups)
            return groups[-1], table.matrix

        read = apart_by_type(map(noting_groups, columns or ()), context)
        for strip in _strips([node_features(context)] if columns is None else read):
            tiles = tiles.with_strip(strip)
        if groups:
            found = Columns(tuple(groups))
            schema = replace(schema, columns=found, n_columns=found.width)
        none = sp.csr_array((context.n_nodes, 0), dtype=np.float32)
        bare = replace(context, attributes=none, schema=schema)
        edges = Source(bare.as_read, torch.device("cpu"))
        if context.schema.edge_columns.width:
            tiles = tiles.with_strip(edges.summaries())
        return cls(edges.context, edges.device, workers=workers, tiles=tiles)

    @property
    def attributes(self) -> Table:
        return self.tiles

    def noise(self, sampler: Sampler, width: int) -> Table:
        return self.workers.fill(width, lambda rows: sampler.noise(rows.stop - rows.start, width))

    def on_device(self, array: np.ndarray) -> Table:
        return self.workers.fill(array.shape[1], array.__getitem__)


def open_graph(
    graph: Any, options: dict[str, Any]
) -> tuple[Context, Iterable[EncodedTable] | None]:
    """Return a graph and, if it is in Parquet, its node columns, to be read one at a time."""
    is_path = isinstance(graph, str) or hasattr(graph, "__fspath__")
    if is_path and Path(graph).suffix.lower() in (".parquet", ".pq"):
        edges, columns = read_in_columns(graph, **options)
        return context_of(edges), columns
    if options:
        raise ValueError(f"{next(iter(options))}= applies only to a Parquet file of edges.")
    graph = skembed.load(graph, mmap_mode="r") if is_path else as_graph(graph)
    if not isinstance(graph, Graph):
        raise ValueError(f"The file must hold a graph. It holds a {type(graph).__name__}.")
    context = context_of(graph)
    if not np.array_equal(graph.indices, np.arange(context.n_nodes)):
        raise ValueError(
            "This embeds whole graphs. Pass the one behind the view, or its subgraph()."
        )
    return context, None


def _strips(blocks: Iterable[Attributes]) -> Iterator[Attributes]:
    """Join narrow blocks, so that a row is in few files."""
    waiting: list[Attributes] = []
    for block in filter(lambda block: block.shape[1], blocks):
        waiting.append(block)
        if sum(part.shape[1] for part in waiting) >= _LEAST_STRIP:
            yield side_by_side(waiting, any(map(sp.issparse, waiting)))
            waiting = []
    if waiting:
        yield side_by_side(waiting, any(map(sp.issparse, waiting)))
