"""Bring rows to about one length."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from skembed.linalg import (
    Table,
    as_array,
    lengths,
    like,
    sum_rows,
    telling_length,
    thinned,
    unit_rows_,
)
from skembed.steps._step import Fitting, RowStep, fitted


class Standardise(RowStep):
    """Centre the rows and bring them to about unit length. Empty rows stay zero."""

    centre_: np.ndarray = fitted()
    floor_: np.ndarray = fitted()

    def fit(self, fitting: Fitting, rows: Table) -> None:
        totals = sum_rows(lambda r: torch.hstack([r.sum(dim=0), (lengths(r) > 0).sum()]), rows)
        self.centre_ = as_array(totals[:-1] / totals[-1].clamp_min(1))
        self.floor_ = as_array(telling_length(self._centred(thinned(rows))).square())

    def apply(self, rows: Tensor) -> Tensor:
        return unit_rows_(self._centred(rows), like(rows, self.floor_))

    def _centred(self, rows: Tensor) -> Tensor:
        return torch.addcmul(rows, lengths(rows).sign_(), like(rows, self.centre_), value=-1)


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

    is_cheap = True

    def apply(self, *tables: Tensor) -> Tensor:
        widths = [table.shape[1] for table in tables]
        out = tables[0].new_empty(len(tables[0]), sum(widths))
        for table, weight, columns in zip(tables, self.weights, out.split(widths, 1), strict=True):
            torch.mul(table, weight, out=columns)
        return out
