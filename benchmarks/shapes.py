"""Graphs of awkward shapes: seconds, and peak GiB."""

import numpy as np
import scipy.sparse as sp

from benchmarks.common import alone, load, make, peak_gibibytes, timed
from benchmarks.reporting import pivot, report
from skembed import Graph
from skembed.datasets import make_graph

METHODS = ("DiffusionEmbedding", "MVCDNE", "DMGI", "Node2Vec")


def wide():
    attributes = sp.random_array(
        (20_000, 1_000_000), density=5e-5, random_state=np.random.default_rng(0)
    )
    return Graph(make_graph(20_000)[0].adjacency, attributes)


def hub():
    n = 500_001
    star = sp.csr_array((np.ones(n - 1), (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return Graph(star, make_graph(n, mean_degree=0)[0].attributes)


SHAPES = {
    "20,000 nodes, a million sparse columns": wide,
    "a hub with 500,000 neighbours": hub,
    "a ring of 50,000, no attributes": lambda: Graph(
        sp.eye_array(50_000, k=1) + sp.eye_array(50_000, k=-49_999)
    ),
    "20,000 nodes, twenty layers": lambda: make_graph(
        20_000, homophily=dict.fromkeys(range(20), 0.5)
    )[0],
    "acm, whose nodes have 740 neighbours": lambda: load("acm").graph,
}


def measure(shape, method):
    estimator = make(method, max_epochs=1) if method == "Node2Vec" else make(method)
    estimator.fit(make_graph(50)[0])
    seconds = timed(estimator.fit, SHAPES[shape]())[1]
    return shape, method, f"{seconds:.0f} s, {peak_gibibytes():.1f} GiB"


def shapes():
    report(
        "shapes", pivot([alone(measure, s, m) for s in SHAPES for m in METHODS], "graph", METHODS)
    )
