"""DMGI's step: a convolution and an encoder for each layer, pooled into their consensus."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skembed.linalg import (
    CHUNK_ROWS,
    TINY,
    SparseOperator,
    as_array,
    diffusion_step,
    like,
    mean_square,
)
from skembed.methods._dmgi._model import DMGIModel, Examples, LayerEncoders
from skembed.nn import random_rotation, train
from skembed.steps import Fitting, Training, fitted, share_kept

_TRAINING_NODES = 16_384
# The "auto" self-loop, for each hop, against all of a node's edges.
_OWN_SHARE = 1.8
# Just under half of the units start active, and training turns each into a detector.
_FIRST_BIAS = -0.1
# With nothing to detect, the units stay active and pass the attributes on whole.
_UNRELATED_BIAS = 2.0


class Convolutions:
    """Each layer's ``S^order``. Of a large graph, only one layer's result is held at a time."""

    def __init__(self, steps: list[sp.csr_array], order: int, rows: Tensor) -> None:
        self.rows, self._order = rows, order
        self._steps = [SparseOperator(step, rows.device) for step in steps]
        self._n_held = len(steps) if len(rows) <= _TRAINING_NODES else 1
        self._held: dict[int, Tensor] = {}

    def true(self, layer: int) -> Tensor:
        if layer not in self._held:
            if len(self._held) == self._n_held:
                self._held.clear()
            self._held[layer] = self.of(self.rows, layer)
        return self._held[layer]

    def of(self, rows: Tensor, layer: int) -> Tensor:
        for _ in range(self._order):
            rows = self._steps[layer] @ rows
        return rows


class DMGICodes(Training):
    """The paper's H, pooled over the layers. ``prior`` is each layer's first attention."""

    n_components: int
    aggregation: str
    readout: str
    self_weight: float | str
    order: int
    consensus_weight: float
    corruption_weight: float
    weight_decay: float
    supervised_weight: float
    confidence_weight: float
    prior: tuple[float, ...]
    relevance: float
    #: From 0 to 1, how far the units start as detectors, and not as a linear map.
    selectivity: float

    own_shares_: np.ndarray = fitted()
    #: Each layer's input is rescaled, so that a dense layer's short means still count.
    scales_: np.ndarray = fitted()
    weights_: np.ndarray = fitted()
    biases_: np.ndarray = fitted()
    queries_: np.ndarray = fitted()
    attention_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, layers: list[sp.csr_array]) -> Tensor:
        # A fixed self-loop would vanish among many neighbours, however unlike they are.
        measured = layers if self.self_weight == "auto" else []
        kept = np.array([share_kept(rows, diffusion_step(m), 1, fitting).item() for m in measured])
        self.own_shares_ = _OWN_SHARE * self.order * np.sqrt(kept) / self.relevance
        inputs = self.convolutions(rows, layers)
        sizes = torch.stack([mean_square(inputs.true(layer)) for layer in range(len(layers))])
        self.scales_ = as_array((sizes + TINY).rsqrt())
        # All layers start alike, or their codes would have no common space to agree in.
        start = as_array(random_rotation(rows.shape[1], self.n_components, fitting))
        self.weights_ = np.tile(start, (len(layers), 1, 1))
        bias = self.selectivity * _FIRST_BIAS + (1 - self.selectivity) * _UNRELATED_BIAS
        self.biases_ = np.full((len(layers), 1, self.n_components), bias, np.float32)
        self.queries_ = np.zeros((len(layers), self.n_components, 1), np.float32)
        return self._train(fitting, inputs)

    def train(self, fitting: Fitting, rows: Tensor, layers: list[sp.csr_array]) -> Tensor:
        return self._train(fitting, self.convolutions(rows, layers))

    def apply(self, rows: Tensor, layers: list[sp.csr_array]) -> Tensor:
        return self._pool(self.convolutions(rows, layers))[0]

    def layer_codes(
        self, nodes: np.ndarray, rows: Tensor, layers: list[sp.csr_array]
    ) -> list[Tensor]:
        """Return each layer's own codes for some nodes."""
        inputs, encoders = self.convolutions(rows, layers), self._encoders(rows)
        scales = enumerate(self.scales_.tolist())
        return [encoders(inputs.true(layer)[nodes] * scale, layer) for layer, scale in scales]

    def convolutions(self, rows: Tensor, layers: list[sp.csr_array]) -> Convolutions:
        loops: list[Any] = [self.self_weight] * len(layers)
        if self.self_weight == "auto":
            pairs = zip(self.own_shares_.tolist(), layers, strict=True)
            loops = [1 + share * (np.diff(links.indptr) + 1) for share, links in pairs]
        return Convolutions(list(map(diffusion_step, layers, loops)), self.order, rows)

    def _encoders(self, rows: Tensor) -> LayerEncoders:
        arrays = self.weights_, self.biases_, self.queries_, np.array(self.prior, np.float32)
        return LayerEncoders(*(like(rows, array) for array in arrays))

    def _train(self, fitting: Fitting, inputs: Convolutions) -> Tensor:
        encoders = self._encoders(inputs.rows)
        self.history_ = train(
            lambda: self._model(encoders, self._examples(fitting, inputs), fitting),
            fitting,
            fitting.schedule,
        )
        self.weights_, self.biases_, self.queries_ = map(as_array, encoders.parameters())
        pooled, scores = self._pool(inputs)
        self.attention_ = as_array(scores.softmax(dim=1))
        return pooled

    def _pool(self, inputs: Convolutions) -> tuple[Tensor, Tensor]:
        """Pool one layer at a time, by a running softmax, so that layers cost no memory."""
        encoders = self._encoders(inputs.rows)
        pooled = inputs.rows.new_zeros(len(inputs.rows), self.n_components)
        scores = pooled.new_zeros(len(pooled), len(self.prior))
        for layer, scale in enumerate(self.scales_.tolist()):
            tables = inputs.true(layer), pooled, scores[:, : layer + 1]
            for rows, so_far, scored in zip(*(t.split(CHUNK_ROWS) for t in tables), strict=True):
                codes = encoders(rows * scale, layer)
                if self.aggregation == "attention":
                    scored[:, -1:] = encoders.scores(codes, layer)
                so_far.lerp_(codes, scored.softmax(dim=1)[:, -1:])
        return pooled, scores

    def _examples(self, fitting: Fitting, inputs: Convolutions) -> Examples:
        n_nodes, layers = len(inputs.rows), range(len(self.prior))
        nodes, labelled, labels = fitting.sample(n_nodes, _TRAINING_NODES), None, None
        if fitting.labelled is not None:
            kept = fitting.sample(len(fitting.labelled[0]), _TRAINING_NODES)
            labelled, labels = (array[kept] for array in fitting.labelled)
            nodes = np.union1d(nodes, labelled)
            labelled = np.searchsorted(nodes, labelled)
        true = torch.stack([inputs.true(layer)[nodes] for layer in layers])
        shuffled = inputs.rows[fitting.rng.permutation(n_nodes)]
        corrupted = torch.stack([inputs.of(shuffled, layer)[nodes] for layer in layers])
        # At one length, or the discriminator would need to look at nothing else.
        return Examples(normalize(true, dim=2), normalize(corrupted, dim=2), labelled, labels)

    def _model(self, encoders: LayerEncoders, examples: Examples, fitting: Fitting) -> DMGIModel:
        # Along unrelated edges true attributes look like shuffled ones: there is only noise to fit.
        weights = {
            "infomax": self.relevance,
            "consensus": self.relevance * self.consensus_weight,
            "corruption": self.relevance * self.corruption_weight,
            "penalty": self.weight_decay,
        }
        if examples.labels is not None:
            weights |= {"supervised": self.supervised_weight, "confidence": self.confidence_weight}
        return DMGIModel(
            encoders,
            examples,
            attends=self.aggregation == "attention",
            readout=self.readout,
            weights=weights,
            sampler=fitting,
        )
