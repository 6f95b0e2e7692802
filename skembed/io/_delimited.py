"""Split a delimited text file into cells."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from skembed._limits import total_memory

_WHITESPACE = r"\s+"
_SEPARATORS = ("\t", ";", "|", ",")
_UNREADABLE = (
    ValueError,
    EOFError,
    OSError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_QUOTED = r'(?<![^\s,;|])"[^"]*"'


def read_cells(
    path: Path, *, sep: str | None, comment: str | None, encoding: str, is_edge_list: bool
) -> pd.DataFrame:
    """Return the cells as stripped text, NaN where empty, without empty rows and columns."""
    try:
        text = _read_text(path, encoding)
        if comment and comment in text:
            text = _without_comments(text, comment, is_edge_list)
        if not text or text.isspace():
            raise ValueError("it has no rows. If ids start like comments, pass comment=None.")
        if "\0" in text:
            raise ValueError("it is not text in this encoding. Pass encoding=.")
        if hint := re.match(r"sep=(.)\n", text):  # as spreadsheets write it
            sep, text = hint[1], text[hint.end() - 1 :]
        if sep is None or not (is_edge_list or sep in text):
            sep = _find_separator(text, is_edge_list)
        table = _parse(text.encode(), sep)
    except UnicodeError as error:
        raise ValueError(f"Cannot read {path} as {encoding}. Pass encoding=. ({error})") from error
    except FileNotFoundError:
        raise
    except _UNREADABLE as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error
    if any(space in text for space in " \t" if space != sep):
        table = table.apply(lambda cells: cells.str.strip()).replace("", None)
    is_filled = table.notna()
    if not is_filled.all(axis=None):
        table = table.loc[is_filled.any(axis=1), is_filled.any(axis=0)]
    if table.empty:
        raise ValueError(f"Cannot read {path}: all its cells are empty.")
    return table.set_axis(range(table.shape[1]), axis=1).reset_index(drop=True)


def _parse(data: bytes, sep: str) -> pd.DataFrame:
    def read(**options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(data),
            sep=_WHITESPACE if sep == " " else sep,
            header=None,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
            **options,
        )

    # pandas is ten times faster when it finds out by itself that every column is text.
    is_text = all(isinstance(dtype, pd.StringDtype) for dtype in read(nrows=1).dtypes)
    return read() if is_text else read(dtype=str)


def _open_only_member(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"the archive must hold one file. It holds {names[:10]}.")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {
    ".bz2": bz2.open,
    ".gz": gzip.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def _read_text(path: Path, encoding: str) -> str:
    limit = total_memory() // 12  # parsing holds several copies
    blocks, size = [], 0
    with io.TextIOWrapper(_OPENERS.get(path.suffix.lower(), open)(path, "rb"), encoding) as file:
        while block := file.read(2**24):
            blocks.append(block)
            size += len(block)
            if size > limit:
                raise ValueError(f"it holds more than the {limit:,} characters that fit in memory.")
    # Text that looks the same must be the same id.
    return unicodedata.normalize("NFC", "".join(blocks)).replace("\N{NO-BREAK SPACE}", " ")


def _without_comments(text: str, comment: str, is_edge_list: bool) -> str:
    """Blank the comments, so that line numbers stay. In an edge list one may follow a row."""
    mark = re.escape(comment)
    trailing = rf"|(?<![ \t])[ \t]+{mark}[ ].*" if is_edge_list else ""
    pattern = re.compile(rf"({_QUOTED})|^[ \t]*{mark}.*{trailing}", re.MULTILINE)
    stripped = pattern.sub(lambda match: match[1] or "", text)
    doubtful = re.search(rf"^{mark}\w.*", text, re.MULTILINE)
    if doubtful and is_edge_list and re.search(rf"[ \t,;|]{mark}\w", stripped):
        raise ValueError(
            f"some ids start with {comment!r}, so the line {doubtful[0][:80]!r} may be an edge "
            "or a comment. Pass comment=None to read it as an edge, or remove it."
        )
    return stripped


def _find_separator(text: str, is_edge_list: bool) -> str:
    """Return the one separator that splits the first lines best."""
    lines = [line for line in text[: 2**16].lstrip().split("\n")[:50] if line.strip()]
    lines = lines[:-1] if len(text) > 2**16 and len(lines) > 1 else lines  # may be cut short

    def width(sep: str, lines: list[str]) -> int:
        rows = csv.reader(
            map(str.strip if sep == " " else str, lines), delimiter=sep, skipinitialspace=True
        )
        widths = {len(row) for row in rows}
        return widths.pop() if len(widths) == 1 else 0

    present = [sep for sep in _SEPARATORS if width(sep, lines[:1]) > 1]
    if not present:
        is_one_column = not is_edge_list and width(" ", lines) < 2
        return "\t" if is_one_column else " "
    widths = {sep: width(sep, lines) for sep in present}
    best = max(present, key=widths.__getitem__)
    rivals = [sep for sep in present if sep != best and widths[sep] == widths[best]]
    tight = [re.sub(rf"\s*{re.escape(best)}\s*", "_", line) for line in lines]
    if len(lines) > 1 and width(" ", tight) > widths[best] > 0:
        rivals.append(" ")
    if rivals:
        raise ValueError(f"its separator may be {best!r} or {rivals[0]!r}. Pass sep=.")
    return best
