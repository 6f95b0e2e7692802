"""From a graph to its attribute rows."""

from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skembed._results import check_input_features, indexed_by
from skembed._utils.rules import AUTO, BOOLEAN, check_parameters
from skembed.graph import as_graph, context_of, n_filled, require_labels_in_order, view


@indexed_by(as_graph)
class NodeAttributes(TransformerMixin, BaseEstimator):
    """Return the attribute rows of the selected nodes, ignoring the edges.

    Use it for an attributes-only baseline, or beside an embedding in a ``FeatureUnion``.
    Missing values stay NaN.

    Parameters
    ----------
    sparse_output : bool or "auto", default="auto"
        With "auto" the output is sparse if it has over 100 columns, mostly zero,
        unless scikit-learn's global ``transform_output`` asks for a table.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.preprocessing import NodeAttributes
    >>> NodeAttributes().fit_transform(Graph(attributes=[[1, 2], [3, 4]])[[1]])
    array([[3., 4.]], dtype=float32)
    """

    def __init__(self, *, sparse_output: bool | str = "auto") -> None:
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record the graph's columns."""
        check_parameters(self, {"sparse_output": BOOLEAN | AUTO})
        graph = as_graph(X)
        require_labels_in_order(graph, y)
        context = context_of(graph)
        n_nodes, n_columns = context.attributes.shape
        if not n_columns:
            raise ValueError("The graph has no attributes.")
        is_sparse = n_columns > 100 and n_filled(context.attributes) < n_nodes * n_columns / 2
        self.sparse_output_ = is_sparse if self.sparse_output == "auto" else self.sparse_output
        self.schema_, self.n_features_in_ = context.schema, n_columns
        self.attribute_names_ = graph.attribute_names or [f"x{i}" for i in range(n_columns)]
        return self

    def transform(self, X: Any) -> Any:
        """Return the selected rows, in the fitted columns."""
        check_is_fitted(self)
        rows = view(context_of(X).in_columns_of(self.schema_), X.indices).attributes
        needs_frame = self.sparse_output == "auto" and get_config()["transform_output"] != "default"
        return rows if self.sparse_output_ and not needs_frame else rows.toarray()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the attributes' names."""
        check_is_fitted(self)
        check_input_features(self.schema_, input_features)
        return np.array(self.attribute_names_ if input_features is None else input_features, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
