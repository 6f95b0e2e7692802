"""Whether DMGI's attention finds a useless layer, and a layer that serves only some nodes."""

import numpy as np
import scipy.sparse as sp

from benchmarks.common import load, make, side_by_side
from benchmarks.reporting import pivot, report
from benchmarks.scoring import score
from skembed import Graph
from skembed.datasets import make_graph

SETTINGS = {"default": {}, "`agreement_weight=0`": {"agreement_weight": 0}}


def with_random_layer(name):
    graph = load(name).graph
    noise = sp.random_array(graph.adjacency.shape, density=0.003, random_state=0).sign()
    return Graph(None, graph.attributes, graph.layers | {"random": noise})


def halves():
    """Return a graph whose first layer informs only the first half of the nodes."""
    graph = make_graph(2000, homophily={"good": 0.9, "bad": 0.0})[0]
    first = sp.diags_array((np.arange(2000) < 1000).astype(float))
    second, (good, bad) = sp.eye_array(2000) - first, graph.layers.values()
    layers = [a @ good @ a + b @ bad @ b for a, b in ((first, second), (second, first))]
    return Graph(None, graph.attributes, layers)


def measure(name, setting, n_epochs):
    dmgi = make("DMGI", aggregation="attention", max_epochs=n_epochs, **SETTINGS[setting])
    if name == "planted":
        shares = np.asarray(dmgi.fit(halves()).attention_)[:, 0].reshape(2, -1).mean(axis=1)
        cell = "{:.2f} / {:.2f}".format(*shares)
    else:
        f1 = score(dmgi.fit_transform(with_random_layer(name)), name)
        cell = " / ".join(f"{share:.2f}" for share in dmgi.layer_weights_) + f"; {f1:.3f}"
    return f"{name}, {n_epochs} epochs", setting, cell


def attention():
    names = "acm", "imdb", "planted"
    jobs = [(name, setting, n) for name in names for n in (6, 40) for setting in SETTINGS]
    report("attention", pivot(side_by_side(measure, jobs), "graph", SETTINGS))
