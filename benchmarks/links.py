"""Suggestions beside implicit's, and hidden edges beside popularity."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

import skembed
from benchmarks import peers
from benchmarks.common import alone, load, score_and_time, side_by_side, timed
from benchmarks.reporting import pivot, report
from skembed.evaluation import link_scores, suggestion_scores
from skembed.link_prediction import LinkPredictor, split_edges, top_links

K = 20
GRAPHS = ("cora", "pubmed", "chameleon", "twitch-partners", "as20graph")
METHODS = ("LinkPredictor", "DiffusionEmbedding", "Node2Vec", "Asp2Vec")


def ours(graph):
    users = graph.node_ids[graph.node_types == "user"]
    return top_links(LinkPredictor().fit(graph), graph, users, k=K)


def theirs(recommend, graph):
    is_user, ids = graph.node_types == "user", graph.node_ids
    items = recommend(sp.csr_matrix(graph.adjacency[is_user][:, ~is_user], dtype=float), K)
    rows, ranks = np.nonzero(items >= 0)
    return pd.DataFrame({"source": ids[is_user][rows], "target": ids[~is_user][items[rows, ranks]]})


RECOMMENDERS = {
    "LinkPredictor": ours,
    "implicit's ALS": partial(theirs, peers.alternating_least_squares),
    "implicit's item neighbours": partial(theirs, peers.item_neighbours),
}


def on_users(method, name):
    data, suggest = load(name), RECOMMENDERS[method]
    suggest(data.graph[::3].subgraph())  # imports and compilation
    suggested, seconds = timed(suggest, data.graph)
    recall = suggestion_scores(suggested, data.test_edges, k=K)["recall"]
    return method, name, score_and_time(recall, seconds)


def on_hidden_edges(method, name):
    estimator = LinkPredictor() if method == "LinkPredictor" else getattr(skembed, method)()
    scores = link_scores(estimator, *split_edges(load(name).graph), k=K)
    return (
        (method, name, "{auc:.3f} / {recall:.3f}".format(**scores)),
        ("popularity", name, "{degree_auc:.3f} / {popularity_recall:.3f}".format(**scores)),
    )


def suggestions():
    records = [alone(on_users, method, "lastfm-user-item") for method in RECOMMENDERS]
    report("suggestions", pivot(records, "method", ["lastfm-user-item"]))


def links():
    results = side_by_side(on_hidden_edges, [(m, name) for m in METHODS for name in GRAPHS])
    methods, baselines = zip(*results, strict=True)
    report("links", pivot(methods + baselines, "method", GRAPHS))
