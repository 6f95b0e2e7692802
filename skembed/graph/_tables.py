"""Read edge and node tables into the arguments of ``Graph``."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed._parameters import BOOLEAN, NONE, TEXT, one_of
from skembed.graph._attributes import as_sparse
from skembed.graph._columns import Columns, as_frame, encode_attributes, is_table
from skembed.graph._edges import edge_matrix
from skembed.graph._events import Events, as_times
from skembed.graph._ids import as_index, as_node_ids
from skembed.graph._joining import is_unnamed_integers
from skembed.graph._lists import as_words
from skembed.graph._numbering import encode, number_by_appearance, number_in_table, typed_ids
from skembed.graph._validation import check_weights, plain

Names = Sequence[Hashable] | None


def parts_from_tables(
    edges: Any,
    nodes: Any,
    *,
    source: Hashable,
    target: Hashable,
    weight: Hashable | None,
    layer: Hashable | None,
    directed: bool,
    time: Hashable | None,
    edge_attributes: Names,
    source_type: str | None,
    target_type: str | None,
    node_id: Hashable | None,
    attributes: Names,
    text: Names,
    node_type: Hashable | None,
    unknown_nodes: str,
) -> dict[str, Any]:
    """Join the tables by id; see ``Graph.from_edges``. Times and edge attributes are ``events``."""
    one_of("error", "add", "drop").check("unknown_nodes", unknown_nodes)
    BOOLEAN.check("directed", directed)
    (NONE | TEXT).check("source_type", source_type)
    (NONE if source_type is None else TEXT).check("target_type, like source_type,", target_type)
    text, edge_names = _names(text, "text"), _names(edge_attributes, "edge_attributes")
    names = _names(attributes, "attributes")
    names += [name for name in text if name not in names + edge_names]

    edges, is_typed = as_frame(edges), source_type is not None
    sources = encode(_filled_column(edges, source, "edge"), source_type)
    targets = encode(_filled_column(edges, target, "edge"), target_type)
    table = types = None
    if nodes is None:
        if names or node_type is not None:
            raise ValueError("attributes and node_type name columns of nodes, which is not given.")
        ids, *ends = number_by_appearance(sources, targets)
    else:
        listed, table, types = _read_nodes(nodes, node_id, names, node_type, is_typed)
        ids, *ends = number_in_table(listed, sources, targets, unknown_nodes)
        table = _declared(table, text).reindex(range(len(ids))) if names else None
        types = None if types is None else [*types, *["unknown"] * (len(ids) - len(listed))]
    parts = {
        "node_ids": ids,
        "attributes": table,
        "node_types": [kind for kind, _ in ids] if is_typed else types,
    }

    weights = None if weight is None else _as_weights(column(edges, weight, "edge"), len(edges))
    layers = None if layer is None else _filled_column(edges, layer, "edge")
    if unknown_nodes == "drop" or not directed:
        rows, ends = _kept_rows(ends[0], ends[1], directed)
        edges = edges.iloc[rows]
        weights, layers = (None if part is None else part.take(rows) for part in (weights, layers))
    parts |= edge_parts(ids, ends[0], ends[1], weights, layers)
    if time is not None or edge_names:
        parts["events"] = read_events(
            np.column_stack(ends),
            weights,
            layers,
            None if time is None else column(edges, time, "edge"),
            _declared(_columns(edges, edge_names, "edge"), text),
        )
    return parts


def _kept_rows(
    sources: np.ndarray, targets: np.ndarray, directed: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the rows whose ends are known, and those ends. An undirected row comes twice."""
    rows = np.flatnonzero(np.minimum(sources, targets) >= 0)
    turned = rows[:0] if directed else rows[sources[rows] != targets[rows]]
    ends = [np.append(sources[rows], targets[turned]), np.append(targets[rows], sources[turned])]
    return np.append(rows, turned), ends


def edge_parts(
    ids: pd.Index, sources: np.ndarray, targets: np.ndarray, weights: Any, layers: Any
) -> dict[str, Any]:
    """Return ``adjacency``, or ``layers`` if each edge names one, from node positions."""
    values = edge_weights(weights, len(sources), lambda row: ids[[sources[row], targets[row]]])
    if layers is None or not len(sources):
        return {"adjacency": edge_matrix(sources, targets, len(ids), values)}
    groups = pd.Series(values).groupby(np.asarray(layers), sort=False).indices
    matrices: dict[Hashable, sp.csr_array] = {
        plain(name): edge_matrix(sources[rows], targets[rows], len(ids), values[rows])
        for name, rows in sorted(groups.items(), key=lambda group: group[1][0])
    }
    return {"layers": matrices}


def edge_weights(weights: Any, n_edges: int, ends: Callable[[int], pd.Index]) -> np.ndarray:
    """Return checked weights, by default ones. ``ends`` gives the ids of an edge's nodes."""
    if weights is None:
        return np.ones(n_edges, np.float32)
    values = _as_weights(weights, n_edges)
    check_weights(values, lambda row: map(plain, ends(row)), "the edges")
    return values


def read_events(
    ends: np.ndarray, weights: Any, layers: Any, times: pd.Series | None, table: pd.DataFrame
) -> tuple[Events, Columns]:
    """Return the rows of edges, and the meanings of their attribute columns."""
    codes, names = (np.zeros(len(ends)), ()) if layers is None else pd.factorize(np.asarray(layers))
    values, columns = encode_attributes(table.rename(columns=str))
    attributes = as_sparse(values)
    if np.isinf(attributes.data).any():
        name = (columns or ())[attributes.indices[np.isinf(attributes.data).argmax()]].name
        raise ValueError(f"The edge column {name!r} holds a value that is infinite in float32.")
    events = Events(
        ends.astype(np.int32),
        np.ones(len(ends), np.float32) if weights is None else _as_weights(weights, len(ends)),
        codes.astype(np.int32),
        tuple(map(plain, names)),
        attributes,
        *((None, None) if times is None else as_times(times)),
    )
    return events, columns or ()


def column(table: pd.DataFrame, name: Any, kind: str) -> pd.Series:
    """Return the named column of an edge or node table, or say which columns there are."""
    count = list(table.columns).count(name)
    if count != 1:
        raise ValueError(
            f"The {kind} table has {'more than one' if count else 'no'} column {name!r}. "
            f"Its columns are {list(table.columns[:20])}."
        )
    return table[name]


def _names(names: Names, option: str) -> list[Hashable]:
    if isinstance(names, str):
        raise TypeError(f"{option} must be a list of column names, such as [{names!r}].")
    return [] if names is None else list(names)


def _columns(table: pd.DataFrame, names: list[Hashable], kind: str) -> pd.DataFrame:
    for name in set(names) - set(table.columns):
        column(table, name, kind)
    return table[names].reset_index(drop=True)


def _declared(table: pd.DataFrame, text: list[Hashable]) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name in set(text) & set(table.columns):
        table[name] = as_words(table[name])
    return table


def _filled_column(table: pd.DataFrame, name: Hashable, kind: str) -> pd.Series:
    values = column(table, name, kind)
    if values.hasnans:
        row = values.isna().to_numpy().argmax()
        raise ValueError(
            f"The column {name!r} of the {kind} table is empty in row {row} (counted from 0): "
            f"{[plain(cell) for cell in table.iloc[row, :10]]}."
        )
    return values


def _as_weights(weights: Any, n_edges: int) -> np.ndarray:
    given = pd.Series(weights)
    if len(given) != n_edges:
        raise ValueError(f"There are {len(given)} weights for {n_edges} edges.")
    numbers = pd.to_numeric(given, errors="coerce")
    unreadable = (numbers.isna() & given.notna()).to_numpy()
    if unreadable.any():
        row = unreadable.argmax()
        raise ValueError(f"The weight {given.iloc[row]!r} of edge row {row} is not a number.")
    with np.errstate(over="ignore"):
        return numbers.to_numpy(np.float32, na_value=np.nan, copy=True)


def _read_nodes(
    nodes: Any, node_id: Hashable | None, names: list[Hashable], node_type: Any, is_typed: bool
) -> tuple[pd.Index, pd.DataFrame, list[Any] | None]:
    """Return the ids, attributes and types from one table, or from one for each type."""
    types: list[Any] | None
    if isinstance(nodes, Mapping) and nodes and all(map(is_table, nodes.values())):
        if not is_typed:
            raise ValueError("A node table for each type needs source_type and target_type.")
        tables = {kind: as_frame(table) for kind, table in nodes.items()}
        types = [kind for kind, table in tables.items() for _ in range(len(table))]
        cells = [node for table in tables.values() for node in _listed_ids(table, node_id).tolist()]
        listed = pd.Index(cells, dtype=object, tupleize_cols=False)
        table = pd.concat(t[t.columns.intersection(names)] for t in tables.values())
    else:
        table = as_frame(nodes)
        types = None if node_type is None else _filled_column(table, node_type, "node").tolist()
        listed = _listed_ids(table, node_id)
    if is_typed and types is None:
        raise ValueError(
            "With source_type and target_type, name the node table's node_type column, or pass "
            "a table for each type, as in nodes={'user': users, 'item': items}."
        )
    ids = typed_ids(list(map(str, types or ())), listed) if is_typed else listed
    return as_node_ids(ids), _columns(table, names, "node"), types


def _listed_ids(nodes: pd.DataFrame, node_id: Hashable | None) -> pd.Index:
    if node_id is None and "id" in nodes.columns:
        node_id = "id"
    if node_id is None and is_unnamed_integers(nodes.index):
        # Row numbers look like integer ids, and joining on them would be silently wrong.
        raise ValueError(
            f"Name the node table's id column with node_id=. Its columns are "
            f"{list(nodes.columns[:20])}. If its index holds the ids, give the index a name."
        )
    is_index = node_id is None or (node_id == nodes.index.name and node_id not in nodes.columns)
    ids = as_index(nodes.index if is_index else column(nodes, node_id, "node"))
    return as_node_ids(ids) if ids.hasnans else ids  # which names the row
