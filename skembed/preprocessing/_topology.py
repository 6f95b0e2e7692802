"""Each node's PageRank, clustering coefficient and core number."""

import numpy as np
import scipy.sparse as sp

from skembed._kernels import kernel
from skembed.graph import entry_rows, keep_entries, row_sums

_DAMPING = 0.85
_TOLERANCE = 1e-7


def pagerank(incoming: sp.csr_array, outgoing: sp.csr_array, is_new: np.ndarray) -> np.ndarray:
    """Return shares that sum to 1 over the old nodes. New ones receive, and take nothing away."""
    totals = row_sums(outgoing)
    shares = _DAMPING / np.where(totals > 0, totals, np.inf)
    incoming = incoming.astype(float)

    def flow(arriving: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        ranks = arriving
        for _ in range(round(np.log(_TOLERANCE) / np.log(_DAMPING))):
            arriving = is_open * (incoming @ (arriving * shares))
            if not arriving.any():
                break
            ranks = ranks + arriving
        return ranks

    # With the same start for every node, sinks need no special case: the scale absorbs them.
    ranks = flow(1.0 * ~is_new, ~is_new)
    handed_on = ranks * shares
    if is_new.any():
        ranks = ranks + flow(is_new * (1 + incoming @ handed_on), is_new)
    return ranks / ranks[is_new == is_new.all()].sum()


def clustering(links: sp.csr_array, is_new: np.ndarray) -> np.ndarray:
    """Return the share of each node's pairs of neighbours that are linked."""
    degrees = np.diff(links.indptr).astype(float)
    # Each edge is listed at its end of lower degree, so that no hub's list is ever scanned twice.
    ranks = np.lexsort([degrees, ~is_new]).argsort()
    upward = keep_entries(links, ranks[entry_rows(links)] < ranks[links.indices])
    triangles = _triangles(links.indptr, links.indices, upward.indptr, upward.indices)
    return 2 * triangles / np.maximum(degrees * (degrees - 1), 1)


def core_numbers(links: sp.csr_array, is_new: np.ndarray) -> np.ndarray:
    """Return the largest k for which each node is in a subgraph of degrees of at least k.

    Old nodes keep theirs. A new one has the largest k with k neighbours of at least k.
    """
    degrees, old = np.diff(links.indptr), keep_entries(links, ~is_new[entry_rows(links)])
    cores = _peel(old.indptr, old.indices, np.diff(old.indptr))
    if not is_new.any():
        return cores
    readers = keep_entries(links, is_new[entry_rows(links)]).T.tocsr()
    return _peel(readers.indptr, readers.indices, np.where(is_new, degrees, cores))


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
