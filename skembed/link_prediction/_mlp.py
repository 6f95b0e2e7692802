"""The default classifier of `LinkPredictor`: a small network that is just a list of arrays."""

from itertools import pairwise

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from skembed._numeric.dense import Sampler
from skembed._numeric.layers import Activation, Perceptron
from skembed._numeric.tables import map_rows

_HIDDEN_LAYERS = (48, 24)
_BATCH_SIZE = 1024
_MOST_STEPS, _EPOCHS = 1500, 12
_ACTIVATION = Activation("relu")


def fit_mlp(
    columns: np.ndarray, is_edge: np.ndarray, offsets: np.ndarray, sampler: Sampler
) -> list[np.ndarray]:
    """Return layers whose output, plus the ``offsets``, is the log-odds of an edge.

    scikit-learn's classifiers take no offsets, and its trees have no form without pickle.
    """
    centres, spreads = columns.mean(axis=0), columns.std(axis=0)
    gains = np.where(spreads > 1e-6, 1 / np.maximum(spreads, 0.05), 0).astype(np.float32)
    X, y, shifts = map(sampler.on_device, ((columns - centres) * gains, is_edge, offsets))
    widths = (columns.shape[1], *_HIDDEN_LAYERS, 1)
    first = [sampler.normal(a + 1, b).numpy() * 0.5 / a**0.5 for a, b in pairwise(widths)]
    network = Perceptron(first, _ACTIVATION, sampler.device)
    n_steps = min(_MOST_STEPS, 100 + _EPOCHS * len(X) // _BATCH_SIZE)
    optimizer = torch.optim.AdamW(network.parameters(), 0.01, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, n_steps)
    with torch.enable_grad():
        for rows in sampler.on_device(sampler.rng.integers(len(X), size=(n_steps, _BATCH_SIZE))):
            odds = network(X[rows])[:, 0] + shifts[rows]
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(odds, y[rows].float()).backward()
            optimizer.step()
            schedule.step()
    layers = network.arrays()
    layers[0][:-1] *= gains[:, None]  # the first layer takes the standardising over
    layers[0][-1] -= centres @ layers[0][:-1]
    return layers


def log_odds(layers: list[np.ndarray], columns: np.ndarray) -> np.ndarray:
    network = Perceptron(layers, _ACTIVATION, torch.device("cpu"))
    return map_rows(lambda rows: network(torch.tensor(rows)), columns)[:, 0].numpy()
