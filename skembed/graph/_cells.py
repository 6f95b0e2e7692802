"""The one rule for what a column holds: numbers, flags, dates, categories or lists."""

import numpy as np
import pandas as pd

from skembed.graph._dates import parse_dates
from skembed.graph._lists import parse_lists
from skembed.graph._numbers import LIKE_A_NUMBER, as_numbers, decimal_mark, parse_numbers

TRUTH = {"true": True, "false": False, "yes": True, "no": False}
MISSING_WORDS = ["na", "n/a", "#n/a", "nan", "null", "\\n", "none", "<na>", "-", "?"]
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"date", "datetime", "datetime64"}
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_MANY_CATEGORIES, _NEARLY_ALL = 100, 0.9
_AS_CATEGORIES = "name the column in read_graph's categorical=, or use astype('category')"


def read_columns(table: pd.DataFrame, decimal: str | None = None) -> pd.DataFrame:
    """Return a table with columns of numbers, booleans, dates, durations, categories or lists."""
    decimal = decimal or decimal_mark(table)
    columns = [_read_column(cells, decimal) for _, cells in table.items()]
    return pd.DataFrame(dict(enumerate(columns)), table.index).set_axis(table.columns, axis=1)


def read_numbers(cells: pd.Series, decimal: str | None = None) -> pd.Series:
    """Return a column of text as numbers, or name a cell that is none."""
    codes, text = _distinct_text(cells)
    text = text[~text.str.lower().isin(MISSING_WORDS)]
    numbers = as_numbers(text, decimal)
    if numbers is None:
        raise ValueError(_not_a_number(text, decimal) + ".")
    return numbers.reindex(codes).set_axis(cells.index)


def as_categories(cells: pd.Series) -> pd.Series:
    """Return a column as categories, whatever its cells look like."""
    if pd.api.types.infer_dtype(cells) == "string":
        cells = cells.str.strip().replace("", None)
    return cells.astype("category")


def _read_column(cells: pd.Series, decimal: str | None) -> pd.Series:
    if cells.isna().all():
        return pd.Series(np.nan, cells.index)
    if str(cells.dtype).startswith(("category", "dictionary")):
        return cells if cells.dtype == "category" else cells.astype(object).astype("category")
    if cells.dtype.kind in "iufmM" and not isinstance(cells.dtype, pd.ArrowDtype):
        return cells
    kind = pd.api.types.infer_dtype(cells)
    if kind == "string":
        return _read_text(cells, decimal)
    if kind == "boolean":
        return cells.astype("boolean")
    if kind in _NUMERIC:
        return pd.Series(cells.to_numpy(float, na_value=np.nan), cells.index)
    if kind == "period":
        return pd.Series(pd.PeriodIndex(cells).start_time, cells.index)
    if kind == "bytes":
        return cells.astype("category")
    return _read_objects(cells.astype(object), decimal)


def _read_objects(cells: pd.Series, decimal: str | None) -> pd.Series:
    kind = pd.api.types.infer_dtype(cells.dropna())
    if kind in _DATES:
        return pd.to_datetime(cells, utc=True)
    if kind.startswith("timedelta"):
        return pd.to_timedelta(cells)
    if cells.dropna().map(lambda cell: isinstance(cell, _LISTS)).all():
        return cells
    if cells.map(pd.api.types.is_scalar).all():
        # A mixture, such as numbers and "n/a", means what it would in a file.
        values = _read_text(cells.map(str, na_action="ignore"), decimal)
        if values.dtype != "category":
            return values
    kinds = sorted({type(value).__name__ for value in cells.dropna()})
    raise ValueError(
        f"The column {cells.name!r} holds values of type {' and '.join(kinds)}. An attribute "
        f"column must hold numbers, flags, dates, text or lists. For categories, {_AS_CATEGORIES}."
    )


def _distinct_text(cells: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return each cell's code, and the text of each code that is not blank."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, name=cells.name).astype(str).str.strip()
    return codes, text[text != ""]


def _read_text(cells: pd.Series, decimal: str | None) -> pd.Series:
    codes, text = _distinct_text(cells)
    values = _parse(text[~text.str.lower().isin(MISSING_WORDS)], decimal)
    if values is None:
        _check_categories(text.drop_duplicates(), np.isin(codes, text.index).sum())
        values = text.astype("category")
    return values.reindex(codes).set_axis(cells.index)


def _parse(text: pd.Series, decimal: str | None) -> pd.Series | None:
    """Return the values of distinct text, or None if it names categories."""
    if not len(text):
        return pd.Series(dtype=float)
    if text.str.lower().isin(TRUTH).all():
        return text.str.lower().map(TRUTH).astype("boolean")
    if text.str.isdigit().all() and text.str.fullmatch(r"0\d+").any():
        return None  # such as postcodes
    if (lists := parse_lists(text)) is not None:
        return lists
    values = as_numbers(text, decimal)
    values = parse_dates(text) if values is None else values
    if values is None and text.str.fullmatch(LIKE_A_NUMBER).mean() > 0.5:
        raise ValueError(f"{_not_a_number(text, decimal)}. For categories, {_AS_CATEGORIES}.")
    return values


def _not_a_number(text: pd.Series, decimal: str | None) -> str:
    """Name the cell that stands out most."""
    is_number = parse_numbers(text, "," if decimal == "," else ".").notna()
    odd = text[(is_number * 2 + text.str.fullmatch(LIKE_A_NUMBER)).idxmin()]
    return (
        f"The column {text.name!r} holds {odd!r}, which is not a plain number. "
        "Write numbers like 1234.5 and dates like 2024-01-31"
    )


def _check_categories(text: pd.Series, n_filled: int) -> None:
    if len(text) > max(_MANY_CATEGORIES, _NEARLY_ALL * n_filled):
        raise ValueError(
            f"The column {text.name!r} has {len(text):,} distinct values in {n_filled:,} rows, "
            f"such as {text.iloc[0][:80]!r}, so it looks like ids or free text. Leave it out, name "
            f"it in text= or, for an indicator of each value, {_AS_CATEGORIES}."
        )
    spellings = text.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if spellings.duplicated().any():
        twins = text[spellings == spellings[spellings.duplicated()].iloc[0]].tolist()
        raise ValueError(
            f"The column {text.name!r} holds {twins}, which may be one category. Spell them "
            f"alike or, to keep them apart, {_AS_CATEGORIES}."
        )
