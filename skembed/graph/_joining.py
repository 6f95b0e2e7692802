"""The one rule for whether a pandas object is labelled by node id, or just has row numbers."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import MultiLabelBinarizer

from skembed.graph._ids import as_index, as_node_ids, find_ids, locate_ids, spellings


def is_unnamed_integers(index: pd.Index) -> bool:
    """Return whether an index may be row numbers, as sorting or filtering leaves them."""
    return index.name is None and index.inferred_type == "integer"


def is_numbering(index: pd.Index) -> bool:
    """Return whether an index is the one that pandas gives to a new table."""
    is_range = isinstance(index, pd.RangeIndex) and (index.start, index.step) == (0, 1)
    return is_range and index.name is None


def needs_join(values: Any, ids: pd.Index, what: str, known: pd.Index | None = None) -> bool:
    """Return whether ``values`` is labelled by id, in another order than ``ids``.

    ``known`` is the ids of the whole graph, if ``ids`` are those of a view.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or is_numbering(values.index):
        return False
    known, labels = ids.unique() if known is None else known, as_index(values.index)
    if labels.equals(ids):
        return False
    if not is_unnamed_integers(values.index):
        return bool((locate_ids(known, labels) >= 0).any())
    if known.inferred_type != "integer":
        return False
    covers_ids, are_ids = ids.isin(labels).all(), labels.isin(known).all()
    if labels.min() < 0 or labels.max() >= max(len(known), len(labels)):
        return bool(covers_ids or are_ids)
    if covers_ids:
        raise unclear_index(what)
    return False


def unclear_index(what: str) -> ValueError:
    return ValueError(
        f"The index of {what} may hold node ids or row numbers. If it holds ids, give it a name "
        "with rename_axis('id'), and for a Pipeline put y in order with graph.align(y). If the "
        "rows are in the order of the nodes, drop it with reset_index(drop=True) or to_numpy()."
    )


def join_by_id(values: Any, ids: pd.Index, what: str, known: pd.Index | None = None) -> Any:
    """Return a pandas object that is labelled by id in the order of ``ids``; all else as it is."""
    return take_by_id(values, ids, what) if needs_join(values, ids, what, known) else values


def in_node_order(attributes: Any, node_types: Any, ids: pd.Index | None, node_ids: Any) -> Any:
    """Return the attributes and types in the order of ``ids``, which were given as ``node_ids``."""

    def in_order(values: Any, what: str) -> Any:
        if ids is None:
            return join_like(values, attributes, what)
        index = getattr(values, "index", None)
        is_beside_ids = isinstance(node_ids, pd.Series) and node_ids.index.equals(index)
        return values if is_beside_ids else join_by_id(values, ids, what)

    return in_order(attributes, "attributes"), in_order(node_types, "node_types")


def take_by_id(values: pd.Series | pd.DataFrame, ids: pd.Index, what: str) -> Any:
    """Return the row that is labelled with each id."""
    return values.iloc[find_ids(as_node_ids(values.index), ids, f"the index of {what}")]


def join_like(values: Any, rows: Any, what: str) -> Any:
    """Return ``values`` in the order of ``rows``, if both are labelled by id."""
    if not isinstance(rows, pd.DataFrame) or is_numbering(rows.index):
        return values
    is_alike = isinstance(values, pd.Series | pd.DataFrame) and values.index.equals(rows.index)
    return values if is_alike else join_by_id(values, as_index(rows.index), what)


def matrix_ids(matrix: Any) -> pd.Index | None:
    """Return the ids with which a table labels both its rows and its columns."""
    if not isinstance(matrix, pd.DataFrame) or any(map(is_numbering, matrix.axes)):
        return None
    return as_node_ids(matrix.index)


def join_matrix(matrix: Any, ids: pd.Index | None, what: str) -> Any:
    """Return a labelled adjacency table with both axes in the order of ``ids``."""
    if not isinstance(matrix, pd.DataFrame) or ids is None or matrix.shape[0] != matrix.shape[1]:
        return matrix
    labels = matrix_ids(matrix)
    if labels is None:  # at most one axis has labels, so the other is in its order
        labels = as_node_ids(matrix.columns if is_numbering(matrix.index) else matrix.index)
    else:  # by their text, as a file's header is always text
        rows, columns = spellings(labels), spellings(as_node_ids(matrix.columns))
        where = f"the columns of {what}. For a table of two kinds of node, use Graph.from_edges"
        matrix = matrix.iloc[:, find_ids(columns, rows, where)]
    if all(map(is_numbering, matrix.axes)) or (locate_ids(ids, labels) < 0).all():
        return matrix
    order = find_ids(labels, ids, f"the labels of {what}")
    return matrix.iloc[order, order]


def as_indicators(y: Any) -> Any:
    """Return lists or sets of labels as a column of 0 and 1 for each label."""
    if isinstance(y, list) and y and all(map(pd.api.types.is_list_like, y)):
        rows = np.asarray(y) if len(set(map(len, y))) == 1 else None
        if rows is None or rows.dtype.kind not in "biuf":  # not a matrix of targets
            y = pd.Series(y)
    is_column = isinstance(y, pd.Series) and y.dtype.kind == "O"
    if not (is_column and len(y) and y.map(pd.api.types.is_list_like).all()):
        return y
    binarizer = MultiLabelBinarizer()
    return pd.DataFrame(binarizer.fit_transform(y), y.index, binarizer.classes_)
