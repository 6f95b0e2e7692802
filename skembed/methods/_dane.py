"""DANE: Deep Attributed Network Embedding."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import softplus, normalize

from skembed._parameters import WEIGHT, POSITIVE, Rule, one_of, real
from skembed.base._attributed import HOPS
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding, halves
from skembed.base._run import Run
from skembed.linalg._dense import TINY, by_chunks, unit_rows_
from skembed.linalg._state import State
from skembed.nn._layers import Autoencoder, squared_error, dropout
from skembed.nn._trainer import Model

K = dict(scale=5.0, sw=0.5, drop=0.0, norm=1)


class DANEModel(Model):
    def __init__(self, structure, attributes, links, autoencoders, negatives, weights, state):
        super().__init__()
        self.structure, self.attributes, self.links = structure, attributes, links
        self.structure_coder, self.attribute_coder = autoencoders
        self.negatives, self.weights, self.state = negatives, weights, state

    def forward(self, nodes):
        nodes = self.with_neighbours(nodes)
        m, x = self.structure[nodes], self.attributes[nodes]
        u, v = self.structure_coder.encode(dropout(m, K["drop"], self.state)), self.attribute_coder.encode(dropout(x, K["drop"], self.state))
        edges = self.state.on_device(self.links[nodes][:, nodes].toarray())
        non_edges = (edges == 0).fill_diagonal_(False)
        terms = {
            "high_order": squared_error(self.structure_coder.decode(u), m),
            "attribute": squared_error(self.attribute_coder.decode(v), x),
        }
        if K["norm"]:
            u, v = normalize(u), normalize(v)
        u, v = u * K["scale"] ** .5, v * K["scale"] ** .5
        return terms | {
            "first_order": first_order(u, edges, non_edges) + first_order(v, edges, non_edges),
            "agreement": self.agreement(u @ v.T, non_edges),
        }

    def with_neighbours(self, nodes):
        seeds = nodes[: (len(nodes) + 1) // 2] if len(nodes) < self.links.shape[0] else nodes
        starts, ends = self.links.indptr[seeds], self.links.indptr[seeds + 1]
        linked = ends > starts
        neighbours = self.links.indices[self.state.rng.integers(starts[linked], ends[linked])]
        return np.union1d(seeds, neighbours)

    def agreement(self, scores, non_edges):
        attraction = softplus(-scores.diagonal())
        if self.negatives == "all":
            repulsion = (softplus(scores) * non_edges).sum(dim=1) / non_edges.sum(dim=1).clamp_min(1)
        else:
            preference = -scores.detach() * (self.negatives != "random")
            if self.negatives != "most_negative":
                preference += self.state.on_device(self.state.rng.gumbel(size=scores.shape).astype(np.float32))
            chosen = preference.masked_fill(~non_edges, -torch.inf).argmax(dim=1, keepdim=True)
            repulsion = (softplus(scores.gather(1, chosen)) * non_edges.gather(1, chosen)).squeeze(1)
        return (attraction + repulsion).mean()


def first_order(codes, edges, non_edges):
    scores = codes @ codes.T
    attraction = edges / edges.sum().clamp_min(TINY)
    both = attraction + non_edges / non_edges.sum().clamp_min(1)
    return (softplus(scores) * both).sum() - (scores * attraction).sum()


class DANE(NeuralEmbedding):
    _rules: ClassVar[Mapping[str, Rule]] = {
        **NeuralEmbedding._rules,
        "structure_hidden_layers": HIDDEN_LAYERS,
        "attribute_hidden_layers": HIDDEN_LAYERS,
        "activation": ACTIVATION,
        "order": HOPS,
        "negatives": one_of("most_negative", "importance", "random", "all"),
        "high_order_weight": WEIGHT,
        "attribute_weight": WEIGHT,
        "first_order_weight": WEIGHT,
        "agreement_weight": WEIGHT,
    }

    def __init__(self, *, n_components=256, structure_hidden_layers=(128,), attribute_hidden_layers=(256,), activation="leaky_relu", order=4, negatives="most_negative", high_order_weight=1.0, attribute_weight=1.0, first_order_weight=0.1, agreement_weight=0.1, rank=256, edge_focus=0.25, smoothing=8, sharpening=0.0, denoising=0.0, max_epochs=10, batch_size=256, learning_rate=0.002, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _embed(self, run: Run) -> Tensor:
        state = run.state
        structure, attributes = self._structure(run, self.order).rows, self._attributes(run).rows
        left, width = halves(self.n_components)
        coders = [Autoencoder([rows.shape[1], *hidden, width], self.activation, state) for rows, hidden in ((structure, self.structure_hidden_layers), (attributes, self.attribute_hidden_layers))]
        weights = {name: getattr(self, f"{name}_weight") for name in ("high_order", "attribute", "first_order", "agreement")}
        model = DANEModel(structure, attributes, run.links, coders, self.negatives, weights, state)
        self._train(run, model)

        def encode(chunk):
            u, v = coders[0].encode(structure[chunk]), coders[1].encode(attributes[chunk])
            return torch.hstack([unit_rows_(u)[:, :left] * K["sw"], unit_rows_(v)])

        return self._polish(run, self._smooth(run, by_chunks(len(structure), encode)))
