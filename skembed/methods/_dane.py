"""DANE: Deep Attributed Network Embedding."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from skembed._parameters import WEIGHT, Rule, one_of
from skembed.base._run import Run
from skembed.base._two_views import TwoViewEmbedding
from skembed.linalg._dense import TINY
from skembed.linalg._state import State
from skembed.nn._layers import Autoencoder, squared_error
from skembed.nn._trainer import Model

# Codes meet in dot products at this length, so that proximity cannot grow them without bound.
K = dict(cl=2.0)


class DANEModel(Model):
    """The four losses, each as a mean over a batch of nodes and the pairs among them."""

    def __init__(
        self,
        coders: nn.ModuleList,
        inputs: Sequence[Tensor],
        links: sp.csr_array,
        negatives: str,
        weights: dict[str, float],
        state: State,
    ) -> None:
        super().__init__()
        self.coders, self.inputs, self.links, self.state = coders, inputs, links, state
        self.negatives, self.weights, self.n_nodes = negatives, weights, links.shape[0]

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        nodes = self.with_neighbours(nodes)
        rows = [inputs[nodes] for inputs in self.inputs]
        (u, rebuilt_m), (v, rebuilt_x) = (coder(x) for coder, x in zip(self.coders, rows, strict=True))
        u, v = K["cl"] * normalize(u), K["cl"] * normalize(v)
        edges = self.state.on_device(self.links[nodes][:, nodes].toarray())
        non_edges = (edges == 0).fill_diagonal_(False)
        return {
            "high_order": squared_error(rebuilt_m, rows[0]),
            "attribute": squared_error(rebuilt_x, rows[1]),
            "first_order": first_order(torch.stack([u, v]), edges, non_edges),
            "agreement": self.agreement(u @ v.T, non_edges),
        }

    def with_neighbours(self, nodes: np.ndarray) -> np.ndarray:
        """Swap half of a batch for the other half's neighbours, or it would hold no edges."""
        if len(nodes) == self.n_nodes:
            return nodes
        seeds = nodes[: (len(nodes) + 1) // 2]
        starts, ends = self.links.indptr[seeds], self.links.indptr[seeds + 1]
        entries = self.state.rng.integers(starts[ends > starts], ends[ends > starts])
        return np.union1d(seeds, self.links.indices[entries])

    def agreement(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        if self.negatives == "all":
            shares = non_edges / non_edges.sum(dim=1, keepdim=True).clamp_min(1)
            repulsion = (softplus(scores) * shares).sum(dim=1)
        else:
            chosen = self.choose_negatives(scores.detach(), non_edges)
            repulsion = (softplus(scores.gather(1, chosen)) * non_edges.gather(1, chosen))[:, 0]
        return (softplus(-scores.diagonal()) + repulsion).mean()

    def choose_negatives(self, scores: Tensor, non_edges: Tensor) -> Tensor:
        """Return a column for each row: a non-edge, if the row has one."""
        preference = torch.zeros_like(scores) if self.negatives == "random" else -scores
        if self.negatives != "most_negative":  # Gumbel noise turns the maximum into a draw
            noise = self.state.rng.standard_exponential(scores.shape, np.float32)
            preference -= self.state.on_device(noise).clamp_min(TINY).log()
        return preference.masked_fill_(~non_edges, -torch.inf).argmax(dim=1, keepdim=True)


def first_order(codes: Tensor, edges: Tensor, non_edges: Tensor) -> Tensor:
    """Return the mean logistic loss of edges, by weight, plus that of non-edges."""
    scores = codes @ codes.mT
    edge_shares = edges / edges.sum().clamp_min(TINY)
    shares = edge_shares + non_edges / non_edges.sum().clamp_min(1)
    return (softplus(scores) * shares - scores * edge_shares).sum()  # as softplus(-s) on edges


class DANE(TwoViewEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **TwoViewEmbedding._rules,
        "negatives": one_of("most_negative", "importance", "random", "all"),
        "high_order_weight": WEIGHT,
        "attribute_weight": WEIGHT,
        "first_order_weight": WEIGHT,
        "agreement_weight": WEIGHT,
    }

    def __init__(self, *, n_components=256, structure_hidden_layers=(128,), attribute_hidden_layers=(128,), activation="leaky_relu", order=4, negatives="most_negative", high_order_weight=1.0, attribute_weight=1.0, first_order_weight=0.1, agreement_weight=0.1, structure_weight=0.5, rank=256, edge_focus=0.25, smoothing=8, sharpening=0.0, denoising=0.0, max_epochs=8, batch_size=256, learning_rate=0.0005, tol=1e-4, n_iter_no_change=5, inductive=False, warm_start=False, cache=True, random_state=0, device="cpu", callbacks=None, verbose=False):
        vars(self).update({k: v for k, v in locals().items() if k != "self"})

    def _batch_floats(self, batch: int) -> float:
        return super()._batch_floats(batch) + 20.0 * batch**2

    def _embed(self, run: Run) -> Tensor:
        return self._polish(run, self._smooth(run, self._codes(run)))

    def _codes(self, run: Run) -> Tensor:
        inputs = self._structure(run, self.order).rows, self._attributes(run).rows
        coders = [Autoencoder(widths, self.activation, run.state) for widths in self._widths(*inputs)]
        network = nn.ModuleList(coders)
        weights = {
            "high_order": self.high_order_weight,
            "attribute": self.attribute_weight,
            "first_order": self.first_order_weight,
            "agreement": self.agreement_weight,
        }
        self._train(
            run,
            network,
            lambda: DANEModel(network, inputs, run.links, self.negatives, weights, run.state),
        )
        return self._join(run, lambda rows: [coders[i].encode(inputs[i][rows]) for i in (0, 1)])
