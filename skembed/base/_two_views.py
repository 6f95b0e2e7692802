"""What the methods share that give half of the output to each of two views."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from skembed._parameters import WEIGHT, Rule
from skembed.base._attributed import HOPS
from skembed.base._neural import ACTIVATION, HIDDEN_LAYERS, NeuralEmbedding
from skembed.base._run import Run
from skembed.linalg._dense import by_chunks, unit_rows_
from skembed.linalg._finishing import smooth_
from skembed.linalg._propagation import diffusion_step
from skembed.linalg._sketches import Sketch, fill_empty_rows_, standardise_


class TwoViewEmbedding(NeuralEmbedding):
    """The output is a code of the structure, followed by a code of the attributes."""

    structure_hidden_layers: Sequence[int]
    attribute_hidden_layers: Sequence[int]
    order: int
    structure_weight: float

    _rules: ClassVar[Mapping[str, Rule]] = {
        **NeuralEmbedding._rules,
        "structure_hidden_layers": HIDDEN_LAYERS,
        "attribute_hidden_layers": HIDDEN_LAYERS,
        "activation": ACTIVATION,
        "order": HOPS,
        "structure_weight": WEIGHT,
    }

    @property
    def structure_embedding_(self) -> np.ndarray:
        """The structure's half of ``embedding_``."""
        return self.embedding_[:, : self.embedding_.shape[1] // 2]

    @property
    def attribute_embedding_(self) -> np.ndarray:
        """The attributes' half of ``embedding_``."""
        return self.embedding_[:, self.embedding_.shape[1] // 2 :]

    def _views(self, run: Run) -> tuple[Sketch, Sketch]:
        """Return both sketches. A node that lacks one view gets it predicted from the other."""
        structure, attributes = self._structure(run, self.order), self._attributes(run)
        if run.relevance < 1:
            # The output is smoothed less, for the attributes' sake; the structure gets it here.
            state, step = run.state.scope("unrelated"), diffusion_step(run.links)
            smooth_(structure.rows, step, self.smoothing, slice(None), state, 1 - run.relevance)
            standardise_(structure.rows, state)
        fill_empty_rows_(structure.rows, attributes.rows, run.state.scope("structure"))
        fill_empty_rows_(attributes.rows, structure.rows, run.state.scope("attributes"))
        return structure, attributes

    def _widths(self, structure: Tensor, attributes: Tensor) -> list[list[int]]:
        """Return the layer widths of each view's encoder."""
        width = self.n_components - self.n_components // 2
        return [
            [structure.shape[1], *self.structure_hidden_layers, width],
            [attributes.shape[1], *self.attribute_hidden_layers, width],
        ]

    def _join(self, run: Run, encode: Callable[[slice], Sequence[Tensor]]) -> Tensor:
        """Return every node's two codes side by side, each scaled to its share."""

        def join(rows: slice) -> Tensor:
            structure, attributes = map(unit_rows_, encode(rows))
            structure = structure[:, : self.n_components // 2] * self.structure_weight
            return torch.hstack([structure, attributes])

        return by_chunks(run.context.n_nodes, join)
