"""Quality where edges and attributes have nothing to do with each other."""

import copy

import numpy as np

from benchmarks.common import (
    ATTRIBUTE_METHODS,
    as_graph,
    load,
    make,
    pivot,
    report,
    side_by_side,
    yardstick,
)

CASES = {
    f"{name}, {part} shuffled": (name, part)
    for part in ("edges", "attributes")
    for name in ("cora", "citeseer", "blogcatalog")
}


def shuffled(name, part):
    data = copy.copy(load(name)[1])
    order = np.random.default_rng(0).permutation(len(data.labels))
    if part == "edges":
        data.adjacency = data.adjacency[order][:, order]
        data.layers = {"edges": data.adjacency}
    else:
        data.attributes = data.attributes[order]
    return data


def measure(case):
    data = shuffled(*CASES[case])
    embeddings = {name: make(name).fit_transform(as_graph(data)) for name in ATTRIBUTE_METHODS}
    embeddings["attributes alone"], embeddings["smoothed attributes"] = yardstick.baselines(data)
    return [(name, case, yardstick.micro_f1(e, data.labels)) for name, e in embeddings.items()]


def main():
    results = side_by_side(measure, [(case,) for case in CASES])
    report("unrelated", pivot([record for result in results for record in result], "method", CASES))
