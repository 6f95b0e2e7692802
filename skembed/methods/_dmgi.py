"""DMGI."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus, cross_entropy

from skembed._parameters import AUTO, BOOLEAN, POSITIVE, WEIGHT, Rule, integer, one_of
from skembed.base._attributed import HOPS
from skembed.base._multiplex import MultiplexMixin
from skembed.base._neural import NeuralEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks, unit_rows_, mean_square
from skembed.linalg._propagation import SparseOperator, diffusion_step
from skembed.linalg._sketches import standardise_
from skembed.nn._layers import Dense, squared_error, dropout, random_rotation
from skembed.nn._trainer import Model

K = dict(gain=8.0, b0=0.5, sa=1.0, sb=0.3, drop=0.0, mixed=1)


class DMGIModel(Model):
    def __init__(self, n_inputs, width, prior, est, state):
        super().__init__()
        self.est, self.state = [est], state
        start = random_rotation(n_inputs, width, state)
        self.encoders = nn.Parameter(start.repeat(len(prior), 1, 1))
        self.biases = nn.Parameter(torch.full((len(prior), 1, width), K["b0"]))
        self.discriminator = Dense(torch.zeros(width, width))
        self.threshold = nn.Parameter(torch.zeros(()))
        self.queries = nn.Parameter(torch.zeros(len(prior), width, 1))
        self.prior = prior.log()[:, None, None]

    def encode(self, x):
        return torch.baddbmm(self.biases, x * K["gain"], self.encoders).relu()

    def pool(self, h):
        if self.est[0].aggregation == "mean":
            return h.mean(0)
        return ((h @ self.queries + self.prior).softmax(0) * h).sum(0)

    def forward(self, nodes):
        est = self.est[0]
        h, fake = self.encode(dropout(self.true[:, nodes], K["drop"], self.state)), self.encode(self.fake[:, nodes])
        summary = (h.mean(1) if est.readout == "mean" else h.amax(1)).sigmoid()
        w = (summary @ self.discriminator.weight)[:, :, None] / K.get("ds", 1)
        infomax = (softplus(-(h @ w + self.threshold)) + softplus(fake @ w + self.threshold)).mean((1, 2)).sum() / 2
        H, F = self.pool(h), self.pool(fake)
        Z = (K["zs"] * (H - F.mean(0))).detach()
        return {"infomax": infomax, "consensus": (Z - H).square().mean(), "corruption": -(Z - F).square().mean(), "penalty": self.encoders.square().sum() + self.discriminator.weight.square().sum()}

K["zs"] = 10; K["ds"] = 16


class DMGI(MultiplexMixin, NeuralEmbedding):
    _rules: ClassVar[Mapping[str, Rule]] = {
        **NeuralEmbedding._rules,
        "aggregation": one_of("mean", "attention"),
        "readout": one_of("mean", "max"),
        "self_weight": AUTO | WEIGHT,
        "order": HOPS,
        "consensus_weight": WEIGHT,
        "weight_decay": WEIGHT,
    }

    def __init__(self, *, n_components=256, aggregation="mean", readout="mean", self_weight="auto", order=2, consensus_weight=0.01, weight_decay=1e-5, rank=256, edge_focus=0.25, smoothing=0, sharpening=0.0, denoising=0.0, max_epochs=10, batch_size=256, learning_rate=0.001, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _embed(self, run: Run) -> Tensor:
        state = run.state
        x = self._attributes(run).rows
        layers = self._layer_links(run)
        prior = self._layer_weights(run, x, layers)
        shuffled = x[state.rng.permutation(len(x))]
        true, fake = [], []
        for links in layers:
            loops = K["sa"] + K["sb"] * np.diff(links.indptr) if self.self_weight == "auto" else self.self_weight
            step = SparseOperator(diffusion_step(links, loops), state.device)
            t, f = x, shuffled
            for _ in range(self.order):
                t, f = step @ t, step @ f
            s = mean_square(t) ** -.5
            true.append(t * s); fake.append(f * s)
        model = DMGIModel(x.shape[1], self.n_components, torch.tensor(prior).float(), self, state)
        model.true, model.fake = torch.stack(true), torch.stack(fake)
        model.weights = dict(infomax=1, consensus=self.consensus_weight, corruption=self.consensus_weight, penalty=self.weight_decay)
        self._train(run, model)
        codes = model.pool(model.encode(model.true))
        return self._polish(run, self._smooth(run, codes, self._mixed_step(layers, prior)))
