"""Weigh the layers of a multiplex graph without labels."""

import numpy as np
import scipy.sparse as sp
from torch import Tensor

from skembed.linalg import TINY
from skembed.steps._neighbours import edge_covariance
from skembed.steps._step import Fitting, Step, fitted


class LayerWeights(Step):
    """Measure each layer's share of the agreement between linked nodes' rows."""

    weights_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, layers: list[sp.csr_array]) -> None:
        shared = np.ones(1)
        if len(layers) > 1:
            probe = rows[:, :16][:].contiguous()  # the most shared directions come first
            sizes = [edge_covariance(probe, links, fitting).norm().item() for links in layers]
            shared = np.array(sizes) + TINY
        self.weights_ = shared / shared.sum()
