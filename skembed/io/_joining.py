"""Join an edge file and node files into the arguments of ``Graph``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from skembed._files import FilePath
from skembed.graph import column, ids_from_text, parts_from_tables, read_numbers
from skembed.io._formats import read_markup
from skembed.io._headers import Layout, Name, resolve
from skembed.io._identifying import identify, with_own_types
from skembed.io._numbering import number_ends
from skembed.io._options import file_format, node_paths
from skembed.io._roles import check_id_spaces, check_last_row, find_ends, find_node_id
from skembed.io._table_files import TableFile, naming, read_attributes, read_table

_EDGE_ROLES = ("source", "target", "weight", "layer", "time")
_ID, _TYPE = "\0id", "\0type"  # names that no file has


@dataclass
class _Side:
    """The edges or the nodes, with their columns as the table names them."""

    table: Any
    roles: dict[str, Any]
    attributes: list[Any]
    text: list[Any] = field(default_factory=list)


def read_parts(given: SimpleNamespace) -> dict[str, Any]:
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
            check_id_spaces(end_names, ends, edge_file.path)
    _read_edge_values(edge_file, edges, end_names, given)
    nodes = _read_nodes(node_file, edge_ids, edges.text, given)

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
            nodes.table = pd.DataFrame({"id": seen.tolist()})
    parts = _join(edges, nodes, given)
    if given.source_type is not None and ids_are_text:
        parts["node_ids"] = with_own_types(parts["node_ids"])
    return parts if file_format(given.edges) == "Parquet" else _with_numbered_layers(parts)


def _open(given: SimpleNamespace) -> tuple[TableFile, dict[str, Any], TableFile | None]:
    """Return the edges, their columns by role, and the nodes if the same file has them."""
    path, roles = Path(given.edges).expanduser(), {role: vars(given)[role] for role in _EDGE_ROLES}
    if file_format(path) not in ("GraphML", "GML"):
        return _table(path, Layout(roles, given.header, given.edge_attributes), given), roles, None
    with naming(path):
        edges, nodes = read_markup(path, given.node_id, given.weight)
    return TableFile(path, edges), roles | {"source": 0, "target": 1}, TableFile(path, nodes)


def _table(path: FilePath, layout: Layout, given: SimpleNamespace) -> TableFile:
    return read_table(Path(path).expanduser(), layout, given.sep, given.comment, given.encoding)


def _find_edge_columns(file: TableFile, roles: dict[str, Any], given: SimpleNamespace) -> _Side:
    roles = {role: resolve(file.table, name) for role, name in roles.items()}
    names = [resolve(file.table, name) for name in given.edge_attributes]
    taken = roles | dict(enumerate(names))
    roles["source"], roles["target"] = find_ends(file.table, taken, file.path)
    text = [resolve(file.table, name) for name in given.text if name in given.edge_attributes]
    return _Side(file.table, roles, names, text)


def _read_edge_values(
    file: TableFile, edges: _Side, end_names: list[Any], given: SimpleNamespace
) -> None:
    if given.weight is not None and file.is_text:
        weights = column(edges.table, edges.roles["weight"], "edge")
        mark = given.decimal or file.decimal_mark(end_names)
        edges.table[edges.roles["weight"]] = read_numbers(weights, mark)
    read_attributes(file, end_names, edges.attributes, given.categorical, edges.text, given.decimal)


def _read_nodes(
    file: TableFile | None, edge_ids: pd.Index, edge_text: list[Any], given: SimpleNamespace
) -> _Side:
    wanted = given.attributes
    roles = {"node_id": given.node_id if file is None else 0, "node_type": given.node_type}
    if isinstance(given.nodes, Mapping):
        layout = Layout(roles, given.header, (), edge_ids)
        files = {kind: _table(path, layout, given) for kind, path in given.nodes.items()}
        file = _stack_types(files, given.node_id, edge_ids)
        roles = {"node_id": _ID, "node_type": _TYPE}
    elif given.nodes is not None:
        layout = Layout(roles, given.header, wanted, edge_ids, is_bare=not wanted)
        file = _table(given.nodes, layout, given)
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
    ids = [roles["node_id"]]
    read_attributes(file, ids, names, given.categorical, edge_text + text, given.decimal)
    return _Side(file.table, roles, names, text)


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
    return TableFile(file.path, pd.concat(tables, ignore_index=True), file.sep)


def _without_missing_ends(
    edges: pd.DataFrame, end_names: list[Any], missing: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows with two ends, and the ids of all rows as they first appear."""
    ends = edges[end_names].astype(object)
    is_missing = ends.isna() | ends.isin(missing)
    return edges[~is_missing.any(axis=1)], pd.unique(ends.to_numpy()[~is_missing.to_numpy()])


def _join(edges: _Side, nodes: _Side, given: SimpleNamespace) -> dict[str, Any]:
    return parts_from_tables(
        edges.table,
        nodes.table,
        directed=given.directed,
        edge_attributes=edges.attributes,
        source_type=given.source_type,
        target_type=given.target_type,
        attributes=nodes.attributes,
        text=edges.text + nodes.text,
        unknown_nodes=given.unknown_nodes,
        **edges.roles,
        **nodes.roles,
    )


def _with_numbered_layers(parts: dict[str, Any]) -> dict[str, Any]:
    """Turn the layers' names into integers, if all are the text of one."""
    if "layers" in parts and (names := ids_from_text(pd.Index(list(parts["layers"])))).is_unique:
        parts["layers"] = dict(zip(names, parts["layers"].values(), strict=True))
        if "events" in parts:
            events, columns = parts["events"]
            parts["events"] = replace(events, layer_names=tuple(names.tolist())), columns
    return parts
