"""Columns that keep their sizes: a node's own values, its degrees, and its neighbours' means."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.graph import row_sums
from skembed.linalg import TINY, Table, as_array, asinh_, hops, like, map_columns, map_rows
from skembed.steps._links import Source
from skembed.steps._sampling import column_summary, sample_rows
from skembed.steps._scale import ScaledRows
from skembed.steps._step import Fitting, RowStep, Step, fitted

# Values are nearly linear up to this many spreads, and logarithmic beyond.
_LINEAR_RANGE = 4
_SAMPLE_ROWS = 32_768


def compress_(standard: Tensor) -> Tensor:
    """Draw outliers in, in place."""
    return asinh_(standard.div_(_LINEAR_RANGE).clamp_(-30, 30)).mul_(_LINEAR_RANGE)


class OwnValues(RowStep):
    """At most ``most`` attribute columns, each standardised on its own.

    Those are all of them, or else the ones that hold amounts, or else the measurements.
    """

    most: int

    #: Positions among the scaled columns.
    chosen_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()
    spreads_: np.ndarray = fitted()
    #: How much of a typical scaled row the chosen columns make up.
    share_: float = fitted()

    is_cheap = True

    def fit(self, fitting: Fitting, scaled: ScaledRows) -> None:
        n_counts, everything = len(scaled.step.count_columns_), np.arange(scaled.shape[1])
        sample = ScaledRows(scaled.step, sample_rows(scaled.raw, fitting), scaled.device)
        is_amount = column_summary(sample.raw).has_many_values[scaled.step.columns]
        choices = everything, everything[is_amount], everything[n_counts:], everything[:0]
        self.chosen_ = next(columns for columns in choices if len(columns) <= self.most)
        squares = sample[:: 1 + sample.shape[0] // 2048].matrix().power(2).sum(axis=0, dtype=float)
        self.share_ = float(squares[self.chosen_].sum() / (squares.sum() + TINY))
        values = as_array(sample.values(self.chosen_)).astype(float)
        # Measurements are standard already. A rare flag stays within a few spreads.
        is_count = self.chosen_ < n_counts
        typical = [np.median(abs(c[c != 0])) if c.any() else 1 for c in values.T[is_count]]
        counts = values[:, is_count].clip(*np.outer([-10, 10], typical))
        self.centres_ = np.zeros(len(is_count), np.float32)
        self.spreads_ = np.ones(len(is_count), np.float32)
        self.centres_[is_count] = counts.mean(axis=0)
        self.spreads_[is_count] = np.maximum(counts.std(axis=0), np.divide(typical, 8)).clip(1e-37)

    def apply(self, scaled: ScaledRows) -> Tensor:
        values = scaled.values(self.chosen_)
        centres, spreads = like(values, self.centres_), like(values, self.spreads_)
        return compress_(values.sub_(centres).div_(spreads))


class StandardiseColumns(RowStep):
    """Give each of the first ``width`` columns mean 0 and spread 1, and compress outliers."""

    width: int | None = None

    centres_: np.ndarray = fitted()
    #: Zero for a constant column.
    gains_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        sample = rows[fitting.sample(len(rows), _SAMPLE_ROWS), : self.width]
        centres = sample.mean(dim=0)
        # Zero is "no neighbour", and must not blow up the few values of a sparse layer.
        is_filled = sample != 0
        squares = (sample - centres).square_().mul_(is_filled).sum(dim=0)
        spreads = (squares / is_filled.sum(dim=0).clamp_min(1)).sqrt()
        varies = spreads > 1e-4 * centres.abs().clamp_min(1)
        self.centres_, self.gains_ = as_array(centres), as_array(varies / (spreads + TINY))

    def apply(self, rows: Tensor) -> Tensor:
        centred = rows[:, : self.width] - like(rows, self.centres_)
        return compress_(centred.mul_(like(rows, self.gains_)))


class Degrees(Step):
    """Each channel's log-degree, and then the log of its total weight where weights differ."""

    is_weighted_: np.ndarray = fitted()
    mean_weights_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, graph: Source, channels: list[sp.csr_array]) -> None:
        weights = [edges.data if edges.nnz else np.ones(1) for edges in channels]
        self.is_weighted_ = np.array([w.min() < w.max() for w in weights])
        self.mean_weights_ = np.array([w.mean(dtype=float) for w in weights])

    def apply(self, graph: Source, channels: list[sp.csr_array]) -> Tensor:
        columns = [np.diff(edges.indptr) for edges in channels]
        for number in np.flatnonzero(self.is_weighted_):
            columns.append(row_sums(channels[number]) / self.mean_weights_[number])
        return graph.on_device(np.log1p(np.column_stack(columns)).astype(np.float32))


class Surroundings(Step):
    """Means over the neighbours in each channel, over their neighbours, and so on.

    ``widths`` gives, by channel and hop, how many of the leading columns are averaged.
    With ``by_channel``, each channel has a column of its own.
    """

    widths: tuple[tuple[int, ...], ...]
    by_channel: bool = False

    def apply(self, walks: list[sp.csr_array], table: Table) -> Table:
        means = []
        for number, (walk, widths) in enumerate(zip(walks, self.widths, strict=True)):
            rows = table[:, number:] if self.by_channel else table
            for width in widths:
                means.append(rows := map_columns(hops, rows[:, :width], walk))
        if len(means) == 1:
            return means[0]
        return map_rows(lambda *parts: torch.hstack(parts), *means, spare=means)


class Bends(RowStep):
    """Distances from ``width`` random planes, with which a linear model can fit curves."""

    width: int

    planes_: np.ndarray = fitted()
    offsets_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()
    gains_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        sample = rows[fitting.sample(len(rows), _SAMPLE_ROWS // 4)]
        self.draw(fitting, sample)
        distances = self._distances(sample)
        self.centres_ = as_array(distances.mean(dim=0))
        self.gains_ = as_array(1 / distances.std(dim=0, correction=0).clamp_min(0.3))

    def draw(self, fitting: Fitting, sample: Tensor) -> None:
        """Draw planes that cut through the sample, whose distances from them are about 1."""
        planes = fitting.normal(sample.shape[1], self.width)
        planes /= (sample @ planes).square().mean(dim=0).sqrt().clamp_min(0.1)
        self.planes_, self.offsets_ = as_array(planes), as_array(fitting.normal(self.width) / 2)

    def apply(self, rows: Tensor) -> Tensor:
        return self._distances(rows).sub_(like(rows, self.centres_)).mul_(like(rows, self.gains_))

    def _distances(self, rows: Tensor) -> Tensor:
        return torch.addmm(like(rows, self.offsets_), rows, like(rows, self.planes_)).abs_()
