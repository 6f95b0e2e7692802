"""Layers that take their initial weights from a seeded generator, never the global one."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from skembed.linalg._state import State

Activation = Callable[[Tensor], Tensor]

# Each passes through zero with slope one, so that a new network starts close to linear.
ACTIVATIONS: dict[str, Activation] = {
    "leaky_relu": lambda x: F.leaky_relu(x + 1, 0.2) - 1,
    "relu": lambda x: F.relu(x + 1) - 1,
    "sigmoid": lambda x: 4 * torch.sigmoid(x) - 2,
    "tanh": torch.tanh,
}


def random_rotation(n_inputs: int, n_outputs: int, state: State) -> Tensor:
    """Return a random matrix with orthonormal rows or columns."""
    tall = torch.linalg.qr(state.normal(max(n_inputs, n_outputs), min(n_inputs, n_outputs))).Q
    return (tall if n_inputs >= n_outputs else tall.T).contiguous()


class Dense(nn.Module):
    """An affine layer."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.contiguous())
        self.bias = nn.Parameter(weight.new_zeros(weight.shape[1]))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


class Perceptron(nn.Module):
    """Dense layers with an activation between them; the last is linear."""

    def __init__(self, weights: Sequence[Tensor], activation: str) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Dense(weight) for weight in weights)
        self.activation = ACTIVATIONS[activation]
        # Unit rows have small entries, which would never reach an activation's bend.
        self.gain = weights[0].shape[1] ** 0.5 / 2

    def forward(self, inputs: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            inputs = self.activation(layer(inputs) * self.gain) / self.gain
        return last(inputs)


def mirrored_weights(widths: Sequence[int], state: State) -> tuple[list[Tensor], list[Tensor]]:
    """Return first weights for an encoder through ``widths``, and for its decoder.

    Together they start as the best linear autoencoder of a sketch, whose leading columns
    matter most. That does the work of layer-wise pre-training.
    """
    encoder = []
    frame = state.identity(widths[0])  # the input's columns, in this layer
    for n_outputs in widths[1:]:
        kept = min(len(frame), n_outputs)
        rotation = random_rotation(kept, n_outputs, state)
        encoder.append(frame[:kept].T @ rotation)
        frame = rotation
    return encoder, [weight.T.clone() for weight in reversed(encoder)]


class Autoencoder(nn.Module):
    """An encoder through ``widths``, and a decoder that mirrors it."""

    def __init__(self, widths: Sequence[int], activation: str, state: State) -> None:
        super().__init__()
        encoder, decoder = mirrored_weights(widths, state)
        self.encode = Perceptron(encoder, activation)
        self.decode = Perceptron(decoder, activation)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the codes, and the rows rebuilt from them."""
        codes = self.encode(rows)
        return codes, self.decode(codes)


class NodeTable:
    """A free vector for each node, updated by SGD in the rows that a batch reads.

    Adam would touch every row at every step, and hold two more tables.
    """

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = vectors

    def rows(self, nodes: Tensor, learning_rate: float) -> Tensor:
        """Return the nodes' vectors, which the backward pass will update."""

        def descend(gradient: Tensor) -> None:
            steps = gradient.flatten(end_dim=-2)
            self.vectors.index_add_(0, nodes.flatten(), steps, alpha=-learning_rate)

        rows = F.embedding(nodes, self.vectors).requires_grad_()
        rows.register_hook(descend)
        return rows


def squared_error(predicted: Tensor, target: Tensor) -> Tensor:
    """Return the mean over rows of the squared distance."""
    return F.mse_loss(predicted, target, reduction="sum") / len(target)


def dropout(inputs: Tensor, rate: float, state: State) -> Tensor:
    """Zero a share of the entries, and scale up the others."""
    if not rate:
        return inputs
    keep = state.rng.random(inputs.shape, "float32") >= rate  # type: ignore[call-overload]
    return inputs * state.on_device(keep) / (1 - rate)
