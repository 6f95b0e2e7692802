"""Put attribute columns of any kind and unit on one scale."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from skembed._engine.step import Fitting, Step, fitted
from skembed._engine.steps.column_kinds import TABLE, sort_columns
from skembed._engine.steps.edges import Source
from skembed._engine.steps.homophily import column_gains
from skembed._engine.steps.rows import Standardise
from skembed._engine.steps.sampling import sample_rows
from skembed._numeric.dense import asinh_, view_as_tensor
from skembed._numeric.propagation import leading_directions
from skembed._numeric.tables import Table, map_rows, product
from skembed.graph import (
    Attributes,
    as_dense,
    as_sparse,
    entry_rows,
    keep_entries,
    with_values,
)

# Beyond this many times its column's geometric mean, a size may be a code such as 999999999.
_OUTLIER_RATIO = 100
# A part weighs as much as it has columns, up to these numbers. A table's may weigh less, as they
# also stand in the output on their own.
_WIDE_PART_WEIGHT, _TABLE_WEIGHT = 16, 8
_PROBE_RANK = 16
_DECILE_RANGE = 2.563  # from the first to the ninth decile of a standard normal


class Scale(Step):
    """Scale each column by its kind. Missing values become the neutral value, zero.

    A *measurement* is centred on its median and divided by its spread, and its outliers are
    compressed. A *count* is divided by its mean non-zero size, damped by a square root and
    weighted by its rarity. Constant columns are dropped.

    A row consists of *parts*: each text, set of tags and vector, and the table of all
    other columns. Each part has a fixed share of the row's squared length, which is about 1.

    ``focus`` is how strongly to stress the counts that mark a region of the graph.
    """

    focus: float = 0.0

    count_columns_: np.ndarray = fitted()
    measurement_columns_: np.ndarray = fitted()
    #: The part of each of ``columns``.
    parts_: np.ndarray = fitted()
    count_weights_: np.ndarray = fitted()
    #: A row of centres and a row of spreads.
    measurement_scales_: np.ndarray = fitted()
    #: By part: the mean square of a count, the number of counts in a typical row, and the
    #: squared length that one entry of a row is to have.
    part_sizes_: np.ndarray = fitted()

    version = 2
    reads_attributes = True

    @property
    def columns(self) -> np.ndarray:
        """The attribute columns that are kept, in the order of the output."""
        return np.concatenate([self.count_columns_, self.measurement_columns_])

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        sample = sample_rows(graph.attributes, fitting)
        self.count_columns_, self.measurement_columns_, parts, _ = sort_columns(
            sample, graph.groups
        )
        self.parts_ = parts[self.columns]
        self.measurement_scales_ = measurement_scales(sample[:, self.measurement_columns_])
        self._weigh(_count_weights(sample[:, self.count_columns_]), sample)
        if self.focus and len(self.count_columns_):
            gains = self._gains(fitting, self.apply(graph), sample, links)
            self._weigh(self.count_weights_ * gains**self.focus, sample)

    def apply(self, graph: Source) -> "ScaledRows":
        return ScaledRows(self, graph.attributes, graph.device)

    def scale(self, rows: Attributes) -> sp.csr_array:
        """Return some attribute rows scaled, in the order of ``columns``."""
        if not len(self.measurement_columns_):
            return self.counts(rows)
        measurements = as_sparse(self.measurements(rows).numpy())
        return sp.hstack([self.counts(rows), measurements], format="csr")

    def counts(self, rows: Attributes) -> sp.csr_array:
        """Return the counts of the scaled rows. In each part, they have one length."""
        counts = self._weighted_counts(rows)
        floors, n_typical, entry_squares = self.part_sizes_
        cells = self._cells(counts)
        squares = np.bincount(cells, counts.data**2, counts.shape[0] * len(floors))
        # The floor lets a lone count keep its size.
        scales = np.sqrt(n_typical * entry_squares / (squares.reshape(-1, len(floors)) + floors))
        counts.data *= scales.astype(np.float32).ravel()[cells]
        return counts

    def measurements(self, rows: Attributes) -> torch.Tensor:
        """Return the measurements of the scaled rows."""
        values = standard(rows, self.measurement_columns_, *self.measurement_scales_)
        weights = 2 * np.sqrt(self.part_sizes_[2])[self.parts_[len(self.count_columns_) :]]
        compressed = asinh_(values.mul_(0.5).clamp_(-1e19, 1e19))
        return compressed.mul_(torch.from_numpy(weights.astype(np.float32)))

    def _cells(self, counts: sp.csr_array) -> np.ndarray:
        """Return each entry's place in a flat table of rows by parts."""
        rows, n_parts = entry_rows(counts), self.part_sizes_.shape[1]
        return rows if n_parts == 1 else rows * np.int64(n_parts) + self.parts_[counts.indices]

    def _raw_counts(self, rows: Attributes) -> sp.csr_array:
        if not len(self.count_columns_):
            return sp.csr_array((rows.shape[0], 0), dtype=np.float32)
        is_all = len(self.count_columns_) == rows.shape[1]
        return observed(as_sparse(rows if is_all else rows[:, self.count_columns_]))

    def _weighted_counts(self, rows: Attributes) -> sp.csr_array:
        counts = self._raw_counts(rows)
        damped = np.copysign(np.sqrt(np.abs(counts.data)), counts.data)
        return with_values(counts, damped * self.count_weights_[counts.indices])

    def _weigh(self, count_weights: np.ndarray, sample: sp.csr_array) -> None:
        """Set the weights of the counts, and then the sizes of the parts."""
        self.count_weights_ = count_weights.astype(np.float32)
        counts, widths = self._weighted_counts(sample), np.bincount(self.parts_, minlength=1)
        count_parts, measurement_parts = np.split(self.parts_, [counts.shape[1]])
        floors, n_typical = np.ones(len(widths)), np.zeros(len(widths))
        for part in np.unique(count_parts):
            if (own := counts[:, count_parts == part]).nnz:
                squares = own.data**2  # in proportion to the sizes before damping
                floors[part] = np.mean(squares[_is_usual(squares, own.indices)], dtype=float)
                n_typical[part] = own.nnz / np.count_nonzero(np.diff(own.indptr))
        # Within a part, a measurement weighs as much as one of a typical row's counts.
        n_entries = n_typical + np.bincount(measurement_parts, minlength=len(widths))
        weights = np.minimum(widths, _WIDE_PART_WEIGHT, dtype=float)
        weights[TABLE] = min(n_entries[TABLE], _TABLE_WEIGHT)
        shares = weights / max(weights.sum(), 1)
        self.part_sizes_ = np.stack([floors, n_typical, shares / np.maximum(n_entries, 1)])

    def _gains(
        self, fitting: Fitting, scaled: "ScaledRows", sample: sp.csr_array, links: sp.csr_array
    ) -> np.ndarray:
        basis = leading_directions([self.scale(sample)], _PROBE_RANK, fitting)
        probe = map_rows(lambda rows: rows.times(basis), scaled)
        standardise, n_counts = Standardise(), len(self.count_columns_)
        standardise.fit(fitting, probe)
        return column_gains(
            lambda nodes: scaled[nodes].matrix()[:, :n_counts],
            map_rows(standardise.apply, probe, spare=[probe]),
            links,
            fitting,
        )


@dataclass(frozen=True)
class ScaledRows:
    """Attribute rows that are scaled only when they are read, a block at a time."""

    step: Scale
    raw: Table
    device: torch.device

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.shape[0], len(self.step.columns)

    @property
    def workers(self) -> Any:
        return getattr(self.raw, "workers", None)

    def __getitem__(self, rows: Any) -> "ScaledRows":
        return replace(self, raw=self.raw[rows])

    def matrix(self, *, keep_missing: bool = False) -> sp.csr_array:
        scaled = self.step.scale(self.raw)
        if keep_missing and np.isnan((raw := as_sparse(self.raw)).data).any():
            kept = raw[:, self.step.columns]
            return scaled + keep_entries(kept, np.isnan(kept.data))
        return scaled

    def values(self, chosen: np.ndarray) -> torch.Tensor:
        """Return some columns densely: counts as they are, and measurements standardised."""
        as_they_are = np.repeat([[0], [1]], len(self.step.count_columns_), axis=1)
        centres, spreads = np.hstack([as_they_are, self.step.measurement_scales_])[:, chosen]
        return standard(self.raw, self.step.columns[chosen], centres, spreads).to(self.device)

    def times(self, basis: torch.Tensor) -> torch.Tensor:
        n_counts, parts = len(self.step.count_columns_), []
        if n_counts:
            parts.append(product(self.step.counts(self.raw), basis[:n_counts]))
        if len(self.step.measurement_columns_):
            parts.append(
                self.step.measurements(self.raw).to(self.device) @ basis[n_counts:].clone()
            )
        return sum(parts[1:], parts[0])


def standard(
    rows: Attributes, columns: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> torch.Tensor:
    """Return some columns densely, centred and scaled. A missing value becomes zero."""
    if 2 * len(columns) < rows.shape[1]:
        values = as_dense(rows[:, columns])
    else:
        is_all = np.array_equal(columns, np.arange(rows.shape[1]))
        values = as_dense(rows) if is_all else as_dense(rows).take(columns, axis=1)
    # In halves nothing overflows, and a centre in two parts keeps the digits of a double.
    coarse = (centres / 2).astype(np.float32)
    parts = np.array([-coarse, centres / 2 - coarse, spreads / 2], np.float32)
    shift, rest, halves = torch.from_numpy(parts)
    scaled = shift.add(view_as_tensor(values), alpha=0.5).sub_(rest).div_(halves)
    return scaled.nan_to_num_(0, 3e38, -3e38)


def _count_weights(counts: sp.csr_array) -> np.ndarray:
    counts = observed(counts)
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = 1 + np.log((1 + counts.shape[0]) / (1 + frequency))
    return rarity / np.sqrt(usual_sizes(counts))


def usual_sizes(counts: sp.csr_array) -> np.ndarray:
    """Return the mean size of each column's entries, without its outliers."""
    sizes = np.abs(counts.data)
    is_usual = _is_usual(sizes, counts.indices)
    return _column_means(sizes[is_usual], counts.indices[is_usual])


def measurement_scales(measurements: sp.csr_array) -> np.ndarray:
    """Return a row of medians and a row of spreads."""
    if not measurements.shape[1]:
        return np.empty((2, 0))
    values = measurements.toarray().astype(float)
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


def observed(matrix: sp.csr_array) -> sp.csr_array:
    """Return a matrix without its missing values."""
    missing = np.isnan(matrix.data)
    return keep_entries(matrix, ~missing) if missing.any() else matrix
