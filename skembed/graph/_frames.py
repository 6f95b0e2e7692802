"""Tables of any library as pandas frames, and their columns by name."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skembed.graph._validation import plain


def is_table(value: Any) -> bool:
    return hasattr(value, "columns")


def as_frame(table: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table, a dict of columns or a list of rows as a frame.

    Beside a missing value integers stay integers, as a float would round a long one.
    """
    if type(table).__module__.startswith(("polars", "pyarrow")):
        return pd.DataFrame(table.to_pandas(integer_object_nulls=True))
    frame = table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    if isinstance(table, Mapping | list) and any(dtype.kind == "f" for dtype in frame.dtypes):
        floats = frame.select_dtypes(float)
        if len(rounded := floats.columns[(np.abs(floats.to_numpy()) >= 2**53).any(axis=0)]):
            frame[rounded] = pd.DataFrame(table, dtype=object)[rounded]
    return frame


def as_rows(rows: Any) -> pd.DataFrame | None:
    """Return a table, a dict or a list of dicts as a frame, and None for anything else."""
    if isinstance(rows, Mapping):
        return as_frame(rows if all(map(pd.api.types.is_list_like, rows.values())) else [rows])
    is_records = isinstance(rows, list) and rows and isinstance(rows[0], Mapping)
    return as_frame(rows) if is_records or is_table(rows) else None


def are_tables(nodes: Any) -> bool:
    """Return whether this is a dict with a table for each node type."""
    return isinstance(nodes, Mapping) and bool(nodes) and all(map(is_table, nodes.values()))


def concatenated(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return one table under another, in which integers stay exact and categories declared."""
    if len({tuple(table.dtypes.items()) for table in tables}) > 1:
        tables = [t.astype(dict.fromkeys(t.select_dtypes("integer"), object)) for t in tables]
    joined = pd.concat(tables, ignore_index=True)
    declared = {name for table in tables for name in table.select_dtypes("category")}
    return joined.astype(dict.fromkeys(declared, "category"))


def column(table: pd.DataFrame, name: Any, kind: str) -> pd.Series:
    """Return the named column of an edge or node table, or say which columns there are."""
    count = list(table.columns).count(name)
    if count != 1:
        raise ValueError(
            f"The {kind} table has {'more than one' if count else 'no'} column {name!r}. "
            f"Its columns are {list(table.columns[:20])}."
        )
    return table[name]


def filled_column(table: pd.DataFrame, name: Hashable, kind: str) -> pd.Series:
    values = column(table, name, kind)
    if values.hasnans:
        row = values.isna().to_numpy().argmax()
        raise ValueError(
            f"The column {name!r} of the {kind} table is empty in row {row} (counted from 0): "
            f"{[plain(cell) for cell in table.iloc[row, :10]]}."
        )
    return values
