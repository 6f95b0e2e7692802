"""Put attribute columns of any kind and unit on one scale, keeping them sparse."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from skembed.graph import as_csr, keep_entries, row_sums, with_values
from skembed.linalg._sampling import column_summary, sample_rows
from skembed.linalg._state import State

# Beyond this many times its column's geometric mean, a size may be a code such as 999999999.
_OUTLIER_RATIO = 100
_NEARLY_ALL = 0.9
_DECILE_RANGE = 2.563  # from the first to the ninth decile of a standard normal


class AttributeScaler:
    """Scale each column by its kind. Missing values become the neutral value, zero.

    A column that is mostly non-zero and takes many values is a *measurement*: it is
    centred on its median, divided by its spread, and outliers are compressed. Any
    other is a *count*: it is divided by its mean non-zero size, damped by a square
    root and weighted by its rarity, and each row of counts is scaled to unit length.
    A column with one value and otherwise blanks is a count too. Constant ones are dropped.
    """

    def __init__(self, attributes: sp.csr_array, state: State) -> None:
        self._attributes, self._state = attributes, state
        self._counts = state.array("count_columns", lambda: self._kinds[0])
        self._measurements = state.array("measurement_columns", lambda: self._kinds[1])
        self._weights = state.array("count_weights", self._count_weights)
        self._floor, self._typical = state.array("count_sizes", self._count_sizes).tolist()
        self._centres, self._spreads = state.array("measurement_scales", self._measurement_scales)
        self.columns = np.concatenate([self._counts, self._measurements])
        self.n_counts = len(self._counts)

    def emphasise(self, factors: np.ndarray) -> None:
        """Multiply each count column's weight by a factor, from now on."""
        self._weights = (self._weights * factors).astype(np.float32)
        sizes = self._count_sizes()
        self._floor, self._typical = sizes.tolist()
        self._state.replace("count_weights", self._weights)
        self._state.replace("count_sizes", sizes)

    @cached_property
    def sample(self) -> sp.csr_array:
        """The rows that statistics are taken from."""
        return sample_rows(self._attributes, self._state)

    def __call__(self, rows: sp.csr_array, *, keep_missing: bool = False) -> sp.csr_array:
        """Return the scaled rows, in the order of ``columns``."""
        if keep_missing and np.isnan(rows.data).any():
            kept = rows[:, self.columns]
            return self(rows) + keep_entries(kept, np.isnan(kept.data))
        # A measurement weighs as much as one of a typical row's non-zero counts.
        n_entries = max(self._typical + len(self._measurements), 1)
        counts = self._weighted_counts(rows)
        squares = row_sums(with_values(counts, counts.data**2)) + self._floor
        scale = np.sqrt(self._typical / n_entries / squares).astype(np.float32)
        counts.data *= np.repeat(scale, np.diff(counts.indptr))
        if not len(self._measurements):
            return counts
        standard = (rows[:, self._measurements].toarray() - self._centres) / self._spreads
        compressed = np.nan_to_num(2 * np.arcsinh(standard / 2) / np.sqrt(n_entries))
        return sp.hstack([counts, as_csr(compressed, "attributes")], format="csr")

    def _weighted_counts(self, rows: sp.csr_array) -> sp.csr_array:
        counts = _observed(rows if len(self._counts) == rows.shape[1] else rows[:, self._counts])
        damped = np.copysign(np.sqrt(np.abs(counts.data)), counts.data)
        return with_values(counts, damped * self._weights[counts.indices])

    @cached_property
    def _kinds(self) -> tuple[np.ndarray, np.ndarray]:
        columns = column_summary(self.sample)
        is_measurement = columns.has_many_values & (columns.n_nonzero > columns.n_zero)
        is_count = ~is_measurement & ~columns.is_constant
        is_gappy = is_count & (columns.n_zero == 0)
        if not (is_measurement | is_count)[~is_gappy].any():
            # A few gaps must not pass placeholders off as attributes, in place of the structure.
            is_count &= columns.n_nonzero < _NEARLY_ALL * self.sample.shape[0]
        return np.flatnonzero(is_count), np.flatnonzero(is_measurement)

    def _count_weights(self) -> np.ndarray:
        counts = _observed(self.sample[:, self._counts])
        frequency = np.bincount(counts.indices, minlength=len(self._counts))
        sizes = np.abs(counts.data)
        is_usual = _is_usual(sizes, counts.indices)
        size = _column_means(sizes[is_usual], counts.indices[is_usual])
        rarity = 1 + np.log((1 + counts.shape[0]) / (1 + frequency))
        return (rarity / np.sqrt(size)).astype(np.float32)

    def _count_sizes(self) -> np.ndarray:
        """Return the mean square of a count, and the number of counts in a typical row.

        The first is added to each row's squared length, so that a lone count keeps its size.
        """
        counts = self._weighted_counts(self.sample)
        if not counts.nnz:
            return np.array([1.0, 0.0])
        n_filled = np.count_nonzero(np.diff(counts.indptr))
        squares = counts.data**2  # in proportion to the sizes before damping
        usual = squares[_is_usual(squares, counts.indices)]
        return np.array([np.mean(usual, dtype=float), counts.nnz / n_filled])

    def _measurement_scales(self) -> np.ndarray:
        if not len(self._measurements):
            return np.empty((2, 0))
        values = self.sample[:, self._measurements].toarray().astype(float)
        low, median, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0)
        spread = (high - low) / _DECILE_RANGE
        is_flat = high == low
        spread[is_flat] = _usual_spread(values[:, is_flat] - median[is_flat])
        return np.stack([median, spread])


def _usual_spread(deviations: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation without its outliers, which are overwritten."""
    rows, columns = np.nonzero(np.abs(deviations) > 0)
    is_outlier = ~_is_usual(np.abs(deviations[rows, columns]), columns)
    deviations[rows[is_outlier], columns[is_outlier]] = np.nan
    return np.nanstd(deviations, axis=0)


def _is_usual(sizes: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Mark the sizes that are no outliers. The smallest of each column never is."""
    logs = np.log(np.maximum(sizes, np.finfo(sizes.dtype).tiny))
    return logs <= (_column_means(logs, columns) + np.log(_OUTLIER_RATIO))[columns]


def _column_means(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.bincount(columns, values) / np.maximum(np.bincount(columns), 1)


def _observed(matrix: sp.csr_array) -> sp.csr_array:
    missing = np.isnan(matrix.data)
    return keep_entries(matrix, ~missing) if missing.any() else matrix
