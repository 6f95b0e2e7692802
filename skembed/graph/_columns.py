"""Named attribute columns: encoding a table, and matching one graph's columns to another's."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import OneHotEncoder

from skembed.graph._validation import as_csr, plain

# A table's column and, for an indicator, the category that it stands for.
Column = tuple[str, str | None]
Columns = tuple[Column, ...]

_NUMERIC_KINDS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"}


def is_table(value: Any) -> bool:
    return hasattr(value, "columns")


def as_frame(table: Any) -> pd.DataFrame:
    """Return a pandas or polars table, or a dict of columns, as a pandas one."""
    if isinstance(table, pd.DataFrame):
        return table
    if not is_table(table):
        return pd.DataFrame(table)
    # Column by column, since polars needs pyarrow for to_pandas.
    return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})


def encode_attributes(attributes: Any) -> tuple[sp.csr_array, Columns | None]:
    """Return attributes as a matrix, and the columns' names if they came as a table."""
    if not is_table(attributes):
        return as_csr(attributes, "attributes"), None
    table = as_frame(attributes)
    names = table.columns.map(str)
    if not names.is_unique:
        raise ValueError(f"The column {names[names.duplicated()][0]!r} occurs more than once.")
    blocks = [sp.csc_array((len(table), 0), dtype=np.float32)]
    columns: list[Column] = []
    for name, (_, values) in zip(names, table.items(), strict=True):
        block, categories = _encode_column(values)
        blocks.append(block)
        columns += [(name, category) for category in categories]
    is_unnamed = table.columns.equals(pd.RangeIndex(len(columns)))
    return as_csr(sp.hstack(blocks), "attributes"), None if is_unnamed else tuple(columns)


def _encode_column(values: pd.Series) -> tuple[sp.csc_array, list[str | None]]:
    if values.dtype.kind in "mM":
        values = (values - pd.Timestamp(0, tz=values.dt.tz)) if values.dtype.kind == "M" else values
        values = values.dt.total_seconds()
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind in _NUMERIC_KINDS or values.isna().all():
        numbers = values.astype(object if kind == "categorical" else values.dtype)
        return sp.csc_array(numbers.to_numpy(float, na_value=np.nan)[:, None]), [None]
    if kind not in ("string", "categorical", "bytes"):
        kinds = sorted({type(value).__name__ for value in values.dropna()})
        raise ValueError(
            f"The column {values.name!r} holds values of type {' and '.join(kinds)}. "
            "An attribute column must hold numbers alone, or text alone."
        )
    codes, categories = pd.factorize(values, sort=True)
    encoder = OneHotEncoder(categories=[np.arange(len(categories))], handle_unknown="ignore")
    indicators = sp.csc_array(encoder.fit_transform(codes[:, None]))
    return indicators, [str(plain(category)) for category in categories]


def column_names(columns: Columns) -> list[str]:
    return [name if category is None else f"{name}={category}" for name, category in columns]


def align_columns(
    attributes: sp.csr_array, columns: Columns | None, wanted: Columns | None, n_wanted: int
) -> sp.csr_array:
    """Return attributes in the wanted columns: by name if both have names, else by position.

    A category that is not wanted is dropped, and one that does not occur is zero.
    """
    if columns is None or wanted is None or columns == wanted:
        if attributes.shape[1] != n_wanted:
            raise ValueError(f"Expected {n_wanted} attribute columns. Got {attributes.shape[1]}.")
        return attributes
    _check_kinds(attributes, columns, wanted)
    position = {column: index for index, column in enumerate(wanted)}
    kept = [index for index, column in enumerate(columns) if column in position]
    picked = attributes[:, kept]
    targets = np.array([position[columns[index]] for index in kept], picked.indices.dtype)
    aligned = sp.csr_array(
        (picked.data, targets[picked.indices], picked.indptr), (attributes.shape[0], n_wanted)
    )
    aligned.sort_indices()
    return aligned


def _check_kinds(attributes: sp.csr_array, columns: Columns, wanted: Columns) -> None:
    numeric_at = {name: index for index, (name, kind) in enumerate(columns) if kind is None}
    present = {name for name, _ in columns}
    for name, wants_numbers in {name: kind is None for name, kind in wanted}.items():
        if name not in present:
            raise ValueError(f"The attribute column {name!r} is missing.")
        if wants_numbers and name not in numeric_at:
            raise ValueError(f"The attribute column {name!r} held numbers, and now holds text.")
        if not wants_numbers and name in numeric_at:
            values = attributes[:, [numeric_at[name]]].toarray()
            if not np.isnan(values).all():  # an empty column has no kind
                raise ValueError(f"The attribute column {name!r} held text, and now holds numbers.")
