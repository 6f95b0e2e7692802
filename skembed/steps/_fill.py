"""Give a node that lacks one view a row there."""

import numpy as np
import torch
from torch import Tensor

from skembed.linalg import as_array, lengths, like, unit_rows_
from skembed.steps._step import Fitting, RowStep, fitted

_SAMPLE_ROWS = 8192


class FillEmpty(RowStep):
    """Predict each empty row from the node's row in another view, by ridge regression."""

    regression_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor, other: Tensor) -> None:
        sample = fitting.sample(len(rows), _SAMPLE_ROWS)
        inputs = other[sample] * (lengths(rows[sample]) > 0)
        gram = inputs.T @ inputs
        gram.diagonal().add_(gram.diagonal().mean() + 1e-6)
        self.regression_ = as_array(torch.linalg.solve(gram, inputs.T @ rows[sample]))

    def apply(self, rows: Tensor, other: Tensor) -> Tensor:
        is_empty = lengths(rows)[:, 0] == 0
        predicted = unit_rows_(other[is_empty] @ like(rows, self.regression_))
        return rows.index_put((is_empty,), predicted)
