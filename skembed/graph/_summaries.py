"""Statistics of the edge attributes around each node."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from skembed.graph._columns import COUNTED, ColumnGroup, Columns
from skembed.graph._context import Context
from skembed.graph._features import FeatureGroup
from skembed.graph._validation import as_csr

_LARGEST = np.finfo(np.float32).max
# A column's further layers are summarised together.
_MOST_LAYERS = 12

#: For the edges "all", "out" or "in", some of "mean", "std", "min", "max" and "sum".
Statistics = Mapping[str, Sequence[str]]


def edge_summaries(
    context: Context, statistics: Statistics, is_new: np.ndarray | None = None
) -> sp.csr_array:
    """Return a row for each node, with the statistics of each edge attribute in each layer.

    A category gets its mean alone, which is its share. Without a value a statistic
    is NaN. An old node does not see its edges to nodes that are ``is_new``.
    """
    events, columns = context.events, context.schema.edge_columns
    blocks = [sp.csr_array((context.n_nodes, 0))]
    if events is None or not columns.width:
        return blocks[0]
    by_column = events.attributes.tocsc()
    for way, wanted in statistics.items():
        every_node, every_row = _ends(events.ends, way, is_new)
        is_counted = np.ones(len(every_row), bool)
        if way == "all" and (undirected := context.schema.undirected_layers):
            # Such an edge has a row for each direction, and must count once.
            is_paired = events.in_layers(undirected)[every_row]
            is_counted = ~is_paired | (every_node == events.ends[every_row, 0])
        for group, positions, _, layers in _by_layer(columns):
            is_seen = is_counted & (layers is None or events.in_layers(layers)[every_row])
            nodes, rows = every_node[is_seen], every_row[is_seen]
            if group.kind in COUNTED:
                shares = 1 / np.bincount(nodes)[nodes]
                means = sp.csr_array((shares, (nodes, rows)), (context.n_nodes, len(events.ends)))
                blocks.append(means @ by_column[:, positions])
                continue
            for position in positions:
                values = by_column[:, [position]].toarray()[rows, 0]
                found = dict(group_statistics(nodes, values, context.n_nodes))
                blocks.append(sp.csr_array(np.column_stack([found[name] for name in wanted])))
    return as_csr(sp.hstack(blocks), "edge summaries")


def edge_summary_groups(
    columns: Columns, statistics: Statistics, start: int = 0
) -> list[FeatureGroup]:
    """Describe the columns of `edge_summaries`, such as ``amount_in_mean``, from ``start`` on."""
    groups = []
    for way, wanted in statistics.items():
        for group, _, layer, _ in _by_layer(columns):
            kinds = ["mean"] if group.kind in COUNTED else wanted
            names = [f"{name}{layer}_{way}_{k}" for name in Columns((group,)).names for k in kinds]
            positions = np.arange(start, start := start + len(names))
            groups.append(FeatureGroup(f"{group.name}{layer}_{way}", group.kind, names, positions))
    return groups


def _by_layer(
    columns: Columns,
) -> Iterator[tuple[ColumnGroup, np.ndarray, str, tuple[Hashable, ...] | None]]:
    """Yield each group once for each of its layers, with a suffix for its name and that layer."""
    for group, positions in sorted(columns, key=lambda placed: placed[0].kind in COUNTED):
        layers = group.applies_to
        if layers is None or len(layers) < 2:
            yield group, positions, "", layers
            continue
        for layer in layers[:_MOST_LAYERS]:
            yield group, positions, f"_{layer}", (layer,)
        if len(layers) > _MOST_LAYERS:
            yield group, positions, "_other", layers[_MOST_LAYERS:]


def edge_ages(context: Context, is_new: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return how long before the graph's last edge each node had its first and its last.

    Dates give seconds. Edges of nodes that are ``is_new`` do not move the clock.
    """
    events = context.events
    if events is None or events.times is None:
        raise ValueError("The fitted graph had times, and this one has none. Build it with time=.")
    is_old = np.ones(len(events.ends), bool) if is_new is None else ~is_new[events.ends].any(axis=1)
    times = events.times[is_old] if is_old.any() else events.times
    clock = times.max(keepdims=True) if len(times) else times
    ages = replace(events, times=np.append(events.times, clock)).ages(slice(-1, None))
    nodes, rows = _ends(events.ends, "all", is_new)
    found = dict(group_statistics(nodes, ages[rows].clip(0), context.n_nodes))
    return found["max"], found["min"]


def _ends(ends: np.ndarray, way: str, is_new: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each node once for each of its rows, and those rows."""
    sides = {"out": [0], "in": [1], "all": [0, 1]}[way]
    nodes, others = ends.T[sides].ravel(), ends.T[::-1][sides].ravel()
    rows = np.tile(np.arange(len(ends)), len(sides))
    is_seen = slice(None) if is_new is None else is_new[nodes] | ~is_new[others]
    return nodes[is_seen], rows[is_seen]


def group_statistics(
    groups: np.ndarray, values: np.ndarray, n_groups: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the sum, mean, spread and extremes of each group's values that are not NaN."""
    is_known = ~np.isnan(values)
    groups, values = groups[is_known], values[is_known].astype(float)
    counts = np.bincount(groups, minlength=n_groups)
    counts = np.where(counts, counts, np.nan)
    sums = np.bincount(groups, values, n_groups)
    means = sums / counts
    yield "sum", sums.clip(-_LARGEST, _LARGEST)
    yield "mean", means
    yield "std", np.sqrt(np.bincount(groups, (values - means[groups]) ** 2, n_groups) / counts)
    for name, extreme in ("min", np.minimum), ("max", np.maximum):
        found = means.copy()
        extreme.at(found, groups, values)
        yield name, found
