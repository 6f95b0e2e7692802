"""Weighted, directed, second-order and meta-path random walks."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skembed._numeric.kernels import inlined, kernel
from skembed.graph import edge_matrix, entry_rows

#: What follows the end of a walk that met a sink.
PADDING = -1
_MAX_REJECTIONS = 32


def new_stream(rng: np.random.Generator) -> np.ndarray:
    """Return the state of a generator for one thread."""
    return rng.integers(2**63, size=1, dtype=np.uint64)


@inlined
def uniform(stream: np.ndarray) -> float:
    """Return a number strictly between 0 and 1, by the SplitMix64 generator."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52


@kernel
def alias_tables(weights: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Walker's alias tables for each segment ``weights[bounds[i]:bounds[i + 1]]``."""
    accept = np.ones(len(weights), np.float32)
    alias = np.zeros(len(weights), np.int32)
    for segment in range(len(bounds) - 1):
        start, size = bounds[segment], bounds[segment + 1] - bounds[segment]
        total = 0.0
        for i in range(size):
            total += weights[start + i]
        if total == 0:
            continue
        shares = np.empty(size)
        stack = np.empty(size, np.int64)  # light entries from the front, heavy from the back
        n_light, heavy = 0, size
        for i in range(size):
            shares[i] = weights[start + i] * size / total
            if shares[i] < 1:
                stack[n_light] = i
                n_light += 1
            else:
                heavy -= 1
                stack[heavy] = i
        while n_light > 0 and heavy < size:
            light, donor = stack[n_light - 1], stack[heavy]
            accept[start + light], alias[start + light] = shares[light], donor
            shares[donor] -= 1 - shares[light]
            if shares[donor] < 1:
                stack[n_light - 1] = donor
                heavy += 1
            else:
                n_light -= 1
    return accept, alias


@inlined
def draw(accept: np.ndarray, alias: np.ndarray, start: int, end: int, stream: np.ndarray) -> int:
    """Return a position in a segment: by its weights, or uniformly if the tables are empty."""
    position = start + min(int(uniform(stream) * (end - start)), end - start - 1)
    if len(accept) and uniform(stream) >= accept[position]:
        return start + alias[position]
    return position


class Walker(NamedTuple):
    """A graph laid out for walking: each node's neighbours, grouped by their type."""

    bounds: np.ndarray  # node i's neighbours of type t start at bounds[i * n_types + t]
    neighbours: np.ndarray
    weights: np.ndarray
    accept: np.ndarray
    alias: np.ndarray
    types: np.ndarray
    n_types: int
    return_bias: float
    outward_bias: float

    def degrees_by_type(self) -> np.ndarray:
        """Return how many neighbours of each type each node has."""
        return np.diff(self.bounds).reshape(-1, self.n_types)


def make_walker(
    links: sp.csr_array, *, p: float = 1.0, q: float = 1.0, types: np.ndarray | None = None
) -> Walker:
    """Prepare walks along the rows of ``links``. ``types`` numbers the node types from 0."""
    n_nodes = links.shape[0]
    links = links if links.has_sorted_indices else links.sorted_indices()
    bounds, neighbours, weights = links.indptr, links.indices, links.data
    types = np.zeros(n_nodes, np.int32) if types is None else types.astype(np.int32)
    n_types = int(types.max()) + 1
    if n_types > 1:
        groups = entry_rows(links).astype(np.int64) * n_types + types[neighbours]
        order = np.argsort(groups, kind="stable")
        bounds = np.append(0, np.cumsum(np.bincount(groups, minlength=n_nodes * n_types)))
        neighbours, weights = neighbours[order], weights[order]
    bounds, neighbours = bounds.astype(np.int64), neighbours.astype(np.int32, copy=False)
    accept, alias = np.empty(0, np.float32), np.empty(0, np.int32)
    if (weights != weights[:1]).any():
        accept, alias = alias_tables(weights, bounds)
    return Walker(bounds, neighbours, weights, accept, alias, types, n_types, 1 / p, 1 / q)


def random_walks(
    walker: Walker,
    starts: np.ndarray,
    length: int,
    rng: np.random.Generator,
    cycle: np.ndarray | None = None,
) -> np.ndarray:
    """Return a walk from each start, padded with -1. Step i goes to type ``cycle[i % len]``."""
    walks = np.full((len(starts), length), PADDING, np.int32)
    walks[:, 0] = starts
    cycle = np.zeros(1, np.int32) if cycle is None else cycle.astype(np.int32)
    _walk(walker, walks, cycle, new_stream(rng))
    return walks


@kernel
def _walk(walker: Walker, walks: np.ndarray, cycle: np.ndarray, stream: np.ndarray) -> None:
    is_biased = walker.return_bias != 1 or walker.outward_bias != 1
    bounds, neighbours, accept, alias = (
        walker.bounds,
        walker.neighbours,
        walker.accept,
        walker.alias,
    )
    # All walks advance together, so that their cache misses overlap.
    for step in range(1, walks.shape[1]):
        next_type = cycle[step % len(cycle)]
        for row in range(len(walks)):
            node = walks[row, step - 1]
            if node == PADDING:
                continue
            group = node * walker.n_types + next_type
            start, end = bounds[group], bounds[group + 1]
            if start == end:
                continue
            if is_biased and step > 1:
                walks[row, step] = _biased_step(walker, walks[row, step - 2], start, end, stream)
            else:
                walks[row, step] = neighbours[draw(accept, alias, start, end, stream)]


@kernel
def _biased_step(walker: Walker, previous: int, start: int, end: int, stream: np.ndarray) -> int:
    """Draw by node2vec's rule: by rejection and, if extreme p or q keep rejecting, by a scan."""
    ceiling = max(1.0, walker.return_bias, walker.outward_bias)
    for _ in range(max(_MAX_REJECTIONS, end - start)):
        candidate = walker.neighbours[draw(walker.accept, walker.alias, start, end, stream)]
        if uniform(stream) * ceiling < _bias(walker, previous, candidate):
            return candidate
    total, chosen = 0.0, start
    for position in range(start, end):
        weight = walker.weights[position] * _bias(walker, previous, walker.neighbours[position])
        total += weight
        if uniform(stream) * total < weight:
            chosen = position
    return walker.neighbours[chosen]


@kernel
def _bias(walker: Walker, previous: int, candidate: int) -> float:
    if candidate == previous:
        return walker.return_bias
    if walker.outward_bias == 1:
        return 1.0
    group = previous * walker.n_types + walker.types[candidate]
    low, high = walker.bounds[group], walker.bounds[group + 1]
    while low < high:
        middle = (low + high) // 2
        if walker.neighbours[middle] == candidate:
            return 1.0
        if walker.neighbours[middle] < candidate:
            low = middle + 1
        else:
            high = middle
    return walker.outward_bias


def cooccurrences(walks: np.ndarray, window: int, n_nodes: int) -> sp.csr_array:
    """Count how often each two nodes are within ``window`` steps, in walks without padding."""
    counts = sp.csr_array((n_nodes, n_nodes), dtype=np.float32)
    for lag in range(1, min(window + 1, walks.shape[1])):
        counts += edge_matrix(walks[:, :-lag].ravel(), walks[:, lag:].ravel(), n_nodes)
    return sp.csr_array(counts + counts.T)


class Noise(NamedTuple):
    """Noise nodes of each type, drawn in proportion to a power of their degree."""

    bounds: np.ndarray
    nodes: np.ndarray
    accept: np.ndarray
    alias: np.ndarray


def make_noise(walker: Walker, exponent: float = 0.75) -> Noise:
    degrees = np.zeros(len(walker.types))
    for start in range(0, len(walker.neighbours), step := 4 * len(degrees)):  # bincount copies
        edges = slice(start, start + step)
        degrees += np.bincount(walker.neighbours[edges], walker.weights[edges], len(degrees))
    nodes = np.argsort(walker.types, kind="stable").astype(np.int32)
    bounds = np.searchsorted(walker.types[nodes], np.arange(walker.n_types + 1))
    weights = (degrees / max(degrees.max(), 1e-300))[nodes] ** exponent
    return Noise(bounds, nodes, *alias_tables(weights.astype(np.float32), bounds))


def noise_nodes(noise: Noise, types: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a noise node of each given type."""
    return _draw_noise(noise, types.astype(np.int32), new_stream(rng))


@kernel
def _draw_noise(noise: Noise, types: np.ndarray, stream: np.ndarray) -> np.ndarray:
    nodes = np.empty(len(types), np.int32)
    for i, kind in enumerate(types):
        start, end = noise.bounds[kind], noise.bounds[kind + 1]
        nodes[i] = noise.nodes[draw(noise.accept, noise.alias, start, end, stream)]
    return nodes
