"""MVC-DNE: multi-view correlation learning for deep network embedding."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from skembed._parameters import POSITIVE, Rule, one_of, real
from skembed.base._run import Run
from skembed.base._two_views import TwoViewEmbedding
from skembed.linalg._sketches import Sketch
from skembed.linalg._state import State
from skembed.nn._layers import Dense, Perceptron, dropout, mirrored_weights
from skembed.nn._reconstruction import SparseTarget
from skembed.nn._trainer import Model

VIEWS = ("structure", "attribute")
# Stressing the non-zeros makes the best reconstruction several times longer than a code.
_DECODER_GAIN = 8.0
K = dict(cs=0.3)


class Encoders(nn.Module):
    """DB's encoders: each view has its own."""

    def __init__(self, widths: list[list[int]], activation: str, state: State) -> None:
        super().__init__()
        self.own = nn.ModuleList(Perceptron(mirrored_weights(w, state)[0], activation) for w in widths)

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        return [encode(rows) for encode, rows in zip(self.own, views, strict=True)]


class GatedEncoders(Encoders):
    """EB's encoders: a gate lets the other view make up for what dropout removed."""

    def __init__(self, widths: list[list[int]], activation: str, rate: float, state: State) -> None:
        super().__init__(widths, activation, state)
        self.rate, self.state, width = rate, state, widths[0][-1]
        starts = [mirrored_weights(w, state)[0] for w in reversed(widths)]
        for weights in starts:
            weights[-1] *= K["cs"]
        self.cross = nn.ModuleList(Perceptron(weights, activation) for weights in starts)
        self.gates = nn.ModuleList(
            Dense(torch.zeros(2 * width, width, device=state.device)) for _ in VIEWS
        )

    def forward(self, views: Sequence[Tensor]) -> list[Tensor]:
        codes = []
        for view, own in enumerate(super().forward(views)):
            own = dropout(own, self.rate * self.training, self.state)
            cross = self.cross[view](views[1 - view])
            codes.append(own + self.gates[view](torch.hstack([cross, own])).sigmoid() * cross)
        return codes


class MVCDNEModel(Model):
    """Each view is rebuilt from its own code and, if ``weights`` has the term, from the other's."""

    def __init__(
        self,
        encoders: Encoders,
        decoders: dict[str, Perceptron],
        inputs: Sequence[Tensor],
        targets: Sequence[SparseTarget],
        weights: dict[str, float],
    ) -> None:
        super().__init__()
        self.encoders, self.decoders = encoders, nn.ModuleDict(decoders)
        self.inputs, self.targets, self.weights = inputs, targets, weights
        self.n_nodes = len(inputs[0])

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        codes = self.encoders([rows[nodes] for rows in self.inputs])
        terms = {}
        for view, name in enumerate(VIEWS):
            sources = {f"{name}_self": codes[view], f"{name}_cross": codes[1 - view]}
            rebuilt = {t: self.decoders[t](code) for t, code in sources.items() if t in self.weights}
            coordinates = _DECODER_GAIN * torch.stack(list(rebuilt.values()), dim=1)
            terms |= dict(zip(rebuilt, self.targets[view].errors(nodes, coordinates), strict=True))
        return terms


class MVCDNE(TwoViewEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **TwoViewEmbedding._rules,
        "variant": one_of("decoder", "encoder"),
        "cross_view_weight": real(0, 1),
        "dropout": real(0, 0.99),
        "structure_nonzero_weight": POSITIVE,
        "attribute_nonzero_weight": POSITIVE,
    }

    def __init__(self, *, n_components=256, variant="decoder", structure_hidden_layers=(), attribute_hidden_layers=(), activation="sigmoid", order=1, cross_view_weight=0.5, dropout=0.5, structure_nonzero_weight=7.0, attribute_nonzero_weight=5.0, structure_weight=0.3, rank=256, edge_focus=0.25, smoothing=8, sharpening=0.0, denoising=0.5, max_epochs=8, batch_size=256, learning_rate=0.001, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _embed(self, run: Run) -> Tensor:
        return self._polish(run, self._smooth(run, self._codes(run)))

    def _codes(self, run: Run) -> Tensor:
        views = self._structure(run, self.order), self._attributes(run)
        widths = self._widths(views[0].rows, views[1].rows)
        if self.variant == "decoder":
            encoders = Encoders(widths, self.activation, run.state)
        else:
            encoders = GatedEncoders(widths, self.activation, self.dropout, run.state)
        self._train(run, encoders, lambda: self._model(run, encoders, views))
        return self._join(run, lambda rows: encoders([view.rows[rows] for view in views]))

    def _model(self, run: Run, encoders: Encoders, views: Sequence[Sketch]) -> MVCDNEModel:
        inputs = [view.rows for view in views]
        stresses = self.structure_nonzero_weight, self.attribute_nonzero_weight
        shares = {"self": 1.0}
        if self.variant == "decoder":
            shares = {"self": 1 - self.cross_view_weight, "cross": self.cross_view_weight}
        weights, decoders = {}, {}
        for name, widths, stress in zip(VIEWS, self._widths(*inputs), stresses, strict=True):
            for source, share in shares.items():
                weights[f"{name}_{source}"] = share / stress**2  # puts both views on one scale
                *hidden, last = mirrored_weights(widths, run.state)[1]
                decoders[f"{name}_{source}"] = Perceptron([*hidden, last * 0], self.activation)
        targets = [
            SparseTarget(rows, view.basis, stress, run.state)
            for rows, view, stress in zip(self._target_rows(run), views, stresses, strict=True)
        ]
        return MVCDNEModel(encoders, decoders, inputs, targets, weights)

    def _target_rows(self, run: Run) -> list[Callable[[np.ndarray], sp.csr_array]]:
        """Return, for each view, a function from nodes to the rows that must be rebuilt."""
        scaler, attributes = self._scaler(run), run.context.attributes

        def link_rows(nodes: np.ndarray) -> sp.csr_array:
            return normalize(run.links[nodes])

        def attribute_rows(nodes: np.ndarray) -> sp.csr_array:
            return scaler(attributes[nodes], keep_missing=True)

        return [link_rows, attribute_rows if len(scaler.columns) else link_rows]
