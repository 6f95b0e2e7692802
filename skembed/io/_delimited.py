"""Split a delimited text file into a table of text."""

import ast
import contextlib
import io
import re
import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from skembed.io._headers import N_FIRST_ROWS, TableHints, is_number

_SEPARATORS = ("\t", ";", "|", ",")
_QUOTED = r'"[^"]*+(?:""[^"]*+)*"'
_QUOTED_CELL = rf"(?<![^\s,;|]){_QUOTED}"
_NETWORKX_ROW = re.compile(r"^(.+?)([ \t,;|])(\{(?:'.*)?\})[ \t]*$", re.MULTILINE)


def decode(content: bytes | bytearray, encoding: str) -> str:
    """Return the text of a file, in which what looks the same is the same."""
    not_text = (
        f"it is not text in {encoding}, and its suffix is not that of a Parquet, Excel, Matrix "
        "Market or other graph file. If it is text, pass encoding=."
    )
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise ValueError(f"{not_text} ({error})") from error
    if "\0" in text:
        raise ValueError(not_text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def read_delimited(
    text: str, hints: TableHints, sep: str | None, comment: str | None
) -> tuple[pd.DataFrame, str]:
    """Return the table, whose cells are stripped text or missing, and its separator."""
    if text.startswith("%%MatrixMarket"):
        raise ValueError("it is a Matrix Market file, whose name must end in .mtx.")
    if comment:
        text = without_comments(text, comment, hints)
    if hint := re.match(r"\s*sep=(.)\n", text):  # as spreadsheets write it
        sep, text = hint[1], text[hint.end() - 1 :]
    lines = _first_lines(text)
    if not lines:
        raise ValueError("it has no rows. If ids start like comments, pass comment=None.")
    if hints.is_edge_list and (row := _NETWORKX_ROW.match(lines[0][0])):
        return _networkx_table(text, row[2]), row[2]
    is_guessed = sep is None
    if sep is None or not (hints.is_edge_list or sep in text):
        sep = _find_separator([line[0] for line in lines], hints)
    rows = [_split(line[0], sep) for line in lines]
    n_titles = hints.count_titles(rows)
    if start := lines[n_titles].start():
        text = "\n" * text.count("\n", 0, start) + text[start:]  # line numbers stay
    if is_guessed and len(rows[n_titles]) == 1 and hints.edge_ids is not None:
        _require_one_column(text, hints.edge_ids)
    cells = _parse(text, sep, rows[n_titles], hints)
    if any(space in text for space in " \t" if space != sep):
        cells = cells.apply(lambda column: column.str.strip()).replace("", None)
    return hints.name_columns(without_empty_rows(cells)), sep


def without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    if cells[0].hasnans:
        cells = cells.dropna(how="all").reset_index(drop=True)
    if cells.empty:
        raise ValueError("all its cells are empty.")
    return cells


def _first_lines(text: str) -> list[re.Match[str]]:
    """Return the first lines that are not blank; a quoted cell may run over several."""
    line = re.compile(rf"^(?=.*\S)(?:{_QUOTED_CELL}|.)+", re.MULTILINE)
    return [match for _, match in zip(range(N_FIRST_ROWS), line.finditer(text), strict=False)]


def _patterns(sep: str) -> tuple[str, str]:
    """Return the patterns of a separator and of a cell. The csv module limits a cell's length."""
    if sep == " ":
        return r"[ \t]++", rf"(?>{_QUOTED}\S*|\S+)"
    if len(sep) > 1:
        return sep, rf"(?>(?:(?!{sep}).)*)"
    return re.escape(sep), rf"(?>(?: *{_QUOTED})?[^{re.escape(sep)}\n]*)"


def _split(line: str, sep: str) -> list[str]:
    between, cell = _patterns(sep)
    cells = (
        found["cell"].strip() for found in re.finditer(rf"(?:^|{between})(?P<cell>{cell})", line)
    )
    return [re.sub(r'(?s)^"(.*)"$', r"\1", cell).replace('""', '"').strip() for cell in cells]


def _width(lines: list[str], sep: str) -> int:
    """Return the number of cells in every line, or 0 if they differ."""
    widths = {len(_split(line, sep)) for line in lines}
    return widths.pop() if len(widths) == 1 else 0


def _find_separator(lines: list[str], hints: TableHints) -> str:
    """Return the one separator that best splits the lines below any titles."""

    def starts_table(lines: list[str]) -> bool:
        if any(_width(lines, s) > 1 or hints.is_header(_split(lines[0], s)) for s in _SEPARATORS):
            return True
        # In a node file, spaces may be those of a single column of names.
        may_split = hints.is_edge_list or hints.is_header(lines[0].split())
        return may_split and _width(lines, " ") > 1

    tails = (lines[at:] for at in range(min(len(lines) - 1, N_FIRST_ROWS // 2)))
    lines = next(filter(starts_table, tails), lines)
    present = [sep for sep in _SEPARATORS if _width(lines[:1], sep) > 1]
    if not present:
        is_one_column = not hints.is_edge_list and _width(lines, " ") < 2
        return "\t" if is_one_column else " "
    widths = {sep: _width(lines, sep) for sep in present}
    best = max(present, key=widths.__getitem__)
    rivals = [sep for sep in present if sep != best and widths[sep] == widths[best]]
    tight = [re.sub(rf"\s*{re.escape(best)}\s*", "_", line) for line in lines]
    if len(lines) > 1 and _width(tight, " ") > widths[best] > 0:
        rivals.append(" ")
    if rivals:
        raise ValueError(f"its separator may be {best!r} or {rivals[0]!r}. Pass sep=.")
    return best


def _parse(text: str, sep: str, first_row: list[str], hints: TableHints) -> pd.DataFrame:
    """Split with Arrow, which is several times faster, unless the rows need pandas' leniency."""
    content, has_quotes, width = text.encode(), '"' in text, len(first_row)
    has_loose_quotes = has_quotes and (text.count('"') % 2 or (sep != " " and ' "' in text))
    if len(sep.encode()) == 1 and not has_loose_quotes and not (sep == " " and "\t" in text):
        with contextlib.suppress(pa.ArrowInvalid):  # rows of unequal length
            names = [str(at) for at in range(width)]
            table = pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(delimiter=sep, newlines_in_values=has_quotes),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
            # To Arrow, a run of spaces holds empty cells.
            if sep != " " or not any(column.null_count for column in table.columns):
                return table.to_pandas().set_axis(range(width), axis=1)
    _require_even_rows(text, sep, first_row, hints)
    return pd.read_csv(
        io.BytesIO(content),
        sep=r"\s+" if sep == " " else sep,
        header=None,
        usecols=range(width),
        dtype=str,
        keep_default_na=False,
        na_values=[""],
        skipinitialspace=True,
        engine="python" if len(sep.encode()) > 1 and sep != r"\s+" else "c",
    )


def _require_even_rows(text: str, sep: str, first_row: list[str], hints: TableHints) -> None:
    """pandas would fill a short row with blanks. Empty cells beyond the table do not count."""
    between, cell = _patterns(sep)
    last_filled = max((at for at, name in enumerate(first_row) if name), default=0)
    more = f"{0 if hints.allows_lone_ids else last_filled},{len(first_row) - 1}"
    indent = r"[ \t]*" if sep == " " else ""
    row = rf"(?:{indent}{cell}(?:(?:{between}){cell}){{{more}}})?(?>(?:{between}|[ \t])*)"
    for found in re.finditer(rf"(?:{row}(?:\n|\Z)){{1,1000}}|(?P<odd>.+)", text):
        if found["odd"]:
            hint = " If each row is a node and its neighbours, end the file's name in .adjlist."
            raise ValueError(
                f"line {text.count(chr(10), 0, found.start()) + 1}, {found['odd'][:80]!r}, does "
                f"not have the {len(first_row)} cells of the first row. "
                f"Complete or remove it.{hint * hints.is_edge_list}"
            )


def _require_one_column(text: str, edge_ids: pd.Index) -> None:
    """In a list of nodes, a row with a separator is one id only if an edge or a quote shows it."""
    for row in re.findall(r'(?m)^[^"\n,;|]*[,;|].*', text):
        if row.strip() not in edge_ids:
            raise ValueError(
                f"its row {row[:80]!r} has more cells than the first. If it is one id, quote it."
            )


def _networkx_table(text: str, sep: str) -> pd.DataFrame:
    """Read rows such as ``a b {'weight': 2}``, with a column for each field."""
    ends, fields = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if row := _NETWORKX_ROW.match(line):
            ends.append(row[1].split(None if sep == " " else sep))
            fields.append(row[3])
        if line.strip() and (not row or len(ends[-1]) != 2):
            raise ValueError(f"line {number}, {line[:80]!r}, is not two ids and their {{fields}}.")
    codes, distinct = pd.factorize(pd.Series(fields))
    values = pd.DataFrame([_fields(written) for written in distinct]).iloc[codes]
    table = pd.DataFrame(ends, columns=["source", "target"])
    return pd.concat([table, values.reset_index(drop=True)], axis=1)


def _fields(written: str) -> dict[str, str]:
    plain = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", written)  # how NumPy's numbers print
    try:
        fields = {"weight": 1} | ast.literal_eval(plain)  # the default of networkx
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"{written[:80]} is not a dictionary of plain values.") from error
    return {name: str(value) for name, value in fields.items()}


_BETWEEN_CELLS = r"\s*[\t,;|]\s*"
_REMEDY = "Pass comment='#' if it is a comment, or comment=None if it is data."


def without_comments(text: str, comment: str, hints: TableHints) -> str:
    """Blank the comments, so that line numbers stay. In an edge list one may follow a row."""
    marks = [mark for mark in ("#%" if comment == "auto" else [comment]) if mark in text]
    if not marks:
        return text
    # Comments are mostly at the top, and the pattern is slow.
    end = text.find("\n", max(map(text.rfind, marks))) + 1 or len(text)
    mark = "#" if comment == "auto" else re.escape(comment)
    start = r"(?:#|%(?![^\s%]))" if comment == "auto" else mark
    trailing = rf"|(?<![ \t])[ \t]+{mark}[ ].*" if hints.is_edge_list else ""
    pattern = re.compile(rf"({_QUOTED_CELL})|^[ \t]*{start}.*{trailing}", re.MULTILINE)
    stripped = pattern.sub(lambda match: match[1] or "", text[:end]) + text[end:]
    if comment == "auto" and (row := re.search(r"\S.*", stripped)):
        first_rows = stripped[row.start() : row.start() + 2**16].split("\n")[:N_FIRST_ROWS]
        rows = [_cells(line) for line in first_rows if line.strip()]
        for match in pattern.finditer(text, 0, end):
            if not match[1] and _may_be_data(match, rows, hints):
                line = text.count("\n", 0, match.start()) + 1
                raise ValueError(
                    f"{match[0].strip()[:80]!r} in line {line} may be a comment or data. {_REMEDY}"
                )
    return stripped


def _may_be_data(match: re.Match[str], rows: list[list[str]], hints: TableHints) -> bool:
    before = match.string[match.string.rfind("\n", 0, match.start()) + 1 : match.start()]
    if before:  # "Store # 12" is an id only where a cell can hold spaces
        cells = re.split(_BETWEEN_CELLS, before)
        return len(cells) > 1 and not is_number(cells[-1])
    cells = _cells(match[0])
    if not re.match(r"#\w", cells[0]) or hints.is_header([cells[0][1:], *cells[1:]]):
        return False
    body = rows[1:] or rows  # the first may be a header
    fits = any(len(row) == len(cells) for row in body)
    return fits and not all(is_number(row[0]) for row in body)


def _cells(line: str) -> list[str]:
    """Split a line roughly, before the separator is known."""
    line = re.sub(_QUOTED_CELL, "_", line.strip())
    cells = re.split(_BETWEEN_CELLS, line)
    return cells if len(cells) > 1 else line.split()
