"""The calls around a fit: cold starts, containers, files and searches."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import skembed
from benchmarks import planted
from benchmarks.common import ATTRIBUTE_METHODS, METHODS, load, make, timed
from benchmarks.reporting import pivot, report
from skembed import Graph
from skembed.io import read_graph
from skembed.link_prediction import split_edges
from skembed.preprocessing import KNeighborsGraph

SIZES = (30, 30_000, 1_000_000)
COLD_START = """
import time; start = time.perf_counter()
import skembed
graph = skembed.datasets.make_graph(30)[0]
skembed.{0}(cache=False).fit(graph); middle = time.perf_counter()
skembed.{0}(cache=False).fit(graph)
print(middle - start - (time.perf_counter() - middle))
"""


def seconds_in_new_process(script, **env):
    command = [sys.executable, "-c", script]
    return float(
        subprocess.run(command, env=os.environ | env, capture_output=True, check=True).stdout
    )


def cold_starts(folder):
    """Yield each method's cold start."""
    for method in METHODS:
        row = {"method": method}
        cold, cache = COLD_START.format(method), str(folder / method)
        if method in ("SANRL", "Node2Vec", "Asp2Vec"):
            row["first ever start, s"] = seconds_in_new_process(cold, NUMBA_CACHE_DIR=cache)
        row["cold start, s"] = seconds_in_new_process(cold, NUMBA_CACHE_DIR=cache)
        yield row


def container_calls(n_nodes, path):
    adjacency, attributes, _ = planted.generate(n_nodes)
    graph, seconds = timed(Graph, adjacency, attributes)
    yield "Graph(...)", seconds
    half, seconds = timed(graph.__getitem__, np.arange(0, n_nodes, 2))
    yield "graph[half]", seconds
    fitted = make("DiffusionEmbedding").fit(graph)
    yield "transform(half)", timed(fitted.transform, half)[1]
    yield "split_edges", timed(split_edges, graph)[1]
    # An exact search in many dimensions is quadratic; a tree serves a few.
    yield "KNeighborsGraph, 3 columns", timed(KNeighborsGraph().fit, attributes[:, :3])[1]
    for name, thing in ("graph", graph), ("estimator", fitted):
        yield f"save({name})", timed(skembed.save, thing, path)[1]
        yield f"load({name})", timed(skembed.load, path)[1]


def read_with_arrow(path):
    table = pyarrow.csv.read_csv(path)
    ends = pyarrow.chunked_array(table[0].chunks + table[1].chunks).dictionary_encode()
    ends = ends.combine_chunks()
    codes, shape = ends.indices.to_numpy().reshape(2, -1), (len(ends.dictionary),) * 2
    return sp.csr_array((np.ones(len(table), np.float32), tuple(codes)), shape)


def smoothing_search(method, graph):
    """Return the time of fitting eight values, over that of one default fit."""
    one = min(timed(make(method).fit, graph)[1] for _ in range(3))
    skembed.clear_cache()
    settings = (getattr(skembed, method)(smoothing=hops) for hops in (0, 1, 2, 4, 6, 8, 12, 16))
    return sum(timed(estimator.fit, graph)[1] for estimator in settings) / one


def other_calls(path):
    script = "import time; t = time.perf_counter(); import skembed; print(time.perf_counter() - t)"
    yield "import skembed", seconds_in_new_process(script)
    ends = np.random.default_rng(0).integers(1_000_000, size=(10_000_000, 2))
    with path.open("w") as file:
        file.write("source,target\n")
        for block in np.split(ends, 100):
            file.writelines(f"user{a},user{b}\n" for a, b in block.tolist())
    for name, read in (
        ("pyarrow.csv to a CSR matrix, ten million edges with text ids", read_with_arrow),
        ("read_graph, the same file", read_graph),
    ):
        yield name, min(timed(read, path)[1] for _ in range(3))
    graph, y = load("cora").graph, load("cora").target
    for method in ATTRIBUTE_METHODS:
        yield f"8 values of smoothing in {method}, in fits", smoothing_search(method, graph)
    grid = {"emb__n_components": [64, 128], "clf__class_weight": [None, "balanced"]}
    for cache, n_jobs in (True, None), (False, None), (True, 2):
        pipeline = Pipeline([("emb", skembed.DANE(cache=cache)), ("clf", LogisticRegression())])
        search, seconds = timed(GridSearchCV(pipeline, grid, n_jobs=n_jobs).fit, graph, y)
        yield f"search on Cora, {cache=}, {n_jobs=} (best {search.best_score_:.4f})", seconds


def calls():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("starts", pd.DataFrame(cold_starts(folder)), digits=2)
        records = [
            (call, f"{n:,} nodes", s)
            for n in SIZES
            for call, s in container_calls(n, folder / "saved")
        ]
        report("calls", pivot(records, "seconds", [f"{n:,} nodes" for n in SIZES]))
        report(
            "other_calls",
            pd.DataFrame(other_calls(folder / "edges.csv"), columns=["call", "seconds"]),
            digits=2,
        )
