"""Attributes as the papers' networks read them: as they are, or in the range of their data."""

import numpy as np
import scipy.sparse as sp
import torch

from skembed._engine.step import Fitting, fitted
from skembed._engine.steps.column_kinds import TABLE, sort_columns
from skembed._engine.steps.edges import Source
from skembed._engine.steps.sampling import sample_rows
from skembed._engine.steps.scale import Scale, measurement_scales, standard, usual_sizes
from skembed.graph import Attributes, row_sums, with_values

# Many mostly empty columns whose usual value is above this hold money or the like, and no words.
_LARGEST_WORD_WEIGHT = 10


class Unscaled(Scale):
    """Keep every column as it is."""

    #: Whether to divide each row's counts by the sum of their sizes.
    by_sum: bool = False

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        self.count_columns_ = np.arange(graph.attributes.shape[1])
        self.parts_ = np.full(len(self.count_columns_), TABLE)
        self.measurement_columns_, self.measurement_scales_ = np.empty(0, int), np.empty((2, 0))
        self.count_weights_, self.part_sizes_ = np.empty(0), np.empty(0)

    def counts(self, rows: Attributes) -> sp.csr_array:
        counts = self._weighted_counts(rows)
        if not self.by_sum:
            return counts
        sums = np.repeat(row_sums(abs(counts)), np.diff(counts.indptr))
        return with_values(counts, (counts.data / sums).astype(np.float32))

    def _weighted_counts(self, rows: Attributes) -> sp.csr_array:
        return self._raw_counts(rows)


class IntoRange(Unscaled):
    """Keep binary and tf-idf columns as they are, and bring all others within 1 of zero.

    A count of words becomes 0 or 1. Any other mostly empty column is divided by twice its usual
    size, and cut off at 1. A measurement is standardised and squashed by tanh.
    """

    #: Whether the network can rebuild negative values. If not, measurements lie in [0, 1].
    is_signed: bool

    #: The largest size of each count.
    limits_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, graph: Source, links: sp.csr_array) -> None:
        sample = sample_rows(graph.attributes, fitting)
        _, measurements, parts, is_word = sort_columns(sample, graph.groups)
        if is_word.any():  # a column in the range of the words may be one, and needs no change
            values, top = sample[:, measurements].toarray(), sample[:, is_word].max()
            is_word[measurements] = (values.min(axis=0) == 0) & (values.max(axis=0) <= top)
            measurements = measurements[~is_word[measurements]]
        self.count_columns_ = np.setdiff1d(np.arange(sample.shape[1]), measurements)
        self.measurement_columns_ = measurements
        self.measurement_scales_ = measurement_scales(sample[:, measurements])
        self.parts_, self.part_sizes_ = parts[self.columns], np.empty(0)
        counts, is_word = self._raw_counts(sample), is_word[self.count_columns_]
        words = counts[:, is_word].data
        is_word &= bool(len(words)) and np.median(words) < _LARGEST_WORD_WEIGHT
        is_tf_idf = is_word & (words % 1 != 0).any()
        is_amount = ~is_word & (np.bincount(counts.indices, counts.data != 1, len(is_word)) > 0)
        self.count_weights_ = np.ones(len(is_word), np.float32)
        self.count_weights_[is_amount] = 0.5 / usual_sizes(counts[:, is_amount])
        self.limits_ = np.where(is_tf_idf, np.inf, 1).astype(np.float32)

    def measurements(self, rows: Attributes) -> torch.Tensor:
        values = standard(rows, self.measurement_columns_, *self.measurement_scales_)
        values.div_(2).tanh_()
        if self.by_sum:  # a typical row's sizes then sum to about 1, as its counts do
            return values.mul_(3 / values.shape[1])
        return values if self.is_signed else values.add_(1).div_(2)

    def _weighted_counts(self, rows: Attributes) -> sp.csr_array:
        counts = self._raw_counts(rows)
        limits = self.limits_[counts.indices]
        values = (counts.data * self.count_weights_[counts.indices]).clip(-limits, limits)
        return with_values(counts, values)
