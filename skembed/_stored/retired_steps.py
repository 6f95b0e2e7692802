"""Steps that no recipe adds any more, but that stored models still apply."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from skembed._engine.steps.edges import Source
from skembed._engine.steps.ranges import Unscaled
from skembed._engine.steps.scale import Scale, ScaledRows
from skembed.graph import Columns, Context, entry_rows, keep_entries, links, row_sums
from skembed.preprocessing._features import AttributesAround, EdgesAround, Named, Topology
from skembed.preprocessing._topology import clustering, core_numbers, flow


def _pooled(context: Context) -> Context:
    """Return the graph as if every column applied to all node types and layers."""

    def without_scopes(columns: Any) -> Columns:
        groups = (replace(group, applies_to=None) for group in columns.groups)
        return replace(columns, groups=tuple(groups))

    schema = context.schema
    columns = schema.columns and without_scopes(schema.columns)
    schema = replace(schema, columns=columns, edge_columns=without_scopes(schema.edge_columns))
    return replace(context, schema=schema)


class PooledScale(Scale):
    """`Scale` before release 0.4, like the next three: node types and layers were not apart."""

    kind, version = "Scale", 1

    def apply(self, graph: Source) -> ScaledRows:
        return super().apply(replace(graph, context=_pooled(graph.context)))


class PooledUnscaled(PooledScale, Unscaled):
    kind, version = "Unscaled", 1


class PooledAttributesAround(AttributesAround):
    kind, version = "AttributesAround", 1

    def _own(self, context: Context) -> Iterator[tuple[str, np.ndarray, Any]]:
        return super()._own(_pooled(context))


class PooledEdgesAround(EdgesAround):
    kind, version = "EdgesAround", 1

    def columns(self, graph: Source) -> Named:
        return super().columns(replace(graph, context=_pooled(graph.context)))


class OneWayTopology(Topology):
    """`Topology` before release 0.4, in which a new node changed no fitted node's row."""

    kind, version = "Topology", 1

    def _standing(self, graph: Source, combined: sp.csr_array) -> tuple[np.ndarray, ...]:
        is_new = np.zeros(graph.context.n_nodes, bool) if graph.new is None else graph.new
        arrows = graph.context.combined(strengths=self.strengths_)
        incoming, outgoing = (
            links(m, directed=True, is_new=is_new) for m in (arrows.T.tocsr(), arrows)
        )
        # No fitted node has an edge from a new one, so new nodes receive and take nothing away.
        ranks = flow(incoming, row_sums(outgoing), np.ones(len(is_new)))
        ranks /= ranks[is_new == is_new.all()].sum()

        degrees, is_from_new = np.diff(combined.indptr), is_new[entry_rows(combined)]
        cores = core_numbers(keep_entries(combined, ~is_from_new))
        # A new node has the largest k for which it has k neighbours of at least k.
        readers = keep_entries(combined, is_from_new).T.tocsr()
        cores = core_numbers(readers, np.where(is_new, degrees, cores))
        return ranks, clustering(combined, np.lexsort([degrees, ~is_new])), cores
