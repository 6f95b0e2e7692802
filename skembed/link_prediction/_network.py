"""A graph as link prediction reads it: who is linked, which way, and who could be."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from joblib import cpu_count
from scipy.sparse.csgraph import connected_components

from skembed.graph import Context, context_of, edge_ages, entry_rows, links, number_types
from skembed.link_prediction._pairs import NodePairs, all_edges, entries, pair_keys

_ROWS_PER_THREAD = 2000
_POPULAR_SHARE = 10

UNKNOWN = -1
_MIN_CYCLES = 16  # each is even by chance half of the time


class Ages(NamedTuple):
    """The time since each node's first and last edge, and since each pair's last, or NaN."""

    first: np.ndarray
    last: np.ndarray
    of_pairs: np.ndarray
    longest: float


class Wiring(ABC):
    """What the features of pairs are made from."""

    degrees: np.ndarray
    kinds: np.ndarray

    @property
    @abstractmethod
    def directed_degrees(self) -> tuple[np.ndarray, ...]:
        """Each node's number of edges out, and in."""

    @abstractmethod
    def paths(self, pairs: np.ndarray) -> np.ndarray:
        """Return a column for each of the ``PATH_NAMES``."""

    @abstractmethod
    def ways(self, pairs: np.ndarray) -> np.ndarray:
        """Return 1 for an edge out, 2 for one in, 3 for both, and 0 for none."""

    @abstractmethod
    def ages(self, pairs: np.ndarray) -> Ages: ...

    def features(self, pairs: np.ndarray, *, directed: bool, timed: bool) -> dict[str, np.ndarray]:
        """Return named columns for pairs of positions."""
        from skembed.link_prediction._paths import PATH_NAMES

        columns: dict[str, Any] = dict(
            zip(PATH_NAMES if directed else PATH_NAMES[:-4], self.paths(pairs).T, strict=False)
        )
        union = self.degrees[pairs].sum(axis=1) - columns["common_neighbors"]
        columns["jaccard"] = columns["common_neighbors"] / np.maximum(union, 1)
        way = self.ways(pairs)
        columns["edge"] = way & 1 if directed else way > 0
        by_end = {"degree": self.degrees[pairs.T]}
        if directed:
            columns["reverse_edge"] = way >> 1
            by_end["out_degree"], by_end["in_degree"] = (d[pairs.T] for d in self.directed_degrees)
        if timed:
            ages = self.ages(pairs)
            by_end["first_edge_age"] = np.nan_to_num(ages.first[pairs.T])
            by_end["last_edge_age"] = np.nan_to_num(ages.last[pairs.T], nan=ages.longest)
            columns["pair_age"] = np.nan_to_num(ages.of_pairs, nan=ages.longest)
        for name, values in by_end.items():
            columns[f"source_{name}"], columns[f"target_{name}"] = values
        return {name: np.asarray(values, np.float32) for name, values in columns.items()}


class Network(Wiring):
    """The edges of all layers, without weights or self-loops."""

    def __init__(self, context: Context, kinds_of: "Network | None" = None) -> None:
        self.context, self.n_nodes = context, context.n_nodes
        self.arrows = links(all_edges(context), directed=True).sign()
        #: Each entry is 1 for an edge out, 2 for one in, and 3 for both.
        self.links = sp.csr_array(self.arrows + 2 * self.arrows.T)
        self.links.sort_indices()
        self.degrees = np.diff(self.links.indptr)
        kinds: np.ndarray = node_kinds(context, guess=True) if kinds_of is None else kinds_of.kinds
        #: Nodes of unknown kind have the last number.
        self.kinds = np.where(kinds < 0, kinds.max() + 1, kinds).astype(np.int32)
        #: Whether edges join each two kinds. A kind without edges may join any.
        self.joins = np.zeros((self.kinds.max() + 1,) * 2, bool)
        self.joins[self.kinds[entry_rows(self.links)], self.kinds[self.links.indices]] = True
        self.is_two_sided = self.joins.sum() == 2 and not self.joins.trace()
        self.joins[~self.joins.any(axis=1)] = self.joins.any(axis=0) | ~self.joins.any()
        is_mutual = self.links.data == 3
        #: Between two sides, a direction that never turns says nothing.
        self.is_directed = not is_mutual.all() and (is_mutual.any() or not self.is_two_sided)
        self.has_returns = self.is_directed and bool(is_mutual.any())

    @property
    def has_times(self) -> bool:
        return self.context.events is not None and self.context.events.times is not None

    @property
    def existing(self) -> sp.csr_array:
        """The pairs not to suggest. An edge can be returned only where some are."""
        return self.arrows if self.has_returns else self.links

    @cached_property
    def directed_degrees(self) -> tuple[np.ndarray, ...]:
        return np.diff(self.arrows.indptr), np.bincount(self.arrows.indices, minlength=self.n_nodes)

    @cached_property
    def node_ages(self) -> tuple[np.ndarray, np.ndarray]:
        return edge_ages(self.context)

    @cached_property
    def longest_age(self) -> float:
        return float(np.nanmax(self.node_ages[0], initial=0))

    @cached_property
    def time_span(self) -> np.ndarray:
        """The first and the last time, if there is an edge."""
        times = self.context.events.times  # type: ignore[union-attr]
        assert times is not None
        return times[[times.argmin(), times.argmax()] if len(times) else []]

    def paths(self, pairs: np.ndarray) -> np.ndarray:
        from skembed.link_prediction._paths import PATH_NAMES, count_paths

        order, ways = np.argsort(pairs[:, 0], kind="stable"), self.links.data.astype(np.int8)
        paths = np.empty((len(pairs), len(PATH_NAMES)), np.float32)
        paths[order] = _in_threads(
            lambda rows: count_paths(self.links.indptr, self.links.indices, ways, rows),
            pairs[order].astype(np.int64),
        )
        return paths

    def ways(self, pairs: np.ndarray) -> np.ndarray:
        return entries(self.links, pairs).astype(int)

    def ages(self, pairs: np.ndarray) -> Ages:
        return Ages(*self.node_ages, self.pair_ages(pairs), self.longest_age)

    def pair_ages(self, pairs: np.ndarray) -> np.ndarray:
        (keys, ages), wanted = self._ages_by_key, pair_keys(pairs, self.n_nodes)
        at = keys.searchsorted(wanted)
        return np.where(keys[at] == wanted, ages[at], np.nan)

    def candidates(self, sources: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
        """Return pairs: for each source ``count`` of the targets nearby, and the most popular.

        Nodes that point to a source come too. Pairs that are already linked may be among them.
        """
        from skembed.link_prediction._paths import nearby

        # Nodes that are no targets get a kind of their own, which nothing joins.
        kinds = np.full(self.n_nodes, len(self.joins), np.int32)
        kinds[targets] = self.kinds[targets]
        joins = np.pad(self.joins, ((0, 0), (0, 1)))
        near = _in_threads(
            lambda rows: nearby(
                self.links.indptr, self.links.indices, rows, kinds, joins[self.kinds[rows]], count
            ),
            sources.astype(np.int64),
        )
        rows, slots = np.nonzero(near >= 0)
        found = [np.column_stack([sources[rows], near[rows, slots]])]
        by_degree = targets[np.argsort(-self.degrees[targets], kind="stable")]
        # A source with few nodes nearby is filled up, whichever popular ones it already has.
        n_short = (near < 0).sum(axis=1)
        wanted = count // _POPULAR_SHARE + np.where(n_short, n_short + self.degrees[sources], 0)
        for kind in np.unique(self.kinds[sources]):
            popular, own = (
                by_degree[self.joins[kind, self.kinds[by_degree]]],
                self.kinds[sources] == kind,
            )
            sizes = np.minimum(wanted[own], len(popular))
            ranks = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            found.append(np.column_stack([np.repeat(sources[own], sizes), popular[ranks]]))
        if self.is_directed or self.has_times:
            rows, ends = self.links[sources].nonzero()
            found.append(np.column_stack([sources[rows], ends])[kinds[ends] < len(self.joins)])
        return self.distinct(np.vstack(found))

    def distinct(self, pairs: np.ndarray) -> np.ndarray:
        """Return the pairs in order, without repeats and self-loops."""
        keys = np.sort(pairs[:, 0].astype(np.int64) * self.n_nodes + pairs[:, 1])
        pairs = np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], self.n_nodes))
        return pairs[pairs[:, 0] != pairs[:, 1]]

    @cached_property
    def _ages_by_key(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the pairs with an edge, and a last one that ends every search."""
        events = self.context.events
        assert events is not None
        ages = pd.Series(events.ages()).groupby(pair_keys(events.ends, self.n_nodes)).min()
        return np.append(ages.index, np.iinfo(np.int64).max), np.append(ages, np.nan)


def network_of(pairs: NodePairs, directed: Mapping[Hashable, bool] | None = None) -> Network:
    """Return the pairs' graph in the directions of a fit, by default in its own."""
    context = context_of(pairs.graph)
    directed = context.directions if directed is None else directed
    key = Network, frozenset(name for name, is_directed in directed.items() if not is_directed)
    return pairs.remember(key, lambda: Network(context.in_directions(directed)))


def _in_threads(compute: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    n_threads = min(cpu_count(), 1 + len(rows) // _ROWS_PER_THREAD)
    with ThreadPoolExecutor(n_threads) as pool:
        return np.concatenate(list(pool.map(compute, np.array_split(rows, n_threads))))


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
