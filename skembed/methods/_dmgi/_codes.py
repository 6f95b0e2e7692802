"""DMGI's step: a convolution and an encoder for each layer, pooled into their consensus."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._engine.step import Fitting, Training, fitted
from skembed._engine.steps.propagation import share_kept
from skembed._numeric.dense import TINY, Sampler, as_array
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.layers import random_layers, random_rotation
from skembed._numeric.propagation import diffusion_step
from skembed._numeric.tables import Table
from skembed._numeric.wide import SparseRows
from skembed.methods._dmgi._convolutions import (
    TRAINING_NODES,
    Examples,
    SketchConvolutions,
    SketchExamples,
    SparseConvolutions,
    SparseExamples,
)
from skembed.methods._dmgi._model import (
    Agreement,
    Discriminator,
    DMGIModel,
    LayerEncoders,
    measure_agreement,
)
from skembed.methods._networks import descend

AnyConvolutions = SketchConvolutions | SparseConvolutions

# The "auto" self-loop, for each hop, against all of a node's edges.
_OWN_SHARE = 1.8
# Just under half of the units start active, and training turns each into a detector.
_FIRST_BIAS = -0.1
# With nothing to detect, the units stay active and pass the attributes on whole.
_UNRELATED_BIAS = 2.0
# From a start at zero, the discriminator would pass no gradient to the encoders in a short run.
_FIRST_DISCRIMINATOR = 3.0


def xavier(sampler: Sampler, n_inputs: int, n_outputs: int) -> np.ndarray:
    return random_layers((n_inputs, n_outputs), sampler)[0][:-1]


class DMGICodes(Training):
    """The paper's H, pooled over the layers.

    It reads the rows, the layers and, if the rows are whole, a sketch to measure_agreement them by.
    """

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
    #: Each layer's first attention. Only stored models have one that is not flat.
    prior: tuple[float, ...]
    relevance: float
    #: From 0 to 1, how far the units start as detectors, and not as a linear map.
    selectivity: float
    agreement_weight: float
    #: How many of the cues an attention score reads.
    n_cues: int
    init: str
    encoder_bias: bool
    discriminator_bias: str
    rescale: bool
    reshuffle: bool
    dropout: float

    own_shares_: np.ndarray = fitted()
    #: Each layer's input is rescaled, so that a dense layer's short means still count.
    scales_: np.ndarray = fitted()
    weights_: np.ndarray = fitted()
    biases_: np.ndarray = fitted()
    queries_: np.ndarray = fitted()
    attention_: np.ndarray = fitted()

    takes_kept_rows = True

    def fit(self, fitting: Fitting, *tables: Any) -> Tensor:
        layers, sketch = tables[1], _sketch(*tables)
        # A fixed self-loop would vanish among many neighbours, however unlike they are.
        steps = map(diffusion_step, layers if self.self_weight == "auto" else [])
        shares = np.array([share_kept(sketch, step, 1, fitting).item() for step in steps])
        self.own_shares_ = _OWN_SHARE * self.order * np.sqrt(shares) / self.relevance
        inputs = self.convolutions(*tables)
        self._start(fitting, inputs)
        return self._train(fitting, inputs, self._agreement(inputs, *tables))

    def train(self, fitting: Fitting, *tables: Any) -> Tensor:
        inputs = self.convolutions(*tables)
        return self._train(fitting, inputs, self._agreement(inputs, *tables))

    def apply(self, *tables: Any, kept: KeptRows = NOTHING_KEPT) -> Tensor:
        inputs = self.convolutions(*tables, kept=kept)
        return self._pool(inputs, self._agreement(inputs, *tables, kept=kept))[0]

    def layer_codes(self, nodes: np.ndarray, *tables: Any) -> list[Tensor]:
        """Return each layer's own codes for some nodes."""
        inputs = self.convolutions(*tables)
        layers = range(inputs.n_layers)
        return [self._map_codes(Tensor.detach, inputs, layer)[nodes] for layer in layers]

    def convolutions(
        self,
        rows: Tensor | SparseRows,
        layers: list[sp.csr_array],
        *sketch: Tensor,
        kept: KeptRows = NOTHING_KEPT,
    ) -> AnyConvolutions:
        loops: list[Any] = [self.self_weight] * len(layers)
        if self.self_weight == "auto":
            pairs = zip(self.own_shares_.tolist(), layers, strict=True)
            loops = [1 + share * (np.diff(links.indptr) + 1) for share, links in pairs]
        steps = [diffusion_step(links, loops[n], kept.under(n)) for n, links in enumerate(layers)]
        if isinstance(rows, SparseRows):
            return SparseConvolutions(steps, self.order, rows)
        return SketchConvolutions(steps, self.order, rows, self.aggregation == "attention", kept)

    def _start(self, fitting: Fitting, inputs: AnyConvolutions) -> None:
        n_layers, width = inputs.n_layers, self.n_components
        self.scales_ = np.ones(n_layers, np.float32)
        if self.rescale:
            sizes = torch.stack([inputs.size(layer, fitting) for layer in range(n_layers)])
            self.scales_ = as_array((sizes + TINY).rsqrt())
        self.biases_ = np.zeros((n_layers, 1, width), np.float32)
        self.queries_ = np.zeros((n_layers, width + self.n_cues, 1), np.float32)
        if self.init == "random":
            shape = inputs.rows.shape[1], width
            self.weights_ = np.stack([xavier(fitting, *shape) for _ in range(n_layers)])
            self.queries_[:, :width] = [xavier(fitting, width, 1) for _ in range(n_layers)]
            return
        # All layers start alike, or their codes would have no common space to agree in.
        start = as_array(random_rotation(inputs.rows.shape[1], width, fitting))
        self.weights_ = np.tile(start, (n_layers, 1, 1))
        if self.encoder_bias:
            self.biases_ += (
                self.selectivity * _FIRST_BIAS + (1 - self.selectivity) * _UNRELATED_BIAS
            )

    def _agreement(
        self, inputs: AnyConvolutions, *tables: Any, kept: KeptRows = NOTHING_KEPT
    ) -> Agreement | None:
        if self.aggregation != "attention":
            return None
        if self.agreement_weight:
            return measure_agreement(_sketch(*tables), tables[1], kept)
        shape = inputs.n_layers, inputs.n_nodes, self.n_cues
        return Agreement(torch.ones(shape, dtype=torch.float32, device=inputs.device), None)

    def _encoders(self, device: torch.device) -> LayerEncoders:
        arrays = self.weights_, self.biases_, self.queries_, np.array(self.prior, np.float32)
        tensors = (torch.tensor(array, device=device) for array in arrays)
        encoders = LayerEncoders(*tensors, rescale=self.rescale)
        encoders.biases.requires_grad_(bool(self.encoder_bias))
        return encoders

    def _map_codes(
        self,
        function: Callable[..., Tensor],
        inputs: AnyConvolutions,
        layer: int,
        *others: Table,
        spare: Any = (),
    ) -> Table:
        """Apply a function to blocks of one layer's codes, and of other tables."""
        encoders = self._encoders(inputs.device)
        weights = encoders.weights[layer].detach() * self.scales_[layer].item()

        def apply(products: Tensor, *blocks: Tensor) -> Tensor:
            return function(encoders(products, layer), *blocks)

        return inputs.map_products(apply, layer, weights, *others, spare=spare)

    def _train(
        self, fitting: Fitting, inputs: AnyConvolutions, agreement: Agreement | None
    ) -> Tensor:
        encoders = self._encoders(inputs.device)
        model = cache(lambda: self._model(fitting, inputs, agreement, encoders))
        latest = {}

        def keep() -> None:
            self.weights_, self.biases_, self.queries_ = map(as_array, encoders.parameters())
            pooled, shares = self._pool(inputs, agreement)
            self.attention_ = as_array(shares)
            latest["output"] = self._output(pooled, model)

        descend(self, fitting, model, keep)
        return latest.pop("output")  # the trainer's cycles would keep it alive

    def _model(
        self,
        fitting: Fitting,
        inputs: AnyConvolutions,
        agreement: Agreement | None,
        encoders: LayerEncoders,
    ) -> DMGIModel:
        return DMGIModel(encoders, **self._parts(fitting, inputs, agreement, encoders))

    def _output(self, pooled: Tensor, model: Callable[[], Any]) -> Tensor:
        """Return the output so far. A subclass stores here what else its model has learned."""
        return pooled

    def _pool(self, inputs: AnyConvolutions, agreement: Agreement | None) -> tuple[Table, Tensor]:
        """Return the pooled codes, which take in one layer at a time, and the layers' shares."""
        encoders, layers = self._encoders(inputs.device), range(inputs.n_layers)
        scores = encoders.weights.new_zeros(inputs.n_nodes, inputs.n_layers)
        for layer in layers if agreement is not None else ():
            score = partial(encoders.scores, layers=layer)
            scores[:, [layer]] = self._map_codes(score, inputs, layer, agreement.cues[layer])[:]  # type: ignore[union-attr]
        shares = scores.softmax(dim=1)
        pooled = self._map_codes(Tensor.mul_, inputs, 0, shares[:, :1])
        for layer in layers[1:]:
            others = shares[:, [layer]], pooled
            pooled = self._map_codes(_add_share, inputs, layer, *others, spare=[pooled])
        return pooled, shares

    def _parts(
        self,
        fitting: Fitting,
        inputs: AnyConvolutions,
        agreement: Agreement | None,
        encoders: LayerEncoders,
    ) -> dict[str, Any]:
        """Return the model's arguments besides the encoders."""
        nodes, labelled = self._training_nodes(fitting, inputs), None
        if fitting.labelled is not None:
            kept = fitting.sample(len(fitting.labelled[0]), TRAINING_NODES)
            known, labels = (array[kept] for array in fitting.labelled)
            nodes = np.union1d(nodes, known)
            labelled = np.searchsorted(nodes, known), labels
        matrix, bias = (fitting.on_device(array) for array in self._first_discriminator(fitting))
        learned = bias if self.discriminator_bias == "learned" else None
        return {
            "discriminator": Discriminator(matrix, learned, self.readout, encoders.slowness),
            "examples": self._examples(fitting, inputs, nodes),
            "agreement": agreement,
            "labelled": labelled,
            "weights": self._weights(has_labels=labelled is not None),
            "sampler": fitting,
        }

    def _training_nodes(self, fitting: Fitting, inputs: AnyConvolutions) -> np.ndarray:
        if fitting.schedule.batches_per_epoch is None:
            return np.arange(inputs.n_nodes)
        return fitting.sample(inputs.n_nodes, TRAINING_NODES)

    def _first_discriminator(self, sampler: Sampler) -> tuple[np.ndarray, np.ndarray]:
        width, bias = self.n_components, np.zeros(1, np.float32)
        if self.init == "random":
            return xavier(sampler, width, width), bias
        return _FIRST_DISCRIMINATOR * np.eye(width, dtype=np.float32), bias

    def _examples(self, fitting: Fitting, inputs: AnyConvolutions, nodes: np.ndarray) -> Examples:
        shared = nodes, fitting, self.reshuffle, self.dropout
        if isinstance(inputs, SketchConvolutions):
            return SketchExamples(inputs, *shared, at_unit_length=self.rescale)
        return SparseExamples(inputs, *shared, scales=fitting.on_device(self.scales_))

    def _weights(self, *, has_labels: bool) -> dict[str, float]:
        # Along unrelated edges true attributes look like shuffled ones: there is only noise to fit.
        weights = {
            "infomax": self.relevance,
            "consensus": self.relevance * self.consensus_weight,
            "corruption": self.relevance * self.corruption_weight,
            "penalty": self.weight_decay,
        }
        if self.agreement_weight:
            weights["agreement"] = self.relevance * self.agreement_weight
        if has_labels:
            weights |= {"supervised": self.supervised_weight, "confidence": self.confidence_weight}
        return weights


def _add_share(codes: Tensor, share: Tensor, so_far: Tensor) -> Tensor:
    return so_far.addcmul(codes, share)


def _sketch(rows: Any, layers: list[sp.csr_array], sketch: Tensor | None = None) -> Tensor:
    return rows if sketch is None else sketch
