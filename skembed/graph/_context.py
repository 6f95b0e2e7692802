"""The data of a whole graph, which all views of it share."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import (
    Attributes,
    as_attributes,
    as_sparse,
    check_attributes,
    filled_by_column,
)
from skembed.graph._columns import Columns, Record
from skembed.graph._edges import both_ways, entry_rows, is_listed_once, links, with_values
from skembed.graph._encoded import EncodedTable
from skembed.graph._events import Events
from skembed.graph._fingerprint import arrays_of, fingerprint
from skembed.graph._ids import Lookup
from skembed.graph._schema import Roles, Schema
from skembed.graph._validation import as_csr, check_edges, plain

SINGLE_LAYER = "edges"


@dataclass(frozen=True, eq=False, repr=False)
class Context(Record):
    """Checked, read-only matrices. Make one with `create`, and a variant with `derive`."""

    adjacency: sp.csr_array | None
    layers: dict[Hashable, sp.csr_array]
    attributes: Attributes
    node_types: np.ndarray | None
    schema: Schema
    events: Events | None = None

    def __post_init__(self) -> None:
        for array in self._own_arrays():
            array.flags.writeable = False

    def _own_arrays(self) -> list[np.ndarray]:
        parts = self.adjacency, self.attributes, self.node_types, *self.layers.values()
        return arrays_of(*parts, *(() if self.events is None else self.events.parts()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        from skembed._stored import with_scopes  # which imports this module

        vars(self).update(state)
        vars(self).update(schema=with_scopes(self))
        self.__post_init__()

    @classmethod
    def create(
        cls,
        *,
        nodes: EncodedTable,
        adjacency: sp.csr_array | None = None,
        layers: Mapping[Hashable, sp.csr_array] = {},
        node_types: np.ndarray | None = None,
        node_ids: pd.Index | None = None,
        keys: np.ndarray | None = None,
        events: Events | None = None,
        edge_columns: Columns | None = None,
        directed: bool | Mapping[Hashable, bool] | None = None,
        roles: Roles | None = None,
    ) -> "Context":
        """Return the parts in the one form that any way of building them gives.

        Without ``keys``, equal graphs get equal ones.
        """
        nodes = replace(nodes, matrix=as_attributes(nodes.matrix, copy=False)).without_unused()
        n_nodes, n_columns = nodes.matrix.shape
        edge_columns, roles = edge_columns or Columns(), roles or Roles()
        nodes = nodes.by_type(node_types)
        if events is not None:
            rows = EncodedTable(events.attributes, edge_columns).without_unused()
            rows = (
                rows.with_scopes(events.layers, events.layer_names) if events.layer_names else rows
            )
            events = replace(events, attributes=as_sparse(rows.matrix))
            edge_columns = rows.columns or edge_columns
        layers, names = dict(layers), tuple(layers) or (SINGLE_LAYER,)
        digest = fingerprint(adjacency, layers, nodes, node_types, node_ids, events, edge_columns)
        if keys is None:
            keys = np.frombuffer(digest, np.uint64)[0] + np.arange(n_nodes, dtype=np.uint64)
        if not isinstance(directed, Mapping):
            directed = {} if directed is None else dict.fromkeys(names, bool(directed))
        said = {name: directed[name] for name in names if name in directed}
        schema = Schema(
            digest.hex(), keys, node_ids, nodes.columns, n_columns, names, edge_columns, said, roles
        )
        context = cls(adjacency, layers, nodes.matrix, node_types, schema, events)
        context.check()
        return context

    def check(self) -> None:
        """Require parts of matching sizes, valid weights and no infinite attribute."""
        n_nodes, columns = len(self.schema.keys), self.schema.columns
        if len(self.schema.index) != n_nodes:
            raise ValueError(f"node_ids has {len(self.schema.index)} entries for {n_nodes} nodes.")
        if self.node_types is not None and self.node_types.shape != (n_nodes,):
            raise ValueError(f"node_types has shape {self.node_types.shape} for {n_nodes} nodes.")
        if self.adjacency is not None:
            check_edges(self.adjacency, "adjacency", n_nodes, self.node_name)
        for name, layer in self.layers.items():
            check_edges(layer, f"layer {name!r}", n_nodes, self.node_name)
        if self.events is not None:
            self.events.check(n_nodes)
        check_attributes(self.attributes, columns, lambda node: f"node {self.node_name(node)!r}")

    def derive(self, **changes: Any) -> "Context":
        """Return a graph with some parts replaced, whose nodes still match these."""
        parts: dict[str, Any] = {
            "adjacency": self.adjacency,
            "layers": self.layers,
            "nodes": self.node_table,
            "node_types": self.node_types,
            "node_ids": self.schema.node_ids,
            "keys": self.schema.keys,
            "events": self.events,
            "edge_columns": self.schema.edge_columns,
            "directed": self.schema.directed,
            "roles": self.roles,
        }
        parts |= changes
        if self.events is not None and "events" not in changes:
            parts["events"] = self.events.still_in(parts["adjacency"], parts["layers"])
        return self.create(**parts)

    def map_edges(self, change: Any) -> dict[str, Any]:
        """Return the arguments for `derive` that apply ``change`` to every edge matrix."""
        layers = {name: as_csr(change(layer), "layers") for name, layer in self.layers.items()}
        adjacency = None if self.adjacency is None else as_csr(change(self.adjacency), "adjacency")
        return {"adjacency": adjacency, "layers": layers}

    def cut(self, nodes: np.ndarray) -> "Context":
        """Return the subgraph on distinct ``nodes``, in their order."""
        ids = self.schema.node_ids
        return self.derive(
            **self.map_edges(lambda matrix: matrix[nodes][:, nodes]),
            nodes=self.node_table[nodes],
            node_types=None if self.node_types is None else self.node_types[nodes],
            node_ids=None if ids is None else ids[nodes],
            keys=self.schema.keys[nodes],
            events=None if self.events is None else self.events.among(nodes, self.n_nodes),
        )

    def split_at(self, time: Any) -> tuple[Events, Events]:
        """Return the rows of the edges that are strictly earlier, and the others."""
        if self.events is None:
            raise ValueError("This graph has no times. Build it with time=.")
        cells, parsing = pd.Series([time], name="time"), self.roles.time_parsing
        # Text is never a number here, as "2013" is more likely a year.
        (cut,), _ = self.events.read_times(cells, replace(parsing, unit=None))
        is_earlier = self.events.times < cut
        return self.events[is_earlier], self.events[~is_earlier]

    def before(self, time: Any) -> "Context":
        """Return the same nodes with only the edges that are strictly earlier."""
        events = self.split_at(time)[0]
        return self.derive(**events.matrices(self.n_nodes, self.layers), events=events)

    @cached_property
    def directions(self) -> dict[Hashable, bool]:
        """Whether each layer is directed: as was said, or else unless its links are listed once."""
        said = self.schema.directed
        layers = self.named_layers().items()
        return {name: said[name] if name in said else not is_listed_once(m) for name, m in layers}

    @property
    def as_read(self) -> "Context":
        """This graph as a new fit reads it: links that were listed once have their reverses."""
        return self if self.directions == self.schema.directed else self._in_own_directions

    @cached_property
    def _in_own_directions(self) -> "Context":
        return self.in_directions(self.directions)

    def in_directions(self, directed: Mapping[Hashable, bool]) -> "Context":
        """Return this graph with every edge's reverse in the layers that are not ``directed``.

        It keeps its fingerprint, so that a model which reads it this way knows it again.
        """
        if directed == self.schema.directed:
            return self
        layers, said = self.named_layers(), self.schema.directed
        one_way = {
            n: m for n, m in layers.items() if not directed.get(n, True) and said.get(n, True)
        }
        changes: dict[str, Any] = {"schema": replace(self.schema, directed=dict(directed))}
        if self.layers:
            changes["layers"] = layers | {name: both_ways(m) for name, m in one_way.items()}
        if self.adjacency is not None and len(one_way) == len(layers):
            changes["adjacency"] = both_ways(self.adjacency)
        if self.events is not None and one_way:
            changes["events"] = self.events.with_missing_reverses(one_way)
        return replace(self, **changes)

    def in_columns_of(self, fitted: Schema) -> "Context":
        """Return this graph with its attributes in the columns of a fitted one."""
        nodes, events, wanted = self.node_table, self.events, fitted.edge_columns
        nodes.check_against(fitted.columns)
        types = None if self.node_types is None else set(self.node_types.tolist())
        attributes = nodes.in_columns(fitted.columns, fitted.n_columns, types)
        if wanted.width:
            if events is None:
                raise ValueError(f"The edge attribute column {wanted.groups[0].name!r} is missing.")
            rows = EncodedTable(events.attributes, self.schema.edge_columns)
            rows.check_against(wanted)
            values = rows.in_columns(wanted, wanted.width, events.layer_names or None)
            events = replace(events, attributes=values)
        columns = {"columns": fitted.columns, "n_columns": fitted.n_columns, "edge_columns": wanted}
        schema = replace(self.schema, roles=fitted.roles, **columns)  # type: ignore[arg-type]
        return replace(self, attributes=attributes, schema=schema, events=events)

    def in_layers_of(self, fitted: Schema) -> "Context":
        """Return this graph with its layers in the order of a fitted one."""
        if set(self.schema.layer_names) != set(fitted.layer_names):
            raise ValueError(
                f"Expected the layers {list(fitted.layer_names)}. Got "
                f"{list(self.schema.layer_names)}. select_layers drops one, and an empty matrix "
                "stands for one without edges."
            )
        if self.schema.layer_names == fitted.layer_names:
            return self
        layers = self.layers and {name: self.layers[name] for name in fitted.layer_names}
        schema = replace(self.schema, layer_names=fitted.layer_names)
        return replace(self, layers=layers, schema=schema)

    @property
    def n_nodes(self) -> int:
        return int(self.attributes.shape[0])

    @property
    def n_columns(self) -> int:
        return self.schema.n_columns

    @property
    def node_table(self) -> EncodedTable:
        return EncodedTable(self.attributes, self.schema.columns)

    @property
    def roles(self) -> Roles:
        return self.schema.roles

    @property
    def whole(self) -> "Context":
        return self

    @property
    def lookup(self) -> Lookup:
        return self.schema.lookup

    @cached_property
    def is_mostly_filled(self) -> np.ndarray:
        """For each attribute column."""
        return filled_by_column(self.attributes) > self.n_nodes / 2

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self._own_arrays())

    @property
    def has_typed_ids(self) -> bool:
        """Whether ids are pairs that start with the node's type."""
        first = self.node_name(0)
        is_pair = isinstance(first, tuple) and len(first) == 2
        return is_pair and self.node_types is not None and first[0] == self.node_types[0]

    def node_name(self, node: int) -> Any:
        return plain(self.schema.index[node])

    def named_layers(self) -> dict[Hashable, sp.csr_array]:
        """Return the layers; a graph without any has one, its adjacency matrix."""
        return dict(self.layers) or {SINGLE_LAYER: self.adjacency}

    def combined(
        self, totals: Sequence[float] | None = None, strengths: Mapping[Hashable, float] = {}
    ) -> sp.csr_array:
        """Return the adjacency matrix, or else the layers summed at equal or given totals.

        Each layer is divided by its entry in ``strengths``, by default its own strength.
        """
        if self.adjacency is not None or len(self.layers) == 1:
            return next(m for m in (self.adjacency, *self.layers.values()) if m is not None)
        combined = sp.csr_array((self.n_nodes, self.n_nodes), dtype=np.float32)
        totals = totals or [1] * len(self.layers)
        for (name, layer), total in zip(self.layers.items(), totals, strict=True):
            edges = links(layer, directed=True)
            shares = edges.data / np.float64(strengths.get(name) or _strength(layer)) * total
            combined += with_values(edges, shares.astype(np.float32))
        return combined

    def layer_strengths(self) -> dict[Hashable, float]:
        """Return the mean weight at a node, for each layer that `combined` sums."""
        is_summed = self.adjacency is None and len(self.layers) > 1
        return {name: _strength(layer) for name, layer in self.layers.items() if is_summed}


def _strength(layer: sp.csr_array) -> float:
    return float(layer.data[entry_rows(layer) != layer.indices].sum(dtype=float) / layer.shape[0])
