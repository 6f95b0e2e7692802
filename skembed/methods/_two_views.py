"""What the methods share that give half of the output to each of two views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skembed.linalg import unit_rows_
from skembed.steps import Training

VIEWS = ("structure", "attribute")


class TwoViewCodes(Training):
    """The output is a code of the structure, followed by a code of the attributes."""

    n_components: int
    structure_hidden_layers: Sequence[int]
    attribute_hidden_layers: Sequence[int]
    activation: str
    structure_weight: float

    splits_by = "rows"

    def widths(self, structure: Tensor, attributes: Tensor) -> list[list[int]]:
        """Return the layer widths of each view's encoder."""
        width = self.n_components - self.n_components // 2
        return [
            [structure.shape[1], *self.structure_hidden_layers, width],
            [attributes.shape[1], *self.attribute_hidden_layers, width],
        ]

    def join(self, structure: Tensor, attributes: Tensor) -> Tensor:
        """Return the two codes side by side, each scaled to its share."""
        structure = unit_rows_(structure)[:, : self.n_components // 2] * self.structure_weight
        return torch.hstack([structure, unit_rows_(attributes)])


def structure_half(method: Any) -> np.ndarray:
    """The structure's code: the first columns of ``embedding_``."""
    return method.embedding_[:, : method.steps_["codes"].n_components // 2]


def attribute_half(method: Any) -> np.ndarray:
    """The attributes' code, which follows the structure's in ``embedding_``."""
    width = method.steps_["codes"].n_components
    return method.embedding_[:, width // 2 : width]
