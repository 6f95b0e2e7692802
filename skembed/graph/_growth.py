"""Add nodes and edges to a graph."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed.graph._cells import as_categories
from skembed.graph._columns import as_frame, is_table
from skembed.graph._context import Context
from skembed.graph._ids import as_node_ids, find_ids, join_ids
from skembed.graph._matching import align_columns, with_new_categories
from skembed.graph._tables import edge_parts
from skembed.graph._validation import as_csr


def declare_categories(old: Context, attributes: Any) -> Any:
    """Return new nodes' attributes, with categories in the columns where the graph has them."""
    if not is_table(attributes):
        return attributes
    names = {column.name for column in old.schema.columns or () if column.kind == "category"}
    table = as_frame(attributes).copy(deep=False)
    for position, name in enumerate(table.columns):
        if str(name) in names:
            table.isetitem(position, as_categories(table.iloc[:, position]))
    return table


def append_nodes(old: Context, new: Context) -> Context:
    """Return ``old`` followed by the nodes of ``new``, without edges."""
    for name, had, given in (
        ("node_ids", old.schema.node_ids, new.schema.node_ids),
        ("node_types", old.node_types, new.node_types),
    ):
        if (had is None) != (given is None):
            state = "has no" if had is None else "needs"
            raise ValueError(f"This graph {state} {name}, and the same goes for new nodes.")
    n_nodes = old.n_nodes + new.n_nodes

    def widen(matrix: sp.csr_array) -> sp.csr_array:
        indptr = np.pad(matrix.indptr, (0, new.n_nodes), mode="edge")
        return sp.csr_array((matrix.data, matrix.indices, indptr), shape=(n_nodes, n_nodes))

    changes = old.map_edges(widen) | _stack_attributes(old, new)
    # Random, or two different nodes added in the same way would be taken for one.
    fresh = np.random.default_rng().integers(2**64, size=new.n_nodes, dtype=np.uint64)
    changes["keys"] = np.append(old.schema.keys, fresh)
    if old.schema.node_ids is not None:
        changes["node_ids"] = as_node_ids(join_ids(old.schema.node_ids, new.schema.index))
    if old.node_types is not None:
        changes["node_types"] = np.append(old.node_types, np.asarray(new.node_types))
    return old.derive(**changes)


def _stack_attributes(old: Context, new: Context) -> dict[str, Any]:
    columns, n_columns = old.schema.columns, old.schema.n_columns
    if new.schema.n_columns == 0:
        added = _unknown_attributes(old, new.n_nodes)
    else:
        if columns is not None and new.schema.columns is not None:
            columns = with_new_categories(columns, new.schema.columns, new.attributes)
            n_columns = len(columns)
        added = align_columns(new.attributes, new.schema.columns, columns, n_columns)
    kept = old.attributes
    widened = sp.csr_array((kept.data, kept.indices, kept.indptr), (old.n_nodes, n_columns))
    return {"attributes": as_csr(sp.vstack([widened, added]), "attributes"), "columns": columns}


def _unknown_attributes(old: Context, n_nodes: int) -> sp.csr_array:
    """Return rows that are NaN in mostly filled columns, where a zero would be a claim."""
    filled = np.bincount(old.attributes.indices, minlength=old.schema.n_columns)
    is_unknown = filled > old.n_nodes / 2
    if old.schema.columns is not None:
        is_unknown |= [column.kind == "date" for column in old.schema.columns]
    row = np.where(is_unknown, np.nan, 0)
    return sp.csr_array(row[None])[np.zeros(n_nodes, int)]


def append_edges(old: Context, edges: Any, weights: Any, layer: Hashable | None) -> Context:
    """Return ``old`` with the edges, given as pairs of ids."""
    ids = old.schema.index
    sources, targets = find_pairs(old, edges).T
    added = edge_parts(ids, sources, targets, weights, None)["adjacency"]
    layers = dict(old.layers)
    if layer is None and len(layers) == 1:
        (layer,) = layers
    if layers and layer not in layers:
        raise ValueError(f"Name the edges' layer: layer must be in {list(layers)}. Got {layer!r}.")
    if layers:
        layers[layer] = as_csr(layers[layer] + added, "layers")
    elif layer not in (None, *old.named_layers()):
        raise ValueError(f"This graph has no layers. Got layer={layer!r}.")
    adjacency = None if old.adjacency is None else as_csr(old.adjacency + added, "adjacency")
    return old.derive(adjacency=adjacency, layers=layers)


def find_pairs(context: Context, pairs: Any) -> np.ndarray:
    """Return pairs of node ids, given as a list, array or table, as an array of positions."""
    if is_table(pairs) or (isinstance(pairs, np.ndarray) and pairs.ndim == 2):
        ends = [values for _, values in as_frame(pairs).items()]
    else:
        pairs = list(pairs)
        if not all(isinstance(pair, tuple | list | np.ndarray) for pair in pairs):
            raise ValueError("Expected pairs of node ids, such as [(0, 1), (1, 2)].")
        ends = list(zip(*pairs, strict=True)) if pairs else [[], []]  # type: ignore[arg-type,list-item]
    if len(ends) != 2:
        raise ValueError(f"Expected pairs of node ids, in two columns. Got {len(ends)} columns.")
    return np.column_stack([find_ids(context.schema.index, end) for end in ends])
