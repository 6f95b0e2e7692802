"""The graph container, its schema, and the readers that build and grow it."""

from skembed.graph._attributes import (
    Attributes,
    as_attributes,
    as_dense,
    as_sparse,
    check_attributes,
    indicators,
    n_filled,
    side_by_side,
)
from skembed.graph._cells import ASK, MISSING_WORDS, decimal_mark
from skembed.graph._columns import COUNTED, WIDE_KINDS, Column, ColumnGroup, Columns, Parsing
from skembed.graph._context import Context
from skembed.graph._conversions import NODE_ID, SOURCE, TARGET, is_networkx, networkx_tables
from skembed.graph._edges import (
    edge_matrix,
    entry_rows,
    keep_entries,
    links,
    row_blocks,
    row_sums,
    with_values,
)
from skembed.graph._encoded import EncodedTable
from skembed.graph._events import Events
from skembed.graph._features import (
    FeatureGroup,
    apart_by_type,
    column_names,
    is_of_types,
    node_feature_groups,
    node_features,
)
from skembed.graph._frames import as_frame, column, concatenated, is_table
from skembed.graph._graph import CountingNewEdges, Graph, as_graph, context_of, parts_of, view
from skembed.graph._grown import Grown, Piece
from skembed.graph._growth import find_pairs
from skembed.graph._ids import are_positions, as_index, ids_from_text, locate_ids, typed_ids
from skembed.graph._joining import as_indicators, join_by_id
from skembed.graph._labels import labels_in_order, require_labels_in_order
from skembed.graph._metapaths import METAPATH, number_types, parse_metapath, type_numbers
from skembed.graph._reader import read_column
from skembed.graph._schema import Roles, Schema
from skembed.graph._summaries import (
    Statistics,
    edge_ages,
    edge_summaries,
    edge_summary_groups,
    group_statistics,
)
from skembed.graph._tables import context_from_tables
from skembed.graph._validation import as_csr, plain, select_rows

__all__ = [
    "ASK",
    "COUNTED",
    "METAPATH",
    "MISSING_WORDS",
    "NODE_ID",
    "SOURCE",
    "TARGET",
    "WIDE_KINDS",
    "Attributes",
    "Column",
    "ColumnGroup",
    "Columns",
    "Context",
    "CountingNewEdges",
    "EncodedTable",
    "Events",
    "FeatureGroup",
    "Graph",
    "Grown",
    "Parsing",
    "Piece",
    "Roles",
    "Schema",
    "Statistics",
    "apart_by_type",
    "are_positions",
    "as_attributes",
    "as_csr",
    "as_dense",
    "as_frame",
    "as_graph",
    "as_index",
    "as_indicators",
    "as_sparse",
    "check_attributes",
    "column",
    "column_names",
    "concatenated",
    "context_from_tables",
    "context_of",
    "decimal_mark",
    "edge_ages",
    "edge_matrix",
    "edge_summaries",
    "edge_summary_groups",
    "entry_rows",
    "find_pairs",
    "group_statistics",
    "ids_from_text",
    "indicators",
    "is_networkx",
    "is_of_types",
    "is_table",
    "join_by_id",
    "keep_entries",
    "labels_in_order",
    "links",
    "locate_ids",
    "n_filled",
    "networkx_tables",
    "node_feature_groups",
    "node_features",
    "number_types",
    "parse_metapath",
    "parts_of",
    "plain",
    "read_column",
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
