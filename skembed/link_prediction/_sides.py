"""Which kinds of nodes a graph has, whether or not it declares them."""

from collections.abc import Hashable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from skembed.graph import Context, links, number_types
from skembed.link_prediction._pairs import all_edges

UNKNOWN = -1
_MIN_CYCLES = 16  # each is even by chance half of the time


def node_kinds(
    context: Context, layer: Hashable | None = None, *, guess: bool = False
) -> np.ndarray:
    """Return a number for each node: its type, else its side of a two-sided graph, else 0.

    A side is 0 or 1, or ``UNKNOWN`` for an isolated node. If edges have no telling direction,
    nothing matches the sides of one component with those of another, so only the largest has
    known sides; with ``guess``, the others take theirs either way round. A ``layer`` may be
    two-sided where the whole graph is not.
    """
    if context.node_types is not None:
        return number_types(context)[1]
    sides = None if layer is None else _sides(context.named_layers()[layer], guess)
    if sides is None:
        sides = _sides(all_edges(context), guess)
    return np.zeros(context.n_nodes, int) if sides is None else sides


def _sides(edges: sp.csr_array, guess: bool) -> np.ndarray | None:
    edges = links(edges, directed=True)
    is_source = np.diff(edges.indptr) > 0
    is_target = np.bincount(edges.indices, minlength=len(is_source)) > 0
    if not (is_source & is_target).any():
        is_star = min(is_source.sum(), is_target.sum()) < 2
        return None if is_star else np.select([is_source, is_target], [0, 1], UNKNOWN)
    return None if _has_triangle_at_hub(edges) else _two_colors(links(edges), guess)


def _has_triangle_at_hub(edges: sp.csr_array) -> bool:
    """Rule out most ordinary graphs without a search."""
    neighbors = edges[[np.diff(edges.indptr).argmax()]].indices
    return bool(edges[neighbors][:, neighbors].nnz)


def _two_colors(edges: sp.csr_array, guess: bool) -> np.ndarray | None:
    # Give each node a twin, and let edges lead to twins: only an odd cycle joins the two.
    doubled = sp.block_array([[None, edges], [edges, None]], format="csr")
    own, twin = connected_components(doubled, directed=False)[1].reshape(2, -1)
    if (own == twin).any():
        return None
    components = np.minimum(own, twin)
    sizes = np.bincount(components)
    n_cycles = edges.nnz // 2 - len(components) + np.count_nonzero(sizes)
    if n_cycles < _MIN_CYCLES:
        return None
    is_known = sizes[components] > 1 if guess else components == sizes.argmax()
    return np.where(is_known, own > twin, UNKNOWN)
