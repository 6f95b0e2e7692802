"""Put labels in the order of the nodes, or refuse them where that order is in doubt."""

from typing import Any

import numpy as np
import pandas as pd

from skembed.graph._graph import Graph, context_of
from skembed.graph._joining import (
    is_numbering,
    is_unnamed_integers,
    join_like,
    needs_join,
    take_by_id,
    unclear_index,
)


def labels_in_order(rows: Any, y: Any, what: str = "y") -> Any:
    """Return ``y`` in the order of a graph's selected nodes or of a table's rows.

    It is joined if both have ids. An array has none, so beside one ``y`` stays as it is.
    """
    if isinstance(rows, Graph):
        return take_by_id(y, rows.node_ids, what) if _needs_join(rows, y, what) else y
    if isinstance(rows, pd.DataFrame) and is_numbering(rows.index):
        _refuse_shuffled_positions(y, np.arange(len(rows)), len(rows), what)
    return join_like(y, rows, what)


def require_labels_in_order(graph: Graph, y: Any) -> None:
    """Refuse what `labels_in_order` would move, since a pipeline hands ``y`` on as it is."""
    if _needs_join(graph, y, "y"):
        raise ValueError(
            "y is labelled by node id, in another order than the nodes, and scikit-learn reads it "
            "by position. Pass graph.align(y)."
        )


def _needs_join(graph: Graph, y: Any, what: str) -> bool:
    if not isinstance(y, pd.Series | pd.DataFrame) or y.index.equals(graph.node_ids):
        return False
    whole = context_of(graph)
    ids = whole.schema.node_ids
    if ids is None:
        _refuse_shuffled_positions(y, graph.indices, whole.n_nodes, what)
        return False
    if graph._sliced_from and is_unnamed_integers(y.index) and len(y) == len(graph) > 0:
        # A fold has only some rows, so ask what they would have been before the split.
        earlier = [np.arange(len(ids)) if rows is None else rows for rows in graph._sliced_from]
        if any(_are_rows_of(nodes, y.index.to_numpy(), graph.indices) for nodes in earlier):
            return False
        if ids.inferred_type == "integer" and y.index.isin(ids[earlier[-1]]).all():
            raise unclear_index(what)
    return needs_join(y, graph.node_ids, what, ids)


def _are_rows_of(nodes: np.ndarray, rows: np.ndarray, selected: np.ndarray) -> bool:
    return rows.min() >= 0 and rows.max() < len(nodes) and np.array_equal(nodes[rows], selected)


def _refuse_shuffled_positions(y: Any, positions: np.ndarray, n_nodes: int, what: str) -> None:
    """Where positions serve as ids, a named index of them may as well be the user's own ids."""
    index = getattr(y, "index", None)
    if not isinstance(index, pd.Index) or index.name is None or index.inferred_type != "integer":
        return
    are_positions = len(index) == len(positions) > 0 and index.min() >= 0 and index.max() < n_nodes
    if are_positions and not index[np.argsort(positions)].is_monotonic_increasing:
        raise ValueError(
            f"The index {index.name!r} of {what} may hold the nodes' positions, in another order. "
            f"If so, pass graph.align({what}). If its rows are in the order of the nodes, pass "
            f"{what}.to_numpy()."
        )
