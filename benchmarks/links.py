"""Link prediction AUC, with and without attributes."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import METHODS, load, make, pivot, report, side_by_side, yardstick
from skembed.evaluation import link_scores
from skembed.link_prediction import split_edges

PLAIN = ("ppi", "wikipedia", "ca-hepth", "4area", "filmtrust", "wiki-vote")
ATTRIBUTED = ("cora", "citeseer", "pubmed")
SETTINGS = {
    "Asp2Vec": ("Asp2Vec", {}),
    "Asp2Vec, `smoothing=0`": ("Asp2Vec", {"smoothing": 0}),
    "Asp2Vec, `popularity=0`": ("Asp2Vec", {"popularity": 0}),
    "Asp2Vec, one aspect": ("Asp2Vec", {"n_aspects": 1}),
    "Asp2Vec, no regulariser": ("Asp2Vec", {"separation_weight": 0}),
    "Asp2Vec, no warm-up": ("Asp2Vec", {"warm_up_epochs": 0}),
    "Asp2Vec, untrained": ("Asp2Vec", {"warm_up_epochs": 0, "max_epochs": 0}),
    "Node2Vec": ("Node2Vec", {}),
    "Node2Vec, `smoothing=0`": ("Node2Vec", {"smoothing": 0}),
    "Node2Vec, untrained": ("Node2Vec", {"max_epochs": 0}),
    "degree alone": None,
}


def on_published_split(setting, name):
    graph, data = load(name)
    if SETTINGS[setting] is None:
        degrees = np.log1p((data.adjacency + data.adjacency.T).sign().sum(axis=1))
        pairs = np.vstack([data.test_pos, data.test_neg])
        is_edge = np.arange(len(pairs)) < len(data.test_pos)
        return setting, name, roc_auc_score(is_edge, degrees[pairs].sum(axis=1))
    method, parameters = SETTINGS[setting]
    return setting, name, yardstick.link_auc(make(method, **parameters).fit_transform(graph), data)


def with_a_tenth_hidden(method, name):
    pairs, y = split_edges(load(name)[0])
    estimator = make(method).set_params(cache=True)
    product, cosine = (link_scores(estimator, pairs, y, operator=o) for o in ("hadamard", "cosine"))
    cell = f"{product['auc']:.3f} / {cosine['auc']:.3f}"
    return (method, name, cell), ("degree alone", name, product["degree_auc"])


def main():
    records = side_by_side(on_published_split, [(s, name) for s in SETTINGS for name in PLAIN])
    report("links_plain", pivot(records, "method", PLAIN))
    ours, degrees = zip(
        *side_by_side(with_a_tenth_hidden, [(m, n) for m in METHODS for n in ATTRIBUTED]),
        strict=True,
    )
    report("links_attributed", pivot(ours + degrees, "method", ATTRIBUTED))
