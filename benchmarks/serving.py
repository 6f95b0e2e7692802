"""One new node with ten edges, from `add_nodes` to its vector, on a small graph and a large one."""

import numpy as np
import pandas as pd
import psutil

from benchmarks import planted
from benchmarks.common import alone, make, timed
from benchmarks.reporting import report
from skembed import Graph

SIZES = (10_000, 1_000_000)
#: How many additions each gets, in a row.
ADDITIONS = {"DiffusionEmbedding": 10_000, "DANE": 300}
N_TIMED = 200


def measure(method, n_nodes):
    (adjacency, attributes, _), rng = planted.generate(n_nodes), np.random.default_rng(1)
    graph = Graph(adjacency, attributes, node_ids=[f"n{i}" for i in range(n_nodes)])
    model = make(method).fit(graph)

    def serve(name, row, edges):
        nonlocal graph
        graph = graph.add_nodes(row, node_ids=[name]).add_edges(edges)
        return model.transform(graph.select([name]))

    before, seconds = psutil.Process().memory_info().rss, []
    for number in range(ADDITIONS[method]):
        edges = [(f"new{number}", f"n{other}") for other in rng.integers(n_nodes, size=10)]
        seconds.append(timed(serve, f"new{number}", attributes[[number]], edges)[1])
    return {
        "estimator": method,
        "nodes": f"{n_nodes:,}",
        "first call, s": seconds[0],
        "GiB that it keeps": (psutil.Process().memory_info().rss - before) / 2**30,
        "next calls, ms": 1000 * np.median(seconds[1:N_TIMED]),
        "after 10,000, ms": 1000 * np.median(seconds[-N_TIMED:]) if number > 9000 else np.nan,
    }


def serving():
    rows = [alone(measure, method, size) for method in ADDITIONS for size in SIZES]
    report("serving", pd.DataFrame(rows), digits=1)
