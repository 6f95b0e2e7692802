"""From a feature table to a graph."""

from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skembed._utils.forks import fork_safe_openmp
from skembed._utils.limits import require_memory
from skembed._utils.rules import N_JOBS, TEXT, Rule, check_parameters, integer
from skembed.graph import Graph, as_csr, edge_matrix

_BYTES_PER_NEIGHBOR = 48
_RULES = {
    "n_neighbors": integer(1),
    "metric": TEXT | Rule("a callable", callable),
    "n_jobs": N_JOBS,
}


class KNeighborsGraph(
    OneToOneFeatureMixin, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None
):  # type: ignore[call-arg]
    """Link each row of a feature table to its nearest rows, and return a ``Graph``.

    The rows become the attributes. In ``transform``, a row seen in ``fit`` is its old
    node, and any other is a new node linked to its nearest fitted rows. Scale the
    features first, as for any method based on distances.

    Parameters
    ----------
    n_neighbors : int, default=10
    metric : str or callable, default="euclidean"
        As in ``sklearn.neighbors.NearestNeighbors``.
    n_jobs : int, default=None

    Attributes
    ----------
    graph_ : Graph
        The graph of the fitted rows.

    Examples
    --------
    >>> from skembed.preprocessing import KNeighborsGraph
    >>> KNeighborsGraph(n_neighbors=1).fit_transform([[0.0], [1.0], [5.0], [6.0]])
    Graph(4 of 4 nodes, 4 directed edges, 1 attributes)
    """

    def __init__(
        self, *, n_neighbors: int = 10, metric: Any = "euclidean", n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the graph of the rows of ``X``."""
        check_parameters(self, _RULES)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32)
        n_rows = X.shape[0]
        n_neighbors = min(self.n_neighbors, n_rows - 1)
        search = NearestNeighbors(
            n_neighbors=max(n_neighbors, 1), metric=self.metric, n_jobs=self.n_jobs
        ).fit(X)
        nearest = _nearest(search) if n_neighbors else np.empty((1, 0))
        sources = np.repeat(np.arange(n_rows), n_neighbors)
        self.graph_ = Graph(edge_matrix(sources, nearest.ravel(), n_rows), X, directed=True)
        self.search_, self.row_hashes_ = search, _hash_rows(self.graph_.attributes)
        return self

    def transform(self, X: Any) -> Graph:
        """Return a view that selects a node for each row of ``X``, under the same index."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        index = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(rows.shape[0])
        return _TableRows(self._nodes_of(rows), index)

    def _nodes_of(self, X: Any) -> Graph:
        hashes, n_fitted = _hash_rows(as_csr(X, "X")), len(self.graph_)
        distinct, first_rows = np.unique(self.row_hashes_, return_index=True)
        slots = np.minimum(np.searchsorted(distinct, hashes), len(distinct) - 1)
        nodes, is_new = first_rows[slots], distinct[slots] != hashes
        if not is_new.any():
            return self.graph_[nodes]
        nodes[is_new] = n_fitted + np.arange(is_new.sum())
        nearest = _nearest(self.search_, X[is_new])
        edges = np.column_stack([np.repeat(nodes[is_new], nearest.shape[1]), nearest.ravel()])
        return self.graph_.add_nodes(X[is_new]).add_edges(edges)[nodes]

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, as the output is always a graph. This lets a pipeline be set to pandas."""
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _TableRows(Graph):
    """A view that answers to a table's index, so that pandas output lines up with the table."""

    def __init__(self, nodes: Graph, index: pd.Index) -> None:
        vars(self).update(vars(nodes))
        self._index = index

    @property
    def node_ids(self) -> pd.Index:
        return self._index


def _nearest(search: NearestNeighbors, rows: Any = None) -> np.ndarray:
    """Return the neighbours of some rows, by default of the fitted ones."""
    n_rows = search.n_samples_fit_ if rows is None else rows.shape[0]
    require_memory(
        _BYTES_PER_NEIGHBOR * float(search.n_neighbors) * n_rows,
        f"Linking {n_rows:,} rows to {search.n_neighbors:,} neighbours each",
        "Lower n_neighbors.",
    )
    with fork_safe_openmp():
        return search.kneighbors(rows, return_distance=False)


def _hash_rows(rows: sp.csr_array) -> np.ndarray:
    """Return 64 bits for each row, from its non-zero values and their columns."""
    entries = rows.indices.astype(np.uint64) << np.uint64(32) | rows.data.view(np.uint32)
    running = np.append(np.uint64(0), np.cumsum(pd.util.hash_array(entries)))
    return np.diff(running[rows.indptr])
