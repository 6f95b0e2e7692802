"""Turn one fit's vectors into another's space."""

import torch
from torch import Tensor

from skembed.linalg import as_array
from skembed.steps._axes import LinearMap
from skembed.steps._step import Fitting


class Align(LinearMap):
    """The rotation that brings the rows closest to the ``goals``, and keeps their cosines."""

    def fit(self, fitting: Fitting, rows: Tensor, goals: Tensor) -> None:
        left, _, right = torch.linalg.svd(rows.double().T @ goals.double())
        self.matrix_ = as_array((left @ right).float())
