"""Choose the columns of a table that hold ids, where the caller has not named them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skembed.io._headers import END_NAMES, ID_NAMES, filled_columns, spelled
from skembed.io._table_files import TableFile


def find_ends(table: pd.DataFrame, roles: dict[Any, Any], path: Path) -> tuple[Any, Any]:
    """Return the one pair of columns with usual names, or else the only columns left."""
    source, target = roles["source"], roles["target"]
    if source is not None and target is not None:
        return source, target
    unused = [name for name in table.columns if name not in roles.values()]
    pairs = [
        (first, second)
        for names in END_NAMES
        for first in spelled(unused, names[0])
        for second in spelled(unused, names[1])
    ]
    if source is None and target is None and len(pairs) == 1:
        return pairs[0]
    filled = filled_columns(table) or unused
    unused = [name for name in unused if name in filled]
    if any(isinstance(name, str) for name in unused):
        # An unnamed column under a header is the row number that pandas writes.
        unused = [name for name in unused if isinstance(name, str)]
    if len(unused) != (source, target).count(None):
        raise ValueError(
            f"Cannot tell which of the columns {list(table.columns[:20])} of {path} are an edge's "
            "two ends. Name them with source= and target=, and any weights with weight=. If the "
            "columns are split wrongly, pass sep=. If the ends are two kinds of node, such as "
            "users and items, also pass source_type= and target_type=."
        )
    return unused[0] if source is None else source, unused[-1] if target is None else target


def find_node_id(table: pd.DataFrame, edge_ids: pd.Index, path: Path) -> Any:
    """Return the column with a usual name, or else the first."""
    if usual := [found for name in ID_NAMES for found in spelled(table.columns, name)]:
        return usual[0]
    first, *others = filled_columns(table) or table.columns
    # Without a name, it may be the row numbers of pandas or R.
    if len(edge_ids) and not isinstance(first, str):
        for name in others:
            if isinstance(name, str) and edge_ids.isin(table[name].astype(str)).all():
                raise ValueError(
                    f"The ids of {path} may be in its unnamed column or in {name!r}. "
                    f"Pass node_id={first} or node_id={name!r}."
                )
    return first


def check_last_row(table: pd.DataFrame, edge_ids: pd.Index, path: Path) -> None:
    for last in table.iloc[-1:, 0]:
        if str(last).lower() in ("total", "totals", "sum", "```") and last not in edge_ids:
            raise ValueError(
                f"The last row of {path}, {last!r}, looks like a sum or a footer and not a node. "
                "Remove it, or move it up."
            )


def check_id_spaces(names: list[Any], ends: list[np.ndarray], file: TableFile) -> None:
    """To Neo4j, 1 under ``:START_ID(User)`` and 1 under ``:END_ID(Film)`` are two nodes."""
    spaces = {space for name in names for space in re.findall(r"_ID\((.*)\)", str(name))}
    if (len(spaces) > 1 or file.has_two_sides) and np.isin(ends[0], ends[1]).any():
        raise ValueError(
            f"The columns {list(names)} of {file.path} share ids that stand for different nodes. "
            "Name the two kinds with source_type= and target_type=."
        )
