"""The pictures in the docs."""

import matplotlib.pyplot as plt
import scipy.sparse as sp

from benchmarks.common import load, make
from benchmarks.reporting import save_figure
from skembed import Graph
from skembed.plot import (
    AspectSimilarityDisplay,
    EmbeddingDisplay,
    LayerAttentionDisplay,
    LossCurveDisplay,
)


def pictures():
    cora, y = load("cora").graph, load("cora").target
    dane = make("DANE").fit(cora)
    acm = load("acm").graph
    noise = sp.random_array(acm.adjacency.shape, density=0.003, random_state=0).sign()
    dmgi = make("DMGI", aggregation="attention").fit(
        Graph(None, acm.attributes, acm.layers | {"random": noise})
    )
    topics = [f"topic {label}" for label in y]
    pictures = {
        "embedding": (EmbeddingDisplay, (dane, cora, topics), (6.5, 4.5)),
        "losses": (LossCurveDisplay, (dane,), (6.5, 3)),
        "attention": (LayerAttentionDisplay, (dmgi,), (5, 2)),
        "aspects": (AspectSimilarityDisplay, (make("Asp2Vec").fit(cora),), (4.5, 3.5)),
    }
    for name, (display, arguments, size) in pictures.items():
        figure, ax = plt.subplots(figsize=size, layout="constrained")
        display.from_estimator(*arguments, ax=ax)
        save_figure(name, figure)
