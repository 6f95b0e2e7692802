"""`as_published()` under each paper's own protocol, beside the paper's figures."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import pandas as pd

import skembed
from benchmarks import protocols
from benchmarks.common import side_by_side
from benchmarks.reporting import recorded, report


class Run(NamedTuple):
    method: str
    label: str
    protocol: Callable
    graph: str
    parameters: dict
    #: The published figures, in the order of the protocol's scores.
    figures: tuple = ()


def mvcdne_runs(label, variant, classes, links, new_nodes):
    run = partial(Run, "MVCDNE", graph="citeseer", parameters={"variant": variant})
    damaged = partial(partial, protocols.mvcdne_classes)
    return [
        run(label, protocols.mvcdne_classes, figures=classes),
        run(label, protocols.mvcdne_links, figures=(links,)),
        run(f"{label}, new nodes", protocols.mvcdne_new_nodes, figures=new_nodes),
        run(f"{label}, half the links lost", damaged(lost_links=0.5)),
        run(f"{label}, half the properties lost", damaged(lost_properties=0.5)),
    ]


DMGI = partial(protocols.dmgi, own_classifier=True)
ATTENTION = {"aggregation": "attention"}
# Each method's page gives the sources.
RUNS = [
    *(
        Run("SANRL", name, protocol, name, {})
        for name in ("cora", "citeseer")
        for protocol in protocols.PROTOCOLS["SANRL"]
    ),
    Run("DMGI", "acm", DMGI, "acm", {}, (0.898, 0.898, 0.687, 0.898)),
    Run("DMGI", "acm, attention", DMGI, "acm", ATTENTION, (0.887, 0.887, 0.702, 0.901)),
    Run("DMGI", "imdb", DMGI, "imdb", {}, (0.648, 0.648, 0.196, 0.605)),
    Run("DMGI", "imdb, attention", DMGI, "imdb", ATTENTION, (0.602, 0.606, 0.185, 0.586)),
    *mvcdne_runs("DB", "decoder", (0.722, 0.740, 0.744), 0.934, (0.650, 0.667, 0.675, 0.806)),
    *mvcdne_runs("EB", "encoder", (0.726, 0.746, 0.755), 0.941, (0.670, 0.681, 0.683, 0.884)),
    *(Run("DANE", name, protocols.dane, name, {}) for name in ("cora", "citeseer", "wiki")),
    Run("Asp2Vec", "cora", protocols.asp2vec, "cora", {}, (0.8825,)),
    Run("Asp2Vec", "blogcatalog10k", protocols.asp2vec, "blogcatalog10k", {}, (0.9532,)),
]


def measure(run):
    estimator = getattr(skembed, run.method).as_published(cache=False, **run.parameters)
    scores = run.protocol(estimator, run.graph).items()
    return [
        (run.method, run.label, name, figure or "none", value)
        for (name, value), figure in zip_longest(scores, run.figures)
    ]


def published():
    rows = [row for some in side_by_side(measure, [(run,) for run in RUNS]) for row in some]
    table = pd.DataFrame(rows, columns=["method", "run", "measure", "published", "ours"])
    for method, own in table.groupby("method"):
        name, own = f"published {method.lower()}", own.drop(columns="method")
        if method == "Asp2Vec":  # the rows of the authors' own splits are measured apart
            apart = recorded(name).reset_index()
            own = pd.concat([own, apart[~apart.run.isin(own.run)]])
        report(name, own)
