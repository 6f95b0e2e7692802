"""The graph container, its validation and its conversions."""

from skembed.graph._context import Context, Schema
from skembed.graph._edges import (
    edge_matrix,
    entry_rows,
    in_safe_range_,
    keep_entries,
    links,
    row_sums,
    with_values,
)
from skembed.graph._graph import Graph, as_graph, context_of, view
from skembed.graph._growth import find_pairs
from skembed.graph._metapaths import METAPATH, number_types, parse_metapath, type_numbers
from skembed.graph._tables import column, parts_from_tables
from skembed.graph._validation import as_csr, find_ids, plain, select_rows

__all__ = [
    "METAPATH",
    "Context",
    "Graph",
    "Schema",
    "as_csr",
    "as_graph",
    "column",
    "context_of",
    "edge_matrix",
    "entry_rows",
    "find_ids",
    "find_pairs",
    "in_safe_range_",
    "keep_entries",
    "links",
    "number_types",
    "parse_metapath",
    "parts_from_tables",
    "plain",
    "row_sums",
    "select_rows",
    "type_numbers",
    "view",
    "with_values",
]
