"""Numbers written as text, with either decimal mark."""

import pandas as pd

_CURRENCY = "$€£¥₹"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_OTHER_MARK = {".": ",", ",": "."}
_SAMPLE_ROWS = 10_000
#: Digits among currency signs, per cents, grouping marks or date punctuation, with no letter.
LIKE_A_NUMBER = rf"[\d\s{_CURRENCY}%.,:/()'+-]*\d([eE][-+]?\d+)?[\s{_CURRENCY}%)-]*"


def parse_numbers(text: pd.Series, mark: str) -> pd.Series:
    """Return the numbers that are written with this decimal mark, and NaN for other text."""
    text, scale = _without_unit(text.str.replace("\N{MINUS SIGN}", "-"))
    grouping, decimal = f"[{_OTHER_MARK[mark]}{_SPACERS}]", f"[{mark}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({grouping}\d{{3}})+|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}})"
    number = rf"[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?|[iI]nf(inity)?)"
    valid = text[text.str.fullmatch(number)]
    bare = valid.str.replace(grouping, "", regex=True).str.replace(mark, ".")
    return bare.astype(float).reindex(text.index) * scale


def _without_unit(text: pd.Series) -> tuple[pd.Series, float]:
    """Remove a currency or per cent sign that every value has."""
    for sign in f"%{_CURRENCY}" if len(text) else "":
        if sign in text.iloc[0] and text.str.contains(sign, regex=False).all():
            return text.str.replace(rf"\s*[{sign}]\s*", "", regex=True), 0.01 if sign == "%" else 1
    return text, 1


def readings(text: pd.Series) -> dict[str, pd.Series]:
    """Return the numbers under each decimal mark that explains all of the text."""
    parsed = {mark: parse_numbers(text, mark) for mark in _OTHER_MARK}
    return {mark: numbers for mark, numbers in parsed.items() if not numbers.hasnans}


def decimal_mark(table: pd.DataFrame) -> str | None:
    """Return the decimal mark that a table's text columns prove, if they agree on one."""
    proven: set[str] = set()
    for _, cells in table.head(_SAMPLE_ROWS).items():
        if cells.dtype.kind == "O" and pd.api.types.infer_dtype(cells) == "string":
            text = cells.dropna().astype(str).str.strip()
            marks = list(readings(text[text.str.contains(r"\d")]))
            proven.update(marks if len(marks) == 1 else ())
    return proven.pop() if len(proven) == 1 else None


def as_numbers(text: pd.Series, decimal: str | None) -> pd.Series | None:
    """Return the numbers, or None if some text is none.

    ``decimal`` settles ``1.200`` and ``1,200``. With None, the first is a fraction and the
    second a question. With "?", both are questions.
    """
    found = readings(text)
    if len(found) < 2 or found["."].equals(found[","]):
        return next(iter(found.values()), None)
    if decimal in found:
        return found[decimal]
    if decimal is None and not text.str.contains(",").any():
        return found["."]
    row = (found["."] != found[","]).idxmax()
    raise ValueError(
        f"The column {text.name!r} holds {text[row]!r}, which may be {found['.'][row]:g} or "
        f"{found[','][row]:g}. Pass decimal= to read_graph, or convert it to numbers. If these are "
        "categories, name the column in categorical=, or use astype('category')."
    )
