"""Several estimators on one graph, beside two baselines."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.preprocessing import normalize, scale
from sklearn.utils import check_consistent_length

import skembed
from skembed._results import dense
from skembed._utils.labels import refuse_unknown_marker, task_of
from skembed._utils.rules import one_of
from skembed.evaluation._protocols import (
    classification_scores,
    clustering_scores,
    multilabel_scores,
    regression_scores,
    similarity_score,
)
from skembed.graph import (
    Graph,
    as_dense,
    as_graph,
    as_indicators,
    context_of,
    labels_in_order,
    links,
)

_NARROW = 64


def compare(
    estimators: Sequence[Any] | Mapping[str, Any],
    graph: Graph,
    y: Any,
    *,
    task: str = "auto",
    train_size: float = 0.1,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Score embeddings of a graph against a target, which they never see.

    Parameters
    ----------
    estimators : list of estimators, or dict by name
        Transformers of graphs that need no labels.
    graph : Graph
        With few labels, the view of the labelled nodes.
    y : array-like of shape (n_selected_nodes,) or (n_selected_nodes, n_outputs)
        Classes, numbers, or several labels for each node, as lists or as columns of 0 and 1.
    task : {"auto", "classification", "regression", "multilabel"}, default="auto"
        With "auto", numbers with fractions, or that mostly differ, are regressed. Other whole
        numbers are classes if they are few, and otherwise a question.
    train_size : float, default=0.1
        The share of the nodes that the linear model learns from.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    DataFrame
        A row for each estimator, one for neighbour means and one for the attributes without
        the edges. Classes get ``micro_f1``, ``macro_f1``, ``clustering_accuracy``, ``nmi`` and
        ``sim@5``, and two classes also ``auc``; several labels get the first two; numbers get
        ``r2`` and ``mae``. The last column is ``fit_seconds``, which is timed without the cache.
    """
    one_of("auto", *_SCORES).check("task", task)
    graph = as_graph(graph)
    y = as_indicators(labels_in_order(graph, y))
    check_consistent_length(graph, y)
    given = y if isinstance(y, pd.Series | pd.DataFrame | pd.Categorical) else dense(y)
    y = dense(y)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    # All checks come before the fits, which take long.
    if (is_missing := pd.isna(y).reshape(len(y), -1).any(axis=1)).any():
        node = graph.node_ids.tolist()[is_missing.argmax()]
        raise ValueError(f"The target of node {node!r} is missing. Pass graph[labelled].")
    task = task_of(given) if task == "auto" else task
    if task == "classification":
        refuse_unknown_marker(y)

    if isinstance(estimators, Mapping):
        named = list(estimators.items())
    else:
        estimators = [estimators] if hasattr(estimators, "fit") else estimators
        named = [(" ".join(repr(estimator).split()), estimator) for estimator in estimators]
    jobs = [(name, _without_cache(estimator).fit_transform) for name, estimator in named]
    jobs.append(("neighbour means", neighbour_means))
    if graph.shape[1]:
        jobs.append(("attributes only", attributes_only))
    rows = []
    for _, embed in jobs:
        start = time.perf_counter()
        embedding = embed(graph)
        seconds = time.perf_counter() - start
        scores = _SCORES[task](embedding, y, train_sizes=[train_size], random_state=random_state)
        rows.append(scores.iloc[0].to_dict() | {"fit_seconds": seconds})
    return pd.DataFrame(rows, [name for name, _ in jobs])


def _without_cache(estimator: Any) -> Any:
    caches = [name for name in estimator.get_params() if name.split("__")[-1] == "cache"]
    return clone(estimator).set_params(**dict.fromkeys(caches, False))


def _class_scores(embedding: Any, y: Any, *, train_sizes: Any, random_state: Any) -> pd.DataFrame:
    f1 = classification_scores(embedding, y, train_sizes=train_sizes, random_state=random_state)
    clusters = clustering_scores(embedding, y, random_state=random_state)
    similarity = similarity_score(embedding, y, random_state=random_state)
    return f1.assign(
        clustering_accuracy=clusters["accuracy"], nmi=clusters["nmi"], **{"sim@5": similarity}
    )


_SCORES: dict[str, Callable[..., pd.DataFrame]] = {
    "classification": _class_scores,
    "regression": regression_scores,
    "multilabel": multilabel_scores,
}


def attributes_only(graph: Graph) -> np.ndarray:
    """Return the selected nodes' columns standardised or, if they are many, sketched."""
    return _own_columns(graph)[graph.indices]


def neighbour_means(graph: Graph) -> np.ndarray:
    """Return attributes and log-degrees, and their means one and two hops away in each layer."""
    own = _own_columns(graph, _NARROW)
    columns = [own]
    for layer in graph.layers.values():
        edges = links(layer)
        degree, step = np.log1p(np.diff(edges.indptr))[:, None], normalize(edges, "l1")
        near = step @ np.hstack([own, degree])
        columns += [degree, near, step @ near]
    return _standardised(np.hstack(columns))[graph.indices]


def _own_columns(graph: Graph, width: int = 256) -> np.ndarray:
    attributes = context_of(graph).attributes
    if attributes.shape[1] <= _NARROW:
        return _standardised(as_dense(attributes))
    off: Any = dict.fromkeys(["structure_weight", "profile_weight", "edge_focus", "smoothing"], 0)
    reducer = skembed.DiffusionEmbedding(n_components=width, denoising=0, cache=False, **off)
    return reducer.fit(Graph(attributes=attributes)).embedding_


def _standardised(values: np.ndarray) -> np.ndarray:
    """A missing value becomes its column's mean."""
    values = values[:, ~np.isnan(values).all(axis=0)].astype(float)
    return np.nan_to_num(scale(values)) if values.size else values
