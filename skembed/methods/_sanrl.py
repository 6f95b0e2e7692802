"""SANRL."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus, normalize

from skembed._parameters import AUTO, BOOLEAN, WEIGHT, Rule, integer
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks, unit_rows_
from skembed.linalg._propagation import SparseOperator, row_normalised, with_self_loops
from skembed.linalg._sketches import standardise_
from skembed.nn._layers import Autoencoder, NodeTable, squared_error, dropout
from skembed.nn._trainer import Model
from skembed.walks._walker import PADDING, make_noise, make_walker, noise_nodes, random_walks

K = dict(scale=3.0, tlr=0.1, drop=0.0, sa=1.0, sb=0.3)


class SANRLModel(Model):
    def __init__(self, inputs, coder, weights, state):
        super().__init__()
        self.inputs, self.coder, self.weights, self.state = inputs, coder, weights, state

    def forward(self, nodes):
        rng, dev = self.state.rng, self.state.on_device
        contexts = dev(random_walks(self.walker, nodes, self.window + 1, rng)[:, 1:]).long()
        noise = dev(noise_nodes(self.noise, np.zeros(64), rng)).long()
        m = self.inputs[nodes]
        codes = self.coder.encode(dropout(m, K["drop"], self.state))
        is_pair = contexts != PADDING
        attraction = softplus(-(self.table[contexts.clamp_min(0)] * codes[:, None]).sum(dim=2))
        repulsion = self.n_negatives * softplus(codes @ self.table[noise].T).mean(dim=1, keepdim=True)
        return {
            "reconstruction": squared_error(self.coder.decode(codes), m),
            "skip_gram": ((attraction + repulsion) * is_pair).sum() / is_pair.sum().clamp_min(1),
            "penalty": sum(p.square().sum() for p in self.parameters() if p.dim() == 2) / 2,
        }


class SANRL(NeuralEmbedding):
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

    def __init__(self, *, n_components=256, hidden_layers=(256,), activation="tanh", aggregate=True, self_weight="auto", window=5, n_negatives=5, reconstruction_weight=1.0, skip_gram_weight=.1, weight_decay=1e-5, rank=256, edge_focus=0.25, smoothing=8, sharpening=0.0, denoising=0.0, max_epochs=10, batch_size=256, learning_rate=0.001, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _embed(self, run: Run) -> Tensor:
        state = run.state
        inputs = self._attributes(run).rows
        if self.aggregate:
            loops = K["sa"] + K["sb"] * np.diff(run.links.indptr) if self.self_weight == "auto" else self.self_weight
            mean = SparseOperator(row_normalised(with_self_loops(run.links, loops)), state.device)
            inputs = standardise_(mean @ inputs, state.scope("aggregated"))
        coder = Autoencoder([inputs.shape[1], *self.hidden_layers, self.n_components], self.activation, state)
        model = SANRLModel(inputs, coder, dict(reconstruction=self.reconstruction_weight, skip_gram=self.skip_gram_weight, penalty=self.weight_decay), state)
        encode = lambda: by_chunks(len(inputs), lambda chunk: coder.encode(inputs[chunk]))
        model.walker = make_walker(run.links); model.noise = make_noise(model.walker)
        model.window, model.n_negatives = self.window, self.n_negatives
        model.table = NodeTable(encode() * K["scale"], K["tlr"] * self.batch_size / max(self.skip_gram_weight, 1e-9))
        self._train(run, model)
        return self._polish(run, self._smooth(run, encode()))
