"""Each node's PageRank, clustering coefficient and core number."""

import numpy as np
import scipy.sparse as sp

from skembed._numeric.kernels import kernel
from skembed.graph import entry_rows, keep_entries, row_sums

_DAMPING = 0.85
_TOLERANCE = 1e-7


def pagerank(arrows: sp.csr_array) -> np.ndarray:
    """Return shares that sum to 1."""
    # With the same start for every node, sinks need no special case: the scale absorbs them.
    ranks = flow(arrows.T.tocsr(), row_sums(arrows), np.ones(arrows.shape[0]))
    return ranks / ranks.sum()


def flow(incoming: sp.csr_array, totals: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return all that reaches each node, if each hands on most of what arrives along its edges."""
    shares, incoming = _DAMPING / np.where(totals > 0, totals, np.inf), incoming.astype(float)
    ranks = arriving = start
    for _ in range(round(np.log(_TOLERANCE) / np.log(_DAMPING))):
        arriving = incoming @ (arriving * shares)
        if not arriving.any():
            break
        ranks = ranks + arriving
    return ranks


def clustering(links: sp.csr_array, order: np.ndarray | None = None) -> np.ndarray:
    """Return the share of each node's pairs of neighbours that are linked."""
    degrees = np.diff(links.indptr).astype(float)
    # Each edge is listed at its end of lower degree, so that no hub's list is ever scanned twice.
    ranks = (np.argsort(degrees, kind="stable") if order is None else order).argsort()
    upward = keep_entries(links, ranks[entry_rows(links)] < ranks[links.indices])
    triangles = _triangles(links.indptr, links.indices, upward.indptr, upward.indices)
    return 2 * triangles / np.maximum(degrees * (degrees - 1), 1)


def core_numbers(links: sp.csr_array, degrees: np.ndarray | None = None) -> np.ndarray:
    """Return the largest k for which each node is in a subgraph of degrees of at least k."""
    return _peel(links.indptr, links.indices, np.diff(links.indptr) if degrees is None else degrees)


@kernel
def _triangles(
    bounds: np.ndarray, neighbours: np.ndarray, upward_bounds: np.ndarray, upward: np.ndarray
) -> np.ndarray:
    counts = np.zeros(len(bounds) - 1)
    seen_by = np.full(len(counts), -1, np.int32)
    for node in range(len(counts)):
        around, total = neighbours[bounds[node] : bounds[node + 1]], 0
        seen_by[around] = node
        for other in around:
            for at in range(upward_bounds[other], upward_bounds[other + 1]):
                total += seen_by[upward[at]] == node
        counts[node] = total
    return counts


@kernel
def _peel(bounds: np.ndarray, neighbours: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Remove nodes in order of their remaining degree, which buckets keep sorted."""
    degrees = degrees.astype(np.int64)
    order = np.argsort(degrees, kind="mergesort")
    starts = np.searchsorted(degrees[order], np.arange(degrees.max() + 1))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    for at in range(len(order)):
        node = order[at]
        for other in neighbours[bounds[node] : bounds[node + 1]]:
            if degrees[other] > degrees[node]:  # swap it to the front of its bucket, and out
                front, place = starts[degrees[other]], places[other]
                order[place], places[order[front]] = order[front], place
                order[front], places[other] = other, front
                starts[degrees[other]] += 1
                degrees[other] -= 1
    return degrees
