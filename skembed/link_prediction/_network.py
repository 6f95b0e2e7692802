"""A graph as link prediction reads it: who is linked, which way, and who could be."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from joblib import cpu_count

from skembed.graph import Context, edge_ages, entry_rows, links
from skembed.link_prediction._pairs import all_edges, entries, pair_keys
from skembed.link_prediction._sides import node_kinds

_ROWS_PER_THREAD = 2000
_POPULAR_SHARE = 10


class Network:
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
        self.kinds: np.ndarray = np.where(kinds < 0, kinds.max() + 1, kinds).astype(np.int32)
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

    def features(self, pairs: np.ndarray, *, directed: bool, timed: bool) -> dict[str, np.ndarray]:
        """Return named columns for pairs of positions."""
        from skembed.link_prediction._paths import PATH_NAMES, count_paths

        order, ways = np.argsort(pairs[:, 0], kind="stable"), self.links.data.astype(np.int8)
        paths = np.empty((len(pairs), len(PATH_NAMES)), np.float32)
        paths[order] = _in_threads(
            lambda rows: count_paths(self.links.indptr, self.links.indices, ways, rows),
            pairs[order].astype(np.int64),
        )
        columns: dict[str, Any] = dict(
            zip(PATH_NAMES if directed else PATH_NAMES[:-4], paths.T, strict=False)
        )
        union = self.degrees[pairs].sum(axis=1) - columns["common_neighbors"]
        columns["jaccard"] = columns["common_neighbors"] / np.maximum(union, 1)
        way = entries(self.links, pairs).astype(int)
        columns["edge"] = way & 1 if directed else way > 0
        by_node = {"degree": self.degrees}
        if directed:
            columns["reverse_edge"] = way >> 1
            by_node["out_degree"] = np.diff(self.arrows.indptr)
            by_node["in_degree"] = np.bincount(self.arrows.indices, minlength=self.n_nodes)
        if timed:
            first, last = edge_ages(self.context)
            longest = np.nanmax(first, initial=0)
            by_node["first_edge_age"] = np.nan_to_num(first)
            by_node["last_edge_age"] = np.nan_to_num(last, nan=longest)
            keys = pair_keys(pairs, self.n_nodes)
            columns["pair_age"] = self._pair_ages.reindex(keys, fill_value=longest)
        for name, values in by_node.items():
            columns[f"source_{name}"], columns[f"target_{name}"] = values[pairs.T]
        return {name: np.asarray(values, np.float32) for name, values in columns.items()}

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
    def _pair_ages(self) -> pd.Series:
        events = self.context.events
        assert events is not None
        return pd.Series(events.ages()).groupby(pair_keys(events.ends, self.n_nodes)).min()


def _in_threads(compute: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    n_threads = min(cpu_count(), 1 + len(rows) // _ROWS_PER_THREAD)
    with ThreadPoolExecutor(n_threads) as pool:
        return np.concatenate(list(pool.map(compute, np.array_split(rows, n_threads))))
