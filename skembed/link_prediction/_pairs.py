"""The samples of link prediction, and the checks that their graph does not give them away."""

import copy
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import logit
from sklearn.utils.validation import column_or_1d

from skembed.graph import (
    Context,
    Graph,
    Grown,
    Schema,
    as_graph,
    context_of,
    edge_matrix,
    find_pairs,
    links,
    parts_of,
    select_rows,
    view,
)


class NodePairs:
    """Pairs of nodes to score, with the graph that embeddings may learn from.

    Like a ``Graph``, it can be indexed and split by scikit-learn.

    Parameters
    ----------
    graph : Graph
        The context. It must lack the edges that are to be predicted.
    pairs : list of pairs, or array or DataFrame with two columns
        Node ids.

    Attributes
    ----------
    graph : Graph
        The whole context.
    indices : ndarray of shape (n_pairs, 2)
        The positions of each pair's nodes in ``graph``.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.link_prediction import NodePairs
    >>> graph = Graph.from_edges({"source": ["a", "b"], "target": ["b", "c"]})
    >>> NodePairs(graph, [("a", "c")])
    NodePairs(1 pairs in a graph of 3 nodes)
    """

    #: The layer whose edges were hidden, if it was only one.
    layer: Hashable | None = None
    #: Whether the pairs lie after the graph's edges in time, so that an edge may come again.
    is_future: bool = False
    #: While one graph's pairs are scored in many calls, what those calls share.
    memory: dict[Any, Any] | None = None

    def __init__(self, graph: Graph, pairs: Any) -> None:
        context = parts_of(as_graph(graph))
        self.graph = view(context)
        self.indices = find_pairs(context, pairs)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of pairs, and 2."""
        return len(self), 2

    @property
    def node_ids(self) -> pd.MultiIndex:
        """The ids of each pair's source and target."""
        nodes, codes = np.unique(self.indices.ravel(), return_inverse=True)
        levels = [self.graph[nodes].node_ids] * 2
        return pd.MultiIndex(levels, [codes[0::2], codes[1::2]], names=["source", "target"])

    def remember(self, key: Any, compute: Callable[[], Any]) -> Any:
        """Return something about the whole graph: from ``memory``, if there is one."""
        if self.memory is None:
            return compute()
        if key not in self.memory:
            self.memory[key] = compute()
        return self.memory[key]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, key: Any) -> "NodePairs":
        return with_indices(self, self.indices[select_rows(key, len(self))])

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("NodePairs is not an array. Put an EdgeEmbedder before this step.")

    def __sizeof__(self) -> int:
        return self.graph.__sizeof__() + self.indices.nbytes

    def __repr__(self) -> str:
        return f"NodePairs({len(self):,} pairs in a graph of {len(self.graph):,} nodes)"


def with_indices(pairs: NodePairs, indices: np.ndarray) -> NodePairs:
    """Return other pairs, given by position, in the same graph."""
    other = copy.copy(pairs)
    other.indices = indices
    return other


def as_pairs(X: Any) -> NodePairs:
    if not isinstance(X, NodePairs):
        raise TypeError(
            f"Expected NodePairs. Got {type(X).__name__}. Make them with split_edges(graph) "
            "or NodePairs(graph, pairs)."
        )
    return X


def all_edges(context: Context) -> sp.csr_array:
    """Return a matrix that is non-zero wherever the adjacency or any layer is."""
    first, *others = (m for m in (context.adjacency, *context.layers.values()) if m is not None)
    return sum(others, first)


def masked(context: Context, pairs: np.ndarray, *, directed: bool = False) -> dict[str, Any]:
    """Return the arguments for ``derive`` that remove the pairs' edges from every matrix."""
    mask = links(edge_matrix(pairs[:, 0], pairs[:, 1], context.n_nodes), directed=directed)
    return context.map_edges(lambda matrix: matrix - matrix * mask)


def are_linked(edges: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    """Return whether each pair has an edge, in either direction."""
    return (entries(edges, pairs) > 0) | (entries(edges, pairs[:, ::-1]) > 0)


def pair_keys(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return a number for each pair, the same in either order."""
    return pairs.min(axis=1).astype(np.int64) * n_nodes + pairs.max(axis=1)


def entries(matrix: sp.csr_array, pairs: np.ndarray) -> np.ndarray:
    return matrix[pairs[:, 0], pairs[:, 1]] if len(pairs) else np.zeros(0)


def confidence(classifier: Any, X: Any) -> np.ndarray:
    """Return a classifier's score for the positive class, in which 0 is undecided."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(X)
    return logit(classifier.predict_proba(X)[:, -1].clip(1e-12, 1 - 1e-12))


def refuse_leaks(pairs: NodePairs, y: Any = None) -> None:
    """Raise if a positive pair is an edge of the pairs' graph, or of its target layer.

    ``y`` marks a non-edge by 0, -1 or False. Without it, every pair is checked. Pairs
    from the future pass, since an earlier edge is not the one to be predicted.
    """
    is_positive = _are_positive(y, len(pairs))
    if not pairs.is_future:
        edges = target_edges(context_of(pairs.graph), pairs.layer)
        refuse_pairs(pairs, are_linked(edges, pairs.indices) & is_positive)


def refuse_other_split(
    pairs: NodePairs, fitted: Schema, fitted_edges: Callable[[], sp.csr_array]
) -> None:
    """Raise for an edge that is hidden in the pairs' graph, but was in sight in the fitted one."""
    parts = parts_of(pairs.graph)
    if pairs.layer is None and isinstance(parts, Grown) and parts.since(fitted.fingerprint):
        return  # growing hides no edge
    context = context_of(pairs.graph)
    if context.schema.fingerprint != fitted.fingerprint:
        known = pairs.remember(fitted, lambda: fitted.locate(context.schema))[pairs.indices]
        was_seen = (known >= 0).all(axis=1) & are_linked(fitted_edges(), known)
        is_in_sight = are_linked(target_edges(context, pairs.layer), pairs.indices)
        refuse_pairs(pairs, was_seen & ~is_in_sight)


def target_edges(context: Context, layer: Hashable | None) -> sp.csr_array:
    """Return the edges of the kind to be predicted: those of one layer, or all."""
    if layer is None:
        return all_edges(context)
    layers = context.named_layers()
    if layer not in list(layers):
        raise ValueError(f"layer must be one of the graph's layers {list(layers)}. Got {layer!r}.")
    return layers[layer]


def _are_positive(y: Any, n_pairs: int) -> np.ndarray:
    y = np.ones(n_pairs) if y is None else column_or_1d(y)
    if len(y) != n_pairs:
        raise ValueError(f"y has {len(y)} labels for {n_pairs} pairs.")
    return ~np.isin(y.astype(object), [0, -1])


def refuse_pairs(pairs: NodePairs, leaks: np.ndarray) -> None:
    if leaks.any():
        pair = tuple(map(context_of(pairs.graph).node_name, pairs.indices[leaks.argmax()]))
        raise ValueError(
            f"The pair {pair!r} is an edge of the graph that the embedding learns from, which "
            "leaks its label. Hide all edges to be scored in one call of split_edges, and then "
            "split the pairs. To classify edges that are known to exist, use "
            "EdgeEmbedder(..., task='classify')."
        )
