"""The steps of the features that stand beside a method's codes, each in columns of its own."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import gelu, pad

from skembed._engine.step import Fitting, RowStep, Step, fitted
from skembed._engine.steps.column_kinds import TABLE
from skembed._engine.steps.edges import Source
from skembed._engine.steps.sampling import column_summary, sample_rows
from skembed._engine.steps.scale import ScaledRows
from skembed._numeric.dense import TINY, Sampler, as_array, asinh_, on_device_of, spectrum
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.layers import Dense
from skembed._numeric.tables import Table, hops, map_rows
from skembed.graph import WIDE_KINDS, FeatureGroup, row_sums

# Values are nearly linear up to this many spreads, and logarithmic beyond.
_LINEAR_RANGE = 4
_SAMPLE_ROWS, _NONLINEAR_SAMPLE_ROWS = 32_768, 8192
# The leading axes of a wide layer are smoother curves than the units of a narrow one.
_UNITS_PER_COLUMN, _MOST_UNITS = 3, 256
# Against a typical row. Far from the sample a curve is a guess, and must not outweigh the rest.
_LONGEST_CURVE = 4


def compress_(standard: Tensor) -> Tensor:
    """Draw outliers in, in place."""
    return asinh_(standard.div_(_LINEAR_RANGE).clamp_(-30, 30)).mul_(_LINEAR_RANGE)


class OwnAttributes(RowStep):
    """At most ``most`` attribute columns, each standardised on its own.

    The measurements come first, then other amounts, and then the user's other columns from
    the narrowest on. Each of these sets is taken whole, or not at all.
    """

    most: int

    #: Positions among the scaled columns.
    chosen_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()
    spreads_: np.ndarray = fitted()
    #: How much of a typical scaled row the chosen columns make up.
    share_: float = fitted()

    def fit(self, fitting: Fitting, scaled: ScaledRows, graph: Source) -> None:
        n_counts = len(scaled.step.count_columns_)
        sample = ScaledRows(scaled.step, sample_rows(scaled.raw, fitting), scaled.device)
        chosen: list[int] = []
        for columns in _sets_of_columns(sample, graph.groups):
            if len(chosen) + len(columns) <= self.most:
                chosen += columns.tolist()
        self.chosen_ = np.sort(np.array(chosen, int))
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
        centres, spreads = on_device_of(values, self.centres_), on_device_of(values, self.spreads_)
        return compress_(values.sub_(centres).div_(spreads))


def _sets_of_columns(sample: ScaledRows, groups: list[FeatureGroup]) -> list[np.ndarray]:
    """Return positions among the scaled columns, in the sets and order of `OwnAttributes`."""
    step, numbers = sample.step, np.full(sample.raw.shape[1], -1)
    for number, group in enumerate(groups):
        if group.kind == "category" or group.kind in WIDE_KINDS:
            numbers[group.positions] = number
    numbers, positions = numbers[step.columns], np.arange(sample.shape[1])
    is_single = (numbers < 0) & (step.parts_ == TABLE)
    is_measurement = is_single & (positions >= len(step.count_columns_))
    is_amount = is_single & column_summary(sample.raw).has_many_values[step.columns]
    rest = pd.Series(positions)[~(is_measurement | is_amount)]
    others = [same.to_numpy() for _, same in rest.groupby(np.where(is_single, -2, numbers)[rest])]
    first = [positions[is_measurement], positions[is_amount & ~is_measurement]]
    return first + sorted(others, key=len)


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
        centred = rows[:, : self.width] - on_device_of(rows, self.centres_)
        return compress_(centred.mul_(on_device_of(rows, self.gains_)))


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

    def names(self, channels: Sequence[str]) -> list[str]:
        weights = (f"log_weight{channel}" for channel in compress(channels, self.is_weighted_))
        return [*(f"log_degree{channel}" for channel in channels), *weights]


class NeighbourMeans(Step):
    """Means over the neighbours in each channel, over their neighbours, and so on.

    ``widths`` gives, by channel and hop, how many of the leading columns are averaged.
    With ``by_channel``, each channel has a column of its own.
    """

    widths: tuple[tuple[int, ...], ...]
    by_channel: bool = False

    takes_kept_rows = True

    def apply(
        self, walks: list[sp.csr_array], table: Table, kept: KeptRows = NOTHING_KEPT
    ) -> Table:
        means = []
        for number, (walk, widths) in enumerate(zip(walks, self.widths, strict=True)):
            rows = table[:, number:] if self.by_channel else table
            for hop, width in enumerate(widths):
                means.append(rows := hops(rows[:, :width], walk, kept=kept.under(number, hop)))
        if len(means) == 1:
            return means[0]
        return map_rows(lambda *parts: torch.hstack(parts), *means, spare=means)


class RandomPlanes(RowStep):
    """Distances from ``width`` random planes, with which a linear model can fit curves."""

    width: int

    planes_: np.ndarray = fitted()
    offsets_: np.ndarray = fitted()
    centres_: np.ndarray = fitted()
    gains_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, *tables: Table) -> None:
        sample = _sample_of(tables, fitting)
        self.planes_, self.offsets_ = _planes_through(sample, self.width, fitting)
        distances = self._distances(sample)
        self.centres_ = as_array(distances.mean(dim=0))
        self.gains_ = as_array(1 / distances.std(dim=0, correction=0).clamp_min(0.3))

    def apply(self, *tables: Tensor) -> Tensor:
        distances = self._distances(torch.hstack(tables))
        return distances.sub_(on_device_of(distances, self.centres_)).mul_(
            on_device_of(distances, self.gains_)
        )

    def _distances(self, rows: Tensor) -> Tensor:
        return torch.addmm(
            on_device_of(rows, self.offsets_), rows, on_device_of(rows, self.planes_)
        ).abs_()


class RandomLayer(RowStep):
    """The ``width`` leading axes of what a random hidden layer holds beyond a linear map.

    They serve a later model a little better than `RandomPlanes`, and take longer to compute.
    Training the layer does not improve them.
    """

    width: int

    layer_: np.ndarray = fitted()
    #: From the layer's units, its input and a constant, to the output.
    readout_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, *tables: Table) -> None:
        sample = _sample_of(tables, fitting)
        n_units = max(min(_UNITS_PER_COLUMN * self.width, _MOST_UNITS), self.width)
        self.layer_ = np.vstack(_planes_through(sample, n_units, fitting))
        units = gelu(Dense(self.layer_, sample.device)(sample))
        self.readout_ = as_array(_readout(units, sample, self.width))

    def apply(self, *tables: Tensor) -> Tensor:
        rows = torch.hstack(tables)
        units = gelu(Dense(self.layer_, rows.device)(rows))
        curves = Dense(self.readout_, rows.device)(torch.hstack([units, rows]))
        return curves.renorm(2, 0, _LONGEST_CURVE * self.width**0.5)


def _sample_of(tables: Sequence[Table], sampler: Sampler) -> Tensor:
    nodes = sampler.sample(len(tables[0]), _NONLINEAR_SAMPLE_ROWS)
    return torch.hstack([table[nodes] for table in tables])


def _planes_through(sample: Tensor, count: int, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
    """Return planes and their offsets, from which the sample's distances are about 1."""
    planes = sampler.normal(sample.shape[1], count)
    planes /= (sample @ planes).square().mean(dim=0).sqrt().clamp_min(0.1)
    return as_array(planes), as_array(sampler.normal(count) / 2)


def _readout(units: Tensor, rows: Tensor, width: int) -> Tensor:
    """Return the map to the leading axes of the units' curves, with a mean variance of 1.

    The rows are in the output already, so a ridge regression takes out what they tell.
    """
    linear = pad(rows, (0, 1), value=1).double()
    gram = linear.T @ linear
    gram.diagonal()[:-1] += 1
    slopes = torch.linalg.solve(gram, linear.T @ units.double()).float()
    curves = units - linear.float() @ slopes
    # The floors keep a table of a few distinct rows, which has no curves, from being blown up.
    gains = 1 / curves.std(dim=0, correction=0).clamp_min(0.02)
    curves *= gains
    variances, axes = spectrum(curves.T @ curves / len(curves))
    axes = gains[:, None] * axes[:, :width] / variances[:width].mean().clamp_min(1).sqrt()
    return torch.vstack([axes, -slopes @ axes])
