"""Conversions from and to networkx."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import as_dense
from skembed.graph._context import Context
from skembed.graph._ids import as_index, as_node_ids
from skembed.graph._tables import edge_parts


def is_networkx(value: Any) -> bool:
    return hasattr(value, "is_multigraph") and hasattr(value, "adj")


def parts_from_networkx(
    graph: Any,
    attributes: Sequence[Hashable] | None,
    weight: Hashable | None,
    layer: Hashable | None,
    node_type: Hashable | None,
) -> dict[str, Any]:
    """Return the arguments of ``Graph``; see ``Graph.from_networkx``."""
    if isinstance(attributes, str):
        raise TypeError(f"attributes must be a list of field names, such as [{attributes!r}].")
    position = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(target, source, data) for source, target, data in edges if source != target]
    ids = as_node_ids(pd.Index(list(position), dtype=object, tupleize_cols=False))
    sources, targets = (np.array([position[edge[end]] for edge in edges], int) for end in (0, 1))
    weights = None if weight is None else [data.get(weight, 1) for _, _, data in edges]
    layers = None if layer is None else [_layer_of(edge, layer) for edge in edges]
    fields = [_field_table(graph, name) for name in attributes or ()]
    types = None if node_type is None else [kind for _, kind in graph.nodes(data=node_type)]
    return edge_parts(ids, sources, targets, weights, layers and as_index(layers)) | {
        "node_ids": ids,
        "attributes": pd.concat(fields, axis=1) if fields else None,
        "node_types": types,
    }


def _layer_of(edge: tuple[Any, Any, dict[Hashable, Any]], field: Hashable) -> Hashable:
    if edge[2].get(field) is None:
        raise ValueError(f"The edge {edge[:2]!r} has no field {field!r}.")
    return edge[2][field]


def _field_table(graph: Any, name: Hashable) -> pd.DataFrame:
    """Return a node field as one column, or as several if it holds vectors."""
    values = [value for _, value in graph.nodes(data=name)]
    shapes = {np.shape(value) for value in values if value is not None}
    if not shapes:
        raise ValueError(f"No node has the field {name!r}.")
    if len(shapes) > 1:
        raise ValueError(f"The field {name!r} holds values of several shapes: {sorted(shapes)}.")
    (shape,) = shapes
    if not shape:
        return pd.DataFrame({str(name): values})
    rows = [np.full(shape, np.nan) if value is None else value for value in values]
    return pd.DataFrame(np.reshape(rows, (len(rows), -1))).add_prefix(f"{name}_")


def context_to_networkx(context: Context) -> Any:
    """Return a networkx graph; see ``Graph.to_networkx``."""
    import networkx as nx

    layers = context.named_layers()
    directed = any((matrix != matrix.T).nnz for matrix in layers.values())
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
    columns = context.schema.columns
    if columns is not None:
        numeric = [index for index, column in enumerate(columns) if column.category is None]
        names = [columns[index].name for index in numeric]
        values = as_dense(context.attributes[:, numeric]) + [columns[i].origin for i in numeric]
        for node, row in zip(fields, values, strict=True):
            node.update(zip(names, row.tolist(), strict=True))
        for row, index in zip(*context.attributes.nonzero(), strict=True):
            name, category, *_ = columns[index]
            if category is not None:
                fields[row][name] = category
    elif context.attributes.shape[1]:
        for node, row in zip(fields, as_dense(context.attributes).copy(), strict=True):
            node["x"] = row
    if context.node_types is not None:
        for node, kind in zip(fields, context.node_types.tolist(), strict=True):
            node["node_type"] = kind
    return fields
