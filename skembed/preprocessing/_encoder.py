"""From columns of node ids to their vectors."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from skembed._results import dense
from skembed._stored import upgrade_estimator
from skembed._utils.limits import require_memory
from skembed._utils.rules import NONE, TEXT, Rule, check_parameters, list_of, one_of
from skembed.graph import (
    CountingNewEdges,
    Graph,
    as_frame,
    context_of,
    is_table,
    parts_of,
    plain,
    typed_ids,
    view,
)
from skembed.preprocessing._leaks import refuse_own_outcomes

_RULES = {
    "embedding": Rule("a transformer of graphs", lambda value: hasattr(value, "transform")),
    "graph": Rule("a Graph", lambda value: isinstance(value, Graph)),
    "handle_unknown": one_of("mean", "nan", "error"),
    "node_type": NONE | TEXT | list_of(TEXT) | Rule("a dict", lambda v: isinstance(v, Mapping)),
}


class NodeEncoder(TransformerMixin, BaseEstimator):
    """Replace columns of node ids by the nodes' vectors, as in a ``ColumnTransformer``.

    Parameters
    ----------
    embedding : estimator
        Any transformer of a ``Graph``. It is cloned, and never sees ``y``.
    graph : Graph
        What the embedding learns from. To serve a newer graph without a refit, pass it
        to ``set_params`` of the fitted encoder. A node's vector then counts all its edges,
        also those from nodes that came after the fit.
    handle_unknown : {"mean", "nan", "error"}, default="mean"
        What an id gets that is missing or not in the graph: the mean vector, NaN, or an error.
    node_type : str, list or dict, default=None
        For a graph built with ``source_type`` and ``target_type``: the type of the ids in
        all columns, in each column in turn, or by column name.

    Attributes
    ----------
    embedding_ : estimator
        The fitted embedding.
    means_ : ndarray of shape (n_features_in_, width)
        The mean vector for each column, over the nodes of its type.

    Examples
    --------
    >>> import pandas as pd
    >>> from skembed import DiffusionEmbedding, Graph
    >>> from skembed.preprocessing import NodeEncoder
    >>> payments = pd.DataFrame({"payer": ["a", "b", "c"], "payee": ["b", "c", "a"]})
    >>> graph = Graph.from_edges(payments, source="payer", target="payee")
    >>> NodeEncoder(DiffusionEmbedding(n_components=8), graph).fit_transform(payments).shape
    (3, 16)
    """

    def __init__(
        self, embedding: Any, graph: Graph, *, handle_unknown: str = "mean", node_type: Any = None
    ) -> None:
        self.embedding = embedding
        self.graph = graph
        self.handle_unknown = handle_unknown
        self.node_type = node_type

    def fit(self, X: Any, y: Any = None) -> Self:
        """Embed the graph, after checking that ``X`` and ``y`` suit it.

        Each column must hold some known id. The rows must not be edges of the graph whose
        weight or attribute is ``y``, since each would then read its own outcome.
        """
        check_parameters(self, _RULES)
        table = _as_table(X, least_rows=1)
        types = self._column_types(table.columns)
        nodes = self._locate(table, types)
        if (is_foreign := (nodes < 0).all(axis=0)).any():
            raise self._no_known_id(table.loc[:, is_foreign])
        refuse_own_outcomes(context_of(self.graph), nodes, table.columns.tolist(), y)
        embedding = clone(self.embedding).fit(self.graph)
        vectors = dense(embedding.transform(self.graph))
        rows = [slice(None) if kind is None else self.graph.node_types == kind for kind in types]
        means = np.array([np.nanmean(vectors[r], axis=0, dtype=float) for r in rows], np.float32)
        validate_data(self, X, skip_check_array=True)
        self.embedding_, self.means_, self.node_types_ = embedding, means, types
        self.counts_new_edges_ = True
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the vectors of each row's ids, side by side."""
        check_is_fitted(self)
        check_parameters(self, _RULES)
        table = _as_table(X, least_rows=0)
        validate_data(self, X, skip_check_array=True, reset=False)
        require_memory(len(table) * self.means_.nbytes, "This output", "Pass fewer rows at a time.")
        nodes = self._locate(table, self.node_types_)
        if not len(nodes):
            return np.empty((0, self.means_.size), np.float32)
        # An encoder that was fitted before release 0.4 keeps the vectors that its model knows.
        kind = CountingNewEdges if self.counts_new_edges_ else Graph
        known = np.where(nodes < 0, max(nodes.max(), 0), nodes)
        selected = view(parts_of(self.graph), known.ravel(), kind)
        vectors = np.require(dense(self.embedding_.transform(selected)), np.float32, ["C", "W"])
        vectors = vectors.reshape(*nodes.shape, -1)
        rows, columns = np.nonzero(nodes < 0)
        vectors[rows, columns] = self.means_[columns] if self.handle_unknown == "mean" else np.nan
        return vectors.reshape(len(nodes), -1)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, such as ``payer_dane0``."""
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = range(self.means_.shape[1])
        with suppress(AttributeError):  # not every transformer names its columns
            names = self.embedding_.get_feature_names_out()
        return np.array([f"{column}_{name}" for column in columns for name in names], object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_estimator("NodeEncoder", state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        is_graph = isinstance(self.graph, Graph)
        tags.input_tags.positive_only = is_graph and self.graph[:1].node_ids.tolist() == [0]
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _no_known_id(self, columns: pd.DataFrame) -> ValueError:
        has_negatives = (columns.select_dtypes("number") < 0).any(axis=None)
        return ValueError(
            f"No id in the column {' or '.join(map(repr, columns))} is in the graph. It starts "
            f"with {columns.iloc[:3, 0].tolist()}, and the graph's ids with "
            f"{self.graph[:3].node_ids.tolist()}."
            + " Negative values in data are seldom ids."
            * bool(has_negatives)
        )

    def _column_types(self, columns: pd.Index) -> list[str | None]:
        given = self.node_type
        if given is None or isinstance(given, str):
            types = [given] * len(columns)
        else:
            types = (
                [given.get(name, name) for name in columns] if isinstance(given, Mapping) else given
            )
        known = [] if self.graph.node_types is None else np.unique(self.graph.node_types).tolist()
        if given is not None and (len(types) != len(columns) or not set(types) <= set(known)):
            raise ValueError(
                f"node_type must give one of the graph's types, {known}, for each of the columns "
                f"{columns.tolist()}. Got {given!r}."
            )
        return list(types)

    def _locate(self, table: pd.DataFrame, types: list[str | None]) -> np.ndarray:
        """Return the position in the graph of each cell's node, or -1."""
        context = parts_of(self.graph)
        nodes = np.empty(table.shape, np.intp)
        for position, ((name, cells), kind) in enumerate(zip(table.items(), types, strict=True)):
            codes, ids = pd.factorize(cells)
            if context.has_typed_ids and kind is not None:
                ids = typed_ids([kind] * len(ids), ids)
            elif context.has_typed_ids and len(ids) and not isinstance(ids[0], tuple):
                raise ValueError(
                    f"The graph's ids are pairs such as {self.graph[:1].node_ids[0]!r}. Say "
                    f"which type the column {name!r} holds, with node_type=."
                )
            found = context.lookup.locate(ids, f"the graph (from the column {name!r})")
            nodes[:, position] = np.append(found, -1)[codes]
            if self.handle_unknown == "error" and (nodes[:, position] < 0).any():
                unknown = plain(cells.iloc[nodes[:, position].argmin()])
                raise ValueError(f"The id {unknown!r} in the column {name!r} is not in the graph.")
        return nodes


def _as_table(X: Any, least_rows: int) -> pd.DataFrame:
    """Return each column in its own type: a common one could round long ids."""
    if is_table(X):
        table = as_frame(X)
        check_array(np.empty(table.shape, bool), ensure_min_samples=least_rows)
        return table
    dtype = None if hasattr(X, "dtype") or hasattr(X, "__array__") or sp.issparse(X) else object
    return pd.DataFrame(
        check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=least_rows)
    )
