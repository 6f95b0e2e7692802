"""One parser for each kind of text cell: flags, numbers, dates and lists.

Each takes a column's distinct cells and what is known of how they are written. It returns
their values and what is known afterwards, or None if some cell is not of its kind.
"""

import ast
import re
import warnings
from contextlib import suppress
from dataclasses import replace

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from skembed.graph._columns import Parsing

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
