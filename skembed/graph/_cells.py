"""The one rule for what a column holds: numbers, flags, dates, categories or lists.

There is one parser for each kind of text. It takes a column's distinct cells and what is known of
how they are written. It returns their values and what is known then, or None for another kind.
"""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like, is_scalar
from pandas.tseries.api import guess_datetime_format

from skembed.graph._columns import ColumnGroup, Parsing
from skembed.graph._validation import plain

Parsed = tuple[pd.Series, Parsing] | None

MISSING_WORDS = ["na", "n/a", "#n/a", "nan", "null", "\\n", "none", "<na>", "-", "?"]
TRUTH = {"true": True, "false": False, "yes": True, "no": False}
#: In place of a decimal mark: 1.200 is a question, where otherwise it would be a fraction.
ASK = "?"

_CURRENCY = "$€£¥₹"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE_ROWS = 10_000
#: Digits among currency signs, per cents, grouping marks or date punctuation, with no letter.
LIKE_A_NUMBER = rf"[\d\s{_CURRENCY}%.,:/()'+-]*\d([eE][-+]?\d+)?[\s{_CURRENCY}%)-]*"
_CLOCK = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# pandas alone would also take "1", "may" and "now" for dates.
_LIKE_A_DATE = (
    r"([a-z]{3,9},? )?("
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|(\d\d?[-. ]+)?{_MONTH}[- ](\d\d?,? )?\d\d(\d\d)?|(19|20)\d\d-(0\d|1[012])"
    r")((,? |t)\d\d?:\d\d.*)?"
)


def parse_flags(text: pd.Series, known: Parsing) -> Parsed:
    flags = text.str.lower().map(TRUTH)
    return None if flags.hasnans else (flags.astype("boolean"), known)


def parse_numbers(text: pd.Series, known: Parsing) -> Parsed:
    """Read either decimal mark, grouped thousands, a common unit, or durations such as 10:30."""
    if text.str.fullmatch(_CLOCK).all():
        return pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00")), known
    unit, found = _readings(text)
    if not found or known.unit not in (None, unit):
        return None
    # Until a column has held numbers, the mark of the others only settles a tie.
    is_settled, known = known.unit is not None or len(found) == 2, replace(known, unit=unit)
    if len(found) == 2 and found["."].equals(found[","]):
        return found["."], known
    if is_settled and known.decimal in _OTHER_MARK:
        return (found[known.decimal], known) if known.decimal in found else None
    if len(found) == 1:
        ((mark, numbers),) = found.items()
        return numbers, replace(known, decimal=mark)
    if known.decimal != ASK and not text.str.contains(",").any():
        return found["."], replace(known, decimal=".", is_decimal_assumed=True)
    row = (found["."] != found[","]).idxmax()
    raise ValueError(
        f"The column {text.name!r} holds {text[row]!r}, which may be {found['.'][row]:g} or "
        f"{found[','][row]:g}. Pass decimal= to read_graph, or convert it to numbers. If these are "
        "categories, name the column in categorical=, or use astype('category')."
    )


def numbers_or_nan(text: pd.Series, mark: str) -> pd.Series:
    """Return the numbers that are written with this decimal mark, and NaN for other text."""
    grouping, decimal = f"[{_OTHER_MARK[mark]}{_SPACERS}]", f"[{mark}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}})"
    number = rf"[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)"
    text = text.str.replace("\N{MINUS SIGN}", "-")
    bare = text[text.str.fullmatch(number)].str.replace(grouping, "", regex=True)
    return bare.str.replace(mark, ".").astype(float).reindex(text.index)


def _readings(text: pd.Series) -> tuple[str, dict[str, pd.Series]]:
    """Return the sign that all cells have, and their numbers under each mark that explains all."""
    signs = (sign for sign in f"%{_CURRENCY}" if sign in text.iloc[0])
    unit = next((sign for sign in signs if text.str.contains(sign, regex=False).all()), "")
    text = text.str.replace(rf"\s*[{unit}]\s*", "", regex=True) if unit else text
    parsed = {mark: numbers_or_nan(text, mark) * (0.01 if unit == "%" else 1) for mark in ".,"}
    return unit, {mark: numbers for mark, numbers in parsed.items() if not numbers.hasnans}


def decimal_mark(table: pd.DataFrame) -> str | None:
    """Return the decimal mark that a table's text columns prove, if they agree on one."""
    proven: set[str] = set()
    for _, cells in table.head(_SAMPLE_ROWS).items():
        if cells.dtype.kind == "O" and pd.api.types.infer_dtype(cells) == "string":
            text = cells.dropna().astype(str).str.strip()
            text = text[text.str.contains(r"\d")]
            if len(text) and len(found := _readings(text)[1]) == 1:
                proven.update(found)
    return proven.pop() if len(proven) == 1 else None


def parse_dates(text: pd.Series, known: Parsing) -> Parsed:
    """Read ISO dates, or those with the day or the month first. Without a zone they are in UTC."""
    if not text.str.lower().str.fullmatch(_LIKE_A_DATE).all():
        return None
    with suppress(ValueError):
        return pd.to_datetime(text, format="ISO8601", utc=True), known
    # Told that the day is first, pandas would also turn the dates that start with their year.
    fields = text.str.extract(r"^\D*(\d\d?)[-/.](\d\d?)[-/.]").astype(float).dropna()
    unordered = _dates(text.drop(fields.index), day_first=False)
    if unordered is None or fields.empty:
        return None if unordered is None else (unordered, known)
    found = {}
    for day_first in (False, True) if known.day_first is None else (known.day_first,):
        has_months = fields[int(day_first)].max() <= 12
        if (
            has_months
            and (dates := _dates(text.loc[fields.index], day_first=day_first)) is not None
        ):
            found[day_first] = dates
    if len(found) == 2 and not found[False].equals(found[True]):
        row = (found[False] != found[True]).idxmax()
        raise ValueError(
            f"The column {text.name!r} holds {text[row]!r}, which may be "
            f"{found[False][row].date()} or {found[True][row].date()}. Write dates like "
            "2024-01-31, or use pandas.to_datetime."
        )
    if not found:
        return None
    day_first, dates = found.popitem()
    dates = pd.concat([dates, unordered]) if len(unordered) else dates
    return dates, known if found else replace(known, day_first=day_first)


def _dates(text: pd.Series, *, day_first: bool) -> pd.Series | None:
    """Try one format for all cells first, which is far faster than "mixed"."""
    with warnings.catch_warnings(action="ignore"):
        example = text.iloc[0] if len(text) and text.iloc[0][0].isdigit() else ""
        layouts = filter(None, [guess_datetime_format(example, dayfirst=day_first), "mixed"])
    for layout in layouts:
        with suppress(ValueError):
            return pd.to_datetime(text, format=layout, dayfirst=day_first, utc=True)
    return None


def parse_lists(text: pd.Series, known: Parsing) -> Parsed:
    """Read lists as Python, JSON or NumPy writes them."""
    if not (text.str.startswith("[") & text.str.endswith("]")).all():
        return None

    def parse(cell: str) -> list[object]:
        has_commas = "," in re.sub(r"'[^']*'|\"[^\"]*\"", "", cell)
        items = re.findall(r"'[^']*'|\"[^\"]*\"|[^\s\[\]]+", cell)
        return ast.literal_eval(cell if has_commas else f"[{','.join(items)}]")

    try:
        lists = text.astype(object).map(parse)
    except (SyntaxError, TypeError, ValueError, MemoryError, RecursionError):
        return None
    if any(item is ... for items in lists for item in items):
        raise ValueError(f"The column {text.name!r} holds lists that were cut short with '...'.")
    return lists, known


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
