"""Conversions from and to networkx."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import as_dense, as_sparse
from skembed.graph._columns import COUNTED
from skembed.graph._context import Context
from skembed.graph._frames import as_frame
from skembed.graph._tables import Names, as_names, context_from_tables

#: The columns of `networkx_tables` that hold ids. Fields have text for names.
SOURCE, TARGET, NODE_ID = 0, 1, 0


def is_networkx(value: Any) -> bool:
    return hasattr(value, "is_multigraph") and hasattr(value, "adj")


def networkx_tables(
    graph: Any, directed: bool | None, weight: Any, fields: Collection[Hashable] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """Return the edges and the nodes with some or all of their fields, and the direction.

    If any edge has the field ``weight``, those without it weigh 1.
    """

    def table(records: list[dict[Any, Any]], defaults: dict[Any, Any]) -> pd.DataFrame:
        names = dict.fromkeys(name for record in (defaults, *records) for name in record)
        kept = (name for name in names if fields is None or name in fields)
        cells = {str(n): [record.get(n, defaults.get(n)) for record in records] for n in kept}
        return as_frame(cells) if cells else pd.DataFrame(index=range(len(records)))

    rows = list(graph.edges.data())
    if directed and not graph.is_directed():
        rows += [(target, source, data) for source, target, data in rows if source != target]
    unit = {weight: 1} if any(weight in row[2] for row in rows) else {}
    edges = table([row[2] for row in rows], unit | graph.graph.get("edge_default", {}))
    nodes = table([data for _, data in graph.nodes.data()], graph.graph.get("node_default", {}))
    for end in SOURCE, TARGET:
        edges.insert(end, end, pd.Series([row[end] for row in rows], dtype=object))
    nodes.insert(0, NODE_ID, pd.Series(list(graph), dtype=object))
    return edges, nodes, graph.is_directed() if directed is None else directed


def context_from_networkx(
    graph: Any, attributes: Names, weight: Any, layer: Any, node_type: Any, directed: bool | None
) -> Context:
    """See ``Graph.from_networkx``."""
    names = as_names(attributes, "attributes")
    fields = {"weight": weight, "layer": layer, "node_type": node_type}
    edges, nodes, directed = networkx_tables(graph, directed, weight, {*names, *fields.values()})
    for name in map(str, names):
        if name not in nodes:
            raise ValueError(f"No node has the field {name!r}.")
        cells = nodes[name].dropna()
        if all(np.ndim(cell) and np.asarray(cell).dtype.kind in "biuf" for cell in cells):
            nodes[name] = cells.map(
                lambda cell: np.asarray(cell, float)
            )  # whole numbers are not tags
    roles: Any = {role: str(name) for role, name in fields.items() if name is not None}
    if str(weight) not in edges:
        roles.pop("weight", None)
    if layer is not None:
        edges[str(layer)] = cells = edges.get(str(layer), pd.Series(None, edges.index, object))
        if cells.hasnans:
            edge = tuple(edges.iloc[cells.isna().argmax(), :2])
            raise ValueError(f"The edge {edge!r} has no field {layer!r}.")
    roles |= {"source": SOURCE, "target": TARGET, "node_id": NODE_ID}
    return context_from_tables(
        edges, nodes, directed=directed, attributes=list(map(str, names)), **roles
    )


def context_to_networkx(context: Context) -> Any:
    """Return a networkx graph; see ``Graph.to_networkx``."""
    import networkx as nx

    layers, said = context.named_layers(), context.schema.directed
    directed = any(said.get(n, bool((matrix != matrix.T).nnz)) for n, matrix in layers.items())
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if context.layers else (nx.Graph, nx.DiGraph)
    graph = kinds[directed]()
    ids = context.schema.index.tolist()
    graph.add_nodes_from(zip(ids, _node_fields(context), strict=True))
    for name, matrix in layers.items():
        entries = (matrix if directed else sp.triu(matrix)).tocoo()
        edges = zip(entries.row, entries.col, entries.data.tolist(), strict=True)
        fields = {"layer": name} if context.layers else {}
        graph.add_weighted_edges_from(((ids[i], ids[j], w) for i, j, w in edges), **fields)
    return graph


def _node_fields(context: Context) -> list[dict[str, Any]]:
    fields: list[dict[str, Any]] = [{} for _ in range(context.n_nodes)]
    for group, positions in context.schema.columns or ():
        block = context.attributes[:, positions]
        if group.kind in COUNTED:
            for row, at in zip(*as_sparse(block).nonzero(), strict=True):
                if group.kind == "category":
                    fields[row][group.name] = group.values[at]
                else:
                    fields[row].setdefault(group.name, []).append(group.values[at])
        else:
            names = [p.name for p in group.components()] if group.kind == "vector" else [group.name]
            for node, row in zip(fields, as_dense(block).astype(float) + group.origin, strict=True):
                node.update(zip(names, row.tolist(), strict=True))
    if context.schema.columns is None and context.n_columns:
        for node, row in zip(fields, as_dense(context.attributes).copy(), strict=True):
            node["x"] = row
    if context.node_types is not None:
        for node, kind in zip(fields, context.node_types.tolist(), strict=True):
            node["node_type"] = kind
    return fields
