"""Formats that another library reads: Parquet, Excel and Matrix Market."""

import importlib
import io
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp

from skembed._limits import require_memory
from skembed.graph import Graph, as_frame
from skembed.io._compression import format_suffix, read_bytes
from skembed.io._delimited import without_empty_rows
from skembed.io._headers import ID_NAMES, N_FIRST_ROWS, Layout, spelled


def read_parquet(path: Path, layout: Layout) -> pd.DataFrame:
    table = read_parquet_columns(path, _id_columns(path, layout) if layout.is_bare else None)
    has_row_numbers = isinstance(table.index, pd.RangeIndex) and not table.index.name
    return table if layout.is_edge_list or has_row_numbers else table.reset_index()


def read_parquet_columns(path: Path, names: list[str] | None) -> pd.DataFrame:
    stored = pq.read_table(path, columns=names, use_pandas_metadata=True)
    # Parquet itself keeps only categories of text.
    described = (stored.schema.pandas_metadata or {}).get("columns", ())
    declared = {column["name"] for column in described if column["pandas_type"] == "categorical"}
    table = as_frame(stored)
    return table.astype(dict.fromkeys(declared & set(table.columns), "category"))


def _id_columns(path: Path, layout: Layout) -> list[str] | None:
    """Return the columns that can hold ids and types, or None if only the cells would tell."""
    stored = pd.Index(pq.ParquetDataset(path).schema.names)
    usual = [found for name in ID_NAMES for found in spelled(stored, name)]
    given = [name for name in layout.columns.values() if name is not None]
    is_known = usual or layout.columns["node_id"] is not None
    return list(dict.fromkeys(usual + given)) if is_known and set(given) <= set(stored) else None


def read_excel(path: Path, layout: Layout) -> pd.DataFrame:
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
    kind = "edges" if layout.is_edge_list else "nodes"
    names = [name for name in sheets if len(sheets) == 1 or name.lower() == kind]
    if not names:
        raise ValueError(f"its filled sheets are {list(sheets)}. Name one of them {kind!r}.")
    cells = sheets[names[0]].map(_cell_text)
    cells = cells.iloc[layout.count_titles(cells[:N_FIRST_ROWS].to_numpy().tolist()) :]
    return layout.name_columns(without_empty_rows(cells.mask(cells == "").reset_index(drop=True)))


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
