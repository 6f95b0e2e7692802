"""Greedy pre-training of an autoencoder, one pair of layers at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from skembed._schedule import Schedule
from skembed.linalg import Rows, Sampler
from skembed.nn._layers import Perceptron, dropout, squared_error
from skembed.nn._trainer import Model, train


@dataclass(frozen=True)
class Pretraining:
    """A paper's way to pre-train."""

    optimizer: type[torch.optim.Optimizer]
    #: The share of a layer's input and code that is dropped.
    noise: float = 0.0
    #: The error of rebuilt input rows. Deeper layers have the plain squared error.
    error: Callable[[Tensor, Tensor], Tensor] = squared_error

    def run(
        self,
        encoder: Perceptron,
        decoder: Perceptron,
        rows: Rows,
        sampler: Sampler,
        schedule: Schedule,
    ) -> None:
        """Train each layer of the encoder with its mirror, in place, from the outside in."""
        epochs, rate = schedule.pretrain_epochs, schedule.pretrain_rate
        own = replace(schedule, max_epochs=epochs, learning_rate=rate, tol=None, callbacks=None)
        for depth in range(len(encoder.layers)):
            model = partial(PretrainingModel, self, encoder, decoder, depth, rows, sampler)
            train(model, sampler, own, optimizer=self.optimizer)


class PretrainingModel(Model):
    """One layer and its mirror rebuild the output of the layers before them, which stay fixed."""

    def __init__(
        self,
        way: Pretraining,
        encoder: Perceptron,
        decoder: Perceptron,
        depth: int,
        rows: Rows,
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.way, self.encoder, self.decoder, self.depth = way, encoder, decoder, depth
        self.rows, self.sampler, self.n_nodes = rows, sampler, len(rows)
        self.weights = {"reconstruction": 1.0}

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        rows, noise = self.rows[nodes], self.way.noise
        with torch.no_grad():
            for depth in range(self.depth):
                rows = self.encoder.through(depth, rows)
        target = rows.to_dense()
        codes = self.encoder.through(self.depth, dropout(target, noise, self.sampler))
        mirror = len(self.decoder.layers) - 1 - self.depth
        rebuilt = self.decoder.through(mirror, dropout(codes, noise, self.sampler))
        error = squared_error if self.depth else self.way.error
        return {"reconstruction": error(rebuilt, target)}
