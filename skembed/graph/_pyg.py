"""Read PyTorch Geometric's data objects."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed._utils.limits import require_room_for_nodes
from skembed.graph._columns import Parsing
from skembed.graph._edges import edge_matrix
from skembed.graph._events import as_weights, edge_namer

Fields = dict[str, Any]

_MATRICES = ("adj", "adj_t")
# These may hold weights, but just as well distances, categories or features.
_UNCLEAR_WEIGHTS = ("weight", "weights", "edge_weights", "edge_attr", "msg")


def parts_from_pyg(data: Any, weight: str | None, layer: str | None) -> dict[str, Any]:
    """Return the arguments of ``Graph``; see ``Graph.from_pyg``."""
    from torch_geometric.data import Data, HeteroData, TemporalData

    if not isinstance(data, Data | HeteroData | TemporalData):
        raise TypeError(
            f"Expected Data, HeteroData or TemporalData. Got {type(data).__name__}. Of a dataset "
            "or a list, pass one graph, or all as Batch.from_data_list(list(graphs))."
        )
    if type(data).__name__ == "HyperGraphData":
        raise ValueError(
            "A hypergraph's edge_index links nodes to hyperedges. Pass HeteroData in which "
            "the hyperedges are a node type."
        )
    names = {name for store in data.stores for name in store}
    for option, name in (("weight", weight), ("layer", layer)):
        if name not in ("auto", None, *names):
            raise ValueError(f"{option}={name!r} is not among the data's fields, {sorted(names)}.")
    if isinstance(data, HeteroData):
        return _typed_parts(data, weight, layer)

    fields, n_nodes = data.to_dict(), _count_nodes(data, "the data")
    if isinstance(data, TemporalData):
        fields["edge_index"] = np.stack([_array(data.src), _array(data.dst)])
    ids, nodes = pd.RangeIndex(n_nodes), range(n_nodes)
    layers = _EdgeStore(fields, "the data", ids, nodes, nodes).read(weight, layer)
    return {
        "adjacency": layers.pop(None, None),
        "layers": layers or None,
        "attributes": _features(fields, n_nodes, "the data"),
        "node_types": _one_each(fields.get("node_type"), n_nodes),
    }


def _typed_parts(data: Any, weight: str | None, layer: str | None) -> dict[str, Any]:
    """Number the nodes type after type, and give each edge type a layer."""
    # Looking up a store would create it, and so change the caller's data.
    stores = dict(data.node_items())
    for kind in (end for edge_type in data.edge_types for end in edge_type[::2]):
        if kind not in stores:
            raise ValueError(f"Edges lead to the node type {kind!r}. Set its x or num_nodes.")
    for store in data.stores:
        is_for_edges = any(store is edges for edges in data.edge_stores)
        if not is_for_edges and (stray := {"edge_index", *_MATRICES} & set(store)):
            raise ValueError(
                f"{min(stray)} belongs to no edge type. Move it to data[source, name, target]."
            )
    counts = {kind: _count_nodes(store, f"node type {kind!r}") for kind, store in stores.items()}
    if not counts:
        raise ValueError("The data has no nodes.")
    require_room_for_nodes(sum(counts.values()), len(data.edge_types), named=True)
    ends = dict(zip(counts, np.cumsum(list(counts.values())), strict=True))
    spans = {kind: range(ends[kind] - count, ends[kind]) for kind, count in counts.items()}
    ids = pd.Index([f"{kind}:{row}" for kind, count in counts.items() for row in range(count)])

    layers = {}
    for (source, relation, target), store in data.edge_items():
        name = f"{source}-{relation}-{target}"
        edges = _EdgeStore(store.to_dict(), repr(name), ids, spans[source], spans[target])
        for part, matrix in edges.read(weight, layer).items():
            layers[name if part is None else f"{name}:{part}"] = matrix
    features = [_features(stores[kind].to_dict(), n, repr(kind)) for kind, n in counts.items()]
    return {
        "layers": layers or None,
        "attributes": sp.block_diag(features, "csr"),
        "node_ids": ids,
        "node_types": np.repeat(list(counts), list(counts.values())),
    }


@dataclass
class _EdgeStore:
    """The fields of one edge type, and the positions in the graph of its two node types."""

    fields: Fields
    name: str
    ids: pd.Index
    sources: range
    targets: range

    def read(self, weight: str | None, layer: str | None) -> dict[Hashable, sp.csr_array]:
        """Return a matrix for each value of the layer field, or else one under ``None``."""
        layer = "edge_type" if layer == "auto" else layer
        if "edge_index" not in self.fields:
            return {None: self._without_edge_index(weight, layer)}
        ends = self._edge_index()
        n_edges = ends.shape[1]
        field = self._weight_field(n_edges) if weight == "auto" else weight
        weights, kinds = self._by_edge(field, n_edges), self._by_edge(layer, n_edges)
        if weight == "auto" and field is None:
            self._require_agreement(self._matrix(ends, None), "edge_index")
        if kinds is None or not n_edges:
            return {None: self._matrix(ends, weights)}
        groups = pd.Series(kinds).groupby(kinds, dropna=False).indices
        require_room_for_nodes(len(self.ids), len(groups))
        return {
            kind: self._matrix(ends[:, rows], None if weights is None else weights[rows])
            for kind, rows in groups.items()
        }

    def _edge_index(self) -> np.ndarray:
        ends = _array(self.fields["edge_index"])
        if not ends.size:
            return np.empty((2, 0), int)
        if ends.ndim != 2 or len(ends) != 2 or (ends.dtype.kind == "f" and (ends % 1).any()):
            raise ValueError(
                f"edge_index of {self.name} must hold integers in the shape (2, n_edges). "
                f"Got {ends.dtype} in the shape {ends.shape}."
            )
        for end, rows, nodes in (
            ("source", ends[0], self.sources),
            ("target", ends[1], self.targets),
        ):
            outside = (rows < 0) | (rows >= len(nodes))
            if outside.any():
                raise ValueError(
                    f"edge_index of {self.name} has the {end} {rows[outside][0]}, but there are "
                    f"{len(nodes)} such nodes. Number each node type from 0, or set num_nodes."
                )
        return ends.astype(np.int64, copy=False)

    def _weight_field(self, n_edges: int) -> str | None:
        if "edge_weight" in self.fields:
            return "edge_weight"
        found = [name for name in _UNCLEAR_WEIGHTS if self._length(name) == n_edges > 0]
        # PyG's from_networkx keeps this name, for the weights of edges and of nodes alike.
        if found[:1] == ["weight"] and not n_edges == len(self.sources) == len(self.ids):
            return "weight"
        if found:
            raise ValueError(
                f"{found[0]} of {self.name} may or may not hold edge weights. Pass "
                f"weight={found[0]!r} if it has one for each edge, or weight=None to ignore it."
            )
        return None

    def _length(self, field: str) -> int | None:
        shape = np.shape(self.fields.get(field, 0))
        return shape[0] if shape else None

    def _by_edge(self, field: str | None, n_edges: int) -> np.ndarray | None:
        if field is None or field not in self.fields:
            return None
        values = _one_each(self.fields[field], n_edges)
        if values is None:
            raise ValueError(
                f"{field} of {self.name} must have one value for each of {n_edges} edges. Got the "
                f"shape {tuple(np.shape(self.fields[field]))}. Store one column as a field of "
                "its own, or ignore it with weight=None or layer=None."
            )
        return values

    def _without_edge_index(self, weight: str | None, layer: str | None) -> sp.csr_array:
        field = next((name for name in _MATRICES if name in self.fields), None)
        if field is None:
            for name in self.fields:
                if "edge_index" in name or name.startswith("adj") or name == "face":
                    raise ValueError(
                        f"{name} of {self.name} is not read. Put the edges to learn from in "
                        "edge_index, which may be empty."
                    )
            return self._matrix(np.empty((2, 0), int), None)
        matrix = self._stored_matrix(field, weighted=weight is not None)
        if weight is not None:
            self._require_agreement(matrix, field)
        unread = [layer, weight]
        if weight == "auto" and (matrix.data == 1).all():
            unread += ["edge_weight", "edge_attr"]
        for unmatched in unread:
            if unmatched in self.fields:
                option = "layer" if unmatched == layer else "weight"
                raise ValueError(
                    f"{unmatched} of {self.name} cannot be matched to the entries of {field}. "
                    f"Pass the data with its edge_index, or ignore the field with {option}=None."
                )
        return matrix

    def _stored_matrix(self, field: str, *, weighted: bool = True) -> sp.csr_array:
        entries = _entries(self.fields[field], f"{field} of {self.name}")
        step = -1 if field == "adj_t" else 1  # adj_t has a row for each target
        shape = (len(self.sources), len(self.targets))[::step]
        if entries.shape != shape:
            raise ValueError(
                f"{field} of {self.name} must have the shape {shape}. Got {entries.shape}."
            )
        ends = np.stack([entries.row, entries.col][::step])
        return self._matrix(ends, entries.data if weighted else entries.data != 0)

    def _require_agreement(self, matrix: sp.csr_array, origin: str) -> None:
        """Refuse to choose between two different accounts of the edges."""
        for field in _MATRICES:
            is_other = field in self.fields and field != origin
            if is_other and (self._stored_matrix(field) != matrix).nnz:
                raise ValueError(
                    f"{origin} and {field} of {self.name} differ in their edges or weights. "
                    "Delete the one that is not meant."
                )

    def _matrix(self, ends: np.ndarray, weights: np.ndarray | None) -> sp.csr_array:
        ends = ends.T + np.array([self.sources.start, self.targets.start])
        try:
            values, _ = as_weights(weights, len(ends), Parsing(), edge_namer(ends, self.ids.take))
        except ValueError as error:
            raise ValueError(f"{error} To ignore the weights, pass weight=None.") from error
        return edge_matrix(ends[:, 0], ends[:, 1], len(self.ids), values)


def _count_nodes(store: Any, name: str) -> int:
    n_nodes = store.num_nodes
    if n_nodes is None:
        raise ValueError(f"The number of nodes of {name} is unknown. Set its x or num_nodes.")
    require_room_for_nodes(int(n_nodes))
    return int(n_nodes)


def _features(fields: Fields, n_nodes: int, name: str) -> sp.coo_array:
    if "x" not in fields:
        return sp.coo_array((n_nodes, 0))
    x = fields["x"]
    x = _entries(x[:, None] if getattr(x, "ndim", 2) == 1 else x, f"x of {name}")
    if x.shape[0] != n_nodes:
        raise ValueError(f"x of {name} has {x.shape[0]} rows for {n_nodes} nodes.")
    return x


def _one_each(values: Any, count: int) -> np.ndarray | None:
    """Return a field as a flat array, if it has one value for each of ``count`` items."""
    array = _array(values)
    return array.ravel() if array.shape in ((count,), (count, 1)) else None


def _array(values: Any) -> np.ndarray:
    import torch

    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    if hasattr(values, "as_tensor"):  # PyG's EdgeIndex
        values = values.as_tensor()
    # NumPy has no bfloat16, and SciPy no float16.
    is_narrow = values.is_floating_point() and values.element_size() < 4
    return (values.float() if is_narrow else values).numpy(force=True)


def _entries(matrix: Any, what: str) -> sp.coo_array:
    """Return a dense or sparse matrix of torch, torch_sparse or SciPy."""
    import torch

    if hasattr(matrix, "to_torch_sparse_coo_tensor"):
        matrix = matrix.to_torch_sparse_coo_tensor()
    if np.ndim(matrix) != 2:
        raise ValueError(
            f"{what} must have two dimensions. Got the shape {tuple(np.shape(matrix))}. "
            "Pass one graph at a time, with one number for each entry."
        )
    if isinstance(matrix, torch.Tensor) and matrix.layout != torch.strided:
        matrix = matrix.detach().to_sparse_coo().coalesce()
        ends = tuple(_array(matrix.indices()))
        return sp.coo_array((_array(matrix.values()), ends), shape=tuple(matrix.shape))
    return sp.coo_array(matrix if sp.issparse(matrix) else _array(matrix))
