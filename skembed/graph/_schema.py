"""What a graph's user said of it. It is learned once, and saved with graphs and fitted models."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skembed.graph._columns import Columns, Parsing, Record
from skembed.graph._ids import Lookup


@dataclass(frozen=True)
class Roles(Record):
    """The names of the columns that built a graph, by the option that named each."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    layer: str | None = None
    time: str | None = None
    node_id: str | None = None
    node_type: str | None = None
    #: The node types of the two ends, if their ids come from two id spaces.
    end_types: tuple[str, str] | None = None
    weight_parsing: Parsing = field(default_factory=Parsing)
    time_parsing: Parsing = field(default_factory=Parsing)


@dataclass(frozen=True, eq=False, repr=False)
class Schema(Record):
    """What names a graph's nodes, columns and layers, without its data.

    Every node has a hidden key, which it keeps in graphs derived from this one. That
    is how a grown or cut graph matches the original when there are no ids.
    """

    fingerprint: str
    keys: np.ndarray
    node_ids: pd.Index | None
    columns: Columns | None
    n_columns: int
    layer_names: tuple[Hashable, ...]
    edge_columns: Columns = field(default_factory=Columns)
    #: For each layer of which it was said. In a fitted model, how the fit read each layer.
    directed: dict[Hashable, bool] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)

    def __post_init__(self) -> None:
        if self.columns is not None and self.columns.width != self.n_columns:
            raise ValueError(f"{self.columns.width} columns are named, of {self.n_columns}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        from skembed._stored import upgrade_schema  # which imports this module

        Schema.__init__(self, **upgrade_schema(state))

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

    @property
    def undirected_layers(self) -> list[Hashable]:
        return [name for name, is_directed in self.directed.items() if not is_directed]

    @property
    def cache_key(self) -> str:
        """The content, and what else decides the result of a fit."""
        groups = (*(self.columns or Columns()).groups, *self.edge_columns.groups)
        kinds = [group.kind for group in groups]
        return repr((self.fingerprint, self.undirected_layers, kinds, self.roles.end_types))

    def locate(self, other: "Schema") -> np.ndarray:
        """Return the position here of each node of ``other``, or -1."""
        if self.node_ids is not None and other.node_ids is not None:
            return self.lookup.locate(other.node_ids, "the fitted graph")
        return pd.Index(self.keys).get_indexer(pd.Index(other.keys))
