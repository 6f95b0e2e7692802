from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from sklearn.preprocessing import normalize

from skembed._parameters import *
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding, halves
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks, unit_rows_
from skembed.nn._layers import *
from skembed.nn._layers import K as _K
from skembed.nn._reconstruction import SparseTarget
from skembed.nn._trainer import Model

K = dict(sw=0.5, cs=0.5, order=1, og=1.0, dz=0.0)


class M(Model):
    def __init__(self, est, inputs, targets, width, state):
        super().__init__()
        self.est, self.inputs, self.targets, self.state = [est], inputs, targets, state
        def enc(v, g=1):
            w = mirrored_weights([inputs[v].shape[1], *est.hidden_layers, width], state)[0]; w[-1] *= g
            return Perceptron(w, est.activation)
        def dec(v):
            w = mirrored_weights([inputs[v].shape[1], *est.hidden_layers, width], state)[1]; w[-1] *= K["dz"]
            return Perceptron(w, est.activation)
        self.own = nn.ModuleList([enc(0), enc(1)])
        self.dec = nn.ModuleList([dec(0), dec(1)])
        if est.variant == "decoder":
            self.cross = nn.ModuleList([dec(0), dec(1)])
        else:
            self.cross = nn.ModuleList([enc(1, 1), enc(0, K["cs"])])
            self.gates = nn.ModuleList([Dense(torch.zeros(2 * width, width)) for _ in range(2)])

    def encode(self, nodes):
        est = self.est[0]
        x = [i[nodes] for i in self.inputs]
        a = [self.own[v](x[v]) for v in (0, 1)]
        if est.variant == "decoder":
            return a
        out = []
        for v in (0, 1):
            own, c = dropout(a[v], est.dropout * self.training, self.state), self.cross[v](x[1 - v])
            out.append(own + self.gates[v](torch.hstack([c, own])).sigmoid() * c)
        return out

    def forward(self, nodes):
        y = self.encode(nodes); terms = {}
        for v in (0, 1):
            c = [self.dec[v](y[v])]
            if self.est[0].variant == "decoder":
                c.append(self.cross[v](y[1 - v]))
            terms |= dict(zip((f"s{v}", f"c{v}"), self.targets[v].errors(nodes, torch.stack(c, 1) * K["og"])))
        return terms


class MVCDNE(NeuralEmbedding):
    _rules: ClassVar[Mapping[str, Rule]] = {**NeuralEmbedding._rules, "variant": one_of("decoder", "encoder"), "hidden_layers": HIDDEN_LAYERS, "activation": ACTIVATION, "cross_view_weight": real(0, 1), "dropout": real(0, 0.99), "link_nonzero_weight": POSITIVE, "attribute_nonzero_weight": POSITIVE}

    def __init__(self, *, n_components=256, variant="decoder", hidden_layers=(), activation="sigmoid", cross_view_weight=0.5, dropout=0.5, link_nonzero_weight=7.0, attribute_nonzero_weight=5.0, rank=256, edge_focus=0.25, smoothing=8, sharpening=0.0, denoising=0.0, max_epochs=10, batch_size=256, learning_rate=0.002, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _embed(self, run: Run) -> Tensor:
        state = run.state
        s, a = self._structure(run, K["order"]), self._attributes(run)
        left, width = halves(self.n_components)
        b = self.link_nonzero_weight, self.attribute_nonzero_weight
        targets = [SparseTarget(normalize(run.links), s.basis, b[0], state), SparseTarget(self._scaler(run)(run.context.attributes), a.basis, b[1], state)]
        model = M(self, [s.rows, a.rows], targets, width, state)
        w = self.cross_view_weight if self.variant == "decoder" else 0
        model.weights = {f"s{v}": (1 - w) / b[v] ** 2 for v in (0, 1)} | ({f"c{v}": w / b[v] ** 2 for v in (0, 1)} if self.variant == "decoder" else {})
        self._train(run, model)

        def encode(chunk):
            u, v = model.encode(chunk)
            return torch.hstack([unit_rows_(u)[:, :left] * K["sw"], unit_rows_(v)])

        return self._polish(run, self._smooth(run, by_chunks(len(s.rows), encode)))
