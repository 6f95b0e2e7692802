"""The data of a whole graph, which all views of it share."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import (
    Attributes,
    as_attributes,
    check_attributes,
    filled_by_column,
    sparse_arrays,
)
from skembed.graph._columns import Columns, as_columns, column_names
from skembed.graph._edges import entry_rows, links, with_values
from skembed.graph._events import Events
from skembed.graph._ids import Lookup
from skembed.graph._matching import align_columns
from skembed.graph._validation import as_csr, check_edges, plain

SINGLE_LAYER = "edges"


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """What names a graph's nodes and columns, without its data.

    Every node has a hidden key, which it keeps in graphs derived from this one. That
    is how a grown or cut graph matches the original when there are no ids.
    """

    fingerprint: str
    keys: np.ndarray
    node_ids: pd.Index | None
    columns: Columns | None
    n_columns: int
    layer_names: tuple[Hashable, ...]
    edge_columns: Columns = ()

    def __post_init__(self) -> None:
        vars(self).update(
            columns=as_columns(self.columns), edge_columns=as_columns(self.edge_columns)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup.among(self.index)

    @property
    def index(self) -> pd.Index:
        """The node ids, which default to the positions."""
        return pd.RangeIndex(len(self.keys)) if self.node_ids is None else self.node_ids

    @property
    def layer_index(self) -> pd.Index:
        return pd.Index(self.layer_names, name="layer", tupleize_cols=False)

    def locate(self, other: "Schema") -> np.ndarray:
        """Return the position here of each node of ``other``, or -1."""
        if self.node_ids is not None and other.node_ids is not None:
            return self.lookup.locate(other.node_ids, "the fitted graph")
        return pd.Index(self.keys).get_indexer(pd.Index(other.keys))


@dataclass(frozen=True, eq=False, repr=False)
class Context:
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
        return _arrays(*parts, *(() if self.events is None else self.events.parts()))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @classmethod
    def create(
        cls,
        adjacency: sp.csr_array | None,
        layers: dict[Hashable, sp.csr_array],
        attributes: Attributes,
        node_types: np.ndarray | None,
        node_ids: pd.Index | None,
        columns: Columns | None,
        keys: np.ndarray | None = None,
        events: Events | None = None,
        edge_columns: Columns = (),
    ) -> "Context":
        """Fingerprint the parts. Without ``keys``, equal graphs get equal ones."""
        attributes = as_attributes(attributes, copy=False)
        # Stored models know their graph by this digest, so what goes into it must not change.
        meanings = None if columns is None else tuple(c[: 4 if c.origin else 2] for c in columns)
        digest = hashlib.sha256(repr((attributes.shape, list(layers), meanings)).encode())
        parts = (adjacency, attributes, node_types, _hash_ids(node_ids), *layers.values())
        if events is not None:
            digest.update(repr((events.layer_names, events.zone, edge_columns)).encode())
            parts += events.parts()
        digest.update(bytes(part is None for part in parts))
        for array in _arrays(*parts):
            described = [(array.dtype, array.shape, [array])]
            if array is attributes:  # dense attributes count as their sparse form
                described = [(kind, (n,), pieces) for kind, n, pieces in sparse_arrays(array)]  # type: ignore[misc]
            for kind, shape, pieces in described:
                digest.update(f"{kind}{shape}".encode())
                for piece in pieces:
                    digest.update(np.ascontiguousarray(piece).view(np.uint8).data)
        if keys is None:
            first_key = np.frombuffer(digest.digest(), np.uint64)[0]
            keys = first_key + np.arange(attributes.shape[0], dtype=np.uint64)
        names = tuple(layers) or (SINGLE_LAYER,)
        schema = Schema(
            digest.hexdigest(), keys, node_ids, columns, attributes.shape[1], names, edge_columns
        )
        context = cls(adjacency, layers, attributes, node_types, schema, events)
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
        check_attributes(
            self.attributes,
            self.node_name,
            lambda index: index if columns is None else column_names(columns)[index],
        )

    def derive(self, **changes: Any) -> "Context":
        """Return a graph with some parts replaced, whose nodes still match these."""
        parts: dict[str, Any] = {
            "adjacency": self.adjacency,
            "layers": self.layers,
            "attributes": self.attributes,
            "node_types": self.node_types,
            "node_ids": self.schema.node_ids,
            "columns": self.schema.columns,
            "keys": self.schema.keys,
            "events": self.events,
            "edge_columns": self.schema.edge_columns,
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
            attributes=self.attributes[nodes],
            node_types=None if self.node_types is None else self.node_types[nodes],
            node_ids=None if ids is None else ids[nodes],
            keys=self.schema.keys[nodes],
            events=None if self.events is None else self.events.among(nodes, self.n_nodes),
        )

    def before(self, time: Any) -> "Context":
        """Return the same nodes with only the edges that are strictly earlier."""
        if self.events is None:
            raise ValueError("This graph has no times. Build it with time=.")
        events = self.events.before(time)
        layers = {name: as_csr(events.matrix(self.n_nodes, name), "layers") for name in self.layers}
        adjacency = None if layers else as_csr(events.matrix(self.n_nodes), "adjacency")
        return self.derive(adjacency=adjacency, layers=layers, events=events)

    def in_columns_of(self, fitted: Schema) -> "Context":
        """Return this graph with its attributes in the columns of a fitted one."""
        own = self.schema.n_columns, self.schema.columns, self.schema.edge_columns
        if own == (fitted.n_columns, fitted.columns, fitted.edge_columns):
            return self
        attributes = align_columns(
            self.attributes, self.schema.columns, fitted.columns, fitted.n_columns
        )
        schema = replace(self.schema, columns=fitted.columns, n_columns=fitted.n_columns)
        events, wanted = self.events, fitted.edge_columns
        if wanted:
            if events is None:
                raise ValueError(f"The edge attribute column {wanted[0].name!r} is missing.")
            values = align_columns(events.attributes, self.schema.edge_columns, wanted, len(wanted))
            events = replace(events, attributes=values)
        schema = replace(schema, edge_columns=wanted)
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


def _arrays(*parts: Any) -> list[np.ndarray]:
    nested = ([p.data, p.indices, p.indptr] if sp.issparse(p) else [p] for p in parts)
    return [array for arrays in nested for array in arrays if array is not None]


def _hash_ids(ids: pd.Index | None) -> np.ndarray | None:
    if ids is None:
        return None
    if ids.inferred_type not in ("string", "integer"):
        ids = pd.Index([repr(plain(node)) for node in ids])  # tells 7 from "7"
    return pd.util.hash_pandas_object(ids, categorize=False).to_numpy()
