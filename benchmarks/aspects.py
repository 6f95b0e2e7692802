"""Whether Asp2Vec's aspects show a node's communities, and whether they predict links."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from benchmarks.common import load, side_by_side
from benchmarks.reporting import pivot, report
from skembed import Asp2Vec, Graph
from skembed.evaluation import link_scores
from skembed.link_prediction import split_edges

PUBLISHED = Asp2Vec.as_published().get_params()
PLANTED = {"4 planted": 4, "20 planted": 20}
SETTINGS = {
    "default": {},
    "`max_epochs=0`": {"max_epochs": 0},
    '`aspect_init="copies"`': {"aspect_init": "copies"},
    "`as_published()`": PUBLISHED,
}
LINKS = ("cora", "chameleon", "as20graph")


def overlapping(n_communities, n_nodes=2000, degree=20):
    """Return edges and memberships. A quarter of the nodes have two, which degree does not tell."""
    rng, nodes = np.random.default_rng(1), np.arange(n_nodes)
    first = nodes % n_communities
    second = (first + rng.integers(1, n_communities, n_nodes)) % n_communities
    share = rng.uniform(0.2, 0.5, n_nodes) * (rng.random(n_nodes) < 0.25)
    member = np.zeros((n_nodes, n_communities))
    member[nodes, first], member[nodes, second] = 1 - share, share
    chances = normalize(member * rng.lognormal(0, 0.5, (n_nodes, 1)), "l1", axis=0)
    n_edges = n_nodes * degree // 2
    pairs = [rng.choice(nodes, (int(0.9 * n_edges / n_communities), 2), p=p) for p in chances.T]
    pairs = np.vstack([*pairs, rng.choice(nodes, (n_edges // 10, 2))])
    edges = sp.csr_array((np.ones(len(pairs)), pairs.T), shape=(n_nodes, n_nodes))
    return (edges + edges.T).sign(), member


def auc_within(groups, truth, scores):
    """Return the mean AUC within groups, by their sizes."""
    parts = (groups == group for group in np.intersect1d(groups[truth], groups[~truth]))
    aucs, sizes = np.transpose([(roc_auc_score(truth[p], scores[p]), p.sum()) for p in parts])
    return np.average(aucs, weights=sizes)


def mean_cosines(aspects):
    units = normalize(aspects.reshape(-1, aspects.shape[2])).reshape(aspects.shape)
    first, second = np.triu_indices(aspects.shape[1], 1)
    return (units @ units.transpose(0, 2, 1))[:, first, second].mean(axis=1)


def memberships(name, setting):
    if name in PLANTED:
        edges, member = overlapping(PLANTED[name])
    else:
        edges, member = load(name).graph.adjacency, load(name).target
    fitted = Asp2Vec(**SETTINGS[setting] | {"cache": False}).fit(Graph(edges))
    counts = (member > 0).sum(axis=1)
    several, degrees = counts[counts > 0] > 1, np.diff(edges.indptr)[counts > 0]
    weights, cosines = fitted.aspect_weights_, mean_cosines(fitted.aspect_vectors_)[counts > 0]
    n_in_use = 1 / (weights[counts > 0] ** 2).sum(axis=1)
    row = {
        "graph": name,
        "setting": setting,
        "AUC": roc_auc_score(several, n_in_use),
        "AUC of degree": roc_auc_score(several, degrees),
        "AUC at equal degree": auc_within(degrees, several, n_in_use),
        "aspects in use": f"{n_in_use[~several].mean():.1f} / {n_in_use[several].mean():.1f}",
        "cosine": f"{cosines[~several].mean():.2f} / {cosines[several].mean():.2f}",
    }
    if name in PLANTED:
        row["shares"] = share_correlation(weights, member)
    return row


def share_correlation(weights, member):
    """Correlate overlapping nodes' shares with the weights of those communities' aspects."""
    usual = ((member == 1).T @ weights).argmax(axis=1)
    nodes, communities = np.nonzero((member > 0) & (member < 1))
    return np.corrcoef(member[nodes, communities], weights[nodes, usual[communities]])[0, 1]


def pair_scores(name, setting):
    pairs, y = split_edges(load(name).graph, test_size=0.3, keep_connected=True)
    five, one = (Asp2Vec(**SETTINGS[setting] | {"n_aspects": n}).fit(pairs.graph) for n in (5, 1))
    untrained = Asp2Vec(**SETTINGS[setting] | {"warm_up_epochs": 0, "max_epochs": 0})

    def auc(fitted, pool):
        def one_way(i, j):
            fits = np.einsum("pd,psd->ps", fitted.center_vectors_[i], fitted.aspect_vectors_[j])
            return pool(fits, fitted.aspect_weights_[i])

        return roc_auc_score(y, one_way(*pairs.indices.T) + one_way(*pairs.indices.T[::-1]))

    aucs = {
        "embedding": link_scores(five, pairs, y, max_queries=1)["auc"],
        "embedding, one aspect": link_scores(one, pairs, y, max_queries=1)["auc"],
        "embedding, untrained": link_scores(untrained, pairs, y, max_queries=1)["auc"],
        "best aspect": auc(five, lambda fits, _: fits.max(axis=1)),
        "weighted aspects": auc(five, lambda fits, weights: (fits * weights).sum(axis=1)),
        "mean aspect": auc(five, lambda fits, _: fits.mean(axis=1)),
        "one aspect": auc(one, lambda fits, _: fits[:, 0]),
    }
    return [(f"{setting}: {score}", name, value) for score, value in aucs.items()]


def aspects():
    jobs = [(name, setting) for name in PLANTED for setting in SETTINGS]
    jobs.append(("blogcatalog10k", "default"))
    report("memberships", pd.DataFrame(side_by_side(memberships, jobs)), 2)
    jobs = [(name, setting) for setting in ("default", "`as_published()`") for name in LINKS]
    records = [record for part in side_by_side(pair_scores, jobs) for record in part]
    report("aspect scores", pivot(records, "score", LINKS))
