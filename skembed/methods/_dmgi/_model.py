"""DMGI's encoders, attention and losses."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot, softplus

from skembed._numeric.dense import TINY, Sampler
from skembed._numeric.kept_rows import NOTHING_KEPT, KeptRows
from skembed._numeric.propagation import row_normalised
from skembed._numeric.tables import hops
from skembed._numeric.trainer import Model
from skembed.graph import with_values
from skembed.methods._dmgi._convolutions import Examples

#: The leading columns of a sketch are the ones that neighbours share.
PROBE_WIDTH = 16
# The sizes at which a short run can learn these two weights.
_CONSTANT, _COHERENCE = 1.0, 24.0

# The best Z is a multiple of H - E[H~]. Holding it at one size gives the loss a lower bound.
_CONSENSUS_SIZE = 3.0


class Agreement(NamedTuple):
    """Tables of shape (layer, node, column)."""

    #: What a score reads besides the code: a constant, and how alike the neighbours are.
    cues: Tensor
    #: The cosine between a node and its neighbours' mean.
    cosines: Tensor | None


def measure_agreement(
    sketch: Tensor, layers: list[sp.csr_array], kept: KeptRows = NOTHING_KEPT
) -> Agreement:
    """Measure each node's neighbours. The cues leave the node out, as it is the answer."""
    own, cues, agreement = normalize(sketch[:, :PROBE_WIDTH][:]), [], []
    squares = own.square().sum(dim=1, keepdim=True)
    for layer, walk in enumerate(map(row_normalised, layers)):
        around = hops(own, walk, kept=kept.under("rows", layer))
        by_themselves = hops(
            squares, with_values(walk, walk.data**2), kept=kept.under("squares", layer)
        )
        coherence = around.square().sum(dim=1, keepdim=True) - by_themselves
        cues.append(torch.hstack([torch.full_like(coherence, _CONSTANT), _COHERENCE * coherence]))
        agreement.append((own * normalize(around)).sum(dim=1, keepdim=True))
    return Agreement(torch.stack(cues), torch.stack(agreement))


def disagreement(shares: Tensor, agreement: Tensor) -> Tensor:
    """Return a loss that is least where the shares are in proportion to the expected agreement.

    So a second useful layer keeps its share, however long training runs.
    """
    matched = (normalize(shares, dim=0) * agreement).sum(dim=0).mean()
    return 1 - matched / (torch.linalg.vector_norm(agreement, dim=0).mean() + TINY)


class LayerEncoders(nn.Module):
    """A graph convolution's weights for each layer, and each layer's attention score."""

    def __init__(
        self, weights: Tensor, biases: Tensor, queries: Tensor, prior: Tensor, *, rescale: bool
    ) -> None:
        super().__init__()
        self.weights, self.biases, self.queries = map(nn.Parameter, (weights, biases, queries))
        self.log_prior = prior.log()[:, None, None]
        self.gain = max(weights.shape[1:]) ** 0.5 / 2 if rescale else 1  # unit rows are small
        #: What reads the codes is stored this much larger, so that it learns more slowly.
        self.slowness = weights.shape[2] ** 0.5 if rescale else 1

    def forward(self, products: Tensor, layers: int | slice = slice(None)) -> Tensor:
        """Turn ``S_r X W_r`` into codes, for one layer or stacked for all."""
        return self.biases[layers].add(products, alpha=self.gain).relu()

    def scores(self, codes: Tensor, cues: Tensor, layers: int | slice = slice(None)) -> Tensor:
        """Return the attention scores, before the softmax across layers."""
        read = torch.cat([codes / self.slowness, cues], dim=-1)
        return read @ self.queries[layers] + self.log_prior[layers]


class Discriminator(nn.Module):
    """Tells true codes from shuffled ones by ``h' B s``, with one B for all layers."""

    def __init__(self, matrix: Tensor, bias: Tensor | None, readout: str, slowness: float) -> None:
        super().__init__()
        self.matrix = nn.Parameter(matrix * slowness)
        self.bias = None if bias is None else nn.Parameter(bias)
        self.readout, self.slowness = readout, slowness

    @property
    def bilinear(self) -> Tensor:
        return self.matrix / self.slowness

    def forward(self, true: Tensor, shuffled: Tensor) -> Tensor:
        """Return the loss, summed over the layers and averaged over the nodes."""
        summaries = (true.mean(dim=1) if self.readout == "mean" else true.amax(dim=1)).sigmoid()
        directions = (summaries @ self.bilinear.T)[:, :, None] / self.slowness
        high, low = true @ directions, shuffled @ directions
        # In a short run, a learned bias would lag.
        bias = -(high + low).mean(dim=1, keepdim=True) / 2 if self.bias is None else self.bias
        return (softplus(-high - bias) + softplus(low + bias)).mean(dim=(1, 2)).sum()


class DMGIModel(Model):
    """The losses around the encoders. The consensus Z is at its optimum in every step."""

    def __init__(
        self,
        encoders: LayerEncoders,
        discriminator: Discriminator,
        examples: Examples,
        *,
        agreement: Agreement | None,
        labelled: tuple[np.ndarray, np.ndarray] | None,
        weights: dict[str, float],
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.encoders, self.discriminator, self.examples = encoders, discriminator, examples
        self.agreement, self.labelled, self.weights = agreement, labelled, weights
        # Labels draw from a stream of their own, so that all else is as without them.
        self.sampler = replace(sampler, rng=sampler.rng.spawn(1)[0])
        self.n_nodes = len(examples.nodes)
        if labelled is not None:
            counts = sampler.on_device(np.bincount(labelled[1])).float().clamp_min(1)
            self.class_shares = counts / counts.sum()
            self.classifier = nn.Parameter(self._first_classifier(*labelled))

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        read, batch = nodes, slice(len(nodes))
        if self.labelled is not None:
            rows = self.sampler.sample(len(self.labelled[0]), len(nodes))
            read = np.concatenate([nodes, self.labelled[0][rows]])
        true, shuffled = self.encode(read)
        pooled, pooled_shuffled = self.pool(true, shuffled, read)
        terms = {"infomax": self.discriminator(true[:, batch], shuffled[:, batch])}
        vectors = self._vectors(read, pooled, pooled_shuffled[batch])
        terms |= self._consensus(vectors[batch], pooled[batch], pooled_shuffled[batch])
        terms["penalty"] = self._penalty()
        if self.agreement is not None and self.agreement.cosines is not None:
            shares = self._shares(true[:, batch].detach(), nodes)
            terms["agreement"] = disagreement(shares, self._at(self.agreement.cosines, nodes))
        if self.labelled is not None:
            logits, labels = self._logits(vectors), self.sampler.on_device(self.labelled[1][rows])
            terms["supervised"] = cross_entropy(logits[len(nodes) :], labels)
            terms["confidence"] = self._confidence(logits[batch])
        return terms

    def encode(self, nodes: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return each layer's true and shuffled codes."""
        true, shuffled = self.examples.products(self.encoders.weights, nodes)
        return self.encoders(true), self.encoders(shuffled)

    def pool(self, true: Tensor, shuffled: Tensor, nodes: np.ndarray) -> tuple[Tensor, Tensor]:
        if self.agreement is None:
            return true.mean(dim=0), shuffled.mean(dim=0)
        if self.agreement.cosines is not None:
            # The consensus would reward whichever layer varies most, until that had it all.
            shares = others = self._shares(true, nodes).detach()
        else:
            shares, others = self._shares(true, nodes), self._shares(shuffled, nodes)
        return (shares * true).sum(dim=0), (others * shuffled).sum(dim=0)

    def _shares(self, codes: Tensor, nodes: np.ndarray) -> Tensor:
        assert self.agreement is not None
        return self.encoders.scores(codes, self._at(self.agreement.cues, nodes)).softmax(dim=0)

    def _at(self, table: Tensor, nodes: np.ndarray) -> Tensor:
        return table[:, self.examples.nodes[nodes]]

    def _vectors(self, nodes: np.ndarray, pooled: Tensor, shuffled: Tensor) -> Tensor:
        """Return the nodes' rows of Z, up to their scale."""
        return pooled - shuffled.mean(dim=0)

    def _consensus(self, vectors: Tensor, pooled: Tensor, shuffled: Tensor) -> dict[str, Tensor]:
        vectors = vectors.detach()
        consensus = _CONSENSUS_SIZE * vectors / (vectors.square().mean() + TINY).sqrt()
        # Z's own square cancels between these two, so both leave it out.
        return {
            "consensus": (pooled * (pooled - 2 * consensus)).mean(),
            "corruption": -(shuffled * (shuffled - 2 * consensus)).mean(),
        }

    def _penalty(self) -> Tensor:
        return self.encoders.weights.square().sum() + self.discriminator.bilinear.square().sum()

    def _logits(self, vectors: Tensor) -> Tensor:
        return vectors @ self.classifier

    def _confidence(self, logits: Tensor) -> Tensor:
        """Ask for sure predictions on all nodes, in the labels' proportions.

        Alone, the labels' loss fits the few labelled nodes and helps no other.
        """
        shares = logits.softmax(dim=1)
        overall = shares.mean(dim=0).clamp_min(TINY)
        return cross_entropy(logits, shares) + overall @ (overall / self.class_shares).log()

    def _first_classifier(self, nodes: np.ndarray, labels: np.ndarray) -> Tensor:
        """Start as the nearest-mean classifier, so that a short run has a useful gradient."""
        codes = self.pool(*self.encode(nodes), nodes)[0]
        members = one_hot(self.sampler.on_device(labels)).float()
        means = (codes - codes.mean(dim=0)).T @ members / members.sum(dim=0).clamp_min(1)
        return means / means.square().sum(dim=0).mean().clamp_min(1e-6)
