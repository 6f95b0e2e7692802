"""A matrix together with its column groups: select rows, stack tables and match columns."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skembed.graph._attributes import (
    Attributes,
    as_attributes,
    as_dense,
    as_sparse,
    filled_by_column,
    indicators,
)
from skembed.graph._cells import TRUTH, as_floats, changed_kind, numbers_or_nan, parse_dates
from skembed.graph._columns import COUNTED, ColumnGroup, Columns, Parsing, match_names
from skembed.graph._edges import with_values
from skembed.graph._frames import as_frame, is_table
from skembed.graph._reader import date_origin, nothing_matches, read_column, read_first_table
from skembed.graph._validation import as_csr

_EXACT_INTEGERS = 2**24  # in float32
_REFIT = "empty the column or fit again"

Placed = tuple[ColumnGroup, np.ndarray]


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """Attributes of nodes or edges. A bare matrix has no ``columns``."""

    matrix: Attributes
    columns: Columns | None = None

    @classmethod
    def of(
        cls, attributes: Any, text: Collection[Hashable] = (), decimal: str | None = None
    ) -> "EncodedTable":
        """Read a matrix or a table. One whose columns are just numbered counts as a matrix."""
        if not is_table(attributes):
            return cls(as_attributes(attributes))
        table = as_frame(attributes)
        matrix, columns = read_first_table(table, text, decimal)
        return cls(matrix, None if table.columns.equals(pd.RangeIndex(columns.width)) else columns)

    def __getitem__(self, rows: Any) -> "EncodedTable":
        return EncodedTable(self.matrix[rows], self.columns).without_unused()

    def without_unused(self) -> "EncodedTable":
        """Drop the categories, tags and words that no row has."""
        if self.columns is None or not any(group.values for group in self.columns.groups):
            return self
        is_used, groups, kept = filled_by_column(self.matrix) > 0, [], []
        for group, positions in self.columns:
            if group.kind in COUNTED and not is_used[positions].all():
                values = tuple(group.values[at] for at in np.flatnonzero(is_used[positions]))
                order = values if isinstance(group.parsing.order, tuple) else group.parsing.order
                group = replace(group, values=values, parsing=replace(group.parsing, order=order))
                positions = positions[is_used[positions]]
            groups.append(group)
            kept.append(positions)
        if sum(map(len, kept)) == len(is_used):
            return self
        matrix = as_attributes(self.matrix[:, np.concatenate(kept)])
        return EncodedTable(matrix, Columns(tuple(groups)))

    def with_scopes(self, codes: np.ndarray, names: Sequence[Hashable]) -> "EncodedTable":
        """Note where each column has a value, given the number of each row's type or layer."""
        if not self.columns:
            return self
        members, matrix = indicators(codes, len(names)).T, as_sparse(self.matrix)
        stored = sp.csc_array(members @ with_values(matrix, np.ones(matrix.nnz)))
        blanks = sp.csc_array(members @ with_values(matrix, 1.0 * np.isnan(matrix.data)))
        sizes, groups = np.bincount(codes, minlength=len(names)), []
        for group, positions in self.columns:
            if group.kind in COUNTED or group.blank_is_no:
                has_value = stored[:, positions].sum(axis=1) > 0
            else:
                has_value = blanks[:, positions].sum(axis=1) < sizes * group.width
            scope = tuple(name for name, has in zip(names, has_value, strict=True) if has)
            groups.append(replace(group, applies_to=scope))
        return EncodedTable(self.matrix, replace(self.columns, groups=tuple(groups)))

    def by_type(self, node_types: np.ndarray | None) -> "EncodedTable":
        """Note which node types have each column."""
        if not self.columns or node_types is None or node_types.shape != self.matrix.shape[:1]:
            return self
        types, codes = np.unique(node_types, return_inverse=True)
        return self.with_scopes(codes, types.tolist())

    def in_columns(
        self, wanted: Columns | None, n_wanted: int, present: Collection[Hashable] | None = None
    ) -> Attributes:
        """Return the matrix in other columns: by name if both have names, else by position.

        A category that is not wanted is dropped, and one that does not occur is zero. A column
        may be absent if it does not apply to the node types or layers that are ``present``.
        """
        matrix, n_given = self.matrix, self.matrix.shape[1]
        if self.columns is None or wanted is None or self.columns == wanted:
            if n_given != n_wanted:
                raise ValueError(f"Expected {n_wanted} attribute columns. Got {n_given}.")
            return matrix
        destinations, blocks = np.full(n_given, -1), []
        for (group, targets), found in _pairs(wanted, self.columns):
            if found is None and group.is_expected_in(present):
                raise ValueError(f"The attribute column {group.name!r} is missing.")
            given, sources = found or (ColumnGroup(group.name, "tags"), np.zeros(0, int))
            if given.kind == group.kind and group.kind in COUNTED:
                destinations[sources] = np.append(targets, -1)[group.locate(given.values)]
            elif replace(given, name=group.name) == group:
                destinations[sources] = targets
            else:
                block = sp.csr_array(_converted(matrix[:, sources], given, group))
                blocks.append(block @ indicators(targets, n_wanted))
        moved = as_sparse(matrix) @ indicators(destinations, n_wanted)
        return as_csr(sum(blocks, moved), "attributes")

    def check_against(self, fitted: Columns | None) -> None:
        """Refuse a table that was read on its own, and surely not as the fitted one was."""
        if self.columns is None or fitted is None or self.columns is fitted:
            return
        for (group, _), found in _pairs(fitted, self.columns):
            given = found[0] if found else group
            if given.parsing.is_decimal_assumed and group.parsing.decimal == ",":
                raise ValueError(
                    f"The column {group.name!r} had decimal commas, but this graph read its points "
                    "as decimal marks. Pass decimal=',' to read_graph, or convert it to numbers."
                )
            has_categories = (
                given.kind == group.kind == "category" and given.values and group.values
            )
            if has_categories and given is not group and (group.locate(given.values) < 0).all():
                raise nothing_matches(group, given.values[0], _REFIT)


def stack(tables: Sequence[EncodedTable]) -> EncodedTable:
    """Return tables with the same groups as one, encoded as if they had been read at once."""
    columns = tables[-1].columns  # the last knows most of how the cells are written
    if columns is not None:
        by_group = zip(*(table.columns or () for table in tables), strict=True)
        columns = Columns(tuple(_merged(placed, tables) for placed in by_group))
    width = tables[0].matrix.shape[1] if columns is None else columns.width
    blocks = [table.in_columns(columns, width) for table in tables]
    if sp.issparse(blocks[0]):
        return EncodedTable(sp.vstack(list(map(as_sparse, blocks)), format="csr"), columns)
    return EncodedTable(np.vstack(list(map(as_dense, blocks))), columns)


def _merged(placed: Sequence[Placed], tables: Sequence[EncodedTable]) -> ColumnGroup:
    groups = [group for group, _ in placed if group.kind != "empty"] or [placed[-1][0]]
    last = groups[-1]
    if last.kind in COUNTED and any(group != last for group in groups):
        orders = (group.parsing.order for group in groups if isinstance(group.parsing.order, tuple))
        parsing = replace(last.parsing, order=max(orders, key=len, default=last.parsing.order))
        values = parsing.sorted({value for group in groups for value in group.values})
        return replace(last, values=values, parsing=parsing)
    if last.kind == "date":
        pairs = zip(placed, tables, strict=True)
        seconds = [_values(table.matrix[:, at], group) for (group, at), table in pairs]
        return replace(last, origin=date_origin(np.concatenate(seconds)))
    is_mixed = last.blank_is_no and not all(group.blank_is_no for group in groups)
    return replace(last, blank_is_no=False) if is_mixed else last


def _pairs(wanted: Columns, given: Columns) -> Iterator[tuple[Placed, Placed | None]]:
    """Yield each wanted group with the given one of its name. A vector may be several columns."""

    def by_name(columns: Columns, whole: Collection[str]) -> dict[str, Placed]:
        placed: dict[str, Placed] = {}
        for group, positions in columns:
            if group.kind == "vector" and group.name.casefold() not in whole:
                parts = zip(group.components(), positions[:, None], strict=True)
                placed |= {part.name: (part, at) for part, at in parts}
            else:
                placed[group.name] = group, positions
        return placed

    own, other = ({group.name.casefold() for group in c.groups} for c in (wanted, given))
    targets, sources = by_name(wanted, other), by_name(given, own)
    names = match_names(targets, sources)
    for name, target in targets.items():
        yield target, sources[names[name]] if name in names else None


def _converted(block: Attributes, given: ColumnGroup, wanted: ColumnGroup) -> Attributes:
    """Return a group's block as another kind of group would have encoded it."""
    is_scalar = given.kind not in (*COUNTED, "vector")
    if not given.width or (is_scalar and np.isnan(_values(block, given)).all()):
        is_zero = wanted.kind in COUNTED or wanted.blank_is_no
        shape = block.shape[0], wanted.width
        return sp.csr_array(shape) if is_zero else np.full(shape, np.nan)
    if wanted.kind in COUNTED and not wanted.width:
        return sp.csr_array((block.shape[0], 0))
    if wanted.kind == "empty" and not is_scalar:  # the fit saw no value, so it has no use for one
        return np.full((block.shape[0], 1), np.nan)
    if {given.kind, wanted.kind} & {"tags", "text", "vector"}:
        remedy = "Build both graphs in the same way, with vectors of the same length."
        raise changed_kind(wanted, given.kind, remedy)
    if wanted.kind == "category":
        return indicators(_as_categories(_values(block, given), given, wanted), wanted.width)
    if given.kind == "category":
        meanings = _values(*read_column(pd.Series(given.values, name=given.name), wanted))
        values = np.where(block.sum(axis=1) > 0, as_sparse(block) @ meanings, np.nan)
    else:
        kinds = {given.kind, wanted.kind}
        if "date" in kinds and kinds & {"number", "flag"}:
            raise changed_kind(wanted, given.kind, "Convert it.")
        values = _values(block, given)
    return (np.nan_to_num(values) if wanted.blank_is_no else values - wanted.origin)[:, None]


def _values(block: Attributes, group: ColumnGroup) -> np.ndarray:
    """Return one column's numbers, flags or seconds since 1970, with NaN for every blank cell."""
    values = as_dense(block)[:, 0].astype(float)
    return np.where(values == 0, np.nan, values) if group.blank_is_no else values + group.origin


def _as_categories(values: np.ndarray, given: ColumnGroup, wanted: ColumnGroup) -> np.ndarray:
    """Return the category that each number, flag or date spells, or -1."""
    text = pd.Series(wanted.values, name=wanted.name)
    if given.kind == "date":
        dates = parse_dates(text, Parsing())
        meanings = np.full(len(text), np.nan) if dates is None else as_floats(dates[0])
    else:
        meanings = numbers_or_nan(text, ".").fillna(text.str.lower().map(TRUTH).astype(float))
    codes = pd.Series(range(len(text)), np.float32(meanings - given.origin))
    codes = codes[codes.index.notna()]
    is_inexact = given.kind == "number" and (abs(codes.index) >= _EXACT_INTEGERS).any()
    if is_inexact or codes.index.has_duplicates:
        raise changed_kind(wanted, given.kind, "Convert it with astype('category').")
    found = codes.reindex(np.float32(values - given.origin), fill_value=-1).to_numpy()
    if (found < 0).all():
        raise nothing_matches(wanted, values[~np.isnan(values)][0].item(), _REFIT)
    return found
