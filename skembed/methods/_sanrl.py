"""SANRL: an autoencoder of aggregated attributes, trained jointly with skip-gram."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus

from skembed._parameters import AUTO, BOOLEAN, WEIGHT, Rule, integer
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks
from skembed.linalg._propagation import SparseOperator, row_normalised, with_self_loops
from skembed.linalg._sketches import standardise_
from skembed.linalg._state import State
from skembed.nn._layers import Autoencoder, NodeTable, squared_error
from skembed.nn._trainer import Model
from skembed.walks._walker import PADDING, make_noise, make_walker, noise_nodes, random_walks

_SHARED_NEGATIVES = 64
_CONTEXT_RATE = 0.1
K = dict(sb=2.0)


class SANRLModel(Model):
    """The three losses. A node's contexts are the next steps of a fresh walk from it."""

    def __init__(
        self,
        coder: Autoencoder,
        inputs: Tensor,
        links: sp.csr_array,
        *,
        window: int,
        n_negatives: int,
        weights: dict[str, float],
        state: State,
    ) -> None:
        super().__init__()
        self.coder, self.inputs, self.state, self.n_nodes = coder, inputs, state, len(inputs)
        self.window, self.n_negatives, self.weights = window, n_negatives, weights
        self.walker = make_walker(links)
        self.noise = make_noise(self.walker)
        # Starting from the codes, a context vector is of use before its first update.
        self.contexts = NodeTable(encode_all(coder, inputs))

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        rows, rng = self.inputs[nodes], self.state.rng
        codes, rebuilt = self.coder(rows)
        contexts = random_walks(self.walker, nodes, self.window + 1, rng)[:, 1:]
        negatives = noise_nodes(self.noise, np.zeros(_SHARED_NEGATIVES), rng)
        matrices = (weight for weight in self.coder.parameters() if weight.dim() == 2)
        return {
            "reconstruction": squared_error(rebuilt, rows),
            "skip_gram": self.skip_gram(codes, contexts, negatives),
            "penalty": torch.stack([weight.square().sum() for weight in matrices]).sum() / 2,
        }

    def skip_gram(self, codes: Tensor, contexts: np.ndarray, negatives: np.ndarray) -> Tensor:
        """Return the mean loss of a (node, context) pair. The batch shares its negatives."""
        # The rate undoes the mean and the term's weight, leaving plain SGD on each node's loss.
        rate = _CONTEXT_RATE * len(codes) / (self.weights["skip_gram"] or 1)
        near, far = (
            self.contexts.rows(self.state.on_device(nodes).clamp_min(0).long(), rate)
            for nodes in (contexts, negatives)
        )
        is_pair = self.state.on_device(contexts != PADDING)
        attraction = softplus(-(near * codes[:, None]).sum(dim=2))
        repulsion = self.n_negatives * softplus(codes @ far.T).mean(dim=1, keepdim=True)
        return ((attraction + repulsion) * is_pair).sum() / is_pair.sum().clamp_min(1)


def encode_all(coder: Autoencoder, inputs: Tensor) -> Tensor:
    return by_chunks(len(inputs), lambda rows: coder.encode(inputs[rows]))


class SANRL(NeuralEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **NeuralEmbedding._rules,
        "hidden_layers": HIDDEN_LAYERS,
        "activation": ACTIVATION,
        "aggregate": BOOLEAN,
        "self_weight": AUTO | WEIGHT,
        "window": integer(1, 1000),
        "n_negatives": integer(1, 1000),
        "reconstruction_weight": WEIGHT,
        "skip_gram_weight": WEIGHT,
        "weight_decay": WEIGHT,
    }

    def __init__(self, *, n_components=256, hidden_layers=(256,), activation="tanh", aggregate=True, self_weight="auto", window=2, n_negatives=5, reconstruction_weight=1.0, skip_gram_weight=.3, weight_decay=1e-5, rank=256, edge_focus=0.25, smoothing=6, sharpening=0.0, denoising=0.0, max_epochs=8, batch_size=256, learning_rate=0.001, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _batch_floats(self, batch: int) -> float:
        return super()._batch_floats(batch) + 4.0 * batch * self.window * self.n_components

    def _embed(self, run: Run) -> Tensor:
        return self._polish(run, self._smooth(run, self._codes(run)))

    def _codes(self, run: Run) -> Tensor:
        inputs = self._inputs(run)
        widths = [inputs.shape[1], *self.hidden_layers, self.n_components]
        coder = Autoencoder(widths, self.activation, run.state)
        self._train(run, coder, lambda: self._model(coder, inputs, run))
        return encode_all(coder, inputs)

    def _inputs(self, run: Run) -> Tensor:
        """Return the paper's M: each node's attributes averaged with its neighbours'."""
        rows = self._attributes(run).rows
        if not self.aggregate:
            return rows
        loops: Any = self.self_weight
        if loops == "auto":
            loops = 1 + K["sb"] * np.diff(run.links.indptr)
        mean = SparseOperator(row_normalised(with_self_loops(run.links, loops)), run.state.device)
        return standardise_(mean @ rows, run.state.scope("aggregated"))

    def _model(self, coder: Autoencoder, inputs: Tensor, run: Run) -> SANRLModel:
        weights = {
            "reconstruction": self.reconstruction_weight,
            "skip_gram": self.skip_gram_weight,
            "penalty": self.weight_decay,
        }
        return SANRLModel(
            coder,
            inputs,
            run.links,
            window=self.window,
            n_negatives=self.n_negatives,
            weights=weights,
            state=run.state,
        )
