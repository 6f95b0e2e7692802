"""The pictures in the docs."""

import matplotlib.pyplot as plt

from benchmarks.attention import with_random_layer
from benchmarks.common import load, make
from benchmarks.reporting import save_figure
from skembed.plot import (
    AspectSimilarityDisplay,
    EmbeddingDisplay,
    LayerAttentionDisplay,
    LossCurveDisplay,
)


def pictures():
    cora, y = load("cora").graph, load("cora").target
    dane = make("DANE").fit(cora)
    dmgi = make("DMGI", aggregation="attention").fit(with_random_layer("acm"))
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
