"""Named attribute columns: encoding a table as a matrix."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import Attributes, as_attributes, is_mostly_filled
from skembed.graph._cells import read_columns
from skembed.graph._dates import as_seconds
from skembed.graph._lists import Words, as_vectors, count_tags, tag_name


class Column(NamedTuple):
    """What a column of the attribute matrix stands for."""

    name: str
    #: For an indicator or a count: its category, tag or word.
    category: str | None = None
    #: "category", "tag", "word", "number", "date", "flag", "mark" (yes or blank), or "" if unknown.
    kind: str = ""
    #: Dates are seconds from here, since float32 counts those from 1970 in steps of 128.
    origin: float = 0.0


Columns = tuple[Column, ...]


def as_columns(stored: Iterable[tuple[Any, ...]] | None) -> Columns | None:
    """Return columns from their stored tuples, which before format 3 had two fields."""
    if stored is None or (isinstance(stored, tuple) and stored and isinstance(stored[0], Column)):
        return stored  # type: ignore[return-value]
    return tuple(
        Column(*c) if len(c) > 2 or c[1] is None else Column(c[0], c[1], "category") for c in stored
    )


def is_table(value: Any) -> bool:
    return hasattr(value, "columns")


def as_frame(table: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table, or a dict of columns, as a pandas one."""
    return table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)


def encode_attributes(attributes: Any) -> tuple[Attributes, Columns | None]:
    """Return attributes as a matrix, and the columns' meanings if they came as a table."""
    if not is_table(attributes):
        return as_attributes(attributes), None
    table = as_frame(attributes)
    names = table.columns.map(str)
    if not names.is_unique:
        raise ValueError(f"The column {names[names.duplicated()][0]!r} occurs more than once.")
    blocks = [sp.csc_array((len(table), 0), dtype=np.float32)]
    columns: list[Column] = []
    for name, (_, values) in zip(names, read_columns(table).items(), strict=True):
        block, encoded = _encode_column(name, values)
        blocks.append(block)
        columns += encoded
    is_unnamed = table.columns.equals(pd.RangeIndex(len(columns)))
    return _side_by_side(blocks), None if is_unnamed else tuple(columns)


def _side_by_side(blocks: list[sp.csc_array]) -> Attributes:
    stops = np.cumsum([block.shape[1] for block in blocks])
    shape = blocks[0].shape[0], stops[-1]
    if not is_mostly_filled(sum(block.nnz for block in blocks), shape):
        return as_attributes(sp.hstack(blocks))
    by_column = np.empty(shape, np.float32, order="F")
    with np.errstate(over="ignore"):  # what overflows is reported as infinite, by name
        for block, stop in zip(blocks, stops, strict=True):
            by_column[:, stop - block.shape[1] : stop] = block.toarray()
    return as_attributes(by_column, copy=False)


def _encode_column(name: str, values: pd.Series) -> tuple[sp.csc_array, list[Column]]:
    if values.dtype == "category":
        codes, categories = pd.factorize(values, sort=True)
        names = [tag_name(category) for category in categories]
        return indicators(codes, len(names)), [Column(name, c, "category") for c in names]
    if values.dtype == object:
        return _encode_lists(name, values)
    is_time = values.dtype.kind in "mM"
    numbers = as_seconds(values) if is_time else values.to_numpy(float, na_value=np.nan)
    known = numbers[~np.isnan(numbers)]
    column = Column(name, kind="number" if len(known) else "")
    if values.dtype.kind == "M":
        is_exact = (known == known.astype(np.float32)).all()
        column = Column(name, kind="date", origin=0.0 if is_exact else np.median(known).item())
    elif values.dtype.kind == "b":
        column = Column(name, kind="mark" if known.all() else "flag")
        numbers = np.nan_to_num(numbers) if column.kind == "mark" else numbers
    return sp.csc_array(numbers[:, None] - column.origin), [column]


def _encode_lists(name: str, cells: pd.Series) -> tuple[sp.csc_array, list[Column]]:
    is_text = isinstance(cells.dropna().iloc[0], Words)
    vectors = None if is_text else as_vectors(cells.rename(name))
    if vectors is not None:
        columns = [Column(f"{name}_{i}", kind="number") for i in range(vectors.shape[1])]
        return sp.csc_array(vectors), columns
    counts, tags = count_tags(cells)
    if not tags:
        return _encode_column(name, pd.Series(np.nan, cells.index))
    return counts, [Column(name, tag, "word" if is_text else "tag") for tag in tags]


def indicators(codes: np.ndarray, n_categories: int) -> sp.csc_array:
    """Return a one-hot row for each code, and an empty one for -1."""
    rows = np.flatnonzero(codes >= 0)
    ones = np.ones(len(rows), np.float32)
    return sp.csc_array((ones, (rows, codes[rows])), shape=(len(codes), n_categories))


def column_names(columns: Iterable[Column]) -> list[str]:
    return [c.name if c.category is None else f"{c.name}={c.category}" for c in columns]
