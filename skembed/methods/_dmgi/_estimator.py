"""The DMGI estimator."""

from collections.abc import Callable, Hashable, Mapping
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from skembed._parameters import AUTO, BOOLEAN, WEIGHT, Rule, one_of
from skembed.base._attributed import HOPS
from skembed.base._multiplex import MultiplexMixin
from skembed.base._neural import NeuralEmbedding
from skembed.base._run import Run
from skembed.graph import as_graph, context_of
from skembed.linalg._dense import CHUNK_ROWS, TINY, mean_square
from skembed.linalg._finishing import share_kept
from skembed.linalg._propagation import SparseOperator, diffusion_step
from skembed.linalg._state import State
from skembed.methods._dmgi._model import DMGIModel, Examples, LayerEncoders

_TRAINING_NODES = 16_384
K = dict(sb=0.5, kq=0.75, t=0.5)


class Convolution:
    """One layer's ``S^order``, rescaled so that a dense layer's short means still count."""

    def __init__(
        self, links: sp.csr_array, rows: Tensor, self_weight: Any, order: int, state: State
    ) -> None:
        def own_share() -> Tensor:
            step = SparseOperator(diffusion_step(links), state.device)
            return K["sb"] * order * share_kept(rows, step, 1, state) ** K["kq"]

        if self_weight == "auto":
            # A fixed weight would vanish among many neighbours, however unlike they are.
            share = state.tensor("own_share", own_share).item()
            self_weight = 1 + share * (np.diff(links.indptr) + 1)
        self._step = SparseOperator(diffusion_step(links, self_weight), state.device)
        self._order, self._state = order, state

    def __call__(self, rows: Tensor) -> Tensor:
        for _ in range(self._order):
            rows = self._step @ rows
        return rows.mul_(self._state.tensor("scale", lambda: (mean_square(rows) + TINY) ** (-K["t"] / 2)))


class DMGI(MultiplexMixin, NeuralEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **NeuralEmbedding._rules,
        "aggregation": one_of("mean", "attention"),
        "readout": one_of("mean", "max"),
        "self_weight": AUTO | WEIGHT,
        "order": HOPS,
        "consensus_weight": WEIGHT,
        "corruption_weight": WEIGHT,
        "weight_decay": WEIGHT,
        "semi_supervised": BOOLEAN,
        "supervised_weight": WEIGHT,
    }

    def __init__(self, *, n_components=256, aggregation="mean", readout="mean", self_weight="auto", order=3, consensus_weight=0.01, corruption_weight=0.01, weight_decay=1e-5, semi_supervised=False, supervised_weight=0.1, rank=256, edge_focus=0.4, smoothing=0, sharpening=6.0, denoising=2.0, max_epochs=6, batch_size=256, learning_rate=0.0005, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    @property
    def attention_(self) -> pd.DataFrame:
        """Each node's share of attention for each layer."""
        return pd.DataFrame(self.state_["attention"], self.node_ids_, self._layer_index, copy=True)

    @property
    def layer_weights_(self) -> pd.Series:
        """Each layer's mean attention."""
        return self.attention_.mean().rename("weight")

    def transform_layers(self, X: Any) -> dict[Hashable, np.ndarray]:
        """Return each layer's own codes (the paper's H_r) for the selected nodes, by name."""
        check_is_fitted(self)
        graph = as_graph(X)
        with self._transforming(context_of(graph)) as (fitted, run):
            encoders, inputs = fitted._encoders(run)
            return {
                name: encoders(inputs(layer)[graph.indices], layer).numpy(force=True)
                for layer, name in enumerate(self.schema_.layer_names)
            }

    def _uses_labels(self) -> bool:
        return bool(self.semi_supervised)

    def _embed(self, run: Run) -> Tensor:
        codes, scores = self._pooled_codes(run)
        run.state.replace("attention", scores.softmax(dim=1).numpy(force=True))
        # Z is the pooled code less a constant, so centring the codes yields it for any node.
        return self._polish(run, self._smooth(run, codes))

    def _pooled_codes(self, run: Run) -> tuple[Tensor, Tensor]:
        """Pool one layer at a time, by a running softmax, so that layers cost no memory."""
        encoders, inputs = self._encoders(run)
        pooled = torch.zeros(run.context.n_nodes, self.n_components, device=run.state.device)
        scores = pooled.new_zeros(len(pooled), len(encoders.weights))
        for layer in range(scores.shape[1]):
            blocks = (t.split(CHUNK_ROWS) for t in (inputs(layer), pooled, scores[:, : layer + 1]))
            for rows, so_far, scored in zip(*blocks, strict=True):
                codes = encoders(rows, layer)
                if self.aggregation == "attention":
                    scored[:, -1:] = encoders.scores(codes, layer)
                so_far.lerp_(codes, scored.softmax(dim=1)[:, -1:])
        return pooled, scores

    def _encoders(self, run: Run) -> tuple[LayerEncoders, Callable[[int], Tensor]]:
        """Return the trained encoders, and a function that gives a layer's input rows."""
        state, rows, layers = run.state, self._attributes(run).rows, self._layer_links(run)
        prior = state.on_device(self._layer_weights(run, rows, layers)).float()
        convolutions = [
            Convolution(links, rows, self.self_weight, self.order, state.scope(f"layer{index}"))
            for index, links in enumerate(layers)
        ]
        is_small = len(rows) <= _TRAINING_NODES
        inputs = lru_cache(len(layers) if is_small else 1)(lambda layer: convolutions[layer](rows))
        encoders = LayerEncoders(rows.shape[1], self.n_components, prior, state)

        def examples() -> Examples:
            nodes, labelled, labels = state.sample(len(rows), _TRAINING_NODES), None, None
            if run.labelled is not None and run.labels is not None:
                kept = state.sample(len(run.labels), _TRAINING_NODES)
                nodes, labels = np.union1d(nodes, run.labelled[kept]), run.labels[kept]
                labelled = np.searchsorted(nodes, run.labelled[kept])
            true = torch.stack([inputs(layer)[nodes] for layer in range(len(layers))])
            shuffled = rows[state.rng.permutation(len(rows))]
            corrupted = torch.stack([convolve(shuffled)[nodes] for convolve in convolutions])
            return Examples(true, corrupted, labelled, labels)

        self._train(run, encoders, lambda: self._model(encoders, examples(), state))
        return encoders, inputs

    def _model(self, encoders: LayerEncoders, examples: Examples, state: State) -> DMGIModel:
        weights = {
            "infomax": 1.0,
            "consensus": self.consensus_weight,
            "corruption": self.corruption_weight,
            "penalty": self.weight_decay,
        }
        if self.semi_supervised:
            weights["supervised"] = self.supervised_weight
        attends = self.aggregation == "attention"
        return DMGIModel(
            encoders, examples, attends=attends, readout=self.readout, weights=weights, state=state
        )
