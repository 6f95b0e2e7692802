"""Add nodes and edges to a graph."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import is_list_like

from skembed.graph._attributes import as_sparse
from skembed.graph._cells import as_categories
from skembed.graph._columns import Columns, as_frame, is_table
from skembed.graph._context import Context
from skembed.graph._grown import Grown
from skembed.graph._ids import as_index, as_node_ids, join_ids
from skembed.graph._lists import as_tags, as_words
from skembed.graph._matching import align_columns, with_new_categories
from skembed.graph._numbering import typed_ids
from skembed.graph._tables import edge_weights, read_events

_DECLARE = {"category": as_categories, "tag": as_tags, "word": as_words}


def declare_kinds(columns: Columns | None, attributes: Any) -> Any:
    """Return a table of new rows, with categories, tags and free text where the graph has them."""
    first = attributes[0] if isinstance(attributes, list) and attributes else attributes
    if not (is_table(attributes) or isinstance(first, Mapping)):
        return attributes
    if isinstance(attributes, Mapping) and not all(map(is_list_like, attributes.values())):
        attributes = [attributes]  # one row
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


def with_types(node_ids: Any, node_types: Any) -> tuple[Any, Any]:
    """Return ids as pairs of a type and an id, and the types, from either form."""
    ids = as_index(node_ids)
    given = [node[0] for node in ids if isinstance(node, tuple)]
    if node_types is None:
        return node_ids, given or None
    if given or np.shape(node_types) != ids.shape:
        return node_ids, node_types
    return typed_ids(list(map(str, node_types)), ids), node_types


def append_nodes(old: Grown, new: Context) -> Grown:
    """Return ``old`` followed by the nodes of ``new``, without edges."""
    for name, had, given in (
        ("node_ids", old.base.schema.node_ids, new.schema.node_ids),
        ("node_types", old.base.node_types, new.node_types),
    ):
        if (had is None) != (given is None):
            state = "has no" if had is None else "needs"
            raise ValueError(f"This graph {state} {name}, and the same goes for new nodes.")
    values, named = as_sparse(new.attributes), new.schema.columns
    if not new.n_columns:
        values, named = _unknown_rows(old, new.n_nodes), None
    values, columns = _in_columns(values, named, old.columns, old.n_columns)
    # Random, or two different nodes added in the same way would be taken for one.
    keys = np.frombuffer(os.urandom(8 * new.n_nodes), np.uint64)
    rows = {"attributes": values, "keys": keys}
    if (ids := new.schema.node_ids) is not None:
        if (taken := old.match(ids)[0]).max() >= 0:
            as_node_ids(join_ids(old.ids_at(taken[taken >= 0][:1]), ids))  # which names the clash
        rows["ids"] = ids.to_numpy(object)
    if new.node_types is not None:
        rows["types"] = new.node_types
    return replace(old, columns=columns, n_columns=values.shape[1], nodes=old.nodes.plus(**rows))


def _in_columns(
    added: sp.csr_array, given: Columns | None, columns: Columns | None, n_columns: int
) -> tuple[sp.csr_array, Columns | None]:
    """Return new rows in the old columns, and in one more for each new category."""
    if columns is not None and given is not None and given != columns:
        columns = with_new_categories(columns, given, added)
        n_columns = len(columns)
    return align_columns(added, given, columns, n_columns), columns


def _unknown_rows(old: Grown, n_nodes: int) -> sp.csr_array:
    """Return rows that are NaN in mostly filled columns, where a zero would be a claim."""
    is_unknown = np.pad(old.base.is_mostly_filled, (0, old.n_columns - old.base.n_columns))
    if old.columns is not None:
        is_unknown |= [column.kind == "date" for column in old.columns]
    row = np.where(is_unknown, np.nan, 0).astype(np.float32)
    return sp.csr_array(row[None])[np.zeros(n_nodes, int)]


def append_edges(
    old: Grown, edges: Any, weights: Any, layer: Hashable | None, time: Any, attributes: Any
) -> Grown:
    """Return ``old`` with the edges, given as pairs of ids."""
    ends, layers = find_pairs(old, edges).astype(np.int32), old.base.layers
    weights = edge_weights(weights, len(ends), lambda row: old.ids_at(ends[row]))
    if layer is None and len(layers) == 1:
        (layer,) = layers
    if layers and layer not in layers:
        raise ValueError(f"Name the edges' layer: layer must be in {list(layers)}. Got {layer!r}.")
    if not layers and layer not in (None, *old.base.named_layers()):
        raise ValueError(f"This graph has no layers. Got layer={layer!r}.")
    numbers = np.full(len(ends), old.layer_numbers.get(layer, 0), np.int32)
    details, columns = _event_details(old, ends, time, attributes)
    oldest = ends.max(axis=1).min(initial=old.n_nodes)
    return replace(
        old,
        edges=old.edges.plus(ends=ends, weights=weights, layers=numbers, **details),
        edge_columns=columns,
        stages=tuple(stage for stage in old.stages if stage.n_nodes <= oldest),
    )


def _event_details(
    old: Grown, ends: np.ndarray, time: Any, attributes: Any
) -> tuple[dict[str, Any], Any]:
    """Return the new edges' attributes and times, if the graph has events, and their columns."""
    events, columns = old.base.events, old.edge_columns
    if (time is None) != (events is None or events.times is None):
        state = "has times, so new edges need time=" if time is None else "has no times"
        raise ValueError(f"This graph {state}.")
    if attributes is not None and not columns:
        raise ValueError("This graph has no edge attributes.")
    if events is None:
        return {}, columns
    if attributes is None:
        table = pd.DataFrame(np.nan, range(len(ends)), list(dict.fromkeys(c.name for c in columns)))
    else:
        table = declare_kinds(columns, as_frame(attributes))
    times = pd.Series(time if np.ndim(time) else [time] * len(ends), name="time")
    if len(table) != len(ends) or len(times) != len(ends):
        raise ValueError(f"time and attributes must have a row for each of {len(ends)} edges.")
    new, given = read_events(ends, None, None, None, table)
    values, stacked = _in_columns(new.attributes, given, columns, len(columns))
    details = {} if events.times is None else {"times": events.read_times(times)}
    return details | {"attributes": values}, stacked


def find_pairs(graph: Context | Grown, pairs: Any) -> np.ndarray:
    """Return pairs of node ids, given as a list, array or table, as an array of positions."""
    if isinstance(pairs, np.ndarray) and pairs.ndim == 2:
        ends = list(pairs.T)
    elif is_table(pairs):
        table = as_frame(pairs)
        is_turned = table.columns.tolist() == ["target", "source"]
        ends = [values for _, values in table.items()][:: -1 if is_turned else 1]
    else:
        pairs = list(pairs)
        if not all(isinstance(pair, tuple | list | np.ndarray) for pair in pairs):
            raise ValueError("Expected pairs of node ids, such as [(0, 1), (1, 2)].")
        ends = list(zip(*pairs, strict=True)) if pairs else [[], []]
    if len(ends) != 2:
        raise ValueError(f"Expected pairs of node ids, in two columns. Got {len(ends)} columns.")
    return np.column_stack([graph.lookup.find(end) for end in ends])
