"""Refuse to learn from a graph that holds the edges to be predicted."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import column_or_1d

from skembed.graph import Context, Grown, Schema, context_of, parts_of
from skembed.link_prediction._pairs import NodePairs, all_edges, are_linked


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
