"""Bring rows to about one length."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.linalg import as_array, lengths, like, telling_length, thinned, unit_rows_
from skembed.steps._step import Fitting, RowStep, fitted


class Standardise(RowStep):
    """Centre the rows and bring them to about unit length. Empty rows stay zero."""

    centre_: np.ndarray = fitted()
    floor_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Tensor) -> None:
        self.centre_ = as_array(rows.sum(dim=0) / (lengths(rows) > 0).sum().clamp_min(1))
        self.floor_ = as_array(telling_length(self._centred(thinned(rows))).square())

    def apply(self, rows: Tensor) -> Tensor:
        return unit_rows_(self._centred(rows), like(rows, self.floor_))

    def _centred(self, rows: Tensor) -> Tensor:
        return (rows - like(rows, self.centre_)).mul_(lengths(rows) > 0)


class UnitRows(RowStep):
    """Give every row that is not empty the length 1."""

    def apply(self, rows: Tensor) -> Tensor:
        return unit_rows_(rows.clone())


class UnitLinkedRows(RowStep):
    """Give every row the length 1, but empty those of isolated nodes, which no walk meets."""

    def apply(self, rows: Tensor, links: sp.csr_array) -> Tensor:
        return unit_rows_(rows * like(rows, np.diff(links.indptr) > 0)[:, None])


class Join(RowStep):
    """Put tables side by side, each times its weight."""

    weights: tuple[float, ...]

    def apply(self, *tables: Tensor) -> Tensor:
        widths = [table.shape[1] for table in tables]
        out = tables[0].new_empty(len(tables[0]), sum(widths))
        for table, weight, columns in zip(tables, self.weights, out.split(widths, 1), strict=True):
            torch.mul(table, weight, out=columns)
        return out
