"""One file as a table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skembed.graph import ASK, decimal_mark
from skembed.io._compression import DAMAGED, read_bytes
from skembed.io._delimited import decode, read_delimited
from skembed.io._formats import read_excel, read_parquet
from skembed.io._headers import Name, TableHints, resolve
from skembed.io._options import file_format


@dataclass
class TableFile:
    path: Path
    table: pd.DataFrame
    sep: str | None = None
    #: Whether it starts with "% bip", as KONECT's bipartite graphs do.
    has_two_sides: bool = False

    @property
    def is_text(self) -> bool:
        """Whether its cells were read as text."""
        return file_format(self.path) in ("text", "Excel")

    def declare_categories(self, attributes: Sequence[Any], categorical: Sequence[Name]) -> None:
        """Positions beyond the table are those of the other file."""
        here = (name for name in categorical if isinstance(name, str) or name < self.table.shape[1])
        for name in {resolve(self.table, name) for name in here} & {*attributes} & {*self.table}:
            self.table[name] = self.table[name].astype("category")

    def decimal_mark(self, id_columns: Sequence[Any]) -> str | None:
        """Return the mark that all the file's values prove, or `ASK` where 1.200 is a question."""
        if file_format(self.path) == "Excel":
            return "."  # its numbers were turned into text here
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        unproven = ASK if self.sep == ";" else None
        return decimal_mark(self.table.drop(columns=list(id_columns))) or unproven


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file in whatever its reader raises."""
    try:
        yield
    except FileNotFoundError:
        raise
    except (ValueError, *DAMAGED) as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error


def read_table(
    path: Path, hints: TableHints, sep: str | None, comment: str | None, encoding: str
) -> TableFile:
    with naming(path):
        if file_format(path) == "Parquet":
            return TableFile(path, read_parquet(path, hints))
        if file_format(path) == "Excel":
            return TableFile(path, read_excel(path, hints))
        text = decode(read_bytes(path), encoding)
        table, sep = read_delimited(text, hints, sep, comment)
        return TableFile(path, table, sep, re.match(r"% *bip\b", text) is not None)
