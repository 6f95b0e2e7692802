"""Our embeddings beside the alternatives: the score, and the seconds on every core."""

from benchmarks import peers
from benchmarks.common import ATTRIBUTE_METHODS, alone, load, make, score_and_time, timed
from benchmarks.reporting import pivot, report
from benchmarks.scoring import BARE, TABLES, WORDS, score
from skembed import Graph
from skembed.datasets import make_graph

PEERS = {
    "PyG's DeepGraphInfomax": peers.deep_graph_infomax,
    "smoothed attributes": peers.smoothed_attributes,
    "neighbour means": peers.neighbour_means,
    "attributes alone": peers.attributes_alone,
    "ProNE": peers.prone,
    "Cleora": peers.cleora,
    "scikit-network's Spectral": peers.spectral,
    "gensim": peers.gensim_walks,
}
# It takes minutes on each graph.
ONLY = {"PyG's DeepGraphInfomax": ("cora", "pubmed")}


def measure(method, parameters, names):
    def ours(graph):
        rebuilt = Graph(attributes=graph.attributes, layers=graph.layers)  # which counts too
        return make(method, **parameters).fit_transform(rebuilt)

    embed, records = PEERS.get(method, ours), []
    embed(make_graph(300, n_attributes=154 if names == WORDS else 4)[0])  # imports and compilation
    for name in ONLY.get(method, names):
        vectors, seconds = timed(embed, load(name).graph)
        records.append((method, name, score_and_time(score(vectors, name), seconds)))
    return records


def contest(title, ours, others, names):
    methods = ours | {name: {} for name in others}
    records = [row for job in methods.items() for row in alone(measure, *job, names)]
    report(title, pivot(records, "method", names))


def words():
    others = [
        "PyG's DeepGraphInfomax",
        "smoothed attributes",
        "attributes alone",
    ]
    contest("words", {name: {} for name in ATTRIBUTE_METHODS}, others, WORDS)


def tables():
    others = ["neighbour means", "attributes alone"]
    contest("tables", {name: {} for name in ATTRIBUTE_METHODS}, others, TABLES)


def bare():
    ours = {"DiffusionEmbedding": {"n_components": 128}, "Node2Vec": {"n_jobs": -1}}
    contest("bare", ours, ["ProNE", "Cleora", "scikit-network's Spectral", "gensim"], BARE)
