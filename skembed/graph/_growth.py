"""Add nodes and edges to a graph."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._cells import as_categories
from skembed.graph._columns import Columns, as_frame, is_table
from skembed.graph._context import Context
from skembed.graph._ids import as_node_ids, find_ids, join_ids
from skembed.graph._lists import as_tags, as_words
from skembed.graph._matching import align_columns, with_new_categories
from skembed.graph._tables import edge_parts, read_events
from skembed.graph._validation import as_csr

_DECLARE = {"category": as_categories, "tag": as_tags, "word": as_words}


def declare_kinds(columns: Columns | None, attributes: Any) -> Any:
    """Return a table of new rows, with categories, tags and free text where the graph has them."""
    if not is_table(attributes):
        return attributes
    kinds = {column.name: column.kind for column in columns or ()}
    table = as_frame(attributes).copy(deep=False)
    for position, name in enumerate(map(str, table.columns)):
        cells = table.iloc[:, position]
        if kinds.get(name) in _DECLARE:
            table.isetitem(position, _DECLARE[kinds[name]](cells))
        elif name not in kinds and f"{name}_0" in kinds:  # vectors, even of whole numbers
            width = sum(1 for _ in takewhile(kinds.__contains__, (f"{name}_{i}" for i in count())))
            vectors = [cell if np.ndim(cell) else np.full(width, np.nan) for cell in cells]
            table.isetitem(
                position, pd.Series([np.asarray(v, float) for v in vectors], table.index)
            )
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

    changes = old.map_edges(widen) | {"events": old.events}
    added = new.attributes if new.schema.n_columns else _unknown_rows(old, new.n_nodes)
    changes["attributes"], changes["columns"] = _stack(
        old.attributes,
        old.schema.columns,
        added,
        new.schema.columns if new.schema.n_columns else None,
    )
    # Random, or two different nodes added in the same way would be taken for one.
    fresh = np.random.default_rng().integers(2**64, size=new.n_nodes, dtype=np.uint64)
    changes["keys"] = np.append(old.schema.keys, fresh)
    if old.schema.node_ids is not None:
        changes["node_ids"] = as_node_ids(join_ids(old.schema.node_ids, new.schema.index))
    if old.node_types is not None:
        changes["node_types"] = np.append(old.node_types, np.asarray(new.node_types))
    return old.derive(**changes)


def _stack(
    kept: sp.csr_array, columns: Columns | None, added: sp.csr_array, given: Columns | None
) -> tuple[sp.csr_array, Columns | None]:
    """Return the old rows and then the new ones, with a column for each new category."""
    n_columns = kept.shape[1]
    if columns is not None and given is not None:
        columns = with_new_categories(columns, given, added)
        n_columns = len(columns)
    added = align_columns(added, given, columns, n_columns)
    widened = sp.csr_array((kept.data, kept.indices, kept.indptr), (kept.shape[0], n_columns))
    return as_csr(sp.vstack([widened, added]), "attributes"), columns


def _unknown_rows(old: Context, n_nodes: int) -> sp.csr_array:
    """Return rows that are NaN in mostly filled columns, where a zero would be a claim."""
    filled = np.bincount(old.attributes.indices, minlength=old.schema.n_columns)
    is_unknown = filled > old.n_nodes / 2
    if old.schema.columns is not None:
        is_unknown |= [column.kind == "date" for column in old.schema.columns]
    row = np.where(is_unknown, np.nan, 0)
    return sp.csr_array(row[None])[np.zeros(n_nodes, int)]


def append_edges(
    old: Context, edges: Any, weights: Any, layer: Hashable | None, time: Any, attributes: Any
) -> Context:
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
    rows = _append_events(
        old, np.column_stack([sources, targets]), weights, layer, time, attributes
    )
    return old.derive(adjacency=adjacency, layers=layers, **rows)


def _append_events(
    old: Context, ends: np.ndarray, weights: Any, layer: Any, time: Any, attributes: Any
) -> dict[str, Any]:
    events, columns = old.events, old.schema.edge_columns
    if (time is None) != (events is None or events.times is None):
        state = "has times, so new edges need time=" if time is None else "has no times"
        raise ValueError(f"This graph {state}.")
    if attributes is not None and not columns:
        raise ValueError("This graph has no edge attributes.")
    if events is None:
        return {}
    blank = pd.DataFrame(np.nan, range(len(ends)), list(dict.fromkeys(c.name for c in columns)))
    table = blank if attributes is None else declare_kinds(columns, as_frame(attributes))
    times = pd.Series(time if np.ndim(time) else [time] * len(ends), name="time")
    if len(table) != len(ends) or len(times) != len(ends):
        raise ValueError(f"time and attributes must have a row for each of {len(ends)} edges.")
    new, given = read_events(ends, weights, None, None, table)
    values, stacked = _stack(events.attributes, columns, new.attributes, given)
    number = events.layer_names.index(layer) if events.layer_names else 0
    events = replace(
        events,
        ends=np.vstack([events.ends, new.ends]),
        weights=np.append(events.weights, new.weights),
        layers=np.append(events.layers, new.layers + number),
        attributes=values,
        times=None if events.times is None else np.append(events.times, events.read_times(times)),
    )
    return {"events": events, "edge_columns": stacked}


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
