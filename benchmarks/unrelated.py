"""Micro-F1 where the edges have nothing to do with the attributes or the labels."""

import numpy as np

from benchmarks.common import load, make, side_by_side
from benchmarks.peers import attributes_alone, smoothed_attributes
from benchmarks.reporting import pivot, report
from benchmarks.scoring import score
from skembed import Graph

GRAPHS = ("cora", "citeseer", "blogcatalog")


def measure(name):
    graph = load(name).graph
    order = np.random.default_rng(0).permutation(len(graph))
    graph = Graph(graph.adjacency[order][:, order], graph.attributes)
    methods = {method: make(method).fit_transform for method in ("DiffusionEmbedding", "DANE")}
    methods |= {"attributes alone": attributes_alone, "smoothed attributes": smoothed_attributes}
    return [(method, name, score(embed(graph), name)) for method, embed in methods.items()]


def unrelated():
    results = side_by_side(measure, [(name,) for name in GRAPHS])
    report("unrelated", pivot([row for result in results for row in result], "method", GRAPHS))
