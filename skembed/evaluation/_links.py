"""Scores of link prediction, each beside what popularity alone scores."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import column_or_1d

from skembed._results import dense
from skembed._utils.rules import integer, make_rng
from skembed.evaluation._protocols import mean_scores, size_factor
from skembed.evaluation._suggestions import RANK_METRICS, rank_metrics
from skembed.graph import Graph, context_of, edge_matrix, keep_entries, links
from skembed.link_prediction import EdgeEmbedder, NodePairs, degree_features, top_links

_PAIR_METRICS = {"auc": roc_auc_score, "average_precision": average_precision_score}
_MAX_SPARE_SUGGESTIONS = 100


def link_scores(
    estimator: Any,
    pairs: NodePairs,
    y: Any,
    *,
    operator: str = "hadamard",
    n_splits: int = 5,
    k: int = 20,
    max_queries: int = 500,
    random_state: Any = 0,
) -> dict[str, float]:
    """Return how well hidden edges are told from non-edges, and found among all candidates.

    Parameters
    ----------
    estimator : estimator
        An embedding, whose ``EdgeEmbedder`` features go to a logistic regression; or a link
        predictor, which has a ``decision_function`` and is fitted on the pairs' graph alone.
    pairs, y : NodePairs and labels
        From ``split_edges``.
    operator : str, default="hadamard"
        How ``EdgeEmbedder`` combines an embedding's vectors.
    n_splits : int, default=5
        The number of folds of the pairs.
    k : int, default=20
        The number of suggestions for each source.
    max_queries : int, default=500
        The most sources to suggest for. They are a random third of those with a hidden
        edge, so that a classifier can learn from the pairs of the others.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    dict
        ``auc`` and ``average_precision`` are means over the folds, and ``degree_auc`` is
        what the nodes' degrees alone score. ``recall``, ``ndcg`` and ``mrr`` judge each
        source's best ``k`` among the nodes that it is not yet linked to; they are NaN if no
        hidden edge joins such a pair. ``popularity_recall``, ``popularity_ndcg`` and
        ``popularity_mrr`` are those of suggesting the nodes with most incoming edges.
    """
    integer(1).check("k", k)
    integer(1).check("max_queries", max_queries)
    # Going through EdgeEmbedder checks the pairs for leaks, whatever the estimator is.
    layer = getattr(pairs, "layer", None)
    popularity = EdgeEmbedder(_Popularity(layer)).fit(pairs, y).estimator_
    y = column_or_1d(y)
    linked = links(sum(pairs.graph.layers.values(), pairs.graph.adjacency))
    wanted = _new_edges(pairs[y == y.max()], linked)
    sources = make_rng(random_state).permutation(np.flatnonzero(np.diff(wanted.indptr)))
    sources = sources[: min(max_queries, -(-len(sources) // 3))]

    classifier = LogisticRegression(max_iter=1000)
    folds = StratifiedKFold(n_splits, shuffle=True, random_state=random_state)
    if hasattr(estimator, "decision_function"):
        model = clone(estimator).fit(pairs.graph)
        scores = _fold_means(np.asarray(model.decision_function(pairs)), y, folds)
    else:
        embedder = EdgeEmbedder(_Rescaled(estimator), operator=operator).set_output(
            transform="default"
        )
        features = embedder.fit_transform(pairs, y)
        scoring = {"auc": "roc_auc", "average_precision": "average_precision"}
        scores = mean_scores(classifier, features, y, folds, scoring)
        train = ~np.isin(pairs.indices, sources).any(axis=1)
        if len(np.unique(y[train])) > 1:
            model = make_pipeline(embedder, clone(classifier).fit(features[train], y[train]))
        else:  # nothing is left to learn from, so rank by dot product
            model = embedder.estimator_
    scores |= mean_scores(classifier, degree_features(pairs), y, folds, {"degree_auc": "roc_auc"})

    for prefix, ranker in ("", model), ("popularity_", popularity):
        values = dict.fromkeys(RANK_METRICS, np.nan)
        if len(sources):
            hits = _hits(ranker, pairs.graph, sources, wanted, linked, k)
            rows, ranks = hits.nonzero()
            values = rank_metrics(rows, ranks, np.diff(wanted.indptr)[sources], k)
        scores |= {prefix + name: value for name, value in values.items()}
    return scores


class _Rescaled(BaseEstimator):
    """An embedding at a usual size, and without an offset that is over twice as long as its spread.

    A shorter offset stays, since with it a product of two vectors can hold their popularity.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Graph, y: Any = None) -> Self:
        self.estimator_ = clone(self.estimator).fit(X)
        rows = dense(self.estimator_.transform(X))
        mean = rows.mean(axis=0, dtype=float)
        is_long = mean @ mean > 2**2 * rows.var(axis=0, dtype=float).sum()
        self.offset_ = (mean * is_long).astype(np.float32)
        self.factor_ = size_factor(rows - self.offset_)
        return self

    def transform(self, X: Graph) -> np.ndarray:
        return (dense(self.estimator_.transform(X)) - self.offset_) * self.factor_


class _Popularity(BaseEstimator):
    """An embedding in one dimension, whose dot products rank targets by incoming edges."""

    def __init__(self, layer: Hashable | None = None) -> None:
        self.layer = layer

    def fit(self, X: Graph, y: Any = None) -> Self:
        edges = _edges_of(X, self.layer)
        self.counts_ = np.bincount(edges.indices, minlength=edges.shape[0])
        return self

    def transform(self, X: Graph) -> np.ndarray:
        return 1.0 + self.counts_[X.indices, None]


def _edges_of(graph: Graph, layer: Hashable | None) -> sp.csr_array:
    context = context_of(graph).as_read
    return links(
        context.combined() if layer is None else context.named_layers()[layer], directed=True
    )


def _fold_means(confidence: np.ndarray, y: np.ndarray, folds: Any) -> dict[str, float]:
    tests = [test for _, test in folds.split(confidence, y)]
    return {
        name: float(np.mean([metric(y[test], confidence[test]) for test in tests]))
        for name, metric in _PAIR_METRICS.items()
    }


def _new_edges(positives: NodePairs, linked: sp.csr_array) -> sp.csr_array:
    """Return the hidden edges that could be suggested, both ways in an undirected graph."""
    hidden = edge_matrix(positives.indices[:, 0], positives.indices[:, 1], linked.shape[0])
    edges = _edges_of(positives.graph, positives.layer) > 0
    hidden = links(hidden, directed=bool((edges != edges.T).nnz))
    return keep_entries(hidden, linked[hidden.nonzero()] == 0)


def _hits(
    model: Any,
    graph: Graph,
    sources: np.ndarray,
    wanted: sp.csr_array,
    linked: sp.csr_array,
    k: int,
) -> np.ndarray:
    """Return whether each source's first ``k`` suggestions are hidden edges."""
    types = np.zeros(len(graph)) if graph.node_types is None else graph.node_types
    rows = np.zeros(len(graph), int)
    rows[sources] = np.arange(len(sources))
    hits = np.zeros((len(sources), min(k, len(graph))), bool)
    # A model may suggest the return of a one-way edge, which is not a new pair.
    one_way = np.diff(linked.indptr) - np.diff(_edges_of(graph, None).indptr)
    for source_type in np.unique(types[sources]):
        group = sources[types[sources] == source_type]
        candidates = graph[np.isin(types, types[wanted[types == source_type].indices])]
        n_asked = k + min(int(one_way[group].max()), _MAX_SPARE_SUGGESTIONS)
        found = top_links(model, candidates, graph.node_ids[group].tolist(), k=n_asked)
        if not len(found):
            continue
        for end in "source", "target":
            found[end] = graph.select(found[end].tolist()).indices
        found = found[linked[found.source.to_numpy(), found.target.to_numpy()] == 0]
        found = found.assign(rank=found.groupby("source").cumcount())
        source, target, rank = found.loc[found["rank"] < k, ["source", "target", "rank"]].T.values
        if len(rank):
            hits[rows[source], rank] = wanted[source, target] > 0
    return hits
