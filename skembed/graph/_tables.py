"""Join an edge table and a node table into a graph."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skembed._utils.limits import require_room_for_nodes
from skembed._utils.rules import NONE, TEXT, one_of
from skembed.graph._attributes import as_sparse, check_attributes
from skembed.graph._building import DIRECTED, NO_NODES
from skembed.graph._columns import Parsing
from skembed.graph._context import Context
from skembed.graph._encoded import EncodedTable, stack
from skembed.graph._events import Events, as_times, as_weights, edge_namer
from skembed.graph._frames import are_tables, as_frame, column, concatenated, filled_column
from skembed.graph._ids import (
    as_index,
    as_node_ids,
    encode,
    number_ends,
    number_in_table,
    typed_ids,
)
from skembed.graph._joining import is_unnamed_integers
from skembed.graph._reader import read_first_table
from skembed.graph._schema import Roles
from skembed.graph._validation import as_node_types, plain

Names = Sequence[Hashable] | None
_FEW_TYPES = 100


def context_from_tables(
    edges: Any,
    nodes: Any,
    *,
    source: Hashable,
    target: Hashable,
    weight: Hashable | None = None,
    layer: Hashable | None = None,
    directed: bool | None = None,
    time: Hashable | None = None,
    edge_attributes: Names = None,
    source_type: str | None = None,
    target_type: str | None = None,
    node_id: Hashable | None = None,
    attributes: Names = None,
    text: Names = None,
    node_type: Hashable | None = None,
    unknown_nodes: str = "error",
    decimals: tuple[str | None, str | None] = (None, None),
) -> Context:
    """See ``Graph.from_edges``. ``decimals`` is what is known of each table's decimal mark."""
    one_of("error", "add", "drop").check("unknown_nodes", unknown_nodes)
    DIRECTED.check("directed", directed)
    (NONE | TEXT).check("source_type", source_type)
    (NONE if source_type is None else TEXT).check("target_type, like source_type,", target_type)
    text, edge_names = as_names(text, "text"), as_names(edge_attributes, "edge_attributes")
    names = as_names(attributes, "attributes")
    names += [name for name in text if name not in names + edge_names]
    edges, is_typed = as_frame(edges), source_type is not None
    for name in source_type, target_type:
        if name not in (None, source, target, layer, *edge_names):
            _refuse_column_of_types(edges, name)

    sources = encode(filled_column(edges, source, "edge"), source_type)
    targets = encode(filled_column(edges, target, "edge"), target_type)
    if nodes is None:
        if names or node_type is not None:
            raise ValueError("attributes and node_type name columns of nodes, which is not given.")
        ids, *numbers = number_ends(sources, targets)
        table, types = pd.DataFrame(), None
    else:
        listed, table, types, node_id = read_nodes(nodes, node_id, node_type, is_typed, names)
        ids, *numbers = number_in_table(listed, sources, targets, unknown_nodes)
        n_added = len(ids) - len(listed)
        table = concatenated([table, pd.DataFrame(index=range(n_added))]) if n_added else table
        types = None if types is None else [*types, *["unknown"] * n_added]
    if not len(ids := as_node_ids(ids)):
        raise ValueError(NO_NODES)
    types = [kind for kind, _ in ids] if is_typed else types
    node_table = EncodedTable(np.empty((len(ids), 0)))
    if names:
        node_table = EncodedTable.of(_columns(table, names, "node"), text, decimals[1])

    ends = np.column_stack([positions.astype(np.int32, copy=False) for positions in numbers])
    if unknown_nodes == "drop":
        edges, ends = edges[ends.min(axis=1) >= 0], ends[ends.min(axis=1) >= 0]
    name_edge, written = edge_namer(ends, ids.take), Parsing(decimals[0])
    cells = None if weight is None else column(edges, weight, "edge")
    weights, weight_parsing = as_weights(cells, len(ends), written, name_edge)
    codes, layer_names = np.zeros(len(ends), np.int32), ()
    if layer is not None:
        codes, found = pd.factorize(np.asarray(filled_column(edges, layer, "edge")))
        codes, layer_names = codes.astype(np.int32), tuple(map(plain, found))
    require_room_for_nodes(len(ids), len(layer_names))
    times, zone, time_parsing = None, None, written
    if time is not None:
        times, zone, time_parsing = as_times(column(edges, time, "edge"), written)
    values, columns = read_first_table(_columns(edges, edge_names, "edge"), text, decimals[0])
    check_attributes(values, columns, lambda row: f"the edge {name_edge(row)!r}")

    events = Events(ends, weights, codes, layer_names, as_sparse(values), times, zone)
    if directed is not None and not directed:
        events = events.with_reverses(True)
        both = stack([EncodedTable(events.attributes, columns)])  # which centres any dates anew
        events, columns = replace(events, attributes=both.matrix), both.columns or columns
    roles = {"source": source, "target": target, "weight": weight, "layer": layer, "time": time}
    roles |= {"node_id": node_id, "node_type": node_type}
    named: Any = {role: name for role, name in roles.items() if isinstance(name, str)}
    return Context.create(
        **events.matrices(len(ids), layer_names),
        nodes=node_table,
        node_types=None if types is None else as_node_types(types),
        node_ids=ids,
        events=events if time is not None or edge_names else None,
        edge_columns=columns,
        directed=directed,
        roles=Roles(
            **named,
            end_types=(str(source_type), str(target_type)) if is_typed else None,
            weight_parsing=weight_parsing,
            time_parsing=time_parsing,
        ),
    )


def as_names(names: Names, option: str) -> list[Hashable]:
    if isinstance(names, str):
        raise TypeError(f"{option} must be a list of column names, such as [{names!r}].")
    return [] if names is None else list(names)


def _columns(table: pd.DataFrame, names: list[Hashable], kind: str) -> pd.DataFrame:
    for name in set(names) - set(table.columns):
        column(table, name, kind)
    return table[names]


def _refuse_column_of_types(edges: pd.DataFrame, name: Any) -> None:
    kinds = set(column(edges, name, "edge").dropna()) if name in edges else {name}
    if kinds != {name} and len(kinds) <= _FEW_TYPES and all(isinstance(k, str) for k in kinds):
        raise ValueError(
            f"source_type and target_type each name one node type, but {name!r} is also a column "
            f"of the edges, with {sorted(kinds)[:5]}. If it holds the types, pair them with the "
            "ids, as in list(zip(types, ids)), and pass a node table with node_type=. If not, "
            "drop that column."
        )


def read_nodes(
    nodes: Any, node_id: Hashable | None, node_type: Any, is_typed: bool, names: Names = None
) -> tuple[pd.Index, pd.DataFrame, list[Any] | None, Hashable | None]:
    """Return the ids, rows, types and id column of one table, or of one for each type."""
    types: list[Any] | None
    if are_tables(nodes):
        if not is_typed:
            raise ValueError("A node table for each type needs source_type and target_type.")
        tables = {kind: as_frame(table) for kind, table in nodes.items()}
        types = [kind for kind, table in tables.items() for _ in range(len(table))]
        found = [_listed_ids(table, node_id) for table in tables.values()]
        listed = pd.Index(
            [node for ids, _ in found for node in ids.tolist()], object, tupleize_cols=False
        )
        node_id = found[0][1] if len({name for _, name in found}) == 1 else None
        parts = (t if names is None else t[t.columns.intersection(names)] for t in tables.values())
        table = concatenated(list(parts))
    else:
        table = as_frame(nodes)
        types = None if node_type is None else filled_column(table, node_type, "node").tolist()
        listed, node_id = _listed_ids(table, node_id)
        table = table if names is None else _columns(table, list(names), "node")
    if is_typed and types is None:
        raise ValueError(
            "With source_type and target_type, name the node table's node_type column, or pass "
            "a table for each type, as in nodes={'user': users, 'item': items}."
        )
    ids = typed_ids(list(map(str, types or ())), listed) if is_typed else listed
    return as_node_ids(ids), table, types, node_id


def _listed_ids(nodes: pd.DataFrame, node_id: Hashable | None) -> tuple[pd.Index, Hashable | None]:
    if node_id is None and "id" in nodes.columns:
        node_id = "id"
    if node_id is None and is_unnamed_integers(nodes.index):
        # Row numbers look like integer ids, and joining on them would be silently wrong.
        raise ValueError(
            f"Name the node table's id column with node_id=. Its columns are "
            f"{list(nodes.columns[:20])}. If its index holds the ids, give the index a name."
        )
    is_index = node_id is None or (node_id == nodes.index.name and node_id not in nodes.columns)
    cells = nodes.index if is_index else column(nodes, node_id, "node")
    ids = as_index(cells)
    return as_node_ids(ids) if ids.hasnans else ids, cells.name  # which names the empty row
