"""The fixed part of DMGI's graph convolution, which is applied outside the training loop."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg._dense import TINY, mean_square
from skembed.linalg._finishing import share_kept
from skembed.linalg._propagation import SparseOperator, diffusion_step
from skembed.linalg._state import State

# The "auto" self-loop, for each hop, against all of a node's edges.
_OWN_SHARE = 1.8


class Convolution:
    """One layer's ``S^order``, rescaled so that a dense layer's short means still count."""

    def __init__(
        self,
        links: sp.csr_array,
        rows: Tensor,
        self_weight: Any,
        order: int,
        state: State,
        relevance: float = 1.0,
    ) -> None:
        def own_share() -> Tensor:
            step = SparseOperator(diffusion_step(links), state.device)
            return _OWN_SHARE * order * share_kept(rows, step, 1, state).sqrt() / relevance

        if self_weight == "auto":
            # A fixed weight would vanish among many neighbours, however unlike they are.
            share = state.tensor("own_share", own_share).item()
            self_weight = 1 + share * (np.diff(links.indptr) + 1)
        self._step = SparseOperator(diffusion_step(links, self_weight), state.device)
        self._order, self._state = order, state

    def __call__(self, rows: Tensor) -> Tensor:
        for _ in range(self._order):
            rows = self._step @ rows
        return rows.mul_(self._state.tensor("scale", lambda: (mean_square(rows) + TINY).rsqrt()))
