"""Add nodes and edges to a graph, reading them as its first rows were read."""

import os
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed._utils.limits import require_room_for_nodes
from skembed.graph._attributes import as_sparse, check_attributes
from skembed.graph._columns import Columns, match_names
from skembed.graph._context import Context
from skembed.graph._encoded import EncodedTable
from skembed.graph._events import as_weights, edge_namer, with_reverses
from skembed.graph._frames import are_tables, as_rows, filled_column, is_table
from skembed.graph._grown import Grown
from skembed.graph._ids import as_index, as_node_ids, find_ids, join_ids, typed_ids
from skembed.graph._joining import in_node_order, is_numbering
from skembed.graph._reader import read_later_table
from skembed.graph._schema import Roles
from skembed.graph._tables import read_nodes
from skembed.graph._validation import as_csr, as_node_types, as_real_matrix, plain


def append_nodes(old: Grown, attributes: Any, node_ids: Any, node_types: Any) -> Grown:
    """Return ``old`` followed by new nodes; see ``Graph.add_nodes``."""
    n_nodes = None
    if isinstance(attributes, int | np.integer):
        n_nodes, attributes = int(attributes), None
        require_room_for_nodes(old.n_nodes + n_nodes, len(old.base.named_layers()))
    attributes, ids, types = _identified(old, attributes, node_ids, node_types)
    for name, had, given in (
        ("node_ids", old.base.schema.node_ids, ids),
        ("node_types", old.base.node_types, types),
    ):
        if (had is None) != (given is None):
            state = "has no" if had is None else "needs"
            raise ValueError(f"This graph {state} {name}, and the same goes for new nodes.")
    if attributes is not None:
        attributes = (
            attributes if is_table(attributes) else as_real_matrix(attributes, "attributes")
        )
        n_nodes = attributes.shape[0]
    elif n_nodes is None and ids is not None:
        n_nodes = len(ids)
    if not n_nodes:
        raise ValueError("Pass at least one new node: its attributes, its id, or a number of them.")
    for name, given in ("node_ids", ids), ("node_types", types):
        if given is not None and given.shape != (n_nodes,):
            raise ValueError(f"{name} has {len(given)} entries for {n_nodes} new nodes.")

    table = _node_table(old, attributes, n_nodes, None if types is None else set(types.tolist()))
    names = range(old.n_nodes, old.n_nodes + n_nodes) if ids is None else ids
    check_attributes(table.matrix, table.columns, lambda row: f"node {plain(names[row])!r}")
    # Random, or two different nodes added in the same way would be taken for one.
    rows: dict[str, Any] = {"keys": np.frombuffer(os.urandom(8 * n_nodes), np.uint64)}
    rows["attributes"] = replace(table, matrix=as_sparse(table.matrix))
    if ids is not None:
        if (taken := old.match(ids)[0]).max() >= 0:
            as_node_ids(join_ids(old.ids_at(taken[taken >= 0][:1]), ids))  # which names the clash
        rows["ids"] = ids.to_numpy(object)
    if types is not None:
        rows["types"] = types
    columns = old.columns and old.columns.knowing(table.columns)
    return replace(old, columns=columns, nodes=old.nodes.plus(**rows))


def _identified(old: Grown, rows: Any, node_ids: Any, node_types: Any) -> tuple[Any, Any, Any]:
    """Return the new nodes' rows, ids and types in one order. The rows may hold the other two."""
    rows, listed, listed_types = _with_own_ids(old, rows)
    if listed is not None and node_ids is not None:
        wanted = as_index(node_ids)
        if old.has_typed_ids and not isinstance(listed[0], tuple):
            wanted = as_index([node[1] if isinstance(node, tuple) else node for node in wanted])
        # A column that is only called "id" may be of something else.
        if not listed.equals(wanted) and (old.roles.node_id or wanted.isin(listed).any()):
            order = find_ids(as_node_ids(listed), wanted, "the id column of attributes")
            rows = rows.iloc[order].reset_index(drop=True)
            listed_types = None if listed_types is None else listed_types[order]
    node_ids = listed if node_ids is None else node_ids
    node_types = listed_types if node_types is None else node_types
    if node_ids is not None and old.has_typed_ids:
        node_ids, node_types = _with_types(node_ids, node_types)
    ids = None if node_ids is None else as_node_ids(node_ids)
    rows, node_types = in_node_order(rows, node_types, ids, node_ids)
    return rows, ids, None if node_types is None else as_node_types(node_types)


def _with_own_ids(old: Grown, rows: Any) -> tuple[Any, pd.Index | None, Any]:
    """Return any table of rows as a frame, with the ids and the types that it holds."""
    roles, id_name = old.roles, old.roles.node_id or "id"
    if are_tables(rows):
        listed, table, types, _ = read_nodes(rows, roles.node_id, None, old.has_typed_ids)
        return table, listed, np.array(types)
    if (table := as_rows(rows)) is None or not len(table):
        return rows if table is None else table, None, None
    named = _named_columns(table, id_name, roles.node_type)
    cells = {role: filled_column(table, name, "node") for role, name in named.items()}
    cells.setdefault(table.index.name, table.index)
    if id_name not in cells or old.base.schema.node_ids is None:
        return table, None, cells.get(roles.node_type) if roles.node_type else None
    kinds = np.asarray(cells[roles.node_type]) if roles.node_type in named else None
    return table.reset_index(drop=True), as_index(cells[id_name]), kinds


def _with_types(node_ids: Any, node_types: Any) -> tuple[Any, Any]:
    """Return ids as pairs of a type and an id, and the types, from either form."""
    ids = as_index(node_ids)
    given = [node[0] for node in ids if isinstance(node, tuple)]
    if node_types is None:
        return node_ids, given or None
    if given or np.shape(node_types) != ids.shape:
        return node_ids, node_types
    return typed_ids(list(map(str, node_types)), ids), node_types


def _node_table(old: Grown, attributes: Any, n_nodes: int, types: set[str] | None) -> EncodedTable:
    columns, base = old.columns, old.base
    is_frame = isinstance(attributes, pd.DataFrame)
    if columns is not None and attributes is None:
        return EncodedTable(*read_later_table(pd.DataFrame(index=range(n_nodes)), columns, ()))
    if columns is not None and is_frame and not _is_matrix(attributes, columns):
        return EncodedTable(*read_later_table(attributes, columns, types))
    has_ids = is_frame and bool(old.roles.node_id or _named_columns(attributes, "id"))
    if attributes is None or (has_ids and not base.n_columns):
        # A zero would be a claim in a column that is mostly filled.
        row = np.where(base.is_mostly_filled, np.nan, 0).astype(np.float32)
        return EncodedTable(sp.csr_array(row[None])[np.zeros(n_nodes, int)])
    if columns is not None and any(g.kind not in ("number", "vector") for g in columns.groups):
        columns = old.whole.schema.columns  # added rows may have changed what each column means
    width = base.n_columns if columns is None else columns.width
    return EncodedTable(EncodedTable.of(attributes).in_columns(None, width), columns)


def _is_matrix(table: pd.DataFrame, columns: Columns) -> bool:
    return is_numbering(table.columns) and not any(g.name.isdigit() for g in columns.groups)


def _named_columns(table: pd.DataFrame, *names: str | None) -> dict[Any, Any]:
    return match_names(filter(None, names), table.columns)


def append_edges(
    old: Grown, edges: Any, weights: Any, layer: Hashable | None, time: Any, attributes: Any
) -> Grown:
    """Return ``old`` with more edges; see ``Graph.add_edges``."""
    roles, table = old.roles, as_rows(edges)
    ends = find_pairs(old, edges if table is None else table).astype(np.int32)
    layers = None
    if table is not None and table.shape[1] > 2:
        named = _named_columns(table, roles.weight, roles.layer, roles.time)
        cells = {role: table[name] for role, name in named.items()}
        weights = cells.get(roles.weight) if weights is None else weights
        time = cells.get(roles.time) if time is None else time
        if layer is None and roles.layer in named:
            layers = filled_column(table, named[roles.layer], "edge")
        if attributes is None and _named_columns(table, *(g.name for g in old.edge_columns.groups)):
            attributes = table
    old, numbers = _layer_numbers(old, layer, layers, len(ends))
    name_edge, events = edge_namer(ends, old.ids_at), old.base.events
    rows: dict[str, Any] = {"layers": numbers}
    rows["weights"], written = as_weights(weights, len(ends), roles.weight_parsing, name_edge)
    roles, columns = replace(roles, weight_parsing=written), old.edge_columns

    if (time is None) != (events is None or events.times is None):
        state = "has times, so new edges need time=" if time is None else "has no times"
        raise ValueError(f"This graph {state}.")
    if attributes is not None and not columns.groups:
        raise ValueError("This graph has no edge attributes.")
    if events is not None:
        table = pd.DataFrame(index=range(len(ends))) if attributes is None else as_rows(attributes)
        times = pd.Series(time if np.ndim(time) else [time] * len(ends), name=roles.time or "time")
        if table is None or len(table) != len(ends) or len(times) != len(ends):
            raise ValueError(f"time and attributes must have a row for each of {len(ends)} edges.")
        present = (
            [events.layer_names[n] for n in np.unique(numbers)] if events.layer_names else None
        )
        values, read = read_later_table(table, columns, () if attributes is None else present)
        check_attributes(values, read, lambda row: f"the edge {name_edge(row)!r}")
        rows["attributes"], columns = EncodedTable(as_sparse(values), read), columns.knowing(read)
        if time is not None and len(ends):
            rows["times"], written = events.read_times(times, roles.time_parsing)
            roles = replace(roles, time_parsing=written)

    is_undirected = np.isin(numbers, old.numbers_of(old.base.schema.undirected_layers))
    order, ends = with_reverses(ends, is_undirected)
    rows = {name: part[order] for name, part in rows.items()} if len(order) > len(numbers) else rows
    oldest = ends.max(axis=1).min(initial=old.n_nodes)
    return replace(
        old,
        edges=old.edges.plus(ends=ends, is_reverse=np.arange(len(ends)) >= len(numbers), **rows),
        edge_columns=columns,
        roles=roles,
        stages=tuple(stage for stage in old.stages if stage.n_nodes <= oldest),
    )


def _layer_numbers(
    old: Grown, layer: Hashable | None, cells: pd.Series | None, n_edges: int
) -> tuple[Grown, np.ndarray]:
    """Return the graph with any new layer of a table's ``cells``, and each edge's layer number."""
    known = old.base.layers
    if cells is not None and known:
        codes, found = pd.factorize(np.asarray(cells))
        spelled = {str(name): name for name in known}  # a file's "1" became 1
        names = [spelled.get(str(name), plain(name)) for name in found]
        if new := [name for name in names if name not in known]:
            old = Grown.of(_with_empty_layers(old.whole, new))
        return old, np.array(old.numbers_of(names), np.int32)[codes]
    if layer is None and len(known) == 1:
        (layer,) = known
    if known and layer not in known:
        raise ValueError(f"Name the edges' layer: layer must be in {list(known)}. Got {layer!r}.")
    if not known and layer not in (None, *old.base.named_layers()):
        raise ValueError(f"This graph has no layers. Got layer={layer!r}.")
    return old, np.full(n_edges, old.numbers_of([layer])[0], np.int32)


def _with_empty_layers(graph: Context, names: list[Hashable]) -> Context:
    empty, events = as_csr(sp.csr_array((graph.n_nodes,) * 2), "layers"), graph.events
    said = set(graph.schema.directed.values())
    return graph.derive(
        layers=graph.layers | dict.fromkeys(names, empty),
        events=events
        and replace(events, layer_names=tuple(dict.fromkeys([*events.layer_names, *names]))),
        directed=said.pop() if len(said) == 1 else graph.schema.directed,
    )


def find_pairs(graph: Context | Grown, pairs: Any) -> np.ndarray:
    """Return pairs of node ids, given as a list, array or table, as an array of positions."""
    if isinstance(pairs, np.ndarray) and pairs.ndim == 2:
        ends = list(pairs.T)
    elif (table := as_rows(pairs)) is not None:
        ends = _end_columns(table, graph.roles)
    else:
        pairs = list(pairs)
        if not all(isinstance(pair, tuple | list | np.ndarray) for pair in pairs):
            raise ValueError("Expected pairs of node ids, such as [(0, 1), (1, 2)].")
        ends = list(zip(*pairs, strict=True)) if pairs else [[], []]
    if len(ends) != 2:
        names = f"{graph.roles.source or 'source'!r} and {graph.roles.target or 'target'!r}"
        raise ValueError(
            f"Expected pairs of node ids, in two columns or in the columns {names}. "
            f"Got {len(ends)} columns."
        )
    return np.column_stack([graph.lookup.find(end) for end in ends])


def _end_columns(table: pd.DataFrame, roles: Roles) -> list[Any]:
    """Return the two ends by the names that built the graph, or the usual ones, or else all."""
    for names in (roles.source, roles.target), ("source", "target"):
        if len(named := _named_columns(table, *names)) == 2:
            ends = [as_index(filled_column(table, named[name], "edge")) for name in names]
            if roles.end_types is None or not len(table) or isinstance(ends[0][0], tuple):
                return ends
            pairs = zip(roles.end_types, ends, strict=True)
            return [typed_ids([kind] * len(ids), ids) for kind, ids in pairs]
    return [cells for _, cells in table.items()]
