"""The README's table and figure: each kind's largest graph, from the recorded tables."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from benchmarks.common import METHODS
from benchmarks.reporting import recorded, report, save_figure

# The table, its graph and score, and our default for it.
KINDS = {
    "Words": ("words", "pubmed", "Micro-F1", "DiffusionEmbedding"),
    "Tables": ("tables", "house-knn", "R2", "DiffusionEmbedding"),
    "No attributes": ("bare", "dblp51k", "Micro-F1", "DiffusionEmbedding"),
    "User-item": ("suggestions", "lastfm-user-item", "Recall@20", "LinkPredictor"),
}


def draw(ax, results, ours):
    markers = iter("s^Dv")
    for method, (score, seconds) in results.iterrows():
        style = (
            {"color": "C0", "s": 110}
            if method == ours
            else {"color": "0.4", "marker": next(markers)}
        )
        ax.scatter(seconds, score, label=method, **style)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), frameon=False)
    decades = np.floor(np.log10(results[1].min() / 2)), np.ceil(np.log10(results[1].max() * 2))
    ax.set(xscale="log", xlabel="seconds", xlim=10 ** np.array(decades))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")
    ax.margins(y=0.15)
    ax.grid(alpha=0.3)


def headline():
    figure, axes = plt.subplots(1, len(KINDS), figsize=(12, 3.8), layout="constrained")
    rows = []
    for ax, (kind, (table, graph, metric, ours)) in zip(axes, KINDS.items(), strict=True):
        cells = recorded(table)[graph]
        cells = cells[(cells.index == ours) | ~cells.index.isin(METHODS)]
        results = cells.str.extract(r"(.*), (.*) s").astype(float).sort_values(0, ascending=False)
        best, title = results[0].drop(ours).idxmax(), f"{kind}: {graph}"
        rows.append([title, metric, cells[ours], f"{cells[best]} ({best})"])
        draw(ax, results, ours)
        ax.set(title=title, ylabel=metric)
    report(
        "headline", pd.DataFrame(rows, columns=["graph", "score", "skembed", "best alternative"])
    )
    save_figure("headline", figure)
