"""What training adds to each neural method's defaults, on every node graph with attributes."""

import numpy as np

from benchmarks import tables
from benchmarks.common import load, make, pivot, report, side_by_side, yardstick

METHODS = ("DANE", "SANRL", "MVCDNE", "DMGI")
MULTIPLEX = ("acm", "imdb", "dblp4057")
WORDS = ("cora", "citeseer", "pubmed", "wiki", "blogcatalog", *MULTIPLEX)
TABLES = tuple(name for name in tables.GRAPHS if name != "airports-usa")  # it has no attributes
GROUPS = {"words": WORDS, "tables": TABLES, "all": WORDS + TABLES}
RUNS = {method: ({"max_epochs": 0}, {}) for method in METHODS} | {"DiffusionEmbedding": ({},)}


def score(name, method, parameters):
    """Return the score under the protocol that the graph has elsewhere on the page."""
    graph, data = load(name)
    vectors = make(method, **parameters).fit_transform(graph)
    if name in TABLES:
        return yardstick.user_score(vectors, data)
    if name in MULTIPLEX:
        return yardstick.split_micro_f1(vectors, data)
    return yardstick.micro_f1(vectors, data.labels)


def measure(method):
    scores = {name: [score(name, method, run) for run in RUNS[method]] for name in GROUPS["all"]}
    records = []
    for group, names in GROUPS.items():
        means = np.mean([scores[name] for name in names], axis=0)
        records.append((method, group, " / ".join(f"{mean:.3f}" for mean in means)))
    return records


def main():
    results = side_by_side(measure, [(method,) for method in RUNS])
    report("training", pivot([row for result in results for row in result], "method", GROUPS))
