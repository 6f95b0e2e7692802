"""The one rule for what a column holds: numbers, flags, dates, categories or lists."""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like, is_scalar

from skembed.graph._columns import ColumnGroup, Parsing
from skembed.graph._parsing import (
    LIKE_A_NUMBER,
    MISSING_WORDS,
    numbers_or_nan,
    parse_dates,
    parse_flags,
    parse_lists,
    parse_numbers,
)
from skembed.graph._validation import plain

AS_CATEGORIES = "name the column in read_graph's categorical=, or use astype('category')"
HOLDS = {
    **dict.fromkeys(["number", "unknown"], "numbers"),
    **dict.fromkeys(["lists", "tags"], "lists"),
    "flag": "flags",
    "date": "dates",
    "category": "text",
    "text": "free text",
    "vector": "vectors",
}
_PARSERS = {"flag": parse_flags, "lists": parse_lists, "number": parse_numbers, "date": parse_dates}
# What later cells may be, by the kind that a column has. A new column may be anything.
_LATER = {
    "number": ("number", "flag"),
    "flag": ("flag", "number"),
    "date": ("date",),
    "vector": ("lists",),
    "unknown": ("flag", "number", "date"),
}


class Cells(NamedTuple):
    """A column's values, in a type that suits their kind. Tags and vectors are both "lists"."""

    kind: str
    values: pd.Series
    parsing: Parsing


def parse_cells(cells: pd.Series, known: ColumnGroup) -> Cells:
    """Return what the cells stand for. If the column's kind is known, they must be of that kind."""
    if known.kind == "empty" and is_categorical(cells) and cells.count():
        return Cells("category", cells, replace(known.parsing, is_declared=True))
    found = _parse(cells.astype(object) if is_categorical(cells) else cells, known)
    is_allowed = found.kind in ("empty", *_LATER.get(known.kind, [found.kind]))
    if (known.kind, found.kind) == ("flag", "number"):
        is_allowed = found.values.dropna().isin([0, 1]).all()
    if not is_allowed:
        example = plain(found.values.dropna().iloc[-1])
        raise changed_kind(known, found.kind, f"It has {example!r}.")
    return found


def is_categorical(cells: pd.Series) -> bool:
    return str(cells.dtype).startswith(("category", "dictionary"))


def changed_kind(known: ColumnGroup, kind: str, remedy: str) -> ValueError:
    return ValueError(
        f"The column {known.name!r} held {HOLDS[known.kind]}, and now holds {HOLDS[kind]}. {remedy}"
    )


def _parse(cells: pd.Series, known: ColumnGroup) -> Cells:
    if not cells.count():
        return Cells("empty", pd.Series(np.nan, cells.index), known.parsing)
    if cells.dtype.kind in "iufmM" and not isinstance(cells.dtype, pd.ArrowDtype):
        return Cells("date" if cells.dtype.kind == "M" else "number", cells, known.parsing)
    if infer_dtype(cells) == "string":
        return _parse_text(cells, known)
    if cells.dtype != bool:
        cells = cells.astype(object).where(cells.notna(), None)
    match infer_dtype(cells.dropna()):
        case "boolean":
            kind, values = "flag", cells.astype("boolean")
        case "integer" | "floating" | "mixed-integer-float" | "decimal":
            kind, values = "number", cells.astype(float)
        case "timedelta" | "timedelta64":
            kind, values = "number", pd.to_timedelta(cells)
        case "date" | "datetime" | "datetime64":
            kind, values = "date", pd.to_datetime(cells, utc=True)
        case "period":
            kind, values = "date", pd.Series(pd.PeriodIndex(cells).start_time, cells.index)
        case "bytes":
            kind, values = "category", cells
        case _:
            return _parse_mixture(cells, known)
    return Cells(kind, values, known.parsing)


def _parse_mixture(cells: pd.Series, known: ColumnGroup) -> Cells:
    """Read lists, or values beside text, such as numbers beside "n/a"."""
    filled = cells.dropna()
    if all(is_list_like(cell) and not isinstance(cell, dict) for cell in filled):
        return Cells("lists", cells, known.parsing)
    if all(map(is_scalar, filled)):
        is_number = np.array([isinstance(c, Real) and not isinstance(c, bool) for c in cells])
        found = _parse_text(cells.mask(is_number).map(str, na_action="ignore"), known)
        if found.kind != "category" and not is_number.any():
            return found
        if found.values.dtype == float:
            return Cells("number", found.values.mask(is_number, cells).astype(float), found.parsing)
    types = sorted({type(value).__name__ for value in filled})
    odd = next((cell for cell in filled if isinstance(cell, str)), filled.iloc[-1])
    raise ValueError(
        f"The column {cells.name!r} holds values of type {' and '.join(types)}, such as {odd!r}. "
        f"It must hold numbers, flags, dates, text or lists. For categories, {AS_CATEGORIES}."
    )


def _parse_text(cells: pd.Series, known: ColumnGroup) -> Cells:
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, name=cells.name).astype(str).str.strip()
    text = text[~text.str.lower().isin(["", *MISSING_WORDS])]
    if not len(text):
        return Cells("empty", pd.Series(np.nan, cells.index), known.parsing)
    is_new = known.kind == "empty"
    if is_new and text.str.isdigit().all() and text.str.fullmatch(r"0\d+").any():
        return Cells("category", cells, known.parsing)  # such as postcodes
    for kind in _LATER.get(known.kind, _PARSERS):
        if parsed := _PARSERS[kind](text, known.parsing):
            return Cells(kind, parsed[0].reindex(codes).set_axis(cells.index), parsed[1])
    is_like_a_number = text.str.fullmatch(LIKE_A_NUMBER)
    is_number = numbers_or_nan(text, "," if known.parsing.decimal == "," else ".").notna()
    odd = text[(2 * is_number + is_like_a_number).idxmin()]  # the cell that stands out most
    if not is_new:
        raise changed_kind(known, "category", f"Write {odd!r} as its first cells were written.")
    if is_like_a_number.mean() > 0.5:
        raise ValueError(
            f"The column {text.name!r} holds {odd!r}, which is not a plain number. Write numbers "
            f"like 1234.5 and dates like 2024-01-31. For categories, {AS_CATEGORIES}."
        )
    return Cells("category", cells, known.parsing)


def as_floats(values: pd.Series) -> np.ndarray:
    """Return numbers and flags as floats, and durations and dates since 1970 as seconds."""
    if values.dtype.kind == "M":  # without a zone, in UTC
        since_1970 = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy()
        return (since_1970 - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    values = values.dt.total_seconds() if values.dtype.kind == "m" else values
    return values.to_numpy(float, na_value=np.nan)
