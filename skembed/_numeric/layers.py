"""Layers that take their initial weights from a seeded generator, never the global one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skembed._numeric.dense import Sampler, as_array, dominant_subspace
from skembed._numeric.wide import Rows, WideRows

_SMALL_TABLE = 2**15
_PLAIN: dict[str, Callable[[Tensor], Tensor]] = {
    "leaky_relu": partial(F.leaky_relu, negative_slope=0.2),
    "relu": F.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
# Each passes through zero with slope one, so that a new network starts close to linear.
_CENTRED: dict[str, Callable[[Tensor], Tensor]] = {
    "leaky_relu": lambda x: _PLAIN["leaky_relu"](x + 1) - 1,
    "relu": lambda x: F.relu(x + 1) - 1,
    "sigmoid": lambda x: 4 * torch.sigmoid(x) - 2,
    "tanh": torch.tanh,
}


@dataclass(frozen=True)
class Activation:
    """A function by name, plain or centred, and whether it follows a network's last layer too."""

    name: str
    is_centred: bool = True
    is_final: bool = False


def random_rotation(n_inputs: int, n_outputs: int, sampler: Sampler) -> Tensor:
    """Return a random matrix with orthonormal rows or columns."""
    tall = torch.linalg.qr(sampler.normal(max(n_inputs, n_outputs), min(n_inputs, n_outputs))).Q
    return (tall if n_inputs >= n_outputs else tall.T).contiguous()


class Dense(nn.Module):
    """An affine layer, from and to a matrix whose last row is the bias."""

    def __init__(self, layer: np.ndarray, device: torch.device) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(layer[:-1], device=device))
        self.bias = nn.Parameter(torch.tensor(layer[-1], device=device))

    def forward(self, inputs: Rows) -> Tensor:
        if isinstance(inputs, Tensor):
            return torch.addmm(self.bias, inputs, self.weight)
        return inputs @ self.weight + self.bias

    def array(self) -> np.ndarray:
        return as_array(torch.vstack([self.weight, self.bias]))


class Perceptron(nn.Module):
    """Dense layers with an activation between them."""

    def __init__(
        self, layers: Sequence[np.ndarray], activation: Activation, device: torch.device
    ) -> None:
        super().__init__()
        self.layers: Any = nn.ModuleList(Dense(layer, device) for layer in layers)
        self.activation = activation
        # Unit rows have small entries, which would never reach an activation's curved part.
        self.gain = layers[0].shape[1] ** 0.5 / 2

    def arrays(self) -> list[np.ndarray]:
        return [layer.array() for layer in self.layers]

    def forward(self, inputs: Rows) -> Tensor:
        outputs = self.through(0, inputs)
        for depth in range(1, len(self.layers)):
            outputs = self.through(depth, outputs)
        return outputs

    def through(self, depth: int, inputs: Rows) -> Tensor:
        """Apply one layer, and any activation that follows it."""
        outputs, activation = self.layers[depth](inputs), self.activation
        if depth == len(self.layers) - 1 and not activation.is_final:
            return outputs
        if activation.is_centred:
            return _CENTRED[activation.name](outputs * self.gain) / self.gain
        return _PLAIN[activation.name](outputs)


def require_depth(depth: int, *networks: Sequence[np.ndarray]) -> None:
    """Raise unless each stored network has this many layers."""
    if any(len(layers) != depth for layers in networks):
        raise ValueError(f"A network of {depth} layers has one missing or left over.")


def mirrored_layers(
    rows: Rows, widths: Sequence[int], sampler: Sampler
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return first layers for an encoder from the rows through ``widths``, and for its decoder.

    Together they start as the best linear autoencoder, which does the work of layer-wise
    pre-training.
    """
    encoder = []
    frame = _leading_axes(rows, widths[0], sampler)  # then the same axes, in each layer
    for n_outputs in widths:
        kept = min(len(frame), n_outputs)
        rotation = random_rotation(kept, n_outputs, sampler)
        encoder.append(frame[:kept].T @ rotation)
        frame = rotation
    return list(map(_unbiased, encoder)), [_unbiased(weight.T) for weight in reversed(encoder)]


def _leading_axes(rows: Rows, rank: int, sampler: Sampler) -> Tensor:
    """Return a row for each direction, the most important first, as a sketch's columns are."""
    if not isinstance(rows, WideRows):
        return sampler.identity(rows.shape[1])
    start = sampler.normal(rows.shape[1], min(rank, rows.shape[1]))
    return dominant_subspace(start, lambda basis: rows.transposed_times(rows.times(basis)), 3).T


def random_layers(widths: Sequence[int], sampler: Sampler) -> list[np.ndarray]:
    """Return layers through ``widths`` with Glorot and Bengio's uniform weights."""
    shapes = pairwise(widths)
    return [_unbiased(sampler.noise(*shape) * (24 / sum(shape)) ** 0.5) for shape in shapes]


def _unbiased(weight: Tensor) -> np.ndarray:
    return np.pad(as_array(weight), ((0, 1), (0, 0)))


class Autoencoder(nn.Module):
    """An encoder, and a decoder that mirrors it."""

    def __init__(
        self, layers: Sequence[Sequence[np.ndarray]], activation: Activation, device: torch.device
    ) -> None:
        super().__init__()
        self.encode, self.decode = (Perceptron(part, activation, device) for part in layers)

    def arrays(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return self.encode.arrays(), self.decode.arrays()

    def forward(self, rows: Rows) -> tuple[Tensor, Tensor]:
        """Return the codes, and the rows rebuilt from them."""
        codes = self.encode(rows)
        return codes, self.decode(codes)


class NodeTable(nn.Module):
    """A free vector for each node, updated by SGD in the rows that a batch reads.

    Adam would touch every row at every step, and hold two more tables. ``start`` gives the
    first vectors of some nodes. In a large table a row gets its own only when it is first read.
    """

    vectors: Tensor
    is_started: Tensor

    def __init__(self, n_nodes: int, start: Callable[[np.ndarray], Tensor]) -> None:
        super().__init__()
        first = start(np.arange(n_nodes if n_nodes <= _SMALL_TABLE else 1))
        # Buffers, so that a checkpoint holds them. Rows that are never written take no memory.
        self.register_buffer("vectors", first.new_empty(n_nodes, first.shape[1]))
        self.register_buffer("is_started", torch.arange(n_nodes, device=first.device) < len(first))
        self.vectors[: len(first)], self.start = first, start

    def rows(self, nodes: Tensor, learning_rate: float) -> Tensor:
        """Return the nodes' vectors, which the backward pass will update."""

        def descend(gradient: Tensor) -> None:
            steps = gradient.flatten(end_dim=-2)
            self.vectors.index_add_(0, nodes.flatten(), steps, alpha=-learning_rate)

        if len(fresh := nodes[~self.is_started[nodes]]):
            fresh = fresh.unique()
            self.vectors[fresh] = self.start(fresh.numpy(force=True))
            self.is_started[fresh] = True
        rows = F.embedding(nodes, self.vectors).requires_grad_()
        rows.register_hook(descend)
        return rows


def squared_error(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the mean over rows of the squared distance."""
    return F.mse_loss(predicted, target, reduction="sum") / len(target)


def dropout(inputs: Tensor, rate: float, sampler: Sampler) -> Tensor:
    """Zero a share of the entries, and scale up the others."""
    if not rate:
        return inputs
    keep = sampler.rng.random(inputs.shape, "float32") >= rate  # type: ignore[call-overload]
    return inputs * sampler.on_device(keep) / (1 - rate)
