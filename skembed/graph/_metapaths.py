"""Meta-paths: sequences of node types."""

from collections.abc import Sequence

import numpy as np

from skembed._utils.rules import TEXT, list_of
from skembed.graph._context import Context

METAPATH = TEXT | list_of(TEXT)


def number_types(context: Context) -> tuple[list[str], np.ndarray]:
    """Return the names of the node types, and the number of each node's type."""
    if context.node_types is None:
        raise ValueError("Meta-paths need a graph with node_types.")
    names, numbers = np.unique(context.node_types, return_inverse=True)
    return names.tolist(), numbers


def type_numbers(wanted: Sequence[str], names: list[str]) -> np.ndarray:
    """Return the numbers of the wanted node types."""
    for name in wanted:
        if name not in names:
            raise ValueError(f"The graph has no node type {name!r}. Its types are {names}.")
    return np.array([names.index(name) for name in wanted], int)


def parse_metapath(path: str | Sequence[str], names: list[str]) -> np.ndarray:
    """Return the type numbers along ``"paper-author-paper"``, or along a list of types."""
    steps = type_numbers(path.split("-") if isinstance(path, str) else path, names)
    if len(steps) < 2 or steps[0] != steps[-1]:
        raise ValueError(f"The meta-path {path!r} must lead from a node type back to it.")
    return steps
