"""Named statistics of each node's surroundings."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed._engine import steps
from skembed._engine.estimator import BaseEmbedding
from skembed._engine.parameters import Caching, parameter, with_parameters
from skembed._engine.recipe import Output, Recipe
from skembed._engine.step import Fitting, Step, fitted
from skembed._engine.steps.edges import Source
from skembed._results import distinct
from skembed._utils.rules import integer
from skembed.graph import (
    Context,
    Graph,
    as_sparse,
    column_names,
    edge_ages,
    edge_summaries,
    edge_summary_groups,
    entry_rows,
    group_statistics,
    is_of_types,
    links,
    node_feature_groups,
    node_features,
    row_sums,
    with_values,
)
from skembed.preprocessing._topology import clustering, core_numbers, pagerank

MOST_CHANNELS = 12
_BRIEF_COLUMNS = 6
_STATISTICS = ("mean", "std", "min", "max")
_EDGE_STATISTICS = dict.fromkeys(("all", "out", "in"), (*_STATISTICS, "sum"))
# With what stands for a node without edges, to which 0 would give a very recent one.
_AGES = {"first_edge_age": -1.0, "last_edge_age": -1.0}

Named = Iterator[tuple[str, np.ndarray]]


class NamedColumns(Step):
    """Columns from ``columns``. A NaN becomes the column's fill, which is mostly 0."""

    names_: list[str] = fitted()
    fills_: np.ndarray = fitted()

    def columns(self, graph: Source, *tables: Any) -> Named:
        raise NotImplementedError

    def fit(self, fitting: Fitting, graph: Source, *tables: Any) -> Tensor:
        return self._fit_to(graph, self.columns(graph, *tables))

    def can_serve(self, graph: Source) -> bool:
        return False  # one more edge moves every node's PageRank

    def apply(self, graph: Source, *tables: Any) -> Tensor:
        table = self._table(graph, self.columns(graph, *tables))[1]
        return graph.on_device(np.where(np.isnan(table), self.fills_, table))

    def _fit_to(self, graph: Source, columns: Named, fills: Mapping[str, float] = {}) -> Tensor:
        self.names_, table = self._table(graph, columns)
        self.fills_ = np.array([fills.get(name, 0) for name in self.names_], np.float32)
        return graph.on_device(np.where(np.isnan(table), self.fills_, table))

    def _table(self, graph: Source, columns: Named) -> tuple[list[str], np.ndarray]:
        largest = np.finfo(np.float32).max
        pairs = [(n, c.clip(-largest, largest).astype(np.float32)) for n, c in columns]
        table = np.array([column for _, column in pairs], np.float32)
        return [name for name, _ in pairs], table.reshape(-1, graph.context.n_nodes).T


class Topology(NamedColumns):
    """Degrees in each channel, and the node's standing in the whole graph."""

    channel_names: tuple[str, ...]
    is_weighted: tuple[bool, ...]

    strengths_: dict[Hashable, float] = fitted()

    version = 2

    def fit(self, fitting: Fitting, graph: Source, *tables: Any) -> Tensor:
        self.strengths_ = graph.context.layer_strengths()
        return super().fit(fitting, graph, *tables)

    def columns(self, graph: Source, combined: sp.csr_array, channels: list[sp.csr_array]) -> Named:
        for name, is_weighted, edges in zip(
            self.channel_names, self.is_weighted, channels, strict=True
        ):
            yield f"degree{name}", np.diff(edges.indptr).astype(float)
            if is_weighted:
                yield f"weight{name}", row_sums(edges)
        ranks, triangles, cores = self._standing(graph, combined)
        yield "pagerank", ranks
        yield "clustering", triangles
        yield "core_number", cores.astype(float)
        degrees = np.diff(combined.indptr).astype(float)
        around = dict(_around("neighbor_degree", degrees, combined, _STATISTICS))
        yield from around.items()
        # Trees cannot divide.
        yield "degree_over_neighbors", degrees / np.maximum(around["neighbor_degree_mean"], 1)
        yield "pagerank_per_edge", ranks / np.maximum(degrees, 1)
        yield "core_number_per_edge", cores / np.maximum(degrees, 1)
        combined = _unweighted(combined)
        near = _mean(np.log1p(degrees), combined)
        yield "neighbor_log_degree_mean", near
        yield "neighbor_log_degree_two_hop_mean", _mean(near, combined)

    def _standing(self, graph: Source, combined: sp.csr_array) -> tuple[np.ndarray, ...]:
        """Return each node's PageRank, clustering coefficient and core number."""
        arrows = links(graph.context.combined(strengths=self.strengths_), directed=True)
        return pagerank(arrows), clustering(combined), core_numbers(combined)


class AttributesAround(NamedColumns):
    """Statistics of the ``most`` fullest attribute columns over each node's neighbours.

    The next fullest have only their value and mean: more would drown those for a tree.
    """

    most: int
    channel_names: tuple[str, ...]

    chosen_: np.ndarray = fitted()
    detailed_: np.ndarray = fitted()
    is_flag_: np.ndarray = fitted()

    version = 2
    reads_attributes = True

    def fit(self, fitting: Fitting, graph: Source, *tables: Any) -> Tensor:
        attributes = as_sparse(node_features(graph.context))
        self.chosen_ = _fullest(attributes, _BRIEF_COLUMNS * self.most)
        self.detailed_ = _fullest(attributes, self.most)
        chosen = attributes[:, self.chosen_]
        is_other = (chosen.data != 1) & ~np.isnan(chosen.data)
        self.is_flag_ = np.bincount(chosen.indices[is_other], minlength=len(self.chosen_)) == 0
        known = ((name, values[~np.isnan(values)]) for name, values, _ in self._own(graph.context))
        means = {name: values.mean() for name, values in known if len(values)}
        return self._fit_to(graph, self.columns(graph, *tables), means)

    def _own(self, context: Context) -> Iterator[tuple[str, np.ndarray, Any]]:
        """Yield each chosen column's name and values, and to which nodes it applies."""
        groups = node_feature_groups(context.schema)
        names = column_names(groups)
        types = {
            at: g.node_types for g in groups for at in np.intersect1d(g.positions, self.chosen_)
        }
        by_column = as_sparse(node_features(context)[:, self.chosen_]).T.tocsr()
        for row, index in enumerate(self.chosen_):
            scope = types[index]
            applies = True if scope is None else is_of_types(context, scope)
            values = by_column[row : row + 1].toarray()[0].astype(float)
            yield names[index], np.where(applies, values, np.nan), applies

    def columns(self, graph: Source, combined: sp.csr_array, channels: list[sp.csr_array]) -> Named:
        combined = _unweighted(combined)
        named = zip(self.channel_names, channels, strict=True)
        apart = {channel: _unweighted(edges) for channel, edges in named if channel}
        for position, (name, values, applies) in enumerate(self._own(graph.context)):
            means = _mean(values, combined)
            yield name, np.where(applies, values, 0)
            yield f"{name}_mean", means
            is_amount = not self.is_flag_[position]  # of a flag, the mean says all
            if is_amount:
                yield f"{name}_above_mean", values - means  # trees cannot subtract
            if self.chosen_[position] not in self.detailed_:
                continue
            if is_amount:
                yield from _around(name, values, combined, ("std", "min", "max"))
            yield f"{name}_two_hop_mean", _mean(means, combined)
            for channel, edges in apart.items():
                yield f"{name}{channel}_mean", _mean(values, edges)


class EdgesAround(NamedColumns):
    """Statistics of the attributes and times of each node's edges."""

    most: int

    chosen_: np.ndarray = fitted()
    has_times_: bool = fitted()

    version = 2
    reads_attributes = True

    def fit(self, fitting: Fitting, graph: Source) -> Tensor:
        events = graph.context.events
        summaries = edge_summaries(graph.context, _EDGE_STATISTICS, graph.new)
        self.chosen_ = _fullest(summaries, len(_EDGE_STATISTICS) * 5 * self.most)
        self.has_times_ = events is not None and events.times is not None
        return self._fit_to(graph, self._named(graph, summaries), _AGES)

    def columns(self, graph: Source) -> Named:
        return self._named(graph, edge_summaries(graph.context, _EDGE_STATISTICS, graph.new))

    def _named(self, graph: Source, summaries: sp.csr_array) -> Named:
        names = column_names(
            edge_summary_groups(graph.context.schema.edge_columns, _EDGE_STATISTICS)
        )
        for index, values in zip(self.chosen_, summaries[:, self.chosen_].toarray().T, strict=True):
            yield f"edge_{names[index]}", values
        if self.has_times_:
            yield from zip(_AGES, edge_ages(graph.context, graph.new), strict=True)


def _fullest(matrix: sp.csr_array, most: int) -> np.ndarray:
    filled = np.bincount(matrix.indices[~np.isnan(matrix.data)], minlength=matrix.shape[1])
    return np.sort(np.argsort(-filled, kind="stable")[:most])


def _around(name: str, values: np.ndarray, edges: sp.csr_array, wanted: tuple[str, ...]) -> Named:
    found = dict(group_statistics(entry_rows(edges), values[edges.indices], len(values)))
    return ((f"{name}_{statistic}", found[statistic]) for statistic in wanted)


def _unweighted(edges: sp.csr_array) -> sp.csr_array:
    return with_values(edges, np.ones(edges.nnz))


def _mean(values: np.ndarray, unweighted: sp.csr_array) -> np.ndarray:
    """Return the mean of the neighbours' known values, or NaN."""
    is_known = ~np.isnan(values)
    sums = unweighted @ np.where(is_known, values, 0)
    counts = np.diff(unweighted.indptr) if is_known.all() else unweighted @ is_known
    return sums / np.where(counts > 0, counts, np.nan)


@with_parameters
class NeighborFeatures(Caching, BaseEmbedding):
    """Named statistics of each node's surroundings, in their own units, for trees and for people.

    The columns are degrees and total weights by layer and direction; PageRank, clustering
    and core number; each attribute with its mean over the neighbours and, unless it is 0 or 1,
    its spread and extremes; the same of the edge attributes, by layer; and the ages of a node's
    first and last edge. Each neighbour counts once.

    A value that does not apply is 0, such as a user's price, or the mean refund of someone
    who had none. A node without edges has the ages -1. Only a blank cell of a node's own
    becomes its column's mean.

    In a later graph every edge counts, also those of new nodes. That takes one pass over
    the graph, after which its rows are looked up.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_features)
        A row for each node of the fitted graph, in the order of ``node_ids_``.

    Examples
    --------
    >>> from skembed import Graph
    >>> from skembed.preprocessing import NeighborFeatures
    >>> features = NeighborFeatures().set_output(transform="pandas")
    >>> graph = Graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]], [[10], [20], [40]])
    >>> features.fit_transform(graph).loc[0, ["degree", "x0_mean", "x0_max"]].tolist()
    [2.0, 30.0, 40.0]
    """

    max_columns: int = parameter(
        12,
        integer(0),
        "So many attribute columns, those most often filled, are described in full. Up to five "
        "times as many more have only their own value and the neighbours' mean.",
        main=True,
    )

    def _recipe(self, recipe: Recipe) -> Output:
        channels = recipe.add(
            "channels", steps.Channels(most=MOST_CHANNELS), recipe.graph, recipe.links
        )
        names, tables = channels.step.names(recipe.context), (recipe.graph, recipe.links, channels)
        is_weighted = tuple(bool((edges.data != 1).any()) for edges in channels.value)
        parts = (
            recipe.add("topology", Topology(channel_names=names, is_weighted=is_weighted), *tables),
            recipe.add(
                "attributes", AttributesAround(most=self.max_columns, channel_names=names), *tables
            ),
            recipe.add("edges", EdgesAround(most=self.max_columns), recipe.graph),
        )
        return recipe.add("output", steps.Join(weights=(1,) * len(parts)), *parts, consume=True)

    def _transform(self, X: Graph) -> np.ndarray:
        if self.steps_["topology"].version < Topology.version:  # fitted to ignore new nodes
            return super()._transform(X)
        return self._transform_both_ways(X)

    def _column_names(self) -> list[str]:
        parts = (step for step in self.steps_.values() if isinstance(step, NamedColumns))
        return distinct(name for step in parts for name in step.names_)

    def _sizes(self, context: Context) -> dict[str, float]:
        n_columns = min(2 * self.max_columns, context.schema.n_columns)
        return {"max_columns": 3.0 * context.n_nodes * (20 + n_columns * (6 + len(context.layers)))}
