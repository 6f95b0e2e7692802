"""Kernels for the short paths between nodes. A hub's list is read at even intervals."""

from typing import Any

import numpy as np

from skembed._numeric.kernels import inlined, kernel

OUT, IN = 1, 2
PATH_NAMES = (
    "common_neighbors",
    "resource_allocation",
    "adamic_adar",
    "three_step_paths",
    "three_step_adamic_adar",
    "three_step_allocation",
    "common_successors",
    "paths_forward",
    "paths_backward",
    "common_predecessors",
)
LONGEST_LIST = 2048
_MIDDLE_NODES = 300


@inlined
def _stride(bounds: np.ndarray, node: Any) -> int:
    return 1 + (bounds[node + 1] - bounds[node]) // LONGEST_LIST


@kernel
def _spread(
    bounds: np.ndarray, neighbours: np.ndarray, source: int, sums: np.ndarray, touched: np.ndarray
) -> int:
    """Sum the two-step paths from a node: as they are, and over the root and the whole degree."""
    n_touched, outer = 0, _stride(bounds, source)
    for middle in neighbours[bounds[source] : bounds[source + 1] : outer]:
        inner, degree = _stride(bounds, middle), bounds[middle + 1] - bounds[middle]
        count = np.float32(outer * inner)
        damped, share = count / np.float32(np.sqrt(degree)), count / np.float32(degree)
        for end in neighbours[bounds[middle] : bounds[middle + 1] : inner]:
            if end != source:
                if sums[end, 0] == 0:
                    touched[n_touched] = end
                    n_touched += 1
                sums[end, 0] += count
                sums[end, 1] += damped
                sums[end, 2] += share
    return n_touched


@kernel
def count_paths(
    bounds: np.ndarray, neighbours: np.ndarray, ways: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return the `PATH_NAMES` of pairs that are sorted by source. ``ways`` marks OUT and IN."""
    n_nodes, out = len(bounds) - 1, np.zeros((len(pairs), len(PATH_NAMES)), np.float32)
    shares = (1 / np.maximum(bounds[1:] - bounds[:-1], 1)).astype(np.float32)
    roots = np.sqrt(shares)
    sums, touched = np.zeros((n_nodes, 3), np.float32), np.empty(n_nodes, np.int32)
    source, n_touched = -1, 0
    for row in range(len(pairs)):
        if pairs[row, 0] != source:
            for node in touched[:n_touched]:
                sums[node, 0] = sums[node, 1] = sums[node, 2] = 0
            source = pairs[row, 0]
            n_touched = _spread(bounds, neighbours, source, sums, touched)
        target = pairs[row, 1]
        stride, paths, damped, allocated = _stride(bounds, target), 0.0, 0.0, 0.0
        for node in neighbours[bounds[target] : bounds[target + 1] : stride]:
            paths += sums[node, 0]
            damped += sums[node, 1] * roots[node]
            allocated += sums[node, 2] * shares[node]
        out[row, 3], out[row, 4], out[row, 5] = stride * paths, stride * damped, stride * allocated
        is_sampled = _stride(bounds, source) > 1 or stride > 1
        if (
            sums[target, 0]
            or is_sampled
            or source == target
            or _meets_hub(bounds, neighbours, target)
        ):
            _intersect(bounds, neighbours, ways, source, target, out[row])
    return out


@inlined
def _meets_hub(bounds: np.ndarray, neighbours: np.ndarray, node: int) -> bool:
    for at in range(bounds[node], bounds[node + 1]):  # noqa: SIM110
        if _stride(bounds, neighbours[at]) > 1:
            return True
    return False


@kernel
def _intersect(
    bounds: np.ndarray,
    neighbours: np.ndarray,
    ways: np.ndarray,
    source: int,
    target: int,
    out: np.ndarray,
) -> None:
    """Count common neighbours exactly, by looking the shorter list up in the longer."""
    is_swapped = bounds[source + 1] - bounds[source] > bounds[target + 1] - bounds[target]
    few, many = (target, source) if is_swapped else (source, target)
    longer = neighbours[bounds[many] : bounds[many + 1]]
    for at in range(bounds[few], bounds[few + 1]):
        middle = neighbours[at]
        found = np.searchsorted(longer, middle)
        if found == len(longer) or longer[found] != middle:
            continue
        degree = bounds[middle + 1] - bounds[middle]
        out[0] += 1
        out[1] += 1 / degree
        out[2] += 1 / np.log(max(degree, 2))
        other = bounds[many] + found
        first, second = (ways[other], ways[at]) if is_swapped else (ways[at], ways[other])
        for slot in range(4):
            out[6 + slot] += bool(first & (1 + slot // 2)) and bool(second & (1 + slot % 2))


@kernel
def nearby(
    bounds: np.ndarray,
    neighbours: np.ndarray,
    sources: np.ndarray,
    kinds: np.ndarray,
    joins: np.ndarray,
    count: int,
) -> np.ndarray:
    """Return, padded with -1, the unlinked nodes that two and three steps from each source favour.

    A node's kind must be one that ``joins`` the source's.
    """
    n_nodes, out = len(bounds) - 1, np.full((len(sources), count), -1, np.int32)
    degrees = np.maximum(bounds[1:] - bounds[:-1], 1).astype(np.float32)
    passed_on, damping = degrees ** np.float32(-0.8), degrees ** np.float32(-0.3)
    sums, touched = np.zeros((n_nodes, 3), np.float32), np.empty(n_nodes, np.int32)
    scores, reached = np.zeros(n_nodes, np.float32), np.empty(n_nodes, np.int32)
    for row, source in enumerate(sources):
        middles = touched[: _spread(bounds, neighbours, source, sums, touched)]
        weights, n_reached = np.empty(len(middles), np.float32), len(middles)
        for at, node in enumerate(middles):
            weights[at] = sums[node, 1] * passed_on[node]
            scores[node], reached[at] = sums[node, 1], node
            sums[node, 0] = sums[node, 1] = sums[node, 2] = 0
        for at in _largest(weights, _MIDDLE_NODES):
            middle, weight = middles[at], weights[at]
            for end in neighbours[bounds[middle] : bounds[middle + 1] : _stride(bounds, middle)]:
                if scores[end] == 0:
                    reached[n_reached] = end
                    n_reached += 1
                scores[end] += weight
        scores[source] = 0
        for node in neighbours[bounds[source] : bounds[source + 1]]:
            scores[node] = 0
        found, n_found = np.empty(n_reached, np.float32), 0
        for at in range(n_reached):
            node = reached[at]
            if scores[node] > 0 and joins[row, kinds[node]]:
                reached[n_found], found[n_found] = node, scores[node] * damping[node]
                n_found += 1
            scores[node] = 0
        best = _largest(found[:n_found], count)
        out[row, : len(best)] = reached[best]
    return out


@kernel
def _largest(values: np.ndarray, count: int) -> np.ndarray:
    if len(values) <= count:
        return np.arange(len(values))
    least = np.partition(values, len(values) - count)[len(values) - count]
    return np.concatenate((np.flatnonzero(values > least), np.flatnonzero(values == least)))[:count]
