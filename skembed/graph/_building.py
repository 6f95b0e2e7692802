"""Check the arguments of ``Graph`` against each other."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import scipy.sparse as sp

from skembed.graph._columns import encode_attributes
from skembed.graph._context import Context
from skembed.graph._conversions import is_networkx
from skembed.graph._validation import (
    as_csr,
    as_node_ids,
    as_node_types,
    find_ids,
    plain,
)


def build_context(
    adjacency: Any, attributes: Any, layers: Any, node_ids: Any, node_types: Any
) -> Context:
    """Copy and validate the parts of a graph."""
    if is_networkx(adjacency):
        raise TypeError("For a networkx graph, use Graph.from_networkx.")
    ids = None if node_ids is None else as_node_ids(node_ids)
    adjacency = None if adjacency is None else as_csr(adjacency, "adjacency")
    layers = {name: as_csr(layer, f"layer {name!r}") for name, layer in _by_name(layers).items()}
    columns = None
    if attributes is not None:
        attributes, columns = encode_attributes(_join_by_id(attributes, ids))

    sized = [part for part in (adjacency, *layers.values(), attributes, ids) if part is not None]
    if not sized or sized[0].shape[0] == 0:
        raise ValueError("A Graph needs at least one node: pass adjacency, layers or attributes.")
    n_nodes = sized[0].shape[0]
    if adjacency is None and not layers:
        adjacency = as_csr(sp.csr_array((n_nodes, n_nodes)), "adjacency")
    if attributes is None:
        attributes = as_csr(sp.csr_array((n_nodes, 0)), "attributes")
    if attributes.shape[0] != n_nodes:
        raise ValueError(f"attributes has {attributes.shape[0]} rows for {n_nodes} nodes.")
    types = None if node_types is None else as_node_types(node_types)
    return Context.create(adjacency, layers, attributes, types, ids, columns)


def _by_name(layers: Any) -> dict[Any, Any]:
    if layers is None:
        return {}
    if isinstance(layers, Mapping):
        return {plain(name): layer for name, layer in layers.items()}
    if isinstance(layers, list | tuple):
        return dict(enumerate(layers))
    raise TypeError(f"layers must be a dict or a list of matrices. Got {type(layers).__name__}.")


def _join_by_id(attributes: Any, ids: pd.Index | None) -> Any:
    """Order a table's rows by id, if its index holds ids and not just row numbers."""
    if ids is None or not isinstance(attributes, pd.DataFrame):
        return attributes
    index = attributes.index
    is_numbering = index.name is None and index.equals(pd.RangeIndex(len(index)))
    if is_numbering or not index.isin(ids).any():
        return attributes
    return attributes.iloc[find_ids(as_node_ids(index), ids, "the index of attributes")]
