"""Print results, and keep the docs' tables and figures."""

import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
#: Whether results go into the docs.
WRITES = False


def report(name, table, digits=3):
    """Print a table, and put it between ``<!-- name -->`` and ``<!-- end -->`` in the docs."""

    def cell(value):
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:z.{digits}f}"
        return str(value)

    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    text = "".join(f"| {' | '.join(map(cell, row))} |\n" for row in rows)
    print(f"\n{name}\n{text}", flush=True)
    for page, found in _places(name) if WRITES else ():
        start, stop = found.span(1)
        page.write_text(f"{found.string[:start]}\n\n{text}\n{found.string[stop:]}", "utf-8")


def recorded(name):
    """Return a table of the docs, indexed by its first column."""
    lines = next(_places(name))[1][1].strip().splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return pd.DataFrame(rows, columns=header).set_index(header[0])


def save_figure(name, figure):
    path = (ROOT / "docs" / "figures" if WRITES else Path()) / f"{name}.png"
    figure.savefig(path, dpi=110)
    print(path)


def pivot(records, rows, columns):
    """Return a table from (row, column, value) records, in order of appearance."""
    cells = {}
    for row, column, value in records:
        cells.setdefault(row, {rows: row})[column] = value
    return pd.DataFrame(list(cells.values()), columns=[rows, *columns])


def _places(name):
    pattern = re.compile(f"<!-- {name} -->(.*?)<!-- end -->", re.DOTALL)
    for page in ROOT / "README.md", *ROOT.glob("docs/**/*.md"):
        if found := pattern.search(page.read_text("utf-8")):
            yield page, found
