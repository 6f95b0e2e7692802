"""DMGI's encoders, discriminator and losses."""

from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot, softplus

from skembed.linalg import TINY, Sampler
from skembed.nn import Model

# The best Z is a multiple of H - E[H~]. Holding it at one size gives the loss a lower bound.
_CONSENSUS_SIZE = 3.0
# From a start at zero, the discriminator would pass no gradient to the encoders in a short run.
_FIRST_DISCRIMINATOR = 3.0


class LayerEncoders(nn.Module):
    """A graph convolution's weights for each layer, and each layer's attention score."""

    def __init__(self, weights: Tensor, biases: Tensor, queries: Tensor, prior: Tensor) -> None:
        super().__init__()
        self.weights, self.biases, self.queries = map(nn.Parameter, (weights, biases, queries))
        self.log_prior = prior.log()[:, None, None]
        self.gain = max(weights.shape[1:]) ** 0.5 / 2  # unit rows have small entries

    def forward(self, inputs: Tensor, layers: int | slice = slice(None)) -> Tensor:
        """Encode propagated rows, of one layer or stacked for all."""
        return (self.gain * inputs @ self.weights[layers] + self.biases[layers]).relu()

    def scores(self, codes: Tensor, layers: int | slice = slice(None)) -> Tensor:
        """Return the attention scores, before the softmax across layers."""
        return codes @ self.queries[layers] / codes.shape[-1] ** 0.5 + self.log_prior[layers]


@dataclass
class Examples:
    """Propagated rows of shape (layer, node, column), and the labels of some of the nodes."""

    true: Tensor
    shuffled: Tensor
    labelled: np.ndarray | None
    labels: np.ndarray | None


class DMGIModel(Model):
    """The losses around the encoders. The consensus Z is at its optimum in every step."""

    def __init__(
        self,
        encoders: LayerEncoders,
        examples: Examples,
        *,
        attends: bool,
        readout: str,
        weights: dict[str, float],
        sampler: Sampler,
    ) -> None:
        super().__init__()
        self.encoders, self.examples = encoders, examples
        # Labels draw from a stream of their own, so that all else is as without them.
        self.sampler = replace(sampler, rng=sampler.rng.spawn(1)[0])
        self.attends, self.readout, self.weights = attends, readout, weights
        self.n_nodes = examples.true.shape[1]
        width = encoders.weights.shape[2]
        self.scale = width**0.5  # B is stored this much larger, so that it learns more slowly
        start = _FIRST_DISCRIMINATOR * self.scale * sampler.identity(width)
        self.discriminator = nn.Parameter(start)
        if examples.labels is not None:
            counts = sampler.on_device(np.bincount(examples.labels)).float().clamp_min(1)
            self.class_shares = counts / counts.sum()
            self.classifier = nn.Parameter(self._class_means())

    def forward(self, nodes: np.ndarray) -> dict[str, Tensor]:
        true = self.encoders(self.examples.true[:, nodes])
        shuffled = self.encoders(self.examples.shuffled[:, nodes])
        summaries = (true.mean(dim=1) if self.readout == "mean" else true.amax(dim=1)).sigmoid()
        bilinear = self.discriminator / self.scale
        directions = (summaries @ bilinear.T)[:, :, None] / self.scale
        high, low = true @ directions, shuffled @ directions
        threshold = (high + low).mean(dim=1, keepdim=True) / 2  # a learned bias would lag
        errors = softplus(threshold - high) + softplus(low - threshold)

        pooled, pooled_shuffled = self.pool(true), self.pool(shuffled)
        baseline = pooled_shuffled.mean(dim=0)
        difference = (pooled - baseline).detach()
        consensus = _CONSENSUS_SIZE * difference / (difference.square().mean() + TINY).sqrt()
        terms = {
            "infomax": errors.mean(dim=(1, 2)).sum(),
            # Z's own square cancels between these two, so both leave it out.
            "consensus": (pooled * (pooled - 2 * consensus)).mean(),
            "corruption": -(pooled_shuffled * (pooled_shuffled - 2 * consensus)).mean(),
            "penalty": self.encoders.weights.square().sum() + bilinear.square().sum(),
        }
        if self.examples.labels is not None:
            terms["supervised"] = self._supervised(len(nodes), baseline)
            terms["confidence"] = self._confidence((pooled - baseline) @ self.classifier)
        return terms

    def pool(self, codes: Tensor) -> Tensor:
        if not self.attends:
            return codes.mean(dim=0)
        return (self.encoders.scores(codes).softmax(dim=0) * codes).sum(dim=0)

    def _labelled_codes(self, size: int) -> tuple[Tensor, Tensor]:
        labelled, labels = self.examples.labelled, self.examples.labels
        assert labelled is not None
        assert labels is not None
        rows = self.sampler.sample(len(labels), size)
        codes = self.pool(self.encoders(self.examples.true[:, labelled[rows]]))
        return codes, self.sampler.on_device(labels[rows])

    def _supervised(self, size: int, baseline: Tensor) -> Tensor:
        codes, labels = self._labelled_codes(size)
        return cross_entropy((codes - baseline) @ self.classifier, labels)

    def _confidence(self, logits: Tensor) -> Tensor:
        """Ask for sure predictions on all nodes, in the labels' proportions.

        Alone, the labels' loss fits the few labelled nodes and helps no other.
        """
        shares = logits.softmax(dim=1)
        overall = shares.mean(dim=0).clamp_min(TINY)
        return cross_entropy(logits, shares) + overall @ (overall / self.class_shares).log()

    def _class_means(self) -> Tensor:
        """Start as the nearest-mean classifier, so that a short run has a useful gradient."""
        codes, labels = self._labelled_codes(self.n_nodes)
        members = one_hot(labels).float()
        means = (codes - codes.mean(dim=0)).T @ members / members.sum(dim=0).clamp_min(1)
        return means / means.square().sum(dim=0).mean().clamp_min(1e-6)
