"""Join an edge file and node files into a graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from skembed._utils.files import FilePath
from skembed.graph import (
    NODE_ID,
    SOURCE,
    TARGET,
    Context,
    are_positions,
    as_index,
    column,
    concatenated,
    context_from_tables,
    ids_from_text,
)
from skembed.io._formats import read_networkx
from skembed.io._headers import Name, TableHints, resolve
from skembed.io._identifying import (
    check_id_spaces,
    check_last_row,
    find_ends,
    find_node_id,
    identify,
    number_ends,
    with_own_types,
)
from skembed.io._options import NETWORKX_FORMATS, file_format, node_paths
from skembed.io._table_files import TableFile, naming, read_table

_EDGE_ROLES = ("source", "target", "weight", "layer", "time")
_ID, _TYPE = "\0id", "\0type"  # names that no file has


@dataclass
class _Side:
    """The edges or the nodes, with their columns as the table names them."""

    table: Any
    roles: dict[str, Any]
    attributes: list[Any]
    text: list[Any] = field(default_factory=list)
    decimal: str | None = None


def read_context(given: SimpleNamespace) -> Context:
    """Read the files, given ``read_graph``'s arguments with lists for its lists of columns."""
    edge_file, roles, node_file = _open(given)
    edges = _find_edge_columns(edge_file, roles, given)
    end_names = [edges.roles["source"], edges.roles["target"]]
    # Parquet has types of its own. Beside a file that has none, its ids are compared as text.
    ids_are_text = any(file_format(f) != "Parquet" for f in (given.edges, *node_paths(given.nodes)))
    edge_ids = pd.Index([])
    if ids_are_text:
        ends, edge_ids = number_ends(*(column(edges.table, name, "edge") for name in end_names))
        if given.source_type is None:
            check_id_spaces(end_names, ends, edge_file)
    nodes = _read_nodes(node_file, edge_ids, given)

    if ids_are_text:
        listed = None if nodes.table is None else nodes.table[nodes.roles["node_id"]]
        end_columns, node_ids = identify(ends, edge_ids, listed, given.missing)
        for name, end_column in zip(end_names, end_columns, strict=True):
            edges.table[name] = end_column
        if nodes.table is not None:
            nodes.table[nodes.roles["node_id"]] = node_ids
    if given.missing:
        edges.table, seen = _without_missing_ends(edges.table, end_names, given.missing)
        if nodes.table is None and given.source_type is None:
            nodes.table, nodes.roles["node_id"] = _node_table(seen), NODE_ID
    if file_format(given.edges) == "adjacency list":
        nodes.table = _node_table(nodes.table[NODE_ID])
    context = _join(edges, nodes, given)
    if given.source_type is not None and ids_are_text:
        return context.derive(node_ids=with_own_types(context.schema.index), keys=None)
    return context


def _open(given: SimpleNamespace) -> tuple[TableFile, dict[str, Any], TableFile | None]:
    """Return the edges, their columns by role, and the nodes if the same file has them."""
    path, roles = Path(given.edges).expanduser(), {role: vars(given)[role] for role in _EDGE_ROLES}
    if file_format(path) not in NETWORKX_FORMATS:
        hints = TableHints(
            roles, given.header, given.edge_attributes, allows_lone_ids=bool(given.missing)
        )
        return _table(path, hints, given), roles, None
    with naming(path):
        options = given.node_id, given.weight, given.directed, given.encoding
        edges, nodes, given.directed = read_networkx(path, *options)
    return (
        TableFile(path, edges),
        roles | {"source": SOURCE, "target": TARGET},
        TableFile(path, nodes),
    )


def _table(path: FilePath, hints: TableHints, given: SimpleNamespace) -> TableFile:
    return read_table(Path(path).expanduser(), hints, given.sep, given.comment, given.encoding)


def _find_edge_columns(file: TableFile, roles: dict[str, Any], given: SimpleNamespace) -> _Side:
    roles = {role: resolve(file.table, name) for role, name in roles.items()}
    names = [resolve(file.table, name) for name in given.edge_attributes]
    taken = roles | dict(enumerate(names))
    roles["source"], roles["target"] = find_ends(file.table, taken, file.path)
    text = [resolve(file.table, name) for name in given.text if name in given.edge_attributes]
    file.declare_categories(names, given.categorical)
    if roles["layer"] is not None and file_format(file.path) != "Parquet":
        codes, found = pd.factorize(column(file.table, roles["layer"], "edge"))
        if (layers := ids_from_text(pd.Index(found))).is_unique:  # integers, if all spell one
            file.table[roles["layer"]] = pd.Categorical.from_codes(codes, layers)
    decimal = given.decimal or file.decimal_mark([roles["source"], roles["target"]])
    return _Side(file.table, roles, names, text, decimal)


def _read_nodes(file: TableFile | None, edge_ids: pd.Index, given: SimpleNamespace) -> _Side:
    wanted = given.attributes
    roles = {"node_id": given.node_id if file is None else NODE_ID, "node_type": given.node_type}
    if isinstance(given.nodes, Mapping):
        hints = TableHints(roles, given.header, (), edge_ids)
        files = {kind: _table(path, hints, given) for kind, path in given.nodes.items()}
        file = _stack_types(files, given.node_id, edge_ids)
        roles = {"node_id": _ID, "node_type": _TYPE}
    elif given.nodes is not None:
        hints = TableHints(roles, given.header, wanted, edge_ids, is_bare=not wanted)
        file = _table(given.nodes, hints, given)
    if file is None:
        return _Side(None, roles, wanted)

    roles = {role: resolve(file.table, name) for role, name in roles.items()}
    if roles["node_id"] is None:
        roles["node_id"] = find_node_id(file.table, edge_ids, file.path)
    column(file.table, roles["node_id"], "node")  # which names a missing one
    if file.is_text:
        check_last_row(file.table, edge_ids, file.path)
    names = [resolve(file.table, name) for name in wanted]
    text = [resolve(file.table, name) for name in given.text if name in wanted]
    file.declare_categories(names, given.categorical)
    decimal = given.decimal or (file.decimal_mark([roles["node_id"]]) if names else None)
    return _Side(file.table, roles, names, text, decimal)


def _stack_types(
    files: dict[str, TableFile], node_id: Name | None, edge_ids: pd.Index
) -> TableFile:
    """Return the node files of several types as one, with a column for the id and the type."""
    tables = []
    for kind, file in files.items():
        name = resolve(file.table, node_id)
        name = find_node_id(file.table, edge_ids, file.path) if name is None else name
        ids = column(file.table, name, "node").astype(object)
        tables.append(file.table.assign(**{_ID: ids, _TYPE: kind}))
    return TableFile(file.path, concatenated(tables), file.sep)


def _without_missing_ends(
    edges: pd.DataFrame, end_names: list[Any], missing: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows with two ends, and the ids of all rows as they first appear."""
    ends = edges[end_names].astype(object)
    is_missing = ends.isna() | ends.isin(missing)
    return edges[~is_missing.any(axis=1)], pd.unique(ends.to_numpy()[~is_missing.to_numpy()])


def _node_table(seen: Any) -> pd.DataFrame:
    """Return the nodes of an edge file in the order that they have without a node file."""
    ids = as_index(list(seen))
    return pd.DataFrame({NODE_ID: ids.sort_values() if are_positions(ids) else ids})


def _join(edges: _Side, nodes: _Side, given: SimpleNamespace) -> Context:
    return context_from_tables(
        edges.table,
        nodes.table,
        directed=given.directed,
        edge_attributes=edges.attributes,
        source_type=given.source_type,
        target_type=given.target_type,
        attributes=nodes.attributes,
        text=edges.text + nodes.text,
        unknown_nodes=given.unknown_nodes,
        decimals=(edges.decimal, nodes.decimal),
        **edges.roles,
        **nodes.roles,
    )
