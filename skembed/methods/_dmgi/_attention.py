"""What attention reads and learns from besides the codes: how far neighbours agree."""

from typing import NamedTuple

import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import normalize

from skembed.graph import with_values
from skembed.linalg import TINY, hops, row_normalised

#: The leading columns of a sketch are the ones that neighbours share.
PROBE_WIDTH = 16
# The sizes at which a short run can learn these two weights.
_CONSTANT, _COHERENCE = 1.0, 24.0


class Evidence(NamedTuple):
    """Tables of shape (layer, node, column)."""

    #: What a score reads besides the code: a constant, and how alike the neighbours are.
    cues: Tensor
    #: The cosine between a node and its neighbours' mean.
    agreement: Tensor | None


def measure(sketch: Tensor, layers: list[sp.csr_array]) -> Evidence:
    """Measure each node's neighbours. The cues leave the node out, as it is the answer."""
    own, cues, agreement = normalize(sketch[:, :PROBE_WIDTH][:]), [], []
    squares = own.square().sum(dim=1, keepdim=True)
    for walk in map(row_normalised, layers):
        around = hops(own, walk)
        by_themselves = hops(squares, with_values(walk, walk.data**2))
        coherence = around.square().sum(dim=1, keepdim=True) - by_themselves
        cues.append(torch.hstack([torch.full_like(coherence, _CONSTANT), _COHERENCE * coherence]))
        agreement.append((own * normalize(around)).sum(dim=1, keepdim=True))
    return Evidence(torch.stack(cues), torch.stack(agreement))


def disagreement(shares: Tensor, agreement: Tensor) -> Tensor:
    """Return a loss that is least where the shares are in proportion to the expected agreement.

    So a second useful layer keeps its share, however long training runs.
    """
    matched = (normalize(shares, dim=0) * agreement).sum(dim=0).mean()
    return 1 - matched / (torch.linalg.vector_norm(agreement, dim=0).mean() + TINY)
