"""The graph container, its validation and its conversions."""

from skembed.graph._context import Context, Schema
from skembed.graph._edges import (
    edge_matrix,
    entry_rows,
    keep_entries,
    links,
    row_sums,
    with_values,
)
from skembed.graph._graph import Graph, as_graph, context_of, view
from skembed.graph._growth import find_pairs
from skembed.graph._validation import as_csr, find_ids, plain, select_rows

__all__ = [
    "Context",
    "Graph",
    "Schema",
    "as_csr",
    "as_graph",
    "context_of",
    "edge_matrix",
    "entry_rows",
    "find_ids",
    "find_pairs",
    "keep_entries",
    "links",
    "plain",
    "row_sums",
    "select_rows",
    "view",
    "with_values",
]
