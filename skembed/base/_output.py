"""Row and column names of transformed output."""

import functools
from typing import Any, TypeVar

import pandas as pd

from skembed.graph import Schema, as_graph

Transformer = TypeVar("Transformer")


def indexed_by_node(cls: type[Transformer]) -> type[Transformer]:
    """Make ``transform`` index a pandas result by node id.

    This decorates the class, since it must run after the wrapper that scikit-learn
    puts around ``transform`` when the class is created.
    """
    wrapped = cls.transform  # type: ignore[attr-defined]

    @functools.wraps(wrapped)
    def transform(self: Any, X: Any) -> Any:
        graph = as_graph(X)
        result = wrapped(self, graph)
        if isinstance(result, pd.DataFrame):
            result.index = graph.node_ids
        return result

    cls.transform = transform  # type: ignore[attr-defined]
    return cls


def check_input_features(schema: Schema, input_features: Any) -> None:
    """Require that names given to ``get_feature_names_out`` fit the fitted columns."""
    if input_features is not None and len(input_features) != schema.n_columns:
        raise ValueError(
            f"input_features should have length equal to the number of attribute columns "
            f"({schema.n_columns}), got {len(input_features)}."
        )
