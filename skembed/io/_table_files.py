"""One file as a table, and its columns as the values that they stand for."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from skembed.graph import column, decimal_mark, read_columns
from skembed.io._compression import DAMAGED, read_bytes
from skembed.io._delimited import decode, read_delimited
from skembed.io._formats import read_excel, read_parquet
from skembed.io._headers import Layout, Name, resolve
from skembed.io._options import file_format


@dataclass
class TableFile:
    path: Path
    table: pd.DataFrame
    sep: str | None = None

    @property
    def is_text(self) -> bool:
        """Whether its cells were read as text."""
        return file_format(self.path) in ("text", "Excel")

    def decimal_mark(self, id_columns: Sequence[Any]) -> str | None:
        """Return the mark that all the file's values prove, or "?" where 1.200 is a question."""
        if file_format(self.path) == "Excel":
            return "."  # its numbers were turned into text here
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        unproven = "?" if self.sep == ";" else None
        return decimal_mark(self.table.drop(columns=list(id_columns))) or unproven


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file in whatever its reader raises."""
    try:
        yield
    except FileNotFoundError:
        raise
    except (ValueError, csv.Error, *DAMAGED) as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip()}") from error


def read_table(
    path: Path, layout: Layout, sep: str | None, comment: str | None, encoding: str
) -> TableFile:
    with naming(path):
        if file_format(path) == "Parquet":
            return TableFile(path, read_parquet(path, layout))
        if file_format(path) == "Excel":
            return TableFile(path, read_excel(path, layout))
        return TableFile(
            path, *read_delimited(decode(read_bytes(path), encoding), layout, sep, comment)
        )


def read_attributes(
    file: TableFile,
    id_columns: list[Any],
    names: list[Any],
    categorical: Sequence[Name],
    free_text: list[Any],
    decimal: str | None,
) -> None:
    """Replace the named columns by the values that they stand for."""
    table = file.table
    for name in names:
        cells = column(table, name, "edge or node")
        for declared in () if categorical is None else categorical:
            is_here = isinstance(declared, str) or declared < table.shape[1]
            if is_here and resolve(table, declared) == name:
                table[name] = cells.astype("category")
    names = [name for name in dict.fromkeys(names) if name not in id_columns + free_text]
    if names:
        table[names] = read_columns(table[names], decimal or file.decimal_mark(id_columns))
