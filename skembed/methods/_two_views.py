"""What the methods share that give half of the output to each of two views."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skembed.linalg import unit_rows_
from skembed.methods._networks import Perceptrons
from skembed.steps import added

VIEWS = ("structure", "attribute")


class TwoViewCodes(Perceptrons):
    """The output is a code of the structure, followed by a code of the attributes."""

    n_components: int
    structure_hidden_layers: Sequence[int]
    attribute_hidden_layers: Sequence[int]
    structure_weight: float
    standardize: bool = added(True)

    @property
    def widths(self) -> list[list[int]]:
        """The output widths of the layers of each view's encoder."""
        width = self.n_components - self.n_components // 2
        return [[*self.structure_hidden_layers, width], [*self.attribute_hidden_layers, width]]

    def join(self, structure: Tensor, attributes: Tensor) -> Tensor:
        """Return the two codes side by side, each scaled to its share."""
        if self.standardize:
            structure, attributes = unit_rows_(structure), unit_rows_(attributes)
        structure = structure[:, : self.n_components // 2] * self.structure_weight
        return torch.hstack([structure, attributes])


def structure_half(method: Any) -> np.ndarray:
    """The structure's code: the first columns of ``embedding_``."""
    return method.embedding_[:, : method.steps_["codes"].n_components // 2]


def attribute_half(method: Any) -> np.ndarray:
    """The attributes' code, which follows the structure's in ``embedding_``."""
    width = method.steps_["codes"].n_components
    return method.embedding_[:, width // 2 : width]
