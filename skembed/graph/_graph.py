"""The ``Graph`` container."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import as_sparse
from skembed.graph._building import context_from_matrices
from skembed.graph._context import Context
from skembed.graph._conversions import context_from_networkx, context_to_networkx, is_networkx
from skembed.graph._edges import with_values
from skembed.graph._grown import Grown
from skembed.graph._growth import append_edges, append_nodes
from skembed.graph._ids import as_index
from skembed.graph._joining import as_indicators, is_numbering, take_by_id
from skembed.graph._pyg import parts_from_pyg
from skembed.graph._tables import context_from_tables
from skembed.graph._validation import plain, select_rows

_NESTED_SPLITS = 4


class Graph:
    """An immutable graph whose samples are its nodes.

    ``graph[rows]`` is a view: it selects nodes, and keeps the whole graph as their
    context. That lets scikit-learn's splitters divide a graph without cutting an edge.

    Parameters
    ----------
    adjacency : matrix of shape (n_nodes, n_nodes), default=None
        Edge weights, sparse or dense, directed or not. Zero is no edge. A DataFrame's
        labels are node ids.
    attributes : matrix or DataFrame of shape (n_nodes, n_columns), default=None
        A row for each node. NaN is a missing value. A table's columns are read as
        numbers, flags, dates or one-hot categories. If its index holds the
        ``node_ids``, rows are joined by id.
    layers : dict or list of matrices, default=None
        An adjacency matrix for each kind of edge, by name.
    node_ids : sequence of hashable, default=None
        A distinct id for each node. Without them, positions serve as ids.
    node_types : sequence of str, default=None
        A type for each node, for meta-paths.
    directed : bool or None, default=None
        Whether the order of an edge's ends means something. With False, every edge also
        stands for its reverse, and so does every added one. With None, estimators read
        the links as undirected if each is listed just once: no edge has its reverse, and
        the edges do not just run from one side to another.

    Examples
    --------
    >>> from skembed import Graph
    >>> graph = Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]], node_ids=["a", "b", "c"])
    >>> graph[[2, 0]]
    Graph(2 of 3 nodes, 2 edges, 0 attributes)
    >>> graph[[2, 0]].node_ids.tolist()
    ['c', 'a']
    """

    _context: Context | Grown
    _selection: np.ndarray | None = None
    #: The selections of the views that this one was sliced from, the nearest last.
    _sliced_from: tuple[np.ndarray | None, ...] = ()

    def __init__(
        self,
        adjacency: Any = None,
        attributes: Any = None,
        layers: Mapping[Any, Any] | Sequence[Any] | None = None,
        *,
        node_ids: Any = None,
        node_types: Any = None,
        directed: bool | None = None,
    ) -> None:
        if is_networkx(adjacency):
            raise TypeError("For a networkx graph, use Graph.from_networkx.")
        self._context = context_from_matrices(
            adjacency, attributes, layers, node_ids, node_types, directed
        )

    @classmethod
    def from_edges(
        cls,
        edges: Any,
        nodes: Any = None,
        *,
        source: Hashable = "source",
        target: Hashable = "target",
        weight: Hashable | None = None,
        layer: Hashable | None = None,
        directed: bool | None = None,
        time: Hashable | None = None,
        edge_attributes: Sequence[Hashable] | None = None,
        source_type: str | None = None,
        target_type: str | None = None,
        node_id: Hashable | None = None,
        attributes: Sequence[Hashable] | None = None,
        text: Sequence[Hashable] | None = None,
        node_type: Hashable | None = None,
        unknown_nodes: str = "error",
    ) -> "Graph":
        """Build a graph from an edge table and a node table, joined by id.

        Nodes are in the node table's order. Without one, ids that are exactly 0 to n - 1
        are in that order, and others as they first appear. Rows that repeat an edge add
        their weights. The graph remembers the columns' names and how it read their cells,
        and reads added rows in the same way.

        Parameters
        ----------
        edges, nodes : pandas or polars DataFrame
            A row for each edge, and optionally a row for each node. With ``source_type``,
            ``nodes`` can be a dict with a table for each type.
        source, target, weight, layer : column names of ``edges``
            Without ``weight``, each row weighs 1.
        directed : bool or None, default=None
            As in `Graph`. With False, each row also stands for its reverse.
        time : column name of ``edges``, default=None
            Dates or numbers, for `before`.
        edge_attributes : list of column names of ``edges``, default=None
            They may be negative. Estimators read them as summaries around each node.
        source_type, target_type : str, default=None
            For ends from two id spaces. The ids are then pairs, such as ``("user", 1)``.
        node_id : column name of ``nodes``, default=None
            By default the column ``"id"``, else an index of ids.
        attributes : list of column names of ``nodes``, default=None
            Only the named columns are read, so that a target cannot slip in.
        text : list of column names, default=None
            Attributes that hold free text, whose words are counted.
        node_type : column name of ``nodes``, default=None
        unknown_nodes : {"error", "add", "drop"}, default="error"
            For an end that ``nodes`` lacks: raise, add it with missing attributes, or
            drop the edge.
        """
        options = {name: value for name, value in locals().items() if name != "cls"}
        return view(context_from_tables(**options), cls=cls)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        attributes: Sequence[Hashable] | None = None,
        weight: Hashable | None = "weight",
        layer: Hashable | None = None,
        node_type: Hashable | None = None,
        directed: bool | None = None,
    ) -> "Graph":
        """Build a graph from any of the four networkx kinds, in its node order.

        Parameters
        ----------
        graph : networkx graph
            Parallel edges add their weights.
        attributes : list of node field names, default=None
            Only the named fields are read. They hold numbers, text or vectors.
        weight, layer : edge field names
            An edge without the weight field weighs 1.
        node_type : node field name, default=None
        directed : bool or None, default=None
            By default, as the graph's class says.
        """
        context = context_from_networkx(graph, attributes, weight, layer, node_type, directed)
        return view(context, cls=cls)

    @classmethod
    def from_pyg(
        cls,
        data: Any,
        *,
        weight: str | None = "auto",
        layer: str | None = "auto",
        directed: bool | None = None,
    ) -> "Graph":
        """Build a graph from PyG's ``Data``, ``HeteroData``, ``TemporalData`` or a batch.

        The attributes are ``x``. The edges are ``edge_index``, ``adj``, ``adj_t``, or
        ``src`` and ``dst``; repeated ones add their weights. ``HeteroData`` gives ids such
        as ``"paper:0"``, a layer such as ``"paper-cites-paper"`` for each edge type, and
        separate columns for each node type's features.

        Parameters
        ----------
        data : PyG data
        weight : edge field name, "auto" or None, default="auto"
            "auto" reads ``edge_weight``, ``weight`` or a matrix's values, and asks about
            ``edge_attr`` and ``msg``. With None, or without the field, an edge weighs 1.
        layer : edge field name, "auto" or None, default="auto"
            Each of its values makes a layer. "auto" reads ``edge_type``, if there is one.
        directed : bool or None, default=None
            As in `Graph`.
        """
        return cls(**parts_from_pyg(data, weight, layer), directed=directed)

    def to_networkx(self) -> Any:
        """Return the selected nodes and the edges among them as a networkx graph.

        It is directed as was said, or else unless the edges are symmetric, and a multigraph
        with the edge field ``"layer"`` if there are layers. Named columns become node fields;
        unnamed attributes become the vector ``"x"``, and types ``"node_type"``.
        """
        return context_to_networkx(self.subgraph()._whole)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of selected nodes and of attribute columns."""
        return len(self), self._context.n_columns

    @property
    def indices(self) -> np.ndarray:
        """The positions of the selected nodes in the whole graph."""
        return np.arange(len(self)) if self._selection is None else self._selection.copy()

    @property
    def node_ids(self) -> pd.Index:
        """The ids of the selected nodes."""
        if self._selection is None:
            return self._whole.schema.index.view()
        return self._context.lookup.ids_at(self._selection)

    @property
    def node_types(self) -> np.ndarray | None:
        """The types of the selected nodes, if there are any."""
        types = self._whole.node_types
        return None if types is None else self._pick(types)

    @property
    def attributes(self) -> sp.csr_array:
        """The attribute rows of the selected nodes."""
        return _alias(as_sparse(self._pick(self._whole.attributes)))

    @property
    def attribute_names(self) -> list[str] | None:
        """The names of the attribute columns, if they came from a table."""
        columns = self._whole.schema.columns
        return None if columns is None else columns.names

    @property
    def adjacency(self) -> sp.csr_array:
        """The whole graph's edges: as given, or else the layers at equal total weight."""
        return _alias(self._whole.combined())

    @property
    def layers(self) -> dict[Hashable, sp.csr_array]:
        """The whole graph's layers by name. A graph without any has one, ``"edges"``."""
        return {name: _alias(layer) for name, layer in self._whole.named_layers().items()}

    def select(self, ids: Any) -> "Graph":
        """Return a view of the nodes with these ids, in this order."""
        return view(self._context, self._context.lookup.find(ids))

    def select_layers(self, names: Iterable[Hashable]) -> "Graph":
        """Return the same nodes with only the named layers, combined anew."""
        layers = self._whole.named_layers()
        names = [names] if isinstance(names, str) else list(names)
        if not names or not set(names) <= set(layers):
            raise ValueError(f"Choose at least one of the layers {list(layers)}. Got {names}.")
        kept = {name: layers[name] for name in names}
        return view(self._whole.derive(adjacency=None, layers=kept), self._selection)

    def subgraph(self) -> "Graph":
        """Return the selected nodes and the edges among them, cut from their context.

        Categories, tags and words that only the other nodes had are dropped.
        """
        if self._selection is None:
            return self
        return view(self._whole.cut(pd.unique(self._selection)))

    def before(self, time: Any) -> "Graph":
        """Return the same nodes with only the edges that are strictly earlier than ``time``.

        A date without a zone is in the zone of the graph's times. Node attributes stay
        as they are, so they must not hold anything that came later.
        """
        return view(self._whole.before(time), self._selection)

    def add_nodes(
        self, attributes: Any = None, *, node_ids: Any = None, node_types: Any = None
    ) -> "Graph":
        """Return the whole graph with new nodes at its end, as yet without edges.

        Parameters
        ----------
        attributes : matrix, DataFrame, list of dicts or int, default=None
            A row for each new node, or just their number. Columns are matched by name, and
            read as the graph's own were. As in `from_edges`, the rows may hold the ids and
            types, or come as a table for each type. Without attributes, all are missing.
        node_ids, node_types : sequences, default=None
            Needed if the graph has them and the rows do not. Ids such as ``("user", 7)``
            give their types.
        """
        return view(append_nodes(Grown.of(self._context), attributes, node_ids, node_types))

    def add_edges(
        self,
        edges: Any,
        *,
        weights: Any = None,
        layer: Hashable | None = None,
        time: Any = None,
        attributes: Any = None,
    ) -> "Graph":
        """Return the same nodes with more edges, whose weights add to existing ones.

        In a graph built with ``directed=False``, each edge also stands for its reverse.

        Parameters
        ----------
        edges : list of pairs, array with two columns, or DataFrame
            The ids of each edge's source and target. A table is read by the column names
            that built the graph, so it can also hold what the other parameters give.
        weights : sequence of float, default=None
        layer : hashable, default=None
            Needed if the graph has several layers.
        time : a time, or one for each edge, default=None
            Needed if the graph has times.
        attributes : DataFrame, default=None
            The graph's edge attributes, by name. Without them, they are missing.
        """
        grown = append_edges(Grown.of(self._context), edges, weights, layer, time, attributes)
        return view(grown, self._selection)

    def align(self, labels: pd.Series | pd.DataFrame | Mapping[Any, Any]) -> Any:
        """Return labels, indexed by node id, in the order of the selected nodes.

        They can be classes, numbers, or a table of several targets. Lists or sets of
        labels become a table with a column of 0 and 1 for each label.

        Every selected node needs one. With few labels, select the labelled nodes
        first: ``graph.select(labels.index)``.
        """
        ids = self._whole.schema.index
        if not isinstance(labels, pd.Series | pd.DataFrame):
            labels = pd.Series(list(labels.values()), as_index(labels))
        elif is_numbering(labels.index) and not ids.equals(pd.RangeIndex(len(ids))):
            raise ValueError(
                "The index of the labels is row numbers, not node ids. Set it with "
                "set_index('id') or, if these are the ids, name it with rename_axis('id')."
            )
        return take_by_id(
            as_indicators(labels.dropna()), self.node_ids, "the labels that are not missing"
        )

    def __len__(self) -> int:
        return self._context.n_nodes if self._selection is None else len(self._selection)

    def __getitem__(self, key: Any) -> "Graph":
        rows = select_rows(key, len(self))
        part = view(self._context, rows if self._selection is None else self._selection[rows])
        part._sliced_from = (*self._sliced_from, self._selection)[-_NESTED_SPLITS:]
        return part

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "A Graph is not an array: converting it would drop the edges. Put an embedding "
            "such as DiffusionEmbedding() before this step, or NodeAttributes() to use the "
            "attributes alone."
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_context": self._whole}

    def __deepcopy__(self, memo: Any) -> "Graph":
        return self  # it cannot change, so cloning an estimator that holds it costs nothing

    def __sizeof__(self) -> int:
        # Dask sends large arguments to each worker once, and asks this way which they are.
        return self._whole.n_bytes

    def __repr__(self) -> str:
        context = self._whole
        selected = "" if self._selection is None else f"{len(self):,} of "
        parts = [f"{selected}{context.n_nodes:,} nodes"]
        counts = {plain(name): _count_edges(context, name) for name in context.schema.layer_names}
        if context.layers:
            parts.append("layers " + ", ".join(f"{k!r} ({v})" for k, v in counts.items()))
        else:
            parts += counts.values()
        parts.append(f"{self.shape[1]:,} attributes")
        if context.node_types is not None:
            parts.append(f"node types {np.unique(context.node_types).tolist()}")
        if context.schema.edge_columns.width:
            parts.append(f"{context.schema.edge_columns.width:,} edge attributes")
        if context.events is not None and context.events.times is not None:
            parts.append("times")
        return f"Graph({', '.join(parts)})"

    @property
    def _whole(self) -> Context:
        return self._context.whole

    def _pick(self, rows: Any) -> Any:
        return rows if self._selection is None else rows[self._selection]


class CountingNewEdges(Graph):
    """A view for which an embedding lets a fitted node count its edges to new nodes too."""


def view(
    context: Context | Grown, selection: np.ndarray | None = None, cls: type[Graph] = Graph
) -> Graph:
    """Return a graph over checked data, without copying it."""
    graph = cls.__new__(cls)
    graph._context, graph._selection = context, selection
    return graph


def context_of(graph: Graph) -> Context:
    """Return the data of the whole graph behind a view."""
    return graph._whole


def parts_of(graph: Graph) -> Context | Grown:
    """Return the same without joining an appended part to its base, which takes time."""
    return graph._context


def as_graph(X: Any) -> Graph:
    """Return what an estimator was given as a graph, or say how to make one."""
    if isinstance(X, Graph):
        return X
    if is_networkx(X):
        return Graph.from_networkx(X)
    if sp.issparse(X) and X.ndim == 2 and X.shape[0] == X.shape[1]:
        return Graph(X)
    shape = f" of shape {X.shape}" if hasattr(X, "shape") else ""
    raise (ValueError if sp.issparse(X) else TypeError)(
        f"Expected a Graph. Got {type(X).__name__}{shape}. Cross-validation slices matrices and "
        "networkx graphs, so wrap them first: Graph(adjacency, attributes) or "
        "Graph.from_networkx(graph). For a feature table, use KNeighborsGraph."
    )


def _alias(matrix: sp.csr_array) -> sp.csr_array:
    """Share the read-only arrays, but not the object, whose fields can be assigned."""
    return with_values(matrix, matrix.data)


def _count_edges(context: Context, layer: Hashable) -> str:
    matrix, said = context.named_layers()[layer], context.schema.directed.get(layer)
    if said is None and not context.directions[layer]:
        return f"{matrix.nnz:,} edges read as undirected"
    if said or (said is None and (matrix != matrix.T).nnz):
        return f"{matrix.nnz:,} directed edges"
    return f"{(matrix.nnz + np.count_nonzero(matrix.diagonal())) // 2:,} edges"
