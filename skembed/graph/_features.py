"""The columns that estimators read: the user's, with each node type's kept apart."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from skembed.graph._attributes import Attributes, as_dense, as_sparse, from_blocks
from skembed.graph._columns import COUNTED, WIDE_KINDS, ColumnGroup, Columns
from skembed.graph._context import Context
from skembed.graph._schema import Schema


class FeatureGroup(NamedTuple):
    """The columns of a matrix that come from one of the user's."""

    name: str
    #: As in `ColumnGroup`, or "matrix" for all columns of a bare matrix.
    kind: str
    column_names: list[str]
    positions: np.ndarray
    #: The node types that have it, or None for all.
    node_types: tuple[Hashable, ...] | None = None


def node_features(context: Context) -> Attributes:
    """Return the attributes. Where two tables have a column of one name, each gets its own."""
    if not _has_namesakes(context.schema):
        return context.attributes
    assert context.schema.columns is not None
    blocks = ((group, context.attributes[:, at]) for group, at in context.schema.columns)
    return from_blocks(list(apart_by_type(blocks, context)), context.n_nodes)


def node_feature_groups(schema: Schema) -> list[FeatureGroup]:
    """Describe the columns of `node_features`."""
    columns, positions = schema.columns, np.arange(schema.n_columns)
    if columns is None:
        return [FeatureGroup("x", "matrix", [f"x{i}" for i in positions], positions)]
    if _has_namesakes(schema):
        columns = Columns(tuple(part for g in columns.groups for part in _by_type(g, schema)))
    return [
        FeatureGroup(g.name, g.kind, Columns((g,)).names, at, g.applies_to) for g, at in columns
    ]


def column_names(groups: Iterable[FeatureGroup]) -> dict[int, str]:
    """Return each column's name by its position."""
    pairs = (zip(group.positions.tolist(), group.column_names, strict=True) for group in groups)
    return {position: name for some in pairs for position, name in some}


def apart_by_type(
    blocks: Iterable[tuple[ColumnGroup, Attributes]], context: Context
) -> Iterator[Attributes]:
    """Yield each group's block, or else a copy for each type that is blank in all other rows."""
    for group, block in blocks:
        if len(_by_type(group, context.schema)) == 1:
            yield block
            continue
        for node_type in group.applies_to or ():
            is_own = is_of_types(context, (node_type,))[:, None]
            if group.kind in COUNTED or group.blank_is_no:
                yield sp.csr_array(as_sparse(block).multiply(is_own))
            else:
                yield np.where(is_own, as_dense(block), np.nan)


def is_of_types(context: Context, node_types: tuple[Hashable, ...]) -> np.ndarray:
    if context.node_types is None:
        raise ValueError(
            "The fitted graph had node types, and this one has none. Build both in the same way."
        )
    return np.isin(context.node_types, np.array(node_types, str))


def _has_namesakes(schema: Schema) -> bool:
    groups = () if schema.columns is None else schema.columns.groups
    return any(len(_by_type(group, schema)) > 1 for group in groups)


def _by_type(group: ColumnGroup, schema: Schema) -> list[ColumnGroup]:
    node_types = group.applies_to or ()
    # Two types that use the same words or vector space are the more comparable for it.
    if len(node_types) < 2 or schema.roles.end_types is None or group.kind in WIDE_KINDS:
        return [group]
    return [replace(group, name=f"{t}_{group.name}", applies_to=(t,)) for t in node_types]
