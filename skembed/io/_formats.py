"""Formats that another library reads: Parquet, Excel, Matrix Market and those of networkx."""

import importlib
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp

from skembed._utils.limits import require_memory
from skembed.graph import NODE_ID, SOURCE, TARGET, Graph, as_frame, networkx_tables
from skembed.io._compression import format_suffix, read_bytes
from skembed.io._delimited import decode, without_empty_rows
from skembed.io._headers import ID_NAMES, N_FIRST_ROWS, TableHints, spelled
from skembed.io._options import file_format


def read_parquet(path: Path, hints: TableHints) -> pd.DataFrame:
    table = read_parquet_columns(path, _id_columns(path, hints) if hints.is_bare else None)
    has_row_numbers = isinstance(table.index, pd.RangeIndex) and not table.index.name
    return table if hints.is_edge_list or has_row_numbers else table.reset_index()


def read_parquet_columns(path: Path, names: list[str] | None) -> pd.DataFrame:
    stored = pq.read_table(path, columns=names, use_pandas_metadata=True)
    # Parquet itself keeps only categories of text.
    described = (stored.schema.pandas_metadata or {}).get("columns", ())
    declared = {column["name"] for column in described if column["pandas_type"] == "categorical"}
    table = as_frame(stored)
    return table.astype(dict.fromkeys(declared & set(table.columns), "category"))


def _id_columns(path: Path, hints: TableHints) -> list[str] | None:
    """Return the columns that can hold ids and types, or None if only the cells would tell."""
    stored = pd.Index(pq.ParquetDataset(path).schema.names)
    usual = [found for name in ID_NAMES for found in spelled(stored, name)]
    given = [name for name in hints.columns.values() if name is not None]
    is_known = usual or hints.columns["node_id"] is not None
    return list(dict.fromkeys(usual + given)) if is_known and set(given) <= set(stored) else None


def read_excel(path: Path, hints: TableHints) -> pd.DataFrame:
    """Return a sheet as a table of text, so that the rules for text files apply."""
    if format_suffix(path) in (".xlsx", ".xlsm"):  # for the others, pandas names its library
        require("openpyxl", "excel", path)
    try:
        sheets = pd.read_excel(
            io.BytesIO(read_bytes(path)), None, header=None, dtype=object, na_filter=False
        )
    except (KeyError, SyntaxError, pd.errors.OptionError) as error:
        raise ValueError(f"it is not a workbook. ({error})") from error
    sheets = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    kind = "edges" if hints.is_edge_list else "nodes"
    names = [name for name in sheets if len(sheets) == 1 or name.lower() == kind]
    if not names:
        raise ValueError(f"its filled sheets are {list(sheets)}. Name one of them {kind!r}.")
    cells = sheets[names[0]].map(_cell_text)
    cells = cells.iloc[hints.count_titles(cells[:N_FIRST_ROWS].to_numpy().tolist()) :]
    return hints.name_columns(without_empty_rows(cells.mask(cells == "").reset_index(drop=True)))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, int | float) and abs(cell) >= 1e15:
        return f"{cell:.14E}"  # a spreadsheet keeps 15 digits, so this must not pass for an id
    return "" if pd.isna(cell) else str(cell).strip()


def read_matrix_market(path: Path, directed: bool | None) -> Graph:
    content = read_bytes(path)
    n_rows, n_columns, n_entries, *_, symmetry = scipy.io.mminfo(io.BytesIO(content))
    if n_rows != n_columns:
        raise ValueError(f"its matrix is {n_rows} by {n_columns}, and a graph's is square.")
    job = f"A matrix of {n_rows:,} nodes and {n_entries:,} entries"
    require_memory(32.0 * max(n_rows, n_entries), job, "Read a part of it.")
    directed = False if directed is None and symmetry == "symmetric" else directed
    return Graph(sp.coo_array(scipy.io.mmread(io.BytesIO(content))), directed=directed)


def require(library: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(library)
    except ImportError as error:
        raise ImportError(
            f"Reading {path.name} needs {library}: pip install 'skembed[{extra}]'"
        ) from error


def read_networkx(
    path: Path, node_id: Any, weight: Any, directed: bool | None, encoding: str
) -> tuple[pd.DataFrame, pd.DataFrame, bool | None]:
    """Return a file's edges and nodes as `networkx_tables` does, and their direction."""
    nx, kind, content = require("networkx", "networkx", path), file_format(path), read_bytes(path)
    parsers: dict[str, Callable[[], Any]] = {
        "GraphML": lambda: nx.read_graphml(io.BytesIO(content)),
        "GEXF": lambda: nx.read_gexf(io.BytesIO(content)),
        "GML": lambda: nx.parse_gml(_with_repeats(decode(content, encoding)), label=None),
        "Pajek": lambda: nx.parse_pajek(_checked_pajek(decode(content, encoding))),
        "adjacency list": lambda: nx.parse_adjlist(
            filter(None, map(str.strip, decode(content, encoding).split("\n"))),
            create_using=nx.MultiDiGraph,
        ),
    }
    try:
        graph = parsers[kind]()
    except (nx.NetworkXError, AttributeError, LookupError, StopIteration, SyntaxError) as error:
        raise ValueError(f"it is no valid {kind} file. ({error})") from error
    edges, nodes, said = networkx_tables(graph, directed, weight)
    labels = nodes.get("label") if kind == "GML" else None
    if node_id is None and labels is not None and labels.is_unique and not labels.hasnans:
        node_id = "label"
    if node_id not in (None, "id", *nodes.columns):
        raise ValueError(f"its nodes have no field {node_id!r}. They have {list(nodes)[1:]}.")
    if node_id in nodes:
        ids = dict(zip(graph, nodes[node_id], strict=True))
        for table, name in (edges, SOURCE), (edges, TARGET), (nodes, NODE_ID):
            table[name] = [ids[node] for node in table[name]]
    return edges, nodes, directed if kind == "adjacency list" else said


def _with_repeats(gml: str) -> str:
    """networkx takes a repeated edge only in a graph that announces them."""
    return re.sub(r'("[^"]*"|#.*)|\bgraph\s*\[', lambda m: m[1] or "graph [ multigraph 1 ", gml)


def _checked_pajek(text: str) -> list[str]:
    """Return the lines of a file that networkx will not misread without a word."""
    text = re.sub(r"(?m)^[ \t]*(%.*)?(\n|\Z)", "", text)
    sections = [part.splitlines() for part in re.split(r"(?m)^[ \t]*(?=\*)", text) if part]
    filled = [lines for lines in sections if len(lines) > 1]
    titles = [lines[0].split()[0].lower() for lines in filled]
    if titles[:1] != ["*vertices"] or titles[1:] not in ([], ["*arcs"], ["*edges"], ["*matrix"]):
        raise ValueError(
            "a Pajek file must list its *Vertices, and then one of *Arcs, *Edges or *Matrix. "
            f"It has {titles[:5]}. For a plain list of edges, use another suffix, such as .txt."
        )
    labels = [re.sub(r'^\s*\S+\s+("[^"]*"|\S+).*', r"\1", line) for line in filled[0][1:]]
    if filled[0][0].split()[1:] != [str(len(set(labels)))] or len(set(labels)) < len(labels):
        raise ValueError(f"{filled[0][0]!r} must be followed by as many distinct labels.")
    numbers = {line.split()[0] for line in filled[0][1:]}
    for line in filled[1][1:] if titles[1:] not in ([], ["*matrix"]) else ():
        if len(line.split()) < 2 or not numbers.issuperset(line.split()[:2]):
            raise ValueError(f"the row {line[:80]!r} does not start with two of its vertices.")
    return [line for lines in filled for line in lines]
