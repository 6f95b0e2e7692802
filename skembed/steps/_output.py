"""The last steps, which give vectors their width and length."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.linalg import as_array, like, telling_length, unit_rows_
from skembed.steps._step import Fitting, RowStep, fitted

# At this length a default LogisticRegression is regularised about as well as a tuned one.
OUTPUT_LENGTH = 4.0
# With this added, the product of two nodes' popularities is nearly their sum, which predicts
# links better.
_POPULARITY_BASE = 6
_SMALL_OFFSET = 0.1


class OutputLength(RowStep):
    """Pad the rows to ``width``, and give them all the same length.

    A constant is added first, which gives an empty row a direction. With ``keeps_sizes``,
    it is large enough that a row's size shows in its direction, if rows span few dimensions.
    """

    width: int
    keeps_sizes: bool = False

    offset_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        length = telling_length(rows).clamp_max(torch.inf if self.keeps_sizes else _SMALL_OFFSET)
        self.offset_ = as_array(length / self.width**0.5)

    def apply(self, rows: Tensor) -> Tensor:
        padded = torch.nn.functional.pad(rows, (0, self.width - rows.shape[1]))
        return unit_rows_(padded.add_(like(rows, self.offset_))).mul_(OUTPUT_LENGTH)


class Popularity(RowStep):
    """Append the log-degree, at ``size`` times the length of the rest of the row."""

    size: float

    typical_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, links: sp.csr_array) -> None:
        self.typical_ = np.asarray(np.sqrt(np.mean(_popularity(links) ** 2)))

    def apply(self, rows: Tensor, links: sp.csr_array) -> Tensor:
        column = like(rows, _popularity(links) / self.typical_)
        return torch.hstack([rows, column * OUTPUT_LENGTH * self.size])


def _popularity(links: sp.csr_array) -> np.ndarray:
    return np.log1p(np.diff(links.indptr), dtype=np.float32)[:, None] + _POPULARITY_BASE
