"""Read edge and node tables into the arguments of ``Graph``."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._columns import as_frame
from skembed.graph._edges import edge_matrix
from skembed.graph._ids import as_index, as_node_ids, find_ids, join_ids
from skembed.graph._joining import is_unnamed_integers
from skembed.graph._validation import check_weights, plain


def parts_from_tables(
    edges: Any,
    nodes: Any,
    *,
    source: Hashable,
    target: Hashable,
    weight: Hashable | None,
    layer: Hashable | None,
    node_id: Hashable | None,
    attributes: Sequence[Hashable] | None,
    node_type: Hashable | None,
) -> dict[str, Any]:
    """Join the tables by id; see ``Graph.from_edges``."""
    edges = as_frame(edges)
    ends = [_filled_column(edges, name, "edge") for name in (source, target)]
    if nodes is None:
        if attributes is not None or node_type is not None:
            raise ValueError("attributes and node_type name columns of nodes, which is not given.")
        ids, sources, targets = _number_by_appearance(*ends)
        parts: dict[str, Any] = {"node_ids": ids}
    else:
        parts = _node_parts(as_frame(nodes), node_id, attributes, node_type)
        ids = parts["node_ids"]
        sources, targets = (_find_all(ids, end) for end in ends)
    weights = None if weight is None else column(edges, weight, "edge")
    layers = None if layer is None else _filled_column(edges, layer, "edge")
    return parts | edge_parts(ids, sources, targets, weights, layers)


def edge_parts(
    ids: pd.Index, sources: np.ndarray, targets: np.ndarray, weights: Any, layers: Any
) -> dict[str, Any]:
    """Return ``adjacency``, or ``layers`` if each edge names one, from node positions."""
    values = np.ones(len(sources), np.float32)
    if weights is not None:
        values = _as_weights(weights, len(sources))
        check_weights(
            values, lambda row: (plain(ids[sources[row]]), plain(ids[targets[row]])), "the edges"
        )
    if layers is None or not len(sources):
        return {"adjacency": edge_matrix(sources, targets, len(ids), values)}
    groups = pd.Series(values).groupby(np.asarray(layers), sort=False).indices
    matrices: dict[Hashable, sp.csr_array] = {
        plain(name): edge_matrix(sources[rows], targets[rows], len(ids), values[rows])
        for name, rows in sorted(groups.items(), key=lambda group: group[1][0])
    }
    return {"layers": matrices}


def column(table: pd.DataFrame, name: Any, kind: str) -> pd.Series:
    """Return the named column of an edge or node table, or say which columns there are."""
    count = list(table.columns).count(name)
    if count != 1:
        raise ValueError(
            f"The {kind} table has {'more than one' if count else 'no'} column {name!r}. "
            f"Its columns are {list(table.columns[:20])}."
        )
    return table[name]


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
        return numbers.to_numpy(np.float32, na_value=np.nan)


def _node_parts(
    nodes: pd.DataFrame,
    node_id: Hashable | None,
    attributes: Sequence[Hashable] | None,
    node_type: Hashable | None,
) -> dict[str, Any]:
    if isinstance(attributes, str):
        raise TypeError(f"attributes must be a list of column names, such as [{attributes!r}].")
    if node_id is None and "id" in nodes.columns:
        node_id = "id"
    if node_id is None and is_unnamed_integers(nodes.index):
        # Row numbers look like integer ids, and joining on them would be silently wrong.
        raise ValueError(
            f"Name the node table's id column with node_id=. Its columns are "
            f"{list(nodes.columns[:20])}. If its index holds the ids, give the index a name."
        )
    is_index = node_id is None or (node_id == nodes.index.name and node_id not in nodes.columns)
    names = [] if attributes is None else list(attributes)
    for name in set(names) - set(nodes.columns):
        column(nodes, name, "node")
    types = None if node_type is None else _filled_column(nodes, node_type, "node")
    return {
        "node_ids": as_node_ids(nodes.index if is_index else column(nodes, node_id, "node")),
        "attributes": nodes[names].reset_index(drop=True) if names else None,
        "node_types": None if types is None else types.to_numpy(),
    }


def _factorize(ends: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return a code for each cell, and the id of each code. Some ids may not occur."""
    if ends.dtype == "category":
        return ends.cat.codes.to_numpy(), ends.cat.categories
    return pd.factorize(ends)


def _find_all(ids: pd.Index, ends: pd.Series) -> np.ndarray:
    codes, distinct = _factorize(ends)
    occurs, positions = np.zeros(len(distinct), bool), np.zeros(len(distinct), np.int32)
    occurs[codes] = True
    positions[occurs] = find_ids(ids, distinct[occurs], "the node table")
    return positions[codes]


def _number_by_appearance(
    sources: pd.Series, targets: pd.Series
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Number the nodes as they first appear, reading row by row."""
    (source_codes, ids), (target_codes, target_ids) = _factorize(sources), _factorize(targets)
    if ids is not target_ids:
        codes, joined = pd.factorize(join_ids(as_index(ids), as_index(target_ids)))
        source_codes, target_codes = codes[source_codes], codes[len(ids) :][target_codes]
        ids = joined
    never = 2 * len(sources)
    first_seen = np.full(len(ids), never, np.min_scalar_type(never))
    for end, codes in enumerate((source_codes, target_codes)):
        np.minimum.at(first_seen, codes, np.arange(end, never, 2, dtype=first_seen.dtype))
    if (first_seen < np.append(first_seen[1:], never)).all():
        return ids, source_codes, target_codes
    order = np.argsort(first_seen)[: np.count_nonzero(first_seen < never)]
    numbers = np.zeros(len(ids), np.int32)
    numbers[order] = np.arange(len(order))
    return ids[order], numbers[source_codes], numbers[target_codes]
