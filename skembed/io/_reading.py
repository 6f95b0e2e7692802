"""Read a graph from an edge file and a node file."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skembed._files import FilePath
from skembed._parameters import BOOLEAN, NONE, TEXT, integer, list_of
from skembed.graph import (
    Attributes,
    Graph,
    as_words,
    check_attributes,
    column,
    decimal_mark,
    encode_attributes,
    graph_from_parts,
    ids_from_text,
    parts_from_tables,
    plain,
    read_columns,
    read_numbers,
)
from skembed.io._compression import DAMAGED, format_suffix, read_bytes
from skembed.io._delimited import decode, read_delimited
from skembed.io._formats import read_excel, read_markup, read_matrix_market, read_parquet
from skembed.io._headers import Layout, Name, resolve
from skembed.io._identifying import identify, with_own_types
from skembed.io._numbering import number_ends
from skembed.io._roles import check_id_spaces, check_last_row, find_ends, find_node_id

_FORMATS = {
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "Excel"),
    ".mtx": "Matrix Market",
    ".graphml": "GraphML",
    ".gml": "GML",
}
_ID, _TYPE = "\0id", "\0type"  # names that no file has
_READ_AS_TEXT = ("text", "Excel")
_FIELD_OPTIONS = {
    "weight",
    "layer",
    "node_id",
    "attributes",
    "categorical",
    "node_type",
    "time",
    "edge_attributes",
    "text",
}
_TABLE_OPTIONS = _FIELD_OPTIONS | {
    "nodes",
    "source",
    "target",
    "missing",
    "source_type",
    "target_type",
    "unknown_nodes",
}
_OPTIONS = {
    "text": _TABLE_OPTIONS | {"header", "decimal", "sep", "comment", "encoding"},
    "Parquet": _TABLE_OPTIONS,
    "Excel": _TABLE_OPTIONS | {"header"},
    "Matrix Market": set(),
    "GraphML": _FIELD_OPTIONS,
    "GML": _FIELD_OPTIONS,
}


def read_graph(
    edges: FilePath,
    nodes: FilePath | Mapping[str, FilePath] | None = None,
    *,
    source: Name | None = None,
    target: Name | None = None,
    weight: Name | None = None,
    layer: Name | None = None,
    time: Name | None = None,
    edge_attributes: Sequence[Name] | None = None,
    source_type: str | None = None,
    target_type: str | None = None,
    node_id: Name | None = None,
    attributes: Sequence[Name] | None = None,
    text: Sequence[Name] | None = None,
    categorical: Sequence[Name] = (),
    node_type: Name | None = None,
    unknown_nodes: str = "error",
    missing: Sequence[str] | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sep: str | None = None,
    comment: str | None = "auto",
    encoding: str = "utf-8-sig",
) -> Graph:
    """Read a graph from text, Parquet, Excel, Matrix Market, GraphML or GML files.

    The tables are joined as in ``Graph.from_edges``. Ids in text files stay text,
    unless all are plain integers. Where a file could be read in two ways, the error
    names the option that settles it.

    Parameters
    ----------
    edges, nodes : path-like
        The suffix gives the format, and any other is read as delimited text. All but
        Parquet may also end in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``. An option that
        cannot apply to the format is an error. With ``source_type``, ``nodes`` can be a
        dict with a file for each type.
    edge_attributes, source_type, target_type, text, unknown_nodes
        As in ``Graph.from_edges``.
    source, target, weight, layer, time : str or int, default=None
        Edge columns, by name or by position from 0. The ends default to columns with
        usual names, such as ``source`` and ``target``, or to the only two there are.
    node_id, node_type : str or int, default=None
        Node columns. The id defaults to the column ``id``, or else the first.
    attributes : list of str or int, default=None
        The node columns to read. No other is read, so that a target cannot slip in.
    categorical : list of str or int, default=()
        Those of the attributes to read as categories exactly as written, even if numbers.
    missing : list of str, default=None
        The ends that stand for no node, such as ``"NULL"``, or just ``""``. A row with
        one, or with an empty end, then gives no edge, but its other end is a node.
    header : bool, default=None
        Whether the files start with a header. A file whose columns you name does.
    decimal : {".", ","}, default=None
        The decimal mark. By default, the one that the file's numbers prove.
    sep : str, default=None
        The separator; ``" "`` is any white space.
    comment : str or None, default="auto"
        What starts a comment. ``"auto"`` takes ``#`` and ``%``, and asks about a
        comment that may be data.
    encoding : str, default="utf-8-sig"
    """
    _check_options(locals())
    path, text_options = Path(edges).expanduser(), (sep, comment, encoding)
    wanted, of_edges, text = (
        [] if n is None else list(n) for n in (attributes, edge_attributes, text)
    )
    wanted += [name for name in text if name not in wanted + of_edges]
    edge_columns = {
        "source": source,
        "target": target,
        "weight": weight,
        "layer": layer,
        "time": time,
    }
    node_columns = {"node_id": node_id, "node_type": node_type}

    if _format(path) == "Matrix Market":
        with _reading(path):
            return Graph(read_matrix_market(path))
    node_file = None
    if _format(path) in ("GraphML", "GML"):
        with _reading(path):
            edge_file, node_file = (_File(path, t) for t in read_markup(path, node_id, weight))
        edge_columns, node_columns["node_id"] = edge_columns | {"source": 0, "target": 1}, 0
    else:
        edge_file = _read_table(path, Layout(edge_columns, header, of_edges), *text_options)

    edge_table = edge_file.table
    roles = {key: resolve(edge_table, name) for key, name in edge_columns.items()}
    edge_names = [resolve(edge_table, name) for name in of_edges]
    end_names = roles["source"], roles["target"] = find_ends(
        edge_table, roles | dict(enumerate(edge_names)), path
    )
    # Parquet has types of its own. Beside a file that has none, its ids are compared as text.
    ids_are_text = any(_format(file) != "Parquet" for file in (edges, *_paths(nodes)))
    edge_ids = pd.Index([])
    if ids_are_text:
        ends, edge_ids = number_ends(*(column(edge_table, name, "edge") for name in end_names))
        if source_type is None:
            check_id_spaces(end_names, ends, path)
    if weight is not None and _format(path) in _READ_AS_TEXT:
        weights = column(edge_table, roles["weight"], "edge")
        mark = decimal or edge_file.decimal_mark(end_names)
        edge_table[roles["weight"]] = read_numbers(weights, mark)

    free_text = [resolve(edge_table, name) for name in text if name in of_edges]
    _read_attributes(edge_file, list(end_names), edge_names, categorical, free_text, decimal)

    if isinstance(nodes, Mapping):
        layout = Layout(node_columns, header, (), edge_ids)
        files = {
            k: _read_table(Path(f).expanduser(), layout, *text_options) for k, f in nodes.items()
        }
        node_file = _stack_types(files, node_id, edge_ids)
        node_columns = {"node_id": _ID, "node_type": _TYPE}
    elif nodes is not None:
        layout = Layout(node_columns, header, wanted, edge_ids, is_bare=not wanted)
        node_file = _read_table(Path(nodes).expanduser(), layout, *text_options)
    node_table = listed = None
    attributes = wanted
    if node_file is not None:
        node_table = node_file.table
        node_columns = {key: resolve(node_table, name) for key, name in node_columns.items()}
        if node_columns["node_id"] is None:
            node_columns["node_id"] = find_node_id(node_table, edge_ids, node_file.path)
        listed = column(node_table, node_columns["node_id"], "node")
        if _format(node_file.path) in _READ_AS_TEXT:
            check_last_row(node_table, edge_ids, node_file.path)
        attributes = [resolve(node_table, name) for name in wanted]
        free_text += [resolve(node_table, name) for name in text if name in wanted]
        ids = [node_columns["node_id"]]
        _read_attributes(node_file, ids, attributes, categorical, free_text, decimal)

    if ids_are_text:
        end_columns, node_ids = identify(ends, edge_ids, listed, missing)
        for name, end_column in zip(end_names, end_columns, strict=True):
            edge_table[name] = end_column
        if node_table is not None:
            node_table[node_columns["node_id"]] = node_ids
    if missing:
        edge_table, seen = _without_missing_ends(edge_table, list(end_names), missing)
        if node_table is None and source_type is None:
            node_table = pd.DataFrame({"id": seen.tolist()})

    parts = parts_from_tables(
        edge_table,
        node_table,
        edge_attributes=edge_names,
        source_type=source_type,
        target_type=target_type,
        attributes=attributes,
        text=free_text,
        unknown_nodes=unknown_nodes,
        **roles,
        **node_columns,
    )
    if source_type is not None and ids_are_text:
        parts["node_ids"] = with_own_types(parts["node_ids"])
    if "layers" in parts and _format(path) != "Parquet":
        names = ids_from_text(pd.Index(list(parts["layers"])))
        if names.is_unique:
            parts["layers"] = dict(zip(names, parts["layers"].values(), strict=True))
            if "events" in parts:
                events, columns = parts["events"]
                parts["events"] = replace(events, layer_names=tuple(names.tolist())), columns
    return graph_from_parts(parts)


def read_in_columns(
    edges: FilePath,
    nodes: FilePath | None = None,
    *,
    attributes: Sequence[str] | None = None,
    text: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    **options: Any,
) -> tuple[Graph, Iterator[Attributes]]:
    """Return `read_graph`'s graph without the nodes' attributes, and those one column at a time."""
    for option, value in ("attributes", attributes), ("text", text), ("categorical", categorical):
        (NONE | list_of(TEXT)).check(option, value)
    text, of_edges = list(text or ()), list(options.get("edge_attributes") or ())
    names = list(dict.fromkeys([*(attributes or ()), *(n for n in text if n not in of_edges)]))
    if names and (nodes is None or isinstance(nodes, Mapping) or _format(nodes) != "Parquet"):
        raise ValueError("The attributes must be columns of one Parquet file, given as nodes=.")
    words, labels = ([n for n in given or () if n not in names] for given in (text, categorical))
    graph = read_graph(edges, nodes, text=words or None, categorical=labels or (), **options)
    ids = graph.node_ids

    def read(name: str) -> Attributes:
        with _reading(path := Path(nodes or "").expanduser()):
            file = _File(path, pd.read_parquet(path, columns=[name]))
        is_text = name in text
        _read_attributes(file, [], [name], [name] * (name in categorical), [name] * is_text, None)
        cells = file.table[name].reset_index(drop=True)
        cells = (as_words(cells) if is_text else cells).reindex(range(len(ids)))
        values = encode_attributes(cells.to_frame(name))[0]
        check_attributes(values, lambda node: plain(ids[node]), lambda _: name)
        return values

    return graph, map(read, names)


@dataclass
class _File:
    path: Path
    table: pd.DataFrame
    sep: str | None = None

    def decimal_mark(self, id_columns: Sequence[Any]) -> str | None:
        """Return the mark that all the file's values prove, or "?" where 1.200 is a question."""
        if _format(self.path) == "Excel":
            return "."  # its numbers were turned into text here
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        unproven = "?" if self.sep == ";" else None
        return decimal_mark(self.table.drop(columns=list(id_columns))) or unproven


def _paths(nodes: Any) -> list[FilePath]:
    return list(nodes.values()) if isinstance(nodes, Mapping) else [nodes] * (nodes is not None)


def _stack_types(files: dict[str, _File], node_id: Name | None, edge_ids: pd.Index) -> _File:
    """Return the node files of several types as one, with a column for the id and the type."""
    tables = []
    for kind, file in files.items():
        name = resolve(file.table, node_id)
        name = find_node_id(file.table, edge_ids, file.path) if name is None else name
        ids = column(file.table, name, "node").astype(object)
        tables.append(file.table.assign(**{_ID: ids, _TYPE: kind}))
    return _File(file.path, pd.concat(tables, ignore_index=True), file.sep)


def _format(path: FilePath) -> str:
    return _FORMATS.get(format_suffix(Path(path)), "text")


def _check_options(given: dict[str, Any]) -> None:
    (NONE | BOOLEAN).check("header", given["header"])
    (NONE | list_of(TEXT)).check("missing", given["missing"])
    for name in ("attributes", "categorical", "edge_attributes", "text"):
        names = list(given[name]) if isinstance(given[name], pd.Index | range) else given[name]
        (NONE | list_of(TEXT | integer(0))).check(name, names)
    if given["decimal"] not in (None, ".", ","):
        raise ValueError(f"decimal must be '.', ',' or None. Got {given['decimal']!r}.")

    edges, nodes = given["edges"], given["nodes"]
    usable = _OPTIONS[_format(edges)]
    for path in _paths(nodes) if "nodes" in usable else ():
        if "nodes" not in _OPTIONS[_format(path)]:
            raise ValueError(f"{path} holds a whole graph, not a table of nodes. Pass it alone.")
        usable = usable | _OPTIONS[_format(path)]
    defaults = {"nodes": None, **(read_graph.__kwdefaults__ or {})}
    for name, default in defaults.items():
        value = given[name]
        is_default = value is default or (isinstance(value, str) and value == default)
        if not is_default and name not in usable:
            raise ValueError(f"{name}= does not apply to the {_format(edges)} file {edges}.")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Name the file in whatever its reader raises."""
    try:
        yield
    except FileNotFoundError:
        raise
    except (ValueError, csv.Error, *DAMAGED) as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error


def _read_table(
    path: Path, layout: Layout, sep: str | None, comment: str | None, encoding: str
) -> _File:
    with _reading(path):
        if _format(path) == "Parquet":
            return _File(path, read_parquet(path, layout))
        if _format(path) == "Excel":
            return _File(path, read_excel(path, layout))
        return _File(
            path, *read_delimited(decode(read_bytes(path), encoding), layout, sep, comment)
        )


def _read_attributes(
    file: _File,
    id_columns: list[Any],
    names: list[Any],
    categorical: Sequence[Name],
    free_text: list[Any],
    decimal: str | None,
) -> None:
    """Replace the named columns by the values that they stand for."""
    table = file.table
    for name in names:
        cells = column(table, name, "edge or node")
        for declared in () if categorical is None else categorical:
            is_here = isinstance(declared, str) or declared < table.shape[1]
            if is_here and resolve(table, declared) == name:
                table[name] = cells.astype("category")
    names = [name for name in dict.fromkeys(names) if name not in id_columns + free_text]
    if names:
        table[names] = read_columns(table[names], decimal or file.decimal_mark(id_columns))


def _without_missing_ends(
    edges: pd.DataFrame, end_names: list[Any], missing: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the rows with two ends, and the ids of all rows as they first appear."""
    ends = edges[end_names].astype(object)
    is_missing = ends.isna() | ends.isin(missing)
    return edges[~is_missing.any(axis=1)], pd.unique(ends.to_numpy()[~is_missing.to_numpy()])
