"""A bounded sample of attribute rows, in which rare columns show too."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from skembed._numeric.dense import Sampler
from skembed._numeric.tables import Table, collect_rows
from skembed.graph import as_sparse, entry_rows, keep_entries

_SAMPLE_ROWS = 32_768
_ROWS_PER_RARE_COLUMN = 4


class ColumnSummary(NamedTuple):
    """What each column holds. A missing value counts neither as zero nor as non-zero."""

    n_zero: np.ndarray
    n_nonzero: np.ndarray
    one_value: np.ndarray  # any of the non-zero values, or else 0
    has_many_values: np.ndarray  # among the non-zero ones
    is_constant: np.ndarray


def column_summary(rows: sp.csr_array) -> ColumnSummary:
    n_rows, n_columns = rows.shape
    is_known = ~np.isnan(rows.data)
    values, columns = rows.data[is_known], rows.indices[is_known]
    n_nonzero = np.bincount(columns, minlength=n_columns)
    n_zero = n_rows - np.bincount(rows.indices, minlength=n_columns)
    one_value = np.zeros(n_columns, np.float32)
    one_value[columns] = values
    has_many_values = np.zeros(n_columns, bool)
    has_many_values[columns[values != one_value[columns]]] = True
    is_constant = (n_nonzero == 0) | ((n_nonzero == n_rows) & ~has_many_values)
    return ColumnSummary(n_zero, n_nonzero, one_value, has_many_values, is_constant)


def sample_rows(attributes: Table, sampler: Sampler) -> sp.csr_array:
    return as_sparse(attributes[sample_nodes(attributes, sampler)])


def sample_nodes(attributes: Table, sampler: Sampler) -> np.ndarray:
    """Return random nodes, and at most as many again for columns that look constant in those."""
    rows = np.arange(attributes.shape[0])
    if len(rows) <= _SAMPLE_ROWS:
        return rows
    if not isinstance(attributes, np.ndarray):  # which is mostly filled
        filled = np.concatenate(_in_blocks(lambda block: np.diff(block.indptr) > 0, attributes))
        rows = rows[filled] if filled.mean() < 0.5 else rows
    rows = rows[sampler.sample(len(rows), _SAMPLE_ROWS)]
    summary = column_summary(as_sparse(attributes[rows]))
    constant = np.flatnonzero(summary.is_constant)
    if not len(constant):
        return rows
    columns = sp.vstack(_in_blocks(lambda block: block[:, constant], attributes), format="csr")
    exceptions = _exceptions(columns.T.tocsr(), summary.one_value[constant])
    return np.union1d(rows, _few_of_each(exceptions))


def _in_blocks(function: Callable[[sp.csr_array], Any], attributes: Table) -> list[Any]:
    if sp.issparse(attributes):
        return [function(attributes)]
    return collect_rows(lambda block: function(as_sparse(block)), attributes)


def _exceptions(columns: sp.csr_array, usual: np.ndarray) -> sp.csr_array:
    """Return a row for each column, with an entry for each node that lacks its usual value."""
    is_full = usual != 0
    mostly_zero = columns[~is_full]
    mostly_zero = keep_entries(mostly_zero, ~np.isnan(mostly_zero.data))
    full = [sp.csr_array(columns[[i]].toarray() != usual[i]) for i in np.flatnonzero(is_full)]
    return sp.vstack([mostly_zero, *full], format="csr")


def _few_of_each(exceptions: sp.csr_array) -> np.ndarray:
    """Return nodes within the budget: one for each column before a second, commonest first."""
    columns = entry_rows(exceptions)
    turns = np.arange(exceptions.nnz) - exceptions.indptr[columns]
    early = np.flatnonzero(turns < _ROWS_PER_RARE_COLUMN)
    order = np.lexsort([-np.diff(exceptions.indptr)[columns[early]], turns[early]])
    nodes = exceptions.indices[early[order]]
    first_mentions = np.sort(np.unique(nodes, return_index=True)[1])
    return nodes[first_mentions[:_SAMPLE_ROWS]]
