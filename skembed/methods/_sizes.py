"""About how many floats a fit holds, by the parameter that sets the number."""

from itertools import pairwise
from typing import Any

from skembed.graph import Context


def attribute_sizes(method: Any, context: Context) -> dict[str, float]:
    n_columns = min(context.schema.n_columns, context.attributes.nnz)
    rank = min(method.rank, context.n_nodes, n_columns or method.rank)
    return {
        "n_components": 2.0 * context.n_nodes * method.n_components,
        "rank": (2.0 * context.n_nodes + 4.0 * n_columns) * rank,
    }


def network_sizes(method: Any, context: Context, per_node: float = 0) -> dict[str, float]:
    """``per_node`` is what the method holds for each node of a batch, besides its layers."""
    batch = min(method.batch_size, context.n_nodes)
    sizes = {"batch_size": batch * (50.0 * method.n_components + per_node)}
    for name, value in method.get_params(deep=False).items():
        if name.endswith("hidden_layers"):  # weights, gradients and Adam's two moments
            sizes[name] = 16.0 * sum(a * b for a, b in pairwise([method.rank, *value, method.rank]))
    return attribute_sizes(method, context) | sizes
