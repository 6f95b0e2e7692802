"""A graph as a base and appended rows, which any number of its versions can share."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import as_sparse
from skembed.graph._columns import COUNTED, Columns
from skembed.graph._context import Context
from skembed.graph._edges import edge_matrix
from skembed.graph._encoded import EncodedTable, stack
from skembed.graph._events import Events
from skembed.graph._ids import Lookup, as_index, join_ids, spellings
from skembed.graph._schema import Roles, Schema
from skembed.graph._validation import as_csr

#: Named arrays or encoded tables, with the same number of rows.
NamedArrays = Mapping[str, Any]

_MOST_STAGES = 16
_EVENT_PARTS = ("ends", "weights", "layers", "times")


@dataclass(frozen=True, eq=False)
class _Batch:
    start: int
    stop: int
    rows: NamedArrays

    @cached_property
    def by_spelling(self) -> dict[str, int]:
        texts = spellings(as_index(self.rows["ids"])).tolist()
        return dict(zip(texts, range(self.start, self.stop), strict=True))

    @cached_property
    def by_end(self) -> tuple[np.ndarray, np.ndarray]:
        """The ends in order, and the row of each."""
        ends = self.rows["ends"].ravel()
        order = np.argsort(ends, kind="stable")
        return ends[order], self.start + order // 2


@dataclass(frozen=True, eq=False)
class Log:
    """Each batch is over twice as long as the next, so there are few, and rows seldom move."""

    batches: tuple[_Batch, ...] = ()

    def __len__(self) -> int:
        return self.batches[-1].stop if self.batches else 0

    def plus(self, **rows: Any) -> "Log":
        start, stop = len(self), len(self) + next(iter(rows.values())).shape[0]
        if start == stop:
            return self
        kept, merged = list(self.batches), [rows]
        while kept and kept[-1].stop - kept[-1].start <= 2 * (stop - start):
            start = kept[-1].start
            merged.insert(0, kept.pop().rows)  # type: ignore[arg-type]
        return Log((*kept, _Batch(start, stop, joined(merged))))

    def take(self, numbers: np.ndarray, *names: str) -> NamedArrays:
        """Return rows by their numbers, which must rise; by default, under all names."""
        names = names or tuple(self.batches[0].rows)
        parts = [
            {name: batch.rows[name][inside - batch.start] for name in names}
            for batch, inside in self._split(numbers)
        ]
        return joined(parts or [{name: self.batches[0].rows[name][:0] for name in names}])

    def spelled(self, text: str) -> int:
        """Return the row whose entry in ``ids`` has this spelling, or -1."""
        return max((batch.by_spelling.get(text, -1) for batch in self.batches), default=-1)

    def touching(self, nodes: np.ndarray) -> np.ndarray:
        """Return the rows that have one of the nodes among their ``ends``."""
        found = [np.zeros(0, int)]
        for batch in self.batches:
            ends, rows = batch.by_end
            starts, stops = ends.searchsorted(nodes), ends.searchsorted(nodes, "right")
            if (sizes := stops - starts).any():
                found.append(
                    rows[np.arange(sizes.sum()) + np.repeat(stops - sizes.cumsum(), sizes)]
                )
        return np.unique(np.concatenate(found))

    def _split(self, numbers: np.ndarray) -> Iterator[tuple[_Batch, np.ndarray]]:
        stops = numbers.searchsorted([batch.stop for batch in self.batches]).tolist()
        for batch, start, stop in zip(self.batches, [0, *stops], stops, strict=False):
            if stop > start:
                yield batch, numbers[start:stop]


def joined(parts: Sequence[NamedArrays]) -> NamedArrays:
    if len(parts) == 1:
        return parts[0]
    blocks = {name: [part[name] for part in parts] for name in parts[0]}
    return {
        n: np.concatenate(b) if isinstance(b[0], np.ndarray) else stack(b)
        for n, b in blocks.items()
    }


class Stage(NamedTuple):
    """An earlier state of a grown graph, on which a model may have been fitted."""

    fingerprint: str
    n_nodes: int
    #: Of the appended ones.
    n_edges: int


class Piece(NamedTuple):
    """Some new nodes with their edges, after the old nodes at those edges' other ends."""

    context: Context
    #: The position in the whole graph of each of its nodes, rising.
    nodes: np.ndarray
    n_old: int


@dataclass(frozen=True, eq=False, repr=False)
class Grown(Lookup):
    """Appending costs nothing of the base. Whatever needs all matrices reads `whole`."""

    base: Context
    #: How to read more rows. Appended rows keep their own categories and words until `whole`.
    columns: Columns | None
    edge_columns: Columns
    roles: Roles
    #: The stages since which every added edge has touched a newer node.
    stages: tuple[Stage, ...]
    #: "attributes", "keys", and if the base has them "ids" and "types".
    nodes: Log = field(default_factory=Log)
    #: "ends", "weights", "layers", "is_reverse", and if the base has them "attributes" and "times".
    edges: Log = field(default_factory=Log)

    @classmethod
    def of(cls, graph: "Context | Grown") -> "Grown":
        """Return the graph, ready to grow."""
        if isinstance(graph, Grown) and "whole" not in vars(graph):
            return graph
        schema = graph.whole.schema
        if isinstance(graph, Grown) and len(graph.nodes) < graph.base.n_nodes:
            stage = Stage(schema.fingerprint, graph.n_nodes, len(graph.edges))
            stages = (*graph.stages[:1], *graph.stages[1:][-_MOST_STAGES:], stage)
            return replace(graph, stages=stages)
        stages = (Stage(schema.fingerprint, graph.n_nodes, 0),)
        return cls(graph.whole, schema.columns, schema.edge_columns, schema.roles, stages)

    @property
    def n_nodes(self) -> int:
        return self.base.n_nodes + len(self.nodes)

    @cached_property
    def n_columns(self) -> int:
        if self.columns is None or self.base.schema.columns is None:
            return self.base.n_columns
        added = [batch.rows["attributes"].columns.groups for batch in self.nodes.batches]
        width = 0
        for known, old, *new in zip(
            self.columns.groups, self.base.schema.columns.groups, *added, strict=True
        ):
            values = list({value for group in new for value in group.values})
            n_counted = len(old.values) + int(np.sum(old.locate(values) < 0))
            width += n_counted if known.kind in COUNTED else known.width
        return width

    @property
    def has_typed_ids(self) -> bool:
        return self.base.has_typed_ids

    @property
    def lookup(self) -> Lookup:
        return self

    @cached_property
    def whole(self) -> Context:
        return self._until(self.n_nodes, len(self.edges))

    def since(self, fingerprint: str) -> Stage | None:
        """Return the stage with this fingerprint, if its nodes have only gained new neighbours."""
        return next((stage for stage in self.stages if stage.fingerprint == fingerprint), None)

    def at(self, stage: Stage) -> Context:
        """Return the graph as it was."""
        return self._until(stage.n_nodes, stage.n_edges)

    def gained_edges(self, nodes: np.ndarray, stage: Stage) -> np.ndarray:
        """Return whether each node is one of the stage's, and has had an edge added since."""
        rows = self.edges.touching(np.unique(nodes[nodes < stage.n_nodes]))
        if not len(rows := rows[rows >= stage.n_edges]):
            return np.zeros(len(nodes), bool)
        return (nodes < stage.n_nodes) & np.isin(nodes, self.edges.take(rows, "ends")["ends"])

    def appended_span(self) -> np.ndarray:
        """Return times among which are the first and the last of the appended edges."""
        batches = [batch.rows["times"] for batch in self.edges.batches]
        return np.array([extreme for times in batches for extreme in (times.min(), times.max())])

    def types_of_added(self, nodes: np.ndarray) -> np.ndarray:
        """Return the types of appended nodes, whose positions must rise."""
        return self.nodes.take(nodes - self.base.n_nodes, "types")["types"]

    def ids_at(self, nodes: np.ndarray) -> pd.Index:
        ids, is_added = self.base.schema.node_ids, nodes >= self.base.n_nodes
        if ids is None:
            return pd.Index(nodes)
        if not is_added.any():
            return ids[nodes]
        numbers, places = np.unique(nodes[is_added] - self.base.n_nodes, return_inverse=True)
        found = np.empty(len(nodes), object)
        found[~is_added] = ids[nodes[~is_added]].to_numpy(object)
        found[is_added] = self.nodes.take(numbers, "ids")["ids"][places]
        return as_index(found)

    def match(self, wanted: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        if self.base.schema.node_ids is None:
            return Lookup.among(pd.RangeIndex(self.n_nodes)).match(wanted)
        positions, is_twin = self.base.lookup.match(wanted)
        unknown = np.flatnonzero(positions < 0)
        if len(unknown) and len(self.nodes):
            rows = np.array([self.nodes.spelled(text) for text in spellings(wanted[unknown])])
            unknown, rows = unknown[rows >= 0], rows[rows >= 0]
            positions[unknown] = self.base.n_nodes + rows
            pairs = zip(self.ids_at(positions[unknown]), wanted[unknown], strict=True)
            is_twin[unknown] = [known != given for known, given in pairs]
        return positions, is_twin

    def piece(self, nodes: np.ndarray, stage: Stage, reach: float, fitted: Schema) -> Piece:
        """Return nodes that came after the stage and others within reach, in fitted columns."""
        new, rows = self._around(np.unique(nodes), stage.n_nodes, reach)
        edges = self.edges.take(rows) if len(self.edges) else self._no_edges()
        inside = ((edges["ends"] < stage.n_nodes) | np.isin(edges["ends"], new)).all(axis=1)
        if not inside.all():
            edges = {name: values[inside] for name, values in edges.items()}
        members = np.union1d(edges["ends"], new)
        edges = {**edges, "ends": members.searchsorted(edges["ends"]).astype(np.int32)}
        n_old = len(members) - len(new)
        rows = self.nodes.take(new - self.base.n_nodes, "attributes")["attributes"]
        own = as_sparse(rows.in_columns(fitted.columns, fitted.n_columns))
        starts = np.concatenate([np.zeros(n_old, own.indptr.dtype), own.indptr])
        attributes = sp.csr_array((own.data, own.indices, starts), (len(members), own.shape[1]))
        said = self.base.schema.directed
        schema = replace(fitted, fingerprint="", keys=members, node_ids=None, directed=said)
        events = None
        if self.base.events is not None:
            columns = fitted.edge_columns
            events = self._events(edges, edges["attributes"].in_columns(columns, columns.width))
        adjacency, layers = self._matrices(edges, len(members))
        types = self.base.node_types
        if types is not None:  # an old node's does not matter, as its attributes are not read
            types = np.append(np.full(n_old, ""), self.types_of_added(new))
        context = Context(adjacency, layers, attributes, types, schema, events)
        return Piece(context, members, n_old)

    def _around(self, nodes: np.ndarray, n_old: int, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the new nodes that matter to these, and the rows of all their edges."""
        seen, frontier, rows, n_hops = nodes, nodes, [np.zeros(0, int)], 0
        while len(frontier) and len(self.edges):
            rows.append(self.edges.touching(frontier))
            edges = self.edges.take(rows[-1], "ends", "weights")
            ends = edges["ends"]
            if n_hops >= reach:  # only a node without an old neighbour looks on, to be folded in
                placed = ends[(ends.min(axis=1) < n_old) & (edges["weights"] > 0)]
                ends = ends[np.isin(ends, np.setdiff1d(frontier, placed)).any(axis=1)]
            frontier = np.setdiff1d(ends[ends >= n_old], seen)
            seen, n_hops = np.union1d(seen, frontier), n_hops + 1
        return seen, np.unique(np.concatenate(rows))

    def _until(self, n_nodes: int, n_edges: int) -> Context:
        base = self.base
        if n_nodes == base.n_nodes and not n_edges:
            return base
        edges = self.edges.take(np.arange(n_edges)) if n_edges else self._no_edges()
        adjacency, layers = self._matrices(edges, n_nodes)

        def grown(old: sp.csr_array, added: sp.csr_array) -> sp.csr_array:
            return as_csr(_padded(old, n_nodes) + added, "the edges")

        changes = {
            "adjacency": None if adjacency is None else grown(base.adjacency, adjacency),
            "layers": {name: grown(base.layers[name], layers[name]) for name in layers},
            "events": None,
            "roles": self.roles,
        }
        if base.events is not None:
            edges = joined([self._base_edges(), edges])
            order = np.argsort(edges["is_reverse"], kind="stable")
            edges = {name: values[order] for name, values in edges.items()}
            changes["events"] = self._events(edges, edges["attributes"].matrix)
            changes["edge_columns"] = edges["attributes"].columns
        if n_nodes > base.n_nodes:
            changes |= self._node_parts(self.nodes.take(np.arange(n_nodes - base.n_nodes)))
        return base.derive(**changes)

    def _node_parts(self, nodes: NamedArrays) -> dict[str, Any]:
        base = self.base
        parts: dict[str, Any] = {"nodes": stack([base.node_table, nodes["attributes"]])}
        parts["keys"] = np.append(base.schema.keys, nodes["keys"])
        if "ids" in nodes:
            parts["node_ids"] = join_ids(base.schema.index, as_index(nodes["ids"]))
        if "types" in nodes:
            parts["node_types"] = np.append(base.node_types, nodes["types"])  # type: ignore[arg-type]
        return parts

    def _matrices(self, edges: NamedArrays, n_nodes: int) -> tuple[Any, dict[Any, sp.csr_array]]:
        """Return the adjacency matrix of some appended edges, and their layers."""

        def matrix(is_inside: np.ndarray | bool) -> sp.csr_array:
            rows = is_inside & (edges["weights"] > 0)
            sources, targets = edges["ends"][rows].T
            return edge_matrix(sources, targets, n_nodes, edges["weights"][rows])

        numbered = zip(self.base.layers, self.numbers_of(self.base.layers), strict=True)
        layers = {name: matrix(edges["layers"] == number) for name, number in numbered}
        return None if self.base.adjacency is None else matrix(True), layers

    def numbers_of(self, layers: Iterable[Hashable]) -> list[int]:
        """Return the layers' numbers in ``edges``, which are those of any events."""
        events = self.base.events
        names = events.layer_names if events and events.layer_names else tuple(self.base.layers)
        return [names.index(name) if names else 0 for name in layers]

    def _events(self, edges: NamedArrays, attributes: Any) -> Events:
        assert self.base.events is not None
        parts: Any = {name: edges.get(name) for name in _EVENT_PARTS}
        return replace(self.base.events, **parts, attributes=as_csr(attributes, "attributes"))

    def _base_edges(self, rows: slice = slice(None)) -> NamedArrays:
        """Return the base's events in the form of ``edges``."""
        assert self.base.events is not None
        events, schema = self.base.events[rows], self.base.schema
        edges = {name: getattr(events, name) for name in _EVENT_PARTS}
        return {name: values for name, values in edges.items() if values is not None} | {
            "attributes": EncodedTable(events.attributes, schema.edge_columns),
            "is_reverse": events.are_reverses(schema.undirected_layers),
        }

    def _no_edges(self) -> NamedArrays:
        if self.base.events is not None:
            return self._base_edges(slice(0))
        ends, weights = np.zeros((0, 2), np.int32), np.zeros(0, np.float32)
        return {"ends": ends, "weights": weights, "layers": ends[:, 0]}


def _padded(matrix: sp.csr_array, n_nodes: int) -> sp.csr_array:
    """Return a matrix with empty rows and columns at its end, sharing the entries."""
    indptr = np.pad(matrix.indptr, (0, n_nodes - matrix.shape[0]), mode="edge")
    return sp.csr_array((matrix.data, matrix.indices, indptr), shape=(n_nodes, n_nodes))
