"""About how many floats a fit holds, by the parameter that sets the number."""

from itertools import pairwise
from typing import Any

from skembed.graph import Context


def attribute_sizes(method: Any, context: Context) -> dict[str, float]:
    n_columns = min(context.n_columns, context.attributes.size)  # of a sparse matrix, its entries
    rank = min(method.rank, context.n_nodes, n_columns or method.rank)
    return {
        "n_components": 1.0 * context.n_nodes * method.n_components,
        "rank": (context.n_nodes + 4.0 * n_columns) * rank,
    }


def network_sizes(method: Any, context: Context, per_node: float = 0) -> dict[str, float]:
    """``per_node`` is what the method holds for each node of a batch, besides its layers."""
    batch = batch_size(method, context)
    sizes = {"batch_size": batch * (50.0 * method.n_components + per_node)}
    layers = {k: v for k, v in method.get_params(deep=False).items() if k.endswith("hidden_layers")}
    for name, hidden in layers.items():
        n_inputs = method.rank
        if not method.sketch:
            is_structure = name.startswith("structure") or not context.schema.n_columns
            n_inputs = context.n_nodes if is_structure else context.schema.n_columns
            sizes["batch_size"] += 16.0 * batch * n_inputs
        widths = pairwise([n_inputs, *hidden, method.n_components])
        sizes[name] = 16.0 * sum(a * b for a, b in widths)  # with gradients and Adam's moments
    return attribute_sizes(method, context) | sizes


def batch_size(method: Any, context: Context) -> int:
    return min(method.batch_size or context.n_nodes, context.n_nodes)
