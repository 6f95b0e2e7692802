"""Each paper's own protocol and ablations, beside its published figures."""

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks.common import load, make, side_by_side
from benchmarks.reporting import pivot, report
from benchmarks.scoring import score
from skembed import Graph
from skembed.evaluation import (
    classification_scores,
    clustering_scores,
    link_scores,
    similarity_score,
)
from skembed.link_prediction import split_edges

COMMON = {"default": {}, "untrained": {"max_epochs": 0}}
SHARES = (0.1, 0.3, 0.5)


def joined(values):
    return " / ".join(f"{value:.3f}" for value in values)


def svm_f1(embedding, y, shares):
    return classification_scores(
        normalize(embedding), y, train_sizes=shares, classifier=LinearSVC()
    ).micro_f1


def cosine_auc(estimator, graph, share):
    return link_scores(
        estimator, *split_edges(graph, test_size=share), operator="cosine", max_queries=1
    )["auc"]


def dane(parameters, name):
    """Micro-F1 at 10 / 30 / 50 % of labels, and clustering accuracy."""
    data = load(name)
    embedding = make("DANE", **parameters).fit_transform(data.graph)
    f1 = classification_scores(embedding, data.target).micro_f1
    return joined([*f1, clustering_scores(embedding, data.target)["accuracy"]])


def sanrl(parameters, name):
    """An SVM's Micro-F1 at 30 % of labels, and cosine AUC with 10 % of edges hidden."""
    data, estimator = load(name), make("SANRL", **parameters)
    return joined(
        [
            *svm_f1(estimator.fit_transform(data.graph), data.target, [0.3]),
            cosine_auc(estimator, data.graph, 0.1),
        ]
    )


def mvcdne(parameters, name):
    """An SVM's accuracy at 10 / 30 / 50 % of labels, and cosine AUC with half the edges hidden."""
    data, estimator = load(name), make("MVCDNE", **parameters)
    return joined(
        [
            *svm_f1(estimator.fit_transform(data.graph), data.target, SHARES),
            cosine_auc(estimator, data.graph, 0.5),
        ]
    )


def dmgi(parameters, name):
    """Micro-F1 on the published split, and NMI and Sim@5 on its test nodes."""
    data = load(name)
    train, test = data.train, data.test
    embedding = make("DMGI", **parameters).fit(data.graph[train], data.target[train]).embedding_
    tested = embedding[test], data.target[test]
    return joined(
        [
            score(embedding, name),
            clustering_scores(*tested)["nmi"],
            similarity_score(*tested),
        ]
    )


def thinned(matrix, share, rng, where=True):
    """Return the entries that stay and those that go, when a share of ``where`` is removed."""
    entries = matrix.tocoo()
    goes = (rng.random(entries.nnz) < share) & (where if where is True else where(entries))
    return [
        sp.csr_array((entries.data[m], (entries.row[m], entries.col[m])), matrix.shape)
        for m in (~goes, goes)
    ]


def incomplete(damage, variant):
    """MVC-DNE's accuracy at 10 / 30 / 50 % of labels on a damaged Citeseer."""
    data, rng = load("citeseer"), np.random.default_rng(0)
    edges, estimator = (
        sp.triu((data.graph.adjacency + data.graph.adjacency.T).sign(), 1),
        make("MVCDNE", variant=variant),
    )
    if damage == "new nodes":
        return new_nodes(estimator, edges, data, rng)
    graph = Graph(
        thinned(edges, damage[0], rng)[0], thinned(data.graph.attributes, damage[1], rng)[0]
    )
    return joined(svm_f1(estimator.fit_transform(graph), data.target, SHARES))


def new_nodes(estimator, edges, data, rng):
    """A tenth of the nodes is new, and lacks half its edges and properties. Also gives the AUC."""
    y = data.target
    old, new = train_test_split(np.arange(len(y)), test_size=0.1, random_state=0)
    is_new = np.isin(np.arange(len(y)), new)
    kept, lost = thinned(edges, 0.5, rng, lambda entries: is_new[entries.row] | is_new[entries.col])
    graph = Graph(
        kept, thinned(data.graph.attributes, 0.5, rng, lambda entries: is_new[entries.row])[0]
    )
    vectors = normalize(estimator.set_params(inductive=True).fit(graph[old]).transform(graph))

    def accuracy(share, seed):
        train = train_test_split(old, train_size=share, stratify=y[old], random_state=seed)[0]
        return LinearSVC().fit(vectors[train], y[train]).score(vectors[new], y[new])

    unlinked = rng.choice(new, lost.nnz), rng.choice(old, lost.nnz)
    cosines = [np.sum(vectors[a] * vectors[b], axis=1) for a, b in (unlinked, lost.nonzero())]
    auc = roc_auc_score(np.repeat([0, 1], lost.nnz), np.concatenate(cosines))
    return joined(
        [*(np.mean([accuracy(share, seed) for seed in range(10)]) for share in SHARES), auc]
    )


def without(*terms):
    return {f"{term}_weight": 0 for term in terms}


# Each study: its protocol, columns, rows, and published rows.
STUDIES = {
    "dane": (
        dane,
        ("cora", "blogcatalog"),
        COMMON
        | {f'`negatives="{kind}"`': {"negatives": kind} for kind in ("importance", "random", "all")}
        | {
            f"no {t} loss": without(t)
            for t in ("high_order", "attribute", "first_order", "agreement")
        },
        {},
    ),
    "sanrl": (
        sanrl,
        ("cora", "citeseer"),
        COMMON | {"no aggregation": {"aggregate": False}, "no skip-gram": without("skip_gram")},
        {},
    ),
    "mvcdne": (
        mvcdne,
        ("citeseer", "cora"),
        COMMON | {"EB": {"variant": "encoder"}, "no cross-view loss": without("cross_view")},
        {
            "published DB": ["0.722 / 0.740 / 0.744 / 0.934"],
            "published EB": ["0.726 / 0.746 / 0.755 / 0.941"],
        },
    ),
    "mvcdne_incomplete": (
        incomplete,
        ("decoder", "encoder"),
        {
            "half the links removed": (0.5, 0),
            "all links removed": (1, 0),
            "half the properties removed": (0, 0.5),
            "90 % of properties removed": (0, 0.9),
            "new nodes": "new nodes",
        },
        {
            "new nodes, published": [
                "0.650 / 0.667 / 0.675 / 0.806",
                "0.670 / 0.681 / 0.683 / 0.884",
            ]
        },
    ),
    "dmgi": (
        dmgi,
        ("acm", "imdb"),
        COMMON
        | {
            "attention": {"aggregation": "attention"},
            "with labels": {"semi_supervised": True},
            "max readout": {"readout": "max"},
            "no consensus": without("consensus", "corruption"),
            "no second consensus term": without("corruption"),
        },
        {
            "published": ["0.898 / 0.687 / 0.898", "0.648 / 0.196 / 0.605"],
            "published, attention": ["0.887 / 0.702 / 0.901", "0.606 / 0.185 / 0.586"],
        },
    ),
}


def papers():
    for title, (protocol, columns, rows, published) in STUDIES.items():
        cells = [(row, column) for row in rows for column in columns]
        values = side_by_side(protocol, [(rows[row], column) for row, column in cells])
        records = [(*cell, value) for cell, value in zip(cells, values, strict=True)]
        for row, figures in published.items():
            records += [(row, *cell) for cell in zip(columns, figures, strict=False)]
        report(f"ablations {title}", pivot(records, "setting", columns))
