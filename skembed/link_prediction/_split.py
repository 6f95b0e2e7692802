"""Hide edges, and draw non-edges to go with them."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree

from skembed._limits import require_memory
from skembed._parameters import BOOLEAN, POSITIVE, make_rng, one_of, real
from skembed.graph import (
    Context,
    Graph,
    as_graph,
    context_of,
    edge_matrix,
    find_pairs,
    links,
    number_types,
    view,
)
from skembed.link_prediction._pairs import NodePairs, all_edges, are_linked, with_indices

_DRAWS = 200
_BYTES_PER_NON_EDGE = 200  # while drawing; mostly the set of those taken


def split_edges(
    graph: Graph,
    *,
    test_size: float = 0.1,
    edges: Any = None,
    keep_connected: bool = False,
    negatives: str = "uniform",
    negative_ratio: float = 1.0,
    random_state: Any = 0,
) -> tuple[NodePairs, np.ndarray]:
    """Hide some edges, and return them with as many non-edges, as ``X`` and ``y``.

    The pairs' graph lacks every hidden edge, in both directions and in all layers. So
    the pairs can be split in any way, by ``train_test_split`` or cross-validation, and
    an embedding sees none of them.

    Parameters
    ----------
    graph : Graph
    test_size : float, default=0.1
        The share of linked pairs to hide, at random. Self-loops are never hidden.
    edges : list of pairs, or array or DataFrame with two columns, default=None
        The ids of the edges to hide instead, such as the latest ones.
    keep_connected : bool, default=False
        Spare a spanning forest, so that no node is left isolated and no component splits.
    negatives : {"uniform", "degree"}, default="uniform"
        Draw the ends of a non-edge uniformly, or from the ends of the hidden edges, so
        that popularity alone predicts nothing. Either way they have the node types of
        a hidden edge.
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
    one_of("uniform", "degree").check("negatives", negatives)
    POSITIVE.check("negative_ratio", negative_ratio)
    if edges is not None and keep_connected:
        raise ValueError("keep_connected chooses among random edges. Do not pass it with edges.")
    rng, context = make_rng(random_state), context_of(as_graph(graph))
    if edges is None:
        hidden = _random_edges(context, test_size, keep_connected, rng)
    else:
        hidden = _named_edges(context, edges)
    if not len(hidden):
        raise ValueError("There is no edge to hide.")
    require_memory(
        _BYTES_PER_NON_EDGE * float(negative_ratio) * len(hidden),
        f"Drawing {negative_ratio:g} non-edges for each of {len(hidden):,} edges",
        "Lower negative_ratio.",
    )
    n_negatives = max(round(negative_ratio * len(hidden)), 1)
    pairs = np.vstack([hidden, _non_edges(context, hidden, n_negatives, negatives, rng)])

    mask = links(edge_matrix(hidden[:, 0], hidden[:, 1], context.n_nodes))
    remaining = context.derive(**context.map_edges(lambda matrix: matrix - matrix * mask))
    order = rng.permutation(len(pairs))
    return with_indices(NodePairs(view(remaining), []), pairs[order]), (order < len(hidden)) * 1


def _random_edges(
    context: Context, share: float, keep_connected: bool, rng: np.random.Generator
) -> np.ndarray:
    edges = all_edges(context)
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


def _named_edges(context: Context, edges: Any) -> np.ndarray:
    hidden = find_pairs(context, edges)
    unusable = ~are_linked(all_edges(context), hidden) | (hidden[:, 0] == hidden[:, 1])
    if unusable.any():
        pair = tuple(map(context.node_name, hidden[unusable.argmax()]))
        raise ValueError(
            f"The pair {pair!r} in edges is not an edge between two nodes of the graph."
        )
    return hidden[~_is_repeat(hidden, context.n_nodes)]


def _non_edges(
    context: Context, hidden: np.ndarray, count: int, kind: str, rng: np.random.Generator
) -> np.ndarray:
    """Draw distinct unlinked pairs, each with the node types of a hidden edge."""
    n_nodes, edges = context.n_nodes, all_edges(context)
    types = np.zeros(n_nodes, int)
    if context.node_types is not None:
        types = number_types(context)[1]
    wanted = types[hidden[np.resize(rng.permutation(len(hidden)), count)]]
    pools = [np.arange(n_nodes) if kind == "uniform" else hidden[:, end] for end in (0, 1)]
    pools = [pool[np.argsort(types[pool], kind="stable")] for pool in pools]
    bounds = [np.searchsorted(types[pool], np.arange(types.max() + 2)) for pool in pools]

    pairs, todo = np.zeros((count, 2), np.intp), np.arange(count)
    taken: set[int] = set()
    for _ in range(_DRAWS):
        for end, (pool, starts) in enumerate(zip(pools, bounds, strict=True)):
            pairs[todo, end] = pool[
                rng.integers(starts[wanted[todo, end]], starts[wanted[todo, end] + 1])
            ]
        drawn = pairs[todo]
        keys = _pair_keys(drawn, n_nodes)
        is_bad = (
            (drawn[:, 0] == drawn[:, 1]) | are_linked(edges, drawn) | _is_repeat(drawn, n_nodes)
        )
        is_bad |= np.fromiter(map(taken.__contains__, keys.tolist()), bool, len(keys))
        taken.update(keys[~is_bad].tolist())
        todo = todo[is_bad]
        if not len(todo):
            return pairs
    raise ValueError(
        f"Found only {count - len(todo)} of {count} non-edges: the graph is too dense or too "
        "small. Lower test_size or negative_ratio."
    )


def _pair_keys(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    return pairs.min(axis=1).astype(np.int64) * n_nodes + pairs.max(axis=1)


def _is_repeat(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    return pd.Index(_pair_keys(pairs, n_nodes)).duplicated()
