"""DiffusionEmbedding: reduced attributes smoothed over the graph, without training."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed._parameters import WEIGHT, Rule
from skembed.base._attributed import AttributedEmbedding
from skembed.base._multiplex import MultiplexMixin
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks
from skembed.linalg._finishing import principal_axes
from skembed.linalg._propagation import diffusion_step


class DiffusionEmbedding(MultiplexMixin, AttributedEmbedding):
    """DOC"""

    _rules: ClassVar[Mapping[str, Rule]] = {
        **AttributedEmbedding._rules,
        "structure_weight": WEIGHT,
    }

    def __init__(
        self,
        *,
        n_components: int = 256,
        structure_weight: float = 0.0,
        rank: int = 256,
        edge_focus: float = 0.25,
        smoothing: int = 8,
        sharpening: float = 0.0,
        denoising: float = 0.0,
        inductive: bool = False,
        warm_start: bool = False,
        cache: bool = True,
        random_state: Any = 0,
        device: Any = "cpu",
    ) -> None:
        self.n_components = n_components
        self.structure_weight = structure_weight
        self.rank = rank
        self.edge_focus = edge_focus
        self.smoothing = smoothing
        self.sharpening = sharpening
        self.denoising = denoising
        self.inductive = inductive
        self.warm_start = warm_start
        self.cache = cache
        self.random_state = random_state
        self.device = device

    @property
    def layer_weights_(self) -> pd.Series:
        return pd.Series(self.state_["layer_weights"], self._layer_index, name="weight")

    def _embed(self, run: Run) -> Tensor:
        rows = self._attributes(run).rows
        layers = self._layer_links(run)
        step = self._mixed_step(layers, self._layer_weights(run, rows, layers))
        if self.structure_weight:
            structure = self._structure(run, order=4).rows
            rows = torch.hstack([rows, structure.mul_(self.structure_weight)])
        rows = self._smooth(run, rows, step)
        if rows.shape[1] > self.n_components:
            rows = self._reduce(run, rows)
        return self._polish(run, rows)

    def _reduce(self, run: Run, rows: Tensor) -> Tensor:
        state = run.state
        axes = state.tensor("axes", lambda: principal_axes(rows, state)[1][:, : self.n_components])
        return by_chunks(len(rows), lambda chunk: rows[chunk] @ axes)
