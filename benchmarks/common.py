"""Data, timing and reporting for all benchmarks."""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import joblib
import pandas as pd

import skembed

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "docs" / "figures"
PAGE = ROOT / "docs" / "benchmarks.md"
METHOD_PAGES = ROOT / "docs" / "methods"
ATTRIBUTE_METHODS = ("DiffusionEmbedding", "DANE", "SANRL", "MVCDNE", "DMGI")
METHODS = (*ATTRIBUTE_METHODS, "Node2Vec", "Asp2Vec")
UNFOCUSED = {"column_focus": 0, "edge_focus": 0}
UNFINISHED = UNFOCUSED | {"smoothing": 0, "sharpening": 0, "denoising": 0, "profile_weight": 0}

# The folder with the real graphs and yardstick.py, their fixed evaluation protocols.
sys.path.append(os.environ.get("SKEMBED_BENCHMARK_DATA", str(ROOT.parent / "shared")))
import yardstick  # noqa: E402


@cache
def load(name):
    data = yardstick.load(name)
    return as_graph(data), data


def as_graph(data):
    if len(data.layers) > 1:
        return skembed.Graph(attributes=data.attributes, layers=data.layers)
    return skembed.Graph(data.adjacency, data.attributes, node_types=data.node_types)


def make(method, **parameters):
    if parameters.items() >= UNFINISHED.items() and method not in ("DANE", "MVCDNE"):
        parameters["structure_weight"] = 0  # in those two it weighs one of the codes
    return getattr(skembed, method)(cache=False, **parameters)


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def peak_gibibytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def alone(function, *args):
    """Run in a new process, so that peak memory and imports are the call's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *args).result()


def side_by_side(function, jobs):
    """Run untimed jobs on every core."""
    return joblib.Parallel(-1, batch_size=1)(joblib.delayed(function)(*job) for job in jobs)


def report(name, table, digits=3, page=PAGE):
    """Print a table, and put it in its place on a page of the docs."""

    def cell(value):
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:.{digits}f}"
        return str(value)

    header = [str(column) for column in table.columns]
    rows = [
        header,
        ["---"] * len(header),
        *(map(cell, row) for row in table.itertuples(index=False)),
    ]
    text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    before, marker, rest = page.read_text().partition(f"<!-- {name} -->")
    page.write_text(f"{before}{marker}\n\n{text}\n{rest[rest.index('<!-- end -->') :]}")
    print(f"\n{name}\n{text}", flush=True)


def pivot(records, rows, columns):
    """Return a table from (row, column, value) records, in order of appearance."""
    cells = {}
    for row, column, value in records:
        cells.setdefault(row, {rows: row})[column] = value
    return pd.DataFrame(list(cells.values()), columns=[rows, *columns])
