"""Features of node pairs, from any node embedding."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skembed._results import dense, indexed_by
from skembed._stored import upgrade_estimator
from skembed._utils.rules import Rule, check_parameters, one_of
from skembed.graph import context_of
from skembed.link_prediction._pairs import (
    NodePairs,
    as_pairs,
    refuse_leaks,
    refuse_other_split,
    target_edges,
)

_OPERATORS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "hadamard": np.multiply,
    "mean": lambda a, b: (a + b) / 2,
    "l1": lambda a, b: np.abs(a - b),
    "l2": lambda a, b: np.square(a - b),
    "cosine": lambda a, b: (normalize(a) * normalize(b)).sum(axis=1, keepdims=True),
    "concatenate": lambda a, b: np.hstack([a, b]),
}
_RULES = {
    "estimator": Rule("an embedding estimator", lambda value: hasattr(value, "transform")),
    "operator": one_of(*_OPERATORS),
    "task": one_of("predict", "classify"),
}


@indexed_by(as_pairs)
class EdgeEmbedder(TransformerMixin, BaseEstimator):
    """Embed the graph behind some ``NodePairs``, and combine each pair's two vectors.

    Parameters
    ----------
    estimator : estimator
        Any transformer of graphs. It is cloned, and never sees ``y``.
    operator : {"hadamard", "mean", "l1", "l2", "cosine", "concatenate"}, default="hadamard"
        The element-wise product, mean, absolute or squared difference; the cosine, as
        one column; or both vectors, which alone tells a pair's direction.
    task : {"predict", "classify"}, default="predict"
        To predict links, the graph must lack the positive pairs, and this is checked.
        To classify edges that are known to exist, it may hold them, but no layer, weight
        or edge attribute may give their labels away.

    Attributes
    ----------
    estimator_ : estimator
        The fitted embedding.

    Examples
    --------
    >>> from skembed import DiffusionEmbedding
    >>> from skembed.datasets import make_graph
    >>> from skembed.link_prediction import EdgeEmbedder, split_edges
    >>> pairs, y = split_edges(make_graph(100)[0])
    >>> EdgeEmbedder(DiffusionEmbedding(n_components=8)).fit_transform(pairs, y).shape[1]
    8
    """

    def __init__(
        self, estimator: Any, *, operator: str = "hadamard", task: str = "predict"
    ) -> None:
        self.estimator = estimator
        self.operator = operator
        self.task = task

    def fit(self, X: NodePairs, y: Any = None) -> Self:
        """Embed the pairs' graph, after checking that it lacks the positive pairs.

        ``y`` marks a non-edge by 0, -1 or False. Without it, every pair is checked.
        With ``task="classify"``, none is.
        """
        check_parameters(self, _RULES)
        context = context_of(as_pairs(X).graph)
        edges = target_edges(context, X.layer)
        if self.task == "predict":
            refuse_leaks(X, y)
        estimator = clone(self.estimator).fit(X.graph)
        vector = dense(estimator.transform(X.graph[:1]))
        self.n_features_out_ = _OPERATORS[self.operator](vector, vector).shape[1]
        self.estimator_, self.schema_, self.edges_ = estimator, context.schema, edges > 0
        return self

    def transform(self, X: NodePairs) -> np.ndarray:
        """Return a row of features for each pair."""
        check_is_fitted(self)
        if self.task == "predict" and self.schema_ is not None:
            refuse_other_split(X, self.schema_, lambda: self.edges_)
        if X.memory is None:
            nodes, rows = np.unique(X.indices.ravel(), return_inverse=True)
            vectors = dense(self.estimator_.transform(X.graph[nodes]))
        else:  # more calls will follow
            rows = X.indices.ravel()
            vectors = X.remember(self, lambda: dense(self.estimator_.transform(X.graph)))
        return _OPERATORS[self.operator](vectors[rows[0::2]], vectors[rows[1::2]])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, such as ``hadamard0``."""
        check_is_fitted(self)
        return np.array([f"{self.operator}{i}" for i in range(self.n_features_out_)], object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_estimator("EdgeEmbedder", state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
