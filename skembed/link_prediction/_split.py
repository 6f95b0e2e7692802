"""Hide edges, and draw non-edges to go with them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from skembed._utils.limits import require_memory
from skembed._utils.rules import BOOLEAN, POSITIVE, make_rng, one_of, real
from skembed.graph import Context, Graph, as_graph, context_of, find_pairs, links, view
from skembed.link_prediction._negatives import draw_non_edges, is_repeat, nearby_pairs, random_pairs
from skembed.link_prediction._network import node_kinds
from skembed.link_prediction._pairs import (
    NodePairs,
    all_edges,
    are_linked,
    masked,
    target_edges,
    with_indices,
)

_BYTES_PER_NON_EDGE = 200  # while drawing; mostly the set of those taken


def split_edges(
    graph: Graph,
    *,
    test_size: float = 0.1,
    edges: Any = None,
    after: Any = None,
    layer: Hashable | None = None,
    keep_connected: bool = False,
    negatives: str = "uniform",
    negative_ratio: float = 1.0,
    random_state: Any = 0,
) -> tuple[NodePairs, np.ndarray]:
    """Hide some edges, and return them with as many non-edges, as ``X`` and ``y``.

    The pairs' graph lacks every hidden edge, in both directions and, unless one is the
    target, in all layers. So the pairs can be split in any way, by ``train_test_split``
    or cross-validation, and an embedding sees none of them.

    Parameters
    ----------
    graph : Graph
    test_size : float, default=0.1
        The share of linked pairs to hide, at random. Self-loops are never hidden.
    edges : list of pairs, or array or DataFrame with two columns, default=None
        The ids of the edges to hide instead.
    after : a time, default=None
        Hide instead every edge from this time on: the pairs' graph is
        ``graph.before(after)``. A pair is positive if it has an edge from then on, and can
        be a non-edge if it has none, whatever edges it had before.
    layer : hashable, default=None
        Predict this layer. The others stay, and may link a positive pair or a non-edge.
        An adjacency matrix given beside the layers is dropped, as it may hold the edges too.
    keep_connected : bool, default=False
        Spare a spanning forest, so that no node is left isolated and no component splits.
    negatives : {"uniform", "degree", "hard"}, default="uniform"
        Draw the ends of a non-edge uniformly; or from the ends of the hidden edges, so
        that popularity alone predicts nothing; or keep one end of a hidden edge and move
        the other to a node close by. Non-edges always join the node types of a hidden
        edge, or the sides of a two-sided graph.
    negative_ratio : float, default=1.0
        Non-edges for each hidden edge.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    pairs : NodePairs
        In random order.
    y : ndarray of shape (n_pairs,)
        1 for a hidden edge, 0 for a non-edge.

    Examples
    --------
    >>> from skembed.datasets import make_graph
    >>> from skembed.link_prediction import split_edges
    >>> pairs, y = split_edges(make_graph(100)[0], test_size=0.2)
    >>> float(y.mean())
    0.5
    """
    real(0, 1, strict=True).check("test_size", test_size)
    BOOLEAN.check("keep_connected", keep_connected)
    one_of("uniform", "degree", "hard").check("negatives", negatives)
    POSITIVE.check("negative_ratio", negative_ratio)
    if edges is not None and after is not None:
        raise ValueError("edges and after both choose the edges to hide. Pass only one.")
    if keep_connected and (edges is not None or after is not None):
        other = "edges" if after is None else "after"
        raise ValueError(f"keep_connected chooses among random edges. Do not pass it with {other}.")
    rng, context = make_rng(random_state), context_of(as_graph(graph))
    targets = target_edges(context.as_read, layer)
    if after is not None:
        remaining, targets = _past_and_future(context, after, layer)
        hidden = _random_edges(targets, 1.0, False, rng)
    else:
        if edges is None:
            hidden = _random_edges(targets, test_size, keep_connected, rng)
        else:
            hidden = _named_edges(context, edges, layer)
        remaining = _without(context, hidden, layer)
    if not len(hidden):
        raise ValueError("There is no edge to hide.")
    require_memory(
        _BYTES_PER_NON_EDGE * float(negative_ratio) * len(hidden),
        f"Drawing {negative_ratio:g} non-edges for each of {len(hidden):,} edges",
        "Lower negative_ratio.",
    )
    n_negatives = max(round(negative_ratio * len(hidden)), 1)
    models = hidden[np.resize(rng.permutation(len(hidden)), n_negatives)]
    kinds, nodes = node_kinds(context, layer, guess=True), np.arange(context.n_nodes)
    if negatives == "hard":
        whole, visible = links(all_edges(context)), links(all_edges(remaining))
        proposals = nearby_pairs(whole, visible, targets, kinds, rng)
    elif negatives == "degree":
        proposals = random_pairs(hidden[:, 0], hidden[:, 1], kinds, rng)
    else:
        proposals = random_pairs(nodes, nodes, kinds, rng)
    indices = np.vstack([hidden, draw_non_edges(models, proposals, targets)])

    order = rng.permutation(len(indices))
    pairs = with_indices(NodePairs(view(remaining), []), indices[order])
    pairs.layer, pairs.is_future = layer, after is not None
    return pairs, (order < len(hidden)) * 1


def _past_and_future(
    context: Context, after: Any, layer: Hashable | None
) -> tuple[Context, sp.csr_array]:
    """Return the graph before a time, and the target's edges from then on."""
    events = context.events
    if events is None or events.times is None:
        raise ValueError("after needs a graph with times. Build it with time=.")
    try:
        past, later = context.as_read.split_at(after)
    except ValueError as error:
        raise ValueError(f"Cannot split at after={after!r}. {error}") from None
    future = later.matrix(context.n_nodes, layer)
    future.eliminate_zeros()
    if not len(past.ends) or not future.nnz:
        missing = "to learn from" if future.nnz else "to hide"
        raise ValueError(f"after={after!r} leaves no edge {missing}. Choose a time between edges.")
    return context.before(after), future


def _without(context: Context, hidden: np.ndarray, layer: Hashable | None) -> Context:
    parts = masked(context, hidden)
    if layer is not None and context.layers:
        parts = {"adjacency": None, "layers": context.layers | {layer: parts["layers"][layer]}}
    return context.derive(**parts)


def _random_edges(
    edges: sp.csr_array, share: float, keep_connected: bool, rng: np.random.Generator
) -> np.ndarray:
    upper = sp.triu(links(edges), format="csr")
    n_hidden = min(max(round(share * upper.nnz), 1), upper.nnz)
    if keep_connected:
        upper.data = 1 + rng.random(upper.nnz)
        upper = upper - sp.csr_array(minimum_spanning_tree(upper))
        if upper.nnz < n_hidden:
            raise ValueError(
                f"Only {upper.nnz} edges can go without splitting the graph, and test_size asks "
                f"for {n_hidden}. Lower test_size, or set keep_connected=False."
            )
    hidden = np.column_stack(upper.nonzero())[rng.choice(upper.nnz, n_hidden, replace=False)]
    if not n_hidden:
        return hidden
    # Point each pair along its edge; if both ways are edges, the order must tell nothing.
    forward, backward = edges[hidden[:, 0], hidden[:, 1]], edges[hidden[:, 1], hidden[:, 0]]
    flip = (forward == 0) | ((backward > 0) & (rng.random(n_hidden) < 0.5))
    return np.where(flip[:, None], hidden[:, ::-1], hidden)


def _named_edges(context: Context, edges: Any, layer: Hashable | None) -> np.ndarray:
    hidden = find_pairs(context, edges)
    unusable = ~are_linked(target_edges(context, layer), hidden) | (hidden[:, 0] == hidden[:, 1])
    if unusable.any():
        pair = tuple(map(context.node_name, hidden[unusable.argmax()]))
        where = "the graph" if layer is None else f"the layer {layer!r}"
        raise ValueError(f"The pair {pair!r} in edges is not an edge between two nodes of {where}.")
    return hidden[~is_repeat(hidden, context.n_nodes)]
