"""Check the arguments of ``Graph`` against each other."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import scipy.sparse as sp

from skembed._limits import require_room_for_nodes
from skembed.graph._columns import Columns, encode_attributes
from skembed.graph._context import Context
from skembed.graph._conversions import is_networkx
from skembed.graph._ids import as_node_ids
from skembed.graph._joining import join_by_id, join_like, join_matrix, matrix_ids
from skembed.graph._validation import as_csr, as_node_types, plain


def build_context(
    adjacency: Any,
    attributes: Any,
    layers: Any,
    node_ids: Any,
    node_types: Any,
    events: tuple[Any, Columns] = (None, ()),
) -> Context:
    """Copy and validate the parts of a graph."""
    if is_networkx(adjacency):
        raise TypeError("For a networkx graph, use Graph.from_networkx.")
    layers = _by_name(layers)
    require_room_for_nodes(_n_rows(adjacency, attributes, node_ids, *layers.values()), len(layers))
    labelled = (ids for ids in map(matrix_ids, (adjacency, *layers.values())) if ids is not None)
    ids = next(labelled, None) if node_ids is None else as_node_ids(node_ids)

    def read_edges(matrix: Any, what: str) -> sp.csr_array:
        return as_csr(join_matrix(matrix, ids, what), what)

    def in_order(values: Any, what: str) -> Any:
        if ids is None:
            return join_like(values, attributes, what)
        index = getattr(values, "index", None)
        is_beside_ids = isinstance(node_ids, pd.Series) and node_ids.index.equals(index)
        return values if is_beside_ids else join_by_id(values, ids, what)

    adjacency = None if adjacency is None else read_edges(adjacency, "adjacency")
    layers = {name: read_edges(layer, f"layer {name!r}") for name, layer in layers.items()}
    node_types, columns = in_order(node_types, "node_types"), None
    if attributes is not None:
        attributes, columns = encode_attributes(in_order(attributes, "attributes"))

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
    return Context.create(adjacency, layers, attributes, types, ids, columns, None, *events)


def _n_rows(*parts: Any) -> int:
    """Return the most rows of any part. A sparse matrix or a range can claim any number."""
    shapes = ([len(p)] if isinstance(p, range) else getattr(p, "shape", []) for p in parts)
    return max((shape[0] for shape in shapes if len(shape)), default=0)


def _by_name(layers: Any) -> dict[Any, Any]:
    if layers is None:
        return {}
    if isinstance(layers, Mapping):
        return {plain(name): layer for name, layer in layers.items()}
    if isinstance(layers, list | tuple):
        return dict(enumerate(layers))
    raise TypeError(f"layers must be a dict or a list of matrices. Got {type(layers).__name__}.")
