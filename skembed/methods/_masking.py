"""A layer over the profile that learns, without labels, to restore the hops that are hidden."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, pad

from skembed._schedule import Schedule
from skembed.linalg import Sampler, as_array, spectrum
from skembed.nn import Dense, Model, train
from skembed.steps import Bends, Fitting, RowStep, fitted

# Longer or faster training fits the columns better, but serves a later model less well.
N_EPOCHS = 10
# The gradients are small, and with the usual epsilon the layer would hardly move.
_SCHEDULE = Schedule(learning_rate=0.01, batch_size=256, epsilon=1e-8)
_SAMPLE_ROWS = 8192
# The leading axes of a wide layer are smoother curves than the units of a narrow one.
_UNITS_PER_COLUMN, _MOST_UNITS = 3, 256
# Against a typical row. Far from the sample a curve is a guess, and must not outweigh the rest.
_LONGEST = 4
_MEAN_UNIT = 0.3  # of GELU on standard inputs


class MaskingModel(Model):
    """One hidden layer restores the columns of the hops that were set to their mean, zero."""

    def __init__(self, layer: Dense, rows: Tensor, step: "MaskedBends", sampler: Sampler) -> None:
        super().__init__()
        self.layer, self.rows, self.sampler, self.n_nodes = layer, rows, sampler, len(rows)
        self.hops, self.masking = np.array(step.hops), step.masking
        n_units = len(layer.bias)
        self.restore = Dense(np.zeros((n_units + 1, rows.shape[1]), np.float32), rows.device)
        self.gain = 3 / n_units**0.5  # so that one learning rate suits any number of units
        self.weights = {"restoration": 1.0}

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        draws = self.sampler.rng.random((len(nodes), self.hops.max() + 1))
        is_hidden = self.sampler.on_device((draws < self.masking)[:, self.hops])
        rows = self.rows[nodes]
        units = gelu(self.layer(rows * ~is_hidden))
        errors = self.restore((units - _MEAN_UNIT) * self.gain) - rows
        return {"restoration": (errors.square() * is_hidden).sum() / is_hidden.sum().clamp_min(1)}


class MaskedBends(RowStep):
    """The ``width`` leading axes of what a hidden layer holds beyond a linear map of its input.

    ``hops`` says how far from the node each input column looks. Training hides each hop with
    the probability ``masking``. It has its own schedule, and a warm start leaves it as it is.
    """

    width: int
    hops: tuple[int, ...]
    masking: float
    n_epochs: int

    layer_: np.ndarray = fitted()
    #: From the layer's units, its input and a constant, to the output.
    readout_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        sample = rows[fitting.sample(len(rows), _SAMPLE_ROWS)]
        start = Bends(width=max(min(_UNITS_PER_COLUMN * self.width, _MOST_UNITS), self.width))
        start.draw(fitting, sample)
        layer = Dense(np.vstack([start.planes_, start.offsets_]), rows.device)
        model = partial(MaskingModel, layer, sample, self, fitting)
        train(model, fitting, replace(_SCHEDULE, max_epochs=self.n_epochs))
        self.layer_ = layer.array()
        self.readout_ = as_array(_readout(gelu(layer(sample)), sample, self.width))

    def apply(self, rows: Tensor) -> Tensor:
        units = gelu(Dense(self.layer_, rows.device)(rows))
        curves = Dense(self.readout_, rows.device)(torch.hstack([units, rows]))
        return curves.renorm(2, 0, _LONGEST * self.width**0.5)


def _readout(units: Tensor, rows: Tensor, width: int) -> Tensor:
    """Return the map to the leading axes of the units' curves, with a mean variance of 1.

    The rows are in the output already, so a ridge regression takes out what they tell.
    """
    linear = pad(rows, (0, 1), value=1).double()
    gram = linear.T @ linear
    gram.diagonal()[:-1] += 1
    slopes = torch.linalg.solve(gram, linear.T @ units.double()).float()
    curves = units - linear.float() @ slopes
    # The floors keep a profile of a few distinct rows, which has no curves, from being blown up.
    gains = 1 / curves.std(dim=0, correction=0).clamp_min(0.02)
    curves *= gains
    variances, axes = spectrum(curves.T @ curves / len(curves))
    axes = gains[:, None] * axes[:, :width] / variances[:width].mean().clamp_min(1).sqrt()
    return torch.vstack([axes, -slopes @ axes])
