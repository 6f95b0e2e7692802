"""The graph container, its validation and its conversions."""

from skembed.graph._attributes import (
    Attributes,
    as_attributes,
    as_dense,
    as_sparse,
    check_attributes,
    n_filled,
    side_by_side,
)
from skembed.graph._cells import MISSING_WORDS, read_columns, read_numbers
from skembed.graph._columns import as_frame, column_names, encode_attributes, is_table
from skembed.graph._context import Context, Schema
from skembed.graph._conversions import is_networkx
from skembed.graph._edges import (
    edge_matrix,
    entry_rows,
    in_safe_range,
    keep_entries,
    links,
    row_blocks,
    row_sums,
    with_values,
)
from skembed.graph._events import Events
from skembed.graph._graph import (
    Graph,
    as_graph,
    context_of,
    graph_from_parts,
    labels_in_order,
    parts_of,
    require_labels_in_order,
    view,
)
from skembed.graph._grown import Grown, Piece
from skembed.graph._growth import find_pairs
from skembed.graph._ids import as_index, ids_from_text, locate_ids
from skembed.graph._joining import as_indicators, join_by_id, join_like
from skembed.graph._lists import as_words
from skembed.graph._metapaths import METAPATH, number_types, parse_metapath, type_numbers
from skembed.graph._numbering import typed_ids
from skembed.graph._numbers import decimal_mark
from skembed.graph._summaries import edge_ages, edge_summaries, group_statistics
from skembed.graph._tables import column, parts_from_tables
from skembed.graph._validation import as_csr, plain, select_rows

__all__ = [
    "METAPATH",
    "MISSING_WORDS",
    "Attributes",
    "Context",
    "Events",
    "Graph",
    "Grown",
    "Piece",
    "Schema",
    "as_attributes",
    "as_csr",
    "as_dense",
    "as_frame",
    "as_graph",
    "as_index",
    "as_indicators",
    "as_sparse",
    "as_words",
    "check_attributes",
    "column",
    "column_names",
    "context_of",
    "decimal_mark",
    "edge_ages",
    "edge_matrix",
    "edge_summaries",
    "encode_attributes",
    "entry_rows",
    "find_pairs",
    "graph_from_parts",
    "group_statistics",
    "ids_from_text",
    "in_safe_range",
    "is_networkx",
    "is_table",
    "join_by_id",
    "join_like",
    "keep_entries",
    "labels_in_order",
    "links",
    "locate_ids",
    "n_filled",
    "number_types",
    "parse_metapath",
    "parts_from_tables",
    "parts_of",
    "plain",
    "read_columns",
    "read_numbers",
    "require_labels_in_order",
    "row_blocks",
    "row_sums",
    "select_rows",
    "side_by_side",
    "type_numbers",
    "typed_ids",
    "view",
    "with_values",
]
