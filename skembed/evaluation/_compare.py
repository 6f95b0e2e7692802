"""Several estimators on one graph, beside the attributes alone."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_consistent_length

import skembed
from skembed._labels import refuse_unknown_marker
from skembed.evaluation._protocols import classification_scores, clustering_scores, similarity_score
from skembed.graph import Graph, as_graph, labels_in_order


def compare(
    estimators: Sequence[Any] | Mapping[str, Any],
    graph: Graph,
    y: Any,
    *,
    train_size: float = 0.1,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Score embeddings of a graph against its labels, which they never see.

    Parameters
    ----------
    estimators : list of estimators, or dict by name
    graph : Graph
        With few labels, the view of the labelled nodes.
    y : array-like of shape (n_selected_nodes,)
    train_size : float, default=0.1
        The share of labels that the classifier learns from.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    DataFrame
        A row for each estimator, and one for the attributes without the edges. The columns
        are ``micro_f1``, ``macro_f1``, ``clustering_accuracy``, ``nmi``, ``sim@5`` and
        ``fit_seconds``, which is timed without the cache.
    """
    graph = as_graph(graph)
    y = labels_in_order(graph, y)
    check_consistent_length(graph, y)
    y = np.asarray(y)
    refuse_unknown_marker(y)  # before the fits, which take long
    if isinstance(estimators, Mapping):
        named = list(estimators.items())
    else:
        named = [(" ".join(repr(estimator).split()), estimator) for estimator in estimators]
    jobs = [(name, estimator, graph) for name, estimator in named]
    if graph.shape[1]:
        # Without edges, this scales and reduces the attributes as the other methods do.
        reducer = skembed.DiffusionEmbedding(edge_focus=0, smoothing=0, sharpening=0, denoising=0)
        jobs.append(("attributes only", reducer, Graph(attributes=graph.attributes)))

    rows = []
    for _, estimator, data in jobs:
        estimator = clone(estimator)
        caches = [name for name in estimator.get_params() if name.split("__")[-1] == "cache"]
        estimator.set_params(**dict.fromkeys(caches, False))
        start = time.perf_counter()
        embedding = estimator.fit_transform(data)
        seconds = time.perf_counter() - start
        f1 = classification_scores(
            embedding, y, train_sizes=[train_size], random_state=random_state
        )
        clusters = clustering_scores(embedding, y, random_state=random_state)
        rows.append(
            f1.iloc[0].to_dict()
            | {"clustering_accuracy": clusters["accuracy"], "nmi": clusters["nmi"]}
            | {"sim@5": similarity_score(embedding, y, random_state=random_state)}
            | {"fit_seconds": seconds}
        )
    return pd.DataFrame(rows, [name for name, _, _ in jobs])
