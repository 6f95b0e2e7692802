"""What training adds to each neural method, with and without the shared steps."""

import numpy as np

from benchmarks.common import (
    UNFINISHED,
    UNFOCUSED,
    load,
    make,
    pivot,
    report,
    side_by_side,
    yardstick,
)

METHODS = ("DANE", "SANRL", "MVCDNE", "DMGI")
GRAPHS = ("cora", "citeseer", "pubmed", "wiki", "blogcatalog")
SETTINGS = {"default": {}, "no focus": UNFOCUSED, "no finishing": UNFINISHED}


def mean_f1(method, parameters):
    return np.mean(
        [
            yardstick.micro_f1(make(method, **parameters).fit_transform(graph), data.labels)
            for graph, data in map(load, GRAPHS)
        ]
    )


def measure(method, setting):
    before, after = (mean_f1(method, SETTINGS[setting] | run) for run in ({"max_epochs": 0}, {}))
    return method, setting, f"{before:.3f} / {after:.3f}"


def main():
    records = side_by_side(measure, [(m, setting) for m in METHODS for setting in SETTINGS])
    report("training", pivot(records, "method", SETTINGS))
