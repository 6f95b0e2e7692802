"""A narrow, dense stand-in for wide attribute rows."""

import numpy as np
from torch import Tensor

from skembed.linalg import as_array, leading_directions, lent
from skembed.steps._scale import ScaledRows
from skembed.steps._step import Fitting, RowStep, fitted


class Sketch(RowStep):
    """Project scaled attributes on their leading singular vectors."""

    rank: int

    basis_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, scaled: ScaledRows) -> None:
        self.basis_ = as_array(leading_directions(scaled.sample(fitting), self.rank, fitting))

    def apply(self, scaled: ScaledRows) -> Tensor:
        return scaled.times(lent(self.basis_, scaled.device))  # not a copy: it can take gigabytes
