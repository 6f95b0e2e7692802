"""Read a graph from an edge file and a node file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from skembed._files import FilePath
from skembed._parameters import BOOLEAN, NONE, TEXT, integer, list_of
from skembed.graph import Graph, column, parts_from_tables
from skembed.io._cells import as_ids, as_values, heads_numbers, is_number
from skembed.io._delimited import read_cells

Name = str | int
_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("id1", "id2"),
    ("node1", "node2"),
    ("node_1", "node_2"),
)
_ID_NAMES = ("id", "node_id", "nodeid", "node")


def read_graph(
    edges: FilePath,
    nodes: FilePath | None = None,
    *,
    source: Name | None = None,
    target: Name | None = None,
    weight: Name | None = None,
    layer: Name | None = None,
    node_id: Name | None = None,
    attributes: Sequence[Name] | None = None,
    categorical: Sequence[Name] = (),
    node_type: Name | None = None,
    header: bool | None = None,
    sep: str | None = None,
    comment: str | None = "#",
    encoding: str = "utf-8-sig",
) -> Graph:
    """Read a graph from CSV, TSV, white-space or Parquet files.

    The tables are joined as in ``Graph.from_edges``. Ids in text files stay text,
    unless all are plain integers. Where a file could be read in two ways, the error
    names the option that settles it.

    Parameters
    ----------
    edges, nodes : path-like
        Text files may end in ``.gz``, ``.bz2``, ``.xz`` or ``.zip``.
    source, target, weight, layer : str or int, default=None
        Edge columns, by name or by position from 0. The ends default to columns with
        usual names, such as ``source`` and ``target``, or to the only two there are.
    node_id, node_type : str or int, default=None
        Node columns. The id defaults to the column ``id``, or else the first.
    attributes : list of str or int, default=None
        The node columns to read. No other is read, so that a target cannot slip in.
    categorical : list of str or int, default=()
        Those of the attributes to read as categories exactly as written, even if numbers.
    header : bool, default=None
        Whether the files start with a header. A file whose columns you name does.
    sep : str, default=None
        The separator; ``" "`` is any white space.
    comment : str or None, default="#"
        What starts a comment line.
    encoding : str, default="utf-8-sig"
    """
    (NONE | BOOLEAN).check("header", header)
    for name, names in (("attributes", attributes), ("categorical", categorical)):
        names = list(names) if isinstance(names, pd.Index | range) else names
        (NONE | list_of(TEXT | integer(0))).check(name, names)
    options: dict[str, Any] = {"sep": sep, "comment": comment, "encoding": encoding}
    edge_columns = {"source": source, "target": target, "weight": weight, "layer": layer}
    edge_table, ends = _read_edges(Path(edges).expanduser(), edge_columns, header, options)

    node_table, node_columns = None, {"node_id": node_id, "node_type": node_type}
    if nodes is not None:
        path, wanted = Path(nodes).expanduser(), [] if attributes is None else list(attributes)
        named = [node_id, node_type, *wanted]
        node_table = _read_nodes(
            path, named, header, options, edge_table[[ends["source"], ends["target"]]]
        )
        node_columns = {key: _resolve(node_table, name) for key, name in node_columns.items()}
        if node_id is None:
            usual = [found for name in _ID_NAMES for found in _spelled(node_table, name)]
            node_columns["node_id"] = [*usual, node_table.columns[0]][0]
        attributes = [_resolve(node_table, name) for name in wanted]
        kept_as_text = [_resolve(node_table, name) for name in categorical]
        for name in attributes:
            values = column(node_table, name, "node")
            if name in kept_as_text:
                node_table[name] = values.astype("category")
            elif not _is_parquet(path) and name != node_columns["node_id"]:
                node_table[name] = as_values(values)
        _agree_on_id_type(edge_table, ends, node_table, node_columns["node_id"], Path(edges), path)

    parts = parts_from_tables(edge_table, node_table, attributes=attributes, **ends, **node_columns)
    if not all(_is_parquet(Path(path)) for path in (edges, nodes or edges)):
        parts["node_ids"] = as_ids(parts["node_ids"])
        if "layers" in parts:
            names = as_ids(pd.Index(list(parts["layers"])))
            parts["layers"] = dict(zip(names, parts["layers"].values(), strict=True))
    return Graph(**parts)


def _read_edges(
    path: Path, columns: dict[str, Any], header: bool | None, options: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    if _is_parquet(path):
        table = pd.read_parquet(path)
    else:
        table = read_cells(path, is_edge_list=True, **options)
        if header is None:
            header = _names_any(columns.values()) or _edges_have_header(table, columns, path)
        table = _with_header(table, path) if header else table
    columns = {key: _resolve(table, name) for key, name in columns.items()}
    columns["source"], columns["target"] = _find_ends(table, columns, path)
    if columns["weight"] is not None and not _is_parquet(path):
        weights = column(table, columns["weight"], "edge")
        table[columns["weight"]] = as_values(weights, needs_numbers=True)
    return table, columns


def _read_nodes(
    path: Path, named: list[Any], header: bool | None, options: dict[str, Any], ends: pd.DataFrame
) -> pd.DataFrame:
    if _is_parquet(path):
        table = pd.read_parquet(path)
        return (
            table
            if isinstance(table.index, pd.RangeIndex) and not table.index.name
            else table.reset_index()
        )
    table = read_cells(path, is_edge_list=False, **options)
    if _names_any(named):
        header = True
    elif header is None:
        header = _nodes_have_header(table, _resolve(table, named[0]) or 0, ends, path)
    last = table.iloc[-1, 0]
    if str(last).lower() in ("total", "totals", "sum") and not ends.isin([last]).any(axis=None):
        raise ValueError(
            f"The last row of {path}, {last!r}, looks like a sum and not a node. "
            "Remove it, or move it up."
        )
    return _with_header(table, path) if header else table


def _edges_have_header(table: pd.DataFrame, columns: dict[str, Any], path: Path) -> bool:
    words = set(table.iloc[0].str.lower())
    if any(words >= set(pair) for pair in _END_NAMES):
        return True
    ends = [_resolve(table, columns[end]) for end in ("source", "target")]
    if pd.isna(table.iat[0, 0]) and table.shape[1] > 2 and table[0][1:2].eq("0").all():
        return True  # pandas wrote its row numbers
    cells = table.iloc[:, :2] if None in ends else table[ends]
    weight = _resolve(table, columns["weight"])
    if cells.apply(heads_numbers).all() or (weight is not None and heads_numbers(table[weight])):
        return True
    if weight is not None and is_number(table[weight][:1]).all():
        return False
    if cells[:2].apply(is_number).all(axis=None) or cells[1:].isin(
        cells.iloc[0].dropna().tolist()
    ).any(axis=None):
        return False
    raise _unclear_header(table, path)


def _nodes_have_header(table: pd.DataFrame, id_column: int, ends: pd.DataFrame, path: Path) -> bool:
    first_id = table[id_column].iloc[0]
    if ends.astype(str).isin([first_id]).any(axis=None):
        return False
    if table.iloc[0].str.lower().isin(_ID_NAMES).any() or table.apply(heads_numbers).any():
        return True
    if is_number(table[id_column][:2]).all():
        return False
    raise _unclear_header(table, path)


def _unclear_header(table: pd.DataFrame, path: Path) -> ValueError:
    return ValueError(
        f"Cannot tell whether the first row of {path}, {table.iloc[0].tolist()[:10]}, is a header. "
        "Pass header=True or header=False."
    )


def _with_header(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    names, rows = table.iloc[0].fillna("").tolist(), table.iloc[1:].reset_index(drop=True)
    if (rows[rows.iloc[:, -1] == names[-1]].fillna("") == names).all(axis=1).any():
        raise ValueError(f"The header of {path}, {names[:10]}, comes again among its rows.")
    return rows.set_axis(names, axis=1)


def _find_ends(table: pd.DataFrame, columns: dict[str, Any], path: Path) -> tuple[Any, Any]:
    source, target = columns["source"], columns["target"]
    if source is None and target is None:
        for first, second in _END_NAMES:
            if _spelled(table, first) and _spelled(table, second):
                return _spelled(table, first)[0], _spelled(table, second)[0]
    # An unnamed column is the row number that pandas writes.
    unused = [name for name in table.columns if name != "" and name not in columns.values()]
    if (source is None or target is None) and len(unused) != (source, target).count(None):
        raise ValueError(
            f"Cannot tell which of the columns {list(table.columns[:20])} of {path} are an edge's "
            "two ends. Name them with source= and target=, and any weights with weight=. If the "
            "columns are split wrongly, pass sep=."
        )
    return unused[0] if source is None else source, unused[-1] if target is None else target


def _resolve(table: pd.DataFrame, name: Any) -> Any:
    """Return the column that a position or a name, in any letter case, stands for."""
    if name is None or name in table.columns:
        return name
    if isinstance(name, str):
        return [*_spelled(table, name), name][0]
    if not 0 <= name < table.shape[1]:
        raise ValueError(f"There is no column {name}: the columns are {list(table.columns[:20])}.")
    return table.columns[name]


def _spelled(table: pd.DataFrame, name: str) -> list[Any]:
    return [found for found in table.columns if str(found).lower() == name.lower()]


def _names_any(columns: Any) -> bool:
    return any(isinstance(name, str) for name in columns)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def _agree_on_id_type(
    edges: pd.DataFrame, ends: dict[str, Any], nodes: pd.DataFrame, node_id: Any, *paths: Path
) -> None:
    """A text file has no types, so beside one, a Parquet file's ids are compared as text."""
    if len({_is_parquet(path) for path in paths}) > 1:
        for table, name in ((edges, ends["source"]), (edges, ends["target"]), (nodes, node_id)):
            table[name] = column(table, name, "Parquet").map(str, na_action="ignore")
