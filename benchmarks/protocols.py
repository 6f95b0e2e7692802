"""The papers' own protocols. Each takes an estimator and a graph's name, and gives named scores."""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks.common import load
from skembed import Graph
from skembed.evaluation import (
    classification_scores,
    clustering_scores,
    link_scores,
    similarity_score,
)
from skembed.link_prediction import EdgeEmbedder, split_edges

SHARES = (0.1, 0.3, 0.5)


def by_share(measure, scores):
    return {f"{measure} at {share:.0%}": value for share, value in scores.items()}


def svm_scores(vectors, y, shares):
    options = {"train_sizes": shares, "n_repeats": 10, "classifier": LinearSVC()}
    return classification_scores(normalize(vectors), y, **options)


def cosine_auc(estimator, name, share):
    pairs, y = split_edges(load(name).graph, test_size=share)
    cosines = EdgeEmbedder(estimator, operator="cosine").fit_transform(pairs, y)
    return {"link AUC": roc_auc_score(y, cosines[:, 0])}


def dane(estimator, name):
    data = load(name)
    vectors = estimator.fit_transform(data.graph)
    tuned = GridSearchCV(LogisticRegression(max_iter=500), {"C": [0.1, 1, 10]})
    f1 = classification_scores(vectors, data.target, classifier=tuned, n_repeats=3).micro_f1
    clusters = clustering_scores(vectors, data.target)
    return by_share("Micro-F1", f1) | {"clustering accuracy": clusters["accuracy"]}


def sanrl_classes(estimator, name):
    data = load(name)
    scores = svm_scores(estimator.fit_transform(data.graph), data.target, [0.3])
    return by_share("Macro-F1", scores.macro_f1) | by_share("Micro-F1", scores.micro_f1)


def sanrl_links(estimator, name):
    return cosine_auc(estimator, name, 0.1)


def mvcdne_classes(estimator, name, lost_links=0, lost_properties=0):
    data, rng = load(name), np.random.default_rng(0)
    edges = thinned(links_once(data.graph), lost_links, rng)[0]
    graph = Graph(edges, thinned(data.graph.attributes, lost_properties, rng)[0])
    scores = svm_scores(estimator.fit_transform(graph), data.target, SHARES)
    return by_share("accuracy", scores.micro_f1)


def mvcdne_links(estimator, name):
    return cosine_auc(estimator, name, 0.5)


def mvcdne_new_nodes(estimator, name):
    """A tenth of the nodes is new, and lacks half of its edges and properties."""
    data, rng = load(name), np.random.default_rng(0)
    y, edges, words = data.target, links_once(data.graph), data.graph.attributes
    old, new = train_test_split(np.arange(len(y)), test_size=0.1, random_state=0)
    is_new = np.isin(np.arange(len(y)), new)
    kept, lost = thinned(edges, 0.5, rng, lambda rows, columns: is_new[rows] | is_new[columns])
    graph = Graph(kept, thinned(words, 0.5, rng, lambda rows, _: is_new[rows])[0])
    vectors = normalize(estimator.set_params(inductive=True).fit(graph[old]).transform(graph))

    def accuracy(share, seed):
        train = train_test_split(old, train_size=share, stratify=y[old], random_state=seed)[0]
        return LinearSVC().fit(vectors[train], y[train]).score(vectors[new], y[new])

    means = {share: np.mean([accuracy(share, seed) for seed in range(10)]) for share in SHARES}
    unlinked = rng.choice(new, lost.nnz), rng.choice(old, lost.nnz)
    cosines = [np.sum(vectors[a] * vectors[b], axis=1) for a, b in (unlinked, lost.nonzero())]
    auc = roc_auc_score(np.repeat([0, 1], lost.nnz), np.concatenate(cosines))
    return by_share("accuracy", means) | {"link AUC": auc}


def links_once(graph):
    return sp.triu((graph.adjacency + graph.adjacency.T).sign(), 1)


def thinned(matrix, share, rng, may_go=lambda rows, columns: True):
    """Return the entries that stay and those that go, when a share of some is removed."""
    entries = matrix.tocoo()
    goes = (rng.random(entries.nnz) < share) & may_go(entries.row, entries.col)
    return [
        sp.csr_array((entries.data[m], (entries.row[m], entries.col[m])), matrix.shape)
        for m in (~goes, goes)
    ]


def dmgi(estimator, name, *, own_classifier=False):
    """The authors' own classifier stops too early for vectors other than theirs."""
    data = load(name)
    vectors = estimator.fit(data.graph[data.train], data.target[data.train]).embedding_
    y = np.unique(data.target, return_inverse=True)[1]
    if own_classifier:
        macro, micro = np.mean([softmax_f1(vectors, y, data, seed) for seed in range(50)], axis=0)
    else:
        f1 = classification_scores(vectors, y, split=(data.train, data.test))
        macro, micro = f1.macro_f1.item(), f1.micro_f1.item()
    tested = vectors[data.test], y[data.test]
    scores = {"Macro-F1": macro, "Micro-F1": micro, "NMI": clustering_scores(*tested)["nmi"]}
    return scores | {"Sim@5": similarity_score(*tested)}


def softmax_f1(vectors, y, data, seed):
    """Train a softmax layer for 50 steps, and test it at its best on the validation nodes."""
    torch.manual_seed(seed)
    rows, layer = torch.tensor(vectors), torch.nn.Linear(vectors.shape[1], y.max() + 1)
    torch.nn.init.xavier_uniform_(layer.weight)
    torch.nn.init.zeros_(layer.bias)
    optimizer, guesses = torch.optim.Adam(layer.parameters(), 0.01), []
    for _ in range(50):
        optimizer.zero_grad()
        logits = layer(rows[data.train])
        torch.nn.functional.cross_entropy(logits, torch.tensor(y[data.train])).backward()
        optimizer.step()
        guesses.append(layer(rows).argmax(dim=1).numpy())
    best = max(guesses, key=lambda guess: np.mean(guess[data.validation] == y[data.validation]))
    return [f1_score(y[data.test], best[data.test], average=mean) for mean in ("macro", "micro")]


def asp2vec(estimator, name):
    """Hide up to half of the largest component's edges, and keep it connected."""
    graph = load(name).graph
    parts = sp.csgraph.connected_components(graph.adjacency, directed=False)[1]
    nodes = np.flatnonzero(parts == np.bincount(parts).argmax())
    graph = Graph(sp.csr_array(links_once(graph))[nodes][:, nodes], directed=False)
    spare = 1 - (len(graph) - 1) / (graph.adjacency.nnz / 2)
    pairs, y = split_edges(graph, test_size=min(0.5, 0.99 * spare), keep_connected=True)
    return {"link AUC": link_scores(estimator, pairs, y, max_queries=1)["auc"]}


PROTOCOLS = {
    "DANE": [dane],
    "SANRL": [sanrl_classes, sanrl_links],
    "MVCDNE": [mvcdne_classes, mvcdne_links],
    "DMGI": [dmgi],
}
