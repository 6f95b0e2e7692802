"""Graphs without attributes: Micro-F1 and seconds, beside other libraries, all 128 wide."""

from benchmarks.common import alone, as_graph, make, pivot, report, timed, yardstick
from benchmarks.peers import STRUCTURE_PEERS

GRAPHS = ("blogcatalog10k", "dblp51k", "com-dblp")
OURS = {"DiffusionEmbedding": {"n_components": 128}, "Node2Vec": {"n_jobs": -1}}


def measure(name, graph):
    def ours(data, warm_up):
        return make(name, **OURS[name]).fit_transform(as_graph(data))

    embed, data = STRUCTURE_PEERS.get(name, ours), yardstick.load(graph)
    embed(yardstick.load("cora" if name in STRUCTURE_PEERS else "airports-usa"), warm_up=True)
    embedding, seconds = timed(embed, data, warm_up=False)
    if graph == "com-dblp":
        f1 = yardstick.micro_f1(embedding, data.labels)
    else:
        f1 = yardstick.multilabel_f1(embedding, data)
    return name, graph, f"{f1:.3f}, {seconds:.2f} s"


def main():
    jobs = [(name, graph) for name in (*OURS, *STRUCTURE_PEERS) for graph in GRAPHS]
    # fastnode2vec would take many minutes on the larger graphs.
    jobs = [(name, graph) for name, graph in jobs if name != "fastnode2vec" or graph == GRAPHS[0]]
    report("bare", pivot([alone(measure, *job) for job in jobs], "method", GRAPHS))
