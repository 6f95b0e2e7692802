"""Describe a few pairs from the edges around them, without reading the rest of the graph."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp

from skembed.graph import Context, Grown, group_statistics, parts_of
from skembed.link_prediction._network import Ages, Network, Wiring
from skembed.link_prediction._pairs import NodePairs, pair_keys

Value = TypeVar("Value")
# Beyond so many pairs, and one more for so many nodes, a pass over the graph is quicker.
_FEW_PAIRS, _NODES_PER_PAIR = 4, 2000
# What an estimator has read of a graph, and the graph's fingerprint. It is no part of it.
_PREPARED: WeakKeyDictionary[Any, tuple[str, Any]] = WeakKeyDictionary()


def prepared(owner: Any, fingerprint: str, prepare: Callable[[], Value]) -> Value:
    """Return what an estimator has read of a graph. It keeps that of one graph."""
    kept = _PREPARED.get(owner)
    if kept is None or kept[0] != fingerprint:
        _PREPARED[owner] = kept = fingerprint, prepare()
    return kept[1]


def drop_prepared(owner: Any) -> None:
    _PREPARED.pop(owner, None)


def are_few(pairs: NodePairs) -> bool:
    most = _FEW_PAIRS + parts_of(pairs.graph).n_nodes // _NODES_PER_PAIR
    return pairs.memory is None and 0 < len(pairs) <= most


class _Added(NamedTuple):
    """A row of appended neighbours for each of some rising nodes, marked as in `Network.links`."""

    bounds: np.ndarray
    neighbours: np.ndarray
    ways: np.ndarray


class LocalNetwork(Wiring):
    """Some ``nodes`` of a graph that has gained only new nodes and their edges since ``old``.

    Pairs are given as positions in ``nodes``, which rise. New nodes come last, so a node's
    neighbours are its old ones followed by its appended ones.
    """

    def __init__(self, old: Network, graph: Context | Grown, nodes: np.ndarray) -> None:
        self._old, self._graph, self.nodes = old, graph, nodes
        self._own = own = self._added(nodes)
        self._owners = np.repeat(np.arange(len(nodes)), np.diff(own.bounds))
        self.degrees = self._of_old(old.degrees, nodes) + np.diff(own.bounds)

    def edges_to_old(self) -> sp.csr_array:
        """Return a row for each of the new nodes, with a column for each old one."""
        n_old, own = self._old.n_nodes, self._own
        shape = len(self.nodes), self._graph.n_nodes
        edges = sp.csr_array((own.ways, own.neighbours, own.bounds), shape)
        return edges[self.nodes.searchsorted(n_old) :, :n_old]

    @property
    def directed_degrees(self) -> tuple[np.ndarray, ...]:
        return tuple(
            self._of_old(degrees, self.nodes)
            + np.bincount(self._owners[self._own.ways & way > 0], minlength=len(self.nodes))
            for degrees, way in zip(self._old.directed_degrees, (1, 2), strict=True)
        )

    def paths(self, pairs: np.ndarray) -> np.ndarray:
        rows = []
        for source, target in pairs:
            common, by_way = self._common(source, target)
            rows.append([*common, *self._three_steps(*self.nodes[[source, target]]), *by_way])
        return np.array(rows, np.float32)

    def ways(self, pairs: np.ndarray) -> np.ndarray:
        return np.concatenate([self._ways_to(a, self.nodes[[b]]) for a, b in pairs])

    def ages(self, pairs: np.ndarray) -> Ages:
        old, nodes, ends = self._old, self.nodes, self.nodes[pairs]
        first, last = (self._of_old(ages, nodes, np.nan) for ages in old.node_ages)
        of_pairs = np.where(ends.max(axis=1) < old.n_nodes, old.pair_ages(ends), np.nan)
        edges, events = self._appended(nodes, "times"), old.context.events
        if edges is None:
            return Ages(first, last, of_pairs, old.longest_age)
        assert isinstance(self._graph, Grown)
        assert events is not None
        times = np.concatenate([edges["times"], self._graph.appended_span(), old.time_span])
        ages = replace(events, times=times).ages()
        passed, added = ages[-1], ages[: len(edges["times"])]  # since the last old edge
        places = nodes.searchsorted(edges["ends"]).clip(max=len(nodes) - 1)
        rows, sides = np.nonzero(nodes[places] == edges["ends"])
        found = dict(group_statistics(places[rows, sides], added[rows], len(nodes)))
        keys, wanted = (pair_keys(p, self._graph.n_nodes) for p in (edges["ends"], ends))
        latest = [np.fmin.reduce(1.0 * added[keys == key], initial=np.nan) for key in wanted]
        return Ages(
            np.fmax(first + passed, found["max"]),
            np.fmin(last + passed, found["min"]),
            np.fmin(of_pairs + passed, latest),
            ages.max(),
        )

    def _common(self, source: int, target: int) -> tuple[list[float], list[float]]:
        """Count common neighbours by their degrees, and by the ways of their two edges."""
        few = min(source, target, key=self.degrees.__getitem__)
        middles = np.concatenate([neighbours for neighbours, _ in self._lists(few)])
        first, second = self._ways_to(source, middles), self._ways_to(target, middles)
        degrees = self._degrees(middles[(first > 0) & (second > 0)])
        by_way = [((first & a > 0) & (second & b > 0)).sum() for a in (1, 2) for b in (1, 2)]
        return [len(degrees), (1 / degrees).sum(), (1 / np.log(degrees.clip(2))).sum()], by_way

    def _three_steps(self, source: int, target: int) -> list[float]:
        pair, places = np.unique([source, target], return_inverse=True)
        owners, around, _, strides = self._sampled(pair)
        middles, lasts = (around[owners == place] for place in places)
        skipped = strides[places].prod()
        owners, ends, degrees, strides = self._sampled(middles)
        is_met = (ends != source) & np.isin(ends, lasts, kind="sort")
        owners, (ends, places) = owners[is_met], np.unique(ends[is_met], return_inverse=True)
        counts, shares = skipped * strides[owners], 1 / degrees[owners]
        shares /= self._degrees(ends)[places]
        return [counts.sum(), (counts * np.sqrt(shares)).sum(), (counts * shares).sum()]

    def _sampled(self, nodes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the owners and entries that `count_paths` reads, and the degrees and strides."""
        from skembed.link_prediction._paths import LONGEST_LIST

        links, added = self._old.links, self._added(nodes)
        n_old = self._of_old(self._old.degrees, nodes)
        degrees = n_old + np.diff(added.bounds)
        strides = 1 + degrees // LONGEST_LIST
        sizes = -(-degrees // strides)
        owners = np.repeat(np.arange(len(nodes)), sizes)
        ranks = (np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]) * strides[owners]
        is_old, found = ranks < n_old[owners], np.empty(len(owners), int)
        found[is_old] = links.indices[links.indptr[nodes[owners[is_old]]] + ranks[is_old]]
        found[~is_old] = added.neighbours[((added.bounds[:-1] - n_old)[owners] + ranks)[~is_old]]
        return owners, found, degrees, strides

    def _lists(self, place: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return a node's old and appended neighbours, each with their ways."""
        links, own, node = self._old.links, self._own, self.nodes[place]
        old = slice(*links.indptr[node : node + 2]) if node < self._old.n_nodes else slice(0)
        new = slice(*own.bounds[place : place + 2])
        return [(links.indices[old], links.data[old]), (own.neighbours[new], own.ways[new])]

    def _ways_to(self, place: int, others: np.ndarray) -> np.ndarray:
        found = np.zeros(len(others), int)
        for neighbours, ways in self._lists(place):
            if len(neighbours):  # in another type, the search would first copy the list
                at = neighbours[:-1].searchsorted(others.astype(neighbours.dtype))
                found += (neighbours[at] == others) * ways[at].astype(int)
        return found

    def _degrees(self, nodes: np.ndarray) -> np.ndarray:
        return self._of_old(self._old.degrees, nodes) + np.diff(self._added(nodes).bounds)

    def _of_old(self, values: np.ndarray, nodes: np.ndarray, otherwise: float = 0) -> np.ndarray:
        return np.where(nodes < len(values), values.take(nodes, mode="clip"), otherwise)

    def _added(self, nodes: np.ndarray) -> _Added:
        edges, graph = self._appended(nodes, "weights", "layers"), self._graph
        if edges is None or not isinstance(graph, Grown):
            return _Added(np.zeros(len(nodes) + 1, int), np.zeros(0, int), np.zeros(0, int))
        schema, n_nodes = self._old.context.schema, graph.n_nodes
        undirected = graph.numbers_of(set(schema.undirected_layers) & set(schema.layer_names))
        is_edge = (edges["weights"] > 0) & (edges["ends"][:, 0] != edges["ends"][:, 1])
        turned = edges["ends"][is_edge & np.isin(edges["layers"], undirected), ::-1]
        ends = np.vstack([edges["ends"][is_edge], turned])
        owners, others = np.concatenate([ends, ends[:, ::-1]]).T
        is_wanted = np.isin(owners, nodes, kind="sort")
        keys = nodes.searchsorted(owners[is_wanted]) * n_nodes + others[is_wanted]
        keys, places = np.unique(keys, return_inverse=True)
        ways = np.zeros(len(keys), int)
        np.bitwise_or.at(ways, places, np.repeat([1, 2], len(ends))[is_wanted])
        return _Added(keys.searchsorted(np.arange(len(nodes) + 1) * n_nodes), keys % n_nodes, ways)

    def _appended(self, nodes: np.ndarray, *names: str) -> dict[str, np.ndarray] | None:
        """Return the ends and more columns of the nodes' edges that ``old`` lacks."""
        if not isinstance(self._graph, Grown) or not len(self._graph.edges):
            return None
        edges = self._graph.edges.take(self._graph.edges.touching(nodes), "ends", *names)
        is_new = edges["ends"].max(axis=1) >= self._old.n_nodes
        return {column: values[is_new] for column, values in edges.items()}
