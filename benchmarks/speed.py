"""Every estimator beside its peer: time, quality and peak memory, on every core."""

import pandas as pd

from benchmarks.common import (
    FIGURES,
    METHODS,
    alone,
    as_graph,
    make,
    peak_gibibytes,
    report,
    timed,
    yardstick,
)
from benchmarks.peers import PEERS

GRAPHS = ("cora", "pubmed")
RIVALS = dict.fromkeys(METHODS, "PyG DGI") | {
    "DiffusionEmbedding": "FeatherNode",
    "Node2Vec": "fastnode2vec",
    "Asp2Vec": "fastnode2vec",
}


def measure(name, graph):
    def ours(data, warm_up):
        threads = {"n_jobs": -1} if name.endswith("Vec") else {}
        return make(name, **threads).fit_transform(as_graph(data))

    embed, data = PEERS.get(name, ours), yardstick.load(graph)
    embed(yardstick.load("cora"), warm_up=True)
    embedding, seconds = timed(embed, data, warm_up=False)
    return {
        "graph": graph,
        "method": name,
        "seconds": seconds,
        "Micro-F1": yardstick.micro_f1(embedding, data.labels),
        "peak GiB": peak_gibibytes(),
    }


def draw(table):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for ax, (graph, rows) in zip(axes, table.groupby("graph"), strict=True):
        for index, (_, row) in enumerate(rows.iterrows()):
            style = {"color": f"C{index}", "marker": "o"}
            if row["method"] in PEERS:
                style = {"color": "grey", "marker": "s^D"[list(PEERS).index(row["method"])]}
            ax.scatter(row["seconds"], row["Micro-F1"], s=60, label=row["method"], **style)
        ax.set(title=graph, xscale="log", xlabel="seconds", ylabel="Micro-F1 with 10 % of labels")
        ax.grid(alpha=0.3)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(FIGURES / "speed.png", dpi=110)


def main():
    table = pd.DataFrame([alone(measure, name, g) for g in GRAPHS for name in (*METHODS, *PEERS)])
    seconds = table.set_index(["graph", "method"]).seconds
    table["speed-up"] = [
        f"{seconds[graph, RIVALS[name]] / time:.1f}x {RIVALS[name]}" if name in RIVALS else ""
        for (graph, name), time in seconds.items()
    ]
    report(
        "speed", table.assign(**{k: table[k].map("{:.2f}".format) for k in ("seconds", "peak GiB")})
    )
    draw(table)
