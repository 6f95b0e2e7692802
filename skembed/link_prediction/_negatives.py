"""Draw a non-edge in the likeness of each hidden edge."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.link_prediction._pairs import are_linked, pair_keys

#: Maps edges to as many pairs, some of which may turn out to be unusable.
Proposal = Callable[[np.ndarray], np.ndarray]

_DRAWS = 200
_DRAWS_PER_DISTANCE = 4
_WALKS_PER_DRAW = 6


def draw_non_edges(
    models: np.ndarray, proposals: Iterator[Proposal], edges: sp.csr_array
) -> np.ndarray:
    """Return a distinct pair outside ``edges`` for each model edge, trying proposals in turn."""
    n_nodes = edges.shape[0]
    pairs, todo = np.zeros(models.shape, np.intp), np.arange(len(models))
    taken: set[int] = set()
    for propose in proposals:
        pairs[todo] = drawn = propose(models[todo])
        keys = pair_keys(drawn, n_nodes)
        is_bad = (drawn[:, 0] == drawn[:, 1]) | are_linked(edges, drawn) | is_repeat(drawn, n_nodes)
        is_bad |= np.fromiter(map(taken.__contains__, keys.tolist()), bool, len(keys))
        taken.update(keys[~is_bad].tolist())
        todo = todo[is_bad]
        if not len(todo):
            return pairs
    raise ValueError(
        f"Found only {len(models) - len(todo)} of {len(models)} non-edges: the graph is too dense "
        "or too small. Lower test_size or negative_ratio."
    )


def random_pairs(
    sources: np.ndarray, targets: np.ndarray, kinds: np.ndarray, rng: np.random.Generator
) -> Iterator[Proposal]:
    """Propose pairs from two pools of nodes, with the kinds of the model edges."""
    pools = _Pool(sources, kinds), _Pool(targets, kinds)
    # The seed's own stream would retrace the edges of a graph that was generated from it.
    (rng,) = rng.spawn(1)

    def propose(models: np.ndarray) -> np.ndarray:
        return np.column_stack([pools[end].draw_like(models[:, end], rng) for end in (0, 1)])

    return repeat(propose, _DRAWS)


def nearby_pairs(
    whole: sp.csr_array,
    visible: sp.csr_array,
    edges: sp.csr_array,
    kinds: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[Proposal]:
    """Propose pairs that keep one end of a hidden edge, and move the other a little.

    ``whole`` and ``visible`` are the symmetric graphs before and after the split. Walks
    start across the hidden edge. If they set out from the end that stays, every non-edge
    would have a short visible path, and a classifier would learn that as its mark.
    """
    degrees = np.log1p(np.diff(visible.indptr))
    everyone = _Pool(np.arange(len(kinds)), kinds)

    def move_one_end(find: Callable[..., np.ndarray], models: np.ndarray) -> np.ndarray:
        rows, end = np.arange(len(models)), rng.integers(2, size=len(models))
        pairs = models.copy()
        pairs[rows, end] = find(models[rows, 1 - end], models[rows, end])
        return pairs

    def nearby(kept: np.ndarray, moved: np.ndarray, distance: int) -> np.ndarray:
        # A pair that is still linked, earlier or in another layer, is matched by another such.
        is_linked = visible[kept, moved] > 0
        is_across = kinds[kept] != kinds[moved]
        best, best_gap = kept.copy(), np.full(len(kept), np.inf)  # a loop, which is drawn again
        for _ in range(_WALKS_PER_DRAW):
            found = moved
            for _ in range(distance):
                found = _step(whole, found, rng)
                found = np.where(is_across, _step(whole, found, rng), found)
            found = np.where(is_linked, _step(visible, kept, rng), found)
            is_usable = (found != kept) & (kinds[found] == kinds[moved])
            is_usable &= (visible[kept, found] > 0) == is_linked
            is_usable &= ~are_linked(edges, np.column_stack([kept, found]))
            # Walks favor hubs, so take the node whose degree is most like the one it replaces.
            gap = np.where(is_usable, np.abs(degrees[found] - degrees[moved]), np.inf)
            best, best_gap = np.where(gap < best_gap, found, best), np.minimum(gap, best_gap)
        return best

    def anywhere(kept: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return everyone.draw_like(moved, rng)

    for distance in 1, 2, 3:
        find = partial(nearby, distance=distance)
        yield from repeat(partial(move_one_end, find), _DRAWS_PER_DISTANCE)
    yield from repeat(partial(move_one_end, anywhere), _DRAWS)


def is_repeat(pairs: np.ndarray, n_nodes: int) -> np.ndarray:
    """Return whether each pair came before, in either order."""
    return pd.Index(pair_keys(pairs, n_nodes)).duplicated()


class _Pool:
    """Nodes to draw from, grouped by kind."""

    def __init__(self, nodes: np.ndarray, kinds: np.ndarray) -> None:
        self.kinds = kinds - kinds.min()
        self.nodes = nodes[np.argsort(self.kinds[nodes], kind="stable")]
        self.starts = np.searchsorted(self.kinds[self.nodes], np.arange(self.kinds.max() + 2))

    def draw_like(self, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        wanted = self.kinds[nodes]
        return self.nodes[rng.integers(self.starts[wanted], self.starts[wanted + 1])]


def _step(edges: sp.csr_array, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move each node to a random neighbor, if it has one."""
    starts, stops = edges.indptr[nodes], edges.indptr[nodes + 1]
    can_move = starts < stops
    nodes = nodes.copy()
    nodes[can_move] = edges.indices[rng.integers(starts[can_move], stops[can_move])]
    return nodes
