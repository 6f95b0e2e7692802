"""Find the columns of a file that hold ids, and turn their text into node ids."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from skembed.graph import MISSING_WORDS, ids_from_text, typed_ids
from skembed.io._headers import END_NAMES, ID_NAMES, filled_columns, spelled
from skembed.io._table_files import TableFile

# Below this, Arrow is done before a kernel has been loaded.
_MANY_ROWS = 1_000_000
_DATABASE_NULLS = ["NULL", "\\N", "#N/A"]
_ROUNDED = r"\d(?:[.,]\d+)?[eE]\+\d\d+"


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


def number_ends(sources: pd.Series, targets: pd.Series) -> tuple[list[np.ndarray], pd.Index]:
    """Return a code for each end, -1 where it is empty, and the text of each code."""
    chunks = [*_as_text(sources).chunks, *_as_text(targets).chunks]
    text, encoded = pa.chunked_array(chunks, pa.large_string()), None
    if len(sources) >= _MANY_ROWS and not text.null_count:
        from skembed.io._hashing import encode_by_hash  # numba is slow to import

        encoded = encode_by_hash(text)
    if encoded is None:
        encoded = text.dictionary_encode().combine_chunks()
    codes = encoded.indices.fill_null(-1).to_numpy()
    return np.split(codes, 2), pd.Index(encoded.dictionary.to_pandas())


def _as_text(cells: pd.Series) -> pa.ChunkedArray:
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = cells.astype("string")
    text = pa.array(cells, pa.large_string())
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def identify(
    ends: list[np.ndarray], text: pd.Index, listed: pd.Series | None, missing: Sequence[str] | None
) -> tuple[list[pd.Categorical], pd.Index | None]:
    """Return the encoded ends, and the ids ``listed`` in a node file, as ids of one type."""
    if missing is None:
        _check_for_nulls(text, listed)
    elif (is_id := ~text.isin(missing)).sum() < len(text):
        ends, text = _recode(ends, np.where(is_id, is_id.cumsum() - 1, -1)), text[is_id]
    n_in_edges = len(text)
    if listed is not None:
        if listed.hasnans:
            raise ValueError(f"The node id in row {listed.isna().argmax()} is missing.")
        text = text.append(pd.Index(_as_text(listed).to_pandas()))
    ids = ids_from_text(text)
    categories = ids[:n_in_edges]
    if ids.dtype.kind == "i":  # "2" and "2.0" have become one
        codes, categories = categories.factorize()
        ends = ends if len(categories) == n_in_edges else _recode(ends, codes)
    else:
        _check_for_rounding(text)
    dtype = pd.CategoricalDtype(categories)
    columns = [pd.Categorical.from_codes(codes, dtype=dtype, validate=False) for codes in ends]
    return columns, None if listed is None else ids[n_in_edges:]


def with_own_types(ids: pd.Index) -> pd.Index:
    """Return pairs of a type and an id, with integers for each type whose ids all are."""
    table = pd.DataFrame(ids.tolist(), columns=["type", "id"], dtype=object)
    for rows in table.groupby("type").indices.values():
        table.iloc[rows, 1] = ids_from_text(pd.Index(table["id"].iloc[rows].tolist())).tolist()
    return typed_ids(table["type"].tolist(), pd.Index(table["id"]))


def _recode(ends: list[np.ndarray], new_codes: np.ndarray) -> list[np.ndarray]:
    return [np.append(new_codes, -1)[codes] for codes in ends]


def _check_for_nulls(text: pd.Index, listed: pd.Series | None) -> None:
    """Taken for an id, a word for "nobody" would become the best connected node."""
    words = text[text.str.len() <= max(map(len, MISSING_WORDS))]
    words = words[words.str.lower().isin(MISSING_WORDS)]
    if len(words) and ids_from_text(text.drop(words)).dtype.kind != "i":
        words = words[words.isin(_DATABASE_NULLS)]  # among text, NA may well be Namibia
    if len(words) and listed is not None:
        words = words[~words.isin(listed)]
    if len(words):
        raise ValueError(
            f"Some edges end in {words[0]!r}, which may be an id or stand for no node. Pass "
            f"missing={words.tolist()} to leave those edges out, or missing=[] if it is an id."
        )


def _check_for_rounding(text: pd.Index) -> None:
    rounded = text[text.str.fullmatch(_ROUNDED)]
    if len(rounded):
        raise ValueError(
            f"The id {rounded[0]!r} looks like a long number that a spreadsheet has rounded, so "
            "several nodes may share it. Export the file again, with the ids as text."
        )
