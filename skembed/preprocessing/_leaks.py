"""Notice training rows whose target is written on their own edges."""

from collections.abc import Iterator
from itertools import permutations, product
from typing import Any

import numpy as np
import pandas as pd

from skembed.graph import ColumnGroup, Context, as_dense, as_sparse, read_column

# In a leak, this share of the rows or more are edges. They match those ten times as well as
# other rows would, which would leave at least so many unmatched.
_LEAST_SHARE, _TIMES_BETTER, _LEAST_UNMATCHED = 0.25, 10, 8


def refuse_own_outcomes(graph: Context, nodes: np.ndarray, names: list[Any], y: Any) -> None:
    """Raise if the rows are edges of the graph, and ``y`` is an attribute of those edges.

    ``nodes`` has the position of each row's node, or -1, for each of the named id columns.
    """
    outcomes = np.asarray(y)
    if outcomes.ndim not in (1, 2) or len(outcomes) != len(nodes):
        return
    targets = [cells for _, cells in pd.DataFrame(outcomes).items()]
    # Two id columns may be an edge's ends in either order, and one may be either end.
    ways = [(list(pair), [0, 1]) for pair in permutations(range(len(names)), 2)]
    ways += [([column], [end]) for column in range(len(names)) for end in (0, 1)]
    for (group, ends, of_edges), target in product(_edge_columns(graph), targets):
        try:
            of_rows = _as_numbers(*read_column(target, group), group)
        except ValueError:
            continue  # a target of another kind is not this column
        for columns, sides in ways if np.isin(of_rows, of_edges).mean() >= _LEAST_SHARE else ():
            if _are_edges(nodes[:, columns], of_rows, ends[:, sides], of_edges):
                raise ValueError(
                    f"By their ids in {[names[at] for at in columns]}, the training rows are edges "
                    f"of the graph, and the target is those edges' {group.name!r}. So each row "
                    "would read its own outcome. Build the graph from earlier rows, as "
                    f"graph.before(time) does, or without {group.name!r}."
                )


def _edge_columns(graph: Context) -> Iterator[tuple[ColumnGroup, np.ndarray, np.ndarray]]:
    """Yield each column that could be a target, with the edges' ends and values."""
    events, weight = graph.events, graph.roles.weight
    if events is not None:
        for group, positions in graph.schema.edge_columns:
            if group.kind in ("number", "flag", "category"):
                yield group, events.ends, _as_numbers(events.attributes[:, positions], group, group)
        if weight is not None:
            yield ColumnGroup(weight, "number"), events.ends, events.weights
    elif weight is not None:
        edges = [layer.tocoo() for layer in graph.named_layers().values()]
        ends = np.vstack([np.column_stack([layer.row, layer.col]) for layer in edges])
        yield ColumnGroup(weight, "number"), ends, np.concatenate([layer.data for layer in edges])


def _as_numbers(block: Any, group: ColumnGroup, known: ColumnGroup) -> np.ndarray:
    """Return a group's values or, of categories, their numbers among the ``known`` ones."""
    if group.kind == "category":
        return as_sparse(block) @ (known.locate(group.values) + 1.0)
    return np.nan_to_num(as_dense(block)[:, 0].astype(np.float32))


def _are_edges(
    rows: np.ndarray, of_rows: np.ndarray, ends: np.ndarray, of_edges: np.ndarray
) -> bool:
    """Return whether rows and edges pair off, by their nodes and value, too well for chance.

    Later rows may well repeat earlier edges and their outcomes. But they would match no better
    than a resample of the rows does, and an unrelated value no better than a shuffled one.
    """
    n_rows, rng = len(rows), np.random.default_rng(0)
    places = np.vstack([rows, ends]).astype(np.int64) + 1
    keys = pd.factorize(places @ (places.max() + 1) ** np.arange(places.shape[1]))[0]
    is_edge = np.isin(keys[:n_rows], keys[n_rows:])
    if is_edge.mean() < _LEAST_SHARE:
        return False
    values, distinct = pd.factorize(np.concatenate([of_rows, of_edges]))
    supply = pd.Series(keys[n_rows:] * len(distinct) + values[n_rows:]).value_counts(sort=False)
    keys, values = keys[:n_rows][is_edge] * len(distinct), values[:n_rows][is_edge]

    def n_unmatched(wanted: np.ndarray) -> int:
        demand = pd.Series(wanted).value_counts(sort=False)
        return int((demand - supply.reindex(demand.index, fill_value=0)).clip(lower=0).sum())

    found = n_unmatched(keys + values)
    if found == 0 and len(keys) == n_rows == len(ends) and len(distinct) > 1:
        return True  # they are the very same rows
    by_chance = min(
        n_unmatched(keys + rng.permutation(values)),
        n_unmatched(rng.choice(keys + values, len(keys))),
    )
    return by_chance >= max(_TIMES_BETTER * found, _LEAST_UNMATCHED)
