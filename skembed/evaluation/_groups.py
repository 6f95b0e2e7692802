"""Judge and describe groups of nodes, without labels."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.validation import column_or_1d

from skembed._utils.limits import require_memory
from skembed._utils.rules import integer
from skembed.graph import (
    Graph,
    as_graph,
    entry_rows,
    labels_in_order,
    links,
    row_sums,
    with_values,
)


def modularity(graph: Graph, groups: Any) -> float:
    """Return the share of edge weight within groups, less what chance would put there.

    Of several clusterings of a graph whose edges join similar nodes, choose the highest.

    Parameters
    ----------
    graph : Graph
        Edges count both ways, without self-loops, and layers at equal total weight. Of a view,
        only the edges among its nodes count.
    groups : array-like of shape (n_selected_nodes,)

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.evaluation import modularity
    >>> graph = Graph.from_edges({"source": ["a", "c"], "target": ["b", "d"]})
    >>> modularity(graph, [0, 0, 1, 1])
    0.5
    """
    graph = as_graph(graph)
    codes = _numbered(graph, groups)[0]
    edges = links(graph.adjacency[graph.indices][:, graph.indices])
    if not edges.nnz:
        raise ValueError("Modularity needs at least one edge among the nodes.")
    weights = np.bincount(codes, row_sums(edges))
    inside = edges.data[codes[entry_rows(edges)] == codes[edges.indices]].sum(dtype=float)
    return float(inside / weights.sum() - np.square(weights / weights.sum()).sum())


def describe_groups(graph: Graph, groups: Any, *, k: int = 3) -> pd.DataFrame:
    """Return the ``k`` columns in which each group differs most from all nodes.

    Parameters
    ----------
    graph : Graph
        The columns are its attributes, in their own units, and the ``degree``.
    groups : array-like of shape (n_selected_nodes,)
    k : int, default=3

    Returns
    -------
    DataFrame
        With the ``group``, its ``size``, the ``column``, its ``mean`` in the group and
        ``overall``, and their ``difference`` in standard deviations, largest first. The mean
        of a category is its share. Missing values are left out.
    """
    integer(1).check("k", k)
    graph = as_graph(graph)
    codes, names = _numbered(graph, groups)
    require_memory(48.0 * len(names) * graph.shape[1], "Describing the groups", "Use fewer.")
    degrees = np.diff(links(graph.adjacency).indptr)[graph.indices, None]
    values = sp.hstack([graph.attributes, sp.csr_array(degrees)], format="csr", dtype=float)
    columns = [*(graph.attribute_names or (f"x{i}" for i in range(graph.shape[1]))), "degree"]

    members = sp.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    known, is_missing = np.nan_to_num(values.data), np.isnan(values.data)
    sums, squares, gaps = (
        (members @ with_values(values, data)).toarray() for data in (known, known**2, is_missing)
    )
    sizes = np.bincount(codes)
    counts = sizes[:, None] - gaps
    with np.errstate(invalid="ignore", divide="ignore"):
        means, overall = sums / counts, sums.sum(axis=0) / counts.sum(axis=0)
        spreads = np.sqrt(squares.sum(axis=0) / counts.sum(axis=0) - overall**2)
        differences = (means - overall) / np.where(spreads > 1e-6 * abs(overall), spreads, np.nan)
    best = np.argsort(-abs(differences), kind="stable")[:, :k]
    rows, best = np.repeat(np.arange(len(names)), best.shape[1]), best.ravel()
    table = {
        "group": names[rows],
        "size": sizes[rows],
        "column": np.array(columns, object)[best],
        "mean": means[rows, best],
        "overall": overall[best],
        "difference": np.nan_to_num(differences[rows, best]),
    }
    return pd.DataFrame(table)


def _numbered(graph: Graph, groups: Any) -> tuple[np.ndarray, np.ndarray]:
    codes, names = pd.factorize(column_or_1d(labels_in_order(graph, groups, "groups")), sort=True)
    if len(codes) != len(graph) or not len(codes):
        raise ValueError(f"groups has {len(codes)} entries for {len(graph)} selected nodes.")
    if (codes < 0).any():
        raise ValueError(
            f"The group of node {graph.node_ids.tolist()[codes.argmin()]!r} is missing."
        )
    return codes, names
