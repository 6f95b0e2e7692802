"""Build a graph from matrices, checking them against each other."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import scipy.sparse as sp

from skembed._utils.limits import require_room_for_nodes
from skembed._utils.rules import BOOLEAN, NONE
from skembed.graph._context import Context
from skembed.graph._edges import both_ways
from skembed.graph._encoded import EncodedTable
from skembed.graph._ids import as_node_ids
from skembed.graph._joining import in_node_order, join_matrix, matrix_ids
from skembed.graph._schema import Roles
from skembed.graph._validation import as_csr, as_node_types, check_edges, plain

DIRECTED = NONE | BOOLEAN
NO_NODES = "A Graph needs at least one node: pass adjacency, layers or attributes."


def context_from_matrices(
    adjacency: Any, attributes: Any, layers: Any, node_ids: Any, node_types: Any, directed: Any
) -> Context:
    """Copy and validate the arguments of ``Graph``."""
    DIRECTED.check("directed", directed)
    layers = _by_name(layers)
    require_room_for_nodes(_n_rows(adjacency, attributes, node_ids, *layers.values()), len(layers))
    labelled = (ids for ids in map(matrix_ids, (adjacency, *layers.values())) if ids is not None)
    ids = next(labelled, None) if node_ids is None else as_node_ids(node_ids)

    def read_edges(matrix: Any, what: str) -> sp.csr_array:
        matrix = as_csr(join_matrix(matrix, ids, what), what)
        if directed is None or directed:
            return matrix
        # Before the larger weight of each pair can hide a bad one.
        check_edges(matrix, what, matrix.shape[0], lambda at: at if ids is None else plain(ids[at]))
        return both_ways(matrix)

    adjacency = None if adjacency is None else read_edges(adjacency, "adjacency")
    layers = {name: read_edges(layer, f"layer {name!r}") for name, layer in layers.items()}
    rows, node_types = in_node_order(attributes, node_types, ids, node_ids)
    nodes = None if rows is None else EncodedTable.of(rows)

    parts = (adjacency, *layers.values(), None if nodes is None else nodes.matrix, ids)
    n_nodes = next((part.shape[0] for part in parts if part is not None), 0)
    if not n_nodes:
        raise ValueError(NO_NODES)
    if adjacency is None and not layers:
        adjacency = as_csr(sp.csr_array((n_nodes, n_nodes)), "adjacency")
    nodes = nodes or EncodedTable.of(sp.csr_array((n_nodes, 0)))
    if nodes.matrix.shape[0] != n_nodes:
        raise ValueError(f"attributes has {nodes.matrix.shape[0]} rows for {n_nodes} nodes.")
    name = node_ids.name if isinstance(node_ids, pd.Series | pd.Index) else None
    return Context.create(
        adjacency=adjacency,
        layers=layers,
        nodes=nodes,
        node_types=None if node_types is None else as_node_types(node_types),
        node_ids=ids,
        directed=directed,
        roles=Roles(node_id=name if isinstance(name, str) else None),
    )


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
