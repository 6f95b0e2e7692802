"""Dates and times of every kind, as seconds."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LIKE_A_DATE = (
    r"([a-z]{3,9},? )?("
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|(\d\d?[-. ]+)?{_MONTH}[- ](\d\d?,? )?\d\d(\d\d)?|(19|20)\d\d-(0\d|1[012])"
    r")((,? |t)\d\d?:\d\d.*)?"
)
_CLOCK = r"\d+:[0-5]\d(:[0-5]\d(\.\d+)?)?"


def parse_dates(text: pd.Series) -> pd.Series | None:
    """Return the dates, or the durations such as ``10:30``; None if some text is neither."""
    if text.str.fullmatch(_CLOCK).all():
        return pd.to_timedelta(text.where(text.str.count(":") == 2, text + ":00"))
    if not text.str.lower().str.fullmatch(_LIKE_A_DATE).all():
        return None
    found = list(_readings(text))
    if len(found) == 2 and not found[0].equals(found[1]):
        row = (found[0] != found[1]).idxmax()
        raise ValueError(
            f"The column {text.name!r} holds {text[row]!r}, which may be {found[0][row].date()} or "
            f"{found[1][row].date()}. Write dates like 2024-01-31, or use pandas.to_datetime."
        )
    return found[0] if found else None


def _readings(text: pd.Series) -> Iterator[pd.Series]:
    """Yield the dates with the month first and with the day first, where that explains all."""
    with suppress(ValueError):
        yield pd.to_datetime(text, format="ISO8601", utc=True)
        return
    day_and_month = text.str.extract(r"^\D*(\d\d?)[-/.](\d\d?)[-/.]").astype(float)
    for month in (0, 1) if day_and_month.notna().any(axis=None) else (0,):
        if not (day_and_month[month] > 12).any():
            for layout in _layout(text.iloc[0], day_first=month == 1), "mixed":
                with suppress(ValueError):
                    yield pd.to_datetime(text, format=layout, dayfirst=month == 1, utc=True)
                    break


def _layout(example: str, *, day_first: bool) -> str:
    """Return one format for all values, which is far faster to read than "mixed"."""
    if not re.match(r"\d", example):
        return "mixed"
    with warnings.catch_warnings(action="ignore"):
        return guess_datetime_format(example, dayfirst=day_first) or "mixed"


def as_seconds(times: pd.Series) -> np.ndarray:
    """Return durations, or dates since 1970, in seconds. A date without a zone is in UTC."""
    if times.dtype.kind == "m":
        return times.dt.total_seconds().to_numpy(float, na_value=np.nan)
    since_1970 = pd.to_datetime(times, utc=True).dt.tz_localize(None).to_numpy()
    return (since_1970 - np.datetime64(0, "s")) / np.timedelta64(1, "s")
