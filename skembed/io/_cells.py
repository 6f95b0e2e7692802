"""Decide what cells of text mean: a header, ids, numbers or categories."""

import pandas as pd

_NUMBER = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
_INTEGER_ID = r"0|-?[1-9][0-9]{0,17}"
_CODE = r"0\d+"
_ISO_DATE = r"\d{4}-\d\d-\d\d([ T].*)?"
# Digits among currency signs, per cents, grouping marks or date punctuation, with no letter.
_DRESSED_NUMBER = r"[\d\s$€£¥%.,:/()'+-]*\d[\s$€£¥%)-]*"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?"}
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def is_number(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_NUMBER, na=False)


def heads_numbers(cells: pd.Series) -> bool:
    """Return whether a column is a word above numbers."""
    rest = cells.iloc[1:1000].dropna()
    first_is_word = pd.notna(cells.iloc[0]) and not is_number(cells.iloc[:1]).iloc[0]
    is_missing = str(cells.iloc[0]).lower() in _MISSING
    return bool(first_is_word and not is_missing and len(rest) and is_number(rest).all())


def as_ids(ids: pd.Index) -> pd.Index:
    """Return integers if every id is the plain text of one, so that none changes or merges."""
    is_text = ids.inferred_type == "string"
    if is_text and all(part.str.fullmatch(_INTEGER_ID).all() for part in (ids[:100], ids)):
        return ids.astype("int64")
    return ids


def as_values(cells: pd.Series, *, needs_numbers: bool = False) -> pd.Series:
    """Return a column as numbers, dates or categories, or say why it is none of them."""
    codes, distinct = pd.factorize(cells)
    text = pd.Series(distinct, dtype=object).astype(str)
    known = text[~text.str.lower().isin(_MISSING)]
    values = _convert(known, cells.name, needs_numbers)
    if values is not None:
        return values.reindex(codes).set_axis(cells.index)
    spellings = text.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if spellings.duplicated().any():
        twins = text[spellings == spellings[spellings.duplicated()].iloc[0]].tolist()
        raise ValueError(
            f"The column {cells.name!r} holds {twins}, which may be one category. Spell them "
            "alike, or name the column in categorical= to keep them apart."
        )
    return cells


def _convert(text: pd.Series, name: object, needs_numbers: bool) -> pd.Series | None:
    if not needs_numbers and len(text):
        if text.str.lower().isin(_TRUTH).all():
            return text.str.lower().map(_TRUTH)
        if text.str.fullmatch(_CODE).any() and text.str.isdigit().all():
            return None  # such as postcodes
        if text.str.fullmatch(_ISO_DATE).all():
            return pd.to_datetime(text, format="ISO8601", utc=True)
    # A comma is a decimal one if it cannot be grouping thousands.
    has_comma = text.str.contains(",")
    if not text.str.contains(".", regex=False).any() and is_number(text).all():
        could_group = text[has_comma].str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all()
        text = text if could_group else text.str.replace(",", ".")
    numbers = pd.to_numeric(text.str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
    if numbers.notna().all():
        return numbers.astype(float)
    if not needs_numbers and text.str.fullmatch(f"{_NUMBER}|{_DRESSED_NUMBER}").mean() <= 0.5:
        return None
    remedy = "" if needs_numbers else ", or name the column in categorical="
    raise ValueError(
        f"The column {name!r} holds {text[numbers.isna()].iloc[0]!r}, which is not a plain "
        f"number. Write numbers like 1234.5 and dates like 2024-01-31{remedy}."
    )
